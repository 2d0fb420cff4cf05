//! Code that is generic over what is uploaded needs no hidden name.

use std::collections::BTreeMap;

use usm_core::{Atomic, DeviceBox, DeviceDeep, Key, List, Number, Result, View, at};

use crate::common::gpu;

#[derive(DeviceDeep)]
struct Body<T> {
    mass: T,
}

fn double<T: Number>(bodies: &DeviceBox<Vec<Body<T>>>) -> Result<T::Sum> {
    let source = format!("fn k(i: u32, v: Vec<{}>) {{ v[i] *= 2; }}", std::any::type_name::<T>());
    let masses: View<Vec<T>> = bodies.view(at![[..].mass]);
    gpu().kernel::<(Vec<T>,)>(&source, "k")?.run(masses.len()?, (&masses,))?;
    masses.sum()
}

#[test]
fn a_field_of_a_generic_number_is_a_list_of_it() -> Result<()> {
    assert_eq!(double(&gpu().upload(&vec![Body { mass: 1.5f32 }, Body { mass: 2.0 }])?)?, 7.0);
    assert_eq!(double(&gpu().upload(&vec![Body { mass: -4i16 }])?)?, -8);
    Ok(())
}

#[derive(DeviceDeep)]
struct Index<K: Key, T> {
    ids: BTreeMap<K, u32>,
    #[deep(atomic)]
    hits: T,
}

fn ids<K: Key, T: Number + Atomic>(index: &Index<K, T>) -> Result<BTreeMap<K, u32>> {
    gpu().upload(index)?.view(at![ids]).read()
}

fn len<L: List>(list: &L) -> Result<usize> {
    gpu().upload(list)?.view(at![]).len()
}

#[test]
fn keys_lists_and_atomics_can_be_named_in_bounds() -> Result<()> {
    let index = Index { ids: [(String::from("a"), 1)].into(), hits: 0u32 };
    assert_eq!(ids(&index)?, index.ids);
    assert_eq!((len(&[1u8; 7])?, len(&vec![index])?), (7, 1));
    Ok(())
}
