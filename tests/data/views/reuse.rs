//! Memory that is used again never shows the bytes of an earlier value.

use usm_core::{DeviceDeep, Error, at, wgpu};

use crate::common::{Gpu, called_back, own_gpu};
use crate::support::*;

const SECRET: u32 = 0xa5a5_a5a5;

/// Leaves `SECRET` in freed boxes, kept staging memory and the memory of host arguments.
fn soil(gpu: &Gpu, words: usize) -> Outcome {
    let mut secrets = vec![SECRET; words];
    let kernel = gpu.kernel::<(Vec<u32>,)>("fn k(i: u32, v: Vec<u32>) { v[0] = v[1]; }", "k")?;
    kernel.run(1, (&mut secrets,))?;
    for _ in 0..3 {
        let device = gpu.upload(&secrets)?;
        assert_eq!(device.view(at![[..; -1]]).read()?[0], SECRET);
        device.try_clone()?.download_into(&mut secrets)?;
    }
    Ok(gpu.wait()?)
}

#[test]
fn zeros_are_zeros() -> Outcome {
    let gpu = own_gpu();
    for words in [8, 250, 4096, 1 << 18] {
        soil(&gpu, words)?;
        let (flat, narrow) = (gpu.zeros::<u32>(words)?, gpu.zeros::<u8>(4 * words - 1)?);
        assert_eq!((flat.view(at![]).max()?, narrow.view(at![]).max()?), (Some(0), Some(0)));
        drop((flat, narrow));
        soil(&gpu, words)?;
        let lens = vec![words as u32 / 4; 4];
        for ragged in
            [gpu.zeros_ragged::<u32>(&lens)?, gpu.zeros_ragged::<u32>(&gpu.upload(&lens)?)?]
        {
            assert!(ragged.download()? == vec![vec![0; words / 4]; 4], "{words} words");
        }
    }
    Ok(())
}

#[derive(DeviceDeep, Clone)]
enum Slot {
    Small(u8),
    Large([u32; 4], Vec<u32>),
}

#[derive(DeviceDeep, Clone)]
struct Store {
    words: Vec<u32>,
    bytes: Vec<u8>,
    rows: Vec<Vec<u32>>,
    maybe: Option<[u32; 4]>,
    slot: Slot,
}

fn full() -> Store {
    Store {
        words: vec![SECRET; 300],
        bytes: vec![0xa5; 300],
        rows: vec![vec![SECRET; 30]; 30],
        maybe: Some([SECRET; 4]),
        slot: Slot::Large([SECRET; 4], vec![SECRET; 30]),
    }
}

fn bare() -> Store {
    Store {
        words: vec![0],
        bytes: vec![0],
        rows: vec![vec![], vec![0]],
        maybe: None,
        slot: Slot::Small(0),
    }
}

#[test]
fn a_faulted_read_of_a_shrunken_box_gives_zero() -> Outcome {
    let source = "fn k(i: u32, v: Store, seen: Vec<u32>) {
        seen[i] = v.words[i] | v.bytes[i] | v.rows[0][i] | v.rows[1][i] | v.rows[i][0] | v.rows[i + 2u].len
            | slice(v.words, 0u, 400u, 1)[i] | v.maybe.value[i % 4u]
            | v.slot.Large._0[i % 4u] | v.slot.Large._1.len | v.slot.Large._1[i];
    }";
    let gpu = own_gpu();
    let kernel = gpu.kernel::<(Store, Vec<u32>)>(source, "k")?;
    let (small, mut boxes) = (bare(), [gpu.upload(&full())?, gpu.upload(&full())?]);
    boxes[0].upload(&small)?;
    boxes[1].replace(at![words], &small.words)?;
    boxes[1].replace(at![bytes], &small.bytes)?;
    boxes[1].replace(at![rows], &small.rows)?;
    boxes[1].replace(at![maybe], &small.maybe)?;
    boxes[1].replace(at![slot], &small.slot)?;
    soil(&gpu, 16)?;
    let (clone, fresh) = (boxes[1].try_clone()?, gpu.upload(&small)?);
    for device in boxes.iter().chain([&clone, &fresh]) {
        let seen = gpu.upload(&vec![1u32; 400])?;
        kernel.run(400, (device, &seen))?;
        assert!(matches!(gpu.wait(), Err(Error::Fault { .. })));
        assert_eq!(seen.download()?, [0; 400]);
    }
    Ok(())
}

#[test]
fn the_padding_of_a_packed_copy_holds_nothing_old() -> Outcome {
    let gpu = own_gpu();
    soil(&gpu, 16)?;
    let mut device = gpu.upload(&vec![0xa5u8; 64])?;
    device.upload(&vec![1, 2, 3, 4, 5])?;
    for (step, expected) in [(1, [1, 2, 3, 4, 5, 0, 0, 0]), (-2, [5, 3, 1, 0, 0, 0, 0, 0])] {
        let buffer = gpu.device().create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 8,
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        device.view(at![[..; step]]).copy_to_buffer(&mut encoder, &buffer, 0)?;
        gpu.queue().submit([encoder.finish()]);
        called_back(&gpu, |give| buffer.map_async(wgpu::MapMode::Read, .., give))?;
        assert_eq!(*buffer.get_mapped_range(..)?, expected);
    }
    Ok(())
}
