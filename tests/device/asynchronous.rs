//! The `_async` twins and `prepare_async`: under pollster and tokio, and on a browser's event loop.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Mutex;
use std::task::Poll;

use usm_core::{
    DeviceBox, DeviceDeep, Error, Gpu, Kernel, Reduce, Result, Shared, Source, at, wgpu,
};

use crate::common::{assert_error, block_on, needs, own_gpu};

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
struct Node {
    pos: Vec<u32>,
    total: u32,
}

/// More than the host keeps the lengths of, so every path into a node must ask the device.
const NODES: usize = 20_000;

fn nodes(count: usize) -> Vec<Node> {
    (0..count as u32).map(|n| Node { pos: (0..n % 4).rev().collect(), total: n }).collect()
}

const SOURCE: &str = "
fn add(i: u32, v: Vec<u32>, by: u32) { v[i] += by; }
fn double(i: vec2u, rows: Vec<Vec<u32>>) -> u32 { rows[i.y][i.x] *= 2; return rows[i.y][i.x]; }
fn take(i: u32, v: Vec<u32>) -> u32 { return v[i]; }
fn measure(node: Node, nodes: Vec<Node>) { node.total = node.pos.len; }
@compute @workgroup_size(2) fn mark(@builtin(local_invocation_index) i: u32, v: Vec<u32>) { v[i] = 7; }
fn grow(i: u32, nodes: Vec<Node>, host: Vec<u32>, counts: Vec<u32>) {
    for (var k = 0u; k < 40; k++) { push(nodes[i].pos, k); }
    nodes[i].total += 1;
    push(host, i);
    counts[i] += 1;
}
fn both(i: u32, one: Vec<u32>, other: Vec<u32>, counts: Vec<u32>) { one[i] += 1; other[i] += 2; counts[i] += 1; }
fn spin(i: u32, v: Vec<u32>) { for (var k = 0u; k < 20000; k++) { v[i] = v[i] * 3 + k; } }
";

async fn reads_and_changes(gpu: Gpu) -> Result<()> {
    let profiler = gpu.profile();
    let mut model = nodes(NODES);
    let mut device = gpu.upload(&model)?;
    device.replace_async(at![[9_001].pos], &vec![5, 9, 4, 1]).await?;
    device.extend_async(at![[9_002].pos], &[8]).await?;
    device.clear_async(at![[9_003].pos]).await?;
    device.view(at![[9_002].pos]).copy_from_async(&device.view(at![[9_001].pos[1..]])).await?;
    device.sort_rows_async(at![[..].pos], at![]).await?;
    device.sort_async(at![[9_001].pos], at![]).await?;
    for (n, pos) in (9_001..).zip([vec![1, 4, 5, 9], vec![1, 4, 9], vec![]]) {
        model[n].pos = pos;
    }
    model.iter_mut().for_each(|node| node.pos.sort());
    assert!(device.download_async().await? == model);

    let (mut stale, mut part, row) = (nodes(3), Vec::new(), device.view(at![[9_001].pos]));
    device.download_into_async(&mut stale).await?;
    row.read_into_async(&mut part).await?;
    assert!(stale == model && part == [1, 4, 5, 9]);
    let extremes = (row.min_async().await?, row.max_async().await?);
    assert_eq!((row.sum_async().await?, extremes), (19, (Some(1), Some(9))));
    let zeros = gpu.zeros_ragged_async::<u8>(device.view(at![[9_002].pos])).await?;
    assert_eq!(zeros.download_async().await?, [vec![0], vec![0; 4], vec![0; 9]]);

    // A lock is taken only after the waits, or this future could not move between threads.
    let mut locks = gpu.upload(&vec![Mutex::new(vec![1u32])])?;
    locks.extend_async(at![], &[Mutex::new(vec![2, 3])]).await?;
    assert_eq!(locks.view(at![[1]]).read_later()?.await?, [2, 3]);
    assert!(profiler.finish_async().await?.waits > 0);
    Ok(())
}

async fn kernels(gpu: Gpu) -> Result<()> {
    let source = Source::new("twins.wgsl", SOURCE);
    let add = gpu.kernel_async::<(Vec<u32>, u32)>(SOURCE, "add").await?;
    let double = source.kernel_async::<(Vec<Vec<u32>>,)>(&gpu, "double").await?;
    let (device, out) = (gpu.upload(&nodes(NODES))?, gpu.zeros::<u32>(2)?);
    add.run_async(&device.view(at![[7_003].pos[0]]), (device.view(at![[8_003].pos]), 10)).await?;
    let rows = device.view(at![[8_002..8_004].pos]);
    double.run_ragged_async(&rows, (&rows,)).await?;
    double.reduce_ragged_async(&rows, (&rows,), Reduce::Sum, &out.view(at![])).await?;
    assert_eq!(out.download_async().await?, [4, 92]);
    let take = gpu.kernel_async::<(Vec<u32>,)>(SOURCE, "take").await?;
    take.reduce_async(3, (device.view(at![[9_003].pos]),), Reduce::Max, &out.view(at![[0]]))
        .await?;
    assert_eq!(out.download_async().await?, [2, 92]);
    gpu.kernel_async::<(Vec<Node>,)>(SOURCE, "measure").await?.run_each_async((&device,)).await?;
    assert_eq!(device.view(at![[..].total]).sum_async().await?, NODES as u64 / 4 * 6);

    let mut host = vec![1, 2, 3];
    gpu.kernel_async::<(Vec<u32>,)>(SOURCE, "mark")
        .await?
        .dispatch_async([1; 3], (&mut host,))
        .await?;
    let mut shared = gpu.share(host)?;
    add.run_async(3, (&mut shared, 1)).await?;
    assert_eq!(shared.host_async().await?, &[8, 8, 4]);
    shared.host_mut_async().await?.push(0);
    add.run_async(4, (&mut shared, 1)).await?;
    assert_eq!(shared.into_inner_async().await?, [9, 9, 5, 1]);

    gpu.shader_async::<(Vec<u32>,)>(SOURCE, 0).await?.bind_group((&out,))?;
    add.run_async(3, (&out, 0)).await?;
    assert!(matches!(gpu.wait_async().await, Err(Error::Fault { index: 2, .. })));
    gpu.wait_async().await
}

#[test]
fn every_twin_does_what_its_call_does() -> Result<()> {
    block_on(reads_and_changes(own_gpu().0))?;
    block_on(kernels(own_gpu().0))
}

#[test]
fn a_prepared_view_does_not_wait_and_has_fetched_only_its_own_shape() -> Result<()> {
    let gpu = own_gpu();
    let (device, add) =
        (gpu.upload(&nodes(100_000))?, gpu.kernel::<(Vec<u32>, u32)>(SOURCE, "add")?);
    block_on(async {
        device.view(at![[7].pos]).prepare_async().await?;
        device.view(at![[8..11].pos]).prepare_async().await?;
        assert!(gpu.stats().bytes_downloaded < 1024, "{:?}", gpu.stats());

        let profiler = gpu.profile();
        let (row, rows) = (device.view(at![[7].pos]), device.view(at![[8..11].pos]));
        assert_eq!((row.len()?, rows.len()?), (3, 3));
        row.fill(5)?;
        add.run(2, (&row, 1))?;
        rows.write(&[vec![], vec![3], vec![4, 5]])?;
        rows.fill(9)?;
        assert_eq!(profiler.finish_async().await?.waits, 0);
        let read = device.view(at![[7..11].pos]).read_later()?.await?;
        assert_eq!(read, [vec![6, 6, 5], vec![], vec![9], vec![9, 9]]);
        Ok(())
    })
}

/// Drives `call`, but drops it as it becomes pending for time number `limit`, from 0. `None` if it did that.
async fn drop_at<T>(limit: usize, call: impl Future<Output = T>) -> Option<T> {
    let (mut call, mut waits) = (pin!(call), 0..limit);
    poll_fn(|task| match call.as_mut().poll(task) {
        Poll::Pending if waits.next().is_some() => Poll::Pending,
        Poll::Pending => Poll::Ready(None),
        Poll::Ready(output) => Poll::Ready(Some(output)),
    })
    .await
}

/// All that the calls of a trial may change.
struct World {
    nodes: DeviceBox<Vec<Node>>,
    counts: Shared<Vec<u32>>,
    one: Vec<u32>,
    other: Vec<u32>,
}

impl World {
    fn new(gpu: &Gpu) -> Result<Self> {
        let (nodes, counts) = (gpu.upload(&nodes(NODES))?, gpu.share(vec![0; 3000])?);
        Ok(Self { nodes, counts, one: vec![1; 3000], other: vec![2; 3000] })
    }

    async fn state(mut self) -> Result<(Vec<Node>, [Vec<u32>; 3])> {
        let counts = self.counts.device()?.download_async().await?;
        assert!(self.counts.host_async().await? == &counts);
        Ok((self.nodes.download_async().await?, [counts, self.one, self.other]))
    }
}

/// A wait is pending only if the device is still busy. So a trial in which none was is repeated, with more work
/// queued before it.
const LOADS: [u32; 6] = [1, 4, 16, 64, 256, 1024];

/// Mesa's software OpenGL finishes work as it is submitted.
fn can_be_pending(gpu: &Gpu) -> bool {
    let adapter = gpu.capabilities().adapter;
    let is_serial =
        (adapter.backend, adapter.device_type) == (wgpu::Backend::Gl, wgpu::DeviceType::Cpu);
    needs(!is_serial, "a device that works while the host goes on")
}

fn keep_busy(gpu: &Gpu, spin: &Kernel<(Vec<u32>,)>, load: u32) -> Result<()> {
    let list = gpu.zeros::<u32>(256)?;
    (0..load).try_for_each(|_| spin.run(256, (&list,)))
}

async fn assert_all_or_nothing(
    gpu: &Gpu,
    call: impl AsyncFn(&mut World) -> Result<()>,
) -> Result<()> {
    let spin = gpu.kernel_async(SOURCE, "spin").await?;
    let (before, mut changed) = (World::new(gpu)?.state().await?, World::new(gpu)?);
    call(&mut changed).await?;
    let after = changed.state().await?;
    assert!(before != after);
    for load in LOADS {
        for limit in 0.. {
            let mut world = World::new(gpu)?;
            keep_busy(gpu, &spin, load)?;
            let ended = drop_at(limit, call(&mut world)).await.transpose()?;
            let state = world.state().await?;
            assert!(state == after || state == before && ended.is_none(), "dropped at {limit}");
            match ended {
                Some(()) if limit > 0 => return Ok(()),
                Some(()) => break,
                None => {}
            }
        }
    }
    panic!("it never waited")
}

async fn dropped_calls(gpu: Gpu) -> Result<()> {
    if !can_be_pending(&gpu) {
        return Ok(());
    }
    let both = gpu.kernel_async::<(Vec<u32>, Vec<u32>, Vec<u32>)>(SOURCE, "both").await?;
    let grow = gpu.kernel_async::<(Vec<Node>, Vec<u32>, Vec<u32>)>(SOURCE, "grow").await?;
    assert_all_or_nothing(&gpu, async |it| {
        both.run_async(3000, (&mut it.one, &mut it.other, &mut it.counts)).await
    })
    .await?;
    assert_all_or_nothing(&gpu, async |it| {
        grow.run_async(3000, (&mut it.nodes, &mut it.one, &mut it.counts)).await
    })
    .await?;
    assert_all_or_nothing(&gpu, async |it| {
        it.nodes.replace_async(at![[9_001]], &nodes(4)[3]).await
    })
    .await?;
    assert_all_or_nothing(&gpu, async |it| it.nodes.extend_async(at![[9_001].pos], &[1, 2]).await)
        .await?;
    assert_all_or_nothing(&gpu, async |it| it.nodes.sort_rows_async(at![[..].pos], at![]).await)
        .await?;
    assert_all_or_nothing(&gpu, async |it| {
        it.nodes.view(at![[9_003].pos]).read_into_async(&mut it.one).await
    })
    .await
}

#[test]
fn a_call_that_is_dropped_has_made_all_of_its_change_or_none() -> Result<()> {
    block_on(dropped_calls(own_gpu().0))
}

/// Repeats a `trial` after more and more work, until it says that its call had to wait.
fn until_it_waits(
    trial: impl AsyncFn(&Gpu, &dyn Fn() -> Result<()>) -> Result<bool>,
) -> Result<()> {
    let gpu = own_gpu();
    if !can_be_pending(&gpu) {
        return Ok(());
    }
    let spin = gpu.kernel(SOURCE, "spin")?;
    block_on(async {
        for load in LOADS {
            if trial(&gpu, &|| keep_busy(&gpu, &spin, load)).await? {
                return Ok(());
            }
        }
        panic!("it never waited")
    })
}

/// `both`, after a run on these forms of arguments. A browser's first one waits before it starts.
async fn warm_both(gpu: &Gpu) -> Result<Kernel<(Vec<u32>, Vec<u32>, Vec<u32>)>> {
    let both = gpu.kernel_async(SOURCE, "both").await?;
    let counts = gpu.upload(&vec![0u32; 4])?;
    both.run_async(1, (&mut vec![0; 3], &mut vec![0; 3], counts.view(at![[..2]]))).await?;
    Ok(both)
}

#[test]
fn a_dropped_run_loses_no_fault_and_says_if_its_stores_must_stand() -> Result<()> {
    for has_rival in [false, true] {
        until_it_waits(async |gpu, keep_busy| {
            let (both, counts) = (warm_both(gpu).await?, gpu.upload(&vec![10u32, 20, 30, 40])?);
            let (mut one, mut other) = (vec![0; 3], vec![0; 3]);
            keep_busy()?;
            let arguments = (&mut one, &mut other, counts.view(at![[..2]]));
            let mut run = Box::pin(both.run_async(3, arguments));
            if drop_at(0, &mut run).await.is_some() {
                return Ok(false);
            }
            if has_rival {
                // It stores what the run has, so no comparison of words could keep it.
                counts.view(at![[1..; 2]]).fill(21)?;
            }
            drop(run);
            if has_rival {
                assert_error(counts.download_async().await, &["dropped part way"]);
            }
            assert_error(counts.download_async().await, &["counts[i]"]);
            let expected = if has_rival { [11, 21, 30, 21] } else { [10, 20, 30, 40] };
            assert_eq!(counts.download_async().await?, expected);
            Ok(true)
        })?;
    }
    Ok(())
}

#[test]
fn a_waiting_run_hears_of_its_fault_though_another_call_did_first() -> Result<()> {
    for by_read in [false, true] {
        until_it_waits(async |gpu, keep_busy| {
            let (both, counts) = (warm_both(gpu).await?, gpu.upload(&vec![0u32; 4])?);
            let (mut one, mut other) = (vec![0; 3], vec![0; 3]);
            keep_busy()?;
            let arguments = (&mut one, &mut other, counts.view(at![[..2]]));
            let mut run = Box::pin(both.run_async(3, arguments));
            if drop_at(0, &mut run).await.is_some() {
                return Ok(false);
            }
            let first = match by_read {
                true => counts.download_async().await.map(drop),
                false => gpu.wait_async().await,
            };
            assert_error(first, &["counts[i]"]);
            assert_error(run.await, &["counts[i]"]);
            assert_eq!(one, [0; 3]);
            counts.download_async().await.map(|_| true)
        })?;
    }
    Ok(())
}

#[test]
fn a_write_sees_the_variants_that_a_dropped_run_has_given_back() -> Result<()> {
    until_it_waits(async |gpu, keep_busy| {
        let source =
            "fn k(i: u32, v: Vec<Option<u32>>, host: Vec<u32>) { v[i] = None; host[i] = 1; }";
        let clear = gpu.kernel_async::<(Vec<Option<u32>>, Vec<u32>)>(source, "k").await?;
        let (list, mut host) = (gpu.upload(&vec![Some(1u32)])?, vec![0]);
        clear.run_async(1, (&list.try_clone()?, &mut host)).await?;
        keep_busy()?;
        let mut run = Box::pin(clear.run_async(1, (&list, &mut host)));
        if drop_at(0, &mut run).await.is_some() {
            return Ok(false);
        }
        list.view(at![]).prepare_async().await?;
        drop(run);
        list.view(at![]).prepare_async().await?;
        list.view(at![]).write(&[Some(2)])?;
        assert_eq!(list.download_async().await?, [Some(2)]);
        Ok(true)
    })
}

#[cfg(not(target_arch = "wasm32"))]
mod threads {
    use std::task::{Context, Waker};

    use super::*;

    #[test]
    fn tokio_runs_the_twins_on_any_thread_and_may_drop_them() -> Result<()> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(3).build().unwrap();
        let gpu = own_gpu().0;
        let tasks = [
            runtime.spawn(reads_and_changes(gpu.clone())),
            runtime.spawn(reads_and_changes(gpu.clone())),
        ];
        tasks.into_iter().try_for_each(|task| runtime.block_on(task).unwrap())?;
        runtime.block_on(runtime.spawn(kernels(gpu.clone()))).unwrap()?;
        runtime.block_on(dropped_calls(own_gpu().0))
    }

    #[test]
    fn a_task_that_has_moved_still_hears_of_its_fault() -> Result<()> {
        let gpu = own_gpu();
        let list = gpu.zeros::<u32>(1)?;
        gpu.kernel::<(Vec<u32>, u32)>(SOURCE, "add")?.run(2, (&list, 1))?;
        let wait_elsewhere = || {
            std::thread::scope(|scope| scope.spawn(|| block_on(gpu.wait_async())).join().unwrap())
        };
        assert_error(wait_elsewhere(), &["v[i]"]);
        wait_elsewhere()?;
        assert_error(list.download(), &["v[i]"]);
        Ok(())
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn pending_futures_share_one_thread() -> Result<()> {
        crate::common::process::alone(|| {
            let gpu = own_gpu();
            if !can_be_pending(&gpu) {
                return Ok(());
            }
            let (list, spin) = (gpu.upload(&vec![1u32, 2])?, gpu.kernel(SOURCE, "spin")?);
            let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
            keep_busy(&gpu, &spin, 1).and_then(|()| gpu.wait())?;
            let (before, mut reads) = (threads(), Vec::new());
            for _ in 0..40 {
                keep_busy(&gpu, &spin, 8)?;
                let mut read = Box::pin(list.download_async());
                if read.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
                    reads.push(read);
                }
                // One that has just ended may still be listed.
                assert!(threads() <= before + 2);
            }
            assert!(reads.len() > 2);
            reads.into_iter().try_for_each(|read| block_on(read).map(|it| assert_eq!(it, [1, 2])))
        })
    }
}
