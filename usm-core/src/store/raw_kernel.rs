//! A user's kernel, of any signature: choosing the pipeline for a call, and starting it.

use std::slice::from_ref;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::argument::{PreparedArgument, note_variant_stores, refuse_lost_stores};
use super::call::Call;
use super::kernels::{EditLog, LogRoom, grid_for_count, movers};
use super::launch::{DeviceCount, Launch};
use super::saved_columns::UndoOnDrop;
use crate::compiler::edit_log::LogPlan;
use crate::compiler::{CompileGoal, Optimisations, Program, SourceText};
use crate::runtime::{CompiledKernel, Context, Pipeline, Reported, Work, awaits_answers};
use crate::schema::{Column, Plan, Ty};
use crate::units::WordAddress;
use crate::{Diagnostic, Error, Result};

pub(crate) struct RawKernel {
    pub context: Arc<Context>,
    compiled: CompiledKernel,
    /// The lowered source for arguments that are whole boxes.
    pub wgsl: String,
    pub warnings: Vec<Diagnostic>,
    uses: Vec<ArgumentUse>,
    pub(super) log_plan: LogPlan,
    /// What its recent runs have needed of a log.
    pub(super) log_room: Mutex<LogRoom>,
    /// The elements of its last run that edited, if that was a `run_ragged`.
    pub(super) last_elements: AtomicU32,
}

/// What the kernel may do with an argument that is a whole value.
struct ArgumentUse {
    read: Vec<Column>,
    /// Edits included.
    written: Vec<Column>,
    first_edit: Option<usize>,
    /// Made when a host value is first passed.
    projection: OnceLock<&'static Plan>,
}

/// All that one run is started with.
#[derive(Clone, Copy)]
pub(super) struct Start<'a> {
    pub launch: &'a Launch<'a>,
    pub arguments: &'a [PreparedArgument<'a>],
    pub log: Option<&'a EditLog>,
    pub reported: Reported,
}

impl<'a> Start<'a> {
    pub fn new(launch: &'a Launch<'a>, arguments: &'a [PreparedArgument<'a>]) -> Self {
        Self { launch, arguments, log: None, reported: Reported::All }
    }
}

impl RawKernel {
    pub async fn new(
        context: &Arc<Context>,
        source: SourceText,
        function: &str,
        types: Vec<Ty>,
    ) -> Result<Self> {
        context.driver.probe()?;
        let goal = CompileGoal::Kernel(function);
        let compiled =
            CompiledKernel::new(Program::new(source, types, goal, context.target.clone())?);
        let key = compiled.program.usual_key()?;
        let lowered = compiled.program.lower(&key)?;
        let wgsl = lowered.wgsl.clone();
        let uses = lowered.reads.iter().zip(&lowered.writes).map(|(read, writes)| ArgumentUse {
            read: read.clone(),
            written: [&writes.columns[..], &writes.edited].concat(),
            first_edit: writes.first_edit,
            projection: OnceLock::new(),
        });
        let (uses, log_plan) = (uses.collect(), lowered.log.clone());
        match compiled.build(&context.driver, &key, lowered) {
            Ok(pipeline) => {
                context.answers().await?;
                pipeline.module.verdict.check()?;
            }
            // Too many bindings is no error yet: arguments that share a box, or come by value, take fewer.
            Err(Error::TooLarge { .. }) => {}
            Err(error) => return Err(error),
        }
        let warnings = compiled.program.log_warnings();
        Ok(Self {
            context: context.clone(),
            compiled,
            wgsl,
            warnings,
            uses,
            log_plan,
            log_room: Mutex::default(),
            last_elements: AtomicU32::new(0),
        })
    }

    /// The part of an argument's `whole` plan that the kernel, and a write-back after it, need.
    pub fn projection(&self, argument: usize, whole: &'static Plan) -> &'static Plan {
        if self.visits(argument)
            || !self.context.target.optimisations.contains(Optimisations::PARTIAL_UPLOADS)
        {
            return whole;
        }
        let ArgumentUse { read, written, projection, .. } = &self.uses[argument];
        projection.get_or_init(|| whole.projected(read, written))
    }

    pub fn name(&self) -> &str {
        &self.compiled.program.name
    }

    pub(super) fn program(&self) -> &Program {
        &self.compiled.program
    }

    /// Whether it may edit lists at all.
    pub fn edits_lists(&self) -> bool {
        self.program().edits_lists()
    }

    /// Whether it may edit the lists of this argument.
    pub fn edits(&self, argument: usize) -> bool {
        self.uses[argument].first_edit.is_some()
    }

    /// Whether it is for `run_each`, and this is the argument whose values that visits.
    pub fn visits(&self, argument: usize) -> bool {
        argument == 0 && self.program().visited_type().is_some()
    }

    /// The error for an argument that it edits, and that has this `problem`.
    pub(super) fn edit_error(&self, argument: usize, problem: &str) -> Error {
        let site = self.program().site(self.uses[argument].first_edit.unwrap_or_default());
        let (kernel, parameter) = (self.name(), self.program().parameter(argument));
        Error::usage(format!("`{kernel}` edits `{parameter}` at {site}: {problem}"))
    }

    /// Adds the run to usm's batch, or else to the application's `encoder`. One that is waited for must go to
    /// [`run_and_wait`](Self::run_and_wait) instead.
    pub fn start(
        &self,
        launch: &Launch<'_>,
        arguments: &[PreparedArgument<'_>],
        encoder: Option<&mut wgpu::CommandEncoder>,
    ) -> Result<()> {
        if self.edits_lists() {
            return Err(Error::usage(format!(
                "`record` cannot take `{}`, which edits lists and so must be waited for; `run` it",
                self.name()
            )));
        }
        let start = Start::new(launch, arguments);
        let (call, pipeline) = self.prepare(start)?;
        let mut work = Work::default();
        let call = self.add_run(&mut work, start, call, &pipeline)?;
        match encoder {
            Some(encoder) => self.context.record(encoder, work, call.storages())?,
            None => self.context.push(work)?,
        }
        note_variant_stores(&pipeline.module.lowered, arguments);
        Ok(())
    }

    /// Adds the run to the batch, once a browser has accepted its pipeline.
    pub async fn start_when_accepted(
        &self,
        launch: &Launch<'_>,
        arguments: &[PreparedArgument<'_>],
    ) -> Result<()> {
        self.accepted(Start::new(launch, arguments)).await?;
        self.start(launch, arguments, None)
    }

    /// Awaits a browser's verdict on a pipeline that has not run yet, since a refusal after that would be fatal.
    pub(super) async fn accepted(&self, start: Start<'_>) -> Result<()> {
        if !awaits_answers().await {
            return Ok(());
        }
        let verdict = self.specialise(start)?.1.module.verdict.clone();
        if !verdict.is_used() {
            self.context.answers().await?;
        }
        verdict.check()
    }

    /// Adds a run that does not edit to the batch, in such a way that `undo` can take it back.
    pub(super) async fn start_undoably(
        &self,
        launch: &Launch<'_>,
        arguments: &[PreparedArgument<'_>],
        undo: &mut UndoOnDrop,
    ) -> Result<()> {
        let start = Start::new(launch, arguments);
        self.accepted(start).await?;
        let ((call, pipeline), mut work) = (self.prepare(start)?, Work::default());
        let lowered = &pipeline.module.lowered;
        undo.around(&mut work, arguments, lowered, |work| {
            self.add_run(work, start, call, &pipeline)
        })?;
        self.context.push(work)?;
        note_variant_stores(lowered, arguments);
        Ok(())
    }

    /// Binds the arguments, and finds the pipeline for them.
    fn specialise<'a>(&self, start: Start<'a>) -> Result<(Call<'a>, Arc<Pipeline>)> {
        let (Self { context, compiled, .. }, Start { launch, arguments, .. }) = (self, start);
        let mut call = Call::default();
        call.reported = start.reported;
        arguments.iter().for_each(|argument| call.add_argument(argument));
        if let Some(visited) = &launch.visited {
            call.key.visited = Some(call.add_source(&visited.storage, visited.words));
            call.first_value = visited.sites.words.len() as u32;
        }
        if let Some(log) = start.log {
            call.key.log = Some(call.add_source(log.bound().0, log.bound().1));
            call.log_uniforms = &log.uniforms;
        }
        if let Some(results) = &launch.results {
            results.add_to(&mut call);
        }
        if let Some(ends) = &launch.ragged {
            call.set_ragged(ends);
        }

        let mut pipeline = compiled.pipeline(&context.driver, &call.key)?;
        if call.gains_by_prepass(&pipeline.module.lowered, &launch.grids) {
            call.key.prepass = true;
            pipeline = compiled.pipeline(&context.driver, &call.key)?;
        }
        Ok((call, pipeline))
    }

    /// The same, for a run that will start: it also tells the boxes what that may store.
    pub(super) fn prepare<'a>(&self, start: Start<'a>) -> Result<(Call<'a>, Arc<Pipeline>)> {
        let ((mut call, pipeline), arguments) = (self.specialise(start)?, start.arguments);
        if call.key.prepass {
            self.context.counters.prepass_runs.fetch_add(1, Ordering::Relaxed);
        }
        let lowered = &pipeline.module.lowered;
        refuse_lost_stores(self.program(), lowered, arguments)?;
        call.add_shape_copies(lowered)?;
        for (argument, writes) in arguments.iter().zip(&lowered.writes) {
            if writes.first_store.is_some() {
                argument.note_written(writes);
            }
        }
        Ok((call, pipeline))
    }

    /// Adds the run that has been [prepared](Self::prepare) to `work`, with what must go before and after it.
    pub(super) fn add_run<'a>(
        &self,
        work: &mut Work,
        Start { launch, arguments, .. }: Start<'a>,
        mut call: Call<'a>,
        pipeline: &Arc<Pipeline>,
    ) -> Result<Call<'a>> {
        let context = &self.context;
        if let Some(visited) = &launch.visited
            && let Some(raw_box) = arguments[0].raw_box()
        {
            visited.list(work, raw_box)?;
        }
        call.indirect = match (&launch.device_count, &launch.ragged) {
            (Some(DeviceCount::InBox(raw_box, count)), _) => {
                call.count_box = Some(raw_box);
                Some(grid_for_count(context, work, |work, grid| {
                    movers::gather(work, raw_box, from_ref(count), grid)
                })?)
            }
            (Some(DeviceCount::OfRagged), Some(ends)) => {
                Some(grid_for_count(context, work, |work, grid| {
                    work.copy(&ends.storage, ends.total_word(), grid, WordAddress::ZERO);
                    Ok(())
                })?)
            }
            _ => None,
        };
        call.launch(work, &self.compiled.program, pipeline, &launch.grids);
        if let Some(results) = &launch.results {
            results.finish(work)?;
        }
        Ok(call)
    }
}
