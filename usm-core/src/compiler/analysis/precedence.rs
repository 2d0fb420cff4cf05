//! Puts in the parentheses that the WGSL standard requires and naga does not, as in `a && b || c`. They follow
//! naga's precedence, which is C's, so that a kernel means in a browser what it does natively.

use super::analyzer::Analyzer;
use crate::compiler::syntax::{Expr, TextRange};

/// From the loosest to the tightest. The standard lets only the arithmetic operators, which bind more tightly
/// still, meet others.
const LEVELS: [&[&str]; 8] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
];
/// From this level on, the standard allows no chain such as `a == b == c`.
const FIRST_UNCHAINED: usize = 5;

impl Analyzer<'_> {
    /// Call it once the operands have been analyzed.
    pub(super) fn parenthesize(&mut self, operands: &[Expr], operators: &[TextRange]) {
        let levels: Vec<_> = operators
            .iter()
            .map(|&operator| LEVELS.iter().position(|level| level.contains(&self.text(operator))))
            .collect();
        let Some(loosest) = levels.iter().flatten().copied().min() else { return };
        let ends = (0..operators.len()).filter(|&n| levels[n] == Some(loosest));
        let mut first = 0;
        for last in ends.chain([operators.len()]) {
            if last > first {
                self.parenthesize(&operands[first..=last], &operators[first..last]);
                self.enclose(&operands[first..=last]);
            }
            if loosest >= FIRST_UNCHAINED && first > 0 && last < operators.len() {
                self.enclose(&operands[..=last]);
            }
            first = last + 1;
        }
    }

    fn enclose(&mut self, operands: &[Expr]) {
        let span = operands[0].span.to(operands[operands.len() - 1].span);
        self.out.edits.before(span, "(");
        self.out.edits.after(span, ")");
    }
}
