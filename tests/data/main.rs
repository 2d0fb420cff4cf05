//! Data on the device: every kind of type, there and back, and the views that select parts of it.
#![allow(clippy::rc_clone_in_vec_init, clippy::redundant_allocation, reason = "they test sharing")]

#[path = "../common/mod.rs"]
mod common;
mod heap;
mod support;

mod cases;
mod edits;
mod host;
mod hygiene;
mod lifetimes;
mod model;
mod proportion;
mod types;
mod ui;
mod views;
