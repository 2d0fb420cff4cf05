//! Sets, and keys that are made of several numbers.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::Debug;
use std::num::NonZeroU8;
use std::time::Duration;

use fastrand::Rng;
use usm_core::{DeviceDeep, Key, at};

use crate::common::{Gpu, assert_error, gpu, gpu_with};
use crate::support::*;

#[derive(DeviceDeep, Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Tile {
    Void,
    Floor(i8, bool),
    Stairs { to: Option<[u16; 2]> },
}

/// Puts half of 300 random keys in a set and a map, and looks for all of them.
fn check_search<K: Key + Clone + Debug>(
    gpu: &Gpu,
    ty: &str,
    key: impl Fn(&mut Rng) -> K,
) -> Outcome {
    let mut rng = Rng::with_seed(5);
    let queries: Vec<K> = (0..300).map(|_| key(&mut rng)).collect();
    let set: HashSet<K> = BTreeSet::from_iter(&queries).into_iter().step_by(2).cloned().collect();
    let ranks: BTreeMap<K, u32> = BTreeSet::from_iter(set.clone()).into_iter().zip(0..).collect();
    let source = format!(
        "fn k(i: u32, all: Set<{ty}>, ranks: Map<{ty}, u32>, queries: Vec<{ty}>, found: Vec<vec3u>) {{
            found[i].x = u32(contains(all, queries[i]));
            found[i].y = value_or(find(ranks, queries[i]), 999u);
            found[i].z = value_or(find(ranks, all.keys[i % all.len]), 999u);
        }}"
    );
    let kernel =
        gpu.kernel::<(HashSet<K>, BTreeMap<K, u32>, Vec<K>, Vec<[u32; 3]>)>(&source, "k")?;
    let mut found = vec![[0; 3]; queries.len()];
    kernel.run(queries.len(), (&set, &ranks, &queries, &mut found))?;
    for (i, (query, found)) in queries.iter().zip(found).enumerate() {
        let expected =
            [set.contains(query).into(), *ranks.get(query).unwrap_or(&999), (i % set.len()) as u32];
        assert_eq!(found, expected, "{ty} {query:?}");
    }
    assert_eq!(gpu.upload(&(set.clone(), ranks.clone()))?.download()?, (set, ranks));
    Ok(())
}

#[test]
fn keys_of_every_kind_are_found_and_ascend_as_in_rust() -> Outcome {
    let gpu = &gpu();
    check_search(gpu, "bool", |rng| rng.bool())?;
    check_search(gpu, "char", |rng| rng.char('a'..'語'))?;
    check_search(gpu, "String", |rng| "é".repeat(rng.usize(..3)) + &rng.u8(..).to_string())?;
    check_search(gpu, "u8", |rng| NonZeroU8::new(rng.u8(1..)).unwrap())?;
    check_search(gpu, "vec3i", |rng| [(); 3].map(|()| rng.i32(-3..3)))?;
    check_search(gpu, "vec2u", |rng| [(); 2].map(|()| rng.u32(..12) << 28))?;
    check_search(gpu, "Vec<u8>", |rng| [(); 7].map(|()| 200 * rng.u8(..2)))?;
    check_search(gpu, "Vec<vec2i>", |rng| [[rng.i32(-9..9), 0], [rng.i32(-9..9), 1]])?;
    check_search(gpu, "Option<i16>", |rng| rng.bool().then(|| rng.i16(-99..99)))?;
    check_search(gpu, "Result<u8, Tuple<bool, char>>", |rng| {
        if rng.bool() { Ok(rng.u8(..)) } else { Err((rng.bool(), rng.alphabetic())) }
    })?;
    check_search(gpu, "Tile", |rng| match rng.u8(..5) {
        0 => Tile::Void,
        1 | 2 => Tile::Floor(rng.i8(-9..9), rng.bool()),
        _ => Tile::Stairs { to: rng.bool().then(|| [rng.u16(..4) << 14, rng.u16(..9)]) },
    })
}

#[test]
fn wide_numbers_within_keys_need_no_feature() -> Outcome {
    for gpu in &[gpu(), gpu_with(Default::default())] {
        let wide = |rng: &mut Rng| (rng.i64(-2..2) << 32) + (rng.i64(..).rem_euclid(4) << 30);
        check_search(gpu, "Tuple<i64, u64>", |rng| (wide(rng), wide(rng) as u64))?;
        check_search(gpu, "Tuple<isize, usize>", |rng| (wide(rng) as isize, wide(rng) as usize))?;
        check_search(gpu, "Duration", |rng| Duration::new(wide(rng) as u64, rng.u32(..9)))?;
    }
    Ok(())
}

#[test]
fn a_key_needs_no_ord_and_its_own_is_not_used() -> Outcome {
    #[derive(DeviceDeep, Clone, Copy, Debug, PartialEq, Eq, Hash)]
    struct Cell {
        x: i32,
        y: i32,
    }

    #[derive(DeviceDeep, Clone, Copy, Debug, PartialEq, Eq)]
    #[deep(transparent)]
    struct Backwards(u32);

    impl Ord for Backwards {
        fn cmp(&self, other: &Self) -> std::cmp::Ordering {
            other.0.cmp(&self.0)
        }
    }

    impl PartialOrd for Backwards {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            Some(self.cmp(other))
        }
    }

    let cells: HashMap<_, _> = (-5..5).map(|n| (Cell { x: n / 2, y: n }, 0u32)).collect();
    let mut value = (cells, BTreeSet::from([1, 5, 9].map(Backwards)));
    let body = "find(v._0, Cell(-1, -3)).value = v._1.keys[0] + 10 * u32(contains(v._1, 9u));";
    let device = edited(&value, "Tuple<Map<Cell, u32>, Set<u32>>", 1, body)?;
    assert_sees(&device, "Tuple<Map<Cell, u32>, Set<u32>>", &["!contains(v._0, Cell(-3, -1))"]);
    value.0.insert(Cell { x: -1, y: -3 }, 11);
    assert_holds(&device, &value, Default::default());
    Ok(())
}

#[test]
fn sets_are_elements_of_lists_that_kernels_edit() -> Outcome {
    #[derive(DeviceDeep, Clone, Debug, PartialEq)]
    struct Group(u32, BTreeSet<[u8; 2]>);

    let mut groups =
        vec![Group(0, [[1, 2], [0, 9]].into()), Group(0, [].into()), Group(0, [[3, 3]].into())];
    let source = "fn k(i: u32, v: Vec<Group>) {
        v[i]._0 = 10 * v[i]._1.len + u32(contains(v[i]._1, array(3u, 3u)));
        if v[i]._1.len == 2 { remove(v, i); push(v, Group(v[i]._1.keys[0][1], Set())); }
    }";
    gpu().kernel::<(Vec<Group>,)>(source, "k")?.run(3, (&mut groups,))?;
    assert_eq!(groups, [Group(0, [].into()), Group(11, [[3, 3]].into()), Group(9, [].into())]);
    assert_eq!(gpu().upload(&groups)?.view(at![[1].1]).read()?, [[3, 3]].into());
    Ok(())
}

#[test]
fn kernels_cannot_change_a_set() {
    let refused = |body: &str, parts| {
        assert_error(edited(&HashSet::from([[1, 2]]), "Set<vec2i>", 1, body), parts)
    };
    refused("v.keys[0].x = 3;", &["key", "not shape"]);
    refused("push(v.keys, vec2(1));", &["cannot grow", "set"]);
    refused("let found = find(v, vec2(1));", &["`find` takes a `Map`", "Set<vec2<i32>>"]);
    refused("let found = contains(v.keys, vec2(1));", &["`contains` takes a `Set`"]);
    refused("contains(v, vec2(1));", &["result must be used"]);
}

#[test]
fn a_declaration_or_a_type_hides_the_new_names() -> Outcome {
    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Set(u32);

    let source = "fn contains(s: Set, n: u32) -> u32 { return s._0 + n; }
                  fn k(i: u32, s: Set) { s._0 = contains(s, 2); }";
    let mut set = Set(1);
    gpu().kernel::<(Set,)>(source, "k")?.run(1, (&mut set,))?;
    assert_eq!(set, Set(3));
    Ok(())
}
