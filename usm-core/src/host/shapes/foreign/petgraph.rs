//! petgraph's `Graph`. It keeps each node's edges in a linked list, which a kernel should not have to walk, so a node
//! is stored with a list of their indices instead. A download needs only the edges to build the graph again.

use ::petgraph::EdgeType;
use ::petgraph::graph::{EdgeIndex, Graph, IndexType, NodeIndex};

use crate::host::probe::{NoFields, Probe};
use crate::host::record::describe_struct;
use crate::host::shapes::inline::Inline;
use crate::host::shapes::records::derive_struct;
use crate::host::shapes::wrapper::stored_as;
use crate::host::{Counter, DeviceDeep, PartError, PartResult, Reader, Writer};
use crate::schema::{Field, Location, PartLayout, Registry, TypeFlags, TypeInfo};

const NODES: usize = 0;
const EDGES: usize = 1;
/// The position of `weight` in a node, and in an edge.
const NODE_WEIGHT: usize = 0;
const EDGE_WEIGHT: usize = 2;

/// A node of a petgraph `Graph`, as a view reads it.
#[derive(Clone, Debug, PartialEq)]
pub struct GraphNode<N> {
    /// What the graph holds for it.
    pub weight: N,
    /// The indices of its outgoing edges, or of all its edges if the graph is undirected, in ascending order.
    pub edges: Vec<u32>,
}

pub struct NodeFields<N> {
    pub weight: Probe<N>,
    pub edges: Probe<Vec<u32>>,
}

derive_struct! {
    [N: DeviceDeep] GraphNode<N> as "GraphNode"<N> { 0 weight: N, 1 edges: Vec<u32> },
    fields: NodeFields<N>,
    fixed: ["edges"],
}

/// An edge of a petgraph `Graph`, as a view reads it.
#[derive(Clone, Debug, PartialEq)]
pub struct GraphEdge<E> {
    /// The index of the node that it leaves.
    pub source: u32,
    /// The index of the node that it reaches.
    pub target: u32,
    /// What the graph holds for it.
    pub weight: E,
}

pub struct EdgeFields<E> {
    pub source: Probe<u32>,
    pub target: Probe<u32>,
    pub weight: Probe<E>,
}

derive_struct! {
    [E: DeviceDeep] GraphEdge<E> as "GraphEdge"<E> { 0 source: u32, 1 target: u32, 2 weight: E },
    fields: EdgeFields<E>,
    fixed: ["source", "target"],
}

pub struct GraphFields<N, E> {
    pub nodes: Probe<Vec<GraphNode<N>>>,
    pub edges: Probe<Vec<GraphEdge<E>>>,
}

/// A graph as it is uploaded, in tuples that are laid out as its nodes and its edges are.
type GraphLists<'a, N, E> = (Vec<(Inline<'a, N>, &'a [u32])>, Vec<(u32, u32, Inline<'a, E>)>);

/// The edges of all the nodes, end to end.
struct Adjacency {
    /// Where each node's end.
    ends: Vec<usize>,
    edges: Vec<u32>,
}

impl Adjacency {
    fn of<N, E, Ty: EdgeType, Ix: IndexType>(graph: &Graph<N, E, Ty, Ix>) -> Self {
        let incidences = || {
            endpoints(graph).zip(0..).flat_map(|([source, target], edge)| {
                let other = (!Ty::is_directed() && source != target).then_some(target);
                std::iter::once(source).chain(other).map(move |node| (node as usize, edge))
            })
        };
        let mut next = vec![0; graph.node_count()];
        incidences().for_each(|(node, _)| next[node] += 1);
        let total = next.iter_mut().fold(0, |start, slot| start + std::mem::replace(slot, start));
        let mut edges = vec![0; total];
        for (node, edge) in incidences() {
            edges[next[node]] = edge;
            next[node] += 1;
        }
        Self { ends: next, edges }
    }

    fn of_node(&self, node: usize) -> &[u32] {
        &self.edges[node.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[node]]
    }
}

/// The indices fit, or else the upload is refused for its number of rows.
fn endpoints<N, E, Ty: EdgeType, Ix: IndexType>(
    graph: &Graph<N, E, Ty, Ix>,
) -> impl Iterator<Item = [u32; 2]> {
    graph
        .raw_edges()
        .iter()
        .map(|edge| [edge.source(), edge.target()].map(|node| node.index() as u32))
}

/// Runs `pass` on each of `weights`, with the field at `position` of its row in one of the graph's lists.
fn for_each_weight<W>(
    weights: impl Iterator<Item = W>,
    [list, position]: [usize; 2],
    (layout, at): (&PartLayout, Location),
    reader: &mut Reader<'_>,
    mut pass: impl FnMut(W, &PartLayout, Location, &mut Reader<'_>) -> PartResult,
) -> PartResult {
    let rows = reader.list(&layout.parts[list], at.part(&layout.parts[list]))?;
    let field = &rows.layout.parts[position];
    reader.descend(|reader| {
        weights.enumerate().try_for_each(|(index, weight)| {
            pass(weight, field, rows.location(index).part(field), reader).map_err(|error| {
                error.in_field(rows.layout, position).in_element(index).in_field(layout, list)
            })
        })
    })
}

/// Whether the graph has the device's number of nodes, and its edges.
fn has_same_links<N, E, Ty: EdgeType, Ix: IndexType>(
    graph: &Graph<N, E, Ty, Ix>,
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<bool> {
    let nodes = reader.list(&layout.parts[NODES], at)?;
    let edges = reader.list(&layout.parts[EDGES], at.part(&layout.parts[EDGES]))?;
    if (nodes.len, edges.len) != (graph.node_count(), graph.edge_count()) {
        return Ok(false);
    }
    for (index, [source, target]) in endpoints(graph).enumerate() {
        if !(source, target).deep_refresh(edges.layout, edges.location(index), reader)? {
            return Ok(false);
        }
    }
    Ok(true)
}

// SAFETY: the counter keeps the lists. `Ty` has no values, and `IndexType` promises to be a mere number.
unsafe impl<N: DeviceDeep, E: DeviceDeep, Ty: EdgeType, Ix: IndexType + Send + Sync> DeviceDeep
    for Graph<N, E, Ty, Ix>
{
    type Seen = Self;
    type Fields = GraphFields<N, E>;
    const COUNTED: bool = true;

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        let lists = [
            ("nodes", <Vec<GraphNode<N>>>::deep_type(registry)),
            ("edges", <Vec<GraphEdge<E>>>::deep_type(registry)),
        ];
        let fields = lists.map(|(name, ty)| Field { fixed_lengths: 1, ..Field::new(name, ty) });
        let arguments = vec![Ok(N::deep_type(registry)), Ok(E::deep_type(registry))];
        let mut flags = TypeFlags::RESHAPED | TypeFlags::REBUILT | TypeFlags::GRAPH;
        flags.set(TypeFlags::UNDIRECTED, !Ty::is_directed());
        describe_struct("Graph", arguments, fields.into()).with(flags)
    }

    fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
        counter.keep_temporary(Adjacency::of(self), |adjacency, counter| {
            let nodes = self
                .node_weights()
                .zip(0..)
                .map(|(weight, node)| (Inline(weight), adjacency.of_node(node)));
            let edges = endpoints(self).zip(self.edge_weights());
            let edges = edges.map(|([source, target], weight)| (source, target, Inline(weight)));
            let lists: GraphLists<'_, N, E> = (nodes.collect(), edges.collect());
            counter.keep_temporary(lists, |lists, counter| lists.deep_count(layout, counter))
        })
    }

    fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
        writer.next_temporary(|_: &Adjacency, _| Ok(()))?;
        writer.next_temporary(|lists: &GraphLists<'_, N, E>, writer| {
            lists.deep_write(layout, at, writer)
        })
    }

    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        // A node's weight is its first field, and its edges are not needed.
        let (nodes, edges) = <(Vec<(N,)>, Vec<GraphEdge<E>>)>::deep_read(layout, at, reader)?;
        let mut graph = Self::with_capacity(nodes.len(), edges.len());
        let damaged =
            |error| PartError::new(format!("the device's copy of the graph is damaged: {error}"));
        for (weight,) in nodes {
            graph.try_add_node(weight).map_err(damaged)?;
        }
        for GraphEdge { source, target, weight } in edges {
            let [source, target] = [source, target].map(|node| NodeIndex::new(node as usize));
            graph.try_add_edge(source, target, weight).map_err(damaged)?;
        }
        Ok(graph)
    }

    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        if !has_same_links(self, layout, at, reader)? {
            reader.check_can_reshape(layout)?;
            return Self::deep_read(layout, at, reader).map(|new| *self = new);
        }
        for_each_weight(
            self.node_weights_mut(),
            [NODES, NODE_WEIGHT],
            (layout, at),
            reader,
            N::deep_update,
        )?;
        for_each_weight(
            self.edge_weights_mut(),
            [EDGES, EDGE_WEIGHT],
            (layout, at),
            reader,
            E::deep_update,
        )
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        let mut same = has_same_links(self, layout, at, reader)?;
        if same {
            for_each_weight(
                self.node_weights(),
                [NODES, NODE_WEIGHT],
                (layout, at),
                reader,
                |weight, layout, at, reader| {
                    weight.deep_refresh(layout, at, reader).map(|is_same| same &= is_same)
                },
            )?;
            for_each_weight(
                self.edge_weights(),
                [EDGES, EDGE_WEIGHT],
                (layout, at),
                reader,
                |weight, layout, at, reader| {
                    weight.deep_refresh(layout, at, reader).map(|is_same| same &= is_same)
                },
            )?;
        }
        Ok(same)
    }
}

macro_rules! indices {
    ($($index:ident),*) => {$(
        stored_as! {
            [Ix: IndexType + DeviceDeep<Seen = Ix>] $index<Ix> as Ix,
            fields: NoFields<Self>,
            same_bytes: false,
            to: |index| Ix::new(index.index()),
            from: |index| Ok($index::from(index)),
        }
    )*};
}

indices!(NodeIndex, EdgeIndex);
