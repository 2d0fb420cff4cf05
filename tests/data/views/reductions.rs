//! `sum`, `min` and `max`.

use fastrand::Rng;
use usm_core::{Error, at, wgpu};

use crate::common::{gpu, gpu_with};
use crate::support::*;

#[test]
fn integers_of_every_width_on_a_device_without_64_bit_types() -> Outcome {
    let gpu = gpu_with(wgpu::Limits::default());
    let mut rng = Rng::with_seed(3);
    macro_rules! check {
        ($($ty:ident as $sum:ty),*) => {$(
            let numbers: Vec<$ty> = (0..70_001).map(|_| rng.$ty(..)).collect();
            let device = gpu.upload(&numbers)?;
            for (start, end, step) in [(0, 70_001, 1), (5, 5, 1), (9, 10, 1), (1, 258, 1), (3, 69_000, 7)] {
                let picked = numbers[start..end].iter().step_by(step).copied();
                let sum = picked.clone().fold(0, |sum: $sum, n| sum.wrapping_add(n as $sum));
                let view = device.view(at![[start..end;step as isize]]);
                let expected = (sum, picked.clone().min(), picked.max());
                assert_eq!((view.sum()?, view.min()?, view.max()?), expected, "{} {start}..{end}", stringify!($ty));
            }
        )*};
    }
    check!(
        u32 as u64, i32 as i64, u8 as u64, i8 as i64, u16 as u64, i16 as i64, u64 as u64,
        i64 as i64
    );
    Ok(())
}

#[test]
fn the_extremes_of_a_type_are_results_too() -> Outcome {
    let (high, low) = (gpu().upload(&vec![u32::MAX; 5000])?, gpu().upload(&vec![i32::MIN; 5000])?);
    let (high, low) = (high.view(at![]), low.view(at![]));
    assert_eq!((high.sum()?, high.min()?), (5000 * u64::from(u32::MAX), Some(u32::MAX)));
    assert_eq!((low.sum()?, low.max()?), (5000 * i64::from(i32::MIN), Some(i32::MIN)));

    let floats = gpu().upload(&vec![f32::NEG_INFINITY, -3.0, -0.5, f32::INFINITY])?;
    assert_eq!(floats.view(at![[..1]]).max()?, Some(f32::NEG_INFINITY));
    assert_eq!(floats.view(at![[..3]]).max()?, Some(-0.5));
    assert_eq!(floats.view(at![[1..]]).min()?, Some(-3.0));
    assert_eq!(floats.view(at![[3..]]).min()?, Some(f32::INFINITY));
    let none = floats.view(at![[..0]]);
    assert_eq!((none.sum()?, none.min()?, none.max()?), (0.0, None, None));
    Ok(())
}

#[test]
fn min_and_max_pass_over_nan_as_rust_does() -> Outcome {
    let device = gpu().upload(&vec![f32::NAN, 2.0, -f32::NAN, -1.0, f32::NAN])?;
    let view = device.view(at![]);
    assert_eq!((view.min()?, view.max()?), (Some(-1.0), Some(2.0)));
    assert!(view.sum()?.is_nan());
    Ok(())
}

#[test]
fn a_float_sum_is_close_and_has_the_same_bits_every_time() -> Outcome {
    let mut rng = Rng::with_seed(4);
    let numbers: Vec<f32> = (0..3_000_000).map(|_| rng.f32()).collect();
    let exact: f64 = numbers.iter().map(|&n| f64::from(n)).sum();
    let device = gpu().upload(&numbers)?;
    let sum = device.view(at![]).sum()?;
    assert!((f64::from(sum) / exact - 1.0).abs() < 1e-6, "{sum} for {exact}");
    for _ in 0..3 {
        assert_eq!(device.try_clone()?.view(at![]).sum()?.to_bits(), sum.to_bits());
    }
    Ok(())
}

#[test]
fn doubles_keep_their_precision() -> Outcome {
    let device = gpu().upload(&vec![1e15, 0.25, -1e-300, 0.5])?;
    let view = device.view(at![]);
    if crate::common::needs(gpu().capabilities().float64, "`f64`, for its first part") {
        assert_eq!(
            (view.sum()?, view.min()?, view.max()?),
            (1e15 + 0.75, Some(-1e-300), Some(1e15))
        );
    }
    let plain = gpu_with(wgpu::Limits::default()).upload(&vec![1.0f64])?;
    crate::common::assert_error(plain.view(at![]).sum(), &["f64"]);
    Ok(())
}

#[test]
fn any_view_of_numbers_is_reduced() -> Outcome {
    let graph = gpu().upload(&Graph::of(1000))?;
    assert_eq!(graph.view(at![nodes[..].rank]).sum()?, 500_000.0);
    let column = graph.view(at![nodes[3..;4].edges[2]]);
    assert_eq!((column.sum()?, column.min()?, column.max()?), (1_253_000, Some(32), Some(9992)));
    assert_eq!(graph.view(at![nodes[7].edges[..;-1]]).sum()?, 70 + 71 + 72);
    Ok(())
}

#[test]
fn a_reduction_is_a_read_and_reports_a_fault() -> Outcome {
    let device = edited(&vec![1u32; 3], "Vec<u32>", 4, "v[i] = 2u;")?;
    assert!(matches!(device.view(at![]).sum(), Err(Error::Fault { .. })));
    assert_eq!(device.view(at![]).sum()?, 6);
    Ok(())
}

#[test]
fn bools_count_as_zero_and_one() -> Outcome {
    let flags: Vec<_> = (0..70_001).map(|n| (n % 3 == 0, n as u8)).collect();
    let device = gpu().upload(&flags)?;
    let (all, set) = (device.view(at![[..].0]), device.view(at![[..; 3].0]));
    assert_eq!((all.sum()?, all.min()?, all.max()?), (23_334, Some(false), Some(true)));
    assert_eq!((set.sum()?, set.min()?), (23_334, Some(true)));
    assert_eq!((device.len()?, device.is_empty()?), (70_001, false));
    Ok(())
}
