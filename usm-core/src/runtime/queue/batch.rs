//! The commands that will be submitted together, with what is needed to read their faults afterwards.

use std::sync::Arc;

use crate::compiler::report::{FAULT_WORDS, MAX_REPORT_WORDS};
use crate::runtime::command::{Command, Dispatch};
use crate::runtime::destroy::Destroyer;
use crate::runtime::faults::{RunInfo, WeakBoxId};
use crate::runtime::footprint::ShortCopy;
use crate::runtime::profile::{TIMESTAMP_WORDS, TimedDispatch};
use crate::runtime::proof::HEADER_WORDS;
use crate::runtime::staging::StagingMap;
use crate::runtime::work::{MAX_INLINE_WORDS, Run};

/// A batch is full at this many commands, or this many events.
pub(super) const MAX_COMMANDS: usize = 256;
/// The size of the uniform buffer.
pub(super) const MAX_UNIFORM_WORDS: usize = 4 * MAX_INLINE_WORDS;
/// The most of the fault buffer that a batch uses, unless its runs print or assert.
pub(super) const USUAL_FAULT_WORDS: u32 = HEADER_WORDS + FAULT_WORDS * MAX_COMMANDS as u32;
/// The size of that buffer.
pub(super) const MAX_FAULT_WORDS: u32 = USUAL_FAULT_WORDS + MAX_REPORT_WORDS;

/// Something that may cause a fault or pass one on. When a batch retires, its events are replayed in
/// order, to find which boxes each fault marks.
pub(super) enum FaultEvent {
    /// A dispatch of the batch. The next report in the fault buffer is its own.
    Run { run: RunInfo, is_last: bool },
    /// A run was handed to the application to submit.
    WatchedRun(RunInfo),
    /// Data was copied between two boxes.
    Copy { from: WeakBoxId, to: WeakBoxId },
    /// The host started a read or a wait.
    Read,
}

#[derive(Default)]
pub(super) struct Batch {
    pub commands: Vec<Command>,
    /// The uniforms of its runs, and the words of its inline writes.
    pub uniforms: Vec<u32>,
    pub events: Vec<FaultEvent>,
    pub maps: Vec<StagingMap>,
    /// Those of the windows that it uses, until it is submitted.
    pub destroyers: Vec<Arc<Destroyer>>,
    /// The words that the reports of its dispatches take in the fault buffer.
    pub report_words: u32,
    /// Those of its dispatches that a profile times.
    pub timed: Vec<TimedDispatch>,
    /// The total over its dispatches, as a measure of how long the batch will run.
    pub workgroups: u64,
    /// Whether it starts by collecting the [watches](crate::runtime::watch).
    pub collects_faults: bool,
    /// The short copies that its latest dispatch makes, if it makes any.
    joined_copies: Vec<ShortCopy>,
}

impl Batch {
    /// The words of the fault buffer that it uses, the header included.
    pub fn fault_words(&self) -> u32 {
        HEADER_WORDS + self.report_words
    }

    pub fn timestamp_words(&self) -> u32 {
        TIMESTAMP_WORDS * self.timed.len() as u32
    }

    pub fn prints(&self) -> bool {
        self.events
            .iter()
            .any(|it| matches!(it, FaultEvent::Run { run, .. } if run.program.prints()))
    }

    /// Whether it can take one more command or event, with this many words of uniforms.
    pub fn has_room(&self, words: usize, alignment: usize) -> bool {
        self.commands.len() < MAX_COMMANDS
            && self.events.len() < MAX_COMMANDS
            && self.uniforms.len().next_multiple_of(alignment) + words <= MAX_UNIFORM_WORDS
    }

    /// Appends to the uniforms, and returns the position of the first word.
    pub fn add_uniforms(&mut self, words: &[u32], alignment: usize) -> u32 {
        let first = self.uniforms.len().next_multiple_of(alignment);
        self.uniforms.resize(first, 0);
        self.uniforms.extend_from_slice(words);
        first as u32
    }

    /// Adds a dispatch for `run`, whose uniforms will start at a multiple of `alignment` in `uniform_buffer`.
    pub fn add_run(
        &mut self,
        mut run: Run,
        bind_group: wgpu::BindGroup,
        uniform_buffer: &wgpu::Buffer,
        alignment: usize,
        timed: Option<TimedDispatch>,
    ) {
        run.pipeline.set_fault_word(&mut run.uniforms, self.fault_words());
        let first_uniform = self.add_uniforms(&run.uniforms, alignment);
        self.commands.push(Command::Dispatch(Dispatch {
            pipeline: run.pipeline,
            bind_group,
            first_uniform,
            groups: run.groups,
            indirect: run.indirect.map(|grid| grid.with_uniforms(uniform_buffer, first_uniform)),
            timed: timed.is_some().then_some(self.timed.len() as u32),
        }));
        self.timed.extend(timed);
        self.report_words += run.info.program.report_words();
        self.events.push(FaultEvent::Run { run: run.info, is_last: run.is_last });
        let workgroups = run.groups.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        self.workgroups = self.workgroups.saturating_add(workgroups);
        self.joined_copies.clear();
        if let Some(copy) = run.short_copy {
            self.joined_copies.push(*copy);
        }
    }

    /// If `run` is a short copy that the last command can make along with its own, adds it to those and
    /// returns true. See [`footprint`](crate::runtime::footprint).
    pub fn try_join_copy(&mut self, run: &Run, bind_group: &wgpu::BindGroup) -> bool {
        let Some(copy) = &run.short_copy else { return false };
        let Some(Command::Dispatch(last)) = self.commands.last_mut() else { return false };
        let joined = self.joined_copies.len();
        let can_join = last.bind_group == *bind_group
            && (1..ShortCopy::MAX_JOINED).contains(&joined)
            && self.joined_copies.iter().all(|earlier| earlier.commutes_with(copy));
        if !can_join {
            return false;
        }
        let first = last.first_uniform as usize + joined * ShortCopy::WORDS;
        self.uniforms[first..][..ShortCopy::WORDS]
            .copy_from_slice(&run.uniforms[..ShortCopy::WORDS]);
        self.joined_copies.push(ShortCopy::clone(copy));
        last.groups = [last.groups[0].max(run.groups[0]), self.joined_copies.len() as u32, 1];
        true
    }
}
