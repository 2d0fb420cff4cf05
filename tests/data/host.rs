//! Flattening and reading with no device, through every module that has `unsafe` in it.
//! `scripts/check-memory` runs these under valgrind.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ptr::null_mut;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use fastrand::Rng;
use usm_core::__private::flatten;
use usm_core::DeviceDeep;

use crate::common::assert_error;
use crate::support::Outcome;
use crate::types::samples::{Either, Sample, Sharers, Tree};

/// The last length is enough for several threads.
fn round_trips<T: Sample + DeviceDeep>(most: usize) -> Outcome {
    let mut stale = Vec::<T>::new();
    for (seed, len) in [0, 1, 50, 7, most].into_iter().enumerate() {
        let rng = &mut Rng::with_seed(seed as u64);
        let items: Vec<_> = (0..len).map(|_| T::random(rng)).collect();
        let image = flatten(&items)?;
        image.read_into(&mut stale)?;
        assert!(image.read()? == items && stale == items, "seed {seed}");
    }
    Ok(())
}

#[test]
fn random_values_come_back() -> Outcome {
    round_trips::<[u32; 3]>(100_000)?;
    round_trips::<(Vec<u8>, VecDeque<(bool, Box<[i16]>)>, String, char)>(20_000)?;
    round_trips::<BTreeMap<String, Sharers<Vec<u32>>>>(2000)?;
    round_trips::<Option<Box<Tree<Either<i8, Vec<u32>>>>>>(3000)
}

#[test]
fn values_that_are_made_on_the_way_outlive_the_upload() -> Outcome {
    #[derive(DeviceDeep, Debug, Default, PartialEq)]
    struct Made {
        #[deep(via = String)]
        name: Box<str>,
        wrapped: VecDeque<Vec<u8>>,
        table: HashMap<u32, Vec<u16>>,
        cell: RefCell<Vec<u32>>,
    }
    let made = |n: u32| {
        let mut wrapped = VecDeque::from([vec![1], vec![2, 3]]);
        wrapped.push_front(vec![n as u8]);
        let table = [(n, vec![7; 3]), (n + 1, vec![])].into();
        Made { name: n.to_string().into(), wrapped, table, cell: vec![n].into() }
    };
    let values: Vec<_> = (0..5000).map(made).collect();
    assert!(flatten(&values)?.read()? == values);
    let _busy = values[4000].cell.borrow_mut();
    assert_error(flatten(&values), &["[4000].cell", "borrowed"]);
    Ok(())
}

#[test]
fn sharing_and_cycles_are_kept() -> Outcome {
    #[derive(DeviceDeep)]
    struct Knot {
        count: Cell<u32>,
        back: Weak<Knot>,
        text: Arc<str>,
    }
    let knots = |count: u32| {
        let text = Arc::from("shared");
        let knot = Rc::new_cyclic(|back| Knot { count: count.into(), back: back.clone(), text });
        vec![knot; 3]
    };
    let (image, mut host) = (flatten(&knots(9))?, knots(1));
    let kept = host[0].clone();
    image.read_into(&mut host)?;
    assert!(kept.count.get() == 9 && host.iter().all(|knot| Rc::ptr_eq(knot, &kept)));
    assert_error(image.read(), &["cycle"]);
    Ok(())
}

#[derive(DeviceDeep)]
struct Raw {
    #[deep(unsafe(len = len))]
    items: *mut i32,
    len: i32,
    #[deep(unsafe(nullable))]
    chosen: *mut i32,
}

impl Raw {
    /// Its link points at the last of `items`, which must outlive it.
    fn new(items: &mut [i32]) -> Self {
        let (len, items) = (items.len(), items.as_mut_ptr());
        let chosen = if len == 0 { null_mut() } else { items.wrapping_add(len - 1) };
        Self { items, len: len as i32, chosen }
    }
}

#[test]
fn raw_pointers_are_written_through_and_no_further() -> Outcome {
    let (mut sent, mut same, mut shorter) = (vec![1, 2, 3], vec![0; 3], vec![0; 2]);
    let image = flatten(&vec![Raw::new(&mut sent), Raw::new(&mut [])])?;
    image.read_into(&mut vec![Raw::new(&mut same), Raw::new(&mut [])])?;
    let refused = image.read_into(&mut vec![Raw::new(&mut shorter), Raw::new(&mut [])]);
    assert_error(refused, &["items", "2", "3"]);
    assert_eq!((same, shorter), (sent, vec![0; 2]));
    Ok(())
}

#[test]
fn a_read_that_fails_part_way_drops_what_it_built() -> Outcome {
    let value = (vec!["built".to_string(); 9], Box::new([7u32; 100]), &5u32);
    let built = flatten(&value)?.read();
    assert_error(built, &["borrowed", "download_into"]);
    Ok(())
}
