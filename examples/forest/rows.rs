//! Reads the rows to predict.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};

use crate::table::{Record, Table};

/// The rows of `text`, each with a value for every one of `features`; a missing one is NaN.
pub fn parse(text: &str, features: &[String]) -> Result<Vec<Vec<f64>>> {
    let table = Table::starting_at(text, 1);
    let mut records = table.records().peekable();
    if let Some(first) = records.peek() {
        refuse_column_numbers(first)?;
    }
    let (columns, width, like) = match records.next_if(is_header) {
        Some(header) => (
            named_columns(&header, features)?,
            header.fields.len(),
            format!("as on line {}", header.line),
        ),
        None => (
            (0..features.len()).collect(),
            features.len(),
            "one for each feature of the model".to_owned(),
        ),
    };

    let row = |record: Record| {
        let line = record.line;
        ensure!(
            !record.is_blank(),
            "line {line}: the row is empty; remove it, or write NaN for each missing value"
        );
        record.expect_width(width, &like)?;
        let value = |&column: &usize| {
            let field = record.fields[column];
            number(field).with_context(|| {
                format!(
                    "line {line}, column {}: `{field:.40}` is not a number such as 1234.5",
                    column + 1
                )
            })
        };
        columns.iter().map(value).collect()
    };
    // Only empty rows at the end can go without moving a prediction to another line.
    let mut records: Vec<_> = records.collect();
    while records.pop_if(|last| last.is_blank()).is_some() {}
    ensure!(!records.is_empty(), "the file holds no rows");
    records.into_iter().map(row).collect()
}

fn number(field: &str) -> Option<f64> {
    let missing = ["", "NA", "N/A", "#N/A", "null"];
    if missing.iter().any(|word| field.eq_ignore_ascii_case(word)) {
        return Some(f64::NAN);
    }
    field.parse().ok()
}

/// A header has a name and no number, so a first row with a slip in it is not taken for one.
fn is_header(record: &Record) -> bool {
    let fields = || record.fields.iter();
    let is_name = |field: &&str| number(field).is_none() && field.contains(char::is_alphabetic);
    let is_number = |field: &&str| number(field).is_some_and(|value| !value.is_nan());
    fields().any(is_name) && !fields().any(is_number)
}

/// `0,1,2,3` is what pandas writes above unnamed columns, but it could be a row.
fn refuse_column_numbers(first: &Record) -> Result<()> {
    let mut numbered = first.fields.iter().zip(0_usize..);
    ensure!(
        first.fields.len() < 3 || !numbered.all(|(field, i)| *field == i.to_string()),
        "line {}: `0, 1, 2, ..` could be a header or a row; remove it, or write 0.0 for its 0",
        first.line
    );
    Ok(())
}

/// The column of each feature. LightGBM writes `_` for a space in a name. Case matters only where
/// it tells two features apart.
fn named_columns(header: &Record, features: &[String]) -> Result<Vec<usize>> {
    let line = header.line;
    let lowered: HashSet<_> = features.iter().map(|name| name.to_lowercase()).collect();
    let case_matters = lowered.len() < features.len();
    let key = |name: &str| {
        let name = name.replace(' ', "_");
        if case_matters { name } else { name.to_lowercase() }
    };
    let keys: Vec<_> = header.fields.iter().map(|name| key(name)).collect();
    let named = |feature: &str| -> Vec<usize> {
        let feature = key(feature);
        (0..keys.len()).filter(|&column| keys[column] == feature).collect()
    };
    let made_up = features.iter().zip(0..).all(|(name, i)| *name == format!("Column_{i}"));
    if made_up && features.iter().all(|feature| named(feature).is_empty()) {
        header.expect_width(features.len(), "one for each feature of the model")?;
        return Ok((0..features.len()).collect());
    }
    let column = |feature: &String| {
        let found = named(feature);
        ensure!(
            found.len() == 1,
            "line {line}: expected one column named `{feature}`, but found {} in {:?}",
            found.len(),
            header.fields
        );
        Ok(found[0])
    };
    features.iter().map(column).collect()
}
