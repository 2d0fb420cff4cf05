//! The built-in functions that take handles or paths. naga sees to WGSL's others.
//!
//! # Adding a built-in
//!
//! 1. Give it an arm in [`Analyzer::builtin`], with its number of arguments and the words for a wrong
//!    call, and one in [`Analyzer::builtin_on_handle`], with the handle that it takes. One that gives no
//!    value goes in [`Analyzer::call_statement`]. A declaration in the source hides it, and so must a Rust
//!    type, so that a new name breaks no kernel. List it in [`BUILT_INS`].
//! 2. Write a method that analyzes the other arguments and adds the operation to which the call goes.
//!    - Most can be written in WGSL on top of the operations that exist. Add those with
//!      [`Analyzer::add_operation`] and [`Analyzer::read_text`], and then their caller with
//!      [`Analyzer::add_composite`]. [`Analyzer::value_or`] is a short example, and
//!      [`find`](super::find) a long one. If the text loops, set `has_loops`. A number that a composite
//!      gives cannot be assigned to, and a kernel that has a composite has no pre-pass.
//!    - One that needs a new kind of access to memory needs a new [`Action`], and its code in `emit`.
//! 3. If its text uses one of WGSL's built-ins, see that [`names`](super::names) lists that as needed.
//! 4. Describe it in `docs/kernels.md`, and test it in `tests/kernels`.
//!
//! ```text
//! value_or(node.limit, 0)     $9$($5$(node, 5u), 0, 9u)
//!
//! fn $9$(h: usm_T3, otherwise: i32, site: u32) -> i32 {
//!     if $6$(h, site) { return $8$($7$(h, site), site); }        6: is_some, 7: value, 8: load
//!     return otherwise;
//! }
//! ```

use super::analyzer::Analyzer;
use super::flow::AddedOperation;
use super::names::ATOMICS;
use super::path::{RANGE, field_step};
use super::value::{ExprValue, FlowValue, PathValue, U32, ValueType};
use crate::compiler::graph::Action;
use crate::compiler::syntax::{Expr, ExprKind, Name, TextRange};
use crate::compiler::types::{HandleShape, PathType};
use crate::schema::{NumberType, RecordKind, Scalar};

/// The built-ins at which a thread waits for others.
const BARRIERS: [&str; 5] = [
    "workgroupBarrier",
    "storageBarrier",
    "textureBarrier",
    "subgroupBarrier",
    "workgroupUniformLoad",
];

/// The atomic built-ins that do not apply to an `f32`.
const BITWISE_ATOMICS: [&str; 3] = ["atomicAnd", "atomicOr", "atomicXor"];

/// The names that usm adds to WGSL, to suggest for one that is misspelt.
#[rustfmt::skip]
pub(in crate::compiler) const BUILT_INS: [&str; 18] = [
    "slice", "find", "value_or", "Value", "copy", "store", "swap", "Some", "None", "assert", "print",
    "is_nan", "is_finite", "push", "remove", "clear", "without_lists", "contains",
];

/// The last parameter of a composite. It passes that on, so a fault inside it is reported at its call.
pub(super) const SITE: &str = "site";

impl<'a> Analyzer<'a> {
    /// Analyzes a call of one of these built-ins. Gives `None` for any other call.
    pub(super) fn builtin(
        &mut self,
        name: &'a Name,
        arguments: &'a [Expr],
        span: TextRange,
    ) -> Option<FlowValue> {
        let word = self.text(name.word);
        if BARRIERS.contains(&word) {
            self.record_barrier();
        }
        if let ("workgroupUniformLoad", [pointer]) = (word, arguments) {
            return Some(self.workgroup_uniform_load(pointer));
        }
        if let Some(atomic) = ATOMICS.into_iter().find(|atomic| *atomic == word) {
            return self.atomic(atomic, name, arguments, span);
        }
        let (count, usage) = match word {
            "slice" => (4, "a list, a start, a length and a step"),
            "find" => (2, "a `Map` and a key"),
            "value_or" => (2, "an `Option` and a value"),
            _ if self.names_handle(word) || !name.template.is_empty() => return None,
            "contains" => (2, "a `Set` or a `Map`, and a key"),
            "copy" => return Some(self.copy_call(arguments, span)),
            "Some" => return Some(self.some_call(arguments, span)),
            "None" => return Some(self.unknown_option(span)),
            "is_nan" | "is_finite" => return Some(self.classify(word, arguments, span)),
            "without_lists" => return Some(self.without_lists(arguments, span)),
            "store" | "swap" | "assert" | "print" | "push" | "remove" | "clear" => {
                return Some(
                    self.error(span, format!("`{word}` gives no value; make it a statement")),
                );
            }
            _ => return None,
        };
        if arguments.len() != count {
            return Some(self.error(span, format!("`{word}` takes {usage}")));
        }
        let first = self.value(&arguments[0]);
        if first.ty == ValueType::Unknown {
            return Some(first);
        }
        let added = match first.ty {
            ValueType::Plain(id) if word == "value_or" => {
                self.value_or_of_value(id, &arguments[1], span)
            }
            _ => self.builtin_on_handle(word, &first, &arguments[1..], span),
        };
        let Some((op, result)) = added else {
            let message = format!("`{word}` takes {usage}, not {}", self.describe(&first.ty));
            return Some(self.error(arguments[0].span, message));
        };
        self.redirect_call(op, name, arguments, span);
        Some(result)
    }

    /// Analyzes a call that stands as a statement. One that is `in_header` of a `for` cannot become a block.
    pub(super) fn call_statement(&mut self, call: &'a Expr, in_header: bool) {
        let ExprKind::Call(name, arguments) = &call.kind else { return };
        let word = self.text(name.word);
        let is_hidden = self.is_declared_in_source(name.word) || self.names_handle(word);
        match word {
            _ if is_hidden || !name.template.is_empty() => drop(self.value(call)),
            "swap" | "assert" | "print" if in_header => {
                let message =
                    format!("the header of a `for` cannot `{word}`; move this to the body");
                self.error(call.span, message);
            }
            "copy" | "is_nan" | "is_finite" | "without_lists" | "contains" => {
                self.error(
                    call.span,
                    format!("`{word}` changes nothing, so its result must be used"),
                );
            }
            "store" => drop(self.store_call(name, arguments, call.span)),
            "push" | "remove" | "clear" => self.list_edit(name, arguments, call.span),
            "swap" => self.swap(arguments, call.span),
            "assert" => self.assert(arguments, call.span),
            "print" => self.print(arguments, call.span),
            _ => drop(self.value(call)),
        }
    }

    /// Adds the operation for the built-in `word`, and gives it with its result. Gives `None` if `first` is not what that takes.
    fn builtin_on_handle(
        &mut self,
        word: &str,
        first: &FlowValue,
        rest: &'a [Expr],
        span: TextRange,
    ) -> Option<(AddedOperation, FlowValue)> {
        let ValueType::Handle(handle) = first.ty else { return None };
        let first = PathValue::handle(handle, first.node);
        let op = match (word, self.out.types.shape(handle)) {
            ("slice", HandleShape::List(_)) => self.slice(first, rest, span),
            ("value_or", HandleShape::Option(value)) => {
                return Some(self.value_or(first, value, &rest[0], span));
            }
            ("find", HandleShape::Record(_, map))
                if map.kind == RecordKind::Map && map.fields.len() > 1 =>
            {
                self.find(first, map, &rest[0], span)
            }
            ("contains", HandleShape::Record(_, map)) if map.kind == RecordKind::Map => {
                self.contains(first, map, &rest[0], span)
            }
            _ => return None,
        };
        Some((op, op.result.when_read()))
    }

    /// Makes the call at `span` go to an operation's function, with the site as one more argument.
    pub(super) fn redirect_call(
        &mut self,
        op: AddedOperation,
        name: &Name,
        arguments: &[Expr],
        span: TextRange,
    ) {
        self.reject_template(name);
        self.out.edits.replace(name.span, span, op.function());
        self.out.edits.after(arguments[arguments.len() - 1].span, format!(", {}", op.site()));
    }

    /// WGSL's own function, but it may load handles.
    fn workgroup_uniform_load(&mut self, pointer: &'a Expr) -> FlowValue {
        let value = self.value(pointer);
        match &value.ty {
            ValueType::Pointer(pointee) => FlowValue { ty: (**pointee).clone(), ..value },
            ValueType::Native | ValueType::Unknown => value,
            _ => self.error(pointer.span, "`workgroupUniformLoad` takes a pointer: write `&`"),
        }
    }

    /// A call such as `atomicAdd(&node.hits, 1u)`. One on the kernel's own memory stays as it is.
    fn atomic(
        &mut self,
        word: &'static str,
        name: &'a Name,
        arguments: &'a [Expr],
        span: TextRange,
    ) -> Option<FlowValue> {
        let ExprKind::Unary(operator, target) = &arguments.first()?.bare().kind else {
            return None;
        };
        if self.text(*operator) != "&" {
            return None;
        }
        self.reject_store_to_argument(target);
        let place = self.expression(target);
        self.native_values(&arguments[1..]);
        let (number, node) = match place {
            ExprValue::Place(number, node) => (number, node),
            ExprValue::Own(value) if !self.holds_handles(&value.ty) => return Some(value),
            _ => return Some(self.error(target.span, format!("`{word}` needs an atomic number"))),
        };
        let is = |scalar: Scalar| number == NumberType::scalar(scalar);
        if !(is(Scalar::U32)
            || is(Scalar::I32)
            || is(Scalar::F32) && !BITWISE_ATOMICS.contains(&word))
        {
            return Some(self.error(span, format!("`{word}` does not apply to a `{number}`")));
        }
        let count = match word {
            "atomicLoad" => 1,
            "atomicCompareExchangeWeak" => 3,
            _ => 2,
        };
        if arguments.len() != count {
            return Some(self.error(span, format!("`{word}` takes {count} arguments")));
        }
        let place = PathValue::place(number, node);
        let op = self.add_operation(Action::Atomic(word, number), place, place.ty, target.span);
        self.out.edits.replace(*operator, span, "");
        self.redirect_call(op, name, arguments, span);
        Some(FlowValue::native())
    }

    /// Generated text that reads the `path` which `text` computes: `text` itself for a handle, and a
    /// load for a number. The load reports its faults at `site`.
    pub(super) fn read_text(
        &mut self,
        path: PathValue,
        text: &str,
        site: &str,
        span: TextRange,
    ) -> String {
        let PathType::Number(number) = path.ty else { return text.into() };
        self.require_feature(number, span);
        self.add_operation(Action::Load(number), path, path.ty, span).call(text, site)
    }

    /// `slice(list, start, len, step)`.
    fn slice(&mut self, list: PathValue, bounds: &'a [Expr], span: TextRange) -> AddedOperation {
        for bound in bounds {
            self.index_value(bound);
        }
        self.add_operation(RANGE, list, list.ty, span)
    }

    /// `value_or(option, otherwise)`.
    fn value_or(
        &mut self,
        option: PathValue,
        value_type: PathType,
        otherwise: &'a Expr,
        span: TextRange,
    ) -> (AddedOperation, FlowValue) {
        let is_some = self.add_operation(Action::IsSome, option, U32, span);
        let unwrap = self.add_operation(field_step(0), option, value_type, span);
        // If the result is a handle, it may be either of the two.
        let result = PathValue { ty: value_type, node: self.add_nodes(1) };
        let given = self.value(otherwise);
        let unwrapped = unwrap.call("h", SITE);
        let (value, ty, read) = match given.ty {
            ValueType::Plain(id) if self.can_hold(value_type, id) => {
                let load = self.move_whole(unwrap.result, id, false, span);
                (load.call(&unwrapped, SITE), self.plain().wgsl(id), given)
            }
            _ => {
                self.flow(&unwrap.result.when_read(), &result.when_read(), span);
                self.flow(&given, &result.when_read(), otherwise.span);
                let value = self.read_text(unwrap.result, &unwrapped, SITE, span);
                (value, value_type.wgsl(), result.when_read())
            }
        };
        let is_some = is_some.call("h", SITE);
        let text = format!(
            "(h: {}, otherwise: {ty}, site: u32) -> {ty} {{
    if {is_some} {{ return {value}; }}
    return otherwise;
}}",
            option.ty.wgsl()
        );
        (self.add_composite(text, option, result, span), read)
    }

    /// Adds the operation whose function has this `text`, from its parameters on. The solver does not
    /// look inside a composite, so `result` must be that of an operation which the text calls, or a node
    /// that those flow into.
    pub(super) fn add_composite(
        &mut self,
        text: String,
        from: PathValue,
        result: PathValue,
        span: TextRange,
    ) -> AddedOperation {
        let op = self.add_operation(Action::Composite(text), from, result.ty, span);
        AddedOperation { result, ..op }
    }
}
