//! What the page simulates: a slab of liquid with empty space above it, and drops that fall from there.

use glam::{UVec3, Vec3, uvec3, vec3};

use crate::particles::sim::{Particle, Sim, crystal, spacing};

/// The sizes of space, of the slab and of a drop, in unit cells.
const SPACE: UVec3 = uvec3(24, 18, 6);
const SLAB: UVec3 = uvec3(24, 5, 6);
const DROP: UVec3 = uvec3(4, 4, 4);
const DROP_SPEED: f32 = 2.0;
/// Atoms that are closer than this would fly apart.
const MIN_DISTANCE: f32 = 1.0;

pub fn period() -> Vec3 {
    SPACE.as_vec3() * spacing()
}

pub fn at_rest() -> Sim {
    let lift = 1.5 * spacing() * Vec3::Y;
    let lifted = |atom: Particle| Particle { pos: atom.pos + lift, ..atom };
    Sim::new(crystal(SLAB, 0).into_iter().map(lifted).collect(), period())
}

/// A drop at a random place near the top, without any atom that would touch one at these `positions`.
pub fn falling_drop(seed: u64, positions: &[Vec3]) -> Vec<Particle> {
    let free = (SPACE - DROP).as_vec3();
    let corner =
        vec3(fastrand::Rng::with_seed(seed).f32() * free.x, free.y - 2.0, free.z) * spacing();
    let placed = |atom: Particle| Particle {
        pos: atom.pos + corner,
        vel: 0.5 * atom.vel - DROP_SPEED * Vec3::Y,
        ..atom
    };
    let period = period();
    let distance = |offset: Vec3| (offset - period * (offset / period).round()).length();
    let has_room =
        |atom: &Particle| positions.iter().all(|&pos| distance(pos - atom.pos) > MIN_DISTANCE);
    crystal(DROP, seed).into_iter().map(placed).filter(has_room).collect()
}
