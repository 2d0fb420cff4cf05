//! Writes cells and atomics through shared references.
//!
//! The device can hold two copies of one cell: with `first: &all[0]`, `first` is stored apart from
//! `all`. Were both written back, the copy that no kernel touched could undo a store to the other. So
//! in a type that borrows, only a copy that differs from the host's cell is written, and a second copy
//! that has changed in another way is an error.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::erased::Erased;
use super::{DeviceDeep, Flow, Problem, Reader};
use crate::schema::{At, Site, Traits};

#[derive(Default)]
pub(super) struct Cells {
    /// While set, cells are compared like any other data, and not written.
    only_compare: bool,
    /// The cells that have been changed, by address and type, each with its old value if that is `Copy`.
    changed: FxHashMap<(usize, TypeId), Option<Erased>>,
}

fn conflict() -> Box<Problem> {
    Problem::new(
        "a reference leads to a part of this that is also reached another way, so the device holds two \
         copies of it, and they differ; refer to the part by an index",
    )
}

impl Reader<'_> {
    /// Runs `visit` with cells either compared or written. A shared pointer or a reference turns
    /// writing back on, since what it leads to gets no second visit.
    pub(crate) fn comparing_cells<R>(
        &mut self,
        only: bool,
        visit: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let outer = std::mem::replace(&mut self.cells.only_compare, only);
        let result = visit(self);
        self.cells.only_compare = outer;
        result
    }

    fn may_hold_a_cell_twice(&self) -> bool {
        self.source.tables.plan.root.reaches(Traits::BORROWED | Traits::RAW)
    }

    /// [`DeviceDeep::deep_refresh`] for a `cell` that holds `value`, and that `set` writes.
    pub(crate) fn refresh_cell<C, T: DeviceDeep + Copy>(
        &mut self,
        (site, at): (&Site, At),
        cell: &C,
        mut value: T,
        set: impl FnOnce(T),
    ) -> Flow<bool> {
        if self.cells.only_compare {
            return value.deep_refresh(site, at, self);
        }
        if self.may_hold_a_cell_twice() {
            if value.deep_refresh(site, at, self)? {
                return Ok(true);
            }
            let key = (std::ptr::from_ref(cell).addr(), typeid::of::<T>());
            if let Some(Some(old)) = self.cells.changed.get(&key) {
                // SAFETY: `changed` owns it, and it came from this very cell.
                let old = unsafe { old.loan().get::<T>() }.copied().ok_or_else(conflict)?;
                return old.deep_refresh(site, at, self)?.then_some(true).ok_or_else(conflict);
            }
            // SAFETY: the reader is dropped before the download returns, while the value is borrowed.
            self.cells.changed.insert(key, Some(unsafe { Erased::new(value) }));
        }
        value.deep_update(site, at, self)?;
        set(value);
        Ok(true)
    }

    /// The same for a `RefCell`.
    pub(crate) fn refresh_ref_cell<T: DeviceDeep>(
        &mut self,
        (site, at): (&Site, At),
        cell: &RefCell<T>,
    ) -> Flow<bool> {
        let busy = || Problem::new("the `RefCell` is borrowed, so it cannot be written");
        let compare = |reader: &mut Self| {
            cell.try_borrow().map_err(|_| busy())?.deep_refresh(site, at, reader)
        };
        if self.cells.only_compare {
            return compare(self);
        }
        if self.may_hold_a_cell_twice() {
            if self.comparing_cells(true, compare)? {
                return Ok(true);
            }
            let key = (std::ptr::from_ref(cell).addr(), typeid::of::<RefCell<T>>());
            if self.cells.changed.insert(key, None).is_some() {
                return Err(conflict());
            }
        }
        cell.try_borrow_mut().map_err(|_| busy())?.deep_update(site, at, self).map(|()| true)
    }
}
