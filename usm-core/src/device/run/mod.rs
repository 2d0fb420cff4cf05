//! Compiling kernels, binding their arguments, and starting them.

mod argument;
mod call;
mod grid;
mod helpers;
mod kernel;
mod pipeline;
mod shader;

pub use argument::{Argument, Arguments, Count, Signature};
pub(crate) use argument::{Given, Taker};
pub(crate) use call::{Call, Entrance, Words};
pub(crate) use helpers::{Helper, Helpers};
pub use kernel::Kernel;
pub(super) use pipeline::Pipeline;
pub use shader::Shader;
