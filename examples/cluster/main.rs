//! The simulation of `particles` on many GPUs, with an MPI rank for each. `scripts/cluster` builds and starts it.

#[path = "../particles"]
#[allow(dead_code, reason = "it takes only the atoms, the kernels and the figures")]
mod particles {
    pub mod channel;
    pub mod device;
    pub mod sim;
    pub mod thermo;
}
mod ranks;
mod slab;

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use usm_core::Gpu;

use particles::sim::{SIDES, STEPS_PER_REBUILD, Sim};
use particles::thermo::{self, BENCHMARK_SIDE, BENCHMARK_STEPS, LOG_HEADS, Thermo};
use ranks::Ranks;
use slab::Slab;

/// The exchange by itself is timed over this many.
const TIMED_EXCHANGES: u32 = 50;

/// Melts a Lennard-Jones crystal, with a slab of it on each rank. By default this is LAMMPS's benchmark, and is
/// checked against its published figures.
#[derive(Parser)]
struct Args {
    /// Unit cells, of four atoms each, across the crystal
    #[arg(long, default_value_t = BENCHMARK_SIDE, value_parser = value_parser!(u32).range(SIDES))]
    size: u32,
    /// Time steps
    #[arg(long, default_value_t = BENCHMARK_STEPS, value_parser = value_parser!(u32).range(1..=1 << 30))]
    steps: u32,
}

fn main() -> ExitCode {
    let args = Args::parse();
    // usm has threads of its own, but only this one calls MPI.
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts once");
    let ranks = Ranks::new(universe.world());
    let Err(failure) = ranks.run(|| simulate(&ranks, &args)) else { return ExitCode::SUCCESS };
    // In one write, so that the lines of the ranks do not mix.
    let _closed =
        io::stderr().write_all(format!("rank {} ends, since {failure}\n", ranks.rank).as_bytes());
    ExitCode::FAILURE
}

fn simulate(ranks: &Ranks, &Args { size, steps }: &Args) -> Result<()> {
    let gpu = Gpu::nth(ranks.local)?;
    writeln!(
        io::stdout(),
        "rank {} of {}: {}",
        ranks.rank,
        ranks.count,
        gpu.capabilities().adapter.name
    )?;
    let say = |line: &str| if ranks.rank == 0 { writeln!(io::stdout(), "{line}") } else { Ok(()) };
    let whole = Sim::cube(size);
    let atoms = whole.particles.len();
    let mut slab = Slab::new(&gpu, ranks, whole)?;

    say(LOG_HEADS)?;
    let log = |slab: &Slab<'_>| -> Result<Thermo> {
        let (step, (found, thermo)) = (slab.steps, slab.thermo()?);
        say(&format!("{step:8} {found:8} {thermo}"))?;
        ensure!(found == atoms, "{found} atoms are left of {atoms}");
        Ok(thermo)
    };
    let first = log(&slab)?;
    let (mut last, mut timed) = (first, None);
    while slab.steps < steps {
        slab.advance_to(steps.min(slab.steps + steps.div_ceil(5)))?;
        last = log(&slab)?;
        // The first rebuilds also compile kernels, and find the room that the lists need.
        if slab.steps >= 2 * STEPS_PER_REBUILD && slab.steps < steps {
            timed.get_or_insert((slab.steps, Instant::now()));
        }
    }
    if let Some((from, start)) = timed {
        let (step, start) = (start.elapsed() / (steps - from), Instant::now());
        let ghosts = slab.only_exchange(TIMED_EXCHANGES)?;
        let exchange = start.elapsed() / TIMED_EXCHANGES;
        say(&format!(
            "a step takes {step:.2?} with its share of the rebuilds; exchanging {ghosts} ghosts alone, {exchange:.2?}"
        ))?;
    }
    if (size, steps) == (BENCHMARK_SIDE, BENCHMARK_STEPS) {
        thermo::check_benchmark(first, last)?;
        say("the figures agree with those that LAMMPS has published")?;
    }
    Ok(())
}
