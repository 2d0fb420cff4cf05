//! Runs whose count only the device knows.

use usm_core::{Error, Result, at, wgpu};

use crate::common::{assert_error, gpu, gpu_with, own_gpu};

const SOURCE: &str = "
    fn mark(i: u32, marks: Vec<u32>) { marks[i] += 1; }
    fn halve(i: u32, counts: Vec<u32>) { counts[i] /= 2; }
    fn cell(i: vec2u, marks: Vec<u32>) {}";

#[test]
fn each_run_takes_the_count_as_it_is_then_and_none_waits() -> Result<()> {
    // With these, the longer runs lie in several rows of workgroups.
    let gpu =
        gpu_with(wgpu::Limits { max_compute_workgroups_per_dimension: 4096, ..Default::default() });
    let [mark, halve] =
        ["mark", "halve"].map(|name| gpu.kernel::<(Vec<u32>,)>(SOURCE, name).unwrap());
    const LEN: u32 = 1_500_001;
    let (counts, marks) = (gpu.upload(&vec![0, LEN])?, gpu.zeros::<u32>(LEN as usize)?);
    let (count, profiler) = (counts.view(at![[1]]), gpu.profile());
    for _ in 0..23 {
        mark.run(&count, (&marks,))?;
        halve.run(2, (&counts,))?;
    }
    let profile = profiler.finish()?;
    assert_eq!(
        (profile.waits, profile.kernels.iter().find(|it| it.name == "mark").unwrap().runs),
        (0, 23)
    );
    let expected = (1..=LEN).map(|n| (LEN / n).ilog2() + 1);
    assert!(expected.eq(marks.download()?));
    Ok(())
}

#[test]
fn a_recorded_run_reads_its_count_when_it_is_submitted() -> Result<()> {
    let gpu = own_gpu();
    let mark = gpu.kernel::<(Vec<u32>,)>(SOURCE, "mark")?;
    let (mut counts, marks) = (gpu.upload(&(0u32, 3u32))?, gpu.zeros::<u32>(4)?);
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    mark.record(&mut encoder, &counts.view(at![0]), (&marks,))?;
    mark.record(&mut encoder, &counts.view(at![1]), (&marks,))?;
    counts.view(at![0]).write(&1)?;
    // The recorded runs keep the memory that they were lent.
    counts.upload(&(4, 4))?;
    mark.run(&counts.view(at![0]), (&marks,))?;
    gpu.wait()?;
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(marks.download()?, [3, 2, 2, 1]);
    Ok(())
}

#[test]
fn a_fault_that_marks_the_count_marks_what_the_run_writes() -> Result<()> {
    let gpu = own_gpu();
    let mark = gpu.kernel::<(Vec<u32>,)>(SOURCE, "mark")?;
    let (counts, marks) = (gpu.zeros::<u32>(1)?, gpu.zeros::<u32>(4)?);
    mark.run(2, (&counts,))?;
    mark.run(&counts.view(at![[0]]), (&marks,))?;
    assert!(matches!(marks.download(), Err(Error::Fault { index: 1, length: 1, .. })));
    Ok(())
}

#[test]
fn a_count_that_cannot_serve_is_refused() -> Result<()> {
    let [mark, cell] =
        ["mark", "cell"].map(|name| gpu().kernel::<(Vec<u32>,)>(SOURCE, name).unwrap());
    let (marks, foreign) = (gpu().zeros::<u32>(1)?, own_gpu().upload(&1u32)?);
    assert_error(cell.run(&marks.view(at![[0]]), (&marks,)), &["vec2u"]);
    assert_error(mark.run(&marks.view(at![[1]]), (&marks,)), &["index 1"]);
    assert_error(mark.run(&foreign.view(at![]), (&marks,)), &["another `Gpu`"]);

    let small =
        gpu_with(wgpu::Limits { max_compute_workgroups_per_dimension: 99, ..Default::default() });
    let (mark, marks) = (small.kernel::<(Vec<u32>,)>(SOURCE, "mark")?, small.zeros::<u32>(1)?);
    assert_error(mark.run(&marks.view(at![[0]]), (&marks,)), &["no count from a view"]);
    Ok(())
}
