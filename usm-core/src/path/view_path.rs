//! The paths that a view was made by, and the one path that they add up to.
//!
//! A range opens a list, and the rest of its path applies to each element. So a path falls into *levels*,
//! each but the last ending in a range. A later view's brackets go into the lists that are still open,
//! outermost first:
//!
//! ```text
//! at![rows[1..][2..]]                     .rows [1..]  |  [2..]  |
//! .view(at![[3..]])                       .rows [1..] [3..]  |  [2..]  |
//! .view(at![[4]])                         .rows [1..] [3..] [4] [2..]  |
//! ```

use std::sync::Arc;

use smallvec::SmallVec;

use super::step::{Step, Steps};
use crate::Error;
use crate::schema::Ty;

/// The steps of a view, after those of the views that it is a view of.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct ViewPath {
    steps: Steps,
    /// Where in `steps` each earlier view ended.
    ends: SmallVec<[usize; 2]>,
    start: Option<Arc<GatheredStart>>,
}

/// A start at a list that `select` or `flatten` has made of another view, and not at the root.
#[derive(PartialEq, Eq, Hash)]
struct GatheredStart {
    view: ViewPath,
    /// The call's name.
    call: &'static str,
    /// The levels of that view which the list stands for.
    levels: usize,
}

impl ViewPath {
    /// The path of a view of this view.
    pub fn then(&self, steps: &[Step]) -> Self {
        let mut path = self.clone();
        if !self.steps.is_empty() && !steps.is_empty() {
            path.ends.push(self.steps.len());
        }
        path.steps.extend_from_slice(steps);
        path
    }

    /// The path that starts at the list which `call` makes of this view's first `levels`.
    pub fn gathered(&self, call: &'static str, levels: usize) -> Self {
        let start = GatheredStart { view: self.clone(), call, levels };
        Self { start: Some(start.into()), ..Self::default() }
    }

    /// Whether it is that of a whole box.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.start.is_none()
    }

    /// The number of steps.
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// The steps of each level. There is at least one, which may be empty.
    pub fn levels(&self) -> Vec<Steps> {
        let mut levels = self.levels_at_start();
        self.views().for_each(|steps| append(&mut levels, steps));
        levels
    }

    fn levels_at_start(&self) -> Vec<Steps> {
        let inherited =
            self.start.iter().flat_map(|start| start.view.levels().into_iter().skip(start.levels));
        std::iter::once(Steps::new()).chain(inherited).collect()
    }

    /// The earlier views that need a bounds check of their own, first to last.
    ///
    /// Those are the ones with a step after a range, which can fail on an element that a later view
    /// leaves out. Any other error of an earlier view is this path's too.
    pub fn earlier_views_to_check(&self) -> Vec<Self> {
        let mut levels = self.levels_at_start();
        let mut views = Vec::new();
        for (view, (steps, &end)) in self.views().zip(&self.ends).enumerate() {
            append(&mut levels, steps);
            if levels[1..].iter().any(|level| !level.is_empty()) {
                views.push(Self {
                    steps: Steps::from_slice(&self.steps[..end]),
                    ends: SmallVec::from_slice(&self.ends[..view]),
                    start: self.start.clone(),
                });
            }
        }
        views
    }

    /// The steps that each view added.
    fn views(&self) -> impl Iterator<Item = &[Step]> {
        let starts = std::iter::once(0).chain(self.ends.iter().copied());
        let ends = self.ends.iter().copied().chain([self.steps.len()]);
        starts.zip(ends).map(|(start, end)| &self.steps[start..end])
    }

    /// An error about this path, in a box of type `root`.
    pub fn error(&self, root: Ty, problem: impl Into<String>) -> Error {
        Error::Path { path: self.text(root), problem: problem.into() }
    }

    /// The path as messages show it, between backticks.
    pub fn text(&self, root: Ty) -> String {
        let views = self.views().map(|steps| steps.iter().map(Step::to_string).collect());
        let start = self
            .start
            .as_ref()
            .map_or(root.to_string(), |it| format!("{}.{}()", it.view.text(root), it.call));
        format!("{start}{}", views.collect::<Vec<String>>().join("`, then `"))
    }
}

/// Adds the steps of one more view to `levels`.
fn append(levels: &mut Vec<Steps>, steps: &[Step]) {
    let mut current = 0;
    for &step in steps {
        levels[current].push(step);
        let is_in_open_list = current + 1 < levels.len();
        if let Step::Range(_) = step {
            current += 1;
            if !is_in_open_list {
                levels.push(Steps::new());
            }
        } else if is_in_open_list {
            // An index closes the list, so what applied to each element applies to this one.
            let inner = levels.remove(current + 1);
            levels[current].extend(inner);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Step, ViewPath};
    use crate::path::Span;

    #[test]
    fn a_later_view_goes_into_the_lists_that_are_open() {
        let [one, two, three] = [1, 2, 3].map(|start| Step::Range(Span { start, ..Span::ALL }));
        let block = [one, Step::Field("row"), two];
        let column = ViewPath::default().then(&block).then(&[three, Step::Index(4)]);
        let levels = column.levels();
        assert_eq!(levels.len(), 2);
        assert_eq!(levels[0][..], [one, three]);
        assert_eq!(levels[1][..], [Step::Field("row"), two, Step::Index(4)]);
    }
}
