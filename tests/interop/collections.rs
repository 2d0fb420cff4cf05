//! `SmallVec`, `IndexMap` and `IndexSet`.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use smallvec::{SmallVec, smallvec};
use usm_core::at;

use crate::common::gpu;
use crate::support::*;

#[test]
fn a_small_vec_grows_past_its_room_and_shrinks() -> Outcome {
    type Rows = Vec<SmallVec<[u16; 2]>>;
    let source = "fn k(i: u32, v: Vec<Vec<u16>>) {
        if v[i].len > 2 { remove(v[i], 0); remove(v[i], 1); } else { push(v[i], 9); }
        if v[i].len > 0 { v[i][v[i].len - 1] *= 2; }
    }";
    let mut rows: Rows = vec![smallvec![], smallvec![1, 2], smallvec![3, 4, 5]];
    gpu().kernel::<(Rows,)>(source, "k")?.run(3, (&mut rows,))?;
    assert_eq!(rows, [&[9][..], &[1, 4, 9], &[10]].map(SmallVec::<[u16; 2]>::from_slice));
    let device = gpu().upload(&rows)?;
    assert_holds(&device, &rows, vec![smallvec![7; 5]]);
    assert_eq!(device.view(at![[..][0]]).read()?, [9, 1, 10]);
    assert_eq!(device.view(at![[1]]).read()?, rows[1]);
    Ok(())
}

#[test]
fn an_index_map_is_a_map_that_comes_back_in_its_own_order() -> Outcome {
    type Maps = (Vec<IndexMap<String, u32>>, HashMap<String, u32>, IndexSet<[i32; 2]>);
    let map = |keys: &[&str]| {
        keys.iter().map(|key| (key.to_string(), key.len() as u32)).collect::<IndexMap<_, _>>()
    };
    let value: Maps = (
        vec![map(&["ccc", "a", "bb"]), map(&[])],
        [("a".into(), 10)].into(),
        [[2, 0], [-1, 5]].into(),
    );
    let source = "fn first(map: Map<String, u32>) -> u32 { return map.values[0]; }
    fn k(i: u32, v: Tuple<Vec<Map<String, u32>>, Map<String, u32>, Set<vec2i>>) {
        find(v._0[0], v._1.keys[0]).value = first(v._1) + first(v._0[0]) + v._0[1].len + u32(v._2.keys[0].y);
    }";
    let kernel = gpu().kernel::<(Maps,)>(source, "k")?;
    let device = gpu().upload(&value)?;
    kernel.run(1, (&device,))?;
    let mut found = [value.clone(), device.download()?, Maps::default(), value.clone()];
    kernel.run(1, (&mut found[0],))?;
    found[3].0[0].reverse();
    found[3].2.reverse();
    found[2..].iter_mut().try_for_each(|stale| device.download_into(stale))?;
    for (maps, _, set) in found {
        let entries: Vec<_> = maps[0].iter().map(|(key, value)| (&key[..], *value)).collect();
        assert_eq!((entries, maps[1].len()), (vec![("ccc", 3), ("a", 16), ("bb", 2)], 0));
        assert!(set.iter().eq(&value.2));
    }
    device.view(at![0[0]]).write(&map(&["yy", "zzz", "x"]))?;
    assert!(device.view(at![0[0]]).read()?.keys().eq(["yy", "zzz", "x"]));
    Ok(())
}
