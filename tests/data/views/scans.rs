//! `exclusive_scan`.

use fastrand::Rng;
use usm_core::{at, wgpu};

use crate::common::{gpu, gpu_with, own_gpu};
use crate::support::*;

fn scan<'a>(numbers: impl IntoIterator<Item = &'a mut u32>) {
    numbers.into_iter().fold(0u32, |sum, number| sum.wrapping_add(std::mem::replace(number, sum)));
}

fn random(len: usize) -> Vec<u32> {
    let mut rng = Rng::with_seed(len as u64);
    (0..len).map(|_| rng.u32(..)).collect()
}

#[test]
fn sums_wrap_at_every_length() -> Outcome {
    for len in [0, 1, 2, 7, 9, 2047, 2048, 2049, 100_000, 2048 * 2048 + 1] {
        let mut numbers = random(len);
        let device = gpu().upload(&numbers)?;
        device.view(at![]).exclusive_scan()?;
        scan(&mut numbers);
        assert!(device.download()? == numbers, "{len} numbers");
    }
    let signed = gpu().upload(&vec![5i32, -9, i32::MIN, 1])?;
    signed.view(at![]).exclusive_scan()?;
    assert_eq!(signed.download()?, [0, 5, -4, i32::MAX - 3]);
    Ok(())
}

#[test]
fn only_what_the_view_selects_is_changed_on_a_device_with_low_limits() -> Outcome {
    let gpu = gpu_with(wgpu::Limits {
        max_storage_buffer_binding_size: 256 << 10,
        max_compute_workgroups_per_dimension: 100,
        max_compute_invocations_per_workgroup: 16,
        max_compute_workgroup_storage_size: 400,
        ..Default::default()
    });
    let row = |(y, first)| (first, vec![first / 2; 2 + y % 3]);
    let mut rows: Vec<_> = random(30_000).into_iter().enumerate().map(row).collect();
    let device = gpu.upload(&rows)?;
    device.view(at![[..].0]).exclusive_scan()?;
    scan(rows.iter_mut().map(|row| &mut row.0));
    device.view(at![[10..; -3].0]).exclusive_scan()?;
    scan(rows[10..].iter_mut().rev().step_by(3).map(|row| &mut row.0));
    device.view(at![[..].1[1]]).exclusive_scan()?;
    scan(rows.iter_mut().map(|row| &mut row.1[1]));
    device.view(at![[5].1]).exclusive_scan()?;
    scan(&mut rows[5].1);
    assert!(device.download()? == rows);
    Ok(())
}

#[test]
fn floats_are_close_and_have_the_same_bits_every_time() -> Outcome {
    let numbers: Vec<f32> = random(300_000).iter().map(|&n| n as f32 * 1e-9).collect();
    let scanned = || -> usm_core::Result<_> {
        let device = gpu().upload(&numbers)?;
        device.view(at![]).exclusive_scan()?;
        device.download()
    };
    let (sums, mut exact) = (scanned()?, 0.0);
    for (&sum, &number) in sums.iter().zip(&numbers) {
        assert!((f64::from(sum) - exact).abs() <= 1e-6 * exact, "{sum} for {exact}");
        exact += f64::from(number);
    }
    assert!(scanned()? == sums);
    Ok(())
}

#[test]
fn a_shared_value_sees_a_scan_which_does_not_wait() -> Outcome {
    let gpu = own_gpu();
    let mut shared = gpu.share(vec![(1u32, 7u32), (2, 8), (3, 9)])?;
    let profiler = gpu.profile();
    shared.device()?.view(at![[..].1]).exclusive_scan()?;
    assert_eq!(profiler.finish()?.waits, 0);
    assert_eq!(shared.host()?, &[(1, 0), (2, 7), (3, 15)]);
    Ok(())
}
