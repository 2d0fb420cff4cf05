//! What usm's own tests and benchmarks need to see or change. Users reach none of it.

use std::sync::atomic::Ordering;

use super::argument::Signature;
use super::gpu::Gpu;
use crate::compiler::{Optimisations, lower_for_any_device};
use crate::runtime::{AccessPattern, dedicated};
use crate::{Result, Sealed};

/// The WGSL for a long run of a kernel on whole boxes, on a device that has every feature.
pub fn lower<S: Signature>(source: &str, function: &str) -> Result<String> {
    lower_for_any_device(source, function, S::types(Sealed))
}

/// A new `Gpu` on the same device, with some optimisations turned off, and all others on.
pub fn without(gpu: &Gpu, off: Optimisations) -> Gpu {
    Gpu::with_optimisations(gpu.device().clone(), gpu.queue().clone(), Optimisations::all() - off)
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
