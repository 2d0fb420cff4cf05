//! The lowered source as changes to the user's, and the way back from one to the other.
//!
//! Every rewrite keeps its operands in order, so it only inserts and replaces text. In generated
//! text, `$7$` stands for the function that carries out operation 7.

use std::ops::Range;

use super::syntax::Span;

/// Words for any error that naga finds in a piece of generated text.
pub(super) type Hint = Option<&'static str>;

struct Edit {
    replaced: Span,
    /// At one position: what closes, innermost first; what opens, outermost first; what replaces.
    order: (u8, isize),
    text: String,
    origin: Span,
    hint: Hint,
    is_cancelled: bool,
}

#[derive(Default)]
pub(super) struct Edits(Vec<Edit>);

impl Edits {
    fn push(&mut self, replaced: Span, rank: u8, text: String, origin: Span) -> &mut Hint {
        let order = (rank, self.0.len() as isize * if rank == 1 { -1 } else { 1 });
        &mut self
            .0
            .push_mut(Edit { replaced, order, text, origin, hint: None, is_cancelled: false })
            .hint
    }

    pub fn before(&mut self, span: Span, text: impl Into<String>) -> &mut Hint {
        self.push(Span::new(span.start, span.start), 1, text.into(), span)
    }

    pub fn after(&mut self, span: Span, text: impl Into<String>) -> &mut Hint {
        self.push(Span::new(span.end, span.end), 0, text.into(), span)
    }

    /// Replaces `span`, which is part of `origin` and has no edits of its own.
    pub fn replace(&mut self, span: Span, origin: Span, text: impl Into<String>) -> &mut Hint {
        self.push(span, 2, text.into(), origin)
    }

    /// Inserts text that stands for `origin`, and opens before whatever else does at `position`.
    pub fn insert(&mut self, position: u32, origin: Span, text: String) {
        self.push(Span::new(position, position), 1, text, origin);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The text of `span` with these edits, which must be all of its own.
    pub fn apply(&self, source: &str, span: Span, edits: Range<usize>) -> String {
        let mut edits: Vec<_> = self.0[edits].iter().filter(|edit| !edit.is_cancelled).collect();
        edits.sort_by_key(|edit| (edit.replaced.start, edit.order));
        let (mut text, mut at) = (String::new(), span.start);
        for edit in edits {
            // A comment may hold a `$`, which generated text reserves.
            let copied = Span::new(at, edit.replaced.start.max(at)).of(source).replace('$', "");
            for part in [&copied, &edit.text] {
                separate(&mut text, part);
                text += part;
            }
            at = at.max(edit.replaced.end);
        }
        text + &Span::new(at, span.end.max(at)).of(source).replace('$', "")
    }

    pub fn cancel(&mut self, edits: Range<usize>) {
        self.0[edits].iter_mut().for_each(|edit| edit.is_cancelled = true);
    }

    pub fn sort(&mut self) {
        self.0.retain(|edit| !edit.is_cancelled);
        self.0.sort_by_key(|edit| (edit.replaced.start, edit.order));
    }
}

/// Adds a space to `text` if `next` would otherwise join its last word, as after `if` in `if(v[i])`.
fn separate(text: &mut String, next: &str) {
    let is_word = |c: char| unicode_ident::is_xid_continue(c) || c == '$';
    if text.ends_with(is_word) && next.starts_with(is_word) {
        text.push(' ');
    }
}

/// A run of the output, up to the next.
#[derive(Clone, Copy)]
struct Piece {
    start: usize,
    origin: Span,
    copied: bool,
    hint: Hint,
}

pub(super) struct Output<'a> {
    pub text: String,
    source: &'a str,
    edits: &'a Edits,
    /// The name of each operation's function.
    functions: &'a [String],
    pieces: Vec<Piece>,
}

/// Replaces each `$n$` by the name of that operation's function.
pub(super) fn resolve<'a>(text: &'a str, functions: &'a [String]) -> impl Iterator<Item = &'a str> {
    text.split('$').enumerate().map(|(n, part)| match part.parse::<usize>() {
        Ok(op) if n % 2 == 1 => &functions[op],
        _ => part,
    })
}

impl<'a> Output<'a> {
    pub fn new(source: &'a str, edits: &'a Edits, functions: &'a [String]) -> Self {
        Self { text: String::new(), source, edits, functions, pieces: Vec::new() }
    }

    /// Adds generated text that stands for `origin`.
    pub fn generate(&mut self, text: &str, origin: Span, hint: Hint) {
        separate(&mut self.text, text);
        self.pieces.push(Piece { start: self.text.len(), origin, copied: false, hint });
        self.text.extend(resolve(text, self.functions));
    }

    /// Adds a part of the source, with its edits.
    pub fn copy(&mut self, span: Span) {
        let edits = &self.edits.0;
        let first =
            edits.partition_point(|edit| (edit.replaced.start, edit.order.0) <= (span.start, 0));
        let last =
            edits.partition_point(|edit| (edit.replaced.start, edit.order.0) <= (span.end, 0));
        let mut at = span.start;
        for edit in &edits[first..last.max(first)] {
            self.verbatim(Span::new(at, edit.replaced.start.max(at)));
            self.generate(&edit.text, edit.origin, edit.hint);
            at = at.max(edit.replaced.end);
        }
        self.verbatim(Span::new(at, span.end.max(at)));
    }

    fn verbatim(&mut self, origin: Span) {
        separate(&mut self.text, origin.of(self.source));
        self.pieces.push(Piece { start: self.text.len(), origin, copied: true, hint: None });
        self.text.push_str(origin.of(self.source));
    }

    /// The text of the source that a range of the output stands for.
    pub fn original(&self, range: Range<usize>) -> Option<&'a str> {
        let Span { start, end } = self.origin(range).0;
        self.source.get(start as usize..end as usize)
    }

    /// What a range of the output stands for in the source.
    pub fn origin(&self, range: Range<usize>) -> (Span, Hint) {
        let [(first, hint), (last, last_hint)] =
            [range.start, range.end.saturating_sub(1)].map(|at| {
                let piece = self.pieces
                    [self.pieces.partition_point(|piece| piece.start <= at).saturating_sub(1)];
                let byte = (piece.origin.start + (at - piece.start) as u32).min(piece.origin.end);
                (if piece.copied { Span::new(byte, byte + 1) } else { piece.origin }, piece.hint)
            });
        (Span::new(first.start, first.end.max(last.end)), hint.or(last_hint))
    }
}
