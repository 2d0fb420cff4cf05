//! What a device can do, and the sizes that follow from its limits.

use wgpu::{DeviceType, Features};

use crate::error::Limit;
use crate::lower::Target;
use crate::schema::Tables;
use crate::{Error, Result};

/// The bindings that usm's own kernels need beside a box: faults, a table, and packed words.
const SPARE_BINDINGS: u32 = 3;
/// The least that one buffer must hold.
const LEAST_BYTES: u64 = 256 << 10;

/// Fewer words than this cost less to copy than to map.
const LEAST_MAPPED: u32 = 256 << 10;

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
    pub(super) fn of(device: &wgpu::Device) -> Self {
        let adapter = device.adapter_info();
        Self {
            int64: device.features().contains(Features::SHADER_INT64),
            float64: device.features().contains(Features::SHADER_F64),
            unified_memory: is_unified(&adapter),
            max_value_bytes: Sizes::of(device).value.most,
            adapter,
        }
    }
}

pub(super) fn is_unified(adapter: &wgpu::AdapterInfo) -> bool {
    matches!(adapter.device_type, DeviceType::IntegratedGpu | DeviceType::Cpu)
}

pub(crate) struct Sizes {
    /// The most words that one binding reaches.
    pub binding: u32,
    /// A larger value lies in windows of `1 << shift` words.
    pub shift: u32,
    pub value: Limit,
    /// The fewest words that the host writes in place, if it can.
    pub mappable: Option<u32>,
}

impl Sizes {
    pub(super) fn of(device: &wgpu::Device) -> Self {
        let limits = device.limits();
        let bytes = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
        // Drivers compute byte offsets in 32 bits.
        let binding = (bytes.min(u32::MAX.into()) / 4) as u32;
        let shift = binding.max(1).ilog2();
        let windows = storage_bindings(&limits).saturating_sub(SPARE_BINDINGS);
        let most = (u64::from(windows) << shift).max(binding.into()).saturating_mul(4);
        let value = Limit {
            most: most.min(Tables::MOST_BYTES),
            unit: "bytes",
            remedy: "split the value over several boxes, or ask for a device with more or larger \
                     storage bindings",
        };
        let maps = device.features().contains(Features::MAPPABLE_PRIMARY_BUFFERS);
        let mappable = (maps && is_unified(&device.adapter_info())).then_some(LEAST_MAPPED);
        Self { binding, shift, value, mappable }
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
        ($($limit:ident >= $least:expr,)*) => {$(
            if limits.$limit < $least {
                return Err(Error::device(format!(
                    "the device cannot compute: its `{}` is {}, and usm needs {}",
                    stringify!($limit), limits.$limit, $least
                )));
            }
        )*};
    }
    require! {
        max_storage_buffers_per_shader_stage >= SPARE_BINDINGS + 1,
        max_buffers_and_acceleration_structures_per_shader_stage >= SPARE_BINDINGS + 2,
        max_storage_buffer_binding_size >= LEAST_BYTES,
        max_buffer_size >= LEAST_BYTES,
        max_compute_workgroups_per_dimension >= 1,
        max_compute_invocations_per_workgroup >= 1,
        max_compute_workgroup_size_x >= 1,
    }
    Ok(())
}

pub(super) fn target(device: &wgpu::Device) -> Target {
    let (adapter, limits) = (device.adapter_info(), device.limits());
    let threads = limits.max_compute_invocations_per_workgroup;
    Target {
        features: device.features(),
        workgroup: 1 << threads.min(limits.max_compute_workgroup_size_x).clamp(1, 256).ilog2(),
        storage_bindings: storage_bindings(&limits),
        backend: adapter.backend,
        is_shallow: adapter.name.contains("llvmpipe"),
        capped_driver: ends_loops(&adapter.name, &adapter.driver_info)
            .then(|| format!("llvmpipe or lavapipe, {}", adapter.driver_info)),
    }
}

/// Whether this is a lavapipe that is not known to let long loops run.
fn ends_loops(name: &str, driver: &str) -> bool {
    let version = driver.split_once("Mesa ").and_then(|(_, rest)| rest.split('.').next());
    let major = version.and_then(|major| major.parse::<u32>().ok());
    name.contains("llvmpipe") && major.is_none_or(|major| major < 26)
}

#[cfg(test)]
mod tests {
    use super::ends_loops;

    #[test]
    fn only_old_lavapipe_pays_for_the_loop_check() {
        assert!(ends_loops("llvmpipe (LLVM 15.0.6, 128 bits)", "Mesa 22.3.6 (LLVM 15.0.6)"));
        assert!(ends_loops("llvmpipe", ""));
        assert!(!ends_loops("llvmpipe (LLVM 21.1.0, 256 bits)", "Mesa 26.0.1 (LLVM 21.1.0)"));
        assert!(!ends_loops("NVIDIA H200", "580.95.05"));
    }
}
