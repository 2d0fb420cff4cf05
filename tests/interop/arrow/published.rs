//! Apache Arrow's integration files, against the values in their JSON.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;

use flate2::read::GzDecoder;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use usm_core::DeviceDeep;

use super::loaded;
use crate::support::Outcome;

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Integers of 64 bits are written as text.
fn integer(value: &Value) -> i64 {
    value.as_i64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap())
}

fn unhex(value: &Value) -> Vec<u8> {
    let text = value.as_str().unwrap();
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
        .collect()
}

/// Row `n` of a column, as serde would write it.
fn cell(file: &Value, field: &Value, column: &Value, n: usize) -> Value {
    let (ty, at) = (&field["type"], |buffer: &str, n: usize| integer(&column[buffer][n]) as usize);
    let child = |k: usize, n| cell(file, &field["children"][k], &column["children"][k], n);
    let named =
        |k: usize, n| (field["children"][k]["name"].as_str().unwrap().to_owned(), child(k, n));
    if column["VALIDITY"][n] == 0 {
        return Value::Null;
    }
    if let Some(id) = field["dictionary"].get("id") {
        let values = items(&file["dictionaries"]).iter().find(|it| it["id"] == *id).unwrap();
        return cell(file, &json!({ "type": ty }), &values["data"]["columns"][0], at("DATA", n));
    }
    let view = || {
        let view = &column["VIEWS"][n];
        let buffer =
            unhex(&column["VARIADIC_DATA_BUFFERS"][integer(&view["BUFFER_INDEX"]) as usize]);
        buffer[integer(&view["OFFSET"]) as usize..][..integer(&view["SIZE"]) as usize].to_vec()
    };
    let (inlined, elements) =
        (column["VIEWS"][n].get("INLINED"), || at("OFFSET", n)..at("OFFSET", n + 1));
    match ty["name"].as_str().unwrap() {
        "null" => Value::Null,
        "int" => integer(&column["DATA"][n]).into(),
        "floatingpoint" | "bool" | "utf8" => column["DATA"][n].clone(),
        "binary" => unhex(&column["DATA"][n]).into(),
        "binaryview" => inlined.map_or_else(view, unhex).into(),
        "utf8view" => inlined.cloned().unwrap_or_else(|| String::from_utf8(view()).unwrap().into()),
        "list" => elements().map(|n| child(0, n)).collect(),
        "fixedsizelist" => {
            let len = integer(&ty["listSize"]) as usize;
            (n * len..(n + 1) * len).map(|n| child(0, n)).collect()
        }
        "map" => elements()
            .map(|n| child(0, n))
            .map(|it| (it["key"].as_str().unwrap().to_owned(), it["value"].clone()))
            .collect(),
        "struct" => (0..items(&field["children"]).len()).map(|k| named(k, n)).collect(),
        "union" => {
            let k =
                items(&ty["typeIds"]).iter().position(|id| *id == column["TYPE_ID"][n]).unwrap();
            [named(k, if ty["mode"] == "DENSE" { at("OFFSET", n) } else { n })]
                .into_iter()
                .collect()
        }
        other => panic!("no case for {other}"),
    }
}

/// Checks each file of this name, and gives their number.
fn check<T: DeviceDeep + DeserializeOwned + PartialEq + std::fmt::Debug>(
    name: &str,
) -> anyhow::Result<usize> {
    let path = folder().join(format!("generated_{name}"));
    let file: Value =
        serde_json::from_reader(GzDecoder::new(File::open(path.with_extension("json.gz"))?))?;
    let (fields, mut rows) =
        (json!({ "type": { "name": "struct" }, "children": file["schema"]["fields"] }), Vec::new());
    for batch in items(&file["batches"]) {
        let columns = json!({ "children": batch["columns"] });
        for n in 0..integer(&batch["count"]) as usize {
            rows.push(serde_json::from_value::<T>(cell(&file, &fields, &columns, n))?);
        }
    }
    let files: Vec<_> = ["arrow_file", "stream"]
        .into_iter()
        .flat_map(|it| fs::read(path.with_extension(it)))
        .collect();
    for file in &files {
        assert_eq!(loaded::<Vec<T>>(file)?, rows, "{name}");
        super::damaged::assert_survives::<Vec<T>>(file, 300);
    }
    Ok(files.len() + 1)
}

fn folder() -> PathBuf {
    PathBuf::from(std::env::var_os("USM_DATA").expect("USM_DATA names the published data's folder"))
        .join("arrow")
}

macro_rules! types {
    ($($item:item)*) => {$(
        #[derive(DeviceDeep, Deserialize, Debug, PartialEq)]
        #[allow(non_camel_case_types, reason = "the variants have the files' names")]
        $item
    )*};
}

types! {
    struct Views { bv: Option<Vec<u8>>, sv: Option<String> }
    struct Dictionaries { dict0: Option<String>, dict1: Option<String>, dict2: Option<i64> }
    struct Compressed { ints: Option<i64>, strs: Option<String> }
    struct Maps { map_nullable: Option<BTreeMap<String, Option<i32>>> }
    struct Pair { f1: Option<i32>, f2: Option<String> }
    struct Nested {
        list_nullable: Option<Vec<Option<i32>>>,
        fixedsizelist_nullable: Option<[Option<i32>; 4]>,
        struct_nullable: Option<Pair>,
    }
    enum Union<A, B> { f1(A), f2(Option<B>), f3 }
    struct Unions {
        sparse_1: Union<Option<i32>, String>,
        dense_1: Union<Option<i16>, Vec<u8>>,
        sparse_2: Union<f32, bool>,
        dense_2: Union<u8, u16>,
    }
}

#[test]
#[cfg_attr(not(usm_data), ignore = "it needs USM_DATA")]
fn every_file_loads_to_the_values_in_its_json() -> Outcome {
    let checked = check::<Views>("binary_view")?
        + check::<Dictionaries>("dictionary")?
        + check::<Compressed>("lz4")?
        + check::<Maps>("map")?
        + check::<Nested>("nested")?
        + check::<Unions>("union")?;
    assert_eq!(checked, fs::read_dir(folder())?.count());
    Ok(())
}
