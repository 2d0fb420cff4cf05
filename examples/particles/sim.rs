//! The atoms, and the crystal that they start as. Mass, sigma and epsilon are all 1.

use std::iter;
use std::ops::RangeInclusive;

use glam::{UVec3, Vec3, uvec3, vec3};
use usm_core::DeviceDeep;

/// Atoms further apart than this exert no force.
pub const CUTOFF: f32 = 2.5;
/// Neighbour lists go out this far, so that they last for some steps.
pub const REACH: f32 = 2.8;
pub const TIME_STEP: f32 = 0.005;
pub const STEPS_PER_REBUILD: u32 = 20;

/// The unit cells across a crystal or a channel.
pub const SIDES: RangeInclusive<i64> = 6..=100;

const DENSITY: f64 = 0.8442;
const TEMPERATURE: f64 = 1.44;

#[derive(DeviceDeep, Clone)]
pub struct Sim {
    pub particles: Vec<Particle>,
    /// The indices of the particles in each cell of a grid, `x` fastest. No cell is narrower than `REACH`.
    pub cells: Vec<Vec<u32>>,
    pub grid: UVec3,
    /// Space repeats after this distance along each axis.
    pub period: Vec3,
    /// The width of the channel in unit cells, if it is one.
    pub channel: Option<u32>,
    /// The time steps so far. The host counts them, and stores that here for a checkpoint.
    pub steps: u32,
}

#[derive(DeviceDeep, Clone, Default)]
pub struct Particle {
    pub pos: Vec3,
    pub vel: Vec3,
    pub force: Vec3,
    pub cell: u32,
    /// The indices of the particles that were within `REACH` at the last rebuild.
    pub near: Vec<u32>,
}

/// The edge of a unit cell of the face-centred cubic lattice, which holds four atoms.
pub fn spacing() -> f32 {
    (4.0 / DENSITY).cbrt() as f32
}

/// A block of this many unit cells, with random velocities and no net momentum.
pub fn crystal(size: UVec3, seed: u64) -> Vec<Particle> {
    let basis = [Vec3::ZERO, vec3(0.5, 0.5, 0.0), vec3(0.5, 0.0, 0.5), vec3(0.0, 0.5, 0.5)];
    let corners = (0..size.element_product())
        .map(|n| uvec3(n % size.x, n / size.x % size.y, n / size.x / size.y).as_vec3());
    let positions: Vec<_> =
        corners.flat_map(|corner| basis.map(|offset| (corner + offset) * spacing())).collect();

    let mut rng = fastrand::Rng::with_seed(seed);
    let random = || glam::dvec3(rng.f64(), rng.f64(), rng.f64());
    let velocities: Vec<_> = iter::repeat_with(random).take(positions.len()).collect();
    let mean = velocities.iter().sum::<glam::DVec3>() / velocities.len() as f64;
    let squares: f64 = velocities.iter().map(|&vel| vel.distance_squared(mean)).sum();
    let scale = (TEMPERATURE * degrees_of_freedom(velocities.len()) / squares).sqrt();
    let particle = |(pos, vel): (Vec3, glam::DVec3)| Particle {
        pos,
        vel: ((vel - mean) * scale).as_vec3(),
        ..Particle::default()
    };
    positions.into_iter().zip(velocities).map(particle).collect()
}

/// Three for each atom, less the three of the total momentum.
pub fn degrees_of_freedom(atoms: usize) -> f64 {
    3.0 * (atoms as f64 - 1.0)
}

impl Sim {
    /// Its lists are empty until the first rebuild. Each period must be at least three times `REACH`.
    pub fn new(particles: Vec<Particle>, period: Vec3) -> Self {
        let grid = (period / REACH).as_uvec3();
        let cells = vec![Vec::new(); grid.element_product() as usize];
        Self { particles, cells, grid, period, channel: None, steps: 0 }
    }

    /// A periodic crystal with this many unit cells a side.
    pub fn cube(side: u32) -> Self {
        Self::new(crystal(UVec3::splat(side), 0), Vec3::splat(side as f32 * spacing()))
    }
}
