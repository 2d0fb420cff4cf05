//! Values larger than one binding and than one buffer, on a device with small limits.

use std::sync::OnceLock;

use usm_core::{DeviceDeep, Result, at};

use crate::application::{MIB, buffer, guest, small_limits, submit, words};
use crate::common::{Gpu, gpu_with};
use crate::table::{Table, add, assert_overran, assert_same, copy, mix_in, numbers};

/// The words in one binding.
const WINDOW: usize = MIB as usize / 4;

fn small_gpu() -> Gpu {
    static HOST: OnceLock<Gpu> = OnceLock::new();
    let host = HOST.get_or_init(|| gpu_with(small_limits()));
    Gpu::from_wgpu(host.device().clone(), host.queue().clone())
}

/// About 3.4 MiB in rows of uneven lengths, so that one straddles the end of each window.
fn wide_table(first: u32) -> Table {
    Table::new(first, (0..600).map(|row| 1001 + row * 37 % 997))
}

#[test]
fn sizes_at_and_around_each_limit_work() -> Result<()> {
    let gpu = small_gpu();
    let mix_in = mix_in(&gpu)?;
    // The value, with its header and any padding, passes the limit a little before its list does.
    for limit in [WINDOW, 2 * WINDOW] {
        for len in [limit - 33, limit - 32, limit - 31, limit - 2, limit - 1, limit, limit + 1] {
            let list = gpu.upload(&numbers(0, len))?;
            mix_in.run(len, (&list, 7))?;
            let expected: Vec<_> = (0..len as u32).map(|k| k * 10 + 7).collect();
            assert_same(&list.download()?, &expected);
            assert_eq!(list.view(at![[len - 40..]]).read()?, expected[len - 40..]);
        }
    }
    Ok(())
}

#[test]
fn rows_that_straddle_windows_are_walked() -> Result<()> {
    let gpu = small_gpu();
    let (add, mut table) = (add(&gpu)?, wide_table(1));
    let device = gpu.upload(&table)?;
    assert!(device.size_in_bytes() > 3 * MIB);
    add.run(600, (&device, 3))?;
    let clone = device.try_clone()?;
    submit(&gpu, |encoder| add.record(encoder, 600, (&device, 4)))?;
    let later = device.view(at![]).read_later()?;
    clone.download_into(&mut table)?;
    assert_same(&table.rows, &wide_table(1).added(3).rows);
    assert_same(&later.wait()?.rows, &wide_table(1).added(7).rows);

    add.run(601, (&device, 0))?;
    assert_overran(device.download(), 600);
    add.run(600, (&mut table, 1))?;
    assert_same(&table.rows, &wide_table(1).added(4).rows);
    Ok(())
}

#[test]
fn one_box_and_one_kernel_go_from_one_window_to_several_and_back() -> Result<()> {
    let gpu = small_gpu();
    let (add, mut device) = (add(&gpu)?, gpu.upload(&Table::small(1))?);
    for table in [wide_table(2), Table::small(3), Table::new(4, vec![2; 90_000]), wide_table(5)] {
        device.upload(&table)?;
        add.run(table.rows.len(), (&device, 1))?;
        assert_same(&device.download()?.rows, &table.added(1).rows);
    }

    let mut table = Table::new(1, [10; 120]);
    device = gpu.upload(&table)?;
    for row in 0..120 {
        table.rows[row].cells = numbers(row as u32, 5000);
        device.replace(at![rows[row].cells], &table.rows[row].cells)?;
    }
    add.run(120, (&device, 1))?;
    assert_same(&device.download()?.rows, &table.added(1).rows);
    Ok(())
}

#[test]
fn views_reach_across_windows() -> Result<()> {
    let (gpu, len) = (small_gpu(), 3 * WINDOW + 5);
    let mut model = numbers(1, len);
    let list = gpu.upload(&model)?;
    assert_eq!(list.view(at![]).sum()?, (1..=len as u64).sum::<u64>());
    assert_eq!(list.view(at![[3..; 2]]).min()?, Some(4));
    assert_eq!(list.view(at![]).max()?, Some(len as u32));
    let backwards: Vec<_> = model.iter().rev().step_by(3).copied().collect();
    assert_same(&list.view(at![[..; -3]]).read()?, &backwards);

    let across = WINDOW - 100..2 * WINDOW + 100;
    list.view(at![[across.start..across.end]]).write(&numbers(9, across.len()))?;
    model[across.clone()].copy_from_slice(&numbers(9, across.len()));
    list.view(at![[1..; 5]]).fill(0)?;
    model[1..].iter_mut().step_by(5).for_each(|cell| *cell = 0);
    list.view(at![[7..]]).copy_from(&list.view(at![[..len - 7]]))?;
    model.copy_within(..len - 7, 7);
    list.view(at![]).copy_from(&list.view(at![[..; -1]]))?;
    model.reverse();
    mix_in(&gpu)?.run(len.div_ceil(2), (list.view(at![[..; 2]]), 3))?;
    model.iter_mut().step_by(2).for_each(|cell| *cell = *cell * 10 + 3);
    assert_same(&list.download()?, &model);

    let part = list.view(at![[across.start..across.end]]);
    let middle = buffer(&gpu, &vec![0; across.len()]);
    submit(&gpu, |encoder| {
        part.copy_to_buffer(encoder, &middle, 0)?;
        part.view(at![[..; -1]]).copy_from_buffer(encoder, &middle, 0)
    })?;
    assert_same(&words(&gpu, &middle), &model[across.clone()]);
    model[across].reverse();
    assert_same(&list.download()?, &model);
    Ok(())
}

#[test]
fn ragged_views_reach_across_windows() -> Result<()> {
    let gpu = small_gpu();
    let mut table = wide_table(1);
    let device = gpu.upload(&table)?;
    let column = device.view(at![rows[..].cells[1000]]);
    let expected: Vec<_> = table.rows.iter().map(|row| row.cells[1000]).collect();
    assert_eq!(column.read()?, expected);
    copy(&gpu)?.run(600, (&column, device.view(at![rows[..].total])))?;
    assert_eq!(device.view(at![rows[..].total]).read()?, expected);

    let source = "fn main(i: vec2u, rows: Vec<Vec<u32>>) { rows[i.y][i.x] += 5; }";
    let cells = device.view(at![rows[..].cells]);
    gpu.kernel::<(Vec<Vec<u32>>,)>(source, "main")?.run_ragged(&cells, (&cells,))?;
    table = table.added(5);
    let rows: Vec<_> = table.rows.into_iter().map(|row| row.cells).collect();
    assert_same(&cells.read()?, &rows);

    let lens: Vec<_> = rows.iter().map(|row| row.len() as u32).collect();
    let zeros = gpu.zeros_ragged::<u32>(&lens)?;
    assert_eq!(zeros.view(at![[599]]).read()?, vec![0; rows[599].len()]);
    zeros.view(at![]).copy_from(&cells)?;
    assert_same(&zeros.download()?, &rows);
    Ok(())
}

#[test]
fn two_large_boxes_are_arguments_of_one_run() -> Result<()> {
    let (gpu, len) = (small_gpu(), 2 * WINDOW + 1);
    let (source, target) = (gpu.upload(&numbers(1, len))?, gpu.zeros::<u32>(len)?);
    copy(&gpu)?.run(len, (&source, &target))?;
    assert_same(&target.download()?, &numbers(1, len));
    Ok(())
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Bins {
    #[deep(atomic)]
    counts: Vec<u32>,
    #[deep(atomic)]
    weights: Vec<f32>,
    marks: Vec<u8>,
    points: Vec<[f32; 3]>,
}

#[test]
fn atomics_bytes_and_vectors_lie_in_every_window() -> Result<()> {
    const LEN: usize = 170_001;
    let source = "
        fn main(i: u32, bins: Bins) {
            let bin = i % bins.counts.len;
            atomicAdd(&bins.counts[bin], bin);
            atomicAdd(&bins.weights[bin], 0.5);
            if i == bin {
                bins.marks[i] = i % 251;
                bins.points[i] = bins.points[i].zxy;
            }
        }";
    let gpu = small_gpu();
    let point = |k: usize| [0.0, 0.25, 0.5].map(|part| part + k as f32);
    let bins = gpu.upload(&Bins {
        counts: vec![1; LEN],
        weights: vec![1.0; LEN],
        marks: vec![0; LEN],
        points: (0..LEN).map(point).collect(),
    })?;
    gpu.kernel::<(Bins,)>(source, "main")?.run(3 * LEN, (&bins,))?;
    let bins = bins.download()?;
    for k in 0..LEN {
        let [x, y, z] = point(k);
        let got = (bins.counts[k], bins.weights[k], bins.marks[k], bins.points[k]);
        assert_eq!(got, (1 + 3 * k as u32, 2.5, (k % 251) as u8, [z, x, y]), "bin {k}");
    }
    Ok(())
}

#[test]
fn forty_rows_of_a_million_floats_work_on_default_limits() -> Result<()> {
    let gpu = guest();
    let row = |y: usize| vec![y as f32; 1 << 20];
    let rows = gpu.upload(&(0..40).map(row).collect::<Vec<_>>())?;
    let source = "fn main(i: vec2u, rows: Vec<Vec<f32>>) { rows[i.y][i.x] += 1.0; }";
    gpu.kernel::<(Vec<Vec<f32>>,)>(source, "main")?.run([1 << 20, 40], (&rows,))?;
    for (y, got) in rows.download()?.iter().enumerate() {
        assert_same(got, &row(y + 1));
    }
    Ok(())
}
