//! The units that positions are counted in, as types, so that one cannot pass for another.
//!
//! A box is one range of 32-bit words. Its tables have rows, and a row's parts lie at byte offsets:
//!
//! ```text
//! WordAddress(40)          the 41st word of a box
//! RowIndex(3)              the fourth row of a table
//! ByteOffset(6)            the third byte of a row's second word
//! ```
//!
//! Adding a plain number moves a position by that many of its own units, and subtracting two positions
//! gives such a number.

use std::ops::{Add, AddAssign, Sub};

macro_rules! positions {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub(crate) struct $name(pub u32);

        impl $name {
            pub const ZERO: Self = Self(0);
        }

        impl Add<u32> for $name {
            type Output = Self;

            #[inline(always)]
            fn add(self, distance: u32) -> Self {
                Self(self.0 + distance)
            }
        }

        impl AddAssign<u32> for $name {
            #[inline(always)]
            fn add_assign(&mut self, distance: u32) {
                self.0 += distance;
            }
        }

        impl Sub for $name {
            type Output = u32;

            #[inline(always)]
            fn sub(self, earlier: Self) -> u32 {
                self.0 - earlier.0
            }
        }
    )*};
}

positions! {
    /// The position of a 32-bit word in a box, or in other device memory.
    WordAddress,
    /// The position of a row in its table.
    RowIndex,
    /// The position of a byte in a row, or in a part of a row.
    ByteOffset,
}

impl WordAddress {
    /// For indexing a slice that holds the same words on the host.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Adds as a kernel does. A distance that goes backwards is a large one that wraps.
    #[inline(always)]
    pub fn wrapping_add(self, words: u32) -> Self {
        Self(self.0.wrapping_add(words))
    }
}

impl RowIndex {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl ByteOffset {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The word of the row that holds this byte.
    #[inline(always)]
    pub fn word(self) -> u32 {
        self.0 / 4
    }

    /// The byte's position in that word.
    #[inline(always)]
    pub fn byte_in_word(self) -> u32 {
        self.0 % 4
    }
}

/// Adjacent words, from `start` up to but not including `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct WordRange {
    pub start: WordAddress,
    pub end: WordAddress,
}

impl WordRange {
    pub fn new(start: WordAddress, len: u32) -> Self {
        Self { start, end: start + len }
    }

    /// The first `len` words.
    pub fn first(len: u32) -> Self {
        Self::new(WordAddress::ZERO, len)
    }

    pub fn len(self) -> u32 {
        self.end - self.start
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// For slicing the same words on the host.
    pub fn indices(self) -> std::ops::Range<usize> {
        self.start.index()..self.end.index()
    }

    /// Sorts `ranges`, and joins those that touch or overlap.
    pub fn merge(ranges: &mut Vec<Self>) {
        ranges.sort_unstable();
        ranges.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            if touches {
                last.end = last.end.max(next.end);
            }
            touches
        });
    }
}
