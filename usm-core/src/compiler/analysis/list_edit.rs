//! The built-ins `push`, `remove` and `clear`, and `without_lists`, which makes an element for `push`.
//!
//! Which lists may be edited is known only once `solve` has found what each handle can point at.

use super::analyzer::Analyzer;
use super::construct::HOLDS_POINTER;
use super::value::{FlowValue, PathValue, ValueType};
use crate::compiler::graph::{Action, ListEdit};
use crate::compiler::plain::{MaybePlain, PlainId};
use crate::compiler::syntax::{Expr, Name, TextRange};
use crate::compiler::types::{HandleShape, PathType};
use crate::schema::{RecordKind, Ty, TypeKind};

impl<'a> Analyzer<'a> {
    pub(super) fn list_edit(&mut self, name: &Name, arguments: &'a [Expr], span: TextRange) {
        let word = self.text(name.word);
        let (count, usage) = match word {
            "push" => (2, "a list and an element"),
            "remove" => (2, "a list and an index"),
            _ => (1, "a list"),
        };
        if self.goal.is_shader() {
            let message = format!(
                "a shader cannot `{word}`, since usm does not see it end; use `gpu.kernel`"
            );
            return drop(self.error(span, message));
        }
        if arguments.len() != count {
            return drop(self.error(span, format!("`{word}` takes {usage}")));
        }
        let first = self.value(&arguments[0]);
        let list = match first.ty {
            ValueType::Unknown => return,
            ValueType::Handle(handle)
                if matches!(self.out.types.shape(handle), HandleShape::List(_)) =>
            {
                PathValue::handle(handle, first.node)
            }
            _ => {
                let message = format!("`{word}` takes {usage}, not {}", self.describe(&first.ty));
                return drop(self.error(arguments[0].span, message));
            }
        };
        let edit = match word {
            "push" => {
                let Some(id) = self.pushed_type(list, span) else { return };
                self.stored_value(&arguments[1], id);
                ListEdit::Push(id)
            }
            "remove" => {
                self.index_value(&arguments[1]);
                ListEdit::Remove
            }
            _ => ListEdit::Clear,
        };
        self.out.edits_lists = true;
        self.out.repeats_edits |=
            self.loops.depth > 0 || !self.entry_items.contains(&self.current_graph);
        let op = self.add_operation(Action::Edit(edit), list, list.ty, span);
        self.redirect_call(op, name, arguments, span);
    }

    /// The Rust type at a path, if one is known that fits it.
    fn known_type(&mut self, path: PathValue) -> Option<Ty> {
        self.rust_type(path.node).filter(|&ty| self.out.types.path_type(ty) == path.ty)
    }

    /// A new element of a type, as far as its spelling shows.
    fn spelled_element(&mut self, ty: PathType) -> MaybePlain {
        match ty {
            PathType::Handle(handle)
                if let HandleShape::Record(rust, _) = self.out.types.shape(handle) =>
            {
                self.out.types.plain.of_element(rust)
            }
            _ => self.out.types.plain_type(ty),
        }
    }

    /// The value that `push` takes for this list. `None` after an error.
    fn pushed_type(&mut self, list: PathValue, span: TextRange) -> Option<PlainId> {
        let element = self.out.types.element_of(list.ty);
        let found = match self.known_type(list).map(|ty| ty.in_kernels().kind()) {
            Some(&(TypeKind::List(rust) | TypeKind::Array(rust, _))) => {
                self.out.types.plain.of_element(rust)
            }
            _ => self.spelled_element(element),
        };
        let why = match found {
            Ok(id) if !self.needs_pointer(id, false) => {
                self.values.are_used |= matches!(element, PathType::Handle(_));
                return Some(id);
            }
            Ok(_) => HOLDS_POINTER.into(),
            Err(why) => why,
        };
        self.error(span, format!("a kernel cannot make an element of this list, since it {why}"));
        None
    }

    /// The built-in `without_lists(path)`.
    pub(super) fn without_lists(&mut self, arguments: &'a [Expr], span: TextRange) -> FlowValue {
        const USAGE: &str = "`without_lists` takes the handle of a struct, an enum or an `Option`";
        let [argument] = arguments else { return self.error(span, USAGE) };
        let value = self.value(argument);
        let path = match value.ty {
            ValueType::Unknown => return value,
            ValueType::Handle(handle) => match self.out.types.shape(handle) {
                HandleShape::List(_) => {
                    return self.error(argument.span, format!("{USAGE}; write `Vec()`"));
                }
                HandleShape::Record(_, map) if map.kind == RecordKind::Map => {
                    return self.error(argument.span, format!("{USAGE}; write `{}()`", map.name));
                }
                _ => PathValue::handle(handle, value.node),
            },
            _ => return self.error(argument.span, USAGE),
        };
        let found = match self.known_type(path) {
            Some(rust) => self.out.types.plain.of_element(rust.in_kernels()),
            None => self.spelled_element(path.ty),
        };
        let why = match found {
            Ok(id) if !self.plain().has_pointer(id) => {
                self.replace_brackets(span, arguments, "(", ")");
                self.load_whole(path, id, argument.span);
                return FlowValue::of_plain(id);
            }
            Ok(_) => HOLDS_POINTER.into(),
            Err(why) => why,
        };
        let ty = self.out.types.spelling(path.ty);
        self.error(span, format!("a kernel cannot copy a `{ty}`, since it {why}"))
    }
}
