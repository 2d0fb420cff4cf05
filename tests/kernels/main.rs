//! The kernel language: what sources mean, how they fail, and what they survive.
#![recursion_limit = "1024"]
#![allow(clippy::vec_box, reason = "kernels must follow such pointers")]

#[cfg(target_arch = "wasm32")]
#[macro_use]
extern crate usm_browser_test;

#[path = "../common/mod.rs"]
mod common;
mod support;
#[cfg(not(target_arch = "wasm32"))]
mod verdict;
mod world;

mod atomics;
mod debugging;
mod device_counts;
mod driver_limits;
mod faults;
mod handles;
mod helpers;
mod hoisting;
mod large;
mod launch;
#[cfg(unix)]
mod limits;
mod loops;
mod messages;
mod misuse;
#[cfg(not(target_arch = "wasm32"))]
mod mutation;
mod names;
mod order;
mod prepass;
mod random;
mod read_only;
mod reduce;
mod reports;
#[cfg(not(target_arch = "wasm32"))]
mod respelling;
mod shadowing;
#[cfg(not(target_arch = "wasm32"))]
mod snapshots;
mod sources;
mod stores;
mod strips;
mod syntax;
mod text;
mod transparent;
mod twins;
mod uniformity;
mod value_misuse;
mod values;
mod variants;
mod workgroups;
