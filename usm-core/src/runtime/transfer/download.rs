//! Downloading words a page at a time, so that threads read the first while the device copies the next.
//!
//! A download takes some ranges of a storage, and numbers their words from 0 as if they lay one after
//! another. Its addresses, columns and pages all count those words:
//!
//! ```text
//! ranges of the storage    100..103     200..202
//! words of the download    0  1  2      3  4
//! ```
//!
//! A reader asks for a page by its number. The [page table](super::page_table) says whether it is here,
//! and each request moves the [read-ahead](super::read_ahead) on, so that it usually is.

use std::sync::Arc;

use parking_lot::Mutex;
use rayon::prelude::*;

use super::page_table::{PageLookup, PageTable};
use super::read_ahead::{READ_AHEAD_WORDS, REFILLS_PER_WINDOW, ReadAhead};
use crate::Result;
use crate::page::{Page, Pages};
use crate::runtime::context::Context;
use crate::runtime::executor::{CAN_BLOCK, is_blocking};
use crate::runtime::storage::Storage;
use crate::runtime::submission::Submission;
use crate::runtime::work::Work;
use crate::units::{WordAddress, WordRange};

const MIN_PAGE_WORDS: u64 = 1 << 16;
/// The words that one thread copies at a time.
const TASK_WORDS: usize = 1 << 16;

/// When the pages of a download are copied out of the storage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fetch {
    /// As they are needed, in bounded memory. The storage must not change until they have been read.
    Streamed,
    /// All at once, so that later work cannot change them.
    Snapshot,
    /// All at once, for a call that awaits them.
    Whole,
}

impl Fetch {
    /// For a download that will be read as [`Pages`], which block until they arrive. A task must not.
    pub async fn for_pages() -> Self {
        if CAN_BLOCK && is_blocking().await { Self::Streamed } else { Self::Whole }
    }
}

/// What a thread needs to request pages. It holds the lock on this until it has submitted.
struct RequestState {
    read_ahead: ReadAhead,
    /// The pages that have been given staging memory and not evicted.
    staged: Vec<usize>,
}

/// The outcome of one attempt to get a page.
enum PageAttempt {
    Ready(Page),
    /// Try again once this is retired.
    WaitFor(Arc<Submission>),
}

pub(crate) struct Download {
    pub context: Arc<Context>,
    /// The download's first submission, which follows all earlier calls. It carries all of a snapshot.
    pub submission: Arc<Submission>,
    table: PageTable,
    requests: Mutex<RequestState>,
}

impl Download {
    /// Submits `work`, and after it the copies of the first pages. Each of the `columns` is a range of
    /// the download's words that will be read in order.
    pub fn start(
        context: &Arc<Context>,
        work: Work,
        storage: &Storage,
        ranges: Vec<WordRange>,
        columns: &[WordRange],
        fetch: Fetch,
    ) -> Result<Self> {
        Self::in_pages(2, context, work, storage, ranges, columns, fetch)
    }

    /// The same, with pages so small that the read-ahead has room for this many of each column. Readers that let go
    /// of a page and come back to it need more than two, or it would be evicted meanwhile.
    pub fn in_pages(
        per_column: u64,
        context: &Arc<Context>,
        mut work: Work,
        storage: &Storage,
        ranges: Vec<WordRange>,
        columns: &[WordRange],
        fetch: Fetch,
    ) -> Result<Self> {
        if fetch != Fetch::Snapshot {
            context.driver.count_wait();
        }
        let words = total_words(&ranges);
        let shift = page_shift(context, words, per_column * columns.len().max(1) as u64);
        let mut read_ahead = ReadAhead::new(columns, words, shift);
        let table = PageTable::new(storage, ranges, words, shift, read_ahead.last_pages());
        let (pages, required) = match fetch {
            Fetch::Streamed => (read_ahead.take_first(), 1),
            Fetch::Snapshot | Fetch::Whole => {
                ((0..table.page_count()).collect(), table.page_count())
            }
        };
        let mut staged = Vec::new();
        let requests = table.request(context, &mut work, &mut staged, &pages, required)?;
        let submission = context.submit_read(work)?;
        table.note_submitted(requests, &submission);

        let requests = Mutex::new(RequestState { read_ahead, staged });
        let download = Self { context: context.clone(), submission, table, requests };
        if fetch == Fetch::Streamed {
            for _ in 0..REFILLS_PER_WINDOW {
                download.refill(&mut download.requests.lock())?;
            }
        }
        Ok(download)
    }

    /// As [`start`](Self::start), for words that will be read from first to last.
    pub fn of_ranges(
        context: &Arc<Context>,
        work: Work,
        storage: &Storage,
        ranges: Vec<WordRange>,
        fetch: Fetch,
    ) -> Result<Self> {
        let column = WordRange::first(total_words(&ranges));
        Self::start(context, work, storage, ranges, &[column], fetch)
    }

    /// Fills `into` with the download's words from `address` on.
    pub async fn read(&self, mut address: WordAddress, mut into: &mut [u32]) -> Result<()> {
        let shift = self.table.shift;
        while !into.is_empty() {
            let page = self.page_async(address.index() >> shift).await?;
            let words = &page.words()[address.index() % (1 << shift)..];
            let (in_page, rest) = into.split_at_mut(words.len().min(into.len()));
            in_page.copy_from_slice(&words[..in_page.len()]);
            address += in_page.len() as u32;
            into = rest;
        }
        Ok(())
    }

    /// As [`read`](Self::read), on every core, which block while they wait.
    pub fn read_in_parallel(&self, address: WordAddress, into: &mut [u32]) -> Result<()> {
        let read = |(n, part): (usize, &mut [u32])| {
            let read = self.read(address + (n * TASK_WORDS) as u32, part);
            self.context.block_on("this call's twin", read)
        };
        if into.len() < 4 * TASK_WORDS {
            return read((0, into));
        }
        // `par_bridge` starts the tasks in order, which is the order in which their pages arrive.
        into.chunks_mut(TASK_WORDS).enumerate().par_bridge().try_for_each(read)
    }

    /// All the words.
    pub async fn to_vec(&self) -> Result<Vec<u32>> {
        let mut words = vec![0; self.table.words as usize];
        self.read(WordAddress::ZERO, &mut words).await?;
        Ok(words)
    }

    async fn page_async(&self, index: usize) -> Result<Page> {
        loop {
            match self.try_page(index)? {
                PageAttempt::Ready(page) => return Ok(page),
                PageAttempt::WaitFor(submission) => self.context.completed(&submission).await?,
            }
        }
    }

    /// Gets a page if it is here, and otherwise sees to it that it is on its way.
    fn try_page(&self, index: usize) -> Result<PageAttempt> {
        loop {
            match self.table.lookup(&self.context, index)? {
                PageLookup::Present(page) => return Ok(PageAttempt::Ready(page)),
                PageLookup::JustArrived(page) => {
                    self.read_ahead_of(index)?;
                    return Ok(PageAttempt::Ready(page));
                }
                PageLookup::InFlight(submission) => {
                    self.read_ahead_of(index)?;
                    return Ok(PageAttempt::WaitFor(submission));
                }
                PageLookup::Unrequested => self.request(&mut self.requests.lock(), &[index], 1)?,
            }
        }
    }

    /// Requests what follows a page that is needed, unless another thread is already requesting.
    fn read_ahead_of(&self, page: usize) -> Result<()> {
        let Some(mut state) = self.requests.try_lock() else { return Ok(()) };
        if state.read_ahead.note_needed(page) { self.refill(&mut state) } else { Ok(()) }
    }

    fn refill(&self, state: &mut RequestState) -> Result<()> {
        let pages = state.read_ahead.take_refill();
        self.request(state, &pages, 0)
    }

    /// Requests pages in one submission. All but the first `required` are left out if memory is short.
    fn request(&self, state: &mut RequestState, pages: &[usize], required: usize) -> Result<()> {
        let mut work = Work::default();
        let requests =
            self.table.request(&self.context, &mut work, &mut state.staged, pages, required)?;
        if !requests.is_empty() {
            let submission = self.context.submit(work)?;
            self.table.note_submitted(requests, &submission);
        }
        Ok(())
    }
}

/// For the threads that rebuild a value, which block while they wait.
impl Pages for Download {
    fn shift(&self) -> u32 {
        self.table.shift
    }

    fn page(&self, index: usize) -> Result<Page> {
        loop {
            match self.try_page(index)? {
                PageAttempt::Ready(page) => return Ok(page),
                PageAttempt::WaitFor(submission) => self.context.wait_for_result(&submission)?,
            }
        }
    }
}

fn total_words(ranges: &[WordRange]) -> u32 {
    ranges.iter().map(|range| range.len()).sum()
}

/// The base 2 logarithm of a page's size. Large pages take fewer copies, but the read-ahead must have
/// room for this many `pages`, and there should be enough of them to give every thread work soon.
fn page_shift(context: &Context, words: u32, pages: u64) -> u32 {
    let wanted = (READ_AHEAD_WORDS / pages).min(u64::from(words) / 12);
    wanted.max(MIN_PAGE_WORDS).min(context.staging.max_words.into()).ilog2()
}
