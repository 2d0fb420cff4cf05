//! `SmallVec`, which is a list like `Vec`.

use ::smallvec::{Array, SmallVec};

use crate::Sealed;
use crate::host::prefetch::prefetch;
use crate::host::probe::{List, NoFields};
use crate::host::shapes::pointer::{Pointee, upload_as_pointee};
use crate::host::{Counter, DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeInfo};

// SAFETY: see the documentation of `shapes`.
unsafe impl<A: Array<Item: DeviceDeep>> DeviceDeep for SmallVec<A> {
    type Seen = Self;
    upload_as_pointee!([A::Item]);

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        <[A::Item]>::describe_pointer(registry)
    }

    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        Vec::deep_read(layout, at, reader).map(Self::from_vec)
    }

    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        let rows = reader.list(layout, at)?;
        if self.len() == rows.len {
            return reader.update_slice(rows, self);
        }
        reader.check_can_reshape(layout)?;
        let mut items = std::mem::take(self).into_vec();
        let updated = reader.update_vec(layout, rows, &mut items);
        *self = Self::from_vec(items);
        updated
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        self[..].refresh_rows(reader.list(layout, at)?, reader)
    }
}

impl<A: Array<Item: DeviceDeep>> List for SmallVec<A> {
    type Element = A::Item;
    const SEALED: Sealed = Sealed;
}
