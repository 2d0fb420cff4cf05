//! Uploading through staging buffers.
//!
//! Writing a value's words takes the host about as long as copying them takes the device, so the two
//! overlap. An upload is cut into [chunks](super::chunk) that each fit one staging buffer. Every column of
//! a chunk takes a copy, so chunks are large, and all cores work on one until its parts are taken:
//!
//! ```text
//!           chunk A           chunk B
//! core 0    part 0 | part 2 | part 4 | part 6
//! core 1    part 1 | part 3 | part 5 | part 7
//! device                    | copy A          | copy B
//! ```
//!
//! A chunk of up to [`MAX_INLINE_WORDS`] needs no staging buffer: it travels with the open batch.

use std::mem::take;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rayon::prelude::*;

use super::chunk::{Chunk, ChunkExtent, MappedChunk};
use super::parts::{ReadyWords, UploadParts};
use crate::runtime::context::Context;
use crate::runtime::staging::{StagingBuffer, TransferKind};
use crate::runtime::storage::Storage;
use crate::runtime::work::{MAX_INLINE_WORDS, Work};
use crate::units::WordAddress;
use crate::{Error, Result};

/// Chunks are submitted this many at a time, since a submission costs as much as copying a megabyte.
const CHUNKS_PER_SUBMISSION: usize = 2;
/// An upload of up to this many words is not worth a submission of its own, and joins the open batch.
const MAX_BATCHED_WORDS: u32 = 128 << 10;
/// One thread copies this many adjacent words at a time.
const MAX_PART_WORDS: u32 = 64 << 10;

/// Gives the storage that an upload goes to, which may have yet to be allocated.
type UploadTarget<'t> = &'t (dyn Fn() -> Result<&'t Storage> + Sync);

/// The copies of the chunks that are filled and not yet submitted.
#[derive(Default)]
struct FilledChunks {
    work: Work,
    count: usize,
}

/// How far the threads have come with a chunk that they share.
#[derive(Default)]
enum ChunkProgress<'a> {
    #[default]
    Unopened,
    /// Some of its parts have yet to be taken.
    Open {
        mapped: Arc<MappedChunk<'a>>,
        untaken_parts: usize,
    },
    Taken,
    /// It needs no staging buffer, or there was no memory for one. It is sent after the others.
    Deferred,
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
        let max_words = context.staging.max_words.into();
        let chunk_words =
            words.next_power_of_two().clamp(MAX_INLINE_WORDS as u64, max_words) as u32;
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

    /// Sends adjacent words to `start` and on.
    pub fn send_words(&self, to: &Storage, start: WordAddress, words: &[u32]) -> Result<()> {
        self.send_pieces(to, [(start, words)])
    }

    /// The same for several runs of words, which must not overlap.
    pub fn send_pieces<'w>(
        &self,
        to: &Storage,
        pieces: impl IntoIterator<Item = (WordAddress, &'w [u32])>,
    ) -> Result<()> {
        let part_words = self.chunk_words.min(MAX_PART_WORDS);
        let parts = pieces.into_iter().flat_map(|(start, words)| {
            let parts = words.chunks(part_words as usize).zip(0..);
            parts.map(move |(part, n)| (start + n * part_words, part))
        });
        self.send_parts(to, &ReadyWords(parts.collect()))
    }

    /// Has each part written, and sends its words.
    pub fn send_parts(&self, to: &Storage, parts: &impl UploadParts) -> Result<()> {
        self.send(&|| Ok(to), parts)
    }

    /// The same into a storage that `allocate` makes. One thread does that while others start to write.
    pub fn send_parts_to_new(
        &self,
        allocate: impl Fn() -> Result<Storage> + Sync,
        parts: &impl UploadParts,
    ) -> Result<Storage> {
        let storage = OnceLock::new();
        let to = || storage.get_or_init(&allocate).as_ref().map_err(Error::clone);
        self.send(&to, parts)?;
        to().cloned()
    }

    fn send<P: UploadParts>(&self, to: UploadTarget<'_>, parts: &P) -> Result<()> {
        let chunks = Chunk::cut(parts, self.chunk_words as usize);
        let left = if parts.is_parallel() {
            self.send_in_parallel(to, parts, &chunks)?
        } else {
            chunks.iter().collect()
        };
        // These go one to a submission, so that a single staging buffer can serve for all.
        let mut scratch = P::Scratch::default();
        for chunk in left {
            self.submit_filled()?;
            self.send_chunk(to, parts, chunk, &mut scratch)?;
        }
        if self.chunk_words <= MAX_BATCHED_WORDS {
            return self.context.push(take(&mut *self.filled.lock()).work);
        }
        self.submit_filled()
    }

    /// Sends chunks on every core, and returns those that were deferred.
    fn send_in_parallel<'c, P: UploadParts>(
        &self,
        to: UploadTarget<'_>,
        parts: &P,
        chunks: &'c [Chunk],
    ) -> Result<Vec<&'c Chunk>> {
        let progress: Vec<Mutex<ChunkProgress<'_>>> =
            chunks.iter().map(|_| Mutex::default()).collect();
        let send_part = |part: usize, scratch: &mut P::Scratch| {
            let n = chunks.partition_point(|chunk| chunk.parts.end <= part);
            let Some(mapped) = self.take_part(&chunks[n], &mut progress[n].lock())? else {
                return Ok(());
            };
            mapped.write(parts, part, scratch)?;
            // The last thread to let go of the chunk sends it.
            Arc::into_inner(mapped).map_or(Ok(()), |mapped| self.add_filled(to, &chunks[n], mapped))
        };
        let count = parts.count();
        let next = AtomicUsize::new(0);
        let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&part| part < count);
        let threads = rayon::current_num_threads().min(count);
        (0..threads).into_par_iter().with_max_len(1).try_for_each(|thread| {
            let mut scratch = P::Scratch::default();
            let target = if thread == 0 { to().map(drop) } else { Ok(()) };
            let sent = target.and_then(|()| {
                std::iter::from_fn(claim).try_for_each(|part| send_part(part, &mut scratch))
            });
            // After an error, the other threads stop at their next claim.
            next.store(count, Ordering::Relaxed);
            sent
        })?;
        let is_deferred = |n: &usize| matches!(*progress[*n].lock(), ChunkProgress::Deferred);
        Ok((0..chunks.len()).filter(is_deferred).map(|n| &chunks[n]).collect())
    }

    /// The memory to write one part of a chunk into, unless the chunk is deferred.
    fn take_part<'c>(
        &self,
        chunk: &'c Chunk,
        progress: &mut ChunkProgress<'c>,
    ) -> Result<Option<Arc<MappedChunk<'c>>>> {
        let (mapped, untaken_parts) = match std::mem::replace(progress, ChunkProgress::Deferred) {
            ChunkProgress::Open { mapped, untaken_parts } => (mapped, untaken_parts),
            ChunkProgress::Unopened if self.is_staged(chunk) => match self.map(chunk) {
                Err(Error::OutOfMemory { .. }) => return Ok(None),
                mapped => (Arc::new(mapped?), chunk.parts.len()),
            },
            _ => return Ok(None),
        };
        *progress = match untaken_parts - 1 {
            0 => ChunkProgress::Taken,
            untaken_parts => ChunkProgress::Open { mapped: mapped.clone(), untaken_parts },
        };
        Ok(Some(mapped))
    }

    /// Whether the chunk travels in one staging buffer.
    fn is_staged(&self, chunk: &Chunk) -> bool {
        (MAX_INLINE_WORDS + 1..=self.chunk_words as usize).contains(&chunk.words)
    }

    fn map<'c>(&self, chunk: &'c Chunk) -> Result<MappedChunk<'c>> {
        let reserved = self.reserved.lock().take();
        let staging = match reserved {
            Some(staging) => staging,
            None => self.context.staging_buffer(TransferKind::Upload, self.chunk_words)?,
        };
        MappedChunk::new(&self.context.driver, chunk, staging)
    }

    /// Sends a chunk of any size, on this thread.
    fn send_chunk<P: UploadParts>(
        &self,
        to: UploadTarget<'_>,
        parts: &P,
        chunk: &Chunk,
        scratch: &mut P::Scratch,
    ) -> Result<()> {
        if self.is_staged(chunk) {
            let mapped = self.map(chunk)?;
            chunk.parts.clone().try_for_each(|part| mapped.write(parts, part, scratch))?;
            return self.add_filled(to, chunk, mapped);
        }
        if chunk.words <= MAX_INLINE_WORDS {
            return self.send_inline(to, parts, chunk, scratch);
        }
        // This is one part that no staging buffer can hold, so its words are sent as they come.
        let (to, mut result) = (to()?, Ok(()));
        parts.write(chunk.parts.start, scratch, &mut |address, words| {
            if result.is_ok() {
                result = self.send_words(to, address, words);
            }
        })?;
        result
    }

    fn send_inline<P: UploadParts>(
        &self,
        to: UploadTarget<'_>,
        parts: &P,
        chunk: &Chunk,
        scratch: &mut P::Scratch,
    ) -> Result<()> {
        let mut packed = vec![0; chunk.words];
        for part in chunk.parts.clone() {
            parts.write(part, scratch, &mut |address, words| {
                packed[chunk.offset_of(address)..][..words.len()].copy_from_slice(words);
            })?;
        }
        let mut work = Work::default();
        for &ChunkExtent { target, offset } in &chunk.extents {
            work.write(to()?, target.start, &packed[offset..][..target.len() as usize]);
        }
        self.count_bytes(chunk);
        self.context.push(work)
    }

    /// Keeps the copies of one chunk to go with others, and submits them once there are enough.
    fn add_filled(
        &self,
        to: UploadTarget<'_>,
        chunk: &Chunk,
        mapped: MappedChunk<'_>,
    ) -> Result<()> {
        let Some(work) = mapped.finish(&self.context.driver, to()?)? else { return Ok(()) };
        self.count_bytes(chunk);
        let mut filled = self.filled.lock();
        filled.work.append(work);
        filled.count += 1;
        let has_enough = filled.count >= CHUNKS_PER_SUBMISSION;
        drop(filled);
        if has_enough && let Some(_submitting) = self.submitting.try_lock() {
            self.submit_filled()?;
        }
        Ok(())
    }

    fn count_bytes(&self, chunk: &Chunk) {
        self.context.counters.uploaded.fetch_add(4 * chunk.words as u64, Ordering::Relaxed);
    }

    fn submit_filled(&self) -> Result<()> {
        let filled = take(&mut *self.filled.lock());
        if filled.count > 0 {
            self.context.submit(filled.work)?;
        }
        Ok(())
    }
}
