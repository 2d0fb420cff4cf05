//! The `shallow_water` example's own code, against the same stencil on flat arrays.

#[path = "../../../../examples/shallow_water/cpu.rs"]
mod cpu;
#[allow(dead_code, reason = "the example also measures its mass")]
#[path = "../../../../examples/shallow_water/device.rs"]
mod device;
mod flat;
mod one_binding;
#[allow(dead_code, reason = "the example starts from other water")]
#[path = "../../../../examples/shallow_water/water.rs"]
mod water;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use usm_core::__private::{Optimisations, without};
use usm_core::{Gpu, at};

use super::Bench;
use crate::contenders::{close, usm};
use crate::race::Contender;
use crate::shapes::lists;
use device::Simulation;
use flat::Flat;
use water::{Clock, Grid, Water};

/// The water repeats after this many cells, so the CPU need only step one tile to check them all.
const TILE: usize = 128;

/// The workgroups of the hand-written kernel. The faster one is the baseline.
const WORKGROUPS: [[usize; 2]; 2] = [[256, 1], [64, 4]];

/// The stencil alone, and a whole step with its halos.
pub fn run(bench: &Bench) -> Result<()> {
    let Bench { gpu, raw, .. } = bench;
    let side = bench.side();
    let water = &choppy(side);
    let name = |[width, height]: [usize; 2]| format!("WGSL, workgroups of {width} x {height}");

    let no_prepass = &without(gpu, Optimisations::PREPASS);
    bench.kernel_case("kernel", &format!("The stencil on {side} x {side} cells"), 0, |race| {
        race.enter("usm", || stencil(gpu, water));
        race.enter("usm, no pre-pass", || stencil(no_prepass, water));
        race.enter("WGSL, one read-write binding", || {
            one_binding::stencil(raw, water, |height| check(height, 1))
        });
        for workgroup in WORKGROUPS {
            race.enter(&name(workgroup), || {
                let flat = Flat::new(raw, water, workgroup)?;
                Ok(Contender::new(
                    flat,
                    Flat::stencils,
                    |flat| flat.reset(water),
                    |flat| check(&flat.height()?, 1),
                ))
            });
        }
    });

    let no_joining = &without(gpu, Optimisations::JOINED_COPIES);
    bench.kernel_case(
        "step",
        &format!("The stencil and its halos on {side} x {side} cells"),
        0,
        |race| {
            race.enter("usm", || step(gpu, water));
            race.enter("usm, no joined copies", || step(no_joining, water));
            for workgroup in WORKGROUPS {
                race.enter(&name(workgroup), || {
                    let second =
                        |flat: &mut Flat<'_>| flat.steps(1).and_then(|_| check(&flat.height()?, 2));
                    let flat = Flat::new(raw, water, workgroup)?;
                    Ok(Contender::new(flat, Flat::steps, |flat| flat.reset(water), second))
                });
            }
        },
    );
    Ok(())
}

fn stencil<'a>(gpu: &'a Gpu, water: &'a Water) -> Result<Contender<'a>> {
    let (side, written) = (water.side(), Clock::START.before as usize);
    let kernel = device::source().kernel::<(Water, Clock)>(gpu, "advance")?;
    Ok(usm::kernel(
        gpu,
        gpu.upload(water)?,
        move |device| kernel.run([side, side], (&*device, Clock::START)),
        |device| device.upload(water),
        move |device| check(&device.view(at![p[written][1..side + 1][1..side + 1]]).read()?, 1),
    ))
}

fn step<'a>(gpu: &'a Gpu, water: &'a Water) -> Result<Contender<'a>> {
    Ok(usm::kernel(
        gpu,
        Simulation::new(gpu, water)?,
        Simulation::step,
        |simulation| simulation.restart(water),
        |simulation| {
            // The heights of the second step depend on every field and halo of the first.
            simulation.step()?;
            check(&simulation.height().read()?, 2)
        },
    ))
}

/// Small random values in every field, with their halos.
fn choppy(side: usize) -> Water {
    let field = |seed| {
        let tile = lists::floats(TILE * TILE, seed);
        let wrap = |cell: usize| (cell + TILE - 1) % TILE;
        let row = |y| (0..side + 2).map(|x| 0.1 * tile[wrap(y) * TILE + wrap(x)] - 0.05).collect();
        std::array::from_fn(|_| (0..side + 2).into_par_iter().map(row).collect())
    };
    Water { u: field(1), v: field(2), p: field(3) }
}

/// Compares the first tile with the CPU, and all others with the first.
fn check(height: &Grid, steps: usize) -> Result<()> {
    let difference = cpu::difference(choppy(TILE), steps, height);
    ensure!(difference < 1e-6, "a height differs from the CPU's by {difference}");
    height.par_iter().enumerate().try_for_each(|(y, row)| {
        row.chunks(TILE).try_for_each(|piece| close(piece, &height[y % TILE][..TILE]))
    })
}
