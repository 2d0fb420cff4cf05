//! What all the boxes and kernels of one `Gpu` share, and the ways to submit to it and wait for it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::capabilities::{self, Sizes};
use super::driver::{CAN_BLOCK, Driver, may_block};
use super::faults::{Mark, Origin};
use super::flight::Flight;
use super::queue::Queue;
use super::run::Helpers;
use super::storage::{Storage, Tracker};
use super::transfer::Pool;
use super::watch::FaultSlot;
use super::work::{SMALL, Work};
use crate::lower::Target;
use crate::{Error, Result};

/// A dropped box lives on until its commands are over. So once this many bytes have been dropped, the
/// next allocation submits the batch.
const DROPPED_BYTES: u64 = 4 << 20;
/// It also waits, for all but the latest of such batches, while they hold more than this.
const MOST_DROPPED_BYTES: u64 = 32 << 20;
/// A thread that sleeps in the driver wakes late, so it first looks for a result for this long.
const SPIN: Duration = Duration::from_millis(1);

pub(crate) struct Context {
    pub driver: Driver,
    pub target: Target,
    pub sizes: Sizes,
    pub uploaded: AtomicU64,
    pub downloaded: AtomicU64,
    /// How often two fast paths were taken, which nothing else shows. Tests read them.
    pub rehearsed_runs: AtomicU64,
    pub direct_uploads: AtomicU64,
    pub helpers: Helpers,
    pub(super) pool: Arc<Pool>,
    tracker: Arc<Tracker>,
    queue: Mutex<Queue>,
    /// The last batch that is known to have run, for threads that must not wait for the queue's lock.
    landed: AtomicU64,
    scratch: Storage,
    /// Not where the device needs the host's cores itself.
    spins: bool,
    /// Batches that may hold dropped boxes, each with their bytes.
    dropped: Mutex<VecDeque<(Arc<Flight>, u64)>>,
}

impl Context {
    pub(super) fn new(device: wgpu::Device, queue: wgpu::Queue) -> Result<Arc<Self>> {
        let driver = Driver::new(device, queue);
        capabilities::require_compute(&driver.limits)?;
        driver.probe()?;
        let (sizes, tracker) = (Sizes::of(&driver.device), Arc::default());
        Ok(Arc::new(Self {
            target: capabilities::target(&driver.device),
            queue: Queue::new(&driver)?.into(),
            scratch: Storage::new(&driver, &sizes, &tracker, SMALL as u32)?,
            pool: Pool::new(&driver),
            spins: CAN_BLOCK && driver.device.adapter_info().device_type != wgpu::DeviceType::Cpu,
            uploaded: AtomicU64::default(),
            downloaded: AtomicU64::default(),
            rehearsed_runs: AtomicU64::default(),
            direct_uploads: AtomicU64::default(),
            helpers: Helpers::default(),
            landed: AtomicU64::default(),
            dropped: Mutex::default(),
            driver,
            sizes,
            tracker,
        }))
    }

    /// Adds `work` to the batch.
    pub fn push(&self, work: Work) -> Result<()> {
        let mut queue = self.queue.lock();
        queue.push(&self.driver, &self.tracker, work)?;
        if queue.is_due() {
            // The work stays in the batch if there is no memory to submit it with.
            match queue.flush(&self.driver) {
                Ok(_) | Err(Error::OutOfMemory { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Adds `work`, and submits the batch.
    pub fn submit(&self, work: Work) -> Result<Arc<Flight>> {
        let mut queue = self.queue.lock();
        queue.push(&self.driver, &self.tracker, work)?;
        queue.flush(&self.driver)
    }

    /// The same, for work that reads.
    pub fn submit_read(&self, work: Work) -> Result<Arc<Flight>> {
        let mut queue = self.queue.lock();
        queue.push(&self.driver, &self.tracker, work)?;
        queue.note_read();
        queue.flush(&self.driver)
    }

    /// Has the next read of a box report the faults of the application's submissions too.
    pub fn collect_faults(&self, mark: &Mark) {
        if mark.is_watched() {
            self.queue.lock().collect();
        }
    }

    /// A place for the faults of a run that the application will submit.
    pub(super) fn watch(&self, origin: Origin, shader: Option<&Arc<()>>) -> Result<FaultSlot> {
        self.queue.lock().watch(&self.driver, origin, shader)
    }

    /// Submits the batch, if there is anything in it.
    pub fn flush(&self) -> Result<()> {
        let mut queue = self.queue.lock();
        if queue.is_empty() { self.driver.check() } else { queue.flush(&self.driver).map(drop) }
    }

    /// Whether a flight and all before it are over. It never waits.
    pub fn has_landed(&self, flight: &Flight) -> Result<bool> {
        self.driver.poll(None)?;
        let Some(mut queue) = self.queue.try_lock() else { return Ok(false) };
        queue.harvest(&self.driver)?;
        Ok(queue.landed >= flight.batch)
    }

    /// Whether a call of [`land`](Self::land) has shown that a flight and all before it ran.
    pub(super) fn is_proven(&self, flight: &Flight) -> bool {
        self.landed.load(Ordering::Acquire) >= flight.batch
    }

    /// Waits until a flight and all before it are over.
    pub fn land(&self, flight: &Flight) -> Result<()> {
        for round in 0u32.. {
            let mut queue = self.queue.lock();
            queue.harvest(&self.driver)?;
            self.landed.store(queue.landed, Ordering::Release);
            if queue.landed >= flight.batch {
                break;
            }
            drop(queue);
            may_block()?;
            // After one wait, what is left is a callback that another thread is running, or a loss.
            if round > 0 {
                std::thread::yield_now();
            }
            if round % 1024 == 1023 {
                self.driver.probe()?;
            }
            self.driver.poll(flight.index.as_ref())?;
        }
        Ok(())
    }

    /// The same, for a caller who waits alone for a result.
    fn land_promptly(&self, flight: &Flight) -> Result<()> {
        if self.spins {
            let start = Instant::now();
            while !self.has_landed(flight)? && start.elapsed() < SPIN {
                std::thread::yield_now();
            }
        }
        self.land(flight)
    }

    /// Takes in what is over, and gives the oldest flight that is not.
    pub(super) fn harvest(&self) -> Result<Option<Arc<Flight>>> {
        self.driver.poll(None)?;
        let mut queue = self.queue.lock();
        queue.harvest(&self.driver)?;
        Ok(queue.oldest())
    }

    /// Whether all the work so far is over.
    pub(super) fn is_idle(&self) -> Result<bool> {
        self.driver.poll(None)?;
        let mut queue = self.queue.lock();
        queue.harvest(&self.driver)?;
        Ok(queue.is_empty() && queue.oldest().is_none())
    }

    /// Reports a fault that had marked a box by the end of `flight`.
    pub fn report(&self, mark: &Mark, flight: &Flight) -> Result<()> {
        self.land_promptly(flight)?;
        self.queue.lock().faults.report_for(mark, flight.batch)
    }

    pub(super) fn wait(&self) -> Result<()> {
        may_block()?;
        self.land_promptly(&*self.submit_read(Work { collects: true, ..Work::default() })?)?;
        self.queue.lock().faults.report_own()
    }

    pub(super) fn trim(&self) {
        let dropped = self.tracker.dropped.swap(0, Ordering::Relaxed);
        let earlier = std::mem::take(&mut *self.dropped.lock());
        if CAN_BLOCK && (dropped > 0 || !earlier.is_empty()) {
            let _lost = self.drain();
        }
        let _lost = self.harvest();
        self.queue.lock().trim();
        self.pool.trim();
    }

    /// Waits for all the work so far, which lets go of dropped boxes and of staging memory.
    pub(super) fn drain(&self) -> Result<()> {
        self.flush()?;
        let newest = self.queue.lock().newest();
        newest.map_or(Ok(()), |flight| self.land(&flight))
    }

    /// New storage of zeros. `what` names it if it is too large.
    pub fn allocate(&self, words: u64, what: impl FnOnce() -> String) -> Result<Storage> {
        self.sizes.value.check(words.saturating_mul(4), what)?;
        self.release_dropped()?;
        let attempt = || Storage::new(&self.driver, &self.sizes, &self.tracker, words as u32);
        match attempt() {
            Err(Error::OutOfMemory { .. }) if CAN_BLOCK => {
                self.drain()?;
                self.trim();
                attempt()
            }
            storage => storage,
        }
    }

    /// Keeps the memory of dropped boxes from piling up behind their commands.
    fn release_dropped(&self) -> Result<()> {
        if self.tracker.dropped.load(Ordering::Relaxed) < DROPPED_BYTES {
            return Ok(());
        }
        let bytes = self.tracker.dropped.swap(0, Ordering::Relaxed);
        self.flush()?;
        let oldest = self.harvest()?.map_or(u64::MAX, |flight| flight.batch);
        let newest = self.queue.lock().newest();
        let mut dropped = self.dropped.lock();
        dropped.retain(|(flight, _)| flight.batch >= oldest);
        dropped.extend(newest.map(|flight| (flight, bytes)));
        let mut awaited = None;
        while dropped.len() > 1 && dropped.iter().map(|one| one.1).sum::<u64>() > MOST_DROPPED_BYTES
        {
            awaited = dropped.pop_front();
        }
        drop(dropped);
        awaited.filter(|_| CAN_BLOCK).map_or(Ok(()), |(flight, _)| self.land(&flight))
    }

    /// Storage with any contents. If it is `SMALL`, it is the caller's for one `Work` alone.
    pub fn temporary(&self, words: u64) -> Result<Storage> {
        match words <= SMALL as u64 {
            true => Ok(self.scratch.clone()),
            false => self.allocate(words, || "the view selects too much".into()),
        }
    }

    /// Fails unless `other` is this one.
    pub fn owns(&self, other: &Self) -> Result<()> {
        let refusal = "the box belongs to another `Gpu`; download it and upload it to this one";
        if std::ptr::eq(self, other) { Ok(()) } else { Err(Error::usage(refusal)) }
    }
}
