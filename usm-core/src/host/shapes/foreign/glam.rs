//! The vectors and matrices of glam, which are laid out as arrays.

use ::glam::*;

use super::components::{Xy, Xyz, Xyzw};
use crate::host::probe::NoFields;
use crate::host::shapes::wrapper::stored_as;

macro_rules! vectors {
    ($($fields:ident, $len:literal: $($ty:ident $scalar:ident),*;)*) => {$($(
        stored_as! {
            [] $ty as [$scalar; $len],
            fields: $fields<$scalar>,
            same_bytes: true,
            to: |vector| vector.to_array(),
            from: |numbers| Ok(Self::from_array(numbers)),
        }
    )*)*};
}

vectors! {
    Xy, 2: Vec2 f32, DVec2 f64, IVec2 i32, UVec2 u32;
    Xyz, 3: Vec3 f32, Vec3A f32, DVec3 f64, IVec3 i32, UVec3 u32;
    Xyzw, 4: Vec4 f32, DVec4 f64, IVec4 i32, UVec4 u32, Quat f32, DQuat f64;
}

macro_rules! matrices {
    ($($ty:ident: $stored:ty),*) => {$(
        stored_as! {
            [] $ty as $stored,
            fields: NoFields<Self>,
            same_bytes: true,
            to: |matrix| matrix.to_cols_array_2d(),
            from: |columns| Ok(Self::from_cols_array_2d(&columns)),
        }
    )*};
}

matrices! {
    Mat2: [[f32; 2]; 2], Mat3: [[f32; 3]; 3], Mat3A: [[f32; 3]; 3], Mat4: [[f32; 4]; 4],
    Affine2: [[f32; 2]; 3], Affine3A: [[f32; 3]; 4]
}
