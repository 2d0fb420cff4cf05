//! A checked source, and the pipeline for each arrangement of its arguments.

use std::num::NonZeroU64;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::device::driver::Driver;
use crate::device::opengl::Guarded;
use crate::device::storage::{Window, unique};
use crate::error::Limit;
use crate::lower::rehearsal::{MAIN, SEQUEL};
use crate::lower::{Arrangement, Binding, Lowered, Program, Slot, with_deep_stack};

/// One lowering, as wgpu has it.
pub(crate) struct Module {
    pub lowered: Lowered,
    pub raw: wgpu::ShaderModule,
    pub layout: wgpu::BindGroupLayout,
}

impl Module {
    /// With `is_batched`, the uniforms are bound with a dynamic offset.
    pub fn new(
        driver: &Driver,
        program: &Program,
        lowered: Lowered,
        is_batched: bool,
    ) -> Result<Self> {
        let name = &program.name;
        let bindings = Limit {
            most: program.target.storage_bindings.into(),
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
        let (uniform, bytes) =
            (wgpu::BufferBindingType::Uniform, 4 * lowered.uniform_words() as u64);
        let mut entries = vec![entry(Binding::UNIFORM, uniform, is_batched, bytes)];
        if program.reports_faults() {
            entries.push(entry(Binding::FAULTS, storage(true), false, 4));
        }
        for (number, binding) in (Binding::FIRST..).zip(&lowered.bindings) {
            entries.push(entry(number, storage(binding.writable), false, binding.bytes));
        }

        let (raw, layout) = driver.guard(&format!("compiling `{name}`"), || {
            let layout = wgpu::BindGroupLayoutDescriptor { label: Some(name), entries: &entries };
            let layout = driver.device.create_bind_group_layout(&layout);
            (with_deep_stack(|| compile(&driver.device, program, &lowered)), layout)
        })?;
        Ok(Self { lowered, raw, layout })
    }

    pub fn bind(
        &self,
        driver: &Driver,
        uniforms: &wgpu::Buffer,
        faults: Option<&wgpu::Buffer>,
        windows: &[Arc<Window>],
    ) -> Result<wgpu::BindGroup> {
        let size = NonZeroU64::new(4 * self.lowered.uniform_words() as u64);
        let uniforms = wgpu::BufferBinding { buffer: uniforms, offset: 0, size };
        let windows = windows.iter().map(|window| window.buffer.as_entire_binding());
        let entries: Vec<_> =
            std::iter::once((Binding::UNIFORM, wgpu::BindingResource::Buffer(uniforms)))
                .chain(faults.map(|buffer| (Binding::FAULTS, buffer.as_entire_binding())))
                .chain((Binding::FIRST..).zip(windows))
                .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
                .collect();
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
    let force_loop_bounding = program.may_spin();
    let checks =
        wgpu::ShaderRuntimeChecks { force_loop_bounding, ..wgpu::ShaderRuntimeChecks::checked() };
    // SAFETY: the one check that is left out is the bound on loops, and only where lowering has proven
    // that each of the user's ends. Its own are searches, and retries that fail only as others succeed.
    unsafe { device.create_shader_module_trusted(module, checks) }
}

pub(crate) struct Pipeline {
    pub id: u64,
    pub module: Module,
    pub raw: Guarded<wgpu::ComputePipeline>,
    /// What follows each dispatch of a kernel that is rehearsed.
    pub sequel: Option<Guarded<wgpu::ComputePipeline>>,
    fault_slot: Option<usize>,
}

impl Pipeline {
    /// Tells a run where in the buffer of faults its own go.
    pub fn set_fault_word(&self, uniforms: &mut [u32], word: u32) {
        self.fault_slot.into_iter().for_each(|slot| uniforms[slot] = word);
    }
}

pub(crate) struct Compiled {
    pub program: Arc<Program>,
    pipelines: Mutex<FxHashMap<Arrangement, Arc<Pipeline>>>,
}

impl Compiled {
    pub fn new(program: Program) -> Self {
        Self { program: program.into(), pipelines: Mutex::default() }
    }

    pub fn pipeline(&self, driver: &Driver, arrangement: &Arrangement) -> Result<Arc<Pipeline>> {
        let known = self.pipelines.lock().get(arrangement).cloned();
        known.map_or_else(|| self.build(driver, arrangement, self.program.lower(arrangement)?), Ok)
    }

    /// Makes and keeps the pipeline of an arrangement that has been lowered.
    pub fn build(
        &self,
        driver: &Driver,
        arrangement: &Arrangement,
        lowered: Lowered,
    ) -> Result<Arc<Pipeline>> {
        let name = &self.program.name;
        let module = Module::new(driver, &self.program, lowered, true)?;
        let create = || {
            let layout = driver.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[Some(&module.layout)],
                ..Default::default()
            });
            let of = |entry_point| {
                driver.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label: Some(name),
                    layout: Some(&layout),
                    module: &module.raw,
                    entry_point,
                    compilation_options: wgpu::PipelineCompilationOptions::default(),
                    cache: None,
                })
            };
            match arrangement.rehearsed {
                true => (of(Some(MAIN)).into(), Some(of(Some(SEQUEL)).into())),
                false => (of(None).into(), None),
            }
        };
        let (raw, sequel) =
            driver.guard(&format!("compiling `{name}`"), || with_deep_stack(create))?;
        let fault_slot = module.lowered.slots.iter().position(|slot| *slot == Slot::Faults);
        let pipeline = Arc::new(Pipeline { id: unique(), module, raw, sequel, fault_slot });
        Ok(self.pipelines.lock().entry(arrangement.clone()).or_insert(pipeline).clone())
    }
}
