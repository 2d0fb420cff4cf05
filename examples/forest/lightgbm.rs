//! Reads the JSON that LightGBM's `Booster.dump_model` gives.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::categories::{Categories, Evidence};
use super::model::{Forest, Link, Test, Tree};

#[derive(Deserialize)]
struct Dump {
    version: String,
    num_tree_per_iteration: usize,
    feature_names: Vec<String>,
    objective: Option<String>,
    #[serde(default)]
    average_output: bool,
    tree_info: Vec<TreeInfo>,
    /// By name, the range of each feature that was not constant. Early dumps lack it.
    #[serde(default)]
    feature_infos: Value,
    pandas_categorical: Option<Vec<Vec<Value>>>,
}

#[derive(Deserialize)]
struct TreeInfo {
    tree_structure: Node,
}

/// A leaf or a split. As an untagged enum it would not say what is wrong with one.
#[derive(Deserialize)]
struct Node {
    leaf_value: Option<f64>,
    leaf_coeff: Option<IgnoredAny>,
    split_feature: Option<u32>,
    decision_type: Option<String>,
    threshold: Option<Threshold>,
    default_left: Option<bool>,
    missing_type: Option<Missing>,
    left_child: Option<Box<Node>>,
    right_child: Option<Box<Node>>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a threshold is a number, or categories such as \"1||4\"")]
enum Threshold {
    Number(f64),
    Categories(String),
}

/// Which values take a split's default side.
#[derive(Deserialize)]
enum Missing {
    None,
    Zero,
    NaN,
}

pub fn parse(text: &str) -> Result<Forest> {
    let dump: Dump = serde_json::from_str(text)
        .context("expected the JSON of LightGBM's `Booster.dump_model()`")?;
    let (trees, count) = (dump.tree_info.len(), dump.num_tree_per_iteration);
    ensure!(
        trees > 0 && trees.is_multiple_of(count),
        "{trees} trees do not make whole iterations of {count}"
    );
    let link = link(&dump)?;

    let mut outputs: Vec<Vec<Tree>> = (0..count).map(|_| Vec::new()).collect();
    for (index, info) in dump.tree_info.into_iter().enumerate() {
        let tree = tree(info.tree_structure, dump.feature_names.len());
        outputs[index % count].push(tree.with_context(|| format!("in tree {index}"))?);
    }

    let infos = dump.feature_names.iter().map(|name| &dump.feature_infos[name]);
    let mut features: Vec<_> = infos.map(evidence).collect();
    for tree in outputs.iter().flatten() {
        mark_splits(tree, &mut features);
    }
    let categories = Categories::new(&dump.pandas_categorical.unwrap_or_default(), &features);
    Ok(Forest {
        outputs,
        feature_names: dump.feature_names,
        categories,
        average: dump.average_output,
        link,
    })
}

/// What an entry of `feature_infos` tells. Only a categorical feature has `values`.
fn evidence(info: &Value) -> Evidence {
    let is_categorical = info["values"].as_array().is_some_and(|values| !values.is_empty());
    let is_code = |value: f64| value.fract() == 0.0 && value >= 0.0;
    let min_categories = match (info["min_value"].as_f64(), info["max_value"].as_f64()) {
        (Some(min), Some(max)) => {
            (is_categorical || is_code(min) && is_code(max)).then_some((max + 1.0) as usize)
        }
        _ => Some(0),
    };
    Evidence { is_categorical, is_used: false, min_categories }
}

fn mark_splits(tree: &Tree, features: &mut [Evidence]) {
    if let Tree::Split { feature, test, left, right } = tree {
        let feature = &mut features[*feature as usize];
        feature.is_used = true;
        feature.is_categorical |= matches!(test, Test::OneOf(_));
        mark_splits(left, features);
        mark_splits(right, features);
    }
}

fn link(dump: &Dump) -> Result<Link> {
    let Some(objective) = &dump.objective else {
        // Early dumps left the objective out. Later ones do so only where it is a custom one.
        return Ok(match (dump.version.as_str(), dump.num_tree_per_iteration) {
            ("v2", 1) => assumed(Link::Sigmoid(1.0)),
            ("v2", _) => assumed(Link::Softmax),
            _ => Link::Identity,
        });
    };
    let words: Vec<_> = objective.split_whitespace().collect();
    Ok(match words[..] {
        ["binary" | "multiclassova", ..] => {
            let slope = words.iter().find_map(|word| word.strip_prefix("sigmoid:"));
            let slope = slope.map_or(Ok(1.0), str::parse);
            Link::Sigmoid(slope.with_context(|| format!("in the objective `{objective}`"))?)
        }
        ["cross_entropy" | "xentropy"] => Link::Sigmoid(1.0),
        ["cross_entropy_lambda" | "xentlambda"] => Link::Softplus,
        ["multiclass", ..] => Link::Softmax,
        ["poisson" | "gamma" | "tweedie"] => Link::Exp,
        [_, "sqrt"] => Link::SignedSquare,
        ["regression" | "regression_l1" | "huber" | "fair" | "quantile" | "mape"]
        | ["lambdarank" | "rank_xendcg" | "custom"] => Link::Identity,
        _ => bail!("the objective `{objective}` is not supported"),
    })
}

fn assumed(link: Link) -> Link {
    eprintln!(
        "note: the model names no objective and is taken for a classifier; \
         for raw sums, add \"objective\": \"regression\" to it"
    );
    link
}

fn tree(node: Node, features: usize) -> Result<Tree> {
    ensure!(node.leaf_coeff.is_none(), "linear trees are not supported");
    if let Some(value) = node.leaf_value {
        ensure!((value as f32).is_finite(), "the leaf value {value:e} does not fit an f32");
        return Ok(Tree::Leaf(value as f32));
    }
    let feature =
        node.split_feature.context("a node has neither `leaf_value` nor `split_feature`")?;
    ensure!(
        (feature as usize) < features,
        "a split uses feature {feature}, but the model has {features} features"
    );
    let child =
        |child: Option<Box<Node>>, name| tree(*required(child, name)?, features).map(Box::new);
    Ok(Tree::Split {
        feature,
        test: test(&node)?,
        left: child(node.left_child, "left_child")?,
        right: child(node.right_child, "right_child")?,
    })
}

fn test(node: &Node) -> Result<Test> {
    let decision = required(node.decision_type.as_deref(), "decision_type")?;
    match (decision, required(node.threshold.as_ref(), "threshold")?) {
        ("<=", &Threshold::Number(threshold)) => {
            let default = required(node.default_left, "default_left")?;
            let as_zero = 0.0 <= threshold;
            let (nan_goes_left, zero_goes_left) =
                match required(node.missing_type.as_ref(), "missing_type")? {
                    Missing::None => (as_zero, as_zero),
                    Missing::Zero => (default, default),
                    Missing::NaN => (default, as_zero),
                };
            Ok(Test::AtMost { threshold, nan_goes_left, zero_goes_left })
        }
        ("==", Threshold::Categories(list)) => {
            let set: Result<_, _> = list.split("||").map(str::parse).collect();
            Ok(Test::OneOf(set.with_context(|| format!("in the categories `{list}`"))?))
        }
        (_, threshold) => bail!(
            "a split's `decision_type` is `{decision}` and its `threshold` is {threshold:?}; \
             expected `<=` with a number, or `==` with categories"
        ),
    }
}

fn required<T>(field: Option<T>, name: &str) -> Result<T> {
    field.with_context(|| format!("a split has no `{name}`"))
}
