//! The device's share of applying a log, once the host has given each group a block of rows.
//!
//! The records are sorted by group, list and thread. Each then stands for the rows that it pushed, and the first
//! of a list also for the old rows that stay. The running sums of those say where in the block each goes:
//!
//! ```text
//! sorted records     a: keeps 2, pushes 1    a: pushes 2    b: keeps 0, pushes 1
//! starts             0                       3              5                       6
//! new headers        a: (block, 5)                          b: (block + 5, 1)
//! ```
//!
//! A few records of the root's lists, as a work list leaves, are not sorted first: each finds its own place.

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::edit_log::{self, EditLog, GroupTotals, LogLayout, LogSummary};
use super::own_kernel::{BoundWords, OwnKernel};
use super::radix::{self, Pairs};
use super::row_set;
use super::rows::{Moved, RowMover, TableMemory};
use super::scan::{Addition, Scan};
use crate::Result;
use crate::compiler::edit_log::ListGroup;
use crate::runtime::{Context, Work};
use crate::schema::Region;
use crate::store::selection::Lattice;
use crate::units::{RowIndex, WordAddress};

/// Up to this many records are sorted by comparing each with all, in one dispatch: on a GPU, and in software.
const MAX_COMPARED: [u32; 2] = [4096, 256];
/// The most threads that share a record: to compare it, and to place its rows.
const COMPARING_LANES: u32 = 128;
const MAX_LANES: u32 = 32;
/// A thread that places rows gets about this many.
const ROWS_PER_LANE: u32 = 8;

#[derive(DeviceDeep, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct SortedRecords {
    log: LogLayout,
    /// The number of all records.
    count: u32,
    /// The addresses of the running sums of their new rows, and of their old rows that are not cleared.
    starts: u32,
    old_starts: u32,
    /// The group, and which of the records are its.
    group: u32,
    first: u32,
    end: u32,
    /// The address of the sum at which its block starts.
    origin: u32,
    /// Two words whose meaning is the kernel's own.
    operands: [u32; 2],
}

/// A log whose records have been sorted, if they need to be.
pub(in crate::store) struct SortedLog<'a> {
    context: &'a Context,
    log: &'a EditLog,
    totals: &'a [GroupTotals],
    records: SortedRecords,
    is_sorted: bool,
}

fn source() -> String {
    edit_log::functions() + include_str!("apply_edits.wgsl")
}

fn comparing_lanes(context: &Context) -> u32 {
    if context.is_software { 4 } else { COMPARING_LANES }.min(context.target.workgroup)
}

/// The workgroups that compare this many records, if that is the better way to sort them.
fn comparing_workgroups(context: &Context, records: u32) -> Option<u32> {
    let workgroups = records.div_ceil(context.target.workgroup / comparing_lanes(context));
    let fits = workgroups <= context.driver.limits.max_compute_workgroups_per_dimension;
    (fits && records <= MAX_COMPARED[usize::from(context.is_software)]).then_some(workgroups)
}

/// The bytes that numbers up to `max` take.
fn bytes_for(max: u32) -> u32 {
    max.checked_ilog2().map_or(0, |bits| bits / 8 + 1)
}

impl<'a> SortedLog<'a> {
    /// It must be [sorted](Self::sort) once, before any other use.
    pub fn new(
        context: &'a Context,
        log: &'a EditLog,
        groups: &[ListGroup],
        summary: &'a LogSummary,
    ) -> Self {
        let count = summary.records;
        let starts = log.layout.order + count;
        let records = SortedRecords {
            log: log.layout,
            count,
            starts,
            old_starts: starts + count + 1,
            ..Default::default()
        };
        let workgroups = comparing_workgroups(context, count);
        let only_roots =
            groups.iter().zip(&summary.groups).all(|(group, it)| group.is_root || it.records == 0);
        let is_sorted = !(only_roots && workgroups.is_some());
        Self { context, log, totals: &summary.groups, records, is_sorted }
    }

    pub fn sort(&self, work: &mut Work) -> Result<()> {
        if !self.is_sorted {
            return Ok(());
        }
        let records @ SortedRecords { count, starts, .. } = &self.records;
        match comparing_workgroups(self.context, *count) {
            Some(workgroups) => self.run(work, "compare_records", records, &[], workgroups)?,
            None => self.sort_by_radix(work)?,
        }
        self.run(work, "measure_records", records, &[], *count)?;
        let sizes = Lattice { start: WordAddress(*starts), distance: 1, pitch: 1 };
        let scan = Scan { addition: Addition::Wrapping, is_exclusive: true };
        scan.in_place(self.context, work, self.log.without_payload(), sizes, 2 * count + 2)
    }

    /// Sorts by those words of the key that can differ, from the least significant on.
    fn sort_by_radix(&self, work: &mut Work) -> Result<()> {
        let used =
            || self.totals.iter().zip(&self.log.facts).filter(|(totals, _)| totals.records > 0);
        let has_ties = used().any(|(totals, _)| totals.records > totals.lists);
        let thread =
            |half: usize| used().map(|(it, _)| it.last_thread[half]).max().filter(|_| has_ties);
        let header = used().map(|(_, facts)| facts.span).max();
        let group = (used().count() > 1).then_some(self.totals.len() as u32);

        let mut pairs = Pairs::new(self.context, self.records.count)?;
        let run = |work: &mut Work, pairs: &Pairs<'_>, name, word| {
            pairs.windows().try_for_each(|window| {
                let records = SortedRecords {
                    first: window.first,
                    operands: [word, window.numbering],
                    ..self.records
                };
                self.run(work, name, &records, &[window.words()], window.len)
            })
        };
        for (word, max) in (0..).zip([thread(0), thread(1), header, group]) {
            if let bytes @ 1.. = bytes_for(max.unwrap_or(0)) {
                run(work, &pairs, "load_record_keys", word)?;
                pairs.sort(work, bytes)?;
            }
        }
        run(work, &pairs, "store_order", 0)
    }

    fn run(
        &self,
        work: &mut Work,
        name: &'static str,
        records: &SortedRecords,
        others: &[BoundWords<'_>],
        count: u32,
    ) -> Result<()> {
        let (constants, source) = (&[("LANES", comparing_lanes(self.context))], &|| {
            source() + row_set::FUNCTIONS + radix::FUNCTIONS
        });
        let storages = [&[self.log.without_payload()], others].concat();
        OwnKernel { name, constants, source }.run_on(self.context, work, records, &storages, count)
    }

    fn records_of(&self, group: usize, operands: [u32; 2]) -> SortedRecords {
        let first = self.totals[..group].iter().map(|totals| totals.records).sum();
        let origin = self.records.starts + first;
        let end = first + self.totals[group].records;
        SortedRecords { group: group as u32, first, end, origin, operands, ..self.records }
    }

    /// Points the headers of a group that is not the root's into its block.
    pub fn write_headers(
        &self,
        work: &mut Work,
        group: usize,
        headers: TableMemory<'_>,
        block: RowIndex,
    ) -> Result<()> {
        let records = self.records_of(group, [block.0, headers.region.pitch()]);
        self.run(work, "write_headers", &records, &[headers.words], records.end - records.first)
    }

    /// Fills the block of `len` rows of a group. If it starts where the old rows do, it `is_in_place`.
    pub fn fill_block(
        &self,
        work: &mut Work,
        (index, group): (usize, &ListGroup),
        table: TableMemory<'_>,
        (block, len): (RowIndex, u32),
        is_in_place: bool,
    ) -> Result<()> {
        let (context, totals) = (self.context, &self.totals[index]);
        let mover = RowMover { context, source: table, copy: table, to: block };
        let stays = is_in_place && totals.lists == 1 && totals.kept == totals.old;
        if totals.kept > 0 && is_in_place && !stays {
            // A row may go where another has yet to leave, so all go by way of a copy.
            let rows = if group.is_root { totals.kept } else { len };
            let region = Region { base: WordAddress::ZERO, rows, ..table.region };
            let words = (u64::from(rows) * u64::from(region.bytes)).div_ceil(4);
            let storage = context.workspace(words, || "the edited lists are too long".into())?;
            let copy = TableMemory { words: (&storage, words as u32), region };
            self.move_kept(work, (index, group), RowMover { copy, to: RowIndex::ZERO, ..mover })?;
            RowMover { source: copy, ..mover }.run(work, RowIndex::ZERO, rows, Moved::All)?;
        } else if totals.kept > 0 && !stays {
            self.move_kept(work, (index, group), mover)?;
        }

        let pushed = totals.pushed_words / group.width();
        if pushed == 0 {
            return Ok(());
        }
        let lanes = (pushed / totals.records / ROWS_PER_LANE).next_power_of_two().min(MAX_LANES);
        let to = if group.is_root { block + totals.kept } else { block };
        let mover =
            RowMover { source: TableMemory { words: self.log.bound(), ..table }, to, ..mover };
        let (name, count) = match comparing_workgroups(context, self.records.count) {
            Some(workgroups) if !self.is_sorted => ("place_unsorted", workgroups),
            _ => ("place_pushed", totals.records * lanes),
        };
        let kernel =
            OwnKernel { name, constants: &[("LANES", comparing_lanes(context))], source: &source };
        mover.run_kernel(
            work,
            &kernel,
            &self.records_of(index, [lanes, 0]),
            self.log.bound(),
            count,
        )
    }

    fn move_kept(
        &self,
        work: &mut Work,
        (index, group): (usize, &ListGroup),
        mover: RowMover<'_>,
    ) -> Result<()> {
        let (totals, facts) = (&self.totals[index], &self.log.facts[index]);
        if !group.is_root {
            let records = self.records_of(index, [totals.uncleared, 0]);
            let kernel =
                OwnKernel { name: "move_kept", constants: &[("LANES", 1)], source: &source };
            let threads = totals.uncleared * mover.parts();
            return mover.run_kernel(work, &kernel, &records, self.log.without_payload(), threads);
        }
        let moved = if totals.kept < totals.old {
            Moved::Outside(facts.removed, self.log.without_records())
        } else {
            Moved::All
        };
        mover.run(work, RowIndex(facts.header[0]), totals.old, moved)
    }
}
