//! Large boxes get Vulkan allocations of their own, which wgpu neither zeroes nor counts.

use usm_core::{Result, at};

use crate::application::{MIB, allocated, submit};
use crate::driver::{alone, dedicated_blocks, open};
use crate::table::{assert_same, copy, numbers};

/// The words in 12 MiB.
const LEN: usize = 3 << 20;

#[test]
fn each_window_of_a_large_box_has_one_until_the_box_is_dropped() -> Result<()> {
    alone(|| {
        let gpu = open();
        let small = gpu.zeros::<u32>(LEN / 2)?;
        assert_eq!(dedicated_blocks(), 0);

        let before = allocated(&gpu).unwrap();
        let large = gpu.zeros::<u32>(LEN)?;
        let two_windows = gpu.zeros::<u32>(12 * LEN)?;
        assert_eq!(dedicated_blocks(), 3);
        assert!(allocated(&gpu).unwrap() >= before + 13 * 12 * MIB);

        large.view(at![]).fill(1)?;
        drop((small, large, two_windows));
        gpu.trim();
        assert_eq!(dedicated_blocks(), 0);
        assert!(allocated(&gpu).unwrap() < before);
        Ok(())
    })
}

#[test]
fn no_call_sees_what_the_memory_held_before() -> Result<()> {
    alone(|| {
        let gpu = open();
        let (copy, zeros) = (copy(&gpu)?, vec![0; LEN]);
        // A driver may hand this memory out again.
        drop(gpu.upload(&numbers(1, LEN))?);
        gpu.trim();
        assert_same(&gpu.zeros::<u32>(LEN)?.download()?, &zeros);
        assert_eq!(gpu.zeros::<u32>(12 * LEN)?.view(at![]).max()?, Some(0));
        assert_same(&gpu.zeros_ragged::<u32>(vec![1, LEN as u32])?.download()?[1], &zeros);

        let to = gpu.upload(&numbers(2, LEN))?;
        submit(&gpu, |encoder| copy.record(encoder, LEN, (&gpu.zeros::<u32>(LEN)?, &to)))?;
        assert_same(&to.download()?, &zeros);
        Ok(())
    })
}
