//! What the analyzer remembers about items, locals and loops.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::value::{DeclaredType, FlowValue};
use crate::compiler::graph::FlowNode;
use crate::compiler::syntax::{Expr, TextRange};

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
}

pub(super) struct FunctionParameter {
    pub declared: DeclaredType,
    pub node: FlowNode,
}

/// A parameter, or a `let`, `var` or `const` in a function.
#[derive(Default)]
pub(super) struct LocalVariable {
    pub value: FlowValue,
    /// Its index in the analyzer's `scope_stack`, which no other local in scope has.
    pub position: usize,
    /// How many assignments to it, and `&`s of it, have been seen so far.
    pub changes: u32,
    /// Whether an `&` of it has been seen, after which it may change without being named.
    pub is_pointed_at: bool,
    /// Whether it is a parameter that is declared a scalar, a vector or a matrix.
    pub is_number: bool,
    /// Whether it is a number that Rust passes to an entry point.
    pub is_argument: bool,
    /// Whether it is a `var`.
    pub is_mutable: bool,
    /// Whether it is a `let` whose initializer could give another value if it were evaluated later.
    pub is_snapshot: bool,
}

#[derive(Default)]
pub(super) struct LoopState {
    /// The loops that a thread must be able to leave after a fault.
    pub to_guard: Vec<LoopToGuard>,
    /// How many calls of barriers have been seen so far.
    pub barrier_count: usize,
    /// The functions that wait at a barrier. Those that do so through a call are added at the end.
    pub barrier_functions: FxHashSet<usize>,
    /// The position of the first local in the body of the innermost loop.
    pub body_start: usize,
    /// For each enclosing `continuing` block, the positions of the locals of its loop's body.
    pub continuing_scopes: Vec<Range<usize>>,
}

pub(super) struct LoopToGuard {
    /// The brace that opens its body.
    pub brace: TextRange,
    pub function: usize,
    /// The calls in it, as indices into those of its function.
    pub calls: Range<usize>,
    pub is_counted: bool,
}

/// The path to the list whose length an enclosing loop tests: `node.pos` in `k < node.pos.len`.
pub(super) struct HoistCandidate<'a> {
    pub path: &'a Expr,
    /// The locals that the path names, as they were before the loop.
    pub locals: FxHashMap<&'a str, LocalVersion>,
    /// Where the loop has the same path, its test included.
    pub uses: Vec<PathUse>,
}

/// The [`LocalVariable`] fields that say which local a name meant, and whether it has changed since.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct LocalVersion {
    pub position: usize,
    pub changes: u32,
}

impl LocalVariable {
    pub fn version(&self) -> LocalVersion {
        LocalVersion { position: self.position, changes: self.changes }
    }
}

pub(super) struct PathUse {
    pub span: TextRange,
    /// The edits that rewrite it, which are cancelled if it is hoisted.
    pub edits: Range<usize>,
}
