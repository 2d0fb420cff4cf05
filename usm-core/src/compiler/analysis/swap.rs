//! The built-in `swap(a, b)`, for two paths, two variables, or one of each.
//!
//! ```text
//! swap(v[i], p);      { let usm_a = index(v, i); let usm_b = &(p);
//!                       let usm_old_a = load(usm_a); let usm_old_b = *usm_b;
//!                       if NO FAULT { store(usm_a, usm_old_b); *usm_b = usm_old_a; } }
//! ```
//!
//! If anything in the call faults, or a handle had, neither side changes.

use super::analyzer::Analyzer;
use super::value::{ExprValue, FlowValue, PathValue, ValueType};
use crate::compiler::graph::Action;
use crate::compiler::plain::{PlainId, PlainType};
use crate::compiler::syntax::{Expr, TextRange};
use crate::compiler::types::PathType;

#[derive(Clone, Copy)]
enum SwapSide {
    Path(PathValue),
    /// A value in the thread's or the workgroup's memory, or a part of one.
    Value(PlainId),
    /// Any other variable that holds no handle. naga checks its type.
    Native,
}

/// The text that uses one side.
struct SwapText {
    /// What stands before and after the argument, in its `let`.
    around: [&'static str; 2],
    is_valid: String,
    read: String,
    /// What stands before and after the new contents, in the statement that stores them.
    write: [String; 2],
}

impl<'a> Analyzer<'a> {
    pub(super) fn swap(&mut self, arguments: &'a [Expr], span: TextRange) {
        let [first, second] = arguments else {
            self.error(span, "`swap` takes two paths or variables");
            return;
        };
        let (Some(a), Some(b)) = (self.swap_side(first), self.swap_side(second)) else { return };
        let Some(ty) = self.swapped_type([a, b], span) else { return };
        let a = self.swap_text(a, "usm_a", ty, first.span);
        let b = self.swap_text(b, "usm_b", ty, second.span);
        let between = format!("{}; let usm_b = {}", a.around[1], b.around[0]);
        self.out.edits.replace(TextRange::new(first.span.end, second.span.start), span, between);
        // Both are read in any case, since that is when a handle that was never set faults.
        let end = format!(
            "{}; let usm_old_a = {}; let usm_old_b = {}; if !usm_has_failed & {} & {} {{ {}; {}; }} \
             usm_has_failed |= usm_had_failed; }}",
            b.around[1],
            a.read,
            b.read,
            a.is_valid,
            b.is_valid,
            a.write.join("usm_old_b"),
            b.write.join("usm_old_a"),
        );
        let start = "{ let usm_had_failed = usm_has_failed; usm_has_failed = false; let usm_a = ";
        self.replace_brackets(span, arguments, &format!("{start}{}", a.around[0]), &end);
    }

    /// `None` after an error.
    fn swap_side(&mut self, side: &'a Expr) -> Option<SwapSide> {
        self.reject_store_to_argument(side);
        let (found, target) = self.assigned_target(side);
        if side.identifier().is_none() || found.as_handle().is_none() {
            self.record_change(side, false);
        }
        let problem = match found {
            ExprValue::Place(number, node) => {
                return Some(SwapSide::Path(PathValue::place(number, node)));
            }
            _ if let Some(path) = found.as_handle() => return Some(SwapSide::Path(path)),
            _ if !target.variant_steps.is_empty() => {
                "`swap` cannot take a part of a `Value`'s variant; assign the two by way of a `let`"
            }
            ExprValue::Member(number) => {
                return Some(SwapSide::Value(self.out.types.plain.number(number)));
            }
            ExprValue::Own(FlowValue { ty: ValueType::Unknown, .. }) => return None,
            ExprValue::Own(FlowValue { ty, .. }) if !self.holds_handles(&ty) => {
                return Some(if let ValueType::Plain(id) = ty {
                    SwapSide::Value(id)
                } else {
                    SwapSide::Native
                });
            }
            _ => "`swap` takes a path or a variable that can be stored to whole",
        };
        self.error(side.span, problem);
        None
    }

    /// The type of both sides, or `Some(None)` if one is native. `None` after an error.
    fn swapped_type(&mut self, sides: [SwapSide; 2], span: TextRange) -> Option<Option<PlainId>> {
        let mut types = Vec::new();
        for side in sides {
            types.extend(match side {
                SwapSide::Path(path) => Some(self.require_plain(path, span)?),
                SwapSide::Value(id) => Some(id),
                SwapSide::Native => None,
            });
        }
        let is_native = |side| match side {
            SwapSide::Path(path) => matches!(path.ty, PathType::Number(_)),
            SwapSide::Value(id) => {
                matches!(self.plain()[id], PlainType::Number(it) if !self.plain().is_encoded(it))
            }
            SwapSide::Native => true,
        };
        match types[..] {
            [a, b] if a == b => return Some(Some(a)),
            [] | [_] if sides.into_iter().all(is_native) => return Some(None),
            _ => {}
        }
        let mut names: Vec<_> =
            types.iter().map(|&id| format!("`{}`", self.plain().name(id))).collect();
        names.resize(2, "one of WGSL's own".into());
        self.error(span, format!("`swap` takes two of one type, not {}", names.join(" and ")));
        None
    }

    fn swap_text(
        &mut self,
        side: SwapSide,
        name: &str,
        ty: Option<PlainId>,
        span: TextRange,
    ) -> SwapText {
        let SwapSide::Path(path) = side else {
            return SwapText {
                around: ["&(", ")"],
                is_valid: "true".into(),
                read: format!("*{name}"),
                write: [format!("*{name} = "), String::new()],
            };
        };
        let [load, store] = match (ty, path.ty) {
            (Some(id), _) => [false, true].map(|stores| self.move_whole(path, id, stores, span)),
            (None, PathType::Number(number)) => {
                self.require_feature(number, span);
                [Action::Load(number), Action::Store(number)]
                    .map(|action| self.add_operation(action, path, path.ty, span))
            }
            (None, _) => unreachable!("only a number is swapped with a native variable"),
        };
        SwapText {
            around: ["", ""],
            is_valid: format!("{name}.ok"),
            read: load.call(name, &load.site()),
            write: [format!("{}({name}, ", store.function()), format!(", {})", store.site())],
        }
    }
}
