//! The values that `run_each` visits.
//!
//! There is a thread for each place in the box's tables at which a value of the type could lie. One of usm's own
//! kernels tells each the address of its value, unless the root does not lead to that row or the row holds another
//! variant. That is done for each run, since a kernel may change the variant of a plain enum.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::kernels::EncodedSites;
use super::launch::VisitedValues;
use super::path_cache::LiveRows;
use super::raw_box::RawBox;
use crate::Result;
use crate::runtime::Work;
use crate::schema::{PerTable, RowSites};

impl VisitedValues {
    /// The values in a box of the type that kernels spell so.
    pub async fn of(raw_box: &RawBox, spelling: &str) -> Result<Self> {
        let RawBox { context, tables, paths, .. } = raw_box;
        let live = match paths.live_rows.get() {
            Some(live) => live.clone(),
            None => {
                let live = Arc::new(LiveRows::of(raw_box).await?);
                paths.live_rows.get_or_init(|| live).clone()
            }
        };
        let plan = tables.plan;
        // The kernel numbers the kinds in this order.
        let parts = plan.visited_parts(spelling).into_iter();
        let kinds: BTreeSet<_> = parts.map(|(id, part)| (plan.segments[id].table, part)).collect();
        let sites = EncodedSites::new(
            tables,
            &live.sets,
            |table| RowSites::values(plan, table, spelling),
            |table, site| [kinds.range(..(table, site.part)).count() as u32, 0],
        );
        let counts = sites.counts.iter().zip(&tables.regions);
        let count: u64 =
            counts.map(|(&sites, region)| u64::from(sites) * u64::from(region.rows)).sum();
        let words = sites.words.len() as u64 + 2 * count;
        context
            .sizes
            .value
            .check(4 * words, || format!("there are too many `{spelling}`s to visit"))?;
        let storage = sites.upload(context, 2 * count)?;
        Ok(Self { storage, words: words as u32, count: count as u32, sites, live })
    }

    /// Adds to `work` what fills the storage.
    pub fn list(&self, work: &mut Work, raw_box: &RawBox) -> Result<()> {
        let rows: PerTable<u64> = raw_box.tables.regions.iter().map(|it| it.rows.into()).collect();
        let storages = [
            (&raw_box.storage, raw_box.tables.words),
            (&self.storage, self.words),
            self.live.bound(),
        ];
        self.sites.run(&raw_box.context, work, "list_values", &rows, &storages)
    }
}
