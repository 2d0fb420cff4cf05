//! Random calls on a list of structs that hold these types, against the same calls on the host. Edits, sorts and
//! compaction move and renumber the rows that arrays, graphs and maps rely on.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use geo_types::Point;
use half::f16;
use indexmap::IndexMap;
use ndarray::{Array2, Array3};
use smallvec::SmallVec;
use usm_core::{DeviceDeep, at, wgpu};

use crate::common::{Gpu, gpu, gpu_with};
use crate::convert::Xy;
use crate::support::Outcome;

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Item {
    id: u32,
    image: Array2<u8>,
    cube: Array3<f16>,
    shared: Option<Arc<Array2<u8>>>,
    bytes: Vec<Vec<u8>>,
    few: SmallVec<[u32; 2]>,
    cells: BTreeSet<[i32; 2]>,
    names: IndexMap<u8, String>,
    #[deep(with = Vec<Xy>)]
    points: Vec<Point>,
}

fn image(rng: &mut Rng) -> Array2<u8> {
    let columns = if rng.u8(..8) == 0 { 1025 + rng.usize(..3000) } else { rng.usize(..6) };
    let image = Array2::from_shape_simple_fn((rng.usize(..5), columns), || rng.u8(..));
    if rng.bool() { image.reversed_axes() } else { image }
}

fn item(rng: &mut Rng) -> Item {
    let shape = [(); 3].map(|()| rng.usize(..4));
    Item {
        id: rng.u32(..1000),
        image: image(rng),
        cube: Array3::from_shape_simple_fn(shape, || f16::from(rng.i8(..))),
        shared: rng.bool().then(|| image(rng).into()),
        bytes: vec![vec![7; rng.usize(..4)]; rng.usize(..3)],
        few: (0..rng.u32(..4)).collect(),
        cells: (0..rng.u8(..4)).map(|_| [rng.i32(-1..2), 0]).collect(),
        names: (0..rng.u8(..4)).map(|n| (rng.u8(..), n.to_string())).collect(),
        points: (0..rng.u8(..3)).map(|n| Point::new(n.into(), 0.5)).collect(),
    }
}

const SOURCE: &str = "
fn change(i: u32, v: Vec<Item>) {
    let it = v[i];
    for (var r = 0u; r < it.image.len; r++) { if it.image[r].len > 0 { it.image[r][it.image[r].len - 1] += r; } }
    if it.cube.len > 1 && it.cube[1].len > 1 && it.cube[1][1].len > 0 { it.cube[1][1][0] *= -1.0; }
    if contains(it.cells, vec2(-1, 0)) { it.id++; }
}
fn edit(i: u32, v: Vec<Item>, modulus: u32) {
    let it = v[i];
    push(it.few, it.names.len);
    push(it.points, vec2(1.0));
    if it.bytes.len > 0 { push(it.bytes[0], i); }
    if it.id % modulus == 0 { remove(v, i); }
    if it.id % 7 == 1 { push(v, Item(it.id + 1, Vec(), Vec(), None, Vec(), Vec(), Set(), Map(), Vec())); }
}";

fn change(item: &mut Item) {
    for (mut row, r) in item.image.outer_iter_mut().zip(0u32..) {
        row.last_mut().into_iter().for_each(|last| *last = last.wrapping_add(r as u8));
    }
    item.cube.get_mut([1, 1, 0]).into_iter().for_each(|it| *it = -*it);
    item.id += u32::from(item.cells.contains(&[-1, 0]));
}

fn edit(items: &mut Vec<Item>, modulus: u32) {
    let new = items
        .iter()
        .filter(|it| it.id % 7 == 1)
        .map(|it| Item { id: it.id + 1, ..Item::default() });
    let new: Vec<_> = new.collect();
    for (item, i) in items.iter_mut().zip(0u32..) {
        item.few.push(item.names.len() as u32);
        item.points.push(Point::new(1.0, 1.0));
        item.bytes.iter_mut().take(1).for_each(|bytes| bytes.push(i as u8));
    }
    items.retain(|item| item.id % modulus != 0);
    items.extend(new);
}

fn run(gpu: &Gpu, seeds: std::ops::Range<u64>) -> Outcome {
    let change_kernel = gpu.kernel::<(Vec<Item>,)>(SOURCE, "change")?;
    let edit_kernel = gpu.kernel::<(Vec<Item>, u32)>(SOURCE, "edit")?;
    for seed in seeds {
        let rng = &mut Rng::with_seed(seed);
        let mut model: Vec<_> = (0..rng.usize(1..30)).map(|_| item(rng)).collect();
        let (mut device, mut stale) = (gpu.upload(&model)?, model.clone());
        for step in 0..40 {
            let n = rng.usize(..model.len().max(1));
            match rng.u8(..9) {
                call if call == 0 || model.is_empty() => {
                    let new: Vec<_> = (0..rng.usize(1..20)).map(|_| item(rng)).collect();
                    device.extend(at![], &new)?;
                    model.extend(new);
                }
                1 => {
                    change_kernel.run(model.len(), (&device,))?;
                    model.iter_mut().for_each(change);
                }
                2 | 3 => {
                    let modulus = rng.u32(1..5);
                    edit_kernel.run(model.len(), (&mut device, modulus))?;
                    edit(&mut model, modulus);
                }
                4 => {
                    model[n].image = image(rng);
                    device.replace(at![[n].image], &model[n].image)?;
                }
                5 => {
                    device.sort(at![], at![id])?;
                    model.sort_by_key(|item| item.id);
                }
                6 => {
                    device.view(at![[n..].image[..][..;2]]).fill(9)?;
                    model[n..]
                        .iter_mut()
                        .for_each(|it| it.image.slice_mut(ndarray::s![.., ..;2]).fill(9));
                }
                7 => {
                    let mut borrowed = model.clone();
                    change_kernel.run(model.len(), (&mut borrowed,))?;
                    change_kernel.run(model.len(), (device.view(at![[..; -1]]),))?;
                    model.iter_mut().for_each(change);
                    assert!(borrowed == model, "seed {seed}, step {step}");
                }
                _ => assert!(
                    device.view(at![[n..]]).read()? == model[n..],
                    "seed {seed}, step {step}"
                ),
            }
            if let Err(refusal) = device.download_into(&mut stale) {
                assert!(refusal.to_string().contains("has moved elements"), "{refusal}");
                stale = device.download()?;
                if step % 4 == 0 {
                    device.upload(&stale)?;
                }
            }
            let is_in_order = stale.iter().zip(&model).all(|(a, b)| a.names.iter().eq(&b.names));
            assert!(stale == model && is_in_order, "seed {seed}, step {step}");
        }
        assert!(device.download()? == model, "seed {seed}");
    }
    Ok(())
}

#[test]
fn random_calls_agree_with_the_host() -> Outcome {
    run(&gpu(), 0..6)
}

#[test]
fn random_calls_agree_with_the_host_across_windows() -> Outcome {
    let limits = wgpu::Limits {
        max_storage_buffer_binding_size: 1 << 18,
        max_storage_buffers_per_shader_stage: crate::common::adapter()
            .limits()
            .max_storage_buffers_per_shader_stage
            .min(32),
        ..Default::default()
    };
    run(&gpu_with(limits), 6..8)
}
