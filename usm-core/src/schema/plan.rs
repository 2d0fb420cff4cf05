//! The tables that hold a value of some type, and where the elements of each list go.
//!
//! There is one [`Table`] for each type of element. Within it, the elements of each list *field*
//! lie together in a [`Segment`], so that one field of every node is a contiguous range of rows:
//!
//! ```text
//! struct Layer { weights: Vec<f32>, biases: Vec<f32> }       a Vec<Layer>
//!
//! table of f32    | weights of layer 0, of layer 1, ..  | biases of layer 0, of layer 1, .. |
//!                   segment "[..].weights[..]"            segment "[..].biases[..]"
//! ```
//!
//! A plan depends only on the root type. It says nothing of how many rows a value has.

use super::{Niche, PerSegment, PerTable, SegmentId, TableId, Ty, TypeKind};
use crate::units::ByteOffset;

/// The tables and segments of every value of one root type.
#[derive(Debug)]
pub(crate) struct Plan {
    pub root: Ty,
    /// The root's table comes first, and the root is its first row.
    pub tables: PerTable<Table>,
    pub segments: PerSegment<Segment>,
    /// Whether some type in it contains itself, so that values can be of any depth.
    pub is_recursive: bool,
}

/// The rows of one type.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub ty: Ty,
    /// The size of a row.
    pub bytes: u32,
    /// Whether each word of the row has a column of its own. Otherwise whole rows lie side by side.
    pub columnar: bool,
}

/// The part of a table that holds the elements of one list field, or the pointees of one link
/// field.
#[derive(Debug)]
pub(crate) struct Segment {
    pub table: TableId,
    /// The layout of a whole row.
    pub layout: PartLayout,
    /// The path to the first list that uses it, for messages.
    pub label: String,
    /// In a [projection](super::projection), whether each column of the table is left out. A table of whole
    /// rows counts as one column.
    pub skipped_columns: Box<[bool]>,
}

/// A row of a segment, or a part of one: where it lies, and where its lists and links lead.
#[derive(Debug)]
pub struct PartLayout {
    /// The type, without wrappers.
    pub(crate) ty: Ty,
    /// Where it starts within the part that holds it.
    pub(crate) offset: ByteOffset,
    pub(crate) bytes: u32,
    /// Fields or variants, or the element of an array.
    pub(crate) parts: Box<[PartLayout]>,
    /// For a list or link, where its rows lie. It means nothing for other parts.
    pub(crate) segment: SegmentId,
    /// Whether other lists or links may lead to the same rows.
    pub(crate) shared: bool,
    /// Whether a raw pointer may point into it, so that a download must keep its shape.
    pub(crate) pinned: bool,
    pub(crate) niche: Option<Niche>,
    /// Whether a [projection](super::projection) leaves out this field, or all of this row.
    pub(crate) is_skipped: bool,
    /// Whether it is a struct of which a projection leaves nothing to count.
    pub(crate) skips_all_links: bool,
}

impl Plan {
    pub fn table_of(&self, ty: Ty) -> Option<TableId> {
        self.tables.position(|table| table.ty == ty)
    }

    /// Rounds up the row count of each table of narrow rows, so that the table fills whole words.
    pub fn padded(&self, rows: &PerTable<u64>) -> PerTable<u64> {
        let padded = |(&rows, table): (&u64, &Table)| match table.bytes % 4 {
            0 => rows,
            _ => rows.saturating_add(3) & !3,
        };
        rows.iter().zip(&self.tables).map(padded).collect()
    }

    /// The size of this many rows of each table.
    pub fn bytes_of(&self, rows: &PerTable<u64>) -> u64 {
        let bytes = |(rows, table): (&u64, &Table)| rows.saturating_mul(table.bytes.into());
        rows.iter().zip(&self.tables).map(bytes).fold(0, u64::saturating_add)
    }

    /// The layout of a table's rows, in one of its segments. All lead to the same tables.
    pub fn row_layout(&self, table: TableId) -> &PartLayout {
        let segment = self.segments.iter().find(|segment| segment.table == table);
        &segment.expect("a table is made for a segment").layout
    }

    /// The tables that a table's rows lead to, at any depth.
    pub fn tables_beneath(&self, table: TableId) -> Vec<TableId> {
        self.tables_led_to(self.row_layout(table))
    }

    /// The same for a part of a row.
    pub fn tables_led_to(&self, layout: &PartLayout) -> Vec<TableId> {
        let segments = self.segments_beneath(layout);
        let mut tables: Vec<_> = segments.into_iter().map(|id| self.segments[id].table).collect();
        tables.sort_unstable();
        tables.dedup();
        tables
    }

    /// The segment that a list or link leads to.
    #[inline]
    pub fn target(&self, layout: &PartLayout) -> &Segment {
        &self.segments[layout.segment]
    }

    /// The segments that the lists and links of a part lead to, at any depth.
    pub fn segments_beneath(&self, layout: &PartLayout) -> Vec<SegmentId> {
        let mut found = Vec::new();
        let mut layouts = vec![layout];
        while let Some(layout) = layouts.pop() {
            layouts.extend(&layout.parts);
            let has_rows = matches!(layout.ty.kind(), TypeKind::List(_) | TypeKind::Link(_));
            if has_rows && !found.contains(&layout.segment) {
                found.push(layout.segment);
                layouts.push(&self.target(layout).layout);
            }
        }
        found
    }
}

impl Segment {
    /// Whether an upload sends this column of its rows.
    pub fn sends(&self, column: usize) -> bool {
        self.skipped_columns.get(column) != Some(&true)
    }

    /// Whether its rows are the elements of lists, which have indices, rather than pointees of
    /// links.
    pub fn is_list(&self) -> bool {
        self.label.ends_with(']')
    }
}

impl PartLayout {
    /// For an enum or an option, where the word that holds its tag lies within it.
    #[inline]
    pub(crate) fn tag_offset(&self) -> ByteOffset {
        ByteOffset(self.niche.map_or(0, |niche| niche.word * 4))
    }

    /// The tag of an enum or an option, given the word at [`Self::tag_offset`].
    #[inline]
    pub(crate) fn tag(&self, word: u32) -> u32 {
        self.niche.map_or(word, |niche| niche.tag(word))
    }
}
