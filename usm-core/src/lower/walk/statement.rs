//! Declarations, assignments and the other statements.

use super::{Held, Local, Type, Value, Walker};
use crate::lower::graph::{Action, Node};
use crate::lower::syntax::{Assignment, Declaration, Expr, Span, Statement};
use crate::lower::types::Part;
use crate::schema::{Number, Scalar};

impl<'a> Walker<'a> {
    pub(super) fn block(&mut self, statements: &'a [Statement]) {
        self.scoped(|walker| {
            statements.iter().for_each(|statement| walker.statement(statement, false))
        });
    }

    /// One that is `in_header` of a `for` cannot become a block.
    pub(super) fn statement(&mut self, statement: &'a Statement, in_header: bool) {
        match statement {
            Statement::Block(statements) => self.block(statements),
            Statement::Continuing(statements) => self.continuing(statements),
            Statement::Declare(keyword, declaration) => {
                let (keyword, mut local) = (self.text(*keyword), Local::default());
                match keyword {
                    "const" => self.constant(declaration),
                    _ => local.held = self.variable(declaration),
                }
                local.is_variable = keyword == "var";
                local.is_snapshot = keyword == "let"
                    && !declaration.value.as_ref().is_some_and(|value| self.is_timeless(value));
                self.declare(declaration.name, local);
            }
            Statement::Assign(assignment) => self.assign(assignment, in_header),
            Statement::Call(call) => drop(self.value(call)),
            Statement::Return(span, value) => {
                let value = value.as_ref().map_or_else(Held::default, |value| self.value(value));
                self.flow(&value, &self.result.clone(), *span);
            }
            Statement::Test(test) => self.condition(test),
            Statement::Loop(repeated) => self.repetition(repeated),
            Statement::Empty => {}
        }
    }

    /// Puts it in parentheses, since naga takes the `(a)` of `const_assert (a) < b` for the whole.
    pub(super) fn condition(&mut self, test: &'a Expr) {
        self.plain(test);
        self.out.edits.before(test.span, "(");
        self.out.edits.after(test.span, ")");
    }

    pub(super) fn constant(&mut self, declaration: &'a Declaration) {
        let ty = self.type_of(declaration).ty;
        self.agrees(&ty, &Type::Plain, declaration.span);
        declaration.value.iter().for_each(|value| self.plain(value));
    }

    /// A `let` or a `var`.
    pub(super) fn variable(&mut self, declaration: &'a Declaration) -> Held {
        let declared = self.type_of(declaration).ty;
        let Some(expr) = &declaration.value else { return self.unset(declared) };
        let value = self.value(expr);
        let variable =
            self.fresh(if declaration.ty.is_some() { declared } else { value.ty.clone() });
        self.flow(&value, &variable, expr.span);
        // A pointer shares the nodes of its variable, so that what is stored through it arrives.
        if matches!(value.ty, Type::Pointer(_)) { value } else { variable }
    }

    /// WGSL would advise a `var` here, but what is stored to that would not reach Rust either.
    pub(super) fn refuse_store_to_argument(&mut self, target: &Expr) {
        let Some(name) = target.root_name() else { return };
        if self.local(name).is_some_and(|local| local.is_argument) {
            let message = format!(
                "`{}` is a number, which a kernel gets as a copy; to store a result, pass a list or \
                 a struct that holds it",
                self.text(name)
            );
            self.mistake(target.span, message);
        }
    }

    fn assign(&mut self, assignment: &'a Assignment, in_header: bool) {
        let target = assignment.target.as_ref().map(|target| {
            self.refuse_store_to_argument(target);
            self.note_change(target, false);
            (self.expression(target), target.span)
        });
        let value = assignment.value.as_ref().map_or_else(Held::default, |value| self.value(value));
        let span = assignment.span;
        match target {
            None => {}
            Some((Value::Place(number, node), target)) => {
                self.agrees(&value.ty, &Type::Plain, span);
                self.store(assignment, number, node, target, in_header);
            }
            Some((Value::Own(target), _)) if self.text(assignment.operator) == "=" => {
                self.flow(&value, &target, span)
            }
            Some((Value::Own(target), _)) => {
                let _ = self.agrees(&target.ty, &Type::Plain, span)
                    && self.agrees(&value.ty, &Type::Plain, span);
            }
            Some((Value::Shape(_, what), _)) => {
                self.mistake(span, format!("{what} cannot be assigned through a path: a kernel changes values, one number at a time, and not shape"));
            }
        }
    }

    /// Rewrites an assignment so that the place, the load, the value and the store come once each, in
    /// that order.
    fn store(
        &mut self,
        assignment: &Assignment,
        number: Number,
        node: Node,
        target: Span,
        in_header: bool,
    ) {
        let (span, part) = (assignment.span, Part::Number(number));
        self.require_feature(number, target);
        let (store, _) = self.op(Action::Store(number), (part, node), part, target);
        let place = if in_header { "usm_kept" } else { "usm_place" };
        let mut value = match self.text(assignment.operator) {
            "=" => "(".into(),
            operator => {
                let (load, _) = self.op(Action::Load(number), (part, node), part, target);
                format!("${load}$({place}, {load}u) {} (", &operator[..operator.len() - 1])
            }
        };
        if assignment.value.is_none() {
            if number.rows > 1 || number.scalar.is_float() || number.scalar == Scalar::Bool {
                self.mistake(
                    span,
                    format!("only an integer can be counted up or down, not a `{number}`"),
                );
            }
            value.push('1');
        }
        let [open, middle, close] = match in_header {
            true => {
                [format!("${store}$(usm_keep("), format!("), {value}"), format!("), {store}u)")]
            }
            false => [
                "{ let usm_place = ".into(),
                format!("; let usm_value: {} = {value}", part.wgsl()),
                format!("); ${store}$(usm_place, usm_value, {store}u); }}"),
            ],
        };
        self.out.edits.before(span, open);
        self.out.edits.replace(assignment.operator, span, middle);
        self.out.edits.after(span, close);
    }
}
