//! The faults of runs that the application submits: those of `record`, and of a shader's bind groups.
//!
//! usm cannot know when such a run happens, so each origin is given a *watch*: four words that stay
//! in place until nothing can run again. A batch that uses a watched box starts by *collecting* them
//! all, which takes one copy for each page of watches. Other batches pay nothing.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use wgpu::BufferUsages;

use super::driver::{Buffer, Driver};
use super::faults::{Faults, Origin};
use crate::Result;

/// The watches in one buffer. A place is never used again, since a bind group may outlive its watch.
const PAGE: usize = 1024;

struct Watch {
    origin: Origin,
    /// Alive while a run may yet fault.
    in_use: Weak<()>,
    /// Set by `Shader::bind_group`. wgpu never reports that a bind group was dropped, so it is watched
    /// until its boxes or its shader are.
    is_bound: bool,
}

impl Watch {
    fn is_over(&self) -> bool {
        self.in_use.strong_count() == 0 || self.is_bound && self.origin.is_orphaned()
    }
}

struct Page {
    buffer: Buffer,
    watches: Vec<Option<Watch>>,
}

/// The number of a page, and of a watch in it.
type Position = (u64, usize);

/// Where a run reports its fault.
pub(super) struct FaultSlot {
    pub buffer: Buffer,
    pub word: u32,
    /// Keeps the watch going.
    pub token: Arc<()>,
}

/// What one batch collects.
#[derive(Default)]
pub(super) struct Collection {
    /// Each page, with its number of watches.
    pages: Vec<(u64, usize)>,
    /// The watches for which it is the last.
    ended: Vec<Position>,
}

impl Collection {
    pub fn words(&self) -> u32 {
        self.pages.iter().map(|(_, len)| 4 * *len as u32).sum()
    }
}

#[derive(Default)]
pub(super) struct Watches {
    pages: BTreeMap<u64, Page>,
    next_page: u64,
    /// The watches that have not ended.
    active: FxHashMap<Origin, Position>,
}

impl Watches {
    /// The slot for the runs of `origin`. A bind group brings its shader's token.
    pub fn watch(
        &mut self,
        driver: &Driver,
        origin: Origin,
        shader: Option<&Arc<()>>,
    ) -> Result<FaultSlot> {
        let position = match self.active.get(&origin) {
            Some(&position) => position,
            None => self.add(driver, origin, shader.is_some())?,
        };
        let page = self.pages.get_mut(&position.0).expect("an active watch has a page");
        let watch = page.watches[position.1].as_mut().expect("an active watch is on its page");
        let token = watch.in_use.upgrade().or_else(|| shader.cloned()).unwrap_or_default();
        watch.in_use = Arc::downgrade(&token);
        Ok(FaultSlot { buffer: page.buffer.clone(), word: 4 * position.1 as u32, token })
    }

    fn add(&mut self, driver: &Driver, origin: Origin, is_bound: bool) -> Result<Position> {
        let newest = self.next_page.wrapping_sub(1);
        if self.pages.get(&newest).is_none_or(|page| page.watches.len() == PAGE) {
            let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
            let buffer = driver.buffer(usage, 16 * PAGE as u64)?;
            self.pages.insert(self.next_page, Page { buffer, watches: Vec::new() });
            self.next_page += 1;
        }
        let number = self.next_page - 1;
        let watches = &mut self.pages.get_mut(&number).expect("it was just found or made").watches;
        let position = (number, watches.len());
        origin.set_watched();
        self.active.insert(origin.clone(), position);
        watches.push(Some(Watch { origin, in_use: Weak::new(), is_bound }));
        Ok(position)
    }

    /// The runs that may yet pass on a fault.
    pub fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.pages.values().flat_map(|page| &page.watches).flatten().map(|watch| &watch.origin)
    }

    /// The most words that a collection would take.
    pub fn words(&self) -> u32 {
        self.pages.values().map(|page| 4 * page.watches.len() as u32).sum()
    }

    /// Starts a collection, and ends the watches that nothing can write again.
    pub fn collect(&mut self) -> Collection {
        let mut collection = Collection::default();
        if self.active.is_empty() {
            return collection;
        }
        let pages = &self.pages;
        collection.pages =
            pages.iter().map(|(&number, page)| (number, page.watches.len())).collect();
        self.active.retain(|_, &mut (page, n)| {
            let is_over = pages[&page].watches[n].as_ref().is_none_or(Watch::is_over);
            collection.ended.extend(is_over.then_some((page, n)));
            !is_over
        });
        collection
    }

    /// Records the commands that move the watched words to `to`, from its word `first` on.
    pub fn encode(
        &self,
        collection: &Collection,
        encoder: &mut wgpu::CommandEncoder,
        (to, first): (&wgpu::Buffer, u32),
    ) {
        let mut offset = 4 * u64::from(first);
        for (page, len) in &collection.pages {
            let (buffer, bytes) = (&self.pages[page].buffer, 16 * *len as u64);
            encoder.copy_buffer_to_buffer(buffer, 0, to, offset, bytes);
            encoder.clear_buffer(buffer, 0, Some(bytes));
            offset += bytes;
        }
    }

    /// Takes in the words of a collection that has arrived.
    pub fn finish(
        &mut self,
        collection: Collection,
        words: &[u32],
        faults: &mut Faults,
        batch: u64,
    ) {
        let watches = collection.pages.iter().flat_map(|(page, len)| {
            let watches = self.pages.get(page).map(|page| &page.watches);
            (0..*len).map(move |n| watches.and_then(|watches| watches[n].as_ref()))
        });
        for (watch, words) in watches.clone().zip(words.as_chunks().0) {
            watch.into_iter().for_each(|watch| faults.add(&watch.origin, *words, batch));
        }
        faults.follow_all(watches.flatten().map(|watch| &watch.origin), batch);

        for (number, n) in collection.ended {
            let page = self.pages.get_mut(&number).expect("a page lasts as long as its watches");
            page.watches[n] = None;
        }
        if !collection.pages.is_empty() {
            let is_needed =
                |page: &Page| page.watches.len() < PAGE || page.watches.iter().any(Option::is_some);
            self.pages.retain(|_, page| is_needed(page));
        }
    }
}
