//! Kernels with one thread for each node of the main graph.

pub mod csr;
mod spellings;

use std::cell::OnceCell;

use anyhow::{Result, anyhow};
use usm_core::__private::{Optimisations, without};
use usm_core::{Gpu, at};

use super::Bench;
use crate::contenders::cuda::{Cuda, Launch};
use crate::contenders::{same, usm};
use crate::race::Contender;
use crate::shapes::graph::Graph;
use csr::{Csr, Shader};

/// The kernels as usm's users write them.
pub const WITH_PATHS: &str = include_str!("paths.wgsl");

/// The list sum, the neighbour sum and one field.
pub fn run(bench: &Bench) -> Result<()> {
    let subject = Graph::even(bench.nodes());
    let graph = &*subject.get();
    let (csr, cuda) =
        (Csr::new(bench.raw.clone(), graph)?, Cuda::new(&bench.options.scratch, &subject));
    let kernels = [
        ("list_sum", graph.totals(|node| node.sum(|value| value))),
        ("neighbour_sum", graph.neighbour_sums(!0)),
        ("one_field", graph.totals(|node| node.weight + 1)),
    ];
    let lists: usize = graph.iter().map(|node| size_of_val(&node.pos[..])).sum();
    let parts = lists.div_ceil(bench.raw.device.limits().max_storage_buffer_binding_size as usize);
    let stock = OnceCell::new();
    let no_hoisting = &without(&bench.gpu, Optimisations::HOISTING);
    for (entry, expected) in &kernels {
        bench.kernel_case(&entry.replace('_', "-"), &subject.about, 0, |race| {
            race.enter("usm", || with_paths(&bench.gpu, graph, entry, expected));
            if *entry != "one_field" {
                race.enter("usm, no hoisting", || with_paths(no_hoisting, graph, entry, expected));
            }
            for workgroup in [128, 256] {
                let shader = Shader { workgroup, ..Shader::of(entry) };
                race.enter(&format!("WGSL, workgroups of {workgroup}"), || {
                    csr.kernel(&shader, expected)
                });
            }
            race.enter("WGSL, wgpu's defaults", || {
                let csr = stock.get_or_init(|| Csr::new(bench.stock.clone(), graph));
                csr.as_ref()
                    .map_err(|error| anyhow!("{error:#}"))?
                    .kernel(&Shader::of(entry), expected)
            });
            if *entry == "list_sum" && parts > 1 {
                race.enter(&format!("WGSL, in {parts} parts"), || {
                    csr::list_sum_in_parts(&bench.raw, graph, parts, expected)
                });
            }
            race.enter("CUDA", || cuda.kernel(Launch::of(entry), expected));
        });
    }
    spellings::run(bench, graph, &kernels[0].1)
}

/// A kernel of `paths.wgsl`.
pub fn with_paths<'a>(
    gpu: &'a Gpu,
    graph: &Graph,
    entry: &str,
    expected: &'a [i32],
) -> Result<Contender<'a>> {
    let kernel = gpu.kernel::<(Graph,)>(WITH_PATHS, entry)?;
    Ok(usm::kernel(
        gpu,
        usm::send(gpu, graph)?,
        move |device| kernel.run(expected.len(), (&*device,)),
        |device| device.view(at![nodes[..].total]).fill(-1),
        |device| same(&device.view(at![nodes[..].total]).read()?, expected),
    ))
}
