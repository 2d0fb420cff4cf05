//! The figures that LAMMPS logs, and those that it has published for its benchmark, `bench/in.lj`.

use std::fmt;

use anyhow::{Result, ensure};

use super::sim::degrees_of_freedom;

/// The unit cells along each side of the benchmark's crystal, and its steps.
pub const BENCHMARK_SIDE: u32 = 20;
pub const BENCHMARK_STEPS: u32 = 100;

/// Energies are per atom.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thermo {
    pub temperature: f64,
    pub pair_energy: f64,
    pub total_energy: f64,
    pub pressure: f64,
}

impl Thermo {
    /// From the kinetic energy, the pair energy and the virial of all the atoms.
    pub fn new([kinetic, pair, virial]: [f64; 3], atoms: usize, volume: f64) -> Self {
        Self {
            temperature: 2.0 * kinetic / degrees_of_freedom(atoms),
            pair_energy: pair / atoms as f64,
            total_energy: (kinetic + pair) / atoms as f64,
            pressure: (2.0 * kinetic + virial) / (3.0 * volume),
        }
    }
}

/// The heads of a log's columns: a step, its atoms, and a [`Thermo`].
pub const LOG_HEADS: &str = "    step    atoms  temperature  pair energy  total energy    pressure";

impl fmt::Display for Thermo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { temperature, pair_energy, total_energy, pressure } = self;
        write!(f, "{temperature:12.6} {pair_energy:12.6} {total_energy:13.6} {pressure:11.6}")
    }
}

/// Compares the benchmark's first and last figures with the published ones. The first follow from the lattice;
/// the last depend a little on the random velocities.
pub fn check_benchmark(first: Thermo, last: Thermo) -> Result<()> {
    let figures = [
        ("first temperature", first.temperature, 1.44, 1e-4),
        ("first pair energy", first.pair_energy, -6.7733681, 1e-4),
        ("first total energy", first.total_energy, -4.6134356, 1e-4),
        ("first pressure", first.pressure, -5.0197073, 1e-4),
        ("last pair energy", last.pair_energy, -5.7585055, 0.03),
        ("last total energy", last.total_energy, -4.6223613, 0.002),
    ];
    for (name, found, published, tolerance) in figures {
        ensure!(
            (found - published).abs() <= tolerance,
            "the {name} is {found}, and LAMMPS has {published}"
        );
    }
    Ok(())
}
