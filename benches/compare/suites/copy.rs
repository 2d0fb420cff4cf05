//! A copy from one box to another.

use anyhow::Result;
use usm_core::__private::{Optimisations, without};
use usm_core::{Gpu, at};

use super::Bench;
use crate::contenders::{same, usm};
use crate::race::Contender;
use crate::report::grouped;
use crate::shapes::lists;

/// `copy_from` on one long list.
pub fn run(bench: &Bench) -> Result<()> {
    let values = &lists::floats(bench.scaled(64_000_000), 8);
    let no_kernel = &without(&bench.gpu, Optimisations::COPY_KERNEL);
    let about = format!("`copy_from` of {} numbers", grouped(values.len()));
    bench.kernel_case("list", &about, size_of_val(&values[..]) as u64, |race| {
        race.enter("usm", || copy(&bench.gpu, values));
        race.enter("usm, no copy kernel", || copy(no_kernel, values));
    });
    Ok(())
}

fn copy<'a>(gpu: &'a Gpu, values: &'a Vec<f32>) -> Result<Contender<'a>> {
    let source = gpu.upload(values)?;
    Ok(usm::kernel(
        gpu,
        gpu.zeros::<f32>(values.len())?,
        move |copy| copy.view(at![]).copy_from(&source.view(at![])),
        |copy| copy.view(at![]).fill(0.0),
        move |copy| same(&copy.download()?, values),
    ))
}
