//! Names, operators, calls and constructors. Paths and built-ins have files of their own.

use super::analyzer::Analyzer;
use super::state::{FunctionSignature, NodeKey, ResolvedItem};
use super::value::{ExprValue, FlowValue, PassedValue, ValueType};
use crate::compiler::graph::{Action, CallEdge, CallLink};
use crate::compiler::syntax::{Expr, ExprKind, Name, TextRange};
use crate::compiler::types::PathType;

impl<'a> Analyzer<'a> {
    /// Analyzes an expression that is read, and must hold no handle.
    pub(super) fn native_value(&mut self, expr: &'a Expr) {
        let value = self.value(expr);
        if self.holds_handles(&value.ty) {
            let found = self.describe(&value.ty);
            let message = format!(
                "{found} refers to data and is not a value; go on to a number in it, or to a list's \
                 `.len`"
            );
            self.error(expr.span, message);
        } else if self.holds_values(&self.as_declared(&value.ty)) {
            let found = self.describe(&value.ty);
            self.error(
                expr.span,
                format!("{found} cannot be used whole here; go on to a number in it"),
            );
        }
    }

    pub(super) fn native_values(&mut self, exprs: &'a [Expr]) {
        for expr in exprs {
            self.native_value(expr);
        }
    }

    /// Analyzes an expression that is read.
    pub(super) fn value(&mut self, expr: &'a Expr) -> FlowValue {
        let value = self.expression(expr);
        self.load(value, expr.span)
    }

    /// Analyzes arguments, each as the type that is `expected` for it, where there is one.
    fn passed_values(
        &mut self,
        exprs: &'a [Expr],
        expected: impl Iterator<Item = ValueType>,
    ) -> Vec<PassedValue> {
        let expected = expected.chain(std::iter::repeat(ValueType::Unknown));
        let pass = |(expr, ty): (&'a Expr, _)| PassedValue {
            value: self.value_as(expr, &ty),
            span: expr.span,
        };
        exprs.iter().zip(expected).map(pass).collect()
    }

    /// Analyzes an expression without reading it, so a path to a number gives its place.
    pub(super) fn expression(&mut self, expr: &'a Expr) -> ExprValue {
        ExprValue::Own(match &expr.kind {
            ExprKind::Literal(_) => FlowValue::native(),
            ExprKind::Name(name) => self.named(name),
            ExprKind::Call(name, arguments) => self.call(name, arguments, expr.span),
            ExprKind::Paren(inner) => return self.expression(inner),
            ExprKind::Member(base, member) => {
                return self
                    .note_list_path(expr, |analyzer| analyzer.member(base, *member, expr.span));
            }
            ExprKind::Index(base, index) => {
                return self
                    .note_list_path(expr, |analyzer| analyzer.index(base, index, expr.span));
            }
            ExprKind::Unary(operator, operand) => {
                self.unary(self.text(*operator), operand, expr.span)
            }
            ExprKind::Binary(operands, operators) => {
                for (n, operand) in operands.iter().enumerate() {
                    match self.compared_tag(operands, operators, n) {
                        Some(tag) => self.fuse_tag_test(tag, operand),
                        None => self.native_value(operand),
                    }
                }
                if self.target.is_browser() {
                    self.parenthesize(operands, operators);
                }
                FlowValue::native()
            }
        })
    }

    /// The tag that operand `n` names, if it ends a whole comparison `path.tag == Enum_Variant` or `!=`.
    /// The operands before it must have been analyzed.
    fn compared_tag(&self, operands: &[Expr], operators: &[TextRange], n: usize) -> Option<u32> {
        let left = n.checked_sub(1)?;
        let ExprKind::Name(name) = &operands[n].kind else { return None };
        let tag = (*self.out.types.constants.get(self.text(name.word))?)?.tag;
        let op = self.out.ops.last()?;
        // Any other operator on either side could bind more tightly than the comparison.
        let mut neighbours = operators[..left].last().into_iter().chain(operators.get(n));
        let is_test = op.action == Action::Tag
            && op.span == operands[left].span
            && matches!(self.text(operators[left]), "==" | "!=")
            && neighbours.all(|operator| matches!(self.text(*operator), "&&" | "||"))
            && self.local(name.word).is_none()
            && self.item_named(name.word).is_none();
        is_test.then_some(tag)
    }

    /// Turns `path.tag == Enum_Variant` into `has_tag(path) == true`. That is the code which checks a
    /// step into the variant, so a driver can drop the checks that the test has made needless.
    fn fuse_tag_test(&mut self, tag: u32, constant: &Expr) {
        if let Some(op) = self.out.ops.last_mut()
            && let ExprKind::Name(name) = &constant.kind
        {
            op.action = Action::HasTag(tag);
            self.out.edits.replace(name.word, name.word, "true");
        }
    }

    /// A name that is used as a value: a local, an item, or the tag of a variant.
    fn named(&mut self, name: &'a Name) -> FlowValue {
        let word = self.text(name.word);
        if self.reject_reserved(name.word) {
            return FlowValue::unknown();
        }
        if let Some(local) = self.local(name.word) {
            let value = local.value.clone();
            self.rename_if_needed(name.word);
            self.check_use_in_continuing(name.word);
            return value;
        }
        if let Some(item) = self.item_named(name.word) {
            self.rename_if_needed(name.word);
            return match self.resolve_item(item) {
                ResolvedItem::Value(value) => value,
                _ => FlowValue::native(),
            };
        }
        match self.out.types.constants.get(word) {
            Some(Some(constant)) => {
                self.out.edits.replace(name.word, name.word, format!("{}u", constant.tag));
            }
            Some(None) => return self.ambiguous_variant(name.word),
            None if self.names_handle(word) => {
                return self.error(name.word, format!("`{word}` is a type, not a value"));
            }
            None if matches!(word, "true" | "false") => {}
            None if word == "None" => return self.unknown_option(name.span),
            None => return FlowValue::unknown(),
        }
        FlowValue::native()
    }

    pub(super) fn ambiguous_variant(&mut self, word: TextRange) -> FlowValue {
        self.error(word, format!("`{}` names variants of two enums; rename one", self.text(word)))
    }

    fn unary(&mut self, operator: &str, operand: &'a Expr, span: TextRange) -> FlowValue {
        match operator {
            "&" => {
                self.reject_store_to_argument(operand);
                self.record_change(operand, true);
                let (pointee, target) = self.assigned_target(operand);
                match pointee {
                    _ if !target.variant_steps.is_empty() => {
                        self.error(span, "nothing can point into a variant; copy the part into a `var`")
                    }
                    ExprValue::Own(value) => FlowValue { ty: value.ty.within(ValueType::Pointer), ..value },
                    ExprValue::Member(number) if !self.plain().is_encoded(number) => FlowValue::native(),
                    ExprValue::Member(number) => {
                        self.error(span, format!("nothing can point at a `{number}`; copy it into a `var`"))
                    }
                    _ => self.error(
                        span,
                        "only an atomic built-in takes a pointer to a path; pass the handle itself, \
                         and read a list's length with `.len`",
                    ),
                }
            }
            "*" => match self.value(operand) {
                FlowValue { ty: ValueType::Pointer(pointee), node } => {
                    FlowValue { ty: (*pointee).clone(), node }
                }
                value if matches!(value.ty, ValueType::Native | ValueType::Unknown) => value,
                value => self.error(span, format!("{} is not a pointer", self.describe(&value.ty))),
            },
            _ => {
                self.native_value(operand);
                FlowValue::native()
            }
        }
    }

    /// A call of a function or a built-in, or the constructor of a type.
    fn call(&mut self, name: &'a Name, arguments: &'a [Expr], span: TextRange) -> FlowValue {
        let word = self.text(name.word);
        let item = self.item_named(name.word);
        if let Some(item) = item
            && let ResolvedItem::Function(signature) = self.resolve_item(item)
        {
            self.rename_if_needed(name.word);
            let expected = signature.parameters.iter().map(|it| it.declared.ty.clone());
            let values = self.passed_values(arguments, expected);
            return self.call_function(item, &signature, &values, span);
        }
        let is_own = item.is_some() || self.local(name.word).is_some();
        if !is_own
            && let Some(result) = self
                .constructor_call(name, arguments, span)
                .or_else(|| self.builtin(name, arguments, span))
        {
            return result;
        }
        let first_edit = self.out.edits.len();
        let ty = self.declared_type(name).or_unknown().ty;
        let plain = match ty {
            ValueType::Plain(id) => Some(id),
            ValueType::Handle(handle) if !arguments.is_empty() => {
                self.out.types.plain_type(PathType::Handle(handle)).ok()
            }
            _ => None,
        };
        if let Some(id) = plain {
            self.out.edits.cancel(name.span, first_edit..self.out.edits.len());
            self.construct_record(id, arguments, span);
            return FlowValue::of_plain(id);
        }
        if let ("array", [], [first, rest @ ..], false) =
            (word, &name.template[..], arguments, is_own)
        {
            let first = PassedValue { value: self.value(first), span: first.span };
            let element = first.value.ty.clone();
            let mut values = self.passed_values(rest, std::iter::repeat(element.clone()));
            values.insert(0, first);
            return self.construct_from(element.within(ValueType::Array), &values, span);
        }
        if ty == ValueType::Native {
            self.native_values(arguments);
            return FlowValue::native();
        }
        self.construct(ty, arguments, span)
    }

    /// The type of each argument of the constructor of an array or a struct.
    fn part_types(&self, ty: &ValueType, count: usize) -> Vec<ValueType> {
        match ty {
            ValueType::Struct(item) => {
                self.struct_members(*item).iter().map(|member| member.value.ty.clone()).collect()
            }
            ValueType::Array(element) => vec![(**element).clone(); count],
            _ => Vec::new(),
        }
    }

    /// Builds an array or a struct of the source from these arguments.
    pub(super) fn construct(
        &mut self,
        ty: ValueType,
        arguments: &'a [Expr],
        span: TextRange,
    ) -> FlowValue {
        let values =
            self.passed_values(arguments, self.part_types(&ty, arguments.len()).into_iter());
        self.construct_from(ty, &values, span)
    }

    fn construct_from(
        &mut self,
        ty: ValueType,
        values: &[PassedValue],
        span: TextRange,
    ) -> FlowValue {
        if values.is_empty() {
            return self.zero_value(ty);
        }
        let made = self.new_value(ty);
        let parts = match &made.ty {
            ValueType::Struct(item) => {
                self.struct_members(*item).iter().map(|member| member.of(made.node)).collect()
            }
            ValueType::Array(element) => {
                vec![FlowValue { ty: (**element).clone(), node: made.node }; values.len()]
            }
            ValueType::Native | ValueType::Unknown => vec![made.clone(); values.len()],
            ty => {
                let ty = self.describe(ty);
                return self.error(
                    span,
                    format!("a kernel cannot make a {ty}: handles come from its arguments"),
                );
            }
        };
        for (passed, part) in values.iter().zip(parts) {
            self.flow(&passed.value, &part, passed.span);
        }
        made
    }

    /// Checks a call of a function of the source, and links the caller's nodes with the function's.
    pub(super) fn call_function(
        &mut self,
        function: usize,
        signature: &FunctionSignature,
        values: &[PassedValue],
        span: TextRange,
    ) -> FlowValue {
        let wanted = signature.parameters.len();
        let given = values.len();
        if wanted != given {
            let name = self.text(self.items[function].name.unwrap_or_default());
            return self.error(span, format!("`{name}` takes {wanted} arguments, not {given}"));
        }
        let result = self.new_value(signature.result.ty.clone());
        let mut links = Vec::new();
        links.extend(self.links(&result, signature.result.node.index, false));
        for (PassedValue { value, span }, parameter) in values.iter().zip(&signature.parameters) {
            if self.check_type(&value.ty, &parameter.declared.ty, *span) {
                links.extend(self.links(value, parameter.node.index, true));
                // What the function stores through a pointer comes back to the caller.
                if matches!(value.ty, ValueType::Pointer(_)) {
                    links.extend(self.links(value, parameter.node.index, false));
                }
            }
        }
        for link in links.iter().filter(|link| link.inward) {
            self.note_copy(link.outer, NodeKey { graph: function, index: link.inner });
        }
        self.graph().calls.push(CallEdge { function, links, span });
        result
    }

    /// One link for each handle in the caller's `value`, to the callee's nodes from `inner` on.
    fn links(
        &self,
        value: &FlowValue,
        inner: usize,
        inward: bool,
    ) -> impl Iterator<Item = CallLink> {
        (0..self.node_count(&value.ty)).map(move |n| CallLink {
            outer: value.node.plus(n),
            inner: inner + n,
            inward,
        })
    }
}
