//! An allocator that counts, for tests that have a process to themselves.
#![allow(unsafe_code, reason = "an allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

struct Counting;

static HEAP: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
#[global_allocator]
static COUNTING: Counting = Counting;

fn note(layout: Layout) {
    ALLOCATIONS.fetch_add(1, Relaxed);
    PEAK.fetch_max(HEAP.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
}

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(layout);
        // SAFETY: by the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        note(layout);
        // SAFETY: by the caller's promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size(), Relaxed);
        // SAFETY: by the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// What a call did to the heap.
pub struct Usage {
    /// The most bytes that it added.
    pub peak: u64,
    pub allocations: usize,
}

pub fn measure<R, E>(call: impl FnOnce() -> Result<R, E>) -> Result<(R, Usage), E> {
    let (heap, allocations) = (HEAP.load(Relaxed), ALLOCATIONS.load(Relaxed));
    PEAK.store(heap, Relaxed);
    let result = call()?;
    let peak = (PEAK.load(Relaxed) - heap) as u64;
    Ok((result, Usage { peak, allocations: ALLOCATIONS.load(Relaxed) - allocations }))
}
