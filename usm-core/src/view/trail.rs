//! The paths that a view was made by, and the one path that they add up to.

use smallvec::SmallVec;

use crate::Error;
use crate::path::{Span, Step, Steps};
use crate::schema::Ty;

/// The steps of a view, and of the views that it is a view of.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Trail {
    steps: Steps,
    /// Where each earlier view ended.
    ends: SmallVec<[usize; 2]>,
}

/// A step whose meaning does not depend on the view that it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Leg {
    Field(&'static str),
    Narrow(Span),
    Pick(usize),
    /// The rest applies to each element.
    Each,
}

impl Trail {
    pub fn then(&self, steps: &[Step]) -> Self {
        let mut trail = self.clone();
        if !self.steps.is_empty() && !steps.is_empty() {
            trail.ends.push(self.steps.len());
        }
        trail.steps.extend_from_slice(steps);
        trail
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// About the bytes that it takes once it is resolved.
    pub(super) fn resolved_bytes(&self) -> usize {
        (4 << 10) + 256 * self.steps.len()
    }

    /// The views that this is a view of, first to last, if they take steps beyond a range. Those can
    /// fail on elements that a later view leaves out; any other misfit is this one's too.
    pub(super) fn earlier_with_inner_steps(&self) -> impl Iterator<Item = Self> {
        self.compose().1.into_iter().map(|view| Self {
            steps: Steps::from_slice(&self.steps[..self.ends[view]]),
            ends: SmallVec::from_slice(&self.ends[..view]),
        })
    }

    pub(super) fn legs(&self) -> Vec<Leg> {
        self.compose().0
    }

    /// The legs, and the numbers of the earlier views that have a leg after an `Each`. A bracket of a
    /// later view goes into the outermost list that an earlier one left open.
    fn compose(&self) -> (Vec<Leg>, Vec<usize>) {
        let (mut legs, mut with_inner_steps) = (Vec::new(), Vec::new());
        let mut ends = self.ends.iter().enumerate().peekable();
        // No leg before `outermost` is an `Each`, and the current view has passed those before `next`.
        let (mut outermost, mut next) = (0, 0);
        for (n, step) in self.steps.iter().enumerate() {
            if let Some((view, _)) = ends.next_if(|(_, end)| **end == n) {
                outermost += legs[outermost..].iter().take_while(|leg| **leg != Leg::Each).count();
                with_inner_steps.extend((outermost + 1 < legs.len()).then_some(view));
                next = outermost;
            }
            let open = legs[next..].iter().position(|leg| *leg == Leg::Each).map(|at| next + at);
            let at = open.unwrap_or(legs.len());
            let new: &[Leg] = match *step {
                Step::Field(name) => &[Leg::Field(name)],
                Step::Index(index) => &[Leg::Pick(index)],
                Step::Range(span) => &[Leg::Narrow(span), Leg::Each],
            };
            legs.splice(at..open.map_or(at, |at| at + 1), new.iter().copied());
            next = at + new.len();
        }
        (legs, with_inner_steps)
    }

    pub(super) fn error(&self, root: Ty, problem: impl Into<String>) -> Error {
        Error::Path { path: self.text(root), problem: problem.into() }
    }

    pub(super) fn text(&self, root: Ty) -> String {
        let mut path = root.to_string();
        for (n, step) in self.steps.iter().enumerate() {
            path += if self.ends.binary_search(&n).is_ok() { "`, then `" } else { "" };
            path += &step.to_string();
        }
        path
    }
}

#[cfg(test)]
mod tests {
    use super::{Leg, Span, Step, Trail};

    #[test]
    fn a_later_view_goes_into_the_lists_that_are_open() {
        let span = |start| Span { start, end: None, step: 1 };
        let block = [Step::Range(span(1)), Step::Field("row"), Step::Range(span(2))];
        let column = Trail::default().then(&block).then(&[Step::Range(span(3)), Step::Index(4)]);
        let [one, two, three] = [1, 2, 3].map(|start| Leg::Narrow(span(start)));
        assert_eq!(column.legs(), [one, three, Leg::Each, Leg::Field("row"), two, Leg::Pick(4)]);
    }
}
