//! A channel along `x`. A conveyor feeds it with crystal at one end, and atoms leave at the other.

use glam::{Vec3, uvec3, vec3};

use super::sim::{Particle, REACH, STEPS_PER_REBUILD, Sim, TIME_STEP, crystal, spacing};

/// The conveyor moves by one unit cell in this many steps.
const STEPS_PER_LAYER: u32 = 4 * STEPS_PER_REBUILD;

#[derive(Clone, Copy)]
pub struct Channel {
    /// Its width and height in unit cells. It is twice as long.
    pub side: u32,
}

impl Channel {
    /// The conveyor ends here, so far in that no free atom comes near a new layer.
    pub fn inlet() -> f32 {
        3.0 * spacing()
    }

    pub fn speed() -> f32 {
        spacing() / (STEPS_PER_LAYER as f32 * TIME_STEP)
    }

    pub fn outlet(self) -> f32 {
        2.0 * self.side as f32 * spacing()
    }

    /// The channel, full of moving crystal. A gap after the outlet keeps its two ends from meeting.
    pub fn filled(self) -> Sim {
        let width = self.side as f32 * spacing();
        let period = vec3(self.outlet() + 2.0 * REACH, width, width);
        Sim { channel: Some(self.side), ..Sim::new(self.layers(2 * self.side, 0), period) }
    }

    /// The atoms that enter at this step, if any do.
    pub fn entering(self, step: u32) -> Option<Vec<Particle>> {
        step.is_multiple_of(STEPS_PER_LAYER).then(|| self.layers(1, step.into()))
    }

    fn layers(self, count: u32, seed: u64) -> Vec<Particle> {
        let mut particles = crystal(uvec3(count, self.side, self.side), seed);
        for particle in &mut particles {
            // This keeps rounding from taking the first plane below 0, from where it would wrap.
            particle.pos.x += spacing() / 4.0;
            particle.vel += Self::speed() * Vec3::X;
        }
        particles
    }
}
