//! Allocating storage and staging buffers, and bounding the memory that work in flight holds.
//!
//! wgpu frees a dropped buffer only once the commands that use it have run. A loop that makes a box,
//! runs a kernel on it and drops it could so fill the device with boxes that are gone. Allocation
//! therefore submits and waits when too much is held that way. When memory does run out, it waits for
//! all the work so far and tries once more.

use std::mem::take;
use std::sync::atomic::Ordering;

use wgpu::BufferUsages;

use super::context::{Context, PendingFree};
use super::driver::Buffer;
use super::executor::CAN_BLOCK;
use super::indirect::{GRID_WORDS, IndirectGrid};
use super::staging::{StagingBuffer, StagingPool, TransferKind};
use super::storage::{AccessPattern, MIN_DEDICATED_BYTES, Storage};
use super::work::{MAX_INLINE_WORDS, Work};
use super::workspace;
use crate::units::WordRange;
use crate::{Error, Result};

/// Once this much has been dropped, the next allocation submits the open batch, which may hold it.
const SUBMIT_AT_DROPPED_BYTES: u64 = 4 << 20;
/// While such batches hold more than this, the allocation also waits for them, though never for the latest.
const MAX_PENDING_FREE_BYTES: u64 = 32 << 20;

impl Context {
    /// New storage of zeros, for usm's own tables. `what` starts the error's text if it is too large.
    pub fn allocate(&self, words: u64, what: impl FnOnce() -> String) -> Result<Storage> {
        self.allocate_for(AccessPattern::Sequential, words, what)
    }

    /// The same for storage that is read in this way.
    pub fn allocate_for(
        &self,
        pattern: AccessPattern,
        words: u64,
        what: impl FnOnce() -> String,
    ) -> Result<Storage> {
        self.sizes.value.check(words.saturating_mul(4), what)?;
        self.release_dropped()?;
        let attempt =
            || Storage::new(&self.driver, &self.sizes, &self.windows, words as u32, pattern);
        let storage = match attempt() {
            Err(Error::OutOfMemory { .. }) if CAN_BLOCK => {
                self.drain()?;
                self.trim();
                attempt()
            }
            result => result,
        }?;
        // Every use of the storage joins the batch after this, or submits the batch first.
        for range in storage.dedicated_ranges() {
            let mut work = Work::default();
            work.clear(&storage, range);
            self.push(work)?;
        }
        Ok(storage)
    }

    /// Whether a box of this size is within the limit, and would get dedicated memory, which takes long enough
    /// for other work to go on meanwhile.
    pub fn is_slow_to_allocate(&self, words: u32) -> bool {
        (MIN_DEDICATED_BYTES..=self.sizes.value.max).contains(&(4 * u64::from(words)))
            && self.sizes.min_mappable.is_none()
    }

    /// Storage with any contents. Up to [`MAX_INLINE_WORDS`], all callers get the same one, so what a
    /// [`Work`] puts there lasts only to the end of that `Work`.
    pub fn temporary(&self, words: u64) -> Result<Storage> {
        if words <= MAX_INLINE_WORDS as u64 {
            return Ok(self.scratch.clone());
        }
        self.allocate(words, || "the view selects too much".into())
    }

    /// Storage of at least this many words, with any contents. No other caller gets it while a clone of it, or
    /// a [`Work`](super::Work) that runs a kernel on it, lives. `what` starts the error's text if it is too large.
    pub fn workspace(&self, words: u64, what: impl FnOnce() -> String) -> Result<Storage> {
        self.sizes.value.check(words.saturating_mul(4), what)?;
        let words = words.max(workspace::MIN_WORDS);
        if let Some(storage) = self.workspaces.lock().take(words) {
            return Ok(storage);
        }
        // A little to spare serves a need that creeps up.
        let roomy = (words + words / 8).min(self.sizes.value.max / 4);
        let storage = self.allocate_for(AccessPattern::Random, roomy, String::new)?;
        self.workspaces.lock().keep(storage.clone());
        Ok(storage)
    }

    /// Copies a grid from the first words of `from`, for a later run of the same `work`.
    pub fn indirect_grid(&self, work: &mut Work, from: &Storage) -> Result<IndirectGrid> {
        let mut kept = self.indirect_buffer.lock();
        let usage = BufferUsages::INDIRECT | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let buffer = match &mut *kept {
            Some(buffer) => buffer,
            none => none.insert(self.driver.buffer(usage, 4 * u64::from(GRID_WORDS))?),
        };
        work.copy_out(from, WordRange::first(GRID_WORDS), buffer, 0);
        Ok(IndirectGrid(wgpu::Buffer::clone(buffer)))
    }

    /// Frees the memory of dropped boxes, after waiting for any work on them, and all idle buffers.
    pub fn trim(&self) {
        drop(take(&mut *self.workspaces.lock()));
        let dropped_bytes = self.windows.dropped_bytes.swap(0, Ordering::Relaxed);
        let pending_frees = take(&mut *self.pending_frees.lock());
        // An error here means that the device is lost, which the next call reports.
        if dropped_bytes > 0 || !pending_frees.is_empty() {
            let _lost = if CAN_BLOCK { self.drain() } else { self.flush() };
        }
        let _lost = self.poll_and_retire();
        self.queue.lock().trim();
        self.staging.trim();
    }

    /// Keeps the memory of dropped boxes from piling up behind their commands.
    fn release_dropped(&self) -> Result<()> {
        if self.windows.dropped_bytes.load(Ordering::Relaxed) < SUBMIT_AT_DROPPED_BYTES {
            return Ok(());
        }
        let bytes = self.windows.dropped_bytes.swap(0, Ordering::Relaxed);
        self.flush()?;
        let oldest = self.poll_and_retire()?.map(|submission| submission.batch);
        let newest = self.queue.lock().newest_in_flight();

        let mut pending = self.pending_frees.lock();
        pending.retain(|free| oldest.is_some_and(|oldest| free.submission.batch >= oldest));
        if let Some(submission) = newest {
            pending.push_back(PendingFree { submission, bytes });
        }
        let mut awaited = None;
        while pending.len() > 1
            && pending.iter().map(|free| free.bytes).sum::<u64>() > MAX_PENDING_FREE_BYTES
        {
            awaited = pending.pop_front();
        }
        drop(pending);
        match awaited {
            Some(free) if CAN_BLOCK => self.wait_for(&free.submission),
            _ => Ok(()),
        }
    }

    /// A staging buffer of at least this many words, which must not exceed the pool's `max_words`.
    pub(super) fn staging_buffer(&self, kind: TransferKind, words: u32) -> Result<StagingBuffer> {
        let bytes = StagingPool::bytes_for(words);
        let buffer = match self.reuse_staging(kind, bytes)? {
            Some(buffer) => buffer,
            None => self.create_staging(kind, bytes)?,
        };
        Ok(StagingBuffer::new(&self.staging, kind, buffer))
    }

    /// A buffer from the pool. Buffers return to it as their batches retire, and if too many are in
    /// flight this waits for that.
    fn reuse_staging(&self, kind: TransferKind, bytes: u64) -> Result<Option<Buffer>> {
        let take_idle = || self.staging.take(&self.driver, kind, bytes);
        if let Some(buffer) = take_idle()? {
            return Ok(Some(buffer));
        }
        loop {
            let oldest = self.poll_and_retire()?;
            if let Some(buffer) = take_idle()? {
                return Ok(Some(buffer));
            }
            match oldest {
                Some(oldest) if CAN_BLOCK && self.staging.is_exhausted(kind) => {
                    self.wait_for(&oldest)?;
                }
                _ => return Ok(None),
            }
        }
    }

    fn create_staging(&self, kind: TransferKind, bytes: u64) -> Result<Buffer> {
        match self.driver.buffer(kind.usage(), bytes) {
            Err(Error::OutOfMemory { .. }) if CAN_BLOCK => self.drain()?,
            result => return result,
        }
        if let Some(buffer) = self.staging.take(&self.driver, kind, bytes)? {
            return Ok(buffer);
        }
        // Buffers of this size stay: an upload that has begun counts on getting its own back.
        self.staging.trim_all_but(kind, bytes);
        self.driver.buffer(kind.usage(), bytes)
    }
}
