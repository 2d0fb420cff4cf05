//! Copies of the columns that a run may store to, by which its stores can be taken back.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::argument::PreparedArgument;
use super::kernels::{EditLog, copy_words, copy_words_if, undo_words};
use super::raw_box::StoreCounts;
use crate::compiler::Lowered;
use crate::compiler::edit_log::OVERFLOW;
use crate::runtime::{BoxId, Context, Storage, Work};
use crate::units::{WordAddress, WordRange};
use crate::{Error, Result};

/// Some words of a box, as they were at one point of a [`Work`].
pub(super) struct SavedColumns {
    storage: Storage,
    ranges: Vec<WordRange>,
    copy: Storage,
}

impl SavedColumns {
    /// Saves what the kernel may store to, through each argument that is `wanted`.
    pub fn of(
        work: &mut Work,
        arguments: &[PreparedArgument<'_>],
        lowered: &Lowered,
        wanted: fn(&PreparedArgument<'_>) -> bool,
    ) -> Result<Vec<Self>> {
        let mut saved = Vec::new();
        for (argument, writes) in arguments.iter().zip(&lowered.writes) {
            let is_saved = writes.first_store.is_some() && wanted(argument);
            let Some(raw_box) = argument.raw_box().filter(|_| is_saved) else { continue };
            let ranges = raw_box.tables.words_of(&argument.written_columns(writes), |segment| {
                raw_box.tables.all_rows(segment)
            });
            saved.push(Self::new(&raw_box.context, work, &raw_box.storage, ranges)?);
        }
        Ok(saved)
    }

    fn new(
        context: &Context,
        work: &mut Work,
        storage: &Storage,
        ranges: Vec<WordRange>,
    ) -> Result<Self> {
        let words = ranges.iter().map(|range| u64::from(range.len())).sum();
        let copy = context.workspace(words, String::new)?;
        let saved = Self { storage: storage.clone(), ranges, copy };
        for (range, at) in saved.places() {
            copy_words(context, work, storage, range, &saved.copy, at)?;
        }
        Ok(saved)
    }

    /// Each range, and where its copy starts.
    fn places(&self) -> impl Iterator<Item = (WordRange, WordAddress)> {
        self.ranges.iter().scan(WordAddress::ZERO, |next, &range| {
            *next += range.len();
            Some((range, WordAddress(next.0 - range.len())))
        })
    }

    pub fn restore_if_full(&self, context: &Context, work: &mut Work, log: &EditLog) -> Result<()> {
        let flag = (log.bound().0, WordAddress(OVERFLOW));
        self.places().try_for_each(|(range, at)| {
            let (copy, target) = (WordRange::new(at, range.len()), (&self.storage, range.start));
            copy_words_if(context, work, (&self.copy, copy), target, flag)
        })
    }
}

/// Takes back the stores of a run when it is dropped, unless they have been [kept](Self::keep). So a call that
/// is dropped while it waits for its run has changed nothing.
///
/// If another call has stored to one of the boxes since, nothing can say which words are whose. The stores then
/// stand, and the next read of each box says so. Only another thread's call at the same moment, or the
/// application's own commands, can go unseen. For their sake it saves the columns both before and after the run,
/// and restores only the words that the run changed and that nothing has changed since.
pub(super) struct UndoOnDrop {
    context: Arc<Context>,
    /// A blocking call cannot be dropped, and so saves nothing.
    is_needed: bool,
    /// From before the run, and from after it.
    saved: Vec<[SavedColumns; 2]>,
    boxes: Vec<StoredBox>,
}

/// A box of the caller's that the run may store to.
struct StoredBox {
    id: BoxId,
    counts: Arc<StoreCounts>,
    /// [`StoreCounts::all`] as the run started.
    stores: u64,
}

impl UndoOnDrop {
    pub fn new(context: &Arc<Context>, is_needed: bool) -> Self {
        Self { context: context.clone(), is_needed, saved: Vec::new(), boxes: Vec::new() }
    }

    /// Has `run` add a run to `work`. Any earlier run must have left no stores.
    pub fn around<R>(
        &mut self,
        work: &mut Work,
        arguments: &[PreparedArgument<'_>],
        lowered: &Lowered,
        run: impl FnOnce(&mut Work) -> Result<R>,
    ) -> Result<R> {
        if !self.is_needed {
            return run(work);
        }
        self.saved.clear();
        let before = SavedColumns::of(work, arguments, lowered, |it| it.outlasts_call())?;
        let result = run(work)?;
        for before in before {
            let ranges = before.ranges.clone();
            let after = SavedColumns::new(&self.context, work, &before.storage, ranges)?;
            self.saved.push([before, after]);
        }
        let stored = arguments.iter().zip(&lowered.writes);
        let stored =
            stored.filter(|(it, writes)| it.outlasts_call() && writes.first_store.is_some());
        let boxes =
            stored.filter_map(|(argument, _)| argument.raw_box()).map(|raw_box| StoredBox {
                id: raw_box.id.clone(),
                counts: raw_box.stores.clone(),
                stores: raw_box.stores.all.load(Ordering::Relaxed),
            });
        self.boxes = boxes.collect();
        Ok(result)
    }

    pub fn keep(mut self) {
        self.saved.clear();
    }

    fn undo(&self) -> Result<()> {
        if self.boxes.iter().any(|it| it.counts.all.load(Ordering::Relaxed) != it.stores) {
            let notice = "a run was dropped part way, after another call had stored to one of its boxes. Its \
                          stores could not be taken back, but its edits and write-backs are lost";
            self.boxes.iter().for_each(|it| it.id.leave_notice(Error::usage(notice)));
            return Ok(());
        }
        let mut work = Work::default();
        for [before, after] in &self.saved {
            for (range, at) in before.places() {
                let copies = [(&before.copy, at), (&after.copy, at)];
                undo_words(&self.context, &mut work, copies, &before.storage, range)?;
            }
        }
        self.context.push(work)?;
        for StoredBox { counts, .. } in &self.boxes {
            let has_variants = counts.variants.load(Ordering::Relaxed) > 0;
            counts.variants.fetch_add(has_variants.into(), Ordering::Relaxed);
        }
        Ok(())
    }
}

impl Drop for UndoOnDrop {
    fn drop(&mut self) {
        if !self.saved.is_empty()
            && let Err(error) = self.undo()
        {
            self.context.driver.fail(error);
        }
    }
}
