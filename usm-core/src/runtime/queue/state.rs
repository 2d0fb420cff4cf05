//! The queue's data: its shared buffers, its open batch, and its batches in flight.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use wgpu::BufferUsages;

use super::batch::{Batch, MAX_COMMANDS, MAX_FAULT_WORDS, MAX_UNIFORM_WORDS, USUAL_FAULT_WORDS};
use crate::Result;
use crate::runtime::destroy::destroy;
use crate::runtime::driver::{Buffer, Driver};
use crate::runtime::faults::FaultLog;
use crate::runtime::print::Printer;
use crate::runtime::profile::{Profiles, Tally};
use crate::runtime::proof::{PassCounter, Proof, TOKENS};
use crate::runtime::staging::StagingPool;
use crate::runtime::submission::Submission;
use crate::runtime::watch::{WatchCollection, Watches};

const UNIFORM_BYTES: u64 = 4 * MAX_UNIFORM_WORDS as u64;

/// The mapped buffers that one batch uses while it is in flight. Later batches reuse them.
pub(super) struct BatchBuffers {
    /// Carries the batch's uniforms to the device.
    pub uniforms: Buffer,
    /// Brings back the fault buffer, followed by any watches that the batch collects, and any timestamps.
    pub readback: Buffer,
    /// What the latest batch to use these must leave in `readback`.
    pub proof: Proof,
}

impl BatchBuffers {
    pub fn new(driver: &Driver, readback_words: u32) -> Result<Self> {
        let upload = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
        let download = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        // wgpu puts staging buffers right after this one. An odd size would leave them unaligned, and the
        // device's copies into them would take half as long again.
        let readback_bytes = StagingPool::bytes_for(readback_words);
        Ok(Self {
            uniforms: driver.buffer(upload, UNIFORM_BYTES)?,
            readback: driver.buffer(download, readback_bytes)?,
            proof: Proof::default(),
        })
    }
}

impl Drop for BatchBuffers {
    fn drop(&mut self) {
        destroy(&self.uniforms);
        destroy(&self.readback);
    }
}

/// A batch that is submitted and not yet retired.
pub(super) struct InFlightBatch {
    pub submission: Arc<Submission>,
    pub buffers: BatchBuffers,
    /// Without its commands and uniforms, which submitting consumed.
    pub batch: Batch,
    pub collection: WatchCollection,
    /// The number of commands that it had.
    pub commands: usize,
}

pub(crate) struct Queue {
    pub(super) uniform_buffer: Buffer,
    pub(super) fault_buffer: Buffer,
    pub(super) pass_counter: Option<PassCounter>,
    /// Whether short copies may share a dispatch.
    pub(super) joins_copies: bool,
    pub(super) open: Batch,
    /// Oldest first, numbered on from `last_retired`.
    pub(super) in_flight: VecDeque<InFlightBatch>,
    pub(super) last_retired: u64,
    pub(super) idle_buffers: Vec<BatchBuffers>,
    pub(super) watches: Watches,
    /// The faults of retired batches.
    pub faults: FaultLog,
    pub(super) printer: Printer,
    pub profiles: Profiles,
}

impl Queue {
    pub fn new(driver: &Driver, joins_copies: bool) -> Result<Self> {
        let copyable = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let mut fault_words = TOKENS.to_vec();
        fault_words.resize(MAX_FAULT_WORDS as usize, 0);
        let fault_buffer = driver.buffer_of(BufferUsages::STORAGE | copyable, &fault_words)?;
        Ok(Self {
            uniform_buffer: driver.buffer(BufferUsages::UNIFORM | copyable, UNIFORM_BYTES)?,
            pass_counter: PassCounter::new(driver, &fault_buffer)?,
            fault_buffer,
            joins_copies,
            open: Batch::default(),
            in_flight: VecDeque::new(),
            last_retired: 0,
            idle_buffers: vec![BatchBuffers::new(driver, USUAL_FAULT_WORDS)?],
            watches: Watches::default(),
            faults: FaultLog::default(),
            printer: Printer::default(),
            profiles: Profiles::default(),
        })
    }

    pub fn start_profile(&mut self, driver: &Driver) -> Result<Arc<Mutex<Tally>>> {
        self.profiles.start(driver, MAX_COMMANDS as u32)
    }

    /// Whether a run may have printed lines that the host has not seen.
    pub fn may_print(&self) -> bool {
        self.open.prints()
            || self.in_flight.iter().any(|sent| sent.batch.prints())
            || self.watches.runs().any(|run| run.program.prints())
    }

    /// Whether the open batch has nothing for the device to do.
    pub fn is_batch_empty(&self) -> bool {
        self.open.commands.is_empty() && self.open.maps.is_empty()
    }

    /// The number of the last batch that was retired, or 0.
    pub fn last_retired(&self) -> u64 {
        self.last_retired
    }

    /// The number that the open batch will have.
    pub(super) fn open_number(&self) -> u64 {
        self.last_retired + self.in_flight.len() as u64 + 1
    }

    pub fn oldest_in_flight(&self) -> Option<Arc<Submission>> {
        self.in_flight.front().map(|oldest| oldest.submission.clone())
    }

    pub fn newest_in_flight(&self) -> Option<Arc<Submission>> {
        self.in_flight.back().map(|newest| newest.submission.clone())
    }

    /// The submission of the batch with this number, unless it is retired.
    pub fn submission_in_flight(&self, batch: u64) -> Option<Arc<Submission>> {
        let index = batch.checked_sub(self.last_retired + 1)?;
        self.in_flight.get(index as usize).map(|found| found.submission.clone())
    }

    /// Frees the idle buffers but for one pair, so that submitting still needs no memory.
    pub fn trim(&mut self) {
        self.idle_buffers.truncate(1);
    }
}
