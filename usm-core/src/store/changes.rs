//! Keeping a mirror's image in step with an upload, and finding the words that differ from it.

use parking_lot::Mutex;
use rayon::prelude::*;

use crate::Result;
use crate::runtime::UploadParts;
use crate::units::{WordAddress, WordRange};

/// A thread locks this many words of an image at a time, and notes at most one change among them.
const BLOCK_WORDS: usize = 4 << 10;
/// Each range takes a copy on the device, so past this many, the nearest are sent with what lies between.
const MAX_CHANGES: usize = 256;

/// The words of an image, while several threads write them.
pub(super) struct ImageBlocks<'a>(Vec<Mutex<&'a mut [u32]>>);

impl<'a> ImageBlocks<'a> {
    pub fn new(words: &'a mut [u32]) -> Self {
        Self(words.chunks_mut(BLOCK_WORDS).map(Mutex::new).collect())
    }

    /// Shows `visit` each block's share of `words`, with its address and the image's words there.
    fn for_each_block(
        &self,
        mut address: WordAddress,
        mut words: &[u32],
        mut visit: impl FnMut(WordAddress, &mut [u32], &[u32]),
    ) {
        while !words.is_empty() {
            let offset = address.index() % BLOCK_WORDS;
            let (new, rest) = words.split_at(words.len().min(BLOCK_WORDS - offset));
            let mut block = self.0[address.index() / BLOCK_WORDS].lock();
            visit(address, &mut block[offset..][..new.len()], new);
            (address, words) = (address + new.len() as u32, rest);
        }
    }

    /// Writes `parts` over the image, and returns ranges that cover what has changed, in order.
    pub fn overwrite<P: UploadParts>(&self, parts: &P) -> Result<Vec<WordRange>> {
        let changes = Mutex::new(Vec::new());
        let compare = |address: WordAddress, old: &mut [u32], new: &[u32]| {
            if old != new {
                let differs = |&n: &usize| old[n] != new[n];
                let first = (0..new.len()).find(differs).unwrap_or(0) as u32;
                let last = (0..new.len()).rfind(differs).unwrap_or(0) as u32;
                changes.lock().push(WordRange::new(address + first, last + 1 - first));
                old.copy_from_slice(new);
            }
        };
        let write = |scratch: &mut P::Scratch, part| {
            parts.write(part, scratch, &mut |at, words| self.for_each_block(at, words, compare))
        };
        if parts.is_parallel() {
            (0..parts.count()).into_par_iter().try_for_each_init(Default::default, write)?;
        } else {
            let mut scratch = Default::default();
            (0..parts.count()).try_for_each(|part| write(&mut scratch, part))?;
        }
        Ok(coarsened(changes.into_inner()))
    }
}

/// Joins the ranges across their smallest gaps, until there are few enough.
fn coarsened(mut ranges: Vec<WordRange>) -> Vec<WordRange> {
    WordRange::merge(&mut ranges);
    let mut gaps: Vec<u32> = ranges.windows(2).map(|pair| pair[1].start - pair[0].end).collect();
    if let Some(extra) = gaps.len().checked_sub(MAX_CHANGES) {
        let widest = *gaps.select_nth_unstable(extra).1;
        ranges.dedup_by(|next, last| {
            let joins = next.start - last.end <= widest;
            if joins {
                last.end = next.end;
            }
            joins
        });
    }
    ranges
}

/// An upload whose words go into an image too, if there is one.
pub(super) struct MirroredParts<'a, P> {
    pub parts: P,
    pub image: Option<ImageBlocks<'a>>,
}

impl<P: UploadParts> UploadParts for MirroredParts<'_, P> {
    type Scratch = P::Scratch;

    fn count(&self) -> usize {
        self.parts.count()
    }

    fn is_parallel(&self) -> bool {
        self.parts.is_parallel()
    }

    fn extents(&self, part: usize) -> impl Iterator<Item = WordRange> {
        self.parts.extents(part)
    }

    fn write(
        &self,
        part: usize,
        scratch: &mut Self::Scratch,
        sink: &mut dyn FnMut(WordAddress, &[u32]),
    ) -> Result<()> {
        let Some(image) = &self.image else { return self.parts.write(part, scratch, sink) };
        self.parts.write(part, scratch, &mut |address, words| {
            image.for_each_block(address, words, |_, old, new| old.copy_from_slice(new));
            sink(address, words);
        })
    }
}
