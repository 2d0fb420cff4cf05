//! The tasks that wait for batches.
//!
//! In a browser, a batch wakes its own as it finishes. Natively nothing happens until some thread polls the
//! device, so while any task sleeps, [one thread](super::wait) does that for all of them.

use std::collections::BTreeMap;
use std::mem::take;
use std::task::Waker;

use parking_lot::Mutex;

#[derive(Default)]
struct SleepingTasks {
    by_batch: BTreeMap<u64, Vec<Waker>>,
    has_poller: bool,
}

#[derive(Default)]
pub(crate) struct Sleepers(Mutex<SleepingTasks>);

impl Sleepers {
    /// Adds a task. If it is the first since [`next_batch`](Self::next_batch) found none, this returns true, and
    /// outside a browser the caller must start the poller.
    pub(super) fn add(&self, batch: u64, waker: &Waker) -> bool {
        let mut tasks = self.0.lock();
        let wakers = tasks.by_batch.entry(batch).or_default();
        if !wakers.last().is_some_and(|last| last.will_wake(waker)) {
            wakers.push(waker.clone());
        }
        !std::mem::replace(&mut tasks.has_poller, true)
    }

    /// For the poller: the oldest batch that a task waits for. If there is none, it must end.
    pub(super) fn next_batch(&self) -> Option<u64> {
        let mut tasks = self.0.lock();
        tasks.has_poller = !tasks.by_batch.is_empty();
        tasks.by_batch.keys().next().copied()
    }

    /// Wakes the tasks that wait for `batch` or an earlier one.
    pub(super) fn wake_up_to(&self, batch: u64) {
        let mut tasks = self.0.lock();
        let later = batch.checked_add(1).map(|next| tasks.by_batch.split_off(&next));
        let woken = take(&mut tasks.by_batch);
        tasks.by_batch = later.unwrap_or_default();
        // A waker is the user's code.
        drop(tasks);
        woken.into_values().flatten().for_each(Waker::wake);
    }
}
