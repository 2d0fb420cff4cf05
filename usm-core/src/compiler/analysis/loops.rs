//! Finds which loops are sure to end, and gives the others a *guard*, which is one more way out:
//!
//! ```text
//! while n.next.is_some { if usm_give_up() | usm_is_spent(&usm_spent) { break; } n = n.next.value; }
//! ```
//!
//! A thread that has faulted goes on, and reads zeros. On those, a walk along links may never end. A
//! counted loop does end, but a bound of `len - 1` makes it four billion iterations. So by the first test
//! such a thread leaves after a while. A loop needs none if its bound is a length or a constant, which a
//! fault cannot make larger, unless that constant may be a mere cap on a loop that ends by `break`. Nor has
//! one that waits at a barrier, where one thread's leaving would strand the rest of its workgroup.
//!
//! An endless loop is undefined behaviour in drivers' languages, so the second test bounds any loop that
//! is not counted. It takes the place of wgpu's bound, which would slow every loop of the kernel.

use super::analyzer::Analyzer;
use super::state::{Checkpoint, LoopState};
use crate::compiler::graph::{Action, CallEdge};
use crate::compiler::syntax::{Expr, ExprKind, Loop, Statement, TextRange};
use crate::compiler::target::Optimisations;

/// A guard would let a thread that has faulted make this many iterations anyway.
const FEW_ROUNDS: u64 = 16_384;

/// A `for` that moves an integer of its own by one toward a strict bound. The counter cannot wrap, so
/// the loop ends whatever the bound does.
struct CountedLoop<'a> {
    start: Option<&'a Expr>,
    /// The operands of the test that follow the counter.
    bound: &'a [Expr],
    counts_up: bool,
}

/// How far the search of the call graph has come with a function.
#[derive(Clone, Copy)]
enum CallSearchState {
    Unseen,
    OnStack,
    Finished,
}

impl<'a> Analyzer<'a> {
    pub(super) fn record_barrier(&mut self) {
        self.out.has_barriers = true;
        self.loops.barrier_count += 1;
        self.loops.barrier_functions.insert(self.current_graph);
    }

    pub(super) fn loop_statement(&mut self, looped: &'a Loop) {
        self.out.has_loops = true;
        self.loops.loop_count += 1;
        self.loops.depth += 1;
        self.scoped(|analyzer| analyzer.loop_parts(looped));
        self.loops.depth -= 1;
    }

    /// Analyzes the header and the body, optimises them, and adds the guard that the loop needs.
    fn loop_parts(&mut self, looped: &'a Loop) {
        let before_init = self.checkpoint();
        self.statement(&looped.init, true);
        let start = self.checkpoint();
        let LoopState { barrier_count, loop_count, continue_count, exit_count, .. } = self.loops;
        let first_call = self.graph().calls.len();

        if let Some(test) = &looped.test {
            self.native_value(test);
        }
        self.add_unused_exit(looped);
        let len = self.out.ops.last().filter(|op| op.action == Action::Len).map(|op| op.span);

        let outer_start = std::mem::replace(&mut self.loops.body_start, self.scope_stack.len());
        self.block(&looped.body);
        self.loops.body_start = outer_start;

        let counted = self.counted_loop(looped, start);
        self.statement(&looped.step, true);
        let first_test = self.loop_tests(looped).first().and_then(|test| test.if_first());
        self.hoist(looped, first_test, before_init);

        let may_exit = exit_count != self.loops.exit_count;
        let is_guarded = !counted
            .as_ref()
            .is_some_and(|counted| self.is_safe_from_faults(counted, len, may_exit));
        let has_barrier = barrier_count != self.loops.barrier_count
            || self.any_waits_at_barrier(&self.out.graphs[self.current_graph].calls[first_call..]);
        let may_strip = self.target.optimisations.contains(Optimisations::STRIP_MINING)
            && self.target.loop_capping_driver.is_none()
            && loop_count == self.loops.loop_count
            && !has_barrier;
        let continues = continue_count != self.loops.continue_count;
        let strips =
            may_strip.then(|| self.strip_mine(looped, start, continues, is_guarded)).flatten();
        if !is_guarded {
            return;
        }
        let give_up = match (&strips, &counted) {
            (Some(strips), _) => format!("usm_give_up_counting({} - 1u)", strips.left),
            (None, Some(_)) => "usm_give_up_counting(1u)".into(),
            (None, None) => "usm_give_up()".into(),
        };
        let bound = counted.is_none().then(|| {
            let spent = format!("usm_spent{}", looped.span.start);
            let declaration = format!("var {spent} = vec2(0u); ");
            self.out.edits.insert(looped.span.start, looped.keyword, declaration);
            format!("usm_is_spent(&{spent})")
        });
        let tests: Vec<_> = (!has_barrier).then_some(give_up).into_iter().chain(bound).collect();
        if !tests.is_empty() {
            let anchor = strips.map_or(looped.brace, |strips| strips.anchor);
            self.out.edits.after(anchor, format!(" if {} {{ break; }}", tests.join(" | ")));
        }
    }

    /// Works around a bug of older llvmpipe, which goes on loading for threads that have left a loop.
    /// It gives them zeros, which they see if what the loop loaded last is used after it. An exit that
    /// comes before any load, and that the driver cannot rule out, makes it keep each thread's own value.
    fn add_unused_exit(&mut self, looped: &Loop) {
        if self.target.loop_capping_driver.is_none() {
            return;
        }
        if let Some(test) = &looped.test {
            self.out.edits.before(test.span, "usm_always() && (");
            self.out.edits.after(test.span, ")");
        } else {
            self.out.edits.after(looped.brace, " if !usm_always() { break; }");
        }
    }

    /// Recognises a counted loop. Call it after the body and before the step: then the changes since
    /// `start` are the body's, and none may be of the counter.
    fn counted_loop(&self, looped: &'a Loop, start: Checkpoint) -> Option<CountedLoop<'a>> {
        let (Statement::Declare(_, counter), Statement::Assign(step)) =
            (&looped.init, &looped.step)
        else {
            return None;
        };
        let ExprKind::Binary(operands, operators) = &looped.test.as_ref()?.bare().kind else {
            return None;
        };
        let counts_up = match (self.text(operators[0]), self.text(step.operator)) {
            ("<", "++" | "+=") => true,
            (">", "--" | "-=") => false,
            _ => return None,
        };
        let position = Some(self.local(counter.name)?.position);
        let is_changed =
            self.loops.changes[start.changes..].iter().any(|it| it.position == position);
        let start = counter.value.as_ref().map(Expr::bare);
        // A bare `1` could also be added to a float, which stops growing once it is large.
        let is_integer = counter.ty.is_none() && start.and_then(Expr::integer).is_some();
        let steps_by_one = step.value.as_ref().is_none_or(|value| {
            value.integer().is_some_and(|by| by.value == 1 && (by.suffix.is_some() || is_integer))
        });
        // With one of these, the test could hold although the comparison does not.
        let needs_comparison = operators[1..]
            .iter()
            .all(|operator| !matches!(self.text(*operator), "||" | "|" | "^" | "==" | "!="));
        let is_counter = |expr: &Expr| {
            expr.identifier().is_some_and(|word| self.text(word) == self.text(counter.name))
        };
        let is_counted = steps_by_one
            && needs_comparison
            && is_counter(&operands[0])
            && is_counter(step.target.as_ref()?)
            && !is_changed;
        is_counted.then_some(CountedLoop { start, bound: &operands[1..], counts_up })
    }

    /// Whether a fault cannot add many iterations. `len` is the `path.len` that ends the test, if one does,
    /// and `may_exit` says whether the body has a way out.
    fn is_safe_from_faults(
        &self,
        counted: &CountedLoop<'_>,
        len: Option<TextRange>,
        may_exit: bool,
    ) -> bool {
        let &CountedLoop { start, bound, counts_up } = counted;
        let is_small = |end: &Expr| end.integer().is_some_and(|it| it.value <= FEW_ROUNDS);
        let is_safe = |end: &Expr| if may_exit { is_small(end) } else { self.is_constant(end) };
        counts_up && matches!(bound, [bound] if len == Some(bound.bare().span))
            || bound.iter().chain(start).all(is_safe) && (!may_exit || bound.len() == 1)
    }

    /// Searches the calls depth first, to reject recursion and to find the functions that wait at a
    /// barrier through a call. It keeps a stack of its own, since a chain of calls can be of any length.
    pub(super) fn check_call_graph(&mut self) {
        let mut states = vec![CallSearchState::Unseen; self.out.graphs.len()];
        let mut stack = vec![(self.module_graph(), 0)];
        while let Some((function, next_call)) = stack.pop() {
            let calls = &self.out.graphs[function].calls;
            let Some(call) = calls.get(next_call) else {
                states[function] = CallSearchState::Finished;
                if self.any_waits_at_barrier(calls) {
                    self.loops.barrier_functions.insert(function);
                }
                continue;
            };
            stack.push((function, next_call + 1));
            match states[call.function] {
                CallSearchState::Unseen => {
                    states[call.function] = CallSearchState::OnStack;
                    stack.push((call.function, 0));
                }
                CallSearchState::OnStack => {
                    let message =
                        "this call is recursive, which WGSL forbids; walk with a stack of handles";
                    self.error(call.span, message);
                }
                CallSearchState::Finished => {}
            }
        }
    }

    fn any_waits_at_barrier(&self, calls: &[CallEdge]) -> bool {
        calls.iter().any(|call| self.loops.barrier_functions.contains(&call.function))
    }

    /// Whether a function calls one that waits at a barrier. Call it after [`Self::check_call_graph`].
    pub(super) fn waits_through_a_call(&self) -> bool {
        let functions = &self.out.graphs[..self.module_graph()];
        functions.iter().any(|function| self.any_waits_at_barrier(&function.calls))
    }
}
