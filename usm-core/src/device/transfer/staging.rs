//! Buffers that the host maps, kept from one transfer to the next.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use wgpu::BufferUsages as Usage;

use crate::device::Context;
use crate::device::driver::{Buffer, CAN_BLOCK, Driver};
use crate::{Error, Result};

/// The words in the smallest slot and in the largest.
const LEAST: u32 = 1 << 10;
const MOST: u32 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Up,
    Down,
}

impl Way {
    /// The most bytes that are kept idle. On the way up, also the most that are in flight.
    pub const fn bytes(self) -> u64 {
        match self {
            Self::Up => 192 << 20,
            Self::Down => 256 << 20,
        }
    }
}

/// Idle buffers are mapped.
pub(in crate::device) struct Pool {
    idle: [Mutex<Vec<Buffer>>; 2],
    /// The bytes of slots that are in use on the way up.
    busy: AtomicU64,
    /// The words in the largest slot, a power of two.
    pub most: u32,
}

impl Pool {
    pub fn new(driver: &Driver) -> Arc<Self> {
        let most = (driver.limits.max_buffer_size / 4).min(MOST.into());
        Arc::new(Self { idle: Default::default(), busy: 0.into(), most: 1 << most.ilog2() })
    }

    pub fn trim(&self) {
        self.idle.iter().for_each(|idle| idle.lock().clear());
    }

    fn take(&self, way: Way, bytes: u64) -> Option<Buffer> {
        let mut idle = self.idle[way as usize].lock();
        let index = idle.iter().rposition(|buffer| buffer.size() == bytes)?;
        Some(idle.remove(index))
    }

    fn put(&self, way: Way, buffer: Buffer) {
        let mut idle = self.idle[way as usize].lock();
        idle.push(buffer);
        let mut bytes: u64 = idle.iter().map(|buffer| buffer.size()).sum();
        while bytes > way.bytes() {
            bytes -= idle.remove(0).size();
        }
    }
}

/// A staging buffer, which goes back to its pool when dropped.
pub(crate) struct Slot {
    pub buffer: Buffer,
    way: Way,
    is_mapped: AtomicBool,
    pool: Weak<Pool>,
}

impl Slot {
    pub(in crate::device) fn note_mapped(&self) {
        self.is_mapped.store(true, Ordering::Relaxed);
    }

    pub(super) fn unmap(&self, driver: &Driver) -> Result<()> {
        self.is_mapped.store(false, Ordering::Relaxed);
        driver.guard("transferring", || self.buffer.unmap())
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let Some(pool) = self.pool.upgrade() else { return };
        if self.way == Way::Up {
            pool.busy.fetch_sub(self.buffer.size(), Ordering::Relaxed);
        }
        if *self.is_mapped.get_mut() {
            pool.put(self.way, self.buffer.clone());
        }
    }
}

impl Context {
    /// A slot of at least this many words, which must be no more than the pool's `most`.
    pub(super) fn slot(&self, way: Way, words: u32) -> Result<Slot> {
        let bytes = 4 * u64::from(words.max(LEAST).next_power_of_two());
        let buffer = match self.idle_buffer(way, bytes)? {
            Some(buffer) => buffer,
            None => self.new_buffer(way, bytes)?,
        };
        if way == Way::Up {
            self.pool.busy.fetch_add(bytes, Ordering::Relaxed);
        }
        let (is_mapped, pool) = ((way == Way::Up).into(), Arc::downgrade(&self.pool));
        Ok(Slot { buffer, way, is_mapped, pool })
    }

    fn take_idle(&self, way: Way, bytes: u64) -> Result<Option<Buffer>> {
        let buffer = self.pool.take(way, bytes);
        if let (Way::Down, Some(buffer)) = (way, &buffer) {
            self.driver.guard("transferring", || buffer.unmap())?;
        }
        Ok(buffer)
    }

    fn idle_buffer(&self, way: Way, bytes: u64) -> Result<Option<Buffer>> {
        let mut buffer = self.take_idle(way, bytes)?;
        while buffer.is_none() {
            let oldest = self.harvest()?;
            buffer = self.take_idle(way, bytes)?;
            let is_full = way == Way::Up && self.pool.busy.load(Ordering::Relaxed) >= way.bytes();
            match oldest {
                Some(flight) if buffer.is_none() && is_full && CAN_BLOCK => self.land(&flight)?,
                _ => break,
            }
        }
        Ok(buffer)
    }

    fn new_buffer(&self, way: Way, bytes: u64) -> Result<Buffer> {
        let usage = match way {
            Way::Up => Usage::MAP_WRITE | Usage::COPY_SRC,
            Way::Down => Usage::MAP_READ | Usage::COPY_DST,
        };
        match self.driver.buffer(usage, bytes) {
            Err(Error::OutOfMemory { .. }) if CAN_BLOCK => self.drain()?,
            buffer => return buffer,
        }
        if let Some(buffer) = self.take_idle(way, bytes)? {
            return Ok(buffer);
        }
        // Slots of this size stay: an upload that has begun counts on getting its own back.
        self.pool.idle.iter().for_each(|idle| {
            idle.lock().retain(|buffer| buffer.size() == bytes && buffer.usage() == usage);
        });
        self.driver.buffer(usage, bytes)
    }
}
