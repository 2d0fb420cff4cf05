//! The memory of dropped boxes comes back.

use usm_core::{Result, at, wgpu};

use crate::application::{MIB, allocated, counts_memory};
use crate::common::{Gpu, gpu_with};
use crate::table::Table;

/// Runs `test` on a device of its own, with the bytes that have been allocated there since it began.
fn with_memory(test: fn(&Gpu, &dyn Fn() -> u64) -> Result<()>) -> Result<()> {
    let gpu = gpu_with(wgpu::Limits::default());
    let small = gpu.upload(&Table::small(1))?;
    small.download()?;
    if counts_memory(&gpu) {
        let before = allocated(&gpu).unwrap();
        test(&gpu, &|| allocated(&gpu).unwrap().saturating_sub(before))?;
    }
    assert_eq!(small.download()?, Table::small(1));
    Ok(())
}

#[test]
fn trim_gives_back_what_dropped_boxes_and_staging_held() -> Result<()> {
    with_memory(|gpu, added| {
        gpu.upload(&vec![7u32; 16 << 20])?.download()?;
        gpu.trim();
        assert!(added() < MIB, "{} bytes", added());
        Ok(())
    })
}

#[test]
fn trim_needs_no_wait_before_it() -> Result<()> {
    with_memory(|gpu, added| {
        for flushes in [false, true] {
            let list = gpu.zeros::<f32>(1_000_000)?;
            list.view(at![]).fill(1.0)?;
            if flushes {
                gpu.flush()?;
            }
            assert!(added() > 3 * MIB);
            drop(list);
            gpu.trim();
            assert!(added() < MIB, "{} bytes", added());
        }
        Ok(())
    })
}

#[test]
fn temporaries_do_not_pile_up() -> Result<()> {
    with_memory(|gpu, added| {
        let (kept, sent) = (gpu.zeros::<u32>(1 << 20)?, vec![1u32; 1 << 20]);
        for round in 0..200 {
            match round / 50 {
                0 => gpu.zeros::<u32>(1 << 20)?.view(at![]).fill(1)?,
                1 => drop(gpu.upload(&sent)?),
                2 => drop(kept.try_clone()?),
                _ => kept.view(at![]).copy_from(&kept.view(at![[..; -1]]))?,
            }
            assert!(added() <= 96 * MIB, "{} MiB in round {round}", added() / MIB);
        }
        Ok(())
    })
}
