//! Builds the current flow graph: nodes for the handles in values, and edges for copies and operations.

use super::analyzer::Analyzer;
use super::state::ResolvedItem;
use super::value::{FlowValue, PathValue, ValueType};
use crate::compiler::graph::{Action, FlowEdge, FlowGraph, FlowNode, Operation};
use crate::compiler::syntax::TextRange;
use crate::compiler::types::PathType;

/// An operation that has just been added.
#[derive(Clone, Copy)]
pub(super) struct AddedOperation {
    /// Its index among the operations, which is also the site of its faults.
    pub id: usize,
    pub result: PathValue,
}

impl AddedOperation {
    /// The placeholder for its function's name. That function takes the handle or the place, then any
    /// other arguments, and last the site at which to report a fault.
    pub fn function(self) -> String {
        format!("${}$", self.id)
    }

    /// Its own site, as WGSL.
    pub fn site(self) -> String {
        format!("{}u", self.id)
    }

    /// The WGSL that calls it.
    pub fn call(self, arguments: &str, site: &str) -> String {
        format!("{}({arguments}, {site})", self.function())
    }
}

impl Analyzer<'_> {
    pub(super) fn graph(&mut self) -> &mut FlowGraph {
        &mut self.out.graphs[self.current_graph]
    }

    /// How many nodes a value of this type has.
    pub(super) fn node_count(&self, ty: &ValueType) -> usize {
        match ty {
            ValueType::Native | ValueType::Unknown => 0,
            ValueType::Handle(_) => 1,
            ValueType::Array(inner) | ValueType::Pointer(inner) => self.node_count(inner),
            ValueType::Struct(item) => match self.resolved[*item] {
                Some(ResolvedItem::Struct { node_count, .. }) => node_count,
                _ => 0,
            },
        }
    }

    pub(super) fn holds_handles(&self, ty: &ValueType) -> bool {
        self.node_count(ty) > 0
    }

    /// Adds consecutive nodes, and gives the first.
    pub(super) fn add_nodes(&mut self, count: usize) -> FlowNode {
        let index = self.graph().nodes;
        self.graph().nodes += count;
        FlowNode { index, global: self.current_graph == self.module_graph() }
    }

    /// A value of this type, which nothing flows into yet.
    pub(super) fn new_value(&mut self, ty: ValueType) -> FlowValue {
        FlowValue { node: self.add_nodes(self.node_count(&ty)), ty }
    }

    /// The zero value of a type, whose handles are not set.
    pub(super) fn zero_value(&mut self, ty: ValueType) -> FlowValue {
        let value = self.new_value(ty);
        for n in 0..self.node_count(&value.ty) {
            self.graph().edges.push(FlowEdge::Unset(value.node.plus(n)));
        }
        value
    }

    /// Says whether the two types are equal, and reports an error at `span` if they are known to differ.
    pub(super) fn check_type(
        &mut self,
        found: &ValueType,
        expected: &ValueType,
        span: TextRange,
    ) -> bool {
        if found != expected && *found != ValueType::Unknown && *expected != ValueType::Unknown {
            let message =
                format!("expected {}, found {}", self.describe(expected), self.describe(found));
            self.error(span, message);
        }
        found == expected
    }

    /// Records that `from`, which is written at `span`, is copied into `to`. Their types must match.
    pub(super) fn flow(&mut self, from: &FlowValue, to: &FlowValue, span: TextRange) {
        if self.check_type(&from.ty, &to.ty, span) {
            for n in 0..self.node_count(&to.ty) {
                self.graph().edges.push(FlowEdge::Copy(from.node.plus(n), to.node.plus(n)));
            }
        }
    }

    /// Adds an operation that takes `from` and gives a `to`. The caller writes the text that calls it.
    pub(super) fn add_operation(
        &mut self,
        action: Action,
        from: PathValue,
        to: PathType,
        span: TextRange,
    ) -> AddedOperation {
        let id = self.out.ops.len();
        let node = self.add_nodes(1);
        self.out.ops.push(Operation { action, from: from.ty, to, span });
        self.graph().edges.push(FlowEdge::Op(id, from.node, node));
        AddedOperation { id, result: PathValue { ty: to, node } }
    }

    /// A type in the words of an error message.
    pub(super) fn describe(&self, ty: &ValueType) -> String {
        match ty {
            ValueType::Native | ValueType::Unknown => "a plain value".into(),
            ValueType::Handle(handle) => format!("`{}`", self.out.types.handles[*handle].spelling),
            ValueType::Array(element) => format!("an array of {}", self.describe(element)),
            ValueType::Pointer(pointee) => format!("a pointer to {}", self.describe(pointee)),
            ValueType::Struct(item) => {
                format!("`{}`", self.text(self.items[*item].name.unwrap_or_default()))
            }
        }
    }
}
