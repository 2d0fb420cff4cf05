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

use std::cmp::Reverse;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Parser;
use usm_core::Gpu;

use device::{Algorithms, Graph, UNREACHED};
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

    let (on, time) = timed(|| Algorithms::new(&gpu))?;
    report("kernels", time, "compiled");
    let host = Graph::new(&edges);
    let (graph, time) = timed(|| {
        let graph = gpu.upload(&host)?;
        gpu.wait().map(|()| graph)
    })?;
    report("upload", time, &format!("{} bytes", graph.size_in_bytes()));

    let source = busiest(&edges);
    let (depths, time) = timed(|| on.search(&graph, source))?;
    cpu::check_search(&edges, source, &depths)?;
    let reached = || depths.iter().filter(|&&depth| depth != UNREACHED);
    let (count, deepest) = (reached().count(), reached().max().unwrap_or(&0));
    let id = edges.name(source as usize);
    report("BFS", time, &format!("{count} nodes within {deepest} steps of id {id}"));

    let (ranks, time) = timed(|| on.page_rank(&graph, PAGE_RANK_ITERATIONS))?;
    cpu::check_page_rank(&edges, PAGE_RANK_ITERATIONS, &ranks)?;
    let ranked = ranks.iter().enumerate().rev();
    let (top, rank) = ranked.max_by(|a, b| a.1.total_cmp(b.1)).context("no nodes")?;
    let id = edges.name(top);
    report("PageRank", time, &format!("top rank {rank:.6}, at id {id}"));

    let (components, time) = timed(|| on.components(&graph))?;
    cpu::check_components(&edges, &components)?;
    let leaders = components.leaders.iter().zip(0..);
    let count = leaders.filter(|&(&leader, node)| leader == node).count();
    let largest = components.largest;
    report("components", time, &format!("{count}, the largest of {largest} nodes"));

    let (triangles, time) = timed(|| on.triangles(&graph))?;
    cpu::check_triangles(&edges, triangles)?;
    report("triangles", time, &triangles.to_string());

    println!("every result agrees with the CPU");
    Ok(())
}

/// The first of the nodes with the most outgoing edges.
fn busiest(edges: &Edges) -> u32 {
    let by_node = edges.arcs.chunk_by(|a, b| a[0] == b[0]);
    by_node.min_by_key(|arcs| Reverse(arcs.len())).map_or(0, |arcs| arcs[0][0])
}

fn timed<T>(work: impl FnOnce() -> usm_core::Result<T>) -> Result<(T, Duration)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed()))
}

fn report(step: &str, time: Duration, result: &str) {
    println!("{step:<10} {:>9.1} ms   {result}", time.as_secs_f64() * 1e3);
}
