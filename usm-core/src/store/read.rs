//! Reading a view, in two halves: starting its download, and building its value.
//!
//! `read` does one after the other. `read_later` keeps a [`StartedRead`] in between, which borrows nothing.

use std::sync::Arc;

use smallvec::SmallVec;

use super::kernels::movers;
use super::path_cache::PathCache;
use super::raw_view::RawView;
use super::resolver::Resolver;
use super::shape_cache::ShapeCache;
use super::subtree::SubtreeShape;
use crate::Result;
use crate::host::{Image, RowSource};
use crate::page::{Page, Pages};
use crate::path::ViewPath;
use crate::runtime::{BoxId, Download, Fetch};
use crate::schema::{Plan, TableId, Tables};
use crate::units::WordAddress;

pub(crate) struct StartedRead {
    pub download: Download,
    fault_ids: SmallVec<[BoxId; 2]>,
    may_be_invalid: bool,
    contents: DownloadContents,
}

/// What the downloaded words are.
enum DownloadContents {
    /// The whole box, which is the value.
    WholeBox(Tables),
    /// The elements of a list that have no lengths or links. The value is built as they arrive.
    FlatList { tables: Tables, header: Page },
    /// The packed values of a subtree.
    Values(Arc<SubtreeShape>),
    /// The whole box, because finding out what the path selects would have meant waiting.
    Unresolved(Box<UnresolvedRead>),
}

/// What it takes to resolve a path later, against the box as it is now.
struct UnresolvedRead {
    tables: Tables,
    shape: ShapeCache,
    paths: Arc<PathCache>,
    path: ViewPath,
    plan: &'static Plan,
}

impl RawView<'_> {
    /// Starts to download the view, as a value of the root type of `plan`. A snapshot never waits,
    /// unless it is of a list that `select` or `flatten` has made.
    pub async fn start_read(&self, plan: &'static Plan, fetch: Fetch) -> Result<StartedRead> {
        let raw_box = self.raw_box;
        raw_box.check()?;
        raw_box.context.collect_faults(&raw_box.id);
        let started = |download, contents| StartedRead {
            download,
            fault_ids: self.fault_ids().cloned().collect(),
            may_be_invalid: raw_box.may_be_invalid(),
            contents,
        };
        if self.path.is_empty() {
            let contents = DownloadContents::WholeBox(raw_box.tables.clone());
            return Ok(started(raw_box.download(fetch)?, contents));
        }
        let mut resolver = match fetch {
            Fetch::Snapshot if self.start.is_none() => Resolver::host_only(raw_box),
            _ => self.resolver().await?,
        };
        match subtree_of(&mut resolver, &self.path, plan).await {
            Ok(subtree) => {
                let download = movers::download(raw_box, &subtree.values(), fetch)?;
                let flat = DownloadContents::flat_list(&subtree, download.shift());
                Ok(started(download, flat.unwrap_or(DownloadContents::Values(subtree))))
            }
            Err(_)
                if fetch == Fetch::Snapshot && self.start.is_none() && resolver.needed_device() =>
            {
                let unresolved = UnresolvedRead {
                    tables: raw_box.tables.clone(),
                    shape: raw_box.shape.clone(),
                    paths: raw_box.paths.clone(),
                    path: self.path.clone(),
                    plan,
                };
                Ok(started(
                    raw_box.download(fetch)?,
                    DownloadContents::Unresolved(unresolved.into()),
                ))
            }
            Err(error) => Err(error),
        }
    }
}

async fn subtree_of(
    resolver: &mut Resolver<'_>,
    path: &ViewPath,
    plan: &'static Plan,
) -> Result<Arc<SubtreeShape>> {
    let resolved = resolver.resolve(path).await?;
    resolver.subtree(&resolved, plan).await
}

impl StartedRead {
    /// Waits for the download, reports a fault that came before it, and otherwise gives `build` the rows.
    pub async fn finish<R>(self, build: impl FnOnce(RowSource<'_>) -> Result<R>) -> Result<R> {
        let Self { download, fault_ids, may_be_invalid, contents } = self;
        for id in &fault_ids {
            download.context.report_fault(id, &download.submission).await?;
        }
        let (subtree, values) = match contents {
            DownloadContents::WholeBox(tables) => {
                return build(RowSource::new(&tables, &download, may_be_invalid));
            }
            DownloadContents::FlatList { tables, header } => {
                let header_page = tables.regions[TableId::ROOT].base.index() >> download.shift();
                let pages = FlatListPages { elements: &download, header, header_page };
                return build(RowSource::new(&tables, &pages, may_be_invalid));
            }
            DownloadContents::Values(subtree) => (subtree, download.to_vec().await?),
            DownloadContents::Unresolved(unresolved) => {
                let UnresolvedRead { tables, shape, paths, path, plan } = *unresolved;
                let image = Image::new(tables.clone(), download.to_vec().await?, may_be_invalid);
                let mut resolver = Resolver::of_parts(&tables, &shape, &paths, Some(image));
                let subtree = subtree_of(&mut resolver, &path, plan).await?;
                let values = resolver.words(&subtree.values()).await?;
                (subtree, values)
            }
        };
        drop(download);
        let tables = Tables::of_whole_rows(subtree.skeleton.plan, &subtree.counts)?;
        let rows = subtree.with_values(&values);
        drop(values);
        build(rows.into_image(tables, may_be_invalid).source())
    }
}

impl DownloadContents {
    /// Lays a flat list out so that its download can be read in place: the elements start at address 0,
    /// and the list's header has a page of its own after them.
    fn flat_list(subtree: &SubtreeShape, page_shift: u32) -> Option<Self> {
        let header = subtree.as_flat_list()?;
        let mut tables = Tables::of_whole_rows(subtree.skeleton.plan, &subtree.counts).ok()?;
        let header_address = tables.words.checked_next_multiple_of(1 << page_shift)?;
        tables.regions[SubtreeShape::ELEMENTS].base = WordAddress::ZERO;
        tables.regions[TableId::ROOT].base = WordAddress(header_address);
        tables.words = header_address.checked_add(2)?;
        Some(Self::FlatList { tables, header: Page::new(Arc::new(header), |header| header) })
    }
}

struct FlatListPages<'a> {
    elements: &'a Download,
    header: Page,
    header_page: usize,
}

impl Pages for FlatListPages<'_> {
    fn shift(&self) -> u32 {
        self.elements.shift()
    }

    fn page(&self, index: usize) -> Result<Page> {
        if index == self.header_page { Ok(self.header.clone()) } else { self.elements.page(index) }
    }
}
