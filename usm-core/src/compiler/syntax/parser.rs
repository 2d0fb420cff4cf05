//! The parser's position in the tokens, and the helpers that the rules of the grammar share.

use super::lex::{Token, TokenKind};
use super::text_range::TextRange;
use crate::compiler::diagnostic::RawDiagnostic;

/// How deep brackets and blocks may nest, and how many steps a path may have.
pub(super) const MAX_NESTING: u32 = 64;
/// How many operands, or branches of one `if`, may be chained. naga recurses on each.
pub(super) const MAX_CHAIN: u32 = 1000;

pub(super) type ParseResult<T> = Result<T, RawDiagnostic>;

pub(super) struct Parser<'s> {
    pub source: &'s str,
    /// The last is always [`TokenKind::End`], and the parser never moves past it.
    pub tokens: Vec<Token>,
    /// The index of the next token.
    pub next: usize,
    /// How many calls of [`Self::nested`] are under way.
    depth: u32,
}

impl<'s> Parser<'s> {
    pub fn new(source: &'s str, tokens: Vec<Token>) -> Self {
        Self { source, tokens, next: 0, depth: 0 }
    }

    pub fn peek(&self) -> Token {
        self.tokens[self.next]
    }

    /// The text of the next token.
    pub fn text(&self) -> &'s str {
        self.peek().span.of(self.source)
    }

    pub fn advance(&mut self) -> TextRange {
        let span = self.peek().span;
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        span
    }

    /// From `first` to the last token that was taken.
    pub fn since(&self, first: TextRange) -> TextRange {
        TextRange::new(
            first.start,
            self.tokens[self.next.saturating_sub(1)].span.end.max(first.end),
        )
    }

    /// Takes the next token if it is `text`, and says whether it was.
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.text() == text;
        if found {
            self.advance();
        }
        found
    }

    pub fn expected<T>(&self, what: &str) -> ParseResult<T> {
        let found = match self.peek().kind {
            TokenKind::End => "the end of the source".into(),
            _ => format!("`{}`", self.text().escape_debug()),
        };
        Err(RawDiagnostic::new(self.peek().span, format!("expected {what}, found {found}")))
    }

    pub fn expect(&mut self, text: &str) -> ParseResult<TextRange> {
        if self.text() == text { Ok(self.advance()) } else { self.expected(&format!("`{text}`")) }
    }

    pub fn word(&mut self) -> ParseResult<TextRange> {
        if self.peek().kind == TokenKind::Word {
            Ok(self.advance())
        } else {
            self.expected("a name")
        }
    }

    /// Runs a rule one level deeper, which bounds the recursion of the parser and of later passes.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> ParseResult<T>) -> ParseResult<T> {
        if self.depth >= MAX_NESTING {
            let message = format!("this is nested too deeply: the limit is {MAX_NESTING} levels");
            return Err(RawDiagnostic::new(self.peek().span, message));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Parses elements that are separated by commas, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: &str,
        element: fn(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        let mut elements = Vec::new();
        while !self.eat(close) {
            elements.push(element(self)?);
            if self.text() != close && !self.eat(",") {
                return self.expected(&format!("`,` or `{close}`"));
            }
        }
        Ok(elements)
    }
}
