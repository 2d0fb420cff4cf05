//! Rows for a model that was trained on pandas categoricals.

use anyhow::Result;
use serde_json::{Value, json};

use crate::assert_refused;
use crate::forest::column::CategorySyntax::{self, Pandas, TextOrCodes};
use crate::forest::model::Forest;
use crate::forest::rows;
use crate::forest_files::{model, split};

fn categorical(max: u32) -> Value {
    json!({ "min_value": -1, "max_value": max, "values": [-1, 0, max] })
}

fn numerical(max: f64) -> Value {
    json!({ "min_value": 0, "max_value": max, "values": [] })
}

/// A model of the features `f0`, `f1` and so on. It splits on each that has an info.
fn forest(infos: &[Value], lists: Value) -> Forest {
    let names: Vec<_> = (0..infos.len()).map(|i| format!("f{i}")).collect();
    let used = (0..infos.len()).filter(|&i| !infos[i].is_null());
    let trees: Vec<_> = used.map(|i| split(json!({ "split_feature": i }))).collect();
    let infos: Value = names.iter().cloned().zip(infos.iter().cloned()).collect();
    let dump =
        json!({ "feature_names": names, "feature_infos": infos, "pandas_categorical": lists });
    model(&trees, dump).unwrap()
}

fn read(text: &str, forest: &Forest, syntax: CategorySyntax) -> Result<String> {
    Ok(format!("{:.0?}", rows::parse(text, forest, syntax)?))
}

fn colour_and_size() -> Forest {
    forest(&[categorical(1), categorical(2)], json!([["blue", "red"], [1, 2, 30]]))
}

#[test]
fn text_is_mapped_and_numbers_are_codes() {
    for text in [
        "red,0\nblue,2\n,-1\n",
        "1,0\n0,2.0\n-1,NA\n",
        "Shirts,\n,\nf1,f0\n0,red\n2,blue\n-1,null\n",
    ] {
        let found = read(text, &colour_and_size(), TextOrCodes).expect(text);
        assert_eq!(found, "[[1, 0], [0, 2], [NaN, NaN]]", "{text:?}");
    }
}

#[test]
fn with_the_flag_numbers_are_categories_and_unseen_ones_are_missing() {
    let found = read("red,1\nblue,30.0\npink,0\n1,\n", &colour_and_size(), Pandas).unwrap();
    assert_eq!(found, "[[1, 0], [0, 2], [NaN, NaN], [NaN, NaN]]");
}

#[test]
fn what_is_no_code_or_category_names_the_flag() {
    for (text, message) in [
        ("red,0\nred,30\n", "line 2, column 2: `30` is not a code of `f1`"),
        ("red,1.5\n", "`1.5` is not a code"),
        ("red,-2\n", "`-2` is not a code"),
        ("red,0\nRed,0\n", "line 2, column 1: `Red` is not a category of `f0`"),
        ("red,0\n1,0\n", "line 2, column 1: `1` is not a category"),
    ] {
        assert_refused(read(text, &colour_and_size(), TextOrCodes), message);
    }
    assert_refused(read("red,30\n", &colour_and_size(), TextOrCodes), "--pandas-categories");
}

#[test]
fn a_first_row_of_text_is_no_header_or_title() {
    let found = read("red,\nblue,1\n", &colour_and_size(), TextOrCodes).unwrap();
    assert_eq!(found, "[[1, NaN], [0, 1]]");
}

#[test]
fn categories_of_every_type() {
    for (list, first, second) in [
        (json!([false, true]), "False", "TRUE"),
        (json!([0.5, 2.0]), "5e-1", "2"),
        (json!([f64::from(0.1_f32), f64::from(0.2_f32)]), "0.1", "0.2"),
        (json!([1_u64 << 53, (1_u64 << 53) + 1]), "9007199254740992", "9007199254740993"),
        (json!(["007", "7"]), "007", "7"),
        (json!([" a", "5\" b, c"]), " a", "\"5\"\" b, c\""),
        (json!(["NA", "null"]), "NA", "null"),
    ] {
        let forest = forest(&[numerical(0.5), categorical(1)], json!([list]));
        let found = read(&format!("3,{second}\n4,{first}\n"), &forest, Pandas).unwrap();
        assert_eq!(found, "[[3, 1], [4, 0]]", "{list}");
    }
}

#[test]
fn a_category_that_looks_missing_goes_by_its_column() {
    let forest = forest(&[categorical(1), numerical(0.5)], json!([["EU", "NA"]]));
    assert_eq!(read("NA,1\nEU,2\n", &forest, TextOrCodes).unwrap(), "[[1, 1], [0, 2]]");
    assert_eq!(read("NA,1\n0,2\n", &forest, TextOrCodes).unwrap(), "[[NaN, 1], [0, 2]]");
    assert_refused(read("NA,1\n", &forest, TextOrCodes), "could be a missing value or a category");
}

#[test]
fn a_category_may_start_like_a_comment() {
    let forest = forest(&[categorical(1), numerical(0.5)], json!([["#1", "a"]]));
    for text in ["f0,f1\n#1,2\n#note,x\na,3\n", "#1,2\na,3\n"] {
        assert_eq!(read(text, &forest, TextOrCodes).unwrap(), "[[0, 2], [1, 3]]");
    }
}

#[test]
fn doubtful_spellings_are_refused() {
    let forest = forest(&[categorical(2), numerical(0.5)], json!([["b", "a", "a "]]));
    assert_refused(read("a,2\n", &forest, Pandas), "differ only in spaces");
    assert_refused(read("\u{fffd},2\n", &forest, Pandas), "not UTF-8");
}

#[test]
fn lists_find_their_features() {
    let lists = json!([["lo", "mid", "hi"], [10, 20]]);
    for (infos, text, expected) in [
        // A column of small integers has no list if the categorical ones take them all.
        (vec![numerical(1.0), categorical(2), categorical(1)], "1,hi,20", "[[1, 2, 1]]"),
        // An ordered categorical counts as numerical.
        (vec![numerical(2.0), numerical(9.0), categorical(1)], "hi,10,20", "[[2, 10, 1]]"),
        (vec![numerical(1.0), numerical(2.0), categorical(1)], "1,hi,20", "[[1, 2, 1]]"),
        // A constant one has no info.
        (vec![Value::Null, numerical(0.5), categorical(1)], "lo,10,20", "[[0, 10, 1]]"),
        // `categorical_feature` named a column of integers.
        (vec![categorical(7), categorical(2), categorical(1)], "7,hi,20", "[[7, 2, 1]]"),
    ] {
        assert_eq!(read(text, &forest(&infos, lists.clone()), Pandas).expect(text), expected);
    }
}

#[test]
fn a_list_of_numbers_that_fits_two_features_is_not_guessed() {
    let forest = forest(&[numerical(2.0), numerical(2.0)], json!([[1, 2, 3]]));
    assert_refused(read("1,2\n", &forest, Pandas), "does not say which list");
    assert_eq!(read("1,2\n", &forest, TextOrCodes).unwrap(), "[[1, 2]]");
}
