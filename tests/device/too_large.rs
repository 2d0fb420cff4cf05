//! Past what a device can bind, the error comes first and says what to do.

use usm_core::{Error, Result, at, wgpu};

use crate::application::{MIB, allocated, counts_memory, small_limits};
use crate::common::{Gpu, adapter, assert_error, gpu_with};
use crate::table::{assert_same, assert_works, copy, mix_in, numbers};

/// Asserts that `call` is refused with its figures and a remedy, and allocates nothing.
/// Returns what it needed and the limit.
#[track_caller]
fn refused<T>(gpu: &Gpu, call: impl FnOnce() -> Result<T>) -> (u64, u64) {
    gpu.wait().unwrap();
    counts_memory(gpu);
    let before = (allocated(gpu), gpu.stats().bytes_uploaded);
    let error = call().err().expect("an error");
    let Error::TooLarge { needed, limit, remedy, .. } = error else {
        panic!("another error: {error}");
    };
    assert!(needed > limit && !remedy.is_empty());
    assert_error::<()>(Err(error), &[&needed.to_string(), &limit.to_string(), remedy]);
    assert_eq!((allocated(gpu), gpu.stats().bytes_uploaded), before);
    (needed, limit)
}

#[test]
fn the_largest_value_works_and_a_larger_one_is_refused() -> Result<()> {
    let gpu = gpu_with(small_limits());
    let most = gpu.capabilities().max_value_bytes;
    assert!((4 * MIB..=8 * MIB).contains(&most));
    let len = most as usize / 4;
    let too_long = numbers(0, len + 1);
    let (needed, limit) = refused(&gpu, || gpu.upload(&too_long));
    assert!(limit == most && needed < most + 1024);
    refused(&gpu, || gpu.zeros::<u32>(len + 1));
    refused(&gpu, || gpu.share(too_long.clone())?.device().map(drop));
    assert!(matches!(gpu.zeros_ragged::<u32>(vec![len as u32, 1]), Err(Error::TooLarge { .. })));

    // The error tells how much the value's header adds to its list.
    let fits = len + 1 - (needed - most) as usize / 4;
    refused(&gpu, || gpu.zeros::<u32>(fits + 1));
    let list = gpu.upload(&numbers(0, fits))?;
    mix_in(&gpu)?.run(fits, (&list, 1))?;
    let expected: Vec<_> = (0..fits as u32).map(|k| k * 10 + 1).collect();
    assert_same(&list.download()?, &expected);
    assert_same(
        &list.view(at![[1..; 2]]).read()?,
        &expected.into_iter().skip(1).step_by(2).collect::<Vec<_>>(),
    );
    assert_eq!(list.view(at![]).max()?, Some(fits as u32 * 10 - 9));
    Ok(())
}

#[test]
fn a_box_that_would_grow_too_large_keeps_its_contents() -> Result<()> {
    let gpu = gpu_with(small_limits());
    let half = vec![5u32; gpu.capabilities().max_value_bytes as usize / 8];
    let value = vec![half.clone(), vec![1, 2]];
    let mut rows = gpu.upload(&value)?;
    refused(&gpu, || rows.upload(&vec![half.clone(); 2]));
    refused(&gpu, || rows.replace(at![[1]], &half));
    assert_same(&rows.download()?, &value);

    // The old row's memory does not count against the new one.
    let other = vec![6; half.len()];
    rows.replace(at![[0]], &other)?;
    assert_same(&rows.download()?, &[other, vec![1, 2]]);
    Ok(())
}

#[test]
fn arguments_that_together_need_too_many_bindings_are_refused() -> Result<()> {
    let len = 5 * MIB as usize / 4 - 1000;
    let run = |gpu: &Gpu| -> Result<_> {
        Ok((copy(gpu)?, gpu.upload(&numbers(1, len))?, gpu.zeros::<u32>(len)?))
    };
    let gpu = gpu_with(small_limits());
    let (copy, source, target) = run(&gpu)?;
    refused(&gpu, || copy.run(len, (&source, &target)));
    assert_eq!(target.view(at![]).max()?, Some(0));
    target.view(at![]).copy_from(&source.view(at![[..; -1]]))?;
    assert_eq!(target.view(at![[..2]]).read()?, [len as u32, len as u32 - 1]);
    assert_works(&gpu)?;

    let offered = adapter().limits();
    let roomy = gpu_with(wgpu::Limits {
        max_storage_buffers_per_shader_stage: offered.max_storage_buffers_per_shader_stage,
        ..small_limits()
    });
    let (copy, source, target) = run(&roomy)?;
    copy.run(len, (&source, &target))?;
    assert_same(&target.download()?, &numbers(1, len));
    Ok(())
}
