//! What usm's own tests and benchmarks need to see or change. Users reach none of it.

use std::iter::from_fn;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::argument::Signature;
use super::gpu::Gpu;
use crate::compiler::{
    BROWSER_OBSERVER, Optimisations, SourceText, for_any_device, lower_for_whole_boxes,
};
use crate::host::{CountedValue, DeviceDeep, describe};
use crate::runtime::{AccessPattern, Executor, TEST_EXECUTOR, UploadParts, dedicated};
use crate::schema::Tables;
use crate::store::RowUpload;
use crate::{Result, Sealed};

/// The WGSL for a long run of a kernel on whole boxes, on a device that has every feature.
pub fn lower<S: Signature>(source: &str, function: &str) -> Result<String> {
    lower_for_whole_boxes(&for_any_device(SourceText::unnamed(source), function, S::types(Sealed))?)
}

/// A new `Gpu` on the same device, with some optimisations turned off, and all others on.
pub fn without(gpu: &Gpu, off: Optimisations) -> Gpu {
    Gpu::with_optimisations(gpu.device().clone(), gpu.queue().clone(), Optimisations::all() - off)
}

/// The first stage of an upload, which finds how many words a value takes.
pub fn count_words<T: DeviceDeep>(value: &T) -> Result<usize> {
    let counted = CountedValue::count(describe::<T>().plan()?, value)?;
    Ok(Tables::new(counted.plan, &counted.rows)?.words as usize)
}

/// The host's share of an upload. Each run of words goes to `sink`, in place of staging memory.
pub fn walk<T: DeviceDeep>(value: &T, sink: &(dyn Fn(&[u32]) + Sync)) -> Result<()> {
    let counted = CountedValue::count(describe::<T>().plan()?, value)?;
    let tables = Tables::new(counted.plan, &counted.rows)?;
    let upload = RowUpload::whole(&counted, &tables, &|_, _, _| {});
    let next = AtomicUsize::new(0);
    let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&n| n < upload.count());
    let write_all = |_| {
        let mut scratch = Default::default();
        from_fn(claim).try_for_each(|n| upload.write(n, &mut scratch, &mut |_, run| sink(run)))
    };
    if upload.is_parallel() {
        (0..rayon::current_num_threads()).into_par_iter().with_max_len(1).try_for_each(write_all)
    } else {
        write_all(0)
    }
}

/// The memory that a box of this size would get, for a rival to use: its first window, zeroed.
pub fn box_buffer(gpu: &Gpu, bytes: u64) -> Result<wgpu::Buffer> {
    let context = gpu.context()?;
    let what = || "the buffer is too large".into();
    let storage = context.allocate_for(AccessPattern::Random, bytes.div_ceil(4), what)?;
    context.flush()?;
    Ok(wgpu::Buffer::clone(&storage.windows[0].buffer))
}

/// The bytes of all buffers and textures on the device, where the back end counts them.
pub fn allocated_bytes(gpu: &Gpu) -> Option<u64> {
    let report = gpu.device().generate_allocator_report()?;
    Some(report.total_allocated_bytes + dedicated::total_bytes(gpu.device()))
}

/// How many runs have had a bounds pre-pass.
pub fn prepass_runs(gpu: &Gpu) -> u64 {
    gpu.context().map_or(0, |context| context.counters.prepass_runs.load(Ordering::Relaxed))
}

/// How many uploads were written straight into their box.
pub fn direct_uploads(gpu: &Gpu) -> u64 {
    gpu.context().map_or(0, |context| context.counters.direct_uploads.load(Ordering::Relaxed))
}

/// Has `executor` drive this thread's blocking calls, as a user's executor would drive their twins.
pub fn run_blocking_calls_on(executor: Option<Executor>) {
    TEST_EXECUTOR.set(executor);
}

/// From now on, shows `observe` the WGSL that a browser would get for each module.
pub fn observe_browser_wgsl(observe: fn(&str)) {
    BROWSER_OBSERVER.get_or_init(|| observe);
}
