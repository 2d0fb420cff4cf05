//! Which rows of a box are free.
//!
//! Only the host allocates. A row is *live*, *free*, *spare* or *leaked*:
//!
//! ```text
//! | a list | spare | another list | leaked | free |
//! ```
//!
//! Spare rows are kept for the list before them to grow into, which makes growing it amortised. Leaked rows are
//! those that nothing leads to any more, and whose place the host does not know. They return when the box is
//! [compacted](super::compact).
//!
//! `replace` frees the rows that the old value owned. Finding those means following links on the device, which
//! waits. So the allocator remembers the rows that it gave to the parts that were replaced last, and replacing
//! one of those again needs no round trip.

use std::ops::Range;

use rangemap::RangeSet;

use crate::schema::{PerTable, Plan, RowRange, TableId, Tables, Ty};
use crate::units::RowIndex;

/// How many replaced parts have their rows remembered.
const MAX_OWNERS: usize = 256;
/// An allocation takes the best fit among this many free ranges.
const MAX_CANDIDATES: usize = 1024;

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

/// Rows that are to take the place of others. Both stay allocated until it is finished or cancelled.
pub(super) struct Reallocation {
    pub table: TableId,
    pub old: Range<u64>,
    /// They start where the old ones do, or else share none with them.
    pub new: Range<u64>,
}

impl Reallocation {
    pub fn is_in_place(&self) -> bool {
        !self.old.is_empty() && self.old.start == self.new.start
    }

    /// Those of `rows` that are not among `others`.
    fn only(&self, rows: &Range<u64>, others: &Range<u64>) -> Range<u64> {
        if self.is_in_place() { others.end..rows.end } else { rows.clone() }
    }
}

/// The spare rows that a list of this length gets.
fn spare_for(len: u64) -> u64 {
    len / 4
}

#[derive(Default)]
struct TableUse {
    free: RangeSet<u64>,
    spare: RangeSet<u64>,
    /// Past the table's own, if it must grow.
    capacity: u64,
    /// An estimate, if rows have leaked whose number is not known.
    live: u64,
    /// Whether a list in it has changed its length on the device, and so is likely to again.
    is_edited: bool,
}

impl TableUse {
    /// Where the spare and the free rows that start at `row` end.
    fn room_from(&self, row: u64) -> u64 {
        let row = self.spare.get(&row).map_or(row, |spare| spare.end);
        self.free.get(&row).map_or(row, |free| free.end)
    }

    /// The start of the smallest free range that has room.
    fn best_fit(&self, len: u64, align: u64) -> Option<u64> {
        let candidates = self.free.iter().take(MAX_CANDIDATES).chain(self.free.last());
        let fitting = candidates.filter(|it| it.start.next_multiple_of(align) + len <= it.end);
        fitting.min_by_key(|it| it.end - it.start).map(|it| it.start.next_multiple_of(align))
    }

    /// The first of the free rows at the table's end.
    fn top(&self) -> u64 {
        self.free.last().filter(|it| it.end == self.capacity).map_or(self.capacity, |it| it.start)
    }

    fn grow_to(&mut self, capacity: u64) {
        if self.capacity < capacity {
            self.free.insert(self.capacity..capacity);
            self.capacity = capacity;
        }
    }

    fn take(&mut self, rows: Range<u64>) {
        if !rows.is_empty() {
            self.grow_to(rows.end);
            self.live += rows.end - rows.start;
            self.spare.remove(rows.clone());
            self.free.remove(rows);
        }
    }

    /// Frees rows, and the spare ones after them.
    fn give_back(&mut self, rows: Range<u64>) {
        if !rows.is_empty() {
            self.live = self.live.saturating_sub(rows.end - rows.start);
            let rows = rows.start..self.spare.get(&rows.end).map_or(rows.end, |spare| spare.end);
            self.spare.remove(rows.clone());
            self.free.insert(rows);
        }
    }

    /// Keeps up to `len` of the free rows that start at `row` as spare ones.
    fn keep_spare(&mut self, row: u64, len: u64) {
        if let Some(free) = self.free.get(&row).filter(|_| len > 0) {
            let rows = row..free.end.min(row + len);
            self.free.remove(rows.clone());
            self.spare.insert(rows);
        }
    }
}

pub(super) struct RowAllocator {
    tables: PerTable<TableUse>,
    /// Oldest first.
    owners: Vec<RowOwner>,
    /// Whether an unknown number of rows has leaked, as a shared row does once its last link goes.
    pub may_have_leaked: bool,
    /// The words of the box when it last held nothing but the value.
    pub packed_words: u32,
    /// How many edits in a row have removed elements and left the box with too much room.
    pub sparse_edits: u32,
    pub is_compacting_due: bool,
}

impl RowAllocator {
    /// Starts with the first `used` rows of each table allocated.
    pub fn new(tables: &Tables, used: impl Iterator<Item = u64>) -> Self {
        let in_use = |rows| TableUse { capacity: rows, live: rows, ..TableUse::default() };
        let mut allocator = Self {
            tables: used.map(in_use).collect(),
            owners: Vec::new(),
            may_have_leaked: false,
            packed_words: tables.words,
            sparse_edits: 0,
            is_compacting_due: false,
        };
        allocator.grow(tables);
        allocator
    }

    /// Starts with every row allocated.
    pub fn full(tables: &Tables) -> Self {
        Self::new(tables, tables.regions.iter().map(|region| region.rows.into()))
    }

    /// A copy that counts the free rows as leaked. It is safe whatever has been written to them.
    pub fn without_free_rows(&self, tables: &Tables) -> Self {
        let mut copy = Self::full(tables);
        for (copy, own) in copy.tables.iter_mut().zip(&self.tables) {
            copy.live = own.live.min(copy.capacity);
        }
        Self { may_have_leaked: self.may_have_leaked, packed_words: self.packed_words, ..copy }
    }

    /// The allocator for the same value in new `tables`, of which it fills the first `live` rows.
    pub fn compacted(&self, tables: &Tables, live: &PerTable<u64>) -> Self {
        let mut new = Self::new(tables, live.iter().copied());
        for (new, _) in new.tables.iter_mut().zip(&self.tables).filter(|it| it.1.is_edited) {
            new.is_edited = true;
            new.keep_spare(new.live, spare_for(new.live) / 2);
        }
        new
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
            self.tables[rows.table].give_back(rows.first.0.into()..rows.end().0.into());
        }
    }

    /// Frees every row of a table.
    pub fn free_table(&mut self, table: TableId) {
        let table = &mut self.tables[table];
        table.give_back(0..table.capacity);
    }

    /// Notes that this many rows have leaked.
    pub fn leak(&mut self, table: TableId, rows: u64) {
        self.tables[table].live = self.tables[table].live.saturating_sub(rows);
    }

    /// Notes that this many rows of a table have gone, and guesses that each took an equal share of what
    /// such rows lead to.
    pub fn leak_beneath(&mut self, plan: &Plan, table: TableId, rows: u64) {
        let share = rows as f64 / (self.tables[table].live + rows).max(1) as f64;
        for beneath in plan.tables_beneath(table).into_iter().filter(|_| rows > 0) {
            self.may_have_leaked = true;
            self.leak(beneath, (share * self.tables[beneath].live as f64) as u64);
        }
    }

    /// Allocates `len` rows that start at a multiple of `align`, and gives the first. The table may have to [grow](Self::needed_rows).
    pub fn allocate(&mut self, table: TableId, len: u64, align: u64) -> u64 {
        let rows = &mut self.tables[table];
        let first = rows.best_fit(len, align).unwrap_or(rows.top().next_multiple_of(align));
        rows.take(first..first.saturating_add(len));
        first
    }

    /// Allocates `len` rows for lists that now have the `old` ones: in the same place if there is room.
    pub fn reallocate(&mut self, table: TableId, old: Range<u64>, len: u64) -> Reallocation {
        let rows = &mut self.tables[table];
        rows.is_edited = true;
        let room = Some(rows.room_from(old.end)).filter(|_| !old.is_empty());
        let first = if len == 0 || room.is_some_and(|room| old.start + len <= room) {
            old.start
        } else if let Some(first) = rows.best_fit(len + spare_for(len), 1).or(rows.best_fit(len, 1))
        {
            first
        } else {
            let first = if room == Some(rows.capacity) { old.start } else { rows.top() };
            rows.grow_to(first + len + spare_for(len));
            first
        };
        let change = Reallocation { table, old, new: first..first + len };
        rows.take(change.only(&change.new, &change.old));
        rows.keep_spare(change.new.end, spare_for(len));
        change
    }

    /// Frees the old rows.
    pub fn finish(&mut self, change: &Reallocation) {
        let rows = &mut self.tables[change.table];
        rows.give_back(change.only(&change.old, &change.new));
        rows.keep_spare(change.new.end, spare_for(change.new.end - change.new.start));
    }

    /// Frees the new rows, and forgets that they needed more than these `tables`.
    pub fn cancel<'a>(&mut self, changes: impl Iterator<Item = &'a Reallocation>, tables: &Tables) {
        for change in changes {
            self.tables[change.table].give_back(change.only(&change.new, &change.old));
        }
        self.drop_spare_rows(tables);
    }

    /// Gives up the rows past these `tables` that have not been allocated.
    pub fn drop_spare_rows(&mut self, tables: &Tables) {
        for (rows, region) in self.tables.iter_mut().zip(&tables.regions) {
            let top = rows.top();
            let top = rows.spare.last().filter(|it| it.end == top).map_or(top, |it| it.start);
            rows.capacity = top.max(region.rows.into());
            rows.free.remove(rows.capacity..u64::MAX);
            rows.spare.remove(rows.capacity..u64::MAX);
        }
    }

    /// The rows that each table needs for what has been allocated.
    pub fn needed_rows(&self) -> PerTable<u64> {
        self.tables.iter().map(|table| table.capacity).collect()
    }

    /// The rows that a table should have beyond its `rows`, if it moves. A move costs the whole box, so even a
    /// small table that is edited gets a share of that.
    pub fn headroom(&self, plan: &Plan, table: TableId, rows: &PerTable<u64>) -> u64 {
        if !self.tables[table].is_edited {
            return 0;
        }
        let edited = self.tables.iter().filter(|table| table.is_edited).count() as u64;
        let row_bytes = u64::from(plan.tables[table].bytes).max(1);
        rows[table] / 32 + plan.bytes_of(rows) / 8 / edited / row_bytes + 1
    }

    /// Notes that the tables have grown to these.
    pub fn grow(&mut self, tables: &Tables) {
        for (rows, region) in self.tables.iter_mut().zip(&tables.regions) {
            rows.grow_to(region.rows.into());
        }
    }

    /// The words that the live rows would take by themselves, as far as the host can tell.
    pub fn live_words(&self, plan: &'static Plan) -> u64 {
        let rows = self.tables.iter().map(|table| table.live).collect();
        Tables::new(plan, &plan.padded(&rows)).map_or(u32::MAX, |tables| tables.words).into()
    }

    /// Whether compacting the box might free more than this many words.
    pub fn may_waste(&self, tables: &Tables, words: u32) -> bool {
        self.may_have_leaked
            || self.live_words(tables.plan) + u64::from(words) < u64::from(tables.words)
    }
}
