//! A module with paths, for the application's own pipelines.

use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use super::argument::{Arguments, Given, Signature, Taker};
use super::call::Call;
use super::grid::Grid;
use super::kernel::refuse_lost_stores;
use super::pipeline::Module;
use crate::device::{Context, Storage};
use crate::error::Limit;
use crate::lower::{Arrangement, Goal, Program, Source};
use crate::{Error, Result, Sealed};

/// A WGSL module whose entry points take arguments of the Rust types `S`, for your own vertex,
/// fragment or compute pipeline. [`Gpu::shader`](crate::Gpu::shader) makes one.
pub struct Shader<S> {
    context: Arc<Context>,
    program: Arc<Program>,
    arrangement: Arrangement,
    module: Module,
    /// Keeps reads looking for the faults of its bind groups.
    watched: Arc<()>,
    /// For each argument: what it binds when another has bound its buffer already.
    placeholders: Vec<OnceLock<Storage>>,
    signature: PhantomData<fn(S)>,
}

impl<S: Signature> Shader<S> {
    pub(in crate::device) fn new(context: &Arc<Context>, source: &str, group: u32) -> Result<Self> {
        context.driver.probe()?;
        let most = context.driver.limits.max_bind_groups.into();
        let groups = Limit { most, unit: "bind groups", remedy: "give usm a lower group" };
        groups.check(u64::from(group) + 1, || format!("the device has no group {group}"))?;
        let target = context.target.clone();
        let program = Program::new(source, S::types(Sealed), Goal::Shader { group }, target)?;
        let arrangement = Arrangement::general(&program.arguments)?;
        let module = Module::new(&context.driver, &program, program.lower(&arrangement)?, false)?;
        Ok(Self {
            context: context.clone(),
            placeholders: vec![OnceLock::new(); program.arguments.len()],
            program: program.into(),
            arrangement,
            module,
            watched: Arc::default(),
            signature: PhantomData,
        })
    }

    /// The module, for your pipeline.
    pub fn module(&self) -> &wgpu::ShaderModule {
        &self.module.raw
    }

    /// The layout of usm's bind group, for your pipeline's layout.
    pub fn layout(&self) -> &wgpu::BindGroupLayout {
        &self.module.layout
    }

    /// The plain WGSL, to read. It changes without notice.
    pub fn wgsl(&self) -> &str {
        &self.module.lowered.wgsl
    }

    /// A bind group that holds these arguments. Set it with no dynamic offsets.
    ///
    /// It follows changes of values. After an `upload` or a `replace` it still shows the old value, so
    /// make a new one. Its faults are reported while the `Shader` lives.
    ///
    /// It refuses arguments that need a write-back, a box larger than one binding,
    /// and a view that goes through more than one pointer or inner list for each element.
    pub fn bind_group(&self, mut arguments: impl Arguments<S>) -> Result<wgpu::BindGroup> {
        let (context, lowered) = (&self.context, &self.module.lowered);
        let inlines = |ty: crate::schema::Ty| ty.number().is_some();
        let given = arguments.give(Taker { context, lends: Some("bind_group"), inlines })?;
        let mut call = Call::default();
        call.arrangement.overlapping = true;
        for (n, given) in given.iter().enumerate() {
            self.add(&mut call, n, given)?;
        }
        refuse_lost_stores(&self.program, lowered, &given)?;
        for (given, writes) in given.iter().zip(&lowered.writes) {
            if let (Given::InPlace(held, _), Some(_)) = (given, writes.witness) {
                let segments = held.tables.plan.segments.iter().enumerate();
                held.note_written(|| {
                    segments.map(|(n, segment)| (n, 0..segment.site.bytes)).collect()
                });
            }
        }
        call.merge_aliases(lowered, |n| self.placeholder(n))?;
        let watch = || context.watch(call.origin(&self.program, lowered), Some(&self.watched));
        let faults = self.program.reports_faults().then(watch).transpose()?;
        call.fault_word = faults.as_ref().map_or(0, |faults| faults.word);
        let uniforms = call.uniforms(lowered, &Grid::default());
        let uniforms = context.driver.buffer_of(wgpu::BufferUsages::UNIFORM, &uniforms)?;
        let (windows, faults) = (call.windows(lowered), faults.as_ref().map(|slot| &*slot.buffer));
        let group = self.module.bind(&context.driver, &uniforms, faults, &windows)?;
        windows.iter().for_each(|window| window.given_out.store(true, Ordering::Relaxed));
        context.flush().map(|()| group)
    }

    fn placeholder(&self, argument: usize) -> Result<&Storage> {
        let cell = &self.placeholders[argument];
        if let Some(storage) = cell.get() {
            return Ok(storage);
        }
        let storage = self.context.allocate(1, || "a placeholder is too large".into())?;
        Ok(cell.get_or_init(|| storage))
    }

    fn add<'a>(&self, call: &mut Call<'a>, n: usize, given: &'a Given<'_>) -> Result<()> {
        let name = self.program.parameter(n);
        if let Given::Inline(ty, words) = given {
            return call.inline(*ty, words);
        }
        let (held, view) = given.resolved()?;
        if self.arrangement.sources[n] != Source::ONE_WINDOW {
            return Err(Error::usage(format!(
                "a shader takes the number `{name}` by value; to keep it on the device, put it in a \
                 struct or a list"
            )));
        }
        if held.storage.source(held.tables.words) != Source::ONE_WINDOW {
            let most = 4 << self.context.sizes.shift;
            let binding =
                Limit { most, unit: "bytes", remedy: "split the value over several boxes" };
            let what =
                || format!("`{name}` is too large for the one binding that a shader has for it");
            binding.check(4 * u64::from(held.tables.words), what)?;
        }
        if view.is_fixed() && self.module.lowered.writes[n].witness.is_some() {
            return Err(Error::usage(format!(
                "the shader stores through `{name}`, which holds the counts of C arrays: a shader \
                 changes values, not shape"
            )));
        }
        let entrance = view.general_entrance(held, &self.arrangement.roots[n]).ok_or_else(|| {
            Error::usage(format!(
                "the view for `{name}` is too irregular for a shader, which is compiled once for all \
                 views; pass the box and follow the path in the shader, or `copy_from` the view into \
                 a box of its own"
            ))
        })?;
        call.held(held, Some(&entrance))
    }
}

impl<S> fmt::Debug for Shader<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Shader").field(&self.program.name).finish()
    }
}
