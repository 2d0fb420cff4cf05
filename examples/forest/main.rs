//! Predicts with a LightGBM model that is held as enums of boxed nodes, on the host and on the
//! GPU alike. `model.rs` has the types; `device.rs` and `kernels.wgsl` use the library.

mod categories;
mod column;
mod device;
mod generate;
mod lightgbm;
mod model;
mod rows;
#[path = "../common/table.rs"]
mod table;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use usm_core::Gpu;

use column::CategorySyntax;
use model::Forest;

/// Predicts with a forest of decision trees on the GPU, and checks the result against the CPU.
#[derive(Parser)]
struct Arguments {
    /// The JSON of LightGBM's `Booster.dump_model()` [default: a generated forest]
    #[arg(requires = "rows")]
    model: Option<PathBuf>,
    /// A row of features on each line; each gets a line of predictions on standard output
    rows: Option<PathBuf>,
    /// Read every category as pandas had it, so that a number is a category and not a code
    #[arg(long, requires = "rows")]
    pandas_categories: bool,
}

fn main() -> Result<()> {
    let Arguments { model, rows, pandas_categories } = Arguments::parse();
    let Some((model, rows)) = model.zip(rows) else {
        return predict(&generate::forest(200), &generate::rows(5000)).map(drop);
    };
    let forest = table::read(&model, lightgbm::parse)?;
    let syntax =
        if pandas_categories { CategorySyntax::Pandas } else { CategorySyntax::TextOrCodes };
    let rows = table::read(&rows, |text| rows::parse(text, &forest, syntax))?;

    let mut out = BufWriter::new(io::stdout().lock());
    for prediction in predict(&forest, &rows)? {
        let numbers: Vec<_> = prediction.iter().map(|&x| (x as f32).to_string()).collect();
        writeln!(out, "{}", numbers.join("\t"))?;
    }
    Ok(out.flush()?)
}

fn predict(forest: &Forest, rows: &[Vec<f64>]) -> Result<Vec<Vec<f64>>> {
    let gpu = Gpu::new()?;
    let adapter = gpu.capabilities().adapter;
    eprintln!("adapter: {} ({})", adapter.name, adapter.backend);

    // A software driver compiles a kernel in its first run, which a profile would count as its time.
    device::predict(&gpu, forest, &rows[..rows.len().min(1)])?;
    let profiler = gpu.profile();
    let predictions = device::predict(&gpu, forest, rows)?;
    let trees: usize = forest.outputs.iter().map(Vec::len).sum();
    eprintln!("{} rows through {trees} trees:\n{}", rows.len(), profiler.finish()?);

    // Leaves of both signs cancel, so the rounding of `f32` follows the largest prediction.
    let largest = predictions.iter().flatten().fold(1.0, |a: f64, b| a.max(b.abs()));
    for ((row, found), number) in rows.iter().zip(&predictions).zip(1..) {
        let expected = forest.predict_on_cpu(row);
        ensure!(
            found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 1e-5 * largest),
            "row {number} gives {found:?} on the device but {expected:?} on the CPU"
        );
    }
    eprintln!("every prediction agrees with the CPU");
    Ok(predictions)
}
