//! A counted value: its jobs, and the rows that each will fill.

use std::marker::PhantomData;
use std::ops::Range;

use rayon::prelude::*;

use super::count::{Common, Counter, Home, Job, Slice};
use super::{DeviceDeep, Flow};
use crate::Result;
use crate::schema::{Plan, Traits, Ty};

/// Fewer jobs than this are done sooner than threads can be woken.
const FEW_JOBS: usize = 4;

pub(crate) struct Flat<'a> {
    pub plan: &'static Plan,
    pub(super) jobs: Vec<Job>,
    pub(super) common: Common,
    /// The jobs in the order of their rows.
    pub order: Vec<usize>,
    /// Each job's first reserved row in each segment, counted within the segment.
    bases: Vec<u64>,
    /// The same for the first of its own elements.
    homes: Vec<u64>,
    /// The rows of each segment in its table.
    pub segments: Vec<Range<u64>>,
    /// The rows that each table needs.
    pub rows: Vec<u64>,
    /// The row that links back to the root are given.
    pub back_link: u32,
    value: PhantomData<&'a ()>,
}

/// What it holds borrows from the value in ways that the compiler cannot see. With this, the value
/// must outlive the drop.
impl Drop for Flat<'_> {
    fn drop(&mut self) {}
}

impl<'a> Flat<'a> {
    /// Counts `value`, which is laid out as the root of `plan`.
    pub fn count<T: DeviceDeep>(plan: &'static Plan, value: &'a T) -> Result<Self> {
        Self::count_part(plan, value, Some(plan.root))
    }

    /// The same for a value that goes into a row of type `shared`, which its own links may lead back
    /// to. With none, no link can lead to its place, and those links get a copy of it.
    pub fn count_part<T: DeviceDeep>(
        plan: &'static Plan,
        value: &'a T,
        shared: Option<Ty>,
    ) -> Result<Self> {
        let root_table = shared.and_then(|ty| plan.table_of(ty));
        let mut flat = Self::attempt(plan, value, root_table, Vec::new())?;
        // A raw link may point into an array that is met only later, so count again knowing them.
        let mut arrays = std::mem::take(flat.common.found.get_mut());
        let has_raw_links =
            |ty: &Ty| ty.is(Traits::RAW) && ty.parts()[0].parts()[0].is(Traits::BORROWED);
        if !arrays.is_empty() && plan.root.reachable().iter().any(has_raw_links) {
            arrays.sort_by_key(|(segment, array)| (*segment, array.start.addr(), array.len));
            let mut again = Self::attempt(plan, value, root_table, arrays)?;
            again.common.outlive(&mut flat.common);
            flat = again;
        }
        flat.arrange();
        Ok(flat)
    }

    fn attempt<T: DeviceDeep>(
        plan: &'static Plan,
        value: &'a T,
        root_table: Option<usize>,
        arrays: Vec<(usize, Slice)>,
    ) -> Result<Self> {
        let root = Slice::new(std::slice::from_ref(value));
        let mut common = Common::default();
        common.arrays = arrays;
        common.root = root_table.map(|table| (root.start.addr(), table));
        let mut jobs = vec![Job::new(root, 0, 0, Home::Root)];
        let mut counted = 0;
        while counted < jobs.len() {
            let round = &mut jobs[counted..];
            let count = |(n, job): (usize, &mut Job)| {
                let handed_on: Flow<_> = Counter::run(plan, &common, counted + n, job);
                handed_on.map_err(|problem| problem.at(&plan.segments[job.segment].label))
            };
            let handed_on: Vec<_> = if round.len() < FEW_JOBS || plan.root.reaches(Traits::LOCAL) {
                round.iter_mut().enumerate().map(count).collect::<Result<_>>()?
            } else {
                round.par_iter_mut().enumerate().map(count).collect::<Result<_>>()?
            };
            counted = jobs.len();
            jobs.extend(handed_on.into_iter().flatten());
        }
        Ok(Self {
            plan,
            jobs,
            common,
            order: Vec::new(),
            bases: Vec::new(),
            homes: Vec::new(),
            segments: Vec::new(),
            rows: vec![0; plan.tables.len()],
            back_link: 0,
            value: PhantomData,
        })
    }

    /// Gives the jobs their rows, each before those that it handed on, so that rows lie in the order
    /// of the value.
    fn arrange(&mut self) {
        let width = self.plan.segments.len();
        // The jobs that one hands on have consecutive numbers.
        let mut children = vec![0..0; self.jobs.len()];
        for (id, job) in self.jobs.iter().enumerate() {
            if let Home::Reserved(parent, _) | Home::Beside(parent, _) = job.home {
                let first = if children[parent].is_empty() { id } else { children[parent].start };
                children[parent] = first..id + 1;
            }
        }
        self.bases = vec![0; self.jobs.len() * width];
        self.homes = vec![0; self.jobs.len()];
        let mut next = vec![0u64; width];
        next[0] = self.padded(0, 1);
        let mut stack = vec![0];
        while let Some(id) = stack.pop() {
            let job = &self.jobs[id];
            self.order.push(id);
            self.homes[id] = self.offset(job.segment, job.home);
            self.bases[id * width..][..width].copy_from_slice(&next);
            for (segment, next) in next.iter_mut().enumerate() {
                *next = next.saturating_add(self.padded(segment, job.rows[segment]));
            }
            stack.extend(children[id].clone().rev());
        }
        for (segment, len) in self.plan.segments.iter().zip(next) {
            let rows = &mut self.rows[segment.table];
            self.segments.push(*rows..rows.saturating_add(len));
            *rows = rows.saturating_add(len);
        }
    }

    /// Moves the rows of each table to start at the given row.
    pub fn start_at(&mut self, first_rows: &[u32]) {
        for (segment, rows) in self.plan.segments.iter().zip(&mut self.segments) {
            let first = u64::from(first_rows[segment.table]);
            *rows = rows.start + first..rows.end + first;
        }
    }

    /// Rounds narrow rows up to whole words, which no two jobs may share.
    fn padded(&self, segment: usize, rows: u64) -> u64 {
        match self.plan.segments[segment].site.bytes % 4 {
            0 => rows,
            _ => rows.saturating_add(3) & !3,
        }
    }

    fn offset(&self, segment: usize, home: Home) -> u64 {
        match home {
            Home::Root | Home::BackLink => 0,
            Home::Reserved(job, at) => {
                self.bases[job * self.plan.segments.len() + segment].saturating_add(at)
            }
            Home::Beside(job, at) => self.homes[job].saturating_add(at),
        }
    }

    /// The row in its table. Tables are laid out before this is asked, which checks that it fits.
    pub(super) fn row(&self, segment: usize, home: Home) -> u32 {
        match home {
            Home::BackLink => self.back_link,
            _ => (self.segments[segment].start + self.offset(segment, home)) as u32,
        }
    }

    /// The rows that hold nothing, each range with its table.
    pub fn padding(&self) -> Vec<(usize, Range<u32>)> {
        let mut padding = Vec::new();
        for (id, job) in self.jobs.iter().enumerate() {
            let ends = job.rows.iter().enumerate();
            let ends = ends.map(|(segment, &rows)| (segment, rows..self.padded(segment, rows)));
            for (segment, gap) in ends.chain(job.padding.clone()).filter(|gap| !gap.1.is_empty()) {
                let row = |at| self.row(segment, Home::Reserved(id, at));
                padding.push((self.plan.segments[segment].table, row(gap.start)..row(gap.end)));
            }
        }
        padding
    }

    /// Whether jobs may be written on other threads, and are enough to gain by it.
    pub fn is_parallel(&self) -> bool {
        self.jobs.len() >= FEW_JOBS && !self.plan.root.reaches(Traits::LOCAL)
    }

    /// The runs of rows that a job fills, with their segments: its own elements, and then, segment by
    /// segment, those before each hole and after the last.
    pub fn pieces(&self, id: usize) -> Vec<(usize, Range<u32>)> {
        let job = &self.jobs[id];
        let first = self.row(job.segment, job.home);
        let own = self.padded(job.segment, job.items.len as u64) as u32;
        let mut pieces = vec![(job.segment, first..first + own)];
        let mut holes = job.holes.iter().peekable();
        for (segment, &rows) in job.rows.iter().enumerate().filter(|(_, rows)| **rows > 0) {
            let row = |at| self.row(segment, Home::Reserved(id, at));
            let mut start = 0;
            while let Some((_, hole)) = holes.next_if(|hole| hole.0 == segment) {
                pieces.push((segment, row(start)..row(hole.start)));
                start = hole.end;
            }
            pieces.push((segment, row(start)..row(self.padded(segment, rows))));
        }
        pieces
    }
}
