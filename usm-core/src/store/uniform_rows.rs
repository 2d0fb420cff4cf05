//! Lists that all have one length and follow each other, as a grid's rows do. Their headers need not be
//! loaded, since `[0, 4], [4, 4], [8, 4], ..` is `UniformRows { start: 0, len: 4 }`.
//!
//! That is noted for each segment, so two matrices of different widths are each uniform although their rows
//! share a table. Code that knows only the table gains by it if all the table's segments agree.

use crate::schema::{SegmentId, TableId};
use crate::units::RowIndex;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct UniformRows {
    /// The first element of the list in row 0 of the table, were there such a list.
    pub start: RowIndex,
    pub len: u32,
}

impl UniformRows {
    /// What the `headers` from row `first` on have in common, if they are uniform.
    pub fn of(first: RowIndex, headers: &[u32]) -> Option<Self> {
        let [start, len @ 1..=u32::MAX, ..] = *headers else { return None };
        let uniform = Self { start: RowIndex(start.wrapping_sub(first.0.wrapping_mul(len))), len };
        let mut headers = headers.as_chunks().0.iter().zip(first.0..);
        headers.all(|(header, row)| *header == uniform.header(row)).then_some(uniform)
    }

    /// The two words of one list: its first element, and its length.
    pub fn header(self, row: u32) -> [u32; 2] {
        [self.start.0.wrapping_add(row.wrapping_mul(self.len)), self.len]
    }
}

#[derive(Clone)]
struct SegmentOfLists {
    table: TableId,
    segment: SegmentId,
    uniform: Option<UniformRows>,
}

/// An entry for each segment of lists that has rows.
#[derive(Clone, Default)]
pub(super) struct UniformRowsCache(Vec<SegmentOfLists>);

impl UniformRowsCache {
    /// Notes what some more rows of a segment have in common.
    pub fn add(&mut self, table: TableId, segment: SegmentId, uniform: Option<UniformRows>) {
        match self.0.iter_mut().find(|it| it.segment == segment) {
            Some(known) => known.uniform = uniform.filter(|_| known.uniform == uniform),
            None => self.0.push(SegmentOfLists { table, segment, uniform }),
        }
    }

    pub fn forget(&mut self, table: TableId) {
        self.0.retain(|it| it.table != table);
    }

    pub fn of_segment(&self, table: TableId, segment: SegmentId) -> Option<UniformRows> {
        self.0.iter().find(|it| (it.table, it.segment) == (table, segment))?.uniform
    }

    pub fn of_table(&self, table: TableId) -> Option<UniformRows> {
        let mut segments = self.0.iter().filter(|it| it.table == table);
        let first = segments.next()?.uniform;
        first.filter(|_| segments.all(|it| it.uniform == first))
    }
}
