//! Writing back to what a value points at and does not own.
//!
//! Memory behind a `*mut` is written, after the rest of the value, so that no `&mut` to it is in use.
//! Behind a `&` or a `*const` only cells can be written. A kernel's store to anything else there
//! would be lost, so the write-back of a `&mut` argument or a `Shared` reports it.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{DeviceDeep, Flow, Problem, Reader, Rows};
use crate::schema::{Site, Traits};

/// Memory behind a raw pointer that has yet to be visited.
struct Pointee {
    start: NonNull<()>,
    rows: Rows,
    visit: unsafe fn(NonNull<()>, Rows, &mut Reader<'_>) -> Flow,
}

/// A table, an address on the host, and a length.
type Identity = (usize, usize, usize);

#[derive(Default)]
pub(super) struct Pointees {
    /// The first row that each `*mut` stands for.
    written: FxHashMap<Identity, u32>,
    /// The borrowed data that has been visited.
    borrowed: FxHashSet<Identity>,
    to_write: Vec<Pointee>,
    to_refresh: Vec<Pointee>,
}

/// Borrowed data that differs on the device.
#[derive(Default)]
pub(super) struct LostStores {
    found: Vec<Rows>,
    /// The table and the first row of that which is to be reported.
    refused: Option<(usize, u32)>,
}

impl Pointees {
    /// Notes that a raw link to the root itself needs no writing through.
    pub fn skip_root<T>(&mut self, root: &T, is_raw: bool) {
        if is_raw {
            self.written.insert((0, std::ptr::from_ref(root).addr(), 1), 0);
        }
    }
}

impl Reader<'_> {
    /// Whether the borrowed data that the pointer at `site` leads to needs a visit.
    pub(crate) fn visits_borrowed(&self, site: &Site) -> bool {
        match self.source.written {
            Some(written) => written[site.segment],
            None => site.ty.reaches(Traits::MUTABLE),
        }
    }

    /// Writes the cells of borrowed data at `address`, once. `refresh` says whether that was all.
    pub(crate) fn refresh_borrowed(
        &mut self,
        address: usize,
        rows: Rows,
        refresh: impl FnOnce(&mut Self) -> Flow<bool>,
    ) -> Flow {
        let is_new = self.pointees.borrowed.insert((rows.table, address, rows.len));
        if is_new && !self.enter_allocation(None, refresh)? && self.source.written.is_some() {
            if self.lost_stores.refused == Some((rows.table, rows.first)) {
                return Err(Problem::new(
                    "it is borrowed, so what was stored to it on the device cannot be written back; \
                     hold it in a `Vec`, a cell or an atomic, or pass it in a `DeviceBox`",
                ));
            }
            self.lost_stores.found.push(rows);
        }
        Ok(())
    }

    /// Whether a store to borrowed data has reached no `Rc` or `Arc` of the same rows either. If so,
    /// the next pass fails there, which gives the error its path.
    pub(super) fn has_lost_a_store(&mut self) -> bool {
        let mut found = std::mem::take(&mut self.lost_stores.found).into_iter();
        let held = if found.len() > 0 { self.sharing.held_rows() } else { FxHashSet::default() };
        let lost = found.find(|rows| !held.contains(&(rows.table, rows.first, rows.len)));
        self.lost_stores.refused = lost.map(|rows| (rows.table, rows.first));
        lost.is_some()
    }

    /// Arranges the same for the elements behind a `*const`, which may lie within the value itself.
    ///
    /// # Safety
    ///
    /// `start` must be valid for reading `rows.len` elements until the download returns.
    pub(crate) unsafe fn refresh_through<T: DeviceDeep>(&mut self, start: NonNull<T>, rows: Rows) {
        self.pointees.to_refresh.push(Pointee {
            start: start.cast(),
            rows,
            visit: |start, rows, reader| {
                let items = NonNull::slice_from_raw_parts(start.cast::<T>(), rows.len);
                // SAFETY: by the caller's promise; nothing else is being written meanwhile.
                let items = unsafe { items.as_ref() };
                let refresh = |reader: &mut Reader<'_>| reader.refresh_all(rows, items.iter());
                reader.refresh_borrowed(start.addr().get(), rows, refresh)
            },
        });
    }

    /// Arranges for `rows` to be written to `start` once no other reference into the value is in use.
    ///
    /// # Safety
    ///
    /// `start` must be valid for writing `rows.len` elements until the download returns.
    pub(crate) unsafe fn write_through<T: DeviceDeep>(
        &mut self,
        start: NonNull<T>,
        rows: Rows,
    ) -> Flow {
        let pointer = (rows.table, start.addr().get(), rows.len);
        match self.pointees.written.insert(pointer, rows.first) {
            Some(first) if first == rows.first => {}
            Some(_) => return Err(Problem::new("the pointer leads elsewhere on the device")),
            None => self.pointees.to_write.push(Pointee {
                start: start.cast(),
                rows,
                visit: |start, rows, reader| {
                    let mut items = NonNull::slice_from_raw_parts(start.cast::<T>(), rows.len);
                    // SAFETY: by the caller's promise; pointees are written one at a time.
                    reader.update_slice(rows, unsafe { items.as_mut() })
                },
            }),
        }
        Ok(())
    }

    /// Writes first, since a `*const` may lead to what a `*mut` does.
    pub(super) fn visit_pointees(&mut self) -> Flow {
        while let Some(Pointee { start, rows, visit }) =
            self.pointees.to_write.pop().or_else(|| self.pointees.to_refresh.pop())
        {
            // SAFETY: the function was made for this pointer.
            unsafe { visit(start, rows, self) }.map_err(|problem| problem.at(rows.label))?;
        }
        self.pointees = Pointees::default();
        Ok(())
    }
}
