//! A headless renderer that owns its device and its encoder, with usm as a guest.
//!
//! Instances share meshes through `Arc`, a mesh is a tree of boxes, and materials are an enum.
//! A kernel walks all that with a stack of handles, and a fragment shader reads the materials.

mod canvas;
mod mesh;
#[path = "../common/png_file.rs"]
mod png_file;
mod renderer;
mod scene;

use std::{collections::VecDeque, path::PathBuf, time::Instant};

use anyhow::{Context, Result};
use clap::Parser;
use usm_core::{Gpu, wgpu};

use renderer::Renderer;
use scene::Scene;

const SIZE: [u32; 2] = [720, 400];
const FRAMES: u32 = 4;

/// Traces a few frames of a scene in which one mesh changes, and saves the last.
#[derive(Parser)]
struct Args {
    /// The PNG file to write
    #[arg(default_value = "ray_tracer.png")]
    output: PathBuf,
}

fn main() -> Result<()> {
    let Args { output } = Args::parse();
    let (device, queue) = pollster::block_on(open_device())?;
    let gpu = Gpu::from_wgpu(device.clone(), queue.clone());
    println!("adapter: {}", gpu.capabilities().adapter.name);

    let mut renderer = Renderer::new(&gpu, &Scene::new(SIZE.into(), 0.0))?;
    println!("scene: {} bytes sent", gpu.stats().bytes_uploaded);

    let report = |frame, material| println!("frame {frame}: material {material} at the centre");
    let mut picks = VecDeque::new();
    let first = Instant::now();
    let profiler = gpu.profile();
    for frame in 0..FRAMES {
        let (start, before) = (Instant::now(), gpu.stats().bytes_uploaded);
        let mut encoder = device.create_command_encoder(&Default::default());
        renderer.frame(&mut encoder, 0.1 * frame as f32)?;
        queue.submit([encoder.finish()]);
        picks.push_back((frame, renderer.pick()?));

        let (time, sent) = (start.elapsed(), gpu.stats().bytes_uploaded - before);
        println!("frame {frame}: {sent} bytes sent, submitted in {time:.1?}");
        while let Some((frame, pick)) = picks.front_mut()
            && let Some(material) = pick.try_take()?
        {
            report(*frame, material);
            picks.pop_front();
        }
    }

    let pixels = renderer.canvas.pixels(&device, &queue)?;
    for (frame, pick) in picks {
        report(frame, pick.wait()?);
    }
    println!("{FRAMES} frames drawn in {:.1?}", first.elapsed());
    // The application submits these runs itself, so they are counted but not timed.
    println!("{}", profiler.finish()?);
    png_file::save(&output, SIZE, &pixels)
}

/// A device with wgpu's default limits and no optional feature.
async fn open_device() -> Result<(wgpu::Device, wgpu::Queue)> {
    let settings = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    let instance = wgpu::Instance::new(settings);
    let adapter = wgpu::util::initialize_adapter_from_env_or_default(&instance, None)
        .await
        .context("no GPU adapter; scripts/demo installs a software one")?;
    Ok(adapter.request_device(&Default::default()).await?)
}
