//! Builds the current flow graph: nodes for the handles in values, and edges for copies and operations.

use super::analyzer::Analyzer;
use super::state::{NodeKey, ResolvedItem};
use super::value::{FlowValue, PathValue, U32, ValueType};
use crate::compiler::graph::{Action, FlowEdge, FlowGraph, FlowNode, Operation};
use crate::compiler::plain::{PlainId, PlainType};
use crate::compiler::syntax::TextRange;
use crate::compiler::types::PathType;
use crate::schema::Ty;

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
            ValueType::Native | ValueType::Plain(_) | ValueType::Unknown => 0,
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

    pub(super) fn holds_values(&self, ty: &ValueType) -> bool {
        match ty {
            ValueType::Plain(_) => true,
            ValueType::Array(inner) | ValueType::Pointer(inner) => self.holds_values(inner),
            ValueType::Struct(item) => {
                matches!(
                    self.resolved[*item],
                    Some(ResolvedItem::Struct { holds_values: true, .. })
                )
            }
            _ => false,
        }
    }

    /// The type by which a source gives the value `id`, in which an array is one of WGSL's.
    pub(super) fn given_type(&self, id: PlainId) -> ValueType {
        match self.plain()[id] {
            PlainType::Number(_) => ValueType::Native,
            PlainType::Array(element, _) => self.given_type(element).within(ValueType::Array),
            PlainType::Record(_) => ValueType::Plain(id),
        }
    }

    /// The type that a source would declare for a `ty`. An array of a `Value` serves as one of WGSL's, if
    /// the two hold their numbers alike.
    pub(super) fn as_declared(&self, ty: &ValueType) -> ValueType {
        match *ty {
            ValueType::Plain(id) if self.plain().wgsl(id) == self.plain().wgsl_as_given(id) => {
                self.given_type(id)
            }
            // A store through a pointer would not be cut to a narrow number's width.
            ValueType::Pointer(ref pointee) if self.holds_encoded(pointee) => ty.clone(),
            ValueType::Pointer(ref pointee) => self.as_declared(pointee).within(ValueType::Pointer),
            ValueType::Array(ref element) => self.as_declared(element).within(ValueType::Array),
            _ => ty.clone(),
        }
    }

    fn holds_encoded(&self, ty: &ValueType) -> bool {
        match ty {
            ValueType::Plain(id) => {
                self.plain().element_number(*id).is_some_and(|it| self.plain().is_encoded(it))
            }
            ValueType::Array(element) => self.holds_encoded(element),
            _ => false,
        }
    }

    pub(super) fn node_key(&self, node: FlowNode) -> NodeKey {
        let graph = if node.global { self.module_graph() } else { self.current_graph };
        NodeKey { graph, index: node.index }
    }

    pub(super) fn rust_type(&self, node: FlowNode) -> Option<Ty> {
        self.values.rust_types.get(&self.node_key(node)).copied()
    }

    pub(super) fn set_rust_type(&mut self, node: FlowNode, ty: Option<Ty>) {
        self.values.rust_types.extend(ty.map(|ty| (self.node_key(node), ty)));
    }

    /// Passes on what is known of the handle at one node to another that it is copied to.
    pub(super) fn note_copy(&mut self, from: FlowNode, to: NodeKey) {
        if let Some(ty) = self.rust_type(from) {
            self.values.rust_types.entry(to).or_insert(ty);
        }
        if self.values.zeros_are_handles {
            let is_zero = self.values.from_zeros.contains(&self.node_key(from));
            if is_zero { &mut self.values.from_zeros } else { &mut self.values.from_data }
                .insert(to);
        }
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
        let is_same = self.as_declared(found) == self.as_declared(expected);
        if !is_same && *found != ValueType::Unknown && *expected != ValueType::Unknown {
            let message =
                format!("expected {}, found {}", self.describe(expected), self.describe(found));
            self.error(span, message);
        }
        is_same
    }

    /// Records that `from`, which is written at `span`, is copied into `to`. Their types must match.
    pub(super) fn flow(&mut self, from: &FlowValue, to: &FlowValue, span: TextRange) {
        if self.check_type(&from.ty, &to.ty, span) {
            for n in 0..self.node_count(&to.ty) {
                self.graph().edges.push(FlowEdge::Copy(from.node.plus(n), to.node.plus(n)));
                self.note_copy(from.node.plus(n), self.node_key(to.node.plus(n)));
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

    /// Adds an operation that takes no handle, and whose function has this `text`, from its parameters on.
    pub(super) fn add_function(&mut self, text: String, span: TextRange) -> AddedOperation {
        let nothing = PathValue { ty: U32, node: self.add_nodes(1) };
        self.add_operation(Action::Composite(text), nothing, U32, span)
    }

    /// A site for code that is written in line.
    pub(super) fn add_site(&mut self, span: TextRange) -> usize {
        self.out.ops.push(Operation { action: Action::Site, from: U32, to: U32, span });
        self.out.ops.len() - 1
    }

    /// A type in the words of an error message.
    pub(super) fn describe(&self, ty: &ValueType) -> String {
        match ty {
            ValueType::Native | ValueType::Unknown => "one of WGSL's own values".into(),
            ValueType::Handle(handle) => format!("`{}`", self.out.types.handles[*handle].spelling),
            ValueType::Plain(id) => format!("`{}`", self.plain().name(*id)),
            ValueType::Array(element) => format!("an array of {}", self.describe(element)),
            ValueType::Pointer(pointee) => format!("a pointer to {}", self.describe(pointee)),
            ValueType::Struct(item) => {
                format!("`{}`", self.text(self.items[*item].name.unwrap_or_default()))
            }
        }
    }
}
