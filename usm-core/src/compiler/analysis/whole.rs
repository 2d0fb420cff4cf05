//! Loads and stores of whole values, and the conversion of an expression to a `Value<P>`.
//!
//! ```text
//! out[j] = particles[i];         store_value(index(out, j), load_value(index(particles, i)));
//! ```
//!
//! The type of a handle does not always say what its value is: a `Vec<u32>` may be a `[u32; 8]`. So the Rust
//! type at the end of each path is noted, and passed on as the handle is. That is only a guess for a
//! variable or a parameter that holds several handles in turn, so `solve` checks each that can arrive.

use super::analyzer::Analyzer;
use super::builtin::SITE;
use super::flow::AddedOperation;
use super::path::INDEX;
use super::value::{ExprValue, FlowValue, PathValue, ValueType};
use crate::compiler::fault::FaultCause;
use crate::compiler::graph::Action;
use crate::compiler::plain::{MaybePlain, PlainId, PlainType, PlainTypes};
use crate::compiler::syntax::{Assignment, Expr, Name, TextRange};
use crate::compiler::types::{HandleShape, PathType};
use crate::schema::{NumberType, Scalar};

impl<'a> Analyzer<'a> {
    pub(super) fn plain(&self) -> &PlainTypes {
        &self.out.types.plain
    }

    /// What a copy of the path is.
    pub(super) fn plain_at(&mut self, path: PathValue) -> MaybePlain {
        match self.rust_type(path.node) {
            Some(ty) if self.out.types.path_type(ty) == path.ty => self.out.types.plain.of(ty),
            _ => self.out.types.plain_type(path.ty),
        }
    }

    /// Reports that a `ty` cannot be copied or stored whole, for the reason `why`.
    pub(super) fn not_plain(&mut self, ty: PathType, why: &str, span: TextRange) -> FlowValue {
        let message = format!(
            "`{}` is not plain, since it {why}, and a store changes values, not shape; copy or store \
             its plain parts one by one",
            self.out.types.spelling(ty)
        );
        self.error(span, message)
    }

    /// As [`Self::plain_at`], with the error reported at `span`.
    pub(super) fn require_plain(&mut self, path: PathValue, span: TextRange) -> Option<PlainId> {
        self.plain_at(path).inspect_err(|why| drop(self.not_plain(path.ty, why, span))).ok()
    }

    /// Adds the operation that loads the value `id` from a path, or with `stores`, that stores one there.
    pub(super) fn move_whole(
        &mut self,
        path: PathValue,
        id: PlainId,
        stores: bool,
        span: TextRange,
    ) -> AddedOperation {
        self.values.are_used |= !matches!(self.plain()[id], PlainType::Number(_));
        self.out.stores_variants |= stores && self.plain().has_variants(id);
        let needs_words = |number: NumberType| {
            self.plain().is_opaque(number) || matches!(number.scalar, Scalar::Usize | Scalar::Isize)
        };
        let action = match (self.plain()[id].clone(), stores) {
            (PlainType::Array(element, len), _) => {
                return self.move_array(path, [id, element], len, stores, span);
            }
            (PlainType::Number(number), true) if !needs_words(number) => Action::Store(number),
            (PlainType::Number(number), false) if !needs_words(number) => Action::Load(number),
            (_, true) => Action::StoreValue(id),
            (_, false) => Action::LoadValue(id),
        };
        self.add_operation(action, path, path.ty, span)
    }

    /// The handle of an array is a list like any other, so its elements are moved one by one.
    fn move_array(
        &mut self,
        list: PathValue,
        [array, element]: [PlainId; 2],
        len: u32,
        stores: bool,
        span: TextRange,
    ) -> AddedOperation {
        self.add_operation(Action::RequireArray(len), list, list.ty, span);
        let element_type = self.out.types.element_of(list.ty);
        let index = self.add_operation(INDEX, list, element_type, span);
        let each = self.move_whole(index.result, element, stores, span);
        let place = index.call("h, k", SITE);
        let (handle, ty) = (list.ty.wgsl(), self.plain().wgsl(array));
        let (header, start, each, end) = if stores {
            let each = each.call(&format!("{place}, value[k]"), SITE);
            (format!("(h: {handle}, value: {ty}, site: u32)"), String::new(), each, "")
        } else {
            let each = format!("value[k] = {}", each.call(&place, SITE));
            let header = format!("(h: {handle}, site: u32) -> {ty}");
            (header, format!("var value: {ty};"), each, "return value;")
        };
        let code = FaultCause::Length.code();
        let rounds = if self.plain().is_empty(array) { 0 } else { len };
        let text = format!(
            "{header} {{
    {start}
    if usm_check(!h.ok | (h.len == {len}u), {code}, {len}u, h.len) {{
        for (var k = 0u; k < {rounds}u; k++) {{ {each}; }}
    }}
    {end}
}}"
        );
        self.out.has_loops = true;
        self.add_composite(text, list, list, span)
    }

    /// Whether a path of this type can be copied as the value `id`.
    pub(super) fn can_hold(&self, ty: PathType, id: PlainId) -> bool {
        let PathType::Handle(handle) = ty else {
            return matches!(self.plain()[id], PlainType::Number(own) if ty == PathType::Number(own));
        };
        match (self.out.types.shape(handle), &self.plain()[id]) {
            _ if self.plain().has_blanks(id) => false,
            (HandleShape::List(element), &PlainType::Array(own, _)) => self.can_hold(element, own),
            (HandleShape::Option(value), PlainType::Record(record)) => {
                record.spelling.starts_with("Option<") && self.can_hold(value, record.fields[0].ty)
            }
            (HandleShape::Record(..), PlainType::Record(record)) => {
                record.spelling == self.out.types.handles[handle].spelling
            }
            _ => false,
        }
    }

    /// Wraps the handle at `span` in a load of its value.
    pub(super) fn load_whole(&mut self, path: PathValue, id: PlainId, span: TextRange) {
        let op = self.move_whole(path, id, false, span);
        self.wrap_in_call(op, span);
    }

    /// Analyzes an expression that is read where an `expected` is declared, and converts it if it can.
    pub(super) fn value_as(&mut self, expr: &'a Expr, expected: &ValueType) -> FlowValue {
        match expected {
            &ValueType::Plain(id) => {
                self.convert(expr, id);
                FlowValue::of_plain(id)
            }
            ValueType::Array(_)
                if self.holds_values(expected)
                    && let Some(elements) = self.elements_of_array(expr) =>
            {
                self.construct(expected.clone(), elements, expr.span)
            }
            _ => self.value(expr),
        }
    }

    /// Analyzes an expression, and makes it give the value `id`. Returns whether it was a handle that some
    /// variable holds.
    pub(super) fn convert(&mut self, expr: &'a Expr, id: PlainId) -> bool {
        if self.construct_as(expr, id) {
            return false;
        }
        let found = self.expression(expr);
        let is_variable = matches!(found, ExprValue::Own(_)) && expr.root_name().is_some();
        let value = self.load(found, expr.span);
        match value.ty {
            ValueType::Unknown => {}
            ValueType::Plain(own) if own == id => {}
            ValueType::Handle(handle) if self.can_hold(PathType::Handle(handle), id) => {
                self.load_as(PathValue::handle(handle, value.node), id, expr.span);
                return is_variable;
            }
            _ if self.as_declared(&value.ty) == self.given_type(id) => self.encode(id, expr.span),
            _ => {
                let is_record = |it| matches!(self.out.types.shape(it), HandleShape::Record(..));
                let advice = match value.ty {
                    ValueType::Handle(it) if is_record(it) && self.plain().has_blanks(id) => {
                        "; a new element has empty lists, so put `without_lists(..)` around this"
                            .into()
                    }
                    _ => self.how_to_make(id),
                };
                let [expected, found] =
                    [&ValueType::Plain(id), &value.ty].map(|ty| self.describe(ty));
                self.error(expr.span, format!("expected {expected}, found {found}{advice}"));
            }
        }
        false
    }

    fn load_as(&mut self, path: PathValue, id: PlainId, span: TextRange) {
        if self.rust_type(path.node).is_some() {
            let Some(own) = self.require_plain(path, span) else { return };
            if own != id {
                let [expected, found] = [id, own].map(|id| self.plain().name(id));
                self.error(span, format!("expected `{expected}`, found `{found}`"));
            }
        }
        self.load_whole(path, id, span);
    }

    /// Passes the numbers at `span` through their encoder, whose parameter also has naga check their type.
    fn encode(&mut self, id: PlainId, span: TextRange) {
        let Some(number) = self.plain().element_number(id) else { return };
        self.require_feature(number, span);
        // The initializer of a global can call no function.
        if self.plain().is_encoded(number) || self.current_graph != self.module_graph() {
            self.out.edits.before(span, format!("{}(", PlainTypes::encoder(id)));
            self.out.edits.after(span, ")");
        }
    }

    /// Analyzes the right side of a whole store.
    pub(super) fn stored_value(&mut self, expr: &'a Expr, id: PlainId) {
        let Some(name) = self.convert(expr, id).then(|| expr.root_name()).flatten() else { return };
        let declared = match self.local(name) {
            Some(local) => local.name,
            None => self.item_named(name).and_then(|item| self.items[item].name).unwrap_or(name),
        };
        let message = format!(
            "`{0}` refers to data, which may have changed since `{0}` was declared at line {1}; put \
             `copy(..)` around its value there or declare it a `Value<..>`, or use `swap`. `copy({2})` gives \
             what it refers to now",
            self.text(name),
            self.files.line_at(declared).number,
            self.text(expr.span),
        );
        self.error(expr.span, message);
    }

    /// Rewrites `path = value` as a call.
    pub(super) fn assign_whole(
        &mut self,
        assignment: &'a Assignment,
        to: PathValue,
        target: &Expr,
    ) {
        let span = assignment.span;
        let id = self.require_plain(to, span);
        let (Some(id), Some(value), "=") = (id, &assignment.value, self.text(assignment.operator))
        else {
            if id.is_some() {
                self.error(span, "only `=` stores a whole value; go on to a number in it");
            }
            return;
        };
        self.stored_value(value, id);
        let store = self.move_whole(to, id, true, target.span);
        self.out.edits.replace(assignment.operator, span, ",");
        self.wrap_in_call(store, span);
    }

    /// The built-in `store(handle, value)`.
    pub(super) fn store_call(
        &mut self,
        name: &Name,
        arguments: &'a [Expr],
        span: TextRange,
    ) -> FlowValue {
        let [target, value] = arguments else {
            return self.error(span, "`store` takes a handle and a value");
        };
        let store = match self.expression(target) {
            ExprValue::Place(number, node) => {
                let place = PathValue::place(number, node);
                self.require_feature(number, target.span);
                self.native_value(value);
                self.add_operation(Action::Store(number), place, place.ty, target.span)
            }
            found if let Some(to) = found.as_handle() => {
                let Some(id) = self.require_plain(to, target.span) else {
                    return FlowValue::unknown();
                };
                self.stored_value(value, id);
                self.move_whole(to, id, true, target.span)
            }
            ExprValue::Own(FlowValue { ty: ValueType::Unknown, .. }) => {
                return FlowValue::unknown();
            }
            _ => {
                return self
                    .error(target.span, "`store` takes a handle or a path; write `=` for this");
            }
        };
        self.redirect_call(store, name, arguments, span);
        FlowValue::native()
    }

    /// The built-in `copy(path)`.
    pub(super) fn copy_call(&mut self, arguments: &'a [Expr], span: TextRange) -> FlowValue {
        let [argument] = arguments else {
            return self.error(span, "`copy` takes a handle or a path");
        };
        self.replace_brackets(span, arguments, "(", ")");
        self.copied(argument)
    }

    /// Analyzes an expression, and loads its value if it is a handle. Anything else is a copy already.
    pub(super) fn copied(&mut self, argument: &'a Expr) -> FlowValue {
        let value = self.value(argument);
        match value.ty {
            ValueType::Handle(handle) => {
                let path = PathValue::handle(handle, value.node);
                let Some(id) = self.require_plain(path, argument.span) else {
                    return FlowValue::unknown();
                };
                self.load_whole(path, id, argument.span);
                FlowValue::of_plain(id)
            }
            ref ty if self.holds_handles(ty) => {
                let message = format!("`copy` takes one handle, not {}", self.describe(ty));
                self.error(argument.span, message)
            }
            _ => value,
        }
    }
}
