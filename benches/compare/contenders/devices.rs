//! Further devices on usm's adapter, for the diagnostics.

use anyhow::{Context, Result};
use usm_core::{Gpu, wgpu};

use super::raw::Raw;
use crate::race::require;

fn adapter(gpu: &Gpu) -> Result<wgpu::Adapter> {
    let chosen = gpu.capabilities().adapter;
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapters = pollster::block_on(instance.enumerate_adapters(chosen.backend.into()));
    adapters.into_iter().find(|adapter| adapter.get_info() == chosen).context("the adapter is gone")
}

fn descriptor(gpu: &Gpu, more: wgpu::Features) -> wgpu::DeviceDescriptor<'static> {
    wgpu::DeviceDescriptor {
        required_features: gpu.device().features() | more,
        required_limits: gpu.device().limits(),
        ..Default::default()
    }
}

/// A device like usm's, whose shaders may mark a binding `@coherent` or `@volatile`.
pub fn with_decorations(gpu: &Gpu) -> Result<Raw> {
    let adapter = adapter(gpu)?;
    let features =
        wgpu::Features::MEMORY_DECORATION_COHERENT | wgpu::Features::MEMORY_DECORATION_VOLATILE;
    require(adapter.features().contains(features), "the adapter has no memory decorations")?;
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor(gpu, features)))?;
    Ok(Raw::new(device, queue))
}

/// A Vulkan device like usm's, whose driver checks no buffer access.
///
/// # Safety
/// No shader that runs on it may reach outside a binding.
#[cfg(any(target_os = "linux", windows))]
#[allow(unsafe_code, reason = "wgpu has no switch for the driver's checks")]
pub unsafe fn without_robustness(gpu: &Gpu) -> Result<Raw> {
    use ash::vk;

    let (adapter, wanted) = (adapter(gpu)?, descriptor(gpu, wgpu::Features::empty()));
    // SAFETY: nothing of the adapter is destroyed through the guard.
    let hal = unsafe { adapter.as_hal::<wgpu::hal::api::Vulkan>() };
    let hal = hal.ok_or_else(|| crate::race::Unavailable("needs Vulkan".to_owned()))?;

    let extensions = hal.required_device_extensions(wanted.required_features);
    let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let mut others = extensions.clone();
    others.retain(|&name| name != ash::ext::robustness2::NAME);
    let mut features = hal.physical_device_features(&others, wanted.required_features);
    let core = features.get_core().robust_buffer_access(false);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info =
        vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
    let info = features.add_to_device_create(info).enabled_features(&core);

    // SAFETY: the device is made from this adapter, with the queue, extensions and features that wgpu
    // asks for, less robustness, which the caller's shaders do not need. wgpu then owns it.
    let (device, queue) = unsafe {
        let instance = hal.shared_instance().raw_instance();
        let device = instance.create_device(hal.raw_physical_device(), &info, None)?;
        let (features, limits) = (wanted.required_features, &wanted.required_limits);
        let open = hal.device_from_raw(
            device,
            None,
            &extensions,
            features,
            limits,
            &wanted.memory_hints,
            0,
            0,
        )?;
        adapter.create_device_from_hal(open, &wanted)?
    };
    Ok(Raw::new(device, queue))
}

/// Only Vulkan can do without the checks.
///
/// # Safety
/// It does nothing here.
#[cfg(not(any(target_os = "linux", windows)))]
#[allow(unsafe_code, reason = "it matches the Vulkan version")]
pub unsafe fn without_robustness(_: &Gpu) -> Result<Raw> {
    Err(crate::race::Unavailable("needs Vulkan".to_owned()).into())
}
