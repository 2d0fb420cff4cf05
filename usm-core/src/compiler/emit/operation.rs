//! The structs that hold handles, and one function for each operation.
//!
//! A function unpacks its handle into variables, runs the code for the handle's target, and packs the
//! result. It needs a switch only if the targets that can reach it differ in their code:
//!
//! ```text
//! fn usm_get7(h: usm_Place, site: u32) -> i32 {
//!     var case_id = h.case_id; var at = h.at; var ok = h.ok; ..
//!     switch h.case_id {
//!     case 4u { .. usm_load0(at) .. }
//!     default { .. usm_load1(at) .. }
//!     }
//! }
//! ```
//!
//! `site` is the operation's position, which a fault reports. It is a parameter so that operations with
//! the same code can share one function.

use std::collections::BTreeMap;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::emitter::Emitter;
use crate::compiler::edits::resolve;
use crate::compiler::fault::FaultCause;
use crate::compiler::graph::{Action, ListEdit, Move, Operation};
use crate::compiler::plain::PlainTypes;
use crate::compiler::solve::{MoveResult, MoveStart, TargetId};
use crate::compiler::types::{HandleShape, PathType};
use crate::path::Step;

/// The fields of a handle to a record, of the place of a number, and of any other handle.
const RECORD_FIELDS: &[&str] = &["case_id", "at", "ok"];
const PLACE_FIELDS: &[&str] = &["case_id", "at", "ok", "first"];
const LIST_FIELDS: &[&str] = &["case_id", "at", "ok", "first", "step", "len"];
/// In a kernel that edits lists, a handle also knows the address of its list's header.
const EDITED_LIST_FIELDS: &[&str] = &["case_id", "at", "ok", "first", "step", "len", "header"];

/// The position of the value among the parameters of a store's function. The handle comes before it.
pub(super) const STORED_PARAMETER: usize = 1;

impl Emitter<'_> {
    /// Declares the structs of handles and the operations. Gives the name of each operation's function.
    pub(super) fn operations(&mut self, text: &mut String) -> Vec<String> {
        self.declare_handles(text);
        let mut names = Vec::new();
        let mut names_by_code = FxHashMap::default();
        for (position, operation) in self.analysis.ops.iter().enumerate() {
            let code: String = match &operation.action {
                Action::Site | Action::RequireArray(_) => {
                    names.push(String::new());
                    continue;
                }
                Action::Composite(code) => resolve(code, &names).collect(),
                _ => self.function(position),
            };
            let name = format!("usm_{}{}", verb(&operation.action), names_by_code.len());
            let name = names_by_code.entry(code).or_insert_with_key(|code| {
                let _ = writeln!(text, "fn {name}{code}");
                name
            });
            names.push(name.clone());
        }
        names
    }

    fn declare_handles(&self, text: &mut String) {
        for (number, handle) in self.analysis.types.handles.iter().enumerate() {
            let ty = PathType::Handle(number);
            let declare = |&name| format!("{name}: {}", if name == "ok" { "bool" } else { "u32" });
            let fields: Vec<_> = self.fields(ty).iter().map(declare).collect();
            let spelling = handle.spelling.escape_default();
            let _ =
                writeln!(text, "struct {} {{ {} }} // {spelling}", ty.wgsl(), fields.join(", "));
            if self.analysis.hoisted_handles.contains(&number) {
                let _ = writeln!(
                    text,
                    "fn {0}_raise(h: {0}, fault: usm_Fault, sites_later: u32) -> {0} \
                     {{ usm_raise(fault, sites_later); return h; }}",
                    ty.wgsl()
                );
            }
        }
    }

    /// The fields of [`handle_struct`].
    fn fields(&self, ty: PathType) -> &'static [&'static str] {
        let PathType::Handle(handle) = ty else { return PLACE_FIELDS };
        match self.analysis.types.shape(handle) {
            HandleShape::Record(..) => RECORD_FIELDS,
            _ => self.list_fields(),
        }
    }

    fn list_fields(&self) -> &'static [&'static str] {
        if self.analysis.edits_lists { EDITED_LIST_FIELDS } else { LIST_FIELDS }
    }

    /// The function of an operation, from its parameters on.
    fn function(&mut self, position: usize) -> String {
        let operation = &self.analysis.ops[position];
        let plain = &self.analysis.types.plain;
        let takes_handle = !matches!(operation.action, Action::Move(Move::Argument(_)));
        let mut text = String::from("(");
        if takes_handle {
            let _ = write!(text, "h: {}, ", handle_struct(operation.from));
        }
        let _ = write!(text, "{}site: u32)", operands(operation, plain));
        let result = result_type(operation, plain);
        if let Some(result) = &result {
            let _ = write!(text, " -> {result}");
        }
        text += " {\n   ";

        let given = if takes_handle { self.fields(operation.from) } else { &[] };
        for name in self.list_fields() {
            let _ = match *name {
                _ if given.contains(name) => write!(text, " var {name} = h.{name};"),
                "ok" => write!(text, " var ok = false;"),
                _ => write!(text, " var {name} = 0u;"),
            };
        }
        text.push('\n');
        if takes_handle && self.points_to.inputs[position].contains(&None) {
            let _ = writeln!(text, "    usm_check(ok, {}, 0u, 0u);", FaultCause::Unset.code());
        }
        text += &self.cases(position);

        // A move packs its variables. Any other operation gets here only if no case has returned.
        if let Some(result) = result {
            let is_move = matches!(operation.action, Action::Move(_));
            let fields = if is_move { self.fields(operation.to) } else { &[] };
            let _ = writeln!(text, "    return {result}({});", fields.join(", "));
        }
        text + "}"
    }

    fn case_id(&mut self, target: TargetId) -> usize {
        let next = self.case_ids.len();
        *self.case_ids.entry(self.points_to.targets[target].code_key()).or_insert(next)
    }

    /// The statements of an operation, for every target that can reach it.
    fn cases(&mut self, position: usize) -> String {
        let action = &self.analysis.ops[position].action;
        let inputs = &self.points_to.inputs[position];
        if let Action::Move(movement @ Move::Argument(_)) = *action
            && !inputs.is_empty()
        {
            return self.move_code(MoveStart { movement, from: None });
        }
        let mut code_by_id = BTreeMap::new();
        for &target in inputs.iter().flatten() {
            let id = self.case_id(target);
            code_by_id.entry(id).or_insert_with(|| self.case(action, target));
        }
        let mut ids_by_code: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (id, code) in code_by_id {
            ids_by_code.entry(code).or_default().push(format!("{id}u"));
        }

        let Some((last, _)) = ids_by_code.pop_last() else { return String::new() };
        if ids_by_code.is_empty() {
            // naga refuses a statement that follows a `return`, as the function's last one would.
            let may_return = !matches!(action, Action::Move(_)) && has_result(action);
            return if may_return { format!("    if true {{\n{last}    }}\n") } else { last };
        }
        let mut text = String::from("    switch h.case_id {\n");
        for (code, ids) in ids_by_code {
            let _ = write!(text, "    case {} {{\n{code}    }}\n", ids.join(", "));
        }
        text + &format!("    default {{\n{last}    }}\n    }}\n")
    }

    fn move_code(&mut self, start: MoveStart) -> String {
        let MoveResult { to, code, .. } = &self.points_to.moves[&start];
        format!("{code}    case_id = {}u;\n", self.case_id(*to))
    }

    /// The statements of an action, for one target. An invalid handle reads as zeros.
    fn case(&mut self, action: &Action, id: TargetId) -> String {
        let target = &self.points_to.targets[id];
        let result = match *action {
            Action::Move(movement) => {
                return self.move_code(MoveStart { movement, from: Some(id) });
            }
            Action::Load(number) => return self.load(target, number),
            Action::Excess(number) => return self.excess(target, number),
            Action::Store(number) => return self.store(target, number),
            Action::Atomic(builtin, number) => return self.atomic(target, builtin, number),
            Action::LoadValue(id) => return self.whole(target, id, false),
            Action::StoreValue(id) => return self.whole(target, id, true),
            Action::Edit(edit) => return self.list_edit(target, edit),
            Action::Len => "len".into(),
            Action::Tag => format!("select(0u, {}, ok)", self.at(target).tag()),
            Action::HasTag(0) => format!("!ok | {}", self.at(target).has_tag(0)),
            Action::HasTag(tag) => format!("ok & {}", self.at(target).has_tag(tag)),
            Action::IsSome if target.traits.is_found => "len > 0u".into(),
            Action::IsSome => format!("ok & ({} != 0u)", self.at(target).tag()),
            Action::Composite(_) | Action::Site | Action::RequireArray(_) => {
                unreachable!("these bring their own code")
            }
        };
        format!("    return {result};\n")
    }
}

/// The struct that holds a handle of this type, or the place of such a number.
fn handle_struct(ty: PathType) -> String {
    if matches!(ty, PathType::Number(_)) { "usm_Place".into() } else { ty.wgsl() }
}

/// The parameters between the handle and the site, each followed by a comma.
fn operands(operation: &Operation, plain: &PlainTypes) -> String {
    let number = operation.from.wgsl();
    match operation.action {
        Action::Move(Move::Step(Step::Index(())) | Move::Visited { .. })
        | Action::Edit(ListEdit::Remove) => "index: u32, ".into(),
        Action::Move(Move::Step(Step::Range(()))) => "index: u32, count: u32, by: u32, ".into(),
        Action::Atomic("atomicLoad", _) => String::new(),
        Action::Atomic("atomicCompareExchangeWeak", _) => {
            format!("expected: {number}, value: {number}, ")
        }
        Action::Store(_) | Action::Atomic(..) => format!("value: {number}, "),
        Action::StoreValue(id) | Action::Edit(ListEdit::Push(id)) => {
            format!("value: {}, ", plain.wgsl(id))
        }
        _ => String::new(),
    }
}

fn has_result(action: &Action) -> bool {
    !matches!(
        action,
        Action::Store(_)
            | Action::StoreValue(_)
            | Action::Edit(_)
            | Action::Atomic("atomicStore", _)
    )
}

fn result_type(operation: &Operation, plain: &PlainTypes) -> Option<String> {
    has_result(&operation.action).then(|| match operation.action {
        Action::Move(_) => handle_struct(operation.to),
        Action::LoadValue(id) => plain.wgsl(id),
        Action::HasTag(_) | Action::IsSome => "bool".into(),
        Action::Atomic("atomicCompareExchangeWeak", _) => {
            format!("usm_Exchange_{}", operation.from.wgsl())
        }
        Action::Atomic(builtin, _) if builtin != "atomicLoad" => operation.from.wgsl(),
        _ => operation.to.wgsl(),
    })
}

/// The word in a function's name, which only helps a person to read the output.
fn verb(action: &Action) -> &'static str {
    match action {
        Action::Move(Move::Argument(_)) => "argument",
        Action::Move(Move::Step(Step::Index(()))) => "index",
        Action::Move(Move::Step(Step::Range(()))) => "slice",
        Action::Move(_) => "field",
        Action::Len => "len",
        Action::Tag | Action::HasTag(_) | Action::IsSome => "tag",
        Action::Load(_) | Action::LoadValue(_) | Action::Excess(_) => "get",
        Action::Store(_) | Action::StoreValue(_) => "set",
        Action::Atomic(..) => "update",
        Action::Edit(_) => "edit",
        Action::Composite(_) | Action::Site | Action::RequireArray(_) => "choose",
    }
}
