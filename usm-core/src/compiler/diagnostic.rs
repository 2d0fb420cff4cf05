//! Errors and warnings about a source, and the report that shows them to the user. For a source with no
//! name, that is:
//!
//! ```text
//! line 2, column 16: `Graph` has no field `node`; did you mean `nodes`?
//!     let n = graph.node[0];
//!                   ^^^^
//! ```

use super::source::SourceText;
use super::syntax::TextRange;
use crate::{Diagnostic, Error};

/// The maximum number of errors in one report, and of a source's warnings.
const MAX_SHOWN: usize = 20;
/// How many characters of a line are shown on either side of an error.
const CONTEXT_CHARS: usize = 100;
/// Messages are cut to this length, since they may quote a name of any length.
const MAX_MESSAGE_BYTES: usize = 1000;
/// The maximum number of names that [`choices`] lists.
const MAX_CHOICES: usize = 12;

/// An error or a warning, at a range of the user's source.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct RawDiagnostic {
    pub span: TextRange,
    pub message: String,
}

impl RawDiagnostic {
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

impl RawDiagnostic {
    fn locate(&self, source: &SourceText, level: &'static str) -> Diagnostic {
        let Self { span, message } = self;
        let line = source.line_at(*span);
        let column = line.before.chars().count() + 1;
        let before: String =
            line.before.chars().skip(column.saturating_sub(CONTEXT_CHARS)).collect();
        let before = before.trim_start();
        let after: String = line.after.chars().take(CONTEXT_CHARS).collect();
        let width =
            after.char_indices().take_while(|(at, _)| span.start + (*at as u32) < span.end).count();
        let text = format!("{before}{after}").replace(char::is_control, " ");
        let carets = " ".repeat(before.chars().count()) + &"^".repeat(width.max(1));

        let (message, cut) = message.split_at(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        Diagnostic {
            file: line.file.into(),
            line: line.number,
            column: column as u32,
            message: format!("{message}{}", if cut.is_empty() { "" } else { "…" }),
            level,
            excerpt: [text, carets],
        }
    }
}

/// The first of these in the order of the source, and the number of those that are left out.
pub(super) fn first_of(
    source: &SourceText,
    mut all: Vec<RawDiagnostic>,
    level: &'static str,
) -> (Vec<Diagnostic>, usize) {
    all.sort_by_key(|diagnostic| diagnostic.span.start);
    all.dedup();
    let first = all.iter().take(MAX_SHOWN).map(|diagnostic| diagnostic.locate(source, level));
    (first.collect(), all.len().saturating_sub(MAX_SHOWN))
}

/// The [`Error::Compile`] that reports these errors.
pub(super) fn error(source: &SourceText, errors: Vec<RawDiagnostic>) -> Error {
    let (diagnostics, left_out) = first_of(source, errors, "error");
    let show = |diagnostic: &Diagnostic| match diagnostic {
        Diagnostic { file, line, column, message, excerpt: [text, carets], .. }
            if file.is_empty() =>
        {
            format!("line {line}, column {column}: {message}\n    {text}\n    {carets}\n")
        }
        _ => format!("{diagnostic}\n\n"),
    };
    let mut report: String = diagnostics.iter().map(show).collect();
    if left_out > 0 {
        report += &format!("and {left_out} more");
    }
    let (line, column) = diagnostics.first().map_or((1, 1), |first| (first.line, first.column));
    Error::Compile { line, column, report: report.trim_end().into(), diagnostics }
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
