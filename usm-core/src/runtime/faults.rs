//! Keeping the faults that have reached the host, until a read or a wait reports them.
//!
//! A kernel that faults goes on with zeros, long after the call that started it has returned. Its fault
//! should come out of the first read whose data it may have spoilt, and out of no other. So a fault
//! *marks* the boxes of its run, and then follows the data: a copy from a marked box marks its target,
//! and a run that takes a marked box marks those that it may write.
//!
//! ```text
//! run(a) faults                 marks a
//! b.copy_from(a)                marks b
//! run(b, c) writes c            marks c
//! d.read()                      succeeds
//! c.read()                      fails with the fault, which is then forgotten
//! ```

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::compiler::Program;
use crate::compiler::report::{CODE_WORD, REPORTED};
use crate::{Error, Result};

/// With this many faults unreported, a new one only adds its boxes to an earlier one.
const MAX_FAULTS: usize = 256;

/// The identity of a box, by which faults mark it.
pub(crate) type BoxId = Arc<BoxState>;
pub(super) type WeakBoxId = Weak<BoxState>;

#[derive(Default)]
pub(crate) struct BoxState {
    is_watched: AtomicBool,
    /// `Some` while a [`FaultClaim`] lives. It holds the fault that another call has reported meanwhile.
    claimed: Mutex<Option<Option<Error>>>,
    /// An error that is no fault, for the next read.
    notice: Mutex<Option<Error>>,
}

impl BoxState {
    /// Whether a run that the application submits has taken the box. See [`super::watch`].
    pub fn is_watched(&self) -> bool {
        self.is_watched.load(Ordering::Relaxed)
    }

    /// Has the next read of the box fail with `error`.
    pub fn leave_notice(&self, error: Error) {
        *self.notice.lock() = Some(error);
    }
}

/// While it lives, a read of the box reports a fault even if a read of another box has done so first. A run that
/// waits needs that, or it would go on to apply what a faulty kernel has left.
pub(crate) struct FaultClaim(BoxId);

impl FaultClaim {
    pub fn new(id: &BoxId) -> Self {
        *id.claimed.lock() = Some(None);
        Self(id.clone())
    }
}

impl Drop for FaultClaim {
    fn drop(&mut self) {
        *self.0.claimed.lock() = None;
    }
}

/// A box as a key for maps: the address of its state, which is not reused while a [`WeakBoxId`] lives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct BoxKey(usize);

impl BoxKey {
    fn of(id: &WeakBoxId) -> Self {
        Self(id.as_ptr().addr())
    }
}

/// A token that lives as long as the calling thread.
fn this_thread() -> Weak<()> {
    thread_local!(static ALIVE: Arc<()> = Arc::default());
    ALIVE.try_with(Arc::downgrade).unwrap_or_default()
}

/// What the host takes from a run's report. A run that repeats another must not say the same again.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Reported {
    #[default]
    All,
    Faults,
    Nothing,
}

/// What is needed to report a fault of a run, and to pass faults on through it.
#[derive(Clone)]
pub(crate) struct RunInfo {
    pub(super) program: Arc<Program>,
    /// The thread that started the run.
    thread: Weak<()>,
    boxes: SmallVec<[WeakBoxId; 4]>,
    /// Bit `n` is set if the run may write `boxes[n]`.
    written_mask: u64,
    pub reported: Reported,
}

impl RunInfo {
    /// Describes a run that this thread starts. Each box comes with whether the run may write it.
    pub fn new<'a>(program: &Arc<Program>, boxes: impl Iterator<Item = (&'a BoxId, bool)>) -> Self {
        let mut run = Self {
            program: program.clone(),
            thread: this_thread(),
            boxes: SmallVec::new(),
            written_mask: 0,
            reported: Reported::All,
        };
        for (id, is_written) in boxes {
            run.written_mask |= u64::from(is_written) << run.boxes.len();
            run.boxes.push(Arc::downgrade(id));
        }
        run
    }

    /// Whether it had boxes, and all of them have been dropped.
    pub(super) fn is_orphaned(&self) -> bool {
        !self.boxes.is_empty() && self.boxes.iter().all(|id| id.strong_count() == 0)
    }

    pub(super) fn set_boxes_watched(&self) {
        for id in self.boxes.iter().filter_map(Weak::upgrade) {
            id.is_watched.store(true, Ordering::Relaxed);
        }
    }

    /// Whether its faults are for `thread` to report: it started the run, or the one that did has ended.
    fn is_reported_by(&self, thread: &Weak<()>) -> bool {
        self.thread.ptr_eq(thread) || self.thread.strong_count() == 0
    }

    fn written_boxes(&self) -> impl Iterator<Item = &WeakBoxId> {
        let boxes = self.boxes.iter().enumerate();
        boxes.filter(|(n, _)| self.written_mask >> n & 1 == 1).map(|(_, id)| id)
    }

    fn box_keys(&self) -> impl Iterator<Item = BoxKey> {
        self.boxes.iter().map(BoxKey::of)
    }
}

/// Runs are equal if one thread started them with the same program on the same boxes.
impl PartialEq for RunInfo {
    fn eq(&self, other: &Self) -> bool {
        self.written_mask == other.written_mask
            && Arc::ptr_eq(&self.program, &other.program)
            && self.thread.ptr_eq(&other.thread)
            && self.box_keys().eq(other.box_keys())
    }
}

impl Eq for RunInfo {}

impl Hash for RunInfo {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.program).hash(state);
        self.thread.as_ptr().hash(state);
        for key in self.box_keys() {
            key.hash(state);
        }
    }
}

struct MarkedBox {
    id: WeakBoxId,
    /// The batch in which the box was marked. A read in an earlier one is not spoilt.
    first_batch: u64,
    /// Set once the box is dropped: the last batch that can have used it.
    last_batch: Option<u64>,
}

struct LoggedFault {
    run: RunInfo,
    /// The part of the run's report that holds it.
    words: Vec<u32>,
    /// The boxes whose contents it may have spoilt.
    marked: FxHashMap<BoxKey, MarkedBox>,
    /// True until the next read. Till then, the same fault in an equal run is not logged again.
    absorbs_repeats: bool,
    /// Whether a task has waited and been told of it.
    is_mentioned: bool,
}

impl LoggedFault {
    /// Whether it had marked a box by the end of `batch`.
    fn marks(&self, id: &WeakBoxId, batch: u64) -> bool {
        self.marked.get(&BoxKey::of(id)).is_some_and(|marked| marked.first_batch <= batch)
    }

    /// Marks a box, and returns whether it was unmarked.
    fn mark(&mut self, id: &WeakBoxId, batch: u64) -> bool {
        if self.marks(id, batch) {
            return false;
        }
        let marked = MarkedBox { id: id.clone(), first_batch: batch, last_batch: None };
        self.marked.insert(BoxKey::of(id), marked);
        true
    }

    fn mark_all<'a>(&mut self, ids: impl IntoIterator<Item = &'a WeakBoxId>, batch: u64) {
        for id in ids {
            self.mark(id, batch);
        }
    }

    fn absorbs(&self, run: &RunInfo, words: &[u32]) -> bool {
        self.absorbs_repeats && self.words[CODE_WORD] == words[CODE_WORD] && self.run == *run
    }
}

/// The faults that have not been reported, oldest first.
#[derive(Default)]
pub(crate) struct FaultLog {
    faults: Vec<LoggedFault>,
}

impl FaultLog {
    /// Logs the fault in a run's report, if that holds one.
    pub fn add(&mut self, run: &RunInfo, words: &[u32], batch: u64) {
        let is_new = words[0] & REPORTED != 0 && run.reported != Reported::Nothing;
        if !is_new || self.faults.iter().any(|old| old.absorbs(run, words)) {
            return;
        }
        if self.faults.len() >= MAX_FAULTS
            && let Some(old) =
                self.faults.iter_mut().rfind(|old| old.run.is_reported_by(&run.thread))
        {
            old.mark_all(&run.boxes, batch);
            return;
        }
        let marked = FxHashMap::default();
        let words = words[..run.program.fault_words() as usize].to_vec();
        let mut fault = LoggedFault {
            run: run.clone(),
            words,
            marked,
            absorbs_repeats: true,
            is_mentioned: false,
        };
        fault.mark_all(&run.boxes, batch);
        self.faults.push(fault);
    }

    /// Passes faults on along a copy from one box to another.
    pub fn propagate_copy(&mut self, from: &WeakBoxId, to: &WeakBoxId, batch: u64) {
        for fault in &mut self.faults {
            if fault.marks(from, batch) {
                fault.mark(to, batch);
            }
        }
    }

    /// Passes faults on from the boxes that a run takes to those that it may write.
    pub fn propagate_through(&mut self, run: &RunInfo, batch: u64) {
        for fault in &mut self.faults {
            if run.boxes.iter().any(|id| fault.marks(id, batch)) {
                fault.mark_all(run.written_boxes(), batch);
            }
        }
    }

    /// The same for runs that the application may have submitted in any order, and any number of times.
    pub fn propagate_through_all<'a>(
        &mut self,
        runs: impl Iterator<Item = &'a RunInfo>,
        batch: u64,
    ) {
        if self.faults.is_empty() {
            return;
        }
        let mut runs_by_box = FxHashMap::<BoxKey, Vec<&RunInfo>>::default();
        for run in runs {
            for key in run.box_keys() {
                runs_by_box.entry(key).or_default().push(run);
            }
        }
        for fault in &mut self.faults {
            let mut unvisited: Vec<BoxKey> = fault.marked.keys().copied().collect();
            while let Some(key) = unvisited.pop() {
                let Some(runs) = runs_by_box.get(&key) else { continue };
                for id in runs.iter().flat_map(|run| run.written_boxes()) {
                    if fault.mark(id, batch) {
                        unvisited.push(BoxKey::of(id));
                    }
                }
            }
        }
    }

    /// Unmarks dropped boxes, so that an unreported fault does not grow without bound. A box stays
    /// marked while a batch or one of the `watched` runs could still pass the fault on from it.
    pub fn forget_dropped_boxes<'a>(
        &mut self,
        watched: impl Iterator<Item = &'a RunInfo>,
        last_retired_batch: u64,
        open_batch: u64,
    ) {
        if self.faults.is_empty() {
            return;
        }
        let watched: FxHashSet<BoxKey> = watched.flat_map(RunInfo::box_keys).collect();
        for fault in &mut self.faults {
            fault.marked.retain(|key, marked| {
                if marked.id.strong_count() > 0 || watched.contains(key) {
                    return true;
                }
                let last_batch = *marked.last_batch.get_or_insert(open_batch);
                last_batch > last_retired_batch
            });
        }
    }

    /// Notes a read. It may report a fault, so a repeat after it needs an entry of its own.
    pub fn note_read(&mut self) {
        for fault in &mut self.faults {
            fault.absorbs_repeats = false;
        }
    }

    /// Reports the first fault that had marked a box by the end of `batch`.
    pub fn report_for_box(&mut self, id: &BoxId, batch: u64) -> Result<()> {
        let claimed = id.claimed.lock().as_mut().and_then(Option::take);
        match claimed.or_else(|| id.notice.lock().take()) {
            Some(error) => Err(error),
            None => self.report_first(|fault| fault.marks(&Arc::downgrade(id), batch)),
        }
    }

    /// Reports the first fault of this thread, or of one that has ended.
    pub fn report_for_thread(&mut self) -> Result<()> {
        let thread = this_thread();
        self.report_first(|fault| fault.run.is_reported_by(&thread))
    }

    /// Returns the first fault that this has not returned before. It stays for a read to report, since it may be
    /// another task's.
    pub fn mention_any(&mut self) -> Result<()> {
        let Some(fault) = self.faults.iter_mut().find(|it| !it.is_mentioned) else { return Ok(()) };
        fault.is_mentioned = true;
        Err(fault.run.program.fault(&fault.words))
    }

    /// Removes the first fault that matches, and returns it as an error.
    fn report_first(&mut self, matches: impl Fn(&LoggedFault) -> bool) -> Result<()> {
        let Some(index) = self.faults.iter().position(matches) else { return Ok(()) };
        let fault = self.faults.remove(index);
        let error = fault.run.program.fault(&fault.words);
        for id in fault.marked.values().filter_map(|marked| marked.id.upgrade()) {
            if let Some(claimed) = id.claimed.lock().as_mut() {
                claimed.get_or_insert_with(|| error.clone());
            }
        }
        Err(error)
    }
}
