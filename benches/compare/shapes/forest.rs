//! Decision trees with boxed children. By hand they are one array of 16-byte nodes.

use std::slice;

use fastrand::Rng;
use usm_core::DeviceDeep;

use super::{Item, Sink, prefetch};
use crate::report::grouped;

/// The numbers in a row that the trees judge.
pub const FEATURES: usize = 32;
/// The nodes of each tree.
const TREE_NODES: usize = 999;

/// The column of nodes: feature, threshold or value, left child, right child.
pub const NODES: usize = 0;
/// The column of the root of each tree.
pub const ROOTS: usize = 1;
/// The feature of a leaf.
const LEAF: u32 = u32::MAX;
/// How far past a node to prefetch.
const LOOK_AHEAD_BYTES: usize = 4096;

/// A decision tree.
#[derive(PartialEq, DeviceDeep, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
#[rkyv(
    serialize_bounds(__S: rkyv::ser::Writer),
    deserialize_bounds(__D::Error: rkyv::rancor::Source),
    bytecheck(bounds(__C: rkyv::validation::ArchiveContext, __C::Error: rkyv::rancor::Source))
)]
pub enum Tree {
    /// A prediction.
    Leaf(f32),
    /// A choice.
    Split {
        /// The index into the row.
        feature: u32,
        /// The greatest value that goes left.
        threshold: f32,
        /// The tree for values up to the threshold.
        #[rkyv(omit_bounds)]
        left: Box<Tree>,
        /// The tree for the others.
        #[rkyv(omit_bounds)]
        right: Box<Tree>,
    },
}

impl Default for Tree {
    fn default() -> Self {
        Self::Leaf(0.0)
    }
}

/// A forest of this many trees, in words.
pub fn about(trees: usize) -> String {
    format!("{} boxed trees of {TREE_NODES} nodes", grouped(trees))
}

/// Random trees of `TREE_NODES` nodes each.
pub fn forest(trees: usize) -> Vec<Tree> {
    let mut rng = Rng::with_seed(7);
    let tree = |_| Tree::random(TREE_NODES.div_ceil(2), &mut rng);
    (0..trees).map(tree).collect()
}

impl Tree {
    fn random(leaves: usize, rng: &mut Rng) -> Self {
        if leaves == 1 {
            return Self::Leaf(rng.f32());
        }
        let on_left = rng.usize(1..leaves);
        Self::Split {
            feature: rng.u32(0..FEATURES as u32),
            // Rows and leaves divide alike, so that every leaf is reached.
            threshold: on_left as f32 / leaves as f32,
            left: Box::new(Self::random(on_left, rng)),
            right: Box::new(Self::random(leaves - on_left, rng)),
        }
    }

    /// The leaf that `row` reaches.
    pub fn predict(&self, row: &[f32]) -> f32 {
        match self {
            Self::Leaf(value) => *value,
            Self::Split { feature, threshold, left, right } => {
                let goes_left = row[*feature as usize] <= *threshold;
                if goes_left { left } else { right }.predict(row)
            }
        }
    }

    /// Appends the children, then the node, and returns its index.
    fn write_node<S: Sink>(&self, sink: &mut S) -> u32 {
        if S::PREFETCHES_NODES {
            prefetch(self, LOOK_AHEAD_BYTES);
        }
        let node = match self {
            Self::Leaf(value) => [LEAF, value.to_bits(), 0, 0],
            Self::Split { feature, threshold, left, right } => {
                let (left, right) = (left.write_node(sink), right.write_node(sink));
                [*feature, threshold.to_bits(), left, right]
            }
        };
        let index = sink.position(NODES) / node.len();
        sink.run(NODES, &node);
        index as u32
    }

    fn read_node<const PREFETCHES: bool>(&mut self, index: u32, nodes: &[[u32; 4]]) {
        if PREFETCHES {
            prefetch(self, LOOK_AHEAD_BYTES);
        }
        let [feature, bits, left_index, right_index] = nodes[index as usize];
        if feature == LEAF {
            *self = Self::Leaf(f32::from_bits(bits));
            return;
        }
        let (mut left, mut right) = match std::mem::take(self) {
            Self::Split { left, right, .. } => (left, right),
            Self::Leaf(_) => Default::default(),
        };
        left.read_node::<PREFETCHES>(left_index, nodes);
        right.read_node::<PREFETCHES>(right_index, nodes);
        *self = Self::Split { feature, threshold: f32::from_bits(bits), left, right };
    }
}

impl Item for Tree {
    const COLUMNS: usize = ROOTS + 1;

    fn write(trees: &[Self], sink: &mut impl Sink) {
        for tree in trees {
            let root = tree.write_node(sink);
            sink.run(ROOTS, &[root]);
        }
    }

    fn read<const PREFETCHES: bool>(trees: &mut [Self], first: usize, columns: &[&[u32]]) {
        for (tree, &root) in trees.iter_mut().zip(&columns[ROOTS][first..]) {
            tree.read_node::<PREFETCHES>(root, columns[NODES].as_chunks().0);
        }
    }

    fn fill(trees: &mut [Self], word: u32) {
        for tree in trees {
            prefetch(tree, LOOK_AHEAD_BYTES);
            match tree {
                Self::Leaf(value) => *value = f32::from_bits(word),
                Self::Split { feature, threshold, left, right } => {
                    (*feature, *threshold) = (word, f32::from_bits(word));
                    Self::fill(slice::from_mut(left), word);
                    Self::fill(slice::from_mut(right), word);
                }
            }
        }
    }

    fn visit(&mut self, visitor: &mut impl FnMut(&mut u32)) {
        match self {
            Self::Leaf(value) => value.visit(visitor),
            Self::Split { feature, threshold, left, right } => {
                feature.visit(visitor);
                threshold.visit(visitor);
                left.visit(visitor);
                right.visit(visitor);
            }
        }
    }
}
