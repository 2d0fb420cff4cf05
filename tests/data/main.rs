//! Data on the device: every kind of type, there and back, and the views that select parts of it.
#![allow(clippy::rc_clone_in_vec_init, clippy::redundant_allocation, reason = "they test sharing")]

#[cfg(target_arch = "wasm32")]
#[macro_use]
extern crate usm_browser_test;

#[path = "../common/mod.rs"]
mod common;
mod heap;
mod support;

mod cases;
mod edits;
mod host;
mod hygiene;
mod lifetimes;
// It would double the time that the tests take to build for a browser.
#[cfg(not(target_arch = "wasm32"))]
mod model;
mod proportion;
mod types;
#[cfg(not(target_arch = "wasm32"))]
mod ui;
mod views;
