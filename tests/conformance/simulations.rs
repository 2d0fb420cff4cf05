//! The `particles` example: LAMMPS's published figures, and lists against a search of all pairs.

use anyhow::Result;
use glam::Vec3;

use crate::common::block_on;
use crate::particles::channel::Channel;
use crate::particles::device::Simulation;
use crate::particles::sim::{REACH, Sim};
use crate::particles::thermo::{self, BENCHMARK_SIDE, BENCHMARK_STEPS, Thermo};
use crate::{assert_refused, common};

pub fn advance(simulation: &mut Simulation, steps: u32) -> Result<()> {
    Ok((0..steps).try_for_each(|_| block_on(simulation.step()))?)
}

#[test]
fn lammps_benchmark() -> Result<()> {
    let mut simulation = block_on(Simulation::new(&common::gpu(), &Sim::cube(BENCHMARK_SIDE)))?;
    let particles = simulation.sim.download()?.particles;
    assert!(particles.len() == 32_000 && particles.iter().all(|it| it.near.len() == 78));
    let first = block_on(simulation.thermo())?;
    advance(&mut simulation, BENCHMARK_STEPS)?;
    let last = block_on(simulation.thermo())?;
    assert_refused(thermo::check_benchmark(first, first), "last pair energy");
    assert_refused(thermo::check_benchmark(Thermo { pressure: -5.0, ..first }, last), "pressure");
    thermo::check_benchmark(first, last)
}

#[test]
fn atoms_flow_through_a_channel_with_the_right_lists_and_the_same_bits_each_time() -> Result<()> {
    let channel = Channel { side: 6 };
    let [sim, again] = [(); 2].map(|()| -> Result<Sim> {
        let mut simulation = block_on(Simulation::new(&common::gpu(), &channel.filled()))?;
        advance(&mut simulation, 160)?;
        Ok(simulation.sim.download()?)
    });
    let Sim { particles, cells, period, .. } = sim?;
    assert!(again?.particles.iter().map(|it| it.pos).eq(particles.iter().map(|it| it.pos)));

    // Two layers of 144 have entered, and about as many atoms have left.
    assert!(particles.len().abs_diff(1728) < 144, "{}", particles.len());
    assert_eq!(particles.iter().filter(|it| it.pos.x < Channel::inlet()).count(), 3 * 144);
    assert!(particles.iter().all(|it| it.pos.x <= channel.outlet()));
    assert!(cells.concat().into_iter().eq(0..particles.len() as u32));
    let distance = |offset: Vec3| (offset - period * (offset / period).round()).length();
    for (particle, i) in particles.iter().zip(0..) {
        assert!(cells[particle.cell as usize].contains(&i));
        for (other, j) in particles.iter().zip(0..).filter(|&(_, j)| j != i) {
            let beyond = distance(particle.pos - other.pos) - REACH;
            assert!(
                beyond.abs() < 1e-4 || particle.near.contains(&j) == (beyond < 0.0),
                "{i} and {j}"
            );
        }
    }
    Ok(())
}
