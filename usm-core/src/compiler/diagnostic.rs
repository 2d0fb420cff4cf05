//! Errors in a source, and the report that shows them to the user:
//!
//! ```text
//! line 2, column 16: `Graph` has no field `node`; did you mean `nodes`?
//!     let n = graph.node[0];
//!                   ^^^^
//! ```

use std::fmt::Write;

use super::syntax::TextRange;
use crate::Error;

/// The maximum number of diagnostics in one report.
const MAX_SHOWN: usize = 20;
/// How many characters of a line are shown on either side of an error.
const CONTEXT_CHARS: usize = 100;
/// Messages are cut to this length, since they may quote a name of any length.
const MAX_MESSAGE_BYTES: usize = 1000;
/// The maximum number of names that [`choices`] lists.
const MAX_CHOICES: usize = 12;

/// An error in the user's source.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Diagnostic {
    pub span: TextRange,
    pub message: String,
}

impl Diagnostic {
    pub fn new(span: TextRange, message: impl Into<String>) -> Self {
        Self { span, message: message.into() }
    }
}

/// An error in the lowered WGSL, which has yet to be traced back to the user's source.
pub(super) struct LoweredDiagnostic {
    /// Ranges of the lowered text, the most precise first.
    pub spans: Vec<naga::Span>,
    pub message: String,
}

/// A line of the source, split at a position.
pub(super) struct SourceLine<'a> {
    /// Counted from 1.
    pub number: u32,
    before: &'a str,
    after: &'a str,
}

impl<'a> SourceLine<'a> {
    /// The line on which `span` starts, split there.
    pub fn at(source: &'a str, span: TextRange) -> Self {
        let (before, after) = source.split_at(source.floor_char_boundary(span.start as usize));
        let breaks = before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        let before = before.rsplit(['\n', '\r']).next().unwrap_or_default();
        let after = after.split(['\n', '\r']).next().unwrap_or_default();
        Self { number: breaks as u32 + 1, before: before.trim_start_matches('\u{feff}'), after }
    }

    /// Counted in characters, from 1.
    fn column(&self) -> usize {
        self.before.chars().count() + 1
    }

    /// Two indented lines: the text around `span`, and carets beneath `span`.
    fn excerpt(&self, span: TextRange) -> String {
        let skipped = self.column().saturating_sub(CONTEXT_CHARS);
        let before: String = self.before.chars().skip(skipped).collect();
        let before = before.trim_start();
        let after: String = self.after.chars().take(CONTEXT_CHARS).collect();
        let width =
            after.char_indices().take_while(|(at, _)| span.start + (*at as u32) < span.end).count();
        let text = format!("{before}{after}").replace(char::is_control, " ");
        let carets = " ".repeat(before.chars().count()) + &"^".repeat(width.max(1));
        format!("    {text}\n    {carets}")
    }
}

/// The [`Error::Compile`] that reports these diagnostics, in the order of the source.
pub(super) fn error(source: &str, mut diagnostics: Vec<Diagnostic>) -> Error {
    diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
    diagnostics.dedup();
    let mut report = String::new();
    let mut first_position = None;
    for Diagnostic { span, message } in diagnostics.iter().take(MAX_SHOWN) {
        let line = SourceLine::at(source, *span);
        let column = line.column();
        first_position.get_or_insert((line.number, column as u32));
        let (message, cut) = message.split_at(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        let ellipsis = if cut.is_empty() { "" } else { "…" };
        let _ = writeln!(report, "line {}, column {column}: {message}{ellipsis}", line.number);
        let _ = writeln!(report, "{}", line.excerpt(*span));
    }
    if diagnostics.len() > MAX_SHOWN {
        let _ = write!(report, "and {} more", diagnostics.len() - MAX_SHOWN);
    }
    let (line, column) = first_position.unwrap_or((1, 1));
    Error::Compile { line, column, report: report.trim_end().into() }
}

/// A "did you mean" to end a message about an unknown `word`, if some known name is close to it.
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

/// The end of a message about an unknown `word`: a [`suggestion`], or else a list of the known names.
pub(super) fn choices(word: &str, known: &[&str]) -> String {
    if let Some(suggestion) = suggestion(word, known.iter().copied()) {
        return suggestion;
    }
    if known.is_empty() {
        return String::new();
    }
    let listed = known[..known.len().min(MAX_CHOICES)].join("`, `");
    let ellipsis = if known.len() > MAX_CHOICES { ", …" } else { "" };
    format!("; there is `{listed}`{ellipsis}")
}
