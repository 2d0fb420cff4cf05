//! The data of an upload, as the runtime sees it.

use crate::Result;
use crate::units::{WordAddress, WordRange};

/// Words that are produced on demand, in parts that can be written independently.
///
/// An upload first asks where each part's words go, to pack parts into staging buffers. Then it has each
/// part written once, straight into its buffer, so that the whole value is never copied on the host.
pub(crate) trait UploadParts: Sync {
    /// Working memory, which a thread reuses from one part to the next.
    type Scratch: Default;

    /// The number of parts.
    fn count(&self) -> usize;

    /// Whether parts may be written on several threads. If not, the caller's writes them in order.
    fn is_parallel(&self) -> bool;

    /// The addresses that a part fills. Those of different parts do not overlap.
    fn extents(&self, part: usize) -> impl Iterator<Item = WordRange>;

    /// Gives `sink` the words of a part, which must be just those of its extents, in any order.
    fn write(
        &self,
        part: usize,
        scratch: &mut Self::Scratch,
        sink: &mut dyn FnMut(WordAddress, &[u32]),
    ) -> Result<()>;
}

/// Words that exist already, and go to `start` and on.
pub(super) struct AdjacentWords<'a> {
    pub start: WordAddress,
    pub words: &'a [u32],
    /// The size of each part but the last.
    pub part_words: usize,
}

impl AdjacentWords<'_> {
    fn part(&self, part: usize) -> (WordAddress, &[u32]) {
        let first = part * self.part_words;
        let end = self.words.len().min(first + self.part_words);
        (self.start + first as u32, &self.words[first..end])
    }
}

impl UploadParts for AdjacentWords<'_> {
    type Scratch = ();

    fn count(&self) -> usize {
        self.words.len().div_ceil(self.part_words)
    }

    fn is_parallel(&self) -> bool {
        self.count() > 2
    }

    fn extents(&self, part: usize) -> impl Iterator<Item = WordRange> {
        let (start, words) = self.part(part);
        std::iter::once(WordRange::new(start, words.len() as u32))
    }

    fn write(
        &self,
        part: usize,
        (): &mut (),
        sink: &mut dyn FnMut(WordAddress, &[u32]),
    ) -> Result<()> {
        let (start, words) = self.part(part);
        sink(start, words);
        Ok(())
    }
}
