//! The `particles` example, on a million atoms.

use anyhow::{Result, ensure};
use glam::{DVec3, Vec3};
use pollster::block_on;
use usm_core::{at, bytemuck};

use super::{Bench, WITH_A_TENTH};
use crate::contenders::cuda::{self, Cuda};
use crate::contenders::{same, usm};
use crate::examples::particles::device::{self, Simulation};
use crate::examples::particles::sim::{Particle, REACH, Sim};
use crate::examples::particles::thermo::{BENCHMARK_STEPS, Thermo};
use crate::race::Contender;
use crate::report::grouped;

/// The host works out the list of one atom in this many.
const CHECKED: usize = 4999;

/// The energies per atom hardly depend on the crystal's size, so LAMMPS's hold for any, within some noise.
fn check_energies(Thermo { pair_energy, total_energy, .. }: Thermo, atoms: usize) -> Result<()> {
    let noise = (32_000.0 / atoms as f64).sqrt().max(1.0);
    let agree = (pair_energy + 5.7585).abs() < 0.03 * noise
        && (total_energy + 4.6224).abs() < 0.002 * noise;
    ensure!(agree, "the pair energy is {pair_energy}, and the total {total_energy}");
    Ok(())
}

/// Compares some of the `lists` with a search of all atoms. A pair right at the reach may be in a list or not.
fn check_lists(lists: &[Vec<u32>], positions: &[Vec3], period: Vec3) -> Result<()> {
    (0..positions.len()).step_by(CHECKED).try_for_each(|i| {
        let distance = |j: u32| {
            let offset = positions[i] - positions[j as usize];
            (offset - period * (offset / period).round()).length()
        };
        let is_sure = |j: &u32| (distance(*j) - REACH).abs() > 1e-3;
        let within =
            (0..positions.len() as u32).filter(|&j| j as usize != i && distance(j) < REACH);
        let mut found: Vec<_> = lists[i].iter().copied().filter(is_sure).collect();
        found.sort_unstable();
        same(&found, &within.filter(is_sure).collect::<Vec<_>>())
    })
}

fn melt(simulation: &mut Simulation) -> usm_core::Result<()> {
    (0..BENCHMARK_STEPS).try_for_each(|_| block_on(simulation.step()))
}

/// The neighbour lists of the melted crystal, and the steps that melt it.
pub fn run(bench: &Bench) -> Result<()> {
    let gpu = &bench.gpu;
    let cube = |atoms: usize| Sim::cube(((atoms as f64 / 4.0).cbrt().round() as u32).max(6));
    let crystals = &WITH_A_TENTH.map(|(name, share)| (name, cube(bench.scaled(1_000_000) / share)));
    let (_, full) = &crystals[0];
    let (atoms, source) = (
        full.particles.len(),
        &device::source(None).and("two_passes.wgsl", include_str!("two_passes.wgsl")),
    );
    let melted = |crystal: &Sim| -> Result<_> {
        let mut simulation = block_on(Simulation::new(gpu, crystal))?;
        melt(&mut simulation)?;
        Ok((simulation.sim.view(at![particles[..].pos]).read()?, simulation.sim))
    };

    bench.kernel_case("lists", &format!("the neighbours of {} atoms", grouped(atoms)), 0, |race| {
        for (name, crystal) in crystals {
            race.enter(name, || {
                let ((positions, sim), find) =
                    (melted(crystal)?, source.kernel::<(Sim,)>(gpu, "find_near")?);
                Ok(usm::kernel(
                    gpu,
                    sim,
                    move |sim| find.run(crystal.particles.len(), (sim,)),
                    |sim| sim.clear(at![particles[..].near]),
                    move |sim| {
                        check_lists(
                            &sim.view(at![particles[..].near]).read()?,
                            &positions,
                            crystal.period,
                        )
                    },
                ))
            });
        }
        race.enter("usm, by counting and filling", || {
            let count = source.kernel::<(Sim, Vec<u32>)>(gpu, "count_near")?;
            let fill = source.kernel::<(Sim, Vec<Vec<u32>>)>(gpu, "fill_near")?;
            let ((positions, sim), counts) = (melted(full)?, gpu.zeros::<u32>(atoms)?);
            let find = move || {
                count.run(atoms, (&sim, &counts))?;
                let lists = gpu.zeros_ragged::<u32>(&counts)?;
                fill.run(atoms, (&sim, &lists))?;
                Ok(gpu.wait().map(|()| lists)?)
            };
            Ok(Contender::making(find, move |lists| {
                check_lists(&lists.download()?, &positions, full.period)
            }))
        });
    });

    let cuda = &Cuda::of(&bench.options.scratch, cuda::ATOMS, || {
        let column = |field: fn(&Particle) -> Vec3| {
            full.particles
                .iter()
                .flat_map(|it| field(it).extend(0.0).to_array().map(f32::to_bits))
                .collect()
        };
        vec![column(|it| it.pos), column(|it| it.vel), vec![full.period.x.to_bits()]]
    });
    let about = format!("{BENCHMARK_STEPS} steps of {} atoms, with 5 rebuilds", grouped(atoms));
    bench.kernel_case("steps", &about, 0, |race| {
        for (name, crystal) in crystals {
            race.enter(name, || {
                Ok(usm::afresh(
                    gpu,
                    block_on(Simulation::new(gpu, crystal))?,
                    |simulation| {
                        simulation.sim.upload(crystal).and_then(|()| block_on(simulation.start()))
                    },
                    melt,
                    |simulation| {
                        check_energies(block_on(simulation.thermo())?, crystal.particles.len())
                    },
                ))
            });
        }
        race.enter("CUDA", || {
            cuda.job(&format!("steps {BENCHMARK_STEPS}"), |words| {
                let each: &[[f32; 3]] = bytemuck::cast_slice(words);
                let totals: DVec3 = each.iter().map(|&it| Vec3::from(it).as_dvec3()).sum();
                check_energies(
                    Thermo::new(totals.to_array(), atoms, full.period.as_dvec3().element_product()),
                    atoms,
                )
            })
        });
    });
    Ok(())
}
