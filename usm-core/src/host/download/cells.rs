//! Writes cells and atomics through shared references.
//!
//! The device can hold two copies of one cell: with `first: &all[0]`, `first` is stored apart from
//! `all`. Were both written back, the copy that no kernel touched could undo a store to the other.
//! So in a type that borrows, only a copy that differs from the host's cell is written, and a
//! second copy that has changed in another way is an error.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};

use super::Reader;
use super::state::HostObject;
use crate::host::erased::Erased;
use crate::host::{DeviceDeep, PartError, PartResult};
use crate::schema::{Location, PartLayout, TypeFlags};

/// A `RefCell`, a `Mutex` or an `RwLock`. Neither call waits: each fails if the contents are in use.
pub(crate) trait Lock {
    type Contents: DeviceDeep;

    fn read_guard(&self) -> PartResult<impl Deref<Target = Self::Contents>>;
    fn write_guard(&self) -> PartResult<impl DerefMut<Target = Self::Contents>>;
}

fn conflict() -> Box<PartError> {
    PartError::new(
        "a reference leads to a part of this that is also reached another way, so the device holds two \
         copies of it, and they differ; refer to the part by an index",
    )
}

impl Reader<'_> {
    /// Runs `visit` with cells only compared, or else written. Following a shared pointer or a
    /// reference turns writing on again, since what it leads to is visited only once.
    pub(crate) fn comparing_cells<R>(
        &mut self,
        only_compare: bool,
        visit: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let outer = std::mem::replace(&mut self.cells.only_compare, only_compare);
        let result = visit(self);
        self.cells.only_compare = outer;
        result
    }

    fn may_hold_a_cell_twice(&self) -> bool {
        self.source.tables.plan.root.reaches(TypeFlags::BORROWED | TypeFlags::RAW)
    }

    /// [`DeviceDeep::deep_refresh`] for a `cell` that holds `value`, and that `set` writes.
    pub(crate) fn refresh_cell<C, T: DeviceDeep + Copy>(
        &mut self,
        layout: &PartLayout,
        at: Location,
        cell: &C,
        mut value: T,
        set: impl FnOnce(T),
    ) -> PartResult<bool> {
        if self.cells.only_compare {
            return value.deep_refresh(layout, at, self);
        }
        if self.may_hold_a_cell_twice() {
            if value.deep_refresh(layout, at, self)? {
                return Ok(true);
            }
            let key =
                HostObject { address: std::ptr::from_ref(cell).addr(), type_id: typeid::of::<T>() };
            if let Some(Some(old)) = self.cells.changed.get(&key) {
                // The other copy has been written to the cell. That stands if this copy is
                // untouched.
                // SAFETY: `changed` owns it, and it came from this very cell.
                let old =
                    unsafe { old.as_erased_ref().get::<T>() }.copied().ok_or_else(conflict)?;
                return old.deep_refresh(layout, at, self)?.then_some(true).ok_or_else(conflict);
            }
            // SAFETY: the reader is dropped before the download returns, while the value is
            // borrowed.
            self.cells.changed.insert(key, Some(unsafe { Erased::new(value) }));
        }
        value.deep_update(layout, at, self)?;
        set(value);
        Ok(true)
    }

    /// [`DeviceDeep::deep_refresh`] for a [`Lock`].
    pub(crate) fn refresh_lock<L: Lock>(
        &mut self,
        layout: &PartLayout,
        at: Location,
        cell: &L,
    ) -> PartResult<bool> {
        let compare = |reader: &mut Self| cell.read_guard()?.deep_refresh(layout, at, reader);
        if self.cells.only_compare {
            return compare(self);
        }
        if self.may_hold_a_cell_twice() {
            if self.comparing_cells(true, compare)? {
                return Ok(true);
            }
            let key =
                HostObject { address: std::ptr::from_ref(cell).addr(), type_id: typeid::of::<L>() };
            if self.cells.changed.insert(key, None).is_some() {
                return Err(conflict());
            }
        }
        cell.write_guard()?.deep_update(layout, at, self).map(|()| true)
    }
}
