//! Which rows of a box are free.
//!
//! `replace` frees the rows that the old value owned, and allocates rows for the new one. Finding the old
//! rows means following links on the device, which waits. So the allocator remembers the rows that it gave
//! to the parts that were replaced last, and replacing one of those again needs no round trip.

use range_alloc::RangeAllocator;

use crate::schema::{PerTable, RowRange, TableId, Tables, Ty};
use crate::units::RowIndex;

/// How many replaced parts have their rows remembered.
const MAX_OWNERS: usize = 256;

/// A part of a row, named in a way that stays true when tables grow and move.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct RowPart {
    pub table: TableId,
    pub row: RowIndex,
    /// The word of the row that it starts at.
    pub word: u32,
    pub ty: Ty,
}

impl RowPart {
    fn lies_in(&self, rows: &[RowRange]) -> bool {
        rows.iter().any(|rows| rows.table == self.table && rows.contains(self.row))
    }

    fn overlaps(&self, other: &Self) -> bool {
        let end = |part: &Self| part.word + part.ty.row().words() as u32;
        let is_same_row = self.table == other.table && self.row == other.row;
        is_same_row && other.word < end(self) && self.word < end(other)
    }
}

/// A part, and the rows that its links lead to.
struct RowOwner {
    part: RowPart,
    rows: Vec<RowRange>,
}

/// How full a table was when the value was uploaded.
struct TableUse {
    used: u64,
    capacity: u64,
}

/// A table has no room for an allocation. It would with this many rows in all.
#[derive(Clone, Copy)]
pub(super) struct NeedsRows(pub u64);

pub(super) struct RowAllocator {
    initial: PerTable<TableUse>,
    /// Empty until the first `replace`, which most boxes never have.
    free: PerTable<RangeAllocator<u64>>,
    /// Oldest first.
    owners: Vec<RowOwner>,
    /// Whether some rows may be neither free nor reachable, as a shared row is once its last link goes.
    pub may_have_leaked: bool,
    /// The words of the box when it last held nothing but the value.
    pub packed_words: u32,
}

impl RowAllocator {
    /// Starts with the first `used` rows of each table allocated.
    pub fn new(tables: &Tables, used: impl Iterator<Item = u64>) -> Self {
        let capacities = tables.regions.iter().map(|region| region.rows.into());
        Self {
            initial: used
                .zip(capacities)
                .map(|(used, capacity)| TableUse { used, capacity })
                .collect(),
            free: PerTable::new(),
            owners: Vec::new(),
            may_have_leaked: false,
            packed_words: tables.words,
        }
    }

    /// Starts with every row allocated.
    pub fn full(tables: &Tables) -> Self {
        Self::new(tables, tables.regions.iter().map(|region| region.rows.into()))
    }

    /// A copy that counts the free rows as leaked. It is safe whatever has been written to them.
    pub fn without_free_rows(&self, tables: &Tables) -> Self {
        Self {
            may_have_leaked: self.may_have_leaked || !self.free.is_empty(),
            packed_words: self.packed_words,
            ..Self::full(tables)
        }
    }

    fn free_rows(&mut self, table: TableId) -> &mut RangeAllocator<u64> {
        if self.free.is_empty() {
            for &TableUse { used, capacity } in &self.initial {
                let mut free = RangeAllocator::new(0..capacity);
                if used > 0 {
                    // It cannot fail, since a table has room for the rows that it was made for.
                    let _ = free.allocate_range(used);
                }
                self.free.push(free);
            }
        }
        &mut self.free[table]
    }

    /// The rows that `part` owns, if they are remembered.
    pub fn rows_of(&self, part: RowPart) -> Option<Vec<RowRange>> {
        self.owners.iter().find(|owner| owner.part == part).map(|owner| owner.rows.clone())
    }

    pub fn remember(&mut self, part: RowPart, rows: Vec<RowRange>) {
        if self.owners.len() >= MAX_OWNERS {
            self.owners.remove(0);
        }
        self.owners.push(RowOwner { part, rows });
    }

    /// For when parts have moved to other rows.
    pub fn forget_owners(&mut self) {
        self.owners.clear();
    }

    /// Frees the `rows` that `part` owned, and forgets every owner that contains it or lay within it.
    pub fn release(&mut self, part: RowPart, rows: &[RowRange]) {
        self.owners.retain(|owner| {
            !(owner.part.overlaps(&part) || part.lies_in(&owner.rows) || owner.part.lies_in(rows))
        });
        self.free(rows);
    }

    pub fn free(&mut self, rows: &[RowRange]) {
        for rows in rows {
            self.free_rows(rows.table).free_range(rows.first.0.into()..rows.end().0.into());
        }
    }

    /// Allocates `len` rows that start at a multiple of `align`, and gives the first.
    pub fn allocate(
        &mut self,
        table: TableId,
        len: u64,
        align: u64,
    ) -> Result<RowIndex, NeedsRows> {
        let free = self.free_rows(table);
        if let Ok(rows) = free.allocate_range_aligned(len, align) {
            return Ok(RowIndex(rows.start as u32));
        }
        let end = free.allocated_ranges().last().map_or(0, |rows| rows.end);
        Err(NeedsRows(end.next_multiple_of(align).saturating_add(len)))
    }

    /// Notes that the tables have grown to these.
    pub fn grow(&mut self, tables: &Tables) {
        for (table, region) in tables.regions.iter_enumerated() {
            let free = self.free_rows(table);
            if free.initial_range().end < u64::from(region.rows) {
                free.grow_to(region.rows.into());
            }
        }
    }

    /// Whether compacting the box might free more than this many words.
    pub fn may_waste(&self, tables: &Tables, words: u32) -> bool {
        let free = self.free.iter().zip(&tables.regions);
        let bytes = free.map(|(free, region)| free.total_available() * u64::from(region.bytes));
        self.may_have_leaked || bytes.sum::<u64>() / 4 > u64::from(words)
    }
}
