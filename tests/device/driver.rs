//! A real Vulkan device behind five functions of ours, so that a test can cap its memory, stall it,
//! drop its work or lose it, exactly and at no risk to the machine. The state is global: use it in
//! [`alone`].
#![allow(unsafe_code, reason = "wgpu offers no safe way to stand between it and the driver")]

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CStr, c_void};
use std::sync::{Mutex, MutexGuard, OnceLock};

use ash::vk;
use usm_core::Result;
use usm_core::wgpu::{self, hal::api::Vulkan};

use crate::common::{Gpu, adapter, needs, process};

struct State {
    blocks: BTreeMap<vk::DeviceMemory, u64>,
    /// The blocks that were allocated for one buffer.
    dedicated: BTreeSet<vk::DeviceMemory>,
    /// Whether such a block starts full of ones. Only memory that the host can map may.
    dirties_dedicated: bool,
    cap: u64,
    lost: bool,
    stalled: bool,
    /// Whether submissions are reported finished without being carried out.
    drops_work: bool,
    /// The latest submission that wgpu has been told is finished.
    finished: u64,
}

static REAL: OnceLock<ash::Device> = OnceLock::new();

fn state() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> = Mutex::new(State {
        blocks: BTreeMap::new(),
        dedicated: BTreeSet::new(),
        dirties_dedicated: false,
        cap: u64::MAX,
        lost: false,
        stalled: false,
        drops_work: false,
        finished: 0,
    });
    STATE.lock().unwrap()
}

/// Lets the device take this many more bytes than it holds. wgpu takes them 4 MiB or more at a time.
pub fn leave_room(bytes: u64) {
    let mut state = state();
    state.cap = bytes.saturating_add(state.blocks.values().sum());
}

/// How many blocks of memory each belong to one buffer.
pub fn dedicated_blocks() -> usize {
    state().dedicated.len()
}

/// Runs the calling test in a process of its own, where there is a Vulkan device to stand in for.
pub fn alone(test: fn() -> Result<()>) -> Result<()> {
    let is_vulkan = needs(adapter().get_info().backend == wgpu::Backend::Vulkan, "Vulkan");
    if is_vulkan { process::alone(test) } else { Ok(()) }
}

/// Caps the device's memory, and takes what is free within the blocks that wgpu has already.
pub fn use_up_memory(gpu: &Gpu) -> Vec<wgpu::Buffer> {
    use wgpu::BufferUsages as Usage;
    leave_room(0);
    let allocate = |usage, size| {
        let scope = gpu.device().push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let wish = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        let buffer = gpu.device().create_buffer(&wish);
        pollster::block_on(scope.pop()).is_none().then_some(buffer)
    };
    let usages =
        [Usage::STORAGE, Usage::MAP_WRITE | Usage::COPY_SRC, Usage::MAP_READ | Usage::COPY_DST];
    usages
        .into_iter()
        .flat_map(|usage| std::iter::from_fn(move || allocate(usage, 128 << 10)))
        .collect()
}

/// Runs `calls` while submissions seem to succeed and do nothing, as when a watchdog kills them.
pub fn dropping_work<T>(calls: impl FnOnce() -> T) -> T {
    state().drops_work = true;
    let result = calls();
    state().drops_work = false;
    result
}

/// From now on the driver answers submissions and waits with `VK_ERROR_DEVICE_LOST`.
pub fn lose() {
    state().lost = true;
}

/// Runs `calls` while no work seems to finish. To wait for any aborts the process.
pub fn stalled<T>(calls: impl FnOnce() -> Result<T>) -> Result<T> {
    state().stalled = true;
    let result = calls();
    state().stalled = false;
    result
}

/// Declares functions that stand in for the driver's. `$real` makes the call that was meant.
macro_rules! stand_ins {
    ($($symbol:literal: fn $table:ident.$name:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)?
        = |$real:ident| $body:expr;)*) => {
        $(unsafe extern "system" fn $name($($argument: $ty),*) $(-> $result)? {
            // SAFETY: the caller's arguments reach the function that it meant, at most once.
            let $real = || unsafe { (REAL.get().unwrap().$table().$name)($($argument),*) };
            $body
        })*

        fn stand_in(symbol: &CStr) -> Option<*const c_void> {
            $(if symbol == $symbol {
                return Some($name as *const c_void);
            })*
            None
        }
    };
}

type Callbacks<'a> = *const vk::AllocationCallbacks<'a>;

stand_ins! {
    c"vkAllocateMemory": fn fp_v1_0.allocate_memory(
        device: vk::Device, info: *const vk::MemoryAllocateInfo, callbacks: Callbacks, block: *mut vk::DeviceMemory
    ) -> vk::Result = |real| {
        // SAFETY: Vulkan requires `info` to be valid.
        let (mut state, size) = (state(), unsafe { (*info).allocation_size });
        if state.blocks.values().sum::<u64>() + size > state.cap {
            return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        }
        let result = real();
        if result != vk::Result::SUCCESS {
            return result;
        }
        // SAFETY: the driver has just written the handle, and `info` starts a valid chain.
        let (block, next) = unsafe { (*block, (*info).p_next.cast::<vk::BaseInStructure>().as_ref()) };
        state.blocks.insert(block, size);
        if next.is_some_and(|next| next.s_type == vk::StructureType::MEMORY_DEDICATED_ALLOCATE_INFO) {
            state.dedicated.insert(block);
            if state.dirties_dedicated {
                let real = REAL.get().unwrap();
                // SAFETY: the block is new, has `size` bytes, and can be mapped.
                unsafe {
                    let bytes = real.map_memory(block, 0, size, Default::default()).unwrap();
                    bytes.write_bytes(0xff, size as usize);
                    real.unmap_memory(block);
                }
            }
        }
        result
    };

    c"vkFreeMemory": fn fp_v1_0.free_memory(device: vk::Device, block: vk::DeviceMemory, callbacks: Callbacks) = |real| {
        state().blocks.remove(&block);
        state().dedicated.remove(&block);
        real()
    };

    c"vkQueueSubmit": fn fp_v1_0.queue_submit(
        queue: vk::Queue, count: u32, work: *const vk::SubmitInfo, fence: vk::Fence
    ) -> vk::Result = |real| {
        if state().drops_work {
            // SAFETY: wgpu makes one submission at a time. This is the same, with no commands.
            let empty = vk::SubmitInfo { command_buffer_count: 0, ..unsafe { *work } };
            // SAFETY: as above; the caller holds the queue.
            return unsafe { (REAL.get().unwrap().fp_v1_0().queue_submit)(queue, count, &empty, fence) };
        }
        if !state().lost {
            return real();
        }
        // SAFETY: the caller holds the queue. Earlier work must end before wgpu frees its memory.
        unsafe { REAL.get().unwrap().queue_wait_idle(queue) }.unwrap();
        vk::Result::ERROR_DEVICE_LOST
    };

    c"vkWaitSemaphores": fn fp_v1_2.wait_semaphores(
        device: vk::Device, info: *const vk::SemaphoreWaitInfo, timeout: u64
    ) -> vk::Result = |real| {
        assert!(!state().stalled, "a call waited for the device");
        let result = real();
        if state().lost { vk::Result::ERROR_DEVICE_LOST } else { result }
    };

    c"vkGetSemaphoreCounterValue": fn fp_v1_2.get_semaphore_counter_value(
        device: vk::Device, semaphore: vk::Semaphore, value: *mut u64
    ) -> vk::Result = |real| {
        let mut state = state();
        let result = real();
        // SAFETY: Vulkan requires `value` to be valid, and the driver has just written it.
        let value = unsafe { &mut *value };
        if !state.stalled {
            state.finished = *value;
        }
        *value = state.finished;
        result
    };
}

/// The process's one such device, with wgpu's default limits and no optional feature.
pub fn open() -> Gpu {
    let suballocated_device_memory_block_size = 4 << 20..4 << 20;
    let wish = wgpu::DeviceDescriptor {
        memory_hints: wgpu::MemoryHints::Manual { suballocated_device_memory_block_size },
        ..Default::default()
    };
    let owner = pollster::block_on(adapter().request_device(&wish)).unwrap();
    let kept = owner.clone();
    state().dirties_dedicated = adapter().get_info().device_type == wgpu::DeviceType::Cpu;
    // SAFETY: the second device has the handle, adapter, extensions, features and queue of `owner`,
    // which is never used again and which the second keeps alive. Each stand-in has the signature
    // of the function that it replaces.
    let (device, queue) = unsafe {
        let real = owner.0.as_hal::<Vulkan>().expect("a Vulkan adapter");
        let (instance, handle) =
            (real.shared_instance().raw_instance(), real.raw_device().handle());
        assert!(REAL.set(real.raw_device().clone()).is_ok());
        let driver = |symbol: &CStr| instance.get_device_proc_addr(handle, symbol.as_ptr());
        let load =
            |symbol: &CStr| stand_in(symbol).or(driver(symbol).map(|function| function as _));
        let opened = adapter().as_hal::<Vulkan>().unwrap().device_from_raw(
            ash::Device::load_with(|symbol| load(symbol).unwrap_or_default(), handle),
            Some(Box::new(move || drop(kept))),
            real.enabled_device_extensions(),
            wish.required_features,
            &wish.required_limits,
            &wish.memory_hints,
            real.queue_family_index(),
            real.queue_index(),
        );
        adapter().create_device_from_hal(opened.unwrap(), &wish).unwrap()
    };
    Gpu::from_wgpu(device, queue)
}
