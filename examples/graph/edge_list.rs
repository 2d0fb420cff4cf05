//! Reads edge lists: finds the header, if there is one, and the two ends of each edge.

use std::collections::HashSet;
use std::fmt::{self, Display};

use anyhow::{Context, Result, bail, ensure};

use super::edges::Edges;
use super::ids::{self, IdSyntax, RawEdge};
use crate::table::{Record, Table};

const SOURCE_NAMES: [&str; 4] = ["source", "src", "from", "FromNodeId"];
const TARGET_NAMES: [&str; 4] = ["target", "dst", "to", "ToNodeId"];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Directed,
    Undirected,
    /// Undirected, and an id in one column is another node than the same id in the other.
    Bipartite,
}

/// The part of `text` that is read if it is an edge list.
pub fn find_table(text: &str) -> Table<'_> {
    Table::below_titles(text, is_certain_header, starts_with_two_numbers)
}

pub fn parse(table: &Table, kind: Kind, syntax: IdSyntax) -> Result<Edges> {
    let first = table.records().find(|r| !r.is_blank()).context("the file holds no edges")?;
    let margin = table.margin();
    ensure!(
        first.fields.len() >= margin + 2,
        "line {}: expected two node ids or a header, but found `{:.40}`",
        first.line,
        first.fields[margin]
    );
    let is_certain = is_certain_header(&first);
    let mut columns = [margin, margin + 1];
    if is_certain {
        columns = endpoint_columns(&first, margin)?;
    }
    let mut edges = raw_edges(table, &first, columns, syntax)?;
    let has_header = is_certain || is_header(&first, &edges)?;
    if has_header && endpoint_columns(&first, margin)? != columns {
        columns.reverse();
        edges.iter_mut().for_each(|edge| edge.ends.reverse());
    }
    let (header, edges) = edges.split_at(has_header.into());
    ensure!(!edges.is_empty(), "the file holds a header but no edges");

    let is_text = if syntax == IdSyntax::Text { [true; 2] } else { ids::text_columns(edges) };
    if is_text == [false; 2] {
        return numeric_graph(edges, kind);
    }
    // In `knows,1,2`, the first column could be a label.
    ensure!(
        has_header || is_text == [true; 2] || first.filled_width() == margin + 2,
        "line {}: cannot tell which of {:?} are the ends of an edge; \
         add a header that names them `source` and `target`",
        first.line,
        first.fields
    );
    for &RawEdge { line, ends } in edges {
        ensure!(
            header.iter().all(|header| header.ends != ends),
            "line {line}: {ends:?} repeats the header; remove the line"
        );
        for (id, is_text) in ends.into_iter().zip(is_text) {
            if is_text {
                ids::check_text(id, line, syntax)?;
            } else {
                ids::number(id, line)?;
            }
        }
    }
    let pairs: Vec<_> = edges.iter().map(|edge| edge.ends).collect();
    refuse_skipped_edges(table, &first, columns, &pairs, syntax)?;
    ids::note_near_duplicates(edges);
    named_graph(&pairs, kind)
}

/// The fields in `columns` of every record, the first included.
fn raw_edges<'a>(
    table: &Table<'a>,
    first: &Record,
    columns: [usize; 2],
    syntax: IdSyntax,
) -> Result<Vec<RawEdge<'a>>> {
    let like = format!("as on line {}", first.line);
    let edge = |record: Record<'a>| {
        record.expect_width(first.fields.len(), &like)?;
        Ok(RawEdge { line: record.line, ends: columns.map(|column| record.fields[column]) })
    };
    let is_edge = |comment: &Record| syntax == IdSyntax::Text && is_hashtag_edge(comment, first);
    table.records_with(is_edge).filter(|record| !record.is_blank()).map(edge).collect()
}

fn starts_with_two_numbers(record: &Record) -> bool {
    record.filled().take(2).filter(|field| ids::is_numeric(field)).count() == 2
}

/// The columns that `header` names as the source and as the target.
fn named_columns(header: &Record) -> [Option<usize>; 2] {
    [SOURCE_NAMES, TARGET_NAMES].map(|names| {
        let is_named = |field: &&str| names.iter().any(|name| field.eq_ignore_ascii_case(name));
        header.fields.iter().position(is_named)
    })
}

/// One name is not enough beside other text: `source a` is an edge of a flow network.
fn is_certain_header(record: &Record) -> bool {
    match named_columns(record) {
        [Some(_), Some(_)] => !starts_with_two_numbers(record),
        [None, None] => false,
        // pandas leaves the index of a series unnamed.
        _ => matches!(record.fields[..], ["", _]),
    }
}

/// Whether `first`, which does not name both ends, is a header. `edges` starts with it.
fn is_header(first: &Record, edges: &[RawEdge]) -> Result<bool> {
    let (ends, rest) = (edges[0].ends, &edges[1..]);
    let starts_as_number = |field: &str| field.starts_with(|c: char| c.is_numeric() || c == '-');
    let has_number = first.filled().any(starts_as_number);
    let is_text = ids::text_columns(rest);
    if is_text == [false; 2] {
        return Ok(!has_number);
    }
    let recurs = rest.iter().flat_map(|edge| edge.ends).any(|id| ends.contains(&id));
    let has_weight = first.filled().skip(2).any(starts_as_number);
    if recurs || has_weight {
        return Ok(false);
    }
    if is_text != [true; 2] {
        return Ok(!has_number);
    }
    ensure!(
        named_columns(first) != [None; 2],
        "line {}: `{:.40}` and `{:.40}` could be a header or an edge, as no other line has them; \
         name the columns `source` and `target`, on this line or on a new one above it",
        first.line,
        ends[0],
        ends[1]
    );
    Ok(true)
}

/// Where the ends of an edge are. Any other column may hold ids too, so it takes the header's word.
fn endpoint_columns(header: &Record, margin: usize) -> Result<[usize; 2]> {
    let (left, right) = (margin, margin + 1);
    match named_columns(header) {
        [Some(from), Some(to)] => Ok([from, to]),
        _ if header.filled_width() > margin + 2 => bail!(
            "line {}: cannot tell which of the columns {:?} hold the ends of an edge; \
             name them `source` and `target`",
            header.line,
            header.fields
        ),
        [from, to] if from == Some(right) || to == Some(left) => Ok([right, left]),
        _ => Ok([left, right]),
    }
}

/// Among text ids, an edge can pass for a title, and one that starts with a hashtag for a comment.
fn refuse_skipped_edges(
    table: &Table,
    first: &Record,
    columns: [usize; 2],
    pairs: &[[&str; 2]],
    syntax: IdSyntax,
) -> Result<()> {
    let ids: HashSet<_> = pairs.as_flattened().iter().copied().collect();
    let whole = Table { start: 1, ..*table };
    let above = whole.records_with(Record::starts_with_hashtag);
    for record in above.take_while(|record| record.line < first.line) {
        let mut ends = columns.iter().filter_map(|&column| record.fields.get(column));
        if let Some(id) = ends.find(|&end| ids.contains(end)) {
            bail!(
                "line {}: `{id:.40}` is a node id, but the line looks like a title or a comment; \
                 move it below the header, or start it with `# `",
                record.line
            );
        }
    }
    if syntax == IdSyntax::Text {
        return Ok(());
    }
    let mut hashtags = table.records_with(Record::starts_with_hashtag);
    if let Some(record) = hashtags.find(|record| is_hashtag_edge(record, first)) {
        bail!(
            "line {}: `{:.40}` could start an edge or a comment; \
             pass --text-ids, or start a comment with `# `",
            record.line,
            record.fields[0]
        );
    }
    Ok(())
}

fn is_hashtag_edge(record: &Record, first: &Record) -> bool {
    record.starts_with_hashtag()
        && record.line > first.line
        && record.fields.len() == first.fields.len()
}

fn numeric_graph(edges: &[RawEdge], kind: Kind) -> Result<Edges> {
    let pair = |edge: &RawEdge| {
        let [from, to] = edge.ends.map(|id| ids::number(id, edge.line));
        Ok([from?, to?])
    };
    let pairs = edges.iter().map(pair).collect::<Result<Vec<_>>>()?;
    let unsigned = |&[from, to]: &[i128; 2]| Some([from.try_into().ok()?, to.try_into().ok()?]);
    match pairs.iter().map(unsigned).collect::<Option<Vec<_>>>() {
        Some(pairs) if kind != Kind::Bipartite => {
            Edges::new(Vec::new(), &pairs, kind == Kind::Directed)
        }
        _ => named_graph(&pairs, kind),
    }
}

fn named_graph<Id: Copy + Ord + Display>(pairs: &[[Id; 2]], kind: Kind) -> Result<Edges> {
    if kind != Kind::Bipartite {
        return Edges::named(pairs, kind == Kind::Directed);
    }
    let sided = pairs.iter().map(|&[left, right]| [Side::Left(left), Side::Right(right)]);
    Edges::named(&sided.collect::<Vec<_>>(), false)
}

/// An id in a bipartite graph.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side<Id> {
    Left(Id),
    Right(Id),
}

impl<Id: Display> Display for Side<Id> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Left(id) => write!(f, "{id} (left)"),
            Self::Right(id) => write!(f, "{id} (right)"),
        }
    }
}
