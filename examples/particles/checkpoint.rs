//! Checkpoints. Each is the whole `Sim` as an Arrow file, lists and forces included, so a restart changes no bit.

use std::fs::{self, File};
use std::io::{BufReader, BufWriter};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pollster::block_on;
use usm_core::{DeviceBox, Gpu, at};

use super::device::Simulation;
use super::sim::{SIDES, Sim};

/// Writes a new file beside `path` and renames that, so a crash leaves the old checkpoint whole.
pub fn save(simulation: &Simulation, path: &Path) -> Result<()> {
    let new = path.with_added_extension("new");
    let write = || -> Result<()> {
        let file = File::create(&new)?;
        simulation.sim.view(at![steps]).write(&simulation.steps)?;
        simulation.sim.save(BufWriter::new(&file))?;
        file.sync_all()?;
        Ok(fs::rename(&new, path)?)
    };
    let written = write().inspect_err(|_| drop(fs::remove_file(&new)));
    written.with_context(|| format!("cannot save the checkpoint {}", path.display()))
}

pub fn restart(gpu: &Gpu, path: &Path) -> Result<Simulation> {
    let read = || -> Result<Simulation> {
        let sim: DeviceBox<Sim> = gpu.load(BufReader::new(File::open(path)?))?;
        if let Some(side) = sim.view(at![channel]).read()? {
            ensure!(SIDES.contains(&side.into()), "its channel is {side} unit cells wide");
        }
        let period = sim.view(at![period]).read()?;
        ensure!(period.is_finite() && period.min_element() > 0.0, "its period is {period}");
        Ok(block_on(Simulation::resume(gpu, sim))?)
    };
    read().with_context(|| format!("cannot restart from {}", path.display()))
}
