//! Saving a view as an Arrow file.

use std::io::Write;

use super::raw_view::RawView;
use crate::Result;
use crate::host::{Mapping, RowSource};
use crate::path::Step;
use crate::runtime::{Download, Fetch, Work};
use crate::schema::{Location, Plan, TableId, TypeFlags};
use crate::units::{ByteOffset, RowIndex};

/// Each batch fetches its pages anew.
const PAGES_PER_COLUMN: u64 = 16;

impl RawView<'_> {
    /// Writes the view, as a value of the root type of `plan`.
    pub async fn save(&self, plan: &'static Plan, mut to: impl Write) -> Result<()> {
        let (raw_box, mapping) = (self.raw_box, Mapping::of_root(plan)?);
        let (context, fetch) = (&raw_box.context, Fetch::for_pages().await);
        let Some((in_place, at, tables)) = self.in_place(&mapping).await? else {
            return self
                .start_read(plan, fetch)
                .await?
                .finish(|source| {
                    let at = source.tables.regions[TableId::ROOT].location(RowIndex::ZERO);
                    mapping.write(source, at, &context.sizes.value, &mut to)
                })
                .await;
        };
        context.collect_faults(&raw_box.id);
        let regions = tables.into_iter().map(|table| raw_box.tables.regions[table]);
        let columns: Vec<_> = regions.flat_map(|it| it.extents(RowIndex::ZERO, it.rows)).collect();
        let all = vec![raw_box.all_words()];
        let download = Download::in_pages(
            PAGES_PER_COLUMN,
            context,
            Work::default(),
            &raw_box.storage,
            all,
            &columns,
            fetch,
        )?;
        context.report_fault(&raw_box.id, &download.submission).await?;
        in_place.write(
            RowSource::new(&raw_box.tables, &download, true),
            at,
            &context.sizes.value,
            &mut to,
        )
    }

    /// For the box, or a field that has lists or links: its mapping, its place, and the tables that it leads to. That is saved
    /// from the box's own pages, where a `read` would first gather its whole shape on the host.
    async fn in_place(
        &self,
        mapping: &Mapping,
    ) -> Result<Option<(Mapping, Location, Vec<TableId>)>> {
        let is_field = |steps: &[Step]| steps.iter().all(|step| matches!(step, Step::Field(_)));
        if self.start.is_some() || !self.path.levels().iter().all(|it| is_field(it)) {
            return Ok(None);
        }
        let (plan, mut resolver) = (self.raw_box.plan(), self.resolver().await?);
        if self.path.is_empty() {
            let at = self.raw_box.tables.regions[TableId::ROOT].location(RowIndex::ZERO);
            return Ok(Some((Mapping::of_root(plan)?, at, plan.tables.indices().collect())));
        }
        let route = resolver.route(&self.path, None);
        let [level] = &route.levels[..] else { return Ok(None) };
        let (layout, own) = (level.place.layout, Mapping::new(plan, level.place.layout)?);
        if !layout.ty.reaches(TypeFlags::LINKED) || !own.is_like(mapping) {
            return Ok(None);
        }
        let at = Location {
            row: resolver.head(&self.path, &route).await?.at,
            pitch: level.pitch,
            byte: ByteOffset::ZERO,
        };
        Ok(Some((own, at, plan.tables_led_to(layout))))
    }
}
