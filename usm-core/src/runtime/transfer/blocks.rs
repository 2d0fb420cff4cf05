//! How threads share mapped memory: it is cut into blocks, and a thread locks the one that it writes.

use std::ops::Range;

/// It divides the size of a window, and of any larger staging buffer.
const BLOCK_WORDS: usize = 16 << 10;
pub(super) const BLOCK_BYTES: usize = 4 * BLOCK_WORDS;

/// The share of a write that falls in one block.
pub(super) struct BlockWrite<'a> {
    pub block: usize,
    /// Where in the block `bytes` go.
    pub range: Range<usize>,
    pub bytes: &'a [u8],
}

/// Splits a write of `words`, from word `first` of the memory on, where blocks end.
pub(super) fn split(mut first: usize, mut words: &[u32]) -> impl Iterator<Item = BlockWrite<'_>> {
    std::iter::from_fn(move || {
        let (block, offset) = (first / BLOCK_WORDS, first % BLOCK_WORDS);
        let in_block = words.split_off(..words.len().min(BLOCK_WORDS - offset))?;
        first += in_block.len();
        let range = 4 * offset..4 * (offset + in_block.len());
        (!range.is_empty()).then(|| BlockWrite {
            block,
            range,
            bytes: bytemuck::cast_slice(in_block),
        })
    })
}
