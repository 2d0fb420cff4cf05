//! What an application has of its own: a device, encoders, buffers and pipelines, in plain wgpu.

use std::sync::OnceLock;

use usm_core::wgpu::util::{DeviceExt, DownloadBuffer};
use usm_core::wgpu::{self, BufferUsages};
use usm_core::{Result, bytemuck};

use crate::common::{Gpu, called_back, gpu_with, needs};

pub const MIB: u64 = 1 << 20;

/// A new `Gpu` on a shared device that has wgpu's default limits and no optional feature.
pub fn guest() -> Gpu {
    static HOST: OnceLock<Gpu> = OnceLock::new();
    let host = HOST.get_or_init(|| gpu_with(wgpu::Limits::default()));
    Gpu::from_wgpu(host.device().clone(), host.queue().clone())
}

/// Bindings of 1 MiB and buffers of 2 MiB.
pub fn small_limits() -> wgpu::Limits {
    wgpu::Limits {
        max_storage_buffer_binding_size: MIB,
        max_buffer_size: 2 * MIB,
        ..Default::default()
    }
}

/// The commands that `record` puts into a new encoder.
pub fn commands(
    gpu: &Gpu,
    record: impl FnOnce(&mut wgpu::CommandEncoder) -> Result<()>,
) -> Result<wgpu::CommandBuffer> {
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    record(&mut encoder)?;
    Ok(encoder.finish())
}

pub fn submit(
    gpu: &Gpu,
    record: impl FnOnce(&mut wgpu::CommandEncoder) -> Result<()>,
) -> Result<()> {
    gpu.queue().submit([commands(gpu, record)?]);
    Ok(())
}

pub fn buffer_for(gpu: &Gpu, usage: BufferUsages, words: &[u32]) -> wgpu::Buffer {
    gpu.device().create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: bytemuck::cast_slice(words),
        usage,
    })
}

/// A buffer for either end of a copy, and for nothing else.
pub fn buffer(gpu: &Gpu, words: &[u32]) -> wgpu::Buffer {
    buffer_for(gpu, BufferUsages::COPY_SRC | BufferUsages::COPY_DST, words)
}

/// The contents of a buffer after all that has been submitted.
pub fn words(gpu: &Gpu, buffer: &wgpu::Buffer) -> Vec<u32> {
    called_back(gpu, |give| {
        DownloadBuffer::read_buffer(gpu.device(), gpu.queue(), &buffer.slice(..), |bytes| {
            give(bytemuck::pod_collect_to_vec(&bytes.unwrap()));
        });
    })
}

/// A layout and a bind group of these resources, numbered from 0.
pub fn own_group(
    gpu: &Gpu,
    visibility: wgpu::ShaderStages,
    bindings: &[(wgpu::BindingType, wgpu::BindingResource)],
) -> (wgpu::BindGroupLayout, wgpu::BindGroup) {
    let describe = |(binding, (ty, resource)): (u32, _)| {
        let count = None;
        let kind = wgpu::BindGroupLayoutEntry { binding, visibility, ty, count };
        (kind, wgpu::BindGroupEntry { binding, resource })
    };
    let (kinds, entries): (Vec<_>, Vec<_>) = (0..).zip(bindings.to_vec()).map(describe).unzip();
    let layout = gpu.device().create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &kinds,
    });
    let group = gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries: &entries,
    });
    (layout, group)
}

pub fn whole(
    ty: wgpu::BufferBindingType,
    buffer: &wgpu::Buffer,
) -> (wgpu::BindingType, wgpu::BindingResource<'_>) {
    let kind = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    (kind, buffer.as_entire_binding())
}

pub fn compute_pipeline(
    gpu: &Gpu,
    module: &wgpu::ShaderModule,
    entry_point: &str,
    layouts: &[Option<&wgpu::BindGroupLayout>],
) -> wgpu::ComputePipeline {
    let layout = gpu.device().create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: layouts,
        ..Default::default()
    });
    gpu.device().create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(&layout),
        module,
        entry_point: Some(entry_point),
        compilation_options: Default::default(),
        cache: None,
    })
}

/// Submits one dispatch of a pipeline.
pub fn dispatch(
    gpu: &Gpu,
    pipeline: &wgpu::ComputePipeline,
    groups: &[&wgpu::BindGroup],
    [x, y]: [u32; 2],
) {
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(pipeline);
    for (index, &group) in (0..).zip(groups) {
        pass.set_bind_group(index, group, &[]);
    }
    pass.dispatch_workgroups(x, y, 1);
    drop(pass);
    gpu.queue().submit([encoder.finish()]);
}

/// The bytes of all buffers and textures on the device, where the back end counts them.
pub fn allocated(gpu: &Gpu) -> Option<u64> {
    usm_core::__private::allocated_bytes(gpu)
}

/// Whether [`allocated`] gives a figure. If not, says that the test, or that check, is skipped.
pub fn counts_memory(gpu: &Gpu) -> bool {
    needs(allocated(gpu).is_some(), "a back end that counts the device's memory")
}
