//! Follows the path in a loop's test once, before the loop, for the test and the body alike.
//!
//! Drivers do not move loads out of loops, so they would fetch a list's start and length in every
//! iteration:
//!
//! ```text
//! for (var k = 0u; k < node.pos.len; k++) { sum += node.pos[k]; }
//!
//! { let usm_bound = node.pos;  for (var k = 0u; k < usm_bound.len; k++) { sum += usm_bound[k]; } }
//! ```
//!
//! This is sound under three conditions:
//! - The test always evaluates the path, so hoisting adds no fault: it is under no `&&` or `||`.
//! - The path loads no number from the data. A run can change numbers, but not the shape.
//! - Its other inputs are integer literals, and locals that the loop does not change.
//!
//! The last is known only after the body. So the path becomes a [`HoistCandidate`] when the loop starts,
//! its uses are rewritten as usual and noted, and at the loop's end their edits may be cancelled.
//! Uses are found by comparing syntax trees, so spaces, comments and parentheses make no difference.

use rustc_hash::FxHashMap;

use super::analyzer::Analyzer;
use super::state::{HoistCandidate, LocalVersion, PathUse};
use super::value::{ExprValue, ValueType};
use crate::compiler::graph::Action;
use crate::compiler::syntax::{Expr, ExprKind, Loop, TextRange};
use crate::compiler::target::Optimisations;

impl<'a> Analyzer<'a> {
    /// Starts to note the uses of the path in a loop's test, if it has one that may be hoisted. If this
    /// returns true, call [`Self::finish_hoisting`] after the loop.
    pub(super) fn start_hoisting(&mut self, looped: &'a Loop) -> bool {
        if !self.target.optimisations.contains(Optimisations::HOISTING) {
            return false;
        }
        let Some(candidate) = looped.test.as_ref().and_then(|test| self.find_candidate(test))
        else {
            return false;
        };
        self.hoist_candidates.push(candidate);
        true
    }

    /// Finds the first `path.len` that `expr` is sure to evaluate, and whose path is made of locals.
    fn find_candidate(&self, expr: &'a Expr) -> Option<HoistCandidate<'a>> {
        match &expr.bare().kind {
            ExprKind::Binary(operands, operators) => {
                if operators.iter().any(|operator| matches!(self.text(*operator), "&&" | "||")) {
                    return None;
                }
                operands.iter().find_map(|operand| self.find_candidate(operand))
            }
            ExprKind::Member(list, member) if self.text(*member) == "len" => {
                let path = list.bare();
                // A name alone holds its handle already.
                let has_steps = matches!(path.kind, ExprKind::Member(..) | ExprKind::Index(..));
                let mut locals = FxHashMap::default();
                if !has_steps || !self.is_made_of_locals(path, false, &mut locals) {
                    return None;
                }
                Some(HoistCandidate { path, locals, uses: Vec::new() })
            }
            _ => None,
        }
    }

    /// Whether the only inputs of `expr` are integer literals and locals that cannot change without
    /// being named. Adds those to `locals`. `is_base` says that a member or an index is taken of `expr`.
    fn is_made_of_locals(
        &self,
        expr: &Expr,
        is_base: bool,
        locals: &mut FxHashMap<&'a str, LocalVersion>,
    ) -> bool {
        match &expr.kind {
            ExprKind::Literal(integer) => integer.is_some(),
            ExprKind::Paren(inner) => self.is_made_of_locals(inner, is_base, locals),
            ExprKind::Name(name) => {
                let Some(local) = self.local(name.word).filter(|local| !local.is_pointed_at) else {
                    return false;
                };
                locals.insert(self.text(name.word), local.version());
                match local.value.ty {
                    // A native value that has members or elements could be a pointer.
                    ValueType::Native => !is_base || local.is_number,
                    ValueType::Pointer(_) | ValueType::Unknown => false,
                    _ => true,
                }
            }
            ExprKind::Member(base, _) => self.is_made_of_locals(base, true, locals),
            ExprKind::Index(base, index) => {
                self.is_made_of_locals(base, true, locals)
                    && self.is_made_of_locals(index, false, locals)
            }
            ExprKind::Binary(operands, _) => {
                operands.iter().all(|operand| self.is_made_of_locals(operand, false, locals))
            }
            ExprKind::Call(..) | ExprKind::Unary(..) => false,
        }
    }

    /// Analyzes a member or an index with `analyze`, and notes it if it is the path of a candidate.
    pub(super) fn note_path_use(
        &mut self,
        expr: &Expr,
        analyze: impl FnOnce(&mut Self) -> ExprValue,
    ) -> ExprValue {
        let first_edit = self.out.edits.len();
        let first_op = self.out.ops.len();
        let value = analyze(self);
        let is_handle = matches!(
            &value,
            ExprValue::ReadOnly(handle, _) if matches!(handle.ty, ValueType::Handle(_))
        );
        let is_same =
            |candidate: &HoistCandidate<'_>| self.is_same(candidate, candidate.path, expr);
        if is_handle
            && let Some(n) = self.hoist_candidates.iter().rposition(is_same)
            && self.reads_only_shape(first_op)
        {
            let edits = first_edit..self.out.edits.len();
            self.hoist_candidates[n].uses.push(PathUse { span: expr.span, edits });
        }
        value
    }

    /// Whether the operations from `first_op` on read nothing that a run can change.
    fn reads_only_shape(&self, first_op: usize) -> bool {
        self.out.ops[first_op..].iter().all(|op| matches!(op.action, Action::Move(_) | Action::Len))
    }

    /// Whether `expr`, in the current scope, means what `part` of the candidate's path meant before
    /// its loop.
    fn is_same(&self, candidate: &HoistCandidate<'_>, part: &Expr, expr: &Expr) -> bool {
        let is_same = |part: &Expr, expr: &Expr| self.is_same(candidate, part, expr);
        let is_same_token =
            |one: &TextRange, other: &TextRange| self.text(*one) == self.text(*other);
        match (&part.bare().kind, &expr.bare().kind) {
            (ExprKind::Literal(Some(one)), ExprKind::Literal(Some(other))) => one == other,
            (ExprKind::Name(one), ExprKind::Name(other)) => {
                let position = candidate.locals[self.text(one.word)].position;
                other.template.is_empty()
                    && self.local(other.word).is_some_and(|local| local.position == position)
            }
            (ExprKind::Member(base, member), ExprKind::Member(other_base, other_member)) => {
                is_same_token(member, other_member) && is_same(base, other_base)
            }
            (ExprKind::Index(base, index), ExprKind::Index(other_base, other_index)) => {
                is_same(base, other_base) && is_same(index, other_index)
            }
            // Parentheses that group are still in the tree, as one chain inside another.
            (ExprKind::Binary(operands, operators), ExprKind::Binary(others, other_operators)) => {
                operands.len() == others.len()
                    && operators.iter().zip(other_operators).all(|(a, b)| is_same_token(a, b))
                    && operands.iter().zip(others).all(|(a, b)| is_same(a, b))
            }
            _ => false,
        }
    }

    /// Moves the candidate's path before its loop, unless the loop has changed one of its locals.
    pub(super) fn finish_hoisting(&mut self, looped: &Loop) {
        let Some(HoistCandidate { path, locals, uses }) = self.hoist_candidates.pop() else {
            return;
        };
        let is_unchanged = locals.iter().all(|(name, before)| {
            self.locals[name].last().is_some_and(|local| local.version() == *before)
        });
        if !is_unchanged {
            return;
        }
        // The test itself is no use if it loads a number, or if the `for` hides one of its locals.
        let Some(in_test) = uses.iter().find(|used| used.span == path.span) else { return };
        let name = format!("usm_bound{}", path.span.start);
        let text = self.out.edits.apply(self.source, path.span, in_test.edits.clone());
        self.out.edits.insert(looped.span.start, path.span, format!("{{ let {name} = {text}; "));
        self.out.edits.after(looped.span, " }");
        for PathUse { span, edits } in uses {
            self.out.edits.cancel(edits);
            self.out.edits.replace(span, span, name.clone());
            // This text is replaced now, so an outer loop must not replace any of it again.
            for outer in &mut self.hoist_candidates {
                outer.uses.retain(|used| !used.span.overlaps(span));
            }
        }
    }
}
