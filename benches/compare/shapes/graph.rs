//! A graph whose nodes own their neighbour lists.

use std::ops::{Deref, DerefMut};

use fastrand::Rng;
use rayon::prelude::*;
use usm_core::DeviceDeep;

use super::lists::{prefetch_ahead, read_list, write_lists};
use super::{Item, Root, Sink, Subject};
use crate::report::grouped;

/// The mean size of a node in hand-written columns: 16 neighbours, an offset and five fields.
pub const NODE_BYTES: usize = 88;

/// The column of all neighbours.
pub const POS: usize = 0;
/// The column of the end of each node's neighbours.
pub const ENDS: usize = 1;
/// The column of `weight`.
pub const WEIGHT: usize = 2;
const TOTAL: usize = 3;
const RANK: usize = 4;
const LEVEL: usize = 5;
const ID: usize = 6;

/// The root of the main cases.
#[derive(Default, DeviceDeep, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Graph {
    /// The nodes.
    pub nodes: Vec<Node>,
}

/// A list and five 4-byte fields.
#[derive(
    Default, DeviceDeep, columnar::Columnar, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize,
)]
pub struct Node {
    /// The indices of the neighbours.
    pub pos: Vec<i32>,
    /// What the neighbour sum adds up.
    pub weight: i32,
    /// Where kernels leave their result.
    pub total: i32,
    /// This and the next two only fill the node out.
    pub rank: f32,
    /// See `rank`.
    pub level: u32,
    /// See `rank`.
    pub id: u32,
}

impl Node {
    /// The wrapping sum of `term` over the neighbours.
    pub fn sum(&self, term: impl Fn(i32) -> i32) -> i32 {
        let terms = self.pos.iter().map(|&neighbour| term(neighbour));
        terms.fold(0, i32::wrapping_add)
    }

    fn first_total(&self) -> i32 {
        !self.id as i32
    }
}

impl Graph {
    /// Nodes with 0 to 32 random neighbours.
    pub fn even(count: usize) -> Subject<Self> {
        let about = format!("{} nodes", grouped(count));
        Subject::new(about, move || Self::random(count, |rng| rng.usize(0..=32)))
    }

    /// Nodes whose degrees follow a power law, with a mean near 16.
    pub fn skewed(count: usize) -> Subject<Self> {
        let degree = move |rng: &mut Rng| ((4.0 * rng.f64().powf(-0.75)) as usize).min(count);
        let about = format!("{} nodes, power-law degrees", grouped(count));
        Subject::new(about, move || Self::random(count, degree))
    }

    /// One thread allocates millions of lists in order, as in an ordinary program.
    fn random(count: usize, degree: impl Fn(&mut Rng) -> usize + Sync) -> Self {
        let node = |index| Node {
            pos: Vec::with_capacity(degree(&mut Rng::with_seed(!(index as u64)))),
            ..Node::default()
        };
        let indices = (0..count).into_par_iter().with_min_len(1 << 23);
        let mut nodes: Vec<Node> = indices.map(node).collect();
        nodes.par_iter_mut().enumerate().for_each(|(index, node)| {
            let mut rng = Rng::with_seed(index as u64);
            let degree = node.pos.capacity();
            node.pos.resize_with(degree, || rng.i32(0..count as i32));
            node.weight = rng.i32(-1000..1000);
            node.rank = rng.f32();
            node.level = rng.u32(..);
            node.id = index as u32;
            node.total = node.first_total();
        });
        Self { nodes }
    }

    /// One number for each node.
    pub fn totals(&self, total: impl Fn(&Node) -> i32 + Sync + Send) -> Vec<i32> {
        self.nodes.par_iter().map(total).collect()
    }

    /// The weights of each node's neighbours, added up. Each index is cut to `mask` first.
    pub fn neighbour_sums(&self, mask: i32) -> Vec<i32> {
        let weights = self.totals(|node| node.weight);
        self.totals(|node| node.sum(|index| weights[(index & mask) as usize]))
    }

    /// Counts the nodes whose total is not their list's sum, and undoes the kernel's work.
    pub fn undo_list_sum(&mut self) -> usize {
        let undo = |node: &mut Node| {
            let wrong = node.total != node.sum(|value| value);
            node.total = node.first_total();
            usize::from(wrong)
        };
        self.nodes.par_iter_mut().map(undo).sum()
    }
}

impl Deref for Graph {
    type Target = [Node];

    fn deref(&self) -> &[Node] {
        &self.nodes
    }
}

impl DerefMut for Graph {
    fn deref_mut(&mut self) -> &mut [Node] {
        &mut self.nodes
    }
}

impl Root for Graph {
    type Item = Node;
}

impl Item for Node {
    const COLUMNS: usize = ID + 1;

    fn write(nodes: &[Self], sink: &mut impl Sink) {
        write_lists(nodes, |node| &node.pos, sink);
        sink.words(WEIGHT, nodes.iter().map(|node| node.weight as u32));
        sink.words(TOTAL, nodes.iter().map(|node| node.total as u32));
        sink.words(RANK, nodes.iter().map(|node| node.rank.to_bits()));
        sink.words(LEVEL, nodes.iter().map(|node| node.level));
        sink.words(ID, nodes.iter().map(|node| node.id));
    }

    fn read<const PREFETCHES: bool>(nodes: &mut [Self], first: usize, columns: &[&[u32]]) {
        let [weight, total, rank, level, id] =
            [WEIGHT, TOTAL, RANK, LEVEL, ID].map(|column| &columns[column][first..][..nodes.len()]);
        for index in 0..nodes.len() {
            if PREFETCHES {
                prefetch_ahead(nodes, index, |node| &node.pos);
            }
            let node = &mut nodes[index];
            read_list::<_, PREFETCHES>(&mut node.pos, first + index, columns);
            node.weight = weight[index] as i32;
            node.total = total[index] as i32;
            node.rank = f32::from_bits(rank[index]);
            node.level = level[index];
            node.id = id[index];
        }
    }

    fn fill(nodes: &mut [Self], word: u32) {
        for index in 0..nodes.len() {
            prefetch_ahead(nodes, index, |node| &node.pos);
            let node = &mut nodes[index];
            node.pos.fill(word as i32);
            (node.weight, node.total) = (word as i32, word as i32);
            (node.rank, node.level, node.id) = (f32::from_bits(word), word, word);
        }
    }

    fn visit(&mut self, visitor: &mut impl FnMut(&mut u32)) {
        self.pos.visit(visitor);
        self.weight.visit(visitor);
        self.total.visit(visitor);
        self.rank.visit(visitor);
        self.level.visit(visitor);
        self.id.visit(visitor);
    }
}
