//! Cutting a file's batches into parts for threads to decode, or joining them into one.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, LargeListArray, RecordBatch};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;

use super::mapping::{Mapping, TableRows};
use super::rows::RowBudget;
use crate::Result;

/// A file's rows are decoded about this many bytes at a time, which stay in a core's cache.
const PART_BYTES: u64 = 256 << 10;

/// Rows of a file that one thread decodes.
pub(crate) struct TablePart {
    pub(super) array: ArrayRef,
    pub(super) rows: Range<usize>,
    /// The file's row for the array's first.
    pub(super) first_row: u64,
}

impl Mapping {
    /// Cuts a batch of a [streamed](Self::streamed_table) list, which took this many `bytes` of the file.
    pub fn parts_of(
        &self,
        batch: RecordBatch,
        first_row: u64,
        bytes: u64,
    ) -> Result<Vec<TablePart>> {
        let (array, row_bytes) = (self.rows_of(batch)?, self.row().bytes as u64);
        let len = array.len();
        let row_bytes = row_bytes.max(bytes / len.max(1) as u64).max(1);
        let step = (PART_BYTES / row_bytes).max(1) as usize;
        let part = |start| TablePart {
            array: array.clone(),
            rows: start..len.min(start + step),
            first_row,
        };
        Ok((0..len.max(1)).step_by(step).map(part).collect())
    }

    /// Fails if the value, or the device, could not hold this many more of the file's rows.
    pub fn check_rows(&self, rows: usize, budget: &RowBudget<'_>) -> Result<()> {
        if self.rows == TableRows::One && rows > 1 {
            return Err(self.error(format!("the file has {rows} rows or more; load it as a `Vec`")));
        }
        budget.check(rows, self.row().bytes).map(drop)
    }

    /// The whole file as one part, for a value that is not streamed. There is at least one batch.
    pub fn whole_of(&self, batches: &[RecordBatch]) -> Result<TablePart> {
        let batch = arrow_select::concat::concat_batches(&batches[0].schema(), batches).map_err(|error| {
            self.error(format!("the file's batches cannot be joined ({error}); write it as one, or load it as a `Vec`"))
        });
        let mut array = self.rows_of(batch?)?;
        if self.rows == TableRows::WholeList {
            let field = Field::new_list_field(array.data_type().clone(), true).into();
            array = Arc::new(LargeListArray::new(
                field,
                OffsetBuffer::from_lengths([array.len()]),
                array,
                None,
            ));
        } else if array.is_empty() {
            return Err(self.error("the file has 0 rows, as only a list can"));
        }
        Ok(TablePart { array, rows: 0..1, first_row: 0 })
    }
}
