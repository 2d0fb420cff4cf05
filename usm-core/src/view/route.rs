//! A path as operations on the addresses of one box.

use std::ops::Range;

use smallvec::SmallVec;

use super::cursor::{Op, Spacing, saturate, span_words};
use super::trail::Leg;
use crate::device::Known;
use crate::lower::Hop;
use crate::schema::{Kind, Site, Tables, Traits, Ty};

/// What lies at the places that a path reaches.
#[derive(Clone)]
pub(super) struct Spot {
    pub site: &'static Site,
    pub segment: usize,
    pub table: usize,
    /// The distance between the words of a row.
    pub pitch: u32,
    /// The bytes of the row that it lies in, which within an array are those of the array.
    pub bytes: Range<u32>,
    pub in_array: bool,
    pub is_row: bool,
    /// Whether it is the whole pointee of a shared pointer.
    pub is_shared: bool,
    /// Whether it belongs to the shape.
    pub fixed: bool,
    /// Whether it is a raw pointer, whose count lies beside it.
    pub is_raw: bool,
}

impl Spot {
    pub fn row(tables: &Tables, segment: usize) -> Self {
        let (site, table) =
            (&tables.plan.segments[segment].site, tables.plan.segments[segment].table);
        Self {
            site,
            segment,
            table,
            pitch: tables.regions[table].pitch(),
            bytes: 0..site.bytes,
            in_array: false,
            is_row: true,
            is_shared: false,
            fixed: false,
            is_raw: false,
        }
    }

    pub fn ty(&self) -> Ty {
        self.site.ty
    }
}

/// The way from each element of one list to the next list, or else to what is selected.
pub(super) struct Level {
    pub ops: Vec<Op>,
    /// Of the list's elements, if it ends on a list.
    pub spot: Spot,
    pub spacing: Option<Spacing>,
    /// Whether some length could make it fail.
    pub can_fail: bool,
}

pub(super) struct Route {
    /// The first starts at the root.
    pub levels: Vec<Level>,
    /// All levels but the first, for a kernel, with three words each.
    pub hops: SmallVec<[(Hop, [u32; 3]); 4]>,
    /// Whether elements go through a shared pointer, so that two may reach one place.
    pub may_repeat: bool,
}

pub(super) struct Router<'a> {
    tables: &'a Tables,
    known: &'a Known,
    done: Route,
    level: Level,
}

impl<'a> Router<'a> {
    pub fn new(tables: &'a Tables, known: &'a Known, legs: &[Leg]) -> Self {
        let level =
            Level { ops: Vec::new(), spot: Spot::row(tables, 0), spacing: None, can_fail: false };
        let done = Route { levels: Vec::new(), hops: SmallVec::new(), may_repeat: false };
        let mut router = Self { tables, known, done, level };
        legs.iter().for_each(|leg| router.take(*leg));
        if !legs.is_empty() {
            router.follow_links();
        }
        router
    }

    /// Goes on into each element, until there are this many lists or nothing but numbers is left. With
    /// 0, it does so only if the path has no range and ends on a list.
    pub fn open(mut self, lists: usize) -> Self {
        if self.done.levels.is_empty() && matches!(self.level.spot.ty().kind(), Kind::List(_)) {
            self.take(Leg::Each);
        }
        while self.done.levels.len() < lists && self.level.spot.ty().reaches(Traits::LINKED) {
            self.follow_links();
            match self.level.spot.ty().kind() {
                Kind::List(_) | Kind::Array(..) => self.take(Leg::Each),
                _ => break,
            }
        }
        self
    }

    pub fn finish(mut self) -> Route {
        self.done.levels.push(self.level);
        self.done
    }

    fn take(&mut self, leg: Leg) {
        let is_inner = !self.done.levels.is_empty();
        self.follow_links();
        if !matches!(leg, Leg::Field(_)) {
            self.open_list();
        }
        let hop = match leg {
            Leg::Field(name) => (Hop::Field(self.field(name)), [0; 3]),
            Leg::Narrow(span) => {
                self.level.can_fail |= span.start > 0 || span.end.is_some() || span.step == 0;
                self.level.ops.push(Op::Narrow(span));
                (Hop::Narrow, span_words(span))
            }
            Leg::Pick(index) => {
                self.level.can_fail = true;
                self.pick(index);
                (Hop::Pick, [saturate(index), 0, 0])
            }
            Leg::Each => {
                let spot = self.level.spot.clone();
                let next = Level { ops: Vec::new(), spot, spacing: None, can_fail: false };
                self.done.levels.push(std::mem::replace(&mut self.level, next));
                (Hop::Each, [0; 3])
            }
        };
        self.done.hops.extend(is_inner.then_some(hop));
    }

    /// Enters a field, which rustc has checked is there, and gives its number.
    fn field(&mut self, name: &str) -> usize {
        let spot = &mut self.level.spot;
        let Kind::Record(record) = spot.ty().kind() else { return 0 };
        let Some(n) = record.fields.iter().position(|field| field.rust == name) else { return 0 };
        let site = &spot.site.parts[n];
        let words = (site.offset / 4).wrapping_mul(spot.pitch);
        self.level.ops.push(Op::Field { words, byte: site.offset % 4 });
        if !spot.in_array {
            let start = spot.bytes.start + site.offset;
            spot.bytes = start..start + site.bytes;
        }
        spot.is_shared = false;
        spot.fixed |= record.fields[n].fixed;
        (spot.site, spot.is_row, spot.is_raw) = (site, false, record.fields[n].ty.is(Traits::RAW));
        n
    }

    fn pick(&mut self, index: usize) {
        self.level.ops.push(Op::Pick(index, self.level.spacing.take().unwrap_or_default()));
    }

    /// Goes to the rows of a list or a link, and gives their address.
    fn descend(&mut self) -> u32 {
        let site = self.level.spot.site;
        self.level.spot = Spot::row(self.tables, site.segment);
        self.level.spot.is_shared = site.shared && matches!(site.ty.kind(), Kind::Link(_));
        self.done.may_repeat |= site.shared && !self.done.levels.is_empty();
        self.level.spacing = Some(Spacing::of_rows(self.tables.target(site)));
        self.tables.target(site).base
    }

    fn follow_links(&mut self) {
        while self.level.spacing.is_none() && matches!(self.level.spot.ty().kind(), Kind::Link(_)) {
            let base = self.descend();
            self.level.ops.push(Op::Link { base });
            self.pick(0);
        }
    }

    fn open_list(&mut self) {
        let spot = &mut self.level.spot;
        let op = match spot.ty().kind() {
            _ if self.level.spacing.is_some() => return,
            Kind::Array(_, len) => {
                (spot.site, spot.is_row, spot.in_array) = (&spot.site.parts[0], false, true);
                spot.is_shared = false;
                self.level.spacing = Some(Spacing::within_row(spot.site.bytes, spot.pitch));
                Op::Array { len: saturate(*len) }
            }
            _ => {
                let is_even = self.known.even[spot.table].is_some();
                Op::List { pitch: spot.pitch, base: self.descend(), is_even }
            }
        };
        self.level.ops.push(op);
    }
}
