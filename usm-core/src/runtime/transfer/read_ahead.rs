//! Choosing the pages of a download to fetch before a thread needs them.
//!
//! A download's words are not read from first to last. They form *columns*, each of which is read in
//! order, and all at about the same pace. So each column keeps a window of pages requested past the
//! furthest that has been needed, in proportion to its length:
//!
//! ```text
//! pages of a column    0  1  2  3  4  5  6  7  8  9
//!                      needed | requested | unrequested
//!                             |<---- window --->|
//! ```
//!
//! A submission is too costly to make for each page, so windows are refilled a fraction at a time.

use std::ops::Range;

use crate::units::WordRange;

/// The total size of the windows of all columns.
pub(super) const READ_AHEAD_WORDS: u64 = 32 << 20;
/// The number of submissions that fill a window from empty.
pub(super) const REFILLS_PER_WINDOW: usize = 5;

/// The progress through one column. All its numbers count pages.
struct ColumnProgress {
    pages: Range<usize>,
    /// The page after the furthest that has been needed.
    needed_end: usize,
    first_unrequested: usize,
    window: usize,
}

impl ColumnProgress {
    fn pages_per_refill(&self) -> usize {
        self.window.div_ceil(REFILLS_PER_WINDOW)
    }

    fn window_end(&self) -> usize {
        self.needed_end + self.window
    }

    /// Whether pages are left, and the window has room for a whole refill.
    fn wants_refill(&self) -> bool {
        self.first_unrequested < self.pages.end
            && self.first_unrequested + self.pages_per_refill() <= self.window_end()
    }

    fn take_refill(&mut self) -> Range<usize> {
        let start = self.first_unrequested;
        let end = (start + self.pages_per_refill()).min(self.window_end()).min(self.pages.end);
        self.first_unrequested = end.max(start);
        start..self.first_unrequested
    }
}

pub(super) struct ReadAhead {
    columns: Vec<ColumnProgress>,
}

impl ReadAhead {
    /// For a download of this many `words`, in pages of `1 << shift`.
    pub fn new(columns: &[WordRange], words: u32, shift: u32) -> Self {
        let words = u64::from(words);
        let progress = |column: &WordRange| {
            let first = column.start.index() >> shift;
            let last = (column.end.index() - 1) >> shift;
            let share = READ_AHEAD_WORDS.min(words) * u64::from(column.len()) / words;
            ColumnProgress {
                pages: first..last + 1,
                needed_end: first,
                first_unrequested: first,
                window: (share >> shift) as usize + 2,
            }
        };
        Self { columns: columns.iter().filter(|column| !column.is_empty()).map(progress).collect() }
    }

    /// Notes that a thread needs `page`, and returns whether it is time for a refill.
    pub fn note_needed(&mut self, page: usize) -> bool {
        let mut wants_refill = false;
        for column in self.columns.iter_mut().filter(|column| column.pages.contains(&page)) {
            column.needed_end = column.needed_end.max(page + 1);
            column.first_unrequested = column.first_unrequested.max(column.needed_end);
            wants_refill |= column.wants_refill();
        }
        wants_refill
    }

    /// The pages of one refill of every column, in order. They count as requested from now on.
    pub fn take_refill(&mut self) -> Vec<usize> {
        let mut pages = Vec::new();
        for column in &mut self.columns {
            pages.extend(column.take_refill());
        }
        // Neighbouring columns may share a page.
        pages.sort_unstable();
        pages.dedup();
        pages
    }
}
