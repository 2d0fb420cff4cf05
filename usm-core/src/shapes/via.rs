//! A field that travels as another type.

use std::marker::PhantomData;

use bytemuck::TransparentWrapper;

use super::laid_out_as;
use crate::flatten::{Counter, DeviceDeep, Flow, Reader, Writer, describe, with_room_for};
use crate::path::probe::NoFields;
use crate::schema::{About, At, Registry, Site, Traits};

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

// SAFETY: it is `LOCAL`, since nothing is known of `F`, and the counter holds the `U`.
unsafe impl<F: Clone + Into<U> + From<U>, U: DeviceDeep> DeviceDeep for Via<F, U> {
    type Seen = U::Seen;
    type Fields = NoFields<F>;
    const COUNTED: bool = U::COUNTED;

    fn deep_describe(registry: &mut Registry) -> About {
        laid_out_as::<U>(registry).with(Traits::LOCAL | Traits::CONVERTED)
    }

    fn deep_count(&self, site: &Site, counter: &mut Counter<'_>) -> Flow {
        counter.stand_in::<U>(site, || self.0.clone().into())
    }

    #[inline]
    fn deep_write(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
        writer.stand_in::<U>(site, at, || self.0.clone().into())
    }

    #[inline]
    fn deep_read(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Self> {
        if let Some(unchanged) = reader.take_carried(site, at) {
            return Ok(unchanged);
        }
        with_room_for::<U, _>(|| U::deep_read(site, at, reader).map(|u| Self::wrap(F::from(u))))
    }

    /// A field that converts to what the device holds is left alone, since the way back may be lossy.
    fn deep_update(&mut self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
        if self.is_current(site, at, reader)? {
            return Ok(());
        }
        with_room_for::<Self, _>(|| Self::deep_read(site, at, reader).map(|new| *self = new))
    }

    fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
        let is_current = self.is_current(site, at, reader)?;
        if is_current {
            reader.carry(site, at, || Self::wrap(self.0.clone()));
        }
        Ok(is_current)
    }
}

impl<F: Clone + Into<U>, U: DeviceDeep> Via<F, U> {
    fn is_current(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
        // Shared cells and raw pointers are written while they are compared, which in a copy is lost.
        let ty = describe::<U>();
        if ty.reaches(Traits::RAW) || ty.reaches(Traits::MUTABLE) && ty.reaches(Traits::SHARED) {
            return Ok(false);
        }
        with_room_for::<(F, U), _>(|| {
            let copy: U = self.0.clone().into();
            reader.comparing_cells(true, |reader| copy.deep_refresh(site, at, reader))
        })
    }
}
