//! A graph as a plain list of edges: what the readers give and the CPU versions use.

use std::cmp::Reverse;
use std::fmt::Display;

use anyhow::{Result, ensure};

/// Keeps a wrong size in a file's header from taking all memory.
pub const MAX_NODES: usize = 100_000_000;

/// A simple graph. Nodes are numbered from 0 in the order of their ids.
#[derive(Debug, PartialEq)]
pub struct Edges {
    /// The id of each node; ascending.
    pub ids: Vec<u64>,
    /// What the file calls each node, if that is no `u64`; otherwise empty.
    pub names: Vec<String>,
    /// `[from, to]` as node numbers; ascending. An undirected edge is here in both directions.
    pub arcs: Vec<[u32; 2]>,
    pub directed: bool,
}

impl Edges {
    /// The graph of `ids` and of the nodes that `pairs` name, without loops or repeated edges.
    pub fn new(mut ids: Vec<u64>, pairs: &[[u64; 2]], directed: bool) -> Result<Self> {
        ids.extend(pairs.as_flattened());
        ids.sort_unstable();
        ids.dedup();
        ensure!(!ids.is_empty(), "the graph has no nodes");
        ensure!(ids.len() <= MAX_NODES, "more than {MAX_NODES} nodes");

        let number = |id| ids.partition_point(|&other| other < id) as u32;
        let arcs = pairs.iter().filter(|[from, to]| from != to);
        let arcs = simplify(arcs.map(|pair| pair.map(number)).collect(), directed);
        Ok(Self { ids, names: Vec::new(), arcs, directed })
    }

    /// Like [`Self::new`], for nodes that are named by anything else than a `u64`.
    pub fn named<N: Copy + Ord + Display>(pairs: &[[N; 2]], directed: bool) -> Result<Self> {
        let mut names = pairs.as_flattened().to_vec();
        names.sort_unstable();
        names.dedup();
        let id = |name| names.partition_point(|&other| other < name) as u64;
        let pairs: Vec<_> = pairs.iter().map(|pair| pair.map(id)).collect();
        let edges = Self::new(Vec::new(), &pairs, directed)?;
        Ok(Self { names: names.iter().map(N::to_string).collect(), ..edges })
    }

    /// What the file calls `node`.
    pub fn name(&self, node: usize) -> String {
        self.names.get(node).cloned().unwrap_or_else(|| self.ids[node].to_string())
    }

    /// A directed R-MAT graph on ids below `2^scale`: a few hubs and many nodes with few edges.
    pub fn skewed(scale: u32, edges_per_node: usize) -> Result<Self> {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut edge = || {
            (0..scale).fold([0, 0], |[from, to], _| match rng.u8(..100) {
                ..57 => [2 * from, 2 * to],
                57..76 => [2 * from, 2 * to + 1],
                76..95 => [2 * from + 1, 2 * to],
                _ => [2 * from + 1, 2 * to + 1],
            })
        };
        let pairs: Vec<_> = (0..edges_per_node << scale).map(|_| edge()).collect();
        Self::new(Vec::new(), &pairs, true)
    }

    /// The number of edges; an undirected one counts once.
    pub fn count(&self) -> usize {
        self.arcs.len() / if self.directed { 1 } else { 2 }
    }

    /// The first of the nodes with the most outgoing edges.
    pub fn busiest(&self) -> u32 {
        let by_node = self.arcs.chunk_by(|a, b| a[0] == b[0]);
        by_node.min_by_key(|arcs| Reverse(arcs.len())).map_or(0, |arcs| arcs[0][0])
    }

    /// The arcs of the undirected graph.
    pub fn both_ways(&self) -> Vec<[u32; 2]> {
        simplify(self.arcs.clone(), false)
    }

    /// For each node, where those of `arcs` that leave it end.
    pub fn lists(&self, arcs: impl IntoIterator<Item = [u32; 2]>) -> Vec<Vec<u32>> {
        let mut lists = vec![Vec::new(); self.ids.len()];
        for [from, to] in arcs {
            lists[from as usize].push(to);
        }
        lists
    }
}

fn simplify(mut arcs: Vec<[u32; 2]>, directed: bool) -> Vec<[u32; 2]> {
    if !directed {
        let reversed: Vec<_> = arcs.iter().map(|&[from, to]| [to, from]).collect();
        arcs.extend(reversed);
    }
    arcs.sort_unstable();
    arcs.dedup();
    arcs
}
