//! Changes of shape on the device: `push`, `remove` and `clear` in kernels, the host's `clear` and `extend`, and
//! `run_each`. The random types of `model` are edited too.

mod elements;
mod failures;
mod host_calls;
mod memory;
mod order;
mod refusals;
mod sequences;
mod visits;
mod world;

use usm_core::{DeviceBox, DeviceDeep, Kernel, Result, wgpu};

use crate::common::{Gpu, gpu, gpu_with};

/// A kernel with an index `i`, and one argument `v` of the kernel type `ty`.
fn kernel<T: DeviceDeep>(gpu: &Gpu, ty: &str, body: &str) -> Result<Kernel<(T,)>> {
    gpu.kernel(&format!("fn k(i: u32, v: {ty}) {{\n{body}\n}}"), "k")
}

/// Uploads `value`, and runs such a kernel on it.
fn after<T: DeviceDeep>(value: &T, ty: &str, count: usize, body: &str) -> Result<DeviceBox<T>> {
    let mut device = gpu().upload(value)?;
    kernel::<T>(&gpu(), ty, body)?.run(count, (&mut device,))?;
    Ok(device)
}

/// A device with wgpu's default limits, but for bindings of 256 KiB. A box holds five of those.
fn small_gpu() -> Gpu {
    static GPU: std::sync::OnceLock<Gpu> = std::sync::OnceLock::new();
    let limits = wgpu::Limits { max_storage_buffer_binding_size: 256 << 10, ..Default::default() };
    GPU.get_or_init(|| gpu_with(limits)).clone()
}
