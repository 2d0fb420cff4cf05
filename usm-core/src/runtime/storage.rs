//! Device memory, as one range of words that may span several buffers.
//!
//! A device limits how much one binding reaches, often to far less than its memory. So a large
//! [`Storage`] is split into *windows*, each a buffer of its own. Their size is a power of two, so that
//! a kernel finds the window of an address with a shift:
//!
//! ```text
//! shift 4, 40 words:   | window 0: 0..16 | window 1: 16..32 | window 2: 32..40 |
//! address 35 is word 3 of window 2
//! ```

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wgpu::BufferUsages;

use super::capabilities::Sizes;
use super::destroy::Destroyer;
use super::driver::{Buffer, Driver};
use super::opengl::Guarded;
use crate::Result;
use crate::compiler::MemorySource;
use crate::units::{WordAddress, WordRange};

/// The cache of bind groups is emptied when it reaches this size.
const MAX_CACHED_BIND_GROUPS: usize = 512;

/// Random reads of a smaller buffer are no faster if its memory is [dedicated](super::dedicated).
pub(super) const MIN_DEDICATED_BYTES: u64 = 8 << 20;

/// The `shift` of a storage with one window: every address is below `1 << 32`.
const ONE_WINDOW_SHIFT: u32 = u32::BITS;

/// A number that no other window or pipeline in the process has.
pub(super) fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// The state of a context that must change when one of its windows is dropped.
#[derive(Default)]
pub(crate) struct WindowRegistry {
    /// Cached bind groups, by the ids of their windows and pipeline. A bind group keeps its buffers
    /// alive, so a window removes its own from here when it is dropped.
    bind_groups: Mutex<FxHashMap<SmallVec<[u64; 6]>, Guarded<wgpu::BindGroup>>>,
    /// The size of the windows that were dropped since this was last reset. wgpu frees them only once
    /// the commands that use them have run.
    pub dropped_bytes: AtomicU64,
    /// In a browser, has the open batch submitted soon, once it is all that keeps a window's memory.
    pub(super) on_held_drop: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

impl WindowRegistry {
    /// The cached bind group of a pipeline on these windows, or else the one that `create` makes.
    pub fn bind_group(
        &self,
        pipeline_id: u64,
        windows: &[Arc<Window>],
        create: impl FnOnce() -> Result<wgpu::BindGroup>,
    ) -> Result<wgpu::BindGroup> {
        let key = windows.iter().map(|window| window.id).chain([pipeline_id]).collect();
        let mut cache = self.bind_groups.lock();
        if let Some(bind_group) = cache.get(&key) {
            return Ok(wgpu::BindGroup::clone(bind_group));
        }
        if cache.len() >= MAX_CACHED_BIND_GROUPS {
            cache.clear();
        }
        let bind_group = create()?;
        cache.insert(key, bind_group.clone().into());
        Ok(bind_group)
    }
}

/// One buffer of a storage, small enough for one binding.
pub(crate) struct Window {
    id: u64,
    pub buffer: Buffer,
    pub(super) destroyer: Option<Arc<Destroyer>>,
    is_dedicated: bool,
    registry: Weak<WindowRegistry>,
    /// Has one clone for each of the application's encoders that may yet use the buffer.
    loans: Arc<()>,
    is_lent_for_good: AtomicBool,
}

impl Window {
    /// Keeps the window lent for as long as the token lives.
    pub(super) fn loan_token(&self) -> Arc<()> {
        self.loans.clone()
    }

    /// Notes that the application has a bind group of the window. wgpu never reports that a bind group
    /// was dropped, so this loan has no end.
    pub fn lend_for_good(&self) {
        self.is_lent_for_good.store(true, Ordering::Relaxed);
        self.destroyer.iter().for_each(|destroyer| destroyer.spare());
    }

    fn is_lent(&self) -> bool {
        self.is_lent_for_good.load(Ordering::Relaxed) || Arc::strong_count(&self.loans) > 1
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        if let Some(registry) = self.registry.upgrade() {
            registry.bind_groups.lock().retain(|key, _| !key.contains(&self.id));
            registry.dropped_bytes.fetch_add(self.buffer.size(), Ordering::Relaxed);
            if self.destroyer.as_ref().is_some_and(|it| Arc::strong_count(it) > 1)
                && let Some(flush_soon) = registry.on_held_drop.get()
            {
                flush_soon();
            }
        }
    }
}

/// A word in one of wgpu's buffers.
pub(super) struct BufferPosition {
    pub buffer: wgpu::Buffer,
    pub word: u64,
}

impl BufferPosition {
    pub fn new(buffer: &wgpu::Buffer, word: u64) -> Self {
        Self { buffer: buffer.clone(), word }
    }
}

/// How kernels will read a [`Storage`], which decides what memory it gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AccessPattern {
    /// Anywhere, as they read a box.
    Random,
    /// From start to end, as they read usm's own tables and temporaries.
    Sequential,
}

/// A range of words on the device. Clones share the memory.
#[derive(Clone)]
pub(crate) struct Storage {
    pub windows: SmallVec<[Arc<Window>; 1]>,
    /// All windows but the last hold `1 << shift` words.
    shift: u32,
    pub words: u32,
}

impl Storage {
    /// Allocates words that are all zero, but for those of its [dedicated
    /// windows](Self::dedicated_ranges).
    pub(super) fn new(
        driver: &Driver,
        sizes: &Sizes,
        registry: &Arc<WindowRegistry>,
        words: u32,
        pattern: AccessPattern,
    ) -> Result<Self> {
        let words = words.max(1);
        let shift = if words <= sizes.binding { ONE_WINDOW_SHIFT } else { sizes.shift };
        let mut usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let is_mappable = sizes.min_mappable.is_some_and(|min| words >= min);
        usage.set(BufferUsages::MAP_WRITE, is_mappable);
        let window_from = |first_word: u64| {
            let bytes = 4 * (u64::from(words) - first_word).min(1 << shift);
            let gains = pattern == AccessPattern::Random && bytes >= MIN_DEDICATED_BYTES;
            let dedicated =
                if gains && !is_mappable { driver.dedicated_buffer(bytes)? } else { None };
            let is_dedicated = dedicated.is_some();
            let buffer = dedicated.map_or_else(|| driver.buffer(usage, bytes), Ok)?;
            Ok(Arc::new(Window {
                id: unique_id(),
                is_dedicated,
                destroyer: Destroyer::of(&buffer),
                buffer,
                registry: Arc::downgrade(registry),
                loans: Arc::default(),
                is_lent_for_good: AtomicBool::new(false),
            }))
        };
        let count = u64::from(words).div_ceil(1 << shift);
        let windows = (0..count).map(|n| window_from(n << shift)).collect::<Result<_>>()?;
        Ok(Self { windows, shift, words })
    }

    /// The words of its [dedicated](super::dedicated) windows, which wgpu does not zero.
    pub(super) fn dedicated_ranges(&self) -> impl Iterator<Item = WordRange> {
        let pieces = self.pieces(WordRange::first(self.words));
        pieces.filter(|piece| self.window_of(piece.start).is_dedicated)
    }

    /// How a kernel must be compiled to reach the first `words`.
    pub fn source(&self, words: u32) -> MemorySource {
        match u64::from(words).div_ceil(1 << self.shift) {
            ..=1 => MemorySource::ONE_WINDOW,
            windows => MemorySource::Buffers { windows: windows as u32, shift: self.shift },
        }
    }

    /// Splits a range where windows end, so that each piece lies in one buffer.
    pub fn pieces(&self, mut range: WordRange) -> impl Iterator<Item = WordRange> + use<> {
        let window_words = 1u64 << self.shift;
        std::iter::from_fn(move || {
            if range.start >= range.end {
                return None;
            }
            let window_end = (u64::from(range.start.0) + 1).next_multiple_of(window_words);
            let end = WordAddress(window_end.min(range.end.0.into()) as u32);
            let piece = WordRange { start: range.start, end };
            range.start = end;
            Some(piece)
        })
    }

    pub(super) fn window_of(&self, address: WordAddress) -> &Arc<Window> {
        &self.windows[(u64::from(address.0) >> self.shift) as usize]
    }

    fn word_in_window(&self, address: WordAddress) -> u64 {
        u64::from(address.0) % (1 << self.shift)
    }

    /// Where `address` lies, for a command of wgpu's.
    pub(super) fn position(&self, address: WordAddress) -> BufferPosition {
        BufferPosition::new(&self.window_of(address).buffer, self.word_in_window(address))
    }

    /// The window that holds `address` as a storage of its own, and the same word's address in that.
    pub fn window(&self, address: WordAddress) -> (Self, WordAddress) {
        let window = self.window_of(address);
        let words = (window.buffer.size() / 4) as u32;
        let storage = Self { windows: [window.clone()].into(), shift: ONE_WINDOW_SHIFT, words };
        (storage, WordAddress(self.word_in_window(address) as u32))
    }

    /// Whether the two start with the same window.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.windows[0], &other.windows[0])
    }

    /// Whether nothing else holds any of it, the application included.
    pub(super) fn is_unique(&self) -> bool {
        self.windows.iter().all(|window| Arc::strong_count(window) == 1) && !self.is_lent()
    }

    /// Whether the application's commands may yet use it. If so, it must not be reused for another value.
    pub fn is_lent(&self) -> bool {
        self.windows.iter().any(|window| window.is_lent())
    }
}
