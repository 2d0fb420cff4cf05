//! Counting and timing the runs of kernels, while a profile is being taken.
//!
//! A timestamp can be written only where a compute pass starts or ends, so in a profile each dispatch has
//! a pass to itself. Its two timestamps come back with the batch's faults. Outside a profile, all that
//! this costs is to see that no [`Tally`] is open.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use wgpu::BufferUsages;

use super::driver::{Buffer, Driver};
use super::opengl::Guarded;
use crate::Result;
use crate::compiler::Program;

/// What one kernel did during a [`Profile`](crate::Profile).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelProfile {
    /// Its function. Those of usm's own kernels start with `usm::`.
    pub name: String,
    /// How many times it was started.
    pub runs: u64,
    /// The total of those runs on the device. `None` if the device has no timestamps, or if a run was
    /// [recorded](crate::Kernel::record) in your own encoder.
    pub time: Option<Duration>,
}

/// The runs of one profile so far.
#[derive(Default)]
pub(crate) struct Tally {
    pub launches: u64,
    /// In the order of their first runs.
    pub kernels: Vec<KernelProfile>,
}

/// Where the time of one dispatch goes: to this entry of each of these tallies.
pub(super) struct TimedDispatch(Vec<(Weak<Mutex<Tally>>, usize)>);

/// The words of a dispatch's two timestamps.
pub(super) const TIMESTAMP_WORDS: u32 = 4;

/// The queries that every batch uses in turn.
pub(super) struct Timestamps {
    queries: Guarded<wgpu::QuerySet>,
    resolved: Buffer,
    nanoseconds_per_tick: f64,
}

impl Timestamps {
    /// What has a pass write the timestamps of its batch's timed dispatch `n`.
    pub fn of_dispatch(&self, n: u32) -> wgpu::ComputePassTimestampWrites<'_> {
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(2 * n),
            end_of_pass_write_index: Some(2 * n + 1),
        }
    }
}

#[derive(Default)]
pub(crate) struct Profiles {
    open: Vec<Weak<Mutex<Tally>>>,
    /// Made for the first profile, if the device has them.
    pub(super) timestamps: Option<Timestamps>,
}

impl Profiles {
    /// Starts a profile, which lasts as long as its tally. A batch may have this many `dispatches`.
    pub fn start(&mut self, driver: &Driver, dispatches: u32) -> Result<Arc<Mutex<Tally>>> {
        let has_timestamps = driver.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        if has_timestamps && self.timestamps.is_none() {
            let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
            let resolved = driver.buffer(usage, 4 * u64::from(TIMESTAMP_WORDS * dispatches))?;
            let ty = wgpu::QueryType::Timestamp;
            let queries = wgpu::QuerySetDescriptor { label: None, ty, count: 2 * dispatches };
            self.timestamps = Some(driver.guard("starting a profile", || Timestamps {
                queries: driver.device.create_query_set(&queries).into(),
                resolved,
                nanoseconds_per_tick: driver.queue.get_timestamp_period().into(),
            })?);
        }
        let tally = Arc::default();
        self.open.push(Arc::downgrade(&tally));
        Ok(tally)
    }

    pub fn end(&mut self, tally: &Arc<Mutex<Tally>>) {
        self.open.retain(|open| open.as_ptr() != Arc::as_ptr(tally));
    }

    /// Counts a dispatch, and with it a run if it `is_last` of that. If it `is_batched`, and so can be timed,
    /// this gives the place for its time.
    pub(super) fn count(
        &mut self,
        program: &Program,
        is_last: bool,
        is_batched: bool,
    ) -> Option<TimedDispatch> {
        if self.open.is_empty() {
            return None;
        }
        let is_timed = is_batched && self.timestamps.is_some();
        let name = format!("{}{}", if program.is_own { "usm::" } else { "" }, program.name);
        let mut entries = Vec::new();
        self.open.retain(|open| {
            let Some(tally) = open.upgrade() else { return false };
            let Tally { launches, kernels } = &mut *tally.lock();
            let entry =
                kernels.iter().position(|kernel| kernel.name == name).unwrap_or_else(|| {
                    kernels.push(KernelProfile {
                        name: name.clone(),
                        runs: 0,
                        time: Some(Duration::ZERO),
                    });
                    kernels.len() - 1
                });
            *launches += 1;
            kernels[entry].runs += u64::from(is_last);
            kernels[entry].time.take_if(|_| !is_timed);
            entries.push((open.clone(), entry));
            true
        });
        (is_timed && !entries.is_empty()).then_some(TimedDispatch(entries))
    }

    /// Records the commands that copy the timestamps of this many dispatches to a word of `readback`.
    pub fn encode_readback(
        &self,
        dispatches: u32,
        encoder: &mut wgpu::CommandEncoder,
        readback: &wgpu::Buffer,
        word: u32,
    ) {
        if let Some(Timestamps { queries, resolved, .. }) =
            self.timestamps.as_ref().filter(|_| dispatches > 0)
        {
            let bytes = 4 * u64::from(TIMESTAMP_WORDS * dispatches);
            encoder.resolve_query_set(queries, 0..2 * dispatches, resolved, 0);
            encoder.copy_buffer_to_buffer(resolved, 0, readback, 4 * u64::from(word), bytes);
        }
    }

    /// Adds the times of a batch's dispatches, given the `words` of their timestamps.
    pub(super) fn add_times(&self, dispatches: Vec<TimedDispatch>, words: &[u32]) {
        let Some(timestamps) = &self.timestamps else { return };
        for (TimedDispatch(entries), words) in dispatches.into_iter().zip(words.as_chunks::<4>().0)
        {
            let [start, end]: [u64; 2] = bytemuck::cast(*words);
            let nanoseconds = end.saturating_sub(start) as f64 * timestamps.nanoseconds_per_tick;
            for (tally, entry) in entries {
                if let Some(tally) = tally.upgrade()
                    && let Some(time) = &mut tally.lock().kernels[entry].time
                {
                    *time += Duration::from_nanos(nanoseconds as u64);
                }
            }
        }
    }
}
