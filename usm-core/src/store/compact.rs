//! Dropping the rows of a box that nothing leads to, on the device.
//!
//! The [live rows](LiveRows) of each table close up, in order, in new memory. A link's new row is the number of
//! live rows before its old one, so lists stay whole and what was shared stays shared.

use super::kernels::{EncodedSites, Moved, RowMover, TableMemory};
use super::mirror::MirrorUse;
use super::path_cache::LiveRows;
use super::raw_box::RawBox;
use super::send::allocate;
use super::shape_cache::ShapeCache;
use crate::runtime::{Download, Fetch, Work, can_wait};
use crate::units::{RowIndex, WordAddress};
use crate::{Error, Result};

/// A box has too much room if it is more than this many tenths of its live size. A compacted one has up to 15.
const MAX_TENTHS: u64 = 18;
/// Such a box shrinks once this many edits in a row have removed elements, so that one which empties and fills by
/// turns keeps its room.
const PATIENCE: u32 = 8;
/// A box of up to this many words never shrinks.
const MIN_WORDS: u32 = 32;

impl RawBox {
    /// Whether compacting is possible, and might free more than this many words. It is not for a value that serves
    /// one call, which may lack the links that its kernel does not follow.
    pub(super) fn may_gain_by_compacting(&self, words: u32) -> bool {
        let is_partial =
            self.mirror.as_ref().is_some_and(|it| it.lock().usage == MirrorUse::OneCall);
        !is_partial && self.allocator.may_waste(&self.tables, words)
    }

    /// Decides, after an edit, whether it is time to compact the box.
    pub(super) fn consider_compacting(&mut self, has_grown: bool, has_removed: bool) {
        let words = self.tables.words;
        let is_sparse = words > MIN_WORDS
            && 10 * u64::from(words) > MAX_TENTHS * self.allocator.live_words(self.plan());
        let allocator = &mut self.allocator;
        allocator.sparse_edits =
            if is_sparse { allocator.sparse_edits + u32::from(has_removed) } else { 0 };
        allocator.is_compacting_due |= has_grown && (is_sparse || allocator.may_have_leaked)
            || allocator.sparse_edits >= PATIENCE;
    }

    pub(super) async fn compact_if_due(&mut self) -> Result<()> {
        if self.allocator.is_compacting_due && self.may_gain_by_compacting(0) {
            return Box::pin(self.try_compact()).await;
        }
        self.allocator.is_compacting_due = false;
        Ok(())
    }

    /// Compacts the box if there is memory to do so, and the call may wait. The value is the same either way.
    pub(super) async fn try_compact(&mut self) -> Result<()> {
        if !can_wait().await {
            return Ok(());
        }
        (self.allocator.sparse_edits, self.allocator.is_compacting_due) = (0, false);
        match self.compact().await {
            Err(Error::OutOfMemory { .. } | Error::TooLarge { .. }) => Ok(()),
            result => result,
        }
    }

    pub(super) async fn compact(&mut self) -> Result<()> {
        let (context, plan) = (&self.context, self.plan());
        let live = LiveRows::of(self).await?;
        let counts = live.count(self).await?;
        let roomy = counts
            .iter_enumerated()
            .map(|(table, rows)| rows + 3 * self.allocator.headroom(plan, table, &counts));
        let tables = self.tables_for(&roomy.collect()).or_else(|_| self.tables_for(&counts))?;
        let storage = allocate(context, &tables)?;

        let mut work = Work::default();
        for (table, region) in self.tables.regions.iter_enumerated() {
            let source = TableMemory::of(&self.storage, &self.tables, table);
            let copy = TableMemory::of(&storage, &tables, table);
            let mover = RowMover { context, source, copy, to: RowIndex::ZERO };
            mover.run(
                &mut work,
                RowIndex::ZERO,
                region.rows,
                Moved::Within(live.sets[table], live.bound()),
            )?;
        }
        let links = EncodedSites::links(&tables, &live.sets);
        let sites = links.upload(context, 0)?;
        let storages = [(&storage, tables.words), (&sites, links.words.len() as u32), live.bound()];
        links.run(context, &mut work, "relink", &counts, &storages)?;

        let mut shape = ShapeCache::zeroed(&tables, |_| false);
        let root = Download::of_ranges(
            context,
            work,
            &storage,
            vec![shape.root_words()],
            Fetch::Streamed,
        )?;
        shape.update(WordAddress::ZERO, &root.to_vec().await?);
        self.allocator = self.allocator.compacted(&tables, &counts);
        self.set_shape(tables, storage, shape);
        Ok(())
    }
}
