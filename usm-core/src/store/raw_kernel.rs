//! A user's kernel, of any signature: choosing the pipeline for a call, and starting it.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use super::argument::{PreparedArgument, note_variant_stores, refuse_lost_stores};
use super::call::{Call, RaggedLaunch};
use super::kernels::grid_for_count;
use super::path_cache::RowEnds;
use super::raw_box::RawBox;
use super::raw_view::RawView;
use super::results::ReducedResults;
use super::selection::SelectedWords;
use crate::compiler::{CompileGoal, EntryKind, Optimisations, Program, Reduction, SourceText};
use crate::path::{Reduce, SpecializationKey};
use crate::runtime::grid::{self, Grids};
use crate::runtime::{CompiledKernel, Context, Work};
use crate::schema::{Column, NumberType, Plan, Ty};
use crate::{Diagnostic, Error, Result};

/// A thread of a long `run_ragged` visits this many elements. Finding the first takes several loads in turn,
/// and the later ones find those in the cache.
const RAGGED_REPEATS: u32 = 4;
/// A shorter run needs a thread for each element to fill a large GPU.
const MIN_REPEATED_ELEMENTS: u32 = 1 << 21;

pub(crate) struct RawKernel {
    pub context: Arc<Context>,
    compiled: CompiledKernel,
    /// The lowered source for arguments that are whole boxes.
    pub wgsl: String,
    pub warnings: Vec<Diagnostic>,
    uses: Vec<ArgumentUse>,
}

/// What the kernel may do with an argument that is a whole value.
struct ArgumentUse {
    read: Vec<Column>,
    written: Vec<Column>,
    /// Made when a host value is first passed.
    projection: OnceLock<&'static Plan>,
}

/// The threads of a run, checked against the kernel's kind of entry point.
#[derive(Default)]
pub(crate) struct Launch<'a> {
    grids: Grids,
    /// If only the device knows the count: where that lies. `grids` then only stands in for one.
    device_count: Option<(&'a RawBox, SelectedWords)>,
    ragged: Option<RaggedLaunch>,
    results: Option<ReducedResults<'a>>,
}

impl RawKernel {
    pub fn new(
        context: &Arc<Context>,
        source: SourceText,
        function: &str,
        types: Vec<Ty>,
    ) -> Result<Self> {
        context.driver.probe()?;
        let goal = CompileGoal::Kernel(function);
        let compiled =
            CompiledKernel::new(Program::new(source, types, goal, context.target.clone())?);
        let key = SpecializationKey::of_whole_boxes(&compiled.program.arguments)?;
        let lowered = compiled.program.lower(&key)?;
        let wgsl = lowered.wgsl.clone();
        let uses = lowered.reads.iter().zip(&lowered.writes).map(|(read, writes)| ArgumentUse {
            read: read.clone(),
            written: writes.columns.clone(),
            projection: OnceLock::new(),
        });
        let uses = uses.collect();
        match compiled.build(&context.driver, &key, lowered) {
            // Too many bindings is no error yet: arguments that share a box, or come by value, take fewer.
            Ok(_) | Err(Error::TooLarge { .. }) => {}
            Err(error) => return Err(error),
        }
        let warnings = compiled.program.log_warnings();
        Ok(Self { context: context.clone(), compiled, wgsl, warnings, uses })
    }

    /// The part of an argument's `whole` plan that the kernel, and a write-back after it, need.
    pub fn projection(&self, argument: usize, whole: &'static Plan) -> &'static Plan {
        if !self.context.target.optimisations.contains(Optimisations::PARTIAL_UPLOADS) {
            return whole;
        }
        let ArgumentUse { read, written, projection } = &self.uses[argument];
        projection.get_or_init(|| whole.projected(read, written))
    }

    pub fn name(&self) -> &str {
        &self.compiled.program.name
    }

    /// A thread for each index below `sizes`, which has one to three axes.
    pub fn over_indices(&self, sizes: &[usize]) -> Result<Launch<'static>> {
        let counts = ["a count of one axis", "a count of two axes", "a count of three axes"];
        self.expect(EntryKind::Run(sizes.len() as u32), counts[sizes.len() - 1])?;
        Ok(Launch { grids: self.cover(sizes)?, ..Launch::default() })
    }

    /// A thread for each index below the `u32` that `count` selects, as it is when the run starts.
    pub async fn over_device_count<'a>(&self, count: &RawView<'a>) -> Result<Launch<'a>> {
        self.expect(EntryKind::Run(1), "a count of one axis")?;
        self.context.owns(&count.raw_box.context)?;
        if self.cover(&[u32::MAX as usize]).is_err() {
            return Err(Error::usage(
                "this device cannot start a thread for every `u32`, so it takes no count from a view; `read` it",
            ));
        }
        let device_count = Some((count.raw_box, SelectedWords::all(&count.elements().await?)));
        Ok(Launch { grids: self.cover(&[1])?, device_count, ..Launch::default() })
    }

    /// An index for each inner element of a list of lists.
    pub async fn over_ragged(&self, rows: &RawView<'_>) -> Result<Launch<'static>> {
        let ends = self.row_ends(rows, "`run_ragged`, which gives a `vec2u`").await?;
        let is_long = ends.total >= MIN_REPEATED_ELEMENTS;
        let repeats =
            if is_long && self.compiled.program.may_reuse_threads() { RAGGED_REPEATS } else { 1 };
        // A workgroup visits `repeats` runs of adjacent elements, one for each of its threads.
        let size = self.context.target.workgroup;
        let threads =
            ends.total / (repeats * size) * size + size.min(ends.total % (repeats * size));
        let grids = self.cover(&[threads as usize])?;
        Ok(Launch { grids, ragged: Some(RaggedLaunch { ends, repeats }), ..Launch::default() })
    }

    /// A thread for each index below `count`, whose results, of type `ty`, are combined into `result`.
    pub async fn reducing<'a>(
        &self,
        count: usize,
        reduce: Reduce,
        result: &RawView<'a>,
        ty: Ty,
    ) -> Result<Launch<'a>> {
        self.expect(EntryKind::Run(1), "`reduce`, which gives a `u32`")?;
        let (grids, reduction) = (self.cover(&[count])?, self.reduction(reduce, ty)?);
        let results = result.results_of(&self.context, reduction, 1, count as u32).await?;
        Ok(Launch { grids, results: Some(results), ..Launch::default() })
    }

    /// The same for each inner element of a list of lists, with a result for each row.
    pub async fn reducing_ragged<'a>(
        &self,
        rows: &RawView<'_>,
        reduce: Reduce,
        results: &RawView<'a>,
        ty: Ty,
    ) -> Result<Launch<'a>> {
        let ends = self.row_ends(rows, "`reduce_ragged`, which gives a `vec2u`").await?;
        let (grids, reduction) = (self.cover(&[ends.total as usize])?, self.reduction(reduce, ty)?);
        let results = results.results_of(&self.context, reduction, ends.rows, ends.total).await?;
        Ok(Launch {
            grids,
            ragged: Some(RaggedLaunch { ends, repeats: 1 }),
            results: Some(results),
            ..Launch::default()
        })
    }

    async fn row_ends(&self, rows: &RawView<'_>, call: &str) -> Result<Arc<RowEnds>> {
        self.expect(EntryKind::Run(2), call)?;
        self.context.owns(&rows.raw_box.context)?;
        rows.row_ends().await
    }

    /// Fails unless the function returns a `ty`, which can be reduced.
    fn reduction(&self, reduce: Reduce, ty: Ty) -> Result<Reduction> {
        let can_reduce = |number: &NumberType| {
            number.columns == 1 && number.scalar.bytes() >= 4 && number.widened() == *number
        };
        let Some(number) = ty.number().filter(can_reduce) else {
            return Err(Error::usage(format!(
                "a `{}` cannot take the result of a reduction; use a 32- or 64-bit number, or a vector",
                ty.rust()
            )));
        };
        if self.compiled.program.has_barriers() {
            return Err(Error::usage(format!(
                "`{}` calls a barrier, which threads past the count would not reach, so it cannot be reduced",
                self.name()
            )));
        }
        match self.compiled.program.result_number() {
            Some(returned) if returned == number => Ok(Reduction { reduce, number }),
            returned => Err(Error::usage(format!(
                "`{}` must return a `{number}` to be reduced into this view, and it returns {}",
                self.name(),
                returned.map_or("no number".into(), |returned| format!("a `{returned}`"))
            ))),
        }
    }

    /// Exactly these workgroups.
    pub fn over_workgroups(&self, workgroups: [u32; 3]) -> Result<Launch<'static>> {
        self.expect(EntryKind::Compute, "`dispatch`")?;
        Ok(Launch { grids: grid::exactly(workgroups, self.max_workgroups())?, ..Launch::default() })
    }

    fn max_workgroups(&self) -> u32 {
        self.context.driver.limits.max_compute_workgroups_per_dimension
    }

    fn cover(&self, sizes: &[usize]) -> Result<Grids> {
        grid::cover(sizes, self.context.target.workgroup, self.max_workgroups())
    }

    /// Fails unless the function is of this kind. `call` names the way that it was started.
    fn expect(&self, kind: EntryKind, call: &str) -> Result<()> {
        let remedy = match self.compiled.program.entry_kinds().next() {
            own if own == Some(kind) => return Ok(()),
            Some(EntryKind::Run(1)) => "its index is a `u32`, so `run` it with one number",
            Some(EntryKind::Run(2)) => "its index is a `vec2u`, so `run` it with `[x, y]`",
            Some(EntryKind::Run(_)) => "its index is a `vec3u`, so `run` it with `[x, y, z]`",
            _ => "it is marked `@compute`, so `dispatch` it and do not `run` it",
        };
        Err(Error::usage(format!("`{}` cannot start with {call}: {remedy}", self.name())))
    }

    /// Adds the run to usm's batch, or else to the application's `encoder`.
    pub fn start(
        &self,
        launch: &Launch<'_>,
        arguments: &[PreparedArgument<'_>],
        encoder: Option<&mut wgpu::CommandEncoder>,
    ) -> Result<()> {
        let Self { context, compiled, .. } = self;
        let mut call = Call::default();
        for argument in arguments {
            match argument {
                PreparedArgument::Inline { ty, words } => call.add_inline(*ty, words),
                PreparedArgument::InPlace { raw_box, view } => {
                    call.add_box(raw_box, view.as_ref().and_then(|view| view.binding.as_ref()));
                }
                PreparedArgument::Uploaded(raw_box) | PreparedArgument::Borrowed(raw_box) => {
                    call.add_box(raw_box, None);
                }
            }
        }
        if let Some(results) = &launch.results {
            results.add_to(&mut call);
        }
        if let Some(ragged) = &launch.ragged {
            call.set_ragged(ragged);
        }

        let mut pipeline = compiled.pipeline(&context.driver, &call.key)?;
        if call.gains_by_prepass(&pipeline.module.lowered, &launch.grids) {
            call.key.prepass = true;
            context.counters.prepass_runs.fetch_add(1, Ordering::Relaxed);
            pipeline = compiled.pipeline(&context.driver, &call.key)?;
        }
        let lowered = &pipeline.module.lowered;
        refuse_lost_stores(&compiled.program, lowered, arguments)?;
        for (argument, writes) in arguments.iter().zip(&lowered.writes) {
            if writes.first_store.is_some() {
                argument.note_written(writes);
            }
        }

        let mut work = Work::default();
        if let Some((raw_box, count)) = &launch.device_count {
            call.device_count = Some((raw_box, grid_for_count(&mut work, raw_box, count)?));
        }
        call.launch(&mut work, &compiled.program, &pipeline, &launch.grids);
        if let Some(results) = &launch.results {
            results.finish(&mut work, launch.ragged.as_ref().map(|ragged| &ragged.ends.storage))?;
        }
        match encoder {
            Some(encoder) => context.record(encoder, work, call.storages())?,
            None => context.push(work)?,
        }
        note_variant_stores(lowered, arguments);
        Ok(())
    }
}
