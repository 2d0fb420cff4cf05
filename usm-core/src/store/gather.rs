//! `select` and `flatten`. Each makes a [`GatheredList`], at which the paths of the new view start.
//!
//! The list holds the addresses of the elements that the old view's first ranges lead to. The rest of the old path
//! applies to each of those as it did before:
//!
//! ```text
//! at![nodes[..].out], select [2, 0]      the addresses of nodes 2 and 0, and then `.out`
//! at![nodes[..].out], flatten            the address of each edge
//! ```

use std::sync::{Arc, OnceLock};

use super::argument::PreparedArgument;
use super::call::Call;
use super::kernels::gather;
use super::path_cache::{GatheredList, PathCache};
use super::raw_view::{RawView, ViewStart};
use super::selection::Addresses;
use crate::Result;
use crate::path::{Cursor, Place};
use crate::runtime::{BoxId, Context, Work};

impl GatheredList {
    /// Room for `len` elements at such a `place`.
    fn new(
        context: &Context,
        place: &Place,
        len: u32,
        id: BoxId,
        are_arbitrary: bool,
    ) -> Result<Self> {
        let is_narrow = place.is_narrow();
        let step = 1 + u32::from(is_narrow);
        let words = u64::from(len) * u64::from(step);
        let storage = context.workspace(words, || "the view selects too much".into())?;
        Ok(Self {
            addresses: Arc::new(Addresses {
                storage,
                words: words as u32,
                id,
                is_narrow,
                are_arbitrary,
            }),
            slots: Cursor { len, step, ..Cursor::default() },
            place: place.clone(),
            paths: PathCache::default(),
        })
    }
}

impl RawView<'_> {
    /// The elements of the list at these `indices`, which are a `Vec<u32>`.
    pub async fn select(&self, indices: &PreparedArgument<'_>) -> Result<Self> {
        let (raw_box, resolved) = (self.raw_box, self.resolve().await?);
        let (level, len) = (&resolved.route.levels[0], indices.resolved().await?.1.head.len);
        let list = GatheredList::new(&raw_box.context, &level.place, len, BoxId::default(), true)?;
        let (mut work, mut call) = (Work::default(), Call::default());
        call.add_argument(indices);
        let from = (resolved.head, level, resolved.addresses.as_deref());
        gather::select(raw_box, &mut work, call, from, &list.addresses)?;
        if let Some(id) = self.selected_id().filter(|_| resolved.addresses.is_none()) {
            work.inherit_faults(id, &list.addresses.id);
        }
        raw_box.context.push(work)?;
        let start = Some(Arc::new(ViewStart::Selected(list)));
        Ok(Self { raw_box, path: self.path.gathered("select", 1), start })
    }

    /// The rows of a list of lists, end to end.
    pub fn flatten(&self) -> Self {
        let start = Some(Arc::new(ViewStart::Flattened(self.clone(), OnceLock::new())));
        Self { raw_box: self.raw_box, path: self.path.gathered("flatten", 2), start }
    }

    pub(super) async fn flattened_list(&self) -> Result<Arc<GatheredList>> {
        let (raw_box, mut resolver) = (self.raw_box, self.resolver().await?);
        let resolved = resolver.resolve_lists(&self.path, 2).await?;
        if let Some(list) = resolved.flattened.get() {
            return Ok(list.clone());
        }
        let rows = resolver.select_level(&resolved, 1, &mut Vec::new()).await?;
        let (context, level, ends) =
            (&raw_box.context, &resolved.route.levels[1], self.row_ends().await?);
        let id = self.selected_id().cloned().unwrap_or_default();
        let total = ends.total(context).await?;
        let list = GatheredList::new(context, &level.place, total, id, resolved.route.may_repeat)?;
        let mut work = Work::default();
        gather::flatten(raw_box, &mut work, (&rows, level), &ends, &list.addresses)?;
        context.push(work)?;
        resolver.paths.add_bytes(4 * list.addresses.storage.words as usize);
        Ok(resolved.flattened.get_or_init(|| list.into()).clone())
    }
}
