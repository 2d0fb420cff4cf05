//! Brings a GPU to its full clock.
//!
//! After a few seconds of transfers or small kernels, NVIDIA's driver slows the cores to a third of their
//! speed, and only sustained work brings them back.

use std::time::{Duration, Instant};

use anyhow::Result;
use usm_core::wgpu::DeviceType;

use crate::contenders::raw::{Raw, STORAGE};

const BUSY_TIME: Duration = Duration::from_millis(600);
const WORKGROUPS: usize = 4096;

const SOURCE: &str = "
@group(0) @binding(0) var<storage, read_write> values: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var x = values[id.x];
    for (var k = 0u; k < 4096; k++) { x = x * x + k; }
    values[id.x] = x;
}";

/// Keeps every core of the GPU busy for a while. A software adapter has no such clock.
pub fn raise(raw: &Raw) -> Result<()> {
    if raw.device.adapter_info().device_type == DeviceType::Cpu {
        return Ok(());
    }
    let values = raw.buffer(4 * 256 * WORKGROUPS as u64, STORAGE)?;
    let dispatch = raw.bind(&raw.pipeline(SOURCE, "main"), [(0, &values)], [WORKGROUPS, 1])?;
    let start = Instant::now();
    while start.elapsed() < BUSY_TIME {
        raw.repeat(16, |encoder, times| dispatch.encode(encoder, times))?;
    }
    Ok(())
}
