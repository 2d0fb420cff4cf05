//! Opening a device, and making boxes and kernels on it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::argument::{Argument, CallSite, Signature, resolve_views};
use super::{DeviceBox, Kernel, Profiler, Shader, Shared};
use crate::Result;
use crate::compiler::{Optimisations, SourceText};
use crate::host::{CountedValue, DeviceDeep, describe};
use crate::runtime::opengl::{self, Guarded};
use crate::runtime::{Capabilities, Context, block_on_opening, open};
use crate::store::{self, RawBox};

/// A device, and the calls that are batched for it. Clones share both.
///
/// Calls take effect in program order. Reads, [`flush`](Self::flush) and [`wait`](Self::wait) submit
/// them. Once the device is lost, every call that needs it says so.
#[derive(Clone)]
pub struct Gpu {
    device: Guarded<wgpu::Device>,
    queue: Guarded<wgpu::Queue>,
    /// The error, if the application's device is one that usm cannot use.
    context: Result<Arc<Context>>,
}

/// What has crossed between the host and the device since a [`Gpu`] was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The bytes of values and index tables that were uploaded. Small arguments by value are not counted.
    pub bytes_uploaded: u64,
    /// The bytes of values and lengths that were downloaded.
    pub bytes_downloaded: u64,
}

impl Gpu {
    /// Opens the best adapter, with its full limits. It honours wgpu's `WGPU_*` variables.
    ///
    /// With no adapter, the error says how to get one.
    pub fn new() -> Result<Self> {
        block_on_opening("`Gpu::new_async`", Self::new_async())
    }

    /// As [`new`](Self::new), without blocking.
    pub async fn new_async() -> Result<Self> {
        Self::open(&open::best_adapter().await?).await
    }

    /// As [`new`](Self::new), on card number `n` of the machine's cards of that model, counting round them. Processes
    /// that pass their rank on the machine so spread over its cards.
    pub fn nth(n: usize) -> Result<Self> {
        block_on_opening("`Gpu::new_async`", async {
            Self::open(&open::nth_adapter(n).await?).await
        })
    }

    /// As [`new`](Self::new), on an adapter that you chose.
    pub fn from_adapter(adapter: &wgpu::Adapter) -> Result<Self> {
        let instead = "`Gpu::new_async`, or `request_device` for `Gpu::from_wgpu`";
        let gpu = block_on_opening(instead, Self::open(adapter))?;
        opengl::keep_for_good(gpu.device());
        Ok(gpu)
    }

    async fn open(adapter: &wgpu::Adapter) -> Result<Self> {
        let (device, queue) = open::open(adapter).await?;
        let gpu = Self::from_wgpu(device, queue);
        gpu.context()?.answers().await?;
        Ok(gpu)
    }

    /// Borrows an application's device. usm uses only the features and limits that it has, and sets
    /// none of its callbacks. If it cannot compute, each call says why.
    pub fn from_wgpu(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let mut optimisations = Optimisations::all();
        let is_discrete = device.adapter_info().device_type == wgpu::DeviceType::DiscreteGpu;
        optimisations.set(Optimisations::COPY_KERNEL, is_discrete);
        Self::with_optimisations(device, queue, optimisations)
    }

    pub(super) fn with_optimisations(
        device: wgpu::Device,
        queue: wgpu::Queue,
        optimisations: Optimisations,
    ) -> Self {
        let context = Context::new(device.clone(), queue.clone(), optimisations);
        Self { context, device: device.into(), queue: queue.into() }
    }

    pub(super) fn context(&self) -> Result<&Arc<Context>> {
        self.context.as_ref().map_err(Clone::clone)
    }

    /// wgpu's device.
    pub fn device(&self) -> &wgpu::Device {
        &self.device
    }

    /// wgpu's queue.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.queue
    }

    /// What the device can do.
    pub fn capabilities(&self) -> Capabilities {
        Capabilities::of(&self.device)
    }

    /// Copies a value, with all that it owns or points to, to the device.
    ///
    /// It fails if the value is too large, if memory runs out, or if a part of it cannot be read.
    pub fn upload<T: DeviceDeep>(&self, value: &T) -> Result<DeviceBox<T>> {
        let value = CountedValue::count(describe::<T>().plan()?, value)?;
        RawBox::new(self.context()?, &value).map(DeviceBox::new)
    }

    /// Makes a list of zeros on the device, and uploads nothing. `T` may hold no list or pointer.
    pub fn zeros<T: DeviceDeep>(&self, len: usize) -> Result<DeviceBox<Vec<T>>> {
        store::zeros(self.context()?, describe::<Vec<T>>().plan()?, len).map(DeviceBox::new)
    }

    /// Makes rows of zeros with these lengths, which may be in any form that a kernel's argument of
    /// type `Vec<u32>` may. It waits for their sum, and so reports a fault that marks them.
    pub fn zeros_ragged<T: DeviceDeep>(
        &self,
        lens: impl Argument<Vec<u32>>,
    ) -> Result<DeviceBox<Vec<Vec<T>>>> {
        self.context()?.block_on("`zeros_ragged_async`", self.zeros_ragged_async(lens))
    }

    /// As [`zeros_ragged`](Self::zeros_ragged), without blocking.
    pub async fn zeros_ragged_async<T: DeviceDeep>(
        &self,
        mut lens: impl Argument<Vec<u32>>,
    ) -> Result<DeviceBox<Vec<Vec<T>>>> {
        let context = self.context()?;
        let plan = describe::<Vec<Vec<T>>>().plan()?;
        let view = lens.deep_view();
        resolve_views(context, view.as_slice()).await?;
        let lens = lens.deep_prepare(CallSite {
            context,
            lending_call: None,
            is_inline: |_| false,
            kernel: None,
            position: 0,
        })?;
        let rows = store::zeros_ragged(context, plan, &lens).await?;
        context.answers().await?;
        Ok(DeviceBox::new(rows))
    }

    /// Puts a value on both sides. It refuses a type with cells or std atomics.
    pub fn share<T: DeviceDeep>(&self, value: T) -> Result<Shared<T>> {
        Shared::new(self.context()?, value)
    }

    /// Compiles `function` of `source` for arguments of the types `S`, a tuple.
    ///
    /// An [`Error::Compile`](crate::Error::Compile) gives each error at its line and column.
    pub fn kernel<S: Signature>(&self, source: &str, function: &str) -> Result<Kernel<S>> {
        self.context()?.block_on("`kernel_async`", self.kernel_async(source, function))
    }

    /// As [`kernel`](Self::kernel). In a browser it also waits for the browser's compiler, whose refusal `kernel`
    /// leaves to the next read.
    pub async fn kernel_async<S: Signature>(
        &self,
        source: &str,
        function: &str,
    ) -> Result<Kernel<S>> {
        Kernel::new(self.context()?, SourceText::unnamed(source), function).await
    }

    /// Compiles a whole module for your own pipelines, with usm's bindings in group `group`.
    ///
    /// It reports errors as [`kernel`](Self::kernel) does.
    pub fn shader<S: Signature>(&self, source: &str, group: u32) -> Result<Shader<S>> {
        self.context()?.block_on("`shader_async`", self.shader_async(source, group))
    }

    /// As [`shader`](Self::shader), and waits for a browser as [`kernel_async`](Self::kernel_async) does.
    pub async fn shader_async<S: Signature>(&self, source: &str, group: u32) -> Result<Shader<S>> {
        Shader::new(self.context()?, SourceText::unnamed(source), group).await
    }

    /// Submits the calls so far, without waiting for them.
    pub fn flush(&self) -> Result<()> {
        self.context()?.flush()
    }

    /// Waits for the calls so far. It returns a fault that no read has reported, if this thread or one
    /// that has ended started its kernel.
    pub fn wait(&self) -> Result<()> {
        self.context()?.block_on("`wait_async`", self.wait_async())
    }

    /// As [`wait`](Self::wait), without blocking. Since a task may move between threads, it also returns another
    /// thread's fault, which a read will then report as well.
    pub async fn wait_async(&self) -> Result<()> {
        self.context()?.wait_for_all().await
    }

    /// Gives back the memory of dropped boxes, after waiting for any work on them, and idle staging
    /// memory.
    pub fn trim(&self) {
        if let Ok(context) = &self.context {
            context.trim();
        }
    }

    /// Starts to count waits, launches and compiles, and to time each kernel on the device.
    pub fn profile(&self) -> Profiler {
        Profiler::new(self.context())
    }

    /// What has been transferred so far.
    pub fn stats(&self) -> Stats {
        self.context.as_ref().map_or(Stats::default(), |context| Stats {
            bytes_uploaded: context.counters.uploaded.load(Ordering::Relaxed),
            bytes_downloaded: context.counters.downloaded.load(Ordering::Relaxed),
        })
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Gpu").field(&self.device.adapter_info().name).finish()
    }
}
