//! Prediction on the GPU.

use usm_core::{DeviceDeep, Gpu, Result, Source, at, source};

use super::model::{self, Forest, Ordered, Tree};

/// How many trees one thread walks. Short sums keep `f32` accurate, and a few rows of a large
/// forest still make many threads.
const BATCH: usize = 64;

/// The arguments of the kernel `sum_leaves`: trees, rows, and a sum for each batch and row.
pub type Arguments = (Vec<Tree>, Vec<Vec<Feature>>, Vec<Vec<f32>>);

/// The kernel.
pub fn source() -> Source {
    source!["kernels.wgsl"].constant("BATCH", BATCH as u32)
}

/// One value of a row, with what the tests ask of it. Not every device has `f64`.
#[derive(DeviceDeep)]
pub struct Feature {
    number: Ordered,
    category: Option<u32>,
    is_nan: bool,
    is_zero: bool,
}

impl Feature {
    fn new(value: f64) -> Self {
        Self {
            number: value.into(),
            category: model::category(value),
            is_nan: value.is_nan(),
            is_zero: value.abs() <= model::ZERO,
        }
    }
}

/// For each row, a number for each of the forest's outputs.
pub fn predict(gpu: &Gpu, forest: &Forest, rows: &[Vec<f64>]) -> Result<Vec<Vec<f64>>> {
    let sum_leaves = source().kernel::<Arguments>(gpu, "sum_leaves")?;
    let features = |row: &Vec<f64>| row.iter().copied().map(Feature::new).collect();
    let device_rows = gpu.upload(&rows.iter().map(features).collect::<Vec<Vec<_>>>())?;
    let device_forest = gpu.upload(forest)?;

    let mut totals = vec![vec![0.0; forest.outputs.len()]; rows.len()];
    for (output, trees) in forest.outputs.iter().enumerate() {
        let batches = trees.len().div_ceil(BATCH);
        let sums = gpu.zeros_ragged::<f32>(vec![rows.len() as u32; batches])?;
        let trees = device_forest.view(at![outputs[output]]);
        sum_leaves.run([rows.len(), batches], (trees, &device_rows, &sums))?;
        for batch in sums.download()? {
            for (total, sum) in totals.iter_mut().zip(batch) {
                total[output] += f64::from(sum);
            }
        }
    }
    Ok(totals.into_iter().map(|sums| forest.prediction(sums)).collect())
}
