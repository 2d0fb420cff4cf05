//! The syntax tree. Names and operators are ranges of the source, and every node knows its own range,
//! so that the analysis can edit the text around it.

use super::text_range::TextRange;
use crate::compiler::diagnostic::RawDiagnostic;

/// An identifier with its template arguments, such as `n` or `array<u32, 4>`.
pub(in crate::compiler) struct Name {
    pub word: TextRange,
    pub template: Vec<Expr>,
    pub span: TextRange,
}

pub(in crate::compiler) struct Expr {
    pub kind: ExprKind,
    pub span: TextRange,
    /// How deep its binary operators can nest in naga's tree, on which naga recurses.
    pub(super) height: u32,
}

impl Expr {
    /// The expression without any parentheses around it.
    pub fn bare(&self) -> &Self {
        match &self.kind {
            ExprKind::Paren(inner) => inner.bare(),
            _ => self,
        }
    }

    /// Its value, if it is an integer literal, with or without parentheses.
    pub fn integer(&self) -> Option<IntegerLiteral> {
        match self.bare().kind {
            ExprKind::Literal(integer) => integer,
            _ => None,
        }
    }

    /// The identifier, if it is just one, with or without parentheses.
    pub fn identifier(&self) -> Option<TextRange> {
        match &self.bare().kind {
            ExprKind::Name(name) if name.template.is_empty() => Some(name.word),
            _ => None,
        }
    }

    /// The name that a chain of members and indices starts from: `a` in `a.b[i]`.
    pub fn root_name(&self) -> Option<TextRange> {
        match &self.kind {
            ExprKind::Paren(base) | ExprKind::Member(base, _) | ExprKind::Index(base, _) => {
                base.root_name()
            }
            ExprKind::Name(name) => Some(name.word),
            _ => None,
        }
    }
}

pub(in crate::compiler) enum ExprKind {
    /// A number or a string. Only integers have their value here.
    Literal(Option<IntegerLiteral>),
    Name(Name),
    Call(Name, Vec<Expr>),
    Paren(Box<Expr>),
    /// The operator and its operand.
    Unary(TextRange, Box<Expr>),
    /// Operands and the operators between them, as one flat chain. Precedence is left to naga.
    Binary(Vec<Expr>, Vec<TextRange>),
    Member(Box<Expr>, TextRange),
    Index(Box<Expr>, Box<Expr>),
}

/// An integer literal. `16u` equals `0x10u`, but not `16i` or `16`, with which arithmetic differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::compiler) struct IntegerLiteral {
    pub value: u64,
    /// `u` or `i`. Without one, the literal takes its type from where it is used.
    pub suffix: Option<char>,
}

pub(in crate::compiler) struct Attribute {
    pub word: TextRange,
    pub arguments: Vec<Expr>,
    pub span: TextRange,
}

/// A variable, constant, alias, parameter or member of a struct.
pub(in crate::compiler) struct Declaration {
    pub attributes: Vec<Attribute>,
    pub name: TextRange,
    pub ty: Option<Name>,
    pub value: Option<Expr>,
    pub span: TextRange,
}

pub(in crate::compiler) struct Assignment {
    /// `None` for `_`.
    pub target: Option<Expr>,
    pub operator: TextRange,
    /// `None` for `++` and `--`.
    pub value: Option<Expr>,
    pub span: TextRange,
}

/// A `for (init; test; step)`. A `while` has only a test, and a `loop` none of the three.
pub(in crate::compiler) struct Loop {
    pub keyword: TextRange,
    pub init: Statement,
    pub test: Option<Expr>,
    pub step: Statement,
    /// The brace that opens the body.
    pub brace: TextRange,
    pub body: Vec<Statement>,
    pub span: TextRange,
}

/// `if test { break; }`, or the `break if test;` of a `continuing` block.
pub(in crate::compiler) struct Exit {
    pub test: Expr,
    pub span: TextRange,
}

pub(in crate::compiler) enum Statement {
    /// Also an `if` or a `switch`, as its tests and blocks in order.
    Block(Vec<Statement>),
    Continuing(Vec<Statement>),
    /// With its keyword: `let`, `var` or `const`.
    Declare(TextRange, Box<Declaration>),
    Assign(Box<Assignment>),
    Call(Expr),
    Return(TextRange, Option<Expr>),
    /// An expression that must hold no handle, such as a condition.
    Test(Expr),
    Loop(Box<Loop>),
    Exit(Exit),
    Break,
    Continue,
    /// Nothing that the analysis looks at, such as a `discard`.
    Empty,
}

pub(in crate::compiler) struct ReturnType {
    pub attributes: Vec<Attribute>,
    pub ty: Name,
}

pub(in crate::compiler) struct Function {
    pub attributes: Vec<Attribute>,
    pub parameters: Vec<Declaration>,
    pub result: Option<ReturnType>,
    /// From `fn` to the closing parenthesis.
    pub header: TextRange,
    pub body: Vec<Statement>,
}

pub(in crate::compiler) enum ItemKind {
    /// An `enable`, `requires` or `diagnostic`.
    Directive,
    Assert(Expr),
    /// With its keyword: `var`, `const` or `override`.
    Global(TextRange, Declaration),
    Alias(Name),
    Struct(Vec<Declaration>),
    Function(Function),
    /// An item that failed to parse. Its error is reported only if the item is used or has no name.
    Broken(RawDiagnostic),
}

/// A declaration at the top level of a source.
pub(in crate::compiler) struct Item {
    pub name: Option<TextRange>,
    pub kind: ItemKind,
    pub span: TextRange,
}
