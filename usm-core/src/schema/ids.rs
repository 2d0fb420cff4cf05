//! Typed indices of the tables and segments of a plan, and ranges of rows.

use index_vec::{IndexVec, define_index_type};

use crate::units::RowIndex;

define_index_type! {
    /// A table of a plan.
    pub(crate) struct TableId = usize;
}

define_index_type! {
    /// A segment of a plan.
    pub(crate) struct SegmentId = usize;
}

impl TableId {
    /// The table whose first row is the root of the value.
    pub const ROOT: Self = Self::from_raw_unchecked(0);
}

impl SegmentId {
    /// The segment whose first row is the root of the value.
    pub const ROOT: Self = Self::from_raw_unchecked(0);
}

/// One `T` for each table of a plan.
pub(crate) type PerTable<T> = IndexVec<TableId, T>;
/// One `T` for each segment of a plan.
pub(crate) type PerSegment<T> = IndexVec<SegmentId, T>;

/// Adjacent rows of one table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct RowRange {
    pub table: TableId,
    pub first: RowIndex,
    pub len: u32,
}

impl RowRange {
    /// The row after the last.
    #[inline]
    pub fn end(self) -> RowIndex {
        self.first + self.len
    }

    #[inline]
    pub fn contains(self, row: RowIndex) -> bool {
        row >= self.first && row - self.first < self.len
    }
}
