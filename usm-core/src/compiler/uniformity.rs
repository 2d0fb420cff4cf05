//! Finds the calls on whose results it may depend whether a thread reaches a barrier.
//!
//! A browser refuses a barrier unless it can prove that all the threads of a workgroup reach it. To it, whatever
//! comes from a private variable or from a writable binding may differ between threads. That is so of two things
//! that usm adds: the guard of a loop, and the load of a length from a box that the kernel also stores to.
//! [`browser`](super::browser) replaces those, but only where they matter, which this analysis says.
//!
//! Each function becomes a graph of what depends on what, as in the WGSL standard. It is coarser than that in one
//! way: a variable is one node, whatever the order of its stores. So it may find too many calls, but not too few.

use naga::valid::ModuleInfo;
use naga::{Block, Expression, Function, Handle, Module, Span, Statement};

use super::naga_tree::{blocks, operands, root};

/// A call whose result a barrier may depend on.
pub(super) struct DecidingCall {
    pub function: Handle<Function>,
    pub span: Span,
}

pub(super) fn deciding_calls(module: &Module, info: &ModuleInfo) -> Vec<DecidingCall> {
    // naga lists each function after those that it calls.
    let functions = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    let entries = module.entry_points.iter().enumerate();
    let entries = entries.map(|(n, entry)| (&entry.function, info.get_entry_point(n)));
    let mut graphs: Vec<DependencyGraph<'_>> = Vec::new();
    for (function, info) in functions.chain(entries) {
        let is_pointer = |value: Handle<Expression>| {
            info[value].ty.inner_with(&module.types).pointer_space().is_some()
        };
        graphs.push(DependencyGraph::of(function, &graphs, &is_pointer));
    }

    // A result that must be uniform makes demands within its function, which callers come before here.
    let mut found = Vec::new();
    while let Some(graph) = graphs.pop() {
        for (node, call) in graph.calls {
            if graph.is_required[node] {
                let callee = &mut graphs[call.function.index()];
                callee.require(callee.results);
                found.push(call);
            }
        }
    }
    found
}

/// An index into [`DependencyGraph::sources`]. A function's expressions come first, and that of a variable stands
/// for its contents. Each later node stands for whether control reaches some point, or for a call.
type DependencyNode = usize;

/// Where `break` and `continue` go, and whether control has left early.
#[derive(Clone, Copy, Default)]
struct EarlyExits {
    /// The start of the innermost loop's body.
    head: Option<DependencyNode>,
    breaks_loop: bool,
    returns: bool,
    breaks: bool,
    continues: bool,
}

struct DependencyGraph<'a> {
    function: &'a Function,
    /// What each node depends on.
    sources: Vec<Vec<DependencyNode>>,
    /// Whether it must be uniform.
    is_required: Vec<bool>,
    /// What the function returns, or stores through its parameters.
    results: DependencyNode,
    calls: Vec<(DependencyNode, DecidingCall)>,
    /// The nodes that a barrier, here or in a callee, requires directly.
    demands: Vec<DependencyNode>,
    /// The positions of the parameters that the barriers require.
    required_parameters: Vec<usize>,
}

/// What the walk of a function needs beside its graph.
struct WalkContext<'a, 'g> {
    callees: &'a [DependencyGraph<'g>],
    is_pointer: &'a dyn Fn(Handle<Expression>) -> bool,
}

impl<'a> DependencyGraph<'a> {
    fn of(
        function: &'a Function,
        callees: &[Self],
        is_pointer: &dyn Fn(Handle<Expression>) -> bool,
    ) -> Self {
        let sources_of = |(_, expression)| {
            operands(expression).into_iter().flatten().map(Handle::index).collect()
        };
        let mut graph = Self {
            function,
            sources: function.expressions.iter().map(sources_of).collect(),
            is_required: Vec::new(),
            results: 0,
            calls: Vec::new(),
            demands: Vec::new(),
            required_parameters: Vec::new(),
        };
        graph.results = graph.add([]);
        let start = graph.add([]);
        let context = WalkContext { callees, is_pointer };
        graph.block(&function.body, start, &mut EarlyExits::default(), &context);

        graph.is_required = vec![false; graph.sources.len()];
        for node in graph.demands.clone() {
            graph.require(node);
        }
        for (handle, expression) in function.expressions.iter() {
            if let Expression::FunctionArgument(position) = *expression {
                if graph.is_required[handle.index()] {
                    graph.required_parameters.push(position as usize);
                }
                if is_pointer(handle) {
                    graph.sources[graph.results].push(handle.index());
                }
            }
        }
        graph
    }

    fn add(&mut self, sources: impl IntoIterator<Item = DependencyNode>) -> DependencyNode {
        self.sources.push(sources.into_iter().collect());
        self.sources.len() - 1
    }

    fn require(&mut self, node: DependencyNode) {
        let mut unvisited = vec![node];
        while let Some(node) = unvisited.pop() {
            if !std::mem::replace(&mut self.is_required[node], true) {
                unvisited.extend(&self.sources[node]);
            }
        }
    }

    /// Adds a block that starts at `control`, and gives the control at its end.
    fn block(
        &mut self,
        block: &Block,
        mut control: DependencyNode,
        exits: &mut EarlyExits,
        context: &WalkContext<'_, '_>,
    ) -> DependencyNode {
        for (statement, &span) in block.span_iter() {
            match *statement {
                Statement::Block(ref inner) => control = self.block(inner, control, exits, context),
                Statement::If { condition: choice, .. }
                | Statement::Switch { selector: choice, .. } => {
                    control = self.branches(statement, choice, control, exits, context);
                }
                Statement::Loop { ref body, ref continuing, break_if } => {
                    let head = self.add([control]);
                    let mut own =
                        EarlyExits { head: Some(head), breaks_loop: true, ..Default::default() };
                    let end = self.block(body, head, &mut own, context);
                    let end = self.block(continuing, end, &mut own, context);
                    self.sources[head].extend(break_if.map(Handle::index).into_iter().chain([end]));
                    exits.returns |= own.returns;
                    if own.returns {
                        control = head;
                    }
                }
                Statement::Break | Statement::Continue => {
                    let is_break = matches!(statement, Statement::Break);
                    exits.breaks |= is_break;
                    exits.continues |= !is_break;
                    if let Some(head) = exits.head.filter(|_| exits.breaks_loop || !is_break) {
                        self.sources[head].push(control);
                    }
                }
                Statement::Return { value } => {
                    exits.returns = true;
                    let sources = value.map(Handle::index).into_iter().chain([control]);
                    self.sources[self.results].extend(sources);
                }
                Statement::Store { pointer, value } => {
                    let variable = root(self.function, pointer).index();
                    self.sources[variable].extend([pointer.index(), value.index(), control]);
                }
                Statement::Call { function, ref arguments, result } => {
                    let call = self.add(arguments.iter().map(|it| it.index()).chain([control]));
                    let pointers = arguments.iter().copied().filter(|&it| (context.is_pointer)(it));
                    for changed in pointers.chain(result) {
                        self.sources[root(self.function, changed).index()].push(call);
                    }
                    self.calls.push((call, DecidingCall { function, span }));
                    let callee = &context.callees[function.index()];
                    if !callee.demands.is_empty() {
                        let required = callee.required_parameters.iter();
                        self.demands
                            .extend(required.map(|&n| arguments[n].index()).chain([control]));
                    }
                }
                Statement::ControlBarrier(_) | Statement::MemoryBarrier(_) => {
                    self.demands.push(control);
                }
                Statement::WorkGroupUniformLoad { pointer, .. } => {
                    self.demands.extend([pointer.index(), control]);
                }
                _ => {}
            }
        }
        control
    }

    /// Adds an `if` or a `switch`. Its threads meet again after it, unless some may leave early.
    fn branches(
        &mut self,
        statement: &Statement,
        choice: Handle<Expression>,
        control: DependencyNode,
        exits: &mut EarlyExits,
        context: &WalkContext<'_, '_>,
    ) -> DependencyNode {
        let is_switch = matches!(statement, Statement::Switch { .. });
        let breaks_loop = exits.breaks_loop && !is_switch;
        let mut own = EarlyExits { head: exits.head, breaks_loop, ..Default::default() };
        let chosen = self.add([control, choice.index()]);
        let branches = blocks(statement).into_iter();
        let ends: Vec<_> = branches.map(|it| self.block(it, chosen, &mut own, context)).collect();
        own.breaks &= !is_switch;
        exits.returns |= own.returns;
        exits.breaks |= own.breaks;
        exits.continues |= own.continues;
        if own.returns || own.breaks || own.continues { self.add(ends) } else { control }
    }
}
