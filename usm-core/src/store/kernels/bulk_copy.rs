//! Copying adjacent words from one storage to another.
//!
//! On a discrete GPU, `copy_buffer_to_buffer` uses a copy engine that is made for the bus, and takes up to
//! five times as long as a kernel does. So a long copy there is a kernel.

use smallvec::SmallVec;

use super::own_kernel::OwnKernel;
use crate::Result;
use crate::compiler::Optimisations;
use crate::runtime::{Context, Storage, Work};
use crate::units::{WordAddress, WordRange};

/// A shorter copy gains less than the kernel costs to start.
const MIN_WORDS: u32 = 1 << 20;
const MAX_STORED_WORDS: usize = 31;
/// As `bulk_copy.wgsl` has it.
const WORDS_PER_THREAD: u32 = 4;

/// Copies `range` to `address` and on. The two storages must share no window.
pub(in crate::store) fn copy_words(
    context: &Context,
    work: &mut Work,
    from: &Storage,
    range: WordRange,
    to: &Storage,
    address: WordAddress,
) -> Result<()> {
    if range.len() < MIN_WORDS || !context.target.optimisations.contains(Optimisations::COPY_KERNEL)
    {
        work.copy(from, range, to, address);
        return Ok(());
    }
    run(context, work, (from, range), (to, address), None)
}

/// Stores some words. A few go by a kernel, since a copy between two dispatches ends their compute pass.
pub(in crate::store) fn store_words(
    context: &Context,
    work: &mut Work,
    to: &Storage,
    address: WordAddress,
    words: &[u32],
) -> Result<()> {
    let ((window, at), mut args) = (to.window(address), [0; 1 + MAX_STORED_WORDS]);
    if words.len() > MAX_STORED_WORDS || at.0 + words.len() as u32 > window.words {
        work.write(to, address, words);
        return Ok(());
    }
    args[0] = at.0;
    args[1..=words.len()].copy_from_slice(words);
    let source = &|| {
        "fn store_words(i: u32, args: Vec<u32>, data: Vec<u32>) { data[args[0] + i] = args[i + 1u]; }".into()
    };
    let kernel = OwnKernel { name: "store_words", constants: &[], source };
    kernel.run_on(context, work, &args, &[(&window, window.words)], words.len() as u32)
}

/// As [`copy_words`], unless the word `flag` is 0 by then.
pub(in crate::store) fn copy_words_if(
    context: &Context,
    work: &mut Work,
    from: (&Storage, WordRange),
    to: (&Storage, WordAddress),
    flag: (&Storage, WordAddress),
) -> Result<()> {
    run(context, work, from, to, Some(flag.0.window(flag.1)))
}

/// Gives each word of `range` its value from the first of two copies, if it still has that of the second.
pub(in crate::store) fn undo_words(
    context: &Context,
    work: &mut Work,
    [before, after]: [(&Storage, WordAddress); 2],
    storage: &Storage,
    range: WordRange,
) -> Result<()> {
    let kernel = OwnKernel { name: "undo", constants: &[], source: &source };
    for (windows, len) in pieces([before, after, (storage, range.start)], range.len()) {
        let starts = windows.each_ref().map(|(_, at)| at.0);
        let storages = windows.each_ref().map(|(window, _)| (window, window.words));
        kernel.run_on(context, work, &starts, &storages, len)?;
    }
    Ok(())
}

fn source() -> String {
    include_str!("bulk_copy.wgsl").into()
}

/// Splits `len` words from each of these `starts` wherever a window of any ends. Each piece has a window and an
/// address for each start, and its length.
fn pieces<const N: usize>(
    starts: [(&Storage, WordAddress); N],
    len: u32,
) -> impl Iterator<Item = ([(Storage, WordAddress); N], u32)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let windows =
            (done < len).then(|| starts.map(|(storage, at)| storage.window(at + done)))?;
        let piece =
            windows.iter().map(|(window, at)| window.words - at.0).fold(len - done, u32::min);
        done += piece;
        Some((windows, piece))
    })
}

fn run(
    context: &Context,
    work: &mut Work,
    (from, range): (&Storage, WordRange),
    to: (&Storage, WordAddress),
    flag: Option<(Storage, WordAddress)>,
) -> Result<()> {
    let name = if flag.is_some() { "bulk_copy_if" } else { "bulk_copy" };
    let kernel = OwnKernel { name, constants: &[], source: &source };
    for ([(from, read_at), (to, write_at)], len) in pieces([(from, range.start), to], range.len()) {
        let span = [read_at.0, write_at.0, len, flag.as_ref().map_or(0, |flag| flag.1.0)];
        let storages = [&from, &to].into_iter().chain(flag.as_ref().map(|flag| &flag.0));
        let storages: SmallVec<[_; 3]> = storages.map(|storage| (storage, storage.words)).collect();
        let count = len.div_ceil(WORDS_PER_THREAD).next_multiple_of(context.target.workgroup);
        kernel.run_on(context, work, &span, &storages, count)?;
    }
    Ok(())
}
