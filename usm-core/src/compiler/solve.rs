//! Finds the targets that can reach each operation: a points-to analysis.
//!
//! Each argument's target is sent along the edges of the flow [`graph`](super::graph). A move turns one
//! target into another, and the code for it is kept for the emitter. This goes on until no node
//! receives a target that is new to it.
//!
//! ```text
//! fn copy(from: Vec<f32>, to: Vec<f32>) { to[0] = first(from) + first(to); }
//!
//! the load in `first`      may be given    an element of argument 0, an element of argument 1
//! the store                may be given    an element of argument 1
//! ```
//!
//! Each call of a function gets its own copy of that function's graph. Otherwise a helper that returns
//! its parameter would mix up its callers' handles, and an argument that is only read would look written.

use std::collections::BTreeSet;

use index_vec::{IndexVec, define_index_type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::address_emitter::AddressEmitter;
use super::diagnostic::{self, RawDiagnostic};
use super::emit::ShaderMemory;
use super::graph::{Action, FlowEdge, FlowGraph, FlowNode, ListEdit, Move, Operation};
use super::handle_target::{HandleTarget, ListOrigin, TargetKey};
use super::program::Program;
use crate::Result;
use crate::path::{SpecializationKey, Step};
use crate::schema::{Column, TypeKind};

/// Once the copies have this many nodes and calls, further calls of a function share its latest copy.
/// That is less exact, but nested calls could otherwise need exponentially many.
const MAX_COPIED_NODES: usize = 100_000;

define_index_type! {
    /// One of the targets that a kernel's handles can have.
    pub(super) struct TargetId = usize;
}

/// Where a kernel's handles can point.
pub(super) struct PointsTo {
    pub targets: IndexVec<TargetId, HandleTarget>,
    /// For each operation, the targets that it may be given. `None` is a handle that was never set, or
    /// the lack of one where an argument is opened.
    pub inputs: Vec<BTreeSet<Option<TargetId>>>,
    pub moves: FxHashMap<MoveStart, MoveResult>,
}

impl PointsTo {
    /// The targets that an operation may be given.
    pub fn targets_of(&self, operation: usize) -> impl Iterator<Item = &HandleTarget> {
        self.inputs[operation].iter().flatten().map(|&id| &self.targets[id])
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct MoveStart {
    pub movement: Move,
    /// `None` for [`Move::Argument`].
    pub from: Option<TargetId>,
}

pub(super) struct MoveResult {
    pub to: TargetId,
    /// The statements that make the move.
    pub code: String,
    /// The links, lengths and tags that they read.
    pub read: Vec<Column>,
}

/// An edge that leaves a node of an [`InlinedGraph`].
#[derive(Clone, Copy)]
struct InlinedEdge {
    to: usize,
    /// `None` for a plain copy.
    operation: Option<usize>,
}

/// A target, or an unset handle, that has come to a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Arrival {
    node: usize,
    target: Option<TargetId>,
}

/// A copy of one function's graph, whose nodes are numbered from `first_node`.
struct GraphCopy {
    function: usize,
    first_node: usize,
}

/// The flow of the whole kernel, with a copy of a function's graph for each call.
#[derive(Default)]
struct InlinedGraph {
    /// The edges that leave each node.
    edges: Vec<Vec<InlinedEdge>>,
    /// The nodes at which arguments and unset handles start.
    starts: Vec<Arrival>,
}

impl InlinedGraph {
    /// The last of `graphs` is the module's, which calls the entry points.
    fn new(graphs: &[FlowGraph], operations: &[Operation]) -> Self {
        let mut inlined = Self::default();
        let module = graphs.len() - 1;
        let first_node = inlined.allocate(graphs[module].nodes);
        let mut waiting = vec![GraphCopy { function: module, first_node }];
        let mut latest_copies = vec![None; graphs.len()];
        let mut copied_nodes = 0;
        while let Some(GraphCopy { function, first_node }) = waiting.pop() {
            let number = |node: FlowNode| node.index + if node.global { 0 } else { first_node };
            for &edge in &graphs[function].edges {
                inlined.add_edge(edge, number, operations);
            }
            for call in &graphs[function].calls {
                let callee = &graphs[call.function];
                let may_share = call.links.is_empty() || copied_nodes > MAX_COPIED_NODES;
                let first_node = match latest_copies[call.function] {
                    Some(first_node) if may_share => first_node,
                    _ => {
                        copied_nodes += callee.nodes + callee.calls.len();
                        let first_node = inlined.allocate(callee.nodes);
                        waiting.push(GraphCopy { function: call.function, first_node });
                        first_node
                    }
                };
                latest_copies[call.function] = Some(first_node);
                for link in &call.links {
                    let outer = number(link.outer);
                    let inner = first_node + link.inner;
                    if link.inward {
                        inlined.connect(outer, inner, None);
                    } else {
                        inlined.connect(inner, outer, None);
                    }
                }
            }
        }
        inlined
    }

    /// Adds nodes, and gives the number of the first.
    fn allocate(&mut self, nodes: usize) -> usize {
        let first = self.edges.len();
        self.edges.resize(first + nodes, Vec::new());
        first
    }

    fn connect(&mut self, from: usize, to: usize, operation: Option<usize>) {
        self.edges[from].push(InlinedEdge { to, operation });
    }

    fn add_edge(
        &mut self,
        edge: FlowEdge,
        number: impl Fn(FlowNode) -> usize,
        operations: &[Operation],
    ) {
        match edge {
            FlowEdge::Copy(from, to) => self.connect(number(from), number(to), None),
            FlowEdge::Unset(node) => self.starts.push(Arrival { node: number(node), target: None }),
            FlowEdge::Op(operation, from, to) => {
                let mut from = number(from);
                // An argument is made from no handle, so it gets a node of its own to start from.
                if matches!(operations[operation].action, Action::Move(Move::Argument(_))) {
                    from = self.allocate(1);
                    self.starts.push(Arrival { node: from, target: None });
                }
                self.connect(from, number(to), Some(operation));
            }
        }
    }
}

struct Solver<'a> {
    program: &'a Program,
    key: &'a SpecializationKey,
    memory: &'a mut ShaderMemory,
    points_to: PointsTo,
    ids: FxHashMap<TargetKey, TargetId>,
}

/// Solves a program for one key. `memory` collects the uniforms and loads that the moves need.
pub(super) fn solve(
    program: &Program,
    key: &SpecializationKey,
    memory: &mut ShaderMemory,
) -> Result<PointsTo> {
    let operations = &program.analysis.ops;
    let graph = InlinedGraph::new(&program.analysis.graphs, operations);
    let points_to = PointsTo {
        targets: IndexVec::new(),
        inputs: vec![BTreeSet::new(); operations.len()],
        moves: FxHashMap::default(),
    };
    let mut solver = Solver { program, key, memory, points_to, ids: FxHashMap::default() };
    let mut waiting = graph.starts;
    let mut seen = FxHashSet::default();
    while let Some(arrival) = waiting.pop() {
        if !seen.insert(arrival) {
            continue;
        }
        for edge in &graph.edges[arrival.node] {
            let Some(operation) = edge.operation else {
                waiting.push(Arrival { node: edge.to, ..arrival });
                continue;
            };
            if let Some(target) = solver.give(operation, arrival.target)? {
                waiting.push(Arrival { node: edge.to, target: Some(target) });
            }
        }
    }
    Ok(solver.points_to)
}

impl Solver<'_> {
    /// Notes that an operation may be given `from`. Returns the target that it then gives, if any.
    fn give(&mut self, operation: usize, from: Option<TargetId>) -> Result<Option<TargetId>> {
        let is_new = self.points_to.inputs[operation].insert(from);
        let operation = &self.program.analysis.ops[operation];
        let target = from.map(|id| &self.points_to.targets[id]);
        if let Some(target) = target.filter(|_| is_new) {
            check_value(self.program, operation, target)?;
        }
        let Action::Move(movement) = operation.action else { return Ok(None) };
        if is_new
            && let Move::Step(Step::Field(position)) = movement
            && let Some(target) = target
        {
            check_field(self.program, operation, target, position)?;
        }

        let start = MoveStart { movement, from };
        if let Some(result) = self.points_to.moves.get(&start) {
            return Ok(Some(result.to));
        }
        let mut emitter = match (movement, target) {
            (Move::Argument(argument), _) => {
                let declared = self.program.arguments[argument];
                AddressEmitter::argument(argument, declared, self.memory, self.key)?
            }
            (_, Some(target)) => AddressEmitter::new(target.clone(), self.memory, self.key),
            (_, None) => return Ok(None),
        };
        emitter.make_move(movement);
        let read = std::mem::take(&mut emitter.read);
        let (target, code) = emitter.finish();
        let to =
            *self.ids.entry(target.key()).or_insert_with(|| self.points_to.targets.push(target));
        self.points_to.moves.insert(start, MoveResult { to, code, read });
        Ok(Some(to))
    }
}

/// Refuses to copy or store a part that is not the plain type which the analysis took it for.
fn check_value(program: &Program, operation: &Operation, target: &HandleTarget) -> Result<()> {
    let (ty, plain) = (target.place.ty(), &program.analysis.types.plain);
    let message = match (&operation.action, target.origin) {
        (Action::LoadValue(_) | Action::StoreValue(_), _) if target.traits.is_found => {
            "the result of `find` is not a value; go on to its `.value`".into()
        }
        (&(Action::LoadValue(id) | Action::StoreValue(id)), _) if !plain.describes(id, ty) => {
            let problem =
                if ty.is_plain() { "has other parts than" } else { "is not plain, and so is no" };
            format!("this may be a `{}`, which {problem} `{}`", ty.rust(), plain.name(id))
        }
        (Action::RequireArray(len), ListOrigin::Vec | ListOrigin::Map) => {
            format!(
                "this may be a list, which is not plain, and not an array of {len}; go element by element"
            )
        }
        (&Action::RequireArray(len), ListOrigin::Array(own)) if own != len => {
            format!("this may be an array of {len} or one of {own}; go element by element")
        }
        (&Action::Edit(edit), _) if let Some(why) = why_not_editable(target) => {
            let verb = if let ListEdit::Push(_) = edit { "grow" } else { "shrink" };
            format!("this list cannot {verb}: {why}")
        }
        (&Action::Edit(ListEdit::Push(id)), _) if !plain.describes(id, target.place.table().ty) => {
            let (list, value) = (target.place.table().ty.rust(), plain.name(id));
            format!("this may be a list of `{list}`, which cannot take a `{value}`")
        }
        _ => return Ok(()),
    };
    Err(diagnostic::error(&program.source, vec![RawDiagnostic::new(operation.span, message)]))
}

/// Why a kernel cannot change the length of a list, if it cannot.
fn why_not_editable(list: &HandleTarget) -> Option<String> {
    match (list.origin, &list.header) {
        (ListOrigin::Array(_), _) => Some("it may be an array".into()),
        (ListOrigin::Slice, _) => {
            Some("it may be a `slice`; edit the list that it is a part of".into())
        }
        (ListOrigin::Map, _) => Some("it may belong to a map or a set".into()),
        (ListOrigin::Vec, header) => header.as_ref()?.why_not_resizable(),
    }
}

/// Refuses a field whose type is not the one that the source was checked with.
///
/// Two Rust types that kernels spell alike can differ in a field: `[T; 3]` is a vector if `T` is `f32`,
/// and a list if it is `Box<f32>`. The analysis knows only the spelling, so it used one of the two.
fn check_field(
    program: &Program,
    operation: &Operation,
    target: &HandleTarget,
    position: usize,
) -> Result<()> {
    let ty = target.place.ty();
    let TypeKind::Record(record) = ty.kind() else { return Ok(()) };
    if target.traits.is_found {
        return Ok(());
    }
    let found = record.fields[position].ty.spelling();
    let expected = program.analysis.types.spelling(operation.to);
    if found == expected {
        return Ok(());
    }
    let message = format!(
        "this is a `{found}` in `{}`, but a `{expected}` in another Rust type that kernels also spell \
         `{ty}`; give the two different types, or pass them to different kernels",
        ty.rust(),
    );
    Err(diagnostic::error(&program.source, vec![RawDiagnostic::new(operation.span, message)]))
}
