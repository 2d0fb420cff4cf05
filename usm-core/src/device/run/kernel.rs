//! A kernel, and the ways to start it.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use smallvec::SmallVec;

use super::argument::{Arguments, Count, Given, Signature, Taker};
use super::call::Call;
use super::grid::{self, Grid, Grids};
use super::pipeline::Compiled;
use crate::device::work::Work;
use crate::device::{Context, Storage};
use crate::lower::{Arrangement, Goal, Lowered, Program, Start};
use crate::{DeviceDeep, Error, Result, Sealed, View};

/// A WGSL function, checked against the Rust types `S` of its arguments.
/// [`Gpu::kernel`](crate::Gpu::kernel) makes one.
///
/// | An argument of type `T` | Effect |
/// |---|---|
/// | `&DeviceBox<T>`, `&mut DeviceBox<T>`, `View<T>`, `&View<T>` | used in place |
/// | `&mut Shared<T>` | used in place, after sending what the host changed |
/// | `&mut T`, or `&mut [E]` for `Vec<E>` | sent, and written back before the call returns |
/// | `T`, `&T`, or `&[E]` for `Vec<E>` | sent; an error if the kernel can store through it |
///
/// A call that fails changes nothing. A fault is reported by the next read of an argument.
pub struct Kernel<S> {
    context: Arc<Context>,
    compiled: Compiled,
    wgsl: String,
    signature: PhantomData<fn(S)>,
}

impl<S: Signature> Kernel<S> {
    pub(in crate::device) fn new(
        context: &Arc<Context>,
        source: &str,
        function: &str,
    ) -> Result<Self> {
        context.driver.probe()?;
        let (goal, target) = (Goal::Kernel(function), context.target.clone());
        let compiled = Compiled::new(Program::new(source, S::types(Sealed), goal, target)?);
        let plain = Arrangement::plain(&compiled.program.arguments)?;
        let lowered = compiled.program.lower(&plain)?;
        let wgsl = lowered.wgsl.clone();
        match compiled.build(&context.driver, &plain, lowered) {
            // Arguments that share a box, or come by value, take fewer bindings.
            Ok(_) | Err(Error::TooLarge { .. }) => {}
            Err(error) => return Err(error),
        }
        Ok(Self { context: context.clone(), compiled, wgsl, signature: PhantomData })
    }

    /// Calls the function once for each index below `count`, and returns without waiting.
    ///
    /// It fails if `count` has other axes than the function's index, or if that is an entry point.
    pub fn run(&self, count: impl Count, arguments: impl Arguments<S>) -> Result<()> {
        self.start(&self.cover(count.sizes(Sealed))?, None, arguments, None)
    }

    /// Calls the function once for each inner element of `rows`, spread evenly over the device. Its
    /// index is a `vec2u`: the place in the row, and the row.
    pub fn run_ragged<T: DeviceDeep>(
        &self,
        rows: &View<'_, Vec<Vec<T>>>,
        arguments: impl Arguments<S>,
    ) -> Result<()> {
        self.expect(Start::Run(2), "`run_ragged`")?;
        self.context.owns(&rows.held.context)?;
        let ends = rows.ends()?;
        let grids =
            grid::cover(&[ends.total as usize], self.context.target.workgroup, self.most())?;
        self.start(&grids, Some((&ends.storage, ends.rows)), arguments, None)
    }

    /// Starts a function that is marked `@compute`, in this many workgroups.
    pub fn dispatch(&self, workgroups: [u32; 3], arguments: impl Arguments<S>) -> Result<()> {
        self.expect(Start::Compute, "`dispatch`")?;
        self.start(&grid::exactly(workgroups, self.most())?, None, arguments, None)
    }

    /// Puts a [`run`](Self::run) into your encoder. It takes effect when you submit that, and keeps its
    /// arguments alive until then.
    ///
    /// It refuses arguments that need a write-back: `&mut T`, `&mut [E]` and `&mut Shared<T>`.
    pub fn record(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        count: impl Count,
        arguments: impl Arguments<S>,
    ) -> Result<()> {
        self.start(&self.cover(count.sizes(Sealed))?, None, arguments, Some(encoder))
    }

    /// The plain WGSL for arguments that are whole boxes, to read. It changes without notice.
    pub fn wgsl(&self) -> &str {
        &self.wgsl
    }

    fn most(&self) -> u32 {
        self.context.driver.limits.max_compute_workgroups_per_dimension
    }

    fn cover(&self, sizes: &[usize]) -> Result<Grids> {
        let call = ["a count of one axis", "a count of two axes", "a count of three axes"];
        self.expect(Start::Run(sizes.len() as u32), call[sizes.len() - 1])?;
        grid::cover(sizes, self.context.target.workgroup, self.most())
    }

    fn expect(&self, start: Start, call: &str) -> Result<()> {
        let program = &self.compiled.program;
        let remedy = match program.starts().next() {
            own if own == Some(start) => return Ok(()),
            Some(Start::Run(1)) => "its index is a `u32`, so `run` it with one number",
            Some(Start::Run(2)) => "its index is a `vec2u`, so `run` it with `[x, y]`",
            Some(Start::Run(_)) => "its index is a `vec3u`, so `run` it with `[x, y, z]`",
            _ => "it is marked `@compute`, so `dispatch` it and do not `run` it",
        };
        let wanted = if call.contains("ragged") { ", which gives a `vec2u`" } else { "" };
        Err(Error::usage(format!("`{}` cannot start with {call}{wanted}: {remedy}", program.name)))
    }

    fn start(
        &self,
        grids: &[Grid],
        ragged: Option<(&Storage, u32)>,
        mut arguments: impl Arguments<S>,
        encoder: Option<&mut wgpu::CommandEncoder>,
    ) -> Result<()> {
        let (context, program) = (&self.context, &self.compiled.program);
        let lends = encoder.as_ref().map(|_| "record");
        let given = arguments.give(Taker { context, lends, inlines: Taker::is_small })?;
        let mut call = Call::default();
        for given in &given {
            match given {
                Given::Inline(ty, words) => call.inline(*ty, words)?,
                Given::InPlace(held, view) => {
                    call.held(held, view.as_ref().and_then(|view| view.entrance.as_ref()))?;
                }
                Given::Sent(held) | Given::Borrowed(held) => call.held(held, None)?,
            }
        }
        if let Some((ends, rows)) = ragged {
            call.ragged(ends, rows);
        }
        let mut pipeline = self.compiled.pipeline(&context.driver, &call.arrangement)?;
        if call.gains_by_rehearsal(&pipeline.module.lowered, grids) {
            call.arrangement.rehearsed = true;
            context.rehearsed_runs.fetch_add(1, Ordering::Relaxed);
            pipeline = self.compiled.pipeline(&context.driver, &call.arrangement)?;
        }
        refuse_lost_stores(program, &pipeline.module.lowered, &given)?;
        note_written(&pipeline.module.lowered, &given);
        let mut work = Work::default();
        call.launch(&mut work, program, &pipeline, grids);
        match encoder {
            Some(encoder) => context.record(encoder, work, call.storages())?,
            None => context.push(work)?,
        }
        drop(call);
        let borrowed = given.into_iter().enumerate().filter_map(|(n, given)| match given {
            Given::Borrowed(held) => Some((n, held)),
            _ => None,
        });
        let borrowed: SmallVec<[_; 2]> = borrowed.collect();
        borrowed.iter().try_for_each(|(n, held)| arguments.take_back(*n, held))
    }
}

pub(super) fn refuse_lost_stores(
    program: &Program,
    lowered: &Lowered,
    given: &[Given<'_>],
) -> Result<()> {
    for (n, (given, writes)) in given.iter().zip(&lowered.writes).enumerate() {
        if let (Given::Inline(..) | Given::Sent(_), Some(op)) = (given, writes.witness) {
            let ((line, path), name) = (program.site(op), program.parameter(n));
            return Err(Error::usage(format!(
                "`{}` stores through `{name}` at line {line}, in `{path}`, but that argument is only \
                 sent, so the result would be lost; pass it as `&mut`, or in a `DeviceBox`",
                program.name
            )));
        }
    }
    Ok(())
}

/// Tells each box what may be stored in it.
fn note_written(lowered: &Lowered, given: &[Given<'_>]) {
    for (given, writes) in given.iter().zip(&lowered.writes).filter(|pair| pair.1.witness.is_some())
    {
        match given {
            Given::InPlace(held, Some(view)) if view.entrance.is_some() => {
                held.note_written(|| view.written(held.tables.plan, &writes.columns));
            }
            Given::InPlace(held, _) => held.note_written(|| writes.columns.clone()),
            Given::Borrowed(held) => held.note_written(|| writes.columns.clone()),
            Given::Inline(..) | Given::Sent(_) => {}
        }
    }
}

impl<S> fmt::Debug for Kernel<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Kernel").field(&self.compiled.program.name).finish()
    }
}
