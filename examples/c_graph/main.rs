//! A graph that C built with `malloc` is changed by a kernel, and C reads the result in place.
#![allow(unsafe_code, reason = "the graph belongs to a C library")]

use std::ffi::c_int;

use anyhow::{Result, ensure};
use usm_core::{DeviceDeep, Gpu};

// The structs of graph.c. Each `unsafe(..)` holds because `graph_new` gives every array an
// allocation of its own, of the stated count, and frees nothing before `graph_free`.

#[derive(DeviceDeep)]
#[repr(C)]
struct Graph {
    #[deep(unsafe(len = n_nodes))]
    nodes: *mut Node,
    n_nodes: c_int,
}

#[derive(DeviceDeep)]
#[repr(C)]
struct Node {
    #[deep(unsafe(len = n_pos))]
    pos: *mut c_int,
    n_pos: c_int,
    total: c_int,
    #[deep(unsafe(nullable))]
    team: *mut Team,
}

#[derive(DeviceDeep)]
#[repr(C)]
struct Team {
    #[deep(atomic)]
    total: c_int,
}

#[link(name = "c_graph", kind = "static")]
unsafe extern "C" {
    safe fn graph_new() -> *mut Graph;
    fn graph_report(graph: *const Graph, factor: c_int) -> c_int;
    fn graph_free(graph: *mut Graph);
}

const FACTOR: c_int = 3;

const SOURCE: &str = "
fn scale(i: u32, graph: Graph, factor: i32) {
    let node = graph.nodes[i];
    var total = 0;
    for (var k = 0u; k < node.pos.len; k++) {
        node.pos[k] *= factor;
        total += node.pos[k];
    }
    node.total = total;
    if node.team.is_some { atomicAdd(&node.team.value.total, total); }
}";

fn scale(graph: &mut Graph) -> Result<()> {
    let gpu = Gpu::new()?;
    let device = gpu.upload(&*graph)?;
    let scale = gpu.kernel::<(Graph, i32)>(SOURCE, "scale")?;
    scale.run(usize::try_from(graph.n_nodes)?, (&device, FACTOR))?;
    Ok(device.download_into(graph)?)
}

fn main() -> Result<()> {
    let graph = graph_new();
    // SAFETY: `graph_new` returns a valid graph to which nothing else refers.
    let scaled = scale(unsafe { &mut *graph });
    // SAFETY: the graph is alive, and the borrow above has ended.
    let wrong = scaled.map(|()| unsafe { graph_report(graph, FACTOR) });
    // SAFETY: the graph came from `graph_new` and is not used again.
    unsafe { graph_free(graph) };

    let wrong = wrong?;
    ensure!(wrong == 0, "C found {wrong} wrong numbers in its graph");
    println!("C finds every position scaled by {FACTOR} and every total right");
    Ok(())
}

#[test]
fn the_kernel_checks_with_no_warning() -> usm_core::Result<()> {
    let source = usm_core::Source::new("scale", SOURCE);
    assert_eq!(source.check::<(Graph, i32)>("scale")?, []);
    Ok(())
}
