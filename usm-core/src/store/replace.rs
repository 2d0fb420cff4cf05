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

use super::allocator::RowPart;
use super::discover::OwnedRows;
use super::kernels::movers;
use super::raw_box::RawBox;
use super::resolver::Resolver;
use super::selection::{SelectedWords, Selection};
use super::shape_cache::ShapeRecorder;
use super::upload::RowUpload;
use crate::host::CountedValue;
use crate::path::{Cursor, Level, Route, ViewPath};
use crate::runtime::{Uploader, Work};
use crate::schema::{PerTable, Plan, RowRange, TableId, Tables, Ty, TypeFlags};
use crate::units::RowIndex;
use crate::{Error, Result};

/// Where a new value's rows go. Its own tables are not the box's, since it has another root type.
pub(super) struct Placement {
    /// For each of the value's tables that has rows to upload, the box's table of the same type.
    targets: PerTable<Option<TableId>>,
    /// The first row that was allocated there.
    first_rows: PerTable<RowIndex>,
    /// The box's tables, grown if they had no room.
    tables: Tables,
}

/// The part that a new value is for, and the rows that the old one owns.
struct ReplacedPart {
    route: Route,
    cursor: Cursor,
    part: RowPart,
    rows: OwnedRows,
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

    /// `count` gives the new value, of the root type of `plan`. It is called after each wait, since it may take locks.
    pub async fn replace<'v>(
        &mut self,
        path: &ViewPath,
        plan: &'static Plan,
        count: impl Fn() -> Result<CountedValue<'v>>,
    ) -> Result<()> {
        let old_words = self.tables.words;
        let is_wasteful = self.may_gain_by_compacting(0);
        let old = self.find_part(path, plan).await?;
        match count().and_then(|value| self.replace_part(old, value)) {
            Err(Error::TooLarge { .. }) if is_wasteful && !self.is_broken => {
                self.compact().await?;
                let old = self.find_part(path, plan).await?;
                self.replace_part(old, count()?)?;
            }
            result => result?,
        }
        // Compacting waits for the device, so free rows, which later values can use, must be many.
        let words = self.tables.words;
        let has_grown_by_half = words > old_words && words / 3 > self.allocator.packed_words / 2;
        if !has_grown_by_half || !self.may_gain_by_compacting(words / 3 * 2) {
            return Ok(());
        }
        self.try_compact().await
    }

    fn route_to_one_part(&self, path: &ViewPath) -> Result<Route> {
        let route = Resolver::host_only(self).route(path, None);
        let problem = match &route.levels[..] {
            [Level { place, .. }] if place.is_raw => {
                "a C array and its count change together; replace the struct that holds them"
            }
            [Level { place, .. }] if place.is_read_only() || place.fixed_lengths > 0 => {
                "it belongs to the shape of an array or a graph, whose parts change together; replace the \
                 struct, array or graph that holds it"
            }
            [_] => return Ok(route),
            _ => {
                "`replace` takes one place, and a range selects many; use `write`, or replace each"
            }
        };
        Err(path.error(self.ty(), problem))
    }

    async fn find_part(&self, path: &ViewPath, plan: &'static Plan) -> Result<ReplacedPart> {
        let route = self.route_to_one_part(path)?;
        let level = &route.levels[0];
        let cursor = Resolver::new(self).head(path, &route).await?;
        let part = self.part_at(cursor, level);
        let has_links = part.ty.reaches(TypeFlags::LINKED);
        let old = match self.allocator.rows_of(part) {
            None if has_links => {
                let selection = Selection::one(cursor, &level.place, level.pitch);
                Resolver::new(self).owned_rows(selection, plan).await?
            }
            remembered => OwnedRows { rows: remembered.unwrap_or_default(), has_shared: false },
        };
        Ok(ReplacedPart { route, cursor, part, rows: old })
    }

    fn replace_part(&mut self, old: ReplacedPart, mut value: CountedValue<'_>) -> Result<()> {
        self.change_rows(|this| this.exchange_rows(old, &mut value))
    }

    fn exchange_rows(&mut self, old: ReplacedPart, value: &mut CountedValue<'_>) -> Result<()> {
        let ReplacedPart { route, cursor, part, rows: old } = old;
        let level = &route.levels[0];
        let has_links = part.ty.reaches(TypeFlags::LINKED);
        self.allocator.may_have_leaked |= old.has_shared;
        if has_links {
            self.allocator.release(part, &old.rows);
        }
        let placement = self.allocate_rows(value)?;
        value.back_link = part.row;
        let AllocatedRows { linked, unused } = placement.rows(value);
        self.allocator.free(&unused);

        let root = self.upload_rows(value, placement, part, true)?;
        self.store_part(part, (cursor, level), &root).inspect_err(|_| self.is_broken = true)?;
        if has_links {
            self.allocator.remember(part, linked);
        }
        Ok(())
    }

    /// Gives a part these words. The `cursor` to it may be from before the tables moved.
    pub(super) fn store_part(
        &mut self,
        part: RowPart,
        (cursor, level): (Cursor, &Level),
        words: &[u32],
    ) -> Result<()> {
        let region = self.tables.regions[part.table];
        let at = region.location(part.row).address() + part.word * region.pitch();
        let to = Selection::one(Cursor { at, ..cursor }, &level.place, region.pitch());
        movers::upload(self, &[SelectedWords::all(&to.into())], words)?;
        let row = part.ty.row();
        for word in row.structure.iter().chain(&row.tags).cloned().flatten() {
            self.shape.update(at + word as u32 * region.pitch(), &[words[word as usize]]);
        }
        Ok(())
    }

    /// Names the part at `cursor` by its row. Narrow rows have no stride, and count as words of row 0.
    pub(super) fn part_at(&self, cursor: Cursor, level: &Level) -> RowPart {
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
    pub(super) fn allocate_rows(&mut self, value: &mut CountedValue<'_>) -> Result<Placement> {
        let plan = self.plan();
        let targets = target_tables(plan, value);
        let allocate = |(own, table): (TableId, &Option<TableId>)| {
            let Some(table) = *table else { return 0 };
            let align = if plan.tables[table].bytes.is_multiple_of(4) { 1 } else { 4 };
            self.allocator.allocate(table, value.rows[own], align)
        };
        let first_rows: Vec<_> = targets.iter_enumerated().map(allocate).collect();
        let tables = self.needed_tables()?;
        let first_rows = first_rows.into_iter().map(|row| RowIndex(row as u32)).collect();
        value.start_at(&first_rows);
        Ok(Placement { targets, first_rows, tables })
    }

    /// Makes a change that allocates and frees rows. If it fails, the box gets an allocator that is safe whatever
    /// has happened.
    pub(super) fn change_rows<R>(
        &mut self,
        change: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let old = self.allocator.without_free_rows(&self.tables);
        change(self).inspect_err(|_| {
            self.allocator = old.without_free_rows(&self.tables);
            self.allocator.may_have_leaked = true;
        })
    }

    /// Uploads all that the new value links to, and gives the words of the value itself, for `part`. If it
    /// `reuses_rows` of the old value, a failure part way breaks the box.
    pub(super) fn upload_rows(
        &mut self,
        value: &CountedValue<'_>,
        placement: Placement,
        part: RowPart,
        reuses_rows: bool,
    ) -> Result<Vec<u32>> {
        let Placement { targets, first_rows, tables } = placement;
        let mut work = Work::default();
        let (storage, mut shape) = self.relocated(&mut work, &tables)?;
        self.context.push(work)?;
        for &table in targets.iter().flatten().chain([&part.table]) {
            shape.uniform_rows.forget(table);
        }
        let regions: PerTable<_> =
            targets.iter().map(|table| Some(tables.regions[(*table)?])).collect();
        let bytes = regions.iter().zip(&value.rows);
        let bytes =
            bytes.filter_map(|(region, rows)| Some(rows * u64::from(region.as_ref()?.bytes)));
        let context = self.context.clone();
        let uploader = Uploader::new(&context, bytes.sum::<u64>() / 4)?;
        self.is_broken = reuses_rows && storage.is_same(&self.storage);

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
pub(super) struct AllocatedRows {
    /// Those that its links lead to.
    linked: Vec<RowRange>,
    /// Padding, and the row of its root. Nothing could find these again, so they must be freed at once.
    pub unused: Vec<RowRange>,
}

impl Placement {
    pub fn rows(&self, value: &CountedValue<'_>) -> AllocatedRows {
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
