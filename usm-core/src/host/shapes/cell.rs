//! Cells and locks, through which a download writes even where they are shared.

use std::cell::{Cell, Ref, RefCell};
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, RwLock, TryLockError};

use super::wrapper::laid_out_as;
use crate::host::download::Lock;
use crate::host::probe::NoFields;
use crate::host::stack::with_room_for;
use crate::host::{Counter, DeviceDeep, PartError, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeFlags, TypeInfo};

// SAFETY: it is `LOCAL`, and the counter is given a copy that it keeps.
unsafe impl<T: DeviceDeep + Copy> DeviceDeep for Cell<T> {
    type Seen = T::Seen;
    type Fields = NoFields<Self>;
    const COUNTED: bool = T::COUNTED;

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        laid_out_as::<T>(registry).with(TypeFlags::MUTABLE | TypeFlags::LOCAL)
    }

    fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        counter.substitute(layout, || self.get())
    }

    #[inline]
    fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        writer.substitute(layout, at, || self.get())
    }

    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        T::deep_read(layout, at, reader).map(Self::new)
    }

    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        self.get_mut().deep_update(layout, at, reader)
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        with_room_for::<T, _>(|| {
            reader.refresh_cell(layout, at, self, self.get(), |new| self.set(new))
        })
    }
}

// SAFETY: it is `LOCAL`, and the counter keeps a borrow of it until the upload ends.
unsafe impl<T: DeviceDeep> DeviceDeep for RefCell<T> {
    type Seen = T::Seen;
    type Fields = NoFields<Self>;
    const COUNTED: bool = true;

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        laid_out_as::<T>(registry).with(TypeFlags::MUTABLE | TypeFlags::LOCAL)
    }

    fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        let busy = |_| PartError::new("the `RefCell` is mutably borrowed, so it cannot be read");
        counter.keep_temporary(self.try_borrow().map_err(busy)?, |value, counter| {
            T::deep_count(value, layout, counter)
        })
    }

    fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        writer.next_temporary(|value: &Ref<'_, T>, writer| T::deep_write(value, layout, at, writer))
    }

    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        T::deep_read(layout, at, reader).map(Self::new)
    }

    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        self.get_mut().deep_update(layout, at, reader)
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        reader.refresh_lock(layout, at, self)
    }
}

impl<T: DeviceDeep> Lock for RefCell<T> {
    type Contents = T;

    fn read_guard(&self) -> PartResult<impl Deref<Target = T>> {
        self.try_borrow().map_err(|_| is_borrowed())
    }

    fn write_guard(&self) -> PartResult<impl DerefMut<Target = T>> {
        self.try_borrow_mut().map_err(|_| is_borrowed())
    }
}

#[cold]
fn is_borrowed() -> Box<PartError> {
    PartError::new("the `RefCell` is borrowed, so it cannot be written")
}

#[cold]
fn lock_error<G>(lock: &str, error: TryLockError<G>) -> Box<PartError> {
    PartError::new(match error {
        TryLockError::Poisoned(_) => {
            format!("the `{lock}` is poisoned, since a thread panicked while it held it")
        }
        TryLockError::WouldBlock => {
            format!("the `{lock}` is locked, and usm does not wait for it; unlock it first")
        }
    })
}

macro_rules! locks {
    ($($lock:ident: $try_read:ident, $try_write:ident;)*) => {$(
        impl<T: DeviceDeep> Lock for $lock<T> {
            type Contents = T;

            fn read_guard(&self) -> PartResult<impl Deref<Target = T>> {
                self.$try_read().map_err(|error| lock_error(stringify!($lock), error))
            }

            fn write_guard(&self) -> PartResult<impl DerefMut<Target = T>> {
                self.$try_write().map_err(|error| lock_error(stringify!($lock), error))
            }
        }

        // SAFETY: the counter keeps its guard until the upload ends. It is `LOCAL`, since a guard must stay on its
        // thread.
        unsafe impl<T: DeviceDeep> DeviceDeep for $lock<T> {
            type Seen = T::Seen;
            type Fields = NoFields<Self>;
            const COUNTED: bool = true;

            fn deep_describe(registry: &mut Registry) -> TypeInfo {
                laid_out_as::<T>(registry).with(TypeFlags::MUTABLE | TypeFlags::LOCAL)
            }

            fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
                // SAFETY: the guard is the lock's own, and only the counter keeps the reference.
                let contents = unsafe { counter.hold_lock(self, Self::read_guard) }?;
                counter.keep_temporary(contents, |contents, counter| T::deep_count(contents, layout, counter))
            }

            fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
                writer.next_temporary(|contents: &&T, writer| T::deep_write(contents, layout, at, writer))
            }

            fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
                T::deep_read(layout, at, reader).map(Self::new)
            }

            fn deep_update(&mut self, layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult {
                let contents = self.get_mut().map_err(|error| lock_error(stringify!($lock), error.into()))?;
                contents.deep_update(layout, at, reader)
            }

            fn deep_refresh(&self, layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<bool> {
                reader.refresh_lock(layout, at, self)
            }
        }
    )*};
}

locks! {
    Mutex: try_lock, try_lock;
    RwLock: try_read, try_write;
}
