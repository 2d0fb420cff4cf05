//! The first pass: reserving rows, and dividing the value into jobs.
//!
//! A job is a run of elements with all that they link to. When one has grown past its budget, or has
//! gone too deep, the rest of each list that it is in becomes new jobs, and leaves a hole in its
//! rows. So any shape of data ends in pieces of about one size, and no stack grows with its depth.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::hash::BuildHasher;
use std::ops::Range;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::erased::{Erased, Loan};
use super::prefetch::prefetch_beyond;
use super::{DeviceDeep, Flow, Writer};
use crate::schema::{Plan, Segment, Site};

/// The bytes of rows after which a job hands on the rest; they should stay in a core's cache.
const BUDGET: u64 = 256 << 10;
/// A list of no more than these bytes, with nothing behind it, is not worth a job.
const SMALL: u64 = 4 << 10;
const DEPTH: u32 = 48;
/// A list becomes more than this many jobs only if each gets [`MANY_ELEMENTS`]. Its first elements may
/// be unlike the rest, and a job that turns out too large is divided again.
const MANY_JOBS: u64 = 512;
const MANY_ELEMENTS: u64 = 256;
/// A longer list of narrow rows starts and ends on a whole word, so that it can be divided.
pub(super) const ALIGNED_LEN: usize = 1024;

/// A slice whose type is known only to its functions.
#[derive(Clone, Copy)]
pub(super) struct Slice {
    pub start: *const u8,
    pub len: usize,
    pub plain: bool,
    element: fn() -> TypeId,
    count: unsafe fn(Slice, &Site, &mut Counter<'_>) -> Flow,
    pub write: unsafe fn(Slice, &Site, &mut Writer<'_>) -> Flow,
}

impl Slice {
    pub fn new<T: DeviceDeep>(items: &[T]) -> Self {
        Self {
            start: items.as_ptr().cast(),
            len: items.len(),
            plain: T::PLAIN,
            element: typeid::of::<T>,
            // SAFETY: callers pass this slice, or a part of it, while it is alive.
            count: |slice, site, counter| counter.own::<T>(site, unsafe { slice.get() }),
            // SAFETY: as above.
            write: |slice, site, writer| writer.elements::<T>(site, 0, unsafe { slice.get() }),
        }
    }

    /// # Safety
    ///
    /// It must have been made from a `[T]` that lives for `'a`.
    pub unsafe fn get<'a, T>(self) -> &'a [T] {
        // SAFETY: by the caller's promise.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.len) }
    }
}

/// Where the elements of a job go.
#[derive(Clone, Copy)]
pub(super) enum Home {
    Root,
    /// The row that stands for the root in the links that lead back to it.
    BackLink,
    /// Among the rows that this job reserved, at this offset.
    Reserved(usize, u64),
    /// Among the elements of this job, at this offset.
    Beside(usize, u64),
}

pub(super) struct Job {
    pub items: Slice,
    /// The index of the first of them in its list, for messages.
    pub index: usize,
    pub segment: usize,
    pub home: Home,
    /// The rows that it reserved in each segment.
    pub rows: Vec<u64>,
    /// Those of them that other jobs fill, by segment and then in order.
    pub holes: Vec<(usize, Range<u64>)>,
    /// Those of them that only align a narrow list, each with its segment.
    pub padding: Vec<(usize, Range<u64>)>,
    /// The values that it made on the way, in order.
    pub held: Vec<Loan>,
}

// SAFETY: jobs go to other threads only when the schema has no `LOCAL` type, and then all that they
// point at is read without being changed.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

impl Job {
    pub fn new(items: Slice, index: usize, segment: usize, home: Home) -> Self {
        let (rows, holes, padding, held) = Default::default();
        Self { items, index, segment, home, rows, holes, padding, held }
    }
}

/// A shared list: its segment, address and length.
pub(super) type Identity = (usize, usize, usize);

/// What the jobs of one value have in common.
#[derive(Default)]
pub(super) struct Common {
    /// The job that reserved each shared list, and the offset.
    owners: [Mutex<FxHashMap<Identity, Home>>; 16],
    /// Shared lists that raw links may point into, by segment and address.
    pub arrays: Vec<(usize, Slice)>,
    /// The root's address, and the table of the rows that can stand for it. A link to such a row that
    /// contains the root, as a `RefCell` around it does, leads back to the root.
    pub root: Option<(usize, usize)>,
    pub found: Mutex<Vec<(usize, Slice)>>,
    held: Mutex<Vec<Erased>>,
}

// SAFETY: as for `Job`; a value that may not be dropped on any thread is `LOCAL`.
unsafe impl Sync for Common {}

impl Common {
    pub fn owners(&self, identity: Identity) -> &Mutex<FxHashMap<Identity, Home>> {
        // The map itself takes the lowest and the highest bits.
        &self.owners[(FxBuildHasher.hash_one(identity) >> 32) as usize % self.owners.len()]
    }

    /// Takes over what an earlier count held, since `arrays` may point into it.
    pub fn outlive(&mut self, earlier: &mut Self) {
        self.held.get_mut().splice(..0, earlier.held.get_mut().drain(..));
    }

    /// The array that `item` is an element of, and its index; or else `item` alone.
    pub fn array_around<'a, T>(&self, site: &Site, item: &'a T) -> (&'a [T], usize) {
        let key = (site.segment, std::ptr::from_ref(item).addr());
        let after =
            self.arrays.partition_point(|(segment, array)| (*segment, array.start.addr()) <= key);
        if let Some((segment, array)) = after.checked_sub(1).map(|before| self.arrays[before])
            && segment == site.segment
            && (array.element)() == typeid::of::<T>()
            && let Some(index) = (key.1 - array.start.addr()).checked_div(size_of::<T>())
            && index < array.len
        {
            // SAFETY: the type is checked, and the array is part of the value being sent.
            return (unsafe { array.get() }, index);
        }
        (std::slice::from_ref(item), 0)
    }
}

impl Drop for Common {
    fn drop(&mut self) {
        // A later value may borrow from an earlier one.
        while self.held.get_mut().pop().is_some() {}
    }
}

/// The state of the first pass over one job.
pub struct Counter<'a> {
    segments: &'static [Segment],
    /// The job's, which it gets at the end.
    rows: Vec<u64>,
    common: &'a Common,
    id: usize,
    job: &'a mut Job,
    handed_on: Vec<Job>,
    bytes: u64,
    depth: u32,
}

impl Counter<'_> {
    /// Counts job number `id`, and returns the jobs that it hands on.
    pub(super) fn run(
        plan: &'static Plan,
        common: &Common,
        id: usize,
        job: &mut Job,
    ) -> Flow<Vec<Job>> {
        let (segments, rows) = (&plan.segments[..], vec![0; plan.segments.len()]);
        let (items, site) = (job.items, &plan.segments[job.segment].site);
        let mut counter =
            Counter { segments, rows, common, id, job, handed_on: Vec::new(), bytes: 0, depth: 0 };
        // SAFETY: `Flat` borrows the value, and holds what was made from it.
        unsafe { (items.count)(items, site, &mut counter) }?;
        let Counter { handed_on, rows, .. } = counter;
        job.rows = rows;
        job.holes.sort_by_key(|(segment, rows)| (*segment, rows.start));
        Ok(handed_on)
    }

    fn own<T: DeviceDeep>(&mut self, site: &Site, items: &[T]) -> Flow {
        let (index, segment) = (self.job.index, self.job.segment);
        let mut kept = items.len();
        if T::COUNTED {
            let id = self.id;
            kept = self.elements(site, items, index, segment, |at| Home::Beside(id, at))?;
        }
        self.job.items.len = kept;
        Ok(())
    }

    /// Counts the elements of a list, which must live as long as the value that is being sent.
    #[inline(always)]
    pub(crate) fn list<T: DeviceDeep>(&mut self, site: &Site, items: &[T]) -> Flow {
        let row = || &self.segments[site.segment].site;
        let each = if T::PLAIN { size_of::<T>() as u64 } else { row().bytes.into() };
        let bytes = (items.len() as u64).saturating_mul(each);
        if T::COUNTED || site.shared || items.len() > ALIGNED_LEN || bytes > SMALL {
            return self.general_list(site, row(), items);
        }
        self.rows[site.segment] += items.len() as u64;
        self.bytes += bytes;
        Ok(())
    }

    /// The same for the one element behind a link.
    #[inline(always)]
    pub(crate) fn link<T: DeviceDeep>(&mut self, site: &Site, item: &T) -> Flow {
        let row = &self.segments[site.segment].site;
        if !T::COUNTED
            || site.shared
            || self.bytes > BUDGET
            || self.depth >= DEPTH
            || !row.bytes.is_multiple_of(4)
        {
            return self.list(site, std::slice::from_ref(item));
        }
        prefetch_beyond(item);
        self.rows[site.segment] += 1;
        self.bytes += u64::from(row.bytes);
        self.depth += 1;
        item.deep_count(row, self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Counts the pointee of a raw link, or the array that it points into.
    pub(crate) fn raw_link<T: DeviceDeep>(&mut self, site: &Site, item: &T) -> Flow {
        self.list(site, self.common.array_around(site, item).0)
    }

    #[inline(never)]
    fn general_list<T: DeviceDeep>(&mut self, site: &Site, row: &Site, items: &[T]) -> Flow {
        let segment = site.segment;
        let align = if !row.bytes.is_multiple_of(4) && items.len() > ALIGNED_LEN { 4 } else { 1 };
        let round = |rows: u64| rows.saturating_add(align - 1) & !(align - 1);
        let start = round(self.rows[segment]);
        if items.is_empty() || site.shared && !self.claim(site, items, start) {
            return Ok(());
        }
        let end = round(start.saturating_add(items.len() as u64));
        if align > 1 {
            let gaps = [self.rows[segment]..start, start.saturating_add(items.len() as u64)..end];
            self.job.padding.extend(gaps.map(|gap| (segment, gap)));
        }
        self.rows[segment] = end;
        let id = self.id;
        let home = |at| Home::Reserved(id, start + at);
        let bytes = (items.len() as u64).saturating_mul(row.bytes.into());
        let kept = if T::COUNTED {
            self.elements(row, items, 0, segment, home)?
        } else if bytes <= SMALL || self.bytes.saturating_add(bytes) <= BUDGET {
            self.bytes += bytes;
            items.len()
        } else {
            self.hand_on(items, 0, 0, BUDGET / u64::from(row.bytes), segment, home);
            0
        };
        if kept < items.len() {
            self.job.holes.push((segment, start + kept as u64..end));
        }
        Ok(())
    }

    /// Whether this is the first visit to a shared list.
    #[inline(never)]
    fn claim<T: DeviceDeep>(&mut self, site: &Site, items: &[T], start: u64) -> bool {
        let identity = (site.segment, items.as_ptr().addr(), items.len());
        let is_root = self.common.root.is_some_and(|(root, table)| {
            table == self.segments[site.segment].table
                && items.len() == 1
                && root.wrapping_sub(identity.1) < size_of::<T>()
        });
        let mut first = false;
        self.common.owners(identity).lock().entry(identity).or_insert_with(|| {
            first = !is_root;
            if is_root { Home::BackLink } else { Home::Reserved(self.id, start) }
        });
        if first && site.pinned && items.len() > 1 {
            self.common.found.lock().push((site.segment, Slice::new(items)));
        }
        first
    }

    /// Counts elements until the job is full, hands on the rest, and says how many it kept.
    #[inline]
    fn elements<T: DeviceDeep>(
        &mut self,
        row: &Site,
        items: &[T],
        index: usize,
        segment: usize,
        home: impl Fn(u64) -> Home,
    ) -> Flow<usize> {
        let before = self.bytes;
        let divisible = |i: usize| {
            row.bytes.is_multiple_of(4) || items.len() > ALIGNED_LEN && i.is_multiple_of(4)
        };
        let mut kept = items.len();
        self.depth += 1;
        for (i, item) in items.iter().enumerate() {
            if (self.bytes > BUDGET || self.depth > DEPTH) && divisible(i) {
                // The elements so far tell how many make a job; leave room for larger ones.
                let each = (self.bytes - before).checked_div(i as u64);
                let len = each.map_or(u64::MAX, |each| BUDGET * 3 / 4 / each.max(1));
                let least = ((items.len() - i) as u64 / MANY_JOBS).min(MANY_ELEMENTS);
                self.hand_on(items, i, index, len.max(least), segment, home);
                kept = i;
                break;
            }
            prefetch_beyond(item);
            self.bytes += u64::from(row.bytes);
            if let Err(problem) = item.deep_count(row, self) {
                // The one element behind a link has no index.
                let is_list = items.len() > 1 || self.segments[segment].label.ends_with(']');
                return Err(if is_list { problem.in_element(index + i) } else { problem });
            }
        }
        self.depth -= 1;
        Ok(kept)
    }

    /// Makes jobs of `len` elements out of `items[from..]`.
    #[cold]
    fn hand_on<T: DeviceDeep>(
        &mut self,
        items: &[T],
        from: usize,
        index: usize,
        len: u64,
        segment: usize,
        home: impl Fn(u64) -> Home,
    ) {
        let len = len.clamp(1, items.len() as u64) as usize;
        let narrow = !self.segments[segment].site.bytes.is_multiple_of(4);
        let len = len.next_multiple_of(if narrow { 4 } else { 1 });
        for (at, chunk) in (from..).step_by(len).zip(items[from..].chunks(len)) {
            let job = Job::new(Slice::new(chunk), index + at, segment, home(at as u64));
            self.handed_on.push(job);
        }
    }

    /// Counts a value that is made on the spot, and keeps it for [`Writer::stand_in`] if it has links.
    pub(crate) fn stand_in<V: DeviceDeep>(
        &mut self,
        site: &Site,
        make: impl FnOnce() -> V,
    ) -> Flow {
        if !V::COUNTED {
            return Ok(());
        }
        self.hold(make(), |value, counter| value.deep_count(site, counter))
    }

    /// Keeps `value` until the upload ends, for `count` now and for [`Writer::held`] later.
    pub(crate) fn hold<V>(&mut self, value: V, count: impl FnOnce(&V, &mut Self) -> Flow) -> Flow {
        // SAFETY: it borrows from the value that is being sent, or from an earlier held value.
        let value = unsafe { Erased::new(value) };
        let loan = value.loan();
        self.common.held.lock().push(value);
        self.job.held.push(loan);
        // SAFETY: `common` now owns it, and it has just the type that it came with.
        unsafe { loan.get() }.map_or(Ok(()), |value| count(value, self))
    }
}
