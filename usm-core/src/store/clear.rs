//! Emptying lists from the host: their lengths become 0, and the allocator learns what it can without waiting.

use std::sync::Arc;

use super::kernels::movers;
use super::raw_box::RawBox;
use super::resolver::Resolver;
use super::selection::{SelectedWords, Selection};
use crate::path::{Place, Route, Span, Step, ViewPath};
use crate::runtime::Work;
use crate::schema::{RowRange, TableId, TypeFlags, TypeKind};
use crate::units::RowIndex;
use crate::{Error, Result};

impl RawBox {
    /// The route to the headers of the lists at `path`, if `call` may change their lengths.
    pub(super) fn route_to_lists(&self, path: &ViewPath, call: &str) -> Result<Route> {
        self.check()?;
        self.context.driver.check()?;
        let route = Resolver::host_only(self).route(path, None);
        let header = &route.levels[route.levels.len() - 1].place;
        if !matches!(header.ty().kind(), TypeKind::List(_)) {
            let found = header.ty().rust();
            let problem = format!(
                "`{call}` takes lists whose length can change, and this ends at a `{found}`"
            );
            return Err(path.error(self.ty(), problem));
        }
        match header.why_not_resizable() {
            Some(why) => {
                Err(Error::usage(format!("`{call}` cannot take `{}`: {why}", path.text(self.ty()))))
            }
            None => Ok(route),
        }
    }

    pub async fn clear(&mut self, steps: &[Step]) -> Result<()> {
        let path = ViewPath::default().then(steps);
        let route = self.route_to_lists(&path, "clear")?;
        let mut resolver = Resolver::new(self);
        let headers = match &route.levels[..] {
            [level] => Arc::new(Selection::one(
                resolver.head(&path, &route).await?,
                &level.place,
                level.pitch,
            )),
            _ => {
                let resolved = resolver.resolve(&path).await?;
                resolver.leaves(&resolved).await?.selection.clone()
            }
        };
        // The host keeps the root's row, so it must know which of the headers lie there. Past a link, only a
        // shared one leads back to it.
        let place = &headers.place;
        let has_link =
            route.levels.iter().flat_map(|level| &level.steps).any(|step| step.step.loads());
        let may_be_in_root = place.table_id() == TableId::ROOT
            && (!has_link || self.ty().reaches(TypeFlags::SHARED));
        let is_one = route.levels.len() == 1;
        let known = if may_be_in_root || is_one {
            resolver.cursors(&headers).await?.unwrap_or_default()
        } else {
            Vec::new()
        };
        let word = |n| resolver.word(known.first().filter(|_| is_one)?.at + n * headers.pitch);
        let old = word(0).zip(word(1));
        drop(resolver);

        self.end_loans()?;
        let mut work = Work::default();
        movers::fill(&mut work, self, &SelectedWords::new(&headers, &(1..2)), [0, 0])?;
        self.context.push(work)?;
        if !is_one {
            self.shape.forget(&self.tables, place.table_id());
        }
        self.shape.uniform_rows.forget(place.table_id());
        known.iter().for_each(|header| self.shape.update(header.at + headers.pitch, &[0]));
        self.paths = Arc::default();
        self.free_cleared(place, steps, old);
        Ok(())
    }

    /// Tells the allocator that the lists at `header` are empty. `old` is what the one of them was, if that is known.
    fn free_cleared(&mut self, header: &Place, steps: &[Step], old: Option<(u32, u32)>) {
        let (plan, allocator) = (header.plan, &mut self.allocator);
        let table = plan.target(header.layout).table;
        allocator.forget_owners();
        match old {
            Some((first, len)) => {
                allocator.free(&[RowRange { table, first: RowIndex(first), len }]);
                allocator.leak_beneath(plan, table, len.into());
            }
            None => allocator.may_have_leaked = true,
        }
        // If the path takes in every list of its field, a table that nothing else uses is now empty.
        let takes_all =
            steps.iter().all(|step| matches!(step, Step::Field(_) | Step::Range(Span::ALL)));
        if takes_all
            && !plan.is_recursive
            && !plan.root.reaches(TypeFlags::SHARED)
            && !plan.shares_segments()
        {
            let beneath = plan.segments_beneath(header.layout);
            let is_used = |table| {
                plan.segments
                    .iter_enumerated()
                    .any(|(id, it)| it.table == table && !beneath.contains(&id))
            };
            let tables = beneath.iter().map(|&id| plan.segments[id].table);
            tables.filter(|&table| !is_used(table)).for_each(|table| allocator.free_table(table));
        }
    }
}
