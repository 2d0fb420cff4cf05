//! Where each field lies within one row of its type.
//!
//! A word of a row is either a *value*, which kernels may change, or *structure*: a link, a length,
//! or the tag of an enum that is not [plain](super::Ty::is_plain). A word is the same one of the two in
//! every variant of an enum, so that whole columns of values can be copied without looking at the tags.
//!
//! ```text
//! (u8, u16, bool, Vec<u8>, i8)
//!
//! word    0          1       2        3       4
//!         u8 . u16   bool    first    len     i8
//!         value      value   structure        value
//! ```

use std::ops::Range;

/// The layout of one row. Sizes are `u64` because a type may be too large for the device, which is
/// reported only when a plan is made for it.
#[derive(Debug, Default)]
pub(crate) struct RowLayout {
    /// 1 or 2 for a narrow scalar; otherwise whole words.
    pub bytes: u64,
    /// The byte offset of each field or variant.
    pub offsets: Vec<u64>,
    /// The words that are structure, as sorted ranges.
    pub structure: Vec<Range<u64>>,
    /// The values that may hold the tag of a plain enum with payloads, or of a plain `Option`, likewise.
    pub tags: Vec<Range<u64>>,
    pub niche: Option<Niche>,
}

/// A link that also serves as an enum's tag, which saves a word and a load in each node of a tree.
///
/// In the variant that has the link, the word holds a row number. In any other it holds the
/// complement of the tag, and so has its top bit set. No row has such a number, since the link
/// leads to rows of two words or more and addresses have 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Niche {
    /// The link's word in the row.
    pub word: u32,
    /// The variant that has the link.
    pub variant: u32,
}

impl Niche {
    /// The tag, given the contents of the link's word.
    #[inline]
    pub fn tag(self, word: u32) -> u32 {
        if word.cast_signed() < 0 { !word } else { self.variant }
    }
}

impl RowLayout {
    pub fn words(&self) -> u64 {
        self.bytes.div_ceil(4)
    }

    /// Whether several rows share a word.
    pub fn is_narrow(&self) -> bool {
        !self.bytes.is_multiple_of(4)
    }

    /// Whether two values can differ in a length or a variant.
    pub fn has_shape(&self) -> bool {
        !self.structure.is_empty() || !self.tags.is_empty()
    }

    /// The words that are not structure, in order.
    pub fn values(&self) -> Vec<Range<u64>> {
        let starts = std::iter::once(0).chain(self.structure.iter().map(|span| span.end));
        let ends = self.structure.iter().map(|span| span.start);
        let spans = starts.zip(ends.chain([self.words()]));
        spans.filter(|(a, b)| a < b).map(|(a, b)| a..b).collect()
    }
}
