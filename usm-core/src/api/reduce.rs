//! `sum`, `min`, `max` and `exclusive_scan`.
#![allow(private_interfaces, reason = "the trait is sealed")]

#[cfg(feature = "half")]
use half::{bf16, f16};

use super::View;
use crate::host::DeviceDeep;
use crate::schema::Scalar;
use crate::store::{Addition, Extreme};
use crate::{Result, Sealed};

/// A type whose lists have `sum`, `min` and `max`, and that can be a sort's key: a number, or `bool` as 0 or 1.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number, so it cannot be reduced or sorted by",
    note = "select integers or floats, as in `at![nodes[..].rank]`"
)]
pub trait Number: DeviceDeep<Seen = Self> {
    /// `u64` or `i64` for an integer, `u64` for a `bool`, `f32` for a 16-bit float, and any other float itself.
    type Sum: Number;

    #[doc(hidden)]
    const SCALAR: Scalar;

    /// The number that the low bits of `bits` hold. A 16-bit float is held as an `f32`.
    #[doc(hidden)]
    fn from_bits(bits: u64, _: Sealed) -> Self;
}

macro_rules! numbers {
    ($($sum:ty: $($ty:ident $scalar:ident),* = |$bits:ident| $value:expr;)*) => {$($(
        impl Number for $ty {
            type Sum = $sum;
            const SCALAR: Scalar = Scalar::$scalar;

            fn from_bits($bits: u64, _: Sealed) -> Self {
                $value
            }
        }
    )*)*};
}

numbers! {
    u64: u8 U8, u16 U16, u32 U32, u64 U64, usize Usize = |bits| bits as Self;
    i64: i8 I8, i16 I16, i32 I32, i64 I64, isize Isize = |bits| bits as Self;
    u64: bool Bool = |bits| bits != 0;
    f32: f32 F32 = |bits| Self::from_bits(bits as u32);
    f64: f64 F64 = |bits| Self::from_bits(bits);
}

#[cfg(feature = "half")]
numbers!(f32: f16 F16, bf16 Bf16 = |bits| Self::from_f32(f32::from_bits(bits as u32)););

impl<N: Number> View<'_, Vec<N>> {
    /// Adds the numbers up. An integer sum is 64 bits wide and wraps. The same list on the same device
    /// gives the same bits.
    ///
    /// Like [`read`](Self::read), it waits and reports a fault. Adding `f64` needs the device's feature.
    pub fn sum(&self) -> Result<N::Sum> {
        self.context().block_on("`sum_async`", self.sum_async())
    }

    /// As [`sum`](Self::sum), without blocking.
    pub async fn sum_async(&self) -> Result<N::Sum> {
        Ok(N::Sum::from_bits(self.raw.sum(N::SCALAR).await?, Sealed))
    }

    /// The least number, or `None` for an empty list. It skips NaN. Like `sum`, it waits and reports a fault.
    pub fn min(&self) -> Result<Option<N>> {
        self.context().block_on("`min_async`", self.min_async())
    }

    /// As [`min`](Self::min), without blocking.
    pub async fn min_async(&self) -> Result<Option<N>> {
        self.extreme(Extreme::Min).await
    }

    /// The greatest number, as [`min`](Self::min) gives the least.
    pub fn max(&self) -> Result<Option<N>> {
        self.context().block_on("`max_async`", self.max_async())
    }

    /// As [`max`](Self::max), without blocking.
    pub async fn max_async(&self) -> Result<Option<N>> {
        self.extreme(Extreme::Max).await
    }

    async fn extreme(&self, extreme: Extreme) -> Result<Option<N>> {
        let bits = self.raw.extreme(N::SCALAR, extreme).await?;
        Ok(bits.map(|bits| N::from_bits(bits, Sealed)))
    }
}

macro_rules! scans {
    ($($ty:ident $addition:ident),*) => {$(
        impl View<'_, Vec<$ty>> {
            /// Sets each number to the sum of those before it, on the device. Integers wrap. The same list
            /// on the same device gives the same bits.
            pub fn exclusive_scan(&self) -> Result<()> {
                self.block_on(self.raw.exclusive_scan(Addition::$addition))
            }
        }
    )*};
}

scans!(u32 Wrapping, i32 Wrapping, f32 F32);
