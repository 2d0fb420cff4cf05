//! The constructors of `Value`s: `Hit(t, id)`, `State_Moving(goal)`, `Some(x)` and `None`.
//!
//! Each becomes a constructor of the [struct that holds the value](crate::compiler::plain):
//!
//! ```text
//! Some(Hit(1.0, 7u))         usm_V3(1u, usm_V2(encode(1.0), encode(7u)))
//! ```
//!
//! `None` says nothing of its type, nor does `Pair(1, 2)` if `Pair` is generic. So where a type is expected,
//! a constructor is matched against that.

use super::analyzer::Analyzer;
use super::value::{FlowValue, ValueType};
use crate::compiler::plain::{Blank, PlainField, PlainId, PlainRecord, PlainType};
use crate::compiler::syntax::{Expr, ExprKind, Name, TextRange};
use crate::compiler::types::{HandleShape, PathType};
use crate::schema::RecordKind;

pub(super) const HOLDS_POINTER: &str =
    "holds a pointer that is not optional; the host can `extend` a list by one";

/// The name of a record without its generic arguments.
fn base_name(record: &PlainRecord) -> &str {
    record.spelling.split('<').next().unwrap_or_default()
}

impl<'a> Analyzer<'a> {
    /// If the expression is a constructor that leaves its type to be known, makes it one of `id`.
    pub(super) fn construct_as(&mut self, expr: &'a Expr, id: PlainId) -> bool {
        let span = expr.bare().span;
        let record = match self.plain()[id].clone() {
            PlainType::Record(record) => record,
            PlainType::Array(element, len) if let Some(elements) = self.elements_of_array(expr) => {
                self.construct_array([id, element], len, elements, span);
                return true;
            }
            _ => return false,
        };
        let (name, arguments) = match &expr.bare().kind {
            ExprKind::Name(name) => (name, None),
            ExprKind::Call(name, arguments) => (name, Some(&arguments[..])),
            _ => return false,
        };
        if !name.template.is_empty() || self.is_declared_in_source(name.word) {
            return false;
        }
        let word = self.text(name.word);
        let is_option = record.kind == RecordKind::Option && !self.names_handle(word);
        let variant = word.strip_prefix(base_name(&record)).and_then(|rest| rest.strip_prefix('_'));
        let variant = record.fields.iter().position(|field| Some(field.name) == variant);
        match (word, arguments) {
            ("None", None | Some([])) if record.blank == Some(Blank::None) => {
                self.zero_of(id, span)
            }
            ("String", Some([])) if record.spelling == "Vec<u8>" => self.zero_of(id, span),
            (_, Some([_, ..]) | None) if record.blank.is_some() => return false,
            ("None", None | Some([])) if is_option => self.zero_of(id, span),
            ("Some", Some(arguments)) if is_option => self.construct_some(id, arguments, span),
            (_, Some(arguments))
                if word == base_name(&record) && record.kind != RecordKind::Variant =>
            {
                self.construct_record(id, arguments, span);
            }
            (_, Some(arguments)) if let (RecordKind::Enum, Some(n)) = (record.kind, variant) => {
                self.construct_variant(id, n, arguments, span);
            }
            _ => return false,
        }
        true
    }

    /// The elements of an `array(..)` that leaves its type to be known.
    pub(super) fn elements_of_array(&self, expr: &'a Expr) -> Option<&'a [Expr]> {
        let ExprKind::Call(name, elements) = &expr.bare().kind else { return None };
        let is_inferred = self.text(name.word) == "array" && name.template.is_empty();
        (is_inferred && !self.is_declared_in_source(name.word)).then_some(elements)
    }

    fn construct_array(
        &mut self,
        [array, element]: [PlainId; 2],
        len: u32,
        elements: &'a [Expr],
        span: TextRange,
    ) {
        if elements.len() != len as usize {
            let (name, given) = (self.plain().name(array), elements.len());
            self.error(span, format!("an `{name}` takes {len} elements, not {given}"));
        }
        elements.iter().for_each(|given| _ = self.convert(given, element));
        self.replace_brackets(span, elements, &format!("{}(", self.plain().wgsl(array)), ")");
    }

    fn record(&self, id: PlainId) -> PlainRecord {
        match &self.plain()[id] {
            PlainType::Record(record) => record.clone(),
            _ => unreachable!("only records and their variants have constructors"),
        }
    }

    /// The fields that have members, and so are given to a constructor.
    fn held_fields(&self, id: PlainId) -> Vec<PlainField> {
        self.record(id)
            .fields
            .into_iter()
            .filter(|field| !self.plain().is_empty(field.ty))
            .collect()
    }

    fn zero_of(&mut self, id: PlainId, span: TextRange) {
        self.out.edits.replace(span, span, format!("{}()", self.plain().wgsl(id)));
    }

    /// A call of the constructor of the struct `id`, in the words of a message.
    fn usage(&self, name: &str, id: PlainId) -> String {
        let fields: Vec<_> = self.held_fields(id).iter().map(|field| field.name).collect();
        format!("`{name}({})`", fields.join(", "))
    }

    /// The end of a message that says how to write a value of this type.
    pub(super) fn how_to_make(&self, id: PlainId) -> String {
        let PlainType::Record(record) = &self.plain()[id] else { return String::new() };
        let name = base_name(record);
        match (record.kind, record.fields.first()) {
            _ if record.blank == Some(Blank::None) => "; a kernel can make only `None` here".into(),
            _ if record.blank == Some(Blank::Empty) => {
                format!("; a new element's lists are empty, so write `{name}()`")
            }
            (RecordKind::Option, _) => "; write `Some(..)` or `None`".into(),
            (RecordKind::Enum, Some(first)) => {
                let usage = self.usage(&format!("{name}_{}", first.name), first.ty);
                format!("; write a variant with its parentheses, as in {usage}")
            }
            (RecordKind::Struct, _) => format!("; write {}", self.usage(name, id)),
            _ => String::new(),
        }
    }

    /// Whether every value of a type, or with `as_zeros` the one of zeros, holds a pointer.
    pub(super) fn needs_pointer(&self, id: PlainId, as_zeros: bool) -> bool {
        let needs = |field: &PlainField| self.needs_pointer(field.ty, as_zeros);
        match &self.plain()[id] {
            PlainType::Number(_) => false,
            &PlainType::Array(element, len) => len > 0 && self.needs_pointer(element, as_zeros),
            PlainType::Record(record) => match record.kind {
                RecordKind::Option => false,
                // With a niche, zeros are the variant that has the link, whichever that is.
                RecordKind::Enum if as_zeros => self.plain().has_pointer(id),
                RecordKind::Enum => !record.fields.is_empty() && record.fields.iter().all(needs),
                _ => record.blank == Some(Blank::Pointer) || record.fields.iter().any(needs),
            },
        }
    }

    /// Converts the arguments to the fields of the struct `id`. No arguments at all make zeros.
    fn fields_of(&mut self, name: &str, id: PlainId, arguments: &'a [Expr], span: TextRange) {
        let fields = self.held_fields(id);
        if self.needs_pointer(id, arguments.is_empty()) {
            self.error(span, format!("a kernel cannot make a `{name}`, since it {HOLDS_POINTER}"));
        } else if arguments.len() == fields.len() {
            arguments
                .iter()
                .zip(fields)
                .for_each(|(given, field)| _ = self.convert(given, field.ty));
        } else if !arguments.is_empty() {
            let (wanted, given, usage) = (fields.len(), arguments.len(), self.usage(name, id));
            self.error(span, format!("`{name}` takes {wanted} fields, not {given}; write {usage}"));
        }
    }

    pub(super) fn construct_record(&mut self, id: PlainId, arguments: &'a [Expr], span: TextRange) {
        let record = self.record(id);
        if record.is_tagged() && !arguments.is_empty() {
            let message = format!("`{}` has variants{}", record.spelling, self.how_to_make(id));
            self.error(span, message);
            return;
        }
        self.fields_of(base_name(&record), id, arguments, span);
        self.replace_brackets(span, arguments, &format!("{}(", self.plain().wgsl(id)), ")");
    }

    /// The text before and after the payload in a constructor of variant `n`.
    fn around_payload(&self, id: PlainId, n: usize) -> [String; 2] {
        let record = self.record(id);
        let zeros = |fields: &[PlainField]| -> String {
            let held = fields.iter().filter(|field| !self.plain().is_empty(field.ty));
            held.map(|field| format!(", {}()", self.plain().wgsl(field.ty))).collect()
        };
        let (ty, tag) = (self.plain().wgsl(id), record.tag_of(n));
        [format!("{ty}({tag}u{}", zeros(&record.fields[..n])), zeros(&record.fields[n + 1..]) + ")"]
    }

    fn construct_variant(&mut self, id: PlainId, n: usize, arguments: &'a [Expr], span: TextRange) {
        let record = self.record(id);
        let PlainField { name, ty: payload } = record.fields[n];
        self.fields_of(&format!("{}_{name}", base_name(&record)), payload, arguments, span);
        let [mut open, mut close] = self.around_payload(id, n);
        if !self.plain().is_empty(payload) {
            open += &format!(", {}(", self.plain().wgsl(payload));
            close.insert(0, ')');
        }
        self.replace_brackets(span, arguments, &open, &close);
    }

    fn construct_some(&mut self, id: PlainId, arguments: &'a [Expr], span: TextRange) {
        let value = self.record(id).fields[0].ty;
        let [open, close] = self.around_payload(id, 0);
        match (arguments, self.plain().is_empty(value)) {
            ([], true) => self.replace_brackets(span, arguments, &open, &close),
            ([given], false) => {
                self.convert(given, value);
                self.replace_brackets(span, arguments, &format!("{open}, "), &close);
            }
            (_, true) => drop(self.error(span, "this `Option` holds nothing; write `Some()`")),
            (_, false) => drop(self.error(span, "`Some` takes one value")),
        }
    }

    /// `Some(x)` where no type is expected. That of `x` serves, if it is a `Value`.
    pub(super) fn some_call(&mut self, arguments: &'a [Expr], span: TextRange) -> FlowValue {
        if let [argument] = arguments {
            match self.copied(argument).ty {
                ValueType::Unknown => return FlowValue::unknown(),
                ValueType::Plain(value)
                    if !self.plain().is_empty(value)
                        && let Ok(id) = self.out.types.plain.option(value) =>
                {
                    let [open, close] = self.around_payload(id, 0);
                    self.replace_brackets(span, arguments, &format!("{open}, "), &close);
                    return FlowValue::of_plain(id);
                }
                _ => {}
            }
        }
        self.unknown_option(span)
    }

    pub(super) fn unknown_option(&mut self, span: TextRange) -> FlowValue {
        let message = "nothing here is an `Option` that a kernel can store; store this to one, or \
                       declare its type, as in `let x: Value<Option<u32>> = ..`";
        self.error(span, message)
    }

    /// A constructor that names a Rust type, or a variant of one, in full. `None` for any other call.
    ///
    /// With no arguments it is also WGSL's zero value of the handle, which is an unset one. See
    /// [`ValueState::zeros_are_handles`](super::state::ValueState::zeros_are_handles).
    pub(super) fn constructor_call(
        &mut self,
        name: &'a Name,
        arguments: &'a [Expr],
        span: TextRange,
    ) -> Option<FlowValue> {
        let word = self.text(name.word);
        let variant = self.out.types.constants.get(word).filter(|_| !self.names_handle(word));
        let (owner, variant) = match variant {
            Some(&Some(constant)) => (constant.owner, Some(constant.tag as usize)),
            Some(None) => return Some(self.ambiguous_variant(name.word)),
            None if self.names_handle(word) => (word, None),
            None => return None,
        };
        let Some(ty) =
            self.rust_type_named(owner, name, variant.is_some() || !arguments.is_empty())
        else {
            return Some(FlowValue::unknown());
        };
        let PathType::Handle(handle) = ty else { return None };
        if let ([field], true) = (arguments, self.out.types.is_transparent(word))
            && let Ok(id) = self.out.types.plain_type(ty)
        {
            self.convert(field, id);
            self.replace_brackets(span, arguments, "(", ")");
            return Some(FlowValue::of_plain(id));
        }
        let is_zero = arguments.is_empty() && variant.is_none();
        let id = match self.out.types.plain_type(ty) {
            Ok(id) if !(is_zero && self.values.zeros_are_handles) => id,
            Ok(_) => return Some(self.unset_handle(handle, name)),
            Err(_) if is_zero || matches!(self.out.types.shape(handle), HandleShape::List(_)) => {
                return None;
            }
            Err(_) if let Some(id) = self.new_element(handle) => id,
            Err(why) => {
                let message = format!(
                    "a kernel cannot make a `{}`, since it {why}: handles come from its arguments",
                    self.out.types.spelling(ty)
                );
                return Some(self.error(span, message));
            }
        };
        self.values.zeros.extend(is_zero.then_some(name.span));
        self.values.are_used = true;
        match variant {
            Some(n) if n < self.record(id).fields.len() => {
                self.construct_variant(id, n, arguments, span);
            }
            _ => self.construct_record(id, arguments, span),
        }
        Some(FlowValue::of_plain(id))
    }

    /// The value that a constructor makes of a struct or an enum that is not plain, if there is one.
    fn new_element(&mut self, handle: usize) -> Option<PlainId> {
        let HandleShape::Record(rust, _) = self.out.types.shape(handle) else { return None };
        let id = self.out.types.plain.of_element(rust).ok()?;
        matches!(&self.plain()[id], PlainType::Record(it) if it.blank.is_none()).then_some(id)
    }

    fn unset_handle(&mut self, handle: usize, name: &Name) -> FlowValue {
        self.out.edits.replace(name.span, name.span, PathType::Handle(handle).wgsl());
        let value = self.zero_value(ValueType::Handle(handle));
        self.values.from_zeros.insert(self.node_key(value.node));
        value
    }
}
