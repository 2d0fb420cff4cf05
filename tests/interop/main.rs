//! Types that are not the user's own: the rest of std, other crates' types, and conversions.

#[cfg(target_arch = "wasm32")]
#[macro_use]
extern crate usm_browser_test;

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code, reason = "it is shared with the `data` tests")]
#[path = "../data/support.rs"]
mod support;

mod arrays;
#[cfg(not(target_arch = "wasm32"))]
mod arrow;
mod collections;
mod convert;
mod derive;
mod graphs;
mod halves;
mod host;
mod keys;
mod linear_algebra;
mod locks;
mod sequences;
mod std_types;
