//! The `particles` example's checkpoints.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use crate::assert_refused;
use crate::common::{block_on, gpu};
use crate::particles::channel::Channel;
use crate::particles::checkpoint::{restart, save};
use crate::particles::device::Simulation;
use crate::particles::sim::Sim;
use crate::simulations::advance;

fn folder(name: &str) -> Result<PathBuf> {
    let folder = std::env::temp_dir().join(format!("usm-{name}-{}", std::process::id()));
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

#[test]
fn a_run_that_is_stopped_and_restarted_gives_the_same_bits() -> Result<()> {
    let folder = folder("restarts")?;
    let (whole, stopped) = (folder.join("whole.arrow"), folder.join("stopped.arrow"));
    for sim in [Sim::cube(6), Channel { side: 6 }.filled()] {
        let mut simulation = block_on(Simulation::new(&gpu(), &sim))?;
        advance(&mut simulation, 90)?;
        save(&simulation, &whole)?;

        // It stops between two rebuilds, and at one. A layer enters the channel at step 80.
        simulation = block_on(Simulation::new(&gpu(), &sim))?;
        for steps in [27, 13, 50] {
            assert!(!stopped.exists() || fs::read(&stopped)? != fs::read(&whole)?);
            advance(&mut simulation, steps)?;
            save(&simulation, &stopped)?;
            simulation = restart(&gpu(), &stopped)?;
        }
        assert!(simulation.steps == 90 && fs::read(&stopped)? == fs::read(&whole)?);
    }
    Ok(fs::remove_dir_all(folder)?)
}

#[test]
fn a_checkpoint_that_fails_leaves_the_old_one() -> Result<()> {
    let folder = folder("failures")?;
    let (path, simulation) =
        (folder.join("atoms.arrow"), block_on(Simulation::new(&gpu(), &Sim::cube(6)))?);
    save(&simulation, &path)?;
    let old = fs::read(&path)?;
    let stray =
        gpu().kernel::<(Sim,)>("fn k(i: u32, sim: Sim) { sim.particles[9999].cell = 0; }", "k")?;
    stray.run(1, (&simulation.sim,))?;
    assert_refused(save(&simulation, &path), "faulted");
    assert!(fs::read(&path)? == old && fs::read_dir(&folder)?.count() == 1);

    fs::write(&path, &old[..old.len() / 2])?;
    assert_refused(restart(&gpu(), &path).map(drop), "atoms.arrow: `Sim`: the file is cut short");
    Ok(fs::remove_dir_all(folder)?)
}
