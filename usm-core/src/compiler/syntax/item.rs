//! Parses the declarations at the top level of a source.
//!
//! One source may hold many kernels, and an error in one should not stop the others from compiling. So
//! after an error the parser skips to the next item, and leaves an [`ItemKind::Broken`].

use super::lex::TokenKind;
use super::parser::{ParseResult, Parser};
use super::text_range::TextRange;
use super::tree::{Attribute, Declaration, Function, Item, ItemKind, ReturnType};

/// The words that start a declaration.
const KEYWORDS: [&str; 7] = ["alias", "const", "const_assert", "fn", "override", "struct", "var"];

impl Parser<'_> {
    pub(super) fn items(&mut self) -> Vec<Item> {
        let mut items = Vec::new();
        while self.peek().kind != TokenKind::End {
            if self.eat(";") {
                continue;
            }
            let start = self.next;
            let first = self.peek().span;
            let mut name = None;
            let kind = self.item(&mut name).unwrap_or_else(|error| {
                // If it has swallowed another item, drop its name, so that its error is always reported.
                if !self.skip_item(start) {
                    name = None;
                }
                ItemKind::Broken(error)
            });
            items.push(Item { name, kind, span: self.since(first) });
        }
        items
    }

    /// Moves past the broken item that began at token `start`, up to its end or to the next item.
    /// Returns false if it may have swallowed another item, as one that lacks a closing brace does.
    fn skip_item(&mut self, start: usize) -> bool {
        let failed = std::mem::replace(&mut self.next, start);
        let mut depth = 0u32;
        let mut keywords = 0;
        let mut has_swallowed = false;
        while self.peek().kind != TokenKind::End {
            let position = self.next;
            let is_member = position > 0 && self.tokens[position - 1].span.of(self.source) == ".";
            if depth == 0 && self.attributes().is_err() {
                self.next = position;
            }
            let is_keyword = KEYWORDS.contains(&self.text()) && !is_member;
            if is_keyword && depth == 0 && keywords > 0 {
                self.next = position;
                return !has_swallowed;
            }
            keywords += u32::from(is_keyword);
            let text = self.advance().of(self.source);
            has_swallowed |=
                is_keyword && depth > 0 && !matches!(text, "var" | "const" | "const_assert");
            match text {
                "{" => depth += 1,
                "}" => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth == 0 && matches!(text, "}" | ";") && self.next > failed {
                return !has_swallowed;
            }
        }
        false
    }

    /// Sets `name` as soon as it is known, so that a broken item has it too.
    fn item(&mut self, name: &mut Option<TextRange>) -> ParseResult<ItemKind> {
        let attributes = self.attributes()?;
        let keyword = self.peek().span;
        let kind = match self.text() {
            "enable" | "requires" | "diagnostic" => {
                while self.text() != ";" && self.peek().kind != TokenKind::End {
                    if self.text() == "@" || KEYWORDS.contains(&self.text()) {
                        break;
                    }
                    self.advance();
                }
                ItemKind::Directive
            }
            "var" | "const" | "override" => {
                self.name()?;
                *name = (self.peek().kind == TokenKind::Word).then(|| self.peek().span);
                ItemKind::Global(keyword, Declaration { attributes, ..self.declaration()? })
            }
            _ if self.eat("const_assert") => ItemKind::Assert(self.expression()?),
            _ if self.eat("alias") => {
                *name = Some(self.word()?);
                self.expect("=")?;
                ItemKind::Alias(self.name()?)
            }
            _ if self.eat("struct") => {
                *name = Some(self.word()?);
                self.expect("{")?;
                return self.list("}", Self::member).map(ItemKind::Struct);
            }
            _ if self.eat("fn") => {
                *name = Some(self.word()?);
                return self.function(keyword, attributes).map(ItemKind::Function);
            }
            _ => return self.expected("a declaration"),
        };
        self.expect(";")?;
        Ok(kind)
    }

    fn function(
        &mut self,
        keyword: TextRange,
        attributes: Vec<Attribute>,
    ) -> ParseResult<Function> {
        self.expect("(")?;
        let parameters = self.list(")", Self::member)?;
        let header = self.since(keyword);
        let result = if self.eat("->") {
            Some(ReturnType { attributes: self.attributes()?, ty: self.name()? })
        } else {
            None
        };
        Ok(Function { attributes, parameters, result, header, body: self.block()? })
    }

    pub(super) fn attributes(&mut self) -> ParseResult<Vec<Attribute>> {
        let mut attributes = Vec::new();
        while self.text() == "@" {
            let first = self.advance();
            let word = self.word()?;
            let arguments =
                if self.eat("(") { self.list(")", Self::expression)? } else { Vec::new() };
            attributes.push(Attribute { word, arguments, span: self.since(first) });
        }
        Ok(attributes)
    }

    /// A parameter, or a member of a struct.
    fn member(&mut self) -> ParseResult<Declaration> {
        let first = self.peek().span;
        let attributes = self.attributes()?;
        let name = self.word()?;
        self.expect(":")?;
        Ok(Declaration {
            attributes,
            name,
            ty: Some(self.name()?),
            value: None,
            span: self.since(first),
        })
    }

    /// What follows the keyword of a variable or a constant.
    pub(super) fn declaration(&mut self) -> ParseResult<Declaration> {
        let name = self.word()?;
        let ty = self.eat(":").then(|| self.name()).transpose()?;
        let value = self.eat("=").then(|| self.expression()).transpose()?;
        Ok(Declaration { attributes: Vec::new(), name, ty, value, span: self.since(name) })
    }
}
