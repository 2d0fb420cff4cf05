//! A download never moves what the host borrows to a place with another lifetime.
//! `scripts/check-memory` runs these under valgrind.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hash::{BuildHasher, DefaultHasher};
use std::rc::{Rc, Weak};

use usm_core::__private::flatten;
use usm_core::DeviceDeep;

use crate::common::assert_error;
use crate::support::Outcome;

const FOR_EVER: &str = "for ever";

#[derive(DeviceDeep, Default)]
struct Skips<'a> {
    count: u32,
    #[deep(skip)]
    text: &'a str,
}

#[derive(Clone)]
struct Text<'a>(#[allow(dead_code, reason = "it only has to borrow")] &'a str);

impl From<Text<'_>> for u32 {
    fn from(_: Text<'_>) -> Self {
        0
    }
}

impl From<u32> for Text<'_> {
    fn from(_: u32) -> Self {
        Self("")
    }
}

#[derive(DeviceDeep)]
struct Converts<'a>(u32, #[deep(via = u32)] Text<'a>);

#[derive(DeviceDeep)]
struct Generic<T>(u32, #[deep(skip)] Option<T>);

#[derive(Default)]
struct Seeded<'a>(#[allow(dead_code, reason = "it only has to borrow")] &'a str);

impl BuildHasher for Seeded<'_> {
    type Hasher = DefaultHasher;

    fn build_hasher(&self) -> DefaultHasher {
        DefaultHasher::new()
    }
}

/// For each way to hide a reference: the device shares one value between a place with a short lifetime
/// and places that are `'static`, and the host has a borrowing value in the first alone.
macro_rules! cannot_escape {
    ($($test:ident: $short:ty, $long:ty, |$text:ident| $make:expr;)*) => {$(
        #[test]
        fn $test() -> Outcome {
            #[derive(DeviceDeep)]
            struct Places<'a> {
                short: Rc<$short>,
                long: Option<Rc<$long>>,
                weak: Weak<$long>,
            }
            fn make<'a>($text: &'a str) -> Rc<$short> {
                Rc::new($make)
            }
            let (local, one) = (String::from("borrows!"), make(FOR_EVER));
            let hosts = [(true, None), (true, Some(make(FOR_EVER))), (false, None)];
            for (is_strong, long) in hosts {
                let weak = if is_strong { Weak::new() } else { Rc::downgrade(&one) };
                let sent = Places { short: one.clone(), long: is_strong.then(|| one.clone()), weak };
                let mut host = Places { short: make(&local), long, weak: Weak::new() };
                assert_error(flatten(&sent)?.read_into(&mut host), &["borrow", "shares it differently"]);
                let escaped = host.long.into_iter().chain(host.weak.upgrade());
                assert!(escaped.into_iter().all(|long| !std::ptr::addr_eq(&*long, &*host.short)));
            }
            Ok(())
        }
    )*};
}

cannot_escape! {
    a_borrowed_slice_cannot_escape: &'a str, &'static str, |text| text;
    a_skipped_field_cannot_escape: Skips<'a>, Skips<'static>, |text| Skips { count: 0, text };
    a_converted_field_cannot_escape: Converts<'a>, Converts<'static>, |text| Converts(0, Text(text));
    a_type_parameter_cannot_escape: Generic<&'a str>, Generic<&'static str>, |text| Generic(0, Some(text));
    a_hasher_cannot_escape:
        HashMap<u32, u32, Seeded<'a>>, HashMap<u32, u32, Seeded<'static>>, |text| HashMap::with_hasher(Seeded(text));
    an_inner_holder_cannot_escape:
        (u32, Rc<Skips<'a>>), (u32, Rc<Skips<'static>>), |text| (0, Rc::new(Skips { count: 0, text }));
}

#[test]
fn a_borrowing_value_that_is_shared_alike_is_written_back() -> Outcome {
    let local = String::from("local");
    let scene = |count, outer, text| {
        let inner = Rc::new(Skips { count, text });
        vec![Rc::new((outer, inner.clone(), inner)); 2]
    };
    for (count, outer) in [(0, 0), (1, 0), (0, 1), (1, 1)] {
        let mut host = scene(0, 0u32, &*local);
        flatten(&scene(count, outer, FOR_EVER))?.read_into(&mut host)?;
        assert!(Rc::ptr_eq(&host[0], &host[1]) && Rc::ptr_eq(&host[0].1, &host[0].2));
        assert_eq!((host[0].0, host[0].1.count, host[0].1.text), (outer, count, "local"));
    }
    Ok(())
}

#[test]
fn one_that_is_built_afresh_may_go_anywhere() -> Outcome {
    let mut host = Vec::new();
    flatten(&vec![Rc::new(Skips { count: 3, text: FOR_EVER }); 2])?.read_into(&mut host)?;
    assert!(Rc::ptr_eq(&host[0], &host[1]));
    assert_eq!((host[0].count, host[0].text), (3, ""));
    Ok(())
}

#[test]
fn what_is_seen_through_a_reference_is_not_carried_into_a_new_value() -> Outcome {
    #[derive(DeviceDeep)]
    struct Inner<'a>(Cell<u32>, Rc<&'a str>);
    #[derive(DeviceDeep)]
    struct Outer<'a>(&'a Inner<'a>, RefCell<Option<Rc<Inner<'static>>>>);

    let one = Rc::new(Inner(Cell::new(0), Rc::new(FOR_EVER)));
    let flat = flatten(&Rc::new(Outer(&one, Some(one.clone()).into())))?;
    let local = String::from("brief");
    let mine = Inner(Cell::new(0), Rc::new(&local));
    let mut host = Rc::new(Outer(&mine, None.into()));
    let other = host.clone();
    assert_error(flat.read_into(&mut host), &["borrow"]);
    assert!(other.1.borrow().is_none());
    Ok(())
}
