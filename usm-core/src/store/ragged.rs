//! Finding [`RowEnds`] on the device, so that the lengths of ragged rows need not visit the host.
//!
//! `run_ragged` finds the row of each inner element by a binary search of the ends. To keep that to a few
//! steps, a table gives the row in which each block of elements starts:
//!
//! ```text
//! lengths 2 0 3 4      ends 2 2 5 9      with blocks of 4 elements, first rows 0 2 3 3
//! element 6 is in block 1, so its row is from 2 to 3
//! ```

use std::sync::Arc;

use super::kernels::scan::{self, Addition, Scan};
use super::kernels::{SelectionKernel, row_ends};
use super::path_cache::RowEnds;
use super::raw_view::RawView;
use crate::Result;
use crate::error::Limit;
use crate::runtime::{BoxId, Context, Download, Fetch, Storage, Work};
use crate::units::{WordAddress, WordRange};

/// The sums saturate at `u32::MAX`, so that total stands for any larger one.
const TOTAL: Limit = Limit {
    max: u32::MAX as u64 - 1,
    unit: "or more elements",
    remedy: "take fewer rows at a time",
};

/// A block has at least this many elements, as a base 2 logarithm.
const MIN_BLOCK_SHIFT: u32 = 7;

/// The words for the table of first rows. Blocks grow until they fit, so a block spans few rows on average.
fn table_words(rows: u32) -> u32 {
    rows / 2 + 3
}

impl RowEnds {
    /// Memory for the ends of this many rows. The caller puts their lengths at its start.
    pub(super) fn allocate(context: &Context, rows: u32) -> Result<Storage> {
        // The table takes the place of the scan's upper levels.
        let words =
            scan::words_for(context, rows).max(u64::from(rows) + u64::from(table_words(rows)));
        context.allocate(words, || "there are too many rows".into())
    }

    /// Adds up the lengths that `work` puts in `storage`, and waits for their total. If they are values of
    /// a box, `read_from` names it, and a fault that marks it is reported.
    pub(super) async fn from_lengths(
        context: &Arc<Context>,
        mut work: Work,
        storage: Storage,
        rows: u32,
        read_from: Option<&BoxId>,
    ) -> Result<Self> {
        let sums = Scan { addition: Addition::Saturating, is_exclusive: false };
        sums.packed(context, &mut work, &storage, rows)?;
        let last =
            vec![WordRange::new(WordAddress(scan::words_for(context, rows).max(1) as u32 - 1), 1)];
        let download = Download::of_ranges(context, work, &storage, last, Fetch::Streamed)?;
        if let Some(id) = read_from {
            context.report_fault(id, &download.submission).await?;
        }
        let total = download.to_vec().await?[0];
        TOTAL.check(total.into(), || "the rows are too long in all".into())?;

        let fits = |shift: &u32| (total >> shift) + 2 <= table_words(rows);
        let block_shift = (MIN_BLOCK_SHIFT..u32::BITS).find(fits).unwrap_or(u32::BITS - 1);
        let mut work = Work::default();
        row_ends::write_first_rows(context, &mut work, &storage, [rows, total, block_shift])?;
        context.push(work)?;
        Ok(Self { storage, rows, total, block_shift })
    }
}

impl RawView<'_> {
    /// The ends of the rows of a list of lists.
    pub async fn row_ends(&self) -> Result<Arc<RowEnds>> {
        let mut resolver = self.resolver()?;
        let resolved = resolver.resolve_lists(&self.path, 2).await?;
        if let Some(ends) = resolved.row_ends.get() {
            return Ok(ends.clone());
        }
        let rows = resolver.select_level(&resolved, 1, &mut Vec::new()).await?;
        let context = &self.raw_box.context;
        let lens = RowEnds::allocate(context, rows.count)?;
        let mut work = Work::default();
        let kernel = SelectionKernel::new("lengths", &rows);
        kernel.run_on_words(&mut work, self.raw_box, &lens, rows.count, rows.count)?;
        self.raw_box.paths.add_bytes(4 * lens.words as usize);
        let ends = RowEnds::from_lengths(context, work, lens, rows.count, None).await?;
        Ok(resolved.row_ends.get_or_init(|| ends.into()).clone())
    }
}
