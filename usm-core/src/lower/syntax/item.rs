//! The declarations at the top of a source.

use super::{Attribute, Declaration, Function, Item, ItemKind, Kind, Parsed, Parser, Span};

/// The words that start a declaration.
const KEYWORDS: [&str; 7] = ["alias", "const", "const_assert", "fn", "override", "struct", "var"];

impl Parser<'_> {
    pub(super) fn items(&mut self) -> Vec<Item> {
        let mut items = Vec::new();
        while self.peek().kind != Kind::End {
            if self.eat(";") {
                continue;
            }
            let (start, first, mut name) = (self.next, self.peek().span, None);
            let kind = self.item(&mut name).unwrap_or_else(|mistake| {
                // An item that runs into the next one hides it, so its mistake always counts.
                if !self.skip_item(start) {
                    name = None;
                }
                ItemKind::Broken(mistake)
            });
            items.push(Item { name, kind, span: self.since(first) });
        }
        items
    }

    /// Moves past the broken item that began at token `start`, up to its end or to the next item. Says
    /// whether it has hidden none, as one with a brace too few does.
    fn skip_item(&mut self, start: usize) -> bool {
        let failed = std::mem::replace(&mut self.next, start);
        let (mut depth, mut keywords, mut hides_one) = (0u32, 0, false);
        while self.peek().kind != Kind::End {
            let position = self.next;
            let is_member = position > 0 && self.tokens[position - 1].span.of(self.source) == ".";
            if depth == 0 && self.attributes().is_err() {
                self.next = position;
            }
            let is_keyword = KEYWORDS.contains(&self.text()) && !is_member;
            if is_keyword && depth == 0 && keywords > 0 {
                self.next = position;
                return !hides_one;
            }
            keywords += u32::from(is_keyword);
            let text = self.advance().of(self.source);
            hides_one |=
                is_keyword && depth > 0 && !matches!(text, "var" | "const" | "const_assert");
            match text {
                "{" => depth += 1,
                "}" => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth == 0 && matches!(text, "}" | ";") && self.next > failed {
                return !hides_one;
            }
        }
        false
    }

    fn item(&mut self, name: &mut Option<Span>) -> Parsed<ItemKind> {
        let attributes = self.attributes()?;
        let keyword = self.peek().span;
        let kind = match self.text() {
            "enable" | "requires" | "diagnostic" => {
                while self.text() != ";" && self.peek().kind != Kind::End {
                    if self.text() == "@" || KEYWORDS.contains(&self.text()) {
                        break;
                    }
                    self.advance();
                }
                ItemKind::Directive
            }
            "var" | "const" | "override" => {
                self.name()?;
                *name = (self.peek().kind == Kind::Word).then(|| self.peek().span);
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

    fn function(&mut self, keyword: Span, attributes: Vec<Attribute>) -> Parsed<Function> {
        self.expect("(")?;
        let parameters = self.list(")", Self::member)?;
        let header = self.since(keyword);
        let result = if self.eat("->") { Some((self.attributes()?, self.name()?)) } else { None };
        Ok(Function { attributes, parameters, result, header, body: self.block()? })
    }

    pub(super) fn attributes(&mut self) -> Parsed<Vec<Attribute>> {
        let mut attributes = Vec::new();
        while self.text() == "@" {
            let (first, word) = (self.advance(), self.word()?);
            let arguments =
                if self.eat("(") { self.list(")", Self::expression)? } else { Vec::new() };
            attributes.push(Attribute { word, arguments, span: self.since(first) });
        }
        Ok(attributes)
    }

    /// A parameter, or a member of a struct.
    fn member(&mut self) -> Parsed<Declaration> {
        let first = self.peek().span;
        let (attributes, name) = (self.attributes()?, self.word()?);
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
    pub(super) fn declaration(&mut self) -> Parsed<Declaration> {
        let name = self.word()?;
        let ty = self.eat(":").then(|| self.name()).transpose()?;
        let value = self.eat("=").then(|| self.expression()).transpose()?;
        Ok(Declaration { attributes: Vec::new(), name, ty, value, span: self.since(name) })
    }
}
