//! Buffers that have a Vulkan allocation to themselves.
//!
//! On NVIDIA's driver, random reads across a large buffer take twice as long from the shared blocks that
//! wgpu allocates as from a *dedicated* allocation, which is also quicker to make. wgpu never asks for
//! one, but it can adopt a buffer that was made elsewhere.
#![allow(unsafe_code, reason = "the buffer is made by calling Vulkan directly")]

use std::collections::BTreeMap;

use ash::vk;
use parking_lot::Mutex;
use wgpu::hal::api::Vulkan;

/// The driver limits the allocations of a device. usm takes at most one in this many, and leaves the rest
/// to wgpu and the application.
const SHARE_OF_ALLOCATIONS: u32 = 4;

#[derive(Clone, Copy, Default)]
struct LiveAllocations {
    count: u32,
    bytes: u64,
}

/// Kept by device and not by context, since several `Gpu`s may borrow one device.
static LIVE: Mutex<BTreeMap<vk::Device, LiveAllocations>> = Mutex::new(BTreeMap::new());

/// Counts one allocation in [`LIVE`], until it is dropped.
struct AllocationPermit {
    device: vk::Device,
    bytes: u64,
}

impl AllocationPermit {
    /// `None` if usm has its share of the driver's `limit` already.
    fn new(device: vk::Device, bytes: u64, limit: u32) -> Option<Self> {
        let mut all = LIVE.lock();
        let live = all.get(&device).copied().unwrap_or_default();
        (live.count < limit / SHARE_OF_ALLOCATIONS).then(|| {
            all.insert(
                device,
                LiveAllocations { count: live.count + 1, bytes: live.bytes + bytes },
            );
            Self { device, bytes }
        })
    }
}

impl Drop for AllocationPermit {
    fn drop(&mut self) {
        let mut all = LIVE.lock();
        if let Some(LiveAllocations { count: count @ 2.., bytes }) = all.remove(&self.device) {
            all.insert(
                self.device,
                LiveAllocations { count: count - 1, bytes: bytes - self.bytes },
            );
        }
    }
}

/// Owns a buffer and its memory. Either handle is null until it has been made.
struct DedicatedAllocation {
    device: ash::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    _permit: AllocationPermit,
}

impl Drop for DedicatedAllocation {
    fn drop(&mut self) {
        // SAFETY: either wgpu never had the buffer, or it is dropping it: after the last command that uses
        // it, and before the device. Both calls accept a null handle.
        unsafe {
            self.device.destroy_buffer(self.buffer, None);
            self.device.free_memory(self.memory, None);
        }
    }
}

/// A buffer for kernels and copies, which is *not zeroed*: the caller must clear it before any other use.
///
/// `None` if the device is not Vulkan 1.1, has no memory for it, or has too many allocations.
pub(super) fn create(device: &wgpu::Device, size: u64) -> Option<wgpu::Buffer> {
    // SAFETY: nothing is destroyed through the guard.
    let hal = unsafe { device.as_hal::<Vulkan>() }?;
    let instance = hal.shared_instance();
    // SAFETY: the physical device is this instance's.
    let (properties, memory_properties) = unsafe {
        let (instance, physical) = (instance.raw_instance(), hal.raw_physical_device());
        (
            instance.get_physical_device_properties(physical),
            instance.get_physical_device_memory_properties(physical),
        )
    };
    if size == 0
        || properties.api_version.min(instance.instance_api_version()) < vk::API_VERSION_1_1
    {
        return None;
    }
    let raw = hal.raw_device();
    let limit = properties.limits.max_memory_allocation_count;
    let mut owner = DedicatedAllocation {
        _permit: AllocationPermit::new(raw.handle(), size, limit)?,
        device: raw.clone(),
        buffer: vk::Buffer::null(),
        memory: vk::DeviceMemory::null(),
    };
    let flags = vk::BufferUsageFlags::STORAGE_BUFFER
        | vk::BufferUsageFlags::TRANSFER_SRC
        | vk::BufferUsageFlags::TRANSFER_DST;
    let usage =
        wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
    let descriptor =
        wgpu::BufferDescriptor { label: Some("usm"), size, usage, mapped_at_creation: false };

    // SAFETY: the buffer is made on this device with the descriptor's size and usage, and is bound once,
    // to memory of the size and type that it requires. `owner` keeps both until wgpu drops the buffer.
    unsafe {
        let info = vk::BufferCreateInfo::default().size(size).usage(flags);
        owner.buffer = raw.create_buffer(&info, None).ok()?;
        let required = raw.get_buffer_memory_requirements(owner.buffer);
        let mut dedication = vk::MemoryDedicatedAllocateInfo::default().buffer(owner.buffer);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(required.size)
            .memory_type_index(memory_type(&memory_properties, &required)?)
            .push_next(&mut dedication);
        owner.memory = raw.allocate_memory(&info, None).ok()?;
        raw.bind_buffer_memory(owner.buffer, owner.memory, 0).ok()?;
        let buffer = wgpu::hal::vulkan::Buffer::from_raw_externally_owned(
            owner.buffer,
            Box::new(move || drop(owner)),
        );
        Some(device.create_buffer_from_hal::<Vulkan>(buffer, &descriptor))
    }
}

/// The first type of the device's own memory that suits the buffer. Vulkan lists the plainest first.
fn memory_type(
    properties: &vk::PhysicalDeviceMemoryProperties,
    required: &vk::MemoryRequirements,
) -> Option<u32> {
    let suits = |&(index, ty): &(u32, &vk::MemoryType)| {
        required.memory_type_bits & 1 << index != 0
            && ty.property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)
            && required.size <= properties.memory_heaps[ty.heap_index as usize].size
    };
    (0..).zip(properties.memory_types_as_slice()).find(suits).map(|(index, _)| index)
}

/// The size of the device's dedicated buffers, which wgpu's allocator report leaves out.
pub(crate) fn total_bytes(device: &wgpu::Device) -> u64 {
    // SAFETY: nothing is destroyed through the guard.
    let Some(hal) = (unsafe { device.as_hal::<Vulkan>() }) else { return 0 };
    LIVE.lock().get(&hal.raw_device().handle()).map_or(0, |live| live.bytes)
}

#[cfg(test)]
mod tests {
    use ash::vk::{self, Handle};

    use super::{AllocationPermit, LIVE};

    #[test]
    fn each_device_gives_a_quarter_of_its_allocations() {
        let [one, other] = [1, 2].map(vk::Device::from_raw);
        let permit = |device| AllocationPermit::new(device, 10, 4096);
        let mut held: Vec<_> = std::iter::from_fn(|| permit(one)).take(5000).collect();
        assert_eq!(held.len(), 1024);
        assert!(permit(other).is_some());
        held.pop();
        assert_eq!(LIVE.lock()[&one].bytes, 10_230);
        assert!(permit(one).is_some());
        drop(held);
        assert!(!LIVE.lock().contains_key(&one));
    }
}
