//! The commands that will be submitted together, and what their results mean when they return.

use std::sync::Arc;

use super::faults::{Origin, WeakMark};
use super::footprint::Move;
use super::transfer::Slot;
use super::work::{Command, Run};

/// Something that bears on faults, in program order.
pub(super) enum Event {
    /// The next four words of the buffer of faults are this run's.
    Run(Origin),
    /// A run was handed to the application.
    Lend(Origin),
    /// Data was copied from the first box to the second.
    Inherit(WeakMark, WeakMark),
    Read,
}

#[derive(Default)]
pub(super) struct Batch {
    pub commands: Vec<Command>,
    pub uniforms: Vec<u32>,
    pub events: Vec<Event>,
    pub fault_words: u32,
    /// Staging buffers to map afterwards, each with its number of words.
    pub slots: Vec<(Arc<Slot>, u32)>,
    /// The copies that the last command makes, if it makes any.
    pub moves: Vec<Move>,
    pub workgroups: u64,
    /// Whether it starts by collecting the [watches](super::watch).
    pub collects: bool,
}

impl Batch {
    /// Lets the last command make a run's copy as well, if it can.
    pub fn join(&mut self, run: &Run, group: &wgpu::BindGroup) -> bool {
        let (Some(new), Some(Command::Dispatch { group: last, offset, size, .. })) =
            (&run.only_moves, self.commands.last_mut())
        else {
            return false;
        };
        let fits = last == group
            && (1..Move::MOST).contains(&self.moves.len())
            && self.moves.iter().all(|earlier| earlier.commutes_with(new));
        if fits {
            let at = *offset as usize + self.moves.len() * Move::WORDS;
            self.uniforms[at..][..Move::WORDS].copy_from_slice(&run.words[..Move::WORDS]);
            self.moves.push(Move::clone(new));
            *size = [size[0].max(run.size[0]), self.moves.len() as u32, 1];
        }
        fits
    }
}
