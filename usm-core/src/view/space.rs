//! Which rows of a box are free, as `replace` leaves them.

use std::ops::Range;

use range_alloc::RangeAllocator;

use crate::schema::{Tables, Ty};

/// How many replaced places have their rows remembered.
const PLACES: usize = 256;

/// Rows, each range with its table.
pub(super) type Owned = Vec<(usize, Range<u32>)>;

/// A part of a row, which stays the same when tables grow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub table: usize,
    pub row: u32,
    pub word: u32,
    pub ty: Ty,
}

impl Place {
    fn is_among(&self, rows: &Owned) -> bool {
        rows.iter().any(|(table, rows)| *table == self.table && rows.contains(&self.row))
    }
}

pub(crate) struct Space {
    /// For each table: the rows in use at first, and the rows that there is room for.
    start: Vec<(u32, u32)>,
    /// Empty until the first `replace`.
    free: Vec<RangeAllocator<u64>>,
    /// The rows that the latest values were given, so that freeing them need not ask the device.
    places: Vec<(Place, Owned)>,
    /// Whether some rows may be neither free nor in use.
    pub(super) leaks: bool,
    /// The words of the box when it last held nothing but the value.
    pub(super) tight_words: u32,
}

impl Space {
    /// Starts with this many rows of each table in use.
    pub fn new(tables: &Tables, used: impl Iterator<Item = u64>) -> Self {
        Self {
            start: used
                .zip(&tables.regions)
                .map(|(used, region)| (used as u32, region.rows))
                .collect(),
            free: Vec::new(),
            places: Vec::new(),
            leaks: false,
            tight_words: tables.words,
        }
    }

    /// One that takes every row to be in use, which is always safe.
    pub fn forgetful(&self, tables: &Tables) -> Self {
        let full = Self::new(tables, tables.regions.iter().map(|region| region.rows.into()));
        Self { leaks: self.leaks || !self.free.is_empty(), tight_words: self.tight_words, ..full }
    }

    fn table(&mut self, table: usize) -> &mut RangeAllocator<u64> {
        if self.free.is_empty() {
            self.free.extend(self.start.iter().map(|&(used, rows)| {
                let mut free = RangeAllocator::new(0..u64::from(rows));
                let _all_of_them = (used > 0).then(|| free.allocate_range(used.into()));
                free
            }));
        }
        &mut self.free[table]
    }

    pub(super) fn recall(&self, place: Place) -> Option<Owned> {
        self.places.iter().find(|known| known.0 == place).map(|known| known.1.clone())
    }

    /// Frees what a place owned, and forgets every place that it is in or that was in it.
    pub(super) fn release(&mut self, place: Place, owned: &Owned) {
        self.places.retain(|(other, rows)| {
            let same_row = (other.table, other.row) == (place.table, place.row);
            let overlaps = other.word < place.word + place.ty.row().words() as u32
                && place.word < other.word + other.ty.row().words() as u32;
            !(same_row && overlaps || place.is_among(rows) || other.is_among(owned))
        });
        self.free(owned);
    }

    pub(super) fn free(&mut self, rows: &Owned) {
        for (table, rows) in rows {
            self.table(*table).free_range(rows.start.into()..rows.end.into());
        }
    }

    pub(super) fn remember(&mut self, place: Place, owned: Owned) {
        if self.places.len() >= PLACES {
            self.places.remove(0);
        }
        self.places.push((place, owned));
    }

    /// Takes `len` rows and gives the first; or else how many rows the table needs for that.
    pub(super) fn take(&mut self, table: usize, len: u64, align: u64) -> Result<u32, u64> {
        let free = self.table(table);
        free.allocate_range_aligned(len, align).map(|rows| rows.start as u32).map_err(|_| {
            let end = free.allocated_ranges().last().map_or(0, |rows| rows.end);
            end.next_multiple_of(align).saturating_add(len)
        })
    }

    pub(super) fn grow(&mut self, tables: &Tables) {
        for (table, region) in tables.regions.iter().enumerate() {
            if self.table(table).initial_range().end < u64::from(region.rows) {
                self.table(table).grow_to(region.rows.into());
            }
        }
    }

    /// Whether packing the value afresh might win back more than this many words.
    pub(super) fn may_waste(&self, tables: &Tables, words: u32) -> bool {
        let free = self.free.iter().zip(&tables.regions);
        let bytes = free.map(|(free, region)| free.total_available() * u64::from(region.bytes));
        self.leaks || bytes.sum::<u64>() / 4 > u64::from(words)
    }
}
