//! A counted value as the runtime uploads it: parts that each write some ranges of words.

use crate::Result;
use crate::host::{CountedValue, Scratch};
use crate::runtime::UploadParts;
use crate::schema::{PerTable, Region, TableId, Tables};
use crate::units::{RowIndex, WordAddress, WordRange};

/// Is shown whole rows as they are written, on any thread: their table, their first row and their words.
pub(super) type RowObserver<'a> = &'a (dyn Fn(TableId, RowIndex, &[u32]) + Sync);

/// Each job of the value is one part.
pub(crate) struct RowUpload<'a> {
    pub value: &'a CountedValue<'a>,
    /// Where each of the value's tables goes. One with no region is shown to the observer, but not sent.
    pub regions: PerTable<Option<Region>>,
    pub observer: RowObserver<'a>,
}

impl<'a> RowUpload<'a> {
    /// Sends every table to its place in `tables`.
    pub fn whole(value: &'a CountedValue<'a>, tables: &Tables, observer: RowObserver<'a>) -> Self {
        Self { value, regions: tables.regions.iter().copied().map(Some).collect(), observer }
    }
}

#[derive(Default)]
pub(crate) struct UploadScratch {
    rows: Scratch,
    column: Vec<u32>,
}

impl UploadParts for RowUpload<'_> {
    type Scratch = UploadScratch;

    fn count(&self) -> usize {
        self.value.order.len()
    }

    fn is_parallel(&self) -> bool {
        self.value.is_parallel()
    }

    fn extents(&self, part: usize) -> impl Iterator<Item = WordRange> {
        let rows = self.value.filled_rows(self.value.order[part]);
        rows.flat_map(|(segment, rows)| {
            let region = self.regions[rows.table];
            let extents = region.into_iter().flat_map(move |it| it.extents(rows.first, rows.len));
            extents
                .enumerate()
                .filter_map(|(column, extent)| segment.sends(column).then_some(extent))
        })
    }

    fn write(
        &self,
        part: usize,
        scratch: &mut UploadScratch,
        sink: &mut dyn FnMut(WordAddress, &[u32]),
    ) -> Result<()> {
        self.value.write(self.value.order[part], &mut scratch.rows, |segment, first, rows| {
            (self.observer)(segment.table, first, rows);
            if let Some(region) = self.regions[segment.table] {
                let wanted = |column| segment.sends(column);
                region.scatter_some(wanted, first, rows, &mut scratch.column, &mut *sink);
            }
        })
    }
}
