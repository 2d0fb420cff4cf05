//! Faults that have reached the host, until a read or a wait reports them.
//!
//! A fault *marks* the boxes of its run. It follows the data from there: a copy marks its target,
//! and a run that takes a marked box marks those that it may write.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::Result;
use crate::lower::{FaultWords, Program, REPORTED};

/// Past this many, a new fault is folded into an earlier one.
const KEPT: usize = 256;

/// Stands for one box, in the faults of the runs that took it.
pub(crate) type Mark = Arc<BoxId>;
pub(super) type WeakMark = Weak<BoxId>;

#[derive(Default)]
pub(crate) struct BoxId {
    is_watched: AtomicBool,
}

impl BoxId {
    /// Whether a run that the application submits has taken the box. See [`super::watch`].
    pub fn is_watched(&self) -> bool {
        self.is_watched.load(Ordering::Relaxed)
    }
}

/// What a fault of one run would belong to.
#[derive(Clone)]
pub(crate) struct Origin {
    program: Arc<Program>,
    /// Alive as long as the thread that started the run.
    thread: Weak<()>,
    marks: SmallVec<[WeakMark; 4]>,
    /// A bit for each of those that the run may write.
    written: u32,
}

fn this_thread() -> Weak<()> {
    thread_local!(static ALIVE: Arc<()> = Arc::default());
    ALIVE.try_with(Arc::downgrade).unwrap_or_default()
}

impl Origin {
    /// Each box comes with whether the run may write it.
    pub fn new<'a>(program: &Arc<Program>, boxes: impl Iterator<Item = (&'a Mark, bool)>) -> Self {
        let (mut marks, mut written) = (SmallVec::new(), 0);
        for (mark, is_written) in boxes {
            written |= u32::from(is_written) << marks.len();
            marks.push(Arc::downgrade(mark));
        }
        Self { program: program.clone(), thread: this_thread(), marks, written }
    }

    /// Whether it had boxes, and all of them are gone.
    pub fn is_orphaned(&self) -> bool {
        !self.marks.is_empty() && self.marks.iter().all(|mark| mark.strong_count() == 0)
    }

    pub fn set_watched(&self) {
        for mark in self.marks.iter().filter_map(Weak::upgrade) {
            mark.is_watched.store(true, Ordering::Relaxed);
        }
    }

    fn written(&self) -> impl Iterator<Item = &WeakMark> {
        let marks = self.marks.iter().enumerate();
        marks.filter(|(n, _)| self.written >> n & 1 == 1).map(|(_, mark)| mark)
    }

    fn addresses(&self) -> impl Iterator<Item = usize> {
        let own = [Arc::as_ptr(&self.program).addr(), self.thread.as_ptr().addr()];
        own.into_iter().chain(self.boxes())
    }

    /// The address of each box's mark.
    fn boxes(&self) -> impl Iterator<Item = usize> {
        self.marks.iter().map(|mark| mark.as_ptr().addr())
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written && self.addresses().eq(other.addresses())
    }
}

impl Eq for Origin {}

impl Hash for Origin {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.addresses().for_each(|address| address.hash(state));
    }
}

struct Marked {
    mark: WeakMark,
    /// The batch in which the box was marked.
    since: u64,
    /// Once the box is gone: the last batch that can have used it.
    until: Option<u64>,
}

struct Fault {
    origin: Origin,
    words: FaultWords,
    /// The boxes whose contents it may have spoilt, by the address of their mark.
    marks: FxHashMap<usize, Marked>,
    /// Whether no read has come after it, so that a repeat of it tells nothing new.
    is_fresh: bool,
}

impl Fault {
    fn marks(&self, mark: &WeakMark, batch: u64) -> bool {
        self.marks.get(&mark.as_ptr().addr()).is_some_and(|marked| marked.since <= batch)
    }

    /// Marks one more box, and says whether that was new.
    fn spread(&mut self, mark: &WeakMark, batch: u64) -> bool {
        let is_new = !self.marks(mark, batch);
        if is_new {
            let marked = Marked { mark: mark.clone(), since: batch, until: None };
            self.marks.insert(mark.as_ptr().addr(), marked);
        }
        is_new
    }
}

#[derive(Default)]
pub(super) struct Faults(Vec<Fault>);

impl Faults {
    /// Takes in the four words of a run, which may hold no fault.
    pub fn add(&mut self, origin: &Origin, words: FaultWords, batch: u64) {
        if words[0] & REPORTED == 0 {
            return;
        }
        let repeats =
            |old: &Fault| old.is_fresh && old.words[1] == words[1] && old.origin == *origin;
        if self.0.iter().any(repeats) {
            return;
        }
        let is_full = self.0.len() >= KEPT;
        let takes_it = |old: &&mut Fault| {
            let thread = &old.origin.thread;
            is_full && (thread.ptr_eq(&origin.thread) || thread.strong_count() == 0)
        };
        if let Some(old) = self.0.iter_mut().rev().find(takes_it) {
            return origin.marks.iter().for_each(|mark| _ = old.spread(mark, batch));
        }
        let marks = FxHashMap::default();
        let fault = self.0.push_mut(Fault { origin: origin.clone(), words, marks, is_fresh: true });
        origin.marks.iter().for_each(|mark| _ = fault.spread(mark, batch));
    }

    /// Notes that data was copied from one box to another.
    pub fn inherit(&mut self, from: &WeakMark, to: &WeakMark, batch: u64) {
        for fault in self.0.iter_mut().filter(|fault| fault.marks(from, batch)) {
            fault.spread(to, batch);
        }
    }

    /// Notes that a run took place.
    pub fn follow(&mut self, run: &Origin, batch: u64) {
        for fault in &mut self.0 {
            if run.marks.iter().any(|mark| fault.marks(mark, batch)) {
                run.written().for_each(|mark| _ = fault.spread(mark, batch));
            }
        }
    }

    /// The same for runs that may have come in any order, and any number of times.
    pub fn follow_all<'a>(&mut self, runs: impl Iterator<Item = &'a Origin>, batch: u64) {
        if self.0.is_empty() {
            return;
        }
        let mut takers = FxHashMap::<usize, Vec<&Origin>>::default();
        for run in runs {
            run.boxes().for_each(|address| takers.entry(address).or_default().push(run));
        }
        for fault in &mut self.0 {
            let mut waiting: Vec<usize> = fault.marks.keys().copied().collect();
            while let Some(address) = waiting.pop() {
                let written =
                    takers.get(&address).into_iter().flatten().flat_map(|run| run.written());
                let new = written.filter(|mark| fault.spread(mark, batch));
                waiting.extend(new.map(|mark| mark.as_ptr().addr()));
            }
        }
    }

    /// Forgets the boxes that are gone, once nothing is left that could take a fault from them: no
    /// batch, and none of the `watched` runs. Batches up to `landed` are over, and `open` has yet to be
    /// submitted.
    pub fn forget_dropped<'a>(
        &mut self,
        watched: impl Iterator<Item = &'a Origin>,
        landed: u64,
        open: u64,
    ) {
        if self.0.is_empty() {
            return;
        }
        let watched: FxHashSet<usize> = watched.flat_map(Origin::boxes).collect();
        for fault in &mut self.0 {
            fault.marks.retain(|address, Marked { mark, until, .. }| {
                mark.strong_count() > 0
                    || watched.contains(address)
                    || *until.get_or_insert(open) > landed
            });
        }
    }

    pub fn note_read(&mut self) {
        self.0.iter_mut().for_each(|fault| fault.is_fresh = false);
    }

    /// Reports the first fault that had marked a box by the end of `batch`.
    pub fn report_for(&mut self, mark: &Mark, batch: u64) -> Result<()> {
        self.report(|fault| fault.marks(&Arc::downgrade(mark), batch))
    }

    /// Reports the first fault of this thread, or of one that has ended.
    pub fn report_own(&mut self) -> Result<()> {
        let own = this_thread();
        self.report(|Fault { origin, .. }| {
            origin.thread.ptr_eq(&own) || origin.thread.strong_count() == 0
        })
    }

    fn report(&mut self, is_due: impl Fn(&Fault) -> bool) -> Result<()> {
        let Some(index) = self.0.iter().position(is_due) else { return Ok(()) };
        let fault = self.0.remove(index);
        Err(fault.origin.program.fault(fault.words))
    }
}
