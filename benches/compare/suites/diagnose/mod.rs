//! Experiments on why WGSL with wgpu's defaults trails CUDA on the neighbour sum.

mod variants;

use std::cell::OnceCell;

use anyhow::Result;
use rayon::prelude::*;
use usm_core::Gpu;
use usm_core::wgpu::ShaderRuntimeChecks;

use super::Bench;
use super::kernels::csr::{Csr, Shader};
use super::kernels::with_paths;
use crate::contenders::cuda::{Cuda, Launch};
use crate::contenders::devices;
use crate::contenders::raw::Raw;
use crate::race::{Contender, Race};
use crate::shapes::graph::Graph;

/// The cases.
pub const WORKS: &[&str] =
    &["wgsl", "cuda", "checks", "list-checks", "gather", "table-1MiB", "table-4KiB"];

/// The graph on a further device, which is opened when a contender first needs it.
struct Elsewhere<'a> {
    open: Box<dyn Fn() -> Result<Raw> + 'a>,
    csr: OnceCell<Csr>,
}

impl<'a> Elsewhere<'a> {
    fn new(open: impl Fn() -> Result<Raw> + 'a) -> Self {
        Self { open: Box::new(open), csr: OnceCell::new() }
    }

    fn get(&self, graph: &Graph) -> Result<&Csr> {
        if let Some(csr) = self.csr.get() {
            return Ok(csr);
        }
        let csr = Csr::new((self.open)()?, graph)?;
        Ok(self.csr.get_or_init(|| csr))
    }
}

/// Each case starts with the unchanged kernel.
pub fn run(bench: &Bench) -> Result<()> {
    let subject = Graph::even(bench.nodes());
    let graph = &*subject.get();
    let (csr, cuda) =
        (Csr::new(bench.stock.clone(), graph)?, Cuda::new(&bench.options.scratch, &subject));
    let about = |what: &str| format!("{what}; {}", subject.about);
    let sums = &graph.neighbour_sums(!0);

    let decorated = Elsewhere::new(|| devices::with_decorations(&bench.gpu));
    bench.case("wgsl", &about("The neighbour sum in WGSL, changed in one way"), 0, |race| {
        race.enter("WGSL", || csr.kernel(&variants::plain(), sums));
        for (name, shader) in variants::wgsl() {
            race.enter(&format!("WGSL, {name}"), || csr.kernel(&shader?, sums));
        }
        for decoration in ["@coherent", "@volatile"] {
            for bindings in [&["weight"][..], &["pos"], &["weight", "pos"]] {
                race.enter(&format!("WGSL, {decoration} {}", bindings.join(" and ")), || {
                    decorated.get(graph)?.kernel(&variants::decorated(decoration, bindings)?, sums)
                });
            }
        }
    });
    drop(decorated);

    bench.case("cuda", &about("The neighbour sum in CUDA, changed in one way"), 0, |race| {
        race.enter("CUDA", || cuda.kernel(Launch::of("neighbour_sum"), sums));
        for (name, launch) in variants::cuda() {
            race.enter(&format!("CUDA, {name}"), || cuda.kernel(launch, sums));
        }
    });

    #[allow(unsafe_code, reason = "the cost of the driver's checks is measured")]
    // SAFETY: only `checks` uses the device. Its offsets and indices come from a valid graph.
    let fragile = Elsewhere::new(|| unsafe { devices::without_robustness(&bench.gpu) });
    let list_sums = &graph.totals(|node| node.sum(|value| value));
    for (work, entry, expected) in
        [("checks", "neighbour_sum", sums), ("list-checks", "list_sum", list_sums)]
    {
        let guest = OnceCell::new();
        bench.case(work, &about(&format!("`{entry}` with fewer checks")), 0, |race| {
            checks(race, "WGSL", || Ok(&csr), entry, expected);
            checks(race, "WGSL, no robustness", || fragile.get(graph), entry, expected);
            race.enter("usm", || with_paths(&bench.gpu, graph, entry, expected));
            race.enter("usm, no robustness", || {
                let Raw { device, queue, .. } = fragile.get(graph)?.raw.clone();
                with_paths(
                    guest.get_or_init(|| Gpu::from_wgpu(device, queue)),
                    graph,
                    entry,
                    expected,
                )
            });
            race.enter("CUDA", || cuda.kernel(Launch::of(entry), expected));
        });
    }

    let smaller_reads = [
        ("gather", "The same random reads, from lists read side by side", "gather", None),
        ("table-1MiB", "The neighbour sum over 1 MiB of weights", "table_1mib", Some(0x3ffff)),
        ("table-4KiB", "The neighbour sum over 4 KiB of weights", "table_4kib", Some(0x3ff)),
    ];
    for (work, what, kernel, mask) in smaller_reads.into_iter().filter(|case| bench.wants(case.0)) {
        let expected = &mask.map_or_else(|| gathered(graph), |mask| graph.neighbour_sums(mask));
        let shader = mask.map_or_else(|| Ok(variants::other("gather")), variants::masked)?;
        bench.case(work, &about(what), 0, |race| {
            race.enter("WGSL", || csr.kernel(&shader, expected));
            race.enter("CUDA", || cuda.kernel(Launch::of(kernel), expected));
            race.enter("CUDA, carve-out of 100%", || {
                cuda.kernel(Launch::of(kernel).carve_out(100), expected)
            });
        });
    }
    Ok(())
}

/// Enters a kernel of `csr.wgsl` with all of wgpu's checks, then with fewer.
fn checks<'a>(
    race: &mut Race<'a>,
    name: &str,
    csr: impl Fn() -> Result<&'a Csr>,
    entry: &'static str,
    expected: &'a [i32],
) {
    let all = ShaderRuntimeChecks::checked();
    let trusted = |checks| -> Result<Contender<'a>> {
        let (csr, shader) = (csr()?, Shader::of(entry));
        #[allow(unsafe_code, reason = "the cost of wgpu's checks is measured")]
        // SAFETY: the loops count up to an offset, and offsets and indices come from a valid graph.
        let pipeline =
            unsafe { csr.raw.trusted_pipeline(&shader.source(&csr.raw)?, entry, checks) };
        csr.compiled(&shader, &pipeline, expected)
    };
    for (variant, checks) in [
        ("", all),
        (", no bounds checks", ShaderRuntimeChecks { bounds_checks: false, ..all }),
        (", no loop bounding", ShaderRuntimeChecks { force_loop_bounding: false, ..all }),
        (", none of wgpu's checks", ShaderRuntimeChecks::unchecked()),
    ] {
        race.enter(&format!("{name}{variant}"), || trusted(checks));
    }
}

/// What `gather` leaves: thread `i` takes every `n`th neighbour of the whole graph.
fn gathered(graph: &Graph) -> Vec<i32> {
    let weights = graph.totals(|node| node.weight);
    let all: Vec<i32> = graph.iter().flat_map(|node| &node.pos).copied().collect();
    let total =
        |first| all.iter().skip(first).step_by(graph.len()).map(|&at| weights[at as usize]).sum();
    (0..graph.len()).into_par_iter().map(total).collect()
}
