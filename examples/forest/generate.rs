//! A random forest and rows for it, the same every time.

use fastrand::Rng;

use super::model::{Forest, Link, Test, Tree};

const FEATURES: u32 = 16;
/// Feature 0 is a category below this.
const CATEGORIES: u32 = 6;
const MAX_DEPTH: u32 = 9;

pub fn forest(trees: usize) -> Forest {
    let mut rng = Rng::with_seed(1);
    Forest {
        outputs: vec![(0..trees).map(|_| tree(&mut rng, 0)).collect()],
        feature_names: (0..FEATURES).map(|i| format!("Column_{i}")).collect(),
        categories: Default::default(),
        average: false,
        link: Link::Sigmoid(1.0),
    }
}

pub fn rows(count: usize) -> Vec<Vec<f64>> {
    let mut rng = Rng::with_seed(2);
    let mut value = |feature| match (feature, rng.u8(..20)) {
        (_, 0) => f64::NAN,
        (_, 1) => 0.0,
        (0, _) => rng.u32(..CATEGORIES).into(),
        _ => rng.f64() - 0.5,
    };
    (0..count).map(|_| (0..FEATURES).map(&mut value).collect()).collect()
}

fn tree(rng: &mut Rng, depth: u32) -> Tree {
    if rng.u32(..MAX_DEPTH * MAX_DEPTH) < depth * depth {
        return Tree::Leaf((rng.f32() - 0.5) / 4.0);
    }
    let feature = rng.u32(..FEATURES);
    let test = match feature {
        0 => Test::OneOf((0..CATEGORIES).filter(|_| rng.bool()).collect()),
        _ => Test::AtMost {
            threshold: rng.f64() - 0.5,
            nan_goes_left: rng.bool(),
            zero_goes_left: rng.bool(),
        },
    };
    Tree::Split {
        feature,
        test,
        left: Box::new(tree(rng, depth + 1)),
        right: Box::new(tree(rng, depth + 1)),
    }
}
