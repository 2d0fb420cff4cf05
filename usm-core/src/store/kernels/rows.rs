//! Moving whole rows of one type: within a table, or to another place that is laid out as one.

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::bulk_copy::copy_words;
use super::own_kernel::{BoundWords, OwnKernel};
use super::row_set::{self, RowSet};
use crate::Result;
use crate::host::DeviceDeep;
use crate::runtime::{Context, Storage, Work};
use crate::schema::{Region, TableId, Tables};
use crate::store::call::Call;
use crate::units::{RowIndex, WordRange};

/// A thread moves at most this many words of a row.
const PART_WORDS: u32 = 16;
/// It does so for this many rows, so that more loads are in flight.
const ROWS_PER_THREAD: u32 = 8;
/// With fewer rows, a copy for each column costs more than it gains.
const MIN_COPIED_ROWS: u32 = 1 << 20;

#[derive(DeviceDeep, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RowMove {
    /// The base, the stride and the pitch of each side. For narrow rows, the second is the rows in a word.
    source: [u32; 3],
    copy: [u32; 3],
    /// The words of a row.
    width: u32,
    /// The address at which the words that are bound as `copy` start.
    window: u32,
    /// The row that the first goes to.
    to: u32,
}

/// The memory of one table.
#[derive(Clone, Copy)]
pub(in crate::store) struct TableMemory<'a> {
    pub words: BoundWords<'a>,
    pub region: Region,
}

impl<'a> TableMemory<'a> {
    pub fn of(storage: &'a Storage, tables: &Tables, table: TableId) -> Self {
        Self { words: (storage, tables.words), region: tables.regions[table] }
    }

    fn lattice(self) -> [u32; 3] {
        let Region { base, bytes, .. } = self.region;
        let stride = if bytes.is_multiple_of(4) { self.region.stride() } else { 4 / bytes };
        [base.0, stride, self.region.pitch()]
    }
}

/// Which of some adjacent rows to move. They close up.
#[derive(Clone, Copy)]
pub(in crate::store) enum Moved<'a> {
    All,
    Outside(RowSet, BoundWords<'a>),
    Within(RowSet, BoundWords<'a>),
}

/// Moves rows to row `to` of `copy` and on. No row may be both read and written.
#[derive(Clone, Copy)]
pub(in crate::store) struct RowMover<'a> {
    pub context: &'a Context,
    pub source: TableMemory<'a>,
    pub copy: TableMemory<'a>,
    pub to: RowIndex,
}

impl RowMover<'_> {
    /// Moves some of the `len` rows from `first` on.
    pub fn run(&self, work: &mut Work, first: RowIndex, len: u32, moved: Moved<'_>) -> Result<()> {
        if matches!(moved, Moved::All) && self.try_copy_columns(work, first, len)? {
            return Ok(());
        }
        let (mode, [bits, ranks], table) = match moved {
            Moved::All => (0, [0, 0], self.source.words),
            Moved::Outside(set, table) => (1, set, table),
            Moved::Within(set, table) => (2, set, table),
        };
        let kernel = OwnKernel {
            name: "move_rows",
            constants: &[
                ("MOVED", mode),
                ("ROWS", ROWS_PER_THREAD),
                ("IS_WORD", (self.source.region.bytes == 4).into()),
            ],
            source: &|| include_str!("rows.wgsl").into(),
        };
        let threads = len.div_ceil(ROWS_PER_THREAD).next_multiple_of(self.context.target.workgroup);
        self.run_kernel(work, &kernel, &[first.0, len, bits, ranks], table, threads * self.parts())
    }

    /// Moves very many rows by plain copies, if they are whole words and go to another storage. Says whether it did.
    fn try_copy_columns(&self, work: &mut Work, first: RowIndex, len: u32) -> Result<bool> {
        let Self { context, source, copy, to } = *self;
        let can_copy = len >= MIN_COPIED_ROWS
            && source.region.bytes.is_multiple_of(4)
            && !source.words.0.is_same(copy.words.0);
        if can_copy {
            for (from, to) in source.region.extents(first, len).zip(copy.region.extents(to, len)) {
                copy_words(context, work, source.words.0, from, copy.words.0, to.start)?;
            }
        }
        Ok(can_copy)
    }

    /// How many threads share a row.
    pub(super) fn parts(&self) -> u32 {
        self.source.region.bytes.div_ceil(4 * PART_WORDS)
    }

    /// Runs a kernel with the parameters `(m: RowMove, args, source, copy, table)`, which may call `move_row`.
    pub(super) fn run_kernel(
        &self,
        work: &mut Work,
        kernel: &OwnKernel<'_>,
        args: &(impl DeviceDeep + Pod),
        table: BoundWords<'_>,
        threads: u32,
    ) -> Result<()> {
        let Region { bytes, rows, .. } = self.copy.region;
        let is_narrow = !bytes.is_multiple_of(4);
        let move_row = if is_narrow {
            include_str!("rows_narrow.wgsl")
        } else {
            include_str!("rows_wide.wgsl")
        };
        let source = &|| (kernel.source)() + move_row + row_set::FUNCTIONS;
        let own = [("PART_WORDS", PART_WORDS), ("BYTES", if is_narrow { bytes } else { 4 })];
        let kernel =
            OwnKernel { name: kernel.name, constants: &[kernel.constants, &own].concat(), source };
        let mut run = |copy: BoundWords<'_>, window| {
            let (source, width, to) = (self.source.lattice(), bytes / 4, self.to.0);
            let mut call = Call::default();
            call.key.trusted = true;
            call.add_plain(&RowMove { source, copy: self.copy.lattice(), width, window, to });
            call.add_plain(args);
            [self.source.words, copy, table]
                .into_iter()
                .for_each(|(it, words)| call.add_words(it, words));
            kernel.run(self.context, work, &call, threads)
        };
        let (storage, _) = self.copy.words;
        let Some(last) = self.copy.region.extents(RowIndex::ZERO, rows).last() else {
            return Ok(());
        };
        if storage.is_same(self.source.words.0) {
            return run(self.copy.words, 0);
        }
        // The windows of two storages may be more than a kernel can bind, so it fills one at a time.
        for piece in storage.pieces(WordRange { start: self.copy.region.base, end: last.end }) {
            let (window, offset) = storage.window(piece.start);
            run((&window, window.words), piece.start - offset)?;
        }
        Ok(())
    }
}
