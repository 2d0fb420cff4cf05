//! Combining the partial results that a kernel has left, into one result for each row.
//!
//! The segments of a row have adjacent slots (see `compiler/reduction.rs`), and one row may have millions. Then
//! each whole block of slots is first combined into a slot of the level above, whatever rows it holds. A row
//! takes, at each level, only the slots outside its own whole blocks. All lie in one storage:
//!
//! ```text
//! | a slot for each row | one for each segment | a 32nd as many | and so on | a result for each row |
//! ```

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::own_kernel::{BoundWords, OwnKernel};
use crate::Result;
use crate::compiler::{Reduction, Tiling};
use crate::host::DeviceDeep;
use crate::runtime::{Context, Storage, Work};
use crate::schema::Scalar;
use crate::store::path_cache::TiledRows;
use crate::store::selection::Lattice;
use crate::units::WordAddress;

const BLOCK: u32 = 32;
/// There are as few levels as leave a thread this many slots of the top one.
const MAX_TOP_SLOTS: u32 = 128;

#[derive(DeviceDeep, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PartialRows {
    first_segment: u32,
    segments: u32,
    /// Those above the segments.
    levels: u32,
    /// The lattice that takes the results.
    results: [u32; 3],
}

/// The memory for the partial results of one run.
pub(in crate::store) struct Partials {
    pub reduction: Reduction,
    pub tiled: TiledRows,
    pub storage: Storage,
    /// Those of the storage that it uses.
    pub words: u32,
    levels: u32,
}

impl Partials {
    pub fn new(context: &Context, reduction: Reduction, tiled: TiledRows) -> Result<Self> {
        let top = MAX_TOP_SLOTS * if tiled.table.is_some() { 1 } else { context.target.workgroup };
        let levels = (tiled.most_segments / top).checked_ilog(BLOCK).map_or(0, |levels| levels + 1);
        let slots: u64 =
            (0..=levels).map(|level| u64::from(tiled.tiling.segments / BLOCK.pow(level))).sum();
        let words = (slots + 2 * u64::from(tiled.results())) * u64::from(reduction.words());
        let storage = context.workspace(words, || "there is too much to reduce".into())?;
        Ok(Self { reduction, tiled, storage, words: words as u32, levels })
    }

    /// A place for the results in its own storage.
    pub fn packed_results(&self) -> Lattice {
        let distance = self.reduction.words();
        Lattice {
            start: WordAddress(self.words - self.tiled.results() * distance),
            distance,
            pitch: 1,
        }
    }

    /// Works out the results, and stores them at a `lattice` of `results`.
    pub fn combine(
        &self,
        context: &Context,
        work: &mut Work,
        results: BoundWords<'_>,
        Lattice { start, distance, pitch }: Lattice,
    ) -> Result<()> {
        let (Tiling { rows, segments, .. }, data) =
            (self.tiled.tiling, (&self.storage, self.words));
        let (mut first, mut len) = (rows, segments);
        for _ in 0..self.levels {
            let threads = len / BLOCK * self.reduction.number.rows;
            self.run("combine_blocks", context, work, &[first, first + len], &[data], threads)?;
            (first, len) = (first + len, len / BLOCK);
        }
        let args = PartialRows {
            first_segment: rows,
            segments,
            levels: self.levels,
            results: [start.0, distance, pitch],
        };
        match &self.tiled.table {
            Some((table, words)) => self.run(
                "combine_rows",
                context,
                work,
                &args,
                &[data, (table, *words), results],
                rows,
            ),
            None => self.run("combine_list", context, work, &args, &[data, results], 1),
        }
    }

    fn run(
        &self,
        name: &'static str,
        context: &Context,
        work: &mut Work,
        args: &(impl DeviceDeep + Pod),
        storages: &[BoundWords<'_>],
        count: u32,
    ) -> Result<()> {
        let Reduction { reduce, number } = self.reduction;
        let words = self.reduction.scalar_words();
        let constants = &[
            ("BLOCK", BLOCK),
            ("COMPONENTS", number.rows),
            ("WORDS", words),
            ("REDUCE", reduce as u32),
            ("SCALAR", number.scalar as u32),
        ];
        let source = &|| {
            let directive = if number.scalar == Scalar::F64 { "enable wgpu_f64;" } else { "" };
            let member = if words == 1 { ".x" } else { "" };
            format!(
                "{directive}
fn to_bits(words: vec2u) -> Bits {{ return words{member}; }}
fn to_words(bits: Bits) -> vec2u {{ return vec2u(bits); }}
{}{}",
                self.reduction.wgsl(""),
                include_str!("partials.wgsl")
            )
        };
        OwnKernel { name, constants, source }.run_trusted(context, work, args, storages, count)
    }
}
