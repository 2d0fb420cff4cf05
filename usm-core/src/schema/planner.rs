//! Works out the [`Plan`] of a root type, by walking the type from its root.
//!
//! Each list or link that the walk meets gets a new segment, with three exceptions, which keep the
//! plan finite and small:
//!
//! - A list of a type that the walk is already inside reuses that segment, so all the nodes of a tree
//!   lie in one.
//! - Rows that several pointers may lead to have no one owner, so each type has one shared segment.
//! - Past [`MAX_SEGMENTS`], every further list uses the shared segment of its type.

use std::sync::LazyLock;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::row_builder::ROW_BYTES;
use super::{
    PartLayout, PerSegment, PerTable, Plan, RecordKind, Segment, SegmentId, Table, TableId, Ty,
    TypeFlags, TypeKind,
};
use crate::Result;
use crate::error::Limit;
use crate::units::ByteOffset;

const NESTING: Limit = Limit { max: 128, unit: "levels", remedy: "nest fewer types" };
const FIELDS: Limit =
    Limit { max: 1 << 20, unit: "fields", remedy: "hold repeated parts in a `Vec` or an array" };
/// Past this many segments, further lists of one type share theirs.
const MAX_SEGMENTS: usize = 256;
/// A row of more words is not split into columns, since a kernel would walk too many at once.
const MAX_COLUMNS: u64 = 256;

impl Plan {
    /// Whether it has so many segments that lists of different fields may lie in one.
    pub fn shares_segments(&self) -> bool {
        self.segments.len() >= MAX_SEGMENTS
    }
}

impl Ty {
    /// The tables of a value of this type, or why the type is too large to have any.
    pub(crate) fn plan(self) -> Result<&'static Plan> {
        static PLANS: LazyLock<RwLock<FxHashMap<Ty, Result<&'static Plan>>>> =
            LazyLock::new(RwLock::default);
        if let Some(plan) = PLANS.read().get(&self) {
            return plan.clone();
        }
        // Planning happens outside the lock. If two threads race, the first plan to arrive is kept.
        let plan = Planner::plan(self);
        let leak = || plan.map(|plan| &*Box::leak(Box::new(plan)));
        PLANS.write().entry(self).or_insert_with(leak).clone()
    }
}

/// What some raw pointer in the root type points at.
#[derive(PartialEq)]
struct RawTarget {
    ty: Ty,
    /// Whether it points at a single element, which may lie inside some list, rather than at an
    /// array.
    is_single: bool,
}

impl RawTarget {
    /// A raw pointer is described as a wrapper of a list, or of an optional link.
    fn of(pointer: Ty) -> Self {
        let bare = pointer.bare();
        match bare.kind() {
            TypeKind::List(element) => Self { ty: *element, is_single: false },
            _ => Self { ty: bare.parts()[0].parts()[0], is_single: true },
        }
    }
}

struct Planner {
    plan: Plan,
    raw_targets: Vec<RawTarget>,
    /// The segments that the walk is inside, outermost first.
    enclosing: Vec<SegmentId>,
    /// The segment of each type for rows that have no one owner.
    shared_segments: FxHashMap<Ty, SegmentId>,
    /// How many parts have been laid out, for [`FIELDS`].
    part_count: u64,
}

impl Planner {
    fn plan(root: Ty) -> Result<Plan> {
        let types = root.reachable();
        let raw_pointers = types.iter().copied().filter(|ty| ty.is(TypeFlags::RAW));
        let mut planner = Self {
            plan: Plan {
                root,
                tables: PerTable::new(),
                segments: PerSegment::new(),
                is_recursive: types.iter().any(|ty| ty.is_recursive()),
            },
            raw_targets: raw_pointers.map(RawTarget::of).collect(),
            enclosing: Vec::new(),
            shared_segments: FxHashMap::from_iter([(root, SegmentId::ROOT)]),
            part_count: 0,
        };
        planner.segment(root, false, &root.to_string(), 0)?;
        Ok(planner.plan)
    }

    /// Finds or adds the segment for the rows of a list or link of `ty`.
    fn segment(&mut self, ty: Ty, shared: bool, label: &str, depth: u64) -> Result<SegmentId> {
        let shared = shared || self.plan.segments.len() >= MAX_SEGMENTS;
        let existing = if shared {
            self.shared_segments.get(&ty)
        } else {
            let Plan { tables, segments, .. } = &self.plan;
            self.enclosing.iter().find(|&&segment| tables[segments[segment].table].ty == ty)
        };
        if let Some(&segment) = existing {
            return Ok(segment);
        }
        let table = self.table(ty)?;
        // The row may lead back to this segment, so the segment is added before its row is laid
        // out.
        let placeholder = Segment {
            table,
            layout: without_parts(ty, 0),
            label: label.into(),
            skipped_columns: Box::default(),
        };
        let segment = self.plan.segments.push(placeholder);
        if shared {
            self.shared_segments.insert(ty, segment);
        }
        self.enclosing.push(segment);
        self.plan.segments[segment].layout = self.layout(ty, 0, label, depth)?;
        self.enclosing.pop();
        Ok(segment)
    }

    /// Finds or adds the table of `ty`.
    fn table(&mut self, ty: Ty) -> Result<TableId> {
        if let Some(table) = self.plan.table_of(ty) {
            return Ok(table);
        }
        let row = ty.row();
        ROW_BYTES.check(row.bytes, || format!("one `{ty}` is too large"))?;
        // A walk of a tree reads most of each node that it meets, so those rows stay whole.
        let columnar = matches!(ty.bare().kind(), TypeKind::Record(record) if !record.is_tagged())
            && (2..=MAX_COLUMNS).contains(&row.words())
            && !ty.is_recursive();
        Ok(self.plan.tables.push(Table { ty, bytes: row.bytes as u32, columnar }))
    }

    /// Lays out a part that starts at `offset`, adding the segments that it leads to.
    fn layout(&mut self, ty: Ty, offset: u64, label: &str, depth: u64) -> Result<PartLayout> {
        let root = self.plan.root;
        self.part_count += 1;
        NESTING.check(depth, || format!("`{root}` is nested too deeply"))?;
        FIELDS.check(self.part_count, || format!("`{root}` has too many parts"))?;
        let mut layout = without_parts(ty, offset);
        layout.pinned = !self.raw_targets.is_empty() && {
            let reached = ty.reachable();
            self.raw_targets.iter().any(|raw| reached.contains(&raw.ty))
        };
        match layout.ty.kind() {
            TypeKind::Scalar(_) | TypeKind::Wrap { .. } => {}
            TypeKind::Array(element, _) => {
                layout.parts =
                    [self.layout(*element, 0, &format!("{label}[..]"), depth + 1)?].into();
            }
            kind @ (TypeKind::List(element) | TypeKind::Link(element)) => {
                let brackets = if matches!(kind, TypeKind::List(_)) { "[..]" } else { "" };
                let label = format!("{label}{brackets}");
                layout.shared = layout.ty.is(TypeFlags::SHARED)
                    || self.raw_targets.contains(&RawTarget { ty: *element, is_single: true });
                layout.segment = self.segment(*element, layout.shared, &label, depth + 1)?;
            }
            TypeKind::Record(record) => {
                let fields = record.fields.iter().zip(&layout.ty.row().offsets);
                layout.parts = fields
                    .map(|(field, &offset)| match record.kind {
                        RecordKind::Option => self.layout(field.ty, offset, label, depth + 1),
                        _ => self.layout(
                            field.ty,
                            offset,
                            &format!("{label}{}", field.label()),
                            depth + 1,
                        ),
                    })
                    .collect::<Result<_>>()?;
            }
        }
        Ok(layout)
    }
}

fn without_parts(ty: Ty, offset: u64) -> PartLayout {
    PartLayout {
        ty: ty.bare(),
        offset: ByteOffset(offset as u32),
        bytes: ty.row().bytes as u32,
        parts: Box::default(),
        segment: SegmentId::ROOT,
        shared: false,
        pinned: false,
        niche: ty.row().niche,
        is_skipped: false,
        skips_all_links: false,
    }
}
