//! Copying adjacent words from one storage to another.
//!
//! On a discrete GPU, `copy_buffer_to_buffer` uses a copy engine that is made for the bus, and takes up to
//! five times as long as a kernel does. So a long copy there is a kernel.

use super::own_kernel::OwnKernel;
use crate::Result;
use crate::compiler::Optimisations;
use crate::host::describe;
use crate::runtime::{Context, Storage, Work};
use crate::store::call::Call;
use crate::units::{WordAddress, WordRange};

/// A shorter copy gains less than the kernel costs to start.
const MIN_WORDS: u32 = 1 << 20;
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
    let threads = context.target.workgroup;
    for source in from.pieces(range) {
        let targets = WordRange::new(address + (source.start - range.start), source.len());
        for target in to.pieces(targets) {
            let (from, read_at) = from.window(source.start + (target.start - targets.start));
            let (to, write_at) = to.window(target.start);
            let mut call = Call::default();
            call.add_inline(describe::<[u32; 3]>(), &[read_at.0, write_at.0, target.len()]);
            call.add_words(&from, from.words);
            call.add_words(&to, to.words);
            let source = &|| include_str!("bulk_copy.wgsl").into();
            let count = target.len().div_ceil(WORDS_PER_THREAD).next_multiple_of(threads);
            OwnKernel { name: "bulk_copy", constants: &[], source }
                .run(context, work, &call, count)?;
        }
    }
    Ok(())
}
