//! The view that a kernel's `reduce` stores to, and the work that follows the kernel's own run.

use super::call::Call;
use super::kernels::{Partials, movers};
use super::path_cache::TiledRows;
use super::raw_box::RawBox;
use super::raw_view::RawView;
use super::selection::SelectedWords;
use crate::Result;
use crate::compiler::Reduction;
use crate::runtime::{Context, Work};

pub(super) struct ReducedResults<'a> {
    raw_box: &'a RawBox,
    to: Vec<SelectedWords>,
    partials: Partials,
}

impl<'a> RawView<'a> {
    /// Prepares to store a result for each of the `tiled` rows.
    pub(super) async fn results_of(
        &self,
        context: &Context,
        reduction: Reduction,
        tiled: TiledRows,
    ) -> Result<ReducedResults<'a>> {
        let rows = tiled.results();
        context.owns(&self.raw_box.context)?;
        let selection = self.elements().await?;
        if selection.count != rows {
            let len = selection.count;
            return Err(
                self.error(format!("it has {len} elements, and there are {rows} rows to reduce"))
            );
        }
        let to = vec![SelectedWords::new(&selection, &(0..reduction.words().into()))];
        Ok(ReducedResults {
            raw_box: self.raw_box,
            to: self.prepare_store(&*self.resolve().await?, to).await?,
            partials: Partials::new(context, reduction, tiled)?,
        })
    }
}

impl ReducedResults<'_> {
    pub fn add_to<'c>(&'c self, call: &mut Call<'c>) {
        let Partials { reduction, storage, words, tiled, .. } = &self.partials;
        call.set_reduce(reduction.reduce, (storage, *words), tiled, self.raw_box);
    }

    /// Combines what the run has left, and stores it.
    pub fn finish(&self, work: &mut Work) -> Result<()> {
        let Self { raw_box, to, partials } = self;
        // The windows of a large box may be more than a kernel can bind beside the partial results.
        if let [to] = &to[..]
            && let Some(lattice) = to.as_lattice().filter(|_| raw_box.storage.windows.len() == 1)
        {
            return partials.combine(
                &raw_box.context,
                work,
                (&raw_box.storage, raw_box.tables.words),
                lattice,
            );
        }
        let packed = partials.packed_results();
        partials.combine(&raw_box.context, work, (&partials.storage, partials.words), packed)?;
        movers::scatter(work, raw_box, to, &partials.storage, packed.start)
    }
}
