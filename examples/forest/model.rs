//! A forest of boxed decision trees, and what it predicts on the CPU.

use usm_core::DeviceDeep;

use super::categories::Categories;

/// LightGBM takes anything this small for zero.
pub const ZERO: f64 = 1e-35_f32 as f64;

#[derive(DeviceDeep, Debug, PartialEq)]
pub enum Tree {
    Leaf(f32),
    Split { feature: u32, test: Test, left: Box<Tree>, right: Box<Tree> },
}

/// What sends a row to the left.
#[derive(DeviceDeep, Debug, PartialEq)]
pub enum Test {
    AtMost {
        #[deep(via = Ordered)]
        threshold: f64,
        nan_goes_left: bool,
        zero_goes_left: bool,
    },
    OneOf(Vec<u32>),
}

/// An `f64` as two words that sort as it does. Many GPUs have no `f64`, and rounding to `f32`
/// would send a value just above a threshold down the wrong branch.
#[derive(DeviceDeep)]
pub struct Ordered {
    high: u32,
    low: u32,
}

const SIGN: u64 = 1 << 63;

impl From<f64> for Ordered {
    fn from(value: f64) -> Self {
        // Adding zero turns -0.0 into 0.0, which it equals.
        let bits = (value + 0.0).to_bits();
        let bits = if bits & SIGN == 0 { bits | SIGN } else { !bits };
        Self { high: (bits >> 32) as u32, low: bits as u32 }
    }
}

impl From<Ordered> for f64 {
    fn from(Ordered { high, low }: Ordered) -> Self {
        let bits = u64::from(high) << 32 | u64::from(low);
        Self::from_bits(if bits & SIGN == 0 { !bits } else { bits ^ SIGN })
    }
}

/// How the sums of the leaves become a prediction.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Link {
    #[default]
    Identity,
    Sigmoid(f64),
    Softmax,
    Exp,
    Softplus,
    SignedSquare,
}

#[derive(DeviceDeep, Debug, PartialEq)]
pub struct Forest {
    /// The trees of each output: one output, or one for each class.
    pub outputs: Vec<Vec<Tree>>,
    #[deep(skip)]
    pub feature_names: Vec<String>,
    #[deep(skip)]
    pub categories: Categories,
    /// Whether an output is the mean of its trees, as in a random forest, or their sum.
    #[deep(skip)]
    pub average: bool,
    #[deep(skip)]
    pub link: Link,
}

/// The category that a feature's value stands for, if any.
pub fn category(value: f64) -> Option<u32> {
    (value > -1.0 && value < f64::from(i32::MAX)).then_some(value as u32)
}

impl Tree {
    fn leaf_for(&self, row: &[f64]) -> f32 {
        match self {
            Self::Leaf(value) => *value,
            Self::Split { feature, test, left, right } => {
                let goes_left = test.passes(row[*feature as usize]);
                if goes_left { left } else { right }.leaf_for(row)
            }
        }
    }
}

impl Test {
    fn passes(&self, value: f64) -> bool {
        match *self {
            Self::AtMost { nan_goes_left, .. } if value.is_nan() => nan_goes_left,
            Self::AtMost { zero_goes_left, .. } if value.abs() <= ZERO => zero_goes_left,
            Self::AtMost { threshold, .. } => value <= threshold,
            Self::OneOf(ref set) => category(value).is_some_and(|c| set.contains(&c)),
        }
    }
}

impl Forest {
    pub fn predict_on_cpu(&self, row: &[f64]) -> Vec<f64> {
        let sum = |trees: &Vec<Tree>| trees.iter().map(|t| f64::from(t.leaf_for(row))).sum();
        self.prediction(self.outputs.iter().map(sum).collect())
    }

    /// The prediction for a row whose leaves add up to `sums`, one for each output.
    pub fn prediction(&self, mut sums: Vec<f64>) -> Vec<f64> {
        if self.average {
            for (sum, trees) in sums.iter_mut().zip(&self.outputs) {
                *sum /= trees.len() as f64;
            }
        }
        let link = |&x: &f64| match self.link {
            Link::Identity => x,
            Link::Sigmoid(slope) => 1.0 / (1.0 + (-slope * x).exp()),
            Link::Softmax => 1.0 / sums.iter().map(|other| (other - x).exp()).sum::<f64>(),
            Link::Exp => x.exp(),
            Link::Softplus => x.exp().ln_1p(),
            Link::SignedSquare => x * x.abs(),
        };
        sums.iter().map(link).collect()
    }
}
