//! Strip-mining: runs a loop that [nears a bound](super::progress) as an inner loop with nothing to check.
//!
//! A driver unrolls only a short loop with one exit. A [guard](super::loops) or a bounds check spoils that,
//! and then each round waits for its own load. But while the counter is far from its bound, and the indices
//! that move with it are far from the ends of their lists, all those tests are sure to hold for some rounds
//! more. Those rounds, up to 1,024, form a *strip*, and only the loop over strips makes the tests:
//!
//! ```text
//! while k < n { sum += v[k]; k += step; }
//!
//! while k < n {
//!     check v[k];  gap = min(n - k - 1, v.len - k - 1);
//!     left = usm_strip(gap, step);  GUARD
//!     while usm_next(&left) { sum += unchecked v[k]; k += step; }
//!     if left != 0 { break; }                                 passes on a `break` of the body
//! }
//! ```
//!
//! An index that is out of range makes a strip of one round, and faults as that round starts. So only an
//! index that every round is sure to reach is checked in this way. Each thread has strips of its own
//! length, so a loop that waits at a barrier has none.

use super::analyzer::Analyzer;
use super::invariant::ChangeCounts;
use super::progress::{Chain, LoopTest, Progress};
use super::state::{Checkpoint, ListIndex};
use crate::compiler::syntax::{Expr, ExprKind, Loop, Statement, TextRange};

/// Each index that a strip checks holds registers throughout, so only the first few of a loop are.
const MAX_INDICES: usize = 8;

/// `list[index]`, where the list is invariant and the index moves with the counter.
struct MovingIndex<'a> {
    list: &'a Expr,
    index: &'a Expr,
    noted: ListIndex,
    is_rising: bool,
    /// Whether the round has stepped the counter by then.
    is_after_step: bool,
}

/// Where the guard of a strip-mined loop goes, and the variable that counts a strip's rounds.
pub(super) struct Strips {
    pub anchor: TextRange,
    pub left: String,
}

/// Whether the statement may end a round early.
fn may_leave(statement: &Statement) -> bool {
    match statement {
        Statement::Block(block) | Statement::Continuing(block) => block.iter().any(may_leave),
        Statement::Declare(..) | Statement::Assign(_) | Statement::Call(_) | Statement::Test(_) => {
            false
        }
        _ => true,
    }
}

impl<'a> Analyzer<'a> {
    /// Strip-mines a loop that has been analyzed since `start`, if that is sound and could pay. It must hold
    /// no other loop. `continues` says whether it has a `continue`, and `is_guarded` whether it needs a guard.
    pub(super) fn strip_mine(
        &mut self,
        looped: &'a Loop,
        start: Checkpoint,
        continues: bool,
        is_guarded: bool,
    ) -> Option<Strips> {
        let changes = self.changes_since(start);
        let progress = self.progress(looped, start, &changes, continues)?;
        let indices = self.moving_indices(looped, &progress, start, &changes);
        let is_tested = |moving: &MovingIndex<'_>| self.is_tested(moving, &progress, &changes);
        if self.has_constant_rounds(&progress) || !is_guarded && indices.iter().all(is_tested) {
            return None;
        }
        Some(self.write_strips(looped, &progress, &indices, start))
    }

    /// Whether a driver can unroll the loop whole, which also lets it keep the thread's arrays in registers.
    fn has_constant_rounds(&self, Progress { comparison, step, .. }: &Progress<'_>) -> bool {
        let operands = comparison.low.operands.iter().chain(comparison.high.operands);
        operands.chain(step.amount).all(|operand| self.starts_constant(operand))
    }

    /// Whether the index is `list[k]` under the test `k < list.len`, whose check a driver drops by itself.
    fn is_tested(
        &self,
        moving: &MovingIndex<'_>,
        progress: &Progress<'_>,
        changes: &ChangeCounts<'_>,
    ) -> bool {
        let ExprKind::Member(list, _) = &progress.comparison.high.operands[0].bare().kind else {
            return false;
        };
        moving.index.identifier().is_some()
            && self.invariant_key(list, changes) == self.invariant_key(moving.list, changes)
    }

    /// The moving indices that every round reaches, in order.
    fn moving_indices(
        &self,
        looped: &'a Loop,
        Progress { test, step, .. }: &Progress<'a>,
        start: Checkpoint,
        changes: &ChangeCounts<'_>,
    ) -> Vec<MovingIndex<'a>> {
        let body = looped.body.iter().skip(usize::from(matches!(test, LoopTest::First(_))));
        let mut reached = Vec::new();
        for statement in body.take_while(|statement| !may_leave(statement)) {
            let exprs = match statement {
                Statement::Declare(_, declaration) => [declaration.value.as_ref(), None],
                Statement::Assign(it) => [it.target.as_ref(), it.value.as_ref()],
                Statement::Call(call) => [Some(call), None],
                Statement::Block(block) => match block.first() {
                    Some(Statement::Test(test)) => [Some(test), None],
                    _ => [None, None],
                },
                _ => [None, None],
            };
            exprs.into_iter().flatten().for_each(|expr| self.find_indices(expr, &mut reached));
        }
        let is_in_body = step.counter.span.start > looped.brace.start;
        let moving = reached.into_iter().filter_map(|expr| {
            let ExprKind::Index(list, index) = &expr.kind else { return None };
            let noted = *self.loops.list_indices.get(&expr.span)?;
            let rises = self.moves_with(Chain::of(index), step.counter.identifier()?, changes)?;
            self.invariant_key(list, changes)?;
            self.reads_only_shape(self.ops_in(list.span.to(index.span), start)).then_some(
                MovingIndex {
                    list,
                    index,
                    noted,
                    is_rising: rises == step.is_up,
                    is_after_step: is_in_body && step.counter.span.start < expr.span.start,
                },
            )
        });
        moving.take(MAX_INDICES).collect()
    }

    /// Adds the indexings that `expr` is sure to evaluate.
    fn find_indices(&self, expr: &'a Expr, found: &mut Vec<&'a Expr>) {
        let mut find = |expr| self.find_indices(expr, found);
        match &expr.kind {
            ExprKind::Literal(_) | ExprKind::Name(_) => {}
            ExprKind::Paren(inner) | ExprKind::Unary(_, inner) | ExprKind::Member(inner, _) => {
                find(inner);
            }
            ExprKind::Index(list, index) => {
                find(list);
                find(index);
                found.push(expr);
            }
            // The values of an `assert` are evaluated only if it fails.
            ExprKind::Call(name, arguments) if self.text(name.word) == "assert" => {
                arguments.iter().take(1).for_each(find);
            }
            ExprKind::Call(_, arguments) => arguments.iter().for_each(find),
            ExprKind::Binary(operands, operators) => {
                let is_lazy = |operator: &TextRange| matches!(self.text(*operator), "&&" | "||");
                let sure = operators.iter().position(is_lazy).unwrap_or(operators.len());
                operands[..=sure].iter().for_each(find);
            }
        }
    }

    fn text_since(&self, span: TextRange, start: Checkpoint) -> String {
        self.out.edits.apply(self.source, span, start.edits..self.out.edits.len())
    }

    /// Takes the check out of an index. Returns the statements that make it as a strip starts, and narrow
    /// the strip's `gap`.
    fn check_before(&mut self, moving: &MovingIndex<'_>, gap: &str, start: Checkpoint) -> String {
        let &MovingIndex { list, index, noted: ListIndex { op, site_edit }, is_rising, .. } =
            moving;
        let [handle, first] = [list.span, index.span].map(|span| self.text_since(span, start));
        let stepped = match (moving.is_after_step, is_rising) {
            (false, _) => "",
            (true, true) => " + usm_step",
            (true, false) => " - usm_step",
        };
        let (own, at) = (format!("usm_list{op}"), format!("usm_first{op}"));
        let room = if is_rising { format!("{own}.len - 1u - {at}") } else { at.clone() };
        let edits = &mut self.out.edits;
        edits.cancel(list.span, start.edits..edits.len());
        edits.replace(list.span, list.span, own.clone());
        edits.rewrite(site_edit, ", usm_CHECKED_BEFORE)");
        format!(
            " var {own} = {handle}; let {at} = {first}{stepped}; \
             {own}.ok = ${op}$({own}, {at}, {op}u).ok; \
             {gap} = min({gap}, select(0u, {room}, {own}.ok));"
        )
    }

    fn write_strips(
        &mut self,
        looped: &Loop,
        &Progress { test, ref comparison, step }: &Progress<'_>,
        indices: &[MovingIndex<'_>],
        start: Checkpoint,
    ) -> Strips {
        let [gap, left] = ["gap", "left"].map(|name| format!("usm_{name}{}", looped.span.start));
        let [low, high, counter] =
            [comparison.low.span(), comparison.high.span(), step.counter.span]
                .map(|span| self.text_since(span, start));
        let slack = u32::from(comparison.operator != "<=");
        let measure = format!(" {gap} = bitcast<u32>(({high}) - ({low})) - {slack}u;");
        let test_span = test.expr().span;

        // What starts a strip, each part with the source that it stands for.
        let mut opening =
            vec![step.amount.map_or((test_span, " let usm_step = 1u;".into()), |it| {
                // Adding to the counter gives a bare literal the counter's type.
                let amount = self.text_since(it.span, start);
                (
                    it.span,
                    format!(" let usm_step = bitcast<u32>({counter} - {counter} + ({amount}));"),
                )
            })];
        for moving in indices {
            opening.push((moving.index.span, self.check_before(moving, &gap, start)));
        }
        opening.push((test_span, format!(" var {left} = usm_strip({gap}, usm_step);")));

        let is_for = self.text(looped.keyword) == "for";
        let edits = &mut self.out.edits;
        let next = format!("usm_next(&{left})");
        let any_loop = format!(" loop {{ if !{next} {{ break; }}");
        let pass_on = format!(" if {left} != 0u {{ break; }} ");
        // A loop that tests last starts with this gap, and so with a strip of one round.
        edits.insert(looped.span.start, test_span, format!("var {gap} = 0u; "));
        let (tested, lead, anchor, inner) = match test {
            LoopTest::Header(_) if is_for => {
                (test_span, ";) {", test_span, format!(" for (; {next}"))
            }
            LoopTest::Header(_) => (test_span, " {", test_span, format!(" while {next} ")),
            LoopTest::First(exit) => (exit.span, "", exit.span, any_loop),
            LoopTest::Last(exit) => {
                edits.insert(exit.span.start, test_span, format!("}}{pass_on}"));
                (exit.span, "", looped.brace, any_loop)
            }
            LoopTest::BreakIf(exit) => {
                let keywords = TextRange::new(exit.span.start, test_span.start);
                edits.replace(keywords, test_span, format!("}} }}{pass_on}{{ if "));
                (exit.span, " { break; }", looped.brace, any_loop)
            }
        };
        edits.append(tested.end, test_span, format!("{lead}{measure}"));
        for (origin, text) in opening {
            edits.append(anchor.end, origin, text);
        }
        edits.insert(anchor.end, test_span, inner);
        if test.if_first().is_some() {
            edits.after(looped.span, format!("{pass_on}}}"));
        }
        Strips { anchor, left }
    }
}
