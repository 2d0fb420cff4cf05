//! Turns the fields of one feature's column into the numbers that the trees test.
//!
//! Text can only be a category, but `2` could be the category 2 or the code of the third one.
//! A column is read one way throughout, and as categories only if it has text or the user says so.

use anyhow::{Context, Result, bail, ensure};

use super::categories::{Candidates, CategoryList, number};
use crate::table::{self, is_missing};

const FLAG: &str = "--pandas-categories";

/// How the rows give a categorical feature.
#[derive(Clone, Copy, PartialEq)]
pub enum CategorySyntax {
    /// As text, or by its code.
    TextOrCodes,
    /// As the pandas frame had it.
    Pandas,
}

/// One field of the column.
pub struct Cell<'a> {
    pub line: usize,
    pub field: &'a str,
}

pub struct Column<'a> {
    pub feature: &'a str,
    /// Counted from 1.
    pub position: usize,
    pub cells: Vec<Cell<'a>>,
}

impl Column<'_> {
    /// The value of each cell; NaN for a missing one.
    pub fn values(&self, candidates: &Candidates, syntax: CategorySyntax) -> Result<Vec<f64>> {
        if candidates.lists.is_empty() {
            return self.map(plain);
        }
        if !candidates.is_used && (candidates.may_have_none || candidates.lists.len() > 1) {
            // No prediction depends on it, so it does not matter which list is right.
            return Ok(vec![f64::NAN; self.cells.len()]);
        }
        let lists = self.best_matches(&candidates.lists);
        let is_known = |field| lists.iter().any(|list| list.contains(field));
        let has_text = self.present().any(|field| field.parse::<f64>().is_err() && is_known(field));
        if !has_text && syntax == CategorySyntax::TextOrCodes {
            return self.codes(candidates, &lists);
        }
        let may_be_plain = candidates.may_have_none && !has_text;
        if may_be_plain && !self.cells.iter().any(|cell| is_known(cell.field)) {
            return self.map(plain);
        }
        self.categories(&lists, may_be_plain, syntax)
    }

    /// The fields that are not missing values.
    fn present(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| cell.field).filter(|field| !is_missing(field))
    }

    fn map(&self, value: impl Fn(&str) -> Result<f64>) -> Result<Vec<f64>> {
        let value = |cell: &Cell| value(cell.field).with_context(|| self.locate(cell));
        self.cells.iter().map(value).collect()
    }

    fn locate(&self, cell: &Cell) -> String {
        format!("line {}, column {}", cell.line, self.position)
    }

    /// Those of `lists` that hold the most fields.
    fn best_matches<'a>(&self, lists: &[&'a CategoryList]) -> Vec<&'a CategoryList> {
        let matches = |list: &&CategoryList| self.present().filter(|f| list.contains(f)).count();
        let counts: Vec<_> = lists.iter().map(matches).collect();
        let most = counts.iter().max();
        let best = lists.iter().zip(&counts).filter(|&(_, count)| Some(count) == most);
        best.map(|(&list, _)| list).collect()
    }

    /// Reads the column as `.cat.codes`, in which -1 is a missing value.
    fn codes(&self, candidates: &Candidates, best: &[&CategoryList]) -> Result<Vec<f64>> {
        let feature = self.feature;
        let count = candidates.lists.iter().map(|list| list.len).max().unwrap_or(0);
        let has_codes = self.present().next().is_some();
        let values = self.map(|field| {
            if is_missing(field) {
                ensure!(
                    has_codes || field.is_empty() || !best.iter().any(|list| list.contains(field)),
                    "`{field}` could be a missing value or a category of `{feature}`; \
                     leave a missing value empty, or pass {FLAG}"
                );
                return Ok(f64::NAN);
            }
            let value = number(field).with_context(|| self.unseen(field))?;
            if candidates.may_have_none {
                return Ok(value);
            }
            ensure!(
                value.fract() == 0.0 && (-1.0..count as f64).contains(&value),
                "`{field:.40}` is not a code of `{feature}`, which has {count} categories with \
                 codes from 0; to read all categories as pandas had them, pass {FLAG}"
            );
            Ok(if value < 0.0 { f64::NAN } else { value })
        })?;
        let reads_otherwise = |list: &&CategoryList| {
            self.present().all(|field| list.contains(field))
                && self.present().any(|field| !is_own_code(list, field))
        };
        if best.iter().any(reads_otherwise) {
            eprintln!(
                "note: the numbers of `{feature}` are taken for codes, but could be its \
                 categories; if they are, pass {FLAG}"
            );
        }
        Ok(values)
    }

    /// Reads the column as categories. Each of `lists` could be the right one, so they must agree.
    fn categories(
        &self,
        lists: &[&CategoryList],
        may_be_plain: bool,
        syntax: CategorySyntax,
    ) -> Result<Vec<f64>> {
        let feature = self.feature;
        let values = self.map(|field| {
            if field.is_empty() {
                return Ok(f64::NAN);
            }
            let code = lists[0].code(field)?;
            let mut agree = !may_be_plain || is_missing(field) || is_own_code(lists[0], field);
            for list in &lists[1..] {
                agree &= list.code(field)? == code;
            }
            ensure!(
                agree,
                "`{field:.40}` is ambiguous: the model does not say which list of \
                 `pandas_categorical` belongs to `{feature}`; give categories by their \
                 `.cat.codes`, without {FLAG}"
            );
            if let Some(code) = code {
                return Ok(code as f64);
            }
            table::expect_decoded(field)?;
            if syntax == CategorySyntax::TextOrCodes && !is_missing(field) {
                bail!(self.unseen(field));
            }
            Ok(f64::NAN)
        })?;
        let is_lost = |cell: &Cell| !is_missing(cell.field) || lists[0].contains(cell.field);
        let cells = self.cells.iter().zip(&values);
        let mut lost = cells.filter(|(cell, value)| value.is_nan() && is_lost(cell));
        if let Some((cell, _)) = lost.next() {
            eprintln!(
                "note: {}: `{:.40}` and {} more of `{feature}` are taken for missing values, \
                 as are all unseen or empty categories",
                self.locate(cell),
                cell.field,
                lost.count()
            );
        }
        Ok(values)
    }

    fn unseen(&self, field: &str) -> String {
        format!(
            "`{field:.40}` is not a category of `{}`; correct it, or pass {FLAG} to take unseen \
             categories for missing values, as LightGBM does",
            self.feature
        )
    }
}

/// Whether `field` means the same as a category and as a code.
fn is_own_code(list: &CategoryList, field: &str) -> bool {
    list.code(field).is_ok_and(|code| code.is_some_and(|code| number(field) == Some(code as f64)))
}

fn plain(field: &str) -> Result<f64> {
    if is_missing(field) {
        return Ok(f64::NAN);
    }
    number(field).with_context(|| format!("`{field:.40}` is not a number such as 1234.5"))
}
