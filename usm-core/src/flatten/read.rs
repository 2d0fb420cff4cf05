//! Building and updating host values from rows, on every core where the types allow it.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use rayon::prelude::*;

use super::cells::Cells;
use super::pages::Words;
use super::pointees::{LostStores, Pointees};
use super::sharing::Sharing;
use super::stack::with_stack;
use super::{DeviceDeep, Flow, Problem, Source, check, with_room_for};
use crate::Result;
use crate::schema::{At, Site, Traits, Ty};

/// The bytes of rows that make a task for one thread.
const TASK_BYTES: u64 = 256 << 10;
const AHEAD: usize = 12;
/// The roots of a forest are a few rows of their table, and yet lead to all of it. So this many of the
/// first lists in a recursive value are divided on that chance.
const GUESSES: u8 = 8;

/// The rows of one list.
#[derive(Clone, Copy)]
pub struct Rows {
    pub(crate) row: &'static Site,
    pub(crate) table: usize,
    pub(crate) label: &'static str,
    pub(crate) first: u32,
    pub(crate) len: usize,
    /// The table's address, the bytes from one row to the next, and the words within one.
    base: u32,
    spacing: u32,
    pitch: u32,
}

impl Rows {
    #[inline(always)]
    pub fn at(&self, index: usize) -> At {
        let byte = u64::from(self.first.wrapping_add(index as u32)) * u64::from(self.spacing);
        At {
            row: self.base.wrapping_add((byte / 4) as u32),
            pitch: self.pitch,
            byte: (byte % 4) as u32,
        }
    }
}

/// The state of one thread that reads a value.
pub struct Reader<'a> {
    pub(super) source: Source<'a>,
    pub(crate) words: Words<'a>,
    pub(super) sharing: Sharing,
    pub(super) pointees: Pointees,
    pub(super) lost_stores: LostStores,
    pub(super) cells: Cells,
    /// How many more lists it takes to hold the whole value.
    guesses: u8,
}

/// Builds the value at the root of `source`. The box keeps a large one off the stack on its way out.
pub(crate) fn read_value<T: DeviceDeep>(source: Source<'_>) -> Result<Box<T>> {
    Reader::run(source, |root, reader| reader.read_box(root))
}

/// Makes `value` equal to the root of `source`.
pub(crate) fn update_value<T: DeviceDeep>(source: Source<'_>, value: &mut T) -> Result<()> {
    Reader::run(source, |root, reader| {
        reader.write_back(|reader| {
            reader.pointees.skip_root(value, root.row.pinned);
            value.deep_update(root.row, root.at(0), reader)?;
            reader.visit_pointees()
        })
    })
}

/// Makes `items` equal to the root of `source`, which is a `Vec<E>` of the same length.
pub(crate) fn update_slice_value<E: DeviceDeep>(source: Source<'_>, items: &mut [E]) -> Result<()> {
    Reader::run(source, |root, reader| {
        let rows = reader.list(root.row, root.at(0))?;
        let (here, there) = (items.len(), rows.len);
        if here != there {
            return Err(Problem::new(format!("the slice has length {here}, and the list {there}")));
        }
        reader.write_back(|reader| {
            reader.update_slice(rows, items)?;
            reader.visit_pointees()
        })
    })
}

/// Lets a slice of any type go to another thread.
struct AnyThread<T>(T);
// SAFETY: `each` wraps only elements whose schema allows other threads to do what it does to them.
unsafe impl<T> Send for AnyThread<T> {}

impl<'a> Reader<'a> {
    pub(super) fn new(source: Source<'a>) -> Self {
        Self {
            source,
            words: Words::new(source),
            sharing: Sharing::default(),
            pointees: Pointees::default(),
            lost_stores: LostStores::default(),
            cells: Cells::default(),
            guesses: 0,
        }
    }

    /// Gives `read` the root's row.
    fn run<R>(source: Source<'a>, read: impl FnOnce(Rows, &mut Self) -> Flow<R>) -> Result<R> {
        let plan = source.tables.plan;
        if source.suspect && plan.root.reaches(Traits::CHECKED) {
            check::check(source)?;
        }
        // The reader may be the last holder of a deep value, so it too is dropped on the large stack.
        let result = with_stack(plan.deep, || {
            let guesses = if plan.deep { GUESSES } else { 0 };
            let mut reader = Self { guesses, ..Self::new(source) };
            read(reader.row(0, 0), &mut reader)
        });
        result.map_err(|problem| problem.at(&plan.segments[0].label))
    }

    /// The type of the elements, with its wrappers.
    pub(super) fn element_type(&self, rows: Rows) -> Ty {
        self.source.tables.plan.tables[rows.table].ty
    }

    /// The rows of the list at `at`.
    #[inline(always)]
    pub(crate) fn list(&mut self, site: &Site, at: At) -> Flow<Rows> {
        let mut rows = self.link(site, at)?;
        rows.len = self.words.word(at.plus(4))? as usize;
        Ok(rows)
    }

    /// The one row of the link at `at`.
    #[inline(always)]
    pub(crate) fn link(&mut self, site: &Site, at: At) -> Flow<Rows> {
        let first = self.words.word(at)?;
        Ok(self.row(site.segment, first))
    }

    #[inline(always)]
    fn row(&self, segment: usize, first: u32) -> Rows {
        let segment = &self.source.tables.plan.segments[segment];
        let region = &self.source.tables.regions[segment.table];
        Rows {
            row: &segment.site,
            table: segment.table,
            label: &segment.label,
            base: region.base,
            spacing: if region.columnar { 4 } else { region.bytes },
            pitch: region.pitch(),
            first,
            len: 1,
        }
    }

    /// Runs `step`, which goes one level down, with room on the stack.
    #[inline]
    pub(crate) fn descend<R>(&mut self, step: impl FnOnce(&mut Self) -> R) -> R {
        with_stack(self.source.tables.plan.deep, || step(self))
    }

    /// Fails unless the part at `site` may be given another length or variant.
    pub(crate) fn may_reshape(&self, site: &Site) -> Flow {
        match site.pinned {
            true => Err(Problem::new(
                "its shape differs from the device's, and raw pointers may point into it",
            )),
            false => Ok(()),
        }
    }

    /// Builds the pointee of a link.
    #[inline]
    pub(crate) fn read_box<T: DeviceDeep>(&mut self, rows: Rows) -> Flow<Box<T>> {
        if !T::PLAIN {
            return self.descend(|reader| {
                with_room_for::<T, _>(|| T::deep_read(rows.row, rows.at(0), reader).map(Box::new))
            });
        }
        // A large array must not pass through the stack.
        let mut value = Box::new_uninit();
        self.words.copy(rows.at(0), as_bytes(std::slice::from_mut(&mut *value)))?;
        // SAFETY: every byte has been written, and any bytes make a `PLAIN` value.
        Ok(unsafe { value.assume_init() })
    }

    /// Builds the list `rows`.
    #[inline]
    pub(crate) fn read_vec<T: DeviceDeep>(&mut self, rows: Rows) -> Flow<Vec<T>> {
        let mut items = Vec::new();
        self.extend(rows, &mut items).map(|()| items)
    }

    /// Makes `items` equal to the list `rows`.
    #[inline(always)]
    pub(crate) fn update_vec<T: DeviceDeep>(
        &mut self,
        site: &Site,
        rows: Rows,
        items: &mut Vec<T>,
    ) -> Flow {
        match items.len() == rows.len {
            true => self.update_slice(rows, items),
            false => self.resize(site, rows, items),
        }
    }

    #[inline(never)]
    fn resize<T: DeviceDeep>(&mut self, site: &Site, rows: Rows, items: &mut Vec<T>) -> Flow {
        self.may_reshape(site)?;
        items.truncate(rows.len);
        self.update_slice(rows, items)?;
        self.extend(rows, items)
    }

    /// Appends the elements of `rows` that `items` does not have yet.
    #[inline]
    pub(crate) fn extend<T: DeviceDeep>(&mut self, rows: Rows, items: &mut Vec<T>) -> Flow {
        let have = items.len();
        let missing = rows.len - have;
        items.try_reserve_exact(missing).map_err(|error| Problem::new(error.to_string()))?;
        if !T::PLAIN && self.task_len(rows, missing, T::COUNTED, may_build_anywhere).is_none() {
            return self.descend(|reader| {
                with_room_for::<T, _>(|| {
                    (have..rows.len).try_for_each(|i| {
                        let item = T::deep_read(rows.row, rows.at(i), reader);
                        items.push(item.map_err(|problem| problem.in_element(i))?);
                        Ok(())
                    })
                })
            });
        }
        // Should this fail part way, the elements that were built are leaked, which is safe.
        let spare = &mut items.spare_capacity_mut()[..missing];
        self.each(rows, spare, T::COUNTED, may_build_anywhere, |reader, index, slots| {
            if T::PLAIN {
                return reader.words.copy(rows.at(have + index), as_bytes(slots));
            }
            with_room_for::<T, _>(|| {
                slots.iter_mut().zip(have + index..).try_for_each(|(slot, i)| {
                    let item = T::deep_read(rows.row, rows.at(i), reader);
                    slot.write(item.map_err(|problem| problem.in_element(i))?);
                    Ok(())
                })
            })
        })?;
        // SAFETY: every element has been written, and any bytes make a `PLAIN` value.
        unsafe { items.set_len(rows.len) };
        Ok(())
    }

    /// Makes `items` equal to as many of the first of `rows`.
    #[inline(always)]
    pub(crate) fn update_slice<T: DeviceDeep>(&mut self, rows: Rows, items: &mut [T]) -> Flow {
        match T::PLAIN && size_of_val(items) < TASK_BYTES as usize {
            true => self.overwrite(rows.at(0), items),
            false => self.update_each(rows, items),
        }
    }

    #[inline(always)]
    fn overwrite<T: DeviceDeep>(&mut self, at: At, items: &mut [T]) -> Flow {
        assert!(T::PLAIN);
        // SAFETY: `copy` writes only initialised bytes, and any bytes make a `PLAIN` value.
        let slots = unsafe { &mut *(std::ptr::from_mut(items) as *mut [MaybeUninit<T>]) };
        self.words.copy(at, as_bytes(slots))
    }

    fn update_each<T: DeviceDeep>(&mut self, rows: Rows, items: &mut [T]) -> Flow {
        self.each(rows, items, T::COUNTED, may_update_anywhere, |reader, index, items| {
            if T::PLAIN {
                return reader.overwrite(rows.at(index), items);
            }
            for i in 0..items.len() {
                if T::COUNTED
                    && let Some(later) = items.get(i + AHEAD)
                {
                    later.deep_prefetch();
                }
                let updated = items[i].deep_update(rows.row, rows.at(index + i), reader);
                updated.map_err(|problem| problem.in_element(index + i))?;
            }
            Ok(())
        })
    }

    /// The same for elements that do not lie side by side.
    pub(crate) fn update_all<'t, T: DeviceDeep + 't>(
        &mut self,
        rows: Rows,
        items: impl Iterator<Item = &'t mut T>,
    ) -> Flow {
        self.descend(|reader| {
            items.enumerate().try_for_each(|(i, item)| {
                item.deep_update(rows.row, rows.at(i), reader).map_err(|p| p.in_element(i))
            })
        })
    }

    /// Refreshes `items`, and says whether they are the list `rows`.
    pub(crate) fn refresh_all<'t, T: DeviceDeep + 't>(
        &mut self,
        rows: Rows,
        items: impl ExactSizeIterator<Item = &'t T>,
    ) -> Flow<bool> {
        if items.len() != rows.len {
            return Ok(false);
        }
        // Past the first difference, there may still be cells to write and parts to carry over.
        let visits_all =
            (self.element_type(rows)).reaches(Traits::MUTABLE | Traits::SHARED | Traits::CONVERTED);
        self.descend(|reader| {
            let mut same = true;
            for (i, item) in items.enumerate() {
                same &=
                    item.deep_refresh(rows.row, rows.at(i), reader).map_err(|p| p.in_element(i))?;
                if !same && !visits_all {
                    break;
                }
            }
            Ok(same)
        })
    }

    /// How many of `len` elements make a task, if they are worth dividing and may be divided.
    #[inline]
    fn task_len(
        &mut self,
        rows: Rows,
        len: usize,
        counted: bool,
        allowed: fn(Ty) -> bool,
    ) -> Option<usize> {
        let tables = self.source.tables;
        // With links behind them, take the rows of this table to hold an even share of the value.
        let (bytes, per) = match counted {
            true if self.guesses > 0 && len > 1 => {
                self.guesses -= 1;
                (u64::from(tables.words) * 4, len as u64)
            }
            true => (u64::from(tables.words) * 4, u64::from(tables.regions[rows.table].rows)),
            false => (u64::from(rows.row.bytes), 1),
        };
        let large = len > 1 && (len as u64).saturating_mul(bytes) >= 4 * TASK_BYTES * per;
        (large && allowed(tables.plan.tables[rows.table].ty)).then(|| {
            let task = TASK_BYTES.max(u64::from(tables.words) / 1024);
            (task * per / bytes.max(1)).max(1) as usize
        })
    }

    /// Gives `work` all of `items`, in runs with the index of each.
    #[inline]
    fn each<X>(
        &mut self,
        rows: Rows,
        items: &mut [X],
        counted: bool,
        allowed: fn(Ty) -> bool,
        work: impl Fn(&mut Reader<'_>, usize, &mut [X]) -> Flow + Sync,
    ) -> Flow {
        match self.task_len(rows, items.len(), counted, allowed) {
            None if counted => self.descend(|reader| work(reader, 0, items)),
            None => work(self, 0, items),
            Some(len) => self.each_in_parallel(items, len, &work),
        }
    }

    #[inline(never)]
    fn each_in_parallel<X>(&mut self, items: &mut [X], len: usize, work: &Work<'_, X>) -> Flow {
        let source = self.source;
        self.words.release();
        // Tasks start in order, which is the order that their pages arrive in.
        let chunks = AnyThread(items.chunks_mut(len));
        chunks.enumerate().par_bridge().try_for_each(|(n, AnyThread(chunk))| {
            with_stack(source.tables.plan.deep, || work(&mut Reader::new(source), n * len, chunk))
        })
    }
}

type Work<'w, X> = dyn Fn(&mut Reader<'_>, usize, &mut [X]) -> Flow + Sync + 'w;

impl<I: Iterator> Iterator for AnyThread<I> {
    type Item = AnyThread<I::Item>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(AnyThread)
    }
}

#[inline]
fn as_bytes<T>(slots: &mut [MaybeUninit<T>]) -> &mut [MaybeUninit<u8>] {
    // SAFETY: uninitialised memory of any type is uninitialised bytes.
    unsafe { std::slice::from_raw_parts_mut(slots.as_mut_ptr().cast(), size_of_val(slots)) }
}

fn may_build_anywhere(ty: Ty) -> bool {
    !ty.reaches(Traits::LOCAL | Traits::SHARED | Traits::MADE_LOCALLY)
}

/// Updating makes and drops values only beneath a list or an enum.
fn may_update_anywhere(ty: Ty) -> bool {
    let remakes_local = |part: &Ty| part.is(Traits::RESHAPED) && part.reaches(Traits::MADE_LOCALLY);
    may_build_anywhere(ty)
        || !ty.reaches(Traits::LOCAL | Traits::SHARED) && !ty.reachable().iter().any(remakes_local)
}
