//! What all the boxes and kernels of one `Gpu` share, and the ways to hand it work.
//!
//! Its other methods are in [`allocate`](super::allocate), [`workspace`](super::workspace), [`wait`](super::wait),
//! [`record`](super::record) and [`transfer`](super::transfer).

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::answers::spawn;
use super::capabilities::{self, Sizes};
use super::driver::{Buffer, Driver};
use super::faults::{BoxId, RunInfo};
use super::pipeline::{CompiledKernel, OwnKernelKey};
use super::profile::Tally;
use super::queue::Queue;
use super::staging::StagingPool;
use super::storage::{AccessPattern, Storage, WindowRegistry};
use super::submission::Submission;
use super::watch::FaultSlot;
use super::work::{MAX_INLINE_WORDS, Work};
use super::workspace::Workspaces;
use crate::compiler::{Optimisations, Program, Target};
use crate::{Error, Result};

/// Totals since the context was made.
#[derive(Default)]
pub(crate) struct Counters {
    /// Bytes sent to the device.
    pub uploaded: AtomicU64,
    /// Bytes fetched from it.
    pub downloaded: AtomicU64,
    /// Runs that had a bounds pre-pass. Results do not show a fast path, so tests read this.
    pub prepass_runs: AtomicU64,
    /// Uploads that were written straight into their box. For tests too.
    pub direct_uploads: AtomicU64,
}

/// The memory of dropped boxes, which is not free until a submission has run.
pub(super) struct PendingFree {
    pub submission: Arc<Submission>,
    pub bytes: u64,
}

pub(crate) struct Context {
    pub driver: Driver,
    /// What kernels are compiled for.
    pub target: Target,
    pub sizes: Sizes,
    /// Whether the device is the host's own cores.
    pub is_software: bool,
    pub counters: Counters,
    own_kernels: Mutex<FxHashMap<OwnKernelKey, Arc<CompiledKernel>>>,

    pub(super) this: Weak<Self>,
    pub(super) queue: Mutex<Queue>,
    /// A copy of the queue's last retired batch, for reading without its lock. It may lag behind.
    pub(super) last_retired: AtomicU64,
    /// Held by the one thread that is busy-polling.
    pub(super) polling: Mutex<()>,

    pub(super) windows: Arc<WindowRegistry>,
    pub(super) staging: Arc<StagingPool>,
    /// Serves for every small [temporary](Self::temporary).
    pub(super) scratch: Storage,
    pub(super) workspaces: Mutex<Workspaces>,
    /// See [`super::indirect`]. It is made on first use, since not every device can have one.
    pub(super) indirect_buffer: Mutex<Option<Buffer>>,
    /// Oldest first.
    pub(super) pending_frees: Mutex<VecDeque<PendingFree>>,
}

impl Context {
    /// Fails if the device is lost, or cannot run usm's kernels.
    pub fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        optimisations: Optimisations,
    ) -> Result<Arc<Self>> {
        let driver = Driver::new(device, queue);
        capabilities::require_compute(&driver.limits)?;
        driver.probe()?;
        let sizes = Sizes::of(&driver.device);
        let windows = Arc::<WindowRegistry>::default();
        let scratch_words = MAX_INLINE_WORDS as u32;
        let scratch =
            Storage::new(&driver, &sizes, &windows, scratch_words, AccessPattern::Sequential)?;
        let joins_copies = optimisations.contains(Optimisations::JOINED_COPIES);
        let is_software = driver.device.adapter_info().device_type == wgpu::DeviceType::Cpu;
        let queue = Queue::new(&driver, joins_copies)?.into();
        let context = Arc::new_cyclic(|this| Self {
            this: this.clone(),
            target: capabilities::target(&driver.device, optimisations),
            counters: Counters::default(),
            own_kernels: Mutex::default(),
            queue,
            last_retired: AtomicU64::default(),
            is_software,
            polling: Mutex::default(),
            staging: StagingPool::new(&driver),
            scratch,
            workspaces: Mutex::default(),
            indirect_buffer: Mutex::default(),
            pending_frees: Mutex::default(),
            driver,
            sizes,
            windows,
        });
        let this = context.this.clone();
        context.windows.on_held_drop.get_or_init(|| {
            // The window may be dropped while the queue is locked. An error would come from the next call.
            Box::new(move || {
                let this = this.clone();
                spawn(async move { drop(this.upgrade().map(|context| context.flush())) });
            })
        });
        Ok(context)
    }

    /// Fails unless `other`, the context of some box, is this one.
    pub fn owns(&self, other: &Self) -> Result<()> {
        let refusal = "the box belongs to another `Gpu`; download it and upload it to this one";
        if std::ptr::eq(self, other) { Ok(()) } else { Err(Error::usage(refusal)) }
    }

    /// One of usm's own kernels, which `compile` makes on its first use.
    pub fn own_kernel(
        &self,
        key: OwnKernelKey,
        compile: impl FnOnce() -> Result<Program>,
    ) -> Result<Arc<CompiledKernel>> {
        if let Some(kernel) = self.own_kernels.lock().get(&key) {
            return Ok(kernel.clone());
        }
        // Compiling is slow, so the lock is not held. If two threads race, the first result is kept.
        let kernel = Arc::new(CompiledKernel::new(compile()?));
        Ok(self.own_kernels.lock().entry(key).or_insert(kernel).clone())
    }

    /// Adds `work` to the open batch, and submits that if it now holds enough to keep the device busy.
    pub fn push(&self, work: Work) -> Result<()> {
        let mut queue = self.queue.lock();
        queue.push(&self.driver, &self.windows, work)?;
        if !queue.is_worth_submitting() {
            return Ok(());
        }
        match queue.submit(&self.driver) {
            // The work stays in the batch if there is no memory to submit it with.
            Ok(_) | Err(Error::OutOfMemory { .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Adds `work` to the open batch, and submits that.
    pub(super) fn submit(&self, work: Work) -> Result<Arc<Submission>> {
        let mut queue = self.queue.lock();
        queue.push(&self.driver, &self.windows, work)?;
        queue.submit(&self.driver)
    }

    /// As [`submit`](Self::submit), for a read or a wait, which may report a fault. A fault that happens
    /// again after it counts as a new one.
    pub(super) fn submit_read(&self, work: Work) -> Result<Arc<Submission>> {
        let mut queue = self.queue.lock();
        queue.push(&self.driver, &self.windows, work)?;
        queue.note_read();
        queue.submit(&self.driver)
    }

    /// Submits the open batch, if there is anything in it.
    pub fn flush(&self) -> Result<()> {
        let mut queue = self.queue.lock();
        if queue.is_batch_empty() {
            return self.driver.check();
        }
        queue.submit(&self.driver)?;
        Ok(())
    }

    /// Makes the next read of a box report the faults of runs that the application submitted, too.
    pub fn collect_faults(&self, id: &BoxId) {
        if id.is_watched() {
            self.queue.lock().collect_faults();
        }
    }

    /// Starts to count and time runs. See [`super::profile`].
    pub fn start_profile(&self) -> Result<Arc<Mutex<Tally>>> {
        self.queue.lock().start_profile(&self.driver)
    }

    /// A place for the faults of a run that the application will submit. For a shader's bind group,
    /// `shader` is a token that lives as long as the shader.
    pub fn watch(&self, run: RunInfo, shader: Option<&Arc<()>>) -> Result<FaultSlot> {
        self.queue.lock().watch(&self.driver, run, shader)
    }
}
