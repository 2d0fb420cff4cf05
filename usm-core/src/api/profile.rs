//! Measuring what a `Gpu` does.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;

use crate::Result;
use crate::runtime::{Context, KernelProfile, Tally};

/// Measures a [`Gpu`](crate::Gpu) and its clones, on every thread, until it is finished or dropped.
/// [`Gpu::profile`](crate::Gpu::profile) makes one.
#[must_use = "`finish` gives the profile"]
pub struct Profiler(Result<OpenProfile>);

struct OpenProfile {
    context: Arc<Context>,
    tally: Arc<Mutex<Tally>>,
    /// The device's totals at the start.
    waits: u64,
    compiles: u64,
}

/// All that a [`Gpu`](crate::Gpu) did between [`profile`](crate::Gpu::profile) and
/// [`finish`](Profiler::finish). It displays as a table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// The times that a call, `finish` aside, waited for the device.
    pub waits: u64,
    /// The dispatches of kernels, usm's own included.
    pub launches: u64,
    /// The pipelines and shaders that were compiled.
    pub compiles: u64,
    /// One for each name, in the order of their first runs.
    pub kernels: Vec<KernelProfile>,
}

impl Profiler {
    pub(super) fn new(context: Result<&Arc<Context>>) -> Self {
        Self(context.and_then(|context| {
            Ok(OpenProfile {
                tally: context.start_profile()?,
                waits: context.driver.waits.load(Ordering::Relaxed),
                compiles: context.driver.compiles.load(Ordering::Relaxed),
                context: context.clone(),
            })
        }))
    }

    /// Waits for the calls so far, and gives their profile. It leaves any fault for a read to report.
    pub fn finish(self) -> Result<Profile> {
        let context = self.0.as_ref().map_err(Clone::clone)?.context.clone();
        context.block_on("`finish_async`", self.finish_async())
    }

    /// As [`finish`](Self::finish), without blocking.
    pub async fn finish_async(self) -> Result<Profile> {
        let OpenProfile { context, tally, waits, compiles } = self.0?;
        let waits = context.driver.waits.load(Ordering::Relaxed) - waits;
        let compiles = context.driver.compiles.load(Ordering::Relaxed) - compiles;
        context.end_profile(&tally).await?;
        let Tally { launches, kernels } = &*tally.lock();
        Ok(Profile { waits, launches: *launches, compiles, kernels: kernels.clone() })
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").finish_non_exhaustive()
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { waits, launches, compiles, kernels } = self;
        let width = kernels.iter().map(|kernel| kernel.name.chars().count()).fold(6, usize::max);
        writeln!(f, "{:width$} {:>8} {:>11} {:>11}", "kernel", "runs", "time", "each")?;
        for KernelProfile { name, runs, time } in kernels {
            let [all, each] = [1, *runs.max(&1)].map(|share| {
                time.map_or("-".into(), |time| format!("{:.2?}", time.div_f64(share as f64)))
            });
            writeln!(f, "{name:width$} {runs:>8} {all:>11} {each:>11}")?;
        }
        write!(f, "launches: {launches}, waits: {waits}, compiles: {compiles}")
    }
}
