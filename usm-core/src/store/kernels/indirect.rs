//! From a count in a box to the grid of an indirect dispatch.

use super::movers;
use super::own_kernel::OwnKernel;
use crate::Result;
use crate::host::describe;
use crate::runtime::{GRID_WORDS, IndirectGrid, Work};
use crate::store::call::Call;
use crate::store::raw_box::RawBox;
use crate::store::selection::SelectedWords;

/// Adds to `work` what gives a later run of it a thread for each index below the selected `count`.
pub(in crate::store) fn grid_for_count(
    work: &mut Work,
    raw_box: &RawBox,
    count: &SelectedWords,
) -> Result<IndirectGrid> {
    let context = &raw_box.context;
    let grid = context.temporary(GRID_WORDS.into())?;
    movers::gather(work, raw_box, std::slice::from_ref(count), &grid)?;
    let mut call = Call::default();
    call.add_inline(
        describe::<u32>(),
        &[context.driver.limits.max_compute_workgroups_per_dimension],
    );
    call.add_words(&grid, GRID_WORDS);
    let source = &|| include_str!("indirect.wgsl").into();
    OwnKernel { name: "fold_count", constants: &[], source }.run(context, work, &call, 1)?;
    context.indirect_grid(work, &grid)
}
