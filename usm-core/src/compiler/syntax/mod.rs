//! Parses as much of WGSL's grammar as it takes to find declarations and paths.
//!
//! naga cannot parse kernel source, since it would reject the types that come from Rust. But it checks
//! the lowered text afterwards, so this parser can be lenient, and its [`tree`] leaves out what the
//! analysis does not need, such as precedence and control flow:
//!
//! ```text
//! if a < v.len - 1 { f(); }      Block[Test(Binary[a, v.len, 1]), Block[Call(f)]]
//! ```
//!
//! [`lex`] makes the tokens. The rules of the recursive descent are in [`item`], [`statement`] and
//! [`expression`].

mod expression;
mod item;
mod lex;
mod parser;
mod statement;
mod text_range;
mod tree;

pub(super) use text_range::TextRange;
pub(super) use tree::{
    Assignment, Attribute, Declaration, Exit, Expr, ExprKind, Function, Item, ItemKind, Loop, Name,
    Statement,
};

use super::diagnostic::RawDiagnostic;

/// The items of every file. A syntax error inside an item gives an [`ItemKind::Broken`], not an `Err`.
pub(super) fn parse(
    source: &str,
    files: impl Iterator<Item = TextRange>,
) -> Result<Vec<Item>, RawDiagnostic> {
    let mut items = Vec::new();
    for file in files {
        items.extend(parser::Parser::new(source, lex::tokens(source, file)?).items());
    }
    Ok(items)
}
