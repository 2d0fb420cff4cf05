//! A flat copy on the host of what was uploaded, with a list of the columns that may differ by now.
//!
//! A `Shared` or a `&mut` argument must be brought up to date after a kernel. If that kernel stores only
//! to `node.rank`, only that column is downloaded into the copy, and the value is updated from the copy.

use crate::host::{CountedValue, Image};
use crate::path::WrittenColumn;
use crate::schema::{PerSegment, Plan, RowRange, Segment, SegmentId, TableId, Tables, TypeFlags};
use crate::units::{RowIndex, WordRange};

#[derive(Default)]
pub(super) struct Mirror {
    /// None for a plain list. That has only one column, so it is downloaded whole.
    pub image: Option<Image>,
    segments: PerSegment<RowRange>,
    /// In order, with no repeats.
    pub written: Vec<WrittenColumn>,
}

impl Mirror {
    /// A mirror of zeros, for a value that is about to be uploaded.
    pub fn new(value: &CountedValue<'_>, tables: &Tables) -> Self {
        let has_parts = value.segments.len() > 2 || tables.columns().count() > 2;
        let zeros = || Image::new(tables.clone(), vec![0; tables.words as usize], true);
        let segments = value.segments.iter().zip(&tables.plan.segments);
        let segments = segments.map(|(rows, segment)| RowRange {
            table: segment.table,
            first: RowIndex(rows.start as u32),
            len: (rows.end - rows.start) as u32,
        });
        Self { image: has_parts.then(zeros), segments: segments.collect(), written: Vec::new() }
    }

    /// Copies rows that are being uploaded.
    pub fn record(&mut self, table: TableId, first: RowIndex, rows: &[u32]) {
        if let Some(image) = &mut self.image {
            image.put_rows(table, first, rows);
        }
    }

    pub fn note_written(&mut self, columns: Vec<WrittenColumn>) {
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
        let mut ranges = Vec::new();
        for column in &self.written {
            let rows = self.segments[column.segment];
            let region = tables.regions[rows.table];
            let words = column.start.word()..column.end.0.div_ceil(4);
            for (word, extent) in (0..).zip(region.extents(rows.first, rows.len)) {
                if !region.columnar || words.contains(&word) {
                    ranges.push(extent);
                }
            }
        }
        WordRange::merge(&mut ranges);
        ranges
    }
}
