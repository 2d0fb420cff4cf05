//! Types as the source writes them.

use std::rc::Rc;

use super::{Known, Type, Walker, is_predeclared};
use crate::lower::report::choices;
use crate::lower::syntax::{Declaration, Expr, ExprKind, Name};
use crate::lower::types::{Part, Shape};
use crate::schema::{Number, Scalar};

const SCALARS: [Scalar; 14] = {
    use Scalar::{Bool, Char, F32, F64, I8, I16, I32, I64, Isize, U8, U16, U32, U64, Usize};
    [Bool, U8, I8, U16, I16, U32, I32, F32, Char, Usize, Isize, U64, I64, F64]
};
/// The most bytes in the spelling of a type, which aliases could double again and again.
const SPELLING: usize = 1 << 14;

#[derive(Clone, Default)]
pub(super) struct Declared {
    pub ty: Type,
    pub number: Option<Number>,
    /// Whether it is a struct of the source.
    pub is_struct: bool,
    /// Whether nothing is known to have its name.
    pub is_undeclared: bool,
}

impl Declared {
    fn of(ty: Type) -> Self {
        Self { ty, ..Self::default() }
    }

    /// A misspelt type agrees with any other, so that naga reports it and no use of it is blamed.
    pub fn or_unknown(self) -> Self {
        if self.is_undeclared { Self { ty: Type::Unknown, ..self } } else { self }
    }

    pub fn part(&self) -> Option<Part> {
        match self.ty {
            Type::Handle(handle) => Some(Part::Handle(handle)),
            _ => self.number.map(Part::Number),
        }
    }
}

impl Type {
    /// An array of this type, or a pointer to it.
    pub(super) fn within(self, outer: fn(Rc<Self>) -> Self) -> Self {
        if matches!(self, Self::Plain | Self::Unknown) { self } else { outer(Rc::new(self)) }
    }
}

/// The number that `word` names, whose template has given this scalar.
pub(super) fn number(word: &str, template: Option<Scalar>) -> Option<Number> {
    let size = |digit: &u8| (b'2'..=b'4').contains(digit).then(|| u32::from(digit - b'0'));
    let (columns, rows, suffix) = match word.as_bytes() {
        [b'v', b'e', b'c', rows, suffix @ ..] => (1, size(rows)?, suffix),
        [b'm', b'a', b't', columns, b'x', rows, suffix @ ..] => {
            (size(columns)?, size(rows)?, suffix)
        }
        _ => return SCALARS.into_iter().find(|scalar| scalar.name() == word).map(Number::scalar),
    };
    let scalar = match suffix {
        b"" => template?,
        b"u" => Scalar::U32,
        b"i" => Scalar::I32,
        b"f" => Scalar::F32,
        _ => return None,
    };
    Some(Number { scalar, rows, columns })
}

impl<'a> Walker<'a> {
    pub(super) fn type_of(&mut self, declaration: &'a Declaration) -> Declared {
        self.attributes(&declaration.attributes);
        declaration
            .ty
            .as_ref()
            .map_or_else(Declared::default, |name| self.declared_type(name, true).or_unknown())
    }

    /// The type that `name` stands for. Within the name of a handle nothing is to be `edited`.
    pub(super) fn declared_type(&mut self, name: &'a Name, edited: bool) -> Declared {
        let word = self.text(name.word);
        if self.is_reserved(name.word) {
            return Declared::of(Type::Unknown);
        }
        let item = self.item_named(name.word);
        if item.is_some() || self.local(name.word).is_some() {
            match edited {
                true => self.own_name(name.word),
                false => self.refuse_template(name),
            }
            return match item {
                Some((_, Known::Alias(declared))) => declared,
                Some((item, Known::Struct(_, width))) => {
                    let ty = if width > 0 { Type::Struct(item) } else { Type::Plain };
                    Declared { ty, is_struct: true, ..Declared::default() }
                }
                Some((_, Known::Value(held))) if held.ty == Type::Unknown => Declared::of(held.ty),
                _ => Declared::default(),
            };
        }
        if self.names_handle(word) {
            let Some(handle) = self.handle_type(name) else { return Declared::of(Type::Unknown) };
            if edited {
                self.out.edits.replace(name.span, name.span, Part::Handle(handle).wgsl());
            }
            return Declared::of(Type::Handle(handle));
        }
        // A pointer's address space and access are not names that the source could hide.
        let template = if word == "ptr" {
            name.template.get(1..2).unwrap_or_default()
        } else {
            &name.template
        };
        let inner: Vec<_> =
            template.iter().map(|argument| self.template_argument(argument, edited)).collect();
        let first = inner.into_iter().next().unwrap_or_default();
        let takes = usize::from(first.number.is_some() && number(word, None).is_none());
        if !edited && name.template.len() > takes {
            self.refuse_template(name);
        }
        match word {
            "array" => Declared::of(first.or_unknown().ty.within(Type::Array)),
            "ptr" => Declared::of(first.or_unknown().ty.within(Type::Pointer)),
            _ => match number(word, first.number.map(|number| number.scalar)) {
                Some(number) if edited && number.widened() != number && !self.is_wgsl(number) => {
                    let wide = number.widened();
                    self.mistake(
                        name.span,
                        format!("a kernel reads a `{number}` as a `{wide}`; write that"),
                    );
                    Declared::of(Type::Unknown)
                }
                number => {
                    let is_undeclared = number.is_none() && !is_predeclared(word);
                    Declared { number, is_undeclared, ..Declared::default() }
                }
            },
        }
    }

    /// Whether the source has enabled a narrow number as a type of WGSL's.
    fn is_wgsl(&self, number: Number) -> bool {
        matches!(number.scalar, Scalar::U16 | Scalar::I16)
            && self.out.directives.iter().any(|span| self.text(*span).contains("wgpu_int16"))
    }

    pub(super) fn names_handle(&self, word: &str) -> bool {
        matches!(word, "Vec" | "Option" | "String") || self.out.types.records.contains_key(word)
    }

    fn template_argument(&mut self, argument: &'a Expr, edited: bool) -> Declared {
        match &argument.bare().kind {
            ExprKind::Name(name)
                if !self.out.types.constants.contains_key(self.text(name.word)) =>
            {
                return self.declared_type(name, edited);
            }
            _ if edited => self.plain(argument),
            _ => {}
        }
        Declared::default()
    }

    fn handle_type(&mut self, name: &'a Name) -> Option<usize> {
        let (mut parts, mut spellings) = (Vec::new(), Vec::new());
        for argument in &name.template {
            let declared = self.template_argument(argument, false);
            if declared.ty == Type::Unknown {
                return None;
            }
            parts.push(declared.part());
            spellings.push(
                declared.part().map_or(self.text(argument.bare().span).into(), |part| {
                    self.out.types.spelling(part)
                }),
            );
        }
        let (word, arguments) = (self.text(name.word), spellings.join(", "));
        let spelling = if parts.is_empty() { word.into() } else { format!("{word}<{arguments}>") };
        let types = &mut self.out.types;
        let found = match (word, &parts[..]) {
            _ if spelling.len() > SPELLING => None,
            ("String", []) => {
                Some(types.handle(Shape::List(Part::Number(Number::scalar(Scalar::U8)))))
            }
            ("Vec", [Some(element)]) => Some(types.handle(Shape::List(*element))),
            ("Option", [Some(value)]) => Some(types.handle(Shape::Option(*value))),
            _ => types.named(&spelling),
        };
        if found.is_none() {
            let known: Vec<_> = types.handles.iter().map(|handle| handle.0.as_str()).collect();
            let shown = &spelling[..spelling.floor_char_boundary(200)];
            let message =
                format!("the arguments hold no type `{shown}`{}", choices(&spelling, &known));
            self.mistake(name.span, message);
        }
        found
    }

    /// How many nodes a value of this type has.
    pub(super) fn width(&self, ty: &Type) -> usize {
        match ty {
            Type::Plain | Type::Unknown => 0,
            Type::Handle(_) => 1,
            Type::Array(inner) | Type::Pointer(inner) => self.width(inner),
            Type::Struct(item) => match self.known[*item] {
                Some(Known::Struct(_, width)) => width,
                _ => 0,
            },
        }
    }

    pub(super) fn describe(&self, ty: &Type) -> String {
        match ty {
            Type::Plain | Type::Unknown => "a plain value".into(),
            Type::Handle(handle) => format!("`{}`", self.out.types.handles[*handle].0),
            Type::Array(element) => format!("an array of {}", self.describe(element)),
            Type::Pointer(pointee) => format!("a pointer to {}", self.describe(pointee)),
            Type::Struct(item) => {
                format!("`{}`", self.text(self.items[*item].name.unwrap_or_default()))
            }
        }
    }
}
