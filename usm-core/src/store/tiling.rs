//! Choosing the [`Tiling`] of a reduction, so that threads get about as many elements each, however skewed the rows.

use std::sync::Arc;

use super::kernels::row_ends;
use super::kernels::scan::{Addition, Scan};
use super::path_cache::{RowEnds, TiledRows};
use super::selection::Lattice;
use crate::Result;
use crate::compiler::Tiling;
use crate::runtime::{Context, Download, Fetch, Work};
use crate::units::{WordAddress, WordRange};

/// The most threads that share a part of a ragged row: on a GPU, whose warps then read side by side, and in software.
const MAX_LANES: [u32; 2] = [32, 2];
/// A thread takes at least this many elements of an average row, if it has them.
const USUAL_TURNS: u32 = 16;
/// The most elements of one thread. A longer chain of sums would also round worse.
const MAX_TURNS: u32 = 64;
/// The segments of one long list that are enough to fill a GPU.
const ENOUGH_SEGMENTS: u32 = 1024;

/// For one list of this many `elements`. Unless it `may_reuse` threads, each takes one.
pub(super) fn of_list(context: &Context, elements: u32, may_reuse: bool) -> TiledRows {
    let threads = context.target.workgroup;
    let long_lanes =
        if context.is_software && may_reuse { threads.min(MAX_LANES[1]) } else { threads };
    let turns = elements
        .div_ceil(ENOUGH_SEGMENTS * long_lanes)
        .clamp(1, if may_reuse { MAX_TURNS } else { 1 });
    let long_len = turns * long_lanes;
    let segments = elements.div_ceil(long_len);
    let tiling =
        Tiling { rows: 0, elements, segments, short_lanes: 1, short_len: 0, long_lanes, long_len };
    TiledRows { tiling, most_segments: segments, table: None }
}

impl RowEnds {
    /// For these rows. The first call waits, for their total and then for their segments.
    pub(super) async fn tiled(&self, context: &Arc<Context>, may_reuse: bool) -> Result<TiledRows> {
        let (known, rows) = (&self.tiled[usize::from(may_reuse)], self.rows);
        if let Some(tiled) = known.get() {
            return Ok(tiled.clone());
        }
        let elements = self.total(context).await?;
        let (usual, most) = if may_reuse { (USUAL_TURNS, MAX_TURNS) } else { (1, 1) };
        let long_lanes =
            MAX_LANES[usize::from(context.is_software && may_reuse)].min(context.target.workgroup);
        let short_lanes = 1 << (elements / rows.max(1) / usual).clamp(1, long_lanes).ilog2();
        let (short_len, long_len) = (short_lanes * most.div_ceil(2), long_lanes * most);
        let mut tiling =
            Tiling { rows, elements, segments: 0, short_lanes, short_len, long_lanes, long_len };

        let bound =
            u64::from(elements / long_len) + u64::from(rows.min(elements / (short_len + 1)));
        let words = 2 * u64::from(rows) + 2 + bound;
        let storage = context.workspace(words, || "there is too much to reduce".into())?;
        let (table, mut work) = ((&storage, words as u32), Work::default());
        // The most segments of one row, which the last word takes, and the sum of all.
        let answers = [words as u32 - 1, 2 * rows].map(|at| WordRange::new(WordAddress(at), 1));
        answers.iter().for_each(|&word| work.clear(&storage, word));
        row_ends::count_segments(context, &mut work, self, table, [short_len, long_len])?;
        let counts = Lattice { start: WordAddress(rows), distance: 1, pitch: 1 };
        Scan { addition: Addition::Wrapping, is_exclusive: true }.in_place(
            context,
            &mut work,
            table,
            counts,
            rows + 1,
        )?;
        let download =
            Download::of_ranges(context, work, &storage, answers.into(), Fetch::Streamed)?;
        let answers = download.to_vec().await?;
        tiling.segments = answers[1];

        let mut work = Work::default();
        row_ends::find_segments(context, &mut work, table, rows, tiling.segments)?;
        context.push(work)?;
        let tiled =
            TiledRows { tiling, most_segments: answers[0], table: Some((storage, words as u32)) };
        Ok(known.get_or_init(|| tiled).clone())
    }
}
