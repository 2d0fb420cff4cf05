//! Follows a path to a list once, before a loop, if the loop cannot change where it leads.
//!
//! Drivers do not move loads out of loops, so they would fetch a list's start and length in every
//! iteration:
//!
//! ```text
//! for (var k = 0u; k < node.pos.len; k++) { sum += node.pos[k]; }
//!
//! let usm_hoisted = node.pos;  for (var k = 0u; k < usm_hoisted.len; k++) { sum += usm_hoisted[k]; }
//! ```
//!
//! Whether a path is [invariant](super::invariant) is known only after the body. So each is rewritten as
//! usual and noted, and at the loop's end its edits may be cancelled.
//!
//! Hoisting must add no fault. Unless the loop's first test is sure to follow the path, the path's fault is
//! set aside, and each use raises it. For a path that cannot fault, a driver removes all of that.

use rustc_hash::FxHashMap;

use super::analyzer::Analyzer;
use super::state::{Checkpoint, ListPath};
use super::value::{ExprValue, FlowValue, ValueType};
use crate::compiler::syntax::{Expr, ExprKind, Loop};
use crate::compiler::target::Optimisations;
use crate::compiler::types::{HandleShape, PathType};

/// Each hoisted path holds registers for the whole loop, so only the first few of a loop are.
const MAX_PATHS: usize = 8;

impl<'a> Analyzer<'a> {
    /// Analyzes a member or an index with `analyze`, and notes it if it gives a list.
    pub(super) fn note_list_path(
        &mut self,
        path: &'a Expr,
        analyze: impl FnOnce(&mut Self) -> ExprValue,
    ) -> ExprValue {
        let start = self.checkpoint();
        let value = analyze(self);
        if let ExprValue::ReadOnly(FlowValue { ty: ValueType::Handle(handle), .. }, _) = value
            && matches!(self.out.types.shape(handle), HandleShape::List(_))
            && self.reads_only_shape(&self.out.ops[start.ops..])
        {
            let edits = start.edits..self.out.edits.len();
            self.loops.list_paths.push(ListPath { path, handle, edits, first_op: start.ops });
        }
        value
    }

    /// Moves the invariant paths since `start` before their loop. `first_test` is what it evaluates first.
    pub(super) fn hoist(&mut self, looped: &Loop, first_test: Option<&Expr>, start: Checkpoint) {
        let paths = self.loops.list_paths.split_off(start.list_paths);
        if !self.target.optimisations.contains(Optimisations::HOISTING) {
            return;
        }
        let sure = first_test.filter(|test| !self.may_skip_operands(test));
        // Each is inserted before the last, and the first path's fault must be the first.
        for uses in self.invariant_paths(paths, start).into_iter().take(MAX_PATHS).rev() {
            let is_sure = sure.is_some_and(|test| test.span.contains(uses[0].path.span));
            self.hoist_path(looped, &uses, is_sure);
        }
    }

    /// The uses of each invariant path that is not inside another, in the order of the source.
    fn invariant_paths(
        &self,
        paths: Vec<ListPath<'a>>,
        start: Checkpoint,
    ) -> Vec<Vec<ListPath<'a>>> {
        let changes = self.changes_since(start);
        let mut outermost: Vec<(String, ListPath<'a>)> = Vec::new();
        for used in paths.into_iter().rev() {
            let span = used.path.span;
            if !outermost.last().is_some_and(|(_, outer)| outer.path.span.contains(span)) {
                outermost.extend(self.invariant_key(used.path, &changes).map(|key| (key, used)));
            }
        }
        let mut groups: Vec<Vec<_>> = Vec::new();
        let mut positions = FxHashMap::default();
        for (key, used) in outermost.into_iter().rev() {
            let position = *positions.entry(key).or_insert(groups.len());
            groups.resize_with(groups.len().max(position + 1), Vec::new);
            groups[position].push(used);
        }
        groups
    }

    /// Whether it has an `&&` or an `||`.
    fn may_skip_operands(&self, expr: &Expr) -> bool {
        let may_skip = |expr: &Expr| self.may_skip_operands(expr);
        match &expr.kind {
            ExprKind::Literal(_) | ExprKind::Name(_) => false,
            ExprKind::Paren(inner) | ExprKind::Unary(_, inner) | ExprKind::Member(inner, _) => {
                may_skip(inner)
            }
            ExprKind::Index(base, index) => may_skip(base) || may_skip(index),
            ExprKind::Call(_, arguments) => arguments.iter().any(may_skip),
            ExprKind::Binary(operands, operators) => {
                operators.iter().any(|operator| matches!(self.text(*operator), "&&" | "||"))
                    || operands.iter().any(may_skip)
            }
        }
    }

    fn hoist_path(&mut self, looped: &Loop, uses: &[ListPath<'a>], is_sure: bool) {
        let first = &uses[0];
        let id = first.path.span.start;
        let text = self.out.edits.apply(self.source, first.path.span, first.edits.clone());
        let mut declaration = format!("let usm_hoisted{id} = {text}; ");
        if !is_sure {
            self.out.hoisted_handles.insert(first.handle);
            declaration = format!(
                "let usm_earlier{id} = usm_swap_fault(usm_Fault()); {declaration}\
                 let usm_deferred{id} = usm_swap_fault(usm_earlier{id}); "
            );
        }
        self.out.edits.insert(looped.span.start, first.path.span, declaration);
        for used in uses {
            let text = if is_sure {
                format!("usm_hoisted{id}")
            } else {
                // The same path has the same operations, so this moves a fault to the use's own site.
                let sites_later = used.first_op - first.first_op;
                let ty = PathType::Handle(first.handle).wgsl();
                format!("{ty}_raise(usm_hoisted{id}, usm_deferred{id}, {sites_later}u)")
            };
            self.out.edits.cancel(used.path.span, used.edits.clone());
            self.out.edits.replace(used.path.span, used.path.span, text);
        }
    }
}
