//! Three drops fall into a periodic basin. Shows views: the halos are copies between the rows and
//! columns of one value, and only the interior of one time level comes back.

mod cpu;
mod device;
mod picture;
#[path = "../common/png_file.rs"]
mod png_file;
mod water;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use indicatif::ProgressIterator;
use usm_core::Gpu;

use device::Simulation;
use water::Water;

/// Solves the shallow-water equations on the device and draws the height field.
#[derive(Parser)]
struct Args {
    /// The PNG file to write
    #[arg(default_value = "shallow_water.png")]
    output: PathBuf,
    /// Cells along each side of the basin
    #[arg(long, default_value_t = 384, value_parser = clap::value_parser!(u32).range(16..=8192))]
    size: u32,
}

fn main() -> Result<()> {
    let Args { output, size } = Args::parse();
    let gpu = Gpu::new()?;
    println!("adapter: {}", gpu.capabilities().adapter.name);
    let mut simulation = checked_against_cpu(&gpu)?;

    let n = size as usize;
    simulation.restart(&Water::with_drops(n))?;
    let mass_before = simulation.mass()?;

    // Long enough for a wave to cross three tenths of the basin.
    let steps = n * 6 / 5;
    let profiler = gpu.profile();
    for _ in (0..steps).progress() {
        simulation.step()?;
    }
    let mass = simulation.mass()?;
    println!("{n} x {n} cells, {steps} steps:\n{}", profiler.finish()?);

    let drift = (mass / mass_before - 1.0).abs();
    println!("mass above rest: {mass_before} before, {mass} after (drift {drift:.1e})");
    ensure!(drift < 1e-4, "mass is not conserved");

    let picture = picture::relief(&simulation.height().read()?);
    png_file::save(&output, [size, size], &picture)
}

fn checked_against_cpu(gpu: &Gpu) -> Result<Simulation> {
    let (n, steps) = (32, 100);
    let water = Water::with_drops(n);
    let mut simulation = Simulation::new(gpu, &water)?;
    (0..steps).try_for_each(|_| simulation.step())?;
    let error = cpu::difference(water, steps, &simulation.height().read()?);
    println!("{n} x {n} cells, {steps} steps: within {error:.1e} of the CPU");
    ensure!(error < 1e-5, "the device and the CPU disagree");
    Ok(simulation)
}
