//! Values that the count makes, and that must live until the write has used them.
//!
//! Jobs hold slices, so whatever has lists and is not a part of the user's value must be kept: a map's sorted
//! entries, a field's conversion, the guard of a lock. The write asks for them in the order in which they were made.
#![allow(unsafe_code)]

use std::collections::hash_map::Entry;
use std::ops::Deref;

use super::state::{Counter, Writer};
use crate::host::erased::Erased;
use crate::host::{DeviceDeep, PartError, PartResult};
use crate::schema::PartLayout;

/// Whether a `V` that takes another value's place has rows to count.
#[inline(always)]
fn is_kept<V: DeviceDeep>(layout: &PartLayout) -> bool {
    V::COUNTED && !layout.skips_all_links
}

impl Counter<'_> {
    /// Counts a value that is uploaded in place of another, such as a `Cell`'s copy or a field's
    /// conversion. It is made now only if it has links; otherwise `Writer::substitute` makes it.
    pub(crate) fn substitute<V: DeviceDeep>(
        &mut self,
        layout: &PartLayout,
        make: impl FnOnce() -> V,
    ) -> PartResult {
        if !is_kept::<V>(layout) {
            return Ok(());
        }
        self.keep_temporary(make(), |value, counter| value.deep_count(layout, counter))
    }

    /// Keeps `value` alive until the upload ends, since jobs may point into it. `count` gets it
    /// now, and the matching call of `Writer::next_temporary` later.
    pub(crate) fn keep_temporary<V, R>(
        &mut self,
        value: V,
        count: impl FnOnce(&V, &mut Self) -> PartResult<R>,
    ) -> PartResult<R> {
        // SAFETY: it borrows from the value that is being uploaded, or from an earlier temporary.
        let value = unsafe { Erased::new(value) };
        let reference = value.as_erased_ref();
        self.temporaries.0.0.push(value);
        self.job.temporaries.push(reference);
        // SAFETY: the counter now owns it, and it has just the type that it came with.
        count(unsafe { reference.get() }.ok_or_else(PartError::changed)?, self)
    }

    /// Holds a lock until the upload ends, and gives its contents. A value may lead to one lock twice, as when it
    /// also borrows it, so `acquire` is called only the first time.
    ///
    /// # Safety
    ///
    /// The guard must dereference to the lock's own contents, and the result may be used only during the upload.
    pub(crate) unsafe fn hold_lock<'l, L, T, G: Deref<Target = T>>(
        &mut self,
        lock: &'l L,
        acquire: impl FnOnce(&'l L) -> PartResult<G>,
    ) -> PartResult<&'l T> {
        let key = (std::ptr::from_ref(lock).addr(), typeid::of::<L>());
        let mut locked = self.context.locked.lock();
        if let Entry::Vacant(entry) = locked.entry(key) {
            let guard = acquire(lock)?;
            entry.insert(std::ptr::from_ref::<T>(&guard).cast());
            // SAFETY: as in `keep_temporary`.
            self.temporaries.0.0.push(unsafe { Erased::new(guard) });
        }
        // SAFETY: it came from this very lock, whose guard is kept.
        Ok(unsafe { &*locked[&key].cast() })
    }
}

impl Writer<'_> {
    /// Writes a value that is uploaded in place of another: the one that `Counter::substitute` kept
    /// if it has links, or else one that is made now.
    #[inline]
    pub(crate) fn substitute<V: DeviceDeep>(
        &mut self,
        layout: &PartLayout,
        at: usize,
        make: impl FnOnce() -> V,
    ) -> PartResult {
        if !is_kept::<V>(layout) {
            return make().deep_write(layout, at, self);
        }
        self.next_temporary(|value: &V, writer| value.deep_write(layout, at, writer))
    }

    /// Gives `write` the next value that the count kept with `Counter::keep_temporary`.
    pub(crate) fn next_temporary<V, R>(
        &mut self,
        write: impl FnOnce(&V, &mut Self) -> PartResult<R>,
    ) -> PartResult<R> {
        // SAFETY: `counted` owns it, and it is only read, while the value that it came from is
        // borrowed.
        let value = self.temporaries.next().and_then(|temporary| unsafe { temporary.get() });
        write(value.ok_or_else(PartError::changed)?, self)
    }
}
