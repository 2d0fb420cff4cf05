//! A flat copy on the host of what was uploaded, with a list of the columns that may differ by now.
//!
//! A `Shared` or a `&mut` argument must be brought up to date after a kernel. If that kernel stores only
//! to `node.rank`, only that column is downloaded into the copy, and the value is updated from the copy.
//! The other way, an edited `Shared` is compared with the copy, and only the words that differ go up.

use crate::host::{CountedValue, Image};
use crate::schema::{Column, PerSegment, Plan, RowRange, Segment, SegmentId, Tables, TypeFlags};
use crate::units::{RowIndex, WordRange};

/// How long the host and the device will both hold a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MirrorUse {
    OneCall,
    Lasting,
}

pub(super) struct Mirror {
    pub usage: MirrorUse,
    /// None for a plain list that serves one call. That has only one column, so it is downloaded whole.
    /// So is a box whose lists a kernel has edited.
    pub image: Option<Image>,
    pub segments: PerSegment<RowRange>,
    /// In order, with no repeats.
    pub written: Vec<Column>,
}

/// The rows of each segment of a value.
pub(super) fn segment_rows(value: &CountedValue<'_>) -> PerSegment<RowRange> {
    let segments = value.segments.iter().zip(&value.plan.segments);
    let rows = segments.map(|(rows, segment)| RowRange {
        table: segment.table,
        first: RowIndex(rows.start as u32),
        len: (rows.end - rows.start) as u32,
    });
    rows.collect()
}

impl Mirror {
    /// A mirror of zeros, for a value that is about to be uploaded.
    pub fn new(value: &CountedValue<'_>, tables: &Tables, usage: MirrorUse) -> Self {
        let has_parts = value.segments.len() > 2 || tables.columns().count() > 2;
        let zeros = || Image::new(tables.clone(), vec![0; tables.words as usize], true);
        let image = (has_parts || usage == MirrorUse::Lasting).then(zeros);
        Self { usage, image, segments: segment_rows(value), written: Vec::new() }
    }

    pub fn note_written(&mut self, columns: Vec<Column>) {
        self.written.extend(columns);
        self.written.sort_unstable();
        self.written.dedup();
    }

    /// For each segment, whether it or one that it leads to may have been written. Only a type that
    /// borrows needs this, to report a store that cannot be written back.
    pub fn written_segments(&self, plan: &Plan) -> Option<PerSegment<bool>> {
        let is_written = |id: SegmentId| self.written.iter().any(|column| column.segment == id);
        let leads_to_written = |(id, segment): (SegmentId, &Segment)| {
            is_written(id) || plan.segments_beneath(&segment.layout).into_iter().any(is_written)
        };
        let segments = plan.segments.iter_enumerated();
        plan.root.reaches(TypeFlags::BORROWED).then(|| segments.map(leads_to_written).collect())
    }

    /// The words that may have been written, in order and disjoint.
    pub fn written_words(&self, tables: &Tables) -> Vec<WordRange> {
        tables.words_of(&self.written, |segment| self.segments[segment])
    }
}
