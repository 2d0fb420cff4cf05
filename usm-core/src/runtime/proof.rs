//! Proving that a batch ran to its end, so that a read never returns stale bytes as a result.
//!
//! A finished `map_async` is no proof. Metal reports work that its watchdog killed as complete, and a
//! browser drops a whole submission for one invalid command; in both, the mapping still succeeds and
//! shows old bytes. So the fault buffer, which each batch copies out last, starts with a header:
//!
//! ```text
//! | TOKENS[0] | TOKENS[1] | compute passes that ended | unused | the faults of runs ..
//! ```
//!
//! The copy starts at each token alternately, so the first word that arrives differs from
//! what the readback buffer held before. That costs no command of its own. Metal gives each compute
//! pass a command buffer that can be killed alone, so a pass also ends by counting itself.

use super::driver::{Buffer, Driver};
use super::opengl::Guarded;
use crate::{Error, Result};

/// The words before the first fault.
pub(super) const HEADER_WORDS: u32 = 4;
/// The word that counts compute passes. It and all that follow are cleared after each batch.
pub(super) const PASS_COUNT_WORD: u32 = 2;
pub(super) const TOKENS: [u32; 2] = [0x7573_6d30, 0x7573_6d31];

/// What a batch that ran leaves in its readback buffer.
#[derive(Clone, Copy, Default)]
pub(super) struct Proof {
    /// The word of the fault buffer that the copy starts at: 0 or 1.
    pub first_word: u32,
    /// The number of compute passes that count themselves.
    pub passes: u32,
}

impl Proof {
    /// Fails unless `words`, the readback buffer, shows that the batch ran.
    pub fn check(self, words: &[u32]) -> Result<()> {
        let passes = words[(PASS_COUNT_WORD - self.first_word) as usize];
        if words[0] == TOKENS[self.first_word as usize] && passes == self.passes {
            return Ok(());
        }
        Err(Error::device(
            "the device did not carry out work that was submitted, so the boxes of this `Gpu` are \
             lost; the system may have killed a long kernel. Make a new `Gpu`, and divide long runs",
        ))
    }
}

/// A kernel of one thread that ends each compute pass, by adding 1 to the header's count.
pub(super) struct PassCounter {
    pipeline: Guarded<wgpu::ComputePipeline>,
    bind_group: Guarded<wgpu::BindGroup>,
}

impl PassCounter {
    /// Returns `None` on Vulkan, which reports killed work as a lost device.
    pub fn new(driver: &Driver, faults: &Buffer) -> Result<Option<Self>> {
        let device = &driver.device;
        if device.adapter_info().backend == wgpu::Backend::Vulkan {
            return Ok(None);
        }
        let source = format!(
            "@group(0) @binding(0) var<storage, read_write> words: array<u32>;
            @compute @workgroup_size(1) fn count_pass() {{ words[{PASS_COUNT_WORD}] += 1u; }}"
        );
        driver.guard("compiling", || {
            let source = wgpu::ShaderSource::Wgsl(source.into());
            let module = wgpu::ShaderModuleDescriptor { label: Some("usm"), source };
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some("usm"),
                layout: None,
                module: &device.create_shader_module(module),
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions::default(),
                cache: None,
            });
            let resource = faults.as_entire_binding();
            let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.get_bind_group_layout(0),
                entries: &[wgpu::BindGroupEntry { binding: 0, resource }],
            });
            Some(Self { pipeline: pipeline.into(), bind_group: bind_group.into() })
        })
    }

    pub fn dispatch(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &*self.bind_group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    }
}

#[cfg(test)]
mod tests {
    use super::{Proof, TOKENS};

    #[test]
    fn old_bytes_and_a_pass_that_did_not_end_are_no_proof() {
        let header = [TOKENS[0], TOKENS[1], 3, 0];
        assert!(Proof { first_word: 0, passes: 3 }.check(&header).is_ok());
        assert!(Proof { first_word: 1, passes: 3 }.check(&header[1..]).is_ok());
        assert!(Proof { first_word: 1, passes: 3 }.check(&header).is_err());
        assert!(Proof { first_word: 0, passes: 4 }.check(&header).is_err());
        assert!(Proof { first_word: 0, passes: 0 }.check(&[0; 4]).is_err());
    }
}
