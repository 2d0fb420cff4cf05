//! Learning the lengths and links of a box: from what the host keeps, or else from the device.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use super::Paths;
use super::cursor::{Cursor, Stop, final_step};
use super::movers::{self, Mover, Walk};
use super::page_cache::PageCache;
use super::selection::{Selection, Strip};
use crate::device::{Download, Held, Known, When, Work};
use crate::flatten::Image;
use crate::schema::Tables;
use crate::{Error, Result};

/// After this many round trips the data is deep, and it is quicker to fetch whole pages.
const ROUND_TRIPS: u32 = 16;

pub(crate) struct Structure<'a> {
    pub(super) tables: &'a Tables,
    pub(super) known: &'a Known,
    pub(super) paths: &'a Paths,
    /// The box, if the device may be waited for.
    device: Option<&'a Held>,
    /// The whole box, if it has been fetched.
    image: Option<Image>,
    pages: RefCell<PageCache>,
    round_trips: Cell<u32>,
}

/// An element of a selection, and why its operations do not fit it.
pub(super) type Misfit = (u32, String);

impl<'a> Structure<'a> {
    pub fn of(held: &'a Held) -> Self {
        Self { device: Some(held), ..Self::without_waiting(held) }
    }

    /// One that fails where it would have to ask the device.
    pub(super) fn without_waiting(held: &'a Held) -> Self {
        Self::new(&held.tables, &held.known, &held.paths, None)
    }

    pub(super) fn new(
        tables: &'a Tables,
        known: &'a Known,
        paths: &'a Paths,
        image: Option<Image>,
    ) -> Self {
        let (pages, round_trips) = Default::default();
        Self { tables, known, paths, device: None, image, pages, round_trips }
    }

    pub(super) fn needed_device(&self) -> bool {
        self.round_trips.get() > 0
    }

    pub(super) fn word(&self, address: u32) -> Option<u32> {
        match &self.image {
            Some(image) => image.words().get(address as usize).copied(),
            None => (self.known.word(self.tables, address))
                .or_else(|| self.pages.borrow().word(address)),
        }
    }

    fn device(&self) -> Result<&'a Held> {
        self.round_trips.update(|trips| trips + 1);
        self.device.ok_or_else(|| Error::device("a link leads outside the value"))
    }

    /// Gives `each` the end of each element's way, and says whether the host knew enough.
    fn on_host(
        &self,
        selection: &Selection,
        count: u32,
        mut each: impl FnMut(Cursor),
    ) -> Result<bool, Misfit> {
        for (n, element) in (0..count).zip(selection.elements()) {
            match element.follow(&selection.ops, |address| self.word(address)) {
                Ok(cursor) => each(cursor),
                Err(Stop::Unknown) => return Ok(false),
                Err(Stop::Misfit { op, len }) => return Err((n, selection.ops[op].misfit(len))),
            }
        }
        Ok(true)
    }

    /// Where the operations take each element.
    pub(super) fn cursors(&self, selection: &Selection) -> Result<Result<Vec<Cursor>, Misfit>> {
        let mut cursors = Vec::new();
        match self.on_host(selection, selection.count, |cursor| cursors.push(cursor)) {
            Ok(false) => self.fetch_cursors(selection, 0..selection.count),
            known => Ok(known.map(|_| cursors)),
        }
    }

    fn fetch_cursors(
        &self,
        selection: &Selection,
        elements: Range<u32>,
    ) -> Result<Result<Vec<Cursor>, Misfit>> {
        let held = self.device()?;
        let (mut cursors, step) = (Vec::with_capacity(elements.len()), final_step(&selection.ops));
        let most = (held.context.sizes.binding / 3).min(1 << 22);
        for start in elements.clone().step_by(most as usize) {
            let (count, mut work) = ((elements.end - start).min(most), Work::default());
            let (out, mut walk) =
                (held.context.temporary((3 * count).into())?, Walk::of(selection));
            walk.skip = start;
            Mover::new("cursors", walk, count).run(
                &mut work,
                held,
                selection,
                (&out, out.words),
            )?;
            let words =
                Download::of(&held.context, work, &out, 3 * count, When::Needed)?.to_vec()?;
            for (&[at, first, len], n) in words.as_chunks().0.iter().zip(start..) {
                if at == u32::MAX {
                    return Ok(Err((n, selection.ops[first as usize].misfit(len))));
                }
                cursors.push(Cursor { at, first, len, step });
            }
        }
        Ok(Ok(cursors))
    }

    /// Finds the first element that the operations do not fit. The device sends back no more than that.
    pub(super) fn check(&self, selection: &Selection) -> Result<Result<(), Misfit>> {
        let count = if selection.is_alike() { 1 } else { selection.count };
        match self.on_host(selection, count, drop) {
            Ok(false) => {}
            known => return Ok(known.map(drop)),
        }
        let (held, mut work) = (self.device()?, Work::default());
        let out = held.context.temporary(1)?;
        work.write(&out, 0, &[u32::MAX]);
        let mover = Mover::new("first_misfit", Walk::of(selection), count);
        mover.run(&mut work, held, selection, (&out, out.words))?;
        match Download::of(&held.context, work, &out, 1, When::Needed)?.to_vec()?[0] {
            u32::MAX => Ok(Ok(())),
            n => Ok(self.fetch_cursors(selection, n..n + 1)?.map(drop)),
        }
    }

    /// The packed words of strips. They must be structure, unless this holds a whole image.
    pub(super) fn words(&self, strips: &[Strip]) -> Result<Vec<u32>> {
        let mut words = Vec::new();
        if strips.iter().all(|strip| self.known_words(strip, &mut words).is_some()) {
            return Ok(words);
        }
        let held = self.device()?;
        let is_direct = |strip: &Strip| strip.selection.ops.is_empty();
        if self.round_trips.get() <= ROUND_TRIPS || !strips.iter().all(is_direct) {
            return movers::get(held, strips, When::Needed)?.to_vec();
        }
        let addresses = strips.iter().flat_map(|Strip { selection, words }| {
            let pitch = selection.spot.pitch;
            selection
                .elements()
                .flat_map(move |place| words.clone().map(move |n| place.at + n * pitch))
        });
        self.pages.borrow_mut().fetch(held, addresses)?;
        self.words(strips)
    }

    fn known_words(&self, strip: &Strip, words: &mut Vec<u32>) -> Option<()> {
        let (selection, bytes) = (&strip.selection, strip.bytes());
        for (element, n) in selection.elements().zip(0u64..) {
            let place = element.follow(&selection.ops, |address| self.word(address)).ok()?;
            if strip.is_narrow() {
                let (bits, byte) =
                    (self.word(place.at)? >> (8 * place.first), n * u64::from(bytes) % 4);
                words.extend((byte == 0).then_some(0));
                *words.last_mut()? |= (bits % (1 << (8 * bytes))) << (8 * byte);
                continue;
            }
            for word in strip.words.clone() {
                words.push(self.word(place.at + word * selection.spot.pitch)?);
            }
        }
        Some(())
    }
}
