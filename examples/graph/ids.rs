//! The node ids of an edge list: whole numbers, or text.
//!
//! Any field would do as a text id, so a slip such as `1O` for `10` would become a node. To keep
//! that an error, a column holds text only if most of its ids are nothing like a number.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};

use crate::table;

#[derive(Clone, Copy, PartialEq)]
pub enum IdSyntax {
    /// Numbers or text, by what most ids in each column are.
    Inferred,
    /// Text, whatever it looks like.
    Text,
}

/// An edge as its line spells it.
pub struct RawEdge<'a> {
    pub line: usize,
    pub ends: [&'a str; 2],
}

/// Whether `field` is some spelling of a number, even one that is no id, such as `1,412.5`.
pub fn is_numeric(field: &str) -> bool {
    let is_grouping = |c: char| matches!(c, ',' | '\'') || c.is_whitespace();
    field.parse::<f64>().is_ok() || field.replace(is_grouping, "").parse::<f64>().is_ok()
}

/// For each end, whether most of its ids are text.
pub fn text_columns(edges: &[RawEdge]) -> [bool; 2] {
    [0, 1].map(|end| {
        let is_text = |id: &&str| !is_numeric(id) && !is_placeholder(id);
        2 * edges.iter().map(|edge| edge.ends[end]).filter(is_text).count() > edges.len()
    })
}

fn is_placeholder(field: &str) -> bool {
    table::is_missing(field) || field.starts_with('#') && table::is_spreadsheet_error(field)
}

/// The id in a column of numbers.
pub fn number(field: &str, line: usize) -> Result<i128> {
    expect_filled(field, line)?;
    whole_number(field).with_context(|| {
        format!(
            "line {line}: `{field:.40}` is not a node id: expected a whole number in plain digits; \
             correct it, start the line with `#` if it is no edge, or pass --text-ids"
        )
    })
}

/// Checks an id in a column of text.
pub fn check_text(field: &str, line: usize, syntax: IdSyntax) -> Result<()> {
    expect_filled(field, line)?;
    ensure!(
        syntax == IdSyntax::Text || !is_placeholder(field),
        "line {line}: `{field}` looks like a missing value; if it is a node id, pass --text-ids"
    );
    table::expect_decoded(field).with_context(|| format!("line {line}"))
}

/// Notes the first two text ids that differ only in case or a final period, as a slip would.
pub fn note_near_duplicates(edges: &[RawEdge]) {
    let mut spellings = HashMap::new();
    for &RawEdge { line, ends } in edges {
        for id in ends {
            let other = *spellings.entry(id.trim_end_matches('.').to_lowercase()).or_insert(id);
            if other != id {
                eprintln!("note: line {line}: `{id:.40}` is another node than `{other:.40}`");
                return;
            }
        }
    }
}

fn expect_filled(field: &str, line: usize) -> Result<()> {
    ensure!(!field.is_empty(), "line {line}: a node id is empty; fill it in, or remove the line");
    Ok(())
}

/// Also takes pandas's `7.0`, and NumPy's and R's `7e+00`. From 10¹¹ on, an exponent is how a
/// spreadsheet shows a number whose last digits it has dropped.
pub fn whole_number(field: &str) -> Option<i128> {
    if !field.contains(['e', 'E']) {
        return field.strip_suffix(".0").unwrap_or(field).parse().ok();
    }
    let value: f64 = field.parse().ok()?;
    (value.fract() == 0.0 && value.abs() < 1e11).then_some(value as i128)
}
