//! The memory of a run's [log](crate::compiler::edit_log), and the totals that the host needs of it.
//!
//! One storage holds the log and all that is worked out from it:
//!
//! ```text
//! | counts | a flag, totals and facts for each group | marks | removed rows | records | order, starts | payload |
//! ```
//!
//! The totals say how many rows each group's lists will have, without sorting anything. So the host can wait
//! once, allocate, and leave the rest to [`apply_edits`](super::apply_edits). The *marks* are two bits for each
//! place that a header may lie at, by which the first record to meet a list, and the first to clear it, know that
//! they are. A list of the root needs none, since it is a group by itself.

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::bulk_copy::store_words;
use super::own_kernel::{BoundWords, OwnKernel};
use super::row_set::{self, RowSet};
use crate::Result;
use crate::compiler::Uniform;
use crate::compiler::edit_log::{
    CALL_COUNT, CLEARS, GROUP_FACTOR, HAS_WRAPPED, ListGroup, LogParameter, LogPlan, OVERFLOW,
    PAYLOAD_COUNT, RECORD, RECORD_COUNT, REMOVES_FLAGS, STARTS_PAYLOAD,
};
use crate::runtime::{Context, Storage, Work};
use crate::store::raw_box::RawBox;
use crate::units::{WordAddress, WordRange};

/// The tally has a thread for each record that the log can hold, up to this many workgroups: on a GPU, and in software.
const MAX_TALLY_WORKGROUPS: [u32; 2] = [512, 8];

/// How much a log holds.
#[derive(Clone, Copy, Default)]
pub(in crate::store) struct LogRoom {
    pub records: u64,
    pub payload: u64,
    /// The words of a thread's first chunk.
    pub chunk: u32,
    /// If it is set, `run_ragged` does nothing unless it has at most this many elements.
    pub max_calls: Option<u32>,
}

/// What the edits do to the lists of one group. `tally.wgsl` has the same order.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(in crate::store) struct GroupTotals {
    pub records: u32,
    pub lists: u32,
    /// The rows that those have; of them, those of the lists that are not cleared; and those that stay.
    pub old: u32,
    pub uncleared: u32,
    pub kept: u32,
    pub pushed_words: u32,
    pub pushing_threads: u32,
    /// The complement of the first old row, and the row after the last.
    pub not_first: u32,
    pub end: u32,
    /// The greatest of each half of a record's thread.
    pub last_thread: [u32; 2],
    /// Whether a record clears its list.
    has_clear: u32,
}

const TOTALS_WORDS: u32 = size_of::<GroupTotals>() as u32 / 4;

/// What the host tells the device of a group. `edit_log.wgsl` has the same order.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct GroupFacts {
    pub width: u32,
    /// The address of its marks; the address in the box that the first two are for; and how many there are.
    marks: u32,
    origin: u32,
    pub span: u32,
    /// Zeros if no row can be removed.
    pub removed: RowSet,
    /// For a list of the root: 1, and its header.
    is_root: u32,
    pub header: [u32; 2],
}

/// The addresses of the log's parts.
#[derive(DeviceDeep, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct LogLayout {
    groups: u32,
    totals: u32,
    facts: u32,
    records: u32,
    max_records: u32,
    pub order: u32,
}

pub(in crate::store) struct EditLog {
    storage: Storage,
    words: u32,
    payload: u32,
    pub(super) layout: LogLayout,
    pub(super) facts: Vec<GroupFacts>,
    /// The marks, and then the bits of the removed rows, whose ranks follow.
    marks: WordRange,
    removed: WordRange,
    /// What the user's kernel is told.
    pub uniforms: Vec<(Uniform, u32)>,
}

/// The log's counts and totals, on the host.
pub(in crate::store) struct LogSummary {
    pub records: u32,
    pub payload: u32,
    /// The elements of `run_ragged`.
    pub calls: u32,
    pub is_full: bool,
    /// If so, the counts mean nothing.
    pub has_wrapped: bool,
    pub groups: Vec<GroupTotals>,
}

/// Declares the words of a record, and what reads the facts of a group.
pub(super) fn functions() -> String {
    let words =
        RECORD.iter().zip(0..).map(|(name, n)| format!("const {} = {n}u;\n", name.to_uppercase()));
    let constants = [
        ("RECORD_WORDS", RECORD.len() as u32),
        ("FACTS_WORDS", size_of::<GroupFacts>() as u32 / 4),
        ("TOTALS_WORDS", TOTALS_WORDS),
        ("GROUP_FACTOR", GROUP_FACTOR),
        ("CLEARS", CLEARS),
        ("STARTS_PAYLOAD", STARTS_PAYLOAD),
        ("RECORD_COUNT", RECORD_COUNT),
        ("OVERFLOW", OVERFLOW),
        ("REMOVES_FLAGS", REMOVES_FLAGS),
    ];
    let constants = constants.map(|(name, value)| format!("const {name} = {value}u;\n"));
    words.chain(constants).collect::<String>() + include_str!("edit_log.wgsl")
}

impl GroupTotals {
    /// For a list of the root, the device leaves the old rows to the host, and counts in `kept` those that are removed.
    fn completed(self, facts: &GroupFacts) -> Self {
        if facts.is_root == 0 || self.records == 0 && self.kept == 0 {
            return self;
        }
        let [first, old] = facts.header;
        let (uncleared, kept) = if self.has_clear == 0 { (old, old - self.kept) } else { (0, 0) };
        Self { lists: 1, old, uncleared, kept, not_first: !first, end: first + old, ..self }
    }
}

impl GroupFacts {
    /// All but the addresses in the log.
    fn of(group: &ListGroup, raw_box: &RawBox) -> Self {
        let region = raw_box.tables.regions[group.headers];
        let facts = Self { width: group.width(), ..Self::default() };
        if group.is_root {
            let word = |n| raw_box.shape.word(&raw_box.tables, WordAddress(group.words.start + n));
            let header = [0, 1].map(|n| word(n).unwrap_or(0));
            return Self { is_root: 1, origin: group.words.start, header, ..facts };
        }
        let span = region.rows
            * if region.columnar { group.words.len() as u32 - 1 } else { region.stride() };
        Self { origin: region.base.0 + group.words.start * region.pitch(), span, ..facts }
    }
}

impl EditLog {
    /// `boxes` gives the box of an argument that is edited.
    pub fn new<'a>(
        context: &Context,
        plan: &LogPlan,
        room: LogRoom,
        boxes: impl Fn(usize) -> &'a RawBox,
        what: impl FnOnce() -> String,
    ) -> Result<Self> {
        // An address that passes 32 bits is cut, and then the allocation fails.
        let mut end = u64::from(REMOVES_FLAGS);
        let mut take = |words: u64| {
            end = end.saturating_add(words);
            (end - words) as u32
        };
        let groups = plan.groups.len() as u64;
        take(groups);
        let totals = take(groups * u64::from(TOTALS_WORDS));
        let facts_address = take(groups * size_of::<GroupFacts>() as u64 / 4);

        let mut facts: Vec<_> =
            plan.groups.iter().map(|it| GroupFacts::of(it, boxes(it.argument))).collect();
        let marks = take(0);
        for facts in facts.iter_mut().filter(|facts| facts.is_root == 0) {
            facts.marks = take(u64::from(facts.span / 16) + 1);
        }
        let bits = take(0);
        let mut uniforms = Vec::new();
        for &(argument, table) in &plan.removes_from {
            let words = row_set::words_for(boxes(argument).tables.regions[table].rows);
            uniforms.push((Uniform::RemovedRows { argument, table }, take(words.into())));
        }
        let ranks = take(0);
        let set_words = ranks.wrapping_sub(bits);
        take(set_words.into());
        for (facts, group) in facts.iter_mut().zip(&plan.groups) {
            let own = Uniform::RemovedRows { argument: group.argument, table: group.elements };
            let found = uniforms.iter().find(|(uniform, _)| *uniform == own);
            facts.removed = found.map_or([0, 0], |&(_, bits)| [bits, bits.wrapping_add(set_words)]);
        }
        let records = take(room.records.saturating_mul(RECORD.len() as u64));
        let order = take(room.records.saturating_mul(3).saturating_add(2));
        let payload = take(room.payload);

        let storage = context.workspace(end, what)?;
        let parameters = [
            (LogParameter::Records, records),
            (LogParameter::MaxRecords, room.records as u32),
            (LogParameter::Payload, payload),
            (LogParameter::MaxPayload, room.payload as u32),
            (LogParameter::Chunk, room.chunk),
            (LogParameter::MaxCalls, room.max_calls.unwrap_or(u32::MAX)),
        ];
        uniforms.extend(parameters.map(|(parameter, word)| (Uniform::Log(parameter), word)));
        let (groups, max_records) = (groups as u32, room.records as u32);
        Ok(Self {
            storage,
            words: end as u32,
            payload,
            layout: LogLayout { groups, totals, facts: facts_address, records, max_records, order },
            facts,
            marks: WordRange { start: WordAddress(marks), end: WordAddress(ranks) },
            removed: WordRange::new(WordAddress(bits), set_words),
            uniforms,
        })
    }

    pub fn bound(&self) -> BoundWords<'_> {
        (&self.storage, self.words)
    }

    /// All but the payload, which may take fewer bindings.
    pub(super) fn without_payload(&self) -> BoundWords<'_> {
        (&self.storage, self.payload)
    }

    /// Only as far as the sets of removed rows.
    pub(super) fn without_records(&self) -> BoundWords<'_> {
        (&self.storage, self.layout.records)
    }

    /// Empties it.
    pub fn reset(&self, context: &Context, work: &mut Work) -> Result<()> {
        let mut words = vec![0; self.layout.facts as usize];
        words.extend_from_slice(bytemuck::cast_slice(&self.facts));
        work.clear(&self.storage, self.marks);
        store_words(context, work, &self.storage, WordAddress::ZERO, &words)
    }

    /// Works out the totals, and gives the words that [`LogSummary::of`] takes.
    pub fn tally(&self, context: &Context, work: &mut Work) -> Result<WordRange> {
        row_set::rank(
            context,
            work,
            self.without_records(),
            self.removed.start.0,
            self.removed.len(),
        )?;
        let max = MAX_TALLY_WORKGROUPS[usize::from(context.is_software)]
            .min(context.driver.limits.max_compute_workgroups_per_dimension);
        let workgroups = self.layout.max_records.div_ceil(context.target.workgroup);
        let source = &|| functions() + row_set::FUNCTIONS + include_str!("tally.wgsl");
        let kernel = OwnKernel { name: "tally_edits", constants: &[], source };
        kernel.run_on(
            context,
            work,
            &self.layout,
            &[self.without_payload()],
            workgroups.clamp(1, max),
        )?;
        Ok(WordRange::first(self.layout.facts))
    }
}

impl LogSummary {
    pub fn of(log: &EditLog, words: &[u32]) -> Self {
        let totals: &[GroupTotals] = bytemuck::cast_slice(&words[log.layout.totals as usize..]);
        let groups = totals.iter().zip(&log.facts).map(|(totals, facts)| totals.completed(facts));
        Self {
            records: words[RECORD_COUNT as usize],
            payload: words[PAYLOAD_COUNT as usize],
            calls: words[CALL_COUNT as usize],
            is_full: words[OVERFLOW as usize] != 0,
            has_wrapped: words[OVERFLOW as usize] & HAS_WRAPPED != 0,
            groups: groups.collect(),
        }
    }
}
