//! Keeps shared rows shared in a download: all links to the same rows get clones of one `Rc` or
//! `Arc`.
//!
//! A write-back prefers the allocation that the host already has:
//!
//! ```text
//! the allocation is unique                      update it in place
//! it is shared, and only its cells changed      write the cells, and keep it
//! it is shared, and something else changed      build a replacement, for all its pointers in the value
//! ```
//!
//! A replacement cannot get its references and unchanged `via` fields from rows. So they are
//! *carried over*: set aside while the old value is compared, and picked up while the new one is
//! built.
//!
//! Pointers are stored by a type id, which ignores lifetimes, so an `Rc<&'a str>` and an
//! `Rc<&'static str>` look alike here. A value that is built from rows alone suits any lifetime.
//! One that holds the host's references does not, so it goes only to places that pointed at the
//! allocation that it came from, which is its *origin*.
#![allow(unsafe_code)]

use std::collections::hash_map::Entry;

use rustc_hash::FxHashSet;

use super::state::{
    CarriedKey, CarriedParts, HostObject, ListRowsKey, Replacement, SharedEntry, SharedKey,
    SharingState,
};
use super::{ListRows, Reader};
use crate::host::erased::Erased;
use crate::host::{PartError, PartResult};
use crate::schema::{Location, PartLayout, TypeFlags};

/// `Rc` or `Arc`, of one value or of a slice.
pub(crate) trait SharedPointer: Clone {
    /// The address of the allocation.
    fn address(&self) -> usize;
    fn strong_pointers(&self) -> usize;
    fn weak_pointers(&self) -> usize;
    fn build(rows: ListRows, reader: &mut Reader<'_>) -> PartResult<Self>;
    fn refresh_contents(&self, rows: ListRows, reader: &mut Reader<'_>) -> PartResult<bool>;
    /// Updates the contents if it is their only pointer and their length is right.
    fn update_unique(&mut self, rows: ListRows, reader: &mut Reader<'_>) -> Option<PartResult>;
}

fn key<P>(rows: ListRows) -> SharedKey {
    SharedKey { rows: rows.key(), pointer_type: typeid::of::<P>() }
}

impl SharingState {
    /// Reserves the host's allocation for some rows. False if it stands for other rows already.
    fn claim<P: SharedPointer>(&mut self, pointer: &P) -> bool {
        self.claimed.insert(HostObject { address: pointer.address(), type_id: typeid::of::<P>() })
    }

    /// Gives `pointer` to all later links to these rows.
    pub fn remember<P: SharedPointer>(
        &mut self,
        rows: ListRows,
        pointer: &P,
        origin: Option<usize>,
    ) {
        // SAFETY: the reader is dropped before the download returns, while the value is borrowed.
        let pointer = unsafe { Erased::new(pointer.clone()) };
        let entry =
            SharedEntry { pointer: Some(pointer.as_erased_ref()), origin, is_reused: false };
        self.entries.insert(key::<P>(rows), entry);
        self.pointers.push(Some(pointer));
    }

    /// All the rows that a shared pointer stands for.
    pub fn rows_with_pointers(&self) -> FxHashSet<ListRowsKey> {
        self.entries.keys().map(|key| key.rows).collect()
    }

    fn note_replaced<P: SharedPointer>(&mut self, rows: ListRows, old: &P, new: &P) {
        if rows.len > 0 {
            // SAFETY: as in `remember`.
            self.replaced.push(unsafe { Replacement::new(rows, old.clone(), new.clone()) });
        }
    }
}

impl Reader<'_> {
    /// Whether the elements may hold references into the host's memory.
    fn may_borrow(&self, rows: ListRows) -> bool {
        self.element_type(rows).reaches(TypeFlags::BORROWED | TypeFlags::MAY_BORROW)
    }

    /// The pointer that these rows have been given already, for a place that holds `old`.
    fn existing_pointer<P: SharedPointer>(
        &mut self,
        rows: ListRows,
        old: Option<&P>,
    ) -> PartResult<Option<P>> {
        let may_borrow = self.may_borrow(rows);
        let ty = self.element_type(rows);
        // Empty lists have no rows to tell them apart.
        let Some(entry) = self.sharing.entries.get_mut(&key::<P>(rows)).filter(|_| rows.len > 0)
        else {
            return Ok(None);
        };
        entry.is_reused = true;
        let erased = entry.pointer.ok_or_else(|| PartError::unbuildable("part of a cycle"))?;
        // SAFETY: `pointers` owns it. Its contents are not touched until the checks below have
        // shown that it borrows nothing from the host, or else only what this very place did.
        let Some(pointer) = (unsafe { erased.get::<P>() }) else { return Ok(None) };
        let old_address = old.map(P::address);
        let origin = entry.origin;
        if old_address == origin || old_address == Some(pointer.address()) {
            return Ok(Some(pointer.clone()));
        }
        if may_borrow && (origin.is_some() || ty.owns(TypeFlags::SKIPS)) {
            return Err(PartError::new(
                "it may borrow, and the device's value shares it differently from this one",
            ));
        }
        let pointer = pointer.clone();
        // The pointer was built for a place that had none before. This place had `old`, so record the
        // pointer as what replaces `old`: other holders of `old` are then given it too.
        if let Some(old) = old
            && !may_borrow
            && origin.is_none()
            && self.sharing.claim(old)
        {
            self.sharing.remember(rows, &pointer, old_address);
            self.sharing.note_replaced(rows, old, &pointer);
        }
        Ok(Some(pointer))
    }

    /// Runs `visit` on the contents of another allocation, which has its own carried parts, if any.
    /// The enclosing value's are hidden meanwhile, since the same rows may stand for other
    /// lifetimes there.
    pub(super) fn enter_allocation<R>(
        &mut self,
        carried: Option<CarriedParts>,
        visit: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let outer = std::mem::replace(&mut self.sharing.carried, carried);
        let result = self.comparing_cells(false, visit);
        self.sharing.carried = outer;
        result
    }

    /// Builds a pointer that replaces nothing.
    fn build_new<P: SharedPointer>(&mut self, rows: ListRows) -> PartResult<P> {
        self.enter_allocation(None, |reader| reader.build_shared(rows, None))
    }

    /// Builds a pointer for these rows. Its entry is empty meanwhile, which is how a cycle shows.
    fn build_shared<P: SharedPointer>(
        &mut self,
        rows: ListRows,
        origin: Option<usize>,
    ) -> PartResult<P> {
        self.sharing.entries.insert(key::<P>(rows), SharedEntry::default());
        let pointer = self.descend(|reader| P::build(rows, reader))?;
        self.sharing.remember(rows, &pointer, origin);
        Ok(pointer)
    }

    /// A pointer to the rows that the link at `at` leads to, built once for all who share them.
    pub(crate) fn read_shared<P: SharedPointer>(
        &mut self,
        layout: &PartLayout,
        at: Location,
        rows: ListRows,
    ) -> PartResult<P> {
        if let Some(pointer) = self.take_carried(layout, at) {
            return Ok(pointer);
        }
        self.existing_pointer(rows, None)?.map_or_else(|| self.build_new(rows), Ok)
    }

    /// Makes `pointer` stand for these rows, in place if it can.
    pub(crate) fn update_shared<P: SharedPointer>(
        &mut self,
        rows: ListRows,
        pointer: &mut P,
    ) -> PartResult {
        if let Entry::Vacant(entry) = self.sharing.entries.entry(key::<P>(rows)) {
            entry.insert(SharedEntry::default());
            let update = |reader: &mut Self| {
                reader.descend(|reader| pointer.update_unique(rows, reader).transpose()).transpose()
            };
            if let Some(updated) = self.enter_allocation(None, update) {
                self.sharing.remember(rows, pointer, Some(pointer.address()));
                return updated;
            }
            self.sharing.entries.remove(&key::<P>(rows));
        }
        let resolved = self.resolve_shared(rows, pointer)?;
        if resolved.address() != pointer.address() {
            self.check_can_reshape(rows.layout)?;
            *pointer = resolved;
        }
        Ok(())
    }

    /// Refreshes a `pointer` that lies in a shared value, and returns whether it can go on standing
    /// for these rows.
    pub(crate) fn refresh_shared<P: SharedPointer>(
        &mut self,
        layout: &PartLayout,
        at: Location,
        rows: ListRows,
        pointer: &P,
    ) -> PartResult<bool> {
        let resolved = self.resolve_shared(rows, pointer)?;
        let is_kept = resolved.address() == pointer.address();
        if self.may_borrow(rows) {
            self.carry_over(layout, at, || resolved);
        }
        Ok(is_kept)
    }

    /// Decides which pointer stands for these rows: the one that they have already, or `old` if
    /// writing its cells brings it up to date, or else a new one.
    fn resolve_shared<P: SharedPointer>(&mut self, rows: ListRows, old: &P) -> PartResult<P> {
        if let Some(pointer) = self.existing_pointer(rows, Some(old))? {
            return Ok(pointer);
        }
        if !self.sharing.claim(old) {
            return self.build_new(rows);
        }
        self.enter_allocation(Some(CarriedParts::default()), |reader| {
            reader.keep_or_rebuild(rows, old)
        })
    }

    fn keep_or_rebuild<P: SharedPointer>(&mut self, rows: ListRows, old: &P) -> PartResult<P> {
        let origin = Some(old.address());
        let position = self.sharing.pointers.len();
        self.sharing.remember(rows, old, origin);
        if self.descend(|reader| old.refresh_contents(rows, reader))? {
            return Ok(old.clone());
        }
        if self.sharing.entries.remove(&key::<P>(rows)).is_some_and(|entry| entry.is_reused) {
            return Err(PartError::new(
                "it is part of a cycle and has changed outside any cell, so it can be neither \
                 written nor replaced; put what kernels change in a `Cell` or `RefCell`",
            ));
        }
        self.sharing.pointers[position] = None;
        // Its cells are up to date by now, and what they hold can be carried over like the rest.
        let ty = self.element_type(rows);
        if ty.owns(TypeFlags::MUTABLE) && (ty.owns(TypeFlags::CONVERTED) || self.may_borrow(rows)) {
            self.comparing_cells(true, |reader| old.refresh_contents(rows, reader))?;
        }
        let new = self.build_shared(rows, origin)?;
        self.sharing.note_replaced(rows, old, &new);
        Ok(new)
    }

    /// Keeps a part of the shared value that is being compared, in case that has to be rebuilt.
    pub(crate) fn carry_over<V>(
        &mut self,
        layout: &PartLayout,
        at: Location,
        part: impl FnOnce() -> V,
    ) {
        // Parts of no size share their place with others.
        if let Some(carried) = self.sharing.carried.as_mut().filter(|_| layout.bytes > 0) {
            // SAFETY: `resolve_shared` drops it, while the value that it came from is borrowed.
            let part = unsafe { Erased::new(part()) };
            carried.insert(CarriedKey { at, type_id: typeid::of::<V>() }, part);
        }
    }

    /// The part that [`Self::carry_over`] kept for this place.
    pub(crate) fn take_carried<V>(&mut self, layout: &PartLayout, at: Location) -> Option<V> {
        let carried = self.sharing.carried.as_mut().filter(|_| layout.bytes > 0)?;
        // SAFETY: it came from this place of the value that is being rebuilt, so it has this very
        // type.
        unsafe { carried.remove(&CarriedKey { at, type_id: typeid::of::<V>() })?.into_inner() }
    }
}
