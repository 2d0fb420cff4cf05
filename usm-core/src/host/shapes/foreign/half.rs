//! The 16-bit floats of half.

use ::half::{bf16, f16};

use crate::host::probe::NoFields;
use crate::host::{DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, Scalar, TypeInfo, TypeKind};

macro_rules! halves {
    ($($ty:ident: $scalar:ident),*) => {$(
        // SAFETY: it is a transparent wrapper of its bits.
        unsafe impl DeviceDeep for $ty {
            type Seen = Self;
            type Fields = NoFields<Self>;
            const PLAIN: bool = u16::PLAIN;

            fn deep_describe(_: &mut Registry) -> TypeInfo {
                TypeInfo::new(TypeKind::Scalar(Scalar::$scalar))
            }

            #[inline]
            fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
                self.to_bits().deep_write(layout, at, writer)
            }

            #[inline]
            fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
                u16::deep_read(layout, at, reader).map(Self::from_bits)
            }

            fn deep_refresh(&self, layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<bool> {
                self.to_bits().deep_refresh(layout, at, reader)
            }
        }
    )*};
}

halves!(f16: F16, bf16: Bf16);
