//! The operands of one run: their arrangement, their bindings, and the words of their uniforms.

use std::sync::Arc;

use smallvec::SmallVec;

use super::grid::Grid;
use super::pipeline::Pipeline;
use crate::Result;
use crate::device::faults::Origin;
use crate::device::storage::Window;
use crate::device::work::{Run, Task, Work};
use crate::device::{Held, Mark, Move, Storage};
use crate::flatten::describe;
use crate::lower::{
    Arrangement, CANARY_ROUNDS, Extent, Lowered, Program, Root, Slot, Source, rehearsal,
};
use crate::schema::Ty;

pub(crate) type Words = SmallVec<[u32; 4]>;

/// Where in a box an argument starts.
#[derive(Clone)]
pub(crate) struct Entrance {
    pub root: Root,
    pub words: Words,
    /// The distance between the words of a row there.
    pub pitch: u32,
    /// For a shader: a type of element that it was compiled for, and the one that the box has there.
    pub stand_in: Option<(Ty, Ty)>,
}

impl Entrance {
    pub fn new(root: Root, words: Words, pitch: u32) -> Self {
        Self { root, words, pitch, stand_in: None }
    }
}

#[derive(Default)]
pub(crate) struct Call<'a> {
    pub arrangement: Arrangement,
    /// What the run does, if it is a short copy.
    pub only_moves: Option<Move>,
    /// For each source.
    sources: SmallVec<[(Option<&'a Storage>, Option<&'a Held>); 4]>,
    /// For each argument: its words, and its pitch.
    arguments: SmallVec<[(Words, u32); 4]>,
    /// Sources, each with its [`Entrance::stand_in`].
    stand_ins: Vec<(usize, (Ty, Ty))>,
    /// Sources, each with the one whose bindings serve it.
    aliases: Vec<(usize, usize)>,
    /// The box that one of usm's own kernels works on as raw words.
    pub subject: Option<&'a Held>,
    /// Where its faults go, if that is known before it joins a batch.
    pub fault_word: u32,
    rows: u32,
}

impl<'a> Call<'a> {
    /// Adds a value that travels in the uniforms.
    pub fn inline(&mut self, ty: Ty, words: &[u32]) -> Result<()> {
        let (argument, source) = (self.arguments.len(), self.sources.len());
        self.arrangement.sources.push(Source::Inline { argument, words: words.len() as u32 });
        self.sources.push((None, None));
        let root = Root { columns: None, ..Root::whole(source, ty)? };
        self.enter(source, Entrance::new(root, Words::from_slice(words), 1));
        Ok(())
    }

    /// Adds a box, or a part of it.
    pub fn held(&mut self, held: &'a Held, entrance: Option<&Entrance>) -> Result<()> {
        let source = self.source(&held.storage, held.tables.words, Some(held));
        let entrance = match entrance {
            Some(entrance) => entrance.clone(),
            None => {
                let root = Root::whole(source, held.tables.plan.root)?;
                Entrance::new(root, Words::new(), held.tables.regions[0].pitch())
            }
        };
        self.enter(source, entrance);
        Ok(())
    }

    /// Adds the first words of a storage, as a `Vec<u32>`.
    pub fn raw(&mut self, storage: &'a Storage, words: u32) -> Result<()> {
        let source = self.source(storage, words, None);
        let extent = Extent::List { adjacent: true };
        let root = Root { extent, is_row: false, ..Root::whole(source, describe::<u32>())? };
        self.enter(source, Entrance::new(root, [0, 0, words, 1].into(), 1));
        Ok(())
    }

    /// Makes the index a place in ragged rows, which end where `ends` says.
    pub fn ragged(&mut self, ends: &'a Storage, rows: u32) {
        self.source(ends, rows, None);
        (self.arrangement.ragged, self.rows) = (true, rows);
    }

    fn source(&mut self, storage: &'a Storage, words: u32, held: Option<&'a Held>) -> usize {
        let kind = storage.source(words);
        let is_same = |((other, _), other_kind): (&(Option<&Storage>, _), &Source)| {
            other.is_some_and(|other| other.windows[0].id == storage.windows[0].id)
                && *other_kind == kind
        };
        let known = self.sources.iter().zip(&self.arrangement.sources).position(is_same);
        known.filter(|_| !self.arrangement.overlapping).unwrap_or_else(|| {
            self.sources.push((Some(storage), held));
            self.arrangement.sources.push(kind);
            self.sources.len() - 1
        })
    }

    fn enter(&mut self, source: usize, entrance: Entrance) {
        let Entrance { root, words, pitch, stand_in } = entrance;
        self.stand_ins.extend(stand_in.map(|types| (source, types)));
        self.arrangement.roots.push(Root { source, ..root });
        self.arguments.push((words, pitch));
    }

    pub fn storages(&self) -> impl Iterator<Item = &'a Storage> {
        self.sources.iter().filter_map(|source| source.0)
    }

    /// Binds a buffer that a shader may write only once, since back ends forbid more or assume that
    /// bindings do not overlap. Its other sources go through that binding, and bind a `placeholder`.
    pub fn merge_aliases(
        &mut self,
        lowered: &Lowered,
        placeholder: impl Fn(usize) -> Result<&'a Storage>,
    ) -> Result<()> {
        let ids: Vec<_> = self.sources.iter().map(|source| Some(source.0?.windows[0].id)).collect();
        for (n, id) in ids.iter().enumerate().filter(|(_, id)| id.is_some()) {
            let owner = (0..ids.len()).find(|&other| ids[other] == *id && lowered.writes_to(other));
            if let Some(owner) = owner.filter(|&owner| owner != n) {
                self.aliases.push((n, owner));
                self.sources[n].0 = Some(placeholder(n)?);
            }
        }
        Ok(())
    }

    fn boxes(&self, lowered: &Lowered) -> impl Iterator<Item = (&'a Mark, bool)> {
        let sources = self.sources.iter().enumerate();
        let boxes = sources.filter_map(|(n, source)| Some((&source.1?.mark, lowered.writes_to(n))));
        boxes.chain(self.subject.map(|held| (&held.mark, false)))
    }

    pub fn origin(&self, program: &Arc<Program>, lowered: &Lowered) -> Origin {
        Origin::new(program, self.boxes(lowered))
    }

    pub fn windows(&self, lowered: &Lowered) -> SmallVec<[Arc<Window>; 4]> {
        let window = |source: usize, n: usize| Some(self.sources[source].0?.windows[n].clone());
        lowered
            .bindings
            .iter()
            .filter_map(|binding| window(binding.source, binding.window))
            .collect()
    }

    /// Whether a [`rehearsal`] would make this run faster.
    pub fn gains_by_rehearsal(&self, lowered: &Lowered, grids: &[Grid]) -> bool {
        let Some(grid) = grids.first().filter(|_| lowered.may_rehearse) else { return false };
        let groups = grid.groups.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        let mut lens = lowered.slots.iter().filter(|slot| matches!(slot, Slot::EvenLen(..)));
        groups >= rehearsal::LEAST_GROUPS && lens.all(|&slot| self.word(slot, grid) > Some(0))
    }

    pub fn uniforms(&self, lowered: &Lowered, grid: &Grid) -> Vec<u32> {
        let mut words = Vec::with_capacity(lowered.uniform_words());
        words.extend(lowered.slots.iter().map(|&slot| self.word(slot, grid).unwrap_or(0)));
        words.resize(lowered.uniform_words(), 0);
        words
    }

    fn word(&self, slot: Slot, grid: &Grid) -> Option<u32> {
        let table = |source: usize, ty| {
            let held = self.sources[source].1?;
            let stand_in = self.stand_ins.iter().find(|(n, types)| (*n, types.0) == (source, ty));
            Some((held, held.tables.plan.table_of(stand_in.map_or(ty, |(_, types)| types.1))?))
        };
        let region = |source, ty| table(source, ty).map(|(held, table)| held.tables.regions[table]);
        let even = |source, ty| table(source, ty).and_then(|(held, table)| held.known.even[table]);
        Some(match slot {
            Slot::Faults => self.fault_word,
            Slot::Alias(source) => {
                self.aliases.iter().find(|alias| alias.0 == source)?.1 as u32 + 1
            }
            Slot::Count(axis) => grid.count[axis],
            Slot::Offset(axis) => grid.offset[axis],
            Slot::Tile(axis) => grid.tile[axis],
            Slot::Groups(axis) => grid.groups[axis],
            Slot::Rows => self.rows,
            Slot::Canary => CANARY_ROUNDS,
            Slot::Argument(argument, word) => *self.arguments[argument].0.get(word)?,
            Slot::Known(argument, word) => {
                let held = self.sources[self.arrangement.roots[argument].source].1?;
                held.known.word(&held.tables, word as u32)?
            }
            Slot::Base(source, ty) => region(source, ty)?.base,
            // A shader's argument may lie in any table, so its own type stands for that one.
            Slot::Pitch(source, ty)
                if self.arrangement.overlapping && self.arrangement.roots[source].ty == ty =>
            {
                self.arguments[source].1
            }
            Slot::Pitch(source, ty) => region(source, ty)?.pitch(),
            Slot::EvenLen(source, ty) => even(source, ty)?.len,
            Slot::EvenStart(source, ty) => even(source, ty)?.start,
        })
    }

    pub fn launch(
        &self,
        work: &mut Work,
        program: &Arc<Program>,
        pipeline: &Arc<Pipeline>,
        grids: &[Grid],
    ) {
        let lowered = &pipeline.module.lowered;
        work.collects |=
            self.subject.is_none() && self.boxes(lowered).any(|one| one.0.is_watched());
        work.tasks.extend(grids.iter().map(|grid| {
            Task::Run(Run {
                pipeline: pipeline.clone(),
                windows: self.windows(lowered),
                words: self.uniforms(lowered, grid),
                size: grid.groups,
                origin: self.origin(program, lowered),
                only_moves: self.only_moves.clone().map(Box::new),
            })
        }));
    }
}
