//! The first parameter of a function that `run_each` starts.
//!
//! Each thread is given `usm_value`: an address, and which part of which table's rows lies there. Each such part
//! has a move of its own, since its code differs, and the parameter may hold the result of any:
//!
//! ```text
//! switch usm_value.y { case 1u { return $4$(root, usm_value.x, site); } default { return $3$(..); } }
//! ```

use std::collections::BTreeMap;

use super::analyzer::Analyzer;
use super::builtin::SITE;
use super::value::{DeclaredType, FlowValue, PathValue, ValueType};
use crate::compiler::graph::{Action, FlowNode, Move};
use crate::compiler::syntax::TextRange;
use crate::compiler::types::{HandleShape, PathType};
use crate::schema::{RecordKind, Ty};

impl Analyzer<'_> {
    /// Whether it is a handle to a struct or an enum.
    pub(super) fn is_derived(&self, declared: &DeclaredType) -> bool {
        let ValueType::Handle(handle) = declared.ty else { return false };
        let HandleShape::Record(_, record) = self.out.types.shape(handle) else { return false };
        matches!(record.kind, RecordKind::Struct | RecordKind::Enum)
    }

    /// The value of the parameter at `span`, and the text that gives it.
    pub(super) fn visited(
        &mut self,
        declared: &DeclaredType,
        arguments: &[Ty],
        span: TextRange,
    ) -> (FlowValue, String) {
        let ValueType::Handle(handle) = declared.ty else { return Default::default() };
        let ty = PathType::Handle(handle);
        let spelling = self.out.types.spelling(ty);
        let plan = arguments.first().and_then(|first| first.plan().ok());
        let parts = plan.map(|plan| plan.visited_parts(&spelling)).unwrap_or_default();
        let Some(plan) = plan.filter(|_| !parts.is_empty()) else {
            let message = format!(
                "`run_each` visits what its first argument holds, and that holds no `{spelling}`"
            );
            return (self.error(span, message), String::new());
        };

        let root = PathValue { ty: self.out.types.path_type(plan.root), node: FlowNode::default() };
        let root = self.add_operation(Action::Move(Move::Argument(0)), root, root.ty, span);
        let result = PathValue { ty, node: self.add_nodes(1) };
        // The segments of one table share their code.
        let mut calls = BTreeMap::new();
        for (segment, part) in parts {
            let op = self.add_operation(
                Action::Move(Move::Visited { segment, part }),
                root.result,
                ty,
                span,
            );
            self.flow(&op.result.when_read(), &result.when_read(), span);
            calls
                .entry((plan.segments[segment].table, part))
                .or_insert(op.call("h, usm_value.x", SITE));
        }
        let case = |(n, call): (usize, String)| match n {
            0 => format!("default {{ return {call}; }}\n"),
            _ => format!("case {n}u {{ return {call}; }}\n"),
        };
        let cases: String = calls.into_values().enumerate().map(case).collect();
        let (from, to) = (root.result.ty.wgsl(), ty.wgsl());
        let text = format!("(h: {from}, site: u32) -> {to} {{ switch usm_value.y {{\n{cases}}} }}");
        let choose = self.add_composite(text, root.result, result, span);
        self.out.visited = Some(spelling);
        let root = format!("{}({})", root.function(), root.site());
        (result.when_read(), choose.call(&root, &choose.site()))
    }
}
