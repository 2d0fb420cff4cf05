//! Checking a path against the shape of a box, and finding the parts that it selects.
//!
//! A route is followed one level at a time. The first level gives one list. Each later one is applied to
//! all the elements of all the lists so far, and gives a list for each:
//!
//! ```text
//! at![rows[0..2][1..]]      level 0    one list, of 2 rows
//!                           level 1    a list for each of those rows
//!                           level 2    the numbers of both lists
//! ```
//!
//! Resolving goes only as deep as the last level that can fail, and that one is only checked.

use std::sync::{Arc, OnceLock};

use super::binding::ArgumentBinding;
use super::path_cache::{PathKey, ResolvedPath, SelectedLeaves};
use super::resolver::{OutOfBounds, Resolver};
use super::selection::Selection;
use crate::path::{Cursor, Route, Router, Stop, ViewPath};
use crate::schema::{TableId, TypeFlags};
use crate::{Error, Result};

impl Resolver<'_> {
    /// Checks a path, and the paths of the views that it is a view of.
    pub async fn resolve(&mut self, path: &ViewPath) -> Result<Arc<ResolvedPath>> {
        self.resolve_key(PathKey { path: path.clone(), lists: 0 }).await
    }

    /// The same, going on into the lists that the path ends on, until it is `lists` deep or only numbers
    /// are left.
    pub async fn resolve_lists(
        &mut self,
        path: &ViewPath,
        lists: usize,
    ) -> Result<Arc<ResolvedPath>> {
        let resolved = self.resolve(path).await?;
        if resolved.depth() >= lists || !resolved.leaf().ty().reaches(TypeFlags::LINKED) {
            return Ok(resolved);
        }
        self.resolve_key(PathKey { path: path.clone(), lists }).await
    }

    async fn resolve_key(&mut self, key: PathKey) -> Result<Arc<ResolvedPath>> {
        if let Some(resolved) = self.paths.get(&key) {
            return Ok(resolved);
        }
        // Boxed, so that the future is small in the usual case, which is on the way of every `run`.
        Box::pin(self.resolve_new(key)).await
    }

    async fn resolve_new(&mut self, key: PathKey) -> Result<Arc<ResolvedPath>> {
        for path in key.path.earlier_views_to_check() {
            let earlier = PathKey { path, lists: 0 };
            if self.paths.get(&earlier).is_none() {
                let resolved = self.check_path(&earlier).await?;
                self.paths.insert(earlier, resolved);
            }
        }
        let resolved = self.check_path(&key).await?;
        Ok(self.paths.insert(key, resolved))
    }

    /// The route of a path as it is written; or, with `lists`, [going further](Router::enter_lists).
    pub fn route(&self, path: &ViewPath, lists: Option<usize>) -> Route {
        let has_uniform_rows = |table: TableId| self.shape.uniform_rows.of_table(table).is_some();
        let gathered = self.gathered.map(|list| (&list.place, list.addresses.are_arbitrary));
        let router = Router::new(self.tables, &has_uniform_rows, path, gathered);
        match lists {
            Some(lists) => router.enter_lists(lists).finish(),
            None => router.finish(),
        }
    }

    async fn check_path(&mut self, key: &PathKey) -> Result<ResolvedPath> {
        let path = &key.path;
        let route = self.route(path, Some(key.lists));
        let head = self.head(path, &route).await?;
        let resolved = ResolvedPath {
            path: path.clone(),
            binding: (!path.is_empty()).then(|| ArgumentBinding::of_view(&route, head)),
            addresses: self
                .gathered
                .filter(|_| route.gathers_elements)
                .map(|list| list.addresses.clone()),
            route,
            head,
            flattened: OnceLock::new(),
            leaves: OnceLock::new(),
            subtree: OnceLock::new(),
            row_ends: OnceLock::new(),
            variants: None.into(),
        };
        if let Some(level @ 1..) = resolved.route.levels.iter().rposition(|level| level.can_fail) {
            let selection = self.select_level(&resolved, level, &mut Vec::new()).await?;
            let checked = self.check_bounds(&selection).await?;
            checked.map_err(|error| self.path_error(path, level, error))?;
        }
        Ok(resolved)
    }

    /// Where the first level of a route leads.
    pub async fn head(&mut self, path: &ViewPath, route: &Route) -> Result<Cursor> {
        let level = &route.levels[0];
        let mut start = Selection::one(Cursor::default(), &level.place, level.pitch);
        if let Some(list) = self.gathered {
            let slots = list
                .slots
                .follow(route.slot_steps.iter().map(|it| it.step), |_| None)
                .map_err(|stop| {
                    let Stop::OutOfBounds { position, len } = stop else {
                        unreachable!("these steps load nothing")
                    };
                    path.error(self.tables.plan.root, route.slot_steps[position].error_for(len))
                })?;
            if route.gathers_elements {
                return Ok(slots);
            }
            start = Selection::gathered(Cursor { len: 1, ..slots }, &list.addresses, level);
        }
        let cursors = self.cursors(&start.then(level)).await?;
        Ok(cursors.map_err(|error| self.path_error(path, 0, error))?[0])
    }

    pub fn path_error(&self, path: &ViewPath, level: usize, error: OutOfBounds) -> Error {
        let OutOfBounds { element, mut problem } = error;
        if level > 0 {
            problem +=
                &format!(", at position {element} among the rows that the path goes through");
        }
        path.error(self.tables.plan.root, problem)
    }

    /// The elements that level `depth` starts from, with its steps. `lens` gets the lengths of the lists
    /// on the way.
    pub async fn select_level(
        &mut self,
        resolved: &ResolvedPath,
        depth: usize,
        lens: &mut Vec<Vec<u32>>,
    ) -> Result<Selection> {
        let levels = &resolved.route.levels;
        let mut selection = Selection::one(resolved.head, &levels[0].place, levels[0].pitch);
        for above in 0..depth {
            let lists = if above == 0 {
                vec![resolved.head]
            } else {
                let cursors = self.cursors(&selection).await?;
                cursors.map_err(|error| self.path_error(&resolved.path, above, error))?
            };
            lens.push(lists.iter().map(|list| list.len).collect());
            let elements = match resolved.addresses.as_ref().filter(|_| above == 0) {
                Some(addresses) => Selection::gathered(resolved.head, addresses, &levels[0]),
                None => Selection::of_lists(lists, &levels[above])?,
            };
            selection = elements.then(&levels[above + 1]);
        }
        Ok(selection)
    }

    /// The parts that a path selects.
    pub async fn leaves<'r>(&mut self, resolved: &'r ResolvedPath) -> Result<&'r SelectedLeaves> {
        if let Some(leaves) = resolved.leaves.get() {
            return Ok(leaves);
        }
        let mut lens = Vec::new();
        let selection = self.select_level(resolved, resolved.depth(), &mut lens).await?;
        let selection = Arc::new(selection.simplified(|address| self.word(address)));
        let len_bytes: usize = lens.iter().map(|lens| 4 * lens.len()).sum();
        self.paths.add_bytes(len_bytes + selection.size_in_bytes());
        Ok(resolved.leaves.get_or_init(|| SelectedLeaves { lens, selection }))
    }
}
