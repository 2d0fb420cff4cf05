//! Where each page of a download is, and the staging memory that holds it.
//!
//! A download may be larger than the staging memory that it is allowed, so pages that have been read are
//! evicted to make room for later ones:
//!
//! ```text
//! Absent -> InFlight -> Mapped -> Evicted -> InFlight -> Copied
//! ```

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::page::Page;
use crate::runtime::context::Context;
use crate::runtime::staging::{StagingBuffer, StagingMap, TransferKind};
use crate::runtime::storage::Storage;
use crate::runtime::submission::Submission;
use crate::runtime::work::{Task, Work};
use crate::units::{WordAddress, WordRange};
use crate::{Error, Result};

/// With this much staging memory in use, a download evicts one page for each that it requests.
const MAX_STAGED_WORDS: u64 = TransferKind::Download.max_bytes() / 4;

/// The owner of a mapped page's words.
struct MappedStaging {
    view: wgpu::BufferView,
    /// Keeps the buffer out of the pool while the view lives.
    _staging: Arc<StagingBuffer>,
}

#[derive(Default)]
enum PageState {
    #[default]
    Absent,
    /// Its copy is submitted.
    InFlight {
        staging: Arc<StagingBuffer>,
        submission: Arc<Submission>,
        was_evicted: bool,
    },
    /// Readable in staging memory.
    Mapped {
        page: Page,
        last_use: u64,
    },
    Evicted,
    /// Copied to the heap for good, because it was needed again after an eviction. Data that lies out of
    /// order, as `replace` leaves it, would otherwise have its pages fetched again and again.
    Copied(Page),
}

/// What a thread finds when it looks for a page.
pub(super) enum PageLookup {
    Present(Page),
    /// Present, and this thread is the first to see that.
    JustArrived(Page),
    InFlight(Arc<Submission>),
    Unrequested,
}

/// A page whose copy is in some [`Work`] that is about to be submitted.
pub(super) struct PageRequest {
    page: usize,
    staging: Arc<StagingBuffer>,
}

/// Ranges of a storage, cut into pages as if they lay one after another.
pub(super) struct PageTable {
    storage: Storage,
    ranges: Vec<WordRange>,
    /// The total over the ranges.
    pub words: u32,
    /// A page has `1 << shift` words.
    pub shift: u32,
    /// Each has a lock of its own, so that readers do not wait for a thread that is submitting.
    states: Vec<Mutex<PageState>>,
    /// Counts uses of pages, to find the one that was used least recently.
    clock: AtomicU64,
    /// The pages to evict only if no other can be, in order.
    needed_twice: Vec<usize>,
}

impl PageTable {
    pub fn new(
        storage: &Storage,
        ranges: Vec<WordRange>,
        words: u32,
        shift: u32,
        needed_twice: Vec<usize>,
    ) -> Self {
        let states = (0..words.div_ceil(1 << shift)).map(|_| Mutex::default()).collect();
        Self {
            storage: storage.clone(),
            ranges,
            words,
            shift,
            states,
            clock: 0.into(),
            needed_twice,
        }
    }

    pub fn page_count(&self) -> usize {
        self.states.len()
    }

    /// The words of the download that a page holds.
    fn span(&self, page: usize) -> WordRange {
        let start = (page as u32) << self.shift;
        WordRange::new(WordAddress(start), (self.words - start).min(1 << self.shift))
    }

    fn tick(&self) -> u64 {
        self.clock.fetch_add(1, Ordering::Relaxed)
    }

    /// Looks for a page, without waiting.
    pub fn lookup(&self, context: &Context, index: usize) -> Result<PageLookup> {
        let outside = || Error::device("a link leads outside the value");
        let mut state = self.states.get(index).ok_or_else(outside)?.lock();
        Ok(match &mut *state {
            PageState::Absent | PageState::Evicted => PageLookup::Unrequested,
            PageState::InFlight { submission, .. } if !context.is_known_retired(submission) => {
                PageLookup::InFlight(submission.clone())
            }
            PageState::InFlight { staging, was_evicted, .. } => {
                let mut page = self.view_staging(context, staging, index)?;
                if *was_evicted {
                    page = Page::new(Arc::new(page.words().to_vec()), Vec::as_slice);
                    *state = PageState::Copied(page.clone());
                } else {
                    *state = PageState::Mapped { page: page.clone(), last_use: self.tick() };
                }
                PageLookup::JustArrived(page)
            }
            PageState::Mapped { page, last_use } => {
                *last_use = self.tick();
                PageLookup::Present(page.clone())
            }
            PageState::Copied(page) => PageLookup::Present(page.clone()),
        })
    }

    fn view_staging(
        &self,
        context: &Context,
        staging: &Arc<StagingBuffer>,
        page: usize,
    ) -> Result<Page> {
        let bytes = 4 * u64::from(self.span(page).len());
        let view = staging.buffer.get_mapped_range(..bytes).map_err(|_| context.driver.lost())?;
        let owner = Arc::new(MappedStaging { view, _staging: staging.clone() });
        Ok(Page::new(owner, |owner| bytemuck::cast_slice(&owner.view)))
    }

    /// Adds to `work` the copies of the first `required` of `pages`, and of as many more as there is
    /// memory for. It skips those that are present or in flight.
    ///
    /// `staged` lists the pages that have been given staging memory and not evicted.
    pub fn request(
        &self,
        context: &Context,
        work: &mut Work,
        staged: &mut Vec<usize>,
        pages: &[usize],
        required: usize,
    ) -> Result<Vec<PageRequest>> {
        let mut requests = Vec::new();
        for (n, &page) in pages.iter().enumerate() {
            if !matches!(*self.states[page].lock(), PageState::Absent | PageState::Evicted) {
                continue;
            }
            let is_optional = n >= required;
            let is_full = (staged.len() as u64) << self.shift >= MAX_STAGED_WORDS;
            let has_room = !is_full || self.evict_one(staged);
            if is_optional && !has_room {
                break;
            }
            let words = self.span(page).len();
            let staging = loop {
                match context.staging_buffer(TransferKind::Download, words) {
                    Err(Error::OutOfMemory { .. }) if is_optional => return Ok(requests),
                    Err(Error::OutOfMemory { .. }) if self.evict_one(staged) => {}
                    result => break Arc::new(result?),
                }
            };
            self.copy_page(work, page, &staging.buffer);
            work.tasks.push(Task::Map(StagingMap { staging: staging.clone(), words }));
            context.counters.downloaded.fetch_add(4 * u64::from(words), Ordering::Relaxed);
            staged.push(page);
            requests.push(PageRequest { page, staging });
        }
        Ok(requests)
    }

    /// Adds a copy for each range that overlaps the page.
    fn copy_page(&self, work: &mut Work, page: usize, to: &wgpu::Buffer) {
        let span = self.span(page);
        // Where the range starts among the words of the download.
        let mut range_start = WordAddress::ZERO;
        for range in &self.ranges {
            let start = span.start.max(range_start);
            let end = span.end.min(range_start + range.len());
            if start < end {
                let from = WordRange::new(range.start + (start - range_start), end - start);
                work.copy_out(&self.storage, from, to, (start - span.start).into());
            }
            range_start += range.len();
        }
    }

    /// Notes the submission that carries some requested pages.
    pub fn note_submitted(&self, requests: Vec<PageRequest>, submission: &Arc<Submission>) {
        for PageRequest { page, staging } in requests {
            let mut state = self.states[page].lock();
            let was_evicted = matches!(*state, PageState::Evicted);
            *state = PageState::InFlight { staging, submission: submission.clone(), was_evicted };
        }
    }

    /// Takes one page off `staged`, and returns whether it could. That is one which has moved to the
    /// heap, or else the least recently used of those that no thread is reading.
    fn evict_one(&self, staged: &mut Vec<usize>) -> bool {
        let candidates = staged.iter().enumerate().filter_map(|(position, &page)| {
            let is_needed_twice = self.needed_twice.binary_search(&page).is_ok();
            let last_use = match &*self.states[page].lock() {
                // `None` sorts first.
                PageState::Copied(_) => None,
                PageState::Mapped { page, last_use } if !page.is_in_use_elsewhere() => {
                    Some((is_needed_twice, *last_use))
                }
                _ => return None,
            };
            Some((last_use, position))
        });
        let Some((last_use, position)) = candidates.min() else { return false };
        let page = staged.swap_remove(position);
        if last_use.is_some() {
            *self.states[page].lock() = PageState::Evicted;
        }
        true
    }
}
