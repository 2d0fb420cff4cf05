//! Updating a long list of structs a block of rows at a time.
//!
//! To find one word of one row takes the field's offset, the column's address and the page that
//! holds it, all known only at run time. That costs more than the field's update. So each column's
//! words for the next rows are first copied into a block, and fields are set from there:
//!
//! ```text
//! struct Node { id: u32, alive: bool, edges: Vec<u32> }
//!
//! block    column 0    id of rows 0, 1, ..
//!          column 1    first row of edges
//!          column 2    length of edges           `alive` is not whole words, and is read in place
//! ```
//!
//! Both passes hand out the block's columns in the order of the fields, by their types alone, so
//! the compiler knows where each field's words lie.

use super::read::set_words;
use crate::host::device_deep::{Fields, VisitMut};
use crate::host::{DeviceDeep, PartResult};

const COLUMNS: usize = 32;

/// The words of some fields, for [`Self::ROWS`] adjacent rows.
pub(crate) struct ColumnBlock {
    columns: [[u32; Self::ROWS]; COLUMNS],
    /// For the first column of each field, whether a projection leaves the field out.
    is_skipped: [bool; COLUMNS],
}

impl ColumnBlock {
    pub const ROWS: usize = 64;

    /// It is on the heap, since each level of nested lists holds one.
    #[inline(never)]
    pub fn new() -> Box<Self> {
        Box::new(Self { columns: [[0; Self::ROWS]; COLUMNS], is_skipped: [false; COLUMNS] })
    }

    /// The pass that fills the block, from the row of `fields` on. There are `rows_left`.
    #[inline(always)]
    pub fn load(&mut self, fields: Fields<'_, '_>, rows_left: usize) -> impl VisitMut {
        LoadPass { block: self, fields, rows: rows_left.min(Self::ROWS), taken: TakenColumns(0) }
    }

    /// The pass that updates a struct from `fields`, which are those of the block's `row`.
    #[inline(always)]
    pub fn update(&self, fields: Fields<'_, '_>, row: usize) -> impl VisitMut {
        UpdatePass { block: self, fields, row, taken: TakenColumns(0) }
    }
}

/// How many columns the fields so far have.
struct TakenColumns(usize);

impl TakenColumns {
    /// The columns of the next field. It has none if it is to be read in place.
    #[inline(always)]
    fn next<F: DeviceDeep>(&mut self) -> std::ops::Range<usize> {
        let is_words = F::PLAIN && size_of::<F>().is_multiple_of(4);
        let words = if is_words { size_of::<F>() / 4 } else { 2 * usize::from(F::PLAIN_LIST) };
        let first = self.0;
        if words <= COLUMNS - first {
            self.0 += words;
        }
        first..self.0
    }
}

struct LoadPass<'b, 's, 'r> {
    block: &'b mut ColumnBlock,
    fields: Fields<'s, 'r>,
    rows: usize,
    taken: TakenColumns,
}

impl LoadPass<'_, '_, '_> {
    fn load(&mut self, n: usize, columns: std::ops::Range<usize>) -> PartResult {
        self.fields.part(n, |layout, at, reader| {
            self.block.is_skipped[columns.start] = layout.is_skipped;
            if layout.is_skipped {
                return Ok(());
            }
            self.block.columns[columns].iter_mut().zip(0..).try_for_each(|(column, word)| {
                reader.overwrite(at.plus(4 * word), &mut column[..self.rows])
            })
        })
    }
}

impl VisitMut for LoadPass<'_, '_, '_> {
    #[inline(always)]
    fn field_mut<F: DeviceDeep>(&mut self, n: usize, _: &mut F) -> PartResult {
        let columns = self.taken.next::<F>();
        if columns.is_empty() { Ok(()) } else { self.load(n, columns) }
    }
}

struct UpdatePass<'b, 's, 'r> {
    block: &'b ColumnBlock,
    fields: Fields<'s, 'r>,
    row: usize,
    taken: TakenColumns,
}

impl VisitMut for UpdatePass<'_, '_, '_> {
    #[inline(always)]
    fn field_mut<F: DeviceDeep>(&mut self, n: usize, value: &mut F) -> PartResult {
        let columns = self.taken.next::<F>();
        if columns.is_empty() {
            return self.fields.field_mut(n, value);
        }
        if self.block.is_skipped[columns.start] {
            return Ok(());
        }
        let (columns, row) = (&self.block.columns[columns], self.row);
        if F::PLAIN_LIST {
            let list = [columns[0][row], columns[1][row]];
            return self
                .fields
                .part(n, |layout, _, reader| value.deep_update_list(layout, list, reader));
        }
        set_words(value, columns.iter().map(|column| column[row]));
        Ok(())
    }
}
