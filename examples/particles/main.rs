//! Molecular dynamics on particles that own their neighbour lists. Shows kernels that change shape: the
//! cells and the lists are rebuilt on the device, and atoms come and go there.

mod channel;
mod device;
mod picture;
#[path = "../common/png_file.rs"]
mod png_file;
mod sim;
mod thermo;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, value_parser};
use indicatif::ProgressBar;
use pollster::block_on;
use usm_core::{Gpu, at};

use channel::Channel;
use device::Simulation;
use sim::Sim;
use thermo::{BENCHMARK_SIDE, BENCHMARK_STEPS, Thermo};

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
    #[arg(long, default_value_t = BENCHMARK_SIDE, value_parser = value_parser!(u32).range(6..=100))]
    size: u32,
    /// Time steps [default: 100, or 800 with --flow]
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    steps: Option<u32>,
}

fn main() -> Result<()> {
    let Args { output, flow, size, steps } = Args::parse();
    let steps = steps.unwrap_or(if flow { 800 } else { BENCHMARK_STEPS });
    let channel = flow.then_some(Channel { side: size });
    let sim = channel.map_or_else(|| Sim::cube(size), Channel::filled);
    let gpu = Gpu::new()?;
    println!("adapter: {}", gpu.capabilities().adapter.name);
    let mut simulation = block_on(Simulation::new(&gpu, &sim, channel))?;

    let progress = ProgressBar::new(steps.into());
    println!("    step    atoms  temperature  pair energy  total energy    pressure");
    let log = |step: u32, simulation: &Simulation| -> Result<Thermo> {
        let (atoms, thermo) = (simulation.atoms()?, block_on(simulation.thermo())?);
        let Thermo { temperature, pair_energy, total_energy, pressure } = thermo;
        progress.suspend(|| {
            println!(
                "{step:8} {atoms:8} {temperature:12.6} {pair_energy:12.6} {total_energy:13.6} {pressure:11.6}"
            )
        });
        Ok(thermo)
    };
    let first = log(0, &simulation)?;
    let profiler = gpu.profile();
    for step in 1..=steps {
        block_on(simulation.step())?;
        progress.inc(1);
        if step < steps && step.is_multiple_of(steps.div_ceil(5)) {
            log(step, &simulation)?;
        }
    }
    let last = log(steps, &simulation)?;
    progress.finish_and_clear();
    println!("{}", profiler.finish()?);
    if (flow, size, steps) == (false, BENCHMARK_SIDE, BENCHMARK_STEPS) {
        thermo::check_benchmark(first, last)?;
        println!("the figures agree with those that LAMMPS has published");
    }

    let positions = simulation.sim.view(at![particles[..].pos]).read()?;
    let velocities = simulation.sim.view(at![particles[..].vel]).read()?;
    let (size, pixels) = picture::draw(&positions, &velocities, sim.period);
    png_file::save(&output, size, &pixels)
}
