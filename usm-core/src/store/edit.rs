//! Applying the log of a run to the boxes that it edited: all of it, or none.
//!
//! The lists of each group get one block of rows. If their old rows lie side by side, as those of one list do, and
//! of lists that were edited together before, the block starts in the same place if it can. Otherwise the old
//! rows leak. The headers are written first, so that a row which moves takes its own lists' new headers along.

use std::ops::Range;
use std::sync::Arc;

use super::allocator::Reallocation;
use super::kernels::{EditLog, GroupTotals, LogSummary, SortedLog, TableMemory};
use super::raw_box::RawBox;
use super::shape_cache::ShapeCache;
use crate::compiler::Lowered;
use crate::compiler::edit_log::ListGroup;
use crate::runtime::{Context, Pipeline, Storage, Work};
use crate::schema::Tables;
use crate::units::{RowIndex, WordAddress};
use crate::{Error, Result};

/// A group that has edits, and its block.
struct PlacedGroup<'a> {
    /// Its position in the log.
    index: usize,
    group: &'a ListGroup,
    totals: &'a GroupTotals,
    block: Reallocation,
}

impl PlacedGroup<'_> {
    /// The first row and the number of rows. They fit, once the tables have been made.
    fn rows(&self) -> (RowIndex, u32) {
        let Range { start, end } = self.block.new;
        (RowIndex(start as u32), (end - start) as u32)
    }
}

/// One box's share of a log.
struct BoxEdit<'a> {
    argument: usize,
    raw_box: &'a mut RawBox,
    groups: Vec<PlacedGroup<'a>>,
}

/// What a box will be once the work has run.
struct EditedBox {
    tables: Tables,
    storage: Storage,
    shape: ShapeCache,
}

/// The log of a run that had room for all its edits.
pub(super) struct FinishedLog {
    pub pipeline: Arc<Pipeline>,
    pub log: EditLog,
    pub summary: LogSummary,
    pub is_sorted: bool,
}

impl FinishedLog {
    /// Applies it to the `boxes`, each of which comes with its position among the arguments. It comes back, to be
    /// applied to others.
    pub async fn apply(
        mut self,
        context: &Context,
        boxes: Vec<(usize, &mut RawBox)>,
    ) -> Result<Self> {
        let (lowered, summary) = (&self.pipeline.module.lowered, &self.summary);
        let groups = &lowered.log.groups;
        let allocate =
            |(argument, raw_box)| BoxEdit::allocate(argument, raw_box, groups, &summary.groups);
        let mut edits: Vec<_> =
            boxes.into_iter().map(allocate).filter(|it| !it.groups.is_empty()).collect();
        if edits.is_empty() {
            return Ok(self);
        }
        let (mut work, sorted) =
            (Work::default(), SortedLog::new(context, &self.log, groups, summary));
        let edited = if self.is_sorted { Ok(()) } else { sorted.sort(&mut work) }.and_then(|()| {
            edits.iter_mut().map(|edit| edit.record(&mut work, &sorted)).collect::<Result<Vec<_>>>()
        });
        match edited.and_then(|edited| context.push(work).map(|()| edited)) {
            Ok(edited) => {
                edits
                    .iter_mut()
                    .zip(edited)
                    .for_each(|(edit, edited)| edit.finish(edited, lowered));
            }
            Err(error) => {
                drop(self.log);
                return Err(cancel(edits, error).await);
            }
        }
        self.is_sorted = true;
        Ok(self)
    }
}

/// Gives the blocks back. A box that may be wasting rows is compacted, so that the same edits may fit next time.
async fn cancel(mut edits: Vec<BoxEdit<'_>>, error: Error) -> Error {
    for BoxEdit { raw_box, groups, .. } in &mut edits {
        raw_box.allocator.cancel(groups.iter().map(|it| &it.block), &raw_box.tables);
    }
    for BoxEdit { raw_box, .. } in edits {
        if matches!(error, Error::TooLarge { .. })
            && raw_box.may_gain_by_compacting(raw_box.tables.words / 8)
            && let Err(lost) = raw_box.try_compact().await
        {
            return lost;
        }
    }
    error
}

impl<'a> BoxEdit<'a> {
    fn allocate(
        argument: usize,
        raw_box: &'a mut RawBox,
        groups: &'a [ListGroup],
        totals: &'a [GroupTotals],
    ) -> Self {
        let all = groups.iter().zip(totals).enumerate();
        let own = all.filter(|(_, (group, totals))| {
            group.argument == argument && (totals.pushed_words > 0 || totals.kept < totals.old)
        });
        let groups = own.map(|(index, (group, totals))| {
            let old = u64::from(!totals.not_first)..u64::from(totals.end);
            let is_adjacent = totals.old > 0 && old.end - old.start == u64::from(totals.old);
            let len = u64::from(totals.kept) + u64::from(totals.pushed_words / group.width());
            let block = raw_box.allocator.reallocate(
                group.elements,
                if is_adjacent { old } else { 0..0 },
                len,
            );
            PlacedGroup { index, group, totals, block }
        });
        Self { argument, groups: groups.collect(), raw_box }
    }

    /// Adds all that the device must do to `work`. The box itself does not change yet.
    fn record(&mut self, work: &mut Work, log: &SortedLog<'_>) -> Result<EditedBox> {
        let tables = self.raw_box.needed_tables()?;
        let raw_box = &*self.raw_box;
        for placed @ PlacedGroup { index, group, .. } in &self.groups {
            let (first, len) = placed.rows();
            if group.is_root {
                work.write_first(&raw_box.storage, WordAddress(group.words.start), &[first.0, len]);
            } else {
                let headers = TableMemory::of(&raw_box.storage, &raw_box.tables, group.headers);
                log.write_headers(work, *index, headers, first)?;
            }
        }
        let (storage, mut shape) = raw_box.relocated(work, &tables)?;
        for placed @ PlacedGroup { index, group, block, .. } in &self.groups {
            let (first, len) = placed.rows();
            let table = TableMemory::of(&storage, &tables, group.elements);
            log.fill_block(work, (*index, group), table, (first, len), block.is_in_place())?;
            shape.forget(&tables, group.headers);
            shape.forget(&tables, group.elements);
            if group.is_root {
                shape.update(WordAddress(group.words.start), &[first.0, len]);
            }
        }
        Ok(EditedBox { tables, storage, shape })
    }

    /// Frees the old rows.
    fn finish(&mut self, edited: EditedBox, lowered: &Lowered) {
        let raw_box = &mut *self.raw_box;
        let (plan, has_grown) = (raw_box.plan(), edited.tables.words > raw_box.tables.words);
        let mut has_removed = false;
        for PlacedGroup { group, totals, block, .. } in &self.groups {
            raw_box.allocator.finish(block);
            if block.old.is_empty() {
                raw_box.allocator.leak(group.elements, totals.old.into());
            }
            raw_box.allocator.leak_beneath(plan, group.elements, (totals.old - totals.kept).into());
            has_removed |= totals.kept < totals.old;
            raw_box.has_moved_elements |=
                totals.kept < totals.uncleared && group.element.is_matched_by_position();
        }
        raw_box.allocator.forget_owners();
        raw_box.note_edited(&lowered.writes[self.argument].edited);
        raw_box.set_shape(edited.tables, edited.storage, edited.shape);
        raw_box.consider_compacting(has_grown, has_removed);
    }
}
