//! Refuses the `continuing` blocks that naga mistranslates.
//!
//! For OpenGL and DirectX, naga writes such a block at the top of its loop. There it cannot see a `let`
//! of the loop's body, so it panics, or else computes the value again from what has changed since.

use super::{Walker, declared};
use crate::lower::syntax::{Expr, ExprKind, ItemKind, Span, Statement};
use crate::schema::Scalar;

impl<'a> Walker<'a> {
    pub(super) fn continuing(&mut self, statements: &'a [Statement]) {
        self.loops.out_of_sight.push(self.loops.body_start..self.declared.len());
        self.block(statements);
        self.loops.out_of_sight.pop();
    }

    /// Whether the expression gives the same value wherever it is computed.
    pub(super) fn is_timeless(&mut self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Literal => true,
            ExprKind::Paren(inner) => self.is_timeless(inner),
            ExprKind::Binary(operands, _) => operands.iter().all(|one| self.is_timeless(one)),
            ExprKind::Unary(operator, operand) => match self.text(*operator) {
                "&" => matches!(operand.bare().kind, ExprKind::Name(_)),
                "*" => false,
                _ => self.is_timeless(operand),
            },
            ExprKind::Call(name, arguments) => {
                let word = self.text(name.word);
                let is_conversion = declared::number(word, Some(Scalar::U32)).is_some()
                    && !self.module.contains_key(word);
                is_conversion && arguments.iter().all(|argument| self.is_timeless(argument))
            }
            ExprKind::Name(name) => {
                let body_start = self.loops.body_start;
                if let Some(local) = self.local(name.word) {
                    return !local.is_variable
                        && (!local.is_snapshot || local.position < body_start);
                }
                let item = self.module.get(self.text(name.word)).map(|items| &self.items[items[0]]);
                item.is_none_or(|item| {
                    matches!(item.kind, ItemKind::Global(keyword, _) if self.text(keyword) != "var")
                })
            }
            _ => false,
        }
    }

    pub(super) fn check_use_in_continuing(&mut self, name: Span) {
        let backend = self.target.backend;
        let Some(local) = self.local(name).filter(|local| local.is_snapshot) else { return };
        let position = local.position;
        if matches!(backend, wgpu::Backend::Gl | wgpu::Backend::Dx12)
            && self.loops.out_of_sight.iter().any(|locals| locals.contains(&position))
        {
            let message = format!(
                "on OpenGL and DirectX, naga cannot use a `let` of a loop's body in its `continuing` \
                 block; make `{}` a `var`",
                self.text(name)
            );
            self.mistake(name, message);
        }
    }
}
