//! Checking a path against the shape of a box, once, and keeping what that finds.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::outline::Outline;
use super::ragged::Ends;
use super::route::{Level, Route, Router, Spot};
use super::selection::Selection;
use super::structure::{Misfit, Structure};
use super::trail::Trail;
use crate::Result;
use crate::device::Entrance;
use crate::schema::{Plan, Traits};

/// About the most bytes that are spent on the paths of one box. Past that they are all forgotten.
const KEPT_BYTES: usize = 128 << 20;

/// Asks for a route that goes into every list.
pub(super) const ALL_LISTS: usize = usize::MAX;

/// The paths that have been used on one shape, each with the lists that it was asked to go into.
#[derive(Default)]
pub(crate) struct Paths {
    resolved: Mutex<FxHashMap<(Trail, usize), Arc<Resolved>>>,
    bytes: AtomicUsize,
}

impl Paths {
    pub(super) fn charge(&self, bytes: usize) {
        self.bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    fn keep(&self, key: (Trail, usize), new: Resolved) -> Arc<Resolved> {
        let mut resolved = self.resolved.lock();
        let bytes = key.0.resolved_bytes();
        if self.bytes.fetch_add(bytes, Ordering::Relaxed) > KEPT_BYTES {
            resolved.clear();
            self.bytes.store(bytes, Ordering::Relaxed);
        }
        resolved.entry(key).or_insert(new.into()).clone()
    }
}

/// A path that fits.
pub(crate) struct Resolved {
    pub(super) trail: Trail,
    pub(super) route: Route,
    /// The outermost list, or the one place, that it selects.
    pub(super) head: Cursor,
    /// None for the whole box.
    pub entrance: Option<Entrance>,
    selected: OnceLock<Selected>,
    outline: OnceLock<Arc<Outline>>,
    pub(super) ends: OnceLock<Arc<Ends>>,
}

pub(super) struct Selected {
    /// The lengths of the lists at each depth.
    pub lens: Vec<Vec<u32>>,
    /// What the innermost of them hold.
    pub leaves: Arc<Selection>,
}

impl Resolved {
    pub(super) fn lists(&self) -> usize {
        self.route.levels.len() - 1
    }

    pub(super) fn leaf(&self) -> &Spot {
        &self.route.levels[self.lists()].spot
    }
}

/// `OnceLock::get_or_init`, for work that can fail and that must hold no lock.
pub(super) fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| make().map(|made| cell.get_or_init(|| made)), Ok)
}

impl Structure<'_> {
    /// Checks a path, and the paths of the views that it is a view of. See [`Router::open`] for `lists`.
    pub fn resolve(&self, trail: &Trail, lists: usize) -> Result<Arc<Resolved>> {
        let natural = self.resolve_as(trail, 0)?;
        match natural.lists() >= lists || !natural.leaf().ty().reaches(Traits::LINKED) {
            true => Ok(natural),
            false => self.resolve_as(trail, lists),
        }
    }

    fn resolve_as(&self, trail: &Trail, lists: usize) -> Result<Arc<Resolved>> {
        let find = |key: &(Trail, usize)| self.paths.resolved.lock().get(key).cloned();
        let key = (trail.clone(), lists);
        if let Some(resolved) = find(&key) {
            return Ok(resolved);
        }
        let earlier = trail.earlier_with_inner_steps().map(|trail| (trail, 0));
        for key in earlier.filter(|key| find(key).is_none()) {
            let resolved = self.check_path(&key.0, 0)?;
            self.paths.keep(key, resolved);
        }
        Ok(self.paths.keep(key, self.check_path(trail, lists)?))
    }

    fn check_path(&self, trail: &Trail, lists: usize) -> Result<Resolved> {
        let route = Router::new(self.tables, self.known, &trail.legs()).open(lists).finish();
        let head = self.head(trail, &route)?;
        let resolved = Resolved {
            trail: trail.clone(),
            entrance: (!trail.is_empty())
                .then(|| super::entrance::of(self.tables.plan, &route, head)),
            route,
            head,
            selected: OnceLock::new(),
            outline: OnceLock::new(),
            ends: OnceLock::new(),
        };
        if let Some(last @ 1..) = resolved.route.levels.iter().rposition(|level| level.can_fail) {
            let selection = self.descend(&resolved, last, &mut Vec::new())?;
            self.check(&selection)?.map_err(|misfit| self.misfit(trail, last, misfit))?;
        }
        Ok(resolved)
    }

    /// Where the first level of a route leads.
    pub(super) fn head(&self, trail: &Trail, route: &Route) -> Result<Cursor> {
        let Level { ops, spot, .. } = &route.levels[0];
        let root = Selection::one(Cursor::default(), spot.clone()).then(ops, spot);
        Ok(self.cursors(&root)?.map_err(|misfit| self.misfit(trail, 0, misfit))?[0])
    }

    fn misfit(&self, trail: &Trail, level: usize, (element, problem): Misfit) -> crate::Error {
        let place = format!(", at position {element} among the rows that the path goes through");
        trail.error(self.tables.plan.root, problem + if level > 0 { &place } else { "" })
    }

    /// The elements that level `depth` starts from, with its operations. `lens` gets those on the way.
    pub(super) fn descend(
        &self,
        resolved: &Resolved,
        depth: usize,
        lens: &mut Vec<Vec<u32>>,
    ) -> Result<Selection> {
        let levels = &resolved.route.levels;
        let mut selection = Selection::one(resolved.head, levels[0].spot.clone());
        for (above, level) in levels[..=depth].windows(2).map(|pair| (&pair[0], &pair[1])) {
            let lists = match lens.len() {
                0 => vec![resolved.head],
                n => self
                    .cursors(&selection)?
                    .map_err(|misfit| self.misfit(&resolved.trail, n, misfit))?,
            };
            lens.push(lists.iter().map(|list| list.len).collect());
            let spacing = above.spacing.unwrap_or_default();
            selection =
                Selection::new(lists, spacing, above.spot.clone())?.then(&level.ops, &level.spot);
        }
        Ok(selection)
    }

    pub(super) fn selected<'r>(&self, resolved: &'r Resolved) -> Result<&'r Selected> {
        once(&resolved.selected, || {
            let mut lens = Vec::new();
            let leaves = self.descend(resolved, resolved.lists(), &mut lens)?;
            let leaves = Arc::new(leaves.simplified(|address| self.word(address)));
            self.paths
                .charge(4 * lens.iter().map(Vec::len).sum::<usize>() + 28 * leaves.lists.len());
            Ok(Selected { lens, leaves })
        })
    }

    /// The shape of what a path selects, as a value of the root of `plan`.
    pub(super) fn outline<'r>(
        &self,
        resolved: &'r Resolved,
        plan: &'static Plan,
    ) -> Result<&'r Arc<Outline>> {
        once(&resolved.outline, || {
            let outline = Outline::of(self, self.selected(resolved)?, plan, true)?;
            self.paths.charge(outline.bytes());
            Ok(outline.into())
        })
    }
}
