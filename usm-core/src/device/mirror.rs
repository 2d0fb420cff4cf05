//! Fetching only the columns that the device may have written.

use std::ops::Range;

use super::{Download, Held, When, Work};
use crate::Result;
use crate::flatten::{Flat, Image, Source};
use crate::schema::{Plan, Segment, Tables, Traits};

/// What the host last sent of a value, and which parts may differ on the device by now.
#[derive(Default)]
pub(super) struct Mirror {
    /// None for a plain list, which has only the one column to fetch.
    image: Option<Image>,
    /// The rows of each segment.
    segments: Vec<Range<u32>>,
    /// Segments, each with bytes of its row.
    written: Vec<(usize, Range<u32>)>,
}

impl Mirror {
    pub fn new(flat: &Flat<'_>, tables: &Tables) -> Self {
        let has_parts = flat.segments.len() > 2 || tables.columns().count() > 2;
        let blank = || Image::new(tables.clone(), vec![0; tables.words as usize], true);
        let segments = flat.segments.iter().map(|rows| rows.start as u32..rows.end as u32);
        Self { image: has_parts.then(blank), segments: segments.collect(), written: Vec::new() }
    }

    /// Takes in rows that are being sent.
    pub fn see(&mut self, table: usize, first: u32, rows: &[u32]) {
        if let Some(image) = &mut self.image {
            image.put_rows(table, first, rows);
        }
    }

    pub fn note_written(&mut self, columns: Vec<(usize, Range<u32>)>) {
        self.written.extend(columns);
        self.written.sort_unstable_by_key(|(segment, bytes)| (*segment, bytes.start, bytes.end));
        self.written.dedup();
    }

    /// See [`Source::written`]. Only a type that borrows needs it.
    fn written_beneath(&self, plan: &Plan) -> Option<Vec<bool>> {
        let is_written = |segment: usize| self.written.iter().any(|own| own.0 == segment);
        let leads_to_one = |(n, segment): (usize, &Segment)| {
            is_written(n) || plan.segments_beneath(&segment.site).into_iter().any(is_written)
        };
        let segments = plan.segments.iter().enumerate();
        plan.root.reaches(Traits::BORROWED).then(|| segments.map(leads_to_one).collect())
    }

    /// The addresses that may have been written, in order and apart.
    fn ranges(&self, tables: &Tables) -> Vec<Range<u32>> {
        let mut ranges = Vec::new();
        for (segment, bytes) in &self.written {
            let region = tables.regions[tables.plan.segments[*segment].table];
            let wanted =
                |word: u32| !region.columnar || 4 * word < bytes.end && bytes.start < 4 * word + 4;
            let extents = region.extents(self.segments[*segment].clone()).zip(0..);
            ranges.extend(extents.filter(|(_, word)| wanted(*word)).map(|(extent, _)| extent));
        }
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            last.end = if touches { last.end.max(next.end) } else { last.end };
            touches
        });
        ranges
    }
}

impl Held {
    pub fn has_written(&self) -> bool {
        self.mirror.as_ref().is_some_and(|mirror| !mirror.lock().written.is_empty())
    }

    /// Reports any fault, and then gives `update` the value, unless nothing may have been written.
    pub fn fetch_written(&self, mut update: impl FnMut(Source<'_>) -> Result<()>) -> Result<()> {
        let Some(mirror) = &self.mirror else { return Ok(()) };
        // The application's commands may yet write what they were lent.
        let is_lent = self.storage.is_lent();
        self.context.collect_faults(&self.mark);
        let mut mirror = mirror.lock();
        let ranges = mirror.ranges(&self.tables);
        let download = match mirror.image.is_none() && !ranges.is_empty() {
            true => self.download(When::Needed)?,
            false => {
                let all = 0..ranges.iter().map(|range| range.len() as u32).sum();
                let from = (&self.storage, ranges.clone());
                Download::start(&self.context, Work::default(), from, &[all], When::Needed)?
            }
        };
        self.context.report(&self.mark, &download.flight)?;
        let written = mirror.written_beneath(self.tables.plan);
        let mut update = |source: Source<'_>| {
            let strict = update(Source { written: written.as_deref(), ..source });
            // A store that cannot be written back is reported once, and the rest of the value stays usable.
            let is_done = strict.is_ok() || written.is_some() && update(source).is_ok();
            (strict, is_done)
        };
        let (result, is_done) = match &mut mirror.image {
            _ if ranges.is_empty() => (Ok(()), true),
            None => update(Source::new(&self.tables, &download, true)),
            Some(image) => {
                let mut address = 0;
                for range in ranges {
                    let words = &mut image.words_mut()[range.start as usize..range.end as usize];
                    download.read(address, words)?;
                    address += range.len() as u32;
                }
                update(image.source())
            }
        };
        mirror.written.retain(|_| is_lent || !is_done);
        result
    }
}
