//! `Cell` and `RefCell`, through which a download writes even where they are shared.

use std::cell::{Cell, Ref, RefCell};

use super::wrapper::laid_out_as;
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
        reader.refresh_ref_cell(layout, at, self)
    }
}
