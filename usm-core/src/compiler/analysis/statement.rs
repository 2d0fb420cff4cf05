//! Declarations, assignments and the other statements.

use super::analyzer::Analyzer;
use super::state::LocalVariable;
use super::value::{ExprValue, FlowValue, PathValue, ValueType};
use crate::compiler::graph::{Action, FlowNode};
use crate::compiler::syntax::{Assignment, Declaration, Expr, ExprKind, Statement, TextRange};
use crate::schema::{NumberType, Scalar};

impl<'a> Analyzer<'a> {
    pub(super) fn block(&mut self, statements: &'a [Statement]) {
        self.scoped(|analyzer| {
            for statement in statements {
                analyzer.statement(statement, false);
            }
        });
    }

    /// A statement that is `in_header` of a `for` must not be rewritten as a block.
    pub(super) fn statement(&mut self, statement: &'a Statement, in_header: bool) {
        match statement {
            Statement::Block(statements) => self.block(statements),
            Statement::Continuing(statements) => self.continuing(statements),
            Statement::Declare(keyword, declaration) => {
                self.local_declaration(self.text(*keyword), declaration)
            }
            Statement::Assign(assignment) => self.assign(assignment, in_header),
            Statement::Call(call) => self.call_statement(call, in_header),
            Statement::Return(span, value) => {
                self.loops.exit_count += 1;
                let result = self.result.clone();
                let value = value.as_ref().map(|value| self.value_as(value, &result.ty));
                self.flow(&value.unwrap_or_default(), &result, *span);
            }
            Statement::Test(test) => self.condition(test),
            Statement::Loop(looped) => self.loop_statement(looped),
            Statement::Exit(exit) => {
                self.loops.exit_count += 1;
                self.condition(&exit.test);
            }
            Statement::Continue => self.loops.continue_count += 1,
            Statement::Break => self.loops.exit_count += 1,
            Statement::Empty => {}
        }
    }

    fn local_declaration(&mut self, keyword: &str, declaration: &'a Declaration) {
        let value = if keyword == "const" {
            self.constant(declaration);
            FlowValue::native()
        } else {
            self.variable(declaration)
        };
        let is_invariant = |value: &Expr| self.is_invariant(value);
        let is_path =
            |value: &Expr| matches!(value.bare().kind, ExprKind::Member(..) | ExprKind::Index(..));
        let local = LocalVariable {
            looks_like_copy: keyword == "var" && declaration.value.as_ref().is_some_and(is_path),
            value,
            is_mutable: keyword == "var",
            starts_constant: declaration.value.as_ref().is_none_or(|it| self.starts_constant(it)),
            is_constant: keyword != "var"
                && declaration.value.as_ref().is_some_and(|it| self.is_constant(it)),
            is_int32: self.declares_int32(keyword, declaration),
            is_snapshot: keyword == "let" && !declaration.value.as_ref().is_some_and(is_invariant),
            ..LocalVariable::default()
        };
        self.declare_local(declaration.name, local);
    }

    /// Analyzes a condition, and puts it in parentheses: naga would take the `(a)` of
    /// `const_assert (a) < b` for the whole.
    pub(super) fn condition(&mut self, test: &'a Expr) {
        self.native_value(test);
        self.out.edits.before(test.span, "(");
        self.out.edits.after(test.span, ")");
    }

    /// A `const` or an `override`, which can hold no handle.
    pub(super) fn constant(&mut self, declaration: &'a Declaration) {
        let ty = self.type_of(declaration).ty;
        let value = declaration.value.as_ref().map(|value| (self.value(value).ty, value.span));
        for (ty, span) in [(ty, declaration.span)].into_iter().chain(value) {
            if self.holds_values(&ty) {
                self.error(
                    span,
                    "a constant cannot be a `Value`; use `let`, or a function that returns it",
                );
            } else {
                self.check_type(&ty, &ValueType::Native, span);
            }
        }
    }

    /// A `let` or a `var`.
    pub(super) fn variable(&mut self, declaration: &'a Declaration) -> FlowValue {
        let declared = self.type_of(declaration).ty;
        let Some(expr) = &declaration.value else { return self.zero_value(declared) };
        let value = self.value_as(expr, &declared);
        let variable =
            self.new_value(if declaration.ty.is_some() { declared } else { value.ty.clone() });
        self.flow(&value, &variable, expr.span);
        // A pointer shares the nodes of its variable, so that what is stored through it arrives.
        if matches!(value.ty, ValueType::Pointer(_)) { value } else { variable }
    }

    /// Rejects a store to a number that Rust passed. naga would advise a `var`, but what is stored to
    /// that would not reach Rust either.
    pub(super) fn reject_store_to_argument(&mut self, target: &Expr) {
        let Some(name) = target.root_name() else { return };
        if self.local(name).is_some_and(|local| local.is_argument) {
            let message = format!(
                "`{}` is a number, which a kernel gets as a copy; to store a result, pass a list or \
                 a struct that holds it",
                self.text(name)
            );
            self.error(target.span, message);
        }
    }

    fn assign(&mut self, assignment: &'a Assignment, in_header: bool) {
        let Some(target) = &assignment.target else {
            self.assigned_value(assignment);
            return;
        };
        self.reject_store_to_argument(target);
        self.record_change(target, false);
        let (destination, assigned) = self.assigned_target(target);
        let span = assignment.span;
        if let Some(local) = target.root_name().and_then(|name| self.local(name))
            && matches!(local.value.ty, ValueType::Plain(_))
            && !local.is_mutable
        {
            let name = self.text(local.name);
            self.error(target.span, format!("`{name}` cannot change; hold it in a `var`"));
        }
        let mut needs_pointer = false;
        match destination {
            ExprValue::Place(number, node) => {
                let value = self.assigned_value(assignment);
                self.check_type(&value.ty, &ValueType::Native, span);
                self.store(assignment, number, node, target.span, in_header);
            }
            ExprValue::Member(number) => {
                needs_pointer =
                    self.assign_member(assignment, number, assigned.variant_steps.len());
            }
            ExprValue::Own(variable) => self.assign_variable(assignment, &variable),
            ExprValue::ReadOnly(..) if let Some(path) = destination.as_handle() => {
                self.assign_whole(assignment, path, target);
            }
            ExprValue::ReadOnly(_, what) => {
                let advice = match what {
                    "`is_some`" => {
                        "; where the `Option` is plain, store `Some(..)` or `None` to it"
                    }
                    "`tag`" => "; where the enum is plain, store a whole variant to it",
                    _ => "",
                };
                let message = format!(
                    "{what} cannot be assigned through a path: a kernel changes values, and not \
                     shape{advice}"
                );
                self.error(span, message);
            }
        }
        self.finish_assignment(span, assigned, needs_pointer, in_header);
    }

    /// An assignment to a variable of the kernel's own, or to a part of one.
    fn assign_variable(&mut self, assignment: &'a Assignment, variable: &FlowValue) {
        let span = assignment.span;
        let (Some(expr), "=") = (&assignment.value, self.text(assignment.operator)) else {
            let value = self.assigned_value(assignment);
            if self.check_type(&variable.ty, &ValueType::Native, span) {
                self.check_type(&value.ty, &ValueType::Native, span);
            }
            return;
        };
        let is_handle = matches!(variable.ty, ValueType::Handle(_));
        let word = match &expr.bare().kind {
            ExprKind::Name(name) | ExprKind::Call(name, _) => Some(name.word),
            _ => None,
        };
        let is_option = word.is_some_and(|word| {
            matches!(self.text(word), "Some" | "None")
                && !self.is_declared_in_source(word)
                && !self.names_handle(self.text(word))
        });
        let value = (!(is_handle && is_option)).then(|| self.value_as(expr, &variable.ty));
        match value {
            Some(value) if !(is_handle && self.holds_values(&value.ty)) => {
                self.flow(&value, variable, span)
            }
            _ => {
                let name = self.text(TextRange::new(span.start, assignment.operator.start)).trim();
                let message = format!(
                    "`=` makes `{name}` refer to other data, and this is a value; write \
                     `store({name}, ..)` to store it"
                );
                self.error(span, message);
            }
        }
    }

    pub(super) fn assigned_value(&mut self, assignment: &'a Assignment) -> FlowValue {
        assignment.value.as_ref().map_or_else(FlowValue::native, |value| self.value(value))
    }

    /// Rewrites an assignment to a number in the data. As in WGSL, the place, the load, the value and
    /// the store are evaluated once each, in that order:
    ///
    /// ```text
    /// path += x;      { let usm_place = path; let usm_value: f32 = load(usm_place) + (x);
    ///                   store(usm_place, usm_value); }
    /// in a header     store(usm_keep(path), load(usm_kept) + (x))
    /// ```
    fn store(
        &mut self,
        assignment: &Assignment,
        number: NumberType,
        node: FlowNode,
        target: TextRange,
        in_header: bool,
    ) {
        let span = assignment.span;
        let place = PathValue::place(number, node);
        self.require_feature(number, target);
        let store = self.add_operation(Action::Store(number), place, place.ty, target);
        // The text of the stored value, up to where the user's right-hand side goes.
        let mut value = match self.text(assignment.operator) {
            "=" => "(".into(),
            operator => {
                let load = self.add_operation(Action::Load(number), place, place.ty, target);
                let variable = if in_header { "usm_kept" } else { "usm_place" };
                // Both `+=` and `++` become `+`.
                let operator = &operator[..operator.len() - 1];
                format!("{} {operator} (", load.call(variable, &load.site()))
            }
        };
        if assignment.value.is_none() {
            if number.rows > 1 || number.scalar.is_float() || number.scalar == Scalar::Bool {
                let message =
                    format!("only an integer can be counted up or down, not a `{number}`");
                self.error(span, message);
            }
            value.push('1');
        }
        let edits = &mut self.out.edits;
        if in_header {
            edits.before(span, format!("{}(usm_keep(", store.function()));
            edits.replace(assignment.operator, span, format!("), {value}"));
            edits.after(span, format!("), {})", store.site()));
        } else {
            let ty = place.ty.wgsl();
            edits.before(span, "{ let usm_place = ");
            edits.replace(assignment.operator, span, format!("; let usm_value: {ty} = {value}"));
            edits.after(
                span,
                format!("); {}; }}", store.call("usm_place, usm_value", &store.site())),
            );
        }
    }
}
