//! Reads the rows to predict: finds the header, if there is one, and the column of each feature.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};

use super::categories::{Candidates, number};
use super::column::{CategorySyntax, Cell, Column};
use super::model::Forest;
use crate::table::{Record, Table, is_missing};

const ONE_EACH: &str = "one for each feature of the model";

/// The rows of `text`, each with a value for every feature of `forest`; a missing one is NaN.
pub fn parse(text: &str, forest: &Forest, syntax: CategorySyntax) -> Result<Vec<Vec<f64>>> {
    let features = Features::of(forest);
    let table = Table::below_titles(
        text,
        |record| features.are_all_named_by(record),
        |record| features.may_be_row(record),
    );
    let mut records: Vec<_> =
        table.records_with(|record| features.is_hashtag_row(record)).collect();
    // Only empty rows at the end can go without moving a prediction to another line.
    while records.pop_if(|last| last.is_blank()).is_some() {}
    ensure!(!records.is_empty(), "the file holds no rows");

    // An empty first column is a feature with no values, unless there are columns to spare.
    let count = features.names.len();
    let widest = records.iter().map(Record::filled_width).max().unwrap_or(0);
    let narrowest = records.iter().map(|record| record.fields.len()).min().unwrap_or(0);
    let spare = if widest > count { narrowest.saturating_sub(count) } else { 0 };
    let margin = table.margin().min(spare);

    let first = &records[0];
    refuse_column_numbers(first, margin)?;
    let (columns, width, like, rows) = if features.is_header(first, margin) {
        let like = format!("as on line {}", first.line);
        (features.named_columns(first, margin)?, first.fields.len(), like, &records[1..])
    } else {
        ((margin..margin + count).collect(), margin + count, ONE_EACH.to_owned(), &records[..])
    };
    ensure!(!rows.is_empty(), "the file holds no rows");
    for row in rows {
        ensure!(
            !row.is_blank(),
            "line {}: the row is empty; remove it, or write NaN for each missing value",
            row.line
        );
        row.expect_width(width, &like)?;
    }

    let mut values: Vec<_> = rows.iter().map(|_| Vec::with_capacity(count)).collect();
    for (feature, column) in columns.into_iter().enumerate() {
        let cells = rows.iter().map(|row| Cell { line: row.line, field: row.fields[column] });
        let column = Column {
            feature: &features.names[feature],
            position: column + 1,
            cells: cells.collect(),
        };
        let found = column.values(&features.categories[feature], syntax)?;
        for (row, value) in values.iter_mut().zip(found) {
            row.push(value);
        }
    }
    Ok(values)
}

/// `0,1,2,3` is what pandas writes above unnamed columns, but it could be a row.
fn refuse_column_numbers(first: &Record, margin: usize) -> Result<()> {
    let fields = &first.fields[margin..];
    let mut numbered = fields.iter().zip(0_usize..);
    ensure!(
        fields.len() < 3 || !numbered.all(|(field, i)| *field == i.to_string()),
        "line {}: `0, 1, 2, ..` could be a header or a row; remove it, or write 0.0 for its 0",
        first.line
    );
    Ok(())
}

/// What the model expects of the columns.
struct Features<'a> {
    names: &'a [String],
    categories: Vec<Candidates<'a>>,
    /// Only where it tells two features apart.
    case_matters: bool,
}

impl<'a> Features<'a> {
    fn of(forest: &'a Forest) -> Self {
        let names = &forest.feature_names;
        let lowered: HashSet<_> = names.iter().map(|name| name.to_lowercase()).collect();
        let categories = (0..names.len()).map(|feature| forest.categories.of(feature)).collect();
        Self { names, categories, case_matters: lowered.len() < names.len() }
    }

    /// Whether `record` has a field for each feature, with text only where a category can be.
    fn may_be_row(&self, record: &Record) -> bool {
        let margin = record.filled_width().saturating_sub(self.names.len());
        let mut fields = record.fields[margin..].iter().zip(&self.categories);
        record.fields.len() >= self.names.len()
            && record.fields[..margin].iter().all(|field| field.is_empty())
            && fields.all(|(field, feature)| !is_text(field) || !feature.lists.is_empty())
    }

    /// Whether `record` starts with a category such as `#1`, and so is no comment.
    fn is_hashtag_row(&self, record: &Record) -> bool {
        let mut lists = self.categories.iter().flat_map(|feature| &feature.lists);
        record.starts_with_hashtag() && lists.any(|list| list.contains(record.fields[0]))
    }

    fn are_all_named_by(&self, record: &Record) -> bool {
        let columns = self.columns_by_name(record);
        record.filled().any(is_text) && columns.iter().all(|found| !found.is_empty())
    }

    /// Unless it names every feature, a header has a name and no value, so a first row with a slip
    /// in it is not taken for one.
    fn is_header(&self, first: &Record, margin: usize) -> bool {
        let is_value = |(field, feature): (&&str, &Candidates)| {
            !field.is_empty() && feature.lists.iter().any(|list| list.contains(field))
        };
        let fields = || first.fields[margin..].iter().zip(&self.categories);
        if self.are_all_named_by(first) {
            if fields().all(is_value) {
                eprintln!("note: line {} is taken for a header, but could be a row", first.line);
            }
            return true;
        }
        let is_name = |field: &str| is_text(field) && field.contains(char::is_alphabetic);
        let has_number = first.filled().any(|field| !is_missing(field) && !is_text(field));
        first.filled().any(is_name) && !has_number && !fields().any(is_value)
    }

    /// For each feature, the columns that have its name. LightGBM writes `_` for a space in one.
    fn columns_by_name(&self, header: &Record) -> Vec<Vec<usize>> {
        let key = |name: &str| {
            let name = name.replace(' ', "_");
            if self.case_matters { name } else { name.to_lowercase() }
        };
        let mut columns: HashMap<_, Vec<_>> = HashMap::new();
        for (column, name) in header.fields.iter().enumerate() {
            columns.entry(key(name)).or_default().push(column);
        }
        self.names.iter().map(|name| columns.get(&key(name)).cloned().unwrap_or_default()).collect()
    }

    /// The column of each feature.
    fn named_columns(&self, header: &Record, margin: usize) -> Result<Vec<usize>> {
        let found = self.columns_by_name(header);
        let made_up = self.names.iter().zip(0..).all(|(name, i)| *name == format!("Column_{i}"));
        if made_up && found.iter().all(Vec::is_empty) {
            let end = margin + self.names.len();
            header.expect_width(end, ONE_EACH)?;
            return Ok((margin..end).collect());
        }
        let column = |(name, found): (&String, Vec<usize>)| {
            ensure!(
                found.len() == 1,
                "line {}: expected one column named `{name}`, but found {} in {:?}",
                header.line,
                found.len(),
                header.fields
            );
            Ok(found[0])
        };
        self.names.iter().zip(found).map(column).collect()
    }
}

fn is_text(field: &str) -> bool {
    !is_missing(field) && number(field).is_none()
}
