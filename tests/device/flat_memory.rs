//! Loops that never read hold a bounded amount of memory, on the host and on the device.

use usm_core::{Reduce, Result, at, wgpu};

use crate::application::{MIB, allocated, counts_memory, submit};
use crate::common::process::{alone, memory};
use crate::common::{Gpu, gpu_with};
use crate::table::{Table, add, assert_overran, copy, numbers};

/// Asserts that the peak of memory over all the calls is about that over their first fifth.
fn assert_flat(gpu: &Gpu, calls: u32, mut call: impl FnMut(u32) -> Result<()>) -> Result<()> {
    counts_memory(gpu);
    let mut peaks = [[0; 2]; 5];
    for (fifth, [host, device]) in (0..).zip(&mut peaks) {
        for index in fifth * calls / 5..(fifth + 1) * calls / 5 {
            call(index)?;
            if index % (calls / 1000) == 0 {
                *host = memory("VmRSS").max(*host);
                *device = allocated(gpu).unwrap_or(0).max(*device);
            }
        }
    }
    eprintln!("peak bytes of the host and the device in each fifth: {peaks:?}");
    let ([host, device], [last_host, last_device]) = (peaks[0], peaks[4]);
    assert!(last_host < host + 16 * MIB && last_device < device + 8 * MIB);
    Ok(())
}

#[test]
fn a_million_calls() -> Result<()> {
    alone(|| {
        let gpu = gpu_with(wgpu::Limits::default());
        let source = "fn count(i: u32, counts: Vec<u32>, slot: u32) { counts[slot]++; }";
        let count = gpu.kernel::<(Vec<u32>, u32)>(source, "count")?;
        let counts = gpu.zeros::<u32>(2)?;
        // One call in a thousand faults, and nothing collects the faults.
        assert_flat(&gpu, 1_000_000, |k| {
            count.run(1, (&counts, if k % 1000 == 0 { 2 } else { k % 2 }))
        })?;
        assert_overran(counts.download(), 2);
        assert_eq!(counts.download()?, [499_000, 500_000]);
        Ok(())
    })
}

#[test]
fn calls_that_each_make_something_and_drop_it() -> Result<()> {
    alone(|| {
        let gpu = gpu_with(wgpu::Limits::default());
        let (add, copy) = (add(&gpu)?, copy(&gpu)?);
        let (mut table, list) = (gpu.upload(&Table::small(0))?, gpu.zeros::<u32>(5000)?);
        let sent = numbers(0, 5000);
        assert_flat(&gpu, 20_000, |k| match k % 10 {
            0 => add.run(4, (&gpu.upload(&Table::small(k))?, 1)),
            1 => copy.run(1, (&sent, &list)),
            2 => table.replace(at![rows[1].cells], &sent),
            3 => list.view(at![[k as usize / 10..; 7]]).fill(k),
            4 => list.try_clone().map(drop),
            5 => list.view(at![]).write(&sent),
            6 => copy.run(1, (table.view(at![rows[..2].cells[k as usize % 3]]), &list)),
            7 => list.view(at![]).read_later().map(drop),
            8 => submit(&gpu, |encoder| add.record(encoder, 1, (&table, 1))),
            _ => table.upload(&Table::small(k)),
        })?;
        assert_eq!(table.download()?, Table::small(19_999));
        gpu.wait()
    })
}

#[test]
fn sorts_scans_reductions_and_counts_on_the_device() -> Result<()> {
    alone(|| {
        let gpu = gpu_with(wgpu::Limits::default());
        let add =
            gpu.kernel::<(Vec<u32>,)>("fn f(i: u32, v: Vec<u32>) -> u32 { return v[i]; }", "f")?;
        let (mut list, sum) = (gpu.upload(&numbers(0, 3000))?, gpu.upload(&0u32)?);
        let three = gpu.upload(&3u32)?;
        assert_flat(&gpu, 1000, |k| match k % 5 {
            0 => list.view(at![]).exclusive_scan(),
            1 => list.sort(at![], at![]),
            2 => add.run(&three.view(at![]), (&list,)),
            _ => add.reduce(3000, (&list,), Reduce::Sum, &sum.view(at![])),
        })?;
        let list = list.download()?;
        assert!(list.is_sorted() && list[2999] > 0);
        assert_eq!(sum.download()?, list.into_iter().fold(0, u32::wrapping_add));
        Ok(())
    })
}
