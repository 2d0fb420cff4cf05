//! Device memory, as one range of words that may span several buffers.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wgpu::BufferUsages;

use super::capabilities::Sizes;
use super::driver::{Buffer, Driver};
use super::opengl::Guarded;
use crate::Result;
use crate::lower::Source;

const KEPT_GROUPS: usize = 512;

/// A number that nothing else in the process has.
pub(super) fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// What must follow the life of windows.
#[derive(Default)]
pub(super) struct Tracker {
    /// Bind groups, by the numbers of their pipeline and windows. Each keeps its buffers alive, so a
    /// window takes its groups with it.
    groups: Mutex<FxHashMap<SmallVec<[u64; 6]>, Guarded<wgpu::BindGroup>>>,
    /// The bytes of windows that were dropped. They live on until the commands so far are over.
    pub dropped: AtomicU64,
}

impl Tracker {
    pub fn group(
        &self,
        pipeline: u64,
        windows: &[Arc<Window>],
        make: impl FnOnce() -> Result<wgpu::BindGroup>,
    ) -> Result<wgpu::BindGroup> {
        let key = windows.iter().map(|window| window.id).chain([pipeline]).collect();
        let mut groups = self.groups.lock();
        if let Some(group) = groups.get(&key) {
            return Ok(wgpu::BindGroup::clone(group));
        }
        if groups.len() >= KEPT_GROUPS {
            groups.clear();
        }
        let group = make()?;
        groups.insert(key, group.clone().into());
        Ok(group)
    }
}

/// One buffer, which one binding reaches.
pub(crate) struct Window {
    pub id: u64,
    pub buffer: Buffer,
    tracker: Weak<Tracker>,
    /// Cloned for each of the application's encoders that may yet run on it.
    pub(super) loan: Arc<()>,
    /// Whether the application has had a bind group of it, whose end cannot be seen.
    pub(super) given_out: AtomicBool,
}

impl Drop for Window {
    fn drop(&mut self) {
        if let Some(tracker) = self.tracker.upgrade() {
            tracker.groups.lock().retain(|key, _| !key.contains(&self.id));
            tracker.dropped.fetch_add(self.buffer.size(), Ordering::Relaxed);
        }
    }
}

#[derive(Clone)]
pub(crate) struct Storage {
    pub windows: SmallVec<[Arc<Window>; 1]>,
    /// All windows but the last hold `1 << shift` words.
    shift: u32,
    pub words: u32,
}

impl Storage {
    /// Words that are all zero.
    pub(super) fn new(
        driver: &Driver,
        sizes: &Sizes,
        tracker: &Arc<Tracker>,
        words: u32,
    ) -> Result<Self> {
        let words = words.max(1);
        let shift = if words <= sizes.binding { u32::BITS } else { sizes.shift };
        let mut usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        usage.set(BufferUsages::MAP_WRITE, sizes.mappable.is_some_and(|least| words >= least));
        let window = |first: u64| {
            Ok(Arc::new(Window {
                id: unique(),
                buffer: driver.buffer(usage, 4 * (u64::from(words) - first).min(1 << shift))?,
                tracker: Arc::downgrade(tracker),
                loan: Arc::default(),
                given_out: AtomicBool::new(false),
            }))
        };
        let count = u64::from(words).div_ceil(1 << shift);
        let windows = (0..count).map(|n| window(n << shift)).collect::<Result<_>>()?;
        Ok(Self { windows, shift, words })
    }

    /// How a kernel reaches the first `words`.
    pub fn source(&self, words: u32) -> Source {
        match u64::from(words).div_ceil(1 << self.shift) {
            ..=1 => Source::ONE_WINDOW,
            windows => Source::Buffers { windows: windows as u32, shift: self.shift },
        }
    }

    /// The window that holds `address`, and the word in it.
    pub fn find(&self, address: u32) -> (&Arc<Window>, u32) {
        let address = u64::from(address);
        (&self.windows[(address >> self.shift) as usize], (address % (1 << self.shift)) as u32)
    }

    /// Divides a range where windows end.
    pub fn pieces(&self, mut words: Range<u32>) -> impl Iterator<Item = Range<u32>> + use<> {
        let size = 1u64 << self.shift;
        std::iter::from_fn(move || {
            let end = (u64::from(words.start) + 1).next_multiple_of(size).min(words.end.into());
            let piece = std::mem::replace(&mut words.start, end as u32)..end as u32;
            (!piece.is_empty()).then_some(piece)
        })
    }

    /// The one window that holds `address`, as storage of its own, and the word in it.
    pub fn window(&self, address: u32) -> (Self, u32) {
        let (window, word) = self.find(address);
        let words = (window.buffer.size() / 4) as u32;
        (Self { windows: [window.clone()].into(), shift: u32::BITS, words }, word)
    }

    /// Whether commands of the application may yet run on it.
    pub fn is_lent(&self) -> bool {
        self.windows.iter().any(|window| {
            window.given_out.load(Ordering::Relaxed) || Arc::strong_count(&window.loan) > 1
        })
    }
}
