//! The first pass: reserving rows, and dividing the value into jobs.
//!
//! Nobody knows where the bulk of a value lies until it has been walked, so jobs are cut on the
//! way. The walk starts as one job. Once that has grown past its size, or is [`MAX_DEPTH`]
//! links deep, the rest of each list that it is inside becomes new jobs, which are counted in the
//! next round. The job still reserves rows for the whole list, and those that the new jobs will
//! fill are a *hole*.
//!
//! ```text
//! a list of 10      0 1 2 3 | 4 5 6 | 7 8 9
//!                   job 0   | job 1 | job 2        job 0 reserves 10 rows, with a hole at 4..10
//! ```
//!
//! So data of any shape ends in jobs of about one size, and no stack grows with its depth.
#![allow(unsafe_code)]

use super::state::{
    Counter, ErasedSlice, Job, JobContext, JobId, MAX_UNALIGNED_LEN, ReservedRange, RowPlacement,
    SharedArray, SharedListKey, Temporaries, alignment,
};
use crate::host::prefetch::prefetch_beyond;
use crate::host::{DeviceDeep, PartResult};
use crate::schema::{PartLayout, PerSegment, Plan, SegmentId};

/// The bytes of rows after which a job splits off the rest. Large jobs cost less, as long as they fit in a
/// core's cache, and each thread gets [`JOBS_PER_THREAD`].
const JOB_BYTES: u64 = 256 << 10;
const MIN_JOB_BYTES: u64 = 96 << 10;
const MAX_JOB_BYTES: u64 = 768 << 10;
const JOBS_PER_THREAD: u64 = 8;
/// Only one thread works until the first job has been counted, so it is small.
pub(super) const FIRST_JOB_BYTES: u64 = 64 << 10;
/// A list of no more bytes than this, whose elements link to nothing, is not worth a job.
const SMALL_LIST_BYTES: u64 = 4 << 10;
/// How many lists and links deep one job goes.
const MAX_DEPTH: u32 = 48;
/// A list becomes more than this many jobs only if each gets [`MANY_ELEMENTS`]. Its first elements
/// may be unlike the rest, and a job that turns out too large is divided again.
const MANY_JOBS: u64 = 512;
const MANY_ELEMENTS: u64 = 256;

/// The size of the jobs into which a list of about this many bytes is divided.
fn job_bytes_for(list_bytes: u64) -> u64 {
    if list_bytes < 8 * JOB_BYTES {
        return JOB_BYTES;
    }
    let jobs = JOBS_PER_THREAD * rayon::current_num_threads() as u64;
    (list_bytes / jobs).clamp(MIN_JOB_BYTES, MAX_JOB_BYTES)
}

/// How to divide the rest of a list.
struct Division {
    /// The elements of each job, and the bytes at which that is full.
    len: u64,
    max_bytes: u64,
}

impl ErasedSlice {
    pub fn new<T: DeviceDeep>(items: &[T]) -> Self {
        Self {
            start: items.as_ptr().cast(),
            len: items.len(),
            is_plain: T::PLAIN,
            element_type: typeid::of::<T>,
            // SAFETY: callers pass this slice, or a part of it, while it is alive.
            count: |slice, layout, counter| counter.job_items::<T>(layout, unsafe { slice.get() }),
            // SAFETY: as above.
            write: |slice, layout, writer| writer.elements::<T>(layout, 0, unsafe { slice.get() }),
        }
    }
}

impl Counter<'_> {
    /// Counts one job, and returns the jobs that were split off from it.
    pub(super) fn run(
        plan: &'static Plan,
        context: &JobContext,
        id: JobId,
        job: &mut Job,
    ) -> PartResult<Vec<Job>> {
        let items = job.items;
        let layout = &plan.segments[job.segment].layout;
        let mut counter = Counter {
            segments: &plan.segments,
            reserved: PerSegment::from_vec(vec![0; plan.segments.len()]),
            context,
            id,
            max_bytes: job.max_bytes,
            job,
            temporaries: Temporaries::default(),
            new_jobs: Vec::new(),
            bytes: 0,
            depth: 0,
        };
        // SAFETY: `CountedValue` borrows the value, and owns the temporaries that were made from
        // it.
        let counted = unsafe { (items.count)(items, layout, &mut counter) };
        let Counter { new_jobs, reserved, temporaries, .. } = counter;
        // Even after an error, since the other jobs' maps may hold their addresses.
        if !temporaries.0.0.is_empty() {
            context.temporaries.lock().0.push(temporaries);
        }
        counted?;
        job.reserved = reserved;
        job.holes.sort_by_key(|hole| (hole.segment, hole.rows.start));
        Ok(new_jobs)
    }

    /// Counts the job's own elements, and shortens the job to those that were not split off.
    fn job_items<T: DeviceDeep>(&mut self, layout: &PartLayout, items: &[T]) -> PartResult {
        let mut kept = items.len();
        if T::COUNTED && !layout.skips_all_links {
            let job = self.id;
            let placement = |offset| RowPlacement::SameList { job, offset };
            kept =
                self.elements(layout, items, self.job.first_index, self.job.segment, placement)?;
        }
        self.job.items.len = kept;
        Ok(())
    }

    /// Counts the elements of a list, which must live as long as the value that is being uploaded.
    /// The short list of simple elements is handled inline.
    #[inline(always)]
    pub(crate) fn list<T: DeviceDeep>(&mut self, layout: &PartLayout, items: &[T]) -> PartResult {
        let row = || self.row_layout(layout);
        let row_bytes = if T::PLAIN { size_of::<T>() as u64 } else { row().bytes.into() };
        let bytes = (items.len() as u64).saturating_mul(row_bytes);
        if T::COUNTED
            || layout.shared
            || items.len() > MAX_UNALIGNED_LEN
            || bytes > SMALL_LIST_BYTES
        {
            return self.general_list(layout, row(), items);
        }
        self.reserved[layout.segment] += items.len() as u64;
        self.bytes += bytes;
        Ok(())
    }

    /// Counts the one element behind a link. The node of a tree is handled inline.
    #[inline(always)]
    pub(crate) fn link<T: DeviceDeep>(&mut self, layout: &PartLayout, item: &T) -> PartResult {
        let row = self.row_layout(layout);
        if !T::COUNTED
            || layout.shared
            || self.bytes > self.max_bytes
            || self.depth >= MAX_DEPTH
            || !row.bytes.is_multiple_of(4)
        {
            return self.list(layout, std::slice::from_ref(item));
        }
        prefetch_beyond(item);
        self.reserved[layout.segment] += 1;
        self.bytes += u64::from(row.bytes);
        self.depth += 1;
        item.deep_count(row, self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Counts a list whose headers the caller will write, and says where its rows go.
    #[cfg(any(feature = "nalgebra", feature = "ndarray"))]
    pub(crate) fn placed_list<T: DeviceDeep>(
        &mut self,
        layout: &PartLayout,
        items: &[T],
    ) -> PartResult<super::PlacedList> {
        let (segment, row) = (layout.segment, self.row_layout(layout));
        let offset = self.reserved[segment].next_multiple_of(alignment(row, items.len()).into());
        self.list(layout, items)?;
        let key = SharedListKey::new(layout, items);
        let shared = layout.shared.then(|| self.context.shard(key).lock().get(&key).copied());
        let placement = shared.flatten().unwrap_or(RowPlacement::Reserved { job: self.id, offset });
        Ok(super::PlacedList { segment, placement })
    }

    /// The layout of the rows that a list or link leads to.
    #[inline(always)]
    pub(crate) fn row_layout(&self, layout: &PartLayout) -> &'static PartLayout {
        &self.segments[layout.segment].layout
    }

    /// Counts the pointee of a raw link, or the array that it points into.
    pub(crate) fn raw_link<T: DeviceDeep>(&mut self, layout: &PartLayout, item: &T) -> PartResult {
        let (array, _) = self.context.array_around(layout, item);
        self.list(layout, array)
    }

    /// Counts a list that may be shared, need aligning, or be divided. `row` is its elements'
    /// layout.
    #[inline(never)]
    fn general_list<T: DeviceDeep>(
        &mut self,
        layout: &PartLayout,
        row: &PartLayout,
        items: &[T],
    ) -> PartResult {
        let segment = layout.segment;
        let align = u64::from(alignment(row, items.len()));
        let round_up = |rows: u64| rows.saturating_add(align - 1) & !(align - 1);
        let start = round_up(self.reserved[segment]);
        if items.is_empty() || layout.shared && !self.claim(layout, items, start) {
            return Ok(());
        }
        let items_end = start.saturating_add(items.len() as u64);
        let end = round_up(items_end);
        if align > 1 {
            let gaps = [self.reserved[segment]..start, items_end..end];
            self.job.padding.extend(gaps.map(|rows| ReservedRange { segment, rows }));
        }
        self.reserved[segment] = end;
        let job = self.id;
        let placement = |index| RowPlacement::Reserved { job, offset: start + index };
        let bytes = (items.len() as u64).saturating_mul(row.bytes.into());
        let kept = if T::COUNTED && !row.skips_all_links {
            self.elements(row, items, 0, segment, placement)?
        } else if bytes <= SMALL_LIST_BYTES
            || bytes <= JOB_BYTES / 2 && self.bytes <= self.max_bytes
        {
            // This may fill the job, so that the list around this one is divided. Otherwise each of a
            // grid's rows would become a job.
            self.bytes += bytes;
            items.len()
        } else {
            let max_bytes = job_bytes_for(bytes);
            let division = Division { len: max_bytes / u64::from(row.bytes), max_bytes };
            self.split_off(items, 0, 0, division, segment, placement);
            0
        };
        if kept < items.len() {
            self.job.holes.push(ReservedRange { segment, rows: start + kept as u64..end });
        }
        Ok(())
    }

    /// Whether this is the first visit to a shared list, which then goes at `start` among this
    /// job's reserved rows. The root has its place already.
    #[inline(never)]
    fn claim<T: DeviceDeep>(&mut self, layout: &PartLayout, items: &[T], start: u64) -> bool {
        let key = SharedListKey::new(layout, items);
        let is_root = self.context.root.is_some_and(|root| {
            root.table == self.segments[layout.segment].table
                && items.len() == 1
                && root.address.wrapping_sub(key.address) < size_of::<T>()
        });
        let mut is_first = false;
        self.context.shard(key).lock().entry(key).or_insert_with(|| {
            if is_root {
                return RowPlacement::BackLink;
            }
            is_first = true;
            RowPlacement::Reserved { job: self.id, offset: start }
        });
        if is_first && layout.pinned && items.len() > 1 {
            let array = SharedArray { segment: layout.segment, items: ErasedSlice::new(items) };
            self.context.found_arrays.lock().push(array);
        }
        is_first
    }

    /// Counts elements until the job is full, splits off the rest, and returns how many it kept.
    /// `placement` says where the element at an index of `items` goes.
    #[inline]
    fn elements<T: DeviceDeep>(
        &mut self,
        row: &PartLayout,
        items: &[T],
        first_index: usize,
        segment: SegmentId,
        placement: impl Fn(u64) -> RowPlacement,
    ) -> PartResult<usize> {
        let bytes_before = self.bytes;
        let starts_a_word = |i: usize| {
            row.bytes.is_multiple_of(4) || items.len() > MAX_UNALIGNED_LEN && i.is_multiple_of(4)
        };
        let mut kept = items.len();
        self.depth += 1;
        for (i, item) in items.iter().enumerate() {
            if (self.bytes > self.max_bytes || self.depth > MAX_DEPTH) && starts_a_word(i) {
                // The elements so far tell how many make a job. A quarter is left for larger ones.
                let mean_bytes = (self.bytes - bytes_before).checked_div(i as u64);
                let rest = (items.len() - i) as u64;
                let max_bytes = job_bytes_for(mean_bytes.unwrap_or(0).saturating_mul(rest));
                let len = mean_bytes.map_or(u64::MAX, |mean| max_bytes * 3 / 4 / mean.max(1));
                let len = len.max((rest / MANY_JOBS).min(MANY_ELEMENTS));
                // A job that turns out somewhat large is not worth another round.
                let max_bytes = (2 * max_bytes).min(MAX_JOB_BYTES);
                self.split_off(
                    items,
                    i,
                    first_index,
                    Division { len, max_bytes },
                    segment,
                    placement,
                );
                kept = i;
                break;
            }
            prefetch_beyond(item);
            self.bytes += u64::from(row.bytes);
            if let Err(error) = item.deep_count(row, self) {
                // The one element behind a link has no index in the error's path.
                let is_list = items.len() > 1 || self.segments[segment].is_list();
                return Err(if is_list { error.in_element(first_index + i) } else { error });
            }
        }
        self.depth -= 1;
        Ok(kept)
    }

    /// Makes jobs out of `items[from..]`.
    #[cold]
    fn split_off<T: DeviceDeep>(
        &mut self,
        items: &[T],
        from: usize,
        first_index: usize,
        Division { len, max_bytes }: Division,
        segment: SegmentId,
        placement: impl Fn(u64) -> RowPlacement,
    ) {
        let len = len.clamp(1, items.len() as u64) as usize;
        let is_narrow = !self.segments[segment].layout.bytes.is_multiple_of(4);
        let len = len.next_multiple_of(if is_narrow { 4 } else { 1 });
        for (at, chunk) in (from..).step_by(len).zip(items[from..].chunks(len)) {
            let (items, placement) = (ErasedSlice::new(chunk), placement(at as u64));
            self.new_jobs.push(Job::new(items, first_index + at, segment, placement, max_bytes));
        }
    }
}
