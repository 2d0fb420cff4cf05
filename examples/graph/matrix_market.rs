//! Reads Matrix Market coordinate files.

use anyhow::{Context, Result, bail, ensure};

use super::edges::{Edges, MAX_NODES};
use super::ids::whole_number;
use crate::table::{Record, Table};

/// `banner` is the words that follow `%%MatrixMarket` on `line`, in lower case.
pub fn parse(text: &str, banner: &[&str], line: usize) -> Result<Edges> {
    let ["matrix", "coordinate", field, symmetry] = *banner else {
        bail!(
            "line {line}: expected `matrix coordinate FIELD SYMMETRY`, but found `{}`",
            banner.join(" ")
        );
    };
    let width = match field {
        "pattern" => 2,
        "integer" | "real" | "double" => 3,
        "complex" => 4,
        _ => bail!("line {line}: `{field}` is not pattern, integer, real or complex"),
    };
    let directed = match symmetry {
        "general" => true,
        "symmetric" | "skew-symmetric" | "hermitian" => false,
        _ => bail!(
            "line {line}: `{symmetry}` is not general, symmetric, skew-symmetric or hermitian"
        ),
    };

    // The format separates fields by any white space.
    let spaced = text.replace('\t', " ");
    let table = Table::starting_at(&spaced, line + 1);
    let mut records = table.records();
    let size = records.next().context("the matrix's size is missing")?;
    let (nodes, entries) = matrix_size(&size)?;

    let like = format!("as in any {field} matrix");
    let mut pairs = Vec::new();
    for record in records {
        record.expect_width(width, &like)?;
        let [row, column] = [0, 1].map(|column| integer(&record, column, "an index"));
        let pair = [row?, column?];
        if let Some(index) = pair.iter().find(|index| !(1..=nodes).contains(index)) {
            bail!("line {}: index {index} is not in 1 to {nodes}", record.line);
        }
        pairs.push(pair);
    }
    ensure!(
        pairs.len() as u64 == entries,
        "line {}: the size promises {entries} entries, but {} follow",
        size.line,
        pairs.len()
    );
    Edges::new((1..=nodes).collect(), &pairs, directed)
}

/// The numbers of nodes and of entries.
fn matrix_size(size: &Record) -> Result<(u64, u64)> {
    size.expect_width(3, "the numbers of rows, columns and entries")?;
    let [rows, columns, entries] = [0, 1, 2].map(|column| integer(size, column, "a size"));
    let (line, rows, columns) = (size.line, rows?, columns?);
    ensure!(
        rows == columns,
        "line {line}: a graph's matrix is square, but this one is {rows} by {columns}"
    );
    ensure!(
        rows <= MAX_NODES as u64,
        "line {line}: {rows} nodes are more than the limit of {MAX_NODES}"
    );
    Ok((rows, entries?))
}

fn integer(record: &Record, column: usize, what: &str) -> Result<u64> {
    let (line, field) = (record.line, record.fields[column]);
    whole_number(field).and_then(|number| number.try_into().ok()).with_context(|| {
        format!("line {line}: `{field:.40}` is not {what}: expected a whole number in plain digits")
    })
}
