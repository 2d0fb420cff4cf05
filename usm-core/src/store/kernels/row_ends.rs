//! What is worked out from the running sums of the lengths of ragged rows.

use super::own_kernel::OwnKernel;
use crate::Result;
use crate::host::describe;
use crate::runtime::{Context, Storage, Work};
use crate::store::call::Call;
use crate::store::path_cache::RowEnds;
use crate::units::WordAddress;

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
    run("write_list_headers", context, work, &call, rows)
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
    run("first_rows", context, work, &call, table)
}

fn run(
    name: &'static str,
    context: &Context,
    work: &mut Work,
    call: &Call<'_>,
    threads: u32,
) -> Result<()> {
    let source = &|| include_str!("row_ends.wgsl").into();
    OwnKernel { name, constants: &[], source }.run(context, work, call, threads)
}
