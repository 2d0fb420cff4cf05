//! Usage: usm-bindgen MODULE FOLDER NAME
//!
//! Writes `NAME.js` and `NAME_bg.wasm`, as wasm-bindgen's own tool does, which takes far longer to build.

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let [module, folder, name] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: usm-bindgen MODULE FOLDER NAME");
    };
    let mut bindgen = Bindgen::new();
    // A test binary has a `main`, which must not run.
    bindgen.web(true)?.omit_default_module_path(false).typescript(false).emit_start(false);
    bindgen.input_path(module).out_name(name).generate(folder)
}
