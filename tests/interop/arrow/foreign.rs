//! Files of other types and other writers: what loads, and what the errors name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::num::NonZero;
use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use arrow_ipc::CompressionType;
use arrow_ipc::writer::{IpcWriteOptions, StreamWriter};
use arrow_schema::{DataType, Field, Schema};
use ndarray::Array2;
use petgraph::graph::{DiGraph, UnGraph};
use usm_core::{DeviceDeep, GraphEdge, GraphNode, Result};

use super::kinds::{Kinds, Shape, Suit, kinds};
use super::{batches, file_of, loaded, saved, table, written};
use crate::common::{assert_error, gpu};
use crate::support::{Graph, Node, Outcome};

fn column<T: DeviceDeep>(array: impl Array + 'static) -> Result<Vec<T>> {
    loaded(&table([("value", Arc::new(array))]))
}

/// Saves a value, and loads that as another type.
fn recast<T: DeviceDeep>(value: impl DeviceDeep) -> Result<T> {
    loaded(&saved(&value)?)
}

#[test]
fn any_number_loads_if_it_fits_exactly() -> Outcome {
    assert_eq!(recast::<Vec<u8>>(vec![0.0f64, -0.0, 255.0])?, [0, 0, 255]);
    assert_eq!(recast::<Vec<f32>>(vec![1i64 << 40, -3])?, [(1u64 << 40) as f32, -3.0]);
    assert_eq!(recast::<Vec<i64>>(vec![-(2f32.powi(63))])?, [i64::MIN]);
    assert_eq!(recast::<Vec<bool>>(vec![1u64, 0])?, [true, false]);
    let floats = recast::<Vec<half::f16>>(vec![0.5f64, f64::INFINITY, f64::NAN])?;
    assert_eq!(format!("{floats:?}"), "[0.5, inf, NaN]");
    assert_eq!(column::<i64>(TimestampSecondArray::from(vec![-5]))?, [-5]);
    assert_eq!(column::<u8>(Date32Array::from(vec![9]))?, [9]);
    let decimals =
        |digits: Vec<i128>| Decimal128Array::from(digits).with_precision_and_scale(9, 2).unwrap();
    assert_eq!(column::<f32>(decimals(vec![-125, 300, 0]))?, [-1.25, 3.0, 0.0]);

    assert_error(column::<f64>(decimals(vec![100, 10])), &["row 1", "exactly"]);
    assert_error(
        recast::<Vec<u8>>(vec![1u16, 256]),
        &["`u8` cannot hold 256", "column `value`, row 1"],
    );
    assert_error(recast::<Vec<u64>>(vec![-1i8]), &["-1"]);
    assert_error(recast::<Vec<i64>>(vec![2f64.powi(63)]), &["exactly"]);
    assert_error(recast::<Vec<f32>>(vec![0.1f64]), &["`f32` cannot hold 0.1"]);
    assert_error(recast::<Vec<f64>>(vec![u64::MAX]), &["exactly"]);
    assert_error(recast::<Vec<i32>>(vec![f32::NAN]), &["NaN"]);
    assert_error(recast::<Vec<bool>>(vec![2u8]), &["`bool`"]);
    assert_error(recast::<Vec<char>>(vec![65u32, 0xd800]), &["`char`", "row 1"]);
    assert_error(recast::<Vec<NonZero<u8>>>(vec![1u8, 0]), &["row 1"]);
    Ok(())
}

#[test]
fn lists_and_strings_of_any_kind_load() -> Outcome {
    let item = Arc::new(Field::new_list_field(DataType::Int32, true));
    let values = Arc::new(Int32Array::from(vec![1, 2, 3]));
    let overlapping =
        ListViewArray::new(item, vec![1, 0, 2].into(), vec![2, 2, 0].into(), values, None);
    assert_eq!(column::<Vec<i8>>(overlapping)?, [vec![2, 3], vec![1, 2], vec![]]);
    assert_eq!(recast::<Vec<Vec<u8>>>(vec![[1u8, 2]])?, [[1, 2]]);
    assert_eq!(
        column::<[u8; 2]>(FixedSizeBinaryArray::try_from(vec![b"ab", b"cd"])?)?,
        [*b"ab", *b"cd"]
    );
    assert_eq!(
        column::<Suit>(StringViewArray::from(vec!["Hearts", "Clubs"]))?,
        [Suit::Hearts, Suit::Clubs]
    );
    assert_eq!(
        column::<Option<Shape>>(StringArray::from(vec![Some("Dot"), None]))?,
        [Some(Shape::Dot), None]
    );
    assert_eq!(column::<Option<String>>(NullArray::new(2))?, [None, None]);

    let lists =
        ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1)]), None, Some([None])]);
    let encoded = DictionaryArray::<Int8Type>::new(
        vec![Some(0), Some(1), None, Some(0)].into(),
        Arc::new(lists),
    );
    assert_eq!(column::<Option<Vec<u8>>>(encoded)?, [Some(vec![1]), None, None, Some(vec![1])]);
    Ok(())
}

#[test]
fn columns_are_found_by_name() -> Outcome {
    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Later {
        colour: Option<Box<Suit>>,
        rank: f64,
    }
    assert_eq!(recast::<Vec<Later>>(Graph::of(1).nodes)?, [Later { colour: None, rank: 0.5 }]);
    assert_error(recast::<Vec<Node>>(Vec::<Later>::new()), &["no such column", "column `edges`"]);
    assert_error(recast::<Vec<f32>>(Graph::of(1).nodes), &["one column named `value`"]);
    assert_error(recast::<Later>(Graph::of(2).nodes), &["2 rows"]);
    assert_error(recast::<Later>(Graph::of(0).nodes), &["0 rows"]);
    assert_error(recast::<Vec<(Option<u8>,)>>(vec![Some((1u8,))]), &["none of the file's columns"]);
    #[derive(DeviceDeep)]
    struct Entry {
        value: u8,
        key: i8,
    }
    assert_eq!(
        recast::<Vec<BTreeMap<i8, u8>>>(vec![vec![Entry { value: 1, key: 2 }]])?,
        [[(2, 1)].into()]
    );
    let ranks = || Arc::new(Float64Array::from(vec![1.0])) as ArrayRef;
    assert_error(
        loaded::<Vec<Later>>(&table([("rank", ranks()), ("rank", ranks())])),
        &["two columns"],
    );
    Ok(())
}

#[test]
fn a_value_that_does_not_fit_is_named_by_its_column_and_row() -> Outcome {
    let mut rows = vec![(0u8, vec![Some(Some(1u8))]); 70_000];
    rows[69_000].1.extend([None, Some(None)]);
    let nulls = recast::<Vec<(u8, Vec<Option<(u8,)>>)>>(rows.clone());
    assert_error(nulls, &["[..]._1[..]._0", "no such column"]);
    rows[69_000].1.pop();
    let nulls = recast::<Vec<(u8, Vec<Value>)>>(rows);
    assert_error(nulls, &["[69000]._1[1]`", "null", "(column `_1`, row 69000)"]);
    #[derive(DeviceDeep)]
    struct Value {
        value: u8,
    }

    assert_error(
        recast::<Vec<(String,)>>(Vec::<(u8,)>::new()),
        &["`String` cannot be loaded from Arrow's UInt8", "`_0`"],
    );
    assert_error(recast::<Vec<Option<u8>>>(vec![None::<String>]), &["LargeUtf8"]);
    assert_error(recast::<Vec<[u8; 2]>>(vec![vec![1u8, 2], vec![3]]), &["1 elements", "row 1"]);
    assert_error(recast::<Vec<Suit>>(vec!["Clubs", "Cups"]), &["no variant \"Cups\"", "row 1"]);
    assert_error(recast::<Vec<Shape>>(vec!["Disc"]), &["without a payload"]);
    assert_error(recast::<Vec<Shape>>(vec![Ok::<u8, u8>(1)]), &["no variant \"Ok\""]);
    assert_error(
        recast::<Vec<Result<u8, u8>>>(vec![Ok(1u16), Err(2u16), Err(300)]),
        &["[2].Err._0"],
    );
    assert_error(recast::<Array2<u8>>(vec![vec![1u8], vec![2], vec![]]), &["one length", "row 2"]);
    Ok(())
}

#[test]
fn keys_may_be_unsorted_but_not_repeated() -> Outcome {
    let maps = |keys: &[&str]| {
        let mut maps = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
        for (key, value) in keys.iter().zip(0..) {
            maps.keys().append_value(key);
            maps.values().append_value(value);
        }
        maps.append(true).unwrap();
        gpu().load::<Vec<HashMap<String, u8>>>(&table([("value", Arc::new(maps.finish()))])[..])
    };
    let sorted = BTreeMap::from([("", 2u8), ("a", 3), ("ab", 1), ("é", 0)]);
    assert_eq!(written(|file| maps(&["é", "ab", "", "a"])?.save(file))?, saved(&vec![sorted])?);
    assert_error(maps(&["b", "a", "b"]), &["[0][2]", "same as that of entry 0"]);
    assert_error(recast::<BTreeSet<i8>>(vec![3i8, -1, 3]), &["same", "row 2"]);

    let keys = vec![
        Err((1u8, Some(-1i64))),
        Ok(Suit::Hearts),
        Err((1, None)),
        Ok(Suit::Clubs),
        Err((1, Some(-2))),
    ];
    let set = gpu().load::<BTreeSet<Result<Suit, (u8, Option<i64>)>>>(&saved(&keys)?[..])?;
    assert_eq!(written(|file| set.save(file))?, saved(&BTreeSet::from_iter(keys))?);
    Ok(())
}

#[test]
fn a_graph_must_have_the_links_that_its_edges_give() -> Outcome {
    #[derive(DeviceDeep)]
    struct Parts {
        nodes: Vec<GraphNode<()>>,
        edges: Vec<GraphEdge<()>>,
    }
    let parts = |lists: [&[u32]; 2], target| Parts {
        nodes: lists.map(|edges| GraphNode { weight: (), edges: edges.into() }).into(),
        edges: vec![GraphEdge { source: 0, target, weight: () }],
    };
    assert_eq!(recast::<DiGraph<(), ()>>(parts([&[0], &[]], 1))?.edge_count(), 1);
    assert_error(recast::<UnGraph<(), ()>>(parts([&[0], &[]], 1)), &["nodes[1]"]);
    assert_error(recast::<DiGraph<(), ()>>(parts([&[0], &[0]], 1)), &["nodes[1]"]);
    assert_error(recast::<DiGraph<(), ()>>(parts([&[0], &[]], 2)), &["edges[0]", "2 nodes"]);
    Ok(())
}

#[test]
fn compressed_files_and_streams_load() -> Outcome {
    let batch = batches(&saved(&kinds())?).remove(0);
    for codec in [CompressionType::LZ4_FRAME, CompressionType::ZSTD] {
        let file = file_of(
            &[batch.slice(0, 1), batch.slice(1, 1)],
            IpcWriteOptions::default().try_with_compression(Some(codec))?,
        );
        assert_eq!(loaded::<Vec<Kinds>>(&file)?, kinds());
    }

    // A stream may replace a dictionary, and what follows its end is left unread.
    let named = |names: [&str; 2]| {
        RecordBatch::try_from_iter([(
            "value",
            Arc::new(DictionaryArray::<Int8Type>::from_iter(names)) as ArrayRef,
        )])
    };
    let mut writer = StreamWriter::try_new(Vec::new(), &named(["", ""])?.schema())?;
    writer.write(&named(["a", "b"])?)?;
    writer.write(&named(["c", "a"])?)?;
    let stream = [writer.into_inner()?, b"more".into()].concat();
    let mut rest = &stream[..];
    assert_eq!(gpu().load::<Vec<String>>(&mut rest)?.download()?, ["a", "b", "c", "a"]);
    assert_eq!(rest, b"more");
    Ok(())
}

#[test]
fn a_files_dictionaries_may_come_after_its_batches() -> Outcome {
    let mut file = saved(&vec![Suit::Hearts, Suit::Clubs])?;
    let end = file.len() - 10;
    let start = end - u32::from_le_bytes(file[end..][..4].try_into()?) as usize;
    let footer = arrow_ipc::root_as_footer(&file[start..end]).unwrap();
    let [dictionary, batch] =
        [footer.dictionaries(), footer.recordBatches()].map(|it| *it.unwrap().get(0));
    let (first, between) =
        (dictionary.offset() as usize, (batch.offset() - dictionary.offset()) as usize);
    file[first..start - 8].rotate_left(between);
    for (block, offset) in [(batch, first), (dictionary, start - 8 - between)] {
        let at = start + file[start..].windows(12).position(|it| it == &block.0[..12]).unwrap();
        file[at..][..8].copy_from_slice(&(offset as u64).to_le_bytes());
    }
    assert_eq!(loaded::<Vec<Suit>>(&file)?, [Suit::Hearts, Suit::Clubs]);
    Ok(())
}

#[test]
fn other_formats_are_named() -> Outcome {
    let batch = batches(&saved(&vec![1u8])?).remove(0);
    let later = Schema::new_with_metadata(
        batch.schema().fields().clone(),
        [("usm.format".to_owned(), "2".to_owned())],
    );
    let later =
        file_of(&[RecordBatch::try_new(later.into(), batch.columns().into())?], Default::default());
    let file = saved(&vec![1u8])?;
    let files: [(&[u8], _); 7] = [
        (&file.repeat(2), "another follows it"),
        (&[&file[..], b"\n"].concat(), "bytes after its end"),
        (&later, "`usm.format` is \"2\""),
        (b"PAR1 and so on", "Parquet"),
        (b"FEA1 and so on", "version 1"),
        (b"value\n1\n2\n", "not an Arrow file"),
        (b"", "cut short"),
    ];
    files.into_iter().for_each(|(file, cause)| assert_error(loaded::<Vec<u8>>(file), &[cause]));
    Ok(())
}
