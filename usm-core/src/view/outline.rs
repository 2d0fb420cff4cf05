//! The shape of what a view selects, with all that it links to, and where each row of it lies.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Spacing};
use super::resolve::Selected;
use super::route::Spot;
use super::rows::{Match, Rows};
use super::selection::{Selection, Strip};
use super::structure::Structure;
use crate::Result;
use crate::schema::{Kind, Plan, Site, Tables};

pub(super) struct Outline {
    /// The selection as a value of its own, with zeros for values.
    pub skeleton: Rows,
    /// The rows of each of its tables.
    pub counts: Vec<u64>,
    /// The selected places come first, and then the rows of each table that they lead to.
    pub parts: Vec<Part>,
    /// Whether it left out shared rows.
    pub is_partial: bool,
}

/// Rows of the skeleton, and their places in the box.
pub(super) struct Part {
    pub table: usize,
    pub first: u32,
    pub selection: Arc<Selection>,
}

impl Part {
    fn strips(&self, words: &[Range<u64>]) -> Vec<Strip> {
        words.iter().map(|words| Strip::new(&self.selection, words)).collect()
    }

    fn values(&self) -> Vec<Strip> {
        self.strips(&self.selection.spot.ty().row().values())
    }
}

/// Spreads packed strips over whole rows, and gives the words that are left.
fn unpack<'a>(strips: &[Strip], mut packed: &'a [u32], rows: &mut [u32]) -> &'a [u32] {
    for strip in strips {
        let (own, width) =
            (packed.split_off(..strip.len() as usize).unwrap_or_default(), strip.words.len());
        match strip.selection.spot.ty().row().words() as usize {
            words if words == width => rows[..own.len()].copy_from_slice(own),
            words => {
                rows.chunks_exact_mut(words).zip(own.chunks_exact(width)).for_each(|(row, own)| {
                    row[strip.words.start as usize..][..width].copy_from_slice(own);
                })
            }
        }
    }
    packed
}

impl Outline {
    /// Follows the links of what is selected, one depth at a time.
    pub fn of(
        structure: &Structure<'_>,
        selected: &Selected,
        plan: &'static Plan,
        follows_shared: bool,
    ) -> Result<Self> {
        let width = plan.tables.len();
        let mut walker = Walker {
            tables: structure.tables,
            outline: Self {
                skeleton: Rows { plan, tables: vec![Vec::new(); width] },
                counts: vec![0; width],
                parts: Vec::new(),
                is_partial: false,
            },
            found: (0..width).map(|_| Found::default()).collect(),
            seen: FxHashMap::default(),
            follows_shared,
        };
        let table = walker.outline.headers(&selected.lens);
        walker.note_root(selected);
        let mut round = vec![Part { table, first: 0, selection: selected.leaves.clone() }];
        walker.outline.parts.push(Part { selection: selected.leaves.clone(), ..round[0] });
        while !round.is_empty() {
            let strips: Vec<_> = round
                .iter()
                .map(|part| part.strips(&part.selection.spot.ty().row().structure))
                .collect();
            let packed = structure.words(&strips.concat())?;
            let mut rest = &packed[..];
            for (part, strips) in round.iter().zip(strips).filter(|(_, strips)| !strips.is_empty())
            {
                let site = part.selection.spot.site;
                let mut rows = vec![0; part.selection.count as usize * site.bytes as usize / 4];
                rest = unpack(&strips, rest, &mut rows);
                rows.chunks_exact_mut(site.bytes as usize / 4)
                    .for_each(|row| walker.part(site, row));
                walker.outline.skeleton.tables[part.table].append(&mut rows);
            }
            round =
                walker.parts(|found| std::mem::replace(&mut found.walked, found.lists.len()))?;
        }
        let beneath = walker.parts(|_| 0)?;
        walker.outline.parts.extend(beneath);
        Ok(walker.outline)
    }

    /// Makes the lists that the ranges of a path stand for, and gives the table of their leaves.
    fn headers(&mut self, lens: &[Vec<u32>]) -> usize {
        let (plan, mut table) = (self.skeleton.plan, 0);
        self.counts[0] = 1;
        for lens in lens {
            let inner = plan.table_of(plan.tables[table].ty.bare().parts()[0]).unwrap_or(table);
            for &len in lens {
                self.skeleton.tables[table].extend([self.counts[inner] as u32, len]);
                self.counts[inner] += u64::from(len);
            }
            table = inner;
        }
        table
    }

    pub fn bytes(&self) -> usize {
        let lists: usize = self.parts[1..].iter().map(|part| part.selection.lists.len()).sum();
        4 * self.skeleton.tables.iter().map(Vec::len).sum::<usize>() + 28 * lists
    }

    /// All that is not structure.
    pub fn values(&self) -> Vec<Strip> {
        self.parts.iter().flat_map(Part::values).collect()
    }

    /// The same, in an order that depends on the skeleton alone, and not on which of its rows the path
    /// selected and which their links led to. Packed, equal skeletons then give equal layouts.
    pub fn values_by_table(&self) -> Vec<Strip> {
        let with_table = |part: &Part| {
            let table = part.table;
            part.values().into_iter().map(move |strip| (table, strip))
        };
        let mut strips: Vec<_> = self.parts.iter().flat_map(with_table).collect();
        strips.sort_by_key(|(table, strip)| (*table, strip.words.start));
        strips.into_iter().map(|(_, strip)| strip).collect()
    }

    /// The whole value, from its [`values`](Self::values).
    pub fn filled(&self, mut packed: &[u32]) -> Rows {
        let mut rows = self.skeleton.clone();
        for part in &self.parts {
            let (table, bytes) =
                (&mut rows.tables[part.table], part.selection.spot.site.bytes as usize);
            table.resize((self.counts[part.table] as usize * bytes).div_ceil(4), 0);
            packed = unpack(&part.values(), packed, &mut table[part.first as usize * bytes / 4..]);
        }
        rows
    }

    /// The [`values`](Self::values) that would make this equal to `source`.
    pub fn pack(&self, source: &Rows, matches: &[Vec<Match>]) -> Vec<u32> {
        let mut packed = Vec::new();
        for part in &self.parts {
            let rows: &[u8] = bytemuck::cast_slice(&source.tables[part.table]);
            let size = part.selection.spot.site.bytes as usize;
            let own = part.first..part.first + part.selection.count;
            for strip in part.values() {
                let (start, bytes) = (packed.len(), strip.bytes() as usize);
                packed.resize(start + strip.len() as usize, 0);
                let to: &mut [u8] = bytemuck::cast_slice_mut(&mut packed[start..]);
                for found in matches[part.table].iter().filter(|found| own.contains(&found.ours)) {
                    let from = &rows[found.theirs as usize * size..][..found.len as usize * size];
                    let to = &mut to[(found.ours - own.start) as usize * bytes..]
                        [..found.len as usize * bytes];
                    match bytes == size {
                        true => to.copy_from_slice(from),
                        false => to.chunks_exact_mut(bytes).zip(from.chunks_exact(size)).for_each(
                            |(to, row)| {
                                to.copy_from_slice(&row[4 * strip.words.start as usize..][..bytes]);
                            },
                        ),
                    }
                }
            }
        }
        packed
    }
}

/// The lists of the box that have been found for one table of the skeleton.
#[derive(Default)]
struct Found {
    segment: usize,
    /// The skeleton's row for the first of them.
    first: u32,
    lists: Vec<Cursor>,
    /// How many have had their own links followed.
    walked: usize,
}

struct Walker<'a> {
    tables: &'a Tables,
    outline: Outline,
    found: Vec<Found>,
    /// The skeleton's row for shared rows, by the box's table, first row and length.
    seen: FxHashMap<(usize, u32, u32), u32>,
    follows_shared: bool,
}

impl Walker<'_> {
    /// Lets a cycle come back to the one row that is selected.
    fn note_root(&mut self, selected: &Selected) {
        let Spot { table, is_row, .. } = selected.leaves.spot;
        let region = self.tables.regions[table];
        if selected.lens.is_empty()
            && is_row
            && self.tables.plan.tables[table].ty == self.outline.skeleton.plan.root
            && let Some(row) =
                (selected.leaves.lists[0].at - region.base).checked_div(region.stride())
        {
            self.seen.insert((table, row, 1), 0);
        }
    }

    /// For each table, the lists from the one that `start` gives.
    fn parts(&mut self, mut start: impl FnMut(&mut Found) -> usize) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        for (table, found) in self.found.iter_mut().enumerate() {
            let lists = start(found);
            if lists < found.lists.len() {
                let spot = Spot::row(self.tables, found.segment);
                let spacing = Spacing::of_rows(self.tables.regions[spot.table]);
                let selection =
                    Selection::new(found.lists[lists..].to_vec(), spacing, spot)?.into();
                parts.push(Part { table, first: found.first, selection });
            }
        }
        Ok(parts)
    }

    /// Points the links of a part at rows of the skeleton.
    fn part(&mut self, site: &Site, words: &mut [u32]) {
        if site.ty.row().structure.is_empty() {
            return;
        }
        match site.ty.kind() {
            Kind::Scalar(_) | Kind::Wrap { .. } => {}
            Kind::Array(_, len) => {
                let element = &site.parts[0];
                (0..*len)
                    .for_each(|n| self.part(element, &mut words[n * element.bytes as usize / 4..]));
            }
            Kind::List(_) => words[0] = self.rows(site, words[0], words[1]),
            Kind::Link(_) => words[0] = self.rows(site, words[0], 1),
            Kind::Record(_) => {
                for part in &site.parts[site.present(words)] {
                    self.part(part, &mut words[part.offset as usize / 4..]);
                }
            }
        }
    }

    fn rows(&mut self, site: &Site, first: u32, len: u32) -> u32 {
        let own = self.tables.plan.target(site).table;
        let table =
            self.outline.skeleton.plan.table_of(self.tables.plan.tables[own].ty).unwrap_or(0);
        let next = self.outline.counts[table] as u32;
        if len == 0 || site.shared && !self.follows_shared {
            self.outline.is_partial |= len > 0;
            return 0;
        }
        if site.shared {
            if let Some(&row) = self.seen.get(&(own, first, len)) {
                return row;
            }
            self.seen.insert((own, first, len), next);
        }
        let found = &mut self.found[table];
        if found.lists.is_empty() {
            (found.segment, found.first) = (site.segment, next);
        }
        found.lists.push(Cursor::list(self.tables.regions[own].base, first, len));
        self.outline.counts[table] += u64::from(len);
        next
    }
}
