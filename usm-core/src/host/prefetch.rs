//! Hints to the cache, without which a walk over a value's pointers mostly waits for memory.
#![allow(unsafe_code)]

/// How many elements ahead of a loop over a list their own lists are prefetched.
pub(super) const PREFETCH_DISTANCE: usize = 12;

/// Prefetches the first two cache lines at `pointer`.
#[inline(always)]
pub(super) fn prefetch<T>(pointer: *const T) {
    prefetch_line::<true>(pointer.cast());
    prefetch_line::<true>(pointer.cast::<i8>().wrapping_add(64));
}

/// Prefetches what lies 4 KiB past `item`, since the processor's own prefetcher stops at the end of
/// a page. In a list that is a later element. In a tree whose nodes were allocated together, it is
/// likely to be a later node.
#[inline(always)]
pub(super) fn prefetch_beyond<T>(item: &T) {
    prefetch_line::<false>(std::ptr::from_ref(item).cast::<i8>().wrapping_add(4096));
}

#[inline(always)]
fn prefetch_line<const IS_NEAR: bool>(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch of any address has no effect but on the cache, and x86-64 has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if IS_NEAR {
            _mm_prefetch(address, _MM_HINT_T0)
        } else {
            _mm_prefetch(address, _MM_HINT_T1)
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
