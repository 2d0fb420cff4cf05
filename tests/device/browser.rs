//! What only a browser does: errors that come late, a stricter compiler, a small stack, and a garbage collector.

use usm_core::{DeviceDeep, Error, Result, at, wgpu};

use crate::common::browser::live_bytes;
use crate::common::{assert_error, block_on, gpu, needs, own_gpu};

const MIB: usize = 1 << 20;
/// naga takes it, and the standard forbids it.
const REFUSED: &str = "// é
fn k(i: u32, v: Vec<f32>) {
    v[i] = bitcast<f32>(0x7f800000u);
}";

mod quickstart {
    include!(concat!(env!("OUT_DIR"), "/quickstart.rs"));

    #[test]
    fn it_runs() -> usm_core::Result<()> {
        main()
    }
}

#[test]
fn a_blocking_call_names_the_one_to_await_and_changes_nothing() -> Result<()> {
    let gpu = own_gpu();
    let rows: Vec<Vec<u32>> = (0..100_000).map(|n| vec![1; n % 3]).collect();
    let (mut device, mut host, mut shared) =
        (gpu.upload(&rows)?, vec![0u32], gpu.share(vec![0u32])?);
    let grow = gpu.kernel::<(Vec<Vec<u32>>,)>(
        "fn k(i: u32, v: Vec<Vec<u32>>) { v[1][0] = 9; push(v[0], 1); }",
        "k",
    )?;
    let set = gpu.kernel::<(Vec<u32>,)>("fn k(i: u32, v: Vec<u32>) { v[i] = 3; }", "k")?;
    block_on(async {
        assert_error(usm_core::Gpu::new(), &["`Gpu::new_async`"]);
        assert_error(device.download(), &["browser", "`download_async`"]);
        assert_error(device.view(at![[5]]).read(), &["`read_later`"]);
        assert_error(device.view(at![[5]]).sum(), &["`sum_async`"]);
        assert_error(device.view(at![[5]]).fill(2), &["`prepare_async`"]);
        assert_error(set.run(1, (device.view(at![[5]]),)), &["`prepare_async`"]);
        assert_error(set.run(1, (&mut host,)), &["`run_async`"]);
        assert_error(grow.run(1, (&mut device,)), &["`run_async`"]);
        assert_error(device.replace(at![[5]], &vec![]), &["`replace_async`"]);
        assert_error(gpu.zeros_ragged::<u32>(&host), &["`zeros_ragged_async`"]);
        assert_error(gpu.wait(), &["`wait_async`"]);
        set.run(1, (&mut shared,))?;
        assert_error(shared.host(), &["`host_async`"]);
        assert_eq!(shared.host_async().await?, &[3]);
        assert!(device.download_async().await? == rows && host == [0]);
        Ok(())
    })
}

#[test]
fn a_refused_kernel_is_an_error_at_its_line_and_harms_nothing() -> Result<()> {
    let gpu = own_gpu();
    let list = gpu.upload(&vec![1.0f32])?;
    block_on(async {
        let refused = gpu.kernel_async::<(Vec<f32>,)>(REFUSED, "k").await;
        assert!(matches!(refused, Err(Error::Compile { line: 3, column: 12, .. })), "{refused:?}");
        assert_eq!(list.download_async().await?, [1.0]);

        let source = "@compute @workgroup_size(4)
            fn k(@builtin(local_invocation_index) i: u32, v: Vec<Vec<f32>>) {
                if v[i].len > 1 {
                    workgroupBarrier();
                }
            }";
        assert_error(
            gpu.kernel_async::<(Vec<Vec<f32>>,)>(source, "k").await,
            &["line 4", "uniform", "line 3"],
        );
        assert_error(gpu.shader_async::<(Vec<Vec<f32>>,)>(source, 0).await, &["line 4", "uniform"]);

        // The blocking call cannot know, so the next read says it, and so does each run.
        let kernel = gpu.kernel::<(Vec<f32>,)>(REFUSED, "k")?;
        assert_error(list.download_async().await, &["line 3", "browser refuses"]);
        assert_error(kernel.run(1, (&list,)), &["line 3"]);
        assert_eq!(list.download_async().await?, [1.0]);
        Ok(())
    })
}

#[test]
fn a_refusal_for_the_arguments_of_a_twin_harms_nothing() -> Result<()> {
    let gpu = own_gpu();
    let source = "@compute @workgroup_size(2)
        fn k(@builtin(local_invocation_index) i: u32, steps: Vec<u32>, out: Vec<u32>) {
            for (var n = 0u; n < steps[0]; n++) { out[i] += 1; workgroupBarrier(); }
        }";
    let list = gpu.upload(&vec![3u32, 0, 0])?;
    block_on(async {
        let kernel = gpu.kernel_async::<(Vec<u32>, Vec<u32>)>(source, "k").await?;
        let (steps, out) = (list.view(at![[..1]]), list.view(at![[1..]]));
        assert_error(kernel.dispatch_async([1; 3], (&steps, &out)).await, &["line 3", "uniform"]);
        kernel.dispatch_async([1; 3], (&vec![2], &out)).await?;
        assert_eq!(list.download_async().await?, [3, 2, 2]);
        Ok(())
    })
}

#[test]
fn no_read_succeeds_once_a_refused_kernel_has_taken_a_batch_with_it() -> Result<()> {
    let gpu = own_gpu();
    let (list, other) = (gpu.zeros::<f32>(1)?, gpu.upload(&vec![7u32; 1])?);
    other.download()?;
    block_on(async {
        other.view(at![]).fill(8)?;
        gpu.kernel::<(Vec<f32>,)>(REFUSED, "k")?.run(1, (&list,))?;
        assert_error(list.download_async().await, &["line 3"]);
        assert_error(other.download_async().await, &["line 3"]);
        Ok(())
    })
}

#[test]
fn memory_that_the_browser_does_not_have_is_an_error() -> Result<()> {
    let gpu = own_gpu();
    let other = gpu.upload(&vec![7u32])?;
    block_on(async {
        let huge = gpu.zeros::<u32>(768 * MIB)?;
        huge.view(at![]).fill(5)?;
        let last = huge.view(at![[768 * MIB - 1]]).read_later()?.await;
        assert!(matches!(last, Ok(5) | Err(Error::OutOfMemory { .. })), "{last:?}");
        let other = other.download_async().await;
        assert!(matches!(other.as_deref(), Ok([7]) | Err(Error::OutOfMemory { .. })), "{other:?}");
        Ok(())
    })
}

#[test]
fn a_lost_device_is_reported_as_lost() -> Result<()> {
    let gpu = usm_core::Gpu::new()?;
    let list = gpu.upload(&vec![7u32])?;
    let pending = list.view(at![]).read_later()?;
    gpu.device().destroy();
    assert_error(pending.wait(), &["lost"]);
    assert_error(list.download(), &["lost"]);
    assert_error(gpu.wait(), &["lost"]);
    Ok(())
}

#[test]
fn subgroup_operations_run() -> Result<()> {
    if !needs(gpu().device().features().contains(wgpu::Features::SUBGROUP), "subgroups") {
        return Ok(());
    }
    let source = "enable subgroups;
        fn k(i: u32, v: Vec<u32>) { v[i] = subgroupAdd(v[i]) / subgroupAdd(1u); }";
    let mut list = vec![6u32; 64];
    gpu().kernel::<(Vec<u32>,)>(source, "k")?.run(64, (&mut list,))?;
    assert_eq!(list, [6; 64]);
    Ok(())
}

#[test]
fn dropped_boxes_and_trim_give_memory_back_at_once() -> Result<()> {
    let gpu = own_gpu();
    let (start, kept) = (live_bytes(), gpu.upload(&vec![1u32; MIB])?);
    let grown = || (live_bytes() - start) as usize / MIB;
    gpu.wait()?;
    assert!(grown() >= 8, "there is staging memory to give back");
    drop(gpu.zeros::<u32>(16 * MIB)?);
    gpu.trim();
    assert_eq!(grown(), 4);

    let list = gpu.zeros::<u32>(16 * MIB)?;
    gpu.flush()?;
    drop(list);
    assert_eq!(grown(), 4);
    for n in 0..20 {
        let list = gpu.zeros::<u32>(4 * MIB)?;
        list.view(at![[..MIB]]).fill(n)?;
        kept.view(at![]).copy_from(&list.view(at![[..MIB]]))?;
        assert!(grown() < 4 + 2 * 16, "{} MiB", grown());
    }
    assert_eq!(kept.view(at![[5]]).read()?, 19);
    assert!(grown() < 4 + 16, "the batches keep some small buffers, but no box: {} MiB", grown());
    Ok(())
}

#[test]
fn data_that_is_too_deep_for_the_stack_is_an_error() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Link {
        next: Option<Box<Link>>,
        value: u32,
    }

    impl Drop for Link {
        fn drop(&mut self) {
            while let Some(mut next) = self.next.take() {
                self.next = next.next.take();
            }
        }
    }

    let chain = |len| {
        (1..len).fold(Link { next: None, value: 0 }, |next, value| Link {
            next: Some(next.into()),
            value,
        })
    };
    let mut read = gpu().upload(&chain(500))?.download()?;
    assert_eq!(std::iter::successors(Some(&read), |link| link.next.as_deref()).count(), 500);
    let deep = gpu().upload(&chain(10_000))?;
    assert_error(deep.download(), &["500 lists and pointers deep"]);
    assert_error(deep.download_into(&mut read), &["500 lists and pointers deep"]);
    assert_eq!(deep.view(at![value]).read()?, 9_999);
    Ok(())
}
