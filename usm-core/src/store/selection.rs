//! The parts of a box that a view selects, in order.
//!
//! A view may select a billion parts, so a selection does not list them. It holds some lists, and the
//! address steps that lead from each of their elements to a part:
//!
//! ```text
//! at![rows[1..3][..;2]]    two lists, no steps
//! at![nodes[..].rank]      one list, no steps: the field's offset is folded into the list
//! at![rows[..][7]]         one list, and steps that load each row's start; or none, if the rows are uniform
//! ```
//!
//! One list with no steps is *strided*, and often needs no kernel to be copied.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::Result;
use crate::error::Limit;
use crate::path::{Cursor, Level, Packing, Place, RouteStep, Stop};
use crate::runtime::{BoxId, Footprint, Storage};
use crate::schema::{RowRange, SegmentId, Tables};
use crate::units::{WordAddress, WordRange};

const ELEMENTS: Limit =
    Limit { max: u32::MAX as u64, unit: "elements", remedy: "select fewer at a time" };

/// The address of each of some elements, or [`NO_ADDRESS`](crate::path::NO_ADDRESS). For a narrow number, its byte
/// in that word follows.
pub(super) struct Addresses {
    pub storage: Storage,
    pub words: u32,
    /// What faults know them by.
    pub id: BoxId,
    /// Whether they are of narrow numbers.
    pub is_narrow: bool,
    /// Whether one may be there twice, or be missing.
    pub are_arbitrary: bool,
}

pub(super) struct Selection {
    /// None is empty, and all have the same `step`.
    pub lists: Vec<Cursor>,
    /// How the elements of those lists share words, if they do.
    pub packing: Option<Packing>,
    /// If it is set, the lists are of these, and the steps start at the elements that they name.
    pub addresses: Option<Arc<Addresses>>,
    pub steps: Vec<RouteStep>,
    /// What the steps lead to.
    pub place: Place,
    /// The distance from one word of a selected part to the next.
    pub pitch: u32,
    /// The elements of all the lists.
    pub count: u32,
    /// A bit for each element that a write must skip, or empty. See [`super::repeats`].
    pub mask: Vec<u32>,
    /// Caches this selection with such a mask, or `None` if it needs none.
    pub masked: OnceLock<Option<Arc<Self>>>,
    /// Caches the lists, the steps and the mask on the device, once a kernel has needed them.
    pub on_device: OnceLock<Storage>,
}

impl Selection {
    /// The elements of `lists`, which are the results of `level`.
    pub fn of_lists(lists: Vec<Cursor>, level: &Level) -> Result<Self> {
        Self::new(lists, &level.place, level.pitch)
    }

    /// The elements whose `addresses` are the list `slots`. They are the results of `level`.
    pub fn gathered(slots: Cursor, addresses: &Arc<Addresses>, level: &Level) -> Self {
        let lists = Vec::from_iter((slots.len > 0).then_some(slots));
        Self {
            addresses: Some(addresses.clone()),
            ..Self::unchecked(lists, None, &level.place, level.pitch)
        }
    }

    /// Whole rows of a segment's table.
    pub fn of_rows(tables: &Tables, segment: SegmentId, rows: &[RowRange]) -> Result<Self> {
        let place = Place::row(tables.plan, segment);
        let region = tables.regions[place.table_id()];
        let step = place.rows_step(region.base.0);
        let lists = rows.iter().map(|&rows| Cursor::rows(rows, step)).collect();
        Self::new(lists, &place, region.pitch())
    }

    /// The one part at `cursor`.
    pub fn one(cursor: Cursor, place: &Place, pitch: u32) -> Self {
        Self::unchecked(vec![Cursor { len: 1, step: 0, ..cursor }], None, place, pitch)
    }

    fn new(mut lists: Vec<Cursor>, place: &Place, pitch: u32) -> Result<Self> {
        let count = lists.iter().map(|list| u64::from(list.len)).sum();
        ELEMENTS.check(count, || "the view selects too much".into())?;
        lists.retain(|list| list.len > 0);
        lists.dedup_by(|next, last| {
            let is_joined = last.is_continued_by(*next, place.is_narrow());
            if is_joined {
                last.len += next.len;
            }
            is_joined
        });
        lists.shrink_to_fit();
        Ok(Self::unchecked(lists, place.packing(|| pitch), place, pitch))
    }

    fn unchecked(lists: Vec<Cursor>, packing: Option<Packing>, place: &Place, pitch: u32) -> Self {
        Self {
            count: lists.iter().map(|list| list.len).sum(),
            lists,
            packing,
            addresses: None,
            steps: Vec::new(),
            place: place.clone(),
            pitch,
            mask: Vec::new(),
            masked: OnceLock::new(),
            on_device: OnceLock::new(),
        }
    }

    pub fn with_mask(&self, mask: Vec<u32>) -> Self {
        let lists = Self::unchecked(self.lists.clone(), self.packing, &self.place, self.pitch);
        Self { addresses: self.addresses.clone(), steps: self.steps.clone(), mask, ..lists }
    }

    /// Takes each element through the steps of `level`. The selection must have none yet.
    pub fn then(self, level: &Level) -> Self {
        Self { steps: level.steps.clone(), place: level.place.clone(), pitch: level.pitch, ..self }
    }

    /// Folds the steps, which must end on a part, into the lists, if the parts are as evenly spaced as
    /// the elements. `word` gives the words of the box that the host has.
    pub fn simplified(mut self, word: impl Fn(WordAddress) -> Option<u32>) -> Self {
        if self.steps.is_empty() || self.addresses.is_some() {
            return self;
        }
        if !self.steps.iter().any(|step| step.step.loads()) {
            // Each part lies at the same offset from its element.
            let Ok(offset) = self.follow(Cursor::default(), word) else { return self };
            for list in &mut self.lists {
                list.at = list.at.wrapping_add(offset.at.0);
                list.first = offset.first;
            }
        } else if let [list] = self.lists[..]
            && self.is_uniform()
            && !self.place.is_narrow()
            && let Ok(first) = self.follow(list.element(0, self.packing), &word)
            && let Ok(second) = self.follow(list.element(1.min(list.len - 1), self.packing), &word)
        {
            let step = second.at.0.wrapping_sub(first.at.0);
            self.lists[0] = Cursor { at: first.at, first: 0, len: list.len, step };
        } else {
            return self;
        }
        self.steps.clear();
        self
    }

    /// Takes one element through the steps.
    pub fn follow(
        &self,
        element: Cursor,
        word: impl Fn(WordAddress) -> Option<u32>,
    ) -> Result<Cursor, Stop> {
        if self.addresses.is_some() {
            return Err(Stop::MissingWord);
        }
        element.follow(self.steps.iter().map(|step| step.step), word)
    }

    /// Whether the steps meet the same lengths from every element, so that checking one checks all.
    pub fn is_uniform(&self) -> bool {
        self.addresses.is_none() && self.steps.iter().all(|step| step.is_uniform)
    }

    /// Whether the elements of the lists are the parts themselves.
    pub fn is_direct(&self) -> bool {
        self.steps.is_empty() && self.addresses.is_none()
    }

    /// The elements, before the steps.
    pub fn elements(&self) -> impl Iterator<Item = Cursor> {
        self.lists.iter().flat_map(|list| (0..list.len).map(|n| list.element(n, self.packing)))
    }

    /// Whether one list describes it all.
    pub fn is_strided(&self) -> bool {
        self.lists.len() <= 1 && self.is_direct() && self.mask.is_empty()
    }

    /// That list, if its `step` counts words.
    pub fn as_strided_words(&self) -> Option<Cursor> {
        self.lists.first().copied().filter(|_| self.is_strided() && self.packing.is_none())
    }

    /// About the memory that it takes, on the host and on the device.
    pub fn size_in_bytes(&self) -> usize {
        28 * self.lists.len() + 8 * self.mask.len()
    }
}

/// The same words of each selected part: for instance words 2 and 3 of each node.
///
/// Off the box they are *packed*: those of the first part, then those of the second, and so on. Narrow
/// numbers are packed as in a Rust slice.
#[derive(Clone)]
pub(super) struct SelectedWords {
    pub selection: Arc<Selection>,
    pub words: Range<u32>,
}

/// Evenly spaced words: word `w` of part `p` lies at `start + p * distance + w * pitch`.
#[derive(Clone, Copy)]
pub(super) struct Lattice {
    pub start: WordAddress,
    pub distance: u32,
    pub pitch: u32,
}

impl SelectedWords {
    pub fn new(selection: &Arc<Selection>, words: &Range<u64>) -> Self {
        Self { selection: selection.clone(), words: words.start as u32..words.end as u32 }
    }

    pub fn all(selection: &Arc<Selection>) -> Self {
        Self::new(selection, &(0..selection.place.ty().row().words()))
    }

    /// The words that it takes of each part.
    pub fn width(&self) -> u32 {
        self.words.len() as u32
    }

    /// The bytes that it takes of each part.
    pub fn bytes(&self) -> u32 {
        self.selection.place.layout.bytes.min(4 * self.width())
    }

    pub fn is_narrow(&self) -> bool {
        !self.bytes().is_multiple_of(4)
    }

    /// The words that it takes when packed.
    pub fn packed_len(&self) -> u64 {
        (u64::from(self.selection.count) * u64::from(self.bytes())).div_ceil(4)
    }

    /// Its addresses, if it lies packed in the box already.
    pub fn as_range(&self) -> Option<WordRange> {
        let Lattice { start, distance, pitch } = self.as_lattice()?;
        let count = self.selection.count;
        let has_no_gap_within = self.width() == 1 || pitch == 1;
        let has_no_gap_between = count == 1 || distance == self.width();
        (has_no_gap_within && has_no_gap_between)
            .then(|| WordRange::new(start, count * self.width()))
    }

    /// Its addresses, if they are evenly spaced.
    pub fn as_lattice(&self) -> Option<Lattice> {
        let list = self.selection.as_strided_words().filter(|_| !self.is_narrow())?;
        let pitch = self.selection.pitch;
        let start = list.at.wrapping_add(self.words.start.wrapping_mul(pitch));
        Some(Lattice { start, distance: list.step, pitch })
    }

    /// The words that it may touch, if they are evenly spaced.
    pub fn footprint(&self) -> Option<Footprint> {
        let list = self.selection.as_strided_words()?;
        let pitch = i64::from(self.selection.pitch);
        let start = i64::from(list.at.0) + i64::from(self.words.start) * pitch;
        let distance = i64::from(list.step.cast_signed());
        let last = start + distance * i64::from(list.len - 1);
        let reach = (i64::from(self.width()) - 1) * pitch + 1;
        let span = start.min(last)..start.max(last) + reach;
        // A step of 2^31 words or more cannot be told from a negative one.
        (0..1 << 32).contains(&last).then(|| Footprint { span, distance: distance.abs(), reach })
    }
}

/// The words that all of these take when packed one after another.
pub(super) fn packed_len(selected: &[SelectedWords]) -> u64 {
    selected.iter().map(SelectedWords::packed_len).sum()
}
