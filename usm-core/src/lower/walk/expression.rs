//! Expressions other than paths and built-ins.

use super::item::Signature;
use super::{Held, Known, Type, Value, Walker};
use crate::lower::graph::{Action, Call, Link};
use crate::lower::syntax::{Expr, ExprKind, Name, Span};

impl<'a> Walker<'a> {
    /// Walks an expression that must hold no handle.
    pub(super) fn plain(&mut self, expr: &'a Expr) {
        let held = self.value(expr);
        if self.width(&held.ty) > 0 {
            let found = self.describe(&held.ty);
            self.mistake(
                expr.span,
                format!("{found} refers to data and is not a value; go on to a number in it, or to a list's `.len`"),
            );
        }
    }

    /// Walks an expression that is read.
    pub(super) fn value(&mut self, expr: &'a Expr) -> Held {
        let value = self.expression(expr);
        self.loaded(value, expr.span)
    }

    pub(super) fn expression(&mut self, expr: &'a Expr) -> Value {
        Value::Own(match &expr.kind {
            ExprKind::Literal => Held::default(),
            ExprKind::Name(name) => self.named(name),
            ExprKind::Call(name, arguments) => self.call(name, arguments, expr.span),
            ExprKind::Paren(inner) => return self.expression(inner),
            ExprKind::Member(base, member) => {
                return self.path(expr.span, |walker| walker.member(base, *member, expr.span));
            }
            ExprKind::Index(base, index) => {
                return self.path(expr.span, |walker| walker.index(base, index, expr.span));
            }
            ExprKind::Unary(operator, operand) => {
                self.unary(self.text(*operator), operand, expr.span)
            }
            ExprKind::Binary(operands, operators) => {
                for (n, operand) in operands.iter().enumerate() {
                    if self.test_tag(operands, operators, n).is_none() {
                        self.plain(operand);
                    }
                }
                Held::default()
            }
        })
    }

    /// If operand `n` ends a whole `path.tag == Constant`, spells that as a variant's check is spelt. A
    /// driver then drops the checks that the test has made needless.
    fn test_tag(&mut self, operands: &[Expr], operators: &[Span], n: usize) -> Option<()> {
        let (before, ExprKind::Name(name)) = (n.checked_sub(1)?, &operands[n].kind) else {
            return None;
        };
        let tag = (*self.out.types.constants.get(self.text(name.word))?)?;
        let op = self.out.ops.len().checked_sub(1)?;
        let mut neighbours = operators[..before].last().into_iter().chain(operators.get(n));
        let is_test = self.out.ops[op].action == Action::Tag
            && self.out.ops[op].span == operands[before].span
            && matches!(self.text(operators[before]), "==" | "!=")
            && neighbours.all(|operator| matches!(self.text(*operator), "&&" | "||"))
            && self.local(name.word).is_none()
            && self.item_named(name.word).is_none();
        is_test.then(|| {
            self.out.ops[op].action = Action::HasTag(tag);
            *self.out.edits.replace(name.word, name.word, "true") = None;
        })
    }

    fn named(&mut self, name: &'a Name) -> Held {
        let word = self.text(name.word);
        if self.is_reserved(name.word) {
            return Held::unknown();
        }
        let local = self.local(name.word).map(|local| Known::Value(local.held.clone()));
        if let Some(known) = local.or_else(|| Some(self.item_named(name.word)?.1)) {
            self.own_name(name.word);
            self.check_use_in_continuing(name.word);
            return if let Known::Value(held) = known { held } else { Held::default() };
        }
        match self.out.types.constants.get(word) {
            Some(Some(tag)) => {
                *self.out.edits.replace(name.word, name.word, format!("{tag}u")) = None
            }
            Some(None) => {
                return self.mistake(
                    name.word,
                    format!("`{word}` names variants of two enums; rename one"),
                );
            }
            None if self.names_handle(word) => {
                return self.mistake(name.word, format!("`{word}` is a type, not a value"));
            }
            None if matches!(word, "true" | "false") => {}
            None => return Held::unknown(),
        }
        Held::default()
    }

    fn unary(&mut self, operator: &str, operand: &'a Expr, span: Span) -> Held {
        match operator {
            "&" => {
                self.refuse_store_to_argument(operand);
                self.note_change(operand, true);
                match self.expression(operand) {
                    Value::Own(held) => Held { ty: held.ty.within(Type::Pointer), ..held },
                    _ => self.mistake(
                        span,
                        "only an atomic built-in takes a pointer to a path; pass the handle itself, \
                         and read a list's length with `.len`",
                    ),
                }
            }
            "*" => match self.value(operand) {
                Held { ty: Type::Pointer(pointee), node } => Held { ty: (*pointee).clone(), node },
                held if self.width(&held.ty) == 0 => held,
                held => self.mistake(span, format!("{} is not a pointer", self.describe(&held.ty))),
            },
            _ => {
                self.plain(operand);
                Held::default()
            }
        }
    }

    fn call(&mut self, name: &'a Name, arguments: &'a [Expr], span: Span) -> Held {
        let word = self.text(name.word);
        let is_own = match self.item_named(name.word) {
            Some((function, Known::Function(signature))) => {
                self.own_name(name.word);
                let values: Vec<_> = arguments
                    .iter()
                    .map(|argument| (self.value(argument), argument.span))
                    .collect();
                return self.call_function(function, &signature, &values, span);
            }
            item => item.is_some() || self.local(name.word).is_some(),
        };
        if !is_own && let Some(result) = self.builtin(name, arguments, span) {
            return result;
        }
        let mut ty = self.declared_type(name, true).or_unknown().ty;
        let is_inferred = !is_own && word == "array" && name.template.is_empty();
        if ty == Type::Plain && !is_inferred {
            arguments.iter().for_each(|argument| self.plain(argument));
            return Held::default();
        }
        let values: Vec<_> =
            arguments.iter().map(|argument| (self.value(argument), argument.span)).collect();
        if is_inferred && let Some((first, _)) = values.first() {
            ty = first.ty.clone().within(Type::Array);
        }
        self.construct(ty, &values, span)
    }

    /// Builds an array or a struct from these values.
    fn construct(&mut self, ty: Type, values: &[(Held, Span)], span: Span) -> Held {
        if values.is_empty() {
            return self.unset(ty);
        }
        let made = self.fresh(ty);
        let parts = match &made.ty {
            Type::Handle(_) | Type::Pointer(_) => {
                let ty = self.describe(&made.ty);
                return self.mistake(
                    span,
                    format!("a kernel cannot make a {ty}: handles come from its arguments"),
                );
            }
            Type::Struct(item) => {
                self.members(*item).iter().map(|member| member.1.clone()).collect()
            }
            Type::Array(element) => {
                vec![Held { ty: (**element).clone(), ..Held::default() }; values.len()]
            }
            ty => vec![Held { ty: ty.clone(), ..Held::default() }; values.len()],
        };
        for ((value, span), part) in values.iter().zip(parts) {
            self.flow(value, &Held { node: made.node.plus(part.node.index), ..part }, *span);
        }
        made
    }

    pub(super) fn call_function(
        &mut self,
        function: usize,
        signature: &Signature,
        values: &[(Held, Span)],
        span: Span,
    ) -> Held {
        let (wanted, given) = (signature.parameters.len(), values.len());
        if wanted != given {
            let name = self.text(self.items[function].name.unwrap_or_default());
            return self.mistake(span, format!("`{name}` takes {wanted} arguments, not {given}"));
        }
        let result = self.fresh(signature.result.ty.clone());
        let mut links = Vec::new();
        let mut link = |held: &Held, width: usize, inner: usize, inward: bool| {
            links.extend((0..width).map(|n| Link {
                outer: held.node.plus(n),
                inner: inner + n,
                inward,
            }));
        };
        link(&result, self.width(&result.ty), signature.result.node.index, false);
        for ((value, span), (declared, node)) in values.iter().zip(&signature.parameters) {
            if self.agrees(&value.ty, &declared.ty, *span) {
                link(value, self.width(&value.ty), node.index, true);
                if matches!(value.ty, Type::Pointer(_)) {
                    link(value, self.width(&value.ty), node.index, false);
                }
            }
        }
        self.graph().calls.push(Call { function, links, span });
        result
    }
}
