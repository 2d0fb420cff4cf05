//! What is worked out from the running sums of the lengths of ragged rows.

use super::own_kernel::OwnKernel;
use crate::Result;
use crate::host::describe;
use crate::runtime::{Context, Storage, Work};
use crate::store::call::Call;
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

/// Writes, after the `ends` of `rows` ragged rows that hold `total` elements, the row in which each block of
/// `1 << shift` elements starts, and then the last row that is not empty.
pub(in crate::store) fn write_first_rows(
    context: &Context,
    work: &mut Work,
    ends: &Storage,
    [rows, total, shift]: [u32; 3],
) -> Result<()> {
    let Some(last) = total.checked_sub(1) else { return Ok(()) };
    let mut call = Call::default();
    call.add_inline(describe::<[u32; 3]>(), &[rows, total, shift]);
    call.add_words(ends, ends.words);
    run("first_rows", context, work, &call, (last >> shift) + 2)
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
