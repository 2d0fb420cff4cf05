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

/// Words that exist already, as parts that each have an address.
pub(super) struct ReadyWords<'a>(pub Vec<(WordAddress, &'a [u32])>);

impl UploadParts for ReadyWords<'_> {
    type Scratch = ();

    fn count(&self) -> usize {
        self.0.len()
    }

    fn is_parallel(&self) -> bool {
        self.count() > 2
    }

    fn extents(&self, part: usize) -> impl Iterator<Item = WordRange> {
        let (start, words) = self.0[part];
        std::iter::once(WordRange::new(start, words.len() as u32))
    }

    fn write(
        &self,
        part: usize,
        (): &mut (),
        sink: &mut dyn FnMut(WordAddress, &[u32]),
    ) -> Result<()> {
        let (start, words) = self.0[part];
        sink(start, words);
        Ok(())
    }
}
