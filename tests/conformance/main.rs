//! The `graph`, `forest` and `particles` examples against published answers, and their file readers.
//!
//! The published files are found through `USM_DATA`. Tests that need them are ignored in a build
//! without that variable; `--include-ignored` runs them with the value it has at run time.

#[cfg(target_arch = "wasm32")]
#[macro_use]
extern crate usm_browser_test;

#[path = "../common/mod.rs"]
mod common;
#[path = "../../examples/common/table.rs"]
#[cfg_attr(target_arch = "wasm32", allow(dead_code, reason = "a browser has no files"))]
mod table;

#[path = "../../examples/graph"]
mod graph {
    pub mod cpu;
    pub mod device;
    pub mod edge_list;
    pub mod edges;
    pub mod formats;
    pub mod ids;
    pub mod matrix_market;
}

#[path = "../../examples/forest"]
mod forest {
    pub mod categories;
    pub mod column;
    pub mod device;
    pub mod generate;
    pub mod lightgbm;
    pub mod model;
    pub mod rows;
}

#[path = "../../examples/particles"]
#[allow(dead_code, reason = "the tests print no log, and parse no arguments")]
mod particles {
    pub mod channel;
    #[cfg(not(target_arch = "wasm32"))]
    pub mod checkpoint;
    pub mod device;
    pub mod sim;
    pub mod thermo;
}

#[cfg(not(target_arch = "wasm32"))]
mod checkpoints;
mod forest_categories;
mod forest_files;
mod forests;
mod graph_files;
mod graph_ids;
mod graphs;
mod simulations;

use std::fmt::Debug;

#[test]
fn the_readme_shows_the_quickstart() {
    let (_, program) = include_str!("../../examples/quickstart.rs").split_once("use ").unwrap();
    let (program, _test) = program.split_once("\n#[test]").unwrap();
    assert!(include_str!("../../README.md").contains(program), "copy the example into the README");
}

/// Parses a file of the published data.
fn published<T>(name: &str, parse: impl FnOnce(&str) -> anyhow::Result<T>) -> T {
    #[cfg(target_arch = "wasm32")]
    return parse(&common::browser::read_data(name)).unwrap();
    #[cfg(not(target_arch = "wasm32"))]
    {
        let folder =
            std::env::var_os("USM_DATA").expect("USM_DATA names the published data's folder");
        table::read(&std::path::Path::new(&folder).join(name), parse).unwrap()
    }
}

/// Parses a graph as the example does without flags.
fn parse_graph(text: &str) -> anyhow::Result<graph::edges::Edges> {
    graph::formats::parse(text, graph::ids::IdSyntax::Inferred)
}

/// Asserts that a reader refused its input, with `message` among its reasons.
#[track_caller]
fn assert_refused<T: Debug>(result: anyhow::Result<T>, message: &str) {
    let text = format!("{:#}", result.expect_err(message));
    assert!(text.contains(message), "{message:?} is not in: {text}");
}
