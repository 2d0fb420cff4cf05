//! The calls of `Gpu` and `DeviceBox`.

use usm_core::{Result, at, wgpu};

use crate::application::{MIB, guest};
use crate::common::{assert_error, gpu_with, own_gpu};
use crate::table::{Table, add, assert_overran, assert_same, mix_in, numbers};

#[test]
fn values_of_every_size_go_up_and_come_back() -> Result<()> {
    for gpu in [guest(), own_gpu()] {
        for rows in [0, 1, 100, 5000, 200_000] {
            let table = Table::new(1, (0..rows).map(|row| row * 7 % 33));
            let device = gpu.upload(&table)?;
            assert_same(&device.download()?.rows, &table.rows);
            add(&gpu)?.run(rows, (&device, 5))?;
            assert_same(&device.download()?.rows, &table.added(5).rows);
        }
    }
    Ok(())
}

#[test]
fn download_into_ends_equal_to_download_and_keeps_allocations() -> Result<()> {
    let device = guest().upload(&Table::small(1))?;
    for mut table in [Table::default(), Table::new(50, [1]), Table::new(50, [9; 9])] {
        device.download_into(&mut table)?;
        assert_eq!(table, Table::small(1));
    }
    let mut table = Table::small(100);
    let places = |table: &Table| (table.rows.as_ptr(), table.rows[2].cells.as_ptr());
    let before = places(&table);
    device.download_into(&mut table)?;
    assert_eq!(places(&table), before);
    Ok(())
}

#[test]
fn upload_takes_any_shape_and_reuses_the_memory() -> Result<()> {
    let gpu = guest();
    let (add, mut device) = (add(&gpu)?, gpu.upload(&Table::new(0, [1000; 100]))?);
    let held = device.size_in_bytes();
    device.upload(&Table::new(9, [500; 199]))?;
    assert_eq!(device.size_in_bytes(), held);

    for (rows, len) in [(3, 2), (0, 0), (300, 2000), (5000, 0), (1, 1)] {
        let table = Table::new(7, vec![len; rows]);
        device.upload(&table)?;
        add.run(rows, (&device, 1))?;
        assert_same(&device.download()?.rows, &table.added(1).rows);
    }
    Ok(())
}

#[test]
fn a_clone_is_made_on_the_device_and_is_independent() -> Result<()> {
    let gpu = guest();
    let (add, first) = (add(&gpu)?, gpu.upload(&Table::small(1))?);
    add.run(4, (&first, 10))?;
    let before = gpu.stats();
    let second = first.try_clone()?;
    assert_eq!(gpu.stats().bytes_uploaded, before.bytes_uploaded);
    assert_eq!(gpu.stats().bytes_downloaded, before.bytes_downloaded);

    add.run(4, (&first, 100))?;
    add.run(4, (&second, 2000))?;
    assert_eq!(first.download()?, Table::small(1).added(110));
    drop(first);
    assert_eq!(second.download()?, Table::small(1).added(2010));
    Ok(())
}

#[test]
fn stats_and_sizes_follow_the_value() -> Result<()> {
    let gpu = guest();
    assert_eq!((gpu.stats().bytes_uploaded, gpu.stats().bytes_downloaded), (0, 0));
    let about_the_value = MIB..MIB + 1024;
    let device = gpu.clone().upload(&numbers(0, 1 << 18))?;
    assert!((MIB..2 * MIB).contains(&device.size_in_bytes()));
    mix_in(&gpu)?.run(1 << 18, (&device, 1))?;
    assert_eq!(gpu.stats().bytes_downloaded, 0);
    device.download()?;
    assert!(about_the_value.contains(&gpu.stats().bytes_uploaded));
    assert!(about_the_value.contains(&gpu.stats().bytes_downloaded));
    Ok(())
}

#[test]
fn calls_take_effect_in_program_order() -> Result<()> {
    let gpu = guest();
    let (mix_in, mut list) = (mix_in(&gpu)?, gpu.upload(&vec![0u32])?);
    let mut reads = Vec::new();
    for round in 0..3000 {
        match round % 4 {
            0 => list.upload(&vec![round])?,
            1 => list.view(at![[0]]).write(&round)?,
            2 => list.view(at![]).fill(round)?,
            _ => list.replace(at![], &vec![round, 0])?,
        }
        mix_in.run(1, (&list, 3))?;
        if round % 7 == 0 {
            reads.push((round, list.try_clone()?));
        }
        mix_in.run(1, (&list, 4))?;
    }
    for (round, clone) in reads {
        assert_eq!(clone.download()?[0], round * 10 + 3);
    }
    Ok(())
}

#[test]
fn a_box_dropped_with_work_queued_lends_no_bytes_to_the_next() -> Result<()> {
    let gpu = guest();
    let mix_in = mix_in(&gpu)?;
    for len in [1, 100, 100_000] {
        mix_in.run(len, (&gpu.upload(&numbers(1, len))?, 9))?;
        let zeros = gpu.zeros::<u32>(len)?;
        mix_in.run(len, (&gpu.upload(&numbers(1, len))?, 9))?;
        let next = gpu.upload(&numbers(5, len))?;
        assert_same(&zeros.download()?, &vec![0; len]);
        assert_same(&next.download()?, &numbers(5, len));
    }
    Ok(())
}

#[test]
fn wait_reports_a_fault_once_even_of_a_dropped_box() -> Result<()> {
    let gpu = guest();
    add(&gpu)?.run(5, (&gpu.upload(&Table::small(1))?, 1))?;
    gpu.flush()?;
    let next = gpu.upload(&Table::small(2))?;
    assert_eq!(next.download()?, Table::small(2));
    assert_overran(gpu.wait(), 4);
    gpu.wait()
}

#[test]
fn boxes_and_kernels_outlive_their_gpu() -> Result<()> {
    let gpu = gpu_with(wgpu::Limits::default());
    let (add, table) = (add(&gpu)?, gpu.upload(&Table::small(1))?);
    drop(gpu);
    add.run(4, (&table, 3))?;
    drop(add);
    assert_eq!(table.download()?, Table::small(1).added(3));
    Ok(())
}

#[test]
fn a_box_of_another_gpu_is_refused() -> Result<()> {
    let gpu = guest();
    let (mix_in, ours) = (mix_in(&gpu)?, gpu.upload(&vec![1u32])?);
    for other in [guest(), own_gpu()] {
        let theirs = other.upload(&vec![2u32])?;
        assert_error(mix_in.run(1, (&theirs, 3)), &["another `Gpu`"]);
        assert_error(ours.view(at![]).copy_from(&theirs.view(at![])), &["another `Gpu`"]);
        assert_eq!((ours.download()?, theirs.download()?), (vec![1], vec![2]));
    }
    Ok(())
}
