//! The data of an upload's two passes.
//!
//! The methods of `DeviceDeep` take a [`Counter`] or a [`Writer`], whose own methods are generic
//! over `DeviceDeep`. So the structs are here, beneath the trait, and their methods in the files
//! above it.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::hash::BuildHasher;
use std::marker::PhantomData;
use std::ops::Range;

use index_vec::{IndexSlice, IndexVec, define_index_type};
use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::host::PartResult;
use crate::host::erased::{DropStack, Erased, ErasedRef};
use crate::schema::{
    PartLayout, PerSegment, PerTable, Plan, Segment, SegmentId, TableId, TypeFlags,
};
use crate::units::RowIndex;

/// A list of narrow rows that is longer than this starts and ends on a whole word, so that it can
/// be divided between jobs, which may not share a word.
pub(super) const MAX_UNALIGNED_LEN: usize = 1024;

/// The multiple of rows on which a list of this many starts and ends.
#[inline]
pub(super) fn alignment(row: &PartLayout, len: usize) -> u32 {
    if !row.bytes.is_multiple_of(4) && len > MAX_UNALIGNED_LEN { 4 } else { 1 }
}

define_index_type! {
    /// A job of a [`CountedValue`].
    pub(crate) struct JobId = usize;
}

/// A value that has been counted: its jobs, and the rows that each will fill. It borrows the value.
pub(crate) struct CountedValue<'a> {
    pub plan: &'static Plan,
    pub(super) jobs: IndexVec<JobId, Job>,
    pub(super) context: JobContext,
    /// The jobs in the order of their rows.
    pub order: Vec<JobId>,
    /// For each job and then each segment, the job's first reserved row, counted within the
    /// segment.
    pub(super) reserved_starts: Vec<u64>,
    /// The row of each job's first element, counted within its segment.
    pub(super) element_starts: IndexVec<JobId, u64>,
    /// The rows of each segment in its table.
    pub segments: PerSegment<Range<u64>>,
    /// How many rows each table needs.
    pub rows: PerTable<u64>,
    /// The row that is written into any link that leads back to the root.
    pub back_link: RowIndex,
    pub(super) value: PhantomData<&'a ()>,
}

/// Its temporaries borrow from the value in ways that the borrow checker cannot see. Having a
/// `Drop` makes it require that the value outlives them.
impl Drop for CountedValue<'_> {
    fn drop(&mut self) {
        // A conversion may have made a temporary for each of millions of elements. Only the guards of cells and
        // locks, which are `LOCAL`, use what they borrow when they are dropped.
        let batches = &mut self.context.temporaries.get_mut().0;
        let is_local = self.plan.root.reaches(TypeFlags::LOCAL | TypeFlags::MADE_LOCALLY);
        if !is_local
            && batches.iter().map(|batch| batch.0.0.len()).sum::<usize>() > MANY_TEMPORARIES
        {
            batches.par_drain(..).with_max_len(1).for_each(drop);
        }
    }
}

/// More than this are dropped on every core.
const MANY_TEMPORARIES: usize = 10_000;

/// The values that the count of one job has made.
#[derive(Default)]
pub(super) struct Temporaries(pub DropStack<Erased>);

// SAFETY: as for `Job`.
unsafe impl Send for Temporaries {}

/// A run of elements of one list, with all that they link to, which one thread counts and writes.
pub(super) struct Job {
    pub items: ErasedSlice,
    /// The index of the first of them in its list, for messages.
    pub first_index: usize,
    pub segment: SegmentId,
    /// Where the rows of `items` go.
    pub placement: RowPlacement,
    /// The bytes of rows after which it splits off the rest.
    pub max_bytes: u64,
    /// How many rows it reserved in each segment, for what the elements link to.
    pub reserved: PerSegment<u64>,
    /// The reserved rows that other jobs fill, sorted by segment and then by row.
    pub holes: Vec<ReservedRange>,
    /// The reserved rows that only align a narrow list.
    pub padding: Vec<ReservedRange>,
    /// The values that the count made, in the order in which the write will ask for them.
    pub temporaries: Vec<ErasedRef>,
}

// SAFETY: jobs go to other threads only when the schema has no `LOCAL` type, and then all that they
// point at is read without being changed.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

impl Job {
    pub fn new(
        items: ErasedSlice,
        first_index: usize,
        segment: SegmentId,
        placement: RowPlacement,
        max_bytes: u64,
    ) -> Self {
        Self {
            items,
            first_index,
            segment,
            placement,
            max_bytes,
            reserved: PerSegment::new(),
            holes: Vec::new(),
            padding: Vec::new(),
            temporaries: Vec::new(),
        }
    }
}

/// Rows of a segment, counted from the first that a job reserved there.
#[derive(Clone)]
pub(super) struct ReservedRange {
    pub segment: SegmentId,
    pub rows: Range<u64>,
}

/// Where a list's rows go. It is relative to a job, since no job has row numbers during the count.
#[derive(Clone, Copy)]
pub(super) enum RowPlacement {
    /// The first row of the root's segment.
    Root,
    /// [`CountedValue::back_link`]: the list is the root itself, reached again through a link.
    BackLink,
    /// Among the rows that `job` reserved.
    Reserved { job: JobId, offset: u64 },
    /// Further along the list that `job`'s own elements are in.
    SameList { job: JobId, offset: u64 },
}

/// A list that has been counted, for a later pass to find its rows by.
#[cfg(any(feature = "nalgebra", feature = "ndarray"))]
#[derive(Clone, Copy)]
pub(crate) struct PlacedList {
    pub(super) segment: SegmentId,
    pub(super) placement: RowPlacement,
}

/// A slice whose element type is known only to its functions, so that jobs of any type fit one
/// list.
#[derive(Clone, Copy)]
pub(super) struct ErasedSlice {
    pub start: *const u8,
    pub len: usize,
    /// The element's `DeviceDeep::PLAIN`.
    pub is_plain: bool,
    pub element_type: fn() -> TypeId,
    pub count: unsafe fn(ErasedSlice, &PartLayout, &mut Counter<'_>) -> PartResult,
    pub write: unsafe fn(ErasedSlice, &PartLayout, &mut Writer<'_>) -> PartResult,
}

impl ErasedSlice {
    /// # Safety
    ///
    /// It must have been made from a `[T]` that lives for `'a`.
    pub unsafe fn get<'a, T>(self) -> &'a [T] {
        // SAFETY: by the caller's promise.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.len) }
    }
}

/// Identifies a list that several pointers may lead to, so that it is stored once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SharedListKey {
    pub segment: SegmentId,
    /// Its address on the host.
    pub address: usize,
    pub len: usize,
}

impl SharedListKey {
    #[inline]
    pub fn new<T>(layout: &PartLayout, items: &[T]) -> Self {
        Self { segment: layout.segment, address: items.as_ptr().addr(), len: items.len() }
    }
}

/// A shared list that a raw link may point into the middle of.
#[derive(Clone, Copy)]
pub(super) struct SharedArray {
    pub segment: SegmentId,
    pub items: ErasedSlice,
}

/// Recognises a link that leads back to the root: its pointee belongs in `table`, and contains
/// `address`. The pointee may be larger than the root, as a `RefCell` around it is.
#[derive(Clone, Copy)]
pub(super) struct RootPointee {
    /// The root's address on the host.
    pub address: usize,
    pub table: TableId,
}

/// What all the jobs of one value share.
#[derive(Default)]
pub(super) struct JobContext {
    /// Where each shared list was placed, by the first job to reach it. The map is in shards, so
    /// that threads seldom wait for one another.
    shared_lists: [Mutex<FxHashMap<SharedListKey, RowPlacement>>; 16],
    /// The arrays that an earlier count found, sorted by segment and address.
    pub known_arrays: Vec<SharedArray>,
    /// The arrays that this count has found.
    pub found_arrays: Mutex<Vec<SharedArray>>,
    /// `None` if no link can lead back to the root.
    pub root: Option<RootPointee>,
    /// Owns the temporaries of every job, each after those of the job that it was split off from.
    pub temporaries: Mutex<DropStack<Temporaries>>,
    /// The contents of each lock whose guard is among those, by the lock's address and type.
    pub locked: Mutex<FxHashMap<(usize, TypeId), *const ()>>,
}

// SAFETY: as for `Job`; a value that may not be dropped on any thread is `LOCAL`.
unsafe impl Sync for JobContext {}

impl JobContext {
    /// The shard of the map of shared lists that `key` belongs in.
    pub fn shard(&self, key: SharedListKey) -> &Mutex<FxHashMap<SharedListKey, RowPlacement>> {
        // The middle bits of the hash, since the map itself uses the lowest and the highest.
        &self.shared_lists[(FxBuildHasher.hash_one(key) >> 32) as usize % self.shared_lists.len()]
    }

    /// Takes over the temporaries of an earlier count, since `known_arrays` may point into them.
    pub fn take_temporaries(&mut self, earlier: &mut Self) {
        self.temporaries.get_mut().0.splice(..0, earlier.temporaries.get_mut().0.drain(..));
    }

    /// The known array that `item` is an element of, and its index there; or else `item` alone.
    pub fn array_around<'a, T>(&self, layout: &PartLayout, item: &'a T) -> (&'a [T], usize) {
        let address = std::ptr::from_ref(item).addr();
        let after = self.known_arrays.partition_point(|array| {
            (array.segment, array.items.start.addr()) <= (layout.segment, address)
        });
        if let Some(before) = after.checked_sub(1)
            && let SharedArray { segment, items } = self.known_arrays[before]
            && segment == layout.segment
            && (items.element_type)() == typeid::of::<T>()
            && let Some(index) = (address - items.start.addr()).checked_div(size_of::<T>())
            && index < items.len
        {
            // SAFETY: the type is checked, and the array is part of the value being uploaded.
            return (unsafe { items.get() }, index);
        }
        (std::slice::from_ref(item), 0)
    }
}

/// The state of the first pass over one job.
pub struct Counter<'a> {
    pub(super) segments: &'static IndexSlice<SegmentId, [Segment]>,
    /// Becomes [`Job::reserved`] at the end. Until then it is here, one pointer nearer.
    pub(super) reserved: PerSegment<u64>,
    pub(super) context: &'a JobContext,
    pub(super) id: JobId,
    pub(super) job: &'a mut Job,
    /// The context gets them at the end, so that threads do not wait for its lock.
    pub(super) temporaries: Temporaries,
    /// The jobs that have been split off from this one.
    pub(super) new_jobs: Vec<Job>,
    /// The size of the rows that this job will write itself.
    pub(super) bytes: u64,
    /// The job's own, one pointer nearer.
    pub(super) max_bytes: u64,
    /// How many lists and links the walk is inside.
    pub(super) depth: u32,
}

/// Adjacent rows of one segment that one job fills.
#[derive(Clone, Copy)]
pub(super) struct RowRun {
    pub segment: SegmentId,
    pub first: RowIndex,
    pub end: RowIndex,
}

/// Where a [`Writer`] puts the next row of one segment.
#[derive(Clone, Copy)]
pub(super) struct SegmentCursor {
    /// The layout of the segment's rows.
    pub layout: &'static PartLayout,
    pub row: RowIndex,
    /// Where the current run ends.
    pub end: RowIndex,
    /// Where `row` lies in [`Writer::bytes`].
    pub byte: usize,
    /// The position of the current run in [`Writer::runs`]. Run 0 holds the job's own elements, so
    /// a cursor that is at 0 has no run.
    pub run: usize,
}

/// The state of the second pass over one job.
pub struct Writer<'a> {
    pub(super) counted: &'a CountedValue<'a>,
    pub(super) id: JobId,
    /// The whole rows of every run, one run after another.
    pub(super) bytes: &'a mut [u8],
    pub(super) cursors: &'a mut IndexSlice<SegmentId, [SegmentCursor]>,
    pub(super) runs: &'a [RowRun],
    /// The job's temporaries that have yet to be written.
    pub(super) temporaries: std::slice::Iter<'a, ErasedRef>,
}
