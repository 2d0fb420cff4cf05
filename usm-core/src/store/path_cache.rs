//! What has been learnt about each path that was used on a box, until its shape changes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::binding::ArgumentBinding;
use super::host_rows::HostRows;
use super::selection::{Addresses, Selection};
use super::subtree::SubtreeShape;
use crate::compiler::Tiling;
use crate::path::{Cursor, Level, Place, Route, ViewPath};
use crate::runtime::{BoxId, Storage};
use crate::schema::PerTable;

/// When the paths of one box take about this much memory, they are all forgotten.
const MAX_BYTES: usize = 128 << 20;

#[derive(Default)]
pub(super) struct PathCache {
    resolved: Mutex<FxHashMap<PathKey, Arc<ResolvedPath>>>,
    bytes: AtomicUsize,
    pub live_rows: OnceLock<Arc<LiveRows>>,
    pub shape_copy: OnceLock<Storage>,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct PathKey {
    pub path: ViewPath,
    /// The argument of [`Router::enter_lists`](crate::path::Router::enter_lists).
    pub lists: usize,
}

impl PathCache {
    pub fn get(&self, key: &PathKey) -> Option<Arc<ResolvedPath>> {
        self.resolved.lock().get(key).cloned()
    }

    /// Keeps `new`, unless another thread was first, and gives the one that is kept.
    pub fn insert(&self, key: PathKey, new: ResolvedPath) -> Arc<ResolvedPath> {
        let mut resolved = self.resolved.lock();
        let bytes = (4 << 10) + 256 * key.path.len();
        if self.bytes.fetch_add(bytes, Ordering::Relaxed) > MAX_BYTES {
            resolved.clear();
            self.bytes.store(bytes, Ordering::Relaxed);
        }
        resolved.entry(key).or_insert(new.into()).clone()
    }

    /// Counts memory that a cached path has come to hold.
    pub fn add_bytes(&self, bytes: usize) {
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
    }
}

/// A path that has been checked against the shape of a box.
pub(crate) struct ResolvedPath {
    pub(super) path: ViewPath,
    pub(super) route: Route,
    /// Where the first level leads: the outermost list that it selects, or the one part.
    pub(super) head: Cursor,
    /// For a kernel's argument. None for the whole box.
    pub(super) binding: Option<ArgumentBinding>,
    /// What `head` counts in, if it is a list of a [`GatheredList`].
    pub(super) addresses: Option<Arc<Addresses>>,
    // The rest is found when a call first needs it.
    pub(super) leaves: OnceLock<SelectedLeaves>,
    pub(super) subtree: OnceLock<Arc<SubtreeShape>>,
    pub(super) row_ends: OnceLock<Arc<RowEnds>>,
    pub(super) flattened: OnceLock<Arc<GatheredList>>,
    pub(super) variants: Mutex<Option<KnownVariants>>,
}

/// A subtree's skeleton with the tags of its plain enums. See [`super::variants`].
pub(super) struct KnownVariants {
    /// The box's count of calls that may store variants, when these were read.
    pub stores: u64,
    pub rows: Arc<HostRows>,
}

impl ResolvedPath {
    /// How many lists deep the selected parts lie.
    pub(super) fn depth(&self) -> usize {
        self.route.levels.len() - 1
    }

    pub(super) fn last_level(&self) -> &Level {
        &self.route.levels[self.depth()]
    }

    /// What the innermost lists hold.
    pub(super) fn leaf(&self) -> &Place {
        &self.last_level().place
    }
}

/// The parts that a path selects, and the lists that its ranges group them in.
pub(super) struct SelectedLeaves {
    /// The lengths of the lists at each depth.
    pub lens: Vec<Vec<u32>>,
    pub selection: Arc<Selection>,
}

/// Where each of some ragged rows would end, were they laid end to end: `[2, 0, 3]` gives `[2, 2, 5]`.
pub(crate) struct RowEnds {
    /// The ends; the total; the base 2 logarithm of a block's elements; and the row in which each block starts.
    pub(super) storage: Storage,
    pub(super) words: u32,
    pub(super) rows: u32,
    pub(super) known_total: OnceLock<u32>,
    /// What the total would be if the rows were of average length, and if they held all that their table can.
    pub(super) likely_total: u32,
    pub(super) table_elements: u32,
    /// What faults know the rows by, if `select` picked them.
    pub(super) selected: Option<BoxId>,
    /// For a reduction whose threads take one element each, and for one whose threads may take more.
    pub(super) tiled: [OnceLock<TiledRows>; 2],
}

/// The shares of a reduction's threads.
#[derive(Clone)]
pub(super) struct TiledRows {
    pub tiling: Tiling,
    /// Those of one row.
    pub most_segments: u32,
    /// For ragged rows, with its words.
    pub table: Option<(Storage, u32)>,
}

impl TiledRows {
    pub fn results(&self) -> u32 {
        if self.table.is_some() { self.tiling.rows } else { 1 }
    }
}

/// The list that `select` or `flatten` makes: any elements of one type in a box, given by their addresses.
pub(super) struct GatheredList {
    pub addresses: Arc<Addresses>,
    /// Its registers, which count in those.
    pub slots: Cursor,
    /// The elements.
    pub place: Place,
    /// For the paths that start at it.
    pub paths: PathCache,
}

/// The rows of a box that its root leads to, as a set for each table.
pub(super) struct LiveRows {
    pub storage: Storage,
    /// The words of all the bits. As many again follow, for their ranks.
    pub words: u32,
    /// The addresses of each table's bits, and of their ranks.
    pub sets: PerTable<[u32; 2]>,
}

impl LiveRows {
    pub fn bound(&self) -> (&Storage, u32) {
        (&self.storage, 2 * self.words)
    }
}
