//! The atomics of std, and the types that may be marked `atomic`.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};

use super::{RawArray, Via, laid_out_as};
use crate::Sealed;
use crate::flatten::{DeviceDeep, Flow, Reader, Writer};
use crate::path::probe::NoFields;
use crate::schema::{About, At, Registry, Site, Traits};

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

/// True, if it compiles.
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
}

macro_rules! atomics {
    ($($atomic:ident: $number:ident),*) => {$(
        // SAFETY: any thread may load and store it.
        unsafe impl DeviceDeep for $atomic {
            type Seen = $number;
            type Fields = NoFields<Self>;

            fn deep_describe(registry: &mut Registry) -> About {
                laid_out_as::<$number>(registry).with(Traits::ATOMIC | Traits::MUTABLE)
            }

            #[inline]
            fn deep_write(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
                self.load(Ordering::Relaxed).deep_write(site, at, writer)
            }

            #[inline]
            fn deep_read(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Self> {
                $number::deep_read(site, at, reader).map(Self::new)
            }

            fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
                let set = |new| self.store(new, Ordering::Relaxed);
                reader.refresh_cell((site, at), self, self.load(Ordering::Relaxed), set)
            }
        }
    )*};
}

atomics!(AtomicU32: u32, AtomicI32: i32);
