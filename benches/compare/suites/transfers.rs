//! Each shape goes up and comes back by every contender.

use anyhow::Result;
use columnar::Columnar;

use super::{Bench, first};
use crate::contenders::cuda::Cuda;
use crate::contenders::serialisers::{self, Memory, Rkyv};
use crate::contenders::{expert, floor, plain, usm};
use crate::race::{Contender, Unavailable};
use crate::report::grouped;
use crate::shapes::graph::{Graph, NODE_BYTES};
use crate::shapes::{Root, Subject, forest, lists};

/// The cases of each shape.
pub const WORKS: &[&str] = &["upload", "download"];

/// The main graph.
pub fn graph(bench: &Bench) -> Result<()> {
    with_columnar(bench, &Graph::even(bench.nodes()))
}

/// A graph with a few very long lists.
pub fn skewed(bench: &Bench) -> Result<()> {
    with_columnar(bench, &Graph::skewed(bench.scaled(500_000)))
}

/// A graph of about 1 KiB.
pub fn tiny(bench: &Bench) -> Result<()> {
    with_columnar(bench, &Graph::even(1024usize.div_ceil(NODE_BYTES)))
}

/// A square of rows.
pub fn rows(bench: &Bench) -> Result<()> {
    let side = bench.side();
    let about = format!("{side} rows of {side} `f32`");
    with_columnar(bench, &Subject::new(about, move || lists::rows(side, side, 1)))
}

/// Four levels of lists.
pub fn nested(bench: &Bench) -> Result<()> {
    with_columnar(bench, &nested_subject(bench))
}

/// The value of [`nested`].
pub fn nested_subject(bench: &Bench) -> Subject<Vec<Vec<Vec<Vec<f32>>>>> {
    let count = bench.scaled(32_000);
    let about = format!("{} lists of lists of lists of `f32`", grouped(count));
    Subject::new(about, move || lists::nested(count))
}

/// One list of numbers.
pub fn flat(bench: &Bench) -> Result<()> {
    let len = bench.scaled(16_000_000);
    let about = format!("One `Vec` of {} `f32`", grouped(len));
    with_columnar(bench, &Subject::new(about, move || lists::floats(len, 2)))
}

/// Boxed trees.
pub fn trees(bench: &Bench) -> Result<()> {
    both_ways(bench, &trees_subject(bench), |_| {
        Err(Unavailable("it derives no recursive type".to_owned()).into())
    })
}

/// The value of [`trees`].
pub fn trees_subject(bench: &Bench) -> Subject<Vec<forest::Tree>> {
    let count = bench.scaled(1000);
    Subject::new(forest::about(count), move || forest::forest(count))
}

fn with_columnar<R: Root<Item: Columnar> + Rkyv>(
    bench: &Bench,
    subject: &Subject<R>,
) -> Result<()> {
    both_ways(bench, subject, |memory| serialisers::columnar(&bench.stock, subject, memory))
}

fn both_ways<'c, R: Root + Rkyv>(
    bench: &Bench,
    subject: &Subject<R>,
    columnar: impl Fn(Memory) -> Result<Contender<'c>>,
) -> Result<()> {
    let Bench { gpu, raw, stock, .. } = bench;
    let cuda = Cuda::new(&bench.options.scratch, subject);
    let is_main = bench.suite == "graph";
    bench.case("upload", &subject.about, subject.bytes, |race| {
        race.enter("usm", || usm::upload(gpu, subject));
        race.enter("usm, new box", || usm::upload_new(gpu, subject));
        if is_main {
            first::record(race, bench.options);
        }
        for slices in expert::SLICES {
            race.enter(&expert::name(slices), || expert::upload(raw, subject, slices));
        }
        race.enter("plain by hand", || plain::upload(stock, subject));
        for (memory, name) in [(Memory::New, "new memory"), (Memory::Kept, "kept memory")] {
            race.enter(&format!("rkyv, {name}"), || serialisers::rkyv(stock, subject, memory));
            race.enter(&format!("columnar, {name}"), || columnar(memory));
        }
        race.enter("encase", || serialisers::encase(stock, subject));
        race.enter("CUDA, pinned copy of flat bytes", || cuda.transfer("upload"));
        race.enter("CUDA, pageable copy of flat bytes", || cuda.transfer("pageable-upload"));
        race.enter("floor, all cores read the value", || floor::read(subject));
        if is_main {
            race.enter("CUDA, a cudaMalloc per node, scaled", || cuda.transfer("nodes"));
        }
    });
    bench.case("download", &subject.about, subject.bytes, |race| {
        race.enter("usm", || usm::download(gpu, subject));
        race.enter("usm, new value", || usm::download_new(gpu, subject));
        for slices in expert::SLICES {
            race.enter(&expert::name(slices), || expert::download(raw, subject, slices));
        }
        race.enter("plain by hand", || plain::download(stock, subject));
        race.enter("CUDA, pinned copy of flat bytes", || cuda.transfer("download"));
        race.enter("CUDA, pageable copy of flat bytes", || cuda.transfer("pageable-download"));
        race.enter("floor, all cores write the value", || floor::write(subject));
    });
    Ok(())
}
