//! The wgpu calls that hand-written contenders share, on usm's device.

use std::slice;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use usm_core::__private::box_buffer;
use usm_core::Gpu;
use usm_core::bytemuck::{self, Pod};
use usm_core::wgpu::util::DeviceExt;
use usm_core::wgpu::{self, Buffer, BufferUsages, CommandEncoder, MapMode};

use crate::race::{Contender, require, time};

/// The usages of a buffer that kernels and copies reach.
pub const STORAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);
/// The usages of a buffer that the host reads.
pub const READBACK: BufferUsages = BufferUsages::MAP_READ.union(BufferUsages::COPY_DST);

/// A batch is submitted in pieces of this many commands, so the device works while the host encodes.
const COMMANDS_PER_SUBMISSION: u32 = 64;

/// How long a tuned wait polls before it sleeps, as usm's does.
const BUSY_POLL_TIME: Duration = Duration::from_millis(1);

/// A device and its queue.
#[derive(Clone)]
pub struct Raw {
    /// The device.
    pub device: wgpu::Device,
    /// Its queue.
    pub queue: wgpu::Queue,
    /// The source of its storage buffers, if it is [tuned](Self::tuned).
    tuned: Option<Gpu>,
}

/// A pipeline, its buffers and its workgroup counts.
pub struct Dispatch {
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    groups: [u32; 2],
}

impl Dispatch {
    /// Adds one run of the kernel to a pass.
    pub fn add_to(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(self.groups[0], self.groups[1], 1);
    }

    /// Adds one pass that runs the kernel `times` times.
    pub fn encode(&self, encoder: &mut CommandEncoder, times: u32) {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        self.add_to(&mut pass);
        for _ in 1..times {
            pass.dispatch_workgroups(self.groups[0], self.groups[1], 1);
        }
    }
}

impl Raw {
    /// With wgpu's defaults.
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self { device, queue, tuned: None }
    }

    /// With usm's tricks: storage has the memory that a box would, wgpu puts no bound on loops, and a wait
    /// polls before it sleeps.
    pub fn tuned(gpu: &Gpu) -> Self {
        Self { tuned: Some(gpu.clone()), ..Self::new(gpu.device().clone(), gpu.queue().clone()) }
    }

    fn fits_buffer(&self, size: u64) -> Result<()> {
        let limit = self.device.limits().max_buffer_size;
        require(size <= limit, format_args!("needs a buffer of {size} bytes; the limit is {limit}"))
    }

    /// A buffer of zeros.
    pub fn buffer(&self, size: u64, usage: BufferUsages) -> Result<Buffer> {
        self.fits_buffer(size)?;
        // A larger box would be several buffers.
        let is_one_window = size <= self.device.limits().max_storage_buffer_binding_size;
        if let Some(gpu) = self.tuned.as_ref().filter(|_| usage == STORAGE && is_one_window) {
            return Ok(box_buffer(gpu, size)?);
        }
        Ok(self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        }))
    }

    /// A storage buffer that holds `data`.
    pub fn storage<T: Pod>(&self, data: &[T]) -> Result<Buffer> {
        if self.tuned.is_none() {
            return self.holding(data, STORAGE);
        }
        let buffer = self.buffer(size_of_val(data) as u64, STORAGE)?;
        self.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(data));
        self.finish_writes()?;
        Ok(buffer)
    }

    /// A uniform buffer that holds `data`.
    pub fn uniform<T: Pod>(&self, data: &[T]) -> Result<Buffer> {
        self.holding(data, BufferUsages::UNIFORM)
    }

    fn holding<T: Pod>(&self, data: &[T], usage: BufferUsages) -> Result<Buffer> {
        self.fits_buffer(size_of_val(data) as u64)?;
        Ok(self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(data),
            usage,
        }))
    }

    /// Submits what `encode` records, without waiting.
    pub fn submit(
        &self,
        encode: impl FnOnce(&mut CommandEncoder),
    ) -> Option<wgpu::SubmissionIndex> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encode(&mut encoder);
        self.queue.submit([encoder.finish()])
    }

    /// Waits for all that was submitted.
    pub fn wait(&self) -> Result<()> {
        self.wait_for(None, |status| status.is_queue_empty())
    }

    /// Waits for one submission, or for all. `is_done` tells a tuned wait when to stop polling.
    pub fn wait_for(
        &self,
        submission_index: Option<wgpu::SubmissionIndex>,
        is_done: impl Fn(wgpu::PollStatus) -> bool,
    ) -> Result<()> {
        let start = Instant::now();
        while self.tuned.is_some() && start.elapsed() < BUSY_POLL_TIME {
            if is_done(self.device.poll(wgpu::PollType::Poll)?) {
                return Ok(());
            }
            std::thread::yield_now();
        }
        self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None })?;
        Ok(())
    }

    /// Submits the queue's own writes, and waits.
    pub fn finish_writes(&self) -> Result<()> {
        self.queue.submit([]);
        self.wait()
    }

    /// Maps all of `buffer`, and waits.
    pub fn map(&self, buffer: &Buffer, mode: MapMode) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        buffer.map_async(mode, .., move |result| drop(sender.send(result)));
        self.wait()?;
        Ok(receiver.recv()??)
    }

    /// Maps `staging` and shows its bytes to `reader`.
    pub fn read_mapped<T>(&self, staging: &Buffer, reader: impl FnOnce(&[u8]) -> T) -> Result<T> {
        self.map(staging, MapMode::Read)?;
        let result = reader(&staging.get_mapped_range(..)?);
        staging.unmap();
        Ok(result)
    }

    /// Copies `buffers` end to end into `staging`, and shows the bytes to `reader`.
    pub fn read_through<T>(
        &self,
        buffers: &[Buffer],
        staging: &Buffer,
        reader: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        self.submit(|encoder| {
            let mut offset = 0;
            for buffer in buffers {
                encoder.copy_buffer_to_buffer(buffer, 0, staging, offset, buffer.size());
                offset += buffer.size();
            }
        });
        self.read_mapped(staging, reader)
    }

    /// The same through a new staging buffer.
    pub fn read<T>(&self, buffers: &[Buffer], reader: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let staging = self.buffer(buffers.iter().map(Buffer::size).sum(), READBACK)?;
        self.read_through(buffers, &staging, reader)
    }

    /// Compiles the function `entry` with wgpu's checks, less its bound on loops if this is tuned.
    #[allow(unsafe_code, reason = "usm's kernels have no such bound either")]
    pub fn pipeline(&self, source: &str, entry: &str) -> wgpu::ComputePipeline {
        let mut checks = wgpu::ShaderRuntimeChecks::checked();
        checks.force_loop_bounding = self.tuned.is_none();
        // SAFETY: each loop of the harness counts up to a length, or walks down a finite tree.
        unsafe { self.trusted_pipeline(source, entry, checks) }
    }

    /// The same with fewer checks.
    ///
    /// # Safety
    /// The shader must never do what a check that is off would have caught.
    #[allow(unsafe_code, reason = "the cost of wgpu's checks is measured")]
    pub unsafe fn trusted_pipeline(
        &self,
        source: &str,
        entry: &str,
        checks: wgpu::ShaderRuntimeChecks,
    ) -> wgpu::ComputePipeline {
        // SAFETY: the caller vouches for the shader.
        let module = unsafe { self.device.create_shader_module_trusted(module(source), checks) };
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: Some(entry),
            compilation_options: Default::default(),
            cache: None,
        })
    }

    /// Binds each buffer at its number.
    pub fn bind<'a>(
        &self,
        pipeline: &wgpu::ComputePipeline,
        buffers: impl IntoIterator<Item = (u32, &'a Buffer)>,
        groups: [usize; 2],
    ) -> Result<Dispatch> {
        let limits = self.device.limits();
        let (most, limit) = (
            limits.max_compute_workgroups_per_dimension as usize,
            limits.max_storage_buffer_binding_size,
        );
        require(groups[0].max(groups[1]) <= most, format_args!("needs over {most} workgroups"))?;
        let mut entries = Vec::new();
        for (binding, buffer) in buffers {
            let size = buffer.size();
            require(
                size <= limit,
                format_args!("needs a binding of {size} bytes; the limit is {limit}"),
            )?;
            let resource = buffer.as_entire_binding();
            entries.push(wgpu::BindGroupEntry { binding, resource });
        }
        let bind_group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });
        Ok(Dispatch {
            pipeline: pipeline.clone(),
            bind_group,
            groups: groups.map(|count| count as u32),
        })
    }

    /// Runs commands many times with one wait, and returns the seconds. `encode` is given a count.
    pub fn repeat(
        &self,
        times: u32,
        mut encode: impl FnMut(&mut CommandEncoder, u32),
    ) -> Result<f64> {
        time(1, || {
            for done in (0..times).step_by(COMMANDS_PER_SUBMISSION as usize) {
                self.submit(|encoder| encode(encoder, COMMANDS_PER_SUBMISSION.min(times - done)));
            }
            self.wait()
        })
    }

    /// Fills `buffers` with zeros, and waits.
    pub fn clear(&self, buffers: &[Buffer]) -> Result<()> {
        self.submit(|encoder| {
            buffers.iter().for_each(|buffer| encoder.clear_buffer(buffer, 0, None))
        });
        self.wait()
    }

    /// A copy of what `buffer` holds.
    pub fn contents<T: Pod>(&self, buffer: &Buffer) -> Result<Vec<T>> {
        self.read(slice::from_ref(buffer), bytemuck::pod_collect_to_vec)
    }

    /// Commands that run many times with one wait, and leave their result in `output`.
    pub fn batch<'a, T: Pod>(
        &'a self,
        encode: impl Fn(&mut CommandEncoder, u32) + 'a,
        output: &Buffer,
        check: impl Fn(&[T]) -> Result<()> + 'a,
    ) -> Contender<'a> {
        Contender::new(
            [output.clone()],
            move |_, times| self.repeat(times, &encode),
            |output| self.clear(output),
            move |output| self.read(output, |bytes| check(bytemuck::cast_slice(bytes)))?,
        )
    }

    /// A kernel that runs many times with one wait.
    pub fn kernel<'a, T: Pod>(
        &'a self,
        dispatch: Dispatch,
        output: &Buffer,
        check: impl Fn(&[T]) -> Result<()> + 'a,
    ) -> Contender<'a> {
        self.batch(move |encoder, times| dispatch.encode(encoder, times), output, check)
    }
}

fn module(source: &str) -> wgpu::ShaderModuleDescriptor<'_> {
    wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(source.into()) }
}
