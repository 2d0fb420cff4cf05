//! Uploading through staging buffers.
//!
//! Writing a value's words takes the host about as long as copying them takes the device, so the two
//! overlap. An upload is cut into *chunks* that each fit one staging buffer. Every core fills buffers of
//! its own, and they are submitted a few at a time while the next are being filled:
//!
//! ```text
//! core 0    fill 0 | fill 2 | fill 4 | fill 6
//! core 1    fill 1 | fill 3 | fill 5 | fill 7
//! device                    | copy 0 to 3     | copy 4 to 7
//! ```
//!
//! A chunk of up to [`MAX_INLINE_WORDS`] needs no staging buffer: it travels with the open batch.

use std::mem::take;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::prelude::*;

use super::parts::UploadParts;
use crate::runtime::context::Context;
use crate::runtime::staging::{StagingBuffer, StagingMap, TransferKind};
use crate::runtime::storage::Storage;
use crate::runtime::work::{MAX_INLINE_WORDS, Task, Work};
use crate::units::{WordAddress, WordRange};
use crate::{Error, Result};

/// An upload is not cut into chunks smaller than this, which would not be worth their overhead.
const MIN_CHUNK_WORDS: u64 = 128 << 10;
/// A larger upload aims at this many chunks for each thread.
const CHUNKS_PER_THREAD: u64 = 4;
/// Chunks are submitted this many at a time, since a submission costs as much as copying a megabyte.
const CHUNKS_PER_SUBMISSION: usize = 4;

/// Takes an address and the words that go there.
type ChunkSink<'a> = &'a mut dyn FnMut(WordAddress, &[u32]);

/// Adjacent words of the target, and the word of a chunk at which they start.
struct ChunkExtent {
    target: WordRange,
    offset: usize,
}

/// How the words of a chunk are packed: in the order of their addresses, with no gaps.
struct ChunkLayout {
    extents: Vec<ChunkExtent>,
    words: usize,
}

impl ChunkLayout {
    /// Joins adjacent ranges, since each extent takes a copy, and each copy costs the device a barrier.
    fn new(mut targets: Vec<WordRange>) -> Self {
        targets.sort_unstable_by_key(|target| target.start);
        let mut layout = Self { extents: Vec::new(), words: 0 };
        for target in targets {
            match layout.extents.last_mut() {
                Some(last) if last.target.end == target.start => last.target.end = target.end,
                _ => layout.extents.push(ChunkExtent { target, offset: layout.words }),
            }
            layout.words += target.len() as usize;
        }
        layout
    }

    /// The word of the chunk that goes to `address`.
    fn offset_of(&self, address: WordAddress) -> usize {
        let after = self.extents.partition_point(|extent| extent.target.start <= address);
        let extent = &self.extents[after - 1];
        extent.offset + (address - extent.target.start) as usize
    }
}

/// The copies of the chunks that are filled and not yet submitted.
#[derive(Default)]
struct FilledChunks {
    work: Work,
    count: usize,
}

/// One upload. Making it allocates the one staging buffer that it cannot do without, so it does not run
/// out of memory with a box half written.
pub(crate) struct Uploader<'a> {
    context: &'a Context,
    /// The size of each staging buffer.
    chunk_words: u32,
    /// That first buffer, until a chunk takes it.
    reserved: Mutex<Option<StagingBuffer>>,
    filled: Mutex<FilledChunks>,
    /// Held by the thread that is submitting. Others that find it taken go on filling.
    submitting: Mutex<()>,
}

impl<'a> Uploader<'a> {
    /// Prepares to send this many words in all.
    pub fn new(context: &'a Context, words: u64) -> Result<Self> {
        context.driver.check()?;
        let wanted = if words > MIN_CHUNK_WORDS {
            let chunks = CHUNKS_PER_THREAD * rayon::current_num_threads() as u64;
            (words / chunks).max(MIN_CHUNK_WORDS)
        } else {
            words
        };
        let max_words = context.staging.max_words.into();
        let chunk_words =
            wanted.next_power_of_two().clamp(MAX_INLINE_WORDS as u64, max_words) as u32;
        let reserved = if words > MAX_INLINE_WORDS as u64 {
            Some(context.staging_buffer(TransferKind::Upload, chunk_words)?)
        } else {
            None
        };
        Ok(Self {
            context,
            chunk_words,
            reserved: reserved.into(),
            filled: Mutex::default(),
            submitting: Mutex::default(),
        })
    }

    /// Sends adjacent words to `address` and on.
    pub fn send_words(&self, to: &Storage, address: WordAddress, words: &[u32]) -> Result<()> {
        let chunks: Vec<_> = words.chunks(self.chunk_words as usize).collect();
        self.for_each_chunk(chunks.len(), true, |chunk, _: &mut ()| {
            let words = chunks[chunk];
            let start = address + chunk as u32 * self.chunk_words;
            let layout = ChunkLayout::new(vec![WordRange::new(start, words.len() as u32)]);
            self.send_chunk(to, &layout, |sink| {
                sink(start, words);
                Ok(())
            })
        })
    }

    /// Has each part written, and sends its words.
    pub fn send_parts<P: UploadParts>(&self, to: &Storage, parts: &P) -> Result<()> {
        let chunks = self.group_into_chunks(parts);
        self.for_each_chunk(chunks.len(), parts.is_parallel(), |chunk, scratch: &mut P::Scratch| {
            let mut write = |sink: ChunkSink<'_>| {
                chunks[chunk].clone().try_for_each(|part| parts.write(part, scratch, sink))
            };
            let targets = chunks[chunk].clone().flat_map(|part| parts.extents(part));
            let layout = ChunkLayout::new(targets.collect());
            if layout.words <= self.chunk_words as usize {
                return self.send_chunk(to, &layout, write);
            }
            // This is one part that no staging buffer can hold, so its words are sent as they come.
            let mut result = Ok(());
            write(&mut |address, words| {
                if result.is_ok() {
                    result = self.send_words(to, address, words);
                }
            })?;
            result
        })
    }

    /// The parts of each chunk: as many successive ones as fit in a staging buffer, and at least one.
    fn group_into_chunks(&self, parts: &impl UploadParts) -> Vec<Range<usize>> {
        let mut chunks = Vec::<Range<usize>>::new();
        let mut words_in_last = 0;
        for part in 0..parts.count() {
            let words: usize = parts.extents(part).map(|extent| extent.len() as usize).sum();
            match chunks.last_mut() {
                Some(last) if words_in_last + words <= self.chunk_words as usize => {
                    last.end += 1;
                    words_in_last += words;
                }
                _ => {
                    chunks.push(part..part + 1);
                    words_in_last = words;
                }
            }
        }
        chunks
    }

    /// Calls `send` for each of `count` chunks, with the thread's own scratch memory, and submits them all.
    fn for_each_chunk<S: Default>(
        &self,
        count: usize,
        is_parallel: bool,
        send: impl Fn(usize, &mut S) -> Result<()> + Sync,
    ) -> Result<()> {
        let next = AtomicUsize::new(0);
        let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&chunk| chunk < count);
        let deferred = Mutex::new(Vec::new());
        if is_parallel && count > 1 {
            let threads = rayon::current_num_threads().min(count);
            (0..threads).into_par_iter().with_max_len(1).try_for_each(|_| {
                let mut scratch = S::default();
                while let Some(chunk) = claim() {
                    match send(chunk, &mut scratch) {
                        Ok(()) => {}
                        // There is no staging buffer for this thread, so it leaves its chunk and stops.
                        Err(Error::OutOfMemory { .. }) => {
                            deferred.lock().push(chunk);
                            break;
                        }
                        Err(error) => {
                            // The other threads stop at their next claim.
                            next.store(count, Ordering::Relaxed);
                            return Err(error);
                        }
                    }
                }
                Ok(())
            })?;
        }
        // What is left goes one chunk to a submission, so that a single staging buffer can serve for all.
        let mut scratch = S::default();
        for chunk in deferred.into_inner().into_iter().chain(std::iter::from_fn(claim)) {
            self.submit_filled()?;
            send(chunk, &mut scratch)?;
        }
        self.submit_filled()
    }

    /// Sends the words that `fill` gives its sink, which must be just those that `layout` lists.
    fn send_chunk(
        &self,
        to: &Storage,
        layout: &ChunkLayout,
        fill: impl FnOnce(ChunkSink<'_>) -> Result<()>,
    ) -> Result<()> {
        if layout.words <= MAX_INLINE_WORDS {
            self.send_inline(to, layout, fill)?;
        } else {
            self.send_staged(to, layout, fill)?;
        }
        self.context.counters.uploaded.fetch_add(4 * layout.words as u64, Ordering::Relaxed);
        Ok(())
    }

    fn send_inline(
        &self,
        to: &Storage,
        layout: &ChunkLayout,
        fill: impl FnOnce(ChunkSink<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut packed = vec![0; layout.words];
        fill(&mut |address, words| {
            packed[layout.offset_of(address)..][..words.len()].copy_from_slice(words);
        })?;
        let mut work = Work::default();
        for &ChunkExtent { target, offset } in &layout.extents {
            work.write(to, target.start, &packed[offset..][..target.len() as usize]);
        }
        self.context.push(work)
    }

    fn send_staged(
        &self,
        to: &Storage,
        layout: &ChunkLayout,
        fill: impl FnOnce(ChunkSink<'_>) -> Result<()>,
    ) -> Result<()> {
        let driver = &self.context.driver;
        let reserved = self.reserved.lock().take();
        let staging = match reserved {
            Some(staging) => staging,
            None => self.context.staging_buffer(TransferKind::Upload, self.chunk_words)?,
        };
        let mapped = staging.buffer.get_mapped_range_mut(..4 * layout.words as u64);
        let mut mapped = mapped.map_err(|_| driver.lost())?;
        fill(&mut |address, words| {
            let start = 4 * layout.offset_of(address);
            let bytes = bytemuck::cast_slice(words);
            mapped.slice(start..start + bytes.len()).copy_from_slice(bytes);
        })?;
        drop(mapped);
        staging.unmap(driver)?;

        let mut work = Work::default();
        for &ChunkExtent { target, offset } in &layout.extents {
            work.copy_in(&staging.buffer, offset as u64, to, target);
        }
        work.tasks
            .push(Task::Map(StagingMap { staging: Arc::new(staging), words: self.chunk_words }));
        self.add_filled(work)
    }

    /// Keeps the copies of one chunk to go with others, and submits them once there are enough.
    fn add_filled(&self, mut work: Work) -> Result<()> {
        let mut filled = self.filled.lock();
        filled.work.tasks.append(&mut work.tasks);
        filled.count += 1;
        let has_enough = filled.count >= CHUNKS_PER_SUBMISSION;
        drop(filled);
        if has_enough && let Some(_submitting) = self.submitting.try_lock() {
            self.submit_filled()?;
        }
        Ok(())
    }

    fn submit_filled(&self) -> Result<()> {
        let filled = take(&mut *self.filled.lock());
        if filled.count > 0 {
            self.context.submit(filled.work)?;
        }
        Ok(())
    }
}
