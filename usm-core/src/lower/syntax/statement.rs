//! Statements. Branches keep only their tests and blocks, since lowering follows no control flow.

use super::{Assignment, CHAIN, ExprKind, Loop, Mistake, Parsed, Parser, Statement};

const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Parsed<Vec<Statement>> {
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

    fn statement(&mut self) -> Parsed<Statement> {
        self.attributes()?;
        let keyword = self.peek().span;
        let statement = match self.text() {
            "{" => return self.block().map(Statement::Block),
            "if" => return self.branches(),
            "switch" => return self.switch(),
            "loop" | "while" | "for" => return self.repetition(),
            _ if self.eat("continuing") => return self.block().map(Statement::Continuing),
            _ if self.eat("return") => {
                let value = (self.text() != ";").then(|| self.expression()).transpose()?;
                Statement::Return(self.since(keyword), value)
            }
            _ if self.eat("const_assert") => Statement::Test(self.expression()?),
            _ if self.eat("break") || self.eat("continue") || self.eat("discard") => {
                match self.eat("if") {
                    true => Statement::Test(self.expression()?),
                    false => Statement::Empty,
                }
            }
            _ => self.simple(";")?,
        };
        self.expect(";")?;
        Ok(statement)
    }

    /// A statement that may stand in the header of a `for`, where `end` follows it.
    fn simple(&mut self, end: &str) -> Parsed<Statement> {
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

    fn branches(&mut self) -> Parsed<Statement> {
        let first = self.peek().span;
        let mut parts = Vec::new();
        for _ in 0..CHAIN {
            let is_test = self.eat("if");
            if is_test {
                parts.push(Statement::Test(self.expression()?));
            }
            parts.push(Statement::Block(self.block()?));
            if !is_test || !self.eat("else") {
                return Ok(Statement::Block(parts));
            }
        }
        Err(Mistake::new(first, format!("this `if` is too long: the limit is {CHAIN} branches")))
    }

    fn switch(&mut self) -> Parsed<Statement> {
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

    fn repetition(&mut self) -> Parsed<Statement> {
        let (mut start, mut test, mut step) = (Statement::Empty, None, Statement::Empty);
        let keyword = self.advance();
        match keyword.of(self.source) {
            "while" => test = Some(self.expression()?),
            "for" => {
                self.expect("(")?;
                start = self.simple(";")?;
                self.expect(";")?;
                test = (self.text() != ";").then(|| self.expression()).transpose()?;
                self.expect(";")?;
                step = self.simple(")")?;
                self.expect(")")?;
            }
            _ => {}
        }
        self.attributes()?;
        let open = self.peek().span;
        let (body, span) = (self.block()?, self.since(keyword));
        Ok(Statement::Loop(Box::new(Loop { start, test, step, open, body, span })))
    }
}
