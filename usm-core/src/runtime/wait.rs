//! Waiting for the device, from async code and from blocking code.
//!
//! Code that needs a result is written once, as an `async fn` that awaits [`Context::completed`]. Outside a
//! browser, wgpu runs no callback until some thread polls the device. Under the user's executor one thread does
//! that for all the [tasks that sleep](super::sleepers). A blocking call needs none: [`Context::block_on`] waits
//! in the device itself, and learns from a thread-local which batch to wait for:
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
use std::task::{self, Poll};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::context::Context;
use super::executor::{self, BLOCKING, CAN_BLOCK, TEST_EXECUTOR, is_blocking, is_blocking_task};
use super::faults::BoxId;
use super::profile::Tally;
use super::queue::Queue;
use super::submission::Submission;
use super::work::Work;
use crate::{Error, Result};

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
    pub fn completed(&self, submission: &Submission) -> impl Future<Output = Result<()>> + Send {
        poll_fn(move |task| self.poll_completed(submission, task))
    }

    pub fn poll_completed(
        &self,
        submission: &Submission,
        task: &task::Context<'_>,
    ) -> Poll<Result<()>> {
        if self.is_known_retired(submission) || self.is_retired(submission)? {
            return Poll::Ready(self.driver.check());
        }
        if is_blocking_task(task) {
            AWAITED_BATCH.set(Some(submission.batch));
        } else if CAN_BLOCK {
            if self.driver.sleepers.add(submission.batch, task.waker()) {
                self.start_poller()?;
            }
            // The poller may have passed this batch just before the task was added.
            if self.is_known_retired(submission) {
                return Poll::Ready(self.driver.check());
            }
        } else {
            // One that has finished will wake nobody again. It is an earlier batch that is late.
            let oldest = self.queue.lock().last_retired() + 1;
            let batch = if submission.is_finished() { oldest } else { submission.batch };
            self.driver.sleepers.add(batch, task.waker());
        }
        Poll::Pending
    }

    /// Starts the thread that waits for the device until no task sleeps.
    fn start_poller(&self) -> Result<()> {
        let (context, sleepers) = (self.this.clone(), self.driver.sleepers.clone());
        let poll = move || {
            while let Some(batch) = sleepers.next_batch() {
                // It lets go of the context first, so that a task which ends the program is the one to drop that.
                // After an error it wakes every task, and each meets the error again.
                let retired = context.upgrade().and_then(|it| it.retire_toward(batch).ok());
                sleepers.wake_up_to(retired.unwrap_or(u64::MAX));
            }
        };
        let thread = std::thread::Builder::new().name("usm-poller".into()).spawn(poll);
        thread.map(drop).map_err(|error| {
            self.driver.sleepers.wake_up_to(u64::MAX);
            self.driver.fail(Error::device(format!("no thread can wait for the device: {error}")))
        })
    }

    /// Waits for the oldest batch, unless `batch` is retired, and gives the last that is.
    fn retire_toward(&self, batch: u64) -> Result<u64> {
        if let Some(oldest) = self.poll_and_retire()?.filter(|oldest| oldest.batch <= batch) {
            self.wait_for_result(&oldest)?;
        }
        Ok(self.last_retired.load(Ordering::Acquire))
    }

    /// In a browser, waits for its answers to the calls so far, and fails if they are fatal. A blocking call
    /// leaves them to the next read.
    pub async fn answers(&self) -> Result<()> {
        if !executor::awaits_answers().await {
            return Ok(());
        }
        self.driver.answers.settled().await;
        self.driver.check()
    }

    /// Drives `call` to its end on this thread. It may await only submissions of this context.
    ///
    /// In a browser this fails, unless the call is ready at once. The error says to await `instead`.
    #[inline]
    pub fn block_on<T>(&self, instead: &str, call: impl Future<Output = Result<T>>) -> Result<T> {
        let mut call = pin!(call);
        if let Some(executor) = TEST_EXECUTOR.get() {
            return executor::run_on(executor, call);
        }
        let mut task = task::Context::from_waker(&BLOCKING);
        loop {
            match call.as_mut().poll(&mut task) {
                Poll::Ready(result) => return result,
                Poll::Pending if CAN_BLOCK => self.wait_for_awaited_batch()?,
                Poll::Pending => return Err(executor::would_block(instead)),
            }
        }
    }

    fn wait_for_awaited_batch(&self) -> Result<()> {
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
        self.report_refusal()?;
        self.queue.lock().faults.report_for_box(id, submission.batch)
    }

    /// Waits for all the work so far. Fails with the first unreported fault of a run that this thread
    /// started, or a thread that has ended. A task may have moved between threads, so it takes any.
    pub async fn wait_for_all(&self) -> Result<()> {
        let mut work = Work::default();
        work.collect_faults();
        self.driver.count_wait();
        let submission = self.submit_read(work)?;
        self.completed(&submission).await?;
        self.report_refusal()?;
        let is_task = !is_blocking().await;
        let faults = &mut self.queue.lock().faults;
        faults.report_for_thread()?;
        if is_task { faults.mention_any() } else { Ok(()) }
    }

    fn report_refusal(&self) -> Result<()> {
        if CAN_BLOCK { Ok(()) } else { self.driver.answers.report_refusal() }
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
