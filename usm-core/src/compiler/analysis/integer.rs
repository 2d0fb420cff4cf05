//! Tells whether an expression is a 32-bit integer, without checking the types of WGSL's own values.
//!
//! One operand that is known settles a sum or a product, since naga rejects operands of different types.
//! Where nothing is known, the answer is no.

use super::analyzer::Analyzer;
use super::declared::number_type;
use crate::compiler::syntax::{Declaration, Expr, ExprKind, ItemKind, Name, TextRange};
use crate::schema::{NumberType, Scalar};

/// Whether it is a `u32` or an `i32`, or a vector of them.
pub(super) fn is_int32(number: NumberType) -> bool {
    matches!(number.scalar, Scalar::U32 | Scalar::I32)
}

impl Analyzer<'_> {
    /// Whether an expression that has been analyzed is surely a `u32` or an `i32`, or a vector of them.
    pub(super) fn is_int32(&self, expr: &Expr) -> bool {
        if self.loops.int32_paths.contains(&expr.span) {
            return true;
        }
        match &expr.kind {
            ExprKind::Literal(integer) => integer.is_some_and(|integer| integer.suffix.is_some()),
            ExprKind::Paren(inner) => self.is_int32(inner),
            ExprKind::Unary(operator, operand) => {
                matches!(self.text(*operator), "-" | "~") && self.is_int32(operand)
            }
            ExprKind::Binary(operands, operators) => {
                operators.iter().all(|&operator| self.is_arithmetic(operator))
                    && operands.iter().any(|operand| self.is_int32(operand))
            }
            ExprKind::Name(name) => self.local(name.word).is_some_and(|local| local.is_int32),
            ExprKind::Member(vector, _) | ExprKind::Index(vector, _) => self.is_int32(vector),
            ExprKind::Call(name, arguments) => match self.item_named(name.word) {
                Some(item) => match &self.items[item].kind {
                    ItemKind::Function(function) => {
                        function.result.as_ref().is_some_and(|result| self.names_int32(&result.ty))
                    }
                    _ => false,
                },
                None if matches!(self.text(name.word), "min" | "max" | "clamp") => {
                    arguments.iter().any(|argument| self.is_int32(argument))
                }
                None => self.names_int32(name),
            },
        }
    }

    /// The same for a local that has been analyzed, and is about to be declared.
    pub(super) fn declares_int32(&self, keyword: &str, declaration: &Declaration) -> bool {
        match (&declaration.ty, &declaration.value) {
            (Some(ty), _) => self.names_int32(ty),
            // A bare integer becomes an `i32`, except in a `const`, where it may yet become a float.
            (None, Some(value)) => {
                self.is_int32(value) || keyword != "const" && value.integer().is_some()
            }
            (None, None) => false,
        }
    }

    fn names_int32(&self, name: &Name) -> bool {
        let word = self.text(name.word);
        !self.items_by_name.contains_key(word) && number_type(word, None).is_some_and(is_int32)
    }

    pub(super) fn is_arithmetic(&self, operator: TextRange) -> bool {
        matches!(self.text(operator), "+" | "-" | "*" | "/" | "%")
    }
}
