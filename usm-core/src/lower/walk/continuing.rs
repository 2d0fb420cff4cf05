//! Refuses the `continuing` blocks that naga mistranslates.
//!
//! For OpenGL and DirectX, naga writes such a block at the top of its loop. There it cannot see a `let`
//! of the loop's body, so it panics, or else computes the value again from what has changed since.

use super::Walker;
use crate::lower::syntax::{Expr, ExprKind, Span, Statement};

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
            ExprKind::Name(name) => {
                let body_start = self.loops.body_start;
                self.local(name.word).is_some_and(|local| {
                    !local.is_variable && (!local.is_snapshot || local.position < body_start)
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
