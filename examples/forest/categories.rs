//! The categories of a model that was trained on a pandas frame.
//!
//! LightGBM replaces each value of a categorical column by its code: its index in the column's
//! list of categories. A dump has those lists in column order, as `pandas_categorical`, but does
//! not say which columns they belong to. Usually they are the features that it treats as
//! categorical. But an ordered column counts as numerical and a constant one is left out, while
//! `categorical_feature` can add columns that have no list. So a feature gets every list that may
//! be its own, and `column.rs` chooses by the values in the rows.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, bail};
use serde_json::Value;

/// What a dump tells of a feature.
#[derive(Clone, Copy)]
pub struct Evidence {
    pub is_categorical: bool,
    /// Whether any split tests it.
    pub is_used: bool,
    /// How long its list is at least; `None` if it had values that are no codes.
    pub min_categories: Option<usize>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Categories {
    lists: Vec<CategoryList>,
    /// One for each feature, or none if the model has no lists.
    features: Vec<Placement>,
}

/// Where a feature's list can be.
#[derive(Debug, PartialEq)]
struct Placement {
    lists: Range<usize>,
    min_categories: usize,
    may_have_none: bool,
    is_used: bool,
}

/// The lists that may be one feature's.
pub struct Candidates<'a> {
    pub lists: Vec<&'a CategoryList>,
    /// Whether the feature may instead have had plain numbers.
    pub may_have_none: bool,
    pub is_used: bool,
}

impl Categories {
    pub fn new(lists: &[Vec<Value>], features: &[Evidence]) -> Self {
        let lists: Vec<_> = lists.iter().map(|list| CategoryList::new(list)).collect();
        let usual = place(&lists, features, |feature| feature.is_categorical);
        let features = usual.or_else(|| place(&lists, features, |_| false)).unwrap_or_default();
        Self { lists, features }
    }

    pub fn of(&self, feature: usize) -> Candidates<'_> {
        let Some(placement) = self.features.get(feature) else {
            return Candidates { lists: Vec::new(), may_have_none: true, is_used: true };
        };
        Candidates {
            lists: placement.fitting(&self.lists).collect(),
            may_have_none: placement.may_have_none,
            is_used: placement.is_used,
        }
    }
}

impl Placement {
    fn fitting<'a>(&self, lists: &'a [CategoryList]) -> impl Iterator<Item = &'a CategoryList> {
        lists[self.lists.clone()].iter().filter(|list| list.len >= self.min_categories)
    }
}

/// Gives one list to each feature that `needs_list`, and the spare ones to any others that could
/// have a list. `None` if that cannot be done in order.
fn place(
    lists: &[CategoryList],
    features: &[Evidence],
    needs_list: impl Fn(&Evidence) -> bool,
) -> Option<Vec<Placement>> {
    let longest = lists.iter().map(|list| list.len).max()?;
    let is_optional = |feature: &Evidence| {
        !needs_list(feature) && feature.min_categories.is_some_and(|count| count <= longest)
    };
    let spare = lists.len().checked_sub(features.iter().filter(|f| needs_list(f)).count())?;
    let optional = features.iter().filter(|f| is_optional(f)).count();
    // How many of the optional features have no list.
    let slack = optional.checked_sub(spare)?;

    let mut needed_before = 0;
    let mut optional_before = 0_usize;
    let mut placements = Vec::new();
    for feature in features {
        let first = needed_before + optional_before.saturating_sub(slack);
        let mut end = first;
        if needs_list(feature) {
            end = needed_before + optional_before.min(spare) + 1;
            needed_before += 1;
        } else if is_optional(feature) {
            optional_before += 1;
            end = needed_before + optional_before.min(spare);
        }
        let placement = Placement {
            lists: first..end,
            min_categories: feature.min_categories.unwrap_or(0),
            may_have_none: !needs_list(feature) && (slack > 0 || !is_optional(feature)),
            is_used: feature.is_used,
        };
        if !placement.may_have_none && placement.fitting(lists).next().is_none() {
            return None;
        }
        placements.push(placement);
    }
    Some(placements)
}

/// The categories of one column.
#[derive(Debug, PartialEq)]
pub struct CategoryList {
    pub len: usize,
    /// `None` where a text file spells two categories alike.
    codes: HashMap<Key, Option<usize>>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Key {
    Text(String),
    /// The bits of an `f64`, so that `2` and `2.0` are one category.
    Number(u64),
}

impl Key {
    /// Without quotes and outer spaces, which the fields of a table do not keep.
    fn text(text: &str) -> Self {
        Self::Text(text.replace('"', "").trim().to_owned())
    }

    /// `None` where an `f64` no longer tells integers apart.
    fn number(value: f64) -> Option<Self> {
        (value.abs() < 2_f64.powi(53)).then(|| Self::Number((value + 0.0).to_bits()))
    }

    fn of(category: &Value) -> Self {
        let number = category.as_f64().or(category.as_bool().map(f64::from));
        match category {
            Value::String(text) => Self::text(text),
            _ => number.and_then(Self::number).unwrap_or_else(|| Self::text(&category.to_string())),
        }
    }
}

impl CategoryList {
    fn new(categories: &[Value]) -> Self {
        let mut codes = HashMap::new();
        for (code, category) in categories.iter().enumerate() {
            codes.entry(Key::of(category)).and_modify(|old| *old = None).or_insert(Some(code));
        }
        Self { len: categories.len(), codes }
    }

    pub fn contains(&self, field: &str) -> bool {
        self.find(field).is_some()
    }

    /// The code of the category that `field` spells, if there is one.
    pub fn code(&self, field: &str) -> Result<Option<usize>> {
        match self.find(field) {
            Some(None) => bail!(
                "`{field:.40}` matches categories that differ only in spaces or quotes; \
                 give this column as codes"
            ),
            found => Ok(found.flatten()),
        }
    }

    fn find(&self, field: &str) -> Option<Option<usize>> {
        let by_number = |value: f64| self.codes.get(&Key::number(value)?);
        let found = self.codes.get(&Key::text(field)).or_else(|| {
            let value = number(field)?;
            // A dump widens a `float32` category, which pandas writes in its short form.
            let widened = (value.fract() != 0.0).then_some(f64::from(value as f32));
            by_number(value).or_else(|| by_number(widened?))
        });
        found.copied()
    }
}

/// A number, or a boolean as LightGBM takes it.
pub fn number(field: &str) -> Option<f64> {
    let boolean = || field.to_ascii_lowercase().parse::<bool>().ok().map(f64::from);
    field.parse().ok().or_else(boolean)
}
