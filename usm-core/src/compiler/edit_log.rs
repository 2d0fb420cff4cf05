//! The *log*, in which the threads of a run leave their edits for the host to apply when all have ended.
//!
//! A *record* holds what one thread did to one list in a row: whether it cleared it, and where the elements lie
//! that it pushed. Those go to the *payload*, in chunks that a thread takes for itself. So a loop of pushes costs
//! a few atomic additions in all:
//!
//! ```text
//! clear(p.near); push(p.near, 7); push(p.near, 9); push(cells[2], i);
//!
//! records     p.near: cleared, 2 words at 0      cells[2]: 1 word at 2
//! payload     7 9 i _
//! ```
//!
//! `remove` sets its row's bit, and leaves an empty record to say that the list has changed. Records and chunks
//! lie in any order. Threads go on counting both when the log is full, so the host learns how much they need.
//!
//! Lists are applied in *groups*: the lists of one field in all the rows of a table, or one list of the root.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::schema::{TableId, Ty};

/// The addresses of the count of records, of the count of the payload's words, and of the flags below.
pub(crate) const RECORD_COUNT: u32 = 0;
pub(crate) const PAYLOAD_COUNT: u32 = 1;
pub(crate) const OVERFLOW: u32 = 2;
/// The address of the number of elements that `run_ragged` was to visit.
pub(crate) const CALL_COUNT: u32 = 3;
/// The address of a word for each group, which `remove` sets in place of a record if the group is one list.
pub(crate) const REMOVES_FLAGS: u32 = 4;
/// Flag: something did not fit.
pub(crate) const IS_FULL: u32 = 1;
/// Flag: a count has passed 32 bits.
pub(crate) const HAS_WRAPPED: u32 = 2;

/// The words of a record, in order. `info` is the group times [`GROUP_FACTOR`], plus the flags below. The thread
/// is its place in the order of pushes, and `first` and `len` are the list's old header.
pub(crate) const RECORD: [&str; 8] =
    ["header", "info", "thread_low", "thread_high", "payload", "words", "first", "len"];
pub(crate) const GROUP_FACTOR: u32 = 4;
/// Flag: the thread cleared the list.
pub(crate) const CLEARS: u32 = 1;
/// Flag: no earlier record of the thread has a payload, and this one has.
pub(crate) const STARTS_PAYLOAD: u32 = 2;

/// Each chunk of a thread is twice as long as its last, up to this many words, unless one element has more.
pub(crate) const MAX_CHUNK: u32 = 256;

/// What the host tells a kernel of its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum LogParameter {
    Records,
    MaxRecords,
    Payload,
    MaxPayload,
    /// The words of a thread's first chunk.
    Chunk,
    /// `run_ragged` visits no element if there are more than this.
    MaxCalls,
}

/// Lists that are applied together. The tables are those of the argument's plan.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct ListGroup {
    pub argument: usize,
    /// The table in which the headers lie, and the words of its rows that they may lie in.
    pub headers: TableId,
    pub words: Range<u32>,
    /// Whether it is the one list whose header starts at those words of the root's row.
    pub is_root: bool,
    pub elements: TableId,
    pub element: Ty,
}

impl ListGroup {
    /// The words that an element takes in the payload.
    pub fn width(&self) -> u32 {
        (self.element.row().bytes as u32 / 4).max(1)
    }
}

/// What a kernel may write to its log.
#[derive(Clone, Default)]
pub(crate) struct LogPlan {
    /// Records name one by its position, which is the same for every specialization.
    pub groups: Vec<ListGroup>,
    /// The tables, each with its argument, from which it may remove rows.
    pub removes_from: Vec<(usize, TableId)>,
    /// The arguments in whose `with` fields it may edit lists.
    pub converted: BTreeSet<usize>,
    /// The most records, and the most words of payload, of one thread. `None` if there is no bound.
    pub per_thread: Option<[u64; 2]>,
}
