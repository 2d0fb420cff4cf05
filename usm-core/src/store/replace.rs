//! Giving one part of a box a value of another shape, at the cost of that value alone.
//!
//! ```text
//! replace(at![nodes[1].pos], &vec![7, 8, 9])
//!
//! Node   [0, 2] [2, 1] [3, 2]        ─►      [0, 2] [5, 3] [3, 2]
//! i32    10 11 20 30 31                      10 11 __ 30 31 7 8 9
//! ```
//!
//! 1. The rows that only the old value led to are freed.
//! 2. Rows are allocated for the new one. If a table is full, the box moves to larger tables, on the device.
//! 3. Those rows are uploaded, and last the part itself, whose links lead to them.
//!
//! Shared rows are not counted, so step 1 cannot tell when one is free. Once a box may be wasting much, it
//! is [compacted](super::compact).

use parking_lot::Mutex;

use super::allocator::{NeedsRows, RowAllocator, RowPart};
use super::discover::OwnedRows;
use super::kernels::{copy_words, movers};
use super::raw_box::RawBox;
use super::resolver::Resolver;
use super::selection::{SelectedWords, Selection};
use super::send::{allocate, too_large};
use super::shape_cache::{ShapeCache, ShapeRecorder};
use super::upload::RowUpload;
use crate::host::CountedValue;
use crate::path::{Cursor, Level, Route, ViewPath};
use crate::runtime::{Storage, Uploader, Work};
use crate::schema::{PerTable, Plan, RowRange, TableId, Tables, Ty, TypeFlags};
use crate::units::RowIndex;
use crate::{Error, Result};

/// Where a new value's rows go. Its own tables are not the box's, since it has another root type.
struct Placement {
    /// For each of the value's tables that has rows to upload, the box's table of the same type.
    targets: PerTable<Option<TableId>>,
    /// The first row that was allocated there.
    first_rows: PerTable<RowIndex>,
    /// The box's tables, grown if they had no room.
    tables: Tables,
}

impl RawBox {
    /// Checks that `path` may be replaced. If it leads through a shared pointer, this gives the type of the
    /// row there, which links in the new value may lead back to.
    pub fn check_replace(&self, path: &ViewPath) -> Result<Option<Ty>> {
        self.check()?;
        self.context.driver.check()?;
        let route = self.route_to_one_part(path)?;
        let place = &route.levels[0].place;
        Ok(place.is_shared_pointee().then(|| place.table().ty))
    }

    pub async fn replace(&mut self, path: &ViewPath, value: &mut CountedValue<'_>) -> Result<()> {
        let old_words = self.tables.words;
        let is_wasteful = self.may_gain_by_compacting(0);
        match self.replace_once(path, value).await {
            Err(Error::TooLarge { .. }) if is_wasteful && !self.is_broken => {
                self.compact().await?;
                self.replace_once(path, value).await?;
            }
            result => result?,
        }
        // Compacting waits for the device, so free rows, which later values can use, must be many.
        let words = self.tables.words;
        let has_grown_by_half = words > old_words && words / 3 > self.allocator.packed_words / 2;
        if !has_grown_by_half || !self.may_gain_by_compacting(words / 3 * 2) {
            return Ok(());
        }
        match self.compact().await {
            // The new value is in place all the same.
            Err(Error::OutOfMemory { .. }) => Ok(()),
            result => result,
        }
    }

    fn route_to_one_part(&self, path: &ViewPath) -> Result<Route> {
        let route = Resolver::host_only(self).route(path, None);
        let problem = match &route.levels[..] {
            [Level { place, .. }] if place.is_fixed || place.is_raw => {
                "a C array and its count change together; replace the struct that holds them"
            }
            [_] => return Ok(route),
            _ => {
                "`replace` takes one place, and a range selects many; use `write`, or replace each"
            }
        };
        Err(path.error(self.ty(), problem))
    }

    async fn replace_once(&mut self, path: &ViewPath, value: &mut CountedValue<'_>) -> Result<()> {
        let route = self.route_to_one_part(path)?;
        let level = &route.levels[0];
        let cursor = Resolver::new(self).head(path, &route).await?;
        let part = self.part_at(cursor, level);
        let has_links = part.ty.reaches(TypeFlags::LINKED);
        let old = match self.allocator.rows_of(part) {
            None if has_links => {
                let selection = Selection::one(cursor, &level.place, level.pitch);
                Resolver::new(self).owned_rows(selection, value.plan).await?
            }
            remembered => OwnedRows { rows: remembered.unwrap_or_default(), has_shared: false },
        };

        // If anything below fails, the box is left with an allocator that is safe whatever happened.
        let cautious = self.allocator.without_free_rows(&self.tables);
        let mut allocator = std::mem::replace(&mut self.allocator, cautious);
        allocator.may_have_leaked |= old.has_shared;
        if has_links {
            allocator.release(part, &old.rows);
        }
        let placement = self.allocate_rows(&mut allocator, value)?;
        value.start_at(&placement.first_rows);
        value.back_link = part.row;
        let AllocatedRows { linked, unused } = placement.rows(value);
        allocator.free(&unused);

        let root = self.upload_rows(value, placement, part)?;
        let region = self.tables.regions[part.table];
        let at = region.location(part.row).address() + part.word * region.pitch();
        let row = part.ty.row();
        for word in row.structure.iter().chain(&row.tags).cloned().flatten() {
            self.shape.update(at + word as u32 * region.pitch(), &[root[word as usize]]);
        }
        let to = Selection::one(Cursor { at, ..cursor }, &level.place, region.pitch());
        if let Err(error) = movers::upload(self, &[SelectedWords::all(&to.into())], &root) {
            self.is_broken = true;
            return Err(error);
        }
        if has_links {
            allocator.remember(part, linked);
        }
        self.allocator = allocator;
        Ok(())
    }

    /// Names the part at `cursor` by its row. Narrow rows have no stride, and count as words of row 0.
    fn part_at(&self, cursor: Cursor, level: &Level) -> RowPart {
        let table = level.place.table_id();
        let region = self.tables.regions[table];
        let offset = cursor.at - region.base;
        let (row, word) = match region.stride() {
            _ if region.columnar => (offset % region.rows, offset / region.rows),
            0 => (0, offset),
            stride => (offset / stride, offset % stride),
        };
        RowPart { table, row: RowIndex(row), word, ty: level.place.ty() }
    }

    /// Allocates rows for a new value, in larger tables if need be.
    fn allocate_rows(
        &self,
        allocator: &mut RowAllocator,
        value: &CountedValue<'_>,
    ) -> Result<Placement> {
        let plan = self.plan();
        let targets = target_tables(plan, value);
        let allocate = |allocator: &mut RowAllocator, own: TableId| {
            let Some(table) = targets[own] else { return Ok(RowIndex::ZERO) };
            let align = if plan.tables[table].bytes.is_multiple_of(4) { 1 } else { 4 };
            allocator.allocate(table, value.rows[own], align)
        };
        let attempts: PerTable<_> = targets.indices().map(|own| allocate(allocator, own)).collect();

        let mut needs: PerTable<_> = plan.tables.iter().map(|_| None).collect();
        for (target, attempt) in targets.iter().zip(&attempts) {
            if let Some(table) = *target {
                needs[table] = attempt.err();
            }
        }
        let tables = if needs.iter().all(Option::is_none) {
            self.tables.clone()
        } else {
            // Spare rows make the cost of growing amortised, unless they would exceed a limit.
            let with_spare = self.grown(&needs, |rows| (rows / 4).next_multiple_of(4));
            with_spare.or_else(|_| self.grown(&needs, |_| 0))?
        };
        allocator.grow(&tables);

        let retry = |(own, attempt): (TableId, Result<RowIndex, NeedsRows>)| {
            let first = attempt.or_else(|_| allocate(allocator, own));
            first.map_err(|_| Error::device("a table did not grow to hold its new rows"))
        };
        let first_rows = attempts.into_iter_enumerated().map(retry).collect::<Result<_>>()?;
        Ok(Placement { targets, first_rows, tables })
    }

    /// Tables with room for what each `needs`, and for `spare` rows more.
    fn grown(&self, needs: &PerTable<Option<NeedsRows>>, spare: fn(u64) -> u64) -> Result<Tables> {
        let rows = needs.iter().zip(&self.tables.regions).map(|(needs, region)| match *needs {
            Some(NeedsRows(rows)) => rows.saturating_add(spare(rows)),
            None => region.rows.into(),
        });
        let tables = Tables::new(self.plan(), &rows.collect())?;
        self.context.sizes.value.check(4 * u64::from(tables.words), too_large(self.plan()))?;
        Ok(tables)
    }

    /// Uploads all that the new value links to, and gives the words of the value itself, for `part`.
    fn upload_rows(
        &mut self,
        value: &CountedValue<'_>,
        placement: Placement,
        part: RowPart,
    ) -> Result<Vec<u32>> {
        let Placement { targets, first_rows, tables } = placement;
        let (storage, mut shape) = self.relocated(&tables)?;
        for &table in targets.iter().flatten().chain([&part.table]) {
            shape.uniform_rows[table] = None;
        }
        let regions: PerTable<_> =
            targets.iter().map(|table| Some(tables.regions[(*table)?])).collect();
        let bytes = regions.iter().zip(&value.rows);
        let bytes =
            bytes.filter_map(|(region, rows)| Some(rows * u64::from(region.as_ref()?.bytes)));
        let context = self.context.clone();
        let uploader = Uploader::new(&context, bytes.sum::<u64>() / 4)?;
        self.is_broken = storage.is_same(&self.storage);

        let recorder = ShapeRecorder::extending(&tables, shape);
        let root = Mutex::new(Vec::new());
        let observer = &|own: TableId, first, rows: &[u32]| {
            if let Some(table) = targets[own] {
                recorder.record(table, first, rows);
            }
            if own == TableId::ROOT && first == first_rows[own] {
                *root.lock() = rows[..part.ty.row().words() as usize].to_vec();
            }
        };
        uploader.send_parts(&storage, &RowUpload { value, regions, observer })?;
        let shape = recorder.finish();
        self.set_shape(tables, storage, shape);
        Ok(root.into_inner())
    }

    /// Moves the box to new memory, if the application's commands may still use the old.
    pub(super) fn end_loans(&mut self) -> Result<()> {
        self.storage = self.relocated(&self.tables)?.0;
        Ok(())
    }

    /// The box's memory and its cached shape; or copies of them, if the tables have grown or the
    /// application's commands may still use that memory.
    fn relocated(&self, tables: &Tables) -> Result<(Storage, ShapeCache)> {
        if tables.regions == self.tables.regions && !self.storage.is_lent() {
            return Ok((self.storage.clone(), self.shape.clone()));
        }
        let storage = allocate(&self.context, tables)?;
        let mut work = Work::default();
        for (from, to) in self.tables.moves_to(tables) {
            copy_words(&self.context, &mut work, &self.storage, from, &storage, to)?;
        }
        self.context.push(work)?;
        Ok((storage, self.shape.relocated(&self.tables, tables)))
    }
}

/// See [`Placement::targets`]. The value's own row goes to the part, so its root table is uploaded only if
/// it has further rows.
fn target_tables(plan: &Plan, value: &CountedValue<'_>) -> PerTable<Option<TableId>> {
    let has_rows = |own: TableId| match own {
        TableId::ROOT => value.plan.root.is_recursive() && value.rows[own] > 1,
        _ => value.rows[own] > 0,
    };
    let tables = value.plan.tables.iter_enumerated();
    tables.map(|(own, table)| plan.table_of(table.ty).filter(|_| has_rows(own))).collect()
}

/// The rows that were allocated for a value.
#[derive(Default)]
struct AllocatedRows {
    /// Those that its links lead to.
    linked: Vec<RowRange>,
    /// Padding, and the row of its root. Nothing could find these again, so they must be freed at once.
    unused: Vec<RowRange>,
}

impl Placement {
    fn rows(&self, value: &CountedValue<'_>) -> AllocatedRows {
        let mut gaps = value.padding();
        gaps.push(RowRange { table: TableId::ROOT, first: self.first_rows[TableId::ROOT], len: 1 });
        gaps.sort_unstable();
        let mut rows = AllocatedRows::default();
        for (own, target) in self.targets.iter_enumerated() {
            let Some(table) = *target else { continue };
            let mut first = self.first_rows[own];
            let end = first + value.rows[own] as u32;
            for gap in gaps.iter().filter(|gap| gap.table == own) {
                rows.linked.push(RowRange { table, first, len: gap.first - first });
                rows.unused.push(RowRange { table, ..*gap });
                first = gap.end();
            }
            rows.linked.push(RowRange { table, first, len: end - first });
        }
        rows.linked.retain(|rows| rows.len > 0);
        rows
    }
}
