//! Room on the stack for building values, whichever thread builds them.
//!
//! Two things can exhaust a stack: a recursive value, since building and dropping it must recurse,
//! and a large struct or array, since it is returned by value through several calls. Both move to a
//! new stack where the current one is short. Only the part of a stack that is in use takes memory.

use super::{Flow, Problem};

const IS_64_BIT: bool = cfg!(target_pointer_width = "64");
const DEEP_STACK: usize = if IS_64_BIT { 256 << 20 } else { 4 << 20 };
/// Any thread has room for a value smaller than this.
const LARGE: usize = 4 << 10;
/// The largest value that is built.
const LARGEST: usize = if IS_64_BIT { 64 << 20 } else { 4 << 20 };
/// How many copies of a value unoptimised code may hold between two checks of the stack.
const COPIES: usize = 40;

/// Runs `step`, which goes one level down a value that may be recursive (`deep`).
#[inline]
pub(super) fn with_stack<R>(deep: bool, step: impl FnOnce() -> R) -> R {
    if deep { stacker::maybe_grow(DEEP_STACK / 4, DEEP_STACK, step) } else { step() }
}

pub(super) const fn is_large<T>() -> bool {
    size_of::<T>() >= LARGE
}

/// Runs `build`, which holds values of type `T`. The caller needs room for the result alone.
#[inline(always)]
pub(crate) fn with_room_for<T, R>(build: impl FnOnce() -> Flow<R>) -> Flow<R> {
    // Inlined, the large frame would be entered before the check.
    #[inline(never)]
    fn apart<R>(build: impl FnOnce() -> R) -> R {
        build()
    }
    if const { !is_large::<T>() } {
        return build();
    }
    let bytes = size_of::<T>();
    if bytes > LARGEST {
        return Err(Problem::new(format!(
            "one value of {bytes} bytes is too large to build, and the limit is {LARGEST}; hold \
             large arrays in a `Vec` or a `Box`, or use `download_into` on a value of the same shape"
        )));
    }
    stacker::maybe_grow(COPIES * bytes, COPIES * bytes * 3 / 2, || apart(build))
}
