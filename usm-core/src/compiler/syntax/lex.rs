//! Splits a source into tokens.
//!
//! The hard part is `<` and `>`, which are brackets in `array<u32, 4>` and comparisons in
//! `a < b || c > d`. They are told apart here, by the "template list discovery" of WGSL's
//! specification, so that the parser never has to guess.

use super::text_range::TextRange;
use super::tree::IntegerLiteral;
use crate::compiler::diagnostic::RawDiagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    Word,
    Literal,
    Symbol,
    OpenTemplate,
    CloseTemplate,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: TokenKind,
    pub span: TextRange,
}

const LONG_SYMBOLS: [&str; 21] = [
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "->", "++", "--", "+=", "-=",
    "*=", "/=", "%=", "&=", "|=", "^=",
];
const LINE_BREAKS: [char; 7] = ['\n', '\x0b', '\x0c', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
const SPACES: [char; 4] = [' ', '\t', '\u{200e}', '\u{200f}'];

/// The tokens of one file of the source.
pub(super) fn tokens(source: &str, file: TextRange) -> Result<Vec<Token>, RawDiagnostic> {
    let text = file.of(source);
    let mut tokens: Vec<Token> = Vec::new();
    let mut templates = TemplateDiscovery::default();
    let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
    loop {
        rest = rest.trim_start_matches(|c| SPACES.contains(&c) || LINE_BREAKS.contains(&c));
        let start = file.end - rest.len() as u32;
        let span = |len: usize| TextRange::new(start, start + len as u32);
        if rest.starts_with("//") {
            rest = &rest[rest.find(LINE_BREAKS).unwrap_or(rest.len())..];
        } else if rest.starts_with("/*") {
            let unclosed = || RawDiagnostic::new(span(2), "this comment is never closed");
            rest = &rest[comment_len(rest).ok_or_else(unclosed)?..];
        } else if rest.starts_with('>')
            && let Some(open) = templates.close()
        {
            tokens[open].kind = TokenKind::OpenTemplate;
            tokens.push(Token { kind: TokenKind::CloseTemplate, span: span(1) });
            rest = &rest[1..];
        } else {
            let (kind, len) = token(rest);
            templates.observe(&rest[..len], &tokens);
            tokens.push(Token { kind, span: span(len) });
            rest = &rest[len..];
            if kind == TokenKind::End {
                return Ok(tokens);
            }
        }
    }
}

/// The kind and length of the token that `text` starts with.
fn token(text: &str) -> (TokenKind, usize) {
    let is_digit = |c: char| c.is_ascii_digit();
    match text.chars().next() {
        None => (TokenKind::End, 0),
        Some(c) if c == '_' || unicode_ident::is_xid_start(c) => (
            TokenKind::Word,
            text.find(|c| !unicode_ident::is_xid_continue(c)).unwrap_or(text.len()),
        ),
        Some(c) if is_digit(c) || c == '.' && text[1..].starts_with(is_digit) => {
            (TokenKind::Literal, number_len(text.as_bytes()))
        }
        Some('"') => {
            string_len(text).map_or((TokenKind::Symbol, 1), |len| (TokenKind::Literal, len))
        }
        Some(c) => {
            let long = LONG_SYMBOLS.iter().find(|symbol| text.starts_with(**symbol));
            (TokenKind::Symbol, long.map_or(c.len_utf8(), |symbol| symbol.len()))
        }
    }
}

fn number_len(text: &[u8]) -> usize {
    let is_hex = matches!(text, [b'0', b'x' | b'X', ..]);
    let exponent = if is_hex { b'p' } else { b'e' };
    let continues = |at: usize| match text[at] {
        b'+' | b'-' => text[at - 1].to_ascii_lowercase() == exponent,
        byte => byte == b'.' || byte.is_ascii_alphanumeric(),
    };
    (1..text.len()).find(|&at| !continues(at)).unwrap_or(text.len())
}

/// The value of a literal token, if it is a well-formed decimal or hexadecimal integer.
pub(super) fn integer_literal(text: &str) -> Option<IntegerLiteral> {
    let suffix = text.chars().next_back().filter(|last| matches!(last, 'u' | 'i'));
    let number = text.strip_suffix(['u', 'i']).unwrap_or(text);
    let value = match number.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&number[2..], 16),
        // WGSL forbids leading zeros.
        [b'0', _, ..] => return None,
        _ => number.parse(),
    };
    Some(IntegerLiteral { value: value.ok()?, suffix })
}

/// The length of the string that `text` starts with, if it is closed.
fn string_len(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (at, b'"') => return Some(at + 1),
            (_, b'\\') => drop(bytes.next()),
            _ => {}
        }
    }
}

/// The length of the block comment that `text` starts with, if it is closed. Such comments nest.
fn comment_len(text: &str) -> Option<usize> {
    let mut depth = 1;
    let mut len = 2;
    while depth > 0 {
        match text.as_bytes().get(len..len + 2)? {
            b"/*" => {
                depth += 1;
                len += 2;
            }
            b"*/" => {
                depth -= 1;
                len += 2;
            }
            _ => len += 1,
        }
    }
    Some(len)
}

/// A `<` that may yet turn out to open a template.
struct TemplateCandidate {
    token: usize,
    /// How many `(` and `[` enclose it. Only a `>` at the same depth can close it.
    depth: u32,
}

#[derive(Default)]
struct TemplateDiscovery {
    candidates: Vec<TemplateCandidate>,
    depth: u32,
}

impl TemplateDiscovery {
    /// Takes the `<` that a `>` here would close, and gives the index of its token.
    fn close(&mut self) -> Option<usize> {
        let candidate = self.candidates.pop_if(|candidate| candidate.depth == self.depth)?;
        Some(candidate.token)
    }

    /// Decides that the candidates at this depth are comparisons.
    fn discard_innermost(&mut self) {
        while self.close().is_some() {}
    }

    /// Takes account of the token `text`, which follows those `before`.
    fn observe(&mut self, text: &str, before: &[Token]) {
        match text {
            "<" if before.last().is_some_and(|token| token.kind == TokenKind::Word) => {
                self.candidates.push(TemplateCandidate { token: before.len(), depth: self.depth });
            }
            "(" | "[" => self.depth += 1,
            ")" | "]" => {
                self.discard_innermost();
                self.depth = self.depth.saturating_sub(1);
            }
            "&&" | "||" => self.discard_innermost(),
            "==" | "!=" | "<=" | ">=" => {}
            // No template spans an assignment or the end of an expression.
            _ if matches!(text, ";" | "{" | ":") || text.ends_with('=') => *self = Self::default(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::integer_literal;

    #[test]
    fn integer_literals_have_a_value_and_a_suffix() {
        let parse = |text| integer_literal(text).map(|literal| (literal.value, literal.suffix));
        assert_eq!(parse("0"), Some((0, None)));
        assert_eq!(parse("0i"), Some((0, Some('i'))));
        assert_eq!(parse("31u"), Some((31, Some('u'))));
        assert_eq!(parse("0x1f"), Some((31, None)));
        assert_eq!(parse("0X01Fu"), Some((31, Some('u'))));
        for other in ["01", "1f", "1.0", "1e3", "0x", "0x1p+2", "1uu", "1lu", "\"1\""] {
            assert_eq!(parse(other), None, "{other}");
        }
    }
}
