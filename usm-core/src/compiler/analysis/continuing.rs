//! Rejects the `continuing` blocks that naga mistranslates.
//!
//! For OpenGL and DirectX, naga writes such a block at the top of its loop. There it cannot see a `let`
//! of the loop's body, so it panics, or else computes the value again from what has changed since:
//!
//! ```text
//! loop { let old = k; k++; continuing { break if old > 3; } }        `old` would be the new `k`
//! ```
//!
//! A `let` whose value cannot change is safe to compute again, and is allowed.

use super::analyzer::Analyzer;
use super::declared::number_type;
use crate::compiler::syntax::{Expr, ExprKind, ItemKind, Statement, TextRange};
use crate::schema::Scalar;

impl<'a> Analyzer<'a> {
    pub(super) fn continuing(&mut self, statements: &'a [Statement]) {
        self.loops.continuing_scopes.push(self.loops.body_start..self.scope_stack.len());
        self.block(statements);
        self.loops.continuing_scopes.pop();
    }

    /// Whether the expression gives the same value wherever in its loop's body it is computed.
    pub(super) fn is_invariant(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Literal(_) => true,
            ExprKind::Paren(inner) => self.is_invariant(inner),
            ExprKind::Binary(operands, _) => operands.iter().all(|one| self.is_invariant(one)),
            ExprKind::Unary(operator, operand) => match self.text(*operator) {
                "&" => matches!(operand.bare().kind, ExprKind::Name(_)),
                "*" => false,
                _ => self.is_invariant(operand),
            },
            ExprKind::Call(name, arguments) => {
                let word = self.text(name.word);
                let is_conversion = number_type(word, Some(Scalar::U32)).is_some()
                    && !self.items_by_name.contains_key(word);
                is_conversion && arguments.iter().all(|argument| self.is_invariant(argument))
            }
            ExprKind::Name(name) => {
                if let Some(local) = self.local(name.word) {
                    return !local.is_mutable
                        && (!local.is_snapshot || local.position < self.loops.body_start);
                }
                let item =
                    self.items_by_name.get(self.text(name.word)).map(|items| &self.items[items[0]]);
                item.is_none_or(|item| {
                    matches!(item.kind, ItemKind::Global(keyword, _) if self.text(keyword) != "var")
                })
            }
            _ => false,
        }
    }

    /// Rejects this use of a name, if it is one that naga would get wrong.
    pub(super) fn check_use_in_continuing(&mut self, name: TextRange) {
        let backend = self.target.backend;
        let Some(local) = self.local(name).filter(|local| local.is_snapshot) else { return };
        let position = local.position;
        if matches!(backend, wgpu::Backend::Gl | wgpu::Backend::Dx12)
            && self.loops.continuing_scopes.iter().any(|locals| locals.contains(&position))
        {
            let message = format!(
                "on OpenGL and DirectX, naga cannot use a `let` of a loop's body in its `continuing` \
                 block; make `{}` a `var`",
                self.text(name)
            );
            self.error(name, message);
        }
    }
}
