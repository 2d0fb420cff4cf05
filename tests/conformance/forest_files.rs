//! The readers of LightGBM dumps and of rows.

use anyhow::Result;
use serde_json::{Value, json};

use crate::assert_refused;
use crate::forest::column::CategorySyntax;
use crate::forest::model::{Forest, Test, Tree};
use crate::forest::{lightgbm, rows};

fn with(mut object: Value, changes: Value) -> Value {
    let changes = changes.as_object().unwrap().clone();
    object.as_object_mut().unwrap().extend(changes);
    object
}

pub fn split(changes: Value) -> Value {
    let split = json!({
        "split_feature": 1, "threshold": 0.14575000000000002, "decision_type": "<=",
        "default_left": false, "missing_type": "None",
        "left_child": { "leaf_value": 2 }, "right_child": { "leaf_value": -3.5 },
    });
    with(split, changes)
}

pub fn model(trees: &[Value], changes: Value) -> Result<Forest> {
    let trees: Vec<_> = trees.iter().map(|t| json!({ "tree_structure": t })).collect();
    let dump = json!({
        "version": "v4", "num_tree_per_iteration": 1, "feature_names": ["a", "b"],
        "tree_info": trees,
    });
    lightgbm::parse(&with(dump, changes).to_string())
}

#[test]
fn splits_become_tests() {
    let at_most = |nan_goes_left, zero_goes_left| Test::AtMost {
        threshold: 0.145_750_000_000_000_02,
        nan_goes_left,
        zero_goes_left,
    };
    for (changes, test) in [
        (json!({}), at_most(true, true)),
        (json!({ "missing_type": "NaN" }), at_most(false, true)),
        (json!({ "missing_type": "Zero" }), at_most(false, false)),
        (json!({ "decision_type": "==", "threshold": "1||40" }), Test::OneOf(vec![1, 40])),
    ] {
        let [left, right] = [2.0, -3.5].map(|value| Box::new(Tree::Leaf(value)));
        let forest = model(&[split(changes)], json!({})).unwrap();
        assert_eq!(forest.outputs, [[Tree::Split { feature: 1, test, left, right }]]);
    }
}

#[test]
fn the_objective_shapes_the_prediction() {
    let leaves = [1.0, -2.0, 0.5, -1.5].map(|value| json!({ "leaf_value": value }));
    let classes = json!({ "objective": "multiclass num_class:2", "num_tree_per_iteration": 2 });
    for (changes, expected) in [
        (json!({}), vec![-2.0]),
        (json!({ "version": "v2" }), vec![0.119_203]),
        (json!({ "objective": "binary sigmoid:0.5" }), vec![0.268_941]),
        (json!({ "objective": "regression", "average_output": true }), vec![-0.5]),
        (json!({ "objective": "regression sqrt" }), vec![-4.0]),
        (json!({ "objective": "poisson" }), vec![0.135_335]),
        (json!({ "objective": "cross_entropy_lambda" }), vec![0.126_928]),
        (classes, vec![0.993_307, 0.006_693]),
    ] {
        let found = model(&leaves, changes.clone()).unwrap().predict_on_cpu(&[]);
        let rounded: Vec<_> = found.iter().map(|x| (x * 1e6).round() / 1e6).collect();
        assert_eq!(rounded, expected, "{changes}");
    }
}

#[test]
fn bad_models_name_the_cause() {
    assert_refused(lightgbm::parse("tree\nversion=v4\n"), "`Booster.dump_model()`");
    assert_refused(model(&[], json!({})), "0 trees");
    for (changes, message) in [
        (json!({ "objective": "survival" }), "objective `survival`"),
        (json!({ "num_tree_per_iteration": 0 }), "iterations of 0"),
        (json!({ "num_tree_per_iteration": 3 }), "iterations of 3"),
    ] {
        assert_refused(model(&[split(json!({}))], changes), message);
    }
    for (changes, message) in [
        (json!({ "split_feature": 2 }), "in tree 1: a split uses feature 2"),
        (json!({ "right_child": null }), "no `right_child`"),
        (json!({ "left_child": {} }), "neither `leaf_value` nor"),
        (json!({ "left_child": { "leaf_value": 1e300 } }), "does not fit"),
        (json!({ "left_child": { "leaf_value": 1, "leaf_coeff": [] } }), "linear trees"),
        (json!({ "decision_type": "<" }), "`decision_type` is `<`"),
        (json!({ "decision_type": "==", "threshold": "1||x" }), "categories `1||x`"),
    ] {
        assert_refused(model(&[split(json!({})), split(changes)], json!({})), message);
    }
}

const NAMED: &[&str] = &["age", "mean_size"];
const UNNAMED: &[&str] = &["Column_0", "Column_1"];

fn read(text: &str, features: &[&str]) -> Result<Vec<Vec<f64>>> {
    let forest = model(&[json!({ "leaf_value": 0 })], json!({ "feature_names": features }))?;
    rows::parse(text, &forest, CategorySyntax::TextOrCodes)
}

#[test]
fn rows_in_every_dress() {
    for (text, features) in [
        ("1.5e+00\t2\n-3\t4\n", NAMED),
        ("# comment\r\n1.5, 2\r\n\r\n-3, 4", NAMED),
        (" 1.5  2\n-3 +4.\n", NAMED),
        ("mean size;label;age\n2;yes;1.5\n4;no;-3\n", NAMED),
        (",\"age\",\"mean_size\"\n0,1.5,2\n1,-3,4\n", NAMED),
        ("AGE,Mean Size\n1.5,2\n-3,4\n,\n,\n", NAMED),
        ("1.5\t2\t\n-3\t4\t\n", NAMED),
        ("T,t\n2,1.5\n4,-3\n", &["t", "T"]),
        ("Sizes, 2020\n\nmean size;age\n2;1.5\n4;-3\n", NAMED),
        ("Sizes,\n,\n1.5,2\n-3,4\n", NAMED),
        (",1.5,2\n,-3,4\n", NAMED),
        (",Sizes,\n,x,y\n,1.5,2\n,-3,4\n", UNNAMED),
        ("2020,age\n2,1.5\n4,-3\n", &["age", "2020"]),
        ("x,y\n1.5,2\n-3,4\n", UNNAMED),
        ("Column_1,Column_0\n2,1.5\n4,-3\n", UNNAMED),
    ] {
        assert_eq!(read(text, features).expect(text), [[1.5, 2.0], [-3.0, 4.0]], "{text:?}");
    }
}

#[test]
fn missing_values_keep_their_column() {
    let rows = read("NA\tnan\n\t1\n2\t\n#N/A\t3\n", NAMED).unwrap();
    assert_eq!(format!("{rows:?}"), "[[NaN, NaN], [NaN, 1.0], [2.0, NaN], [NaN, 3.0]]");
}

#[test]
fn an_empty_first_column_that_the_model_needs_is_a_feature() {
    for text in [",1\n,2\n", ",1,\n,2,\n", ",,1\n,,2\n"] {
        assert_eq!(format!("{:?}", read(text, NAMED).unwrap()), "[[NaN, 1.0], [NaN, 2.0]]");
    }
}

#[test]
fn booleans_are_one_and_zero() {
    assert_eq!(read("True,FALSE\n", NAMED).unwrap(), [[1.0, 0.0]]);
}

#[test]
fn bad_rows_name_the_line() {
    for (text, features, message) in [
        ("age,mean_size\n", NAMED, "no rows"),
        ("1,2\n3,x\n", NAMED, "line 2, column 2: `x`"),
        ("1,x\n3,4\n", NAMED, "line 1, column 2: `x`"),
        ("1,5;2,5\n", NAMED, "line 1, column 1: `1,5`"),
        ("1,2,3\n", NAMED, "line 1: expected 2 columns, one for each feature"),
        ("1,2\n,\n3,4\n", NAMED, "line 2: the row is empty"),
        (",\n3,4\n", NAMED, "line 1: the row is empty"),
        ("1,2\nage,mean_size\n3,4\n", NAMED, "line 2, column 1: `age`"),
        ("age,size\n1,2\n", NAMED, "one column named `mean_size`, but found 0"),
        ("age,age,mean_size\n1,2,3\n", NAMED, "one column named `age`, but found 2"),
        ("label,x,y\n1,2,3\n", UNNAMED, "line 1: expected 2 columns"),
        ("0,1,2\n4,5,6\n", &["a", "b", "c"], "could be a header or a row"),
    ] {
        assert_refused(read(text, features), message);
    }
}
