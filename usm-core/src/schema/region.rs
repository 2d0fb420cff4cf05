//! Where the tables of one value lie. Addresses count words.

use std::ops::Range;

use super::{Plan, Site, Table};
use crate::Result;
use crate::error::Limit;

pub(crate) const ROWS: Limit =
    Limit { most: u32::MAX as u64, unit: "rows", remedy: "split the value over several boxes" };
const BYTES: Limit = Limit { most: Tables::MOST_BYTES, unit: "bytes", remedy: ROWS.remedy };
/// Long columns start on a boundary of this many words, which is one line of a GPU's cache.
const LINE: u64 = 32;
const LONG: u64 = 4096;

/// A place in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct At {
    /// The address of the row's first word.
    pub(crate) row: u32,
    /// The distance from one word of the row to the next.
    pub(crate) pitch: u32,
    /// Bytes into the row.
    pub(crate) byte: u32,
}

impl At {
    #[inline]
    pub(crate) fn plus(self, bytes: u32) -> Self {
        let byte = self.byte + bytes;
        Self { byte, ..self }
    }

    #[inline]
    pub(crate) fn part(self, site: &Site) -> Self {
        self.plus(site.offset)
    }

    #[inline]
    pub(crate) fn address(self) -> u32 {
        self.row.wrapping_add((self.byte / 4).wrapping_mul(self.pitch))
    }
}

/// The memory of one table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub base: u32,
    /// How many rows it has room for.
    pub rows: u32,
    /// The size of a row.
    pub bytes: u32,
    pub columnar: bool,
}

impl Region {
    /// The distance from one word of a row to the next.
    #[inline]
    pub fn pitch(&self) -> u32 {
        if self.columnar { self.rows } else { 1 }
    }

    /// The distance from one row to the next, unless they are narrow.
    pub fn stride(&self) -> u32 {
        if self.columnar { 1 } else { self.bytes / 4 }
    }

    #[inline]
    pub fn at(&self, row: u32) -> At {
        let byte = u64::from(row) * u64::from(if self.columnar { 4 } else { self.bytes });
        At {
            row: self.base.wrapping_add((byte / 4) as u32),
            pitch: self.pitch(),
            byte: (byte % 4) as u32,
        }
    }

    /// The words that hold these rows: one range, or one for each column.
    pub fn extents(&self, rows: Range<u32>) -> impl Iterator<Item = Range<u32>> + use<> {
        let (start, end) = (self.at(rows.start), self.at(rows.end));
        let end = end.row + end.byte.div_ceil(4);
        let columns = if self.columnar { self.bytes / 4 } else { 1 };
        (0..if start.row < end { columns } else { 0 })
            .map(move |column| start.row + column * start.pitch..end + column * start.pitch)
    }

    /// Hands `sink` each extent of whole `rows`, which start at row `first`, with its address.
    pub fn scatter(
        &self,
        first: u32,
        rows: &[u32],
        column: &mut Vec<u32>,
        mut sink: impl FnMut(u32, &[u32]),
    ) {
        let at = self.at(first);
        if !self.columnar {
            return sink(at.row, rows);
        }
        let width = self.bytes as usize / 4;
        for word in 0..width {
            column.clear();
            column.extend(rows.chunks_exact(width).map(|row| row[word]));
            sink(at.plus(word as u32 * 4).address(), column);
        }
    }
}

/// The memory of all the tables of a plan.
#[derive(Clone, Debug)]
pub(crate) struct Tables {
    pub plan: &'static Plan,
    pub regions: Vec<Region>,
    pub words: u32,
}

impl Tables {
    pub const MOST_BYTES: u64 = u32::MAX as u64 * 4;

    /// Lays out tables with room for this many rows each.
    pub fn new(plan: &'static Plan, rows: &[u64]) -> Result<Self> {
        Self::lay_out(plan, rows, |table| table.columnar)
    }

    /// The same, with the rows of every table side by side.
    pub fn of_whole_rows(plan: &'static Plan, rows: &[u64]) -> Result<Self> {
        Self::lay_out(plan, rows, |_| false)
    }

    fn lay_out(plan: &'static Plan, rows: &[u64], columnar: fn(&Table) -> bool) -> Result<Self> {
        let mut regions = Vec::with_capacity(rows.len());
        let mut words = 0u64;
        for (table, &(mut rows)) in plan.tables.iter().zip(rows) {
            ROWS.check(rows, || format!("there are too many `{}` in one value", table.ty))?;
            words = words.next_multiple_of(if table.ty.has_quads() { 4 } else { 1 });
            if rows >= LONG {
                words = words.next_multiple_of(LINE);
                rows = rows.next_multiple_of(if columnar(table) { LINE } else { 1 });
            }
            regions.push(Region {
                base: words as u32,
                rows: rows as u32,
                bytes: table.bytes,
                columnar: columnar(table),
            });
            words = words.saturating_add((rows * u64::from(table.bytes)).div_ceil(4));
        }
        if plan.deep {
            // A binding of quads must have a whole one.
            words = words.max(4);
        }
        BYTES.check(words.saturating_mul(4), || format!("this `{}` is too large", plan.root))?;
        Ok(Self { plan, regions, words: words as u32 })
    }

    /// The region of the elements of a list or link.
    #[inline]
    pub fn target(&self, site: &Site) -> Region {
        self.regions[self.plan.target(site).table]
    }

    /// The words of each column, or of each whole table whose rows lie side by side.
    pub fn columns(&self) -> impl Iterator<Item = Range<u32>> {
        self.regions.iter().flat_map(|region| region.extents(0..region.rows))
    }
}
