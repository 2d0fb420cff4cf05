//! One step of gravity between all pairs of bodies, which each workgroup loads a tile at a time.

use anyhow::Result;
use glam::Vec3;
use rayon::prelude::*;
use usm_core::{DeviceDeep, at, source};

use super::Bench;
use crate::contenders::raw::STORAGE;
use crate::contenders::{close, usm};
use crate::report::grouped;
use crate::shapes::lists;

const TILE: usize = 256;
/// The CPU works out one body in this many, which is prime so that they fall on every lane.
const CHECKED: usize = 61;

/// What a tile holds in each kernel by hand.
const ELEMENTS: [(&str, &str); 2] = [
    ("bodies", "alias Element = Body; fn element(it: Body) -> Body { return it; }"),
    (
        "points",
        "alias Element = Point; fn element(it: Body) -> Point { return Point(it.pos, it.mass); }",
    ),
];

#[derive(DeviceDeep, Clone, Copy)]
struct Body {
    pos: Vec3,
    mass: f32,
    vel: Vec3,
}

impl Body {
    /// As WGSL lays the struct out.
    fn padded(&self) -> [f32; 8] {
        let Self { pos, mass, vel } = *self;
        [pos.x, pos.y, pos.z, mass, vel.x, vel.y, vel.z, 0.0]
    }

    fn stepped(mut self, all: &[Self]) -> Self {
        let attraction = |other: &Self| {
            let apart = (other.pos - self.pos).as_dvec3();
            apart * f64::from(other.mass) * (apart.length_squared() + 0.01).powf(-1.5)
        };
        self.vel += 0.1 * all.iter().map(attraction).sum::<glam::DVec3>().as_vec3();
        self.pos += 0.1 * self.vel;
        self
    }
}

/// The step, with a tile of `Value<Body>` and by hand.
pub fn run(bench: &Bench) -> Result<()> {
    let Bench { gpu, raw, .. } = bench;
    let count = bench.scaled(1 << 34).isqrt().next_multiple_of(TILE);
    let body = |numbers: &[f32]| Body {
        pos: Vec3::from_slice(numbers),
        mass: numbers[3] / count as f32,
        vel: Vec3::from_slice(&numbers[4..]),
    };
    let bodies: &Vec<Body> = &lists::floats(7 * count, 9).chunks(7).map(body).collect();
    let expected = bodies.par_iter().step_by(CHECKED).map(|body| body.stepped(bodies).padded());
    let expected = &expected.collect::<Vec<_>>().concat();
    let check = |found: &[[f32; 8]]| {
        close(&found.iter().step_by(CHECKED).copied().collect::<Vec<_>>().concat(), expected)
    };

    let about = format!("{} bodies, in tiles of {TILE}", grouped(count));
    bench.kernel_case("step", &about, 0, |race| {
        race.enter("usm", || {
            let source = source!["gravity.wgsl", "values.wgsl"].constant("TILE", TILE as u32);
            let step = source.kernel::<(Vec<Body>, Vec<Body>)>(gpu, "step")?;
            let old = gpu.upload(bodies)?;
            Ok(usm::kernel(
                gpu,
                gpu.zeros::<Body>(count)?,
                move |out| step.dispatch([(count / TILE) as u32, 1, 1], (&old, &*out)),
                |out| out.view(at![[..].mass]).fill(-1.0),
                move |out| check(&out.download()?.iter().map(Body::padded).collect::<Vec<_>>()),
            ))
        });
        for (name, element) in ELEMENTS {
            race.enter(&format!("WGSL, a tile of {name}"), || {
                let old = raw.storage(&bodies.iter().map(Body::padded).collect::<Vec<_>>())?;
                let out = raw.buffer(old.size(), STORAGE)?;
                let files = [include_str!("gravity.wgsl"), include_str!("by_hand.wgsl")].concat();
                let pipeline =
                    raw.pipeline(&format!("const TILE = {TILE}u; {element}{files}"), "step");
                let dispatch = raw.bind(&pipeline, [(0, &old), (1, &out)], [count / TILE, 1])?;
                Ok(raw.kernel(dispatch, &out, check))
            });
        }
    });
    Ok(())
}
