//! Times usm beside hand-written wgpu, other serialisers and CUDA, on the same data.
//!
//! Run it with `cargo bench --bench compare -- --help`, or copy the binary and run that.

mod contenders;
#[path = "../../examples"]
#[expect(dead_code, reason = "only a part of each is timed")]
mod examples {
    pub mod graph {
        pub mod cpu;
        pub mod device;
        pub mod edges;
    }
    pub mod particles {
        pub mod channel;
        pub mod device;
        pub mod sim;
        pub mod thermo;
    }
}
mod race;
mod report;
mod shapes;
mod suites;
mod supervisor;

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Parser;

use report::Report;

/// The node count that the targets are stated for.
const FULL_SIZE: u32 = 4_000_000;

/// Times usm beside hand-written wgpu, other serialisers and CUDA, and checks every result.
#[derive(Parser)]
#[command(name = "compare")]
struct Options {
    /// Run the cases whose name holds one of these words. These run only when named: diagnose, stages, 4GiB, 12GiB
    filters: Vec<String>,
    /// Nodes of the main graph; other data grows in proportion
    #[arg(long, value_name = "NODES", default_value_t = FULL_SIZE,
          value_parser = clap::value_parser!(u32).range(4000..=16_000_000))]
    size: u32,
    /// Run only the contenders whose name holds one of these words
    #[arg(long, value_name = "WORDS", value_delimiter = ',')]
    only: Vec<String>,
    /// Leave out the contenders whose name holds one of these words
    #[arg(long, value_name = "WORDS", value_delimiter = ',')]
    skip: Vec<String>,
    /// Give up on a case after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 180)]
    timeout: u32,
    /// Write every sample to this file, after each case
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Run nothing, and print the tables of earlier runs; a later file's cases replace an earlier one's
    #[arg(long, value_name = "JSON", num_args = 1.., conflicts_with_all = ["filters", "json"])]
    from: Vec<PathBuf>,
    /// Draw the chart into this file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Print usm's profile of one run of each contender, on standard error
    #[arg(long)]
    profile: bool,
    /// Print the names of the cases
    #[arg(long)]
    list: bool,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true, overrides_with = "bench")]
    bench: bool,
    /// In a child process, the cases to run. They belong to one suite.
    #[arg(long, hide = true)]
    case: Vec<String>,
    /// In a child process, the folder where the CUDA program is built.
    #[arg(long, hide = true, default_value = ".")]
    scratch: PathBuf,
    /// In a child process, time its first upload.
    #[arg(long, hide = true)]
    first_upload: bool,
}

fn main() -> Result<()> {
    // `cargo test --benches` starts this binary too, but without `--bench`.
    if env::var_os("CARGO_MANIFEST_DIR").is_some() && !env::args().any(|word| word == "--bench") {
        eprintln!("compare is a benchmark: start it with `cargo bench --bench compare`");
        return Ok(());
    }
    let options = Options::parse();
    if options.first_upload {
        return suites::first::upload_here(&options);
    }
    if !options.case.is_empty() {
        return suites::run_here(&options);
    }
    if options.list {
        suites::all().iter().flat_map(|suite| suite.cases()).for_each(|name| println!("{name}"));
        return Ok(());
    }
    let report = if options.from.is_empty() {
        supervisor::run(&options)?
    } else {
        let report = Report::load(&options.from)?;
        print!("{}", report::heading(&report));
        report.cases.iter().for_each(|case| print!("{}", report::table(case)));
        report
    };
    print!("{}", report::summary(&report));
    if let Some(svg) = &options.svg {
        fs::write(svg, report::chart(&report))
            .with_context(|| format!("cannot write {}", svg.display()))?;
    }
    ensure!(!report.has_failures(), "something failed: see the end of the report");
    Ok(())
}
