//! Where in a row some kind of part lies, as flat lists that one of usm's own kernels can go through.
//!
//! A *site* is one such part. It is there only if its *guard* holds, which tests one tag and may depend on another:
//!
//! ```text
//! struct Node { id: u32, kids: [Vec<u32>; 2], next: Option<Box<Node>> }
//!
//! links     word 1     word 3     word 6, if word 5 is not 0
//! ```

use super::{PartLayout, Plan, RecordKind, SegmentId, TableId, Ty, TypeFlags, TypeKind};

pub(crate) struct Site {
    pub layout: &'static PartLayout,
    /// Its position among the parts of the row, as [`PartLayout::count`] counts them.
    pub part: usize,
    pub word: u32,
    pub guard: Option<usize>,
}

/// Holds if `word & mask` equals `value`, or with `is_negated` differs from it, and the outer guard holds too.
pub(crate) struct Guard {
    pub word: u32,
    pub mask: u32,
    pub value: u32,
    pub is_negated: bool,
    pub outer: Option<usize>,
}

#[derive(Default)]
pub(crate) struct RowSites {
    pub sites: Vec<Site>,
    pub guards: Vec<Guard>,
}

/// Which parts are wanted, and within which types some may lie.
struct SiteSearch<'a> {
    is_site: &'a dyn Fn(Ty) -> bool,
    may_hold: &'a dyn Fn(Ty) -> bool,
    /// Whether to go past the first element of an array.
    enters_each_element: bool,
}

impl RowSites {
    /// The lists and links of a table's rows.
    pub fn links(plan: &'static Plan, table: TableId) -> Self {
        let search = SiteSearch {
            is_site: &|ty| ty.is(TypeFlags::LINKED),
            may_hold: &|ty| !ty.row().structure.is_empty(),
            enters_each_element: true,
        };
        Self::of(plan.row_layout(table), &search)
    }

    /// The structs or enums of a table's rows that kernels spell so.
    pub fn values(plan: &'static Plan, table: TableId, spelling: &str) -> Self {
        Self::spelled(plan.row_layout(table), spelling, true)
    }

    fn spelled(row: &'static PartLayout, spelling: &str, enters_each_element: bool) -> Self {
        let is_site = |ty: Ty| {
            matches!(ty.kind(), TypeKind::Record(_))
                && !ty.is(TypeFlags::TRANSPARENT)
                && ty.spelling() == spelling
        };
        let may_hold = |ty: Ty| ty.reachable().into_iter().any(is_site);
        Self::of(row, &SiteSearch { is_site: &is_site, may_hold: &may_hold, enters_each_element })
    }

    fn of(row: &'static PartLayout, search: &SiteSearch<'_>) -> Self {
        let mut found = Self::default();
        found.add(Site { layout: row, part: 0, word: 0, guard: None }, search);
        found
    }

    fn add(&mut self, at: Site, search: &SiteSearch<'_>) {
        let Site { layout, word, guard, .. } = at;
        let mut part = at.part + 1;
        if (search.is_site)(layout.ty) {
            return self.sites.push(at);
        }
        for (position, inner) in (0..).zip(&layout.parts) {
            if (search.may_hold)(inner.ty) {
                let (elements, guard) = match layout.ty.kind() {
                    TypeKind::Array(_, len) if search.enters_each_element => (*len as u32, guard),
                    _ => (1, self.add_guard(&at, position).or(guard)),
                };
                for element in 0..elements {
                    let word = word + inner.offset.word() + element * (inner.bytes / 4);
                    self.add(Site { layout: inner, part, word, guard }, search);
                }
            }
            part += inner.count();
        }
    }

    /// The guard of a field of the part `at`, if that is an enum or an `Option`.
    fn add_guard(&mut self, at: &Site, position: u32) -> Option<usize> {
        let TypeKind::Record(record) = at.layout.ty.kind() else { return None };
        let (mask, value, is_negated) = match (record.kind, at.layout.niche) {
            (RecordKind::Option, _) => (u32::MAX, 0, true),
            (RecordKind::Enum, None) => (u32::MAX, position, false),
            (RecordKind::Enum, Some(niche)) if niche.variant == position => (1 << 31, 0, false),
            (RecordKind::Enum, Some(_)) => (u32::MAX, !position, false),
            _ => return None,
        };
        let word = at.word + at.layout.tag_offset().word();
        self.guards.push(Guard { word, mask, value, is_negated, outer: at.guard });
        Some(self.guards.len() - 1)
    }
}

impl Plan {
    /// Where the structs or enums that kernels spell so may lie: each segment, and the [part](Site::part) of its
    /// rows. The elements of an array are one part.
    pub fn visited_parts(&'static self, spelling: &str) -> Vec<(SegmentId, usize)> {
        let parts = self.segments.iter_enumerated().flat_map(|(id, segment)| {
            let found = RowSites::spelled(&segment.layout, spelling, false);
            found.sites.into_iter().map(move |site| (id, site.part))
        });
        parts.collect()
    }
}

impl PartLayout {
    /// One for itself, and one for each part within it, at any depth.
    pub(crate) fn count(&self) -> usize {
        1 + self.parts.iter().map(Self::count).sum::<usize>()
    }
}
