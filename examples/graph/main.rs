//! Breadth-first search, PageRank, weak components and triangle counting, on nodes that own their
//! neighbour lists. `device.rs` and `kernels.wgsl` are the parts that use the library.

mod cpu;
mod device;
mod edge_list;
mod edges;
mod formats;
mod ids;
mod matrix_market;
#[path = "../common/table.rs"]
mod table;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use usm_core::{Gpu, Profile};

use device::{Algorithms, UNREACHED};
use edges::Edges;
use ids::IdSyntax;

const PAGE_RANK_ITERATIONS: usize = 50;

/// Runs four graph algorithms on the GPU and checks each against the CPU.
#[derive(Parser)]
struct Arguments {
    /// An edge list or a Matrix Market coordinate file [default: a generated, skewed graph]
    file: Option<PathBuf>,
    /// Take every id of an edge list as text, even one that looks like a number or a missing value
    #[arg(long, requires = "file")]
    text_ids: bool,
}

fn main() -> Result<()> {
    let Arguments { file, text_ids } = Arguments::parse();
    let syntax = if text_ids { IdSyntax::Text } else { IdSyntax::Inferred };
    let edges = match file {
        Some(file) => table::read(&file, |text| formats::parse(text, syntax))?,
        None => Edges::skewed(15, 8)?,
    };
    let gpu = Gpu::new()?;
    let adapter = gpu.capabilities().adapter;
    let kind = if edges.directed { "directed" } else { "undirected" };
    println!("adapter: {} ({})", adapter.name, adapter.backend);
    println!("graph: {} nodes, {} {kind} edges", edges.ids.len(), edges.count());

    let on = Algorithms::new(&gpu)?;
    warm_up(&on)?;
    let graph = on.build(&edges)?;
    println!("on the device: {} bytes", graph.size_in_bytes());
    println!("{:<10} {:>12} {:>6}", "", "in kernels", "waits");

    let source = edges.busiest();
    let (depths, profile) = profiled(&gpu, || on.search(&graph, source)?.read())?;
    cpu::check_search(&edges, source, &depths)?;
    let reached = || depths.iter().filter(|&&depth| depth != UNREACHED);
    let (count, deepest) = (reached().count(), reached().max().unwrap_or(&0));
    let id = edges.name(source as usize);
    report("BFS", &profile, &format!("{count} nodes within {deepest} steps of id {id}"));

    let (ranks, profile) = profiled(&gpu, || on.page_rank(&graph, PAGE_RANK_ITERATIONS)?.read())?;
    cpu::check_page_rank(&edges, PAGE_RANK_ITERATIONS, &ranks)?;
    let ranked = ranks.iter().enumerate().rev();
    let (top, rank) = ranked.max_by(|a, b| a.1.total_cmp(b.1)).context("no nodes")?;
    let id = edges.name(top);
    report("PageRank", &profile, &format!("top rank {rank:.6}, at id {id}"));

    let (components, profile) = profiled(&gpu, || on.components(&graph))?;
    cpu::check_components(&edges, &components)?;
    let leaders = components.leaders.iter().zip(0..);
    let count = leaders.filter(|&(&leader, node)| leader == node).count();
    let largest = components.largest;
    report("components", &profile, &format!("{count}, the largest of {largest} nodes"));

    let (triangles, profile) = profiled(&gpu, || on.triangles(&graph))?;
    cpu::check_triangles(&edges, triangles)?;
    report("triangles", &profile, &triangles.to_string());

    println!("every result agrees with the CPU");
    Ok(())
}

/// Runs every kernel on a small graph. A software driver compiles each in its first run, which a profile
/// would count as the kernel's time.
fn warm_up(on: &Algorithms) -> Result<()> {
    let graph = on.build(&Edges::skewed(10, 4)?)?;
    on.search(&graph, 0)?;
    on.page_rank(&graph, 1)?;
    on.components(&graph)?;
    on.triangles(&graph)?;
    Ok(())
}

fn profiled<T>(gpu: &Gpu, work: impl FnOnce() -> usm_core::Result<T>) -> Result<(T, Profile)> {
    let profiler = gpu.profile();
    Ok((work()?, profiler.finish()?))
}

fn report(step: &str, profile: &Profile, result: &str) {
    let time: Option<Duration> = profile.kernels.iter().map(|kernel| kernel.time).sum();
    let time = time.map_or("-".into(), |time| format!("{:.1} ms", time.as_secs_f64() * 1e3));
    println!("{step:<10} {time:>12} {:>6}   {result}", profile.waits);
}
