//! The vectors and matrices of glam, which are laid out as arrays.

use ::glam::*;

use super::wrapper::laid_out_as;
use crate::host::probe::NoFields;
use crate::host::{DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeInfo};

macro_rules! as_arrays {
    ($to:ident, |$array:ident| $from:expr, $($ty:ident: $stored:ty),*) => {$(
        // SAFETY: its numbers lie in the array's order, so with no padding it has the same bytes.
        unsafe impl DeviceDeep for $ty {
            type Seen = Self;
            type Fields = NoFields<Self>;
            const PLAIN: bool = <$stored>::PLAIN && size_of::<Self>() == size_of::<$stored>();

            fn deep_describe(registry: &mut Registry) -> TypeInfo {
                laid_out_as::<$stored>(registry)
            }

            #[inline]
            fn deep_write(
                &self,
                layout: &PartLayout,
                at: usize,
                writer: &mut Writer<'_>,
            ) -> PartResult {
                self.$to().deep_write(layout, at, writer)
            }

            #[inline]
            fn deep_read(
                layout: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult<Self> {
                <$stored>::deep_read(layout, at, reader).map(|$array| $from)
            }

            fn deep_refresh(
                &self,
                layout: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult<bool> {
                self.$to().deep_refresh(layout, at, reader)
            }
        }
    )*};
}

as_arrays! {
    to_array, |numbers| Self::from_slice(&numbers),
    Vec2: [f32; 2], Vec3: [f32; 3], Vec3A: [f32; 3], Vec4: [f32; 4], Quat: [f32; 4],
    DVec2: [f64; 2], DVec3: [f64; 3], DVec4: [f64; 4], DQuat: [f64; 4],
    IVec2: [i32; 2], IVec3: [i32; 3], IVec4: [i32; 4],
    UVec2: [u32; 2], UVec3: [u32; 3], UVec4: [u32; 4]
}

as_arrays! {
    to_cols_array_2d, |columns| Self::from_cols_array_2d(&columns),
    Mat2: [[f32; 2]; 2], Mat3: [[f32; 3]; 3], Mat3A: [[f32; 3]; 3], Mat4: [[f32; 4]; 4],
    Affine2: [[f32; 2]; 3], Affine3A: [[f32; 3]; 4]
}
