//! As much of WGSL's grammar as it takes to find declarations and paths. naga judges the rest.

mod expression;
mod item;
mod lex;
mod statement;

use lex::{Kind, Token};

use super::report::Mistake;

/// How deep brackets and blocks may nest, and how many steps a path may have.
const NESTING: u32 = 64;
/// How many operands, or branches of one `if`, may be chained. naga recurses on each.
const CHAIN: u32 = 1000;

/// A range of bytes of the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    pub fn to(self, last: Self) -> Self {
        Self::new(self.start, last.end)
    }

    pub fn of(self, source: &str) -> &str {
        &source[self.start as usize..self.end as usize]
    }
}

/// An identifier with its template arguments.
pub(super) struct Name {
    pub word: Span,
    pub template: Vec<Expr>,
    pub span: Span,
}

pub(super) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The depth of naga's tree for it.
    height: u32,
}

impl Expr {
    /// It without the parentheses around it.
    pub fn bare(&self) -> &Self {
        match &self.kind {
            ExprKind::Paren(inner) => inner.bare(),
            _ => self,
        }
    }

    /// The name that it is, or that it is a member or an element of.
    pub fn root_name(&self) -> Option<Span> {
        match &self.kind {
            ExprKind::Paren(base) | ExprKind::Member(base, _) | ExprKind::Index(base, _) => {
                base.root_name()
            }
            ExprKind::Name(name) => Some(name.word),
            _ => None,
        }
    }
}

pub(super) enum ExprKind {
    Literal,
    Name(Name),
    Call(Name, Vec<Expr>),
    Paren(Box<Expr>),
    Unary(Span, Box<Expr>),
    /// Operands and the operators between them, whatever their precedence.
    Binary(Vec<Expr>, Vec<Span>),
    Member(Box<Expr>, Span),
    Index(Box<Expr>, Box<Expr>),
}

pub(super) struct Attribute {
    pub word: Span,
    pub arguments: Vec<Expr>,
    pub span: Span,
}

/// A variable, constant, alias, parameter or member of a struct.
pub(super) struct Declaration {
    pub attributes: Vec<Attribute>,
    pub name: Span,
    pub ty: Option<Name>,
    pub value: Option<Expr>,
    pub span: Span,
}

pub(super) struct Assignment {
    /// None for `_`.
    pub target: Option<Expr>,
    pub operator: Span,
    /// None for `++` and `--`.
    pub value: Option<Expr>,
    pub span: Span,
}

pub(super) struct Loop {
    pub start: Statement,
    pub test: Option<Expr>,
    pub step: Statement,
    /// The brace that opens the body.
    pub open: Span,
    pub body: Vec<Statement>,
    pub span: Span,
}

pub(super) enum Statement {
    Block(Vec<Statement>),
    Continuing(Vec<Statement>),
    /// With its keyword.
    Declare(Span, Box<Declaration>),
    Assign(Box<Assignment>),
    Call(Expr),
    Return(Span, Option<Expr>),
    /// An expression that must be a plain value, such as a condition.
    Test(Expr),
    Loop(Box<Loop>),
    Empty,
}

pub(super) struct Function {
    pub attributes: Vec<Attribute>,
    pub parameters: Vec<Declaration>,
    pub result: Option<(Vec<Attribute>, Name)>,
    /// From `fn` to the closing parenthesis.
    pub header: Span,
    pub body: Vec<Statement>,
}

pub(super) enum ItemKind {
    Directive,
    Assert(Expr),
    /// With its keyword: `var`, `const` or `override`.
    Global(Span, Declaration),
    Alias(Name),
    Struct(Vec<Declaration>),
    Function(Function),
    /// Its mistake counts only if it is reached.
    Broken(Mistake),
}

pub(super) struct Item {
    pub name: Option<Span>,
    pub kind: ItemKind,
    pub span: Span,
}

type Parsed<T> = Result<T, Mistake>;

/// The items of a source.
pub(super) fn parse(source: &str) -> Parsed<Vec<Item>> {
    let tokens = lex::tokens(source)?;
    Ok(Parser { source, tokens, next: 0, depth: 0 }.items())
}

struct Parser<'s> {
    source: &'s str,
    /// The last is the end of the source.
    tokens: Vec<Token>,
    next: usize,
    depth: u32,
}

impl<'s> Parser<'s> {
    fn peek(&self) -> Token {
        self.tokens[self.next]
    }

    fn text(&self) -> &'s str {
        self.peek().span.of(self.source)
    }

    fn advance(&mut self) -> Span {
        let span = self.peek().span;
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        span
    }

    /// From `first` to the last token that was taken.
    fn since(&self, first: Span) -> Span {
        Span::new(first.start, self.tokens[self.next.saturating_sub(1)].span.end.max(first.end))
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.text() == text;
        if found {
            self.advance();
        }
        found
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        let found = match self.peek().kind {
            Kind::End => "the end of the source".into(),
            _ => format!("`{}`", self.text().escape_debug()),
        };
        Err(Mistake::new(self.peek().span, format!("expected {what}, found {found}")))
    }

    fn expect(&mut self, text: &str) -> Parsed<Span> {
        if self.text() == text { Ok(self.advance()) } else { self.expected(&format!("`{text}`")) }
    }

    fn word(&mut self) -> Parsed<Span> {
        if self.peek().kind == Kind::Word { Ok(self.advance()) } else { self.expected("a name") }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= NESTING {
            let message = format!("this is nested too deeply: the limit is {NESTING} levels");
            return Err(Mistake::new(self.peek().span, message));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Elements with commas between, up to and including `close`.
    fn list<T>(&mut self, close: &str, element: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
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
