//! Reading words that arrive a page at a time, so that a download need not wait for all of them or
//! hold them all at once.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

use super::{Flow, Problem};
use crate::Result;
use crate::schema::{At, Tables};

/// The pages that a reader holds beyond one for each column.
const SPARE_PAGES: usize = 8;

/// Words, and whatever keeps them alive.
#[derive(Clone)]
pub(crate) struct Page {
    words: NonNull<[u32]>,
    owner: Arc<dyn wgpu::WasmNotSendSync>,
}

// SAFETY: it is a shared slice with its owner, which is `Send + Sync` wherever there are threads.
unsafe impl Send for Page {}
// SAFETY: as above.
unsafe impl Sync for Page {}

impl Page {
    pub fn new<O: wgpu::WasmNotSendSync + 'static>(owner: Arc<O>, words: fn(&O) -> &[u32]) -> Self {
        let words = words(&owner).into();
        Self { words, owner }
    }

    #[inline]
    pub fn words(&self) -> &[u32] {
        // SAFETY: it was borrowed from the owner, which the `Arc` keeps in place and shared.
        unsafe { self.words.as_ref() }
    }

    pub fn is_held_elsewhere(&self) -> bool {
        Arc::strong_count(&self.owner) > 1
    }
}

pub(crate) trait Pages: Sync {
    /// The base 2 logarithm of the words in a page.
    fn shift(&self) -> u32;
    /// Waits for a page.
    fn page(&self, index: usize) -> Result<Page>;
}

/// A flat value to read from.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub tables: &'a Tables,
    pub pages: &'a dyn Pages,
    /// Whether a kernel may have left invalid data in it.
    pub suspect: bool,
    /// In a write-back that must lose no store: for each segment, whether it, or one that it leads
    /// to, may have been written.
    pub written: Option<&'a [bool]>,
}

impl<'a> Source<'a> {
    pub fn new(tables: &'a Tables, pages: &'a dyn Pages, suspect: bool) -> Self {
        Self { tables, pages, suspect, written: None }
    }
}

/// One thread's access to the words of a source.
pub(crate) struct Words<'a> {
    pages: &'a dyn Pages,
    shift: u32,
    table: Vec<Option<Page>>,
    held: usize,
    most_held: usize,
}

impl<'a> Words<'a> {
    pub fn new(source: Source<'a>) -> Self {
        let shift = source.pages.shift();
        Self {
            pages: source.pages,
            shift,
            table: vec![None; (u64::from(source.tables.words) >> shift) as usize + 1],
            held: 0,
            most_held: 2 * source.tables.columns().count() + SPARE_PAGES,
        }
    }

    /// The words from `address` to the end of its page, or none if that has yet to be fetched.
    #[inline(always)]
    fn at_hand(&self, address: u32) -> &[u32] {
        let offset = (u64::from(address) & ((1 << self.shift) - 1)) as usize;
        match self.table.get((u64::from(address) >> self.shift) as usize) {
            Some(Some(page)) => page.words().get(offset..).unwrap_or_default(),
            _ => &[],
        }
    }

    /// The same, after fetching the page; at least one.
    #[inline(never)]
    fn from(&mut self, address: u32) -> Flow<&[u32]> {
        if self.at_hand(address).is_empty() {
            self.fetch((u64::from(address) >> self.shift) as usize)?;
        }
        Some(self.at_hand(address)).filter(|words| !words.is_empty()).ok_or_else(outside)
    }

    #[cold]
    fn fetch(&mut self, index: usize) -> Flow {
        if self.held >= self.most_held {
            self.release();
        }
        *self.table.get_mut(index).ok_or_else(outside)? = Some(self.pages.page(index)?);
        self.held += 1;
        Ok(())
    }

    /// Lets go of every page.
    pub fn release(&mut self) {
        self.table.fill(None);
        self.held = 0;
    }

    #[inline(always)]
    pub fn word(&mut self, at: At) -> Flow<u32> {
        match self.at_hand(at.address()).first() {
            Some(word) => Ok(*word),
            None => Ok(self.from(at.address())?[0]),
        }
    }

    /// The scalar of `N` bytes at `at`.
    #[inline(always)]
    pub fn scalar<const N: usize>(&mut self, at: At) -> Flow<[u8; N]> {
        let mut bits = u64::from(self.word(at)?);
        if N < 4 {
            bits >>= at.byte % 4 * 8;
        } else if N > 4 {
            bits |= u64::from(self.word(at.plus(4))?) << 32;
        }
        Ok(std::array::from_fn(|byte| bits.to_le_bytes()[byte]))
    }

    /// Gives `visit` the `len` adjacent bytes from `at` in runs, each with its offset.
    #[inline(never)]
    pub fn runs(&mut self, at: At, len: usize, mut visit: impl FnMut(usize, &[u8])) -> Flow {
        let (mut address, mut skip, mut done) = (at.address(), at.byte as usize % 4, 0);
        while done < len {
            let words = self.from(address)?;
            let bytes = &bytemuck::cast_slice::<_, u8>(words)[skip..];
            let bytes = &bytes[..bytes.len().min(len - done)];
            visit(done, bytes);
            (address, skip, done) =
                (address.wrapping_add(words.len() as u32), 0, done + bytes.len());
        }
        Ok(())
    }

    /// Fills all of `into` with the adjacent bytes from `at`.
    #[inline(always)]
    pub fn copy(&mut self, at: At, into: &mut [MaybeUninit<u8>]) -> Flow {
        let bytes: &[u8] = bytemuck::cast_slice(self.at_hand(at.address()));
        if let Some(bytes) = bytes.get(at.byte as usize % 4..at.byte as usize % 4 + into.len()) {
            into.write_copy_of_slice(bytes);
            return Ok(());
        }
        self.runs(at, into.len(), |offset, bytes| {
            into[offset..][..bytes.len()].write_copy_of_slice(bytes);
        })
    }
}

#[cold]
fn outside() -> Box<Problem> {
    Problem::new("a link leads outside the value, so the device's copy is damaged")
}
