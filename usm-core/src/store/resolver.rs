//! Finding out the lengths and links of a box: from what the host has cached, or else from the device.
//!
//! Each question here is first tried on the host. If one word is missing, the whole question goes to a
//! kernel, which takes the same address steps and sends back only the answer. To check `rows[..][7]` on a
//! million ragged rows thus downloads one word.

use std::ops::Range;

use super::kernels::{SelectionKernel, movers};
use super::page_cache::PageCache;
use super::path_cache::{GatheredList, PathCache};
use super::raw_box::RawBox;
use super::selection::{SelectedWords, Selection};
use super::shape_cache::ShapeCache;
use crate::host::Image;
use crate::path::{Cursor, NO_ADDRESS, Stop};
use crate::runtime::{Download, Fetch, Storage, Work};
use crate::schema::Tables;
use crate::units::{WordAddress, WordRange};
use crate::{Error, Result};

/// After this many round trips the data is taken to be deep, and a [`PageCache`] takes over.
const MAX_ROUND_TRIPS: u32 = 16;
/// The most cursors that one round trip downloads.
const MAX_CURSORS: u32 = 1 << 22;

/// Answers the questions of one call.
pub(super) struct Resolver<'a> {
    pub tables: &'a Tables,
    pub shape: &'a ShapeCache,
    pub paths: &'a PathCache,
    /// The list that paths start at, if they do not start at the root.
    pub gathered: Option<&'a GatheredList>,
    /// None if it may not wait for the device.
    device: Option<&'a RawBox>,
    /// Every word of the box, if that has been downloaded.
    image: Option<Image>,
    pages: PageCache,
    round_trips: u32,
}

/// An element of a selection that its steps do not fit.
pub(super) struct OutOfBounds {
    pub element: u32,
    pub problem: String,
}

/// The result of taking elements through their steps. It lies inside a `Result` for the device's errors.
pub(super) type BoundsChecked<T> = Result<T, OutOfBounds>;

impl<'a> Resolver<'a> {
    pub fn new(raw_box: &'a RawBox) -> Self {
        Self { device: Some(raw_box), ..Self::host_only(raw_box) }
    }

    /// For the paths that start at a list of the box.
    pub fn of_gathered(raw_box: &'a RawBox, list: &'a GatheredList) -> Self {
        Self { gathered: Some(list), paths: &list.paths, ..Self::new(raw_box) }
    }

    /// One that fails where it would have to ask the device, and so never waits.
    pub fn host_only(raw_box: &'a RawBox) -> Self {
        Self::of_parts(&raw_box.tables, &raw_box.shape, &raw_box.paths, None)
    }

    /// The same, for a box as it was when these were taken from it.
    pub fn of_parts(
        tables: &'a Tables,
        shape: &'a ShapeCache,
        paths: &'a PathCache,
        image: Option<Image>,
    ) -> Self {
        Self {
            tables,
            shape,
            paths,
            gathered: None,
            device: None,
            image,
            pages: PageCache::default(),
            round_trips: 0,
        }
    }

    /// Whether it has asked the device, or would have.
    pub fn needed_device(&self) -> bool {
        self.round_trips > 0
    }

    /// A length or a link, if the host has it.
    pub fn word(&self, address: WordAddress) -> Option<u32> {
        match &self.image {
            Some(image) => image.words().get(address.index()).copied(),
            None => self.shape.word(self.tables, address).or_else(|| self.pages.word(address)),
        }
    }

    fn start_round_trip(&mut self) -> Result<&'a RawBox> {
        self.round_trips += 1;
        self.device.ok_or_else(|| Error::device("a link leads outside the value"))
    }

    /// Gives `found` where the steps take each of the first `count` elements. It returns `None` if the
    /// host lacks a word on the way.
    fn follow_on_host(
        &self,
        selection: &Selection,
        count: u32,
        mut found: impl FnMut(Cursor),
    ) -> Option<BoundsChecked<()>> {
        for (element, cursor) in (0..count).zip(selection.elements()) {
            match selection.follow(cursor, |address| self.word(address)) {
                Ok(cursor) => found(cursor),
                Err(Stop::MissingWord) => return None,
                Err(Stop::OutOfBounds { position, len }) => {
                    let problem = selection.steps[position].error_for(len);
                    return Some(Err(OutOfBounds { element, problem }));
                }
            }
        }
        Some(Ok(()))
    }

    /// Where the steps take each element.
    pub async fn cursors(&mut self, selection: &Selection) -> Result<BoundsChecked<Vec<Cursor>>> {
        let mut cursors = Vec::new();
        match self.follow_on_host(selection, selection.count, |cursor| cursors.push(cursor)) {
            Some(checked) => Ok(checked.map(|()| cursors)),
            None => self.cursors_on_device(selection, 0..selection.count).await,
        }
    }

    async fn cursors_on_device(
        &mut self,
        selection: &Selection,
        elements: Range<u32>,
    ) -> Result<BoundsChecked<Vec<Cursor>>> {
        let raw_box = self.start_round_trip()?;
        let max_count = ((raw_box.context.sizes.binding - 1) / 3).min(MAX_CURSORS);
        let mut cursors = Vec::with_capacity(elements.len());
        for start in elements.clone().step_by(max_count as usize) {
            let count = (elements.end - start).min(max_count);
            let len = 1 + 3 * count;
            let results = raw_box.context.temporary(len.into())?;
            let mut work = Work::default();
            let mut kernel = SelectionKernel::new("cursors", selection);
            kernel.args.skip = start;
            kernel.args.operands[0] = NO_ADDRESS;
            kernel.run(&mut work, raw_box, &results, count)?;

            let words = download_results(raw_box, selection, work, &results, len).await?;
            let step = words[0];
            for (element, &[at, first, len]) in (start..).zip(words[1..].as_chunks().0) {
                if at == NO_ADDRESS {
                    let missing = || "an index that was given to `select` is out of range".into();
                    let problem = selection
                        .steps
                        .get(first as usize)
                        .map_or_else(missing, |it| it.error_for(len));
                    return Ok(Err(OutOfBounds { element, problem }));
                }
                cursors.push(Cursor { at: WordAddress(at), first, len, step });
            }
        }
        Ok(Ok(cursors))
    }

    /// Finds the first element that the steps do not fit.
    pub async fn check_bounds(&mut self, selection: &Selection) -> Result<BoundsChecked<()>> {
        const NONE: u32 = u32::MAX;
        let count = if selection.is_uniform() { 1 } else { selection.count };
        if let Some(checked) = self.follow_on_host(selection, count, drop) {
            return Ok(checked);
        }
        let raw_box = self.start_round_trip()?;
        let result = raw_box.context.temporary(1)?;
        let mut work = Work::default();
        work.write(&result, WordAddress::ZERO, &[NONE]);
        let kernel = SelectionKernel::new("first_out_of_bounds", selection);
        kernel.run(&mut work, raw_box, &result, count)?;
        match download_results(raw_box, selection, work, &result, 1).await?[0] {
            NONE => Ok(Ok(())),
            element => Ok(self.cursors_on_device(selection, element..element + 1).await?.map(drop)),
        }
    }

    /// The selected words, packed. They must be lengths, links or tags, unless there is an image.
    pub async fn words(&mut self, selected: &[SelectedWords]) -> Result<Vec<u32>> {
        loop {
            if let Some(words) = self.words_on_host(selected) {
                return Ok(words);
            }
            let raw_box = self.start_round_trip()?;
            let has_steps = selected.iter().any(|selected| !selected.selection.is_direct());
            if self.round_trips <= MAX_ROUND_TRIPS || has_steps {
                return movers::download(raw_box, selected, Fetch::Streamed)?.to_vec().await;
            }
            let addresses = selected.iter().flat_map(|selected| {
                selected.selection.elements().flat_map(|part| addresses_of(selected, part))
            });
            let pages = self.pages.missing_pages(raw_box, addresses)?;
            self.pages.download(raw_box, pages).await?;
        }
    }

    fn words_on_host(&self, selected: &[SelectedWords]) -> Option<Vec<u32>> {
        let mut words = Vec::new();
        for selected in selected {
            let selection = &selected.selection;
            let bits = 8 * selected.bytes();
            for (n, element) in (0u64..).zip(selection.elements()) {
                let part = selection.follow(element, |address| self.word(address)).ok()?;
                if !selected.is_narrow() {
                    for address in addresses_of(selected, part) {
                        words.push(self.word(address)?);
                    }
                    continue;
                }
                let number = (self.word(part.at)? >> (8 * part.first)) % (1 << bits);
                let shift = n * u64::from(bits) % 32;
                if shift == 0 {
                    words.push(0);
                }
                *words.last_mut()? |= number << shift;
            }
        }
        Some(words)
    }
}

/// The addresses of the selected words of one part.
fn addresses_of(selected: &SelectedWords, part: Cursor) -> impl Iterator<Item = WordAddress> {
    selected.words.clone().map(move |word| part.at + word * selected.selection.pitch)
}

/// Submits `work`, and waits for the first `len` words that it leaves in `results`.
async fn download_results(
    raw_box: &RawBox,
    selection: &Selection,
    work: Work,
    results: &Storage,
    len: u32,
) -> Result<Vec<u32>> {
    let ranges = vec![WordRange::first(len)];
    let download = Download::of_ranges(&raw_box.context, work, results, ranges, Fetch::Streamed)?;
    if let Some(addresses) = &selection.addresses {
        raw_box.context.report_fault(&addresses.id, &download.submission).await?;
    }
    download.to_vec().await
}
