//! The types of [`Value`](crate::compiler::plain)s, and the code that loads or stores one whole.
//!
//! A load reads the part's words into an array, and unpacks each member from there. A store packs the
//! members, and writes every word. A driver keeps a short array in registers, and drops what is not used.
//!
//! ```text
//! var words: array<u32, 2>;                        struct Hit { t: f32, side: u8 }
//! words[0u] = select(0u, load(at), ok);  ..
//! value.f0 = f32(bitcast<f32>(words[0u]));
//! value.f1 = u32(extractBits(bitcast<u32>(words[1u]), 0u, 8u));
//! ```
//!
//! A record or an array starts and ends on a word, so no store here touches a neighbour's narrow number.

use std::fmt::Write;

use super::emitter::Emitter;
use super::memory::WordAccess;
use super::number::{decode_number, encode, encode_number};
use crate::compiler::handle_target::HandleTarget;
use crate::compiler::plain::{PlainId, PlainRecord, PlainType, PlainTypes};
use crate::path::{WgslExpr, Word};
use crate::schema::{NumberType, PartLayout, Scalar, TypeFlags};

/// Longer runs of words or of elements are moved by a loop.
const MAX_UNROLLED: u32 = 32;

/// Declares the struct of each record, and the encoder of each number and of each array of them.
pub(super) fn declare_values(types: &PlainTypes, text: &mut String) {
    for id in types.ids() {
        if let PlainType::Record(record) = &types[id] {
            let has_tag = record.is_tagged() || types.is_empty(id) || record.blank.is_some();
            let fields = record.fields.iter().enumerate().filter(|(_, it)| !types.is_empty(it.ty));
            let members: Vec<_> = (has_tag.then(|| "tag: u32".into()).into_iter())
                .chain(fields.map(|(n, field)| format!("f{n}: {}", types.wgsl(field.ty))))
                .collect();
            let spelling = record.spelling.escape_default();
            let members = members.join(", ");
            let _ = writeln!(text, "struct {} {{ {members} }} // {spelling}", types.wgsl(id));
        } else if let Some(number) = types.element_number(id).filter(|&it| !types.is_opaque(it)) {
            let [given, held] = [types.wgsl_as_given(id), types.wgsl(id)];
            let (name, body) = (PlainTypes::encoder(id), encoder_body(types, id, number));
            let _ = writeln!(text, "fn {name}(given: {given}) -> {held} {{ {body} }}");
        }
    }
}

fn encoder_body(types: &PlainTypes, id: PlainId, number: NumberType) -> String {
    match types[id] {
        _ if !types.is_encoded(number) => "return given;".into(),
        PlainType::Array(element, len) => format!(
            "var held: {}; for (var k = 0u; k < {len}u; k++) {{ held[k] = {}(given[k]); }} return held;",
            types.wgsl(id),
            PlainTypes::encoder(element)
        ),
        _ if number.scalar.is_half() => {
            format!("return {};", decode_number(number, &encode(number.scalar, "given")))
        }
        _ if number.bytes() < 4 => {
            format!("return extractBits(given, 0u, {}u);", 8 * number.bytes())
        }
        _ => format!("return vec2({});", encode(number.scalar, "given").join(", ")),
    }
}

/// Where a member lies in the words of a value.
#[derive(Clone)]
struct BitPosition {
    word: WgslExpr,
    /// In bits. Only a narrow number has one that is not 0.
    shift: WgslExpr,
}

impl BitPosition {
    /// That of a part which starts this many bytes into the record or array here.
    fn plus(&self, bytes: &WgslExpr) -> Self {
        let (word, shift) = match bytes {
            WgslExpr::Constant(bytes) => ((bytes / 4).into(), (bytes % 4 * 8).into()),
            _ => (bytes.shifted_right(&2.into()), bytes.masked(3).times(&8.into())),
        };
        Self { word: self.word.plus(&word), shift }
    }

    fn word(&self, n: u32) -> String {
        format!("words[{}]", self.word.plus(&n.into()))
    }
}

/// Writes the statements that move between the variables `words` and `value`.
struct Packer<'a> {
    types: &'a PlainTypes,
    /// Whether it packs `value` into `words`, which start as zeros, or unpacks.
    packs: bool,
    code: String,
    has_loops: bool,
}

impl<'a> Packer<'a> {
    /// Declares `words`, for a part with this layout.
    fn new(types: &'a PlainTypes, layout: &PartLayout, packs: bool) -> Self {
        let code = format!("    var words: array<u32, {}>;\n", (layout.bytes / 4).max(1));
        Self { types, packs, code, has_loops: false }
    }

    fn value(&mut self, id: PlainId, layout: &PartLayout) {
        self.part(id, layout, "value", &BitPosition { word: 0.into(), shift: 0.into() });
    }

    fn line(&mut self, line: &str) {
        let _ = writeln!(self.code, "    {line}");
    }

    /// Has `each` write the code for an index below `len`: once for each, or once within a loop.
    fn repeat(&mut self, len: u32, is_short: bool, mut each: impl FnMut(&mut Self, WgslExpr)) {
        if is_short {
            return (0..len).for_each(|index| each(self, index.into()));
        }
        self.has_loops = true;
        let k = format!("k{}", self.code.len());
        self.line(&format!("for (var {k} = 0u; {k} < {len}u; {k}++) {{"));
        each(self, WgslExpr::Primary(k));
        self.line("}");
    }

    fn part(&mut self, id: PlainId, layout: &PartLayout, member: &str, at: &BitPosition) {
        match &self.types[id] {
            _ if self.types.is_empty(id) => {}
            _ if layout.ty.is(TypeFlags::TRANSPARENT) => {
                self.part(id, &layout.parts[0], member, at)
            }
            &PlainType::Number(number) => self.number(number, member, at),
            &PlainType::Array(element, len) => {
                let is_short = layout.bytes / 4 <= MAX_UNROLLED;
                let layout = &layout.parts[0];
                self.repeat(len, is_short, |packer, index| {
                    let at = at.plus(&index.times(&layout.bytes.into()));
                    packer.part(element, layout, &format!("{member}[{index}]"), &at);
                });
            }
            PlainType::Record(record) => self.record(record, layout, member, at),
        }
    }

    /// Every variant is unpacked, whatever the tag is. Only the present one is packed.
    fn record(
        &mut self,
        record: &PlainRecord,
        layout: &PartLayout,
        member: &str,
        at: &BitPosition,
    ) {
        // The variant that has the link cannot be made, so a niche holds the tag of another.
        if let Some(niche) = layout.niche.filter(|_| record.is_tagged()) {
            self.line(&format!("{} = ~{member}.tag;", at.word(niche.word)));
        } else if record.is_tagged() {
            self.number(NumberType::scalar(Scalar::U32), &format!("{member}.tag"), at);
        }
        for (n, (field, layout)) in record.fields.iter().zip(&layout.parts).enumerate() {
            let is_optional = self.packs && record.is_tagged() && !self.types.is_empty(field.ty);
            if is_optional {
                self.line(&format!("if {member}.tag == {}u {{", record.tag_of(n)));
            }
            let at = at.plus(&layout.offset.0.into());
            self.part(field.ty, layout, &format!("{member}.f{n}"), &at);
            if is_optional {
                self.line("}");
            }
        }
    }

    fn number(&mut self, number: NumberType, member: &str, at: &BitPosition) {
        let words = (0..number.bytes().div_ceil(4)).map(|n| at.word(n));
        let is_held_as_words =
            self.types.is_opaque(number) || matches!(number.scalar, Scalar::Usize | Scalar::Isize);
        let lines: Vec<String> = match (self.packs, is_held_as_words) {
            (true, true) => {
                words.zip(0..).map(|(word, n)| format!("{word} = {member}[{n}];")).collect()
            }
            (false, true) => {
                words.zip(0..).map(|(word, n)| format!("{member}[{n}] = {word};")).collect()
            }
            (true, false) if number.bytes() < 4 => {
                let (word, bits) = (at.word(0), &encode(number.scalar, member)[0]);
                let (shift, width) = (&at.shift, 8 * number.bytes());
                vec![format!("{word} = insertBits({word}, {bits}, {shift}, {width}u);")]
            }
            (true, false) => {
                let words = words.zip(encode_number(number, member));
                words.map(|(word, bits)| format!("{word} = {bits};")).collect()
            }
            (false, false) => {
                let shifted = |word| WgslExpr::Primary(word).shifted_right(&at.shift).to_string();
                let words: Vec<_> =
                    if number.bytes() < 4 { words.map(shifted).collect() } else { words.collect() };
                vec![format!("{member} = {};", decode_number(number, &words))]
            }
        };
        self.line(&lines.join(" "));
    }
}

impl Emitter<'_> {
    /// The statements that store the parameter `value`, as a row with this layout, in the words of a source
    /// from `to` on. A row takes at least one.
    pub(super) fn store_packed(
        &mut self,
        id: PlainId,
        layout: &PartLayout,
        source: usize,
    ) -> String {
        let mut packer = Packer::new(&self.analysis.types.plain, layout, true);
        packer.value(id, layout);
        let store = self.memory.function(source, WordAccess::Store);
        let len = (layout.bytes / 4).max(1);
        packer.repeat(len, len <= MAX_UNROLLED, |packer, word| {
            packer.line(&format!("{store}(to + {word}, words[{word}]);"));
        });
        self.has_loops |= packer.has_loops;
        packer.code
    }

    /// The statements that load the value at a target, or that store the parameter `value` there.
    pub(super) fn whole(&mut self, target: &HandleTarget, id: PlainId, stores: bool) -> String {
        let types = &self.analysis.types.plain;
        let layout = target.place.layout;
        let len = layout.bytes / 4;
        let mut packer = Packer::new(types, layout, stores);
        if stores {
            packer.value(id, layout);
            packer.line("if usm_stores(ok) {");
            let store = self.memory.function(target.traits.source, WordAccess::Store);
            packer.repeat(len, len <= MAX_UNROLLED, |packer, word| {
                let address = self.at(target).address_of(&word);
                packer.line(&format!("    {store}({address}, words[{word}]);"));
            });
            packer.line("}");
        } else {
            let load = self.memory.function(target.traits.source, WordAccess::Load);
            packer.repeat(len, len <= MAX_UNROLLED, |packer, word| {
                let loaded = match word {
                    WgslExpr::Constant(word) => self.at(target).load(word),
                    _ => format!("{load}({})", self.at(target).address_of(&word)),
                };
                packer.line(&format!("words[{word}] = select(0u, {loaded}, ok);"));
            });
            packer.line(&format!("var value: {};", types.wgsl(id)));
            packer.value(id, layout);
            packer.line("return value;");
        }
        self.has_loops |= packer.has_loops;
        packer.code
    }
}
