//! Recognises a loop whose counter steps toward a bound that cannot change, however it is written.
//!
//! ```text
//! for (var k = 0u; k + 1u < n; k += 2u) { .. }
//! while k > 0 { k = k - step; .. }
//! loop { if k == n { break; } .. continuing { k++; } }
//! loop { .. continuing { k++; break if !(k < n); } }
//! ```

use super::analyzer::Analyzer;
use super::invariant::ChangeCounts;
use super::state::Checkpoint;
use crate::compiler::syntax::{Assignment, Exit, Expr, ExprKind, Loop, Statement, TextRange};

/// Where a loop decides whether to go on.
#[derive(Clone, Copy)]
pub(super) enum LoopTest<'a> {
    Header(&'a Expr),
    First(&'a Exit),
    Last(&'a Exit),
    BreakIf(&'a Exit),
}

impl<'a> LoopTest<'a> {
    pub fn expr(self) -> &'a Expr {
        match self {
            Self::Header(test) => test,
            Self::First(exit) | Self::Last(exit) | Self::BreakIf(exit) => &exit.test,
        }
    }

    /// The test, if it comes before anything else of a round.
    pub fn if_first(self) -> Option<&'a Expr> {
        matches!(self, Self::Header(_) | Self::First(_)).then(|| self.expr())
    }
}

/// A statement that adds to a local, or subtracts from it.
#[derive(Clone, Copy)]
pub(super) struct CounterStep<'a> {
    pub counter: &'a Expr,
    pub is_up: bool,
    /// `None` for `++` and `--`.
    pub amount: Option<&'a Expr>,
}

/// The operands of a sum or a product, and the operators between them.
#[derive(Clone, Copy)]
pub(super) struct Chain<'a> {
    pub operands: &'a [Expr],
    operators: &'a [TextRange],
}

impl<'a> Chain<'a> {
    pub fn of(expr: &'a Expr) -> Self {
        Self { operands: std::slice::from_ref(expr), operators: &[] }
    }

    pub fn span(self) -> TextRange {
        self.operands[0].span.to(self.operands[self.operands.len() - 1].span)
    }
}

/// A loop goes on while `low < high`, or with `<=` or `!=`.
pub(super) struct Comparison<'a> {
    pub low: Chain<'a>,
    pub high: Chain<'a>,
    pub operator: &'static str,
}

/// How a loop nears its end: in each round, `step` and nothing else brings the sides of the test together.
pub(super) struct Progress<'a> {
    pub test: LoopTest<'a>,
    pub comparison: Comparison<'a>,
    pub step: CounterStep<'a>,
}

impl<'a> Analyzer<'a> {
    /// The tests of a loop that could compare its counter, in order.
    pub(super) fn loop_tests(&self, looped: &'a Loop) -> Vec<LoopTest<'a>> {
        let is_true = |test: &Expr| test.identifier().is_some_and(|word| self.text(word) == "true");
        if let Some(test) = looped.test.as_ref().filter(|test| !is_true(test)) {
            return vec![LoopTest::Header(test)];
        }
        let mut tests = Vec::new();
        if let Some(Statement::Exit(exit)) = looped.body.first() {
            tests.push(LoopTest::First(exit));
        }
        match looped.body.last() {
            Some(Statement::Exit(exit)) => tests.push(LoopTest::Last(exit)),
            Some(Statement::Continuing(block)) => {
                if let Some(Statement::Exit(exit)) = block.last() {
                    tests.push(LoopTest::BreakIf(exit));
                }
            }
            _ => {}
        }
        // `break if` is the only exit that a `continuing` block may have, and it may stand nowhere else.
        tests.retain(|test| match test {
            LoopTest::Header(_) => true,
            LoopTest::First(exit) | LoopTest::Last(exit) => exit.span.end != exit.test.span.end,
            LoopTest::BreakIf(exit) => exit.span.end == exit.test.span.end,
        });
        tests
    }

    /// The progress of a loop that has been analyzed since `start`, and that holds no other loop.
    /// `continues` says whether it has a `continue`.
    pub(super) fn progress(
        &self,
        looped: &'a Loop,
        start: Checkpoint,
        changes: &ChangeCounts<'_>,
        continues: bool,
    ) -> Option<Progress<'a>> {
        // The statements that every round ends up running.
        let mut statements = vec![&looped.step];
        for statement in &looped.body {
            match statement {
                Statement::Continuing(block) => statements.extend(block),
                _ if !continues => statements.push(statement),
                _ => {}
            }
        }
        let steps = statements.into_iter().filter_map(|statement| match statement {
            Statement::Assign(assignment) => self.counter_step(assignment),
            _ => None,
        });
        let steps: Vec<_> = steps.collect();
        let has_header_step = !matches!(looped.step, Statement::Empty);
        self.loop_tests(looped).into_iter().find_map(|test| {
            let is_header = matches!(test, LoopTest::Header(_));
            let is_skipped = continues && matches!(test, LoopTest::Last(_));
            let expr = test.expr();
            if has_header_step && !is_header
                || is_skipped
                || !self.reads_only_shape(self.ops_in(expr.span, start))
            {
                return None;
            }
            let comparison = self.comparison(expr, is_header)?;
            steps.iter().find_map(|&step| {
                let comparison = self.approach(&comparison, &step, changes, start)?;
                Some(Progress { test, comparison, step })
            })
        })
    }

    fn counter_step(&self, assignment: &'a Assignment) -> Option<CounterStep<'a>> {
        let counter = assignment.target.as_ref()?;
        let name = self.text(counter.identifier()?);
        let is_counter =
            |expr: &Expr| expr.identifier().is_some_and(|word| self.text(word) == name);
        let value = assignment.value.as_ref();
        let (is_up, amount) = match self.text(assignment.operator) {
            "++" | "+=" => (true, value),
            "--" | "-=" => (false, value),
            "=" => {
                let ExprKind::Binary(operands, operators) = &value?.bare().kind else {
                    return None;
                };
                match (&operands[..], self.text(operators[0])) {
                    ([one, other], "+") if is_counter(other) => (true, Some(one)),
                    ([one, other], sign @ ("+" | "-")) if is_counter(one) => {
                        (sign == "+", Some(other))
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(CounterStep { counter, is_up, amount })
    }

    /// What must hold for `test` to be `wanted`, if it is one comparison of arithmetic.
    fn comparison(&self, test: &'a Expr, wanted: bool) -> Option<Comparison<'a>> {
        let (operands, operators) = match &test.bare().kind {
            ExprKind::Unary(not, inner) if self.text(*not) == "!" => {
                return self.comparison(inner, !wanted);
            }
            ExprKind::Binary(operands, operators) => (operands, operators),
            _ => return None,
        };
        let mut others = (0..operators.len()).filter(|&n| !self.is_arithmetic(operators[n]));
        let (Some(n), None) = (others.next(), others.next()) else { return None };
        let left = Chain { operands: &operands[..=n], operators: &operators[..n] };
        let right = Chain { operands: &operands[n + 1..], operators: &operators[n + 1..] };
        let (low, operator, high) = match (self.text(operators[n]), wanted) {
            ("<", true) | (">=", false) => (left, "<", right),
            ("<=", true) | (">", false) => (left, "<=", right),
            (">", true) | ("<=", false) => (right, "<", left),
            (">=", true) | ("<", false) => (right, "<=", left),
            ("!=", true) | ("==", false) => (left, "!=", right),
            _ => return None,
        };
        Some(Comparison { low, high, operator })
    }

    /// The comparison, turned so that `step` and nothing else brings `low` and `high` together.
    fn approach(
        &self,
        comparison: &Comparison<'a>,
        step: &CounterStep<'a>,
        changes: &ChangeCounts<'_>,
        start: Checkpoint,
    ) -> Option<Comparison<'a>> {
        let name = step.counter.identifier()?;
        let local = self.local(name).filter(|local| local.is_mutable && !local.is_pointed_at)?;
        let is_invariant = |expr: &Expr| self.invariant_key(expr, changes).is_some();
        let &Comparison { low, high, operator } = comparison;
        let turned = (operator == "!=").then_some((high, low));
        let (low, high) = [(low, high)].into_iter().chain(turned).find(|&(low, high)| {
            let (moving, fixed) = if step.is_up { (low, high) } else { (high, low) };
            self.moves_with(moving, name, changes) == Some(true)
                && fixed.operands.iter().all(is_invariant)
        })?;
        let is_fixed_amount = step.amount.is_none_or(|amount| {
            is_invariant(amount) && self.ops_in(amount.span, start).next().is_none()
        });
        // The counter has the type of whatever it is added to or compared with, unless it is converted.
        let mut operands = low.operands.iter().chain(high.operands).chain(step.amount);
        let is_int32 = local.is_int32 || operands.any(|operand| self.is_int32(operand));
        (changes.get(self.text(name)) == Some(&1) && is_fixed_amount && is_int32)
            .then_some(Comparison { low, high, operator })
    }

    /// If a chain is the counter plus invariants, true. If it is invariants minus the counter, false.
    pub(super) fn moves_with(
        &self,
        Chain { operands, operators }: Chain<'_>,
        counter: TextRange,
        changes: &ChangeCounts<'_>,
    ) -> Option<bool> {
        let varies = |&n: &usize| self.invariant_key(&operands[n], changes).is_none();
        let mut varying = (0..operands.len()).filter(varies);
        let (Some(n), None) = (varying.next(), varying.next()) else { return None };
        let sign = |operator: Option<&TextRange>| match operator.map(|&it| self.text(it)) {
            None | Some("+") => Some(true),
            Some("-") => Some(false),
            _ => None,
        };
        let (is_added, _) = sign(operators[..n].last()).zip(sign(operators.get(n)))?;
        let rises = match &operands[n].bare().kind {
            ExprKind::Name(name) if self.text(name.word) == self.text(counter) => true,
            ExprKind::Binary(operands, operators)
                if operators.iter().all(|&operator| self.is_arithmetic(operator)) =>
            {
                self.moves_with(Chain { operands, operators }, counter, changes)?
            }
            // A conversion between 32-bit integers keeps the bits.
            ExprKind::Call(name, operands)
                if operands.len() == 1
                    && self.is_integer_conversion(name, changes)
                    && self.local(counter)?.is_int32 =>
            {
                self.moves_with(Chain::of(&operands[0]), counter, changes)?
            }
            _ => return None,
        };
        Some(rises == is_added)
    }
}
