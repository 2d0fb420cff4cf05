//! The device: boxes, life inside an application, large values, failures and threads.

#[cfg(target_arch = "wasm32")]
#[macro_use]
extern crate usm_browser_test;

#[path = "../common/mod.rs"]
mod common;

#[path = "../../examples/ray_tracer"]
mod ray_tracer {
    pub mod canvas;
    pub mod mesh;
    pub mod renderer;
    pub mod scene;
}

#[path = "../../examples/shallow_water"]
mod shallow_water {
    pub mod cpu;
    pub mod device;
    pub mod water;
}

mod application;
#[cfg(target_os = "linux")]
mod driver;
mod table;
mod tracer_twin;

#[cfg(not(target_arch = "wasm32"))]
mod adapters;
mod asynchronous;
mod boxes;
#[cfg(target_arch = "wasm32")]
mod browser;
mod buffers;
#[cfg(target_os = "linux")]
mod dedicated;
mod dropped;
mod examples;
#[cfg(target_os = "linux")]
mod flat_memory;
#[cfg(not(target_arch = "wasm32"))]
mod lost;
#[cfg(target_os = "linux")]
mod never_waits;
mod ordering;
#[cfg(target_os = "linux")]
mod out_of_memory;
#[cfg(not(target_arch = "wasm32"))]
mod panics;
#[cfg(not(target_arch = "wasm32"))]
mod pending;
mod profile;
mod propagation;
mod record;
mod render;
mod shader;
mod shader_interface;
#[cfg(not(target_arch = "wasm32"))]
mod slow;
#[cfg(not(target_arch = "wasm32"))]
mod threads;
mod too_large;
#[cfg(not(target_arch = "wasm32"))]
mod unified;
#[cfg(not(target_arch = "wasm32"))]
mod wgpu_errors;
mod windows;
