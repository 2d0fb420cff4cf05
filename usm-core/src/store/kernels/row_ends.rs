//! What is worked out from the running sums of the lengths of ragged rows.

use super::own_kernel::{BoundWords, OwnKernel};
use super::selection_kernel::SelectionKernel;
use crate::Result;
use crate::host::describe;
use crate::runtime::{Context, Storage, Work};
use crate::store::call::Call;
use crate::store::path_cache::RowEnds;
use crate::store::raw_box::RawBox;
use crate::store::selection::Selection;
use crate::units::WordAddress;

/// One workgroup takes this many rows in less time than two more dispatches take to start.
const MAX_ROWS_PER_THREAD: u32 = 8;

/// Writes to `headers` the start and the length of `rows` lists that end where `ends` says.
pub(in crate::store) fn write_list_headers(
    context: &Context,
    work: &mut Work,
    ends: &Storage,
    rows: u32,
    storage: &Storage,
    headers: WordAddress,
) -> Result<()> {
    let mut call = Call::default();
    call.add_inline(describe::<u32>(), &[headers.0]);
    call.add_words(ends, rows);
    call.add_words(storage, headers.0 + 2 * rows);
    kernel("write_list_headers").run(context, work, &call, rows)
}

/// Writes what follows the `ends`, with a table of first rows that has this many words.
pub(in crate::store) fn write_first_rows(
    context: &Context,
    work: &mut Work,
    ends: &RowEnds,
    table: u32,
) -> Result<()> {
    let mut call = Call::default();
    call.add_plain(&[ends.rows, table, ends.selected.is_some().into()]);
    call.add_words(&ends.storage, ends.words);
    call.also_writes = ends.selected.as_ref();
    kernel("first_rows").run(context, work, &call, table)
}

/// Fills the `ends` of the selected `rows` in one dispatch, if they are few. Says whether it did.
pub(in crate::store) fn try_find_few(
    work: &mut Work,
    raw_box: &RawBox,
    rows: &Selection,
    ends: &RowEnds,
    table: u32,
) -> Result<bool> {
    if rows.count > MAX_ROWS_PER_THREAD * raw_box.context.target.workgroup {
        return Ok(false);
    }
    let source = &[
        include_str!("few_row_ends.wgsl"),
        include_str!("row_ends.wgsl"),
        include_str!("workgroup_sum.wgsl"),
    ];
    let also_writes = ends.selected.as_ref();
    let mut kernel =
        SelectionKernel { source, also_writes, ..SelectionKernel::new("few_row_ends", rows) };
    kernel.args.operands = [table, also_writes.is_some().into()];
    kernel.run_on_words(work, raw_box, &ends.storage, ends.words, 1).map(|()| true)
}

/// Starts the table of a [reduction](crate::compiler::Tiling): each row's length, and then the number of its segments.
/// The table's last word takes the greatest of those. `lens` are the most elements of a short row and of a segment.
pub(in crate::store) fn count_segments(
    context: &Context,
    work: &mut Work,
    ends: &RowEnds,
    table: BoundWords<'_>,
    lens: [u32; 2],
) -> Result<()> {
    kernel("count_segments").run_on(
        context,
        work,
        &lens,
        &[(&ends.storage, ends.rows), table],
        ends.rows,
    )
}

/// Ends that table with the row of each segment, once those numbers have become running sums.
pub(in crate::store) fn find_segments(
    context: &Context,
    work: &mut Work,
    table: BoundWords<'_>,
    rows: u32,
    segments: u32,
) -> Result<()> {
    kernel("find_segments").run_on(context, work, &rows, &[table], segments)
}

fn kernel(name: &'static str) -> OwnKernel<'static> {
    OwnKernel { name, constants: &[], source: &|| include_str!("row_ends.wgsl").into() }
}
