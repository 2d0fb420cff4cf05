//! Where the tables of one value lie in its range of words.
//!
//! The tables follow one another, each in a [`Region`]. A table of structs is *columnar*: each word
//! of the row has a column of its own, so that neighbouring GPU threads that read one field of
//! neighbouring rows read adjacent words. One formula serves both arrangements:
//!
//! ```text
//! address = base + row * stride + word * pitch
//!
//! whole rows    x0 y0 x1 y1 x2 y2       stride 2, pitch 1
//! columnar      x0 x1 x2 y0 y1 y2       stride 1, pitch 3
//! ```

use super::{Column, PartLayout, PerTable, Plan, RowRange, SegmentId, Table};
use crate::Result;
use crate::error::Limit;
use crate::units::{ByteOffset, RowIndex, WordAddress, WordRange};

const ROWS: Limit =
    Limit { max: u32::MAX as u64, unit: "rows", remedy: "split the value over several boxes" };
const BYTES: Limit = Limit { max: Tables::MAX_BYTES, unit: "bytes", remedy: ROWS.remedy };
/// The words in one line of a GPU's cache.
const CACHE_LINE_WORDS: u64 = 32;
/// A table of this many rows starts each of its columns on a cache line.
const MIN_ALIGNED_ROWS: u64 = 4096;

/// Where a part of a row lies in memory, whether or not its table is columnar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The address of the row's first word.
    pub(crate) row: WordAddress,
    /// The distance from one word of the row to the next.
    pub(crate) pitch: u32,
    /// Where the part starts in the row.
    pub(crate) byte: ByteOffset,
}

impl Location {
    /// Further along the same row.
    #[inline]
    pub(crate) fn plus(self, bytes: u32) -> Self {
        let byte = self.byte + bytes;
        Self { byte, ..self }
    }

    /// A field or variant of the part that lies here.
    #[inline]
    pub(crate) fn part(self, layout: &PartLayout) -> Self {
        self.plus(layout.offset.0)
    }

    /// The word that holds the first byte of the part.
    #[inline]
    pub(crate) fn address(self) -> WordAddress {
        self.row.wrapping_add(self.byte.word().wrapping_mul(self.pitch))
    }
}

/// The memory of one table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Region {
    pub base: WordAddress,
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
    pub fn location(&self, row: RowIndex) -> Location {
        let byte = u64::from(row.0) * u64::from(if self.columnar { 4 } else { self.bytes });
        Location {
            row: self.base.wrapping_add((byte / 4) as u32),
            pitch: self.pitch(),
            byte: ByteOffset((byte % 4) as u32),
        }
    }

    /// The words that hold these rows: one range, or one for each column.
    pub fn extents(&self, first: RowIndex, len: u32) -> impl Iterator<Item = WordRange> + use<> {
        let start = self.location(first).row;
        let after = self.location(first + len);
        let end = after.row + after.byte.0.div_ceil(4);
        let pitch = self.pitch();
        let columns = if self.columnar { self.bytes / 4 } else { 1 };
        let filled_columns = if start < end { columns } else { 0 };
        (0..filled_columns).map(move |column| WordRange::new(start + column * pitch, end - start))
    }

    /// Converts whole `rows`, the first of which is row `first`, to this region's arrangement, and
    /// gives `sink` each run of adjacent words with its address. `column` is scratch space.
    pub fn scatter(
        &self,
        first: RowIndex,
        rows: &[u32],
        column: &mut Vec<u32>,
        sink: impl FnMut(WordAddress, &[u32]),
    ) {
        self.scatter_some(|_| true, first, rows, column, sink);
    }

    /// The same for the columns that are `wanted`. Whole rows count as column 0.
    pub fn scatter_some(
        &self,
        wanted: impl Fn(usize) -> bool,
        first: RowIndex,
        rows: &[u32],
        column: &mut Vec<u32>,
        mut sink: impl FnMut(WordAddress, &[u32]),
    ) {
        let at = self.location(first);
        if !self.columnar {
            if wanted(0) {
                sink(at.row, rows);
            }
            return;
        }
        let width = self.bytes as usize / 4;
        for word in (0..width).filter(|&word| wanted(word)) {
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
    pub regions: PerTable<Region>,
    /// The size of them all, with the padding between them.
    pub words: u32,
}

impl Tables {
    /// The most that 32-bit addresses of words can reach.
    pub const MAX_BYTES: u64 = u32::MAX as u64 * 4;

    /// Lays out tables with room for this many rows each.
    pub fn new(plan: &'static Plan, rows: &PerTable<u64>) -> Result<Self> {
        Self::lay_out(plan, rows, |table| table.columnar)
    }

    /// Like [`Self::new`], but no table is columnar.
    pub fn of_whole_rows(plan: &'static Plan, rows: &PerTable<u64>) -> Result<Self> {
        Self::lay_out(plan, rows, |_| false)
    }

    fn lay_out(
        plan: &'static Plan,
        rows: &PerTable<u64>,
        columnar: fn(&Table) -> bool,
    ) -> Result<Self> {
        let mut regions = PerTable::with_capacity(rows.len());
        let mut words = 0u64;
        for (table, &(mut rows)) in plan.tables.iter().zip(rows) {
            ROWS.check(rows, || format!("there are too many `{}` in one value", table.ty))?;
            words = words.next_multiple_of(if table.ty.has_quads() { 4 } else { 1 });
            if rows >= MIN_ALIGNED_ROWS {
                words = words.next_multiple_of(CACHE_LINE_WORDS);
                rows = rows.next_multiple_of(if columnar(table) { CACHE_LINE_WORDS } else { 1 });
            }
            regions.push(Region {
                base: WordAddress(words as u32),
                rows: rows as u32,
                bytes: table.bytes,
                columnar: columnar(table),
            });
            words = words.saturating_add((rows * u64::from(table.bytes)).div_ceil(4));
        }
        if plan.is_recursive {
            // Kernels may bind the box as an array of quads, which must have at least one element.
            words = words.max(4);
        }
        BYTES.check(words.saturating_mul(4), || format!("this `{}` is too large", plan.root))?;
        Ok(Self { plan, regions, words: words as u32 })
    }

    /// What to copy in order to move every row into the `larger` tables: each run of words, and the
    /// address that it goes to.
    pub fn moves_to(&self, larger: &Self) -> impl Iterator<Item = (WordRange, WordAddress)> {
        self.regions.iter().zip(&larger.regions).flat_map(|(old, new)| {
            let targets = new.extents(RowIndex::ZERO, old.rows).map(|extent| extent.start);
            old.extents(RowIndex::ZERO, old.rows).zip(targets)
        })
    }

    /// All the rows of a segment's table.
    pub fn all_rows(&self, segment: SegmentId) -> RowRange {
        let table = self.plan.segments[segment].table;
        RowRange { table, first: RowIndex::ZERO, len: self.regions[table].rows }
    }

    /// The words that hold these columns, in order and disjoint, if each segment has the rows that `rows_of` gives.
    pub fn words_of(
        &self,
        columns: &[Column],
        rows_of: impl Fn(SegmentId) -> RowRange,
    ) -> Vec<WordRange> {
        let mut ranges = Vec::new();
        for column in columns {
            let rows = rows_of(column.segment);
            let region = self.regions[rows.table];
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

    /// The words of each column, or of each whole table whose rows lie side by side.
    pub fn columns(&self) -> impl Iterator<Item = WordRange> {
        self.regions.iter().flat_map(|region| region.extents(RowIndex::ZERO, region.rows))
    }
}
