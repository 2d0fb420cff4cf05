//! A field that travels as another type.

use std::marker::PhantomData;

use bytemuck::TransparentWrapper;

use super::wrapper::laid_out_as;
use crate::host::probe::NoFields;
use crate::host::stack::with_room_for;
use crate::host::{Counter, DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeFlags, TypeInfo};

/// A field of type `F` with `#[deep(via = U)]`.
#[derive(TransparentWrapper)]
#[repr(transparent)]
#[transparent(F)]
pub struct Via<F, U>(F, PhantomData<U>);

impl<F, U> Via<F, U> {
    /// Wraps the field.
    pub fn from_ref(field: &F) -> &Self {
        Self::wrap_ref(field)
    }

    /// Wraps the field.
    pub fn from_mut(field: &mut F) -> &mut Self {
        Self::wrap_mut(field)
    }

    /// The field.
    pub fn into_inner(self) -> F {
        self.0
    }
}

// SAFETY: it is `LOCAL`, since nothing is known of `F`, and the counter keeps the `U`.
unsafe impl<F: Clone + Into<U> + From<U>, U: DeviceDeep> DeviceDeep for Via<F, U> {
    type Seen = U::Seen;
    type Fields = NoFields<F>;
    const COUNTED: bool = U::COUNTED;

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        laid_out_as::<U>(registry).with(TypeFlags::LOCAL | TypeFlags::CONVERTED)
    }

    fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        counter.substitute::<U>(layout, || self.0.clone().into())
    }

    #[inline]
    fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        writer.substitute::<U>(layout, at, || self.0.clone().into())
    }

    #[inline]
    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        if let Some(unchanged) = reader.take_carried(layout, at) {
            return Ok(unchanged);
        }
        with_room_for::<U, _>(|| U::deep_read(layout, at, reader).map(|u| Self::wrap(F::from(u))))
    }

    /// A field that already converts to what the device holds is left alone, since converting back
    /// may lose information.
    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        if self.is_current(layout, at, reader)? {
            return Ok(());
        }
        with_room_for::<Self, _>(|| Self::deep_read(layout, at, reader).map(|new| *self = new))
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        let is_current = self.is_current(layout, at, reader)?;
        if is_current {
            reader.carry_over(layout, at, || Self::wrap(self.0.clone()));
        }
        Ok(is_current)
    }
}

impl<F: Clone + Into<U>, U: DeviceDeep> Via<F, U> {
    /// Whether converting the field gives the device's value.
    fn is_current(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        with_room_for::<F, _>(|| {
            converts_to_stored::<U>(|| self.0.clone().into(), layout, at, reader)
        })
    }
}

/// Whether the result of `convert` equals the device's value.
pub(super) fn converts_to_stored<U: DeviceDeep>(
    convert: impl FnOnce() -> U,
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<bool> {
    // Comparing writes to shared cells and through raw pointers. In a converted copy those
    // writes would be lost, so such a field always counts as changed.
    let ty = layout.ty;
    if ty.reaches(TypeFlags::RAW) || ty.reaches(TypeFlags::MUTABLE) && ty.reaches(TypeFlags::SHARED)
    {
        return Ok(false);
    }
    with_room_for::<U, _>(|| {
        reader.comparing_cells(true, |reader| convert().deep_refresh(layout, at, reader))
    })
}
