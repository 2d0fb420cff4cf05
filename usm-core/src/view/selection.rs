//! Places of one type in a box, in order.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::cursor::{Cursor, Op, Spacing};
use super::route::Spot;
use crate::Result;
use crate::device::{Footprint, Storage};
use crate::error::Limit;

const ELEMENTS: Limit =
    Limit { most: u32::MAX as u64, unit: "elements", remedy: "select fewer at a time" };

/// The elements of some lists, each taken through some operations.
pub(super) struct Selection {
    /// None is empty, and all have one step.
    pub lists: Vec<Cursor>,
    pub spacing: Spacing,
    /// Added to the byte of each element.
    pub byte: u32,
    pub ops: Vec<Op>,
    /// Where the operations lead.
    pub spot: Spot,
    pub count: u32,
    /// A bit for each element that a write passes over. Empty if there are none.
    pub mask: Vec<u32>,
    /// The same with a mask, if it needs one to be written. See [`super::repeats`].
    pub masked: OnceLock<Option<Arc<Self>>>,
    /// The lists, the operations and the mask on the device, once a kernel has needed them.
    pub table: OnceLock<Storage>,
}

impl Selection {
    pub fn new(mut lists: Vec<Cursor>, spacing: Spacing, spot: Spot) -> Result<Self> {
        let count = lists.iter().map(|list| u64::from(list.len)).sum();
        ELEMENTS.check(count, || "the view selects too much".into())?;
        lists.retain(|list| list.len > 0);
        lists.dedup_by(|next, last| {
            let end = last.first.wrapping_add(last.len.wrapping_mul(last.step));
            let follows = next.at == last.at && next.first == end;
            last.len += if follows { next.len } else { 0 };
            follows
        });
        lists.shrink_to_fit();
        Ok(Self::of_lists(lists, spacing, spot, count as u32))
    }

    fn of_lists(lists: Vec<Cursor>, spacing: Spacing, spot: Spot, count: u32) -> Self {
        let (ops, mask, masked, table) = Default::default();
        Self { lists, spacing, byte: 0, ops, spot, count, mask, masked, table }
    }

    pub fn one(place: Cursor, spot: Spot) -> Self {
        let lists = vec![Cursor::list(place.at, 0, 1)];
        Self { byte: place.first, ..Self::of_lists(lists, Spacing::default(), spot, 1) }
    }

    pub fn with_mask(&self, mask: Vec<u32>) -> Self {
        let lists = Self::of_lists(self.lists.clone(), self.spacing, self.spot.clone(), self.count);
        Self { byte: self.byte, ops: self.ops.clone(), mask, ..lists }
    }

    /// Takes each element, which has been through no operation yet, through `ops`.
    pub fn then(self, ops: &[Op], spot: &Spot) -> Self {
        Self { ops: ops.to_vec(), spot: spot.clone(), ..self }
    }

    /// Does without the operations, which end on a place, if they keep the spacing even.
    pub fn simplified(mut self, word: impl Fn(u32) -> Option<u32>) -> Self {
        let loads = self.ops.iter().any(Op::loads);
        if self.ops.is_empty() || loads && (self.lists.len() != 1 || !self.is_alike()) {
            return self;
        }
        let follow = |place: Cursor| place.follow(&self.ops, &word).ok();
        if !loads {
            let Some(moved) = follow(Cursor::default()) else { return self };
            self.lists.iter_mut().for_each(|list| list.at = list.at.wrapping_add(moved.at));
            self.byte = moved.first;
        } else {
            let nth = |n: u32| follow(self.lists[0].pick(n.min(self.count - 1), self.spacing));
            let (Some(first), Some(second), 0) = (nth(0), nth(1), self.spot.site.bytes % 4) else {
                return self;
            };
            self.lists = vec![Cursor::list(first.at, 0, self.count)];
            self.spacing = Spacing { shift: 0, stride: second.at.wrapping_sub(first.at) };
        }
        self.ops.clear();
        self
    }

    /// Whether the operations meet the same lengths from every element.
    pub fn is_alike(&self) -> bool {
        self.ops.iter().all(Op::is_even)
    }

    /// The elements, before the operations.
    pub fn elements(&self) -> impl Iterator<Item = Cursor> {
        let elements =
            self.lists.iter().flat_map(|list| (0..list.len).map(|n| list.pick(n, self.spacing)));
        elements.map(|place| Cursor { first: place.first + self.byte, ..place })
    }

    /// Whether one list says it all.
    pub fn is_even(&self) -> bool {
        self.lists.len() <= 1 && self.ops.is_empty() && self.mask.is_empty()
    }

    /// The first address and the distance to the next, if that holds for all.
    pub fn progression(&self) -> Option<(u32, u32)> {
        let list = self.lists.first().filter(|_| self.is_even() && self.spacing.shift == 0)?;
        Some((list.pick(0, self.spacing).at, list.step.wrapping_mul(self.spacing.stride)))
    }
}

/// Some words of each selected place. Packed, they lie one after another, as do narrow numbers.
#[derive(Clone)]
pub(super) struct Strip {
    pub selection: Arc<Selection>,
    pub words: Range<u32>,
}

impl Strip {
    pub fn new(selection: &Arc<Selection>, words: &Range<u64>) -> Self {
        Self { selection: selection.clone(), words: words.start as u32..words.end as u32 }
    }

    pub fn whole(selection: &Arc<Selection>) -> Self {
        Self::new(selection, &(0..selection.spot.ty().row().words()))
    }

    /// The bytes that it takes of each place.
    pub fn bytes(&self) -> u32 {
        self.selection.spot.site.bytes.min(4 * self.words.len() as u32)
    }

    pub fn is_narrow(&self) -> bool {
        !self.bytes().is_multiple_of(4)
    }

    /// The words that it takes when packed.
    pub fn len(&self) -> u64 {
        (u64::from(self.selection.count) * u64::from(self.bytes())).div_ceil(4)
    }

    /// Its addresses, if it lies packed in the box.
    pub fn contiguous(&self) -> Option<Range<u32>> {
        let (count, width) = (self.selection.count, self.words.len() as u32);
        let [start, distance, pitch] = self.lattice()?;
        ((width == 1 || pitch == 1) && (count == 1 || distance == width))
            .then(|| start..start + count * width)
    }

    /// The words that it may touch, if they are evenly spaced.
    pub fn footprint(&self) -> Option<Footprint> {
        let (at, distance) = self.selection.progression()?;
        let pitch = i64::from(self.selection.spot.pitch);
        let start = i64::from(at) + i64::from(self.words.start) * pitch;
        let distance = i64::from(distance.cast_signed());
        let last = start + distance * i64::from(self.selection.count - 1);
        let reach = (self.words.len() as i64 - 1) * pitch + 1;
        let span = start.min(last)..start.max(last) + reach;
        // A stride of 2^31 words or more cannot be told from a negative one.
        (0..1 << 32).contains(&last).then(|| Footprint { span, distance: distance.abs(), reach })
    }

    /// The address of its first word, the distance between places, and that between their words.
    pub fn lattice(&self) -> Option<[u32; 3]> {
        let (at, distance) = self.selection.progression().filter(|_| !self.is_narrow())?;
        let pitch = self.selection.spot.pitch;
        Some([at.wrapping_add(self.words.start.wrapping_mul(pitch)), distance, pitch])
    }
}
