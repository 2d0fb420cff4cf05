//! A view of any type: a box and a path. Its calls are in files of their own, such as `read` and `write`.

use std::sync::Arc;

use super::path_cache::ResolvedPath;
use super::raw_box::RawBox;
use super::resolver::Resolver;
use super::selection::Selection;
use crate::path::{Step, ViewPath};
use crate::schema::TypeKind;
use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct RawView<'a> {
    pub raw_box: &'a RawBox,
    pub(super) path: ViewPath,
}

impl<'a> RawView<'a> {
    pub fn whole(raw_box: &'a RawBox) -> Self {
        Self { raw_box, path: ViewPath::default() }
    }

    /// A view of this view.
    pub fn then(&self, steps: &[Step]) -> Self {
        Self { raw_box: self.raw_box, path: self.path.then(steps) }
    }

    /// The path as messages show it.
    pub fn text(&self) -> String {
        self.path.text(self.raw_box.ty())
    }

    pub(super) fn error(&self, problem: impl Into<String>) -> Error {
        self.path.error(self.raw_box.ty(), problem)
    }

    /// Fails if the box holds no whole value.
    pub(super) fn resolver(&self) -> Result<Resolver<'a>> {
        self.raw_box.check()?;
        Ok(Resolver::new(self.raw_box))
    }

    /// Checks the path against the shape of the box.
    pub async fn resolve(&self) -> Result<Arc<ResolvedPath>> {
        self.resolver()?.resolve(&self.path).await
    }

    /// The elements of the list that the view selects.
    pub(super) async fn elements(&self) -> Result<Arc<Selection>> {
        let mut resolver = self.resolver()?;
        let resolved = resolver.resolve(&self.path).await?;
        Ok(resolver.leaves(&resolved).await?.selection.clone())
    }

    /// The length of that list.
    pub async fn len(&self) -> Result<usize> {
        let resolved = self.resolve().await?;
        Ok(match resolved.leaf().ty().kind() {
            TypeKind::Array(_, len) if resolved.depth() == 0 => *len,
            _ => resolved.head.len as usize,
        })
    }
}
