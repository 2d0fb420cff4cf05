//! The order between usm's batched calls and the application's submissions.

use usm_core::{DeviceBox, Error, Result, at};

use crate::application::{buffer, commands, compute_pipeline, dispatch, guest, submit, words};
use crate::common::{Gpu, own_gpu};
use crate::table::{assert_overran, assert_same, copy, mix_in, numbers};

type Rows = DeviceBox<Vec<Vec<u32>>>;

/// The application's own entry point, which does what the kernel `copy` does.
const COPY: &str = "
@compute @workgroup_size(64)
fn copy(@builtin(global_invocation_id) id: vec3u, source: Vec<u32>, copy: Vec<u32>) {
    if id.x < source.len { copy[id.x] = source[id.x]; }
}";

/// Reads a row in each of the three ways that run on the application's submissions. `meanwhile`
/// comes between each recording and its submission. Every way must give the row as it was made.
fn assert_sees_the_row(
    make: impl Fn(&Gpu, &[u32]) -> Result<Rows>,
    meanwhile: impl Fn(&Gpu, Rows) -> Result<Option<Rows>>,
) -> Result<()> {
    for gpu in [guest(), own_gpu()] {
        let (kernel, shader) = (copy(&gpu)?, gpu.shader::<(Vec<u32>, Vec<u32>)>(COPY, 0)?);
        let pipeline = compute_pipeline(&gpu, shader.module(), "copy", &[Some(shader.layout())]);
        for len in [5, 300_000] {
            let row = numbers(100, len);

            let (rows, out) = (make(&gpu, &row)?, gpu.zeros::<u32>(len)?);
            let recorded = commands(&gpu, |e| kernel.record(e, len, (rows.view(at![[1]]), &out)))?;
            let _kept = meanwhile(&gpu, rows)?;
            gpu.queue().submit([recorded]);
            assert_same(&out.download()?, &row);

            let (out, rows) = (buffer(&gpu, &vec![0; len]), make(&gpu, &row)?);
            let recorded = commands(&gpu, |e| rows.view(at![[1]]).copy_to_buffer(e, &out, 0))?;
            let _kept = meanwhile(&gpu, rows)?;
            gpu.queue().submit([recorded]);
            assert_same(&words(&gpu, &out), &row);

            let (rows, out) = (make(&gpu, &row)?, gpu.zeros::<u32>(len)?);
            let group = shader.bind_group((rows.view(at![[1]]), &out))?;
            let _kept = meanwhile(&gpu, rows)?;
            dispatch(&gpu, &pipeline, &[&group], [len.div_ceil(64) as u32, 1]);
            assert_same(&out.download()?, &row);
        }
        gpu.wait()?;
    }
    Ok(())
}

fn uploaded(gpu: &Gpu, row: &[u32]) -> Result<Rows> {
    gpu.upload(&vec![vec![1, 2], row.to_vec()])
}

/// Makes boxes of the size of `len` words and submits them, to take any memory that is free.
fn reuse_memory(gpu: &Gpu, len: usize) -> Result<()> {
    let others = [(); 3].map(|()| uploaded(gpu, &vec![666; len]));
    others.into_iter().try_for_each(|other| other.map(drop))?;
    gpu.wait()
}

#[test]
fn what_was_called_before_is_seen() -> Result<()> {
    let nothing = |_: &Gpu, rows| Ok(Some(rows));
    assert_sees_the_row(uploaded, nothing)?;
    for way in 0..4 {
        let edited = |gpu: &Gpu, row: &[u32]| {
            let mut rows = uploaded(gpu, &vec![0; row.len()])?;
            gpu.wait()?;
            match way {
                0 => rows.view(at![[1]]).write(row)?,
                1 => rows.replace(at![[1]], &row.to_vec())?,
                2 => rows.upload(&vec![vec![], row.to_vec()])?,
                _ => copy(gpu)?.run(row.len(), (row, rows.view(at![[1]])))?,
            }
            Ok(rows)
        };
        assert_sees_the_row(edited, nothing)?;
    }
    Ok(())
}

#[test]
fn a_box_dropped_before_the_submission_is_kept_for_it() -> Result<()> {
    assert_sees_the_row(uploaded, |gpu, rows| {
        let len = rows.view(at![[1]]).len()?;
        drop(rows);
        reuse_memory(gpu, len)?;
        gpu.trim();
        reuse_memory(gpu, len).map(|()| None)
    })
}

#[test]
fn an_upload_before_the_submission_leaves_it_the_old_value() -> Result<()> {
    assert_sees_the_row(uploaded, |gpu, mut rows| {
        let len = rows.view(at![[1]]).len()?;
        for new in [vec![vec![7, 7], vec![7; len]], vec![], vec![vec![8; 2 * len]]] {
            rows.upload(&new)?;
            reuse_memory(gpu, len)?;
            assert_same(&rows.download()?, &new);
        }
        Ok(Some(rows))
    })
}

#[test]
fn a_replace_before_the_submission_leaves_it_the_old_value() -> Result<()> {
    assert_sees_the_row(uploaded, |gpu, mut rows| {
        let len = rows.view(at![[1]]).len()?;
        for new in [vec![7; len], vec![], vec![8; 2 * len], vec![9; len]] {
            rows.replace(at![[1]], &new)?;
            reuse_memory(gpu, len)?;
            assert_same(&rows.download()?, &[vec![1, 2], new]);
        }
        Ok(Some(rows))
    })
}

#[test]
fn recorded_stores_reach_no_later_value() -> Result<()> {
    let gpu = guest();
    let mix_in = mix_in(&gpu)?;
    let fresh = || gpu.upload(&vec![1u32, 2, 3]);
    let (dropped, mut uploaded, mut replaced) = (fresh()?, fresh()?, fresh()?);
    let nines = buffer(&gpu, &[9; 3]);
    let recorded = commands(&gpu, |encoder| {
        [&dropped, &uploaded, &replaced].into_iter().try_for_each(|list| {
            mix_in.record(encoder, 4, (list, 9))?;
            list.view(at![]).copy_from_buffer(encoder, &nines, 0)
        })
    })?;
    drop(dropped);
    uploaded.upload(&vec![4, 5, 6])?;
    replaced.replace(at![[0]], &7)?;
    let newcomer = fresh()?;
    gpu.wait()?;
    gpu.queue().submit([recorded]);

    assert_eq!(newcomer.download()?, [1, 2, 3]);
    assert_overran(gpu.wait(), 3);
    while gpu.wait().is_err_and(|error| matches!(error, Error::Fault { .. })) {}
    assert_eq!((uploaded.download()?, replaced.download()?), (vec![4, 5, 6], vec![7, 2, 3]));
    Ok(())
}

#[test]
fn calls_after_a_submission_come_after_it() -> Result<()> {
    let gpu = guest();
    let (mix_in, mut rows) = (mix_in(&gpu)?, gpu.upload(&vec![vec![0u32], vec![0]])?);
    for digit in [1, 3, 5] {
        submit(&gpu, |encoder| mix_in.record(encoder, 2, (rows.view(at![[..][0]]), digit)))?;
        rows.replace(at![[1]], &vec![digit, digit])?;
        mix_in.run(1, (rows.view(at![[0]]), digit + 1))?;
    }
    assert_eq!(rows.download()?, [vec![123_456], vec![5, 5]]);
    Ok(())
}

#[test]
fn flush_puts_calls_before_work_that_was_recorded_earlier() -> Result<()> {
    let gpu = guest();
    let (mix_in, list) = (mix_in(&gpu)?, gpu.zeros::<u32>(1)?);
    let record = |digit: u32| commands(&gpu, |encoder| mix_in.record(encoder, 1, (&list, digit)));
    let (last, third) = (record(4)?, record(3)?);
    list.view(at![[0]]).write(&1)?;
    mix_in.run(1, (&list, 2))?;
    gpu.flush()?;
    gpu.queue().submit([third, last]);
    assert_eq!(list.download()?, [1234]);
    Ok(())
}
