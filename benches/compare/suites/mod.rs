//! The cases. Those of one suite share their data, and a process.

mod arguments;
mod atoms;
mod calls;
mod clock;
mod copy;
mod diagnose;
mod files;
pub mod first;
mod flatten;
mod foreign;
mod graphs;
mod inference;
mod kernels;
mod nbody;
mod primitives;
mod ragged;
mod reduce;
mod sizes;
mod stages;
mod stencil;
mod transfers;

use anyhow::{Context, Result};
use usm_core::Gpu;

use crate::contenders::raw::Raw;
use crate::race::Race;
use crate::report::Case;
use crate::shapes::graph::NODE_BYTES;
use crate::{FULL_SIZE, Options};

/// The names of usm's contenders in a case that also shows its growth, and by what each divides the data.
const WITH_A_TENTH: [(&str, usize); 2] = [("usm", 1), ("usm, a tenth of the data", 10)];

/// Cases that share their data.
pub struct Suite {
    name: &'static str,
    /// In the order in which they run.
    works: &'static [&'static str],
    run: fn(&Bench) -> Result<()>,
}

/// Every suite, in the order in which they run.
pub fn all() -> Vec<Suite> {
    let suite = |name, works, run| Suite { name, works, run };
    let mut suites = vec![
        suite("graph", transfers::WORKS, transfers::graph),
        suite("kernel", &["list-sum", "neighbour-sum", "one-field", "spellings"], kernels::run),
        suite("argument", &["one-field", "shared"], arguments::run),
        suite("copy", &["list"], copy::run),
        suite("stencil", &["kernel", "step"], stencil::run),
        suite("array", &["upload", "stencil"], foreign::array),
        suite("converted", &["upload"], foreign::converted),
        suite("arrow", &["load", "save"], files::run),
        suite("large-file", &["memory"], files::memory),
        suite("nbody", &["step"], nbody::run),
        suite("ragged", &["add"], ragged::run),
        suite("reduce", &["sum"], reduce::run),
        suite("primitive", &["sort", "scan", "remove"], primitives::run),
        suite("grid", graphs::WORKS, graphs::grid),
        suite("r-mat", graphs::WORKS, graphs::skewed),
        suite("atoms", &["lists", "steps"], atoms::run),
        suite("inference", &["forest"], inference::run),
        suite("calls", &["run", "round-trip"], calls::run),
        suite("flatten", &["strings", "enums", "forest"], flatten::run),
        suite("skewed", transfers::WORKS, transfers::skewed),
        suite("rows", transfers::WORKS, transfers::rows),
        suite("nested", transfers::WORKS, transfers::nested),
        suite("trees", transfers::WORKS, transfers::trees),
        suite("flat", transfers::WORKS, transfers::flat),
        suite("tiny", transfers::WORKS, transfers::tiny),
        suite("diagnose", diagnose::WORKS, diagnose::run),
        suite("stages", stages::WORKS, stages::run),
    ];
    suites.extend(sizes::SIZES.map(|(name, _)| suite(name, sizes::WORKS, sizes::run)));
    suites
}

impl Suite {
    /// The full names of its cases.
    pub fn cases(&self) -> impl Iterator<Item = String> {
        self.works.iter().map(|work| format!("{}/{work}", self.name))
    }

    /// Those that `options` asks for. The diagnostics, and sizes well above the main graph's,
    /// run only when a filter names them.
    pub fn chosen(&self, options: &Options) -> Vec<String> {
        let most = options.size as usize * NODE_BYTES * 5 / 4;
        let apart = ["diagnose", "stages", "large-file"].contains(&self.name)
            || sizes::bytes(self.name).is_some_and(|bytes| bytes > most);
        let names = |filter: &String| filter.contains(self.name.trim_start_matches("size/"));
        let filters: Vec<_> =
            options.filters.iter().filter(|filter| !apart || names(filter)).collect();
        let everything = options.filters.is_empty() && !apart;
        self.cases()
            .filter(|name| everything || filters.iter().any(|word| name.contains(*word)))
            .collect()
    }
}

/// Runs the cases that the supervisor gave to this process.
pub fn run_here(options: &Options) -> Result<()> {
    let suite = all().into_iter().find(|suite| suite.cases().any(|name| name == options.case[0]));
    let suite = suite.context("no such case")?;
    let gpu = Gpu::new()?;
    let stock = Raw::new(gpu.device().clone(), gpu.queue().clone());
    (suite.run)(&Bench { suite: suite.name, options, raw: Raw::tuned(&gpu), stock, gpu })
}

/// What every suite has.
struct Bench<'o> {
    suite: &'static str,
    options: &'o Options,
    gpu: Gpu,
    /// For the rivals that get all of usm's tricks.
    raw: Raw,
    /// For those that use wgpu as it comes.
    stock: Raw,
}

impl Bench<'_> {
    /// The nodes of the main graph.
    fn nodes(&self) -> usize {
        self.options.size as usize
    }

    /// A count that is `full` at the full size.
    fn scaled(&self, full: usize) -> usize {
        (full * self.nodes()).div_ceil(FULL_SIZE as usize)
    }

    /// The side of a square that is 4096 at the full size: a multiple of 128.
    fn side(&self) -> usize {
        self.scaled(4096 * 4096).isqrt().next_multiple_of(128)
    }

    fn wants(&self, work: &str) -> bool {
        self.options.case.contains(&format!("{}/{work}", self.suite))
    }

    /// Runs a case if it is wanted, and sends it to the supervisor. Rates count `bytes`, unless 0.
    fn case<'a>(&'a self, work: &str, about: &str, bytes: u64, enter: impl FnOnce(&mut Race<'a>)) {
        if self.wants(work) {
            let mut race = Race::new(self.options, &self.gpu);
            enter(&mut race);
            let case = race.finish(Case::new(format!("{}/{work}", self.suite), about, bytes));
            println!("{}", serde_json::to_string(&case).expect("a case is plain data"));
        }
    }

    /// The same for kernels, which are timed at the card's full clock.
    fn kernel_case<'a>(
        &'a self,
        work: &str,
        about: &str,
        bytes: u64,
        enter: impl FnOnce(&mut Race<'a>),
    ) {
        self.case(work, about, bytes, |race| {
            enter(race);
            race.warm_up_with(|| clock::raise(&self.stock));
        });
    }
}
