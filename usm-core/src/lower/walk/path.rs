//! Members and indices. On a handle, each becomes a call that takes the path so far.

use std::rc::Rc;

use super::{Held, Known, Type, Value, Walker};
use crate::lower::graph::{Action, Node, Step};
use crate::lower::report::choices;
use crate::lower::syntax::{Expr, ExprKind, Span};
use crate::lower::types::{Part, Shape};
use crate::schema::{Form, Number, Record, Scalar};

pub(super) const WORD: Part = Part::Number(Number { scalar: Scalar::U32, rows: 1, columns: 1 });

/// A handle or the place of a number, and its node.
pub(super) type Subject = (Part, Node);

/// What a step gives.
pub(super) fn reached((part, node): Subject) -> Value {
    match part {
        Part::Number(number) => Value::Place(number, node),
        Part::Handle(handle) => Value::Shape(Held { ty: Type::Handle(handle), node }, "a handle"),
    }
}

impl<'a> Walker<'a> {
    /// Wraps the text at `span` in an operation, whose other arguments are `more`.
    fn apply(
        &mut self,
        action: Action,
        subject: Subject,
        to: Part,
        more: &str,
        span: Span,
    ) -> Subject {
        let (op, node) = self.op(action, subject, to, span);
        self.out.edits.before(span, format!("${op}$("));
        self.out.edits.after(span, format!("{more}, {op}u)"));
        (to, node)
    }

    pub(super) fn loaded(&mut self, value: Value, span: Span) -> Held {
        match value {
            Value::Own(held) | Value::Shape(held, _) => held,
            Value::Place(number, node) => {
                self.require_feature(number, span);
                self.apply(
                    Action::Load(number),
                    (Part::Number(number), node),
                    Part::Number(number),
                    "",
                    span,
                );
                Held::default()
            }
        }
    }

    pub(super) fn require_feature(&mut self, number: Number, span: Span) {
        let needed = match number.scalar {
            Scalar::U64 | Scalar::I64 => wgpu::Features::SHADER_INT64,
            Scalar::F64 => wgpu::Features::SHADER_INT64 | wgpu::Features::SHADER_F64,
            _ => return,
        };
        if !self.target.features.contains(needed) {
            let path = self.text(span);
            self.mistake(span, format!("`{path}` is a `{number}`, and this device was made without the feature {needed}"));
        }
    }

    /// Makes a `u32` of the integer at `span`. The shift refuses all that a cast would convert, and
    /// since it is no constant, it makes an `i32` of a bare `-1`.
    pub(super) fn integer(&mut self, expr: &'a Expr) {
        const HINT: &str = "an index must be a `u32` or an `i32`";
        let held = self.value(expr);
        if self.width(&held.ty) > 0 {
            self.mistake(expr.span, format!("{HINT}, not {}", self.describe(&held.ty)));
        }
        *self.out.edits.before(expr.span, "bitcast<u32>((") = Some(HINT);
        *self.out.edits.after(expr.span, ") >> usm_zero())") = Some(HINT);
    }

    pub(super) fn members(&self, item: usize) -> Rc<[(Span, Held)]> {
        match &self.known[item] {
            Some(Known::Struct(members, _)) => members.clone(),
            _ => Rc::default(),
        }
    }

    /// Walks the base of a member or an index: a subject, or else a value of the kernel's own.
    fn base(&mut self, base: &'a Expr) -> Result<Subject, Held> {
        let (mut held, mut is_pointer) = match self.expression(base) {
            Value::Place(number, node) => return Ok((Part::Number(number), node)),
            Value::Own(held) | Value::Shape(held, _) => (held, false),
        };
        if let Type::Pointer(pointee) = &held.ty {
            (held.ty, is_pointer) = ((**pointee).clone(), true);
        }
        let Type::Handle(handle) = held.ty else { return Err(held) };
        if is_pointer {
            self.out.edits.before(base.span, "*");
        }
        Ok((Part::Handle(handle), held.node))
    }

    pub(super) fn index(&mut self, base: &'a Expr, index: &'a Expr, span: Span) -> Value {
        let subject = match self.base(base) {
            Ok(subject) => subject,
            Err(held) => {
                self.plain(index);
                return Value::Own(match &held.ty {
                    Type::Array(element) => Held { ty: (**element).clone(), ..held },
                    Type::Struct(_) => self.mistake(span, "a struct cannot be indexed"),
                    _ => held,
                });
            }
        };
        self.integer(index);
        let step = match subject.0 {
            Part::Handle(handle) => match self.out.types.shape(handle) {
                Shape::List(element) => Some((Step::Element, element)),
                _ => None,
            },
            Part::Number(number) => number.element().map(|(element, len)| {
                let literal =
                    self.text(index.bare().span).trim_end_matches(['u', 'i']).parse::<u32>();
                if matches!(index.bare().kind, ExprKind::Literal)
                    && literal.is_ok_and(|at| at >= len)
                {
                    self.mistake(
                        index.span,
                        format!("this index is out of range for a `{number}`"),
                    );
                }
                (Step::Component, Part::Number(element))
            }),
        };
        let Some((step, to)) = step else {
            let message = format!("`{}` cannot be indexed", self.out.types.spelling(subject.0));
            return Value::Own(self.mistake(span, message));
        };
        self.out.edits.replace(Span::new(base.span.end, index.span.start), span, ", ");
        self.out.edits.replace(Span::new(index.span.end, span.end), span, "");
        reached(self.apply(Action::Step(step), subject, to, "", span))
    }

    pub(super) fn member(&mut self, base: &'a Expr, member: Span, span: Span) -> Value {
        let word = self.text(member);
        let subject = match self.base(base) {
            Ok(subject) => subject,
            Err(held) => return Value::Own(self.own_member(held, member)),
        };
        let found = match subject.0 {
            Part::Number(number) if word.len() > 1 || number.columns > 1 || number.rows == 1 => {
                self.loaded(reached(subject), base.span);
                return Value::Shape(Held::default(), "several components at once");
            }
            Part::Number(number) => self.component(number, subject, word, span),
            Part::Handle(handle) => match (self.out.types.shape(handle), word) {
                (Shape::List(_), "len") => Ok(self.measure(Action::Len, subject, "`len`", span)),
                (Shape::List(_), _) => Err(vec!["len"]),
                (Shape::Option(_), "is_some") => {
                    Ok(self.measure(Action::IsSome, subject, "`is_some`", span))
                }
                (Shape::Option(value), "value") => {
                    Ok(reached(self.apply(Action::Step(Step::Field(0)), subject, value, "", span)))
                }
                (Shape::Option(_), _) => Err(vec!["is_some", "value"]),
                (Shape::Record(_, record), _) => self.field(record, subject, word, span),
            },
        };
        self.out.edits.replace(Span::new(base.span.end, span.end), span, "");
        found.unwrap_or_else(|known| {
            let ty = self.out.types.spelling(subject.0);
            Value::Own(
                self.mistake(
                    member,
                    format!("`{ty}` has no field `{word}`{}", choices(word, &known)),
                ),
            )
        })
    }

    fn own_member(&mut self, held: Held, member: Span) -> Held {
        let members = match held.ty {
            Type::Plain | Type::Unknown => return held,
            Type::Struct(item) => self.members(item),
            _ => Rc::default(),
        };
        let (word, names) = (
            self.text(member),
            members.iter().map(|member| self.text(member.0)).collect::<Vec<_>>(),
        );
        match names.iter().position(|name| *name == word) {
            Some(n) => {
                Held { ty: members[n].1.ty.clone(), node: held.node.plus(members[n].1.node.index) }
            }
            None => self.mistake(
                member,
                format!(
                    "{} has no field `{word}`{}",
                    self.describe(&held.ty),
                    choices(word, &names)
                ),
            ),
        }
    }

    fn measure(
        &mut self,
        action: Action,
        subject: Subject,
        name: &'static str,
        span: Span,
    ) -> Value {
        self.apply(action, subject, WORD, "", span);
        Value::Shape(Held::default(), name)
    }

    /// The next two give the value, or else the names that there are.
    fn component(
        &mut self,
        vector: Number,
        subject: Subject,
        word: &str,
        span: Span,
    ) -> Result<Value, Vec<&'static str>> {
        let at = "xyzw".find(word).or("rgba".find(word)).filter(|&at| at < vector.rows as usize);
        let at = at.ok_or_else(|| ["x", "y", "z", "w"][..vector.rows as usize].to_vec())?;
        let to = Part::Number(Number::scalar(vector.scalar));
        Ok(reached(self.apply(
            Action::Step(Step::Component),
            subject,
            to,
            &format!(", {at}u"),
            span,
        )))
    }

    fn field(
        &mut self,
        record: &'static Record,
        subject: Subject,
        word: &str,
        span: Span,
    ) -> Result<Value, Vec<&'static str>> {
        let mut step = |n: usize| {
            let to = self.out.types.part(record.fields[n].ty);
            self.apply(Action::Step(Step::Field(n)), subject, to, "", span)
        };
        match (record.form, word) {
            (Form::Map, "len") => {
                let keys = step(0);
                Ok(self.measure(Action::Len, keys, "`len`", span))
            }
            (Form::Enum, "tag") if record.is_plain_enum() => {
                Ok(reached(self.apply(Action::Step(Step::PlainTag), subject, WORD, "", span)))
            }
            (Form::Enum, "tag") => Ok(self.measure(Action::Tag, subject, "`tag`", span)),
            (form, _) => {
                let names = record.fields.iter().map(|field| field.name);
                let more = [(Form::Map, "len"), (Form::Enum, "tag")]
                    .into_iter()
                    .filter(|more| more.0 == form);
                let n = names.clone().position(|name| name == word);
                n.map(|n| reached(step(n)))
                    .ok_or_else(|| names.chain(more.map(|more| more.1)).collect())
            }
        }
    }
}
