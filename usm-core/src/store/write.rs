//! Changing the values that a view selects: `write`, `fill` and `copy_from`. None changes a shape.

use parking_lot::Mutex;

use super::host_rows::{HostRows, RowMatch};
use super::kernels::movers;
use super::path_cache::ResolvedPath;
use super::raw_view::RawView;
use super::selection::{SelectedWords, packed_len};
use super::send::too_large;
use super::subtree::SubtreeShape;
use super::upload::RowUpload;
use super::variants::CurrentShape;
use crate::host::{CountedValue, Image};
use crate::runtime::{Fetch, MAX_INLINE_WORDS, Uploader, Work};
use crate::schema::{Column, PerTable, Plan, TableId, Tables};
use crate::{Error, Result};

impl RawView<'_> {
    /// Stores a value of the same shape.
    pub async fn write(&self, value: &CountedValue<'_>) -> Result<()> {
        let resolved = self.resolve().await?;
        let subtree = self.current_shape(&resolved, value.plan).await?;
        let to = self.prepare_store(&resolved, subtree.values()).await?;
        let is_flat = subtree.as_flat_list().is_some() && !subtree.has_plain_tags();
        if is_flat && packed_len(&to) > MAX_INLINE_WORDS as u64 {
            return self.write_flat_list(&subtree, &to, value);
        }
        let rows = HostRows::of(value)?;
        let matches = self.match_rows(&subtree, &rows)?;
        movers::upload(self.raw_box, &to, &subtree.pack(&rows, &matches))
    }

    /// Uploads a long list on every core. It goes to a buffer of its own first, so that an error on the way
    /// leaves the box as it was.
    fn write_flat_list(
        &self,
        subtree: &CurrentShape,
        to: &[SelectedWords],
        value: &CountedValue<'_>,
    ) -> Result<()> {
        let context = &self.raw_box.context;
        let tables = Tables::of_whole_rows(value.plan, &value.rows)?;
        let elements = tables.regions[SubtreeShape::ELEMENTS];
        let packed = context.allocate(tables.words.into(), too_large(value.plan))?;
        let shape = Mutex::new(HostRows::empty(value.plan));
        let upload = RowUpload {
            value,
            regions: [None, Some(elements)].into_iter().collect(),
            observer: &|table, _, row| {
                if table == TableId::ROOT {
                    shape.lock().tables[table] = row.to_vec();
                }
            },
        };
        Uploader::new(context, tables.words.into())?.send_parts(&packed, &upload)?;
        self.match_rows(subtree, &shape.into_inner())?;
        let mut work = Work::default();
        movers::scatter(&mut work, self.raw_box, to, &packed, elements.base)?;
        context.push(work)
    }

    /// Sets every number that the view selects, at any depth, to the one that `scalar` holds.
    pub async fn fill(&self, scalar: &Image) -> Result<()> {
        let words = scalar.words();
        let pattern = match scalar.tables.plan.root.row().bytes {
            1 => [words[0] * 0x0101_0101; 2],
            2 => [words[0] * 0x0001_0001; 2],
            _ => [words[0], words[words.len() - 1]],
        };
        let mut resolver = self.resolver().await?;
        let resolved = resolver.resolve_lists(&self.path, usize::MAX).await?;
        let to = SelectedWords::all(&resolver.leaves(&resolved).await?.selection);
        let mut work = Work::default();
        movers::fill(&mut work, self.raw_box, &to, pattern)?;
        self.note_written(&resolved)?;
        self.raw_box.context.push(work)
    }

    /// Copies a view of the same shape. Both select a value of the root type of `plan`.
    pub async fn copy_from(&self, source: &RawView<'_>, plan: &'static Plan) -> Result<()> {
        self.raw_box.context.owns(&source.raw_box.context)?;
        let resolved = self.resolve().await?;
        let ours = self.current_shape(&resolved, plan).await?;
        let theirs = source.current_shape(&*source.resolve().await?, plan).await?;
        let mut work = Work::default();
        source.fault_ids().for_each(|id| work.inherit_faults(id, &self.raw_box.id));
        if ours.skeleton.tables == theirs.skeleton.tables && ours.counts == theirs.counts {
            if ours.has_plain_tags() {
                self.match_rows(&ours, theirs.rows())?;
            }
            let to = self.prepare_store(&resolved, ours.values_by_table()).await?;
            movers::copy(&mut work, source.raw_box, &theirs.values_by_table(), self.raw_box, &to)?;
        } else {
            // Either the shapes differ, or their rows are shared differently. Only the host can sort
            // the second case out.
            let matches = self.match_rows(&ours, theirs.rows())?;
            let to = self.prepare_store(&resolved, ours.values()).await?;
            let download = movers::download(source.raw_box, &theirs.values(), Fetch::Streamed)?;
            let rows = theirs.with_values(&download.to_vec().await?);
            drop(download);
            movers::upload(self.raw_box, &to, &ours.pack(&rows, &matches))?;
        }
        self.raw_box.context.push(work)
    }

    /// [`HostRows::match_with`], with its error put in terms of this view.
    fn match_rows(
        &self,
        subtree: &CurrentShape,
        source: &HostRows,
    ) -> Result<PerTable<Vec<RowMatch>>> {
        subtree.rows().match_with(source).map_err(|error| {
            let Error::Data { path, problem } = error else { return error };
            self.error(match path.strip_prefix(&source.plan.root.to_string()).unwrap_or(&path) {
                "" => format!("the shapes differ: {problem}"),
                within => format!("the shapes differ at `{within}`: {problem}"),
            })
        })
    }

    /// Notes that `to` will be written, and masks the parts in it that repeat.
    pub(super) async fn prepare_store(
        &self,
        resolved: &ResolvedPath,
        to: Vec<SelectedWords>,
    ) -> Result<Vec<SelectedWords>> {
        self.note_written(resolved)?;
        self.resolver().await?.without_repeats(resolved, to).await
    }

    /// Refuses a store to what belongs to the shape, and tells the box of any other.
    fn note_written(&self, resolved: &ResolvedPath) -> Result<()> {
        let leaf = resolved.leaf();
        if leaf.is_read_only() {
            return Err(self.error(
                "it holds the count of a C array or the links of a graph, which belong to the shape",
            ));
        }
        if let Some(id) = self.selected_id() {
            let mut work = Work::default();
            work.inherit_faults(id, &self.raw_box.id);
            self.raw_box.context.push(work)?;
        }
        self.raw_box.note_written(|| {
            let beneath = leaf.plan.segments_beneath(leaf.layout).into_iter();
            let beneath = beneath.map(|segment| Column::whole_rows(leaf.plan, segment));
            beneath.chain([leaf.column()]).collect()
        });
        Ok(())
    }
}
