//! `Rc`, `Arc` and their `Weak`.

use std::{rc, sync};

use super::pointer::{Pointee, upload_as_pointee};
use super::wrapper::laid_out_as;
use crate::host::download::{ListRows, SharedPointer};
use crate::host::prefetch::prefetch;
use crate::host::probe::NoFields;
use crate::host::{Counter, DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeFlags, TypeInfo};

macro_rules! shared {
    ($module:ident::$strong:ident, $flags:expr) => {
        impl<P: Pointee + ?Sized> SharedPointer for $module::$strong<P> {
            fn address(&self) -> usize {
                Self::as_ptr(self).addr()
            }

            fn strong_pointers(&self) -> usize {
                Self::strong_count(self)
            }

            fn weak_pointers(&self) -> usize {
                Self::weak_count(self)
            }

            fn build(rows: ListRows, reader: &mut Reader<'_>) -> PartResult<Self> {
                P::read_rows(rows, reader).map(Self::from)
            }

            fn refresh_contents(
                &self,
                rows: ListRows,
                reader: &mut Reader<'_>,
            ) -> PartResult<bool> {
                P::refresh_rows(self, rows, reader)
            }

            fn update_unique(
                &mut self,
                rows: ListRows,
                reader: &mut Reader<'_>,
            ) -> Option<PartResult> {
                P::update_rows(Self::get_mut(self)?, rows, reader)
            }
        }

        // SAFETY: an `Rc` is `LOCAL`. The counts of an `Arc` are atomic.
        unsafe impl<P: Pointee + ?Sized> DeviceDeep for $module::$strong<P> {
            type Seen = P::Seen<Self>;
            upload_as_pointee!(P);

            fn deep_describe(registry: &mut Registry) -> TypeInfo {
                P::describe_pointer(registry).with($flags)
            }

            fn deep_read(
                layout: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult<Self> {
                let rows = P::find_rows(layout, at, reader)?;
                reader.read_shared(layout, at, rows)
            }

            fn deep_update(
                &mut self,
                layout: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult {
                let rows = P::find_rows(layout, at, reader)?;
                reader.update_shared(rows, self)
            }

            fn deep_refresh(
                &self,
                layout: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult<bool> {
                let rows = P::find_rows(layout, at, reader)?;
                reader.refresh_shared(layout, at, rows, self)
            }
        }

        // SAFETY: the counter keeps the strong pointer, and the description leads to its flags.
        unsafe impl<T: DeviceDeep> DeviceDeep for $module::Weak<T> {
            type Seen = Self;
            type Fields = NoFields<Self>;
            const COUNTED: bool = true;

            fn deep_describe(registry: &mut Registry) -> TypeInfo {
                laid_out_as::<Option<$module::$strong<T>>>(registry).with(TypeFlags::WEAK)
            }

            fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
                counter.keep_temporary(self.upgrade(), |strong, counter| {
                    strong.deep_count(layout, counter)
                })
            }

            fn deep_write(
                &self,
                layout: &PartLayout,
                at: usize,
                writer: &mut Writer<'_>,
            ) -> PartResult {
                writer.next_temporary(|strong: &Option<$module::$strong<T>>, writer| {
                    strong.deep_write(layout, at, writer)
                })
            }

            fn deep_read(
                layout: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult<Self> {
                let mut weak = Self::new();
                weak.deep_update(layout, at, reader).map(|()| weak)
            }

            fn deep_update(
                &mut self,
                layout: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult {
                let mut strong = self.upgrade();
                strong.deep_update(layout, at, reader)?;
                *self = strong.as_ref().map($module::$strong::downgrade).unwrap_or_default();
                Ok(())
            }

            fn deep_refresh(
                &self,
                layout: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult<bool> {
                self.upgrade().deep_refresh(layout, at, reader)
            }
        }
    };
}

shared!(rc::Rc, TypeFlags::SHARED | TypeFlags::LOCAL);
shared!(sync::Arc, TypeFlags::SHARED);
