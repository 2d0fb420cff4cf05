//! The ways to start a kernel: from what the caller gives to a [`Launch`].

use std::sync::Arc;

use super::argument::PreparedArgument;
use super::launch::{DeviceCount, Launch, VisitedValues};
use super::path_cache::{RowEnds, TiledRows};
use super::raw_kernel::RawKernel;
use super::raw_view::RawView;
use super::selection::SelectedWords;
use super::tiling;
use crate::compiler::{EntryKind, Reduction};
use crate::path::Reduce;
use crate::runtime::grid::{self, Grids};
use crate::schema::{NumberType, Ty};
use crate::{Error, Result};

/// A thread of a long `run_ragged` visits this many elements. Finding the first takes several loads in turn,
/// and the later ones find those in the cache.
const RAGGED_REPEATS: u32 = 4;
/// A shorter run needs a thread for each element to fill a large GPU.
const MIN_REPEATED_ELEMENTS: u32 = 1 << 21;
/// Rows may be far longer than the host guesses, so it starts enough threads to fill a GPU, or a few cores.
const MIN_GUESSED_THREADS: [u32; 2] = [1 << 18, 1 << 10];

/// The count of a run.
pub(crate) enum Counted<'a> {
    /// One size for each of one to three axes.
    Indices(&'a [usize]),
    OnDevice(&'a RawView<'a>),
}

impl RawKernel {
    pub async fn over_count<'a>(&self, count: Counted<'a>) -> Result<Launch<'a>> {
        match count {
            Counted::Indices(sizes) => self.over_indices(sizes),
            Counted::OnDevice(view) => Box::pin(self.over_device_count(view)).await,
        }
    }

    /// A thread for each index below `sizes`.
    fn over_indices(&self, sizes: &[usize]) -> Result<Launch<'static>> {
        let counts = ["a count of one axis", "a count of two axes", "a count of three axes"];
        self.expect(EntryKind::Run(sizes.len() as u32), counts[sizes.len() - 1])?;
        let calls = sizes.iter().fold(1u64, |calls, &size| calls.saturating_mul(size as u64));
        Ok(Launch { grids: self.cover(sizes)?, calls: Some(calls), ..Launch::default() })
    }

    /// A thread for each index below the `u32` that `count` selects, as it is when the run starts.
    async fn over_device_count<'a>(&self, count: &RawView<'a>) -> Result<Launch<'a>> {
        self.expect(EntryKind::Run(1), "a count of one axis")?;
        self.context.owns(&count.raw_box.context)?;
        if self.cover(&[u32::MAX as usize]).is_err() {
            return Err(Error::usage(
                "this device cannot start a thread for every `u32`, so it takes no count from a view; `read` it",
            ));
        }
        let device_count =
            Some(DeviceCount::InBox(count.raw_box, SelectedWords::all(&count.elements().await?)));
        Ok(Launch { grids: self.cover(&[1])?, device_count, ..Launch::default() })
    }

    /// An index for each inner element of a list of lists.
    pub async fn over_ragged(&self, rows: &RawView<'_>) -> Result<Launch<'static>> {
        let ends = self.row_ends(rows, "`run_ragged`, which gives a `vec2u`").await?;
        let may_reuse = self.program().may_reuse_threads();
        let mut calls = ends.known_total.get().copied();
        if calls.is_none() && !may_reuse && self.cover(&[u32::MAX as usize]).is_err() {
            calls = Some(ends.total(&self.context).await?);
        }
        let (mut device_count, size) = (None, self.context.target.workgroup);
        let repeated =
            |total| if total < MIN_REPEATED_ELEMENTS { total } else { total / RAGGED_REPEATS };
        let threads = match calls {
            Some(total) if may_reuse && total > 0 => repeated(total).div_ceil(size) * size,
            Some(total) => total,
            None if may_reuse => {
                let least = MIN_GUESSED_THREADS[usize::from(self.context.is_software)].min(
                    ends.table_elements.saturating_mul(if ends.selected.is_some() {
                        ends.rows
                    } else {
                        1
                    }),
                );
                repeated(ends.likely_total).max(least).max(1).div_ceil(size) * size
            }
            None => {
                device_count = Some(DeviceCount::OfRagged);
                1
            }
        };
        let (grids, calls) = (self.cover(&[threads as usize])?, calls.map(u64::from));
        Ok(Launch { grids, calls, device_count, ragged: Some(ends), ..Launch::default() })
    }

    /// A call for each value of the function's first parameter's type that `root` is or reaches.
    pub(super) async fn over_values(
        &self,
        root: Option<&PreparedArgument<'_>>,
    ) -> Result<Launch<'static>> {
        self.expect(EntryKind::Each, "`run_each`")?;
        let (Some(raw_box), Some(spelling)) =
            (root.and_then(PreparedArgument::whole_box), self.program().visited_type())
        else {
            return Err(Error::usage(format!(
                "`run_each` visits all that a value holds, so `{}` cannot be a view; pass its box",
                self.program().parameter(0)
            )));
        };
        let visited = VisitedValues::of(raw_box, spelling).await?;
        let (grids, calls) = (self.cover(&[visited.count as usize])?, Some(visited.count.into()));
        Ok(Launch { grids, calls, visited: Some(visited), ..Launch::default() })
    }

    /// A thread for each index below `count`, whose results, of type `ty`, are combined into `result`.
    pub async fn reducing<'a>(
        &self,
        count: usize,
        reduce: Reduce,
        result: &RawView<'a>,
        ty: Ty,
    ) -> Result<Launch<'a>> {
        self.expect(EntryKind::Run(1), "`reduce`, which gives a `u32`")?;
        let (_, reduction) = (self.cover(&[count])?, self.reduction(reduce, ty)?);
        let tiled =
            tiling::of_list(&self.context, count as u32, self.program().may_reuse_threads());
        self.over_tiles(tiled, reduction, result).await
    }

    /// The same for each inner element of a list of lists, with a result for each row.
    pub async fn reducing_ragged<'a>(
        &self,
        rows: &RawView<'_>,
        reduce: Reduce,
        results: &RawView<'a>,
        ty: Ty,
    ) -> Result<Launch<'a>> {
        let ends = self.row_ends(rows, "`reduce_ragged`, which gives a `vec2u`").await?;
        let reduction = self.reduction(reduce, ty)?;
        let tiled = ends.tiled(&self.context, self.program().may_reuse_threads()).await?;
        Ok(Launch { ragged: Some(ends), ..self.over_tiles(tiled, reduction, results).await? })
    }

    async fn over_tiles<'a>(
        &self,
        tiled: TiledRows,
        reduction: Reduction,
        results: &RawView<'a>,
    ) -> Result<Launch<'a>> {
        let threads = tiled.tiling.threads(self.context.target.workgroup);
        let grids = self.cover(&[threads.try_into().unwrap_or(usize::MAX)])?;
        let results = Some(results.results_of(&self.context, reduction, tiled).await?);
        Ok(Launch { grids, results, ..Launch::default() })
    }

    async fn row_ends(&self, rows: &RawView<'_>, call: &str) -> Result<Arc<RowEnds>> {
        self.expect(EntryKind::Run(2), call)?;
        self.context.owns(&rows.raw_box.context)?;
        rows.row_ends().await
    }

    /// Fails unless the function returns a `ty`, which can be reduced.
    fn reduction(&self, reduce: Reduce, ty: Ty) -> Result<Reduction> {
        let can_reduce = |number: &NumberType| {
            number.columns == 1 && number.scalar.bytes() >= 4 && number.widened() == *number
        };
        let Some(number) = ty.number().filter(can_reduce) else {
            return Err(Error::usage(format!(
                "a `{}` cannot take the result of a reduction; use a 32- or 64-bit number, or a vector",
                ty.rust()
            )));
        };
        if self.program().edits_lists() {
            return Err(Error::usage(format!(
                "`{}` edits lists, so it cannot be reduced; `run` it, and reduce with another kernel",
                self.name()
            )));
        }
        if self.program().has_barriers() {
            return Err(Error::usage(format!(
                "`{}` calls a barrier, which threads past the count would not reach, so it cannot be reduced",
                self.name()
            )));
        }
        match self.program().result_number() {
            Some(returned) if returned == number => Ok(Reduction { reduce, number }),
            returned => Err(Error::usage(format!(
                "`{}` must return a `{number}` to be reduced into this view, and it returns {}",
                self.name(),
                returned.map_or("no number".into(), |returned| format!("a `{returned}`"))
            ))),
        }
    }

    /// Exactly these workgroups.
    pub fn over_workgroups(&self, workgroups: [u32; 3]) -> Result<Launch<'static>> {
        self.expect(EntryKind::Compute, "`dispatch`")?;
        Ok(Launch { grids: grid::exactly(workgroups, self.max_workgroups())?, ..Launch::default() })
    }

    fn max_workgroups(&self) -> u32 {
        self.context.driver.limits.max_compute_workgroups_per_dimension
    }

    fn cover(&self, sizes: &[usize]) -> Result<Grids> {
        grid::cover(sizes, self.context.target.workgroup, self.max_workgroups())
    }

    /// Fails unless the function is of this kind. `call` names the way that it was started.
    fn expect(&self, kind: EntryKind, call: &str) -> Result<()> {
        let remedy = match self.program().entry_kinds().next() {
            own if own == Some(kind) => return Ok(()),
            Some(EntryKind::Run(1)) => "its index is a `u32`, so `run` it with one number",
            Some(EntryKind::Run(2)) => "its index is a `vec2u`, so `run` it with `[x, y]`",
            Some(EntryKind::Run(_)) => "its index is a `vec3u`, so `run` it with `[x, y, z]`",
            Some(EntryKind::Each) => {
                "it takes a handle in place of an index, so start it with `run_each`"
            }
            _ => "it is marked `@compute`, so `dispatch` it and do not `run` it",
        };
        Err(Error::usage(format!("`{}` cannot start with {call}: {remedy}", self.name())))
    }
}
