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

/// No thread can start until the first request has arrived, so it is about this small.
const FIRST_REQUEST_WORDS: u64 = 1 << 20;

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

    fn take(&mut self, pages: usize) -> Range<usize> {
        let start = self.first_unrequested;
        let end = (start + pages).min(self.window_end()).min(self.pages.end);
        self.first_unrequested = end.max(start);
        start..self.first_unrequested
    }
}

pub(super) struct ReadAhead {
    columns: Vec<ColumnProgress>,
    /// The first request takes one part in this many of each window.
    first_parts: usize,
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
        let mut first_parts = (READ_AHEAD_WORDS.min(words) / FIRST_REQUEST_WORDS).max(1) as usize;
        // Threads that only copy one long column outrun the bus, and gain nothing by an early start.
        if columns.iter().any(|column| u64::from(column.len()) >= words - words / 16) {
            first_parts = first_parts.min(REFILLS_PER_WINDOW);
        }
        Self {
            first_parts,
            columns: columns.iter().filter(|column| !column.is_empty()).map(progress).collect(),
        }
    }

    /// The pages in which columns end, in order. Those are needed both first and last.
    pub fn last_pages(&self) -> Vec<usize> {
        let mut pages: Vec<_> = self.columns.iter().map(|column| column.pages.end - 1).collect();
        pages.sort_unstable();
        pages
    }

    /// Notes that a thread needs `page`, and returns whether it is time for a refill.
    pub fn note_needed(&mut self, page: usize) -> bool {
        let mut wants_refill = false;
        // The next column starts in a column's last page, so that page is needed long before its turn.
        let is_early = |it: &ColumnProgress| page + 1 == it.pages.end && page > it.needed_end;
        for column in self.columns.iter_mut().filter(|it| it.pages.contains(&page) && !is_early(it))
        {
            column.needed_end = column.needed_end.max(page + 1);
            column.first_unrequested = column.first_unrequested.max(column.needed_end);
            wants_refill |= column.wants_refill();
        }
        wants_refill
    }

    /// The pages of one refill of every column, in order. They count as requested from now on.
    pub fn take_refill(&mut self) -> Vec<usize> {
        self.take(REFILLS_PER_WINDOW)
    }

    /// The same for the download's first request.
    pub fn take_first(&mut self) -> Vec<usize> {
        self.take(self.first_parts)
    }

    fn take(&mut self, parts_of_window: usize) -> Vec<usize> {
        let mut pages = Vec::new();
        for column in &mut self.columns {
            pages.extend(column.take(column.window.div_ceil(parts_of_window)));
        }
        // Neighbouring columns may share a page.
        pages.sort_unstable();
        pages.dedup();
        pages
    }
}

#[cfg(test)]
mod tests {
    use super::{READ_AHEAD_WORDS, ReadAhead, WordRange};
    use crate::units::WordAddress;

    #[test]
    fn every_page_of_columns_that_share_pages_is_requested_before_it_is_needed() {
        let (len, shift) = (READ_AHEAD_WORDS as u32 + 12_345, 20);
        let columns = [0, 1, 2].map(|n| WordRange::new(WordAddress(n * len), len));
        let mut read_ahead = ReadAhead::new(&columns, 3 * len, shift);
        let mut requested = read_ahead.take_first();
        for row in (0..len).step_by(1 << 16) {
            for column in columns {
                let page = (column.start + row).index() >> shift;
                assert!(requested.contains(&page), "page {page}");
                if read_ahead.note_needed(page) {
                    requested.extend(read_ahead.take_refill());
                }
            }
        }
    }
}
