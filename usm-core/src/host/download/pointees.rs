//! Writing back to what a value points at and does not own.
//!
//! Memory behind a `*mut` is written, after the rest of the value, so that no `&mut` to it is in
//! use. Behind a `&` or a `*const` only cells can be written. A kernel's store to anything else
//! there would be lost, so the write-back of a `&mut` argument or a `Shared` reports it.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::state::{HostSlice, PendingPointee, PointeeQueue};
use super::{ListRows, Reader};
use crate::host::{DeviceDeep, PartError, PartResult};
use crate::schema::{PartLayout, TableId, TypeFlags};
use crate::units::RowIndex;

impl PointeeQueue {
    /// Notes that the root is being updated already, so that a raw link back to it writes nothing.
    pub fn skip_root<T>(&mut self, root: &T, has_raw_links: bool) {
        if has_raw_links {
            let address = std::ptr::from_ref(root).addr();
            self.written
                .insert(HostSlice { table: TableId::ROOT, address, len: 1 }, RowIndex::ZERO);
        }
    }
}

impl Reader<'_> {
    /// Whether the borrowed data that the pointer at `layout` leads to needs a visit.
    pub(crate) fn must_visit_borrowed(&self, layout: &PartLayout) -> bool {
        match self.source.written {
            Some(written) => written[layout.segment],
            None => layout.ty.reaches(TypeFlags::MUTABLE),
        }
    }

    /// Runs `refresh` on the borrowed data at `address`, unless it has been visited. If the data
    /// differs from the device's outside its cells, that is noted as a lost store.
    pub(crate) fn refresh_borrowed(
        &mut self,
        address: usize,
        rows: ListRows,
        refresh: impl FnOnce(&mut Self) -> PartResult<bool>,
    ) -> PartResult {
        let is_new =
            self.pointees.borrowed.insert(HostSlice { table: rows.table, address, len: rows.len });
        if is_new && !self.enter_allocation(None, refresh)? && self.source.written.is_some() {
            let to_report = self.lost_stores.to_report;
            if to_report.is_some_and(|lost| lost.table == rows.table && lost.first == rows.first) {
                return Err(PartError::new(
                    "it is borrowed, so what was stored to it on the device cannot be written back; \
                     hold it in a `Vec`, a cell or an atomic, or pass it in a `DeviceBox`",
                ));
            }
            self.lost_stores.found.push(rows);
        }
        Ok(())
    }

    /// Whether a store to borrowed data was lost. It was not if an `Rc` or `Arc` of the same rows
    /// has received it. If it was, the next pass fails at that place, which gives the error its
    /// path.
    pub(super) fn has_lost_a_store(&mut self) -> bool {
        let found = std::mem::take(&mut self.lost_stores.found);
        self.lost_stores.to_report = None;
        if found.is_empty() {
            return false;
        }
        let received = self.sharing.rows_with_pointers();
        self.lost_stores.to_report =
            found.iter().map(ListRows::key).find(|rows| !received.contains(rows));
        self.lost_stores.to_report.is_some()
    }

    /// Queues [`Self::refresh_borrowed`] for the elements behind a `*const`. It must wait, since
    /// they may lie within the part of the value that is being updated.
    ///
    /// # Safety
    ///
    /// `start` must be valid for reading `rows.len` elements until the download returns.
    pub(crate) unsafe fn refresh_through<T: DeviceDeep>(
        &mut self,
        start: NonNull<T>,
        rows: ListRows,
    ) {
        self.pointees.to_refresh.push(PendingPointee {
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

    /// Queues `rows` to be written to `start` once no other reference into the value is in use.
    ///
    /// # Safety
    ///
    /// `start` must be valid for writing `rows.len` elements until the download returns.
    pub(crate) unsafe fn write_through<T: DeviceDeep>(
        &mut self,
        start: NonNull<T>,
        rows: ListRows,
    ) -> PartResult {
        let pointer = HostSlice { table: rows.table, address: start.addr().get(), len: rows.len };
        match self.pointees.written.insert(pointer, rows.first) {
            Some(first) if first == rows.first => {}
            Some(_) => return Err(PartError::new("the pointer leads elsewhere on the device")),
            None => self.pointees.to_write.push(PendingPointee {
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

    /// Empties the queues. Writes go first, since a `*const` may point at the same memory as a
    /// `*mut`.
    pub(super) fn visit_pointees(&mut self) -> PartResult {
        while let Some(PendingPointee { start, rows, visit }) =
            self.pointees.to_write.pop().or_else(|| self.pointees.to_refresh.pop())
        {
            // SAFETY: the function was made for this pointer.
            unsafe { visit(start, rows, self) }.map_err(|error| error.at(&rows.segment.label))?;
        }
        self.pointees = PointeeQueue::default();
        Ok(())
    }
}
