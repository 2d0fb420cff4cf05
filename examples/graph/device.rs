//! The graph as nodes that own their neighbour lists, and four algorithms on it.

use usm_core::{DeviceBox, DeviceDeep, Gpu, Kernel, Reduce, Result, Source, at, source};

use super::edges::Edges;

/// The depth of a node that a search does not reach.
pub const UNREACHED: u32 = u32::MAX;
/// The share of a node's rank that follows its edges.
pub const DAMPING: f64 = 0.85;

/// The kernels.
pub fn source() -> Source {
    source!["kernels.wgsl"].constant("UNREACHED", UNREACHED)
}

#[derive(DeviceDeep)]
pub struct Graph {
    nodes: Vec<Node>,
}

#[derive(DeviceDeep, Default)]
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

/// The nodes that a search has reached, level by level.
#[derive(DeviceDeep)]
pub struct Queue {
    entries: Vec<Entry>,
    #[deep(atomic)]
    filled: u32,
}

#[derive(DeviceDeep, Clone, Default)]
pub struct Entry {
    node: u32,
    edges: u32,
}

impl Graph {
    pub fn new(edges: &Edges) -> Self {
        let mut nodes: Vec<_> = edges.ids.iter().map(|_| Node::default()).collect();
        for &[from, to] in &edges.arcs {
            nodes[from as usize].out.push(to);
            nodes[to as usize].incoming.push(from);
        }
        let degree = |node: &Node| node.out.len() + node.incoming.len();
        for [a, b] in edges.both_ways() {
            if (degree(&nodes[a as usize]), a) < (degree(&nodes[b as usize]), b) {
                nodes[a as usize].later.push(b);
            }
        }
        Self { nodes }
    }
}

/// The compiled kernels. Each method takes an uploaded graph, and may be called again.
pub struct Algorithms {
    gpu: Gpu,
    start_search: Kernel<(Graph, Queue, u32)>,
    count_edges: Kernel<(Graph, Vec<Entry>)>,
    expand: Kernel<(Graph, Queue, u32)>,
    split_rank: Kernel<(Graph,)>,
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
            start_search: source.kernel(gpu, "start_search")?,
            count_edges: source.kernel(gpu, "count_edges")?,
            expand: source.kernel(gpu, "expand")?,
            split_rank: source.kernel(gpu, "split_rank")?,
            incoming_share: source.kernel(gpu, "incoming_share")?,
            damp_rank: source.kernel(gpu, "damp_rank")?,
            lead_self: source.kernel(gpu, "lead_self")?,
            hook: source.kernel(gpu, "hook")?,
            shortcut: source.kernel(gpu, "shortcut")?,
            count_member: source.kernel(gpu, "count_member")?,
            count_triangles: source.kernel(gpu, "count_triangles")?,
        })
    }

    /// How many edges lie between `source` and each node.
    pub fn search(&self, graph: &DeviceBox<Graph>, source: u32) -> Result<Vec<u32>> {
        let depths = graph.view(at![nodes[..].depth]);
        depths.fill(UNREACHED)?;
        let entries = vec![Entry::default(); depths.len()?];
        let queue = self.gpu.upload(&Queue { entries, filled: 0 })?;
        self.start_search.run(1, (graph, &queue, source))?;

        let (mut start, mut end) = (0, 1);
        while start < end {
            // A ragged list with the shape of the frontier's edges gives each of them a thread.
            let frontier = queue.view(at![entries[start..end]]);
            self.count_edges.run(end - start, (graph, &frontier))?;
            let edges = self.gpu.zeros_ragged::<u32>(frontier.view(at![[..].edges]))?;
            let arguments = (graph, &queue, start as u32);
            self.expand.run_ragged(&edges.view(at![]), arguments)?;
            (start, end) = (end, queue.view(at![filled]).read()? as usize);
        }
        depths.read()
    }

    /// Each node's PageRank. A node without outgoing edges shares its rank among all nodes.
    pub fn page_rank(&self, graph: &DeviceBox<Graph>, iterations: usize) -> Result<Vec<f32>> {
        let ranks = graph.view(at![nodes[..].rank]);
        let n = ranks.len()?;
        ranks.fill(1.0 / n as f32)?;
        let incoming = graph.view(at![nodes[..].incoming]);
        let stranded = self.gpu.upload(&0.0f32)?;
        for _ in 0..iterations {
            self.split_rank.reduce(n, (graph,), Reduce::Sum, &stranded.view(at![]))?;
            self.incoming_share.reduce_ragged(&incoming, (graph,), Reduce::Sum, &ranks)?;
            self.damp_rank.run(n, (graph, &stranded, DAMPING as f32))?;
        }
        ranks.read()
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
