//! Mistakes in a source, and how they are shown.

use std::fmt::Write;

use super::syntax::Span;
use crate::Error;

/// The most mistakes that one error lists.
const SHOWN: usize = 20;
/// The characters of a line that are shown on either side of a mistake.
const CONTEXT: usize = 100;
/// The most bytes of one message, which may quote a name of any length.
const MESSAGE: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Mistake {
    pub span: Span,
    pub message: String,
}

impl Mistake {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }
}

/// The number of the line that `span` starts on, and that line's text before and from there.
pub(super) fn locate(source: &str, span: Span) -> (u32, &str, &str) {
    let (before, after) = source.split_at(source.floor_char_boundary(span.start as usize));
    let breaks = before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
    let before = before.rsplit(['\n', '\r']).next().unwrap_or_default();
    let after = after.split(['\n', '\r']).next().unwrap_or_default();
    (breaks as u32 + 1, before.trim_start_matches('\u{feff}'), after)
}

pub(super) fn error(source: &str, mut mistakes: Vec<Mistake>) -> Error {
    mistakes.sort_by_key(|mistake| mistake.span.start);
    mistakes.dedup();
    let (mut report, mut first) = (String::new(), None);
    for Mistake { span, message } in mistakes.iter().take(SHOWN) {
        let (line, before, after) = locate(source, *span);
        let column = before.chars().count() + 1;
        first.get_or_insert((line, column as u32));
        let before: String = before.chars().skip(column.saturating_sub(CONTEXT)).collect();
        let (before, after) =
            (before.trim_start(), after.chars().take(CONTEXT).collect::<String>());
        let width =
            after.char_indices().take_while(|(at, _)| span.start + (*at as u32) < span.end).count();
        let text = format!("{before}{after}").replace(char::is_control, " ");
        let marks = " ".repeat(before.chars().count()) + &"^".repeat(width.max(1));
        let (message, rest) = message.split_at(message.floor_char_boundary(MESSAGE));
        let message = format!("{message}{}", if rest.is_empty() { "" } else { "…" });
        let _ =
            writeln!(report, "line {line}, column {column}: {message}\n    {text}\n    {marks}");
    }
    if mistakes.len() > SHOWN {
        let _ = write!(report, "and {} more", mistakes.len() - SHOWN);
    }
    let (line, column) = first.unwrap_or((1, 1));
    Error::Compile { line, column, report: report.trim_end().into() }
}

/// The end of a message about the unknown `word`: the name that it is nearest to, if any is near.
pub(super) fn suggestion<'a>(
    word: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    let near =
        known.into_iter().filter(|name| name.len().abs_diff(word.len()) <= 3 && name.len() <= 100);
    let distance = |name: &str| strsim::osa_distance(&word.to_lowercase(), &name.to_lowercase());
    let ranked = near.map(|name| (distance(name), strsim::osa_distance(word, name), name));
    let (distance, _, name) = ranked.min()?;
    (distance <= word.len().div_ceil(3).max(1) || word.starts_with(name))
        .then(|| format!("; did you mean `{name}`?"))
}

/// The same, or else the first of the names that there are.
pub(super) fn choices(word: &str, known: &[&str]) -> String {
    suggestion(word, known.iter().copied()).unwrap_or_else(|| match known.len() {
        0 => String::new(),
        len => format!(
            "; there is `{}`{}",
            known[..len.min(12)].join("`, `"),
            if len > 12 { ", …" } else { "" }
        ),
    })
}
