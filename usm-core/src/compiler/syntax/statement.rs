//! Parses statements. A branch keeps only its tests and blocks, since the analysis ignores control flow.

use super::parser::{MAX_CHAIN, ParseResult, Parser};
use super::tree::{Assignment, Exit, ExprKind, Loop, Statement};
use crate::compiler::diagnostic::RawDiagnostic;

const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];

impl Parser<'_> {
    pub(super) fn block(&mut self) -> ParseResult<Vec<Statement>> {
        self.attributes()?;
        self.expect("{")?;
        self.nested(|parser| {
            let mut statements = Vec::new();
            while !parser.eat("}") {
                statements.push(parser.statement()?);
            }
            Ok(statements)
        })
    }

    fn statement(&mut self) -> ParseResult<Statement> {
        self.attributes()?;
        let keyword = self.peek().span;
        let statement = match self.text() {
            "{" => return self.block().map(Statement::Block),
            "if" => return self.if_statement(),
            "switch" => return self.switch(),
            "loop" | "while" | "for" => return self.loop_statement(),
            _ if self.eat("continuing") => return self.block().map(Statement::Continuing),
            _ if self.eat("return") => {
                let value = (self.text() != ";").then(|| self.expression()).transpose()?;
                Statement::Return(self.since(keyword), value)
            }
            _ if self.eat("const_assert") => Statement::Test(self.expression()?),
            _ if self.eat("break") => {
                if self.eat("if") {
                    Statement::Exit(Exit { test: self.expression()?, span: self.since(keyword) })
                } else {
                    Statement::Break
                }
            }
            _ if self.eat("continue") => Statement::Continue,
            _ if self.eat("discard") => Statement::Empty,
            _ => self.simple_statement(";")?,
        };
        self.expect(";")?;
        Ok(statement)
    }

    /// A statement that may stand in the header of a `for`, where `end` follows it.
    fn simple_statement(&mut self, end: &str) -> ParseResult<Statement> {
        let first = self.peek().span;
        if self.text() == end {
            return Ok(Statement::Empty);
        }
        if matches!(self.text(), "let" | "var" | "const") {
            let keyword = self.name()?.word;
            let mut declaration = self.declaration()?;
            declaration.span.start = first.start;
            return Ok(Statement::Declare(keyword, Box::new(declaration)));
        }
        let target = (!self.eat("_")).then(|| self.unary()).transpose()?;
        let operator = self.peek().span;
        let value = if self.eat("++") || self.eat("--") {
            None
        } else if ASSIGNMENTS.contains(&self.text()) {
            self.advance();
            Some(self.expression()?)
        } else {
            return match target {
                Some(call) if matches!(call.kind, ExprKind::Call(..)) => Ok(Statement::Call(call)),
                _ => self.expected("an assignment"),
            };
        };
        Ok(Statement::Assign(Box::new(Assignment {
            target,
            operator,
            value,
            span: self.since(first),
        })))
    }

    fn if_statement(&mut self) -> ParseResult<Statement> {
        let first = self.peek().span;
        let mut parts = Vec::new();
        for _ in 0..MAX_CHAIN {
            let is_test = self.eat("if");
            if is_test {
                parts.push(Statement::Test(self.expression()?));
            }
            parts.push(Statement::Block(self.block()?));
            if !is_test || !self.eat("else") {
                return Ok(match <[_; 2]>::try_from(parts) {
                    Ok([Statement::Test(test), Statement::Block(body)])
                        if matches!(body[..], [Statement::Break]) =>
                    {
                        Statement::Exit(Exit { test, span: self.since(first) })
                    }
                    Ok(parts) => Statement::Block(parts.into()),
                    Err(parts) => Statement::Block(parts),
                });
            }
        }
        Err(RawDiagnostic::new(
            first,
            format!("this `if` is too long: the limit is {MAX_CHAIN} branches"),
        ))
    }

    fn switch(&mut self) -> ParseResult<Statement> {
        self.advance();
        let mut parts = vec![Statement::Test(self.expression()?)];
        self.attributes()?;
        self.expect("{")?;
        while !self.eat("}") {
            if !self.eat("default") {
                self.expect("case")?;
                while !matches!(self.text(), ":" | "{" | "@") {
                    if !self.eat("default") {
                        parts.push(Statement::Test(self.expression()?));
                    }
                    self.eat(",");
                }
            }
            self.eat(":");
            parts.push(Statement::Block(self.block()?));
        }
        Ok(Statement::Block(parts))
    }

    fn loop_statement(&mut self) -> ParseResult<Statement> {
        let mut init = Statement::Empty;
        let mut test = None;
        let mut step = Statement::Empty;
        let keyword = self.advance();
        match keyword.of(self.source) {
            "while" => test = Some(self.expression()?),
            "for" => {
                self.expect("(")?;
                init = self.simple_statement(";")?;
                self.expect(";")?;
                test = (self.text() != ";").then(|| self.expression()).transpose()?;
                self.expect(";")?;
                step = self.simple_statement(")")?;
                self.expect(")")?;
            }
            _ => {}
        }
        self.attributes()?;
        let brace = self.peek().span;
        let body = self.block()?;
        let span = self.since(keyword);
        Ok(Statement::Loop(Box::new(Loop { keyword, init, test, step, brace, body, span })))
    }
}
