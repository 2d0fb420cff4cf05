//! What a profile counts. How long kernels take is for the benchmarks.

use usm_core::{Profile, Result, at, wgpu};

use crate::common::{assert_error, gpu_with, needs, own_gpu};

const SOURCE: &str = "
fn double(i: u32, v: Vec<u32>) { v[i] *= 2; }
fn grid(i: vec2u, v: Vec<u32>) { atomicAdd(&v[0], 1u); }";

fn runs(profile: &Profile) -> Vec<(&str, u64)> {
    profile.kernels.iter().map(|kernel| (kernel.name.as_str(), kernel.runs)).collect()
}

#[test]
fn it_counts_what_happened_in_between_and_nothing_else() -> Result<()> {
    let gpu = own_gpu();
    let v = gpu.upload(&vec![1u32; 1000])?;
    let double = gpu.kernel::<(Vec<u32>,)>(SOURCE, "double")?;
    double.run(1000, (&v,))?;

    let outer = gpu.profile();
    double.run(1000, (&v,))?;
    let inner = gpu.profile();
    (0..300).try_for_each(|_| double.run(1, (&v,)))?;
    double.run(0, (&v,))?;
    let inner = inner.finish()?;
    assert_eq!((inner.waits, inner.launches, inner.compiles), (0, 300, 0));
    assert_eq!(runs(&inner), [("double", 300)]);

    double.run(1, (v.view(at![[1..; 2]]),))?;
    assert_eq!(v.download()?[..3], [0, 8, 4]);
    v.view(at![[2]]).read()?;
    gpu.wait()?;
    let outer = outer.finish()?;
    double.run(1, (&v,))?;
    assert_eq!((outer.waits, outer.launches, outer.compiles), (3, 302, 1));
    assert_eq!(runs(&outer), [("double", 302)]);
    Ok(())
}

#[test]
fn kernels_have_times_where_the_device_has_timestamps() -> Result<()> {
    let gpu = own_gpu();
    if !needs(gpu.device().features().contains(wgpu::Features::TIMESTAMP_QUERY), "timestamps") {
        return Ok(());
    }
    let v = gpu.upload(&vec![1u32; 100_000])?;
    let profiler = gpu.profile();
    gpu.kernel::<(Vec<u32>,)>(SOURCE, "double")?.run(100_000, (&v,))?;
    assert_eq!(v.view(at![]).sum()?, 200_000);
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    gpu.kernel::<(Vec<u32>,)>(SOURCE, "grid")?.record(&mut encoder, [1, 1], (&v,))?;
    let profile = profiler.finish()?;

    let [double, own @ .., recorded] = &profile.kernels[..] else { panic!("{profile}") };
    assert!(double.time.is_some_and(|time| !time.is_zero()), "{profile}");
    assert!(
        own.iter().all(|it| it.name.starts_with("usm::") && it.time.is_some()) && !own.is_empty()
    );
    assert_eq!((recorded.runs, recorded.time), (1, None));
    Ok(())
}

#[test]
fn without_timestamps_it_still_counts_and_leaves_faults_to_reads() -> Result<()> {
    let gpu =
        gpu_with(wgpu::Limits { max_compute_workgroups_per_dimension: 2, ..Default::default() });
    let v = gpu.zeros::<u32>(0)?;
    let grid = gpu.kernel::<(Vec<u32>,)>(SOURCE, "grid")?;
    let profiler = gpu.profile();
    grid.run([256, 8], (&v,))?;
    let table = "\
kernel     runs        time        each
grid          1           -           -
launches: 2, waits: 0, compiles: 0";
    assert_eq!(profiler.finish()?.to_string(), table);
    assert_error(v.download(), &["out of range"]);
    Ok(())
}
