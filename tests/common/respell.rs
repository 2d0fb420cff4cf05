//! Other spellings of a WGSL source, with the same meaning and the same line numbers: blanks taken out
//! or put in, comments between tokens, and parentheses around expressions.

use std::ops::Range;

use fastrand::Rng;

const OPERATORS: &str = "+-*/%<>=!&|^~";
const ASSIGNMENTS: [&str; 11] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];
const KEYWORDS: [&str; 6] = ["if", "while", "switch", "return", "for", "const_assert"];

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || !c.is_ascii() && !c.is_whitespace()
}

/// A token, and the blanks and comments before it.
struct Token<'a> {
    gap: &'a str,
    text: &'a str,
    opens: usize,
    closes: usize,
}

fn gap_len(text: &str) -> usize {
    let (mut at, mut depth) = (0, 0);
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        at += match c {
            _ if rest.starts_with("/*") => {
                depth += 1;
                2
            }
            _ if depth > 0 && rest.starts_with("*/") => {
                depth -= 1;
                2
            }
            _ if depth == 0 && rest.starts_with("//") => {
                rest.find(['\n', '\r']).unwrap_or(rest.len())
            }
            _ if depth > 0 || c.is_whitespace() || c == '\u{feff}' => c.len_utf8(),
            _ => break,
        };
    }
    at
}

/// A run of operators counts as one token, which is never split.
fn token_len(text: &str) -> usize {
    let first = text.chars().next().unwrap();
    let is_number = text.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit());
    let continues = |at: usize, c: char| match first {
        '"' => at == 1 || !text[..at].ends_with('"') || text[..at].ends_with("\\\""),
        _ if is_number => {
            is_word(c) || c == '.' || "+-".contains(c) && text[..at].ends_with(['e', 'E', 'p', 'P'])
        }
        _ if is_word(first) => is_word(c),
        _ => OPERATORS.contains(first) && OPERATORS.contains(c) && gap_len(&text[at..]) == 0,
    };
    text.char_indices().skip(1).find(|&(at, c)| !continues(at, c)).map_or(text.len(), |end| end.0)
}

fn tokens(mut source: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    while !source.is_empty() {
        let (gap, rest) = source.split_at(gap_len(source));
        let text;
        (text, source) = rest.split_at(if rest.is_empty() { 0 } else { token_len(rest) });
        tokens.push(Token { gap, text, opens: 0, closes: 0 });
    }
    tokens
}

/// The first token from `start` on that is one of `ends` or closes an earlier bracket.
fn end_of(texts: &[&str], start: usize, ends: &[&str]) -> usize {
    let mut depth = 0;
    let is_end = |n: &usize| {
        let is_end = depth == 0 && ends.contains(&texts[*n]);
        depth +=
            i32::from(matches!(texts[*n], "(" | "[")) - i32::from(matches!(texts[*n], ")" | "]"));
        is_end || depth < 0
    };
    (start..texts.len()).find(is_end).unwrap_or(start)
}

/// Runs of tokens that are whole expressions.
fn expressions(texts: &[&str]) -> Vec<Range<usize>> {
    let (mut found, mut n) = (Vec::new(), 0);
    while n + 1 < texts.len() {
        let (before, text, next) = (texts[n.saturating_sub(1)], texts[n], texts[n + 1]);
        let is_name = text.starts_with(|c: char| is_word(c) && !c.is_numeric()) && before != ".";
        match text {
            // These hold names that are no expressions.
            "enable" | "requires" | "alias" => n = end_of(texts, n, &[";"]),
            _ if next == "(" && (before == "@" || text == "diagnostic") => {
                n = end_of(texts, n + 2, &[])
            }
            "if" | "while" | "switch" if is_name => {
                found.push(n + 1..end_of(texts, n + 1, &["{", ";", "@"]))
            }
            "return" if is_name => found.push(n + 1..end_of(texts, n + 1, &[";"])),
            "[" => found.push(n + 1..end_of(texts, n + 1, &[])),
            _ if ASSIGNMENTS.contains(&text) => found.push(n + 1..end_of(texts, n + 1, &[";"])),
            _ if !is_name || KEYWORDS.contains(&text) || before == "fn" => {}
            _ if next == "(" => {
                let end = end_of(texts, n + 2, &[]);
                let mut start = n + 2;
                // A comma within a template does not end an argument.
                while start < end && !texts[n..end].iter().any(|text| text.contains('<')) {
                    let comma = end_of(texts, start, &[","]);
                    found.push(start..comma);
                    start = comma + 1;
                }
            }
            _ if next == "." || next == "[" => {
                // Each prefix of a path.
                let mut end = n + 1;
                loop {
                    found.push(n..end);
                    end = match texts.get(end) {
                        Some(&".") => end + 2,
                        Some(&"[") => end_of(texts, end + 1, &[]) + 1,
                        _ => break,
                    };
                }
            }
            _ => {}
        }
        n += 1;
    }
    // Where a test leaves out a `;`, a run reaches into the next declaration.
    let is_whole =
        |run: &[&str]| !run.is_empty() && !run.contains(&"fn") && !run.contains(&"const");
    found.retain(|range| texts.get(range.clone()).is_some_and(is_whole));
    found
}

/// A source that means what `source` does.
pub fn respell(source: &str, seed: u64) -> String {
    let (rng, mut tokens) = (&mut Rng::with_seed(seed), tokens(source));
    let texts: Vec<_> = tokens.iter().map(|token| token.text).collect();
    for range in expressions(&texts).into_iter().filter(|_| rng.u8(..3) == 0) {
        tokens[range.start].opens += 1;
        tokens[range.end - 1].closes += 1;
    }
    let mut text = String::new();
    for token in tokens {
        let own = ["(".repeat(token.opens), token.text.into(), ")".repeat(token.closes)].concat();
        let would_join =
            |is_kind: fn(char) -> bool| text.ends_with(is_kind) && own.starts_with(is_kind);
        let is_needed =
            would_join(|c| is_word(c) || c == '.') || would_join(|c| OPERATORS.contains(c));
        let is_blank = token.gap.chars().all(|c| c == ' ');
        text += match rng.u8(..8) {
            _ if !is_blank => token.gap,
            0 => " /* ( [ $1$ */ ",
            1 => "  ",
            _ if is_needed && !token.gap.is_empty() => " ",
            _ => "",
        };
        text += &own;
    }
    text
}

/// Text that may quote a respelt source, without all that respelling changes.
pub fn unspell(text: &str) -> String {
    text.replace("/* ( [ $1$ */", "").replace([' ', '(', ')'], "")
}
