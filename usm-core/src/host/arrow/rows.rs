//! The whole rows that some of a file has become, before they have a place in a box.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::form::RowsForm;
use crate::Result;
use crate::error::Limit;
use crate::host::{PartResult, RowVisitor, visit_row};
use crate::schema::{PartLayout, PerTable, Plan, RowRange, SegmentId, TableId, TypeFlags};
use crate::units::{ByteOffset, RowIndex};

/// The bytes of rows that a file has claimed so far, on all threads.
pub(crate) struct RowBudget<'a> {
    limit: &'a Limit,
    used: AtomicU64,
}

impl<'a> RowBudget<'a> {
    pub fn new(limit: &'a Limit) -> Self {
        Self { limit, used: 0.into() }
    }

    /// Fails if the device could not hold this many more rows of `bytes` each. One of no size counts as a byte.
    pub(super) fn check(&self, rows: usize, bytes: usize) -> Result<u64> {
        let (what, claimed) = (|| "the file holds too much for the device".into(), rows as u64);
        Limit { max: u32::MAX.into(), unit: "rows", ..*self.limit }.check(claimed, what)?;
        let claimed = claimed * bytes.max(1) as u64;
        self.limit.check(self.used.load(Ordering::Relaxed).saturating_add(claimed), what)?;
        Ok(claimed)
    }

    pub(super) fn take(&self, rows: usize, bytes: usize) -> Result<()> {
        self.used.fetch_add(self.check(rows, bytes)?, Ordering::Relaxed);
        Ok(())
    }
}

/// Its links count from its own first rows, until it is [relocated](Self::relocate).
#[derive(Default)]
pub(crate) struct DecodedRows {
    pub tables: PerTable<Vec<u32>>,
    pub counts: PerTable<u64>,
    /// Which rows belong to which segment.
    pub blocks: Vec<(SegmentId, RowRange)>,
}

impl DecodedRows {
    /// Empties it, and keeps its memory.
    pub(super) fn reset(&mut self, plan: &Plan) {
        self.tables.resize(plan.tables.len(), Vec::new());
        self.tables.iter_mut().for_each(Vec::clear);
        self.counts = plan.tables.iter().map(|_| 0).collect();
        self.blocks.clear();
    }

    pub fn bytes(&self, table: TableId) -> &[u8] {
        bytemuck::cast_slice(&self.tables[table])
    }

    /// The bytes of the elements of the list whose header is at the start of `part`.
    pub(super) fn list(&self, form: &RowsForm, part: &[u8]) -> &[u8] {
        let rows = header(part);
        &self.bytes(form.table)[rows.start * form.row.bytes..rows.end * form.row.bytes]
    }

    /// Makes its links fit a box in which its rows start at the `first` of each table.
    pub fn relocate(&mut self, plan: &Plan, first: &PerTable<u64>) {
        for (table, words) in self.tables.iter_mut_enumerated() {
            let layout = plan.row_layout(table);
            if LinkShifter::enters(layout) && layout.bytes > 0 {
                for row in words.chunks_exact_mut(layout.bytes as usize / 4) {
                    visit_row(&mut LinkShifter { plan, first, row }, layout)
                        .expect("decoded tags are valid");
                }
            }
        }
        self.blocks.iter_mut().for_each(|(_, rows)| rows.first += first[rows.table] as u32);
    }

    /// The words of a block, which must not be narrow, if its table's rows start at `first`.
    pub fn block(&self, plan: &Plan, rows: RowRange, first: RowIndex) -> &[u32] {
        let words = plan.tables[rows.table].bytes as usize / 4;
        &self.tables[rows.table][(rows.first - first) as usize * words..]
            [..rows.len as usize * words]
    }
}

#[inline]
pub(super) fn word(part: &[u8], index: usize) -> u32 {
    bytemuck::pod_read_unaligned(&part[4 * index..][..4])
}

#[inline]
pub(super) fn put_word(part: &mut [u8], index: usize, word: usize) {
    part[4 * index..][..4].copy_from_slice(&(word as u32).to_le_bytes());
}

/// The rows of the list whose header is at the start of `part`.
#[inline]
pub(super) fn header(part: &[u8]) -> Range<usize> {
    let first = word(part, 0) as usize;
    first..first + word(part, 1) as usize
}

/// Copies `len` values of `width` bytes, which lie a stride apart on each side.
pub(super) fn copy_strided(from: (&[u8], usize), to: (&mut [u8], usize), width: usize, len: usize) {
    #[inline(always)]
    fn copy(from: (&[u8], usize), to: (&mut [u8], usize), width: usize, len: usize) {
        (0..len).for_each(|n| {
            to.0[n * to.1..][..width].copy_from_slice(&from.0[n * from.1..][..width])
        });
    }
    match width {
        0 => {}
        _ if from.1 == width && to.1 == width => copy(from, to, width * len, 1),
        4 => copy(from, to, 4, len),
        8 => copy(from, to, 8, len),
        _ => copy(from, to, width, len),
    }
}

struct LinkShifter<'a> {
    plan: &'a Plan,
    first: &'a PerTable<u64>,
    row: &'a mut [u32],
}

impl RowVisitor for LinkShifter<'_> {
    fn enters(layout: &PartLayout) -> bool {
        layout.ty.reaches(TypeFlags::LINKED)
    }

    fn tag(&mut self, _: &PartLayout, at: ByteOffset) -> PartResult<u32> {
        Ok(self.row[at.word() as usize])
    }

    fn link(&mut self, layout: &PartLayout, at: ByteOffset) -> PartResult {
        self.row[at.word() as usize] += self.first[self.plan.target(layout).table] as u32;
        Ok(())
    }
}
