//! Moving a box to larger tables, on the device, once more rows have been allocated than it has.

use super::kernels::copy_words;
use super::raw_box::RawBox;
use super::send::{allocate, too_large};
use super::shape_cache::ShapeCache;
use crate::Result;
use crate::runtime::{Storage, Work};
use crate::schema::{PerTable, TableId, Tables};

impl RawBox {
    /// Tables of this box's type with room for these `rows`, if the device can hold them.
    pub(super) fn tables_for(&self, rows: &PerTable<u64>) -> Result<Tables> {
        let tables = Tables::new(self.plan(), &self.plan().padded(rows))?;
        self.context.sizes.value.check(4 * u64::from(tables.words), too_large(self.plan()))?;
        Ok(tables)
    }

    /// Tables with room for all that has been allocated: the box's own, if those have it.
    pub(super) fn needed_tables(&mut self) -> Result<Tables> {
        let (plan, rows) = (self.plan(), self.allocator.needed_rows());
        let must_grow = |table: TableId| rows[table] > u64::from(self.tables.regions[table].rows);
        if !rows.indices().any(must_grow) {
            return Ok(self.tables.clone());
        }
        // More rows than are needed make the cost of growing amortised, unless they would exceed a limit.
        let roomy = rows.iter_enumerated().map(|(table, &needed)| {
            let headroom = self.allocator.headroom(plan, table, &rows);
            match headroom {
                _ if !must_grow(table) => needed,
                0 => needed.saturating_add(needed / 4),
                _ => needed.saturating_add(headroom),
            }
        });
        let tables = self.tables_for(&roomy.collect()).or_else(|_| {
            self.allocator.drop_spare_rows(&self.tables);
            self.tables_for(&self.allocator.needed_rows())
        })?;
        self.allocator.grow(&tables);
        Ok(tables)
    }

    /// Moves the box to new memory, if the application's commands may still use the old.
    pub(super) fn end_loans(&mut self) -> Result<()> {
        if self.storage.is_lent() {
            let mut work = Work::default();
            let (storage, _) = self.relocated(&mut work, &self.tables)?;
            self.context.push(work)?;
            self.storage = storage;
        }
        Ok(())
    }

    /// The box's memory and its cached shape; or copies of them, which `work` makes, if the tables have grown or
    /// the application's commands may still use that memory.
    pub(super) fn relocated(
        &self,
        work: &mut Work,
        tables: &Tables,
    ) -> Result<(Storage, ShapeCache)> {
        if tables.regions == self.tables.regions && !self.storage.is_lent() {
            return Ok((self.storage.clone(), self.shape.clone()));
        }
        let storage = allocate(&self.context, tables)?;
        for (from, to) in self.tables.moves_to(tables) {
            copy_words(&self.context, work, &self.storage, from, &storage, to)?;
        }
        Ok((storage, self.shape.relocated(&self.tables, tables)))
    }
}
