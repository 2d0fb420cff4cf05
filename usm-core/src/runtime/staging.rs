//! Staging buffers: the memory that the host maps, on the way to a box or from one.
//!
//! Creating and first touching such a buffer costs more than filling it, so a pool keeps them from one
//! transfer to the next. Their sizes are powers of two, so that they are easy to match.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use wgpu::BufferUsages;

use super::destroy::destroy;
use super::driver::{Buffer, Driver};
use crate::Result;

/// The sizes of the smallest staging buffer and of the largest.
const MIN_WORDS: u32 = 1 << 10;
const MAX_WORDS: u32 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TransferKind {
    Upload,
    Download,
}

impl TransferKind {
    /// How much staging memory may be kept idle. For uploads, also how much may be in flight.
    pub const fn max_bytes(self) -> u64 {
        match self {
            Self::Upload => 192 << 20,
            Self::Download => 256 << 20,
        }
    }

    pub fn usage(self) -> BufferUsages {
        match self {
            Self::Upload => BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
            Self::Download => BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        }
    }
}

pub(super) struct StagingPool {
    /// For each kind of transfer, the buffers that are not in use, oldest first. All are mapped.
    idle: [Mutex<Vec<Buffer>>; 2],
    /// The size of the upload buffers that are in use.
    busy_upload_bytes: AtomicU64,
    /// The size of the largest buffer on this device, a power of two.
    pub max_words: u32,
}

impl StagingPool {
    pub fn new(driver: &Driver) -> Arc<Self> {
        let max_words = (driver.limits.max_buffer_size / 4).min(MAX_WORDS.into());
        Arc::new(Self {
            idle: Default::default(),
            busy_upload_bytes: 0.into(),
            max_words: 1 << max_words.ilog2(),
        })
    }

    /// The size of the buffer that serves for this many words.
    pub fn bytes_for(words: u32) -> u64 {
        4 * u64::from(words.max(MIN_WORDS).next_power_of_two())
    }

    /// Whether a transfer should wait for a buffer to come back, rather than create one more.
    pub fn is_exhausted(&self, kind: TransferKind) -> bool {
        kind == TransferKind::Upload
            && self.busy_upload_bytes.load(Ordering::Relaxed) >= kind.max_bytes()
    }

    /// An idle buffer in the state that its transfer starts from: mapped for an upload, and unmapped for
    /// a download.
    pub fn take(&self, driver: &Driver, kind: TransferKind, bytes: u64) -> Result<Option<Buffer>> {
        let mut idle = self.idle[kind as usize].lock();
        let Some(index) = idle.iter().rposition(|buffer| buffer.size() == bytes) else {
            return Ok(None);
        };
        let buffer = idle.remove(index);
        drop(idle);
        if kind == TransferKind::Download {
            driver.guard("transferring", || buffer.unmap())?;
        }
        Ok(Some(buffer))
    }

    fn put(&self, kind: TransferKind, buffer: Buffer) {
        let mut idle = self.idle[kind as usize].lock();
        idle.push(buffer);
        let mut bytes: u64 = idle.iter().map(|buffer| buffer.size()).sum();
        while bytes > kind.max_bytes() {
            let oldest = idle.remove(0);
            bytes -= oldest.size();
            destroy(&oldest);
        }
    }

    /// Frees the idle buffers.
    pub fn trim(&self) {
        for idle in &self.idle {
            idle.lock().drain(..).for_each(|buffer| destroy(&buffer));
        }
    }

    /// Frees the idle buffers, but for those of one kind and size.
    pub fn trim_all_but(&self, kind: TransferKind, bytes: u64) {
        for idle in &self.idle {
            idle.lock().retain(|buffer| buffer.size() == bytes && buffer.usage() == kind.usage());
        }
    }
}

impl Drop for StagingPool {
    fn drop(&mut self) {
        self.trim();
    }
}

/// A staging buffer in use. When dropped it goes back to its pool, provided that it is mapped.
pub(super) struct StagingBuffer {
    pub buffer: Buffer,
    kind: TransferKind,
    is_mapped: AtomicBool,
    pool: Weak<StagingPool>,
}

impl StagingBuffer {
    /// Starts to use a buffer that is new, or that [`StagingPool::take`] gave.
    pub fn new(pool: &Arc<StagingPool>, kind: TransferKind, buffer: Buffer) -> Self {
        let is_upload = kind == TransferKind::Upload;
        if is_upload {
            pool.busy_upload_bytes.fetch_add(buffer.size(), Ordering::Relaxed);
        }
        Self { buffer, kind, is_mapped: is_upload.into(), pool: Arc::downgrade(pool) }
    }

    pub fn note_mapped(&self) {
        self.is_mapped.store(true, Ordering::Relaxed);
    }

    pub fn unmap(&self, driver: &Driver) -> Result<()> {
        self.is_mapped.store(false, Ordering::Relaxed);
        driver.guard("transferring", || self.buffer.unmap())
    }
}

impl Drop for StagingBuffer {
    fn drop(&mut self) {
        let Some(pool) = self.pool.upgrade() else { return destroy(&self.buffer) };
        if self.kind == TransferKind::Upload {
            pool.busy_upload_bytes.fetch_sub(self.buffer.size(), Ordering::Relaxed);
        }
        if *self.is_mapped.get_mut() {
            pool.put(self.kind, self.buffer.clone());
        } else {
            destroy(&self.buffer);
        }
    }
}

/// The first words of a staging buffer, to be mapped after the batch that uses it: for the host to read
/// a download, or to fill the buffer again for a later upload.
pub(super) struct StagingMap {
    pub staging: Arc<StagingBuffer>,
    pub words: u32,
}
