//! A run that faults or passes a limit keeps its stores, made once, and applies no edit.

use usm_core::{DeviceDeep, Error, at};

use super::{kernel, small_gpu};
use crate::common::{assert_error, gpu};
use crate::support::Outcome;

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Tally {
    #[deep(atomic)]
    runs: u32,
    list: Vec<u32>,
    rows: Vec<Vec<u32>>,
}

const BODY: &str = "
    atomicAdd(&v.runs, 1u);
    for (var k = 0u; k < v.list[0]; k++) { push(v.rows[i], k); }
    remove(v.list, v.list[1]);";

/// Each of two threads pushes this many numbers, and removes an element of `list`.
fn tally(pushes: u32, removed: u32) -> Tally {
    Tally { runs: 0, list: vec![pushes, removed], rows: vec![vec![5], vec![]] }
}

#[test]
fn a_fault_is_returned_once_whether_or_not_the_log_overflows() -> Outcome {
    for pushes in [1, 9000] {
        let mut device = gpu().upload(&tally(pushes, 2))?;
        let result = kernel::<Tally>(&gpu(), "Tally", BODY)?.run(2, (&mut device,));
        assert!(
            matches!(result, Err(Error::Fault { index: 2, length: 2, line: 5, .. })),
            "{result:?}"
        );
        assert_eq!(device.download()?, Tally { runs: 2, ..tally(pushes, 2) });
    }
    Ok(())
}

#[test]
fn an_earlier_fault_that_reaches_an_argument_stops_the_edits() -> Outcome {
    let (mut list, other) = (gpu().upload(&vec![1u32])?, gpu().upload(&vec![2u32])?);
    kernel::<Vec<u32>>(&gpu(), "Vec<u32>", "v[0] = v[9];")?.run(1, (&other,))?;
    let source = "fn k(i: u32, v: Vec<u32>, other: Vec<u32>) { push(v, other[0]); }";
    let push = gpu().kernel::<(Vec<u32>, Vec<u32>)>(source, "k")?;
    assert_error(push.run(1, (&mut list, &other)), &["index 9"]);
    assert_eq!(list.download()?, [1]);
    Ok(())
}

#[test]
fn stores_to_other_arguments_happen_once_when_the_log_overflows() -> Outcome {
    let source = "fn k(i: u32, out: Vec<u32>, bytes: Vec<u8>, sums: Vec<u32>) {
        bytes[i] += 1u;
        sums[i] += 1u;
        for (var k = 0u; k < 4000u; k++) { push(out, k); }
    }";
    let (mut out, pairs, mut sums) =
        (gpu().zeros::<u32>(0)?, gpu().upload(&vec![(1u8, 7u32); 3])?, vec![0u32; 3]);
    let push = gpu().kernel::<(Vec<u32>, Vec<u8>, Vec<u32>)>(source, "k")?;
    push.run(3, (&mut out, pairs.view(at![[..].0]), &mut sums))?;
    assert_eq!((out.len()?, pairs.download()?, sums), (12_000, vec![(2, 7); 3], vec![1; 3]));
    Ok(())
}

#[test]
fn a_log_or_a_box_that_would_pass_the_limit_is_refused() -> Outcome {
    let gpu = small_gpu();
    let source = BODY.replace("v.rows[i]", "v.rows[i % 2u]");
    let push = kernel::<Tally>(&gpu, "Tally", &source)?;
    for (threads, old, what) in
        [(400, 1, "the edits of one run of `k`"), (40, 300_000, "too large for the device")]
    {
        let mut value = tally(1000, 1);
        value.rows.push(vec![3; old]);
        let mut device = gpu.upload(&value)?;
        let result = push.run(threads, (&mut device,));
        assert!(matches!(result, Err(Error::TooLarge { .. })), "{result:?}");
        assert_error(result, &[what]);
        assert!(device.download()? == Tally { runs: threads as u32, ..value });
        push.run(2, (&mut device,))?;
        assert_eq!(device.view(at![rows[1]]).len()?, 1000);
    }
    Ok(())
}

#[test]
fn stores_happen_once_however_the_length_of_selected_rows_jumps() -> Outcome {
    let source = "fn k(i: vec2u, rows: Vec<Vec<u32>>, out: Vec<u32>) {
        rows[i.y][i.x] += 1u;
        push(out, i.x);
    }";
    let push = gpu().kernel::<(Vec<Vec<u32>>, Vec<u32>)>(source, "k")?;
    // The short rows make the host guess at few threads, so each is called many times.
    let lens = [vec![3, 65_536, 65_537, 300_000], vec![0; 5000]].concat();
    let (rows, mut out) = (gpu().zeros_ragged::<u32>(lens.clone())?, gpu().zeros::<u32>(0)?);
    for row in [1, 0, 2, 0, 3] {
        out.clear(at![])?;
        let picked = rows.view(at![]).select(vec![row as u32])?;
        push.run_ragged(&picked, (&picked, &mut out))?;
        assert!(out.download()?.into_iter().eq(0..lens[row]), "row {row}");
    }
    let expected =
        lens.iter().enumerate().map(|(row, &len)| vec![1 + u32::from(row == 0); len as usize]);
    assert!(rows.download()?.into_iter().eq(expected));
    Ok(())
}

#[test]
fn few_edits_by_many_threads_fit_a_small_device() -> Outcome {
    let gpu = small_gpu();
    let (rows, mut out) = (gpu.upload(&vec![vec![7u32, 8], vec![]])?, gpu.zeros::<u32>(0)?);
    kernel::<Vec<u32>>(&gpu, "Vec<u32>", "if i == 5u { push(v, i); }")?
        .run(300_000, (&mut out,))?;
    let push = gpu.kernel::<(Vec<u32>,)>("fn k(i: vec2u, v: Vec<u32>) { push(v, i.x); }", "k")?;
    push.run_ragged(&rows.view(at![]), (&mut out,))?;
    assert_eq!(out.download()?, [5, 0, 1]);
    Ok(())
}
