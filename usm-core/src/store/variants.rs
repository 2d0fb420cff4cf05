//! Finding the variants that the plain enums and `Option`s of a view hold now.
//!
//! A kernel may store any variant of a plain enum, so its tag is a value, which reads move like any other.
//! But `write` and `copy_from` want the variants that the device holds. They learn those as they do
//! lengths, and keep them until a kernel may have stored a variant in the box.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::host_rows::HostRows;
use super::kernels::movers;
use super::path_cache::{KnownVariants, ResolvedPath};
use super::raw_view::RawView;
use super::subtree::SubtreeShape;
use crate::Result;
use crate::runtime::Fetch;
use crate::schema::Plan;

/// The shape of a view, with its variants.
pub(super) struct CurrentShape {
    subtree: Arc<SubtreeShape>,
    /// `None` if it has no plain enums.
    with_tags: Option<Arc<HostRows>>,
}

impl CurrentShape {
    /// Every length, link and tag.
    pub fn rows(&self) -> &HostRows {
        self.with_tags.as_deref().unwrap_or(&self.subtree.skeleton)
    }

    pub fn has_plain_tags(&self) -> bool {
        self.with_tags.is_some()
    }
}

impl Deref for CurrentShape {
    type Target = SubtreeShape;

    fn deref(&self) -> &SubtreeShape {
        &self.subtree
    }
}

impl RawView<'_> {
    /// The shape of what `resolved` selects, as a value of the root type of `plan`.
    pub(super) async fn current_shape(
        &self,
        resolved: &ResolvedPath,
        plan: &'static Plan,
    ) -> Result<CurrentShape> {
        let raw_box = self.raw_box;
        let mut resolver = self.resolver().await?;
        let subtree = resolver.subtree(resolved, plan).await?;
        let tags = subtree.tags();
        if tags.is_empty() {
            return Ok(CurrentShape { subtree, with_tags: None });
        }
        let stores = raw_box.stores.variants.load(Ordering::Relaxed);
        if let Some(known) = resolved.variants.lock().as_ref().filter(|it| it.stores == stores) {
            return Ok(CurrentShape { subtree, with_tags: Some(known.rows.clone()) });
        }
        // The application may run what it was lent at any time.
        let may_keep = stores == 0 || !raw_box.storage.is_lent();
        let packed = match stores {
            0 => resolver.words(&tags).await?,
            _ => movers::download(raw_box, &tags, Fetch::Streamed)?.to_vec().await?,
        };
        let rows = Arc::new(subtree.with_tags(&packed));
        let known = KnownVariants { stores, rows: rows.clone() };
        if may_keep && resolved.variants.lock().replace(known).is_none() {
            raw_box.paths.add_bytes(rows.tables.iter().map(|table| 4 * table.len()).sum());
        }
        Ok(CurrentShape { subtree, with_tags: Some(rows) })
    }
}
