//! From the compiler's WGSL to wgpu's modules and pipelines, and the cache of those.
//!
//! A kernel's source is checked once, as a [`Program`]. Its WGSL depends on how the arguments of a call
//! lie in memory, which a [`SpecializationKey`] sums up, so each key gets a pipeline on its first use:
//!
//! ```text
//! Program + SpecializationKey -> Lowered -> Module -> Pipeline
//! ```

use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::answers::Verdict;
use super::driver::Driver;
use super::opengl::Guarded;
use super::storage::{Window, unique_id};
use crate::Result;
use crate::compiler::prepass::FALLBACK;
use crate::compiler::{
    Lowered, MAIN, Program, SpecializationKey, StorageBinding, Uniform, with_deep_stack,
};
use crate::error::Limit;

/// A program's WGSL, compiled by wgpu, with the layout of usm's bind group for it.
pub(crate) struct Module {
    pub lowered: Lowered,
    pub raw: wgpu::ShaderModule,
    pub layout: wgpu::BindGroupLayout,
    /// What a browser has made of it and of its pipelines.
    pub verdict: Arc<Verdict>,
}

impl Module {
    /// With `is_batched` the uniforms take a dynamic offset, since the runs of a batch share one buffer.
    pub fn new(
        driver: &Driver,
        program: &Arc<Program>,
        mut lowered: Lowered,
        is_batched: bool,
    ) -> Result<Self> {
        let name = &program.name;
        let bindings = Limit {
            max: program.target.storage_bindings.into(),
            unit: "storage bindings",
            remedy: "pass fewer or smaller boxes, or ask for a device with more or larger bindings",
        };
        let needed = lowered.bindings.len() as u64 + u64::from(program.reports_faults());
        bindings.check(needed, || format!("the arguments of `{name}` cannot all be bound"))?;

        let entry = |binding, ty, has_dynamic_offset, bytes| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: lowered.stages[binding as usize],
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset,
                min_binding_size: NonZeroU64::new(bytes),
            },
            count: None,
        };
        let storage = |writable: bool| wgpu::BufferBindingType::Storage { read_only: !writable };
        let uniform = wgpu::BufferBindingType::Uniform;
        let bytes = 4 * lowered.uniform_words() as u64;
        let mut entries = vec![entry(StorageBinding::UNIFORM, uniform, is_batched, bytes)];
        if program.reports_faults() {
            entries.push(entry(StorageBinding::FAULTS, storage(true), false, 4));
        }
        for (number, binding) in (StorageBinding::FIRST..).zip(&lowered.bindings) {
            entries.push(entry(number, storage(binding.writable), false, binding.bytes));
        }

        driver.compiles.fetch_add(1, Ordering::Relaxed);
        let verdict = Arc::<Verdict>::default();
        driver.guard_module(&format!("compiling `{name}`"), Some(&verdict), || {
            let layout = wgpu::BindGroupLayoutDescriptor { label: Some(name), entries: &entries };
            let layout = driver.device.create_bind_group_layout(&layout);
            let raw = with_deep_stack(|| compile(&driver.device, program, &lowered));
            // This is asked before the error scope is, whose answer has no line of the user's.
            if let Some(source_map) = lowered.source_map.take() {
                let (raw, program) = (raw.clone(), program.clone());
                let (answers, verdict) = (driver.answers.clone(), verdict.clone());
                driver.answers.ask(async move {
                    let info = raw.get_compilation_info().await;
                    if let Some(refusal) = program.refusal(&source_map, &info) {
                        answers.fail(refusal, Some(&verdict));
                    }
                });
            }
            Self { lowered, raw, layout, verdict: verdict.clone() }
        })
    }

    /// Creates a bind group, with one of the `windows` for each storage binding.
    pub fn bind(
        &self,
        driver: &Driver,
        uniforms: &wgpu::Buffer,
        faults: Option<&wgpu::Buffer>,
        windows: &[Arc<Window>],
    ) -> Result<wgpu::BindGroup> {
        self.verdict.admit()?;
        let size = NonZeroU64::new(4 * self.lowered.uniform_words() as u64);
        let uniforms = wgpu::BufferBinding { buffer: uniforms, offset: 0, size };
        let entry = |binding, resource| wgpu::BindGroupEntry { binding, resource };
        let mut entries = Vec::with_capacity(2 + windows.len());
        entries.push(entry(StorageBinding::UNIFORM, wgpu::BindingResource::Buffer(uniforms)));
        if let Some(faults) = faults {
            entries.push(entry(StorageBinding::FAULTS, faults.as_entire_binding()));
        }
        for (number, window) in (StorageBinding::FIRST..).zip(windows) {
            entries.push(entry(number, window.buffer.as_entire_binding()));
        }
        let group =
            wgpu::BindGroupDescriptor { label: None, layout: &self.layout, entries: &entries };
        driver.guard("binding arguments", || driver.device.create_bind_group(&group))
    }
}

#[allow(unsafe_code, reason = "wgpu's bound on loops costs a quarter of a short loop's time")]
fn compile(device: &wgpu::Device, program: &Program, lowered: &Lowered) -> wgpu::ShaderModule {
    let source = match &lowered.renamed {
        #[cfg(not(target_arch = "wasm32"))]
        Some(module) => wgpu::ShaderSource::Naga(std::borrow::Cow::Owned((**module).clone())),
        _ => wgpu::ShaderSource::Wgsl(lowered.wgsl.as_str().into()),
    };
    let module = wgpu::ShaderModuleDescriptor { label: Some(&program.name), source };
    let mut checks = wgpu::ShaderRuntimeChecks::checked();
    checks.force_loop_bounding = false;
    // SAFETY: the one check that is left out is the bound on loops. The compiler gives its own bound to
    // each of the user's loops that it has not proven to end. The loops that it generates are counted,
    // searches, or retries that fail only when another thread succeeds.
    unsafe { device.create_shader_module_trusted(module, checks) }
}

/// A kernel that is ready to run, for one [`SpecializationKey`].
pub(crate) struct Pipeline {
    /// Its key in the cache of bind groups.
    pub(super) id: u64,
    pub module: Module,
    pub(super) raw: Guarded<wgpu::ComputePipeline>,
    /// For a kernel with a [bounds pre-pass](crate::compiler::prepass): dispatched after `raw`, to run
    /// with every check the threads whose pre-pass failed.
    pub(super) fallback: Option<Guarded<wgpu::ComputePipeline>>,
    /// The position of [`Uniform::FaultSlot`] among the uniforms, if the kernel can fault.
    fault_uniform: Option<usize>,
}

impl Pipeline {
    /// Tells a run, through its `uniforms`, at which word of the fault buffer to report.
    pub(super) fn set_fault_word(&self, uniforms: &mut [u32], word: u32) {
        if let Some(position) = self.fault_uniform {
            uniforms[position] = word;
        }
    }
}

/// Names one of usm's own kernels in a context's cache of them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct OwnKernelKey {
    /// The kernel's function.
    pub name: &'static str,
    /// The name and value of each constant that its source leaves open.
    pub constants: SmallVec<[(&'static str, u32); 5]>,
}

/// A checked program, with the pipelines that have been built for it so far.
pub(crate) struct CompiledKernel {
    pub program: Arc<Program>,
    pipelines: Mutex<FxHashMap<SpecializationKey, Arc<Pipeline>>>,
}

impl CompiledKernel {
    pub fn new(program: Program) -> Self {
        Self { program: program.into(), pipelines: Mutex::default() }
    }

    /// The pipeline for `key`, which is built on its first use.
    pub fn pipeline(&self, driver: &Driver, key: &SpecializationKey) -> Result<Arc<Pipeline>> {
        if let Some(pipeline) = self.pipelines.lock().get(key) {
            return Ok(pipeline.clone());
        }
        self.build(driver, key, self.program.lower(key)?)
    }

    /// Builds and caches the pipeline for `key`, given the program as lowered for that key.
    pub fn build(
        &self,
        driver: &Driver,
        key: &SpecializationKey,
        lowered: Lowered,
    ) -> Result<Arc<Pipeline>> {
        let name = &self.program.name;
        let module = Module::new(driver, &self.program, lowered, true)?;
        let verdict = module.verdict.clone();
        let create = || {
            let layout = driver.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[Some(&module.layout)],
                ..Default::default()
            });
            let pipeline_of = |entry_point| {
                driver.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: Some(name),
                    layout: Some(&layout),
                    module: &module.raw,
                    entry_point,
                    compilation_options: wgpu::PipelineCompilationOptions {
                        zero_initialize_workgroup_memory: self.program.needs_zeroed_workgroups(),
                        ..Default::default()
                    },
                    cache: None,
                })
            };
            let raw = pipeline_of(key.prepass.then_some(MAIN)).into();
            let fallback = key.prepass.then(|| pipeline_of(Some(FALLBACK)).into());
            let fault_uniform =
                module.lowered.uniforms.iter().position(|uniform| *uniform == Uniform::FaultSlot);
            Pipeline { id: unique_id(), module, raw, fallback, fault_uniform }
        };
        let action = format!("compiling `{name}`");
        let pipeline = driver.guard_module(&action, Some(&verdict), || with_deep_stack(create))?;
        let pipeline = Arc::new(pipeline);
        Ok(self.pipelines.lock().entry(key.clone()).or_insert(pipeline).clone())
    }
}
