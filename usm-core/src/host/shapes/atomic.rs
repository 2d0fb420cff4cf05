//! The atomics of std, and the types that may be marked `atomic`.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::num::Wrapping;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};

use super::wrapper::laid_out_as;
use super::{Convert, RawArray, Via, With};
use crate::Sealed;
use crate::host::probe::NoFields;
use crate::host::{DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, TypeFlags, TypeInfo};

/// A type that `#[deep(atomic)]` applies to. Name it in the bounds of generic code; only usm
/// implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be `atomic`",
    label = "kernels have no atomics for this type",
    note = "`atomic` applies to `u32`, `i32` and `f32`, and to lists of them"
)]
pub trait Atomic {
    #[doc(hidden)]
    const SEALED: Sealed;
}

/// Always true. The derive calls it on an `atomic` field, so that rustc checks the field's type.
pub const fn atomic<T: Atomic>() -> bool {
    true
}

macro_rules! may_be_atomic {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Atomic for $ty {
            const SEALED: Sealed = Sealed;
        }
    )*};
}

may_be_atomic! {
    [] u32;
    [] i32;
    [] f32;
    [] AtomicU32;
    [] AtomicI32;
    [T: Atomic, const N: usize] [T; N];
    [T: Atomic] Vec<T>;
    [T: Atomic] VecDeque<T>;
    [T: Atomic] Box<[T]>;
    [T: Atomic] Rc<[T]>;
    [T: Atomic] Arc<[T]>;
    [T: Atomic] &[T];
    [T: Atomic] RawArray<*const T>;
    [T: Atomic] RawArray<*mut T>;
    [F, U: Atomic] Via<F, U>;
    [F: Send + Sync, C: Convert<F, Seen: Atomic>] With<F, C>;
    [T: Atomic] Wrapping<T>;
    [T: Atomic + Clone] Cow<'_, [T]>;
}

#[cfg(feature = "nalgebra")]
may_be_atomic! {
    [T: Atomic, R, C, S] nalgebra::Matrix<T, R, C, S>;
    [T: Atomic + nalgebra::Scalar, const N: usize] nalgebra::Point<T, N>;
}

#[cfg(feature = "ndarray")]
may_be_atomic!([T: Atomic, D] ndarray::Array<T, D>;);

#[cfg(feature = "num-complex")]
may_be_atomic!([T: Atomic] num_complex::Complex<T>;);

#[cfg(feature = "smallvec")]
may_be_atomic!([A: smallvec::Array<Item: Atomic>] smallvec::SmallVec<A>;);

macro_rules! atomics {
    ($($atomic:ident: $number:ident),*) => {$(
        // SAFETY: any thread may load and store it.
        unsafe impl DeviceDeep for $atomic {
            type Seen = $number;
            type Fields = NoFields<Self>;

            fn deep_describe(registry: &mut Registry) -> TypeInfo {
                laid_out_as::<$number>(registry).with(TypeFlags::ATOMIC | TypeFlags::MUTABLE)
            }

            #[inline]
            fn deep_write(
                &self,
                layout: &PartLayout,
                at: usize,
                writer: &mut Writer<'_>,
            ) -> PartResult {
                self.load(Ordering::Relaxed).deep_write(layout, at, writer)
            }

            #[inline]
            fn deep_read(
                layout: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult<Self> {
                $number::deep_read(layout, at, reader).map(Self::new)
            }

            fn deep_refresh(
                &self,
                layout: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult<bool> {
                let set = |new| self.store(new, Ordering::Relaxed);
                reader.refresh_cell(layout, at, self, self.load(Ordering::Relaxed), set)
            }
        }
    )*};
}

atomics!(AtomicU32: u32, AtomicI32: i32);
