//! Parts of a box, downloaded a page at a time while links are followed through deep data.
//!
//! Each level of depth would otherwise cost a round trip. The rows of a chain mostly lie side by side,
//! so a page holds many levels, and a run of pages is read ahead by as much as has been used of it.
//! A chain then takes few round trips, and downloads about twice its own size whatever the box's.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::raw_box::RawBox;
use crate::units::{WordAddress, WordRange};
use crate::{Error, Result};

const PAGE_WORDS: u32 = 256;

#[derive(Default)]
pub(super) struct PageCache {
    /// By the number of the page.
    pages: FxHashMap<u32, Vec<u32>>,
}

impl PageCache {
    pub fn word(&self, address: WordAddress) -> Option<u32> {
        let page = self.pages.get(&(address.0 / PAGE_WORDS))?;
        page.get((address.0 % PAGE_WORDS) as usize).copied()
    }

    /// The pages to download in order to have the words at these addresses.
    pub fn missing_pages(
        &self,
        raw_box: &RawBox,
        addresses: impl Iterator<Item = WordAddress>,
    ) -> Result<BTreeSet<u32>> {
        let words = raw_box.tables.words;
        let mut needed = BTreeSet::new();
        for address in addresses.filter(|&address| self.word(address).is_none()) {
            if address.0 >= words {
                return Err(Error::device("a link leads outside the value"));
            }
            needed.insert(address.0 / PAGE_WORDS);
        }
        let page_count = words.div_ceil(PAGE_WORDS);
        let wanted = needed.into_iter().flat_map(|page| self.with_read_ahead(page, page_count));
        Ok(wanted.filter(|page| !self.pages.contains_key(page)).collect())
    }

    /// Downloads these pages, in one round trip.
    pub async fn download(&mut self, raw_box: &RawBox, pages: BTreeSet<u32>) -> Result<()> {
        let words_of = |page: &u32| {
            let start = page * PAGE_WORDS;
            WordRange::new(WordAddress(start), PAGE_WORDS.min(raw_box.tables.words - start))
        };
        let mut ranges = pages.iter().map(words_of).collect();
        WordRange::merge(&mut ranges);
        let words = raw_box.download_ranges(ranges)?.to_vec().await?;
        self.pages.extend(pages.into_iter().zip(words.chunks(PAGE_WORDS as usize).map(Vec::from)));
        Ok(())
    }

    /// The page, and as many pages on each side of it as are cached on the other side.
    fn with_read_ahead(&self, page: u32, page_count: u32) -> Range<u32> {
        let is_cached = |page: &u32| self.pages.contains_key(page);
        let before = (0..page).rev().take_while(is_cached).count() as u32;
        let after = (page + 1..page_count).take_while(is_cached).count() as u32;
        page.saturating_sub(after)..(page + 1 + before).min(page_count)
    }
}
