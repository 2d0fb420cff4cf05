//! A fault follows the data: a run that takes a marked box marks those that it may write.

use usm_core::{DeviceBox, Kernel, Result, at, wgpu};

use crate::application::{guest, submit};
use crate::common::{Gpu, shade};
use crate::table::{assert_overran, copy};

type List = DeviceBox<Vec<u32>>;
type Lists = (Vec<u32>, Vec<u32>);

/// Faults in its last thread.
fn shift(gpu: &Gpu) -> Result<Kernel<Lists>> {
    gpu.kernel("fn shift(i: u32, x: Vec<u32>, y: Vec<u32>) { y[i] = x[i + 1]; }", "shift")
}

fn lists<const N: usize>(gpu: &Gpu) -> [List; N] {
    std::array::from_fn(|_| gpu.upload(&vec![1; 4]).unwrap())
}

#[test]
fn through_any_number_of_runs_and_boxes_that_are_gone() -> Result<()> {
    let gpu = guest();
    let (shift, copy) = (shift(&gpu)?, copy(&gpu)?);
    for flushes in [false, true] {
        let [a, mut last] = lists(&gpu);
        shift.run(4, (&a, &last))?;
        for _ in 0..300 {
            let [next] = lists(&gpu);
            copy.run(3, (last.view(at![[..3]]), &next))?;
            last = next;
            if flushes {
                gpu.flush()?;
            }
        }
        assert_overran(last.download(), 4);
        assert_eq!(last.download()?, [1; 4]);
        assert_eq!(a.download()?, [1; 4], "it is reported once");
    }
    Ok(())
}

#[test]
fn not_to_a_box_that_is_only_read_or_that_came_before() -> Result<()> {
    let gpu = guest();
    let (shift, copy, [a, b, earlier, read, later]) = (shift(&gpu)?, copy(&gpu)?, lists(&gpu));
    copy.run(4, (&b, &earlier))?;
    shift.run(4, (&a, &b))?;
    copy.run(4, (&read, &b))?;
    assert_eq!((earlier.download()?, read.download()?), (vec![1; 4], vec![1; 4]));
    assert_overran(b.download(), 4);
    copy.run(4, (&b, &later))?;
    later.download().and(gpu.wait())
}

#[test]
fn to_a_value_that_is_written_back() -> Result<()> {
    let gpu = guest();
    let (shift, copy, [a, b]) = (shift(&gpu)?, copy(&gpu)?, lists(&gpu));
    let (mut host, mut shared) = (vec![9; 4], gpu.share(vec![9; 4])?);
    shift.run(4, (&a, &b))?;
    assert_overran(copy.run(4, (&b, &mut host)), 4);
    assert_eq!(host, [9; 4]);
    shift.run(4, (&a, &b))?;
    copy.run(4, (&b, &mut shared))?;
    assert_overran(shared.host(), 4);
    Ok(())
}

#[test]
fn between_runs_of_any_kind() -> Result<()> {
    let gpu = guest();
    let source = |index: &str| {
        format!(
            "@compute @workgroup_size(4)
            fn f(@builtin(local_invocation_index) i: u32, x: Vec<u32>, y: Vec<u32>) {{ y[i] = x[{index}]; }}"
        )
    };
    let shaders = [gpu.shader::<Lists>(&source("i + 1"), 0)?, gpu.shader(&source("i"), 0)?];
    let kernels = [shift(&gpu)?, copy(&gpu)?];
    let start = |way: usize, step: usize, x: &List, y: &List| match way {
        0 => kernels[step].run(4, (x, y)),
        1 => submit(&gpu, |encoder| kernels[step].record(encoder, 4, (x, y))),
        _ => {
            let (shader, options) = (&shaders[step], wgpu::PipelineCompilationOptions::default());
            shader.bind_group((x, y)).map(|group| shade(&gpu, shader, &options, &group))
        }
    };
    for ways in 0..27 {
        let [a, b, c, d] = lists(&gpu);
        start(ways % 3, 0, &a, &b)?;
        start(ways / 3 % 3, 1, &b, &c)?;
        start(ways / 9, 1, &c, &d)?;
        drop((a, b, c));
        assert_overran(d.view(at![]).sum(), 4);
        assert_eq!(d.download()?, [1, 1, 1, 0]);
    }
    gpu.wait()
}

#[test]
fn each_of_thousands_of_recorded_runs_keeps_its_own_fault() -> Result<()> {
    let gpu = guest();
    let (shift, [a]) = (shift(&gpu)?, lists(&gpu));
    let targets: Vec<List> = (0..2100).map(|_| gpu.zeros(4)).collect::<Result<_>>()?;
    submit(&gpu, |encoder| {
        let source = a.try_clone()?;
        let mut targets = targets.iter().enumerate();
        targets.try_for_each(|(n, y)| match n {
            1500 => shift.record(encoder, 4, (&source, y)),
            _ => shift.record(encoder, 3, (&a, y)),
        })
    })?;
    for n in [0, 476, 1499, 1501, 2099] {
        assert_eq!(targets[n].download()?, [1, 1, 1, 0]);
    }
    assert_overran(targets[1500].download(), 4);
    gpu.wait()
}

#[test]
fn to_a_run_that_was_recorded_before_the_fault_and_submitted_after() -> Result<()> {
    let gpu = guest();
    let [a, b, c, other] = lists(&gpu);
    submit(&gpu, |encoder| {
        copy(&gpu)?.record(encoder, 4, (&b, &c))?;
        shift(&gpu)?.run(4, (&a, &b))?;
        gpu.flush()
    })?;
    drop((a, b));
    for _ in 0..3 {
        other.download()?;
    }
    assert_overran(c.download(), 4);
    Ok(())
}
