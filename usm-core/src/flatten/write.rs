//! The second pass: turning one job into whole rows, in memory that stays in the cache.
#![allow(unsafe_code)]

use std::ops::Range;

use super::count::{ALIGNED_LEN, Home};
use super::erased::Loan;
use super::prefetch::prefetch_beyond;
use super::{DeviceDeep, Flat, Flow, Problem};
use crate::Result;
use crate::schema::{Kind, Site};

/// How many elements ahead the lists of an element are asked for.
const AHEAD: usize = 12;

/// Memory that one thread reuses from job to job.
#[derive(Default)]
pub(crate) struct Scratch {
    words: Vec<u32>,
    cursors: Vec<Cursor>,
}

/// The next free row of a segment.
#[derive(Clone, Copy)]
struct Cursor {
    site: &'static Site,
    row: u32,
    /// Where the current piece ends.
    end: u32,
    /// Where the row lies in the scratch.
    byte: usize,
    piece: usize,
}

/// The state of the second pass over one job.
pub struct Writer<'a> {
    flat: &'a Flat<'a>,
    id: usize,
    bytes: &'a mut [u8],
    cursors: &'a mut [Cursor],
    pieces: &'a [(usize, Range<u32>)],
    held: std::slice::Iter<'a, Loan>,
}

impl Flat<'_> {
    /// Writes job `id`, and gives `sink` each piece: its table, its first row, and its whole rows.
    pub fn write(
        &self,
        id: usize,
        scratch: &mut Scratch,
        mut sink: impl FnMut(usize, u32, &[u32]),
    ) -> Result<()> {
        let (job, pieces) = (&self.jobs[id], self.pieces(id));
        let segments = &self.plan.segments;
        let own = &segments[job.segment];
        let own_bytes = job.items.len * own.site.bytes as usize;
        if job.items.plain {
            // SAFETY: the bytes of a `PLAIN` type are all initialised, and are its row.
            let bytes = unsafe { std::slice::from_raw_parts(job.items.start, own_bytes) };
            if let Ok(words @ [_, ..]) = bytemuck::try_cast_slice(bytes) {
                sink(own.table, pieces[0].1.start, words);
                return Ok(());
            }
        }
        let words_of = |(segment, rows): &(usize, Range<u32>)| {
            rows.len() * segments[*segment].site.bytes as usize / 4
        };
        let words = pieces.iter().map(words_of).sum();
        if scratch.words.len() < words {
            scratch.words.resize(words, 0);
        }
        scratch.cursors.clear();
        let unused = |site| Cursor { site, row: 0, end: 0, byte: 0, piece: 0 };
        scratch.cursors.extend(segments.iter().map(|segment| unused(&segment.site)));
        let mut at = 0;
        for (n, piece @ (segment, rows)) in pieces.iter().enumerate() {
            // Padding and absent variants are not written, and must not show an earlier job.
            let (site, words) =
                (&segments[*segment].site, &mut scratch.words[at..][..words_of(piece)]);
            match site.ty.kind() {
                Kind::Scalar(_) | Kind::List(_) => {
                    words.rchunks_mut(2).take(1).for_each(|end| end.fill(0))
                }
                _ => words.fill(0),
            }
            if n > 0 && scratch.cursors[*segment].piece == 0 {
                scratch.cursors[*segment] =
                    Cursor { site, row: rows.start, end: rows.end, byte: at * 4, piece: n };
            }
            at += words_of(piece);
        }
        let mut writer = Writer {
            flat: self,
            id,
            bytes: bytemuck::cast_slice_mut(&mut scratch.words[..words]),
            cursors: &mut scratch.cursors,
            pieces: &pieces,
            held: job.held.iter(),
        };
        // SAFETY: `Flat` borrows the value, and holds what was made from it.
        let written = unsafe { (job.items.write)(job.items, &own.site, &mut writer) };
        written.and_then(|()| writer.finish()).map_err(|problem| problem.at(&own.label))?;
        let mut rest = &scratch.words[..];
        for piece in &pieces {
            let (words, after) = rest.split_at(words_of(piece));
            if !words.is_empty() {
                sink(segments[piece.0].table, piece.1.start, words);
            }
            rest = after;
        }
        Ok(())
    }
}

impl Writer<'_> {
    #[inline]
    pub(crate) fn put<const N: usize>(&mut self, at: usize, bytes: [u8; N]) {
        self.bytes[at..at + N].copy_from_slice(&bytes);
    }

    /// Writes a list's elements, and its first row and length at `at`.
    #[inline]
    pub(crate) fn list<T: DeviceDeep>(&mut self, site: &Site, at: usize, items: &[T]) -> Flow {
        let first = self.rows(site, items)?;
        self.put(at, (u64::from(first) | (items.len() as u64) << 32).to_le_bytes());
        Ok(())
    }

    /// Writes a pointee, and its row at `at`.
    #[inline(always)]
    pub(crate) fn link<T: DeviceDeep>(&mut self, site: &Site, at: usize, item: &T) -> Flow {
        let cursor = &mut self.cursors[site.segment];
        if T::PLAIN || site.shared || cursor.row == cursor.end {
            return self.general_link(site, at, item);
        }
        prefetch_beyond(item);
        let Cursor { site: row, row: number, byte, .. } = *cursor;
        (cursor.row, cursor.byte) = (number + 1, byte + row.bytes as usize);
        self.put(at, number.to_le_bytes());
        item.deep_write(row, byte, self)
    }

    #[inline(never)]
    fn general_link<T: DeviceDeep>(&mut self, site: &Site, at: usize, item: &T) -> Flow {
        let row = self.general_rows(site, std::slice::from_ref(item))?;
        self.put(at, row.to_le_bytes());
        Ok(())
    }

    /// The same for a raw link, which may point into an array.
    pub(crate) fn raw_link<T: DeviceDeep>(&mut self, site: &Site, at: usize, item: &T) -> Flow {
        let (array, index) = self.flat.common.array_around(site, item);
        let row = self.rows(site, array)? + index as u32;
        self.put(at, row.to_le_bytes());
        Ok(())
    }

    /// Takes rows for `items`, writes those that are this job's, and returns the first.
    #[inline]
    fn rows<T: DeviceDeep>(&mut self, site: &Site, items: &[T]) -> Flow<u32> {
        let cursor = &mut self.cursors[site.segment];
        let Cursor { site: row, row: first, end, byte: at, .. } = *cursor;
        if site.shared || items.len() > ALIGNED_LEN || items.len() > (end - first) as usize {
            return self.general_rows(site, items);
        }
        cursor.row += items.len() as u32;
        cursor.byte += if T::PLAIN { size_of_val(items) } else { items.len() * row.bytes as usize };
        self.elements(row, at, items)?;
        Ok(first)
    }

    #[inline(never)]
    fn general_rows<T: DeviceDeep>(&mut self, site: &Site, items: &[T]) -> Flow<u32> {
        let cursor @ Cursor { site: row, .. } = self.cursors[site.segment];
        let align = if !row.bytes.is_multiple_of(4) && items.len() > ALIGNED_LEN { 4 } else { 1 };
        let first = cursor.row.next_multiple_of(align);
        if items.is_empty() {
            return Ok(first);
        }
        if site.shared {
            let identity = (site.segment, items.as_ptr().addr(), items.len());
            let owner = self.flat.common.owners(identity).lock().get(&identity).copied();
            let owner = owner.ok_or_else(Problem::changed)?;
            let owned = self.flat.row(site.segment, owner);
            if owned != first || !matches!(owner, Home::Reserved(job, _) if job == self.id) {
                return Ok(owned);
            }
        }
        let end = (u64::from(first) + items.len() as u64).next_multiple_of(align.into());
        let byte_of = |at: u32| cursor.byte + (at - cursor.row) as usize * row.bytes as usize;
        let mut kept = items.len();
        let next = &mut self.cursors[site.segment];
        if end <= u64::from(cursor.end) {
            (next.row, next.byte) = (end as u32, byte_of(end as u32));
        } else {
            // The rest of the list is a hole, which ends where the next piece starts.
            let fits = |(segment, rows): &&(usize, Range<u32>)| {
                *segment == site.segment && u64::from(rows.start) == end && first <= cursor.end
            };
            let (_, rows) =
                self.pieces.get(cursor.piece + 1).filter(fits).ok_or_else(Problem::changed)?;
            kept = (cursor.end - first) as usize;
            *next = Cursor {
                site: row,
                row: rows.start,
                end: rows.end,
                byte: byte_of(cursor.end),
                piece: cursor.piece + 1,
            };
        }
        if align > 1 {
            let after = first + kept as u32;
            for gap in [cursor.row..first, after..after.next_multiple_of(align)] {
                self.bytes[byte_of(gap.start)..byte_of(gap.end)].fill(0);
            }
        }
        self.elements(row, byte_of(first), &items[..kept])?;
        Ok(first)
    }

    /// Writes `items` side by side from byte `at`.
    #[inline]
    pub(crate) fn elements<T: DeviceDeep>(&mut self, row: &Site, at: usize, items: &[T]) -> Flow {
        if T::PLAIN {
            // SAFETY: the bytes of a `PLAIN` type are all initialised, and are its row.
            let bytes =
                unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) };
            self.bytes[at..][..bytes.len()].copy_from_slice(bytes);
        } else if row.bytes > 0 || T::COUNTED {
            for (i, item) in items.iter().enumerate() {
                if T::COUNTED
                    && let Some(later) = items.get(i + AHEAD)
                {
                    prefetch_beyond(later);
                    later.deep_prefetch();
                }
                item.deep_write(row, at + i * row.bytes as usize, self)?;
            }
        }
        Ok(())
    }

    /// Writes the value that [`super::Counter::stand_in`] kept, or else makes it now.
    #[inline]
    pub(crate) fn stand_in<V: DeviceDeep>(
        &mut self,
        site: &Site,
        at: usize,
        make: impl FnOnce() -> V,
    ) -> Flow {
        if !V::COUNTED {
            return make().deep_write(site, at, self);
        }
        self.held(|value: &V, writer| value.deep_write(site, at, writer))
    }

    /// Gives `write` the next value that the count kept with [`super::Counter::hold`].
    pub(crate) fn held<V>(&mut self, write: impl FnOnce(&V, &mut Self) -> Flow) -> Flow {
        // SAFETY: `flat` owns it, and it is only read, while the value that it came from is borrowed.
        let value = self.held.next().and_then(|loan| unsafe { loan.get() });
        write(value.ok_or_else(Problem::changed)?, self)
    }

    /// Checks that every row that was counted has been written, padding aside.
    fn finish(&self) -> Flow {
        let unwritten = self
            .cursors
            .iter()
            .any(|cursor| cursor.end - cursor.row > if cursor.site.bytes % 4 == 0 { 0 } else { 3 });
        if unwritten { Err(Problem::changed()) } else { Ok(()) }
    }
}

/// The value's row, if its own bytes are that.
pub(crate) fn plain_bytes<T: DeviceDeep>(value: &T) -> Option<&[u8]> {
    // SAFETY: the bytes of a `PLAIN` type are all initialised.
    T::PLAIN.then(|| unsafe {
        std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>())
    })
}
