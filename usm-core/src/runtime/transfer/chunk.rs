//! One chunk of an upload: successive parts that travel together, usually in one staging buffer.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::blocks::{self, BLOCK_BYTES, BlockWrite};
use super::parts::UploadParts;
use crate::Result;
use crate::runtime::driver::Driver;
use crate::runtime::staging::{StagingBuffer, StagingMap};
use crate::runtime::storage::Storage;
use crate::runtime::work::{Task, Work};
use crate::units::{WordAddress, WordRange};

/// Adjacent words of the target, and the word of a chunk at which they start.
pub(super) struct ChunkExtent {
    pub target: WordRange,
    pub offset: usize,
}

/// Its words are packed in the order of their addresses, with no gaps.
pub(super) struct Chunk {
    pub parts: Range<usize>,
    pub extents: Vec<ChunkExtent>,
    pub words: usize,
}

impl Chunk {
    /// Cuts parts into chunks of at most `max_words`. A part that is larger is a chunk by itself.
    pub fn cut(parts: &impl UploadParts, max_words: usize) -> Vec<Self> {
        let mut chunks = Vec::new();
        let mut targets = Vec::new();
        let (mut first, mut words) = (0, 0);
        for part in 0..parts.count() {
            let earlier = targets.len();
            targets.extend(parts.extents(part));
            let own: usize = targets[earlier..].iter().map(|target| target.len() as usize).sum();
            if part > first && words + own > max_words {
                chunks.push(Self::new(first..part, &mut targets[..earlier]));
                targets.drain(..earlier);
                (first, words) = (part, 0);
            }
            words += own;
        }
        chunks.push(Self::new(first..parts.count(), &mut targets));
        chunks
    }

    /// Joins adjacent ranges, since each extent takes a copy, and each copy costs the device a barrier.
    fn new(parts: Range<usize>, targets: &mut [WordRange]) -> Self {
        targets.sort_unstable_by_key(|target| target.start);
        let mut chunk = Self { parts, extents: Vec::new(), words: 0 };
        for &mut target in targets {
            match chunk.extents.last_mut() {
                Some(last) if last.target.end == target.start => last.target.end = target.end,
                _ => chunk.extents.push(ChunkExtent { target, offset: chunk.words }),
            }
            chunk.words += target.len() as usize;
        }
        chunk
    }

    /// The word of the chunk that goes to `address`.
    pub fn offset_of(&self, address: WordAddress) -> usize {
        let after = self.extents.partition_point(|extent| extent.target.start <= address);
        let extent = &self.extents[after - 1];
        extent.offset + (address - extent.target.start) as usize
    }
}

/// A chunk's staging buffer, while threads fill it.
pub(super) struct MappedChunk<'a> {
    chunk: &'a Chunk,
    /// Declared before `staging`, since they must be dropped before it goes back to its pool.
    blocks: Vec<Mutex<wgpu::BufferViewMut>>,
    staging: StagingBuffer,
    written_parts: AtomicUsize,
}

impl<'a> MappedChunk<'a> {
    pub fn new(driver: &Driver, chunk: &'a Chunk, staging: StagingBuffer) -> Result<Self> {
        let bytes = 4 * chunk.words as u64;
        let block = |start: u64| {
            let range = start..bytes.min(start + BLOCK_BYTES as u64);
            staging.buffer.get_mapped_range_mut(range).map(Mutex::new).map_err(|_| driver.lost())
        };
        let blocks = (0..bytes).step_by(BLOCK_BYTES).map(block).collect::<Result<_>>()?;
        Ok(Self { chunk, blocks, staging, written_parts: 0.into() })
    }

    /// Has one of its parts written.
    pub fn write<P: UploadParts>(
        &self,
        parts: &P,
        part: usize,
        scratch: &mut P::Scratch,
    ) -> Result<()> {
        parts.write(part, scratch, &mut |address, words| {
            let first = self.chunk.offset_of(address);
            for BlockWrite { block, range, bytes } in blocks::split(first, words) {
                self.blocks[block].lock().slice(range).copy_from_slice(bytes);
            }
        })?;
        self.written_parts.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    /// The copies that take its words to `to`. `None` if a part has failed, and so left old words there.
    pub fn finish(self, driver: &Driver, to: &Storage) -> Result<Option<Work>> {
        let Self { chunk, blocks, staging, written_parts } = self;
        drop(blocks);
        if written_parts.into_inner() < chunk.parts.len() {
            return Ok(None);
        }
        staging.unmap(driver)?;
        let mut work = Work::default();
        for &ChunkExtent { target, offset } in &chunk.extents {
            work.copy_in(&staging.buffer, offset as u64, to, target);
        }
        let words = (staging.buffer.size() / 4) as u32;
        work.tasks.push(Task::Map(StagingMap { staging: Arc::new(staging), words }));
        Ok(Some(work))
    }
}
