//! `reduce` and `reduce_ragged`.

use fastrand::Rng;
use glam::{DVec2, IVec3, Vec3A};
use usm_core::{Error, Reduce, Result, at, wgpu};

use crate::common::{assert_error, gpu, gpu_with, needs, own_gpu};

const ALL: [Reduce; 3] = [Reduce::Sum, Reduce::Min, Reduce::Max];

/// Reduces rows of `$make` in each way, together and one by one, and compares with folds from the identities.
macro_rules! check {
    ($gpu:expr, $lens:expr, $ty:ty as $wgsl:literal, $make:expr, $folds:expr) => {{
        let source = format!(
            "{}
            fn cell(i: vec2u, rows: Vec<Vec<{wgsl}>>) -> {wgsl} {{ return rows[i.y][i.x]; }}
            fn one(i: u32, row: Vec<{wgsl}>) -> {wgsl} {{ return row[i]; }}",
            if $wgsl.contains("f64") { "enable wgpu_f64;" } else { "" },
            wgsl = $wgsl
        );
        let cell = $gpu.kernel::<(Vec<Vec<$ty>>,)>(&source, "cell")?;
        let one = $gpu.kernel::<(Vec<$ty>,)>(&source, "one")?;
        let rows: Vec<Vec<$ty>> =
            $lens.iter().map(|&len| (0..len).map(|_| $make).collect()).collect();
        let device = $gpu.upload(&rows)?;
        let folds: [($ty, fn($ty, $ty) -> $ty); 3] = $folds;
        for (reduce, (identity, fold)) in ALL.into_iter().zip(folds) {
            let out = $gpu.zeros::<($ty, $ty)>(rows.len())?;
            cell.reduce_ragged(&device.view(at![]), (&device,), reduce, &out.view(at![[..].0]))?;
            for (y, row) in rows.iter().enumerate().take(8) {
                one.reduce(row.len(), (device.view(at![[y]]),), reduce, &out.view(at![[y].1]))?;
            }
            for (y, (row, found)) in rows.iter().zip(out.download()?).enumerate() {
                let expected = row.iter().copied().fold(identity, fold);
                assert_eq!(found.0, expected, "{reduce:?} of row {y} of {}", $wgsl);
                assert!(y >= 8 || found.1 == expected, "{reduce:?} of {} {}", row.len(), $wgsl);
            }
        }
    }};
}

macro_rules! integer_folds {
    ($ty:ty) => {
        [
            (<$ty>::default(), <$ty>::wrapping_add),
            (<$ty>::MAX, <$ty>::min),
            (<$ty>::MIN, <$ty>::max),
        ]
    };
}

/// Lengths around a workgroup and around a block of partial results, and then many short ones.
fn lens(longest: usize) -> Vec<usize> {
    let mut rng = Rng::with_seed(1);
    let short = (0..2000).map(|_| rng.usize(..4) * rng.usize(..9));
    [0, 256, 1, 255, 257, longest, 0, 8193].into_iter().chain(short).chain([0]).collect()
}

#[test]
fn numbers_and_vectors_of_32_bits() -> Result<()> {
    let (gpu, mut rng) = (gpu(), Rng::with_seed(2));
    check!(gpu, lens(600_000), u32 as "u32", rng.u32(..), integer_folds!(u32));
    check!(gpu, lens(9), IVec3 as "vec3i", IVec3::from([0; 3].map(|_| rng.i32(..))), integer_folds!(IVec3));
    // Small whole numbers add up exactly in any order.
    let folds = [
        (Vec3A::ZERO, (|a, b| a + b) as _),
        (Vec3A::INFINITY, Vec3A::min as _),
        (Vec3A::NEG_INFINITY, Vec3A::max as _),
    ];
    check!(gpu, lens(9), Vec3A as "vec3f", Vec3A::from([0; 3].map(|_| rng.i8(..).into())), folds);
    Ok(())
}

#[test]
fn numbers_of_64_bits() -> Result<()> {
    let (gpu, mut rng) = (gpu(), Rng::with_seed(3));
    let wanted = wgpu::Features::SHADER_F64 | wgpu::Features::SHADER_INT64;
    if needs(gpu.device().features().contains(wanted), "64-bit numbers") {
        check!(gpu, lens(9), i64 as "i64", rng.i64(..) >> rng.u32(..64), integer_folds!(i64));
        check!(gpu, lens(9), u64 as "u64", rng.u64(..) >> rng.u32(..64), integer_folds!(u64));
        let folds = [
            (DVec2::ZERO, (|a, b| a + b) as _),
            (DVec2::INFINITY, DVec2::min as _),
            (DVec2::NEG_INFINITY, DVec2::max as _),
        ];
        check!(gpu, lens(9), DVec2 as "vec2<f64>", DVec2::from([0; 2].map(|_| rng.i32(..).into())), folds);
    }
    Ok(())
}

#[test]
fn over_several_windows_and_rows_of_small_workgroups() -> Result<()> {
    let gpu = gpu_with(wgpu::Limits {
        max_storage_buffer_binding_size: 256 << 10,
        max_compute_workgroups_per_dimension: 300,
        max_compute_invocations_per_workgroup: 4,
        ..Default::default()
    });
    let mut rng = Rng::with_seed(4);
    check!(gpu, lens(200_000), i32 as "i32", rng.i32(..), integer_folds!(i32));
    Ok(())
}

const ONE: &str = "fn one(i: u32, v: Vec<f32>) -> f32 { return v[i]; }";

#[test]
fn nan_and_zeros_are_treated_as_views_treat_them() -> Result<()> {
    let one = gpu().kernel::<(Vec<f32>,)>(ONE, "one")?;
    let out = gpu().upload(&0.0f32)?;
    for numbers in [&[f32::NAN, 2.0, -f32::NAN, -1.0][..], &[f32::NAN; 3], &[0.0, -0.0, 0.0]] {
        let device = gpu().upload(&numbers.to_vec())?;
        let view = device.view(at![]);
        for (reduce, expected) in ALL.into_iter().zip([Some(view.sum()?), view.min()?, view.max()?])
        {
            one.reduce(numbers.len(), (&device,), reduce, &out.view(at![]))?;
            let (found, expected) = (out.download()?, expected.unwrap());
            assert!(found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan());
        }
    }
    Ok(())
}

#[test]
fn a_solver_loop_keeps_its_results_in_its_argument_and_never_waits() -> Result<()> {
    let source = "
        const workgroup = 2.0;
        fn workgroupBarrier(x: f32) -> f32 { return x * workgroup; }
        fn step(i: u32, v: Vec<f32>, total: f32) -> f32 {
            v[i] = workgroupBarrier(v[i]) / total;
            return v[i];
        }";
    let gpu = own_gpu();
    let step = gpu.kernel::<(Vec<f32>, f32)>(source, "step")?;
    let mut rng = Rng::with_seed(5);
    let start = ((0..300_000).map(|_| rng.f32()).collect::<Vec<_>>(), 1.0f32);
    let solve = || {
        let mut shared = gpu.share(start.clone())?;
        let (state, profiler) = (shared.device()?, gpu.profile());
        let (numbers, total) = (state.view(at![0]), state.view(at![1]));
        for _ in 0..5 {
            step.reduce(300_000, (&numbers, &total), Reduce::Sum, &total)?;
        }
        assert_eq!(profiler.finish()?.waits, 0);
        shared.into_inner()
    };
    let (numbers, total) = solve()?;
    let sum: f64 = numbers.iter().map(|&number| f64::from(number)).sum();
    assert!((total - 2.0).abs() < 1e-5 && (sum - 2.0).abs() < 1e-5, "{total} and {sum}");
    assert!(solve()? == (numbers, total));
    Ok(())
}

#[test]
fn a_fault_marks_the_result_whether_it_is_the_runs_own_or_an_arguments() -> Result<()> {
    let gpu = own_gpu();
    let one = gpu.kernel::<(Vec<f32>,)>(ONE, "one")?;
    let numbers = gpu.upload(&vec![1.0f32; 3])?;
    for count in [4, 3] {
        let out = gpu.upload(&0.0f32)?;
        one.reduce(count, (&numbers,), Reduce::Sum, &out.view(at![]))?;
        assert!(matches!(out.download(), Err(Error::Fault { index: 3, .. })), "{count}");
        one.run(4, (&numbers,))?;
    }
    Ok(())
}

#[test]
fn a_misuse_is_named_and_changes_nothing() -> Result<()> {
    let source = "
        fn none(i: u32, v: Vec<u32>) { v[i] = 9; }
        fn word(i: u32, v: Vec<u32>) -> u32 { v[i] = 9; return i; }
        fn cell(i: vec2u, v: Vec<u32>) -> u32 { v[0] = 9; return i.x; }";
    let [none, word, cell] =
        ["none", "word", "cell"].map(|name| gpu().kernel::<(Vec<u32>,)>(source, name).unwrap());
    let before = (vec![1u32, 2], 3u32, 4.0f32, 5u8, vec![vec![0u8; 2]; 3]);
    let device = gpu().upload(&before)?;
    let (list, out, rows) = (device.view(at![0]), device.view(at![1]), device.view(at![4]));
    let (sum, foreign) = (Reduce::Sum, own_gpu().upload(&0u32)?);
    assert_error(none.reduce(2, (&list,), sum, &out), &["`none` must return a `u32`", "no number"]);
    assert_error(
        word.reduce(2, (&list,), sum, &device.view(at![2])),
        &["`f32`", "returns a `u32`"],
    );
    assert_error(word.reduce(2, (&list,), sum, &device.view(at![3])), &["`u8`", "32- or 64-bit"]);
    assert_error(cell.reduce(2, (&list,), sum, &out), &["`reduce`", "vec2u"]);
    assert_error(word.reduce_ragged(&rows, (&list,), sum, &list), &["`reduce_ragged`"]);
    assert_error(cell.reduce_ragged(&rows, (&list,), sum, &list), &["2 elements", "3 rows"]);
    assert_error(word.reduce(2, (&list,), sum, &foreign.view(at![])), &["another `Gpu`"]);
    assert_eq!(device.download()?, before);

    let mut host = vec![0u32; 3];
    word.reduce(3, (&mut host,), sum, &out)?;
    assert_eq!((host, out.read()?), (vec![9; 3], 3));
    Ok(())
}

#[test]
fn a_function_that_calls_a_barrier_is_refused() -> Result<()> {
    let waits = gpu().kernel::<()>("fn f(i: u32) -> u32 { workgroupBarrier(); return i; }", "f")?;
    let out = gpu().upload(&0u32)?;
    assert_error(waits.reduce(2, (), Reduce::Sum, &out.view(at![])), &["`f` calls a barrier"]);
    Ok(())
}

#[test]
fn rows_of_any_mean_length_are_visited_once_with_or_without_private_variables() -> Result<()> {
    let source = |declaration| {
        format!("{declaration}
        fn cell(i: vec2u, rows: Vec<Vec<u32>>) -> u32 {{ rows[i.y][i.x] += 1u; return calls() + i.x; }}")
    };
    let counting = "var<private> count: u32; fn calls() -> u32 { count++; return count; }";
    let (gpu, mut rng) = (gpu(), Rng::with_seed(5));
    for declaration in ["fn calls() -> u32 { return 1u; }", counting] {
        let cell = gpu.kernel::<(Vec<Vec<u32>>,)>(&source(declaration), "cell")?;
        for (rows, longest) in [(0, 0), (3, 0), (2048, 3), (2049, 70), (300, 300), (40, 5000)] {
            let lens: Vec<u32> = (0..rows).map(|_| rng.u32(..=longest)).collect();
            let (device, sums) = (
                gpu.upload(&lens.iter().map(|&len| vec![0u32; len as usize]).collect::<Vec<_>>())?,
                gpu.zeros::<u32>(rows)?,
            );
            cell.reduce_ragged(&device.view(at![]), (&device,), Reduce::Sum, &sums.view(at![]))?;
            assert!(
                sums.download()?.into_iter().eq(lens.iter().map(|len| len * (len + 1) / 2)),
                "{rows} rows"
            );
            assert!(device.download()?.concat().iter().all(|&visits| visits == 1), "{rows} rows");
        }
    }
    Ok(())
}
