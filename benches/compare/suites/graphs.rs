//! The `graph` example's search and PageRank: on a grid, which has many small levels, and on a skewed graph.

use anyhow::Result;
use usm_core::bytemuck;

use super::{Bench, WITH_A_TENTH};
use crate::contenders::cuda::{self, Cuda};
use crate::examples::graph::cpu::{check_page_rank, check_search};
use crate::examples::graph::device::Algorithms;
use crate::examples::graph::edges::Edges;
use crate::race::Contender;
use crate::report::grouped;

pub const WORKS: &[&str] = &["search", "page-rank"];
const ITERATIONS: usize = 50;

/// A square grid of 1000 x 1000 at the full size.
pub fn grid(bench: &Bench) -> Result<()> {
    run(bench, 1_000_000, |nodes| {
        let side = nodes.isqrt() as u64;
        let steps = |n: u64| {
            [
                [n, n + u64::from(n % side + 1 < side)],
                [n, n + side * u64::from(n / side + 1 < side)],
            ]
        };
        Edges::new(Vec::new(), &(0..side * side).flat_map(steps).collect::<Vec<_>>(), false)
    })
}

/// R-MAT of scale 20 at the full size, with 16 edges for each id.
pub fn skewed(bench: &Bench) -> Result<()> {
    run(bench, 1 << 20, |ids| {
        let scale = ids.next_power_of_two().ilog2();
        Edges::skewed(scale, (16 * ids).div_ceil(1 << scale))
    })
}

/// The offsets of the lists, and their elements.
fn sparse_rows(lists: Vec<Vec<u32>>) -> [Vec<u32>; 2] {
    let ends = lists.iter().scan(0, |end, list| {
        *end += list.len() as u32;
        Some(*end)
    });
    [[0].into_iter().chain(ends).collect(), lists.concat()]
}

fn run(bench: &Bench, full: usize, generate: impl Fn(usize) -> Result<Edges>) -> Result<()> {
    let (gpu, on) = (&bench.gpu, &Algorithms::new(&bench.gpu)?);
    let mut graphs = Vec::new();
    for (name, share) in WITH_A_TENTH {
        let edges = generate(bench.scaled(full) / share)?;
        graphs.push((name, on.build(&edges)?, edges.busiest(), edges));
    }
    let (_, _, source, edges) = &graphs[0];
    let cuda = &Cuda::of(&bench.options.scratch, cuda::GRAPHS, || {
        let directions = [[0, 1], [1, 0]]
            .map(|ends| edges.lists(edges.arcs.iter().map(|arc| ends.map(|end| arc[end]))));
        directions
            .into_iter()
            .flat_map(sparse_rows)
            .chain([vec![*source, ITERATIONS as u32]])
            .collect()
    });
    let about = format!(
        "{} nodes and {} directed edges",
        grouped(edges.ids.len()),
        grouped(edges.arcs.len())
    );

    bench.kernel_case("search", &about, 0, |race| {
        for (name, graph, source, edges) in &graphs {
            race.enter(name, || {
                let search = || {
                    Ok(on.search(graph, *source).and_then(|depths| gpu.wait().map(|()| depths))?)
                };
                Ok(Contender::making(search, |depths| {
                    check_search(edges, *source, &depths.read()?)
                }))
            });
        }
        for (name, job) in [
            ("CUDA, a warp per node", "search-by-node"),
            ("CUDA, a thread per edge", "search-by-edge"),
        ] {
            race.enter(name, || cuda.job(job, |depths| check_search(edges, *source, depths)));
        }
    });
    bench.kernel_case("page-rank", &format!("{ITERATIONS} iterations on {about}"), 0, |race| {
        for (name, graph, _, edges) in &graphs {
            race.enter(name, || {
                let iterate = || {
                    Ok(on
                        .page_rank(graph, ITERATIONS)
                        .and_then(|ranks| gpu.wait().map(|()| ranks))?)
                };
                Ok(Contender::making(iterate, |ranks| {
                    check_page_rank(edges, ITERATIONS, &ranks.read()?)
                }))
            });
        }
        for algorithm in [1, 2] {
            race.enter(&format!("CUDA, cuSPARSE's algorithm {algorithm}"), || {
                let check =
                    |ranks: &[u32]| check_page_rank(edges, ITERATIONS, bytemuck::cast_slice(ranks));
                cuda.job(&format!("page-rank {algorithm}"), check)
            });
        }
    });
    Ok(())
}
