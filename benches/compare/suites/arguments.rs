//! A kernel that needs little of a value which lives on the host.

use anyhow::Result;
use usm_core::__private::{Optimisations, without};
use usm_core::{Gpu, Shared};

use super::Bench;
use super::kernels::WITH_PATHS;
use crate::contenders::same;
use crate::race::{Contender, time};
use crate::shapes::Subject;
use crate::shapes::graph::Graph;

/// One field of each node is set from another: through `&mut`, and on a `Shared` that the host has edited.
pub fn run(bench: &Bench) -> Result<()> {
    let graph = &Graph::even(bench.nodes());
    let whole = &without(&bench.gpu, Optimisations::PARTIAL_UPLOADS);
    let gpus = [("usm", &bench.gpu), ("usm, no partial uploads", whole)];
    let about = format!("One field is set from another, through `&mut` on {}", graph.about);
    bench.case("one-field", &about, 0, |race| {
        gpus.iter().for_each(|(name, gpu)| race.enter(name, || borrowed(gpu, graph)));
    });
    let about = format!("The host changes one of {}, and the device catches up", graph.about);
    bench.case("shared", &about, 0, |race| {
        gpus.iter().for_each(|(name, gpu)| race.enter(name, || shared(gpu, bench.nodes())));
    });
    Ok(())
}

fn check(graph: &Graph) -> Result<()> {
    same(&graph.totals(|node| node.total), &graph.totals(|node| node.weight + 1))
}

fn borrowed<'a>(gpu: &Gpu, graph: &'a Subject<Graph>) -> Result<Contender<'a>> {
    let kernel = gpu.kernel::<(Graph,)>(WITH_PATHS, "one_field")?;
    let run = move || {
        let mut graph = graph.target();
        Ok(kernel.run(graph.len(), (&mut *graph,))?)
    };
    let spoil = |(): &mut ()| {
        graph.target().iter_mut().for_each(|node| node.total = node.weight);
        Ok(())
    };
    Ok(Contender::new((), move |(), times| time(times, &run), spoil, |()| check(&graph.target())))
}

fn shared(gpu: &Gpu, nodes: usize) -> Result<Contender<'_>> {
    let kernel = gpu.kernel::<(Graph,)>(WITH_PATHS, "one_field")?;
    let edit = move |graph: &mut Shared<Graph>| {
        graph.host_mut()?[nodes / 2].weight += 1;
        graph.device()?;
        Ok(gpu.wait()?)
    };
    let graph = gpu.share(std::mem::take(&mut *Graph::even(nodes).target()))?;
    Ok(Contender::reusing(graph, edit, move |graph| {
        kernel.run(nodes, (graph.device()?,))?;
        check(graph.host()?)
    }))
}
