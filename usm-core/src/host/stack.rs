//! Room on the stack for building values, whichever thread builds them.
//!
//! Two things can exhaust a stack: a recursive value, since building and dropping it must recurse,
//! and a large struct or array, since it is returned by value through several calls. Both move to a
//! new stack where the current one is short. Only the part of a stack that is in use takes memory.
//!
//! In a browser the call stack is the engine's, which nothing can grow, so the depth has a limit instead.

use super::{PartError, PartResult};

const IS_64_BIT: bool = cfg!(target_pointer_width = "64");
/// The size of a new stack for a recursive value.
const RECURSIVE_STACK_BYTES: usize = if IS_64_BIT { 256 << 20 } else { 4 << 20 };
/// Any thread has room for a value smaller than this.
const LARGE_VALUE_BYTES: usize = 4 << 10;
/// The largest value that is built.
const MAX_VALUE_BYTES: usize = if IS_64_BIT { 64 << 20 } else { 4 << 20 };
/// How many copies of a value unoptimised code may hold between two checks of the stack.
const COPIES: usize = 40;

/// The levels of lists and pointers that a browser's stack has room for, even in unoptimised code.
const MAX_BROWSER_DEPTH: u32 = 500;

/// Fails if the stack has no room to go below this `depth` of a recursive value.
#[inline]
pub(super) fn check_depth(depth: u32) -> PartResult {
    if cfg!(target_arch = "wasm32") && depth > MAX_BROWSER_DEPTH {
        return Err(PartError::new(format!(
            "it lies more than {MAX_BROWSER_DEPTH} lists and pointers deep, which is all that a browser's stack \
             allows; read a view of a part, or link by indices"
        )));
    }
    Ok(())
}

/// Runs `step`, which goes one level down a value, on a new stack if the value `is_recursive` and
/// this one is short.
#[inline]
pub(super) fn with_stack<R>(is_recursive: bool, step: impl FnOnce() -> R) -> R {
    if is_recursive {
        stacker::maybe_grow(RECURSIVE_STACK_BYTES / 4, RECURSIVE_STACK_BYTES, step)
    } else {
        step()
    }
}

pub(super) const fn is_large<T>() -> bool {
    size_of::<T>() >= LARGE_VALUE_BYTES
}

/// Runs `build` on a stack that has room for its copies of a `T`. The caller needs room only for
/// the result.
#[inline(always)]
pub(super) fn with_room_for<T, R>(build: impl FnOnce() -> PartResult<R>) -> PartResult<R> {
    // If `build` were inlined, its large frame would be entered before the stack is checked.
    #[inline(never)]
    fn out_of_line<R>(build: impl FnOnce() -> R) -> R {
        build()
    }
    if const { !is_large::<T>() } {
        return build();
    }
    let bytes = size_of::<T>();
    if bytes > MAX_VALUE_BYTES {
        return Err(PartError::new(format!(
            "one value of {bytes} bytes is too large to build, and the limit is {MAX_VALUE_BYTES}; \
             hold large arrays in a `Vec` or a `Box`, or use `download_into` on a value of the same \
             shape"
        )));
    }
    stacker::maybe_grow(COPIES * bytes, COPIES * bytes * 3 / 2, || out_of_line(build))
}
