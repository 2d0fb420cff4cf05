//! Writes, copies and replacements of recursive and shared values.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use usm_core::{DeviceDeep, Result, at};

use crate::common::gpu;
use crate::support::*;

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
struct Tree {
    a: u32,
    kids: Vec<Tree>,
    b: u32,
}

fn tree(a: u32, kids: Vec<Tree>) -> Tree {
    Tree { a, kids, b: a + 100 }
}

#[test]
fn copy_from_between_a_block_and_a_whole_of_trees() -> Result<()> {
    let gpu = gpu();
    let forest = |n: u32| vec![vec![tree(n, vec![tree(n + 1, vec![])])]];
    let (from, to) = (gpu.upload(&forest(1))?, gpu.upload(&forest(50))?);
    to.view(at![[..][..]]).copy_from(&from.view(at![]))?;
    assert_eq!(to.download()?, forest(1));
    Ok(())
}

#[derive(DeviceDeep)]
struct Node {
    value: u32,
    data: Vec<u32>,
    parent: Weak<Node>,
    children: Vec<Rc<Node>>,
}

fn family(value: u32) -> Rc<Node> {
    Rc::new_cyclic(|parent| {
        let child = Node { value: 0, data: vec![], parent: parent.clone(), children: vec![] };
        Node { value, data: vec![value; 4], parent: Weak::new(), children: vec![Rc::new(child)] }
    })
}

#[test]
fn after_replace_a_parent_link_leads_to_the_replaced_node() -> Result<()> {
    let gpu = gpu();
    let source =
        "fn f(i: u32, v: Vec<Node>) { let c = v[i].children[0]; c.value = c.parent.value.value; }";
    let inherit = gpu.kernel::<(Vec<Rc<Node>>,)>(source, "f")?;
    let mut forest = gpu.upload(&vec![family(1), family(2)])?;
    forest.replace(at![[1]], &*family(3))?;
    forest.view(at![[..].value]).write(&[10, 20])?;
    inherit.run(2, (&forest,))?;
    assert_eq!(forest.view(at![[..].children[0].value]).read()?, [10, 20]);
    Ok(())
}

#[derive(DeviceDeep)]
struct City {
    data: Vec<u32>,
    roads: RefCell<Vec<Rc<City>>>,
}

/// A city with a road to a second one, and a road back.
fn city(n: u32) -> Rc<City> {
    let a = Rc::new(City { data: vec![n; 4], roads: RefCell::default() });
    let b = Rc::new(City { data: vec![n + 1; 4], roads: RefCell::new(vec![a.clone()]) });
    a.roads.borrow_mut().push(b);
    a
}

#[test]
fn after_replace_of_a_cycle_no_list_shows_freed_rows() -> Result<()> {
    let mut map = gpu().upload(&(0..50).map(city).collect::<Vec<_>>())?;
    map.replace(at![[0]], &*city(500))?;
    map.replace(at![[0].data], &vec![])?;
    assert_eq!(map.view(at![[0].roads[0].roads[0].data]).read()?, [0u32; 0]);
    Ok(())
}

/// No pointer can lead to an element of a `Vec`, on the host or on the device.
#[test]
fn in_a_place_that_is_not_shared_links_back_lead_to_a_copy() -> Outcome {
    let mut map = gpu().upload(&vec![City { data: vec![], roads: RefCell::default() }])?;
    map.replace(at![[0]], &*city(500))?;
    for n in 0..20 {
        map.replace(at![[0].data], &vec![n; 4])?;
    }
    assert_eq!(map.view(at![[0].roads[0].roads[0].data]).read()?, [500; 4]);
    assert_eq!(map.view(at![[0].data]).read()?, [19; 4]);
    Ok(())
}

/// A race, so it tries many times. Either value may stay, but not a mixture.
#[test]
fn a_shared_place_that_is_written_twice_holds_one_of_the_values() -> Outcome {
    const LEN: u32 = 20_000;
    let value = |k: u32| ([k; 3], format!("{:0>8}", k % 10).replace('0', &(k % 10).to_string()));
    let holders = gpu().upload(&vec![Arc::new(value(0)); LEN as usize])?;
    let values: Vec<_> = (0..LEN).map(value).collect();
    let (source, all) = (gpu().upload(&values)?, holders.view(at![[..]]));
    for round in 0..30 {
        match round % 2 {
            0 => all.write(&values)?,
            _ => all.copy_from(&source.view(at![[..; -1]]))?,
        }
        let found = holders.view(at![[0]]).read()?;
        assert_eq!(found, value(found.0[0]));
    }
    Ok(())
}

#[test]
fn so_does_a_shared_list_that_a_block_reaches_twice() -> Outcome {
    let rows = gpu().upload(&vec![Arc::<[u32]>::from([0; 70]); 2000])?;
    let values: Vec<_> = (0..2000).map(|k| vec![k; 70]).collect();
    for _ in 0..20 {
        rows.view(at![[..][..]]).write(&values)?;
        let found = rows.view(at![[0][..]]).read()?;
        assert_eq!(found, [found[0]; 70]);
    }
    Ok(())
}
