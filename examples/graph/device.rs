//! The graph as nodes that own their neighbour lists, and four algorithms on it.

use usm_core::{DeviceBox, DeviceDeep, Gpu, Kernel, Reduce, Result, Source, View, at, source};

use super::edges::Edges;

/// The depth of a node that a search does not reach.
pub const UNREACHED: u32 = u32::MAX;
/// The share of a node's rank that follows its edges.
pub const DAMPING: f64 = 0.85;
/// A run's pushes wait in a log until it ends, so this bounds the memory that building a graph takes.
const ARCS_PER_RUN: usize = 1 << 21;

/// The kernels.
pub fn source() -> Source {
    source!["kernels.wgsl"].constant("UNREACHED", UNREACHED)
}

#[derive(DeviceDeep)]
pub struct Graph {
    nodes: Vec<Node>,
}

#[derive(DeviceDeep, Clone, Default)]
struct Node {
    out: Vec<u32>,
    incoming: Vec<u32>,
    /// The neighbours, in either direction, that come later in the order of degrees; ascending.
    /// Even a hub has few of them.
    later: Vec<u32>,
    #[deep(atomic)]
    depth: u32,
    #[deep(atomic)]
    leader: u32,
    rank: f32,
    /// The rank that goes along each outgoing edge.
    share: f32,
}

type Rows = Vec<Vec<u32>>;

/// The compiled kernels. Each method takes a graph that `build` made, and may be called again.
pub struct Algorithms {
    gpu: Gpu,
    link: Kernel<(Graph, Vec<[u32; 2]>)>,
    link_later: Kernel<(Graph, Vec<[u32; 2]>)>,
    expand: Kernel<(Graph, Rows, Vec<u32>, u32)>,
    incoming_share: Kernel<(Graph,)>,
    damp_rank: Kernel<(Graph, f32, f32)>,
    lead_self: Kernel<(Graph,)>,
    hook: Kernel<(Graph, Vec<u32>)>,
    shortcut: Kernel<(Graph,)>,
    count_member: Kernel<(Graph, Vec<u32>)>,
    count_triangles: Kernel<(Graph, Vec<u32>)>,
}

/// The weak components of a graph.
pub struct Components {
    /// For each node, the smallest node of its component.
    pub leaders: Vec<u32>,
    /// The number of nodes in the largest.
    pub largest: u32,
}

impl Algorithms {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let source = source();
        Ok(Self {
            gpu: gpu.clone(),
            link: source.kernel(gpu, "link")?,
            link_later: source.kernel(gpu, "link_later")?,
            expand: source.kernel(gpu, "expand")?,
            incoming_share: source.kernel(gpu, "incoming_share")?,
            damp_rank: source.kernel(gpu, "damp_rank")?,
            lead_self: source.kernel(gpu, "lead_self")?,
            hook: source.kernel(gpu, "hook")?,
            shortcut: source.kernel(gpu, "shortcut")?,
            count_member: source.kernel(gpu, "count_member")?,
            count_triangles: source.kernel(gpu, "count_triangles")?,
        })
    }

    /// Builds the nodes' lists on the device.
    pub fn build(&self, edges: &Edges) -> Result<DeviceBox<Graph>> {
        let mut graph =
            self.gpu.upload(&Graph { nodes: vec![Node::default(); edges.ids.len()] })?;
        for (link, arcs) in [(&self.link, &edges.arcs), (&self.link_later, &edges.both_ways())] {
            arcs.chunks(ARCS_PER_RUN)
                .try_for_each(|arcs| link.run(arcs.len(), (&mut graph, arcs)))?;
        }
        Ok(graph)
    }

    /// How many edges lie between `source` and each node.
    pub fn search<'a>(
        &self,
        graph: &'a DeviceBox<Graph>,
        source: u32,
    ) -> Result<View<'a, Vec<u32>>> {
        let depths = graph.view(at![nodes[..].depth]);
        depths.fill(UNREACHED)?;
        depths.view(at![[source as usize]]).write(&0)?;
        let (mut frontier, mut depth) = (self.gpu.upload(&vec![source])?, 0);
        while !frontier.is_empty()? {
            let edges = graph.view(at![nodes[..].out]).select(&frontier)?;
            frontier.clear(at![])?;
            depth += 1;
            self.expand.run_ragged(&edges, (graph, &edges, &mut frontier, depth))?;
        }
        Ok(depths)
    }

    /// Each node's PageRank. A node without outgoing edges shares its rank among all nodes.
    pub fn page_rank<'a>(
        &self,
        graph: &'a DeviceBox<Graph>,
        iterations: usize,
    ) -> Result<View<'a, Vec<f32>>> {
        let ranks = graph.view(at![nodes[..].rank]);
        let incoming = graph.view(at![nodes[..].incoming]);
        let (n, stranded) = (ranks.len()?, self.gpu.upload(&0.0f32)?);
        let damp = |damping: f32| {
            self.damp_rank.reduce(
                n,
                (graph, &stranded, damping),
                Reduce::Sum,
                &stranded.view(at![]),
            )
        };
        // With nothing to follow the edges, all ranks are equal.
        damp(0.0)?;
        for _ in 0..iterations {
            self.incoming_share.reduce_ragged(&incoming, (graph,), Reduce::Sum, &ranks)?;
            damp(DAMPING as f32)?;
        }
        Ok(ranks)
    }

    pub fn components(&self, graph: &DeviceBox<Graph>) -> Result<Components> {
        let out = graph.view(at![nodes[..].out]);
        let n = out.len()?;
        self.lead_self.run(n, (graph,))?;
        loop {
            let mut changed = vec![0];
            self.hook.run_ragged(&out, (graph, &mut changed))?;
            if changed == [0] {
                break;
            }
            self.shortcut.run(n, (graph,))?;
        }

        let members = self.gpu.zeros::<u32>(n)?;
        self.count_member.run(n, (graph, &members))?;
        Ok(Components {
            leaders: graph.view(at![nodes[..].leader]).read()?,
            largest: members.view(at![]).max()?.unwrap_or(0),
        })
    }

    /// The number of triangles, whatever the direction of their edges.
    pub fn triangles(&self, graph: &DeviceBox<Graph>) -> Result<u64> {
        let later = graph.view(at![nodes[..].later]);
        let counts = self.gpu.zeros::<u32>(later.len()?)?;
        self.count_triangles.run_ragged(&later, (graph, &counts))?;
        counts.view(at![]).sum()
    }
}
