//! Text files with a record on each line, as programs write them and as people save them: with
//! any common separator, and with comments, titles or empty columns around the table.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// How many lines above a table may be titles.
const MAX_TITLES: usize = 20;

/// Gives the text of the file at `path` to `parse`, and names the file in any error.
pub fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    fs::read(path)
        .map_err(anyhow::Error::from)
        .and_then(|bytes| parse(&encoding_rs::UTF_8.decode(&bytes).0))
        .with_context(|| format!("cannot read {}", path.display()))
}

/// The fields of one line.
pub struct Record<'a> {
    /// Counted from 1.
    pub line: usize,
    pub fields: Vec<&'a str>,
}

impl<'a> Record<'a> {
    fn split(text: &'a str, line: usize, separator: Option<char>) -> Self {
        let fields = text.split(outside_quotes(separator.unwrap_or(' ')));
        // A run of white space separates only once.
        let fields = fields.filter(|field| separator.is_some() || !field.is_empty());
        Self { line, fields: fields.map(unquote).collect() }
    }

    /// Whether the first field is like `#gpu`, which could be data as well as a comment.
    pub fn starts_with_hashtag(&self) -> bool {
        let rest = self.fields.first().and_then(|field| field.strip_prefix(['#', '%']));
        rest.is_some_and(|rest| !rest.is_empty() && !rest.starts_with([' ', '#', '%']))
    }

    /// The fields that are not empty.
    pub fn filled(&self) -> impl Iterator<Item = &'a str> {
        self.fields.iter().copied().filter(|field| !field.is_empty())
    }

    /// The number of fields up to the last that is not empty.
    pub fn filled_width(&self) -> usize {
        self.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
    }

    /// The first column that is not empty.
    fn indent(&self) -> Option<usize> {
        self.fields.iter().position(|field| !field.is_empty())
    }

    fn is_lone_cell(&self) -> bool {
        self.filled().count() == 1
    }

    fn has_word(&self) -> bool {
        self.filled().flat_map(str::split_whitespace).any(is_word)
    }

    /// Whether this is a line of separators, as a spreadsheet writes for an empty row.
    pub fn is_blank(&self) -> bool {
        self.fields.iter().all(|field| field.is_empty())
    }

    /// Fails unless there are `width` fields, and after them only separators. `like` says what
    /// sets that number.
    pub fn expect_width(&self, width: usize, like: &str) -> Result<()> {
        let (line, found) = (self.line, self.fields.len());
        ensure!(
            found >= width && self.fields[width..].iter().all(|field| field.is_empty()),
            "line {line}: expected {width} columns, {like}, but found {found}"
        );
        Ok(())
    }
}

/// The lines of `text`, which may end in LF, CRLF or CR.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// Whether `line` is empty, a comment, or Excel's `sep=;`.
pub fn is_comment(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '"']);
    let first = line.split(['\t', ';', ',', ' ', '"']).next();
    let marked = line.trim_start().starts_with(['#', '%']);
    line.is_empty()
        || line.starts_with("sep=")
        || marked && !first.is_some_and(is_spreadsheet_error)
}

/// A row that starts with `#N/A` or `#DIV/0!` is a bad row, and must not vanish as a comment.
pub fn is_spreadsheet_error(field: &str) -> bool {
    field == "#N/A" || field.ends_with(['!', '?']) && !field.contains(char::is_lowercase)
}

/// Whether `field` is how a spreadsheet, R or a database writes a missing value.
pub fn is_missing(field: &str) -> bool {
    ["", "NaN", "NA", "N/A", "#N/A", "null"].iter().any(|word| field.eq_ignore_ascii_case(word))
}

/// Fails if decoding replaced a part of `field`, which could make two names equal.
pub fn expect_decoded(field: &str) -> Result<()> {
    ensure!(
        !field.contains(char::REPLACEMENT_CHARACTER),
        "`{field:.40}` is not UTF-8; save the file as UTF-8"
    );
    Ok(())
}

/// The lines of a file from its header, or its first row, on.
pub struct Table<'a> {
    pub text: &'a str,
    /// The lines before this one are titles, comments or blank.
    pub start: usize,
    /// `None` for white space. One for the whole table keeps `1,5` from passing as two numbers.
    pub separator: Option<char>,
}

impl<'a> Table<'a> {
    /// The table that begins at line `start`. Its first line with data settles the separator.
    pub fn starting_at(text: &'a str, start: usize) -> Self {
        let first = standalone_records(text).find(|(record, _)| record.line >= start);
        Self { text, start, separator: first.and_then(|(_, separator)| separator) }
    }

    /// The table below any titles, each of which gets a note on standard error. `is_header` tells
    /// a line that is certainly the header, and `is_row` one that may be a row.
    pub fn below_titles(
        text: &'a str,
        is_header: impl Fn(&Record) -> bool,
        is_row: impl Fn(&Record) -> bool,
    ) -> Self {
        let top: Vec<_> = standalone_records(text).take(MAX_TITLES + 1).collect();
        // Above a certain header, a title need not differ from the rows in shape.
        let header = top.iter().position(|(record, _)| is_header(record)).filter(|&header| {
            let mut above = top[..header].iter().map(|(record, _)| record);
            above.all(|record| record.has_word() && (record.is_lone_cell() || !is_row(record)))
        });
        let titles = header.unwrap_or_else(|| {
            let is_title = |pair: &&[Standalone]| {
                let record = &pair[0].0;
                !is_header(record) && !is_row(record) && stands_out(&pair[0], &pair[1])
            };
            top.windows(2).take_while(is_title).count()
        });
        for (title, _) in &top[..titles] {
            eprintln!("note: line {} is taken for a title", title.line);
        }
        let start = if header.is_some() || titles > 0 { top[titles].0.line } else { 1 };
        Self::starting_at(text, start)
    }

    /// The header, if there is one, and the rows.
    pub fn records(&self) -> impl Iterator<Item = Record<'a>> {
        self.records_with(|_| false)
    }

    /// Like [`Self::records`], with those comments that `is_row`: text may start with `#`.
    pub fn records_with(
        &self,
        is_row: impl Fn(&Record<'a>) -> bool,
    ) -> impl Iterator<Item = Record<'a>> {
        numbered(self.text).skip(self.start - 1).filter_map(move |(text, line)| {
            let record = Record::split(text, line, self.separator);
            (!is_comment(text) || is_row(&record)).then_some(record)
        })
    }

    /// How many columns on the left are empty in every record.
    pub fn margin(&self) -> usize {
        let mut margin = None;
        for indent in self.records().filter_map(|record| record.indent()) {
            if indent == 0 {
                return 0;
            }
            margin = Some(indent.min(margin.unwrap_or(indent)));
        }
        margin.unwrap_or(0)
    }
}

/// A line split by the separator that it suggests itself, and that separator.
type Standalone<'a> = (Record<'a>, Option<char>);

fn standalone_records(text: &str) -> impl Iterator<Item = Standalone<'_>> {
    let data = numbered(text).filter(|(text, _)| !is_comment(text));
    let records = data.map(|(text, line)| {
        let separator = ['\t', ';', ','].into_iter().find(|&c| text.contains(outside_quotes(c)));
        (Record::split(text, line, separator), separator)
    });
    records.filter(|(record, _)| !record.is_blank())
}

/// Whether a line is a title by its shape: words that do not line up with the next line's fields.
fn stands_out((line, separator): &Standalone, (next, next_separator): &Standalone) -> bool {
    if !line.has_word() || next.fields.len() < 2 {
        return false;
    }
    if line.is_lone_cell() {
        return true;
    }
    if separator.is_some() || !is_word(line.fields[0]) {
        return false;
    }
    // R writes a header that is one name short, above rows that start with their own names.
    let width = line.fields.len();
    let lines_up = (width..=width + 1).contains(&next.filled().count());
    matches!(next_separator, Some(',' | ';')) || !lines_up
}

/// Whether `text` is too unlike a number to be a slip in one.
fn is_word(text: &str) -> bool {
    let letters = text.chars().filter(|c| c.is_alphabetic()).count();
    let is_value = is_missing(text) || is_spreadsheet_error(text) || text.parse::<f64>().is_ok();
    letters >= 2 && !text.starts_with(char::is_numeric) && !is_value
}

fn numbered(text: &str) -> impl Iterator<Item = (&str, usize)> {
    lines(text).zip(1..)
}

/// Matches `separator` outside quotes. A space stands for any white space.
fn outside_quotes(separator: char) -> impl FnMut(char) -> bool {
    let mut quoted = false;
    move |c| {
        quoted ^= c == '"';
        !quoted && (c == separator || separator == ' ' && c.is_whitespace())
    }
}

fn unquote(field: &str) -> &str {
    field.trim().trim_matches('"').trim()
}
