//! `Gpu::shader` in the application's render pipelines.

use usm_core::wgpu::util::DeviceExt;
use usm_core::{DeviceDeep, Result, at, wgpu};

use crate::application::{guest, own_group, submit};
use crate::common::{Gpu, adapter, assert_error};
use crate::ray_tracer::canvas::Canvas;

#[derive(DeviceDeep)]
struct Sheet {
    corners: Vec<[f32; 2]>,
    rows: Vec<Vec<u8>>,
    #[deep(atomic)]
    green: u32,
}

/// A triangle that covers a picture of two by two pixels, and a red level for each pixel.
fn sheet() -> Sheet {
    Sheet {
        corners: vec![[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]],
        rows: vec![vec![10, 20], vec![30, 40, 50]],
        green: 7,
    }
}

/// Both stages walk the sheet, and the vertex stage passes the green level on in a struct.
const BOTH_STAGES: &str = "
struct Varying { @builtin(position) place: vec4f, @location(0) @interpolate(flat) green: u32 }

@vertex
fn vertex(sheet: Sheet, @builtin(vertex_index) k: u32, blue: u32) -> Varying {
    return Varying(vec4(sheet.corners[k], 0.0, 1.0), sheet.green);
}

@fragment
fn fragment(in: Varying, sheet: Sheet, blue: u32) -> @location(0) vec4f {
    let red = sheet.rows[u32(in.place.y)][u32(in.place.x)];
    return vec4f(vec4(red, in.green, blue, 255)) / 255.0;
}";

const TEXTURED: &str = "
@group(0) @binding(0) var palette: texture_2d<f32>;
@group(0) @binding(1) var nearest: sampler;

@vertex
fn vertex(@builtin(vertex_index) k: u32) -> @builtin(position) vec4f {
    return vec4(vec2f(vec2(k / 2, k % 2)) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn fragment(@builtin(position) place: vec4f, picks: Vec<f32>) -> @location(0) vec4f {
    return textureSample(palette, nearest, vec2(picks[u32(place.y) * 2 + u32(place.x)], 0.5));
}";

fn draw(gpu: &Gpu, canvas: &Canvas, groups: &[&wgpu::BindGroup]) -> Result<Vec<[u8; 4]>> {
    submit(gpu, |encoder| {
        canvas.draw(encoder, groups);
        Ok(())
    })?;
    Ok(canvas.pixels(gpu.device(), gpu.queue()).unwrap().as_chunks().0.to_vec())
}

#[test]
fn both_stages_read_through_paths_and_follow_edits() -> Result<()> {
    let gpu = guest();
    let shader = gpu.shader::<(Sheet, u32)>(BOTH_STAGES, 0)?;
    let canvas = Canvas::new(gpu.device(), [2, 2], shader.module(), &[Some(shader.layout())]);
    let mut sheet = gpu.upload(&sheet())?;
    let picture = |reds: [u8; 4], green, blue| reds.map(|red| [red, green, blue, 255]);

    let old = shader.bind_group((&sheet, 1))?;
    assert_eq!(draw(&gpu, &canvas, &[&old])?, picture([10, 20, 30, 40], 7, 1));

    let source = "fn bump(i: u32, sheet: Sheet) { atomicAdd(&sheet.green, 1u); }";
    let bump = gpu.kernel::<(Sheet,)>(source, "bump")?;
    submit(&gpu, |encoder| bump.record(encoder, 100, (&sheet,)))?;
    assert_eq!(draw(&gpu, &canvas, &[&old])?, picture([10, 20, 30, 40], 107, 1));

    // The second row is now too short: its last pixel reads zero, and no fault is reported.
    sheet.replace(at![rows[1]], &vec![99])?;
    let new = shader.bind_group((&sheet, 2))?;
    assert_eq!(draw(&gpu, &canvas, &[&new])?, picture([10, 20, 99, 0], 107, 2));
    drop(sheet);
    assert_eq!(draw(&gpu, &canvas, &[&old])?, picture([10, 20, 30, 40], 107, 1));
    gpu.wait()
}

#[test]
fn drawing_goes_on_when_another_gpu_of_the_adapter_is_dropped() -> Result<()> {
    let gpu = guest();
    let shader = gpu.shader::<(Sheet, u32)>(BOTH_STAGES, 0)?;
    let canvas = Canvas::new(gpu.device(), [2, 2], shader.module(), &[Some(shader.layout())]);
    let group = shader.bind_group((&sheet(), 1))?;
    drop(usm_core::Gpu::from_adapter(adapter())?);
    assert_eq!(draw(&gpu, &canvas, &[&group])?[0], [10, 7, 1, 255]);
    Ok(())
}

#[test]
fn a_texture_and_a_sampler_work_beside_a_view() -> Result<()> {
    let (gpu, colors) = (guest(), [[1, 2, 3, 4], [50, 60, 70, 80]]);
    let description = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 2, ..Default::default() },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let (device, order) = (gpu.device(), Default::default());
    let texture =
        device.create_texture_with_data(gpu.queue(), &description, order, &colors.concat());
    let palette = texture.create_view(&Default::default());
    let sampler = device.create_sampler(&Default::default());
    let texture_kind = wgpu::BindingType::Texture {
        sample_type: Default::default(),
        view_dimension: Default::default(),
        multisampled: false,
    };
    let sampler_kind = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
    let bindings = [
        (texture_kind, wgpu::BindingResource::TextureView(&palette)),
        (sampler_kind, wgpu::BindingResource::Sampler(&sampler)),
    ];
    let (layout, own) = own_group(&gpu, wgpu::ShaderStages::FRAGMENT, &bindings);

    let shader = gpu.shader::<(Vec<f32>,)>(TEXTURED, 1)?;
    let canvas =
        Canvas::new(device, [2, 2], shader.module(), &[Some(&layout), Some(shader.layout())]);
    let picks = gpu.upload(&vec![vec![0.75f32], vec![0.25, 9.0], vec![0.25], vec![0.75]])?;
    let group = shader.bind_group((picks.view(at![[..][0]]),))?;
    assert_eq!(draw(&gpu, &canvas, &[&own, &group])?, [1, 0, 0, 1].map(|pick| colors[pick]));
    Ok(())
}

#[test]
fn a_store_in_a_render_stage_is_refused() {
    let stores = [
        ("return Varying", "sheet.corners[k].x = 0.0;", "line 6"),
        ("let red", "sheet.rows[0][0]++;", "line 11"),
        ("let red", "atomicAdd(&sheet.green, 1u);", "line 11"),
    ];
    for (place, store, line) in stores {
        let source = BOTH_STAGES.replace(place, &format!("{store} {place}"));
        assert_error(guest().shader::<(Sheet, u32)>(&source, 0), &[line, "fragment"]);
    }
}
