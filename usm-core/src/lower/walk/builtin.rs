//! The built-in functions that take handles or paths.

use super::path::{Subject, WORD};
use super::{Held, Type, Value, Walker};
use crate::lower::graph::{Action, Node, Step};
use crate::lower::syntax::{Expr, ExprKind, Name, Span};
use crate::lower::types::{Part, Shape};
use crate::schema::{Form, Number, Record, Scalar};

/// The first five apply to an `f32` too.
pub(super) const ATOMICS: [&str; 11] = [
    "atomicLoad",
    "atomicStore",
    "atomicExchange",
    "atomicAdd",
    "atomicSub",
    "atomicMin",
    "atomicMax",
    "atomicAnd",
    "atomicOr",
    "atomicXor",
    "atomicCompareExchangeWeak",
];
const BARRIERS: [&str; 5] = [
    "workgroupBarrier",
    "storageBarrier",
    "textureBarrier",
    "subgroupBarrier",
    "workgroupUniformLoad",
];

fn held(part: Part, node: Node) -> Held {
    match part {
        Part::Handle(handle) => Held { ty: Type::Handle(handle), node },
        Part::Number(_) => Held::default(),
    }
}

impl<'a> Walker<'a> {
    /// Walks a call, if it is one of these.
    pub(super) fn builtin(
        &mut self,
        name: &'a Name,
        arguments: &'a [Expr],
        span: Span,
    ) -> Option<Held> {
        let word = self.text(name.word);
        if BARRIERS.contains(&word) {
            self.note_barrier();
        }
        if let ("workgroupUniformLoad", [pointer]) = (word, arguments) {
            return Some(match self.value(pointer) {
                Held { ty: Type::Pointer(pointee), node } => Held { ty: (*pointee).clone(), node },
                other if self.width(&other.ty) == 0 => other,
                _ => self.mistake(pointer.span, format!("`{word}` takes a pointer: write `&`")),
            });
        }
        if let Some(n) = ATOMICS.iter().position(|atomic| *atomic == word) {
            return self.atomic(n, name, arguments, span);
        }
        let (count, usage) = match word {
            "slice" => (4, "a list, a start, a length and a step"),
            "find" => (2, "a `Map` and a key"),
            "value_or" => (2, "an `Option` and a value"),
            _ => return None,
        };
        if arguments.len() != count {
            return Some(self.mistake(span, format!("`{word}` takes {usage}")));
        }
        let first = self.value(&arguments[0]);
        let handle = if let Type::Handle(handle) = first.ty { Some(handle) } else { None };
        let subject = (Part::Handle(handle.unwrap_or(0)), first.node);
        let (op, result) = match (word, handle.map(|handle| self.out.types.shape(handle))) {
            ("slice", Some(Shape::List(_))) => {
                arguments[1..].iter().for_each(|argument| self.integer(argument));
                let (op, node) = self.op(Action::Step(Step::Slice), subject, subject.0, span);
                (op, held(subject.0, node))
            }
            ("value_or", Some(Shape::Option(value))) => {
                self.value_or(subject, value, &arguments[1], span)
            }
            ("find", Some(Shape::Record(_, map))) if map.form == Form::Map => {
                self.find(subject, map, &arguments[1], span)
            }
            _ if first.ty == Type::Unknown => return Some(first),
            _ => {
                return Some(self.mistake(
                    arguments[0].span,
                    format!("`{word}` takes {usage}, not {}", self.describe(&first.ty)),
                ));
            }
        };
        self.redirect(op, name, arguments, span);
        Some(result)
    }

    /// Makes a call go to an operation.
    fn redirect(&mut self, op: usize, name: &Name, arguments: &[Expr], span: Span) {
        self.refuse_template(name);
        self.out.edits.replace(name.span, span, format!("${op}$"));
        self.out.edits.after(arguments[arguments.len() - 1].span, format!(", {op}u"));
    }

    fn atomic(
        &mut self,
        n: usize,
        name: &'a Name,
        arguments: &'a [Expr],
        span: Span,
    ) -> Option<Held> {
        let first = arguments.first()?.bare();
        let word = ATOMICS[n];
        let (operator, target) = match &first.kind {
            ExprKind::Unary(operator, target) if self.text(*operator) == "&" => (*operator, target),
            _ => return None,
        };
        self.refuse_store_to_argument(target);
        let place = self.expression(target);
        arguments[1..].iter().for_each(|argument| self.plain(argument));
        let (number, node) = match place {
            Value::Place(number, node) => (number, node),
            Value::Own(held) if self.width(&held.ty) == 0 => return Some(held),
            _ => {
                return Some(self.mistake(target.span, format!("`{word}` needs an atomic number")));
            }
        };
        let count = 1 + usize::from(n > 0) + usize::from(word.ends_with("Weak"));
        let scalars: &[Scalar] = if n < 5 {
            &[Scalar::U32, Scalar::I32, Scalar::F32]
        } else {
            &[Scalar::U32, Scalar::I32]
        };
        if !scalars.iter().any(|scalar| number == Number::scalar(*scalar)) {
            return Some(self.mistake(span, format!("`{word}` does not apply to a `{number}`")));
        }
        if arguments.len() != count {
            return Some(self.mistake(span, format!("`{word}` takes {count} arguments")));
        }
        let (op, _) = self.op(
            Action::Atomic(word, number),
            (Part::Number(number), node),
            Part::Number(number),
            target.span,
        );
        self.out.edits.replace(operator, span, "");
        self.redirect(op, name, arguments, span);
        Some(Held::default())
    }

    /// An operation that only a composite calls: its number, and what it gives.
    fn hidden(
        &mut self,
        action: Action,
        subject: Subject,
        to: Part,
        span: Span,
    ) -> (usize, Subject) {
        let (op, node) = self.op(action, subject, to, span);
        (op, (to, node))
    }

    /// The text that reads the result of `call`, a step to `subject`.
    pub(super) fn read(&mut self, subject: Subject, call: String, span: Span) -> String {
        let Part::Number(number) = subject.0 else { return call };
        self.require_feature(number, span);
        format!("${}$({call}, site)", self.hidden(Action::Load(number), subject, subject.0, span).0)
    }

    fn value_or(
        &mut self,
        option: Subject,
        value: Part,
        otherwise: &'a Expr,
        span: Span,
    ) -> (usize, Held) {
        let (is_some, _) = self.hidden(Action::IsSome, option, WORD, span);
        let (unwrap, inner) = self.hidden(Action::Step(Step::Field(0)), option, value, span);
        let (result, given) = (held(value, self.nodes(1)), self.value(otherwise));
        self.flow(&held(value, inner.1), &result, span);
        self.flow(&given, &result, otherwise.span);
        let (ty, read) = (value.wgsl(), self.read(inner, format!("${unwrap}$(h, site)"), span));
        let text = format!(
            "(h: {}, otherwise: {ty}, site: u32) -> {ty} {{
    if ${is_some}$(h, site) {{ return {read}; }}
    return otherwise;
}}",
            option.0.wgsl()
        );
        (self.op(Action::Composite(text), option, value, span).0, result)
    }

    /// The operations on a list: the text for its length, and for the place of element `index` of `name`.
    fn list(
        &mut self,
        list: Subject,
        name: &str,
        index: &str,
        span: Span,
    ) -> (String, String, Subject) {
        let element = match list.0 {
            Part::Handle(handle) if let Shape::List(element) = self.out.types.shape(handle) => {
                element
            }
            other => other,
        };
        let (len, _) = self.hidden(Action::Len, list, WORD, span);
        let (at, element) = self.hidden(Action::Step(Step::Element), list, element, span);
        (format!("${len}$({name}, site)"), format!("${at}$({name}, {index}, site)"), element)
    }

    fn find(
        &mut self,
        subject: Subject,
        map: &'static Record,
        key: &'a Expr,
        span: Span,
    ) -> (usize, Held) {
        let [(get_keys, keys), (get_values, values)] = [0, 1].map(|n| {
            let to = self.out.types.part(map.fields[n].ty);
            self.hidden(Action::Step(Step::Field(n)), subject, to, span)
        });
        let (len, place, probe) = self.list(keys, "keys", "middle", span);
        let read_key = self.read(probe, place.clone(), span);
        let given = self.value(key);
        let sought = held(probe.0, self.nodes(1));
        self.flow(&given, &sought, key.span);
        let compare = match probe.0 {
            // A key that does not fit 32 bits is passed over, not read.
            Part::Number(number) if matches!(number.scalar, Scalar::Usize | Scalar::Isize) => {
                let sign = Part::Number(Number::scalar(Scalar::I32));
                let (excess, _) = self.hidden(Action::Excess(number), probe, sign, span);
                format!(
                    "var order = ${excess}$({place}, site);
        if order == 0 {{ let probe = {read_key}; order = i32(probe > key) - i32(probe < key); }}"
                )
            }
            Part::Number(_) => format!(
                "let probe = {read_key};\n        let order = i32(probe > key) - i32(probe < key);"
            ),
            Part::Handle(_) => {
                let [(probe_len, probe_byte), (key_len, key_byte)] =
                    [(probe, "probe"), ((probe.0, sought.node), "key")].map(|(text, name)| {
                        let (len, place, byte) = self.list(text, name, "k", span);
                        (len, self.read(byte, place, span))
                    });
                format!(
                    "let probe = {read_key};
        let lens = vec2({probe_len}, {key_len});
        var order = i32(lens.x > lens.y) - i32(lens.x < lens.y);
        for (var k = 0u; k < min(lens.x, lens.y); k++) {{
            let apart = i32({probe_byte}) - i32({key_byte});
            if apart != 0 {{ order = apart; break; }}
        }}"
                )
            }
        };
        let value = self.out.types.part(map.fields[1].ty.pointee().parts()[0]);
        let option = Part::Handle(self.out.types.handle(Shape::Option(value)));
        let (slice, one) = self.hidden(Action::Step(Step::Slice), values, values.0, span);
        let (wrap, found) = self.hidden(Action::Step(Step::Found), one, option, span);
        let text = format!(
            "(h: {}, key: {}, site: u32) -> {} {{
    let keys = ${get_keys}$(h, site);
    var low = 0u;
    var high = {len};
    var count = 0u;
    while low < high {{
        let middle = low + (high - low) / 2u;
        {compare}
        if order == 0 {{ low = middle; count = 1u; break; }}
        if order < 0 {{ low = middle + 1u; }} else {{ high = middle; }}
    }}
    return ${wrap}$(${slice}$(${get_values}$(h, site), low, count, 1u, site), site);
}}",
            subject.0.wgsl(),
            probe.0.wgsl(),
            option.wgsl()
        );
        self.out.has_loops = true;
        (self.op(Action::Composite(text), subject, option, span).0, held(option, found.1))
    }
}
