//! Finding what a kernel has made invalid, before a download touches the host's value.

use rustc_hash::FxHashSet;

use super::{Flow, Problem, Reader, Rows, Source};
use crate::Result;
use crate::schema::{At, Form, Kind, Scalar, Site, Traits};

pub(super) fn check(source: Source<'_>) -> Result<()> {
    let root = &source.tables.plan.segments[0];
    let mut checker = Checker {
        reader: Reader::new(source),
        waiting: Vec::new(),
        seen: FxHashSet::default(),
        text: Vec::new(),
    };
    let at = source.tables.regions[0].at(0);
    checker.part(&root.site, at).map_err(|problem| problem.at(&root.label))?;
    while let Some(rows) = checker.waiting.pop() {
        for i in 0..rows.len {
            let is_list = rows.label.ends_with(']');
            let checked = checker.part(rows.row, rows.at(i));
            checked.map_err(|problem| {
                if is_list { problem.in_element(i) } else { problem }.at(rows.label)
            })?;
        }
    }
    Ok(())
}

struct Checker<'a> {
    reader: Reader<'a>,
    waiting: Vec<Rows>,
    seen: FxHashSet<(usize, u32, usize)>,
    text: Vec<u8>,
}

impl Checker<'_> {
    fn read_text(&mut self, site: &Site, at: At) -> Flow {
        let rows = self.reader.list(site, at)?;
        self.text.clear();
        self.reader.words.runs(rows.at(0), rows.len, |_, bytes| self.text.extend(bytes))
    }

    /// Keys cannot be stored to, but text that they share can, through its other holders.
    fn key_order(&mut self, keys: &Site, at: At) -> Flow {
        let keys = self.reader.list(keys, at)?;
        let mut previous = Vec::new();
        for i in (0..keys.len).take_while(|_| keys.row.shared) {
            self.read_text(keys.row, keys.at(i))?;
            if i > 0 && previous >= self.text {
                let [before, after] =
                    [&previous, &self.text].map(|key| String::from_utf8_lossy(key));
                return Err(Problem::new(format!(
                    "text that its keys share has been written, so that the key {before:?} no longer \
                     comes before {after:?}; write the old text back, or `replace` the map"
                )));
            }
            std::mem::swap(&mut previous, &mut self.text);
        }
        Ok(())
    }

    fn part(&mut self, site: &Site, at: At) -> Flow {
        if !site.ty.reaches(Traits::CHECKED) {
            return Ok(());
        }
        match site.ty.kind() {
            Kind::Scalar(Scalar::Char) => character(self.reader.words.word(at)?).map(drop),
            Kind::Scalar(_) | Kind::Wrap { .. } => Ok(()),
            Kind::Array(_, len) => (0..*len).try_for_each(|i| {
                let element = &site.parts[0];
                self.part(element, at.plus(i as u32 * element.bytes)).map_err(|p| p.in_element(i))
            }),
            Kind::List(_) if site.ty.is(Traits::CHECKED) => {
                self.read_text(site, at)?;
                str::from_utf8(&self.text).map(drop).map_err(invalid_text)
            }
            kind @ (Kind::List(_) | Kind::Link(_)) => {
                let rows = match kind {
                    Kind::List(_) => self.reader.list(site, at)?,
                    _ => self.reader.link(site, at)?,
                };
                if !site.shared || self.seen.insert((rows.table, rows.first, rows.len)) {
                    self.waiting.push(rows);
                }
                Ok(())
            }
            Kind::Record(record) => {
                if record.form == Form::Map {
                    self.key_order(&site.parts[0], at.part(&site.parts[0]))?;
                }
                let mut present = match record.form {
                    Form::Enum => variant(site, at, &mut self.reader).map(|tag| tag..tag + 1)?,
                    Form::Option => 0..usize::from(self.reader.words.word(at)? != 0),
                    _ => 0..site.parts.len(),
                };
                present.try_for_each(|n| {
                    self.part(&site.parts[n], at.part(&site.parts[n]))
                        .map_err(|p| p.in_field(site, n))
                })
            }
        }
    }
}

#[inline]
pub(crate) fn character(code: u32) -> Flow<char> {
    char::from_u32(code).ok_or_else(|| Problem::new(format!("{code:#x} is not a valid `char`")))
}

#[cold]
pub(crate) fn invalid_text(error: std::str::Utf8Error) -> Box<Problem> {
    Problem::new(format!("the text is not valid UTF-8, from byte {}", error.valid_up_to()))
}

/// The tag of the enum at `at`.
#[inline]
pub(super) fn variant(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<usize> {
    let tag = match site.niche {
        Some(niche) => niche.tag(reader.words.word(at.plus(4 * niche.word))?),
        None => reader.words.word(at)?,
    };
    let (tag, variants) = (tag as usize, site.parts.len());
    if tag < variants {
        return Ok(tag);
    }
    Err(Problem::new(format!(
        "{tag} is not a valid tag of `{}`, which has {variants} variants",
        site.ty
    )))
}
