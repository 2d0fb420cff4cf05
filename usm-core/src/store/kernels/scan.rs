//! Running sums on the device.
//!
//! No workgroup may wait for another, so the scan has levels. Going up, each thread adds a block of
//! numbers; the sums of the blocks are the next level. Going down, each thread turns its block into
//! running sums, starting from the level above. With blocks of 2:
//!
//! ```text
//! level 0     1 2 3 4       up      1 2 3 4       down     1 3 6 10
//! level 1                            3   7                  3   10
//! level 2                             10                     10
//! ```

use super::own_kernel::OwnKernel;
use crate::Result;
use crate::host::describe;
use crate::runtime::{Context, Storage, Work};
use crate::store::call::Call;
use crate::units::{WordAddress, WordRange};

const BLOCK: u32 = 32;

/// The length of each level of a scan of `len` numbers, down to the one word of their total.
fn level_lens(len: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(len), |&len| (len > 1).then(|| len.div_ceil(BLOCK)))
}

/// The words that a scan of `len` numbers needs, themselves included.
pub(in crate::store) fn words_for(len: u32) -> u64 {
    level_lens(len).map(u64::from).sum()
}

/// Turns the first `len` words of `storage` into their running sums, and leaves their total in the last
/// of the words that it needs.
pub(in crate::store) fn running_sums(
    context: &Context,
    work: &mut Work,
    storage: &Storage,
    len: u32,
) -> Result<()> {
    let mut levels = Vec::new();
    let mut start = WordAddress::ZERO;
    for len in level_lens(len).filter(|&len| len > 1) {
        levels.push(WordRange::new(start, len));
        start += len;
    }
    let up = levels.iter().map(|level| ("add_blocks", level));
    let down = levels.iter().rev().map(|level| ("spread_blocks", level));
    for (name, level) in up.chain(down) {
        let mut call = Call::default();
        call.add_inline(describe::<[u32; 3]>(), &[level.start.0, level.len(), level.end.0]);
        call.add_words(storage, storage.words);
        run(name, context, work, &call, level.len().div_ceil(BLOCK))?;
    }
    Ok(())
}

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
    let source = &|| concat!(include_str!("scan.wgsl"), include_str!("first_rows.wgsl")).into();
    OwnKernel { name, constants: &[("BLOCK", BLOCK)], source }.run(context, work, call, threads)
}
