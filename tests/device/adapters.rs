//! Opening a device, borrowing one, and asking what it can do.

use std::sync::{Arc, mpsc};

use usm_core::{DeviceBox, Kernel, Pending, Result, Shader, at, wgpu};

use crate::application::{buffer_for, guest};
use crate::common::{Gpu, adapter, assert_error, gpu, gpu_with, open};
use crate::table::{Table, assert_works};

#[test]
fn new_asks_for_the_full_limits_of_its_adapter() -> Result<()> {
    let (asked, offered) = (gpu().device().limits(), adapter().limits());
    assert_eq!(asked.max_buffer_size, offered.max_buffer_size);
    assert_eq!(asked.max_storage_buffer_binding_size, offered.max_storage_buffer_binding_size);
    assert_works(&gpu())
}

#[test]
fn new_async_chooses_the_same_adapter() -> Result<()> {
    let opened = Gpu(pollster::block_on(usm_core::Gpu::new_async())?);
    assert_eq!(opened.capabilities().adapter, gpu().capabilities().adapter);
    assert_works(&opened)
}

#[test]
fn nth_counts_round_the_cards_of_the_best_model() -> Result<()> {
    [0, 1, usize::MAX].into_iter().try_for_each(|n| {
        let opened = Gpu(usm_core::Gpu::nth(n)?);
        assert_eq!(opened.capabilities().adapter.name, gpu().capabilities().adapter.name);
        assert_works(&opened)
    })
}

#[test]
fn a_chosen_adapter_gives_what_it_has() -> Result<()> {
    let gpu = Gpu(usm_core::Gpu::from_adapter(adapter())?);
    let (can, features) = (gpu.capabilities(), adapter().features());
    assert_eq!(can.adapter, adapter().get_info());
    assert_eq!(can.int64, features.contains(wgpu::Features::SHADER_INT64));
    assert_eq!(can.float64, features.contains(wgpu::Features::SHADER_F64));
    let separate = can.adapter.device_type == wgpu::DeviceType::DiscreteGpu;
    assert!(!(separate && can.unified_memory));
    assert!(can.max_value_bytes > guest().capabilities().max_value_bytes);
    assert_works(&gpu)
}

#[test]
fn a_borrowed_device_is_used_with_the_features_it_was_given() -> Result<()> {
    let gpu = guest();
    let can = gpu.capabilities();
    assert!(!can.int64 && !can.float64);

    let wide = vec![(u64::MAX, 0.1f64), (1 << 40, -2.5)];
    assert_eq!(gpu.upload(&wide)?.download()?, wide);
    let source = "fn double(i: u32, list: Vec<u64>) { list[i] += list[i]; }";
    assert_error(gpu.kernel::<(Vec<u64>,)>(source, "double"), &["SHADER_INT64"]);
    let large = gpu.upload(&vec![u32::MAX; 1000])?;
    assert_eq!(large.view(at![]).sum()?, 1000 * u64::from(u32::MAX));
    Ok(())
}

#[test]
fn a_borrowed_device_with_downlevel_limits_works() -> Result<()> {
    assert_works(&gpu_with(wgpu::Limits::downlevel_defaults()))
}

#[test]
fn the_callbacks_of_a_borrowed_device_stay_its_owners() -> Result<()> {
    let owner = open(&Default::default());
    let (device, queue) = (owner.device().clone(), owner.queue().clone());
    let (on_error, heard) = mpsc::channel();
    let on_loss = on_error.clone();
    device.on_uncaptured_error(Arc::new(move |_| _ = on_error.send("error")));
    device.set_device_lost_callback(move |_, _| _ = on_loss.send("loss"));

    let gpu = Gpu::from_wgpu(device.clone(), queue.clone());
    assert!(*gpu.device() == device && *gpu.queue() == queue);
    assert_works(&gpu)?;
    assert_eq!(heard.try_recv().ok(), None);

    buffer_for(&gpu, wgpu::BufferUsages::empty(), &[]);
    assert_eq!(heard.try_recv().ok(), Some("error"));
    drop(gpu);
    assert_works(&Gpu::from_wgpu(device.clone(), queue.clone()))?;
    device.destroy();
    _ = device.poll(wgpu::PollType::wait_indefinitely());
    assert_eq!(heard.try_recv().ok(), Some("loss"));
    Ok(())
}

#[test]
fn the_error_scopes_of_the_application_are_left_as_they_were() -> Result<()> {
    let gpu = guest();
    let scope = gpu.device().push_error_scope(wgpu::ErrorFilter::Validation);
    buffer_for(&gpu, wgpu::BufferUsages::empty(), &[]);
    assert_works(&gpu)?;
    assert!(pollster::block_on(scope.pop()).is_some());
    Ok(())
}

const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    const fn moves<T: Send + 'static>() {}
    crosses_threads::<(Gpu, DeviceBox<Table>, Kernel<(Table, u32)>, Shader<(Table,)>)>();
    moves::<Pending<Table>>();
};
