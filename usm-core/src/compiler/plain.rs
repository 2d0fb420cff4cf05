//! The plain types that a kernel holds in its own memory, as `Value<P>`.
//!
//! A box packs a value into words. A thread holds it as WGSL's own structs and arrays, so that most
//! accesses to its members need no generated code. Variants lie side by side, and not over each other:
//!
//! ```text
//! struct Hit { t: f32, side: u8, id: Option<usize> }
//!
//! struct usm_V3 { tag: u32, f0: vec2<u32> }
//! struct usm_V4 { f0: f32, f1: u32, f2: usm_V3 }
//! ```
//!
//! Some numbers are *encoded*, so that they act as they do in a box. A narrow one is cut to its width
//! when it is stored, and a `usize` keeps both of its words.
//!
//! What `push` takes may also have *blanks*: lists that are empty, and optional pointers that are `None`. A blank
//! is a record with no fields, and is stored as zeros.

use index_vec::{IndexVec, define_index_type};
use rustc_hash::FxHashMap;

use crate::schema::{NumberType, RecordKind, RecordType, Scalar, Ty, TypeFlags, TypeKind};

/// The words of the largest value, counting every variant of its enums. The time that a driver takes to
/// compile a copy grows faster than its size.
const MAX_WORDS: u64 = 1024;

define_index_type! {
    pub(super) struct PlainId = usize;
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum PlainType {
    Number(NumberType),
    Array(PlainId, u32),
    Record(PlainRecord),
}

/// A struct, tuple, enum, variant or `Option`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct PlainRecord {
    pub kind: RecordKind,
    pub spelling: String,
    pub fields: Vec<PlainField>,
    pub blank: Option<Blank>,
}

/// What a part that is not plain is, in a new element.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Blank {
    /// A list, a string or a map.
    Empty,
    None,
    /// A pointer that is not optional. No value has one, so it is only in variants that cannot be made.
    Pointer,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PlainField {
    pub name: &'static str,
    pub ty: PlainId,
}

impl PlainRecord {
    pub fn is_tagged(&self) -> bool {
        matches!(self.kind, RecordKind::Enum | RecordKind::Option)
    }

    /// The tag under which field `n` of an enum or an `Option` is present.
    pub fn tag_of(&self, n: usize) -> usize {
        n + usize::from(self.kind == RecordKind::Option)
    }
}

/// A type, or the words that finish the sentence "it is not a value, since it ..".
pub(super) type MaybePlain = Result<PlainId, String>;

/// The plain types that one source uses, each after its parts.
#[derive(Default)]
pub(super) struct PlainTypes {
    types: IndexVec<PlainId, PlainType>,
    words: IndexVec<PlainId, u64>,
    ids: FxHashMap<PlainType, PlainId>,
    of_rust: FxHashMap<Ty, MaybePlain>,
    /// The device's, which decide how 64-bit numbers are held.
    pub features: wgpu::Features,
}

/// The features without which a kernel cannot compute with this scalar.
pub(super) fn needed_features(scalar: Scalar) -> wgpu::Features {
    match scalar {
        Scalar::U64 | Scalar::I64 => wgpu::Features::SHADER_INT64,
        Scalar::F64 => wgpu::Features::SHADER_INT64 | wgpu::Features::SHADER_F64,
        _ => wgpu::Features::empty(),
    }
}

/// Why a type is not plain.
fn what_it_holds(ty: Ty) -> String {
    let parts = ty.reachable();
    let link = parts.iter().find(|part| part.is(TypeFlags::LINKED));
    match link.map(|&link| (link, link.kind())) {
        Some((link, _)) if link == ty => "is a list".into(),
        Some((link, TypeKind::List(_))) => format!("holds a `{link}`"),
        Some(_) => "holds a pointer".into(),
        None => "has a `skip` field".into(),
    }
}

impl std::ops::Index<PlainId> for PlainTypes {
    type Output = PlainType;

    fn index(&self, id: PlainId) -> &PlainType {
        &self.types[id]
    }
}

impl PlainTypes {
    pub fn ids(&self) -> impl Iterator<Item = PlainId> + use<> {
        (0..self.types.len()).map(PlainId::new)
    }

    /// The value that a handle to a Rust type gives when it is copied.
    pub fn of(&mut self, ty: Ty) -> MaybePlain {
        let ty = ty.in_kernels();
        if let Some(known) = self.of_rust.get(&ty) {
            return known.clone();
        }
        let found =
            if ty.is_plain() { self.describe(ty, Self::of) } else { Err(what_it_holds(ty)) };
        self.of_rust.insert(ty, found.clone());
        found
    }

    /// The value of a new element of this type, with a blank for each list and pointer.
    pub fn of_element(&mut self, ty: Ty) -> MaybePlain {
        let ty = ty.bare();
        if ty.is_plain() {
            return self.of(ty);
        }
        let is_option = |record: &RecordType| record.kind == RecordKind::Option;
        let (blank, spelling) = match ty.kind() {
            _ if ty.is(TypeFlags::SKIPS) => return Err("has a `skip` field".into()),
            _ if ty.is(TypeFlags::TRANSPARENT) => return self.of_element(ty.parts()[0]),
            TypeKind::Link(_) => (Blank::Pointer, "pointer".into()),
            // Its rows would be shared with whatever else is at row 0.
            TypeKind::List(_) if ty.is(TypeFlags::BORROWED) => (Blank::Pointer, "pointer".into()),
            TypeKind::List(_) => (Blank::Empty, ty.spelling()),
            TypeKind::Record(record) if record.kind == RecordKind::Map => {
                (Blank::Empty, ty.spelling())
            }
            TypeKind::Record(record)
                if is_option(record)
                    && self.of_element(ty.parts()[0]).is_ok_and(|it| self.has_pointer(it)) =>
            {
                (Blank::None, ty.spelling())
            }
            _ => return self.describe(ty, Self::of_element),
        };
        let (kind, fields, blank) = (RecordKind::Struct, Vec::new(), Some(blank));
        Ok(self.intern(PlainType::Record(PlainRecord { kind, spelling, fields, blank }), 1))
    }

    /// `part` describes its parts.
    fn describe(&mut self, ty: Ty, part: fn(&mut Self, Ty) -> MaybePlain) -> MaybePlain {
        let described = match (ty.number(), ty.kind()) {
            (Some(number), _) => PlainType::Number(number),
            (_, TypeKind::Record(record)) if record.kind == RecordKind::Option => {
                let value = part(self, record.fields[0].ty)?;
                return self.option(value);
            }
            (_, TypeKind::Record(record)) => {
                let fields = record.fields.iter();
                let fields =
                    fields.map(|it| Ok(PlainField { name: it.name, ty: part(self, it.ty)? }));
                let fields = fields.collect::<Result<_, String>>()?;
                PlainType::Record(PlainRecord {
                    kind: record.kind,
                    spelling: ty.spelling(),
                    fields,
                    blank: None,
                })
            }
            (_, TypeKind::Array(element, len)) => {
                PlainType::Array(part(self, *element)?, u32::try_from(*len).unwrap_or(u32::MAX))
            }
            _ => return Err(what_it_holds(ty)),
        };
        self.add(described)
    }

    pub fn number(&mut self, number: NumberType) -> PlainId {
        self.intern(PlainType::Number(number), number.bytes().div_ceil(4).into())
    }

    pub fn option(&mut self, value: PlainId) -> MaybePlain {
        self.add(PlainType::Record(PlainRecord {
            kind: RecordKind::Option,
            spelling: format!("Option<{}>", self.spelling(value)),
            fields: vec![PlainField { name: "value", ty: value }],
            blank: None,
        }))
    }

    fn add(&mut self, ty: PlainType) -> MaybePlain {
        let words = match &ty {
            PlainType::Number(number) => return Ok(self.number(*number)),
            PlainType::Array(element, len) => self.words[*element] * u64::from(*len),
            PlainType::Record(record) => {
                let fields = record.fields.iter().map(|field| self.words[field.ty]);
                fields.sum::<u64>() + u64::from(record.is_tagged())
            }
        };
        if words > MAX_WORDS {
            return Err(format!("takes {words} words, and the limit is {MAX_WORDS}"));
        }
        Ok(self.intern(ty, words))
    }

    fn intern(&mut self, ty: PlainType, words: u64) -> PlainId {
        *self.ids.entry(ty).or_insert_with_key(|ty| {
            self.words.push(words);
            self.types.push(ty.clone())
        })
    }

    /// Whether a Rust type has these very parts, and is plain but for the blanks. Two with one spelling may not.
    pub fn describes(&self, id: PlainId, ty: Ty) -> bool {
        let own = ty.bare();
        if own.is(TypeFlags::TRANSPARENT) {
            return !own.is(TypeFlags::SKIPS) && self.describes(id, own.parts()[0]);
        }
        !own.is(TypeFlags::SKIPS)
            && match (&self[id], own.kind()) {
                (PlainType::Record(PlainRecord { blank: Some(blank), spelling, .. }), kind) => {
                    *blank == Blank::Pointer
                        || !matches!(kind, TypeKind::Link(_) | TypeKind::Array(..))
                            && own.spelling() == *spelling
                }
                (PlainType::Number(number), _) => own.number() == Some(*number),
                (&PlainType::Array(element, len), &TypeKind::Array(own_element, own_len)) => {
                    len as usize == own_len && self.describes(element, own_element)
                }
                (PlainType::Record(record), TypeKind::Record(own)) => {
                    let mut fields = record.fields.iter().zip(&own.fields);
                    (record.kind, record.fields.len()) == (own.kind, own.fields.len())
                        && fields.all(|(field, own)| self.describes(field.ty, own.ty))
                }
                _ => false,
            }
    }

    /// Whether it has nothing to hold, as `()` has not. A struct has no member for such a field.
    pub fn is_empty(&self, id: PlainId) -> bool {
        self.words[id] == 0
    }

    /// The number at the bottom of any arrays, unless a record is there.
    pub fn element_number(&self, id: PlainId) -> Option<NumberType> {
        match self[id] {
            PlainType::Number(number) => Some(number),
            PlainType::Array(element, _) => self.element_number(element),
            PlainType::Record(_) => None,
        }
    }

    /// Whether the device cannot compute with it, so that it is held as words.
    pub fn is_opaque(&self, number: NumberType) -> bool {
        !self.features.contains(needed_features(number.scalar))
    }

    /// Whether it is held in another form than the one in which a kernel reads it.
    pub fn is_encoded(&self, number: NumberType) -> bool {
        number.scalar != Scalar::Char && number.widened() != number
    }

    /// The WGSL type that holds it.
    pub fn wgsl(&self, id: PlainId) -> String {
        self.wgsl_with(id, |number| match number.scalar {
            Scalar::Usize | Scalar::Isize => "vec2<u32>".into(),
            _ if self.is_opaque(number) => format!("array<u32, {}>", number.bytes() / 4),
            _ => number.widened().to_string(),
        })
    }

    /// The WGSL type in which a kernel gives it, before it is encoded.
    pub fn wgsl_as_given(&self, id: PlainId) -> String {
        self.wgsl_with(id, |number| number.widened().to_string())
    }

    fn wgsl_with(&self, id: PlainId, number: impl Fn(NumberType) -> String) -> String {
        match self[id] {
            PlainType::Number(own) => number(own),
            // WGSL has no empty array.
            PlainType::Array(element, len) => {
                let len = if self.is_empty(id) { 1 } else { len };
                format!("array<{}, {len}>", self.wgsl_with(element, number))
            }
            PlainType::Record(_) => format!("usm_V{}", id.index()),
        }
    }

    /// The function that takes a number, or arrays of them, as it is given, and returns it as it is held.
    pub fn encoder(id: PlainId) -> String {
        format!("usm_encode{}", id.index())
    }

    /// The `P` of `Value<P>`.
    pub fn spelling(&self, id: PlainId) -> String {
        match &self[id] {
            PlainType::Number(number) => number.to_string(),
            PlainType::Array(element, len) => format!("array<{}, {len}>", self.spelling(*element)),
            PlainType::Record(record) => record.spelling.clone(),
        }
    }

    /// Its name in a message.
    pub fn name(&self, id: PlainId) -> String {
        match &self[id] {
            PlainType::Number(number) => number.to_string(),
            PlainType::Array(element, len) => format!("array<{}, {len}>", self.name(*element)),
            PlainType::Record(record) => format!("Value<{}>", record.spelling),
        }
    }

    /// Whether it, or a part of it, passes a test.
    pub fn any_part(&self, id: PlainId, test: &impl Fn(&PlainType) -> bool) -> bool {
        test(&self[id])
            || match &self[id] {
                _ if self.is_empty(id) => false,
                PlainType::Number(_) => false,
                PlainType::Array(element, _) => self.any_part(*element, test),
                PlainType::Record(record) => {
                    record.fields.iter().any(|it| self.any_part(it.ty, test))
                }
            }
    }

    pub fn has_blanks(&self, id: PlainId) -> bool {
        self.any_part(id, &|ty| matches!(ty, PlainType::Record(record) if record.blank.is_some()))
    }

    /// Whether it, or some variant in it, would need a pointer.
    pub fn has_pointer(&self, id: PlainId) -> bool {
        self.any_part(
            id,
            &|ty| matches!(ty, PlainType::Record(it) if it.blank == Some(Blank::Pointer)),
        )
    }

    /// Whether its tag selects a payload, and so may not be assigned by itself.
    pub fn has_payloads(&self, record: &PlainRecord) -> bool {
        let has_fields = |variant: &PlainField| match &self[variant.ty] {
            PlainType::Record(payload) => !payload.fields.is_empty(),
            _ => true,
        };
        record.kind == RecordKind::Option
            || record.kind == RecordKind::Enum && record.fields.iter().any(has_fields)
    }

    /// Whether to store it may change which payloads there are.
    pub fn has_variants(&self, id: PlainId) -> bool {
        self.any_part(
            id,
            &|ty| matches!(ty, PlainType::Record(record) if self.has_payloads(record)),
        )
    }
}
