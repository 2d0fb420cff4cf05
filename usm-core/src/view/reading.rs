//! A read of a view, from its copies being started to its value being built.

use std::sync::Arc;

use super::outline::Outline;
use super::{Paths, Structure, Trail, movers};
use crate::Result;
use crate::device::{Download, Held, Known, Mark, When};
use crate::flatten::{Image, Page, Pages, Source};
use crate::schema::{Plan, Tables};

pub(super) struct Reading {
    pub download: Download,
    mark: Mark,
    suspect: bool,
    form: Form,
}

/// What the downloaded words are.
enum Form {
    /// The value.
    Whole(Tables),
    /// The elements of a list with no links. Its header is given a page of its own, after them.
    Elements(Tables, Page),
    Values(Arc<Outline>),
    /// The whole box, since finding the selection would have meant waiting.
    Everything {
        tables: Tables,
        known: Known,
        paths: Arc<Paths>,
        trail: Trail,
        plan: &'static Plan,
    },
}

struct WithHeader<'a>(&'a Download, &'a Page, usize);

impl Pages for WithHeader<'_> {
    fn shift(&self) -> u32 {
        self.0.shift()
    }

    fn page(&self, index: usize) -> Result<Page> {
        if index == self.2 { Ok(self.1.clone()) } else { self.0.page(index) }
    }
}

impl Reading {
    /// Starts to read what `trail` selects, which is a value of the root of `plan`.
    pub fn start(held: &Held, trail: &Trail, plan: &'static Plan, when: When) -> Result<Self> {
        held.check()?;
        held.context.collect_faults(&held.mark);
        let structure = match when {
            When::Needed => Structure::of(held),
            When::Now => Structure::without_waiting(held),
        };
        let outline = || Ok(structure.outline(&*structure.resolve(trail, 0)?, plan)?.clone());
        let (download, form) = match (!trail.is_empty()).then(outline) {
            None => (held.download(when)?, Form::Whole(held.tables.clone())),
            Some(Ok(outline)) => {
                let download = movers::get(held, &outline.values(), when)?;
                let form =
                    Form::elements(&outline, download.shift()).unwrap_or(Form::Values(outline));
                (download, form)
            }
            Some(Err(_)) if when == When::Now && structure.needed_device() => {
                let (tables, known, paths) =
                    (held.tables.clone(), held.known.clone(), held.paths.clone());
                (
                    held.download(when)?,
                    Form::Everything { tables, known, paths, trail: trail.clone(), plan },
                )
            }
            Some(Err(error)) => return Err(error),
        };
        Ok(Self { download, mark: held.mark.clone(), suspect: held.is_suspect(), form })
    }

    /// Waits for the words, reports a fault that came before them, and else gives them to `build`.
    pub fn finish<R>(self, build: impl FnOnce(Source<'_>) -> Result<R>) -> Result<R> {
        let Self { download, mark, suspect, form } = self;
        download.context.report(&mark, &download.flight)?;
        let (outline, values) = match form {
            Form::Whole(tables) => {
                return build(Source::new(&tables, &download, suspect));
            }
            Form::Elements(tables, header) => {
                let pages = WithHeader(
                    &download,
                    &header,
                    (tables.regions[0].base >> download.shift()) as usize,
                );
                return build(Source::new(&tables, &pages, suspect));
            }
            Form::Values(outline) => (outline, download.to_vec()?),
            Form::Everything { tables, known, paths, trail, plan } => {
                let image = Image::new(tables.clone(), download.to_vec()?, suspect);
                let structure = Structure::new(&tables, &known, &paths, Some(image));
                let outline = structure.outline(&*structure.resolve(&trail, 0)?, plan)?.clone();
                let values = structure.words(&outline.values())?;
                (outline, values)
            }
        };
        let tables = Tables::of_whole_rows(outline.skeleton.plan, &outline.counts)?;
        let rows = outline.filled(&values);
        drop((download, values));
        build(rows.into_image(tables, suspect).source())
    }
}

impl Form {
    fn elements(outline: &Outline, shift: u32) -> Option<Self> {
        let header = outline.as_flat_list()?;
        let mut tables = Tables::of_whole_rows(outline.skeleton.plan, &outline.counts).ok()?;
        tables.regions[1].base = 0;
        tables.regions[0].base = tables.words.checked_next_multiple_of(1 << shift)?;
        tables.words = tables.regions[0].base.checked_add(2)?;
        Some(Self::Elements(tables, Page::new(Arc::new(header), |header| header)))
    }
}

impl Outline {
    /// The root's row, if the value is one list of elements with no structure, which are table 1.
    pub fn as_flat_list(&self) -> Option<[u32; 2]> {
        let is_flat = self.parts[0].table == 1
            && self.parts[0].selection.spot.ty().row().structure.is_empty();
        self.skeleton.tables[0].as_slice().try_into().ok().filter(|_| is_flat)
    }
}
