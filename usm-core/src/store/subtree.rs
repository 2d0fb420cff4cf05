//! The shape of what a view selects, with all that it links to, and where each row of that lies.
//!
//! `read` must build a value of its own out of rows that are scattered over a box. A [`SubtreeShape`] is
//! that value with its lengths and links filled in, renumbered from 0, and with its values missing. To
//! read is then to download the values, and to write is to upload them; neither moves a link.
//!
//! ```text
//! the box                                  view(at![nodes[1..3]]), a Vec<Node>
//! Node  0 [0, 2]  1 [2, 1]  2 [3, 2]       skeleton   Vec<Node> [0, 2]     Node [0, 1] [1, 2]
//! i32   10 11     20        30 31          groups     Node rows 1..3,      i32 rows 2..5
//! ```

use std::ops::Range;
use std::sync::Arc;

use super::host_rows::{HostRows, RowMatch};
use super::selection::{SelectedWords, Selection};
use crate::schema::{PerTable, TableId};
use crate::units::RowIndex;

pub(super) struct SubtreeShape {
    /// The structure, with zeros for values.
    pub skeleton: HostRows,
    /// The number of rows in each of the skeleton's tables.
    pub counts: PerTable<u64>,
    /// First the selected parts, and then the rows of each table that they lead to.
    pub groups: Vec<RowGroup>,
}

/// Adjacent rows of the skeleton, and the parts of the box that they stand for.
#[derive(Clone)]
pub(super) struct RowGroup {
    pub table: TableId,
    pub first: RowIndex,
    pub selection: Arc<Selection>,
}

impl RowGroup {
    /// The words that kernels cannot change.
    pub fn structure(&self) -> Vec<SelectedWords> {
        self.select(&self.selection.place.ty().row().structure)
    }

    /// All the other words.
    fn values(&self) -> Vec<SelectedWords> {
        self.select(&self.selection.place.ty().row().values())
    }

    /// The values that may be [tags](crate::schema::RowLayout::tags).
    fn tags(&self) -> Vec<SelectedWords> {
        self.select(&self.selection.place.ty().row().tags)
    }

    fn select(&self, words: &[Range<u64>]) -> Vec<SelectedWords> {
        words.iter().map(|words| SelectedWords::new(&self.selection, words)).collect()
    }

    pub fn row_bytes(&self) -> usize {
        self.selection.place.layout.bytes as usize
    }
}

/// Takes the words of `selected` off the front of `packed`, and puts them in their places in whole `rows`.
pub(super) fn unpack(selected: &[SelectedWords], packed: &mut &[u32], rows: &mut [u32]) {
    for selected in selected {
        let own = packed.split_off(..selected.packed_len() as usize).unwrap_or_default();
        let width = selected.width() as usize;
        let row_words = selected.selection.place.ty().row().words() as usize;
        if width == row_words {
            rows[..own.len()].copy_from_slice(own);
            continue;
        }
        for (row, words) in rows.chunks_exact_mut(row_words).zip(own.chunks_exact(width)) {
            row[selected.words.start as usize..][..width].copy_from_slice(words);
        }
    }
}

impl SubtreeShape {
    /// The table of a root list's elements.
    pub const ELEMENTS: TableId = TableId::from_raw_unchecked(1);

    /// About the memory that it takes beyond that of the view's own selection.
    pub fn size_in_bytes(&self) -> usize {
        let skeleton: usize = self.skeleton.tables.iter().map(|rows| 4 * rows.len()).sum();
        let groups = self.groups[1..].iter().map(|group| group.selection.size_in_bytes());
        skeleton + groups.sum::<usize>()
    }

    /// The words of the box that hold its values.
    pub fn values(&self) -> Vec<SelectedWords> {
        self.groups.iter().flat_map(RowGroup::values).collect()
    }

    /// Those of them that may be the tags of plain enums.
    pub fn tags(&self) -> Vec<SelectedWords> {
        self.groups.iter().flat_map(RowGroup::tags).collect()
    }

    /// The values, in an order that depends on the skeleton alone, and not on which rows the path
    /// selected and which their links led to. Two equal skeletons then pack their values alike.
    pub fn values_by_table(&self) -> Vec<SelectedWords> {
        let mut values = Vec::new();
        for group in &self.groups {
            values.extend(group.values().into_iter().map(|selected| (group.table, selected)));
        }
        values.sort_by_key(|(table, selected)| (*table, selected.words.start));
        values.into_iter().map(|(_, selected)| selected).collect()
    }

    /// The root's row, if the value is one list whose elements have no lengths or links. Its packed
    /// values are then the table [`ELEMENTS`](Self::ELEMENTS), as they are.
    pub fn as_flat_list(&self) -> Option<[u32; 2]> {
        let selected = &self.groups[0];
        let is_flat = selected.table == Self::ELEMENTS
            && selected.selection.place.ty().row().structure.is_empty();
        self.skeleton.tables[TableId::ROOT].as_slice().try_into().ok().filter(|_| is_flat)
    }

    /// The whole value, given its packed [`values`](Self::values).
    pub fn with_values(&self, packed: &[u32]) -> HostRows {
        self.with_words(RowGroup::values, packed)
    }

    /// The skeleton with its variants, given its packed [`tags`](Self::tags).
    pub fn with_tags(&self, packed: &[u32]) -> HostRows {
        self.with_words(RowGroup::tags, packed)
    }

    fn with_words(
        &self,
        words: fn(&RowGroup) -> Vec<SelectedWords>,
        mut packed: &[u32],
    ) -> HostRows {
        let mut rows = self.skeleton.clone();
        for group in &self.groups {
            let words = words(group);
            if words.is_empty() {
                continue;
            }
            let table = &mut rows.tables[group.table];
            table.resize((self.counts[group.table] as usize * group.row_bytes()).div_ceil(4), 0);
            let start = group.first.index() * group.row_bytes() / 4;
            unpack(&words, &mut packed, &mut table[start..]);
        }
        rows
    }

    /// The packed [`values`](Self::values) that would make this equal to `source`.
    pub fn pack(&self, source: &HostRows, matches: &PerTable<Vec<RowMatch>>) -> Vec<u32> {
        let mut packed = Vec::new();
        for group in &self.groups {
            let rows: &[u8] = bytemuck::cast_slice(&source.tables[group.table]);
            let row_bytes = group.row_bytes();
            let own_rows = group.first..group.first + group.selection.count;
            let matches = matches[group.table].iter().filter(|one| own_rows.contains(&one.target));
            for selected in group.values() {
                let start = packed.len();
                packed.resize(start + selected.packed_len() as usize, 0);
                let packed: &mut [u8] = bytemuck::cast_slice_mut(&mut packed[start..]);
                let bytes = selected.bytes() as usize;
                let offset = 4 * selected.words.start as usize;
                for &RowMatch { target, source, len } in matches.clone() {
                    let from = &rows[source.index() * row_bytes..][..len as usize * row_bytes];
                    let to = &mut packed[(target - group.first) as usize * bytes..];
                    if bytes == row_bytes {
                        to[..from.len()].copy_from_slice(from);
                        continue;
                    }
                    for (to, row) in to.chunks_exact_mut(bytes).zip(from.chunks_exact(row_bytes)) {
                        to.copy_from_slice(&row[offset..][..bytes]);
                    }
                }
            }
        }
        packed
    }
}
