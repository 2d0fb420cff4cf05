//! Waiting for the device, from async code and from blocking code.
//!
//! Code that needs a result is written once, as an `async fn` that awaits [`Context::completed`]. A
//! blocking call drives it with [`Context::block_on`]. An ordinary executor would not do for that:
//! outside a browser, wgpu runs no callback until some thread polls the device, so a thread that only
//! slept until its waker was called would sleep for ever. `block_on` waits in the device instead, and
//! learns from a thread-local which batch to wait for:
//!
//! ```text
//! block_on(read)
//!   polls `read`, which polls completed(batch 7)     not retired: notes 7, and is Pending
//!   waits in the device for batch 7                  and not for batches 8 and 9 of other threads
//!   polls `read` again                               Ready
//! ```

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{self, Poll, Waker};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::context::Context;
use super::driver::{CAN_BLOCK, may_block};
use super::faults::BoxId;
use super::profile::Tally;
use super::queue::Queue;
use super::submission::Submission;
use super::work::Work;
use crate::Result;

/// How long to busy-poll for a result. A thread that sleeps in the driver wakes late.
const BUSY_POLL_TIME: Duration = Duration::from_millis(1);

/// A wait that makes no progress checks for a lost device once in this many rounds.
const ROUNDS_PER_PROBE: u32 = 1024;

thread_local! {
    /// The batch that last made [`Context::completed`] pending on this thread.
    static AWAITED_BATCH: Cell<Option<u64>> = const { Cell::new(None) };
}

impl Context {
    /// Ready once `submission` and all before it are retired. It never blocks.
    ///
    /// Outside a browser, some thread must poll the device for the task to be woken.
    pub fn completed(&self, submission: &Submission) -> impl Future<Output = Result<()>> + Send {
        poll_fn(move |task| {
            if self.is_known_retired(submission) {
                return Poll::Ready(self.driver.check());
            }
            // Set before the check, so that a submission which finishes just after it wakes the task.
            submission.set_waker(task.waker());
            if self.is_retired(submission)? {
                return Poll::Ready(Ok(()));
            }
            if submission.is_finished() {
                // It will wake nobody again. Another thread has the queue, or an earlier batch is late.
                task.waker().wake_by_ref();
            }
            AWAITED_BATCH.set(Some(submission.batch));
            Poll::Pending
        })
    }

    /// Drives `future` to its end on this thread. It may await only submissions of this context.
    ///
    /// In a browser this fails, unless the future is ready at once.
    #[inline]
    pub fn block_on<T>(&self, future: impl Future<Output = Result<T>>) -> Result<T> {
        let mut future = pin!(future);
        let mut task = task::Context::from_waker(Waker::noop());
        loop {
            match future.as_mut().poll(&mut task) {
                Poll::Ready(result) => return result,
                Poll::Pending => self.wait_for_awaited_batch()?,
            }
        }
    }

    fn wait_for_awaited_batch(&self) -> Result<()> {
        may_block()?;
        let Some(batch) = AWAITED_BATCH.take() else { return Ok(()) };
        let mut queue = self.queue.lock();
        self.retire_finished(&mut queue)?;
        let Some(submission) = queue.submission_in_flight(batch) else { return Ok(()) };
        drop(queue);
        self.wait_for_result(&submission)
    }

    /// As [`block_until_retired`](Self::block_until_retired), when the host has nothing else to do: it polls before it sleeps.
    pub(super) fn wait_for_result(&self, submission: &Submission) -> Result<()> {
        // Polling would take time from a software driver.
        if CAN_BLOCK && !self.is_software {
            let start = Instant::now();
            while !self.is_known_retired(submission) && start.elapsed() < BUSY_POLL_TIME {
                // Many threads that polled at once would keep wgpu's locks from one that has work to submit.
                if let Some(_polling) = self.polling.try_lock() {
                    if !self.is_retired(submission)? {
                        std::thread::yield_now();
                    }
                } else {
                    std::hint::spin_loop();
                }
            }
        }
        if self.is_known_retired(submission) {
            self.driver.check()
        } else {
            self.block_until_retired(submission)
        }
    }

    /// Waits for `submission`, and fails with the first fault that had marked the box by its end.
    pub async fn report_fault(&self, id: &BoxId, submission: &Submission) -> Result<()> {
        self.completed(submission).await?;
        self.queue.lock().faults.report_for_box(id, submission.batch)
    }

    /// Waits for all the work so far. Fails with the first unreported fault of a run that this thread
    /// started, or a thread that has ended.
    pub async fn wait_for_all(&self) -> Result<()> {
        let mut work = Work::default();
        work.collect_faults();
        self.driver.count_wait();
        let submission = self.submit_read(work)?;
        self.completed(&submission).await?;
        self.queue.lock().faults.report_for_thread()
    }

    /// Counts no more runs in a profile, and waits for the times of those that it has.
    pub async fn end_profile(&self, tally: &Arc<Mutex<Tally>>) -> Result<()> {
        self.queue.lock().profiles.end(tally);
        let submission = self.submit(Work::default())?;
        self.completed(&submission).await
    }

    /// Whether `submission` and all before it are retired. It never waits, and so says no while another
    /// thread has the queue.
    pub fn is_retired(&self, submission: &Submission) -> Result<bool> {
        self.driver.poll(None)?;
        let Some(mut queue) = self.queue.try_lock() else { return Ok(false) };
        self.retire_finished(&mut queue)?;
        Ok(queue.last_retired() >= submission.batch)
    }

    /// Whether `submission` has already been seen to be retired. It takes no lock and asks no device.
    pub(super) fn is_known_retired(&self, submission: &Submission) -> bool {
        self.last_retired.load(Ordering::Acquire) >= submission.batch
    }

    /// A wait that only bounds memory or the work in flight. A profile counts it.
    pub(super) fn wait_for(&self, submission: &Submission) -> Result<()> {
        if !self.is_known_retired(submission) {
            self.driver.count_wait();
        }
        self.block_until_retired(submission)
    }

    /// Blocks until `submission` and all before it are retired.
    pub fn block_until_retired(&self, submission: &Submission) -> Result<()> {
        for round in 1u32.. {
            self.retire_finished(&mut self.queue.lock())?;
            if self.is_known_retired(submission) {
                break;
            }
            may_block()?;
            // One wait is enough, unless another thread is still running the submission's callbacks or
            // the device is lost.
            if round > 1 {
                std::thread::yield_now();
            }
            if round % ROUNDS_PER_PROBE == 0 {
                self.driver.probe()?;
            }
            self.driver.poll(submission.index.as_ref())?;
        }
        Ok(())
    }

    /// Blocks until all the work so far is retired, which frees dropped boxes and staging buffers.
    pub(super) fn drain(&self) -> Result<()> {
        self.flush()?;
        let newest = self.queue.lock().newest_in_flight();
        newest.map_or(Ok(()), |submission| self.wait_for(&submission))
    }

    /// Retires the batches that have finished, and returns the oldest that has not.
    pub(super) fn poll_and_retire(&self) -> Result<Option<Arc<Submission>>> {
        self.driver.poll(None)?;
        let mut queue = self.queue.lock();
        self.retire_finished(&mut queue)?;
        Ok(queue.oldest_in_flight())
    }

    /// Whether all the work so far is retired.
    pub(super) fn is_idle(&self) -> Result<bool> {
        self.driver.poll(None)?;
        let mut queue = self.queue.lock();
        self.retire_finished(&mut queue)?;
        Ok(queue.is_batch_empty() && queue.oldest_in_flight().is_none())
    }

    fn retire_finished(&self, queue: &mut Queue) -> Result<()> {
        queue.retire_finished(&self.driver)?;
        self.last_retired.store(queue.last_retired(), Ordering::Release);
        Ok(())
    }
}

/// Lines that a kernel has printed are not lost if the program never reads or waits again.
impl Drop for Context {
    fn drop(&mut self) {
        if CAN_BLOCK && self.queue.get_mut().may_print() {
            let mut work = Work::default();
            work.collect_faults();
            let _lost = self.submit(work).and_then(|last| self.block_until_retired(&last));
        }
    }
}
