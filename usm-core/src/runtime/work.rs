//! The commands of one call, gathered before they join usm's batch or the application's encoder.
//!
//! Gathering takes no lock and touches no device, so a call that fails part way leaves nothing behind.
//! The methods take addresses in a [`Storage`], and split each range where its windows end.

use std::sync::Arc;

use smallvec::SmallVec;

use super::command::Command;
use super::destroy::Destroyer;
use super::faults::{BoxId, RunInfo, WeakBoxId};
use super::footprint::ShortCopy;
use super::indirect::IndirectGrid;
use super::pipeline::Pipeline;
use super::staging::StagingMap;
use super::storage::{BufferPosition, Storage, Window};
use crate::units::{WordAddress, WordRange};

/// A write of up to this many words travels with a batch's uniforms, and needs no staging buffer.
pub(crate) const MAX_INLINE_WORDS: usize = 8 << 10;

/// A run of a kernel. It becomes a dispatch once its uniforms and its fault have a place in a buffer.
pub(crate) struct Run {
    pub pipeline: Arc<Pipeline>,
    /// The buffer for each of the pipeline's storage bindings.
    pub windows: SmallVec<[Arc<Window>; 4]>,
    pub uniforms: Vec<u32>,
    /// The number of workgroups along each axis.
    pub groups: [u32; 3],
    /// Takes the place of `groups`, if only the device knows the count.
    pub indirect: Option<IndirectGrid>,
    /// False if more dispatches follow for the same call, whose count is too large for one.
    pub is_last: bool,
    pub info: RunInfo,
    /// Set if all that the run does is this copy, so that it may share a dispatch with others.
    pub short_copy: Option<Box<ShortCopy>>,
}

pub(super) enum Task {
    Run(Run),
    Command(Command),
    /// Stores words that travel with the batch's uniforms.
    Write {
        to: BufferPosition,
        words: Vec<u32>,
    },
    /// Maps a staging buffer once the commands so far have run.
    Map(StagingMap),
    InheritFaults {
        from: WeakBoxId,
        to: WeakBoxId,
    },
}

/// Tasks that take effect together or not at all, with no other thread's between them.
#[derive(Default)]
pub(crate) struct Work {
    pub(super) tasks: Vec<Task>,
    pub(super) collects_faults: bool,
    /// Those of the windows that it uses.
    pub(super) destroyers: Vec<Arc<Destroyer>>,
}

impl Work {
    pub fn run(&mut self, run: Run) {
        self.destroyers.extend(run.windows.iter().filter_map(|window| window.destroyer.clone()));
        self.tasks.push(Task::Run(run));
    }

    pub(super) fn append(&mut self, mut later: Self) {
        self.tasks.append(&mut later.tasks);
        self.collects_faults |= later.collects_faults;
        self.destroyers.append(&mut later.destroyers);
    }

    /// Where `address` lies, for a command that is about to be added.
    fn position(&mut self, storage: &Storage, address: WordAddress) -> BufferPosition {
        self.destroyers.extend(storage.window_of(address).destroyer.clone());
        storage.position(address)
    }

    /// Stores a few words. For many, use an [`Uploader`](super::Uploader).
    pub fn write(&mut self, to: &Storage, address: WordAddress, words: &[u32]) {
        for piece in to.pieces(WordRange::new(address, words.len() as u32)) {
            let words = &words[(piece.start - address) as usize..][..piece.len() as usize];
            let mut start = piece.start;
            for chunk in words.chunks(MAX_INLINE_WORDS) {
                let to = self.position(to, start);
                self.tasks.push(Task::Write { to, words: chunk.to_vec() });
                start += chunk.len() as u32;
            }
        }
    }

    /// The same before all its other tasks, where it parts no dispatches.
    pub fn write_first(&mut self, to: &Storage, address: WordAddress, words: &[u32]) {
        let before = self.tasks.len();
        self.write(to, address, words);
        self.tasks.rotate_left(before);
    }

    /// Sets words to zero.
    pub fn clear(&mut self, storage: &Storage, range: WordRange) {
        for piece in storage.pieces(range) {
            let start = self.position(storage, piece.start);
            self.tasks.push(Task::Command(Command::Clear { start, words: piece.len().into() }));
        }
    }

    /// Copies between two storages. They must share no window, since wgpu cannot copy within a buffer.
    pub fn copy(&mut self, from: &Storage, range: WordRange, to: &Storage, address: WordAddress) {
        for piece in from.pieces(range) {
            let source = self.position(from, piece.start);
            let target = WordRange::new(address + (piece.start - range.start), piece.len());
            self.copy_in(&source.buffer, source.word, to, target);
        }
    }

    /// Fills `range` of a storage with a buffer's words from `first_word` on.
    pub fn copy_in(
        &mut self,
        from: &wgpu::Buffer,
        first_word: u64,
        to: &Storage,
        range: WordRange,
    ) {
        for piece in to.pieces(range) {
            let word = first_word + u64::from(piece.start - range.start);
            let to = self.position(to, piece.start);
            self.tasks.push(Task::Command(Command::Copy {
                from: BufferPosition::new(from, word),
                to,
                words: piece.len().into(),
            }));
        }
    }

    /// Copies `range` of a storage to a buffer's words from `first_word` on.
    pub fn copy_out(
        &mut self,
        from: &Storage,
        range: WordRange,
        to: &wgpu::Buffer,
        first_word: u64,
    ) {
        for piece in from.pieces(range) {
            let word = first_word + u64::from(piece.start - range.start);
            let from = self.position(from, piece.start);
            self.tasks.push(Task::Command(Command::Copy {
                from,
                to: BufferPosition::new(to, word),
                words: piece.len().into(),
            }));
        }
    }

    /// Notes that data was copied between two boxes, so that faults which mark `from` mark `to` as well.
    pub fn inherit_faults(&mut self, from: &BoxId, to: &BoxId) {
        if Arc::ptr_eq(from, to) {
            return;
        }
        if from.is_watched() {
            self.collect_faults();
        }
        self.tasks.push(Task::InheritFaults { from: Arc::downgrade(from), to: Arc::downgrade(to) });
    }

    /// Makes the batch start by collecting the faults of runs that the application submitted. Work that
    /// takes a [watched](super::watch) box needs that.
    pub fn collect_faults(&mut self) {
        self.collects_faults = true;
    }
}
