//! The built-in functions that take handles or paths. naga sees to WGSL's others.
//!
//! # Adding a built-in
//!
//! 1. Give it an arm in [`Analyzer::builtin`], with its number of arguments and the words for a wrong
//!    call, and one in [`Analyzer::builtin_on_handle`], with the handle that it takes. A declaration in
//!    the source hides it, so a new name breaks no kernel.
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

/// The atomic built-ins that apply to an `f32`, as well as to a `u32` and an `i32`.
const FLOAT_ATOMICS: [&str; 5] =
    ["atomicLoad", "atomicStore", "atomicExchange", "atomicAdd", "atomicSub"];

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
            _ => return None,
        };
        if arguments.len() != count {
            return Some(self.error(span, format!("`{word}` takes {usage}")));
        }
        let first = self.value(&arguments[0]);
        if first.ty == ValueType::Unknown {
            return Some(first);
        }
        let Some(op) = self.builtin_on_handle(word, &first, &arguments[1..], span) else {
            let message = format!("`{word}` takes {usage}, not {}", self.describe(&first.ty));
            return Some(self.error(arguments[0].span, message));
        };
        self.redirect_call(op, name, arguments, span);
        Some(op.result.when_read())
    }

    /// Adds the operation for the built-in `word`. Gives `None` if `first` is not what that takes.
    fn builtin_on_handle(
        &mut self,
        word: &str,
        first: &FlowValue,
        rest: &'a [Expr],
        span: TextRange,
    ) -> Option<AddedOperation> {
        let ValueType::Handle(handle) = first.ty else { return None };
        let first = PathValue::handle(handle, first.node);
        Some(match (word, self.out.types.shape(handle)) {
            ("slice", HandleShape::List(_)) => self.slice(first, rest, span),
            ("value_or", HandleShape::Option(value)) => self.value_or(first, value, &rest[0], span),
            ("find", HandleShape::Record(_, map)) if map.kind == RecordKind::Map => {
                self.find(first, map, &rest[0], span)
            }
            _ => return None,
        })
    }

    /// Makes the call at `span` go to an operation's function, with the site as one more argument.
    fn redirect_call(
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
            ty if !self.holds_handles(ty) => value,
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
        if !(is(Scalar::U32) || is(Scalar::I32) || is(Scalar::F32) && FLOAT_ATOMICS.contains(&word))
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
    ) -> AddedOperation {
        let is_some = self.add_operation(Action::IsSome, option, U32, span);
        let unwrap = self.add_operation(field_step(0), option, value_type, span);
        // If the result is a handle, it may be either of the two.
        let result = PathValue { ty: value_type, node: self.add_nodes(1) };
        let given = self.value(otherwise);
        self.flow(&unwrap.result.when_read(), &result.when_read(), span);
        self.flow(&given, &result.when_read(), otherwise.span);

        let is_some = is_some.call("h", SITE);
        let value = self.read_text(unwrap.result, &unwrap.call("h", SITE), SITE, span);
        let ty = value_type.wgsl();
        let text = format!(
            "(h: {}, otherwise: {ty}, site: u32) -> {ty} {{
    if {is_some} {{ return {value}; }}
    return otherwise;
}}",
            option.ty.wgsl()
        );
        self.add_composite(text, option, result, span)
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
