//! What a device can do, and the sizes that follow from its limits.

use wgpu::{DeviceType, Features};

use crate::compiler::{Optimisations, Target};
use crate::error::Limit;
use crate::{Error, Result};

/// The bindings that usm's own kernels need beside a box: faults, a table, and packed words.
const SPARE_BINDINGS: u32 = 3;
/// A device must allow buffers and bindings of this size.
const MIN_BUFFER_BYTES: u64 = 256 << 10;
/// No device holds a larger value, since an address is a `u32` that counts words.
const MAX_VALUE_BYTES: u64 = 4 * u32::MAX as u64;
/// A smaller box costs less to copy to than to map.
const MIN_MAPPABLE_WORDS: u32 = 256 << 10;

/// What a [`Gpu`](crate::Gpu) can do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Capabilities {
    /// The adapter's name, kind and driver.
    pub adapter: wgpu::AdapterInfo,
    /// Whether kernels can use `u64` and `i64`.
    pub int64: bool,
    /// Whether kernels can use `f64`.
    pub float64: bool,
    /// Whether the device's memory is the host's, as on an integrated or software adapter.
    pub unified_memory: bool,
    /// The size of the largest box.
    pub max_value_bytes: u64,
}

impl Capabilities {
    pub(crate) fn of(device: &wgpu::Device) -> Self {
        let adapter = device.adapter_info();
        Self {
            int64: device.features().contains(Features::SHADER_INT64),
            float64: device.features().contains(Features::SHADER_F64),
            unified_memory: is_unified(&adapter),
            max_value_bytes: Sizes::of(device).value.max,
            adapter,
        }
    }
}

/// Whether the device's memory is the host's.
pub(super) fn is_unified(adapter: &wgpu::AdapterInfo) -> bool {
    matches!(adapter.device_type, DeviceType::IntegratedGpu | DeviceType::Cpu)
}

/// How large a [`Storage`](super::Storage) may be on a device, and how it is split.
pub(crate) struct Sizes {
    /// The maximum number of words that one binding reaches.
    pub binding: u32,
    /// A larger value lies in windows of `1 << shift` words.
    pub shift: u32,
    /// The maximum size of a value in bytes: as many windows as one kernel can bind.
    pub value: Limit,
    /// From this many words on, the host uploads by mapping a box. `None` if it cannot map boxes.
    pub(super) min_mappable: Option<u32>,
}

impl Sizes {
    pub(super) fn of(device: &wgpu::Device) -> Self {
        let limits = device.limits();
        let bytes = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
        // Drivers compute byte offsets in 32 bits.
        let binding = (bytes.min(u32::MAX.into()) / 4) as u32;
        let shift = binding.max(1).ilog2();
        let windows = storage_bindings(&limits).saturating_sub(SPARE_BINDINGS);
        let bindable_bytes = (u64::from(windows) << shift).max(binding.into()).saturating_mul(4);
        let value = Limit {
            max: bindable_bytes.min(MAX_VALUE_BYTES),
            unit: "bytes",
            remedy: "split the value over several boxes, or ask for a device with more or larger \
                     storage bindings",
        };
        let can_map = device.features().contains(Features::MAPPABLE_PRIMARY_BUFFERS);
        let min_mappable =
            (can_map && is_unified(&device.adapter_info())).then_some(MIN_MAPPABLE_WORDS);
        Self { binding, shift, value, min_mappable }
    }
}

/// The storage bindings that one shader may have. On Metal they share slots with usm's uniform buffer.
fn storage_bindings(limits: &wgpu::Limits) -> u32 {
    let buffers = limits.max_buffers_and_acceleration_structures_per_shader_stage;
    limits.max_storage_buffers_per_shader_stage.min(buffers.saturating_sub(1))
}

/// Fails on a device that cannot run usm's kernels at all.
pub(super) fn require_compute(limits: &wgpu::Limits) -> Result<()> {
    macro_rules! require {
        ($($limit:ident >= $min:expr,)*) => {$(
            if limits.$limit < $min {
                return Err(Error::device(format!(
                    "the device cannot compute: its `{}` is {}, and usm needs {}",
                    stringify!($limit), limits.$limit, $min
                )));
            }
        )*};
    }
    require! {
        max_storage_buffers_per_shader_stage >= SPARE_BINDINGS + 1,
        max_buffers_and_acceleration_structures_per_shader_stage >= SPARE_BINDINGS + 2,
        max_storage_buffer_binding_size >= MIN_BUFFER_BYTES,
        max_buffer_size >= MIN_BUFFER_BYTES,
        max_compute_workgroups_per_dimension >= 1,
        max_compute_invocations_per_workgroup >= 1,
        max_compute_workgroup_size_x >= 1,
    }
    Ok(())
}

/// What the compiler needs to know of a device.
pub(super) fn target(device: &wgpu::Device, optimisations: Optimisations) -> Target {
    let adapter = device.adapter_info();
    let limits = device.limits();
    let threads = limits.max_compute_invocations_per_workgroup;
    Target {
        features: device.features(),
        workgroup: 1 << threads.min(limits.max_compute_workgroup_size_x).clamp(1, 256).ilog2(),
        storage_bindings: storage_bindings(&limits),
        backend: adapter.backend,
        limits_branch_depth: adapter.name.contains("llvmpipe"),
        loop_capping_driver: caps_loops(&adapter.name, &adapter.driver_info)
            .then(|| format!("llvmpipe or lavapipe, {}", adapter.driver_info)),
        optimisations,
    }
}

/// Whether the driver may silently end a long loop, as lavapipe does before Mesa 26. One whose version
/// cannot be read is taken to be old.
fn caps_loops(name: &str, driver: &str) -> bool {
    let version = driver.split_once("Mesa ").and_then(|(_, rest)| rest.split('.').next());
    let major = version.and_then(|major| major.parse::<u32>().ok());
    name.contains("llvmpipe") && major.is_none_or(|major| major < 26)
}

#[cfg(test)]
mod tests {
    use super::caps_loops;

    #[test]
    fn only_old_lavapipe_pays_for_the_loop_check() {
        assert!(caps_loops("llvmpipe (LLVM 15.0.6, 128 bits)", "Mesa 22.3.6 (LLVM 15.0.6)"));
        assert!(caps_loops("llvmpipe", ""));
        assert!(!caps_loops("llvmpipe (LLVM 21.1.0, 256 bits)", "Mesa 26.0.1 (LLVM 21.1.0)"));
        assert!(!caps_loops("NVIDIA H200", "580.95.05"));
    }
}
