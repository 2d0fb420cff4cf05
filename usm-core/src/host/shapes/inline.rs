//! Lets elements that are scattered on the host be uploaded as one list.

use super::wrapper::laid_out_as;
use crate::host::probe::NoFields;
use crate::host::{Counter, DeviceDeep, PartError, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeInfo};

/// A reference that is uploaded as the value itself, where a `&T` would become a link. So a
/// `Vec<Inline<T>>` has the rows of a `Vec<T>`.
pub(super) struct Inline<'a, T>(pub &'a T);

// SAFETY: it passes everything on to a value that outlives it.
unsafe impl<T: DeviceDeep> DeviceDeep for Inline<'_, T> {
    type Seen = T;
    type Fields = NoFields<T>;
    const COUNTED: bool = T::COUNTED;

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        laid_out_as::<T>(registry)
    }

    #[inline]
    fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        self.0.deep_count(layout, counter)
    }

    #[inline]
    fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        self.0.deep_write(layout, at, writer)
    }

    fn deep_read(_: &PartLayout, _: Location, _: &mut Reader<'_>) -> PartResult<Self> {
        Err(PartError::unbuildable("borrowed"))
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        self.0.deep_refresh(layout, at, reader)
    }
}
