//! The data of the cases, and how each kind of it is laid out in columns by hand.

pub mod forest;
pub mod graph;
pub mod lists;

use std::borrow::Cow;
use std::cell::{Cell, Ref, RefCell, RefMut};
use std::ops::DerefMut;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use usm_core::DeviceDeep;

/// Takes the columns of 4-byte words that hand-written code makes of a value.
pub trait Sink {
    /// Whether to prefetch the lists that are about to be read.
    const PREFETCHES_LISTS: bool = false;
    /// Whether to prefetch the memory after a tree's node, where later nodes are likely to be.
    const PREFETCHES_NODES: bool = false;

    /// How many words the column holds so far.
    fn position(&self, column: usize) -> usize;
    /// Appends words that are computed one by one.
    fn words(&mut self, column: usize, words: impl ExactSizeIterator<Item = u32>);
    /// Appends words that lie side by side.
    fn run(&mut self, column: usize, words: &[u32]);
}

/// Asks the cache for the line that lies `offset` bytes past `pointer`.
#[inline(always)]
#[allow(unsafe_code, reason = "stable Rust has no safe prefetch")]
fn prefetch<T>(pointer: *const T, offset: usize) {
    let _address = pointer.cast::<i8>().wrapping_add(offset);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch may name any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
    }
}

/// An element of the outermost list of a value.
pub trait Item: Default + Send + Sync {
    /// How many columns it takes. The last holds one word for each item.
    const COLUMNS: usize;

    /// Appends `items` to the columns.
    fn write(items: &[Self], sink: &mut impl Sink);

    /// Overwrites `items` with those from `first` on, reusing their allocations.
    fn read<const PREFETCHES: bool>(items: &mut [Self], first: usize, columns: &[&[u32]]);

    /// Sets every number to `word`, as fast as it can.
    fn fill(items: &mut [Self], word: u32);

    /// Visits every number, and a copy of every length.
    fn visit(&mut self, visitor: &mut impl FnMut(&mut u32));

    /// The columns, pushed into growing `Vec`s on one thread.
    fn columns(items: &[Self]) -> Vec<Cow<'_, [u32]>> {
        let mut columns = vec![Vec::new(); Self::COLUMNS];
        // In pieces, so that each item is fetched from memory once.
        for piece in items.chunks(1024) {
            Self::write(piece, &mut columns);
        }
        columns.into_iter().map(Cow::Owned).collect()
    }
}

impl Sink for Vec<Vec<u32>> {
    fn position(&self, column: usize) -> usize {
        self[column].len()
    }

    fn words(&mut self, column: usize, words: impl ExactSizeIterator<Item = u32>) {
        self[column].extend(words);
    }

    fn run(&mut self, column: usize, words: &[u32]) {
        self[column].extend_from_slice(words);
    }
}

/// No item has more columns.
pub const MOST_COLUMNS: usize = 8;

/// The length of each column.
pub type Counts = [usize; MOST_COLUMNS];

impl Sink for Counts {
    const PREFETCHES_NODES: bool = true;

    fn position(&self, column: usize) -> usize {
        self[column]
    }

    fn words(&mut self, column: usize, words: impl ExactSizeIterator<Item = u32>) {
        self[column] += words.len();
    }

    fn run(&mut self, column: usize, words: &[u32]) {
        self[column] += words.len();
    }
}

/// How long the columns of `items` are.
pub fn count<T: Item>(items: &[T]) -> Counts {
    let mut counts = Counts::default();
    T::write(items, &mut counts);
    counts
}

/// The bytes in the columns of `items`.
pub fn flat_bytes<T: Item>(items: &[T]) -> u64 {
    let words = |piece| count(piece).iter().sum::<usize>() as u64;
    4 * items.par_chunks(8192).map(words).sum::<u64>()
}

/// The items that one thread takes at a time, of `len` that fill `bytes`: enough chunks to balance the
/// threads, each small enough for the second-level cache.
pub fn chunk_len(len: usize, bytes: u64) -> usize {
    let threads = rayon::current_num_threads() as u64;
    let chunk_bytes = (bytes / (8 * threads)).clamp(64 << 10, 704 << 10);
    (len as u64 * chunk_bytes).div_ceil(bytes) as usize
}

/// A checksum that does not depend on the order of the words.
pub fn wrapping_sum(words: &[u32]) -> u32 {
    words.iter().fold(0, |sum, &word| sum.wrapping_add(word))
}

/// A hash of every number and length, and of their order.
pub fn digest<T: Item>(items: &mut [T]) -> u64 {
    let hash = |(index, item): (usize, &mut T)| {
        let mut hash = index as u64;
        item.visit(&mut |word| {
            hash = (hash.rotate_left(29) ^ u64::from(*word)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        });
        hash ^ (hash >> 32)
    };
    let hashes = items.par_iter_mut().with_min_len(64).enumerate().map(hash);
    hashes.reduce(|| 0, u64::wrapping_add)
}

/// What every number of a spoiled value is.
pub const SPOILED: u32 = 0x5eed_5eed;

/// Overwrites every number, and keeps the shape.
fn spoil<T: Item>(items: &mut [T]) {
    let items = items.par_iter_mut().with_min_len(64);
    items.for_each(|item| item.visit(&mut |word| *word = SPOILED));
}

/// A whole value: a list of items, or a struct around one.
pub trait Root: DeviceDeep + Default + DerefMut<Target = [Self::Item]> + 'static {
    /// The element of the list.
    type Item: Item;
}

impl<T: Item + DeviceDeep + 'static> Root for Vec<T> {
    type Item = T;
}

/// The value that the contenders of a suite share. They download into it too, so it is held once.
pub struct Subject<R> {
    value: RefCell<R>,
    make: Box<dyn Fn() -> R>,
    spoiled: Cell<bool>,
    digest: u64,
    /// What the value is, in words.
    pub about: String,
    /// Its size in hand-written columns.
    pub bytes: u64,
}

impl<R: Root> Subject<R> {
    /// `make` gives the same value each time.
    pub fn new(about: String, make: impl Fn() -> R + 'static) -> Self {
        let mut value = make();
        Self {
            about,
            bytes: flat_bytes(&value),
            digest: digest(&mut value),
            value: RefCell::new(value),
            make: Box::new(make),
            spoiled: Cell::new(false),
        }
    }

    /// The value, made again if a contender failed to restore it.
    pub fn get(&self) -> Ref<'_, R> {
        if self.spoiled.replace(false) {
            self.value.replace((self.make)());
        }
        self.value.borrow()
    }

    /// The value as the target of a download.
    pub fn target(&self) -> RefMut<'_, R> {
        self.value.borrow_mut()
    }

    /// The value, for work that leaves it wrong.
    pub fn target_to_spoil(&self) -> RefMut<'_, R> {
        self.spoiled.set(true);
        self.target()
    }

    /// Overwrites the numbers, for a download to restore.
    pub fn spoil(&self) {
        spoil(&mut self.target_to_spoil());
    }

    /// Shows `work` another value of the same size: this one, backwards.
    pub fn backwards(&self, work: impl FnOnce(&R) -> Result<()>) -> Result<()> {
        let was_spoiled = self.spoiled.replace(true);
        let mut value = self.target();
        value.reverse();
        work(&value)?;
        value.reverse();
        self.spoiled.set(was_spoiled);
        Ok(())
    }

    /// Checks that a download has restored the value.
    pub fn check(&self) -> Result<()> {
        self.check_copy(&mut self.target())?;
        self.spoiled.set(false);
        Ok(())
    }

    /// Checks that `download` restores a spoiled value.
    pub fn check_download(&self, download: impl FnOnce(&mut R) -> Result<()>) -> Result<()> {
        self.spoil();
        download(&mut self.target())?;
        self.check()
    }

    /// Checks that `copy` equals the value.
    pub fn check_copy(&self, copy: &mut [R::Item]) -> Result<()> {
        ensure!(digest(copy) == self.digest, "the value came back changed");
        Ok(())
    }
}
