//! Finding [`RowEnds`] on the device, so that the lengths of ragged rows need not visit the host.
//!
//! `run_ragged` finds the row of each inner element by a binary search of the ends. To keep that to a few
//! steps, a table gives the row in which each block of elements starts:
//!
//! ```text
//! lengths 2 0 3 4      ends 2 2 5 9      with blocks of 4 elements, first rows 0 2 3 3
//! element 6 is in block 1, so its row is from 2 to 3
//! ```

use std::sync::{Arc, OnceLock};

use super::kernels::scan::{Addition, Scan};
use super::kernels::{SelectionKernel, row_ends};
use super::path_cache::RowEnds;
use super::raw_box::RawBox;
use super::raw_view::RawView;
use crate::Result;
use crate::error::Limit;
use crate::path::Place;
use crate::runtime::{BoxId, Context, Download, Fetch, Work};
use crate::units::{WordAddress, WordRange};

/// The sums saturate at `u32::MAX`, so that total stands for any larger one.
const TOTAL: Limit = Limit {
    max: u32::MAX as u64 - 1,
    unit: "or more elements",
    remedy: "take fewer rows at a time",
};

/// The words for the table of first rows. Blocks grow until they fit, so a block spans few rows on average.
fn table_words(rows: u32) -> u32 {
    rows / 2 + 3
}

impl RowEnds {
    /// Memory for the ends of this many rows. The caller puts their lengths at its start.
    pub(super) fn new(context: &Context, rows: u32) -> Result<Self> {
        let words = u64::from(rows) + 2 + u64::from(table_words(rows));
        let storage = context.workspace(words, || "there are too many rows".into())?;
        let known_total = if rows == 0 { OnceLock::from(0) } else { OnceLock::new() };
        Ok(Self {
            storage,
            words: words as u32,
            rows,
            known_total,
            likely_total: 0,
            table_elements: 0,
            selected: None,
            tiled: Default::default(),
        })
    }

    /// Turns the lengths into ends, and works out the rest.
    pub(super) fn add_up(&self, context: &Context, work: &mut Work) -> Result<()> {
        let sums = Scan { addition: Addition::Saturating, is_exclusive: false };
        sums.packed(context, work, &self.storage, self.rows)?;
        row_ends::write_first_rows(context, work, self, table_words(self.rows))
    }

    /// Where the number of elements that a run visits lies. That is 0 if the total is too large.
    pub(super) fn total_word(&self) -> WordRange {
        WordRange::new(WordAddress(self.rows), 1)
    }

    /// The number of elements. The first call waits for it.
    pub(super) async fn total(&self, context: &Arc<Context>) -> Result<u32> {
        match self.known_total.get() {
            Some(&total) => Ok(total),
            None => self.download_total(context, Work::default(), self.selected.iter()).await,
        }
    }

    /// Submits `work` and waits for the total. It reports a fault that marks any of the `ids`.
    pub(super) async fn download_total(
        &self,
        context: &Arc<Context>,
        work: Work,
        ids: impl Iterator<Item = &BoxId>,
    ) -> Result<u32> {
        let last = vec![WordRange::new(WordAddress(self.rows.saturating_sub(1)), 1)];
        let download = Download::of_ranges(context, work, &self.storage, last, Fetch::Streamed)?;
        for id in ids {
            context.report_fault(id, &download.submission).await?;
        }
        let total = download.to_vec().await?[0];
        TOTAL.check(total.into(), || "the rows are too long in all".into())?;
        Ok(*self.known_total.get_or_init(|| total))
    }
}

impl RawView<'_> {
    /// The ends of the rows of a list of lists.
    pub async fn row_ends(&self) -> Result<Arc<RowEnds>> {
        let mut resolver = self.resolver().await?;
        let resolved = resolver.resolve_lists(&self.path, 2).await?;
        if let Some(ends) = resolved.row_ends.get() {
            return Ok(ends.clone());
        }
        let rows = resolver.select_level(&resolved, 1, &mut Vec::new()).await?;
        let RawBox { context, tables, .. } = self.raw_box;
        let mut ends = RowEnds::new(context, rows.count)?;
        // An array has many elements in a row.
        let parts = |place: &Place| {
            let per_row =
                place.table().bytes.checked_div(place.layout.bytes).filter(|_| !place.is_row);
            u64::from(tables.regions[place.table_id()].rows) * u64::from(per_row.unwrap_or(1))
        };
        let (elements, lists) =
            (parts(&rows.place), tables.regions[resolved.route.levels[0].place.table_id()].rows);
        ends.table_elements = elements.min(TOTAL.max) as u32;
        ends.likely_total = (u64::from(ends.table_elements) * u64::from(rows.count.min(lists))
            / u64::from(lists.max(1))) as u32;
        if let Some(first) = rows.elements().next().filter(|_| rows.is_uniform())
            && let Ok(row) = rows.follow(first, |at| resolver.word(at))
            && let Some(total) = row.len.checked_mul(rows.count).filter(|&total| total < u32::MAX)
        {
            ends.known_total = total.into();
        }
        ends.selected = self.selected_id().cloned();

        let mut work = Work::default();
        if !row_ends::try_find_few(&mut work, self.raw_box, &rows, &ends, table_words(rows.count))?
        {
            let kernel = SelectionKernel::new("lengths", &rows);
            kernel.run_on_words(&mut work, self.raw_box, &ends.storage, ends.words, rows.count)?;
            ends.add_up(context, &mut work)?;
        }
        // A reduction's table would take about twice as much again.
        resolver.paths.add_bytes(12 * ends.storage.words as usize);
        // Only rows that repeat can hold too much in all. If `select` picked them, that is a fault.
        if resolved.route.may_repeat && ends.selected.is_none() {
            ends.download_total(context, work, std::iter::empty()).await?;
        } else {
            context.push(work)?;
        }
        Ok(resolved.row_ends.get_or_init(|| ends.into()).clone())
    }
}
