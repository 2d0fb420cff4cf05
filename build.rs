//! Compiles the C half of the `c_graph` example, tells the tests whether they have their data, and
//! writes their random types and their copy of the quickstart.

#[path = "tests/data/model/generate.rs"]
mod generate;

use std::{env, fs};

const C_SOURCE: &str = "examples/c_graph/graph.c";
const QUICKSTART: &str = "examples/quickstart.rs";

fn main() {
    // Only the example links the archive, through `#[link]`, so cargo is told just where it is.
    println!("cargo::rerun-if-changed={C_SOURCE}");
    if env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch != "wasm32") {
        cc::Build::new().file(C_SOURCE).cargo_metadata(false).compile("c_graph");
    }
    let out_dir = env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    println!("cargo::rustc-link-search=native={out_dir}");

    // `include!` takes no file that starts with `//!`.
    println!("cargo::rerun-if-changed={QUICKSTART}");
    let quickstart = fs::read_to_string(QUICKSTART).expect("the example can be read");
    fs::write(format!("{out_dir}/quickstart.rs"), quickstart.replace("//!", "//"))
        .expect("OUT_DIR can be written");

    println!("cargo::rerun-if-env-changed=USM_DATA");
    println!("cargo::rustc-check-cfg=cfg(usm_data)");
    if env::var_os("USM_DATA").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=usm_data");
    }

    println!("cargo::rerun-if-env-changed=USM_TYPES");
    let seed = env::var("USM_TYPES").map_or(Ok(0), |seed| seed.parse());
    let types = generate::source(seed.expect("USM_TYPES is a whole number"));
    fs::write(format!("{out_dir}/random_types.rs"), types).expect("OUT_DIR can be written");
}
