//! The tables that hold a value of some type, and which rows each list draws on.
//!
//! There is one table for each type of element. Within it, the rows of each list field lie together
//! in a segment, so that one field of every node is a contiguous range.

use rustc_hash::FxHashMap;

use super::row::Niche;
use super::{Form, Kind, Traits, Ty};
use crate::Result;
use crate::error::Limit;

pub(super) const ROW_BYTES: Limit =
    Limit { most: 1 << 30, unit: "bytes", remedy: "hold large arrays in a `Vec`" };
const NESTING: Limit = Limit { most: 128, unit: "levels", remedy: "nest fewer types" };
const FIELDS: Limit =
    Limit { most: 1 << 20, unit: "fields", remedy: "hold repeated parts in a `Vec` or an array" };
/// Past this many segments, further lists of one type share theirs.
const SEGMENTS: usize = 256;
/// A wider row is kept whole, since a kernel would walk too many columns at once.
const COLUMNS: u64 = 256;

#[derive(Debug)]
pub(crate) struct Plan {
    pub root: Ty,
    /// The root's table comes first, and the root is its first row.
    pub tables: Vec<Table>,
    pub segments: Vec<Segment>,
    /// Whether values can be of any depth.
    pub deep: bool,
}

#[derive(Debug)]
pub(crate) struct Table {
    pub ty: Ty,
    pub bytes: u32,
    /// Whether each word of the row has a column of its own, or rows lie side by side.
    pub columnar: bool,
}

#[derive(Debug)]
pub(crate) struct Segment {
    pub table: usize,
    /// The row as a whole.
    pub site: Site,
    /// The path to the first list that uses it, for messages.
    pub label: String,
}

/// One part of a row.
#[derive(Debug)]
pub struct Site {
    /// The type, without wrappers.
    pub(crate) ty: Ty,
    /// Bytes from the start of the part that holds it.
    pub(crate) offset: u32,
    pub(crate) bytes: u32,
    /// Fields or variants, or the element of an array.
    pub(crate) parts: Box<[Site]>,
    /// Where the rows of a list or link lie.
    pub(crate) segment: usize,
    /// Whether other lists or links may lead to the same rows.
    pub(crate) shared: bool,
    /// Whether a raw pointer may point into it, so that a download must keep its shape.
    pub(crate) pinned: bool,
    pub(crate) niche: Option<Niche>,
}

impl Plan {
    pub(super) fn of(root: Ty) -> Result<Self> {
        let types = root.reachable();
        let raw = types.iter().filter(|ty| ty.is(Traits::RAW));
        let mut planner = Planner {
            plan: Self {
                root,
                tables: Vec::new(),
                segments: Vec::new(),
                deep: types.iter().any(|ty| ty.is_recursive()),
            },
            // A raw pointer wraps a slice or an optional reference.
            pointed_at: raw.map(|ty| ty.bare()).map(raw_target).collect(),
            open: Vec::new(),
            common: FxHashMap::from_iter([(root, 0)]),
            sites: 0,
        };
        planner.segment(root, false, &root.to_string(), 0)?;
        Ok(planner.plan)
    }

    pub fn table_of(&self, ty: Ty) -> Option<usize> {
        self.tables.iter().position(|table| table.ty == ty)
    }

    /// Rounds the rows of each narrow table up to whole words.
    pub fn padded(&self, rows: &[u64]) -> Vec<u64> {
        let padded = |(&rows, table): (&u64, &Table)| match table.bytes % 4 {
            0 => rows,
            _ => rows.saturating_add(3) & !3,
        };
        rows.iter().zip(&self.tables).map(padded).collect()
    }

    /// The row of the elements of a list or link.
    #[inline]
    pub fn target(&self, site: &Site) -> &Segment {
        &self.segments[site.segment]
    }

    /// The segments that the lists and links of a part lead to, at any depth.
    pub fn segments_beneath(&self, site: &Site) -> Vec<usize> {
        let mut found = Vec::new();
        let mut sites = vec![site];
        while let Some(site) = sites.pop() {
            sites.extend(&site.parts);
            let has_rows = matches!(site.ty.kind(), Kind::List(_) | Kind::Link(_));
            if has_rows && !found.contains(&site.segment) {
                found.push(site.segment);
                sites.push(&self.target(site).site);
            }
        }
        found
    }
}

fn raw_target(pointer: Ty) -> (Ty, bool) {
    match pointer.kind() {
        Kind::List(element) => (*element, false),
        _ => (pointer.parts()[0].parts()[0], true),
    }
}

struct Planner {
    plan: Plan,
    /// The types that raw pointers lead to, and whether by a link, which may point into a list.
    pointed_at: Vec<(Ty, bool)>,
    /// The segments whose rows are being laid out.
    open: Vec<(Ty, usize)>,
    /// The segment of each type for rows that have no one owner.
    common: FxHashMap<Ty, usize>,
    sites: u64,
}

impl Planner {
    fn segment(&mut self, ty: Ty, shared: bool, label: &str, depth: u64) -> Result<usize> {
        let common = shared || self.plan.segments.len() >= SEGMENTS;
        let known = match common {
            true => self.common.get(&ty),
            false => self.open.iter().find(|open| open.0 == ty).map(|open| &open.1),
        };
        if let Some(&segment) = known {
            return Ok(segment);
        }
        let segment = self.plan.segments.len();
        if common {
            self.common.insert(ty, segment);
        }
        let table = self.table(ty)?;
        self.plan.segments.push(Segment { table, site: Site::leaf(ty, 0), label: label.into() });
        self.open.push((ty, segment));
        self.plan.segments[segment].site = self.site(ty, 0, label, depth)?;
        self.open.pop();
        Ok(segment)
    }

    fn table(&mut self, ty: Ty) -> Result<usize> {
        if let Some(table) = self.plan.table_of(ty) {
            return Ok(table);
        }
        let row = ty.row();
        ROW_BYTES.check(row.bytes, || format!("one `{ty}` is too large"))?;
        // A walk of a tree reads most of each node that it meets, so those rows stay whole.
        let columnar = matches!(ty.bare().kind(), Kind::Record(record) if !record.is_tagged())
            && (2..=COLUMNS).contains(&row.words())
            && !ty.is_recursive();
        self.plan.tables.push(Table { ty, bytes: row.bytes as u32, columnar });
        Ok(self.plan.tables.len() - 1)
    }

    fn site(&mut self, ty: Ty, offset: u64, label: &str, depth: u64) -> Result<Site> {
        let root = self.plan.root;
        self.sites += 1;
        NESTING.check(depth, || format!("`{root}` is nested too deeply"))?;
        FIELDS.check(self.sites, || format!("`{root}` has too many parts"))?;
        let mut site = Site::leaf(ty, offset);
        site.pinned = !self.pointed_at.is_empty() && {
            let reached = ty.reachable();
            self.pointed_at.iter().any(|raw| reached.contains(&raw.0))
        };
        match site.ty.kind() {
            Kind::Scalar(_) | Kind::Wrap { .. } => {}
            Kind::Array(element, _) => {
                site.parts = [self.site(*element, 0, &format!("{label}[..]"), depth + 1)?].into();
            }
            kind @ (Kind::List(element) | Kind::Link(element)) => {
                let brackets = if matches!(kind, Kind::List(_)) { "[..]" } else { "" };
                let label = format!("{label}{brackets}");
                site.shared =
                    site.ty.is(Traits::SHARED) || self.pointed_at.contains(&(*element, true));
                site.segment = self.segment(*element, site.shared, &label, depth + 1)?;
            }
            Kind::Record(record) => {
                let fields = record.fields.iter().zip(&site.ty.row().offsets);
                site.parts = fields
                    .map(|(field, &offset)| match record.form {
                        Form::Option => self.site(field.ty, offset, label, depth + 1),
                        _ => self.site(
                            field.ty,
                            offset,
                            &format!("{label}.{}", field.rust),
                            depth + 1,
                        ),
                    })
                    .collect::<Result<_>>()?;
            }
        }
        Ok(site)
    }
}

impl Ty {
    /// Whether rows of it start on a multiple of four words, so that a walk loads four at a time.
    pub(crate) fn has_quads(self) -> bool {
        self.row().bytes.is_multiple_of(16) && self.is_recursive()
    }
}

impl Site {
    /// The tag of an enum or an option, given its words.
    pub(crate) fn tag(&self, words: &[u32]) -> u32 {
        self.niche.map_or(words[0], |niche| niche.tag(words[niche.word as usize]))
    }

    /// The fields or the variant that a record holds, given its words.
    pub(crate) fn present(&self, words: &[u32]) -> std::ops::Range<usize> {
        let (tag, parts) = (self.tag(words) as usize, self.parts.len());
        match self.ty.kind() {
            Kind::Record(record) if record.form == Form::Option => 0..tag.min(1),
            Kind::Record(record) if record.form == Form::Enum => {
                tag.min(parts)..tag.saturating_add(1).min(parts)
            }
            _ => 0..parts,
        }
    }

    fn leaf(ty: Ty, offset: u64) -> Self {
        Self {
            ty: ty.bare(),
            offset: offset as u32,
            bytes: ty.row().bytes as u32,
            parts: Box::default(),
            segment: 0,
            shared: false,
            pinned: false,
            niche: ty.row().niche,
        }
    }
}
