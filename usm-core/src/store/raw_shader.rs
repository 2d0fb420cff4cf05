//! A module with paths, of any signature, and its bind groups for the application's own pipelines.

use std::sync::{Arc, OnceLock};

use super::argument::{PreparedArgument, note_variant_stores, refuse_lost_stores};
use super::call::Call;
use super::path_cache::ResolvedPath;
use super::raw_box::RawBox;
use super::shader_binding::shader_binding;
use crate::compiler::{CompileGoal, Program, SourceText};
use crate::error::Limit;
use crate::path::{MemorySource, SpecializationKey};
use crate::runtime::grid::Grid;
use crate::runtime::{Context, Module, Storage};
use crate::schema::{Column, Ty};
use crate::{Error, Result};

pub(crate) struct RawShader {
    pub context: Arc<Context>,
    pub program: Arc<Program>,
    pub module: Module,
    key: SpecializationKey,
    /// While this lives, reads look for the faults of the shader's bind groups.
    watch_token: Arc<()>,
    /// For each argument: what it binds when another argument has bound its buffer already.
    placeholders: Vec<OnceLock<Storage>>,
}

impl RawShader {
    pub async fn new(
        context: &Arc<Context>,
        source: SourceText,
        group: u32,
        types: Vec<Ty>,
    ) -> Result<Self> {
        context.driver.probe()?;
        let max = context.driver.limits.max_bind_groups.into();
        let groups = Limit { max, unit: "bind groups", remedy: "give usm a lower group" };
        groups.check(u64::from(group) + 1, || format!("the device has no group {group}"))?;
        let goal = CompileGoal::Shader { group };
        let program = Arc::new(Program::new(source, types, goal, context.target.clone())?);
        program.log_warnings();
        let key = SpecializationKey::of_shader(&program.arguments)?;
        let module = Module::new(&context.driver, &program, program.lower(&key)?, false)?;
        context.answers().await?;
        module.verdict.check()?;
        Ok(Self {
            context: context.clone(),
            module,
            placeholders: vec![OnceLock::new(); program.arguments.len()],
            program,
            key,
            watch_token: Arc::default(),
        })
    }

    pub async fn bind_group(&self, arguments: &[PreparedArgument<'_>]) -> Result<wgpu::BindGroup> {
        let Self { context, program, module, .. } = self;
        let lowered = &module.lowered;
        let mut call = Call::default();
        call.key.overlapping = true;
        for (n, argument) in arguments.iter().enumerate() {
            if let PreparedArgument::Inline { ty, words } = argument {
                call.add_inline(*ty, words);
            } else {
                let (raw_box, view) = argument.resolved().await?;
                self.add_view(&mut call, n, raw_box, &view)?;
            }
        }
        refuse_lost_stores(program, lowered, arguments)?;
        for (argument, writes) in arguments.iter().zip(&lowered.writes) {
            if let PreparedArgument::InPlace { raw_box, .. } = argument
                && writes.first_store.is_some()
            {
                // The argument may lie in any table, so any column may be written.
                let plan = raw_box.plan();
                let all = plan.segments.indices().map(|id| Column::whole_rows(plan, id));
                raw_box.note_written(|| all.collect());
            }
        }
        call.add_shape_copies(lowered)?;
        call.merge_aliases(lowered, |n| self.placeholder(n))?;

        let watch = || context.watch(call.run_info(program, lowered), Some(&self.watch_token));
        let faults = program.reports_faults().then(watch).transpose()?;
        call.fault_word = faults.as_ref().map_or(0, |faults| faults.word);
        let uniforms = call.uniforms(lowered, &Grid::default());
        let uniforms = context.driver.buffer_of(wgpu::BufferUsages::UNIFORM, &uniforms)?;
        let windows = call.windows(lowered);
        let faults = faults.as_ref().map(|slot| &*slot.buffer);
        let group = module.bind(&context.driver, &uniforms, faults, &windows)?;
        windows.iter().for_each(|window| window.lend_for_good());
        note_variant_stores(lowered, arguments);
        context.flush()?;
        Ok(group)
    }

    fn placeholder(&self, argument: usize) -> Result<&Storage> {
        let cell = &self.placeholders[argument];
        if let Some(storage) = cell.get() {
            return Ok(storage);
        }
        let storage = self.context.allocate(1, || "a placeholder is too large".into())?;
        Ok(cell.get_or_init(|| storage))
    }

    /// Adds a part of a box as argument `n`, if the shader's one key can serve it.
    fn add_view<'a>(
        &self,
        call: &mut Call<'a>,
        n: usize,
        raw_box: &'a RawBox,
        view: &ResolvedPath,
    ) -> Result<()> {
        let name = self.program.parameter(n);
        if self.key.sources[n] != MemorySource::ONE_WINDOW {
            return Err(Error::usage(format!(
                "a shader takes the number `{name}` by value; to keep it on the device, put it in a \
                 struct or a list"
            )));
        }
        if raw_box.storage.source(raw_box.tables.words) != MemorySource::ONE_WINDOW {
            let max = 4 << self.context.sizes.shift;
            let binding =
                Limit { max, unit: "bytes", remedy: "split the value over several boxes" };
            let what =
                || format!("`{name}` is too large for the one binding that a shader has for it");
            binding.check(4 * u64::from(raw_box.tables.words), what)?;
        }
        if view.leaf().is_fixed && self.module.lowered.writes[n].first_store.is_some() {
            return Err(Error::usage(format!(
                "the shader stores through `{name}`, which holds the counts of C arrays or the links \
                 of a graph: a shader changes values, not shape"
            )));
        }
        let Some(binding) = shader_binding(raw_box, view, &self.key.roots[n]) else {
            return Err(Error::usage(format!(
                "the view for `{name}` is too irregular for a shader, which is compiled once for all \
                 views; pass the box and follow the path in the shader, or `copy_from` the view into \
                 a box of its own"
            )));
        };
        call.add_box(raw_box, Some(&binding));
        Ok(())
    }
}
