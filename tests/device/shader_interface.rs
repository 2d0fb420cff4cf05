//! What a shader asks of a pipeline and a device: its names, its stages and its bindings.

use std::cell::RefCell;
use std::sync::atomic::AtomicU32;

use usm_core::wgpu::{self, Features};
use usm_core::{Arguments, DeviceDeep, Result, Signature, at};

use crate::application::guest;
use crate::common::{Gpu, adapter, assert_error, gpu_with, needs, open, shade};

fn run<S: Signature>(gpu: &Gpu, source: &str, arguments: impl Arguments<S>) -> Result<()> {
    let shader = gpu.shader::<S>(source, 0)?;
    shade(gpu, &shader, &Default::default(), &shader.bind_group(arguments)?);
    Ok(())
}

#[test]
fn a_block_of_cells_is_read_from_its_own_table() -> Result<()> {
    #[derive(DeviceDeep)]
    struct World {
        other: Vec<u32>,
        cells: Vec<Vec<RefCell<u32>>>,
        counters: Vec<Vec<AtomicU32>>,
    }
    let source = "@compute @workgroup_size(1)
        fn main(a: Vec<Vec<u32>>, b: Vec<Vec<u32>>, out: Vec<u32>) { out[0] = 10 * a[1][1] + b[0][0]; }";
    let (gpu, cells) = (guest(), vec![vec![1.into()], vec![2.into(), 3.into()]]);
    let world =
        gpu.upload(&World { other: vec![900, 901, 902], cells, counters: vec![vec![4.into()]] })?;
    let out = gpu.zeros::<u32>(1)?;
    let arguments = (world.view(at![cells[..][..]]), world.view(at![counters[..][..]]), &out);
    run::<(Vec<Vec<u32>>, Vec<Vec<u32>>, Vec<u32>)>(&gpu, source, arguments)?;
    assert_eq!(out.download()?, [34]);
    Ok(())
}

#[test]
fn overrides_and_entry_points_keep_their_names() -> Result<()> {
    let source = "override max: u32 = 1; override array: u32 = 1;
        @compute @workgroup_size(1) fn select(out: Vec<u32>) { out[0] = 10 * max + array; }";
    let gpu = guest();
    let (shader, out) = (gpu.shader::<(Vec<u32>,)>(source, 0)?, gpu.zeros::<u32>(1)?);
    let constants = &[("max", 9.0), ("array", 2.0)];
    let options = wgpu::PipelineCompilationOptions { constants, ..Default::default() };
    shade(&gpu, &shader, &options, &shader.bind_group((&out,))?);
    assert_eq!(out.download()?, [92]);

    let shader = gpu.shader::<(Vec<u32>,)>(source, 0)?;
    crate::application::compute_pipeline(&gpu, shader.module(), "select", &[Some(shader.layout())]);
    Ok(())
}

#[test]
fn usms_group_is_refused_however_it_is_spelt() {
    for group in ["0", "0x0", "OURS", "1 - 1"] {
        let source = format!(
            "const OURS = 0;
            @group({group}) @binding(9) var<uniform> scale: u32;
            @compute @workgroup_size(1) fn main(out: Vec<u32>) {{ out[0] = scale; }}"
        );
        assert_error(guest().shader::<(Vec<u32>,)>(&source, 0), &["line 2", "given to usm"]);
    }
}

#[test]
fn a_mesh_entry_point_is_kept() -> Result<()> {
    let source = "enable wgpu_mesh_shader;
        struct V { @builtin(position) p: vec4f }
        struct P { @builtin(triangle_indices) i: vec3u }
        struct O {
            @builtin(vertices) v: array<V, 3>, @builtin(primitives) p: array<P, 1>,
            @builtin(vertex_count) a: u32, @builtin(primitive_count) b: u32,
        }
        var<workgroup> o: O;
        @mesh(o) @workgroup_size(1) fn make_mesh() { o.a = 3; }
        @fragment fn paint(red: f32) -> @location(0) vec4f { return vec4(red); }";
    if !needs(adapter().features().contains(Features::EXPERIMENTAL_MESH_SHADER), "mesh shaders") {
        return Ok(());
    }
    let gpu = open(&wgpu::DeviceDescriptor {
        required_features: Features::EXPERIMENTAL_MESH_SHADER,
        required_limits: adapter().limits(),
        #[allow(unsafe_code)]
        // SAFETY: the test only compiles a shader.
        experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
        ..Default::default()
    });
    assert!(gpu.shader::<(f32,)>(source, 0)?.wgsl().contains("fn make_mesh"));
    let takes_data = source.replace("make_mesh()", "make_mesh(v: Vec<f32>)");
    assert_error(gpu.shader::<(f32,)>(&takes_data, 0), &["line 9", "take arguments"]);
    Ok(())
}

#[test]
fn only_the_stages_that_read_data_ask_for_storage() -> Result<()> {
    let gpu = guest();
    // The application's own group takes every storage binding of the vertex stage.
    let entry = |binding| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::VERTEX,
        ty: wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only: true },
            has_dynamic_offset: false,
            min_binding_size: None,
        },
        count: None,
    };
    let most = gpu.device().limits().max_storage_buffers_per_shader_stage;
    let entries: Vec<_> = (0..most).map(entry).collect();
    let own = wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries };
    let own = gpu.device().create_bind_group_layout(&own);
    let fragment =
        "@fragment fn paint(v: Vec<f32>, x: f32) -> @location(0) vec4f { return vec4(v[0]); }";
    let vertex = |value: &str| {
        format!(
            "@vertex fn place(v: Vec<f32>, x: f32) -> @builtin(position) vec4f {{ return vec4({value}); }}"
        )
    };
    let build = |source: &str| -> Result<bool> {
        let shader = gpu.shader::<(Vec<f32>, f32)>(source, 0)?;
        let scope = gpu.device().push_error_scope(wgpu::ErrorFilter::Validation);
        let _layout = gpu.device().create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(shader.layout()), Some(&own)],
            ..Default::default()
        });
        Ok(crate::common::block_on(scope.pop()).is_none())
    };
    assert!(build(fragment)? && build(&(vertex("x") + fragment))?);
    assert!(!build(&(vertex("v[0]") + fragment))?, "the limit has no effect");
    Ok(())
}

/// Back ends forbid a buffer that is written to be bound twice, or assume that it is not.
#[test]
fn arguments_that_share_a_box_see_each_others_stores() -> Result<()> {
    let source = "@compute @workgroup_size(1)
        fn main(seen: Vec<u32>, a: Vec<u32>, b: Vec<u32>, out: Vec<u32>) {
            a[0] = 1; b[0] = 2; out[0] = a[0];
            out[1] = seen[0]; atomicAdd(&b[0], 5u); out[2] = seen[0];
        }";
    let gpu = guest();
    let shader = gpu.shader::<(Vec<u32>, Vec<u32>, Vec<u32>, Vec<u32>)>(source, 0)?;
    for choice in 0..27 {
        let [seen, a, b] = [choice % 3, choice / 3 % 3, choice / 9];
        let boxes = [gpu.zeros::<u32>(4)?, gpu.zeros(4)?, gpu.zeros(4)?];
        let out = boxes[0].view(at![[1..]]);
        let group = shader.bind_group((&boxes[seen], &boxes[a], &boxes[b], &out))?;
        shade(&gpu, &shader, &Default::default(), &group);

        let mut first = [0; 3];
        (first[a], first[b]) = (1, 2);
        let expected = [first[a], first[seen], first[seen] + 5 * u32::from(seen == b)];
        assert_eq!(out.read()?, expected, "boxes {seen}, {a} and {b}");
    }
    Ok(())
}

#[test]
fn fourteen_trees_fit_the_slots_that_metal_has() -> Result<()> {
    #[derive(DeviceDeep)]
    enum Tree {
        Leaf(u32),
        Fork(u32, u32, Box<Tree>, Box<Tree>),
    }
    type T = Tree;
    let slots = wgpu::Limits {
        max_storage_buffers_per_shader_stage: 29,
        max_buffers_and_acceleration_structures_per_shader_stage: 29,
        ..Default::default()
    };
    if !needs(slots.check_limits(&adapter().limits()), "29 storage bindings") {
        return Ok(());
    }
    let parameters: String = (0..14).map(|k| format!("t{k}: Tree, ")).collect();
    let sum: String = (0..14).map(|k| format!("out[0] += t{k}.Fork._2.Leaf._0;")).collect();
    let source = format!("fn main(i: u32, {parameters} out: Vec<u32>) {{ {sum} }}");
    let kernel = gpu_with(slots)
        .kernel::<(T, T, T, T, T, T, T, T, T, T, T, T, T, T, Vec<u32>)>(&source, "main")?;
    let (t, mut out) = (&Tree::Fork(0, 0, Tree::Leaf(3).into(), Tree::Leaf(0).into()), vec![0]);
    kernel.run(1, (t, t, t, t, t, t, t, t, t, t, t, t, t, t, &mut out))?;
    assert_eq!(out, [42]);
    Ok(())
}
