//! Lists of numbers to and from the application's buffers.

use super::View;
use crate::Result;
use crate::host::{DeviceDeep, describe};

impl<E: DeviceDeep> View<'_, Vec<E>> {
    /// Records a copy of a list of scalars or vectors into your buffer, from byte `offset` on.
    ///
    /// They are packed as in a Rust slice, and zeros fill the last word. The buffer needs `COPY_DST`
    /// and room for them, and `offset` must be a multiple of 4.
    pub fn copy_to_buffer(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        buffer: &wgpu::Buffer,
        offset: u64,
    ) -> Result<()> {
        self.block_on(self.raw.copy_to_buffer(describe::<E>(), encoder, buffer, offset))
    }

    /// The reverse of [`copy_to_buffer`](Self::copy_to_buffer). The buffer needs `COPY_SRC`.
    pub fn copy_from_buffer(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        buffer: &wgpu::Buffer,
        offset: u64,
    ) -> Result<()> {
        self.block_on(self.raw.copy_from_buffer(describe::<E>(), encoder, buffer, offset))
    }
}
