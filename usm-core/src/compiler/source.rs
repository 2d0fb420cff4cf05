//! The files of a source as one text, with the values that the host gives to its `override`s.
//!
//! Every pass works on ranges of that one text. Only a message needs to know which file a range is in.

use std::ops::Range;

use super::syntax::TextRange;
use crate::schema::Scalar;

#[derive(Clone, Debug, Default)]
pub(crate) struct SourceText {
    /// The files, each after a line break but the first.
    pub(super) text: String,
    files: Vec<FileExtent>,
    /// The bytes of each line, without its break.
    lines: Vec<Range<usize>>,
    /// A later one replaces an earlier one of its name.
    pub constants: Vec<HostConstant>,
}

#[derive(Clone, Debug)]
struct FileExtent {
    name: String,
    /// Its bytes in the text.
    bytes: Range<usize>,
    first_line: usize,
}

/// The value for an `override`.
#[derive(Clone, Debug)]
pub(crate) struct HostConstant {
    pub name: String,
    pub scalar: Scalar,
    /// A constant expression of that type. `None` for a NaN or an infinity, which WGSL cannot spell.
    pub wgsl: Option<String>,
}

/// A line of a file, split at a position.
pub(super) struct SourceLine<'a> {
    pub file: &'a str,
    /// Counted from 1.
    pub number: u32,
    pub before: &'a str,
    pub after: &'a str,
}

impl SourceText {
    /// One file, which has no name.
    pub fn unnamed(text: &str) -> Self {
        let mut source = Self::default();
        source.add_file(String::new(), text);
        source
    }

    pub fn add_file(&mut self, name: String, text: &str) {
        if !self.files.is_empty() {
            self.text.push('\n');
        }
        let start = self.text.len();
        self.text.push_str(text);
        let end = self.text.len();
        self.files.push(FileExtent { name, bytes: start..end, first_line: self.lines.len() });
        let mut line_start = start;
        for (at, mark) in text.match_indices(['\n', '\r']) {
            if !(mark == "\n" && text[..at].ends_with('\r')) {
                self.lines.push(line_start..start + at);
            }
            line_start = start + at + 1;
        }
        self.lines.push(line_start..end);
    }

    /// The range of each file.
    pub(super) fn files(&self) -> impl Iterator<Item = TextRange> {
        self.files.iter().map(|file| TextRange::new(file.bytes.start as u32, file.bytes.end as u32))
    }

    /// The line on which `span` starts, split there.
    pub(super) fn line_at(&self, span: TextRange) -> SourceLine<'_> {
        let position = self.text.floor_char_boundary(span.start as usize);
        let file = &self.files[self.files.partition_point(|it| it.bytes.start <= position) - 1];
        let index = self.lines.partition_point(|line| line.start <= position) - 1;
        let line = &self.lines[index];
        let (before, after) = self.text[line.clone()].split_at(position.min(line.end) - line.start);
        SourceLine {
            file: &file.name,
            number: (index - file.first_line) as u32 + 1,
            before: before.trim_start_matches('\u{feff}'),
            after,
        }
    }
}
