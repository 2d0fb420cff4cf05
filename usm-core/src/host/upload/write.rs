//! The second pass: turning one job into whole rows, in scratch memory that stays in the cache.
//!
//! The walk meets lists in the order in which the count did, so the next list of a segment always
//! goes in that segment's next rows. Each segment therefore needs only a cursor. The scratch holds
//! the job's *runs* of rows back to back, and a cursor jumps to its next run where another job
//! fills a hole:
//!
//! ```text
//! scratch    | the job's elements | segment 1, before a hole | segment 1, after it | segment 2 |
//! ```
#![allow(unsafe_code)]

use super::state::{
    CountedValue, JobId, MAX_UNALIGNED_LEN, RowPlacement, RowRun, SegmentCursor, SharedListKey,
    Writer, alignment,
};
use crate::Result;
use crate::host::prefetch::{PREFETCH_DISTANCE, prefetch_beyond};
use crate::host::{DeviceDeep, PartError, PartResult};
use crate::schema::{PartLayout, PerSegment, Segment, TypeKind};
use crate::units::RowIndex;

/// Memory that one thread reuses from job to job.
#[derive(Default)]
pub(crate) struct Scratch {
    words: Vec<u32>,
    cursors: PerSegment<SegmentCursor>,
}

impl SegmentCursor {
    fn without_run(layout: &'static PartLayout) -> Self {
        Self { layout, row: RowIndex::ZERO, end: RowIndex::ZERO, byte: 0, run: 0 }
    }
}

impl CountedValue<'_> {
    /// Writes one job, and gives `sink` each run that it fills: the segment, the first row, and the
    /// whole rows.
    pub fn write(
        &self,
        id: JobId,
        scratch: &mut Scratch,
        mut sink: impl FnMut(&Segment, RowIndex, &[u32]),
    ) -> Result<()> {
        let job = &self.jobs[id];
        let runs = self.runs(id);
        let segments = &self.plan.segments;
        let own = &segments[job.segment];
        let own_bytes = job.items.len * own.layout.bytes as usize;
        if job.items.is_plain {
            // SAFETY: the bytes of a `PLAIN` type are all initialised, and are its row.
            let bytes = unsafe { std::slice::from_raw_parts(job.items.start, own_bytes) };
            // If they are whole, aligned words, they need no copy.
            if let Ok(words @ [_, ..]) = bytemuck::try_cast_slice(bytes) {
                sink(own, runs[0].first, words);
                return Ok(());
            }
        }
        let words = self.prepare_scratch(&runs, scratch);
        let mut writer = Writer {
            counted: self,
            id,
            bytes: bytemuck::cast_slice_mut(&mut scratch.words[..words]),
            cursors: &mut scratch.cursors,
            runs: &runs,
            temporaries: job.temporaries.iter(),
        };
        // SAFETY: `CountedValue` borrows the value, and owns the temporaries that were made from
        // it.
        let written = unsafe { (job.items.write)(job.items, &own.layout, &mut writer) };
        written.and_then(|()| writer.finish()).map_err(|error| error.at(&own.label))?;
        let mut rest = &scratch.words[..];
        for run in &runs {
            let (words, after) = rest.split_at(self.words_in(run));
            if !words.is_empty() {
                sink(&segments[run.segment], run.first, words);
            }
            rest = after;
        }
        Ok(())
    }

    fn words_in(&self, run: &RowRun) -> usize {
        (run.end - run.first) as usize * self.plan.segments[run.segment].layout.bytes as usize / 4
    }

    /// Makes room for `runs`, points each segment's cursor at its first run, and returns their
    /// words.
    fn prepare_scratch(&self, runs: &[RowRun], scratch: &mut Scratch) -> usize {
        let segments = &self.plan.segments;
        let total_words = runs.iter().map(|run| self.words_in(run)).sum();
        if scratch.words.len() < total_words {
            scratch.words.resize(total_words, 0);
        }
        scratch.cursors.clear();
        scratch
            .cursors
            .extend(segments.iter().map(|segment| SegmentCursor::without_run(&segment.layout)));
        let mut at = 0;
        for (n, run) in runs.iter().enumerate() {
            let layout = &segments[run.segment].layout;
            let words = &mut scratch.words[at..][..self.words_in(run)];
            // Padding and absent variants are not written, and must not show an earlier job's data.
            // Rows that are one scalar or one list have neither, but for the padding at the run's
            // end.
            let first_unwritten = match layout.ty.kind() {
                TypeKind::Scalar(_) | TypeKind::List(_) => words.len().saturating_sub(2),
                _ => 0,
            };
            words[first_unwritten..].fill(0);
            if n > 0 && scratch.cursors[run.segment].run == 0 {
                scratch.cursors[run.segment] =
                    SegmentCursor { layout, row: run.first, end: run.end, byte: at * 4, run: n };
            }
            at += words.len();
        }
        total_words
    }
}

// Throughout, `at` is a position in `self.bytes`.
impl Writer<'_> {
    #[inline]
    pub(crate) fn put<const N: usize>(&mut self, at: usize, bytes: [u8; N]) {
        self.bytes[at..at + N].copy_from_slice(&bytes);
    }

    /// Writes a list's elements, and its first row and length at `at`.
    #[inline]
    pub(crate) fn list<T: DeviceDeep>(
        &mut self,
        layout: &PartLayout,
        at: usize,
        items: &[T],
    ) -> PartResult {
        let first = self.rows(layout, items)?;
        self.put_header(at, first, items.len());
        Ok(())
    }

    #[inline]
    pub(crate) fn put_header(&mut self, at: usize, first: RowIndex, len: usize) {
        self.put(at, (u64::from(first.0) | (len as u64) << 32).to_le_bytes());
    }

    /// Writes a pointee, and its row at `at`. The node of a tree is handled inline.
    #[inline(always)]
    pub(crate) fn link<T: DeviceDeep>(
        &mut self,
        layout: &PartLayout,
        at: usize,
        item: &T,
    ) -> PartResult {
        let cursor = &mut self.cursors[layout.segment];
        if T::PLAIN || layout.shared || cursor.row == cursor.end {
            return self.general_link(layout, at, item);
        }
        prefetch_beyond(item);
        let SegmentCursor { layout: row_layout, row, byte, .. } = *cursor;
        cursor.row = row + 1;
        cursor.byte = byte + row_layout.bytes as usize;
        self.put(at, row.0.to_le_bytes());
        item.deep_write(row_layout, byte, self)
    }

    #[inline(never)]
    fn general_link<T: DeviceDeep>(
        &mut self,
        layout: &PartLayout,
        at: usize,
        item: &T,
    ) -> PartResult {
        let row = self.general_rows(layout, std::slice::from_ref(item))?;
        self.put(at, row.0.to_le_bytes());
        Ok(())
    }

    /// Writes the pointee of a raw link, or the array that it points into, and its row at `at`.
    pub(crate) fn raw_link<T: DeviceDeep>(
        &mut self,
        layout: &PartLayout,
        at: usize,
        item: &T,
    ) -> PartResult {
        let (array, index) = self.counted.context.array_around(layout, item);
        let row = self.rows(layout, array)? + index as u32;
        self.put(at, row.0.to_le_bytes());
        Ok(())
    }

    /// Takes the next rows for `items`, writes those that this job fills, and returns the first
    /// row. The short list that lies wholly in this job is handled inline.
    #[inline]
    pub(crate) fn rows<T: DeviceDeep>(
        &mut self,
        layout: &PartLayout,
        items: &[T],
    ) -> PartResult<RowIndex> {
        let cursor = &mut self.cursors[layout.segment];
        let SegmentCursor { layout: row, row: first, end, byte: at, .. } = *cursor;
        if layout.shared || items.len() > MAX_UNALIGNED_LEN || items.len() > (end - first) as usize
        {
            return self.general_rows(layout, items);
        }
        cursor.row += items.len() as u32;
        cursor.byte += if T::PLAIN { size_of_val(items) } else { items.len() * row.bytes as usize };
        self.elements(row, at, items)?;
        Ok(first)
    }

    /// [`Self::rows`] for a list that may be shared, need aligning, or end in a hole.
    #[inline(never)]
    fn general_rows<T: DeviceDeep>(
        &mut self,
        layout: &PartLayout,
        items: &[T],
    ) -> PartResult<RowIndex> {
        let cursor = self.cursors[layout.segment];
        let row = cursor.layout;
        let align = alignment(row, items.len());
        let round_up = |row: RowIndex| RowIndex(row.0.next_multiple_of(align));
        let first = round_up(cursor.row);
        if items.is_empty() {
            return Ok(first);
        }
        if layout.shared {
            // Only the visit that claimed the list in the count writes it.
            let key = SharedListKey::new(layout, items);
            let placement = self.counted.context.shard(key).lock().get(&key).copied();
            let placement = placement.ok_or_else(PartError::changed)?;
            let placed_at = self.counted.row_in_table(layout.segment, placement);
            if placed_at != first
                || !matches!(placement, RowPlacement::Reserved { job, .. } if job == self.id)
            {
                return Ok(placed_at);
            }
        }
        let end = (u64::from(first.0) + items.len() as u64).next_multiple_of(align.into());
        let byte_of = |at: RowIndex| cursor.byte + (at - cursor.row) as usize * row.bytes as usize;
        let mut kept = items.len();
        let next = &mut self.cursors[layout.segment];
        if end <= u64::from(cursor.end.0) {
            next.row = RowIndex(end as u32);
            next.byte = byte_of(next.row);
        } else {
            // The rest of the list is a hole, which ends where the next run starts.
            let follows_hole = |run: &&RowRun| {
                run.segment == layout.segment
                    && u64::from(run.first.0) == end
                    && first <= cursor.end
            };
            let run = self
                .runs
                .get(cursor.run + 1)
                .filter(follows_hole)
                .ok_or_else(PartError::changed)?;
            kept = (cursor.end - first) as usize;
            *next = SegmentCursor {
                layout: row,
                row: run.first,
                end: run.end,
                byte: byte_of(cursor.end),
                run: cursor.run + 1,
            };
        }
        if align > 1 {
            let after = first + kept as u32;
            for gap in [cursor.row..first, after..round_up(after)] {
                self.bytes[byte_of(gap.start)..byte_of(gap.end)].fill(0);
            }
        }
        self.elements(row, byte_of(first), &items[..kept])?;
        Ok(first)
    }

    /// Writes `items` side by side from byte `at`.
    #[inline]
    pub(crate) fn elements<T: DeviceDeep>(
        &mut self,
        row: &PartLayout,
        at: usize,
        items: &[T],
    ) -> PartResult {
        if T::PLAIN {
            if row.is_skipped {
                return Ok(());
            }
            // SAFETY: the bytes of a `PLAIN` type are all initialised, and are its row.
            let bytes =
                unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) };
            self.bytes[at..][..bytes.len()].copy_from_slice(bytes);
        } else if row.bytes > 0 || T::COUNTED {
            for (i, item) in items.iter().enumerate() {
                if T::COUNTED
                    && let Some(later) = items.get(i + PREFETCH_DISTANCE)
                {
                    prefetch_beyond(later);
                    if !row.skips_all_links {
                        later.deep_prefetch();
                    }
                }
                item.deep_write(row, at + i * row.bytes as usize, self)?;
            }
        }
        Ok(())
    }

    /// The first row of a list that any job has counted.
    #[cfg(any(feature = "nalgebra", feature = "ndarray"))]
    #[inline]
    pub(crate) fn first_row(&self, list: &super::PlacedList) -> RowIndex {
        self.counted.row_in_table(list.segment, list.placement)
    }

    /// The layout of the rows that a list or link leads to.
    #[cfg(any(feature = "nalgebra", feature = "ndarray"))]
    pub(crate) fn row_layout(&self, layout: &PartLayout) -> &'static PartLayout {
        self.cursors[layout.segment].layout
    }

    /// Checks that every row that was counted has been written, padding aside.
    fn finish(&self) -> PartResult {
        for cursor in self.cursors.iter() {
            let max_padding = if cursor.layout.bytes.is_multiple_of(4) { 0 } else { 3 };
            if cursor.end - cursor.row > max_padding {
                return Err(PartError::changed());
            }
        }
        Ok(())
    }
}

/// The value's own bytes, if it is `PLAIN` and so they are its row.
pub(crate) fn plain_bytes<T: DeviceDeep>(value: &T) -> Option<&[u8]> {
    // SAFETY: the bytes of a `PLAIN` type are all initialised.
    T::PLAIN.then(|| unsafe {
        std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>())
    })
}
