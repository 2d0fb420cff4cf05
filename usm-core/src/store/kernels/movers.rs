//! Moving the selected words of a box.
//!
//! Words that lie packed in the box already are moved by a plain copy. Others are gathered into a
//! temporary buffer, or scattered from one, by the kernels of `movers.wgsl`.

use std::sync::atomic::Ordering;

use super::bulk_copy::copy_words;
use super::own_kernel::OwnKernel;
use super::selection_kernel::SelectionKernel;
use crate::Result;
use crate::host::describe;
use crate::runtime::{Download, Fetch, MAX_INLINE_WORDS, ShortCopy, Storage, Uploader, Work};
use crate::store::call::Call;
use crate::store::raw_box::RawBox;
use crate::store::selection::{Lattice, SelectedWords, packed_len};
use crate::units::{WordAddress, WordRange};

/// The most words in a copy that may share a dispatch with others.
const MAX_SHORT_COPY: u64 = 64 << 10;

fn kernel<'a>(name: &'static str, selected: &'a SelectedWords) -> SelectionKernel<'a> {
    let mut kernel = SelectionKernel::new(name, &selected.selection);
    kernel.bytes = selected.bytes().min(4);
    kernel.args.word = selected.words.start;
    kernel.args.width = selected.width();
    kernel
}

fn scatter_kernel(selected: &SelectedWords) -> SelectionKernel<'_> {
    kernel(if selected.is_narrow() { "scatter_narrow" } else { "scatter" }, selected)
}

/// Those that are not empty, each with where it lies when all are packed from `start` on.
fn packed_ranges(
    selected: &[SelectedWords],
    mut start: WordAddress,
) -> impl Iterator<Item = (&SelectedWords, WordRange)> {
    selected.iter().filter(|selected| selected.packed_len() > 0).map(move |selected| {
        let range = WordRange::new(start, selected.packed_len() as u32);
        start = range.end;
        (selected, range)
    })
}

/// Runs a kernel once for each window of its packed words, so that they take only one binding.
fn run_by_windows(
    work: &mut Work,
    raw_box: &RawBox,
    mut kernel: SelectionKernel<'_>,
    packed: &Storage,
    range: WordRange,
) -> Result<()> {
    for piece in packed.pieces(range) {
        let (window, offset) = packed.window(piece.start);
        kernel.args.skip = piece.start - range.start;
        kernel.args.offset = offset.0;
        kernel.run(work, raw_box, &window, piece.len())?;
    }
    Ok(())
}

/// Packs the selected words at the start of `packed`.
pub(in crate::store) fn gather(
    work: &mut Work,
    raw_box: &RawBox,
    selected: &[SelectedWords],
    packed: &Storage,
) -> Result<()> {
    for (selected, range) in packed_ranges(selected, WordAddress::ZERO) {
        match selected.as_range() {
            Some(from) => {
                copy_words(&raw_box.context, work, &raw_box.storage, from, packed, range.start)?
            }
            None => run_by_windows(work, raw_box, kernel("gather", selected), packed, range)?,
        }
    }
    Ok(())
}

/// The reverse of [`gather`], from the words of `packed` that begin at `start`.
pub(in crate::store) fn scatter(
    work: &mut Work,
    raw_box: &RawBox,
    selected: &[SelectedWords],
    packed: &Storage,
    start: WordAddress,
) -> Result<()> {
    for (selected, range) in packed_ranges(selected, start) {
        match selected.as_range() {
            Some(to) => {
                copy_words(&raw_box.context, work, packed, range, &raw_box.storage, to.start)?
            }
            None => run_by_windows(work, raw_box, scatter_kernel(selected), packed, range)?,
        }
    }
    Ok(())
}

/// Sets the words of each part to the two of `pattern`, by turns.
pub(in crate::store) fn fill(
    work: &mut Work,
    raw_box: &RawBox,
    selected: &SelectedWords,
    pattern: [u32; 2],
) -> Result<()> {
    if let Some(range) = selected.as_range()
        && pattern == [0, 0]
        // A clear ends the compute pass, which costs more than a short dispatch does.
        && u64::from(range.len()) > MAX_SHORT_COPY
    {
        work.clear(&raw_box.storage, range);
        return Ok(());
    }
    let len = selected.packed_len();
    raw_box.context.sizes.value.check(4 * len, || "the view selects too much".into())?;
    let mut kernel = scatter_kernel(selected);
    kernel.mode = 1;
    kernel.args.operands = pattern;
    kernel.run_on_box(work, raw_box, raw_box, len as u32)
}

/// Copies selected words to others of the same sizes, as if it read them all first.
pub(in crate::store) fn copy(
    work: &mut Work,
    source: &RawBox,
    from: &[SelectedWords],
    target: &RawBox,
    to: &[SelectedWords],
) -> Result<()> {
    if let ([from], [to]) = (from, to)
        && try_copy_directly(work, source, from, target, to)?
    {
        return Ok(());
    }
    let packed = target.context.temporary(packed_len(from))?;
    gather(work, source, from, &packed)?;
    scatter(work, target, to, &packed, WordAddress::ZERO)
}

/// Copies with no temporary buffer, if the target is evenly spaced and cannot overlap the source. Says
/// whether it did.
fn try_copy_directly(
    work: &mut Work,
    source: &RawBox,
    from: &SelectedWords,
    target: &RawBox,
    to: &SelectedWords,
) -> Result<bool> {
    let Some(to_lattice) = to.as_lattice() else { return Ok(false) };
    if std::ptr::eq(source, target) {
        let Some((read, written)) = from.footprint().zip(to.footprint()) else { return Ok(false) };
        if !read.is_disjoint_from(&written) {
            return Ok(false);
        }
        if let Some(from_lattice) = from.as_lattice()
            && to.packed_len() <= MAX_SHORT_COPY
        {
            let copy = ShortCopy { from: read, to: written };
            short_copy(work, target, [from_lattice, to_lattice], to, copy)?;
            return Ok(true);
        }
    } else if let Some((from, to)) = from.as_range().zip(to.as_range()) {
        copy_words(&target.context, work, &source.storage, from, &target.storage, to.start)?;
        return Ok(true);
    } else if source.storage.windows.len() > 1 || target.storage.windows.len() > 1 {
        // The windows of two boxes may be more than a kernel can bind.
        return Ok(false);
    }
    let mut kernel = kernel("copy", from);
    kernel.args.offset = to_lattice.start.0;
    kernel.args.operands = [to_lattice.distance, to_lattice.pitch];
    kernel.run_on_box(work, source, target, to.packed_len() as u32)?;
    Ok(true)
}

/// A copy from the first lattice to the second, which the batch may join to the copies around it.
fn short_copy(
    work: &mut Work,
    raw_box: &RawBox,
    lattices: [Lattice; 2],
    to: &SelectedWords,
    copy: ShortCopy,
) -> Result<()> {
    const WORDS: usize = ShortCopy::MAX_JOINED * ShortCopy::WORDS;
    let len = to.packed_len() as u32;
    let lattices = lattices.map(|Lattice { start, distance, pitch }| [start.0, distance, pitch]);
    let mut copies = [0; WORDS];
    copies[..6].copy_from_slice(lattices.as_flattened());
    copies[6..ShortCopy::WORDS].copy_from_slice(&[to.width(), len]);

    let mut call = Call::default();
    call.add_inline(describe::<[u32; WORDS]>(), &copies);
    call.add_words(&raw_box.storage, raw_box.tables.words);
    call.short_copy = Some(copy);
    let source = &|| include_str!("short_copies.wgsl").into();
    let workgroups = len.div_ceil(raw_box.context.target.workgroup);
    OwnKernel { name: "short_copies", constants: &[], source }.run(
        &raw_box.context,
        work,
        &call,
        workgroups,
    )
}

/// Uploads packed words to the selected ones.
pub(in crate::store) fn upload(
    raw_box: &RawBox,
    selected: &[SelectedWords],
    words: &[u32],
) -> Result<()> {
    let context = &raw_box.context;
    let uploader = Uploader::new(context, words.len() as u64)?;
    if let [only] = selected
        && let Some(to) = only.as_range()
    {
        return uploader.send_words(&raw_box.storage, to.start, words);
    }
    let mut work = Work::default();
    let packed = context.temporary(words.len() as u64)?;
    if words.len() <= MAX_INLINE_WORDS {
        // A small temporary is shared, so it must be written in the same `Work` that reads it.
        work.write(&packed, WordAddress::ZERO, words);
        context.counters.uploaded.fetch_add(4 * words.len() as u64, Ordering::Relaxed);
    } else {
        uploader.send_words(&packed, WordAddress::ZERO, words)?;
    }
    scatter(&mut work, raw_box, selected, &packed, WordAddress::ZERO)?;
    context.push(work)
}

/// Starts to download the selected words, packed.
pub(in crate::store) fn download(
    raw_box: &RawBox,
    selected: &[SelectedWords],
    fetch: Fetch,
) -> Result<Download> {
    let context = &raw_box.context;
    let len = packed_len(selected);
    let mut work = Work::default();
    let ranges = selected.iter().map(SelectedWords::as_range).collect::<Option<Vec<_>>>();
    if let Some(ranges) = ranges.filter(|_| len <= u64::from(u32::MAX)) {
        return Download::of_ranges(context, work, &raw_box.storage, ranges, fetch);
    }
    let packed = context.temporary(len)?;
    gather(&mut work, raw_box, selected, &packed)?;
    Download::of_ranges(context, work, &packed, vec![WordRange::first(len as u32)], fetch)
}
