//! The elements that `push` takes, and the places that a list may lie in.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use usm_core::DeviceDeep;

use super::after;
use crate::common::{assert_error, gpu};
use crate::support::Outcome;

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Particle {
    pos: [f32; 3],
    charge: i8,
    near: Vec<u32>,
    name: Option<String>,
    parent: Option<Box<Particle>>,
    notes: BTreeMap<u32, u32>,
}

#[test]
fn plain_values_of_every_width_are_pushed() -> Outcome {
    type Lists = (Vec<bool>, Vec<i16>, Vec<usize>, Vec<[u32; 40]>, Vec<Option<(u8, f32)>>, Vec<()>);
    let lists: Lists =
        (vec![false], vec![-1], vec![1 << 20], vec![[9; 40]], vec![Some((1, 2.0))], vec![()]);
    let source = "fn k(i: u32, a: Vec<bool>, b: Vec<i16>, c: Vec<usize>) { push(a, i == 0u); push(b, -7 - i32(i)); push(c, i); }";
    let (mut a, mut b, mut c) = (lists.0.clone(), lists.1.clone(), lists.2.clone());
    gpu()
        .kernel::<(Vec<bool>, Vec<i16>, Vec<usize>)>(source, "k")?
        .run(2, (&mut a, &mut b, &mut c))?;
    assert_eq!((a, b, c), (vec![false, true, false], vec![-1, -7, -8], vec![1 << 20, 0, 1]));

    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Wide(Vec<[u32; 40]>, Vec<Option<(u8, f32)>>, Vec<()>);
    let body = "push(v._0, v._0[0]); push(v._1, None); push(v._1, v._1[0]); push(v._2, v._2[0]); remove(v._2, 0);";
    let wide = after(&Wide(lists.3, lists.4, lists.5), "Wide", 2, body)?.download()?;
    let some = Some((1, 2.0));
    assert_eq!(wide, Wide(vec![[9; 40]; 3], vec![some, None, some, None, some], vec![(); 2]));
    Ok(())
}

#[test]
fn an_element_with_lists_is_constructed_or_copied_without_them() -> Outcome {
    let old = Particle {
        pos: [1.0, 2.0, 3.0],
        charge: -2,
        near: vec![4],
        name: Some("old".into()),
        parent: Some(Box::default()),
        notes: [(1, 2)].into(),
    };
    let body = "
        var child = without_lists(v[0]);
        child.pos.x = 9.0;
        push(v, child);
        push(v, Particle(vec3f(5.0), 1, Vec(), None, None, Map()));
        push(v, Particle());";
    let copy = Particle {
        pos: [9.0, 2.0, 3.0],
        charge: -2,
        name: Some(String::new()),
        ..Particle::default()
    };
    let made = Particle { pos: [5.0; 3], charge: 1, ..Particle::default() };
    assert_eq!(
        after(&vec![old.clone()], "Vec<Particle>", 1, body)?.download()?,
        [old, copy, made, Particle::default()]
    );
    Ok(())
}

#[test]
fn a_variant_without_a_pointer_is_pushed_where_a_link_holds_the_tag() -> Outcome {
    #[derive(DeviceDeep, Debug, PartialEq)]
    enum Term {
        Negated(Box<Term>, u32),
        Number(u32),
        Sum(Vec<Term>),
    }
    let terms = vec![Term::Negated(Term::Sum(Vec::new()).into(), 1)];
    let body = "push(v, Term_Sum(Vec())); push(v[0].Negated._0.Sum._0, Term_Number(7u));";
    let inner = Term::Sum(vec![Term::Number(7)]);
    assert_eq!(
        after(&terms, "Vec<Term>", 1, body)?.download()?,
        [Term::Negated(inner.into(), 1), Term::Sum(Vec::new())]
    );
    for made in ["Term()", "Term_Negated()", "without_lists(v[0])"] {
        assert_error(
            after(&terms, "Vec<Term>", 1, &format!("push(v, {made});")),
            &["pointer that is not optional"],
        );
    }
    Ok(())
}

#[test]
fn lists_in_maps_and_in_a_wide_root_are_edited() -> Outcome {
    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Wide {
        bins: [Vec<u32>; 200],
        by_name: BTreeMap<u32, String>,
    }
    let mut wide =
        Wide { bins: std::array::from_fn(|n| vec![n as u32]), by_name: [(4, "a".into())].into() };
    let body = "push(v.bins[i], 7u); if i == 0u { remove(v.bins[1], 0); push(find(v.by_name, 4u).value, 98u); }";
    let device = after(&wide, "Wide", 150, body)?;
    wide.bins[..150].iter_mut().for_each(|bin| bin.push(7));
    (wide.bins[1], wide.by_name) = (vec![7], [(4, "ab".into())].into());
    assert_eq!(device.view(usm_core::at![bins[1]]).read()?, [7]);
    assert_eq!(device.download()?, wide);
    Ok(())
}

#[test]
fn the_list_of_a_root_is_edited_through_a_link_back_to_it() -> Outcome {
    #[derive(DeviceDeep, Default)]
    struct Family {
        ages: Vec<u32>,
        parent: Weak<RefCell<Family>>,
        children: Vec<Rc<RefCell<Family>>>,
    }
    let root = Rc::new(RefCell::new(Family { ages: vec![60], ..Family::default() }));
    let child = Family { parent: Rc::downgrade(&root), ..Family::default() };
    root.borrow_mut().children.push(Rc::new(child.into()));
    let body = "push(v.ages, 1u); push(v.children[0].parent.value.ages, 2u); push(v.children[0].ages, 3u);";
    after(&root, "Family", 1, body)?.download_into(&mut root.clone())?;
    assert_eq!(
        (&root.borrow().ages, &root.borrow().children[0].borrow().ages),
        (&vec![60, 1, 2], &vec![3])
    );
    Ok(())
}

#[test]
fn text_that_is_not_utf_8_is_refused_on_its_way_back() -> Outcome {
    assert_error(after(&String::from("é"), "Vec<u8>", 1, "remove(v, 0);")?.download(), &["UTF-8"]);
    Ok(())
}

#[test]
fn names_of_the_source_and_of_rust_hide_the_built_ins() -> Outcome {
    let source = "fn push(v: Vec<u32>, n: u32) { v[0] = n; } fn k(i: u32, v: Vec<u32>) { let clear = 5u; push(v, clear); }";
    let list = gpu().upload(&vec![0u32])?;
    gpu().kernel::<(Vec<u32>,)>(source, "k")?.run(1, (&list,))?;
    assert_eq!(list.download()?, [5]);
    Ok(())
}
