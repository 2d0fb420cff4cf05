//! The view that a kernel's `reduce` stores to, and the work that follows the kernel's own run.

use super::call::Call;
use super::kernels::{Partials, movers};
use super::raw_box::RawBox;
use super::raw_view::RawView;
use super::selection::SelectedWords;
use crate::Result;
use crate::compiler::Reduction;
use crate::runtime::{Context, Storage, Work};

pub(super) struct ReducedResults<'a> {
    raw_box: &'a RawBox,
    to: Vec<SelectedWords>,
    partials: Partials,
}

impl<'a> RawView<'a> {
    /// Prepares to store a result for each of these `rows`, which hold this many `elements` in all.
    pub(super) async fn results_of(
        &self,
        context: &Context,
        reduction: Reduction,
        rows: u32,
        elements: u32,
    ) -> Result<ReducedResults<'a>> {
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
            partials: Partials::new(context, reduction, rows, elements)?,
        })
    }
}

impl ReducedResults<'_> {
    pub fn add_to<'c>(&'c self, call: &mut Call<'c>) {
        let Partials { reduction, storage, words, .. } = &self.partials;
        call.set_reduce(reduction.reduce, storage, *words, self.raw_box);
    }

    /// Combines what the run has left, and stores it. `ends` is that of ragged rows.
    pub fn finish(&self, work: &mut Work, ends: Option<&Storage>) -> Result<()> {
        let start = self.partials.combine(&self.raw_box.context, work, ends)?;
        movers::scatter(work, self.raw_box, &self.to, &self.partials.storage, start)
    }
}
