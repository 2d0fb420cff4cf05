//! Builds the lowered text by editing the user's source, and maps positions in it back to the source.
//!
//! The compiler does not print a syntax tree. Every rewrite keeps its operands in their order, so
//! inserting and replacing text is enough, and the code that usm does not understand reaches naga
//! unchanged. Each edit remembers what it stands for, so naga's errors can be shown at the user's line.
//!
//! The functions that carry out operations are named only when a program is lowered. Until then,
//! generated text holds the placeholder `$7$` for the function of operation 7:
//!
//! ```text
//! source    node.pos
//! edits     insert `$7$(` before it, replace `.pos` by nothing, insert `, 7u)` after it
//! output    usm_field2(node, 7u)
//! ```

use std::ops::Range;

use super::syntax::TextRange;

/// A message to show in place of any error that naga finds in a piece of generated text.
pub(super) type ErrorHint = Option<&'static str>;

/// Edits that start at one position are applied in the order of these variants.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum EditKind {
    /// Ends a wrapper around the text before it.
    Close,
    /// Starts a wrapper around the text after it.
    Open,
    Replace,
}

struct TextEdit {
    /// Empty for an insertion.
    replaced: TextRange,
    kind: EditKind,
    /// Orders the edits of one kind at one position. Inner expressions are edited before outer ones,
    /// so wrappers close in the order in which they were made, and open in the reverse order.
    sequence: isize,
    text: String,
    /// The source that `text` stands for.
    origin: TextRange,
    hint: ErrorHint,
    is_cancelled: bool,
}

impl TextEdit {
    fn sort_key(&self) -> impl Ord + use<> {
        (self.replaced.start, self.kind, self.sequence)
    }

    /// Whether it is a part of the rewriting of `span`.
    fn is_within(&self, span: TextRange) -> bool {
        !self.is_cancelled && span.contains(self.origin) && span.contains(self.replaced)
    }

    /// Whether it belongs to the text that ends at or before `position`.
    fn precedes(&self, position: u32) -> bool {
        (self.replaced.start, self.kind) <= (position, EditKind::Close)
    }
}

/// The edits to one source. Those that return an [`ErrorHint`] let the caller set it.
#[derive(Default)]
pub(super) struct Edits(Vec<TextEdit>);

impl Edits {
    fn push(
        &mut self,
        replaced: TextRange,
        kind: EditKind,
        text: String,
        origin: TextRange,
    ) -> &mut ErrorHint {
        let count = self.0.len() as isize;
        let sequence = if kind == EditKind::Open { -count } else { count };
        let edit =
            TextEdit { replaced, kind, sequence, text, origin, hint: None, is_cancelled: false };
        &mut self.0.push_mut(edit).hint
    }

    /// Inserts the start of a wrapper around `span`, outside those that it has already.
    pub fn before(&mut self, span: TextRange, text: impl Into<String>) -> &mut ErrorHint {
        self.push(TextRange::new(span.start, span.start), EditKind::Open, text.into(), span)
    }

    /// Inserts the end of a wrapper around `span`, outside those that it has already.
    pub fn after(&mut self, span: TextRange, text: impl Into<String>) -> &mut ErrorHint {
        self.push(TextRange::new(span.end, span.end), EditKind::Close, text.into(), span)
    }

    /// Replaces `span`, which must have no edits inside it. Errors in `text` are shown at `origin`.
    pub fn replace(
        &mut self,
        span: TextRange,
        origin: TextRange,
        text: impl Into<String>,
    ) -> &mut ErrorHint {
        self.push(span, EditKind::Replace, text.into(), origin)
    }

    /// Like [`Self::before`], for text that was moved to `position` from `origin`.
    pub fn insert(&mut self, position: u32, origin: TextRange, text: impl Into<String>) {
        self.push(TextRange::new(position, position), EditKind::Open, text.into(), origin);
    }

    /// Like [`Self::after`], for text that was moved to `position` from `origin`. It follows what earlier
    /// calls put there.
    pub fn append(&mut self, position: u32, origin: TextRange, text: impl Into<String>) {
        self.push(TextRange::new(position, position), EditKind::Close, text.into(), origin);
    }

    /// Changes the text of the edit at this position among them.
    pub fn rewrite(&mut self, edit: usize, text: &str) {
        self.0[edit].text = text.into();
    }

    /// The number of edits so far. Two such counts delimit the edits that one expression needed.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The edited text of `span`, as generated text. `edits` must include all the edits inside it.
    pub fn apply(&self, source: &str, span: TextRange, edits: Range<usize>) -> String {
        // A comment may hold a `$`, which generated text reserves for placeholders.
        let copy = |start: u32, end: u32| {
            TextRange::new(start, end.max(start)).of(source).replace('$', " ")
        };
        let mut edits: Vec<_> = self.0[edits].iter().filter(|edit| edit.is_within(span)).collect();
        edits.sort_by_key(|edit| edit.sort_key());
        let mut text = String::new();
        let mut position = span.start;
        for edit in edits {
            for part in [&copy(position, edit.replaced.start), &edit.text] {
                separate(&mut text, part);
                text += part;
            }
            position = position.max(edit.replaced.end);
        }
        text + &copy(position, span.end)
    }

    /// Undoes those of `edits` that rewrite `span`.
    pub fn cancel(&mut self, span: TextRange, edits: Range<usize>) {
        for edit in &mut self.0[edits] {
            edit.is_cancelled |= edit.is_within(span);
        }
    }

    /// Puts the edits in the order of the source, as [`Output`] needs them. Call it after the last edit.
    pub fn sort(&mut self) {
        self.0.retain(|edit| !edit.is_cancelled);
        self.0.sort_by_key(TextEdit::sort_key);
    }
}

/// Adds a space to `text` if `next` would otherwise join its last word, as after `if` in `if(v[i])`.
fn separate(text: &mut String, next: &str) {
    let is_word = |c: char| unicode_ident::is_xid_continue(c) || c == '$';
    if text.ends_with(is_word) && next.starts_with(is_word) {
        text.push(' ');
    }
}

/// Replaces each placeholder `$n$` by the name of the function of operation `n`.
pub(super) fn resolve<'a>(text: &'a str, functions: &'a [String]) -> impl Iterator<Item = &'a str> {
    text.split('$').enumerate().map(|(n, part)| match part.parse::<usize>() {
        Ok(op) if n % 2 == 1 => &functions[op],
        _ => part,
    })
}

/// What a part of the output stands for in the source.
#[derive(Clone, Copy)]
pub(super) struct SourceOrigin {
    pub span: TextRange,
    pub hint: ErrorHint,
}

/// The origin of the output from byte `start` up to the next entry.
struct SourceMapEntry {
    start: usize,
    origin: SourceOrigin,
    /// Whether the output is a copy of its origin, so that it maps back byte by byte.
    is_verbatim: bool,
}

/// What each part of the lowered text stands for in the source.
#[derive(Default)]
pub(crate) struct SourceMap(Vec<SourceMapEntry>);

/// The lowered text while it is being written, with its source map.
pub(super) struct Output<'a> {
    pub text: String,
    source: &'a str,
    edits: &'a Edits,
    /// The name of each operation's function.
    functions: &'a [String],
    pub source_map: SourceMap,
}

impl<'a> Output<'a> {
    pub fn new(source: &'a str, edits: &'a Edits, functions: &'a [String]) -> Self {
        Self { text: String::new(), source, edits, functions, source_map: SourceMap::default() }
    }

    /// Appends generated text that stands for `origin`, and resolves its placeholders.
    pub fn generate(&mut self, text: &str, origin: TextRange, hint: ErrorHint) {
        separate(&mut self.text, text);
        self.map_to(SourceOrigin { span: origin, hint }, false);
        self.text.extend(resolve(text, self.functions));
    }

    /// Appends a part of the source, with its edits applied.
    pub fn copy(&mut self, span: TextRange) {
        let edits = &self.edits.0;
        let first = edits.partition_point(|edit| edit.precedes(span.start));
        let end = edits.partition_point(|edit| edit.precedes(span.end));
        let mut position = span.start;
        for edit in &edits[first..end.max(first)] {
            self.verbatim(TextRange::new(position, edit.replaced.start.max(position)));
            self.generate(&edit.text, edit.origin, edit.hint);
            position = position.max(edit.replaced.end);
        }
        self.verbatim(TextRange::new(position, span.end.max(position)));
    }

    fn verbatim(&mut self, span: TextRange) {
        separate(&mut self.text, span.of(self.source));
        self.map_to(SourceOrigin { span, hint: None }, true);
        self.text.push_str(span.of(self.source));
    }

    /// Records the origin of the text that is appended next.
    fn map_to(&mut self, origin: SourceOrigin, is_verbatim: bool) {
        self.source_map.0.push(SourceMapEntry { start: self.text.len(), origin, is_verbatim });
    }

    /// The text of the source that a range of the output stands for.
    pub fn original(&self, range: Range<usize>) -> Option<&'a str> {
        let TextRange { start, end } = self.source_map.origin(range).span;
        self.source.get(start as usize..end as usize)
    }

    /// Puts generated text, which stands for nothing, before all the rest.
    pub fn prepend(&mut self, text: &str) {
        self.text.insert_str(0, text);
        self.source_map.0.iter_mut().for_each(|entry| entry.start += text.len());
    }
}

impl SourceMap {
    /// What a range of the output stands for in the source.
    pub(super) fn origin(&self, range: Range<usize>) -> SourceOrigin {
        let first = self.origin_of_byte(range.start);
        let last = self.origin_of_byte(range.end.saturating_sub(1));
        SourceOrigin {
            span: TextRange::new(first.span.start, first.span.end.max(last.span.end)),
            hint: first.hint.or(last.hint),
        }
    }

    fn origin_of_byte(&self, position: usize) -> SourceOrigin {
        let next = self.0.partition_point(|entry| entry.start <= position);
        let SourceMapEntry { start, origin, is_verbatim } = self.0[next.saturating_sub(1)];
        if !is_verbatim {
            return origin;
        }
        let byte = (origin.span.start + position.saturating_sub(start) as u32).min(origin.span.end);
        SourceOrigin { span: TextRange::new(byte, byte + 1), ..origin }
    }
}
