//! Changing the values that a view selects: `write`, `fill` and `copy_from`.
#![allow(private_interfaces, reason = "the traits are sealed")]

use std::borrow::Cow;
use std::collections::VecDeque;
use std::num::{NonZero, Wrapping};
use std::rc::Rc;
use std::sync::Arc;

use super::View;
use crate::host::{CountedValue, DeviceDeep, describe, flatten};
use crate::{Result, Sealed};

/// What [`View::write`] takes for a view of a `U`: a `U`, or a slice or an array for a `Vec`.
pub trait Contents<U> {
    #[doc(hidden)]
    fn write_to(&self, view: &View<'_, U>, _: Sealed) -> Result<()>;
}

impl<U: DeviceDeep> Contents<U> for U {
    fn write_to(&self, view: &View<'_, U>, _: Sealed) -> Result<()> {
        view.store(self)
    }
}

impl<E: DeviceDeep> Contents<Vec<E>> for [E] {
    fn write_to(&self, view: &View<'_, Vec<E>>, _: Sealed) -> Result<()> {
        view.store(&self)
    }
}

impl<E: DeviceDeep, const N: usize> Contents<Vec<E>> for [E; N] {
    fn write_to(&self, view: &View<'_, Vec<E>>, _: Sealed) -> Result<()> {
        view.store(&self.as_slice())
    }
}

/// A type that [`View::fill`] applies to: a scalar, or lists, arrays and vectors of one at any depth.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be filled with one scalar",
    note = "select one field, as in `at![nodes[..].rank]`, or use `write`"
)]
pub trait Fill: DeviceDeep {
    /// The innermost scalar.
    type Scalar: DeviceDeep;

    #[doc(hidden)]
    const SEALED: Sealed;
}

macro_rules! fills {
    ($([$($generics:tt)*] $scalar:ty: $($ty:ty),*;)*) => {$(fills!(@each [$($generics)*] $scalar: $($ty),*);)*};
    (@each $generics:tt $scalar:ty: $($ty:ty),*) => {$(fills!(@one $generics $scalar: $ty);)*};
    (@one [$($generics:tt)*] $scalar:ty: $ty:ty) => {
        impl<$($generics)*> Fill for $ty {
            type Scalar = $scalar;
            const SEALED: Sealed = Sealed;
        }
    };
}

fills! {
    [] Self: bool, char, u8, i8, u16, i16, u32, i32, u64, i64, usize, isize, f32, f64;
    [] u32: std::sync::atomic::AtomicU32;
    [] i32: std::sync::atomic::AtomicI32;
    [] Self: NonZero<u8>, NonZero<i8>, NonZero<u16>, NonZero<i16>, NonZero<u32>, NonZero<i32>;
    [] Self: NonZero<u64>, NonZero<i64>, NonZero<usize>, NonZero<isize>;
    [T: Fill<Scalar = T, Seen = T> + Copy] Self: Wrapping<T>;
    [T: Fill + Clone] T::Scalar: Cow<'_, [T]>;
    [T: Fill, const N: usize] T::Scalar: [T; N];
    [T: Fill] T::Scalar: Vec<T>, VecDeque<T>, Box<[T]>, Rc<[T]>, Arc<[T]>, &[T], Box<T>, Rc<T>, Arc<T>;
}

#[cfg(feature = "glam")]
fills! {
    [] f32: glam::Vec2, glam::Vec3, glam::Vec3A, glam::Vec4, glam::Mat2, glam::Mat3, glam::Mat3A, glam::Mat4;
    [] f64: glam::DVec2, glam::DVec3, glam::DVec4;
    [] i32: glam::IVec2, glam::IVec3, glam::IVec4;
    [] u32: glam::UVec2, glam::UVec3, glam::UVec4;
}

#[cfg(feature = "half")]
fills!([] Self: half::f16, half::bf16;);

#[cfg(feature = "nalgebra")]
fills! {
    [T: Fill + nalgebra::Scalar + Copy, const R: usize, const C: usize] T::Scalar: nalgebra::SMatrix<T, R, C>;
    [T: Fill + nalgebra::Scalar + Copy, const N: usize] T::Scalar: nalgebra::Point<T, N>;
    [T: Fill + nalgebra::Scalar] T::Scalar: nalgebra::DVector<T>, nalgebra::DMatrix<T>;
}

#[cfg(feature = "ndarray")]
fills!([T: Fill] T::Scalar: ndarray::Array1<T>, ndarray::Array2<T>, ndarray::Array3<T>, ndarray::Array4<T>;);

#[cfg(feature = "num-complex")]
fills!([T: Fill + Copy] T::Scalar: num_complex::Complex<T>;);

#[cfg(feature = "smallvec")]
fills!([A: smallvec::Array<Item: Fill>] <A::Item as Fill>::Scalar: smallvec::SmallVec<A>;);

impl<U: DeviceDeep> View<'_, U> {
    /// Stores a value of the same shape: the same length in every list, and the same variant in every
    /// enum. If it differs, the error gives both and nothing is changed.
    pub fn write<V: Contents<U> + ?Sized>(&self, value: &V) -> Result<()> {
        value.write_to(self, Sealed)
    }

    /// Sets every number that the view selects, on the device.
    pub fn fill(&self, scalar: U::Scalar) -> Result<()>
    where
        U: Fill,
    {
        self.block_on(self.raw.fill(flatten(&scalar)?.image()))
    }

    /// Copies a view of the same shape, from any box of the same [`Gpu`](crate::Gpu), on the device. It
    /// acts as if it read the source first, so the two may overlap.
    pub fn copy_from(&self, source: &View<'_, U>) -> Result<()> {
        self.context().block_on("`copy_from_async`", self.copy_from_async(source))
    }

    /// As [`copy_from`](Self::copy_from), without blocking.
    pub async fn copy_from_async(&self, source: &View<'_, U>) -> Result<()> {
        self.raw.copy_from(&source.raw, describe::<U>().plan()?).await?;
        self.context().answers().await
    }

    /// Writes a value that is laid out as a `U`, as a slice is for a `Vec`.
    fn store<V: DeviceDeep>(&self, value: &V) -> Result<()> {
        self.block_on(self.raw.write(&CountedValue::count(describe::<U>().plan()?, value)?))
    }
}
