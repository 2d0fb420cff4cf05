//! Plans that leave out what a kernel does not need.
//!
//! A kernel that sets `node.total` from `node.weight` needs two columns of a graph, and none of its lists.
//! A *projection* of a plan has the same tables and layouts, but marks the other fields as skipped. An
//! upload neither walks nor sends those, and a write-back leaves them as they are.
//!
//! A write-back can skip a field only where it updates values in place. It may rebuild a map, a cell's
//! contents or a converted field, so those count as wholly written if any of them is. And it may give an `Rc` a
//! new allocation, which every pointer to the old one must get too, so then nothing is skipped.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    PartLayout, PerSegment, Plan, RecordKind, Segment, SegmentId, Ty, TypeFlags, TypeKind,
};
use crate::units::ByteOffset;

/// Some bytes of every row of a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Column {
    pub segment: SegmentId,
    pub start: ByteOffset,
    pub end: ByteOffset,
}

impl Column {
    pub fn whole_rows(plan: &Plan, segment: SegmentId) -> Self {
        let end = ByteOffset(plan.segments[segment].layout.bytes);
        Self { segment, start: ByteOffset::ZERO, end }
    }
}

/// A part of the rows of a segment.
#[derive(Clone, Copy)]
struct LayoutPart<'a> {
    layout: &'a PartLayout,
    /// With its wrappers.
    ty: Ty,
    /// Where it may lie. Within an array, that is the whole array.
    column: Column,
    in_array: bool,
}

impl<'a> LayoutPart<'a> {
    fn row(plan: &'a Plan, segment: SegmentId) -> Self {
        let Segment { layout, table, .. } = &plan.segments[segment];
        let column = Column::whole_rows(plan, segment);
        Self { layout, ty: plan.tables[*table].ty, column, in_array: false }
    }

    fn parts(self) -> impl Iterator<Item = Self> {
        let in_array = self.in_array || matches!(self.layout.ty.kind(), TypeKind::Array(..));
        self.layout.parts.iter().zip(self.layout.ty.parts()).map(move |(layout, ty)| {
            let start = self.column.start + layout.offset.0;
            let own = Column { start, end: start + layout.bytes, ..self.column };
            Self { layout, ty, column: if in_array { self.column } else { own }, in_array }
        })
    }

    /// The segment that it leads to, if it is a list or a link.
    fn target(self) -> Option<SegmentId> {
        matches!(self.layout.ty.kind(), TypeKind::List(_) | TypeKind::Link(_))
            .then_some(self.layout.segment)
    }

    fn record_kind(self) -> Option<RecordKind> {
        let TypeKind::Record(record) = self.layout.ty.kind() else { return None };
        Some(record.kind)
    }

    /// Whether its parts are fields that the passes over a value can skip one by one.
    fn has_fields(self) -> bool {
        matches!(self.record_kind(), Some(RecordKind::Struct | RecordKind::Variant))
    }

    fn may_be_rebuilt(self) -> bool {
        let mut wrappers = std::iter::successors(Some(self.ty), |ty| match ty.kind() {
            TypeKind::Wrap { inner } => Some(*inner),
            _ => None,
        });
        let flags =
            TypeFlags::SHARED | TypeFlags::CONVERTED | TypeFlags::MUTABLE | TypeFlags::REBUILT;
        wrappers.any(|ty| ty.is(flags))
    }
}

/// The columns that a projection keeps.
struct KeptColumns<'a> {
    plan: &'a Plan,
    columns: BTreeSet<Column>,
}

impl<'a> KeptColumns<'a> {
    fn of(&self, segment: SegmentId) -> impl Iterator<Item = &Column> {
        let first = Column { segment, start: ByteOffset::ZERO, end: ByteOffset::ZERO };
        self.columns.range(first..).take_while(move |column| column.segment == segment)
    }

    fn overlaps(&self, Column { segment, start, end }: Column) -> bool {
        self.of(segment).any(|column| column.start < end && start < column.end)
    }

    /// Adds to columns that may be written all that a write-back of them reads. `None` if that is everything.
    fn add_what_write_back_reads(&mut self) -> Option<()> {
        loop {
            let count = self.columns.len();
            for segment in self.plan.segments.indices().rev() {
                self.add_links_to_kept(LayoutPart::row(self.plan, segment));
            }
            let mut seen = FxHashSet::from_iter([SegmentId::ROOT]);
            let mut parts = vec![LayoutPart::row(self.plan, SegmentId::ROOT)];
            while let Some(part) = parts.pop() {
                if part.may_be_rebuilt() {
                    (!part.ty.reaches(TypeFlags::SHARED)).then_some(())?;
                    let beneath = self.plan.segments_beneath(part.layout).into_iter();
                    self.columns.extend(beneath.map(|id| Column::whole_rows(self.plan, id)));
                    self.columns.insert(part.column);
                } else if part.has_fields() {
                    parts.extend(part.parts().filter(|field| self.overlaps(field.column)));
                } else if part.layout.parts.is_empty() {
                    self.columns.insert(part.column);
                    let target = part.target().filter(|&target| seen.insert(target));
                    parts.extend(target.map(|target| LayoutPart::row(self.plan, target)));
                } else {
                    if part.record_kind().is_some() {
                        let start = part.column.start + part.layout.tag_offset().0;
                        let tag = Column { start, end: start + 4, ..part.column };
                        self.columns.insert(if part.in_array { part.column } else { tag });
                    }
                    parts.extend(part.parts());
                }
            }
            if self.columns.len() == count {
                return Some(());
            }
        }
    }

    fn add_links_to_kept(&mut self, part: LayoutPart<'a>) {
        if part.target().is_some_and(|target| self.of(target).next().is_some()) {
            self.columns.insert(part.column);
        }
        part.parts().for_each(|part| self.add_links_to_kept(part));
    }

    /// A copy of the part's layout, with its skipped fields marked.
    fn layout(&self, part: LayoutPart<'a>) -> PartLayout {
        let inner = |inner: LayoutPart<'a>| PartLayout {
            is_skipped: part.has_fields() && !self.overlaps(inner.column),
            ..self.layout(inner)
        };
        let parts: Box<[PartLayout]> = part.parts().map(inner).collect();
        let needs_no_count = |(layout, field): (&PartLayout, LayoutPart<'_>)| {
            layout.is_skipped
                || layout.skips_all_links
                || !field.ty.reaches(TypeFlags::LINKED | TypeFlags::MUTABLE)
        };
        let skips_all_links = part.record_kind() == Some(RecordKind::Struct)
            && !part.may_be_rebuilt()
            && parts.iter().zip(part.parts()).all(needs_no_count);
        PartLayout { parts, skips_all_links, ..*part.layout }
    }

    fn segment(&self, id: SegmentId) -> Segment {
        let Segment { table, ref label, .. } = self.plan.segments[id];
        let row = LayoutPart::row(self.plan, id);
        let is_unused = |bytes: Range<u32>| {
            !self.overlaps(Column {
                segment: id,
                start: ByteOffset(bytes.start),
                end: ByteOffset(bytes.end),
            })
        };
        let bytes = row.layout.bytes;
        let skipped_columns = if self.plan.tables[table].columnar {
            (0..bytes).step_by(4).map(|byte| is_unused(byte..byte + 4)).collect()
        } else {
            [is_unused(0..bytes)].into()
        };
        let layout = PartLayout { is_skipped: is_unused(0..bytes), ..self.layout(row) };
        Segment { table, layout, label: label.clone(), skipped_columns }
    }
}

impl Plan {
    /// The projection that keeps the columns that are `read`, and all that a write-back of those that are
    /// `written` reads.
    pub fn projected(&'static self, read: &[Column], written: &[Column]) -> &'static Self {
        type ProjectionKey = (Ty, Vec<Column>, Vec<Column>);
        static PLANS: LazyLock<RwLock<FxHashMap<ProjectionKey, &'static Plan>>> =
            LazyLock::new(RwLock::default);
        let key = (self.root, read.to_vec(), written.to_vec());
        if let Some(plan) = PLANS.read().get(&key) {
            return plan;
        }
        let whole = self.root.plan().unwrap_or(self);
        let projected = whole.project(read, written);
        let leak = || projected.map_or(whole, |plan| &*Box::leak(Box::new(plan)));
        PLANS.write().entry(key).or_insert_with(leak)
    }

    fn project(&self, read: &[Column], written: &[Column]) -> Option<Self> {
        // A raw pointer may lead into a list that another field holds.
        if self.root.reaches(TypeFlags::RAW) {
            return None;
        }
        let mut kept = KeptColumns { plan: self, columns: BTreeSet::new() };
        if !written.is_empty() {
            kept.columns.extend(written);
            kept.add_what_write_back_reads()?;
        }
        kept.columns.extend(read);
        let segments: PerSegment<_> = self.segments.indices().map(|id| kept.segment(id)).collect();
        Some(Self { tables: self.tables.clone(), segments, ..*self })
    }
}
