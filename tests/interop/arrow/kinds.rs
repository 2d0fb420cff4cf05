//! Every kind of type: in the files of format 1, which every release must open, and through pyarrow and Polars.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Debug;
use std::marker::PhantomData;
use std::num::NonZero;
use std::ops::Range;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use half::{bf16, f16};
use indexmap::IndexMap;
use ndarray::{Array2, array};
use petgraph::graph::UnGraph;
use usm_core::DeviceDeep;

use super::{batches, loaded, saved};
use crate::support::Outcome;

#[derive(DeviceDeep, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suit {
    Clubs,
    Hearts,
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
pub enum Shape {
    Dot,
    Disc { radius: f32 },
    Path(Vec<[f32; 2]>),
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
#[deep(transparent)]
pub struct Id(u16);

#[derive(DeviceDeep, Clone, Debug)]
#[deep(transparent)]
pub struct Network(UnGraph<u8, f32>);

impl PartialEq for Network {
    fn eq(&self, other: &Self) -> bool {
        format!("{self:?}") == format!("{other:?}")
    }
}

/// The files of format 1 hold these, so neither the type nor its values may change.
#[derive(DeviceDeep, Clone, Debug, PartialEq)]
pub struct Kinds {
    integers: (u8, i8, u16, i16, u32, i32, u64, i64, usize, isize),
    floats: (f16, bf16, f32, f64),
    flag: bool,
    letter: char,
    #[deep(rename = "name")]
    text: String,
    id: Id,
    count: NonZero<u32>,
    bytes: Vec<u8>,
    rows: Vec<Vec<i32>>,
    matrix: [[f32; 2]; 2],
    shared: Arc<[u16]>,
    boxed: Option<Box<(bool, String)>>,
    maybe: Option<i32>,
    twice: Option<Option<u8>>,
    suit: Suit,
    trumps: Option<Suit>,
    shape: Shape,
    shapes: Vec<Option<Shape>>,
    result: Result<u32, String>,
    scores: HashMap<String, f32>,
    cells: BTreeMap<[i8; 2], Vec<Suit>>,
    sparse: BTreeMap<Option<u8>, bool>,
    set: BTreeSet<i16>,
    ordered: IndexMap<u8, u8>,
    span: Range<u32>,
    time: Duration,
    grid: Array2<u8>,
    network: Network,
    marker: PhantomData<u8>,
    #[deep(skip)]
    note: String,
}

pub fn kinds() -> Vec<Kinds> {
    let first = Kinds {
        integers: (255, -128, 65_535, -2, 3, -4, u64::MAX, i64::MIN, 5, -6),
        floats: (f16::from_f32(0.5), bf16::from_f32(-3.0), 0.25, 0.1),
        flag: true,
        letter: '語',
        text: "héllo".into(),
        id: Id(7),
        count: NonZero::<u32>::MIN,
        bytes: vec![1, 2, 3],
        rows: vec![vec![1, -2], vec![], vec![3]],
        matrix: [[1.0, 2.0], [3.0, 4.0]],
        shared: [8, 9].into(),
        boxed: Some((true, "box".into()).into()),
        maybe: Some(-1),
        twice: Some(None),
        suit: Suit::Hearts,
        trumps: Some(Suit::Clubs),
        shape: Shape::Disc { radius: 1.5 },
        shapes: vec![Some(Shape::Path(vec![[0.0, 1.0]])), None, Some(Shape::Dot)],
        result: Err("no".into()),
        scores: [("b".into(), 2.0), ("a".into(), 1.0)].into(),
        cells: [([-1, 2], vec![Suit::Clubs]), ([1, 0], vec![])].into(),
        sparse: [(None, true), (Some(0), false)].into(),
        set: [-5, 4].into(),
        ordered: [(9, 1), (2, 2), (5, 3)].into(),
        span: 2..5,
        time: Duration::new(3, 4),
        grid: array![[1, 2, 3], [4, 5, 6]],
        network: Network(UnGraph::from_edges([(0, 1, 0.5), (1, 1, 2.0)])),
        marker: PhantomData,
        note: String::new(),
    };
    let second = Kinds {
        flag: false,
        text: String::new(),
        rows: Vec::new(),
        boxed: None,
        maybe: None,
        twice: None,
        suit: Suit::Clubs,
        trumps: None,
        shape: Shape::Dot,
        result: Ok(1),
        scores: HashMap::new(),
        grid: Array2::zeros((2, 0)),
        ..first.clone()
    };
    vec![first, second]
}

#[test]
fn the_files_of_format_1_load_and_are_what_is_saved() -> Outcome {
    fn check<T: DeviceDeep + PartialEq + Debug>(file: &[u8], value: T) -> Outcome {
        assert_eq!(loaded::<T>(file)?, value);
        assert_eq!(batches(&saved(&value)?), batches(file));
        assert_eq!(batches(file)[0].schema().metadata()["usm.format"], "1");
        Ok(())
    }
    check(include_bytes!("format-1/structs.arrow"), kinds())?;
    check(include_bytes!("format-1/struct.arrow"), kinds().remove(0))?;
    check(include_bytes!("format-1/list.arrow"), vec![Some(vec![1u8]), None])?;
    check(include_bytes!("format-1/array.arrow"), array![[1.0f32, 2.0], [3.0, 4.0]])?;
    check(include_bytes!("format-1/map.arrow"), BTreeMap::from([(1u8, "one".to_owned())]))?;
    let ordered = &loaded::<Kinds>(include_bytes!("format-1/struct.arrow"))?.ordered;
    assert!(ordered.keys().eq(&[9, 2, 5]));
    Ok(())
}

#[test]
#[ignore = "it needs pyarrow and Polars, which scripts/check-arrow installs"]
fn python_reads_what_is_saved_and_writes_what_loads() -> Outcome {
    #[derive(DeviceDeep, Debug, PartialEq)]
    struct Frame {
        suit: Suit,
        name: Option<String>,
        rows: Vec<Vec<i32>>,
        day: i32,
    }

    let folder = env::temp_dir().join(format!("usm-python-{}", std::process::id()));
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("saved.arrow"), saved(&kinds())?)?;
    fs::write(folder.join("empty.arrow"), saved(&kinds()[..0].to_vec())?)?;
    let python = Command::new("python3")
        .args(["-c", include_str!("exchange.py")])
        .current_dir(&folder)
        .status();
    assert!(python?.success());
    for name in ["feather", "zstd", "file", "stream"] {
        let found = loaded::<Vec<Kinds>>(&fs::read(folder.join(name))?)?;
        assert!(found == kinds() && found[0].ordered.keys().eq(&[9, 2, 5]), "{name}: {found:?}");
    }
    let frames = [
        Frame {
            suit: Suit::Hearts,
            name: Some("a name of some length".into()),
            rows: vec![vec![1], vec![]],
            day: 1,
        },
        Frame { suit: Suit::Clubs, name: None, rows: vec![], day: 365 },
    ];
    for name in ["polars-file", "polars-stream"] {
        let file = fs::read(folder.join(name))?;
        assert_eq!(loaded::<Vec<Frame>>(&file)?, frames, "{name}");
        super::damaged::assert_survives::<Vec<Frame>>(&file, 500);
    }
    Ok(fs::remove_dir_all(folder)?)
}
