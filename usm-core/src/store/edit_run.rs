//! Running a kernel that edits lists, until its log has had room for all of them.
//!
//! A log is as large as the kernel's last runs needed. Where that may be too little, the columns that the kernel
//! stores to are saved first, and the device puts them back if the log has overflowed:
//!
//! ```text
//! save, run, restore if it overflowed, tally      one `Work`, so no other thread sees the stores of a run that
//! wait                                            will be repeated
//! ```
//!
//! Only the device may know how many elements `run_ragged` has. If they have been few, the log gets room for all
//! that some more could edit, and nothing is saved: the kernel does not start on more than that.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::argument::{PreparedArgument, note_variant_stores};
use super::edit::FinishedLog;
use super::kernels::{EditLog, LogRoom, LogSummary};
use super::launch::Launch;
use super::raw_box::RawBox;
use super::raw_kernel::{RawKernel, Start};
use super::saved_columns::{SavedColumns, UndoOnDrop};
use crate::compiler::edit_log::{ListGroup, MAX_CHUNK};
use crate::runtime::{Download, Fetch, Pipeline, Reported, Work};
use crate::schema::TypeFlags;
use crate::{Error, Result};

/// A log has room for at least this many records and words.
const MIN_ROOM: u64 = 1024;
/// Room for every edit that the threads could make saves a copy of the columns, and is taken up to this many
/// records, if one binding holds them.
const MAX_ROOM_UNASKED: u64 = 1 << 18;
/// A `run_ragged` of unknown length is given room for at least this many elements.
const MIN_ADMITTED: u32 = 1 << 16;
/// The room that is kept shrinks by this share in each run.
const DECAY: u64 = 256;

impl LogRoom {
    /// The room for a run of this many threads, and whether it is sure to be enough.
    fn for_run(self, kernel: &RawKernel, threads: Option<u64>) -> (Self, bool) {
        let unasked = MAX_ROOM_UNASKED.min(u64::from(kernel.context.sizes.binding) / 16);
        let Self { records, payload, .. } = self;
        let guess = threads.unwrap_or(0).min(unasked).max(MIN_ROOM);
        let mut room =
            Self { records: records.max(guess), payload: payload.max(4 * guess), ..self };
        let Some([records, words]) =
            kernel.log_plan.per_thread.filter(|[_, words]| *words <= u64::from(MAX_CHUNK))
        else {
            return (room, false);
        };
        let Some(threads) = threads else { return (room, false) };
        let most = Self {
            records: threads.saturating_mul(records),
            payload: threads.saturating_mul(words),
            chunk: words as u32,
            max_calls: None,
        };
        let is_affordable = most.records <= room.records.max(unasked)
            && most.payload <= room.payload.max(4 * unasked);
        if is_affordable {
            room = most;
        }
        (room, is_affordable)
    }

    /// The room for a run after one that had this much, and left this summary.
    fn after(self, summary: &LogSummary) -> Self {
        let next = |had: u64, used: u32| (had - had / DECAY).max(u64::from(used) * 5 / 4);
        let (words, threads) = summary.groups.iter().fold((0, 0), |(words, threads), totals| {
            (words + u64::from(totals.pushed_words), threads + u64::from(totals.pushing_threads))
        });
        // One chunk then serves most threads.
        let chunk = (words * 5 / 4)
            .checked_div(threads)
            .map_or(self.chunk, |it| it.min(MAX_CHUNK.into()) as u32);
        let payload = if summary.is_full { 0 } else { threads * u64::from(chunk) * 5 / 4 };
        Self {
            records: next(self.records, summary.records),
            payload: next(self.payload, summary.payload).max(payload),
            chunk,
            max_calls: None,
        }
    }
}

/// One run of the kernel, and what it left.
struct Attempt {
    pipeline: Arc<Pipeline>,
    log: EditLog,
    summary: LogSummary,
    /// Whether its stores have been undone.
    is_undone: bool,
    fault: Option<Error>,
}

impl RawKernel {
    /// Runs the kernel and waits for its log. A run of no threads has none.
    pub(super) async fn run_with_log(
        &self,
        launch: &Launch<'_>,
        arguments: &mut [PreparedArgument<'_>],
        undo: &mut UndoOnDrop,
    ) -> Result<Option<FinishedLog>> {
        self.check_edited_arguments(arguments)?;
        launch.check_order_of_threads()?;
        if launch.grids.is_empty() {
            return self.context.driver.check().map(|()| None);
        }
        for (_, raw_box) in self.edited_boxes(arguments, |_| true) {
            raw_box.end_loans()?;
        }
        let Attempt { pipeline, log, summary, .. } =
            self.run_until_it_fits(launch, arguments, undo).await?;
        Ok(Some(FinishedLog { pipeline, log, summary, is_sorted: false }))
    }

    /// Applies the log to the arguments that are `borrowed`, or else to the others. It waits only if it fails.
    pub(super) async fn apply_edits(
        &self,
        log: FinishedLog,
        arguments: &mut [PreparedArgument<'_>],
        borrowed: bool,
    ) -> Result<FinishedLog> {
        let boxes = self.edited_boxes(arguments, |it| it.is_borrowed() == borrowed);
        log.apply(&self.context, boxes).await
    }

    fn edited_boxes<'a>(
        &self,
        arguments: &'a mut [PreparedArgument<'_>],
        wanted: impl Fn(&PreparedArgument<'_>) -> bool,
    ) -> Vec<(usize, &'a mut RawBox)> {
        let edited =
            arguments.iter_mut().enumerate().filter(|(n, it)| self.edits(*n) && wanted(it));
        edited.filter_map(|(n, argument)| Some((n, argument.exclusive_box()?))).collect()
    }

    /// Fails if it edits this argument, whose form cannot take that.
    pub fn refuse_edits(&self, argument: usize) -> Result<()> {
        let remedy = "pass it as a `&mut DeviceBox`, a `&mut Shared`, or a `&mut` to a value that is no slice";
        if self.edits(argument) { Err(self.edit_error(argument, remedy)) } else { Ok(()) }
    }

    /// Fails unless each argument that may be edited is the call's own, and could be written back.
    fn check_edited_arguments(&self, arguments: &mut [PreparedArgument<'_>]) -> Result<()> {
        for ListGroup { argument, elements, element, .. } in &self.log_plan.groups {
            let removes = self.log_plan.removes_from.contains(&(*argument, *elements));
            let name = element.rust();
            let problem = match arguments[*argument].exclusive_box() {
                None => return self.refuse_edits(*argument),
                Some(raw_box) if raw_box.mirror.is_none() => continue,
                Some(_) if self.log_plan.converted.contains(argument) => {
                    "a write-back could not match up the elements of its `with` field; pass a `&mut DeviceBox`".into()
                }
                Some(_) if element.reaches(TypeFlags::CONVERTED) => format!(
                    "a write-back could not match up the `via` or `with` fields of its `{name}`s; pass a `&mut DeviceBox`"
                ),
                Some(_) if removes && element.is_matched_by_position() => format!(
                    "a write-back would find the shared cells or `Weak`s of its `{name}`s in other places; pass a \
                     `&mut DeviceBox`, and `download` that"
                ),
                Some(_) => continue,
            };
            return Err(self.edit_error(*argument, &problem));
        }
        Ok(())
    }

    async fn run_until_it_fits(
        &self,
        launch: &Launch<'_>,
        arguments: &[PreparedArgument<'_>],
        undo: &mut UndoOnDrop,
    ) -> Result<Attempt> {
        let mut start = Start::new(launch, arguments);
        let kept = *self.log_room.lock();
        let few = self.room_for_few_elements(launch);
        let (mut room, mut is_enough) =
            few.map_or_else(|| kept.for_run(self, launch.calls), |room| (room, true));
        let (mut is_undone, mut is_guessed) = (false, true);
        let error = loop {
            let error = match self.attempt(start, room, !is_enough, undo).await {
                Ok(Attempt { summary: LogSummary { calls, .. }, fault: None, .. })
                    if room.max_calls.is_some_and(|max| calls > max) =>
                {
                    (room, is_enough) = kept.for_run(self, Some(calls.into()));
                    continue;
                }
                Ok(attempt) => {
                    (is_undone, start.reported) = (attempt.is_undone, Reported::Faults);
                    is_guessed &= kept.chunk > 0;
                    room = room.after(&attempt.summary);
                    match attempt.fault {
                        Some(fault) => break fault,
                        None if attempt.summary.has_wrapped => self.too_many_edits(),
                        None if attempt.summary.is_full => continue,
                        None => {
                            let mut kept = self.log_room.lock();
                            *kept = if is_enough { kept.after(&attempt.summary) } else { room };
                            return Ok(attempt);
                        }
                    }
                }
                Err(error @ (Error::TooLarge { .. } | Error::OutOfMemory { .. })) => error,
                Err(error) => break error,
            };
            // A guess, or the room and the chunks that suited other runs, may be all that is too large.
            if !std::mem::take(&mut is_guessed) {
                break error;
            }
            (room, is_enough) = LogRoom::default().for_run(self, None);
        };
        if is_undone {
            // The edits are lost, but the stores must stay, so they are made once more.
            let log = self.new_log(arguments, LogRoom::default())?;
            let start = Start { log: Some(&log), reported: Reported::Nothing, ..start };
            let ((call, pipeline), mut work) = (self.prepare(start)?, Work::default());
            log.reset(&self.context, &mut work)?;
            self.add_run(&mut work, start, call, &pipeline)?;
            self.context.push(work)?;
        }
        Err(error)
    }

    /// Room that is sure to be enough for a `run_ragged` of unknown length, unless it is far longer than the last.
    fn room_for_few_elements(&self, launch: &Launch<'_>) -> Option<LogRoom> {
        launch.ragged.as_ref().filter(|_| launch.calls.is_none())?;
        let calls = self
            .last_elements
            .load(Ordering::Relaxed)
            .checked_mul(2)?
            .max(MIN_ADMITTED)
            .checked_next_power_of_two()?;
        let (room, is_enough) = LogRoom::default().for_run(self, Some(calls.into()));
        is_enough.then_some(LogRoom { max_calls: Some(calls), ..room })
    }

    fn too_many_edits(&self) -> Error {
        Error::TooLarge {
            what: self.name_of_log(),
            needed: 4 << u32::BITS,
            limit: self.context.sizes.value.max,
            unit: "or more bytes",
            remedy: "make them in several runs",
        }
    }

    fn name_of_log(&self) -> String {
        format!("the edits of one run of `{}` are too many", self.name())
    }

    fn new_log(&self, arguments: &[PreparedArgument<'_>], room: LogRoom) -> Result<EditLog> {
        let boxes = |n: usize| arguments[n].raw_box().expect("an edited argument has been checked");
        EditLog::new(&self.context, &self.log_plan, room, boxes, || self.name_of_log())
    }

    async fn attempt(
        &self,
        start: Start<'_>,
        room: LogRoom,
        may_overflow: bool,
        undo: &mut UndoOnDrop,
    ) -> Result<Attempt> {
        let (context, arguments) = (&self.context, start.arguments);
        let log = self.new_log(arguments, room)?;
        let start = Start { log: Some(&log), ..start };
        self.accepted(start).await?;
        let ((call, pipeline), mut work) = (self.prepare(start)?, Work::default());
        let lowered = &pipeline.module.lowered;
        log.reset(context, &mut work)?;
        let is_saved = undo.around(&mut work, arguments, lowered, |work| {
            let saved = if may_overflow {
                SavedColumns::of(work, arguments, lowered, |_| true)?
            } else {
                Vec::new()
            };
            self.add_run(work, start, call, &pipeline)?;
            saved.iter().try_for_each(|saved| saved.restore_if_full(context, work, &log))?;
            Ok(!saved.is_empty())
        })?;
        let words = vec![log.tally(context, &mut work)?];
        let download = Download::of_ranges(context, work, log.bound().0, words, Fetch::Streamed)?;
        note_variant_stores(lowered, arguments);

        // A fault of the run, or one that has reached any of its arguments, marks every box that it edits.
        let edited =
            self.log_plan.groups.iter().find_map(|group| arguments[group.argument].raw_box());
        let id = edited.map(|raw_box| raw_box.id.clone()).unwrap_or_default();
        let fault = context.report_fault(&id, &download.submission).await.err();
        let summary = LogSummary::of(&log, &download.to_vec().await?);
        self.last_elements.store(summary.calls, Ordering::Relaxed);
        let is_undone = summary.is_full && is_saved;
        Ok(Attempt { pipeline, log, summary, is_undone, fault })
    }
}
