//! Which loops are sure to end, and a way out of those that the zeros of a fault could keep going.
//!
//! A walk may never end on zeros. A counted loop ends, but `len - 1` makes it four billion rounds. So a
//! thread that has faulted leaves its loops after a while, unless their rounds are plainly few.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Local, Type, Walker};
use crate::lower::graph::Action;
use crate::lower::syntax::{Expr, ExprKind, Loop, Span, Statement};

/// A loop that needs a way out.
struct Open {
    brace: Span,
    function: usize,
    /// The calls in it, among those of its function.
    calls: Range<usize>,
    is_counted: bool,
}

#[derive(Default)]
pub(super) struct Loops {
    open: Vec<Open>,
    barriers: usize,
    /// The functions that wait at a barrier.
    waiting: FxHashSet<usize>,
    /// How many locals were declared before the body of the innermost loop.
    pub body_start: usize,
    /// For each `continuing` block that is being walked, the locals of its loop's body.
    pub out_of_sight: Vec<Range<usize>>,
}

/// A `for` that moves an integer of its own by one toward a strict bound.
struct Counted<'a> {
    counter: Span,
    start: Option<&'a Expr>,
    /// None if the bound has operators.
    bound: Option<&'a Expr>,
    is_up: bool,
}

impl<'a> Walker<'a> {
    pub(super) fn note_barrier(&mut self) {
        self.loops.barriers += 1;
        self.loops.waiting.insert(self.current);
    }

    /// Notes that `target` is assigned or pointed at, if it is a local or a part of one's own value.
    pub(super) fn note_change(&mut self, target: &Expr, is_pointed_at: bool) {
        let Some(name) = target.root_name() else { return };
        // A store through a handle leaves the handle as it was.
        let is_whole = matches!(target.bare().kind, ExprKind::Name(_));
        let is_changed = |local: &&mut Local| is_whole || !matches!(local.held.ty, Type::Handle(_));
        if let Some(local) = self.local(name).filter(is_changed) {
            local.changes += 1;
            local.is_pointed_at |= is_pointed_at;
        }
    }

    pub(super) fn repetition(&mut self, repeated: &'a Loop) {
        self.out.has_loops = true;
        let has_bound = self.open_bound(repeated);
        self.scoped(|walker| {
            walker.statement(&repeated.start, true);
            let (barriers, calls) = (walker.loops.barriers, walker.graph().calls.len());
            repeated.test.iter().for_each(|test| walker.plain(test));
            walker.add_unused_exit(repeated);
            let last_of_test = walker.out.ops.last().map(|op| (op.action == Action::Len, op.span));
            let outer = std::mem::replace(&mut walker.loops.body_start, walker.declared.len());
            walker.block(&repeated.body);
            walker.loops.body_start = outer;
            let counted = walker.counted(repeated);
            let counted =
                counted.filter(|one| walker.local(one.counter).is_some_and(|k| k.changes == 0));
            walker.statement(&repeated.step, true);
            walker.out.may_spin |= counted.is_none();

            let is_literal = |expr: &Expr| matches!(expr.kind, ExprKind::Literal);
            let is_short =
                counted.as_ref().is_some_and(|&Counted { start, bound, is_up, .. }| {
                    bound.is_some_and(|bound| {
                        is_up && last_of_test == Some((true, bound.span))
                            || is_literal(bound) && start.is_none_or(is_literal)
                    })
                });
            if !is_short && barriers == walker.loops.barriers {
                let open = Open {
                    brace: repeated.open,
                    function: walker.current,
                    calls: calls..walker.graph().calls.len(),
                    is_counted: counted.is_some(),
                };
                walker.loops.open.push(open);
            }
        });
        if has_bound {
            self.close_bound(repeated);
        }
    }

    /// Older llvmpipe goes on loading for threads that have left a loop, and gives them zeros, which
    /// they see if what the loop loaded last is used after it. An exit that comes before any load, and
    /// that the driver cannot rule out, makes it keep each thread's own value.
    fn add_unused_exit(&mut self, repeated: &Loop) {
        let edits = &mut self.out.edits;
        match (&self.target.capped_driver, &repeated.test) {
            (None, _) => {}
            (Some(_), None) => _ = edits.after(repeated.open, " if !usm_always() { break; }"),
            (Some(_), Some(test)) => {
                edits.before(test.span, "usm_always() && (");
                edits.after(test.span, ")");
            }
        }
    }

    /// Such a counter cannot wrap, so the loop ends whatever the bound does, unless something else
    /// changes the counter.
    fn counted(&self, repeated: &'a Loop) -> Option<Counted<'a>> {
        let (Statement::Declare(_, counter), Statement::Assign(step)) =
            (&repeated.start, &repeated.step)
        else {
            return None;
        };
        let ExprKind::Binary(operands, operators) = &repeated.test.as_ref()?.bare().kind else {
            return None;
        };
        let (start, text) =
            (counter.value.as_ref().map(Expr::bare), |e: &Expr| self.text(e.bare().span));
        let is_integer =
            |expr: &Expr| text(expr).trim_end_matches(['u', 'i']).parse::<u64>().is_ok();
        let is_one = match step.value.as_ref().map(text) {
            None | Some("1u" | "1i") => true,
            Some("1") => counter.ty.is_none() && start.is_some_and(is_integer),
            Some(_) => false,
        };
        let is_up = match (self.text(operators[0]), self.text(step.operator)) {
            ("<", "++" | "+=") => true,
            (">", "--" | "-=") => false,
            _ => return None,
        };
        let only_bound = operators[1..]
            .iter()
            .all(|operator| !matches!(self.text(*operator), "||" | "|" | "^" | "==" | "!="));
        let names = [&operands[0], step.target.as_ref()?].map(text);
        let bound = (operands.len() == 2).then(|| operands[1].bare());
        (is_one && only_bound && names == [self.text(counter.name); 2]).then_some(Counted {
            counter: counter.name,
            start,
            bound,
            is_up,
        })
    }

    /// Refuses recursion, and gives its way out to each open loop that waits at no barrier, where one
    /// thread's leaving would strand the rest.
    pub(super) fn guard_loops(&mut self) {
        let graphs = &self.out.graphs;
        let (mut entered, mut left) = (vec![false; graphs.len()], vec![false; graphs.len()]);
        let (mut stack, mut recursive) = (vec![(graphs.len() - 1, 0)], Vec::new());
        while let Some((function, next)) = stack.pop() {
            let Some(call) = graphs[function].calls.get(next) else {
                left[function] = true;
                if graphs[function]
                    .calls
                    .iter()
                    .any(|call| self.loops.waiting.contains(&call.function))
                {
                    self.loops.waiting.insert(function);
                }
                continue;
            };
            stack.push((function, next + 1));
            if !std::mem::replace(&mut entered[call.function], true) {
                stack.push((call.function, 0));
            } else if !left[call.function] {
                recursive.push(call.span);
            }
        }
        for Open { brace, function, calls, is_counted } in &self.loops.open {
            if !graphs[*function].calls[calls.clone()]
                .iter()
                .any(|call| self.loops.waiting.contains(&call.function))
            {
                let test = if *is_counted { "usm_give_up_counting" } else { "usm_give_up" };
                self.out.edits.after(*brace, format!(" if {test}() {{ break; }}"));
            }
        }
        for span in recursive {
            self.mistake(
                span,
                "this call is recursive, which WGSL forbids; walk with a stack of handles",
            );
        }
    }
}
