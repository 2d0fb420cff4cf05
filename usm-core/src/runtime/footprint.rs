//! Deciding whether two short copies may share a dispatch.
//!
//! The barrier between two dispatches takes longer than a short copy does. So a batch joins successive
//! copies into one dispatch, where they run at the same time. That is right only if none of them writes
//! a word that another reads or writes. Copies to different fields of the same rows interleave, so
//! comparing their first and last words is not enough:
//!
//! ```text
//! word     0 1 2 3 4 5 6 7 8 9
//! one      a a . . a a . . a a      span 0..10, distance 4, reach 2
//! other    . . b . . . b . . .      span 2..7,  distance 4, reach 1
//! ```

use std::ops::Range;

/// The words that one side of a copy may touch: blocks of one length, evenly spaced.
#[derive(Clone)]
pub(crate) struct Footprint {
    /// From the start of the first block to the end of the last.
    pub span: Range<i64>,
    /// From the start of one block to that of the next.
    pub distance: i64,
    /// The length of a block.
    pub reach: i64,
}

impl Footprint {
    /// Whether the two are sure to share no word. It may say no for two that share none.
    pub fn is_disjoint_from(&self, other: &Self) -> bool {
        if self.span.end <= other.span.start || other.span.end <= self.span.start {
            return true;
        }
        if self.distance != other.distance || self.distance <= 0 {
            return false;
        }
        // With equal spacing, each of the other's blocks must fit in a gap between two of these.
        let offset = (other.span.start - self.span.start).rem_euclid(self.distance);
        self.reach <= offset && offset + other.reach <= self.distance
    }
}

/// A copy within one buffer, made by a kernel that can make several: one for each row of workgroups.
#[derive(Clone)]
pub(crate) struct ShortCopy {
    pub from: Footprint,
    pub to: Footprint,
}

impl ShortCopy {
    /// The number of copies that the kernel's uniforms have room for.
    pub const MAX_JOINED: usize = 16;
    /// The words that describe each copy, at the start of those uniforms.
    pub const WORDS: usize = 8;

    /// Whether the order of the two makes no difference.
    pub(super) fn commutes_with(&self, other: &Self) -> bool {
        self.to.is_disjoint_from(&other.to)
            && self.to.is_disjoint_from(&other.from)
            && self.from.is_disjoint_from(&other.to)
    }
}
