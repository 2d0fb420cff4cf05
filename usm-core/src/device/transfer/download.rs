//! Fetching words a page at a time, so that threads read the first while the device copies the next.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::staging::{Slot, Way};
use crate::device::driver::may_block;
use crate::device::flight::Flight;
use crate::device::work::{Task, Work};
use crate::device::{Context, Storage};
use crate::flatten::{Page, Pages};
use crate::{Error, Result};

/// The words that are asked for before any thread needs them, over all columns.
const AHEAD: u64 = 32 << 20;
/// The submissions that those are asked for in.
const ROUNDS: usize = 5;
const RESIDENT: u64 = Way::Down.bytes() / 4;
const LEAST_SHIFT: u32 = 16;

/// When the pages are copied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum When {
    /// As they are needed, in bounded memory. The caller waits for them.
    Needed,
    /// All at once, so that later work cannot change them.
    Now,
}

struct Mapped {
    view: wgpu::BufferView,
    _slot: Arc<Slot>,
}

#[derive(Default)]
enum Entry {
    #[default]
    Absent,
    /// Absent, after it has been here.
    Evicted,
    Coming {
        slot: Arc<Slot>,
        flight: Arc<Flight>,
        is_again: bool,
    },
    /// With the time of its last use.
    Here(Page, u64),
    /// Copied out of staging memory for good. Rows that lie out of order, as `replace` leaves them,
    /// would otherwise have their pages fetched again and again.
    Kept(Page),
}

/// The pages of some words that are read in order.
struct Column {
    /// Those that have not been asked for.
    rest: Range<usize>,
    pages: Range<usize>,
    /// The one after the furthest that has been needed.
    reached: usize,
    /// How many past that are asked for.
    ahead: usize,
}

/// What a thread needs to ask for pages. It keeps this while it submits.
struct State {
    columns: Vec<Column>,
    /// The pages that are here or coming.
    resident: Vec<usize>,
}

/// Ranges of a storage, cut into pages as if they lay one after another.
struct Plan {
    storage: Storage,
    ranges: Vec<Range<u32>>,
    words: u32,
    shift: u32,
    /// Each has a lock of its own, so that readers need not wait for a submission.
    pages: Vec<Mutex<Entry>>,
}

pub(crate) struct Download {
    pub context: Arc<Context>,
    plan: Plan,
    state: Mutex<State>,
    clock: AtomicU64,
    /// The submission that follows all earlier calls.
    pub flight: Arc<Flight>,
}

impl Download {
    /// Submits `work`, and starts to fetch. `columns` count words of the download.
    pub fn start(
        context: &Arc<Context>,
        mut work: Work,
        (storage, ranges): (&Storage, Vec<Range<u32>>),
        columns: &[Range<u32>],
        when: When,
    ) -> Result<Self> {
        if when == When::Needed {
            may_block()?;
        }
        let words: u32 = ranges.iter().map(|range| range.len() as u32).sum();
        // Every column needs a page or two at once, and every thread some work soon.
        let fitting = (AHEAD / 2 / columns.len().max(1) as u64).min(u64::from(words) / 8);
        let shift = fitting.max(1 << LEAST_SHIFT).min(context.pool.most.into()).ilog2();
        let pages = (0..u64::from(words).div_ceil(1 << shift)).map(|_| Mutex::default()).collect();
        let plan = Plan { storage: storage.clone(), ranges, words, shift, pages };
        let columns = columns.iter().filter(|column| !column.is_empty()).map(|column| {
            let pages = (column.start >> shift) as usize..((column.end - 1) >> shift) as usize + 1;
            let ahead = AHEAD.min(words.into()) * column.len() as u64 / u64::from(words);
            let ahead = (ahead >> shift) as usize + 2;
            Column { rest: pages.clone(), reached: pages.start, pages, ahead }
        });
        let mut state = State { columns: columns.collect(), resident: Vec::new() };

        let (wanted, needed) = match when {
            When::Now => ((0..plan.pages.len()).collect(), plan.pages.len()),
            When::Needed => (state.next_pages(), 1),
        };
        let slots = plan.copy(context, &mut work, &mut state, &wanted, needed)?;
        let flight = context.submit_read(work)?;
        plan.expect(slots, &flight);
        let download =
            Self { context: context.clone(), plan, state: state.into(), clock: 0.into(), flight };
        if when == When::Needed {
            (0..ROUNDS).try_for_each(|_| download.read_ahead(&mut download.state.lock()))?;
        }
        Ok(download)
    }

    /// The first words of a storage, read in order.
    pub fn of(
        context: &Arc<Context>,
        work: Work,
        from: &Storage,
        words: u32,
        when: When,
    ) -> Result<Self> {
        let all = 0..words;
        Self::start(context, work, (from, vec![all.clone()]), &[all], when)
    }

    /// Waits for the words from `address` on.
    pub fn read(&self, mut address: u32, mut into: &mut [u32]) -> Result<()> {
        while !into.is_empty() {
            let page = self.page((address >> self.plan.shift) as usize)?;
            let words = &page.words()[(address % (1 << self.plan.shift)) as usize..];
            let (now, rest) = into.split_at_mut(words.len().min(into.len()));
            now.copy_from_slice(&words[..now.len()]);
            (address, into) = (address + now.len() as u32, rest);
        }
        Ok(())
    }

    /// Waits for all the words.
    pub fn to_vec(&self) -> Result<Vec<u32>> {
        let mut words = vec![0; self.plan.words as usize];
        self.read(0, &mut words).map(|()| words)
    }

    /// Asks for some pages in one submission, of which the first `needed` must come.
    fn request(&self, state: &mut State, pages: &[usize], needed: usize) -> Result<()> {
        let mut work = Work::default();
        let slots = self.plan.copy(&self.context, &mut work, state, pages, needed)?;
        if !slots.is_empty() {
            self.plan.expect(slots, &self.context.submit(work)?);
        }
        Ok(())
    }

    fn read_ahead(&self, state: &mut State) -> Result<()> {
        let pages = state.next_pages();
        self.request(state, &pages, 0)
    }

    /// Asks for what follows a page that is needed, unless another thread is asking.
    fn reach(&self, page: usize) -> Result<()> {
        let Some(mut state) = self.state.try_lock() else { return Ok(()) };
        if state.reach(page) { self.read_ahead(&mut state) } else { Ok(()) }
    }

    fn open(&self, slot: &Arc<Slot>, page: usize) -> Result<Page> {
        let view = slot.buffer.get_mapped_range(..4 * self.plan.span(page).len() as u64);
        let view = view.map_err(|_| self.context.driver.lost())?;
        let mapped = Arc::new(Mapped { view, _slot: slot.clone() });
        Ok(Page::new(mapped, |mapped| bytemuck::cast_slice(&mapped.view)))
    }
}

impl Pages for Download {
    fn shift(&self) -> u32 {
        self.plan.shift
    }

    fn page(&self, index: usize) -> Result<Page> {
        let outside = || Error::device("a link leads outside the value");
        let place = self.plan.pages.get(index).ok_or_else(outside)?;
        loop {
            let mut entry = place.lock();
            let flight = match &mut *entry {
                Entry::Here(page, used) => {
                    *used = self.clock.fetch_add(1, Ordering::Relaxed);
                    return Ok(page.clone());
                }
                Entry::Kept(page) => return Ok(page.clone()),
                Entry::Coming { slot, flight, is_again } if self.context.is_proven(flight) => {
                    let mut page = self.open(slot, index)?;
                    if *is_again {
                        page = Page::new(Arc::new(page.words().to_vec()), Vec::as_slice);
                        *entry = Entry::Kept(page.clone());
                    } else {
                        *entry =
                            Entry::Here(page.clone(), self.clock.fetch_add(1, Ordering::Relaxed));
                    }
                    drop(entry);
                    return self.reach(index).map(|()| page);
                }
                Entry::Coming { flight, .. } => Some(flight.clone()),
                Entry::Absent | Entry::Evicted => None,
            };
            drop(entry);
            match flight {
                Some(flight) => self.reach(index).and_then(|()| self.context.land(&flight))?,
                None => self.request(&mut self.state.lock(), &[index], 1)?,
            }
        }
    }
}

impl State {
    /// Notes that a page is needed, and says whether it is time to ask for more.
    fn reach(&mut self, page: usize) -> bool {
        let own = self.columns.iter_mut().filter(|column| column.pages.contains(&page));
        own.fold(false, |is_due, Column { rest, reached, ahead, .. }| {
            *reached = (*reached).max(page + 1);
            rest.start = rest.start.max(*reached);
            is_due
                || rest.start < rest.end && rest.start + ahead.div_ceil(ROUNDS) <= *reached + *ahead
        })
    }

    /// One round's share of what each column wants ahead.
    fn next_pages(&mut self) -> Vec<usize> {
        let mut pages = Vec::new();
        for Column { rest, reached, ahead, .. } in &mut self.columns {
            let room = (*reached + *ahead).saturating_sub(rest.start);
            pages.extend(rest.take(room.min(ahead.div_ceil(ROUNDS))));
        }
        pages.sort_unstable();
        pages.dedup();
        pages
    }
}

impl Plan {
    fn expect(&self, slots: Vec<(usize, Arc<Slot>)>, flight: &Arc<Flight>) {
        for (page, slot) in slots {
            let mut entry = self.pages[page].lock();
            let is_again = matches!(*entry, Entry::Evicted);
            *entry = Entry::Coming { slot, flight: flight.clone(), is_again };
        }
    }

    /// Frees the staging memory of the page that has lain unused the longest, if there is one.
    fn evict(&self, state: &mut State) -> bool {
        let idle_since = |(place, &page): (usize, &usize)| match &*self.pages[page].lock() {
            Entry::Here(page, used) if !page.is_held_elsewhere() => Some((Some(*used), place)),
            Entry::Kept(_) => Some((None, place)),
            _ => None,
        };
        let oldest = state.resident.iter().enumerate().filter_map(idle_since).min();
        let Some((used, place)) = oldest else { return false };
        let page = state.resident.swap_remove(place);
        if used.is_some() {
            *self.pages[page].lock() = Entry::Evicted;
        }
        true
    }

    fn span(&self, page: usize) -> Range<u32> {
        let start = (page as u32) << self.shift;
        start..start.saturating_add(1 << self.shift).min(self.words)
    }

    /// Adds to `work` the copies of the first `needed` pages, and of as many more as there is room for.
    fn copy(
        &self,
        context: &Context,
        work: &mut Work,
        state: &mut State,
        pages: &[usize],
        needed: usize,
    ) -> Result<Vec<(usize, Arc<Slot>)>> {
        let mut slots = Vec::new();
        for (n, &page) in pages.iter().enumerate() {
            if !matches!(*self.pages[page].lock(), Entry::Absent | Entry::Evicted) {
                continue;
            }
            let is_full = (state.resident.len() as u64) << self.shift >= RESIDENT;
            if is_full && !self.evict(state) && n >= needed {
                break;
            }
            let words = self.span(page);
            let slot = loop {
                match context.slot(Way::Down, words.len() as u32) {
                    Err(Error::OutOfMemory { .. }) if n >= needed => return Ok(slots),
                    Err(Error::OutOfMemory { .. }) if self.evict(state) => {}
                    slot => break Arc::new(slot?),
                }
            };
            let mut offset = 0;
            for range in &self.ranges {
                let (start, end) =
                    (words.start.max(offset), words.end.min(offset + range.len() as u32));
                if start < end {
                    let from = range.start + (start - offset)..range.start + (end - offset);
                    work.copy_out(&self.storage, from, &slot.buffer, (start - words.start).into());
                }
                offset += range.len() as u32;
            }
            work.tasks.push(Task::Map(slot.clone(), words.len() as u32));
            context.downloaded.fetch_add(4 * words.len() as u64, Ordering::Relaxed);
            state.resident.push(page);
            slots.push((page, slot));
        }
        Ok(slots)
    }
}
