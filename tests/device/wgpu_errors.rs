//! What wgpu would answer with a panic is an error here, and the `Gpu` goes on working.

use usm_core::{Result, at, wgpu};

use crate::application::{buffer, guest, submit};
use crate::common::{Gpu, assert_error, gpu_with, own_gpu};
use crate::table::{Table, add, assert_works};

/// Builds `main` and dispatches it on a list.
fn dispatch(gpu: &Gpu, source: &str, workgroups: [u32; 3]) -> Result<()> {
    let list = gpu.zeros::<u32>(1)?;
    gpu.kernel::<(Vec<u32>,)>(source, "main")?.dispatch(workgroups, (&list,))?;
    gpu.wait()
}

#[test]
fn a_kernel_past_the_limits_of_the_device_is_an_error() -> Result<()> {
    let gpu = guest();
    let kernel = |items: &str, size: &str, value: &str| {
        format!(
            "{items} @compute @workgroup_size({size}) fn main(list: Vec<u32>) {{ list[0] = {value}; }}"
        )
    };
    let cases = [
        (kernel("", "512", "1"), "256"),
        (kernel("", "1, 1, 65", "1"), "64"),
        (kernel("var<workgroup> tile: array<u32, 5000>;", "1", "tile[list[0]]"), "16384"),
        (kernel("override unset: u32;", "1", "unset"), "unset"),
        (kernel("enable f16;", "1", "u32(f16(list[0]))"), "f16"),
        (kernel("", "1", "subgroupAdd(list[0])"), "SUBGROUP"),
        (kernel("var<immediate> given: u32;", "1", "given"), "given"),
    ];
    for (source, cause) in cases {
        assert_error(dispatch(&gpu, &source, [1; 3]), &[cause]);
    }
    for workgroups in [[65_536, 1, 1], [1, 1, u32::MAX]] {
        assert_error(dispatch(&gpu, &kernel("", "1", "1"), workgroups), &["65535"]);
    }
    dispatch(&gpu, &kernel("", "1", "1"), [0, 1, 1])?;
    assert_works(&gpu)
}

#[test]
fn a_refused_call_spares_the_work_batched_with_it() -> Result<()> {
    let gpu = guest();
    let (add, table) = (add(&gpu)?, gpu.upload(&Table::small(1))?);
    add.run(4, (&table, 1))?;
    let source = "@compute @workgroup_size(1) fn main(table: Table) { table.rows[0].total = 0; }";
    assert!(gpu.kernel::<(Table,)>(source, "main")?.dispatch([1 << 20; 3], (&table,)).is_err());
    add.run(4, (&table, 2))?;
    assert_eq!(table.download()?, Table::small(1).added(3));
    Ok(())
}

#[test]
fn a_device_that_cannot_compute_gives_errors() {
    let tiny = |change: fn(&mut wgpu::Limits)| {
        let mut limits = wgpu::Limits::default();
        change(&mut limits);
        limits
    };
    let devices = [
        wgpu::Limits::downlevel_webgl2_defaults(),
        tiny(|limits| {
            limits.max_storage_buffers_per_shader_stage = 0;
            limits.max_storage_buffers_in_vertex_stage = 0;
            limits.max_storage_buffers_in_fragment_stage = 0;
        }),
        tiny(|limits| limits.max_storage_buffer_binding_size = 0),
        tiny(|limits| limits.max_buffer_size = 16),
        tiny(|limits| limits.max_bind_groups = 0),
        tiny(|limits| limits.max_uniform_buffers_per_shader_stage = 0),
        tiny(|limits| limits.max_compute_workgroups_per_dimension = 0),
        tiny(|limits| limits.max_compute_invocations_per_workgroup = 0),
    ];
    for (index, limits) in devices.into_iter().enumerate() {
        assert!(assert_works(&gpu_with(limits)).is_err(), "device {index}");
    }
}

#[test]
fn the_encoder_or_buffer_of_another_device_is_no_panic_in_usm() -> Result<()> {
    let (gpu, other) = (guest(), gpu_with(wgpu::Limits::default()));
    let (add, table) = (add(&gpu)?, gpu.upload(&Table::small(1))?);
    let destroyed = buffer(&gpu, &[0; 4]);
    destroyed.destroy();
    let totals = table.view(at![rows[..].total]);

    // wgpu finds these mistakes only when the application finishes or submits its encoder.
    let assert_found = |gpu: &Gpu, record: &dyn Fn(&mut wgpu::CommandEncoder) -> Result<()>| {
        let scope = gpu.device().push_error_scope(wgpu::ErrorFilter::Validation);
        let refused = submit(gpu, record).is_err();
        assert!(pollster::block_on(scope.pop()).is_some() || refused);
    };
    assert_found(&other, &|encoder| add.record(encoder, 4, (&table, 1)));
    assert_found(&gpu, &|encoder| totals.copy_to_buffer(encoder, &buffer(&other, &[0; 4]), 0));
    assert_found(&gpu, &|encoder| totals.copy_from_buffer(encoder, &destroyed, 0));
    assert_eq!(table.download()?, Table::small(1));
    gpu.wait()
}

#[test]
fn the_queue_of_another_device_is_an_error() {
    let mismatched = Gpu::from_wgpu(guest().device().clone(), own_gpu().queue().clone());
    assert_error(assert_works(&mismatched), &["queue"]);
}
