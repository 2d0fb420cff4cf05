//! Words that arrive a page at a time, so that a download need neither wait for all of them nor hold
//! them all at once. The runtime supplies pages and the host layer reads them; this is all that the two
//! know of each other.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::Result;
use crate::units::WordAddress;

/// A [`PageIndex`] has an entry for each `1 << BLOCK_SHIFT` words. Pages are seldom smaller than that.
const BLOCK_SHIFT: u32 = 16;

/// Words, and whatever keeps them alive: a mapped buffer, or a `Vec`.
#[derive(Clone)]
pub(crate) struct Page {
    words: NonNull<[u32]>,
    owner: Arc<dyn Send + Sync>,
}

// SAFETY: it is a shared slice with its owner, which is `Send + Sync`.
unsafe impl Send for Page {}
// SAFETY: as above.
unsafe impl Sync for Page {}

impl Page {
    pub fn new<O: Send + Sync + 'static>(owner: Arc<O>, words: fn(&O) -> &[u32]) -> Self {
        let words = words(&owner).into();
        Self { words, owner }
    }

    #[inline]
    pub fn words(&self) -> &[u32] {
        // SAFETY: it was borrowed from the owner, which the `Arc` keeps in place and shared.
        unsafe { self.words.as_ref() }
    }

    /// Whether a clone of it is alive, so that dropping this one would free nothing.
    pub fn is_in_use_elsewhere(&self) -> bool {
        Arc::strong_count(&self.owner) > 1
    }
}

/// A range of words, cut into pages of one size.
pub(crate) trait Pages: Sync {
    /// The base 2 logarithm of the words in a page.
    fn shift(&self) -> u32;
    /// A page. It blocks if the page is still on its way from the device.
    fn page(&self, index: usize) -> Result<Page>;
}

/// The words of a held page from the address `start` on, or none.
#[derive(Clone, Copy)]
struct IndexEntry {
    words: *const u32,
    start: u32,
    len: u32,
}

// SAFETY: all zeros is a null pointer and two numbers.
unsafe impl bytemuck::Zeroable for IndexEntry {}

/// The pages that one thread holds, in which it finds a word by its address in a few instructions.
pub(crate) struct PageIndex {
    entries: Vec<IndexEntry>,
    /// The entries that are not empty.
    filled: Vec<usize>,
    held: FxHashMap<usize, Page>,
}

impl PageIndex {
    /// For addresses below `words`.
    pub fn new(words: u32) -> Self {
        let entries = bytemuck::zeroed_vec((words >> BLOCK_SHIFT) as usize + 1);
        Self { entries, filled: Vec::new(), held: FxHashMap::default() }
    }

    /// The words from `address` to the end of its page. Empty unless [`Self::add`] has been given an address
    /// near it.
    #[inline(always)]
    pub fn words_from(&self, WordAddress(address): WordAddress) -> &[u32] {
        let Some(entry) = self.entries.get((address >> BLOCK_SHIFT) as usize) else { return &[] };
        let offset = address.wrapping_sub(entry.start);
        if offset >= entry.len {
            return &[];
        }
        // SAFETY: an entry that is not empty spans the words of a page in `held`.
        unsafe {
            std::slice::from_raw_parts(
                entry.words.add(offset as usize),
                (entry.len - offset) as usize,
            )
        }
    }

    /// Makes the word at `address` findable, if `pages` has it. It drops all pages first if it holds `most`.
    pub fn add(&mut self, pages: &dyn Pages, address: WordAddress, most: usize) -> Result<()> {
        let block = (address.0 >> BLOCK_SHIFT) as usize;
        if block >= self.entries.len() {
            return Ok(());
        }
        let number = u64::from(address.0) >> pages.shift();
        if !self.held.contains_key(&(number as usize)) {
            if self.held.len() >= most {
                self.clear();
            }
            self.held.insert(number as usize, pages.page(number as usize)?);
        }
        let words = self.held[&(number as usize)].words();
        if self.entries[block].len == 0 {
            self.filled.push(block);
        }
        let (start, len) = ((number << pages.shift()) as u32, words.len() as u32);
        self.entries[block] = IndexEntry { words: words.as_ptr(), start, len };
        Ok(())
    }

    /// Drops every page.
    pub fn clear(&mut self) {
        for block in self.filled.drain(..) {
            self.entries[block].len = 0;
        }
        self.held.clear();
    }
}
