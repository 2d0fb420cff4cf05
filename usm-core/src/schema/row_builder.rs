//! Works out the [`RowLayout`] of a type.
//!
//! The fields of a struct follow one another in order, and narrow scalars share words. The variants
//! of an enum overlap, but one variant's value may never lie on another's structure, so a variant
//! moves along the row until it fits:
//!
//! ```text
//! word               0      1       2      3      4
//! Text(String)       tag    first   len
//! Pair(f32, f32)     tag                   f32    f32
//! ```

use std::iter::once;
use std::ops::Range;

use super::{Niche, RecordKind, RecordType, RowLayout, Ty, TypeFlags, TypeKind};
use crate::error::Limit;

pub(super) const ROW_BYTES: Limit =
    Limit { max: 1 << 30, unit: "bytes", remedy: "hold large arrays in a `Vec`" };

impl Ty {
    /// The layout of one row of this type.
    pub(crate) fn row(self) -> &'static RowLayout {
        self.row_cache().get_or_init(|| RowLayout::of(self))
    }

    /// Whether its rows start on a multiple of four words, so that a kernel that walks a tree of
    /// them can load a *quad*, four words, at a time.
    pub(crate) fn has_quads(self) -> bool {
        self.row().bytes.is_multiple_of(16) && self.is_recursive()
    }
}

/// The first link from the enum `ty` to itself, which can hold its tag.
fn find_niche(ty: Ty, record: &RecordType) -> Option<Niche> {
    if record.kind != RecordKind::Enum {
        return None;
    }
    let links_to_itself =
        |part: &Ty| matches!(part.bare().kind(), TypeKind::Link(target) if target.bare() == ty);
    for (variant, payload) in (0..).zip(&record.fields) {
        let row = payload.ty.row();
        if row.words() > 1
            && let Some(field) = payload.ty.parts().iter().position(links_to_itself)
        {
            return Some(Niche { word: (row.offsets[field] / 4) as u32, variant });
        }
    }
    None
}

impl RowLayout {
    fn of(ty: Ty) -> Self {
        let mut row = Self::default();
        match ty.bare().kind() {
            TypeKind::Scalar(scalar) => row.bytes = scalar.bytes().into(),
            TypeKind::List(_) => row.push_structure(2),
            TypeKind::Link(_) | TypeKind::Wrap { .. } => row.push_structure(1),
            TypeKind::Array(element, len) => {
                let element = element.row();
                row.bytes = element.bytes.saturating_mul(*len as u64).min(1 << 48);
                // A row that large is refused before anything reads its structure.
                if element.has_shape() && row.bytes <= ROW_BYTES.max {
                    for index in 0..*len as u64 {
                        row.include_shape(element, index * element.words());
                    }
                }
                row.bytes = row.bytes.next_multiple_of(4);
            }
            TypeKind::Record(record) if record.is_tagged() => {
                row.niche = find_niche(ty.bare(), record);
                row.overlay(record, ty.is_plain());
            }
            TypeKind::Record(record) => row.concatenate(record, ty.bare()),
        }
        row
    }

    /// Appends words of structure to the row.
    fn push_structure(&mut self, words: u64) {
        let end = self.words();
        append(&mut self.structure, once(end..end + words));
        self.bytes = (self.words() + words) * 4;
    }

    /// Records the structure and the tags of a part that starts at `word`, after all parts so far.
    fn include_shape(&mut self, part: &Self, word: u64) {
        append(&mut self.structure, shifted(&part.structure, word));
        append(&mut self.tags, shifted(&part.tags, word));
    }

    /// Lays out the fields of a struct one after another.
    fn concatenate(&mut self, record: &RecordType, ty: Ty) {
        for field in &record.fields {
            let part = field.ty.row();
            // The count of a C array is a plain integer, but not even a `write` may change it.
            let is_count =
                field.fixed && part.structure.is_empty() && !ty.is(TypeFlags::PARTLY_FIXED);
            let shares_word = part.is_narrow() && !is_count;
            let offset = self.bytes.next_multiple_of(if shares_word { part.bytes } else { 4 });
            self.offsets.push(offset);
            if is_count {
                self.push_structure(part.words());
            } else {
                self.include_shape(part, offset / 4);
                self.bytes = offset + part.bytes;
            }
        }
        self.bytes = self.words() * 4;
    }

    /// Lays out an enum or an option: each variant goes at the first word where its values overlap
    /// no other's structure, and its structure no other's values.
    fn overlay(&mut self, record: &RecordType, is_plain: bool) {
        let mut structure: Vec<Range<u64>> = Vec::new();
        let mut values = Vec::new();
        let mut tags = Vec::new();
        let mut words = 1;
        let tag = self.niche.map_or(0..1, |niche| niche.word.into()..u64::from(niche.word) + 1);
        let niche_variant = self.niche.map(|niche| niche.variant as usize);
        self.offsets = vec![0; record.fields.len()];
        // The variant that has the niche goes first, so that it starts at word 0.
        let others = (0..record.fields.len()).filter(|&variant| Some(variant) != niche_variant);
        for variant in niche_variant.into_iter().chain(others) {
            let part = record.fields[variant].ty.row();
            let own_values = part.values();
            let overlaps = |own: &[Range<u64>], at: u64, others: &[Range<u64>]| {
                shifted(own, at).any(|a| others.iter().any(|b| a.start < b.end && b.start < a.end))
            };
            let edges = structure.iter().chain(&values).map(|span| span.end);
            let at = edges
                .chain([0, tag.end])
                .filter(|&at| {
                    Some(variant) == niche_variant
                        || at >= tag.end
                        || at + part.words() <= tag.start
                })
                .filter(|&at| !overlaps(&part.structure, at, &values))
                .filter(|&at| !overlaps(&own_values, at, &structure))
                .min()
                .unwrap_or(words);
            let kinds = [&mut structure, &mut values, &mut tags];
            for (spans, own) in kinds.into_iter().zip([&part.structure, &own_values, &part.tags]) {
                spans.extend(shifted(own, at));
                spans.sort_by_key(|span| (span.start, span.end));
                spans.dedup();
            }
            self.offsets[variant] = at * 4;
            words = words.max(at + part.words());
        }
        if !record.has_no_payloads() && niche_variant.is_none() {
            append(if is_plain { &mut self.tags } else { &mut self.structure }, once(tag));
        }
        append(&mut self.structure, structure);
        append(&mut self.tags, tags);
        self.bytes = words * 4;
    }
}

/// Adds to sorted spans some that start no earlier, in order, and joins those that touch.
fn append(spans: &mut Vec<Range<u64>>, later: impl IntoIterator<Item = Range<u64>>) {
    for span in later {
        match spans.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => spans.push(span),
        }
    }
}

fn shifted(spans: &[Range<u64>], by: u64) -> impl Iterator<Item = Range<u64>> {
    spans.iter().map(move |span| span.start + by..span.end + by)
}

#[cfg(test)]
mod tests {
    use crate::DeviceDeep;
    use crate::host::describe;

    #[test]
    fn narrow_fields_share_words() {
        let row = describe::<(u8, u16, bool, Vec<u8>, i8)>().row();
        assert_eq!(row.offsets, [0, 2, 4, 8, 16]);
        assert_eq!((row.bytes, row.values()), (20, vec![0..2, 4..5]));
    }

    #[test]
    fn variants_never_lay_a_value_over_a_link() {
        #[derive(DeviceDeep)]
        enum Shape {
            Text(String),
            Pair(f32, f32),
            One(u32),
            Next(Box<u32>, u32),
        }
        let row = describe::<Shape>().row();
        assert_eq!(row.offsets, [4, 12, 12, 20]);
        assert_eq!(row.structure, [0..3, 5..6]);
    }

    #[test]
    fn the_tags_of_plain_options_are_values() {
        let row = describe::<(Option<Option<u8>>, u32, Option<(Option<u32>, String)>)>().row();
        assert_eq!((&row.tags[..], &row.structure[..]), (&[0..2, 5..6][..], &[4..5, 7..9][..]));
    }

    #[test]
    fn a_link_to_the_enum_itself_holds_its_tag() {
        #[derive(DeviceDeep)]
        enum Tree {
            Leaf(f32),
            Split(u32, f32, Box<Tree>, Box<Tree>),
            Empty,
        }
        let row = describe::<Tree>().row();
        assert_eq!((row.bytes, &row.offsets[..]), (16, &[0, 0, 0][..]));
        let niche = row.niche.unwrap();
        assert_eq!((niche.word, [!0, 7, !2].map(|word| niche.tag(word))), (2, [0, 1, 2]));
    }
}
