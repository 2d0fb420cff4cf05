//! A value on the host as whole rows, and the matching of two such values.
//!
//! `write` and `copy_from` need a source of the same shape as their target, but its rows may be numbered
//! differently, or shared differently. Matching walks both from their roots, fails where a length or a
//! variant differs, and otherwise says which row of the source belongs in each row of the target.

use rustc_hash::FxHashSet;

use crate::Result;
use crate::host::{CountedValue, Image, PartError, PartResult, RowVisitor, Scratch, visit_row};
use crate::schema::{
    PartLayout, PerTable, Plan, RecordKind, Segment, SegmentId, TableId, Tables, TypeKind,
};
use crate::units::{ByteOffset, RowIndex};

#[derive(Clone)]
pub(super) struct HostRows {
    pub plan: &'static Plan,
    /// The rows of each table, one after another. If only the shape is wanted, a table that has no
    /// lengths or links may be left empty.
    pub tables: PerTable<Vec<u32>>,
}

/// Rows of one table that hold the same part of two values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct RowMatch {
    pub target: RowIndex,
    pub source: RowIndex,
    pub len: u32,
}

impl HostRows {
    pub fn empty(plan: &'static Plan) -> Self {
        Self { plan, tables: plan.tables.iter().map(|_| Vec::new()).collect() }
    }

    pub fn of(value: &CountedValue<'_>) -> Result<Self> {
        let regions = Tables::of_whole_rows(value.plan, &value.rows)?.regions;
        let words = |bytes: u32, rows: u32| (rows as usize * bytes as usize).div_ceil(4);
        let mut tables: PerTable<_> =
            regions.iter().map(|region| vec![0; words(region.bytes, region.rows)]).collect();
        let mut scratch = Scratch::default();
        for &job in &value.order {
            value.write(job, &mut scratch, |&Segment { table, .. }, first, rows| {
                let start = words(regions[table].bytes, first.0);
                tables[table][start..][..rows.len()].copy_from_slice(rows);
            })?;
        }
        Ok(Self { plan: value.plan, tables })
    }

    /// Lays the rows out as `tables` says.
    pub fn into_image(self, tables: Tables, may_be_invalid: bool) -> Image {
        let words = vec![0; tables.words as usize];
        let mut image = Image::new(tables, words, may_be_invalid);
        for (table, rows) in self.tables.into_iter_enumerated() {
            if !rows.is_empty() {
                image.put_rows(table, RowIndex::ZERO, &rows);
            }
        }
        image
    }

    fn row(&self, table: TableId, row: RowIndex) -> &[u32] {
        let words = self.plan.tables[table].bytes as usize / 4;
        &self.tables[table][row.index() * words..][..words]
    }

    /// For each table, where each of these rows is in `source`, in order. The error is an
    /// [`Error::Data`](crate::Error::Data) with the path at which the shapes differ.
    pub fn match_with(&self, source: &Self) -> Result<PerTable<Vec<RowMatch>>> {
        let roots = RowMatch { target: RowIndex::ZERO, source: RowIndex::ZERO, len: 1 };
        let mut matcher = RowMatcher {
            plan: self.plan,
            target: &[],
            source: &[],
            waiting: vec![(SegmentId::ROOT, roots)],
            seen: FxHashSet::from_iter([(TableId::ROOT, roots)]),
        };
        let mut matches: PerTable<_> = self.tables.iter().map(|_| Vec::new()).collect();
        while let Some((segment, rows)) = matcher.waiting.pop() {
            let segment = &self.plan.segments[segment];
            matches[segment.table].push(rows);
            if !RowMatcher::enters(&segment.layout) {
                continue;
            }
            for n in 0..rows.len {
                matcher.target = self.row(segment.table, rows.target + n);
                matcher.source = source.row(segment.table, rows.source + n);
                visit_row(&mut matcher, &segment.layout)
                    .map_err(|error| error.at_row(segment, n as usize))?;
            }
        }
        for matches in &mut matches {
            // Where the target shares rows that the source does not, the first match wins.
            matches.sort_by_key(|rows| rows.target);
            matches.dedup_by_key(|rows| rows.target);
        }
        Ok(matches)
    }
}

/// Visits one row of each value at once.
struct RowMatcher<'a> {
    plan: &'static Plan,
    target: &'a [u32],
    source: &'a [u32],
    /// The rows that links have led to, and that have yet to be visited.
    waiting: Vec<(SegmentId, RowMatch)>,
    /// The shared rows that have been met, so that a cycle ends.
    seen: FxHashSet<(TableId, RowMatch)>,
}

impl RowMatcher<'_> {
    /// The target's word and the source's.
    fn words(&self, at: ByteOffset) -> [u32; 2] {
        [self.target, self.source].map(|row| row[at.word() as usize])
    }
}

impl RowVisitor for RowMatcher<'_> {
    fn enters(layout: &PartLayout) -> bool {
        layout.ty.row().has_shape()
    }

    fn tag(&mut self, layout: &PartLayout, at: ByteOffset) -> PartResult<u32> {
        let [target, source] = self.words(at + layout.tag_offset().0).map(|word| layout.tag(word));
        if target == source {
            return Ok(target);
        }
        let [target, source] = [target, source].map(|tag| variant_name(layout, tag));
        Err(PartError::new(format!("it is `{target}`, and the source is `{source}`")))
    }

    fn link(&mut self, layout: &PartLayout, at: ByteOffset) -> PartResult {
        let is_list = matches!(layout.ty.kind(), TypeKind::List(_));
        let [len, source_len] = if is_list { self.words(at + 4) } else { [1, 1] };
        if len != source_len {
            return Err(PartError::new(format!(
                "the list has length {len}, and the source's has length {source_len}"
            )));
        }
        let [target, source] = self.words(at).map(RowIndex);
        let rows = RowMatch { target, source, len };
        if len > 0 && (!layout.shared || self.seen.insert((self.plan.target(layout).table, rows))) {
            self.waiting.push((layout.segment, rows));
        }
        Ok(())
    }
}

fn variant_name(layout: &PartLayout, tag: u32) -> &'static str {
    match layout.ty.kind() {
        TypeKind::Record(record) if record.kind == RecordKind::Enum => {
            record.fields.get(tag as usize).map_or("?", |variant| variant.rust)
        }
        _ if tag == 0 => "None",
        _ => "Some",
    }
}
