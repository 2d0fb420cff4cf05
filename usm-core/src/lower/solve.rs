//! Finds the spots that can reach each operation.
//!
//! Each call of a function gets its own copy of that function's flow, so a helper that reads one
//! argument and writes another does not make both look written.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Program;
use super::arrangement::Arrangement;
use super::emit::Memory;
use super::graph::{Action, Edge, Graph, Node, Op, Step};
use super::report::{self, Mistake};
use super::spot::{Count, Spot};
use super::stepper::Stepper;
use super::walk::Walked;
use crate::Result;
use crate::schema::Kind;

/// Past this many nodes and calls, the calls of a function share one copy, which is less exact.
const COPIES: usize = 100_000;
/// Flows like a spot, and stands for a handle that was never set.
pub(super) const UNSET: usize = usize::MAX;

pub(super) struct Solution {
    pub spots: Vec<Spot>,
    /// The spots that each operation may be given.
    pub inputs: Vec<BTreeSet<usize>>,
    /// Where a step leads from a spot, and by what code. An argument comes from [`UNSET`].
    pub steps: FxHashMap<(Step, usize), (usize, String)>,
}

/// The flow of the whole kernel.
#[derive(Default)]
struct Network {
    /// What leaves each node: where to, and through which operation.
    exits: Vec<Vec<(usize, Option<usize>)>>,
    /// Spots that have come to a node and have yet to go on.
    arrivals: Vec<(usize, usize)>,
}

impl Network {
    fn allocate(&mut self, nodes: usize) -> usize {
        self.exits.resize(self.exits.len() + nodes, Vec::new());
        self.exits.len() - nodes
    }

    fn of(graphs: &[Graph], ops: &[Op]) -> Self {
        let (mut network, module) = (Self::default(), graphs.len() - 1);
        let mut waiting = vec![(module, network.allocate(graphs[module].nodes))];
        let (mut latest, mut spent) = (vec![None; graphs.len()], 0);
        while let Some((function, base)) = waiting.pop() {
            let place = |node: Node| node.index + if node.global { 0 } else { base };
            for edge in &graphs[function].edges {
                match *edge {
                    Edge::Copy(from, to) => network.exits[place(from)].push((place(to), None)),
                    Edge::Unset(node) => network.arrivals.push((place(node), UNSET)),
                    Edge::Op(op, from, to) => {
                        let mut from = place(from);
                        if matches!(ops[op].action, Action::Step(Step::Argument(_))) {
                            from = network.allocate(1);
                            network.arrivals.push((from, UNSET));
                        }
                        network.exits[from].push((place(to), Some(op)));
                    }
                }
            }
            for call in &graphs[function].calls {
                let callee = &graphs[call.function];
                let shared =
                    latest[call.function].filter(|_| call.links.is_empty() || spent > COPIES);
                let inner = shared.unwrap_or_else(|| {
                    spent += callee.nodes + callee.calls.len();
                    waiting.push_mut((call.function, network.allocate(callee.nodes))).1
                });
                latest[call.function] = Some(inner);
                for link in &call.links {
                    let (outer, inner) = (place(link.outer), inner + link.inner);
                    let (from, to) = if link.inward { (outer, inner) } else { (inner, outer) };
                    network.exits[from].push((to, None));
                }
            }
        }
        network
    }
}

pub(super) fn solve(
    program: &Program,
    arrangement: &Arrangement,
    memory: &mut Memory,
) -> Result<Solution> {
    let (Walked { graphs, ops, .. }, arguments) = (&program.walked, &program.arguments);
    let Network { exits, mut arrivals } = Network::of(graphs, ops);
    let mut solution = Solution {
        spots: Vec::new(),
        inputs: vec![BTreeSet::new(); ops.len()],
        steps: FxHashMap::default(),
    };
    let (mut seen, mut numbers) = (FxHashSet::default(), FxHashMap::default());
    while let Some((node, spot)) = arrivals.pop() {
        if !seen.insert((node, spot)) {
            continue;
        }
        for &(to, op) in &exits[node] {
            let Some(op) = op else {
                arrivals.push((to, spot));
                continue;
            };
            let is_new = solution.inputs[op].insert(spot);
            let Action::Step(step) = ops[op].action else { continue };
            if let (Step::Field(n), Some(spot), true) = (step, solution.spots.get(spot), is_new) {
                check_field(program, &ops[op], spot, n)?;
            }
            if !solution.steps.contains_key(&(step, spot)) {
                let mut stepper = match (step, solution.spots.get(spot)) {
                    (Step::Argument(n), _) => {
                        Stepper::argument(n, arguments[n], memory, arrangement)?
                    }
                    (_, Some(spot)) => Stepper::new(spot.clone(), memory, arrangement),
                    (_, None) => continue,
                };
                stepper.take(step);
                let number = *numbers.entry(stepper.spot.key()).or_insert_with(|| {
                    solution.spots.push(stepper.spot);
                    solution.spots.len() - 1
                });
                solution.steps.insert((step, spot), (number, stepper.code));
            }
            arrivals.push((to, solution.steps[&(step, spot)].0));
        }
    }
    Ok(solution)
}

/// Two Rust types that kernels spell alike can differ in a field: `[T; 3]` is a vector if `T` is `f32`,
/// and a list if it is `Box<f32>`. The source was typed by one of them, so this refuses the other.
fn check_field(program: &Program, op: &Op, spot: &Spot, n: usize) -> Result<()> {
    let Kind::Record(record) = spot.site.ty.kind() else { return Ok(()) };
    if spot.layout.count == Count::Found {
        return Ok(());
    }
    let (found, typed) = (record.fields[n].ty.spelling(), program.walked.types.spelling(op.to));
    if found == typed {
        return Ok(());
    }
    let message = format!(
        "this is a `{found}` in `{}`, but a `{typed}` in another Rust type that kernels also spell \
         `{}`; give the two different types, or pass them to different kernels",
        spot.site.ty.rust(),
        spot.site.ty
    );
    Err(report::error(&program.source, vec![Mistake::new(op.span, message)]))
}
