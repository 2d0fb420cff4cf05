//! The threads of a run.

use std::sync::Arc;

use super::kernels::EncodedSites;
use super::path_cache::{LiveRows, RowEnds};
use super::raw_box::RawBox;
use super::results::ReducedResults;
use super::selection::SelectedWords;
use crate::Result;
use crate::error::Limit;
use crate::runtime::Storage;
use crate::runtime::grid::Grids;

/// The order of pushes is kept in two words: a thread's place in its row or workgroup, and which that is.
const ORDERED_ROWS: Limit =
    Limit { max: 1 << 32, unit: "rows or workgroups", remedy: "divide the work" };

/// Where the device has the count of a run.
pub(super) enum DeviceCount<'a> {
    InBox(&'a RawBox, SelectedWords),
    /// It is the total of the ragged rows.
    OfRagged,
}

/// The values that `run_each` visits.
pub(super) struct VisitedValues {
    /// The sites, and then an address and a kind for each of `count` threads.
    pub storage: Storage,
    pub words: u32,
    pub count: u32,
    pub sites: EncodedSites,
    pub live: Arc<LiveRows>,
}

/// They have been checked against the kernel's kind of entry point.
#[derive(Default)]
pub(crate) struct Launch<'a> {
    pub(super) grids: Grids,
    /// How many times the function is called, or at most, if the host knows.
    pub(super) calls: Option<u64>,
    /// If it is set, `grids` only stands in for one.
    pub(super) device_count: Option<DeviceCount<'a>>,
    pub(super) ragged: Option<Arc<RowEnds>>,
    pub(super) visited: Option<VisitedValues>,
    pub(super) results: Option<ReducedResults<'a>>,
}

impl Launch<'_> {
    /// Fails if there are too many threads to put their pushes in order.
    pub(super) fn check_order_of_threads(&self) -> Result<()> {
        let Some(grid) = self.grids.first() else { return Ok(()) };
        let axes = if grid.count[0] == 0 { &grid.groups[..] } else { &grid.count[1..] };
        let rows = axes.iter().map(|&len| u64::from(len)).fold(1, u64::saturating_mul);
        ORDERED_ROWS.check(rows, || "a kernel that edits has too many threads".into())
    }
}
