//! The entry points of a download, and building or updating the elements of lists.
//!
//! A long list is cut into tasks, which threads take in turn. Each thread has a
//! [`Reader`] of its own. Those readers know nothing of one another, so only types without shared
//! pointers, and without parts that are bound to the calling thread, are divided.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use parking_lot::Mutex;
use rayon::prelude::*;

use super::check::check_validity;
use super::{ListRows, Reader, RowSource};
use crate::Result;
use crate::host::prefetch::{PREFETCH_DISTANCE, prefetch_beyond};
use crate::host::stack::{with_room_for, with_stack};
use crate::host::{DeviceDeep, PartError, PartResult};
use crate::schema::{Location, PartLayout, SegmentId, Ty, TypeFlags};
use crate::units::RowIndex;

/// The bytes of rows that make a task for one thread, unless that gives a large value too many.
const MIN_TASK_BYTES: u64 = 64 << 10;
const MAX_TASK_BYTES: u64 = 256 << 10;
/// A thread should get about this many tasks, so that all end together.
const TASKS_PER_THREAD: u64 = 8;
/// A list's work is estimated from its share of its table's rows. That fails for the roots of a
/// forest, which are a few rows and yet lead to all the rest. So this many of the first lists in a
/// recursive value are taken to lead to all of it.
const SPECULATIVE_SPLITS: u8 = 8;

/// Builds the value at the root of `source`. It is boxed so that a large one is not returned on the
/// stack.
pub(crate) fn read_value<T: DeviceDeep>(source: RowSource<'_>) -> Result<Box<T>> {
    Reader::run(source, |root, reader| reader.read_box(root))
}

/// Makes `value` equal to the root of `source`.
pub(crate) fn update_value<T: DeviceDeep>(source: RowSource<'_>, value: &mut T) -> Result<()> {
    Reader::run(source, |root, reader| {
        reader.write_back(|reader| {
            reader.pointees.skip_root(value, root.layout.pinned);
            value.deep_update(root.layout, root.location(0), reader)?;
            reader.visit_pointees()
        })
    })
}

/// Makes `items` equal to the root of `source`, which is a `Vec<E>` of the same length.
pub(crate) fn update_slice_value<E: DeviceDeep>(
    source: RowSource<'_>,
    items: &mut [E],
) -> Result<()> {
    Reader::run(source, |root, reader| {
        let rows = reader.list(root.layout, root.location(0))?;
        if items.len() != rows.len {
            return Err(PartError::new(format!(
                "the slice has length {}, and the list {}",
                items.len(),
                rows.len
            )));
        }
        reader.write_back(|reader| {
            reader.update_slice(rows, items)?;
            reader.visit_pointees()
        })
    })
}

/// Lets a slice of any type go to another thread.
struct AnyThread<T>(T);
// SAFETY: `for_each_chunk` wraps only elements whose schema allows other threads to do what it does
// to them.
unsafe impl<T> Send for AnyThread<T> {}

impl<'a> Reader<'a> {
    /// Checks the source if need be, and then gives `read` the root's row and a new reader.
    fn run<R>(
        source: RowSource<'a>,
        read: impl FnOnce(ListRows, &mut Self) -> PartResult<R>,
    ) -> Result<R> {
        let plan = source.tables.plan;
        if source.may_be_invalid && plan.root.reaches(TypeFlags::CHECKED) {
            check_validity(source)?;
        }
        // The reader may be the last owner of a deep value, so it too is dropped on the large
        // stack.
        let result = with_stack(plan.is_recursive, || {
            let speculative_splits = if plan.is_recursive { SPECULATIVE_SPLITS } else { 0 };
            let mut reader = Self { speculative_splits, ..Self::new(source) };
            read(reader.single_row(SegmentId::ROOT, RowIndex::ZERO), &mut reader)
        });
        result.map_err(|error| error.at(&plan.segments[SegmentId::ROOT].label))
    }

    /// Builds the pointee of a link.
    #[inline]
    pub(crate) fn read_box<T: DeviceDeep>(&mut self, rows: ListRows) -> PartResult<Box<T>> {
        if !T::PLAIN {
            return self.descend(|reader| {
                with_room_for::<T, _>(|| {
                    T::deep_read(rows.layout, rows.location(0), reader).map(Box::new)
                })
            });
        }
        // A large array must not pass through the stack.
        let mut value = Box::new_uninit();
        self.words.copy(rows.location(0), as_bytes(std::slice::from_mut(&mut *value)))?;
        // SAFETY: every byte has been written, and any bytes make a `PLAIN` value.
        Ok(unsafe { value.assume_init() })
    }

    /// Builds the list `rows`.
    #[inline]
    pub(crate) fn read_vec<T: DeviceDeep>(&mut self, rows: ListRows) -> PartResult<Vec<T>> {
        let mut items = Vec::new();
        self.extend(rows, &mut items).map(|()| items)
    }

    /// Makes `items` equal to the list `rows`.
    #[inline(always)]
    pub(crate) fn update_vec<T: DeviceDeep>(
        &mut self,
        layout: &PartLayout,
        rows: ListRows,
        items: &mut Vec<T>,
    ) -> PartResult {
        if items.len() == rows.len {
            self.update_slice(rows, items)
        } else {
            self.resize(layout, rows, items)
        }
    }

    /// Makes `PLAIN` items equal to a list. A short one that keeps its length is handled inline.
    #[inline(always)]
    pub(crate) fn update_plain_vec<T: DeviceDeep>(
        &mut self,
        layout: &PartLayout,
        [first, len]: [u32; 2],
        items: &mut Vec<T>,
    ) -> PartResult {
        let bytes = size_of_val(&items[..]);
        if len as usize == items.len() && bytes < MAX_TASK_BYTES as usize {
            let tables = self.source.tables;
            let base = tables.regions[tables.plan.target(layout).table].base;
            let byte = u64::from(first) * size_of::<T>() as u64;
            let words = self.words.cached_words(base.wrapping_add((byte / 4) as u32));
            let skip = (byte % 4) as usize;
            if let Some(source) = bytemuck::cast_slice(words).get(skip..skip + bytes) {
                plain_slots(items).write_copy_of_slice(source);
                return Ok(());
            }
        }
        self.update_any_plain_vec(layout, first, len, items)
    }

    #[inline(never)]
    fn update_any_plain_vec<T: DeviceDeep>(
        &mut self,
        layout: &PartLayout,
        first: u32,
        len: u32,
        items: &mut Vec<T>,
    ) -> PartResult {
        let mut rows = self.single_row(layout.segment, RowIndex(first));
        rows.len = len as usize;
        self.update_vec(layout, rows, items)
    }

    #[inline(never)]
    fn resize<T: DeviceDeep>(
        &mut self,
        layout: &PartLayout,
        rows: ListRows,
        items: &mut Vec<T>,
    ) -> PartResult {
        self.check_can_reshape(layout)?;
        items.truncate(rows.len);
        self.update_slice(rows, items)?;
        self.extend(rows, items)
    }

    /// Appends the elements of `rows` that `items` does not have yet.
    #[inline]
    pub(crate) fn extend<T: DeviceDeep>(
        &mut self,
        rows: ListRows,
        items: &mut Vec<T>,
    ) -> PartResult {
        let existing = items.len();
        let missing = rows.len - existing;
        items.try_reserve_exact(missing).map_err(|error| PartError::new(error.to_string()))?;
        if !T::PLAIN && self.task_len(rows, missing, T::COUNTED, builds_on_any_thread).is_none() {
            return self.descend(|reader| {
                with_room_for::<T, _>(|| {
                    (existing..rows.len).try_for_each(|i| {
                        let item = T::deep_read(rows.layout, rows.location(i), reader);
                        items.push(item.map_err(|error| error.in_element(i))?);
                        Ok(())
                    })
                })
            });
        }
        // Should this fail part way, the elements that were built are leaked, which is safe.
        let spare = &mut items.spare_capacity_mut()[..missing];
        self.for_each_chunk(
            rows,
            spare,
            T::COUNTED,
            builds_on_any_thread,
            |reader, index, slots| {
                if T::PLAIN {
                    return reader.words.copy(rows.location(existing + index), as_bytes(slots));
                }
                with_room_for::<T, _>(|| {
                    slots.iter_mut().zip(existing + index..).try_for_each(|(slot, i)| {
                        let item = T::deep_read(rows.layout, rows.location(i), reader);
                        slot.write(item.map_err(|error| error.in_element(i))?);
                        Ok(())
                    })
                })
            },
        )?;
        // SAFETY: every element has been written, and any bytes make a `PLAIN` value.
        unsafe { items.set_len(rows.len) };
        Ok(())
    }

    /// Makes `items` equal to the first `items.len()` elements of `rows`.
    #[inline(always)]
    pub(crate) fn update_slice<T: DeviceDeep>(
        &mut self,
        rows: ListRows,
        items: &mut [T],
    ) -> PartResult {
        if T::PLAIN && size_of_val(items) < MAX_TASK_BYTES as usize {
            self.overwrite(rows.location(0), items)
        } else {
            self.update_each(rows, items)
        }
    }

    /// Copies adjacent rows over `PLAIN` elements.
    #[inline(always)]
    pub(super) fn overwrite<T: DeviceDeep>(&mut self, at: Location, items: &mut [T]) -> PartResult {
        self.words.copy(at, plain_slots(items))
    }

    fn update_each<T: DeviceDeep>(&mut self, rows: ListRows, items: &mut [T]) -> PartResult {
        self.for_each_chunk(
            rows,
            items,
            T::COUNTED,
            updates_on_any_thread,
            |reader, index, items| {
                if T::PLAIN {
                    return reader.overwrite(rows.location(index), items);
                }
                T::deep_update_many(items, rows, index, reader).unwrap_or_else(|| {
                    for_each_element(items, rows, index, |item, index| {
                        item.deep_update(rows.layout, rows.location(index), reader)
                    })
                })
            },
        )
    }

    /// [`Self::update_slice`] for elements that are not adjacent on the host, such as a map's
    /// values.
    pub(crate) fn update_all<'t, T: DeviceDeep + 't>(
        &mut self,
        rows: ListRows,
        items: impl Iterator<Item = &'t mut T>,
    ) -> PartResult {
        self.descend(|reader| {
            items.enumerate().try_for_each(|(i, item)| {
                item.deep_update(rows.layout, rows.location(i), reader)
                    .map_err(|error| error.in_element(i))
            })
        })
    }

    /// Refreshes `items`, and returns whether they equal the list `rows`.
    pub(crate) fn refresh_all<'t, T: DeviceDeep + 't>(
        &mut self,
        rows: ListRows,
        items: impl ExactSizeIterator<Item = &'t T>,
    ) -> PartResult<bool> {
        if items.len() != rows.len {
            return Ok(false);
        }
        // Past the first difference, there may still be cells to write and parts to carry over.
        let visits_all = self
            .element_type(rows)
            .reaches(TypeFlags::MUTABLE | TypeFlags::SHARED | TypeFlags::CONVERTED);
        self.descend(|reader| {
            let mut same = true;
            for (i, item) in items.enumerate() {
                same &= item
                    .deep_refresh(rows.layout, rows.location(i), reader)
                    .map_err(|error| error.in_element(i))?;
                if !same && !visits_all {
                    break;
                }
            }
            Ok(same)
        })
    }

    /// How many of `len` elements make one task. `None` if they are too little work to divide, or
    /// if their type is not `allowed` on other threads.
    #[inline]
    fn task_len(
        &mut self,
        rows: ListRows,
        len: usize,
        has_links: bool,
        allowed: fn(Ty) -> bool,
    ) -> Option<usize> {
        let tables = self.source.tables;
        // The estimate is that every `per_rows` elements lead to `bytes` of data. Rows with links
        // are taken to lead to even shares of the whole value.
        let bytes =
            if has_links { u64::from(tables.words) * 4 } else { u64::from(rows.layout.bytes) };
        let per_rows = if !has_links {
            1
        } else if self.speculative_splits > 0 && len > 1 {
            self.speculative_splits -= 1;
            len as u64
        } else {
            u64::from(tables.regions[rows.table].rows)
        };
        let is_large =
            len > 1 && (len as u64).saturating_mul(bytes) >= 4 * MAX_TASK_BYTES * per_rows;
        (is_large && allowed(tables.plan.tables[rows.table].ty)).then(|| {
            let words = u64::from(tables.words);
            let even_share = 4 * words / (TASKS_PER_THREAD * rayon::current_num_threads() as u64);
            let task_bytes = even_share.clamp(MIN_TASK_BYTES, MAX_TASK_BYTES).max(words / 1024);
            (task_bytes * per_rows / bytes.max(1)).max(1) as usize
        })
    }

    /// Gives `work` all of `items`, in one chunk or in several on other threads, each with the
    /// index of its first element.
    #[inline]
    fn for_each_chunk<X>(
        &mut self,
        rows: ListRows,
        items: &mut [X],
        has_links: bool,
        allowed: fn(Ty) -> bool,
        work: impl Fn(&mut Reader<'_>, usize, &mut [X]) -> PartResult + Sync,
    ) -> PartResult {
        match self.task_len(rows, items.len(), has_links, allowed) {
            None if has_links => self.descend(|reader| work(reader, 0, items)),
            None => work(self, 0, items),
            Some(len) => self.for_each_chunk_in_parallel(items, len, &work),
        }
    }

    #[inline(never)]
    fn for_each_chunk_in_parallel<X>(
        &mut self,
        items: &mut [X],
        len: usize,
        work: &ChunkTask<'_, X>,
    ) -> PartResult {
        let (source, depth) = (self.source, self.depth);
        self.words.release();
        let threads = rayon::current_num_threads().min(items.len().div_ceil(len));
        // Tasks start in order, which is the order in which their pages arrive.
        let tasks = Mutex::new(Some(AnyThread(items.chunks_mut(len)).enumerate()));
        let claim = || tasks.lock().as_mut()?.next();
        (0..threads).into_par_iter().with_max_len(1).try_for_each(|_| {
            // A new stack costs more than a task, so a thread makes only one.
            let result = with_stack(source.tables.plan.is_recursive, || {
                let mut reader = Reader { depth: depth + 1, ..Reader::new(source) };
                std::iter::from_fn(claim).try_for_each(|(n, AnyThread(chunk))| {
                    reader.words.release();
                    work(&mut reader, n * len, chunk)
                })
            });
            // After an error, the other threads stop at their next claim.
            *tasks.lock() = None;
            result
        })
    }
}

/// Gives `update` each of `items` and its index in `rows`, where the first has index `first`.
#[inline(always)]
pub(crate) fn for_each_element<T: DeviceDeep>(
    items: &mut [T],
    rows: ListRows,
    first: usize,
    mut update: impl FnMut(&mut T, usize) -> PartResult,
) -> PartResult {
    for i in 0..items.len() {
        if T::COUNTED
            && let Some(later) = items.get(i + PREFETCH_DISTANCE)
        {
            prefetch_beyond(later);
            if !rows.layout.skips_all_links {
                later.deep_prefetch();
            }
        }
        update(&mut items[i], first + i).map_err(|error| error.in_element(first + i))?;
    }
    Ok(())
}

/// What is done to a chunk of a list, given the index of its first element.
type ChunkTask<'w, X> = dyn Fn(&mut Reader<'_>, usize, &mut [X]) -> PartResult + Sync + 'w;

impl<I: Iterator> Iterator for AnyThread<I> {
    type Item = AnyThread<I::Item>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(AnyThread)
    }
}

/// Overwrites a `PLAIN` value with the words of its row.
#[inline(always)]
pub(super) fn set_words<T: DeviceDeep>(value: &mut T, words: impl Iterator<Item = u32>) {
    for (slot, word) in plain_slots(std::slice::from_mut(value)).chunks_exact_mut(4).zip(words) {
        slot.write_copy_of_slice(&word.to_le_bytes());
    }
}

/// The bytes of `PLAIN` items, to be overwritten with initialised ones.
#[inline(always)]
fn plain_slots<T: DeviceDeep>(items: &mut [T]) -> &mut [MaybeUninit<u8>] {
    assert!(T::PLAIN);
    // SAFETY: its callers write only initialised bytes, and any bytes make a `PLAIN` value.
    as_bytes(unsafe { &mut *(std::ptr::from_mut(items) as *mut [MaybeUninit<T>]) })
}

#[inline]
fn as_bytes<T>(slots: &mut [MaybeUninit<T>]) -> &mut [MaybeUninit<u8>] {
    // SAFETY: uninitialised memory of any type is uninitialised bytes.
    unsafe { std::slice::from_raw_parts_mut(slots.as_mut_ptr().cast(), size_of_val(slots)) }
}

/// Whether any thread may build a value of this type.
fn builds_on_any_thread(ty: Ty) -> bool {
    !ty.reaches(TypeFlags::LOCAL | TypeFlags::SHARED | TypeFlags::MADE_LOCALLY)
}

/// Whether any thread may update a value of this type. That allows more than building does, since
/// an update creates and drops values only beneath a list or an enum.
fn updates_on_any_thread(ty: Ty) -> bool {
    let remakes_local =
        |part: &Ty| part.is(TypeFlags::RESHAPED) && part.reaches(TypeFlags::MADE_LOCALLY);
    builds_on_any_thread(ty)
        || !ty.reaches(TypeFlags::LOCAL | TypeFlags::SHARED)
            && !ty.reachable().iter().any(remakes_local)
}
