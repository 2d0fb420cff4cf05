//! `HashMap` and `BTreeMap`.

use std::collections::{BTreeMap, HashMap};

use usm_core::{DeviceDeep, at};

use crate::common::{assert_error, gpu};
use crate::support::*;

/// Looks up each of `queries` in a map that gives the place of each of `keys`.
fn check_find<K>(ty: &str, keys: &[K], mut queries: Vec<K>) -> Outcome
where
    K: DeviceDeep + Clone + Ord + std::fmt::Debug,
    BTreeMap<K, u32>: DeviceDeep,
{
    let map: BTreeMap<K, u32> = keys.iter().cloned().zip(0..).collect();
    queries.extend_from_slice(keys);
    let source = format!(
        "fn k(i: u32, map: Map<{ty}, u32>, queries: Vec<{ty}>, found: Vec<u32>) {{
            found[i] = value_or(find(map, queries[i]), 0xffffffffu);
        }}"
    );
    let kernel = gpu().kernel::<(BTreeMap<K, u32>, Vec<K>, Vec<u32>)>(&source, "k")?;
    let mut found = vec![0; queries.len()];
    kernel.run(queries.len(), (&map, &queries, &mut found))?;
    for (query, found) in queries.iter().zip(found) {
        assert_eq!(found, map.get(query).copied().unwrap_or(u32::MAX), "{ty} {query:?}");
    }
    Ok(())
}

#[test]
fn find_takes_every_kind_of_key() -> Outcome {
    check_find("i32", &[i32::MIN, -7, 0, 3, i32::MAX], vec![-8, -1, 1, i32::MAX - 1])?;
    check_find("i8", &[-128i8, -1, 127], vec![0, -127, 126])?;
    check_find("usize", &[0usize, 9, u32::MAX as usize], vec![1, 10])?;
    let words = ["", "a", "ab", "abcd", "abcde", "b", "é", "\u{7f}"].map(String::from);
    check_find(
        "String",
        &words,
        ["abc", "abcdf", "\0", "a\0", "è", "語"].map(String::from).to_vec(),
    )?;
    if crate::common::needs(gpu().capabilities().int64, "`i64`, for its last part") {
        check_find(
            "i64",
            &[i64::MIN, -1, 1, 1 << 32, (1 << 32) + 1],
            vec![0, 1 << 33, 0xffff_ffff],
        )?;
    }
    Ok(())
}

/// A search that is not logarithmic would outrun the loop cap of some drivers here.
#[test]
fn find_takes_every_size_of_map() -> Outcome {
    for len in [0, 1, 2, 3, 100_000] {
        let keys: Vec<u32> = (1..=len).map(|n| n * 42_949).collect();
        check_find("u32", &keys, vec![0, 42_948, 42_950, 1 << 31, u32::MAX])?;
    }
    Ok(())
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Index {
    postings: HashMap<String, Vec<u32>>,
    weights: HashMap<i16, f32>,
}

fn index(n: u32) -> Index {
    let postings = [("pear", vec![n, 2]), ("apple", vec![]), ("fig", vec![3])];
    Index {
        postings: postings.into_iter().map(|(word, list)| (word.into(), list)).collect(),
        weights: (-20..20).map(|key| (key * 3, f32::from(key) * n as f32)).collect(),
    }
}

#[test]
fn keys_ascend_and_values_are_written() -> Outcome {
    let device = gpu().upload(&index(1))?;
    let claims = [
        "v.postings.len == 3u && v.postings.keys.len == 3u && v.postings.values.len == 3u",
        "v.postings.keys[0][0] == 97u && v.postings.keys[2][0] == 112u",
        "v.postings.values[1][0] == 3u",
        "v.weights.keys[0] == -60 && v.weights.keys[39] == 57",
        "find(v.weights, -3).value == -1.0 && !find(v.weights, -4).is_some",
        "!find(v.weights, 65536).is_some",
    ];
    assert_sees(&device, "Index", &claims);
    let body = "v.weights.values[i] *= 5.0;
        if i == 0u { find(v.postings, v.postings.keys[2]).value[0] = 5u; }";
    edit(&device, "Index", 40, body)?;
    let mut other = index(9);
    other.postings.insert("quince".into(), vec![1]);
    other.weights.remove(&0);
    for stale in [index(1), other, Index::default()] {
        assert_holds(&device, &index(5), stale);
    }
    Ok(())
}

#[test]
fn keys_are_shape() -> Outcome {
    let mut device = gpu().upload(&index(1))?;
    for store in
        ["v.weights.keys[0] = 1;", "v.postings.keys[1][0] = 1u;", "let k = v.weights.keys; k[0]++;"]
    {
        assert_error(edit(&device, "Index", 1, store), &["key"]);
    }
    device.view(at![weights]).write(&index(2).weights)?;
    assert_eq!(device.view(at![weights]).read()?, index(2).weights);
    assert_error(
        device.view(at![weights]).write(&HashMap::from([(1, 1.0)])),
        &["weights", "40", "1"],
    );
    device.replace(at![weights], &HashMap::from([(1, 1.5), (-1, 2.5)]))?;
    assert_sees(&device, "Index", &["v.weights.len == 2u", "find(v.weights, -1).value == 2.5"]);
    assert_eq!(device.view(at![postings]).read()?, index(1).postings);
    Ok(())
}
