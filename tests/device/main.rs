//! The device: boxes, life inside an application, large values, failures and threads.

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

mod adapters;
mod boxes;
mod buffers;
#[cfg(target_os = "linux")]
mod dedicated;
mod dropped;
mod examples;
#[cfg(target_os = "linux")]
mod flat_memory;
mod lost;
#[cfg(target_os = "linux")]
mod never_waits;
mod ordering;
#[cfg(target_os = "linux")]
mod out_of_memory;
mod panics;
mod pending;
mod profile;
mod propagation;
mod record;
mod render;
mod shader;
mod shader_interface;
mod slow;
mod threads;
mod too_large;
mod unified;
mod wgpu_errors;
mod windows;
