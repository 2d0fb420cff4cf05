//! From a count on the device to the grid of an indirect dispatch.

use super::own_kernel::OwnKernel;
use crate::Result;
use crate::host::describe;
use crate::runtime::{Context, GRID_WORDS, IndirectGrid, Storage, Work};
use crate::store::call::Call;

/// Adds to `work` what gives a later run of it a thread for each index below a count, which `copy_count` puts
/// at the start of a storage.
pub(in crate::store) fn grid_for_count(
    context: &Context,
    work: &mut Work,
    copy_count: impl FnOnce(&mut Work, &Storage) -> Result<()>,
) -> Result<IndirectGrid> {
    let grid = context.temporary(GRID_WORDS.into())?;
    copy_count(work, &grid)?;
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
