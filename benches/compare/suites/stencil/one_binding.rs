//! The hand-written stencil with all nine fields in one read-write binding, as they are in a box.

use anyhow::Result;

use super::water::{Clock, Grid, Water};
use crate::contenders::raw::Raw;
use crate::race::Contender;

/// The arrays of `flat.wgsl`: three fields at each of three times.
const ARRAYS: [&str; 9] =
    ["u", "v", "p", "u_before", "v_before", "p_before", "u_spare", "v_spare", "p_spare"];
const WORKGROUP: [usize; 2] = [64, 4];

/// `flat.wgsl`, with each of its arrays starting at some cell of `cells`.
fn source() -> String {
    let lines = include_str!("flat.wgsl").lines().filter(|line| !line.contains("var<storage"));
    let mut text = lines.collect::<Vec<_>>().join("\n");
    for (n, name) in ARRAYS.iter().enumerate() {
        text = text.replace(&format!("{name}["), &format!("cells[starts[{}][{}] + ", n / 3, n % 3));
    }
    let [width, height] = WORKGROUP;
    format!(
        "const WIDTH = {width}; const HEIGHT = {height};
        @group(0) @binding(0) var<storage, read_write> cells: array<f32>;
        @group(0) @binding(1) var<uniform> starts: array<vec4u, 3>;
        {text}"
    )
}

/// The first step's stencil. `check` is given the heights that it leaves.
pub fn stencil<'a>(
    raw: &'a Raw,
    water: &Water,
    check: impl Fn(&Grid) -> Result<()> + 'a,
) -> Result<Contender<'a>> {
    let (side, clock) = (water.side(), Clock::START);
    let (width, area) = (side + 2, (side + 2).pow(2));
    let levels = [clock.now, clock.before, clock.spare].into_iter();
    let fields = levels.flat_map(|at| [&water.u, &water.v, &water.p].map(|it| &it[at as usize]));
    let first: Vec<f32> = fields.flatten().flatten().copied().collect();
    let cells = raw.storage(&first)?;
    let starts = [0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0].map(|array| (array * area) as u32);
    let given = [side as u32, clock.leap.to_bits(), clock.filter.to_bits(), 0];
    let dispatch = raw.bind(
        &raw.pipeline(&source(), "advance"),
        [(0, &cells), (1, &raw.uniform(&starts)?), (9, &raw.uniform(&given)?)],
        [side.div_ceil(WORKGROUP[0]), side.div_ceil(WORKGROUP[1])],
    )?;
    Ok(Contender::new(
        cells,
        move |_, times| raw.repeat(times, |encoder, times| dispatch.encode(encoder, times)),
        move |cells| {
            raw.queue.write_buffer(cells, 0, usm_core::bytemuck::cast_slice(&first));
            raw.finish_writes()
        },
        move |cells| {
            let cells = raw.contents::<f32>(cells)?;
            let rows = cells[5 * area..].chunks(width).skip(1).take(side);
            check(&rows.map(|row| row[1..=side].to_vec()).collect())
        },
    ))
}
