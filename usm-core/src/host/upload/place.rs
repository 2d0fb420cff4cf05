//! Runs the count over all of a value's jobs, and then gives each job its row numbers.
//!
//! Jobs are counted in rounds, since counting one may split off others. They are then placed depth
//! first, each before those that were split off from it, so that rows lie in the order of the
//! value.

use std::marker::PhantomData;

use index_vec::{IndexVec, index_vec};
use rayon::prelude::*;

use super::count::FIRST_JOB_BYTES;
use super::state::{
    CountedValue, Counter, ErasedSlice, Job, JobContext, JobId, ReservedRange, RootPointee,
    RowPlacement, RowRun,
};
use crate::Result;
use crate::host::DeviceDeep;
use crate::schema::{
    PerSegment, PerTable, Plan, RowRange, Segment, SegmentId, TableId, Ty, TypeFlags,
};
use crate::units::RowIndex;

/// Fewer jobs than this are done sooner than other threads can be woken.
const MIN_PARALLEL_JOBS: usize = 4;

impl<'a> CountedValue<'a> {
    /// Counts `value`, which is laid out as the root of `plan`.
    pub fn count<T: DeviceDeep>(plan: &'static Plan, value: &'a T) -> Result<Self> {
        Self::count_part(plan, value, Some(plan.root))
    }

    /// Counts a value that will become a part of a box. If it goes into a row that links can lead
    /// to, `shared` is that row's type, and its own links back to itself get [`Self::back_link`].
    /// With `None`, such links lead to a second copy of it.
    pub fn count_part<T: DeviceDeep>(
        plan: &'static Plan,
        value: &'a T,
        shared: Option<Ty>,
    ) -> Result<Self> {
        let root_table = shared.and_then(|ty| plan.table_of(ty));
        let mut counted = Self::count_jobs(plan, value, root_table, JobContext::default())?;
        // A raw link may point into an array that the walk meets only later. So where there are
        // both, count again with the arrays known.
        let mut arrays = std::mem::take(counted.context.found_arrays.get_mut());
        let is_raw_link =
            |ty: &Ty| ty.is(TypeFlags::RAW) && ty.parts()[0].parts()[0].is(TypeFlags::BORROWED);
        if !arrays.is_empty() && plan.root.reachable().iter().any(is_raw_link) {
            arrays.sort_by_key(|array| (array.segment, array.items.start.addr(), array.items.len));
            let mut context = JobContext::default();
            context.known_arrays = arrays;
            std::mem::swap(&mut context.locked, &mut counted.context.locked);
            let mut again = Self::count_jobs(plan, value, root_table, context)?;
            again.context.take_temporaries(&mut counted.context);
            counted = again;
        }
        counted.place_jobs();
        Ok(counted)
    }

    fn count_jobs<T: DeviceDeep>(
        plan: &'static Plan,
        value: &'a T,
        root_table: Option<TableId>,
        mut context: JobContext,
    ) -> Result<Self> {
        let root = ErasedSlice::new(std::slice::from_ref(value));
        context.root = root_table.map(|table| RootPointee { address: root.start.addr(), table });
        let mut jobs =
            vec![Job::new(root, 0, SegmentId::ROOT, RowPlacement::Root, FIRST_JOB_BYTES)];
        let mut done = 0;
        while done < jobs.len() {
            let round = &mut jobs[done..];
            let count = |(n, job): (usize, &mut Job)| {
                let new_jobs = Counter::run(plan, &context, JobId::new(done + n), job);
                new_jobs.map_err(|error| error.at(&plan.segments[job.segment].label))
            };
            let is_serial = round.len() < MIN_PARALLEL_JOBS || plan.root.reaches(TypeFlags::LOCAL);
            let new_jobs: Vec<_> = if is_serial {
                round.iter_mut().enumerate().map(count).collect::<Result<_>>()?
            } else {
                round
                    .par_iter_mut()
                    .with_max_len(1)
                    .enumerate()
                    .map(count)
                    .collect::<Result<_>>()?
            };
            done = jobs.len();
            jobs.extend(new_jobs.into_iter().flatten());
        }
        Ok(Self {
            plan,
            jobs: IndexVec::from_vec(jobs),
            context,
            order: Vec::new(),
            reserved_starts: Vec::new(),
            element_starts: IndexVec::new(),
            segments: PerSegment::new(),
            rows: index_vec![0; plan.tables.len()],
            back_link: RowIndex::ZERO,
            value: PhantomData,
        })
    }

    /// Gives each job its rows within the segments, and each segment its rows within its table.
    fn place_jobs(&mut self) {
        let segment_count = self.plan.segments.len();
        // The jobs that were split off from one job have consecutive numbers.
        let mut children: IndexVec<JobId, _> = index_vec![0..0; self.jobs.len()];
        for (id, job) in self.jobs.iter().enumerate() {
            if let RowPlacement::Reserved { job: parent, .. }
            | RowPlacement::SameList { job: parent, .. } = job.placement
            {
                let first = if children[parent].is_empty() { id } else { children[parent].start };
                children[parent] = first..id + 1;
            }
        }
        self.reserved_starts = vec![0; self.jobs.len() * segment_count];
        self.element_starts = index_vec![0; self.jobs.len()];
        let mut next_rows: PerSegment<u64> = index_vec![0; segment_count];
        next_rows[SegmentId::ROOT] = self.padded(SegmentId::ROOT, 1);
        let mut stack = vec![JobId::new(0)];
        while let Some(id) = stack.pop() {
            let job = &self.jobs[id];
            self.order.push(id);
            self.element_starts[id] = self.row_in_segment(job.segment, job.placement);
            let starts = &mut self.reserved_starts[id.index() * segment_count..][..segment_count];
            starts.copy_from_slice(&next_rows.raw);
            for (segment, next) in next_rows.iter_mut_enumerated() {
                *next = next.saturating_add(self.padded(segment, job.reserved[segment]));
            }
            stack.extend(children[id].clone().rev().map(JobId::new));
        }
        for (segment, len) in self.plan.segments.iter().zip(next_rows) {
            let rows = &mut self.rows[segment.table];
            self.segments.push(*rows..rows.saturating_add(len));
            *rows = rows.saturating_add(len);
        }
    }

    /// Moves the rows of each table to start at the given row, for a value that joins an existing
    /// box.
    pub fn start_at(&mut self, first_rows: &PerTable<RowIndex>) {
        for (segment, rows) in self.plan.segments.iter().zip(&mut self.segments) {
            let first = u64::from(first_rows[segment.table].0);
            *rows = rows.start + first..rows.end + first;
        }
    }

    /// Rounds a count of narrow rows up to whole words, since no two jobs may share a word.
    fn padded(&self, segment: SegmentId, rows: u64) -> u64 {
        match self.plan.segments[segment].layout.bytes % 4 {
            0 => rows,
            _ => rows.saturating_add(3) & !3,
        }
    }

    fn row_in_segment(&self, segment: SegmentId, placement: RowPlacement) -> u64 {
        match placement {
            RowPlacement::Root | RowPlacement::BackLink => 0,
            RowPlacement::Reserved { job, offset } => {
                let entry = job.index() * self.plan.segments.len() + segment.index();
                self.reserved_starts[entry].saturating_add(offset)
            }
            RowPlacement::SameList { job, offset } => {
                self.element_starts[job].saturating_add(offset)
            }
        }
    }

    /// The row number fits in 32 bits, since laying out the tables has checked that by now.
    pub(super) fn row_in_table(&self, segment: SegmentId, placement: RowPlacement) -> RowIndex {
        if let RowPlacement::BackLink = placement {
            return self.back_link;
        }
        RowIndex((self.segments[segment].start + self.row_in_segment(segment, placement)) as u32)
    }

    /// The rows from `start` to `end` among those that `job` reserved in `segment`.
    fn reserved_run(&self, job: JobId, segment: SegmentId, start: u64, end: u64) -> RowRun {
        let row = |offset| self.row_in_table(segment, RowPlacement::Reserved { job, offset });
        RowRun { segment, first: row(start), end: row(end) }
    }

    fn rows_of(&self, run: RowRun) -> RowRange {
        let table = self.plan.segments[run.segment].table;
        RowRange { table, first: run.first, len: run.end - run.first }
    }

    /// The rows that hold nothing, and only align narrow lists and jobs to whole words.
    pub fn padding(&self) -> Vec<RowRange> {
        let mut padding = Vec::new();
        for (id, job) in self.jobs.iter_enumerated() {
            let after_last = job.reserved.iter_enumerated().map(|(segment, &rows)| ReservedRange {
                segment,
                rows: rows..self.padded(segment, rows),
            });
            for ReservedRange { segment, rows } in after_last.chain(job.padding.iter().cloned()) {
                if !rows.is_empty() {
                    padding
                        .push(self.rows_of(self.reserved_run(id, segment, rows.start, rows.end)));
                }
            }
        }
        padding
    }

    /// Whether jobs may be written on other threads, and are enough to gain by it.
    pub fn is_parallel(&self) -> bool {
        self.jobs.len() >= MIN_PARALLEL_JOBS && !self.plan.root.reaches(TypeFlags::LOCAL)
    }

    /// The rows that writing a job fills, in the order in which it gives them. Some may be empty.
    pub fn filled_rows(&self, job: JobId) -> impl Iterator<Item = (&Segment, RowRange)> {
        self.runs(job).into_iter().map(|run| (&self.plan.segments[run.segment], self.rows_of(run)))
    }

    /// The runs of rows that a job fills: its own elements, and then, segment by segment, the
    /// reserved rows before each hole and after the last.
    pub(super) fn runs(&self, id: JobId) -> Vec<RowRun> {
        let job = &self.jobs[id];
        let first = self.row_in_table(job.segment, job.placement);
        let len = self.padded(job.segment, job.items.len as u64) as u32;
        let mut runs = vec![RowRun { segment: job.segment, first, end: first + len }];
        let mut holes = job.holes.iter().peekable();
        for (segment, &rows) in job.reserved.iter_enumerated().filter(|(_, rows)| **rows > 0) {
            let mut start = 0;
            while let Some(hole) = holes.next_if(|hole| hole.segment == segment) {
                runs.push(self.reserved_run(id, segment, start, hole.rows.start));
                start = hole.rows.end;
            }
            runs.push(self.reserved_run(id, segment, start, self.padded(segment, rows)));
        }
        runs
    }
}
