//! Commands in their final form, and their encoding for wgpu.

use std::sync::Arc;

use super::indirect::IndirectDispatch;
use super::pipeline::Pipeline;
use super::profile::Timestamps;
use super::proof::PassCounter;
use super::storage::BufferPosition;
use crate::compiler::prepass::FOLD;

pub(super) enum Command {
    Dispatch(Dispatch),
    Copy { from: BufferPosition, to: BufferPosition, words: u64 },
    Clear { start: BufferPosition, words: u64 },
}

/// A run of a kernel, with everything bound.
pub(super) struct Dispatch {
    pub pipeline: Arc<Pipeline>,
    pub bind_group: wgpu::BindGroup,
    /// The word of the bound uniform buffer at which its uniforms start.
    pub first_uniform: u32,
    /// The number of workgroups along each axis.
    pub groups: [u32; 3],
    pub indirect: Option<Box<IndirectDispatch>>,
    /// In a profile: its position among the batch's dispatches that are timed.
    pub timed: Option<u32>,
}

impl Command {
    fn as_dispatch(&self) -> Option<&Dispatch> {
        match self {
            Self::Dispatch(dispatch) => Some(dispatch),
            _ => None,
        }
    }
}

impl Dispatch {
    fn encode(&self, pass: &mut wgpu::ComputePass<'_>) {
        let [x, y, z] = self.groups;
        pass.set_pipeline(&self.pipeline.raw);
        pass.set_bind_group(0, &self.bind_group, &[4 * self.first_uniform]);
        match &self.indirect {
            Some(indirect) => indirect.dispatch(pass),
            None => pass.dispatch_workgroups(x, y, z),
        }
        if let Some(fallback) = &self.pipeline.fallback {
            pass.set_pipeline(fallback);
            pass.dispatch_workgroups(x.div_ceil(FOLD), y.div_ceil(FOLD), z);
        }
    }
}

/// Records `commands`, with one compute pass for each series of dispatches. Returns the number of passes
/// that `counter` will count.
pub(super) fn encode(
    commands: Vec<Command>,
    encoder: &mut wgpu::CommandEncoder,
    counter: Option<&PassCounter>,
    timestamps: Option<&Timestamps>,
) -> u32 {
    let may_share = |command: &Command| {
        command.as_dispatch().is_some_and(|it| it.timed.is_none() && it.indirect.is_none())
    };
    let share_a_pass = |a: &Command, b: &Command| may_share(a) && may_share(b);
    let mut counted_passes = 0;
    for series in commands.chunk_by(share_a_pass) {
        match &series[0] {
            Command::Copy { from, to, words } => encoder.copy_buffer_to_buffer(
                &from.buffer,
                4 * from.word,
                &to.buffer,
                4 * to.word,
                4 * words,
            ),
            Command::Clear { start, words } => {
                encoder.clear_buffer(&start.buffer, 4 * start.word, Some(4 * words));
            }
            Command::Dispatch(first) => {
                if let Some(indirect) = &first.indirect {
                    indirect.encode_uniforms(encoder, &first.pipeline);
                }
                let timestamp_writes =
                    timestamps.zip(first.timed).map(|(all, n)| all.of_dispatch(n));
                let pass = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
                let mut pass = encoder.begin_compute_pass(&pass);
                for dispatch in series.iter().filter_map(Command::as_dispatch) {
                    dispatch.encode(&mut pass);
                }
                if let Some(counter) = counter {
                    counter.dispatch(&mut pass);
                    counted_passes += 1;
                }
            }
        }
    }
    counted_passes
}
