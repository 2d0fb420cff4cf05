//! Reading words that arrive a page at a time, so that a download need neither wait for all of them
//! nor hold them all at once.
//!
//! A walk reads every column of a table side by side, each from front to back. So a reader caches
//! about two pages for each column, and when the cache is full it simply drops them all.

use std::mem::MaybeUninit;

use crate::host::{PartError, PartResult};
use crate::page::{PageIndex, Pages};
use crate::schema::{Location, PerSegment, Tables};
use crate::units::WordAddress;

/// The pages that a reader may cache beyond those for the columns.
const SPARE_PAGES: usize = 8;

/// The stored value that a download reads.
#[derive(Clone, Copy)]
pub(crate) struct RowSource<'a> {
    pub tables: &'a Tables,
    pub pages: &'a dyn Pages,
    /// Whether a kernel may have left invalid data in it.
    pub may_be_invalid: bool,
    /// Set for a write-back that must fail if it cannot deliver a kernel's store. For each segment:
    /// whether it, or one that it leads to, may have been written.
    pub written: Option<&'a PerSegment<bool>>,
    /// Whether to leave as it is a field that only goes up and has changed, since that has been reported.
    pub drops_lost_stores: bool,
}

impl<'a> RowSource<'a> {
    pub fn new(tables: &'a Tables, pages: &'a dyn Pages, may_be_invalid: bool) -> Self {
        Self { tables, pages, may_be_invalid, written: None, drops_lost_stores: false }
    }
}

/// One thread's access to the words of a source.
pub(crate) struct WordReader<'a> {
    pages: &'a dyn Pages,
    index: PageIndex,
    max_cached: usize,
}

impl<'a> WordReader<'a> {
    pub fn new(source: RowSource<'a>) -> Self {
        Self {
            pages: source.pages,
            index: PageIndex::new(source.tables.words),
            max_cached: 2 * source.tables.columns().count() + SPARE_PAGES,
        }
    }

    /// The words from `address` to the end of its page, or none if that has yet to be fetched.
    #[inline(always)]
    pub fn cached_words(&self, address: WordAddress) -> &[u32] {
        self.index.words_from(address)
    }

    /// The words from `address` to the end of its page, which is fetched if need be. There is at
    /// least one.
    #[cold]
    #[inline(never)]
    fn words_from(&mut self, address: WordAddress) -> PartResult<&[u32]> {
        if self.cached_words(address).is_empty() {
            self.index.add(self.pages, address, self.max_cached)?;
        }
        Some(self.cached_words(address))
            .filter(|words| !words.is_empty())
            .ok_or_else(link_out_of_range)
    }

    /// Drops every cached page.
    pub fn release(&mut self) {
        self.index.clear();
    }

    #[inline(always)]
    pub fn word(&mut self, at: Location) -> PartResult<u32> {
        match self.cached_words(at.address()).first() {
            Some(word) => Ok(*word),
            None => Ok(self.words_from(at.address())?[0]),
        }
    }

    /// The scalar of `N` bytes at `at`.
    #[inline(always)]
    pub fn scalar<const N: usize>(&mut self, at: Location) -> PartResult<[u8; N]> {
        let mut bits = u64::from(self.word(at)?);
        if N < 4 {
            bits >>= at.byte.byte_in_word() * 8;
        } else if N > 4 {
            bits |= u64::from(self.word(at.plus(4))?) << 32;
        }
        Ok(std::array::from_fn(|byte| bits.to_le_bytes()[byte]))
    }

    /// Gives `visit` the `len` adjacent bytes from `at` in one run for each page, with its offset.
    #[inline(never)]
    pub fn runs(
        &mut self,
        at: Location,
        len: usize,
        mut visit: impl FnMut(usize, &[u8]),
    ) -> PartResult {
        let mut address = at.address();
        let mut skip = at.byte.byte_in_word() as usize;
        let mut done = 0;
        while done < len {
            let words = self.words_from(address)?;
            let bytes = &bytemuck::cast_slice::<_, u8>(words)[skip..];
            let bytes = &bytes[..bytes.len().min(len - done)];
            visit(done, bytes);
            address = address.wrapping_add(words.len() as u32);
            skip = 0;
            done += bytes.len();
        }
        Ok(())
    }

    /// Fills all of `into` with the adjacent bytes from `at`.
    #[inline(always)]
    pub fn copy(&mut self, at: Location, into: &mut [MaybeUninit<u8>]) -> PartResult {
        let bytes: &[u8] = bytemuck::cast_slice(self.cached_words(at.address()));
        let skip = at.byte.byte_in_word() as usize;
        if let Some(bytes) = bytes.get(skip..skip + into.len()) {
            into.write_copy_of_slice(bytes);
            return Ok(());
        }
        self.runs(at, into.len(), |offset, bytes| {
            into[offset..][..bytes.len()].write_copy_of_slice(bytes);
        })
    }
}

#[cold]
fn link_out_of_range() -> Box<PartError> {
    PartError::new("a link leads outside the value, so the device's copy is damaged")
}
