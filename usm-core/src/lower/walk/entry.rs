//! Entry points. Each becomes a plain function, which a generated entry point calls with the
//! arguments, so that nothing that it does can skip the report of its faults.

use super::item::Signature;
use super::path::reached;
use super::{Declared, Held, Known, Type, Value, Walker};
use crate::lower::graph::{Action, Node, Step};
use crate::lower::rehearsal::MAIN;
use crate::lower::report::choices;
use crate::lower::syntax::{Declaration, Function, ItemKind, Span};
use crate::lower::types::Part;
use crate::lower::{Goal, Start};
use crate::schema::{Number, Scalar, Ty};
use crate::{Error, Result};

const STAGES: [&str; 3] = ["compute", "vertex", "fragment"];

pub(in crate::lower) enum Piece {
    Source(Span),
    Text(String),
}

pub(in crate::lower) struct Entry {
    pub start: Start,
    pub name: Span,
    /// The user's function, without what makes it an entry point.
    pub function: Vec<Piece>,
    /// The generated entry point up to its body, unless `run` starts it.
    pub header: Vec<Piece>,
    /// The call of the function. For `run`, the index is `usm_index`.
    pub call: String,
    pub returns: bool,
}

impl<'a> Walker<'a> {
    fn stage(&self, function: &'a Function) -> Option<&'static str> {
        STAGES.into_iter().find(|stage| self.attribute(&function.attributes, stage).is_some())
    }

    /// Whether Rust passes this parameter of function `n`.
    pub(super) fn is_argument(
        &self,
        n: usize,
        function: &'a Function,
        parameter: &Declaration,
    ) -> bool {
        let is_index =
            self.stage(function).is_none() && parameter.span == function.parameters[0].span;
        self.entry_items.contains(&n) && parameter.attributes.is_empty() && !is_index
    }

    /// Reaches the entry points.
    pub(super) fn entries(&mut self, arguments: &[Ty]) -> Result<()> {
        let functions = self.items.iter().enumerate().filter_map(|(n, item)| match &item.kind {
            ItemKind::Function(function) => Some((n, self.text(item.name?), self.stage(function))),
            ItemKind::Broken(_) => Some((n, self.text(item.name?), None)),
            _ => None,
        });
        let chosen: Vec<usize> = match self.goal {
            Goal::Kernel(name) => functions
                .clone()
                .filter(|function| function.1 == name)
                .take(1)
                .map(|function| function.0)
                .collect(),
            Goal::Shader { .. } => functions
                .clone()
                .filter(|function| function.2.is_some())
                .map(|function| function.0)
                .collect(),
        };
        if chosen.is_empty() && self.mistakes.is_empty() {
            return Err(Error::usage(match self.goal {
                Goal::Kernel(name) => {
                    let known: Vec<_> = functions.map(|function| function.1).collect();
                    format!("the source has no function `{name}`{}", choices(name, &known))
                }
                Goal::Shader { .. } => {
                    "the source has no `@vertex`, `@fragment` or `@compute` function".into()
                }
            }));
        }
        for &n in &chosen {
            if let (ItemKind::Function(function), Known::Function(signature)) =
                (&self.items[n].kind, self.reach(n))
            {
                self.entry(n, function, &signature, arguments);
            }
        }
        self.entry_items = chosen;
        Ok(())
    }

    fn start(&mut self, function: &'a Function, signature: &Signature) -> Start {
        let index = signature.parameters.first().and_then(|parameter| parameter.0.number);
        match (self.stage(function), self.goal, index) {
            (Some("compute"), ..) => return Start::Compute,
            (Some(_), Goal::Shader { .. }, _) => return Start::Render,
            (Some(_), ..) => self.mistake(function.attributes[0].span, "a kernel is no render shader; use `gpu.shader`"),
            (None, _, Some(Number { scalar: Scalar::U32, rows: rows @ ..=3, columns: 1 })) => return Start::Run(rows),
            (None, ..) => self.mistake(
                function.parameters.first().map_or(function.header, |parameter| parameter.span),
                "a kernel's first parameter is its index, a `u32`, `vec2u` or `vec3u`, unless it is `@compute`",
            ),
        };
        Start::Run(0)
    }

    /// `run` writes its own entry point, in which the attributes of one would have no effect.
    fn refuse_attributes(&mut self, function: &'a Function) {
        let on_parameters = function.parameters.iter().flat_map(|parameter| &parameter.attributes);
        let on_result = function.result.iter().flat_map(|result| &result.0);
        for attribute in function.attributes.iter().chain(on_parameters).chain(on_result) {
            let word = self.text(attribute.word);
            if !matches!(word, "diagnostic" | "must_use") {
                let message = format!(
                    "`@{word}` has no effect in a function that `run` starts; remove it, or mark \
                     the function `@compute` and `dispatch` it"
                );
                self.mistake(attribute.span, message);
            }
        }
    }

    fn entry(&mut self, n: usize, function: &'a Function, signature: &Signature, arguments: &[Ty]) {
        let (item, start) = (&self.items[n], self.start(function, signature));
        let (name, is_shader) =
            (item.name.unwrap_or_default(), matches!(self.goal, Goal::Shader { .. }));
        let is_given = |k: usize| match start {
            Start::Run(_) => k == 0,
            _ => {
                !function.parameters[k].attributes.is_empty()
                    || signature.parameters[k].0.is_struct
                        && signature.parameters[k].0.ty == Type::Plain
                        && !self.hides_record(&function.parameters[k])
            }
        };
        let given: Vec<bool> = (0..function.parameters.len()).map(is_given).collect();
        let taken = given.iter().filter(|given| !**given).count();
        match start {
            Start::Run(0) => return,
            Start::Run(_) => self.refuse_attributes(function),
            _ => self.check_public_name(name),
        }
        if taken != arguments.len() && !(is_shader && taken == 0) {
            let types: Vec<_> = arguments.iter().map(Ty::to_string).collect();
            let message = format!(
                "`{}` takes {taken} arguments, and Rust gives it {}: ({})",
                self.text(name),
                types.len(),
                types.join(", ")
            );
            self.mistake(function.header, message);
            return;
        }
        let mut header: Vec<_> =
            function.attributes.iter().map(|attribute| Piece::Source(attribute.span)).collect();
        let own_name = if is_shader { Piece::Source(name) } else { Piece::Text(MAIN.into()) };
        header.extend([Piece::Text(" fn ".into()), own_name, Piece::Text("(".into())]);
        let inner = format!("usm_entry{}", self.out.entries.len());
        let mut plain = vec![Piece::Text(format!("fn {inner}("))];
        let (mut values, mut texts, mut next) = (Vec::new(), Vec::new(), 0);
        for (k, parameter) in function.parameters.iter().enumerate() {
            plain.extend([
                Piece::Source(parameter.name.to(parameter.span)),
                Piece::Text(", ".into()),
            ]);
            let (value, text) = if !given[k] {
                next += 1;
                self.argument(next - 1, arguments[next - 1], parameter, &signature.parameters[k].0)
            } else if matches!(start, Start::Run(_)) {
                (Held::default(), "usm_index".into())
            } else {
                header.extend(
                    parameter.attributes.iter().map(|attribute| Piece::Source(attribute.span)),
                );
                header.extend([
                    Piece::Text(format!(" usm_given{k}")),
                    Piece::Source(Span::new(parameter.name.end, parameter.span.end)),
                    Piece::Text(", ".into()),
                ]);
                (Held::default(), format!("usm_given{k}"))
            };
            values.push((value, parameter.span));
            texts.push(text);
        }
        self.call_function(n, signature, &values, name);
        let result = function.result.as_ref().map(|(_, ty)| ty.span);
        header.push(Piece::Text(")".into()));
        header.extend(result.map(|ty| Piece::Source(Span::new(function.header.end, ty.end))));
        plain.push(Piece::Text(if result.is_some() { ") -> " } else { ")" }.into()));
        plain.push(Piece::Source(Span::new(
            result.map_or(function.header.end, |ty| ty.start),
            item.span.end,
        )));
        let call = format!("{inner}({})", texts.join(", "));
        self.out.entries.push(Entry {
            start,
            name,
            function: plain,
            header,
            call,
            returns: result.is_some(),
        });
    }

    /// Whether the parameter's type is a struct of the source that has the name of a Rust type.
    fn hides_record(&self, parameter: &Declaration) -> bool {
        parameter.ty.as_ref().is_some_and(|ty| self.names_handle(self.text(ty.word)))
    }

    /// Checks a parameter against argument `n`, and gives its value and the text that makes it.
    fn argument(
        &mut self,
        n: usize,
        ty: Ty,
        parameter: &Declaration,
        declared: &Declared,
    ) -> (Held, String) {
        let is_reported = declared.ty == Type::Unknown && !declared.is_undeclared;
        let declared = declared.part();
        let part = self.out.types.part(ty);
        if self.out.names.len() == n {
            self.out.names.push(self.text(parameter.name).into());
        }
        let seen =
            if let Part::Number(number) = part { Part::Number(number.widened()) } else { part };
        if declared != Some(seen) && !is_reported {
            let written = parameter.ty.as_ref().map_or("", |ty| self.text(ty.span));
            let advice = if self.hides_record(parameter) && declared.is_none() {
                "; remove the source's own declaration of it"
            } else {
                ""
            };
            let message = format!(
                "this is declared `{written}`, but Rust gives it a `{}`{advice}",
                self.out.types.spelling(seen)
            );
            return (self.mistake(parameter.span, message), String::new());
        }
        let (op, node) =
            self.op(Action::Step(Step::Argument(n)), (part, Node::default()), part, parameter.name);
        let text = format!("${op}$({op}u)");
        let text = self.read((part, node), text, parameter.name).replace("site", &format!("{op}u"));
        (
            if let Value::Shape(held, _) = reached((part, node)) { held } else { Held::default() },
            text,
        )
    }
}
