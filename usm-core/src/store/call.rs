//! The arguments of one run, on their way to the runtime.
//!
//! A [`Call`] collects them one at a time. That gives the [`SpecializationKey`], which picks a pipeline.
//! The pipeline's [`Lowered`] then says which buffers to bind and which words to put in the uniforms, and
//! the call looks each of them up:
//!
//! ```text
//! Uniform::Base(source 0, Node)          the address of the table of `Node`s in the first box
//! Uniform::Argument { 1, word: 2 }       the length of the view that is the second argument
//! ```

use std::sync::Arc;

use bytemuck::Pod;
use smallvec::SmallVec;

use super::binding::{ArgumentBinding, ArgumentWords, TableSubstitute};
use super::path_cache::{RowEnds, TiledRows};
use super::raw_box::RawBox;
use super::selection::Addresses;
use crate::Result;
use crate::compiler::{
    CANARY_ROUNDS, ListRowsOf, Lowered, Program, SourceTable, Tiling, Uniform, prepass,
};
use crate::host::{DeviceDeep, describe};
use crate::path::{ArgumentRoot, MemorySource, Reduce, RootKind, SpecializationKey};
use crate::runtime::grid::Grid;
use crate::runtime::{
    BoxId, IndirectGrid, Pipeline, Reported, Run, RunInfo, ShortCopy, Storage, Window, Work,
};
use crate::schema::{TableId, Ty};
use crate::units::WordAddress;

/// What stands behind one of the key's sources.
#[derive(Default)]
struct BoundSource<'a> {
    /// None for a value in the uniforms.
    storage: Option<&'a Storage>,
    /// None also for memory that is bound as plain words.
    raw_box: Option<&'a RawBox>,
    substitute: Option<TableSubstitute>,
    shape_copy: Option<&'a Storage>,
    /// The source whose bindings serve this one too. See [`Call::merge_aliases`].
    alias_of: Option<usize>,
}

struct BoundArgument {
    words: ArgumentWords,
    pitch: u32,
}

#[derive(Default)]
pub(super) struct Call<'a> {
    pub key: SpecializationKey,
    sources: SmallVec<[BoundSource<'a>; 4]>,
    arguments: SmallVec<[BoundArgument; 4]>,
    /// The box that one of usm's own kernels works on as plain words. A fault marks it.
    pub subject: Option<&'a RawBox>,
    /// Whatever else a fault passes to the run from, and is marked by the run's own.
    pub also_reads: SmallVec<[&'a BoxId; 1]>,
    /// The same for what the run's results go to.
    pub also_writes: Option<&'a BoxId>,
    /// The grid, if only the device knows the count, and the box that holds that.
    pub indirect: Option<IndirectGrid>,
    pub count_box: Option<&'a RawBox>,
    pub log_uniforms: &'a [(Uniform, u32)],
    pub reported: Reported,
    /// What the run does, if it is a short copy that the batch may join to others.
    pub short_copy: Option<ShortCopy>,
    /// Where a shader reports its faults. A kernel's place is chosen later, when it joins a batch.
    pub fault_word: u32,
    pub first_value: u32,
    ragged_rows: u32,
    tiling: Tiling,
}

impl<'a> Call<'a> {
    /// Adds a value that travels in the uniforms.
    pub fn add_inline(&mut self, ty: Ty, words: &[u32]) {
        let argument = self.arguments.len();
        let source = self.sources.len();
        self.key.sources.push(MemorySource::Inline { argument, words: words.len() as u32 });
        self.sources.push(BoundSource::default());
        let root = ArgumentRoot::whole(source, ty, false);
        self.add(source, ArgumentBinding::new(root, ArgumentWords::from_slice(words), 1));
    }

    /// The same for a value whose words on the host are its row.
    pub fn add_plain<T: DeviceDeep + Pod>(&mut self, value: &T) {
        self.add_inline(describe::<T>(), bytemuck::cast_slice(std::slice::from_ref(value)));
    }

    /// Adds a box, or the part of it that `binding` names.
    pub fn add_box(&mut self, raw_box: &'a RawBox, binding: Option<&ArgumentBinding>) {
        let source = self.source_of(&raw_box.storage, raw_box.tables.words, Some(raw_box));
        let binding = binding.cloned().unwrap_or_else(|| {
            let region = raw_box.tables.regions[TableId::ROOT];
            let root = ArgumentRoot::whole(source, raw_box.ty(), region.columnar);
            ArgumentBinding::new(root, ArgumentWords::new(), region.pitch())
        });
        self.add(source, binding);
    }

    /// Makes the argument that was added last count in a list of `addresses`.
    pub fn gather_last_argument(&mut self, addresses: &'a Addresses) {
        let source = self.add_source(&addresses.storage, addresses.words);
        self.also_reads.push(&addresses.id);
        if let Some(root) = self.key.roots.last_mut() {
            root.addresses = Some(source);
        }
    }

    /// Adds the first `words` of a storage, as a `Vec<u32>`.
    pub fn add_words(&mut self, storage: &'a Storage, words: u32) {
        self.add_list((storage, words), words, true);
    }

    /// Adds a `Vec<u32>` that serves only to check indices against `len`. Each element is a storage's first word.
    pub fn add_bound(&mut self, words: (&'a Storage, u32), len: u32) {
        self.add_list(words, len, false);
    }

    fn add_list(&mut self, (storage, words): (&'a Storage, u32), len: u32, adjacent: bool) {
        let source = self.add_source(storage, words);
        let root = ArgumentRoot {
            kind: RootKind::List { adjacent },
            is_row: false,
            ..ArgumentRoot::whole(source, describe::<u32>(), false)
        };
        let registers = ArgumentWords::from_slice(&[0, 0, len, adjacent.into()]);
        self.add(source, ArgumentBinding::new(root, registers, 1));
    }

    /// Binds the first `words` of a storage that is no argument, and gives its source.
    pub fn add_source(&mut self, storage: &'a Storage, words: u32) -> usize {
        self.source_of(storage, words, None)
    }

    /// Makes the kernel leave partial results in the first `words` of a storage. It must follow the arguments.
    pub fn set_reduce(
        &mut self,
        reduce: Reduce,
        (partials, words): (&'a Storage, u32),
        tiled: &'a TiledRows,
        results: &'a RawBox,
    ) {
        self.add_source(partials, words);
        if let Some((table, words)) = &tiled.table {
            self.add_source(table, *words);
            self.key.ragged = true;
        }
        self.key.reduce = Some(reduce);
        self.tiling = tiled.tiling;
        self.also_writes = Some(&results.id);
    }

    /// Makes the kernel's index a position in ragged rows.
    pub fn set_ragged(&mut self, ends: &'a RowEnds) {
        self.also_reads.extend(&ends.selected);
        // A reduction has a table of its own.
        if self.key.reduce.is_none() {
            self.add_source(&ends.storage, ends.words);
            self.key.ragged = true;
            self.ragged_rows = ends.rows;
        }
    }

    /// The source for the first `words` of a storage. Arguments in one box share one, except in a shader.
    fn source_of(
        &mut self,
        storage: &'a Storage,
        words: u32,
        raw_box: Option<&'a RawBox>,
    ) -> usize {
        let kind = storage.source(words);
        let mut sources = self.sources.iter().zip(&self.key.sources);
        let existing = sources.position(|(other, other_kind)| {
            other.storage.is_some_and(|other| other.is_same(storage)) && *other_kind == kind
        });
        existing.filter(|_| !self.key.overlapping).unwrap_or_else(|| {
            self.sources.push(BoundSource {
                storage: Some(storage),
                raw_box,
                ..Default::default()
            });
            self.key.sources.push(kind);
            self.sources.len() - 1
        })
    }

    fn add(&mut self, source: usize, binding: ArgumentBinding) {
        let ArgumentBinding { root, words, pitch, substitute } = binding;
        self.sources[source].substitute = substitute;
        self.key.roots.push(ArgumentRoot { source, ..root });
        self.arguments.push(BoundArgument { words, pitch });
    }

    pub fn storages(&self) -> impl Iterator<Item = &'a Storage> {
        let count = self.count_box.map(|raw_box| &raw_box.storage);
        self.sources.iter().filter_map(|source| source.storage).chain(count)
    }

    /// Makes sure that a buffer which a shader may write is bound only once, since back ends forbid more
    /// or assume that bindings do not overlap. Its other sources go through that one binding, and bind
    /// a `placeholder` in their own.
    pub fn merge_aliases(
        &mut self,
        lowered: &Lowered,
        placeholder: impl Fn(usize) -> Result<&'a Storage>,
    ) -> Result<()> {
        let storages: Vec<_> = self.sources.iter().map(|source| source.storage).collect();
        for (n, source) in self.sources.iter_mut().enumerate() {
            let Some(storage) = source.storage else { continue };
            let writer = (0..storages.len()).find(|&other| {
                storages[other].is_some_and(|other| other.is_same(storage))
                    && lowered.writes_to(other)
            });
            if writer.is_some_and(|writer| writer != n) {
                source.alias_of = writer;
                source.storage = Some(placeholder(n)?);
            }
        }
        Ok(())
    }

    /// The boxes of the run, each with whether the run may write it.
    fn boxes(&self, lowered: &Lowered) -> impl Iterator<Item = (&'a BoxId, bool)> {
        let sources = self.sources.iter().enumerate();
        let is_written = |source: usize| {
            let mut arguments = self.key.roots.iter().zip(&lowered.writes);
            lowered.writes_to(source)
                || arguments.any(|(root, it)| root.source == source && it.first_edit.is_some())
        };
        let boxes =
            sources.filter_map(move |(n, source)| Some((&source.raw_box?.id, is_written(n))));
        let read = self.subject.into_iter().chain(self.count_box).map(|raw_box| &raw_box.id);
        let read = read.chain(self.also_reads.iter().copied());
        boxes.chain(read.map(|id| (id, false))).chain(self.also_writes.map(|id| (id, true)))
    }

    pub fn run_info(&self, program: &Arc<Program>, lowered: &Lowered) -> RunInfo {
        let mut info = RunInfo::new(program, self.boxes(lowered));
        info.reported = self.reported;
        info
    }

    /// Finds the copies of boxes' shapes that a browser's kernel binds.
    pub fn add_shape_copies(&mut self, lowered: &Lowered) -> Result<()> {
        for binding in lowered.bindings.iter().filter(|binding| binding.is_shape_copy) {
            let source = &mut self.sources[binding.source];
            source.shape_copy = source.raw_box.map(RawBox::shape_copy).transpose()?;
        }
        Ok(())
    }

    /// The buffer of each of the storage bindings.
    pub fn windows(&self, lowered: &Lowered) -> SmallVec<[Arc<Window>; 4]> {
        let windows = lowered.bindings.iter().filter_map(|binding| {
            let source = &self.sources[binding.source];
            let storage = if binding.is_shape_copy { source.shape_copy } else { source.storage };
            Some(storage?.windows[binding.window].clone())
        });
        windows.collect()
    }

    /// Whether the run is long enough to gain by a bounds pre-pass, and all its rows are uniform.
    pub fn gains_by_prepass(&self, lowered: &Lowered, grids: &[Grid]) -> bool {
        let Some(grid) = grids.first().filter(|_| lowered.may_prepass && self.key.reduce.is_none())
        else {
            return false;
        };
        let workgroups = grid.groups.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        let mut lens =
            lowered.uniforms.iter().filter(|word| matches!(word, Uniform::UniformLen(_)));
        workgroups >= prepass::MIN_WORKGROUPS && lens.all(|&len| self.value_of(len, grid) > Some(0))
    }

    /// The contents of the uniform buffer for one dispatch.
    pub fn uniforms(&self, lowered: &Lowered, grid: &Grid) -> Vec<u32> {
        let mut words = Vec::with_capacity(lowered.uniform_words());
        words.extend(lowered.uniforms.iter().map(|&word| self.value_of(word, grid).unwrap_or(0)));
        words.resize(lowered.uniform_words(), 0);
        words
    }

    /// None where there is no such thing, which the kernel expects to see as 0.
    fn value_of(&self, uniform: Uniform, grid: &Grid) -> Option<u32> {
        let region = |table| self.find(table).map(|(raw_box, id)| raw_box.tables.regions[id]);
        let uniform_rows = |ListRowsOf { table, segment }| {
            let (raw_box, table) = self.find(table)?;
            let known = &raw_box.shape.uniform_rows;
            segment.map_or(known.of_table(table), |segment| known.of_segment(table, segment))
        };
        Some(match uniform {
            Uniform::FaultSlot => self.fault_word,
            Uniform::Alias { source } => self.sources[source].alias_of? as u32 + 1,
            Uniform::Count(axis) => grid.count[axis],
            Uniform::Offset(axis) => grid.offset[axis],
            Uniform::Tile(axis) => grid.tile[axis],
            Uniform::Groups(axis) => grid.groups[axis],
            Uniform::RaggedRows => self.ragged_rows,
            Uniform::FirstValue => self.first_value,
            Uniform::Tiling(word) => self.tiling.words()[word],
            Uniform::Log(_) | Uniform::RemovedRows { .. } => {
                self.log_uniforms.iter().find(|(own, _)| *own == uniform)?.1
            }
            Uniform::Canary => CANARY_ROUNDS,
            Uniform::Argument { argument, word } => *self.arguments[argument].words.get(word)?,
            Uniform::RootWord { argument, word } => {
                let raw_box = self.sources[self.key.roots[argument].source].raw_box?;
                raw_box.shape.word(&raw_box.tables, WordAddress(word as u32))?
            }
            Uniform::Base(table) => region(table)?.base.0,
            // A shader's argument may lie in any table, so its own type stands for that one.
            Uniform::Pitch(SourceTable { source, ty })
                if self.key.overlapping && self.key.roots[source].ty == ty =>
            {
                self.arguments[source].pitch
            }
            Uniform::Pitch(table) => region(table)?.pitch(),
            Uniform::UniformLen(table) => uniform_rows(table)?.len,
            Uniform::UniformStart(table) => uniform_rows(table)?.start.0,
        })
    }

    fn find(&self, table: SourceTable) -> Option<(&'a RawBox, TableId)> {
        let source = &self.sources[table.source];
        let substitute = source.substitute.filter(|substitute| substitute.declared == table.ty);
        let ty = substitute.map_or(table.ty, |substitute| substitute.actual);
        let raw_box = source.raw_box?;
        Some((raw_box, raw_box.plan().table_of(ty)?))
    }

    /// Adds a run for each grid to `work`.
    pub fn launch(
        &self,
        work: &mut Work,
        program: &Arc<Program>,
        pipeline: &Arc<Pipeline>,
        grids: &[Grid],
    ) {
        let lowered = &pipeline.module.lowered;
        // A user's kernel passes on the faults of its boxes, so it must come after those are known.
        if self.subject.is_none() && self.boxes(lowered).any(|(id, _)| id.is_watched()) {
            work.collect_faults();
        }
        for (n, grid) in grids.iter().enumerate() {
            work.run(Run {
                pipeline: pipeline.clone(),
                windows: self.windows(lowered),
                uniforms: self.uniforms(lowered, grid),
                groups: grid.groups,
                indirect: self.indirect.clone(),
                is_last: n + 1 == grids.len(),
                info: self.run_info(program, lowered),
                short_copy: self.short_copy.clone().map(Box::new),
            });
        }
    }
}
