//! `sum`, against copies of the same bytes on the device.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use usm_core::at;
use usm_core::wgpu::{Buffer, CommandEncoder};

use super::Bench;
use crate::contenders::raw::STORAGE;
use crate::contenders::same;
use crate::race::Contender;
use crate::report::grouped;
use crate::shapes::lists;

const COPY: &str = "
@group(0) @binding(0) var<storage, read> source: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> copy: array<vec4u>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let i = id.y * groups.x * 256 + id.x;
    if i < arrayLength(&copy) { copy[i] = source[i]; }
}";

/// Each sum waits for its result. The copies run back to back, so theirs is the device's full rate.
pub fn run(bench: &Bench) -> Result<()> {
    let Bench { gpu, raw, .. } = bench;
    let len = bench.scaled(256_000_000).next_multiple_of(4);
    let floats = &lists::floats(len, 3);
    let words: &Vec<u32> = &floats.par_iter().map(|value| value.to_bits()).collect();
    let buffers: [Buffer; 2] = [raw.storage(words)?, raw.buffer(4 * len as u64, STORAGE)?];
    let [source, copy] = &buffers;

    bench.kernel_case("sum", &format!("{} numbers", grouped(len)), source.size(), |race| {
        race.enter("usm, f32", || {
            let device = gpu.upload(floats)?;
            let expected: f64 = floats.par_iter().map(|&value| f64::from(value)).sum();
            let check = move |&sum: &f32| {
                ensure!((f64::from(sum) / expected - 1.0).abs() < 1e-5, "{sum}, not {expected}");
                Ok(())
            };
            Ok(Contender::making(move || Ok(device.view(at![]).sum()?), check))
        });
        race.enter("usm, u32", || {
            let device = gpu.upload(words)?;
            let expected: u64 = words.par_iter().map(|&word| u64::from(word)).sum();
            Ok(Contender::making(
                move || Ok(device.view(at![]).sum()?),
                move |&sum| same(&[sum], &[expected]),
            ))
        });
        race.enter("copy, by copy_buffer_to_buffer", || {
            let encode = |encoder: &mut CommandEncoder, times| {
                (0..times).for_each(|_| encoder.copy_buffer_to_buffer(source, 0, copy, 0, None));
            };
            Ok(raw.batch(encode, copy, |copied| same(copied, words)))
        });
        race.enter("copy, by a kernel", || {
            let groups = [64, (len / 4).div_ceil(64 * 256)];
            let dispatch = raw.bind(&raw.pipeline(COPY, "main"), (0..).zip(&buffers), groups)?;
            Ok(raw.kernel(dispatch, copy, |copied| same(copied, words)))
        });
    });
    Ok(())
}
