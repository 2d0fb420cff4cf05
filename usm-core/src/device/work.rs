//! The commands of one call, gathered before they join usm's batch or the application's encoder.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::faults::{Mark, Origin, WeakMark};
use super::footprint::Move;
use super::proof::PassCounter;
use super::run::Pipeline;
use super::storage::{Storage, Window};
use super::transfer::Slot;
use crate::lower::rehearsal::FOLD;

/// The most words that travel with a batch's uniforms, and not in staging memory of their own.
pub(crate) const SMALL: usize = 8 << 10;

/// What goes into an encoder. Offsets count words.
pub(super) enum Command {
    Dispatch { pipeline: Arc<Pipeline>, group: wgpu::BindGroup, offset: u32, size: [u32; 3] },
    Copy { from: wgpu::Buffer, from_word: u64, to: wgpu::Buffer, to_word: u64, words: u64 },
    Clear { buffer: wgpu::Buffer, words: Range<u64> },
}

impl Command {
    pub fn copy(from: (&wgpu::Buffer, u64), to: (&wgpu::Buffer, u64), words: u64) -> Self {
        Self::Copy {
            from: from.0.clone(),
            from_word: from.1,
            to: to.0.clone(),
            to_word: to.1,
            words,
        }
    }

    /// Records commands, and gives the number of passes that `counter` will count.
    pub fn encode(
        commands: Vec<Self>,
        encoder: &mut wgpu::CommandEncoder,
        counter: Option<&PassCounter>,
    ) -> u32 {
        let is_dispatch = |command: &Self| matches!(command, Self::Dispatch { .. });
        let mut passes = 0;
        for run in commands.chunk_by(|a, b| is_dispatch(a) && is_dispatch(b)) {
            match &run[0] {
                Self::Copy { from, from_word, to, to_word, words } => {
                    encoder.copy_buffer_to_buffer(from, 4 * from_word, to, 4 * to_word, 4 * words);
                }
                Self::Clear { buffer, words } => {
                    let bytes = 4 * (words.end - words.start);
                    encoder.clear_buffer(buffer, 4 * words.start, Some(bytes));
                }
                Self::Dispatch { .. } => {
                    Self::encode_pass(run, encoder, counter);
                    passes += u32::from(counter.is_some());
                }
            }
        }
        passes
    }

    fn encode_pass(
        dispatches: &[Self],
        encoder: &mut wgpu::CommandEncoder,
        counter: Option<&PassCounter>,
    ) {
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
        for dispatch in dispatches {
            if let Self::Dispatch { pipeline, group, offset, size: [x, y, z] } = dispatch {
                pass.set_pipeline(&pipeline.raw);
                pass.set_bind_group(0, group, &[4 * offset]);
                pass.dispatch_workgroups(*x, *y, *z);
                if let Some(sequel) = &pipeline.sequel {
                    pass.set_pipeline(sequel);
                    pass.dispatch_workgroups(x.div_ceil(FOLD), y.div_ceil(FOLD), *z);
                }
            }
        }
        counter.into_iter().for_each(|counter| counter.dispatch(&mut pass));
    }
}

/// A dispatch that has yet to be given a place for its uniforms and its fault.
pub(super) struct Run {
    pub pipeline: Arc<Pipeline>,
    pub windows: SmallVec<[Arc<Window>; 4]>,
    pub words: Vec<u32>,
    pub size: [u32; 3],
    pub origin: Origin,
    pub only_moves: Option<Box<Move>>,
}

pub(super) enum Task {
    Run(Run),
    Command(Command),
    Write {
        to: wgpu::Buffer,
        word: u64,
        words: Vec<u32>,
    },
    /// Maps this many words of the slot once the commands so far are done.
    Map(Arc<Slot>, u32),
    Inherit(WeakMark, WeakMark),
}

/// Tasks that take effect together or not at all, with no other thread's between them.
#[derive(Default)]
pub(crate) struct Work {
    pub(super) tasks: Vec<Task>,
    /// Whether the faults of the application's submissions must be collected first.
    pub(super) collects: bool,
}

impl Work {
    pub fn write(&mut self, to: &Storage, address: u32, words: &[u32]) {
        for piece in to.pieces(address..address + words.len() as u32) {
            let (window, first) = to.find(piece.start);
            let words = &words[(piece.start - address) as usize..][..piece.len()];
            for (word, words) in (u64::from(first)..).step_by(SMALL).zip(words.chunks(SMALL)) {
                let (to, words) = (wgpu::Buffer::clone(&window.buffer), words.to_vec());
                self.tasks.push(Task::Write { to, word, words });
            }
        }
    }

    pub fn clear(&mut self, storage: &Storage, words: Range<u32>) {
        for piece in storage.pieces(words) {
            let (window, first) = storage.find(piece.start);
            let words = u64::from(first)..u64::from(first) + piece.len() as u64;
            let buffer = wgpu::Buffer::clone(&window.buffer);
            self.tasks.push(Task::Command(Command::Clear { buffer, words }));
        }
    }

    /// Copies between two storages that share no window.
    pub fn copy(&mut self, from: &Storage, words: Range<u32>, to: &Storage, address: u32) {
        for piece in from.pieces(words.clone()) {
            let (window, word) = from.find(piece.start);
            let start = address + (piece.start - words.start);
            self.copy_in(&window.buffer, word.into(), to, start..start + piece.len() as u32);
        }
    }

    /// Fills `words` of a storage from a buffer, starting at its word `first`.
    pub fn copy_in(&mut self, from: &wgpu::Buffer, first: u64, to: &Storage, words: Range<u32>) {
        for piece in to.pieces(words.clone()) {
            let (window, word) = to.find(piece.start);
            let from = (from, first + u64::from(piece.start - words.start));
            let copy = Command::copy(from, (&window.buffer, word.into()), piece.len() as u64);
            self.tasks.push(Task::Command(copy));
        }
    }

    /// The reverse.
    pub fn copy_out(&mut self, from: &Storage, words: Range<u32>, to: &wgpu::Buffer, first: u64) {
        for piece in from.pieces(words.clone()) {
            let (window, word) = from.find(piece.start);
            let to = (to, first + u64::from(piece.start - words.start));
            let copy = Command::copy((&window.buffer, word.into()), to, piece.len() as u64);
            self.tasks.push(Task::Command(copy));
        }
    }

    /// Passes on to a copy the faults that mark its original.
    pub fn inherit(&mut self, from: &Mark, to: &Mark) {
        if !Arc::ptr_eq(from, to) {
            self.collects |= from.is_watched();
            self.tasks.push(Task::Inherit(Arc::downgrade(from), Arc::downgrade(to)));
        }
    }
}
