//! Resolves the names of types in the source, and replaces those of handles by generated structs.
//!
//! A name is looked up first in the source, then among the types of the arguments, and last among
//! WGSL's own:
//!
//! ```text
//! var stack: array<Vec<Node>, 8>;        var stack: array<usm_T2, 8>;
//! ```

use super::analyzer::Analyzer;
use super::names::is_predeclared;
use super::state::ResolvedItem;
use super::value::{DeclaredType, ValueType};
use crate::compiler::diagnostic::choices;
use crate::compiler::plain::PlainId;
use crate::compiler::syntax::{Declaration, Expr, ExprKind, Name};
use crate::compiler::types::{HandleShape, PathType};
use crate::schema::{NumberType, Scalar};

const SCALARS: [Scalar; 16] = {
    use Scalar::{
        Bf16, Bool, Char, F16, F32, F64, I8, I16, I32, I64, Isize, U8, U16, U32, U64, Usize,
    };
    [Bool, U8, I8, U16, I16, U32, I32, F32, Char, Usize, Isize, U64, I64, F64, F16, Bf16]
};
/// Limits the spelling of a type, which each of a chain of aliases could double.
const MAX_SPELLING_BYTES: usize = 1 << 14;

/// Where the name of a type stands.
#[derive(Clone, Copy, PartialEq)]
enum TypePosition {
    /// In text that reaches naga, so the name is edited as needed.
    Wgsl,
    /// Inside the name of a handle, as `u8` in `Vec<u8>`. That whole name is replaced, so nothing in it
    /// is edited, and naga will check none of it.
    Handle,
}

/// A type that is named after one of Rust's.
enum NamedType {
    Path(PathType),
    Value(PlainId),
}

/// The scalar, vector or matrix that `word` names. `template` is the scalar in its `<>`, if any.
pub(super) fn number_type(word: &str, template: Option<Scalar>) -> Option<NumberType> {
    let size = |digit: &u8| (b'2'..=b'4').contains(digit).then(|| u32::from(digit - b'0'));
    let (columns, rows, suffix) = match word.as_bytes() {
        [b'v', b'e', b'c', rows, suffix @ ..] => (1, size(rows)?, suffix),
        [b'm', b'a', b't', columns, b'x', rows, suffix @ ..] => {
            (size(columns)?, size(rows)?, suffix)
        }
        _ => {
            return SCALARS
                .into_iter()
                .find(|scalar| scalar.name() == word)
                .map(NumberType::scalar);
        }
    };
    let scalar = match suffix {
        b"" => template?,
        b"u" => Scalar::U32,
        b"i" => Scalar::I32,
        b"f" => Scalar::F32,
        _ => return None,
    };
    Some(NumberType { scalar, rows, columns })
}

impl<'a> Analyzer<'a> {
    /// Analyzes a declaration's attributes and type. With no type written, the result is native.
    pub(super) fn type_of(&mut self, declaration: &'a Declaration) -> DeclaredType {
        self.attributes(&declaration.attributes);
        declaration
            .ty
            .as_ref()
            .map_or_else(DeclaredType::default, |name| self.declared_type(name).or_unknown())
    }

    /// The type that `name` stands for.
    pub(super) fn declared_type(&mut self, name: &'a Name) -> DeclaredType {
        self.resolve_type(name, TypePosition::Wgsl)
    }

    fn resolve_type(&mut self, name: &'a Name, position: TypePosition) -> DeclaredType {
        let word = self.text(name.word);
        if self.reject_reserved(name.word) {
            return DeclaredType::of(ValueType::Unknown);
        }
        let item = self.item_named(name.word);
        if item.is_some() || self.local(name.word).is_some() {
            match position {
                TypePosition::Wgsl => self.rename_if_needed(name.word),
                TypePosition::Handle => self.reject_template(name),
            }
            let Some(item) = item else { return DeclaredType::default() };
            return match self.resolve_item(item) {
                ResolvedItem::Alias(declared) => declared,
                ResolvedItem::Struct { node_count, holds_values, .. } => {
                    let is_native = node_count == 0 && !holds_values;
                    let ty = if is_native { ValueType::Native } else { ValueType::Struct(item) };
                    DeclaredType { ty, struct_item: Some(item), ..DeclaredType::default() }
                }
                ResolvedItem::Value(value) if value.ty == ValueType::Unknown => {
                    DeclaredType::of(value.ty)
                }
                _ => DeclaredType::default(),
            };
        }
        let named = match word {
            _ if self.names_handle(word) => {
                self.rust_type_named(word, name, false).map(NamedType::Path)
            }
            "Value" => self.value_type(name),
            _ => return self.wgsl_type(name, position),
        };
        let (wgsl, declared) = match named {
            None => return DeclaredType::of(ValueType::Unknown),
            Some(NamedType::Value(id)) => {
                (self.plain().wgsl(id), DeclaredType::of(ValueType::Plain(id)))
            }
            Some(NamedType::Path(ty @ PathType::Handle(handle))) => {
                (ty.wgsl(), DeclaredType::of(ValueType::Handle(handle)))
            }
            Some(NamedType::Path(ty @ PathType::Number(number))) => {
                let number = if position == TypePosition::Wgsl { number.widened() } else { number };
                (ty.wgsl(), DeclaredType { number: Some(number), ..DeclaredType::default() })
            }
        };
        if position == TypePosition::Wgsl {
            self.out.edits.replace(name.span, name.span, wgsl);
        }
        declared
    }

    /// What `Value<P>` stands for. If nothing, an error has been reported.
    fn value_type(&mut self, name: &'a Name) -> Option<NamedType> {
        self.values.are_used = true;
        let inner = match &name.template[..] {
            [argument] => self.template_argument(argument, TypePosition::Handle),
            _ => DeclaredType::default(),
        };
        match inner.path_type() {
            Some(PathType::Number(number)) if number != number.widened() => {
                let wide = number.widened();
                self.error(
                    name.span,
                    format!("a kernel reads a `{number}` as a `{wide}`; write that"),
                );
                None
            }
            Some(number @ PathType::Number(_)) => Some(NamedType::Path(number)),
            Some(ty) => {
                let id = self.out.types.plain_type(ty);
                id.inspect_err(|why| drop(self.not_plain(ty, why, name.span)))
                    .ok()
                    .map(NamedType::Value)
            }
            None if inner.ty == ValueType::Unknown => None,
            None => {
                let message = "`Value` takes one of the arguments' types, as in `Value<Particle>`; for an \
                               array, write `array<Value<Particle>, 8>`";
                self.error(name.span, message);
                None
            }
        }
    }

    /// A name that neither the source nor Rust declares.
    fn wgsl_type(&mut self, name: &'a Name, position: TypePosition) -> DeclaredType {
        let word = self.text(name.word);
        // A pointer's address space and access are not names that the source could hide.
        let template = if word == "ptr" {
            name.template.get(1..2).unwrap_or_default()
        } else {
            &name.template
        };
        let inner: Vec<_> =
            template.iter().map(|argument| self.template_argument(argument, position)).collect();
        let first = inner.into_iter().next().unwrap_or_default();
        let template_len = usize::from(first.number.is_some() && number_type(word, None).is_none());
        if position == TypePosition::Handle && name.template.len() > template_len {
            self.reject_template(name);
        }
        match word {
            "array" => DeclaredType::of(first.or_unknown().ty.within(ValueType::Array)),
            "ptr" => DeclaredType::of(first.or_unknown().ty.within(ValueType::Pointer)),
            _ => match number_type(word, first.number.map(|number| number.scalar)) {
                Some(NumberType { scalar: Scalar::F16, .. })
                    if position == TypePosition::Wgsl && self.is_enabled("f16") =>
                {
                    DeclaredType::default()
                }
                Some(number) if position == TypePosition::Wgsl && self.is_rust_only(number) => {
                    let wide = number.widened();
                    self.error(
                        name.span,
                        format!("a kernel reads a `{number}` as a `{wide}`; write that"),
                    );
                    DeclaredType::of(ValueType::Unknown)
                }
                number => {
                    let is_undeclared = number.is_none() && !is_predeclared(word);
                    DeclaredType { number, is_undeclared, ..DeclaredType::default() }
                }
            },
        }
    }

    /// Whether WGSL lacks this type, as it does `u8`. A directive can enable the 16-bit integers.
    fn is_rust_only(&self, number: NumberType) -> bool {
        let is_enabled =
            matches!(number.scalar, Scalar::U16 | Scalar::I16) && self.is_enabled("wgpu_int16");
        number.widened() != number && !is_enabled
    }

    fn is_enabled(&self, extension: &str) -> bool {
        self.out.directives.iter().any(|span| self.text(*span).contains(extension))
    }

    /// Whether `word` names a type of handle, unless the source hides it.
    pub(super) fn names_handle(&self, word: &str) -> bool {
        matches!(word, "Vec" | "Option" | "String") || self.out.types.records.contains_key(word)
    }

    /// What stands between `<` and `>`: a type, or a value such as the length of an array.
    fn template_argument(&mut self, argument: &'a Expr, position: TypePosition) -> DeclaredType {
        match &argument.bare().kind {
            ExprKind::Name(name)
                if !self.out.types.constants.contains_key(self.text(name.word)) =>
            {
                return self.resolve_type(name, position);
            }
            _ if position == TypePosition::Wgsl => self.native_value(argument),
            _ => {}
        }
        DeclaredType::default()
    }

    /// The Rust type that `word` spells with the template of `name`. If there is none, an error has been
    /// reported. With `may_infer`, a generic type that has only one instance needs no template.
    pub(super) fn rust_type_named(
        &mut self,
        word: &str,
        name: &'a Name,
        may_infer: bool,
    ) -> Option<PathType> {
        let mut parts = Vec::new();
        let mut spellings = Vec::new();
        for argument in &name.template {
            let declared = self.template_argument(argument, TypePosition::Handle);
            if declared.ty == ValueType::Unknown {
                return None;
            }
            parts.push(declared.path_type());
            spellings.push(match declared.path_type() {
                Some(ty) => self.out.types.spelling(ty),
                None => self.text(argument.bare().span).into(),
            });
        }
        let arguments = spellings.join(", ");
        let spelling = if parts.is_empty() { word.into() } else { format!("{word}<{arguments}>") };
        let types = &mut self.out.types;
        let mut handle = |shape| Some(PathType::Handle(types.handle(shape)));
        let found = match (word, &parts[..]) {
            _ if spelling.len() > MAX_SPELLING_BYTES => None,
            ("String", []) => {
                handle(HandleShape::List(PathType::Number(NumberType::scalar(Scalar::U8))))
            }
            ("Vec", [Some(element)]) => handle(HandleShape::List(*element)),
            ("Option", [Some(value)]) => handle(HandleShape::Option(*value)),
            (_, []) if may_infer => {
                types.only_instance(word).or_else(|| types.named(word).filter(|_| word != "Tuple"))
            }
            _ => types.named(&spelling),
        };
        if found.is_none() {
            let known: Vec<_> =
                types.handles.iter().map(|handle| handle.spelling.as_str()).collect();
            let shown = &spelling[..spelling.floor_char_boundary(200)];
            let message =
                format!("the arguments hold no type `{shown}`{}", choices(&spelling, &known));
            self.error(name.span, message);
        }
        found
    }
}
