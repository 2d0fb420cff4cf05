//! What the analyzer remembers about items, locals and loops.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::value::{DeclaredType, FlowValue};
use crate::compiler::graph::FlowNode;
use crate::compiler::syntax::{Expr, TextRange};
use crate::schema::NumberType;
use crate::schema::Ty;

/// What the name of an item stands for.
#[derive(Clone)]
pub(super) enum ResolvedItem {
    /// Its declaration is being analyzed, so to meet it again is a cycle.
    InProgress,
    /// A global variable or constant, or an item that has an error.
    Value(FlowValue),
    Alias(DeclaredType),
    Struct {
        members: Rc<[StructMember]>,
        node_count: usize,
        holds_values: bool,
    },
    Function(Rc<FunctionSignature>),
}

/// A member of a struct of the source.
pub(super) struct StructMember {
    pub name: TextRange,
    /// Its node counts from the struct's first node.
    pub value: FlowValue,
}

impl StructMember {
    /// This member of the struct whose first node is `first`.
    pub fn of(&self, first: FlowNode) -> FlowValue {
        FlowValue { ty: self.value.ty.clone(), node: first.plus(self.value.node.index) }
    }
}

/// The types of a function, with their nodes in that function's flow graph.
pub(super) struct FunctionSignature {
    pub parameters: Vec<FunctionParameter>,
    pub result: FlowValue,
    pub result_number: Option<NumberType>,
}

pub(super) struct FunctionParameter {
    pub declared: DeclaredType,
    pub node: FlowNode,
}

/// A parameter, or a `let`, `var` or `const` in a function.
#[derive(Default)]
pub(super) struct LocalVariable {
    /// Where it is declared.
    pub name: TextRange,
    pub value: FlowValue,
    /// Its index in the analyzer's `scope_stack`, which no other local in scope has.
    pub position: usize,
    /// Whether an `&` of it has been seen, after which it may change without being named.
    pub is_pointed_at: bool,
    /// Whether it is a parameter that is declared a scalar, a vector or a matrix.
    pub is_number: bool,
    /// Whether it is known to be a 32-bit integer, or a vector of them.
    pub is_int32: bool,
    /// Whether it is declared with a value that is known at compile time.
    pub starts_constant: bool,
    /// Whether it is sure to have such a value throughout.
    pub is_constant: bool,
    /// Whether it is a number that Rust passes to an entry point.
    pub is_argument: bool,
    /// Whether it is a `var`.
    pub is_mutable: bool,
    /// Whether it is a `let` whose initializer could give another value if it were evaluated later.
    pub is_snapshot: bool,
    /// Whether it is a `var` that was given the handle at the end of a path, and has had no other since.
    pub looks_like_copy: bool,
    /// Whether it is a handle, and an assignment has stored through it.
    pub is_stored_through: bool,
}

/// A node of one of the flow graphs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct NodeKey {
    pub graph: usize,
    pub index: usize,
}

#[derive(Default)]
pub(super) struct ValueState {
    /// The Rust type of the first handle that came to each node. See [`super::whole`].
    pub rust_types: FxHashMap<NodeKey, Ty>,
    /// Set while the left side of an assignment is analyzed.
    pub target: Option<AssignedTarget>,
    /// Whether the source makes, copies or stores a `Value`.
    pub are_used: bool,
    /// Whether `Hit()`, for a plain `Hit`, is a handle that is not set, as WGSL's rule for a type's zero value
    /// has it. Otherwise it is a `Value` of zeros. A source is taken to mean the first if it compiles only
    /// so, or if it uses no `Value` and keeps such a handle where it also keeps others.
    pub zeros_are_handles: bool,
    /// The names in such calls, where they have been taken for `Value`s.
    pub zeros: Vec<TextRange>,
    /// The nodes that such a handle has come to, and those that another has.
    pub from_zeros: FxHashSet<NodeKey>,
    pub from_data: FxHashSet<NodeKey>,
}

impl ValueState {
    pub fn has_rebound_zeros(&self) -> bool {
        !self.from_zeros.is_disjoint(&self.from_data)
    }
}

/// The left side of an assignment.
#[derive(Default)]
pub(super) struct AssignedTarget {
    /// Its members and indices, from the last one back.
    pub steps: Vec<TextRange>,
    /// The parentheses among those, each with what it encloses.
    pub parentheses: Vec<[TextRange; 2]>,
    /// Those of the steps that lead into a variant of a `Value`, in order.
    pub variant_steps: Vec<VariantStep>,
}

pub(super) struct VariantStep {
    /// The enum or the `Option`.
    pub base: TextRange,
    /// The call that faults if that holds another variant.
    pub check: String,
}

#[derive(Default)]
pub(super) struct LoopState<'a> {
    /// Every declaration of a local so far, and every assignment to one or `&` of one.
    pub changes: Vec<LocalChange<'a>>,
    /// The paths to lists that no loop has ended around yet, each after the paths inside it.
    pub list_paths: Vec<ListPath<'a>>,
    /// Each `list[index]` so far.
    pub list_indices: FxHashMap<TextRange, ListIndex>,
    /// The paths that give a 32-bit integer, or a vector of them.
    pub int32_paths: FxHashSet<TextRange>,
    /// How many loops enclose the code that is being analyzed.
    pub depth: usize,
    /// How many loops, and how many `continue`s, have been seen so far.
    pub loop_count: usize,
    pub continue_count: usize,
    /// The same for `break` and `return`.
    pub exit_count: usize,
    /// How many calls of barriers have been seen so far.
    pub barrier_count: usize,
    /// The functions that wait at a barrier. Those that do so through a call are added as a pass ends.
    pub barrier_functions: FxHashSet<usize>,
    /// The position of the first local in the body of the innermost loop.
    pub body_start: usize,
    /// For each enclosing `continuing` block, the positions of the locals of its loop's body.
    pub continuing_scopes: Vec<Range<usize>>,
}

pub(super) struct LocalChange<'a> {
    pub name: &'a str,
    /// The local's [position](LocalVariable::position), or `None` if this declares it.
    pub position: Option<usize>,
}

/// How long some of the analyzer's records were at a point in the source.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    pub changes: usize,
    pub list_paths: usize,
    pub edits: usize,
    pub ops: usize,
}

#[derive(Clone, Copy)]
pub(super) struct ListIndex {
    pub op: usize,
    /// The edit that passes the operation its site.
    pub site_edit: usize,
}

/// A path that gives a list, such as `node.pos`.
pub(super) struct ListPath<'a> {
    pub path: &'a Expr,
    /// The type of its handle.
    pub handle: usize,
    /// The edits that rewrite it, which are cancelled if it is hoisted.
    pub edits: Range<usize>,
    pub first_op: usize,
}
