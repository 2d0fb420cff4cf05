//! Runs whose count only the device knows.
//!
//! One of usm's own kernels turns the count into four words, which are copied to one buffer that all such
//! runs share, since commands run in order:
//!
//! ```text
//! | count | workgroups along x | along y | along z |
//! ```
//!
//! The last three are the arguments of an indirect dispatch. Just before it, the first two are copied over
//! the run's uniforms, so the kernel is the very one that a count from the host would start.

use super::pipeline::Pipeline;
use super::storage::BufferPosition;
use crate::compiler::Uniform;

pub(crate) const GRID_WORDS: u32 = 4;

/// The buffer that holds those words.
#[derive(Clone)]
pub(crate) struct IndirectGrid(pub(super) wgpu::Buffer);

/// A grid, and where the uniforms of the dispatch that uses it start.
pub(super) struct IndirectDispatch {
    grid: IndirectGrid,
    uniforms: BufferPosition,
}

impl IndirectGrid {
    pub(super) fn with_uniforms(self, buffer: &wgpu::Buffer, first: u32) -> Box<IndirectDispatch> {
        Box::new(IndirectDispatch {
            grid: self,
            uniforms: BufferPosition::new(buffer, first.into()),
        })
    }
}

impl IndirectDispatch {
    pub fn encode_uniforms(&self, encoder: &mut wgpu::CommandEncoder, pipeline: &Pipeline) {
        for (uniform, word) in pipeline.module.lowered.uniforms.iter().zip(self.uniforms.word..) {
            let from = match uniform {
                Uniform::Count(0) => 0,
                Uniform::Groups(0) => 1,
                _ => continue,
            };
            encoder.copy_buffer_to_buffer(
                &self.grid.0,
                4 * from,
                &self.uniforms.buffer,
                4 * word,
                4,
            );
        }
    }

    pub fn dispatch(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.dispatch_workgroups_indirect(&self.grid.0, 4);
    }
}
