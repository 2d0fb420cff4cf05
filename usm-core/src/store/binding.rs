//! Where in a box a kernel's argument starts.

use smallvec::SmallVec;

use crate::path::{ArgumentRoot, Cursor, Level, Place, RootKind, Route, Step};
use crate::schema::{Column, Plan, SegmentId, Ty};

/// The words of the uniforms that belong to one argument.
pub(crate) type ArgumentWords = SmallVec<[u32; 6]>;

#[derive(Clone)]
pub(super) struct ArgumentBinding {
    /// What the kernel is compiled for.
    pub root: ArgumentRoot,
    /// What it is given at run time.
    pub words: ArgumentWords,
    /// The distance between the words of a row there.
    pub pitch: u32,
    pub substitute: Option<TableSubstitute>,
}

/// For a shader, which was compiled for elements of one type where the box has another: a path sees
/// through cells, so a `Vec<f32>` that it selects may lie in the table of `Cell<f32>`.
#[derive(Clone, Copy)]
pub(super) struct TableSubstitute {
    pub declared: Ty,
    pub actual: Ty,
}

impl ArgumentBinding {
    pub fn new(root: ArgumentRoot, words: ArgumentWords, pitch: u32) -> Self {
        Self { root, words, pitch, substitute: None }
    }

    /// For a view whose first level leads to `head`. The kernel follows the other levels itself.
    pub fn of_view(route: &Route, head: Cursor) -> Self {
        let Level { place, pitch, .. } = &route.levels[0];
        let mut inner = &route.levels[1..];
        if let [before @ .., last] = inner
            && last.path.is_empty()
        {
            inner = before;
        }
        let adjacent = place.is_row && head.step == place.row_stride() && !route.gathers_elements;
        let root = ArgumentRoot {
            source: 0,
            kind: if place.is_list { RootKind::List { adjacent } } else { RootKind::Part },
            ty: root_type(place),
            columns: place.table().columnar.then_some(place.table().ty),
            is_row: place.is_row,
            is_fixed: place.is_fixed,
            addresses: None,
            inner: inner.iter().map(|level| level.path.iter().map(Step::kind).collect()).collect(),
        };
        let mut words = ArgumentWords::from_slice(&[head.at.0, head.first, head.len, head.step]);
        for step in inner.iter().flat_map(|level| &level.path) {
            match *step {
                Step::Field(_) => {}
                Step::Index(index) => words.push(index),
                Step::Range(bounds) => words.extend(bounds.operands()),
            }
        }
        Self::new(root, words, *pitch)
    }
}

/// The type that the compiler takes an argument at `place` to start with. A whole row keeps its wrappers,
/// since they tell its table from others.
fn root_type(place: &Place) -> Ty {
    if place.is_row { place.table().ty } else { place.ty() }
}

/// The columns of a box that a kernel may write through a view that starts at `place`.
///
/// The compiler has found `columns` from the argument's type alone, so their segments are those of that
/// type's own plan. Each stands for every segment beneath the place that has rows of the same type.
pub(super) fn written_through(place: &Place, columns: &[Column]) -> Vec<Column> {
    let row_type = |plan: &Plan, segment: SegmentId| plan.tables[plan.segments[segment].table].ty;
    let beneath = place.plan.segments_beneath(place.layout);
    let argument_plan = root_type(place).plan().ok();
    let mut written = Vec::new();
    for &column in columns {
        if column.segment == SegmentId::ROOT {
            let bytes = place.bytes_of(column.start..column.end);
            written.push(Column { start: bytes.start, end: bytes.end, ..place.column() });
        }
        let ty = argument_plan.map(|plan| row_type(plan, column.segment));
        let alike = beneath.iter().filter(|&&segment| Some(row_type(place.plan, segment)) == ty);
        written.extend(alike.map(|&segment| Column { segment, ..column }));
    }
    written
}
