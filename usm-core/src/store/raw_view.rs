//! A view of any type: a box and a path. Its calls are in files of their own, such as `read` and `write`.

use std::sync::{Arc, OnceLock};

use super::path_cache::{GatheredList, ResolvedPath};
use super::raw_box::RawBox;
use super::resolver::Resolver;
use super::selection::Selection;
use crate::path::{Step, ViewPath};
use crate::runtime::BoxId;
use crate::schema::{TypeFlags, TypeKind};
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct RawView<'a> {
    pub raw_box: &'a RawBox,
    pub(super) path: ViewPath,
    /// The list that the path starts at, if not at the root.
    pub(super) start: Option<Arc<ViewStart<'a>>>,
}

pub(super) enum ViewStart<'a> {
    Selected(GatheredList),
    /// The rows of this view, end to end. The first call that needs them finds them.
    Flattened(RawView<'a>, OnceLock<Arc<GatheredList>>),
}

impl<'a> RawView<'a> {
    pub fn whole(raw_box: &'a RawBox) -> Self {
        Self { raw_box, path: ViewPath::default(), start: None }
    }

    /// A view of this view.
    pub fn then(&self, steps: &[Step]) -> Self {
        Self { raw_box: self.raw_box, path: self.path.then(steps), start: self.start.clone() }
    }

    /// The path as messages show it.
    pub fn text(&self) -> String {
        self.path.text(self.raw_box.ty())
    }

    pub(super) fn error(&self, problem: impl Into<String>) -> Error {
        self.path.error(self.raw_box.ty(), problem)
    }

    /// Fails if the box holds no whole value.
    pub(super) async fn resolver(&self) -> Result<Resolver<'_>> {
        self.raw_box.check()?;
        let list = match self.start.as_deref() {
            None => return Ok(Resolver::new(self.raw_box)),
            Some(ViewStart::Selected(list)) => list,
            Some(ViewStart::Flattened(_, found)) if let Some(list) = found.get() => list,
            Some(ViewStart::Flattened(rows, found)) => {
                let list = Box::pin(rows.flattened_list()).await?;
                found.get_or_init(|| list)
            }
        };
        Ok(Resolver::of_gathered(self.raw_box, list))
    }

    /// What faults know the view's elements by, if `select` picked them.
    pub(super) fn selected_id(&self) -> Option<&BoxId> {
        match self.start.as_deref()? {
            ViewStart::Selected(list) => Some(&list.addresses.id),
            ViewStart::Flattened(rows, _) => rows.selected_id(),
        }
    }

    /// All that a fault which spoils the view may have marked.
    pub(super) fn fault_ids(&self) -> impl Iterator<Item = &BoxId> {
        self.selected_id().into_iter().chain([&self.raw_box.id])
    }

    /// Checks the path against the shape of the box.
    pub async fn resolve(&self) -> Result<Arc<ResolvedPath>> {
        self.resolver().await?.resolve(&self.path).await
    }

    /// The elements of the list that the view selects.
    pub(super) async fn elements(&self) -> Result<Arc<Selection>> {
        let mut resolver = self.resolver().await?;
        let resolved = resolver.resolve(&self.path).await?;
        Ok(resolver.leaves(&resolved).await?.selection.clone())
    }

    /// The length of that list.
    pub async fn len(&self) -> Result<usize> {
        let resolved = self.resolve().await?;
        let ty = resolved.leaf().ty();
        Ok(match ty.kind() {
            TypeKind::Array(_, len) if resolved.depth() == 0 => *len,
            _ if ty.is(TypeFlags::GRID) => {
                self.resolver().await?.resolve_lists(&self.path, 1).await?.head.len as usize
            }
            _ => resolved.head.len as usize,
        })
    }
}
