//! Molecular dynamics on particles that own their neighbour lists. Shows kernels that change shape: the
//! cells and the lists are rebuilt on the device, and atoms come and go there.

mod channel;
mod checkpoint;
mod device;
mod picture;
#[path = "../common/png_file.rs"]
mod png_file;
mod sim;
mod thermo;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use indicatif::ProgressBar;
use pollster::block_on;
use usm_core::{Gpu, at};

use channel::Channel;
use device::Simulation;
use sim::{SIDES, Sim};
use thermo::{BENCHMARK_SIDE, BENCHMARK_STEPS, LOG_HEADS, Thermo};

/// Melts a Lennard-Jones crystal on the device and draws it. By default this is LAMMPS's benchmark, and is
/// checked against its published figures.
#[derive(Parser)]
struct Args {
    /// The PNG file to write
    #[arg(default_value = "particles.png")]
    output: PathBuf,
    /// Feed a channel, twice as long as it is wide, with atoms on the left, and let them leave on the right
    #[arg(long)]
    flow: bool,
    /// Unit cells, of four atoms each, across the crystal
    #[arg(long, default_value_t = BENCHMARK_SIDE, value_parser = value_parser!(u32).range(SIDES))]
    size: u32,
    /// The time step to stop at [default: 100, or 800 in a channel]
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    steps: Option<u32>,
    /// Save the simulation to this Arrow file at each line of the log
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Go on from a checkpoint
    #[arg(long, value_name = "FILE", conflicts_with_all = ["flow", "size"])]
    restart: Option<PathBuf>,
}

fn main() -> Result<()> {
    let Args { output, flow, size, steps, checkpoint, restart } = Args::parse();
    let gpu = Gpu::new()?;
    println!("adapter: {}", gpu.capabilities().adapter.name);
    let mut simulation = match &restart {
        Some(path) => checkpoint::restart(&gpu, path)?,
        None if flow => block_on(Simulation::new(&gpu, &Channel { side: size }.filled()))?,
        None => block_on(Simulation::new(&gpu, &Sim::cube(size)))?,
    };
    let is_channel = simulation.sim.view(at![channel]).read()?.is_some();
    let (start, steps) =
        (simulation.steps, steps.unwrap_or(if is_channel { 800 } else { BENCHMARK_STEPS }));
    ensure!(start <= steps, "the checkpoint is at step {start}, past the end; give more --steps");

    let progress = ProgressBar::new(steps.into()).with_position(start.into());
    println!("{LOG_HEADS}");
    let log = |simulation: &Simulation| -> Result<Thermo> {
        let (step, atoms, thermo) =
            (simulation.steps, simulation.atoms()?, block_on(simulation.thermo())?);
        progress.suspend(|| println!("{step:8} {atoms:8} {thermo}"));
        checkpoint.iter().try_for_each(|path| checkpoint::save(simulation, path))?;
        Ok(thermo)
    };
    let first = log(&simulation)?;
    let (mut last, profiler) = (first, gpu.profile());
    for step in start..steps {
        block_on(simulation.step())?;
        progress.inc(1);
        if step + 1 == steps || (step + 1).is_multiple_of(steps.div_ceil(5)) {
            last = log(&simulation)?;
        }
    }
    progress.finish_and_clear();
    println!("{}", profiler.finish()?);
    if (restart, flow, size, steps) == (None, false, BENCHMARK_SIDE, BENCHMARK_STEPS) {
        thermo::check_benchmark(first, last)?;
        println!("the figures agree with those that LAMMPS has published");
    }

    let positions = simulation.sim.view(at![particles[..].pos]).read()?;
    let velocities = simulation.sim.view(at![particles[..].vel]).read()?;
    let period = simulation.sim.view(at![period]).read()?;
    let (size, pixels) = picture::draw(&positions, &velocities, period);
    png_file::save(&output, size, &pixels)
}
