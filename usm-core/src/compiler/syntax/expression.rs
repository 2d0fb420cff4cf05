//! Parses expressions, and the names of types.

use super::lex::{TokenKind, integer_literal};
use super::parser::{MAX_CHAIN, MAX_NESTING, ParseResult, Parser};
use super::text_range::TextRange;
use super::tree::{Expr, ExprKind, Name};
use crate::compiler::diagnostic::RawDiagnostic;

const OPERATORS: [&str; 18] = [
    "+", "-", "*", "/", "%", "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&", "|", "^", "&&",
    "||",
];

fn max_height(parts: &[Expr]) -> u32 {
    parts.iter().map(|part| part.height).max().unwrap_or(0)
}

impl Parser<'_> {
    pub(super) fn name(&mut self) -> ParseResult<Name> {
        let word = self.word()?;
        let mut template = Vec::new();
        if self.peek().kind == TokenKind::OpenTemplate {
            self.advance();
            template = self.nested(|parser| parser.list(">", Self::expression))?;
        }
        Ok(Name { word, template, span: self.since(word) })
    }

    /// Makes the expression that runs from `first` to the last token taken, unless it is too deep.
    fn finish(&self, first: TextRange, kind: ExprKind) -> ParseResult<Expr> {
        let height = match &kind {
            ExprKind::Literal(_) => 0,
            ExprKind::Name(name) => max_height(&name.template),
            ExprKind::Call(name, arguments) => {
                max_height(&name.template).max(max_height(arguments))
            }
            ExprKind::Paren(inner) | ExprKind::Unary(_, inner) | ExprKind::Member(inner, _) => {
                inner.height
            }
            ExprKind::Binary(operands, operators) => max_height(operands) + operators.len() as u32,
            ExprKind::Index(base, index) => base.height.max(index.height),
        };
        if height >= MAX_CHAIN {
            let message = format!("this expression is too long: the limit is {MAX_CHAIN} operands");
            return Err(RawDiagnostic::new(first, message));
        }
        Ok(Expr { kind, span: self.since(first), height })
    }

    pub(super) fn expression(&mut self) -> ParseResult<Expr> {
        let first = self.unary()?;
        let span = first.span;
        let mut operands = vec![first];
        let mut operators = Vec::new();
        while self.peek().kind == TokenKind::Symbol && OPERATORS.contains(&self.text()) {
            operators.push(self.advance());
            operands.push(self.unary()?);
        }
        if operators.is_empty() {
            return Ok(operands.remove(0));
        }
        self.finish(span, ExprKind::Binary(operands, operators))
    }

    pub(super) fn unary(&mut self) -> ParseResult<Expr> {
        if !matches!(self.text(), "-" | "!" | "~" | "*" | "&") {
            return self.path();
        }
        let operator = self.advance();
        let operand = self.nested(Self::unary)?;
        self.finish(operator, ExprKind::Unary(operator, Box::new(operand)))
    }

    fn path(&mut self) -> ParseResult<Expr> {
        let mut base = self.primary()?;
        let first = base.span;
        for _ in 0..=MAX_NESTING {
            let kind = if self.eat(".") {
                ExprKind::Member(Box::new(base), self.word()?)
            } else if self.eat("[") {
                let index = self.nested(Self::expression)?;
                self.expect("]")?;
                ExprKind::Index(Box::new(base), Box::new(index))
            } else if let Some(number) = self.text().strip_prefix('.') {
                let message = format!("a field that has a number is written `._{number}`");
                return Err(RawDiagnostic::new(self.peek().span, message));
            } else {
                return Ok(base);
            };
            base = self.finish(first, kind)?;
        }
        Err(RawDiagnostic::new(
            first,
            format!("this path is too long: the limit is {MAX_NESTING} steps"),
        ))
    }

    fn primary(&mut self) -> ParseResult<Expr> {
        let first = self.peek().span;
        let kind = match self.peek().kind {
            TokenKind::Literal => {
                ExprKind::Literal(integer_literal(self.advance().of(self.source)))
            }
            TokenKind::Word => {
                let name = self.name()?;
                if self.eat("(") {
                    ExprKind::Call(name, self.nested(|parser| parser.list(")", Self::expression))?)
                } else {
                    ExprKind::Name(name)
                }
            }
            _ if self.eat("(") => {
                let inner = self.nested(Self::expression)?;
                self.expect(")")?;
                ExprKind::Paren(Box::new(inner))
            }
            _ => return self.expected("an expression"),
        };
        self.finish(first, kind)
    }
}
