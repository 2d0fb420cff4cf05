//! Tells a graph file's format from the comments at its top.

use anyhow::Result;

use super::edge_list::{self, Kind};
use super::edges::Edges;
use super::ids::IdSyntax;
use super::matrix_market;
use crate::table;

/// What a spreadsheet may put around the words of a comment.
const PADDING: [char; 5] = [' ', '\t', ',', ';', '"'];

/// The graph in `text`, which is an edge list or a Matrix Market file.
pub fn parse(text: &str, syntax: IdSyntax) -> Result<Edges> {
    let table = edge_list::find_table(text);
    let mut kind = Kind::Directed;
    let lines = table::lines(text).zip(1..);
    let preamble = lines.take_while(|&(text, line)| line < table.start || table::is_comment(text));
    for (comment, line) in preamble {
        let comment = comment.trim_start_matches(PADDING).to_lowercase();
        if !comment.starts_with(['#', '%']) {
            continue;
        }
        let words = comment.trim_start_matches(['#', '%', ' ']).trim_end_matches(PADDING);
        match words.split_whitespace().collect::<Vec<_>>()[..] {
            ["matrixmarket", ref banner @ ..] => return matrix_market::parse(text, banner, line),
            // How KONECT marks a file that numbers each of two sides from 1.
            ["bip", ..] if comment.starts_with('%') => kind = Kind::Bipartite,
            // How SNAP and KONECT mark a file that holds each edge in one direction only.
            ["undirected" | "sym", ..] if kind == Kind::Directed => kind = Kind::Undirected,
            _ => {}
        }
    }
    edge_list::parse(&table, kind, syntax)
}
