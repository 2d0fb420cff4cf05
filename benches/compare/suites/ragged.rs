//! Rows of very different lengths: one thread for each element, or one for each row.

use std::iter;

use anyhow::{Result, ensure};
use fastrand::Rng;
use rayon::prelude::*;
use usm_core::{DeviceBox, Kernel, at};

use super::Bench;
use crate::contenders::{same, usm};
use crate::report::grouped;

type Rows = Vec<Vec<u32>>;
type Start = fn(&Kernel<(Rows,)>, &DeviceBox<Rows>, usize) -> usm_core::Result<()>;

const SOURCE: &str = "
fn each_element(i: vec2u, rows: Vec<Vec<u32>>) {
    rows[i.y][i.x] += 3 * i.y + i.x;
}

fn each_row(y: u32, rows: Vec<Vec<u32>>) {
    let row = rows[y];
    for (var x = 0u; x < row.len; x++) { row[x] += 3 * y + x; }
}

fn flat(i: u32, values: Vec<u32>) {
    values[i] += 3 * i;
}";

/// Adds to every element a number that depends on its place.
pub fn run(bench: &Bench) -> Result<()> {
    let (gpu, elements) = (&bench.gpu, bench.scaled(64_000_000));
    let rows = &one_long_row(elements);
    let ways: [(&str, &str, Start); 2] = [
        ("usm, run_ragged", "each_element", |kernel, rows, _| {
            kernel.run_ragged(&rows.view(at![]), (rows,))
        }),
        ("usm, a thread per row", "each_row", |kernel, rows, count| kernel.run(count, (rows,))),
    ];
    let about = format!(
        "{} elements in {} rows, a tenth of them in one",
        grouped(elements),
        grouped(rows.len())
    );
    bench.kernel_case("add", &about, 0, |race| {
        for (name, entry, start) in ways {
            race.enter(name, || {
                let kernel = gpu.kernel(SOURCE, entry)?;
                Ok(usm::kernel(
                    gpu,
                    gpu.upload(rows)?,
                    move |device| start(&kernel, device, rows.len()),
                    |device| device.upload(rows),
                    |device| check(&device.download()?, rows),
                ))
            });
        }
        race.enter("usm, the same on a flat list", || {
            let (kernel, values) = (gpu.kernel::<(Vec<u32>,)>(SOURCE, "flat")?, rows.concat());
            let expected: Vec<_> = values.iter().zip(0..).map(|(old, i)| old + 3 * i).collect();
            Ok(usm::kernel(
                gpu,
                gpu.upload(&values)?,
                move |device| kernel.run(elements, (&*device,)),
                move |device| device.upload(&values),
                move |device| same(&device.download()?, &expected),
            ))
        });
    });
    Ok(())
}

/// Rows of 0 to 128 elements, and in their middle one with a tenth of all.
fn one_long_row(elements: usize) -> Rows {
    let (mut rng, mut left) = (Rng::with_seed(5), elements - elements / 10);
    let len = || (left > 0).then(|| rng.usize(0..=128).min(left)).inspect(|len| left -= len);
    let mut lens: Vec<_> = iter::from_fn(len).collect();
    lens.insert(lens.len() / 2, elements / 10);
    let row = |(y, len)| {
        let mut rng = Rng::with_seed(y as u64);
        (0..len).map(|_| rng.u32(..1 << 30)).collect()
    };
    lens.into_par_iter().enumerate().map(row).collect()
}

fn check(after: &Rows, before: &Rows) -> Result<()> {
    ensure!(after.len() == before.len(), "{} rows came back", after.len());
    after.par_iter().zip(before).enumerate().try_for_each(|(y, (after, before))| {
        let expected = before.iter().zip(3 * y as u32..).map(|(old, added)| old + added);
        ensure!(after.iter().copied().eq(expected), "row {y} is wrong");
        Ok(())
    })
}
