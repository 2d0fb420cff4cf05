//! Prediction on the device: LightGBM's own answers, and the edges of its rules.

use serde_json::Value;

use crate::forest::column::CategorySyntax::{Pandas, TextOrCodes};
use crate::forest::model::{Forest, Ordered, Test, Tree};
use crate::forest::{device, generate, lightgbm, rows};
use crate::{assert_refused, common, published};

#[track_caller]
fn assert_predicts(forest: &Forest, rows: &[Vec<f64>], expected: &[Vec<f64>]) {
    let found = device::predict(&common::gpu(), forest, rows).unwrap();
    assert_eq!(found.len(), expected.len());
    for ((row, found), expected) in rows.iter().zip(found).zip(expected) {
        for found in [found, forest.predict_on_cpu(row)] {
            assert_eq!(found.len(), expected.len());
            let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-6);
            assert!(close, "{row:?} gives {found:?}, not {expected:?}");
        }
    }
}

#[test]
fn the_kernel_checks_with_no_warning() {
    assert_eq!(device::source().check::<device::Arguments>("sum_leaves").unwrap(), []);
}

#[test]
#[cfg_attr(not(usm_data), ignore = "needs USM_DATA")]
fn lightgbm_breast_cancer() {
    let forest = published("forest/lg_dart_breast_cancer.json", lightgbm::parse);
    let rows =
        published("forest/breast_cancer_test.tsv", |text| rows::parse(text, &forest, TextOrCodes));
    let expected: Vec<_> = published("forest/lg_dart_breast_cancer_true_predictions.txt", |text| {
        text.lines().map(|line| Ok(vec![line.parse()?])).collect()
    });
    assert_eq!(expected.len(), 57);
    assert_predicts(&forest, &rows, &expected);
}

#[test]
#[cfg_attr(not(usm_data), ignore = "needs USM_DATA")]
fn lightgbm_pandas_categories() {
    let forest = published("forest/cat_integers.json", lightgbm::parse);
    let cases: Vec<Value> =
        published("forest/cat_integers_tests.json", |text| Ok(serde_json::from_str(text)?));
    assert_eq!(cases.len(), 100);
    let line = |case: &Value| {
        let fields = forest.feature_names.iter().map(|name| case[name].to_string());
        fields.collect::<Vec<_>>().join(",") + "\n"
    };
    let text: String = cases.iter().map(line).collect();
    let prediction = |case: &Value| vec![case["model_prediction"].as_f64().unwrap()];
    let expected: Vec<_> = cases.iter().map(prediction).collect();
    assert_predicts(&forest, &rows::parse(&text, &forest, Pandas).unwrap(), &expected);
    assert_refused(rows::parse(&text, &forest, TextOrCodes), "--pandas-categories");
}

#[test]
fn generated_forest_of_two_outputs_and_several_batches() {
    let (mut forest, rows) = (generate::forest(150), generate::rows(100));
    let second = forest.outputs[0].split_off(130);
    forest.outputs.push(second);
    let expected: Vec<_> = rows.iter().map(|row| forest.predict_on_cpu(row)).collect();
    assert_predicts(&forest, &rows, &expected);
}

fn assert_sides(test: Test, left: &[f64], right: &[f64]) {
    let stump = Tree::Split {
        feature: 0,
        test,
        left: Box::new(Tree::Leaf(-1.0)),
        right: Box::new(Tree::Leaf(1.0)),
    };
    let forest = Forest {
        outputs: vec![vec![stump]],
        feature_names: Vec::new(),
        categories: Default::default(),
        average: false,
        link: Default::default(),
    };
    let sides = left.iter().map(|&x| (x, -1.0)).chain(right.iter().map(|&x| (x, 1.0)));
    let (rows, expected): (Vec<_>, Vec<_>) = sides.map(|(x, y)| (vec![x], vec![y])).unzip();
    assert_predicts(&forest, &rows, &expected);
}

#[test]
fn thresholds_are_exact_to_the_last_bit() {
    for threshold in [114.45_f64, -0.1, 1e300] {
        assert_eq!(f64::from(Ordered::from(threshold)), threshold);
        assert_sides(
            Test::AtMost { threshold, nan_goes_left: true, zero_goes_left: false },
            &[threshold, threshold.next_down(), f64::NEG_INFINITY, f64::NAN],
            &[threshold.next_up(), f64::INFINITY, 0.0, -0.0, 1e-40],
        );
    }
}

#[test]
fn categories_are_truncated_and_missing_ones_go_right() {
    assert_sides(
        Test::OneOf(vec![0, 7]),
        &[0.0, -0.5, 7.0, 7.9],
        &[1.0, 8.0, -1.0, f64::NAN, 1e300],
    );
}
