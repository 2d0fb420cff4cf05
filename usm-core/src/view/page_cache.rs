//! Parts of a box, fetched a page at a time while links are followed through deep data.
//!
//! Each level of depth would otherwise cost a round trip. The rows of a chain mostly lie side by side,
//! so a page holds many levels, and a run of pages is read ahead by as much as has been used of it.
//! A chain then takes few round trips, and fetches about twice its own size whatever the box's.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::device::{Download, Held, When, Work};
use crate::{Error, Result};

/// The words in a page.
const PAGE: u32 = 256;

#[derive(Default)]
pub(super) struct PageCache(FxHashMap<u32, Vec<u32>>);

impl PageCache {
    pub fn word(&self, address: u32) -> Option<u32> {
        self.0.get(&(address / PAGE))?.get((address % PAGE) as usize).copied()
    }

    /// Fetches the pages that hold these addresses, in one round trip.
    pub fn fetch(&mut self, held: &Held, addresses: impl Iterator<Item = u32>) -> Result<()> {
        let words = held.tables.words;
        let mut missing = BTreeSet::new();
        for address in addresses.filter(|&address| self.word(address).is_none()) {
            if address >= words {
                return Err(Error::device("a link leads outside the value"));
            }
            missing.insert(address / PAGE);
        }
        let last = words.div_ceil(PAGE);
        let wanted = missing.into_iter().flat_map(|page| self.with_read_ahead(page, last));
        let wanted: BTreeSet<u32> = wanted.filter(|page| !self.0.contains_key(page)).collect();

        let span = |page: u32| page * PAGE..(page * PAGE).saturating_add(PAGE).min(words);
        let mut ranges: Vec<Range<u32>> = Vec::new();
        for &page in &wanted {
            match ranges.last_mut() {
                Some(range) if range.end == span(page).start => range.end = span(page).end,
                _ => ranges.push(span(page)),
            }
        }
        let all = 0..ranges.iter().map(|range| range.len() as u32).sum();
        let from = (&held.storage, ranges);
        let download = Download::start(&held.context, Work::default(), from, &[all], When::Needed)?;
        let fetched = download.to_vec()?;
        self.0.extend(wanted.into_iter().zip(fetched.chunks(PAGE as usize).map(Vec::from)));
        Ok(())
    }

    /// The page, and as many on either side as are cached on the other.
    fn with_read_ahead(&self, page: u32, end: u32) -> Range<u32> {
        let is_cached = |page: &u32| self.0.contains_key(page);
        let before = (0..page).rev().take_while(is_cached).count() as u32;
        let after = (page + 1..end).take_while(is_cached).count() as u32;
        page.saturating_sub(after)..(page + 1 + before).min(end)
    }
}
