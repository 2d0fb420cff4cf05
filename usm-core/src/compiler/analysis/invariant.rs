//! Tells whether an expression has one value throughout a loop.
//!
//! It has if it loads no number from the data, since a run can change numbers but not the shape, and if
//! its other inputs are integer literals, constants, and locals that the loop neither changes nor hides.
//! That is known only at the loop's end, so the questions are asked there, in the scope of its header.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::analyzer::Analyzer;
use super::state::Checkpoint;
use super::value::ValueType;
use crate::compiler::graph::{Action, Operation};
use crate::compiler::syntax::{Expr, ExprKind, ItemKind, Name, TextRange};
use crate::compiler::types::{HandleShape, PathType};

/// How often a loop declares, assigns or points at a local of each name.
pub(super) type ChangeCounts<'a> = FxHashMap<&'a str, usize>;

impl<'a> Analyzer<'a> {
    /// Whether the operations read nothing that a run can change.
    pub(super) fn reads_only_shape<'o>(
        &self,
        ops: impl IntoIterator<Item = &'o Operation>,
    ) -> bool {
        ops.into_iter().all(|op| match (&op.action, op.from) {
            (Action::Move(_), PathType::Handle(handle)) if self.out.stores_variants => {
                match self.out.types.shape(handle) {
                    HandleShape::List(_) => true,
                    HandleShape::Option(_) => false,
                    HandleShape::Record(_, record) => !record.is_tagged(),
                }
            }
            (action, _) => matches!(action, Action::Move(_) | Action::Len),
        })
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            changes: self.loops.changes.len(),
            list_paths: self.loops.list_paths.len(),
            edits: self.out.edits.len(),
            ops: self.out.ops.len(),
        }
    }

    pub(super) fn changes_since(&self, start: Checkpoint) -> ChangeCounts<'a> {
        let mut counts = ChangeCounts::default();
        for change in &self.loops.changes[start.changes..] {
            *counts.entry(change.name).or_default() += 1;
        }
        counts
    }

    /// The operations since `start` that lie in `span`.
    pub(super) fn ops_in(
        &self,
        span: TextRange,
        start: Checkpoint,
    ) -> impl Iterator<Item = &Operation> {
        self.out.ops[start.ops..].iter().filter(move |op| span.contains(op.span))
    }

    /// A text that two expressions share if their trees are the same, whatever their spaces, comments and
    /// parentheses. `None` if one of its inputs may change. What it loads is for the caller to check.
    pub(super) fn invariant_key(&self, expr: &Expr, changes: &ChangeCounts<'_>) -> Option<String> {
        let mut key = String::new();
        self.write_key(expr, false, changes, &mut key).map(|()| key)
    }

    /// `is_base` says that a member or an index is taken of `expr`.
    fn write_key(
        &self,
        expr: &Expr,
        is_base: bool,
        changes: &ChangeCounts<'_>,
        key: &mut String,
    ) -> Option<()> {
        key.push('(');
        match &expr.bare().kind {
            ExprKind::Literal(integer) => write!(key, "{:?}", (*integer)?).ok()?,
            ExprKind::Name(name) if self.is_unchanged(name, is_base, changes) => {
                *key += self.text(name.word);
            }
            ExprKind::Call(name, arguments) if self.is_integer_conversion(name, changes) => {
                *key += self.text(name.word);
                arguments.iter().try_for_each(|one| self.write_key(one, false, changes, key))?;
            }
            ExprKind::Unary(operator, operand) if matches!(self.text(*operator), "-" | "~") => {
                *key += self.text(*operator);
                self.write_key(operand, false, changes, key)?;
            }
            ExprKind::Member(base, member) => {
                self.write_key(base, true, changes, key)?;
                *key += self.text(*member);
            }
            ExprKind::Index(base, index) => {
                self.write_key(base, true, changes, key)?;
                self.write_key(index, false, changes, key)?;
            }
            ExprKind::Binary(operands, operators) => {
                for (n, operand) in operands.iter().enumerate() {
                    self.write_key(operand, false, changes, key)?;
                    *key += operators.get(n).map_or("", |operator| self.text(*operator));
                }
            }
            _ => return None,
        }
        key.push(')');
        Some(())
    }

    fn is_unchanged(&self, name: &Name, is_base: bool, changes: &ChangeCounts<'_>) -> bool {
        if !name.template.is_empty() || changes.contains_key(self.text(name.word)) {
            return false;
        }
        let Some(local) = self.local(name.word) else { return self.is_global_constant(name) };
        !local.is_pointed_at
            && match local.value.ty {
                // A native value that has members or elements could be a pointer.
                ValueType::Native => !is_base || local.is_number || local.is_int32,
                ValueType::Pointer(_) | ValueType::Unknown => false,
                _ => true,
            }
    }

    /// Whether it names a `const` or an `override` of the source.
    fn is_global_constant(&self, name: &Name) -> bool {
        self.item_named(name.word).is_some_and(|item| {
            matches!(self.items[item].kind, ItemKind::Global(keyword, _) if self.text(keyword) != "var")
        })
    }

    /// Whether its value is settled before a run starts.
    pub(super) fn is_constant(&self, expr: &Expr) -> bool {
        let are_constant = |operands: &[Expr]| operands.iter().all(|it| self.is_constant(it));
        match &expr.kind {
            ExprKind::Literal(_) => true,
            ExprKind::Paren(inner) | ExprKind::Unary(_, inner) | ExprKind::Member(inner, _) => {
                self.is_constant(inner)
            }
            ExprKind::Binary(operands, _) => are_constant(operands),
            ExprKind::Call(name, operands) => {
                self.is_integer_conversion(name, &ChangeCounts::default()) && are_constant(operands)
            }
            ExprKind::Name(name) => match self.local(name.word) {
                Some(local) => local.is_constant,
                None => self.is_global_constant(name),
            },
            ExprKind::Index(..) => false,
        }
    }

    /// Whether it is made of literals, constants, and locals that were declared with such values.
    pub(super) fn starts_constant(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Literal(_) => true,
            ExprKind::Paren(inner) | ExprKind::Unary(_, inner) => self.starts_constant(inner),
            ExprKind::Binary(operands, _) | ExprKind::Call(_, operands) => {
                operands.iter().all(|operand| self.starts_constant(operand))
            }
            ExprKind::Name(name) => self.local(name.word).is_none_or(|local| local.starts_constant),
            ExprKind::Member(..) | ExprKind::Index(..) => false,
        }
    }

    /// Whether it is WGSL's own `u32` or `i32`.
    pub(super) fn is_integer_conversion(&self, name: &Name, changes: &ChangeCounts<'_>) -> bool {
        let word = self.text(name.word);
        matches!(word, "u32" | "i32")
            && name.template.is_empty()
            && !self.items_by_name.contains_key(word)
            && !changes.contains_key(word)
            && self.local(name.word).is_none()
    }
}
