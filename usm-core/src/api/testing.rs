//! What usm's own tests and benchmarks need to see or change. Users reach none of it.

use std::sync::atomic::Ordering;

use super::argument::Signature;
use super::gpu::Gpu;
use crate::compiler::{Optimisations, lower_for_any_device};
use crate::{Result, Sealed};

/// The WGSL for a long run of a kernel on whole boxes, on a device that has every feature.
pub fn lower<S: Signature>(source: &str, function: &str) -> Result<String> {
    lower_for_any_device(source, function, S::types(Sealed))
}

/// A new `Gpu` on the same device, with some optimisations turned off.
pub fn without(gpu: &Gpu, off: Optimisations) -> Gpu {
    Gpu::with_optimisations(gpu.device().clone(), gpu.queue().clone(), Optimisations::all() - off)
}

/// How many runs have had a bounds pre-pass.
pub fn prepass_runs(gpu: &Gpu) -> u64 {
    gpu.context().map_or(0, |context| context.counters.prepass_runs.load(Ordering::Relaxed))
}

/// How many uploads were written straight into their box.
pub fn direct_uploads(gpu: &Gpu) -> u64 {
    gpu.context().map_or(0, |context| context.counters.direct_uploads.load(Ordering::Relaxed))
}
