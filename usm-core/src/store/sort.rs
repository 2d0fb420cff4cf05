//! `sort` and `sort_rows`. An element's row holds the links to its inner lists, so to move the row moves
//! those too, and no other table changes.

use std::sync::Arc;

use super::kernels::ElementOrder;
use super::raw_box::RawBox;
use super::raw_view::RawView;
use super::selection::{SelectedWords, Selection};
use crate::path::{Span, Step};
use crate::runtime::Work;
use crate::schema::Scalar;
use crate::{Error, Result};

/// Which lists a sort's path leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SortedLists {
    One,
    EachRow,
}

impl SortedLists {
    /// How many lists deep the elements lie.
    fn depth(self) -> usize {
        if self == Self::One { 1 } else { 2 }
    }
}

impl RawBox {
    /// Sorts the lists at `path` by the `scalar` that `key` leads to from each element.
    pub async fn sort(
        &mut self,
        lists: SortedLists,
        path: &[Step],
        key: &[Step],
        scalar: Scalar,
    ) -> Result<()> {
        let view = RawView::whole(self).then(path);
        let keys = RawView::whole(self).then(&view.path_to_keys(lists, path, key)?);
        let elements = view.movable_elements(lists).await?;
        if elements.count < 2 {
            return self.context.driver.check();
        }
        let keys = SelectedWords::all(&keys.elements().await?);
        let ends = if lists == SortedLists::One { None } else { Some(view.row_ends().await?) };

        self.end_loans()?;
        let mut work = Work::default();
        let moved = SelectedWords::all(&elements);
        if ends.is_some()
            || !ElementOrder::try_sort_as_pairs(&mut work, self, [&moved, &keys], scalar)?
        {
            let mut order = ElementOrder::of_keys(&mut work, self, &keys, scalar)?;
            if let Some(ends) = &ends {
                order.within_rows(&mut work, ends)?;
            }
            order.apply(&mut work, &moved)?;
        }
        self.has_moved_elements |= elements.place.table().ty.is_matched_by_position();
        if elements.place.ty().row().has_shape() {
            self.shape.forget(&self.tables, elements.place.table_id());
            self.allocator.forget_owners();
            self.paths = Arc::default();
        }
        self.context.push(work)
    }
}

impl RawView<'_> {
    /// The view's `path`, and then `[..]` and `key`.
    fn path_to_keys(&self, lists: SortedLists, path: &[Step], key: &[Step]) -> Result<Vec<Step>> {
        let ranges = path.iter().filter(|step| matches!(step, Step::Range(_))).count();
        if ranges >= lists.depth() {
            return Err(self.error("a sort takes whole lists, and a range selects a part of one"));
        }
        if let Some(step) = key.iter().find(|step| !matches!(step, Step::Field(_))) {
            let problem =
                format!("a sort's key goes through fields only, and this one has `{step}`");
            return Err(self.error(problem));
        }
        let each = std::iter::repeat_n(&Step::Range(Span::ALL), lists.depth() - ranges);
        Ok(path.iter().chain(each).chain(key).copied().collect())
    }

    /// The elements of the lists, if a download could still match them with the host's once they have moved.
    async fn movable_elements(&self, lists: SortedLists) -> Result<Arc<Selection>> {
        let mut resolver = self.resolver().await?;
        let resolved = resolver.resolve_lists(&self.path, lists.depth()).await?;
        let leaf = resolved.leaf();
        let obstacle = if leaf.is_shared {
            Some("the list is a shared, borrowed or C slice".into())
        } else if leaf.is_read_only() {
            Some("it holds the links of a graph, which belong to the shape".into())
        } else if leaf.layout.pinned {
            Some("raw pointers may point into it".into())
        } else {
            leaf.table().ty.why_not_movable()
        };
        let Some(obstacle) = obstacle else {
            return Ok(resolver.leaves(&resolved).await?.selection.clone());
        };
        Err(Error::usage(format!("`{}` cannot be sorted: {obstacle}", self.text())))
    }
}
