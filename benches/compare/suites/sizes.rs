//! The main graph at sizes from 1 KiB to 12 GiB: how time grows, and the host memory that it takes.

use std::fs;
use std::mem::ManuallyDrop;

use anyhow::{Context, Result, ensure};
use usm_core::__private::allocated_bytes;
use usm_core::{Gpu, at};

use super::{Bench, kernels};
use crate::contenders::{expert, plain, usm};
use crate::race::{Contender, Race, Unavailable};
use crate::report::{Outcome, proc_field};
use crate::shapes::Subject;
use crate::shapes::graph::{Graph, NODE_BYTES};

/// The suite of each size.
pub const SIZES: [(&str, usize); 9] = [
    ("size/1KiB", 1 << 10),
    ("size/4KiB", 4 << 10),
    ("size/40KiB", 40 << 10),
    ("size/400KiB", 400 << 10),
    ("size/4MiB", 4 << 20),
    ("size/40MiB", 40 << 20),
    ("size/400MiB", 400 << 20),
    ("size/4GiB", 4 << 30),
    ("size/12GiB", 12 << 30),
];

/// Memory comes first, while the process is new.
pub const WORKS: &[&str] = &["memory", "upload", "download", "list-sum"];

/// Past this, hand-written code would have to split its buffers.
const MOST_BY_HAND: u64 = 1 << 30;

/// The size that a suite stands for, if it is one of these.
pub fn bytes(suite: &str) -> Option<usize> {
    SIZES.iter().find(|(name, _)| *name == suite).map(|&(_, bytes)| bytes)
}

/// The cases of one size.
pub fn run(bench: &Bench) -> Result<()> {
    let Bench { gpu, raw, stock, .. } = bench;
    let nodes = bytes(bench.suite).context("no such size")?.div_ceil(NODE_BYTES);
    // The process is about to end, and freeing each list of the largest graph takes seconds.
    let graph = &*ManuallyDrop::new(Graph::even(nodes));
    bench.case("memory", &format!("Beyond a value of {}", graph.about), graph.bytes, |race| {
        memory(race, gpu, graph);
    });
    bench.case("upload", &graph.about, graph.bytes, |race| {
        race.enter("usm", || usm::upload(gpu, graph));
        if graph.bytes <= MOST_BY_HAND {
            for slices in expert::SLICES {
                race.enter(&expert::name(slices), || expert::upload(raw, graph, slices));
            }
            race.enter("plain by hand", || plain::upload(stock, graph));
        }
    });
    bench.case("download", &graph.about, graph.bytes, |race| {
        race.enter("usm", || usm::download(gpu, graph));
        if graph.bytes <= MOST_BY_HAND {
            for slices in expert::SLICES {
                race.enter(&expert::name(slices), || expert::download(raw, graph, slices));
            }
        }
    });
    bench.kernel_case("list-sum", &graph.about, graph.bytes, |race| {
        race.enter("usm", || list_sum(gpu, graph));
    });
    Ok(())
}

/// The kernel changes every node, and the whole graph comes back to be checked.
fn list_sum<'a>(gpu: &'a Gpu, graph: &'a Subject<Graph>) -> Result<Contender<'a>> {
    let count = graph.get().len();
    let kernel = gpu.kernel::<(Graph,)>(kernels::WITH_PATHS, "list_sum")?;
    Ok(usm::kernel(
        gpu,
        usm::send(gpu, &*graph.get())?,
        move |device| kernel.run(count, (&*device,)),
        |device| device.view(at![nodes[..].total]).fill(-1),
        |device| {
            graph.check_download(|value| {
                device.download_into(value)?;
                let wrong = value.undo_list_sum();
                ensure!(wrong == 0, "{wrong} totals are wrong");
                Ok(())
            })
        },
    ))
}

/// Sends the graph twice and fetches it, then records what the process has gained.
fn memory(race: &mut Race<'_>, gpu: &Gpu, graph: &Subject<Graph>) {
    let mut before = None;
    race.record("usm, peak resident", || {
        let start = resident("VmRSS")?;
        let (peak, device) = peak_resident(|| {
            let mut device = usm::send(gpu, &*graph.get())?;
            device.upload(&graph.get())?;
            graph.check_download(|value| Ok(device.download_into(value)?)).map(|()| device)
        })?;
        let on_device = device_bytes_on_host(gpu, device.size_in_bytes());
        before = Some((start + on_device, device));
        Ok(Outcome::Bytes(peak.saturating_sub(on_device)))
    });
    let Some((start, device)) = before else { return };
    let in_wgpu = || {
        let bytes = allocated_bytes(gpu);
        let bytes = bytes.ok_or_else(|| Unavailable("wgpu has no allocator report".to_owned()))?;
        Ok(Outcome::Bytes(bytes.saturating_sub(device.size_in_bytes())))
    };
    race.record("usm, buffers beside the box", in_wgpu);
    race.record("usm, resident after trim", || {
        gpu.trim();
        gpu.wait()?;
        Ok(Outcome::Bytes(resident("VmRSS")?.saturating_sub(start)))
    });
    race.record("usm, buffers after trim", in_wgpu);
}

/// The most resident memory that `work` adds, and its result.
pub fn peak_resident<R>(work: impl FnOnce() -> Result<R>) -> Result<(u64, R)> {
    let start = resident("VmRSS")?;
    // This resets the peak. Where it fails, the figure can only be too high.
    let _ = fs::write("/proc/self/clear_refs", "5");
    let result = work()?;
    Ok((resident("VmHWM")?.saturating_sub(start), result))
}

/// A software adapter's device memory is the process's own.
pub fn device_bytes_on_host(gpu: &Gpu, bytes: u64) -> u64 {
    if gpu.capabilities().adapter.device_type == usm_core::wgpu::DeviceType::Cpu {
        bytes
    } else {
        0
    }
}

/// A figure of the process's resident memory, in bytes.
fn resident(key: &str) -> Result<u64> {
    let figure = proc_field("/proc/self/status", key);
    let figure = figure.ok_or_else(|| Unavailable(format!("needs {key} in /proc/self/status")))?;
    Ok(1024 * figure.trim_end_matches(" kB").parse::<u64>()?)
}
