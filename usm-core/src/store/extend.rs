//! Appending elements from the host to one list.
//!
//! They are uploaded as [`replace`](super::replace) would upload a list of them, to rows of their own. The device
//! then moves their rows, which hold the links to all the rest, to the end of the list. That has spare rows after
//! it, so it seldom has to move itself.

use super::kernels::{Moved, RowMover, TableMemory};
use super::raw_box::RawBox;
use super::resolver::Resolver;
use super::selection::{SelectedWords, Selection};
use crate::Result;
use crate::host::CountedValue;
use crate::path::{Cursor, Level, Step, ViewPath};
use crate::runtime::Work;
use crate::schema::RowRange;
use crate::units::RowIndex;

impl RawBox {
    /// `count` gives a list of the `len` new elements. It is called after every wait, since it may take locks.
    pub async fn extend<'v>(
        &mut self,
        steps: &[Step],
        len: usize,
        count: impl FnOnce() -> Result<CountedValue<'v>>,
    ) -> Result<()> {
        let path = ViewPath::default().then(steps);
        if steps.iter().any(|step| matches!(step, Step::Range(_))) {
            return Err(path.error(
                self.ty(),
                "`extend` takes one whole list, and a range selects parts; drop it",
            ));
        }
        let route = self.route_to_lists(&path, "extend")?;
        let (level, mut resolver) = (&route.levels[0], Resolver::new(self));
        let cursor = resolver.head(&path, &route).await?;
        if len == 0 {
            return Ok(());
        }
        let header = resolver
            .words(&[SelectedWords::all(&Selection::one(cursor, &level.place, level.pitch).into())])
            .await?;
        drop(resolver);

        let old_words = self.tables.words;
        let table = self.plan().target(level.place.layout).table;
        let old = RowRange { table, first: RowIndex(header[0]), len: header[1] };
        count().and_then(|mut value| {
            self.change_rows(|this| this.append((cursor, level), old, &mut value, len as u64))
        })?;
        self.consider_compacting(self.tables.words > old_words, false);
        self.compact_if_due().await
    }

    fn append(
        &mut self,
        header: (Cursor, &Level),
        old: RowRange,
        value: &mut CountedValue<'_>,
        added: u64,
    ) -> Result<()> {
        let (part, table) = (self.part_at(header.0, header.1), old.table);
        // An empty list takes the uploaded rows as they are.
        let rows = old.first.0.into()..old.end().0.into();
        let block = (old.len > 0)
            .then(|| self.allocator.reallocate(table, rows, u64::from(old.len) + added));
        let placement = self.allocate_rows(value)?;
        let unused = placement.rows(value).unused;
        let words = self.upload_rows(value, placement, part, false)?;
        self.allocator.free(&unused);
        self.allocator.forget_owners();
        let Some(block) = block else { return self.store_part(part, header, &words) };

        let new = RowRange { table, first: RowIndex(words[0]), len: words[1] };
        let memory = TableMemory::of(&self.storage, &self.tables, table);
        let to = RowIndex(block.new.start as u32);
        let mover = RowMover { context: &self.context, source: memory, copy: memory, to };
        let mut work = Work::default();
        if !block.is_in_place() {
            mover.run(&mut work, old.first, old.len, Moved::All)?;
        }
        RowMover { to: to + old.len, ..mover }.run(&mut work, new.first, new.len, Moved::All)?;
        self.context.push(work)?;
        self.shape.forget(&self.tables, table);
        self.store_part(part, header, &[to.0, old.len + new.len])?;
        self.allocator.finish(&block);
        self.allocator.free(&[new]);
        Ok(())
    }
}
