//! Small runs of the `shallow_water` and `ray_tracer` examples, against their CPU twins.

use glam::{UVec2, uvec2};
use usm_core::{Result, source};

use crate::application::{guest, submit};
use crate::ray_tracer::{
    renderer::{Renderer, Sample},
    scene::Scene,
};
use crate::shallow_water::{
    self, cpu,
    device::Simulation,
    water::{Clock, Grid, Water},
};
use crate::tracer_twin;

#[test]
fn shallow_water_agrees_with_the_cpu_and_conserves_mass() -> Result<()> {
    let (gpu, side, steps) = (guest(), 24, 120);
    let mut simulation = Simulation::new(&gpu, &Water::with_drops(16))?;
    simulation.step()?;
    simulation.restart(&Water::with_drops(side))?;
    let mass = simulation.mass()?;
    (0..steps).try_for_each(|_| simulation.step())?;
    assert!((simulation.mass()? / mass - 1.0).abs() < 1e-4);

    // By now the waves have gone round the basin, so the halos matter.
    let height = simulation.height().read()?;
    assert!(cpu::difference(Water::with_drops(side), steps, &height) < 1e-5);
    assert!(cpu::difference(Water::with_drops(side), steps - 1, &height) > 1e-4);
    Ok(())
}

#[test]
fn their_kernels_check_with_no_warning() -> Result<()> {
    let water = shallow_water::device::source();
    assert_eq!(water.check::<(Water, Clock)>("advance")?, []);
    assert_eq!(water.check::<(Grid, Vec<f32>)>("row_totals")?, []);
    let tracer = source!["../../examples/ray_tracer/trace.wgsl"];
    assert_eq!(tracer.check::<(Scene, Vec<Sample>)>("trace")?, []);
    Ok(())
}

const PIXELS: UVec2 = uvec2(72, 40);

/// How many pixels are further apart than rounding explains.
fn differing(a: &[u8], b: &[u8]) -> usize {
    assert_eq!(a.len(), b.len());
    let differ = |(a, b): &(&[u8], &[u8])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 2);
    a.chunks(4).zip(b.chunks(4)).filter(differ).count()
}

#[test]
fn the_ray_tracer_draws_what_the_cpu_does_after_each_edit() -> Result<()> {
    let gpu = guest();
    let mut renderer = Renderer::new(&gpu, &Scene::new(PIXELS, 3.0))?;
    let mut pictures = Vec::new();
    for time in [0.0, 1.0] {
        submit(&gpu, |encoder| renderer.frame(encoder, time))?;
        let scene = Scene::new(PIXELS, time);
        assert_eq!(renderer.pick()?.wait()?, tracer_twin::central_material(&scene));
        let picture = renderer.canvas.pixels(gpu.device(), gpu.queue()).unwrap();
        // A ray that grazes an edge may fall on either side of it.
        let wrong = differing(&picture, &tracer_twin::picture(&scene));
        assert!(wrong <= 5, "{wrong} pixels differ at time {time}");
        pictures.push(picture);
    }
    assert!(differing(&pictures[0], &pictures[1]) > 100);
    Ok(())
}
