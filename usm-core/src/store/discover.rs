//! Following the links of selected parts, to find their [`SubtreeShape`].
//!
//! The search is breadth-first, so that it takes one round trip for each level of depth and not for each
//! link. A round gets the lengths and links of all the rows that the round before it found, and points each
//! link at the next free rows of the skeleton.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::host_rows::HostRows;
use super::path_cache::{ResolvedPath, SelectedLeaves};
use super::resolver::Resolver;
use super::selection::Selection;
use super::subtree::{RowGroup, SubtreeShape, unpack};
use crate::Result;
use crate::host::{PartResult, RowVisitor, visit_row};
use crate::schema::{
    PartLayout, PerTable, Plan, RowRange, SegmentId, TableId, Tables, TypeFlags, TypeKind,
};
use crate::units::{ByteOffset, RowIndex};

/// What to do at a link whose rows other links may lead to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SharedRows {
    Follow,
    Skip,
}

/// The rows that only one part leads to.
pub(super) struct OwnedRows {
    pub rows: Vec<RowRange>,
    /// Whether it leads to shared rows too.
    pub has_shared: bool,
}

impl<'a> Resolver<'a> {
    /// The shape of what a path selects, as a value of the root type of `plan`.
    pub async fn subtree(
        &mut self,
        resolved: &ResolvedPath,
        plan: &'static Plan,
    ) -> Result<Arc<SubtreeShape>> {
        if let Some(subtree) = resolved.subtree.get() {
            return Ok(subtree.clone());
        }
        let leaves = self.leaves(resolved).await?;
        let has_links = leaves.selection.place.ty().reaches(TypeFlags::LINKED);
        if has_links && resolved.addresses.as_ref().is_some_and(|it| it.are_arbitrary) {
            // An element that is missing has no links to follow.
            let checked = self.check_bounds(&leaves.selection).await?;
            checked.map_err(|error| self.path_error(&resolved.path, 1, error))?;
        }
        let subtree = self.search(leaves, plan, SharedRows::Follow).await?.finish()?;
        self.paths.add_bytes(subtree.size_in_bytes());
        Ok(resolved.subtree.get_or_init(|| subtree.into()).clone())
    }

    /// The rows that one `part`, of the root type of `plan`, owns.
    pub async fn owned_rows(&mut self, part: Selection, plan: &'static Plan) -> Result<OwnedRows> {
        let leaves = SelectedLeaves { lens: Vec::new(), selection: part.into() };
        let search = self.search(&leaves, plan, SharedRows::Skip).await?;
        let mut rows: Vec<_> = search.found.into_iter().flat_map(|found| found.rows).collect();
        rows.dedup_by(|next, last| {
            let is_adjacent = next.table == last.table && next.first == last.end();
            if is_adjacent {
                last.len += next.len;
            }
            is_adjacent
        });
        Ok(OwnedRows { rows, has_shared: search.has_skipped })
    }

    async fn search(
        &mut self,
        leaves: &SelectedLeaves,
        plan: &'static Plan,
        shared: SharedRows,
    ) -> Result<SubtreeSearch<'a>> {
        let mut search = SubtreeSearch::new(self.tables, leaves, plan, shared);
        let mut round = search.shape.groups.clone();
        while !round.is_empty() {
            let structure: Vec<_> = round.iter().flat_map(RowGroup::structure).collect();
            let words = self.words(&structure).await?;
            let mut rest = &words[..];
            for group in &round {
                search.add_rows(group, &mut rest)?;
            }
            round = search.next_round()?;
        }
        Ok(search)
    }
}

/// The rows of the box that have been found for one table of the skeleton, in the skeleton's order.
struct FoundRows {
    /// One of the box's segments that has rows of this type.
    segment: SegmentId,
    /// The skeleton's row for the first of them.
    first: RowIndex,
    rows: Vec<RowRange>,
    /// How many of `rows` have had their own links followed.
    searched: usize,
}

struct SubtreeSearch<'a> {
    /// The box's.
    tables: &'a Tables,
    shape: SubtreeShape,
    found: PerTable<FoundRows>,
    /// The skeleton's row for the shared rows that have been met.
    seen: FxHashMap<RowRange, RowIndex>,
    shared: SharedRows,
    has_skipped: bool,
}

impl<'a> SubtreeSearch<'a> {
    fn new(
        tables: &'a Tables,
        leaves: &SelectedLeaves,
        plan: &'static Plan,
        shared: SharedRows,
    ) -> Self {
        let mut skeleton = HostRows::empty(plan);
        let mut counts: PerTable<u64> = plan.tables.iter().map(|_| 0).collect();
        counts[TableId::ROOT] = 1;
        // Each range of the path stands for lists that the box does not have.
        let mut table = TableId::ROOT;
        for lens in &leaves.lens {
            let elements = plan.table_of(plan.tables[table].ty.bare().parts()[0]).unwrap_or(table);
            for &len in lens {
                skeleton.tables[table].extend([counts[elements] as u32, len]);
                counts[elements] += u64::from(len);
            }
            table = elements;
        }
        let selected =
            RowGroup { table, first: RowIndex::ZERO, selection: leaves.selection.clone() };
        let nothing = |_| FoundRows {
            segment: SegmentId::ROOT,
            first: RowIndex::ZERO,
            rows: Vec::new(),
            searched: 0,
        };
        // A cycle that comes back to the selected row must lead to the skeleton's root.
        let root =
            only_row(tables, leaves).filter(|row| tables.plan.tables[row.table].ty == plan.root);
        Self {
            tables,
            shape: SubtreeShape { skeleton, counts, groups: vec![selected] },
            found: plan.tables.iter().map(nothing).collect(),
            seen: root.map(|row| (row, RowIndex::ZERO)).into_iter().collect(),
            shared,
            has_skipped: false,
        }
    }

    /// Adds a group's rows to the skeleton, taking their lengths and links off the front of `packed`.
    fn add_rows(&mut self, group: &RowGroup, packed: &mut &[u32]) -> Result<()> {
        let place = &group.selection.place;
        if !LinkRenumberer::enters(place.layout) {
            return Ok(());
        }
        let row_words = group.row_bytes() / 4;
        let mut rows = vec![0; group.selection.count as usize * row_words];
        unpack(&group.structure(), packed, &mut rows);
        for (n, row) in rows.chunks_exact_mut(row_words).enumerate() {
            visit_row(&mut LinkRenumberer { search: self, row }, place.layout)
                .map_err(|error| error.at_row(&place.plan.segments[place.segment], n))?;
        }
        self.shape.skeleton.tables[group.table].append(&mut rows);
        Ok(())
    }

    /// The skeleton's first row for the `rows` that the link or list at `layout` leads to.
    fn renumber(&mut self, layout: &PartLayout, rows: RowRange) -> RowIndex {
        if rows.len == 0 {
            return RowIndex::ZERO;
        }
        if layout.shared && self.shared == SharedRows::Skip {
            self.has_skipped = true;
            return RowIndex::ZERO;
        }
        let ty = self.tables.plan.tables[rows.table].ty;
        let table = self.shape.skeleton.plan.table_of(ty).unwrap_or(TableId::ROOT);
        let next = RowIndex(self.shape.counts[table] as u32);
        if layout.shared {
            if let Some(&first) = self.seen.get(&rows) {
                return first;
            }
            self.seen.insert(rows, next);
        }
        let found = &mut self.found[table];
        if found.rows.is_empty() {
            found.segment = layout.segment;
            found.first = next;
        }
        found.rows.push(rows);
        self.shape.counts[table] += u64::from(rows.len);
        next
    }

    /// The rows that have been found and not yet searched.
    fn next_round(&mut self) -> Result<Vec<RowGroup>> {
        let groups = self.groups(|found| &found.rows[found.searched..])?;
        self.found.iter_mut().for_each(|found| found.searched = found.rows.len());
        Ok(groups)
    }

    fn finish(mut self) -> Result<SubtreeShape> {
        let groups = self.groups(|found| &found.rows)?;
        self.shape.groups.extend(groups);
        Ok(self.shape)
    }

    /// A group for each table, of the rows that `choose` gives.
    fn groups(&self, choose: impl Fn(&FoundRows) -> &[RowRange]) -> Result<Vec<RowGroup>> {
        let mut groups = Vec::new();
        for (table, found) in self.found.iter_enumerated() {
            let rows = choose(found);
            if !rows.is_empty() {
                let selection = Selection::of_rows(self.tables, found.segment, rows)?.into();
                groups.push(RowGroup { table, first: found.first, selection });
            }
        }
        Ok(groups)
    }
}

/// The row that is selected, if just one whole row is.
fn only_row(tables: &Tables, leaves: &SelectedLeaves) -> Option<RowRange> {
    let Selection { place, lists, .. } = &*leaves.selection;
    if !leaves.lens.is_empty() || !place.is_row {
        return None;
    }
    let table = place.table_id();
    let region = tables.regions[table];
    let first = (lists[0].at - region.base).checked_div(region.stride())?;
    Some(RowRange { table, first: RowIndex(first), len: 1 })
}

/// Points the links of one row at rows of the skeleton.
struct LinkRenumberer<'s, 'a> {
    search: &'s mut SubtreeSearch<'a>,
    row: &'s mut [u32],
}

impl RowVisitor for LinkRenumberer<'_, '_> {
    fn enters(layout: &PartLayout) -> bool {
        !layout.ty.row().structure.is_empty()
    }

    fn tag(&mut self, layout: &PartLayout, at: ByteOffset) -> PartResult<u32> {
        Ok(layout.tag(self.row[(at + layout.tag_offset().0).word() as usize]))
    }

    fn link(&mut self, layout: &PartLayout, at: ByteOffset) -> PartResult {
        let words = &mut self.row[at.word() as usize..];
        let rows = RowRange {
            table: self.search.tables.plan.target(layout).table,
            first: RowIndex(words[0]),
            len: if let TypeKind::List(_) = layout.ty.kind() { words[1] } else { 1 },
        };
        words[0] = self.search.renumber(layout, rows).0;
        Ok(())
    }
}
