//! Lists of numbers to and from the application's buffers.

use wgpu::BufferUsages;

use super::selection::Strip;
use super::{Structure, View, movers};
use crate::device::{Storage, Work};
use crate::flatten::describe;
use crate::schema::{Kind, Ty};
use crate::{DeviceDeep, Error, Result};

/// Whether a row is numbers with nothing between or after them.
fn is_packed(ty: Ty) -> bool {
    match ty.bare().kind() {
        Kind::Array(element, len) => {
            is_packed(*element) && element.row().bytes * *len as u64 == ty.row().bytes
        }
        kind => matches!(kind, Kind::Scalar(_)),
    }
}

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
        let (held, mut work) = (self.held, Work::default());
        let strip = self.strip_for(buffer, offset, (BufferUsages::COPY_DST, "COPY_DST"))?;
        if let Some(words) = strip.contiguous() {
            work.copy_out(&held.storage, words, buffer, offset / 4);
        } else {
            let (packed, words) = (self.packed(&strip)?, 0..strip.len() as u32);
            movers::gather(&mut work, held, &[strip], &packed)?;
            work.copy_out(&packed, words, buffer, offset / 4);
        }
        held.context.record(encoder, work, [&held.storage])
    }

    /// The reverse of [`copy_to_buffer`](Self::copy_to_buffer). The buffer needs `COPY_SRC`.
    pub fn copy_from_buffer(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        buffer: &wgpu::Buffer,
        offset: u64,
    ) -> Result<()> {
        let (held, mut work) = (self.held, Work::default());
        let strip = self.strip_for(buffer, offset, (BufferUsages::COPY_SRC, "COPY_SRC"))?;
        let resolved = self.resolve()?;
        self.note_written(&resolved)?;
        if let Some(words) = strip.contiguous() {
            work.copy_in(buffer, offset / 4, &held.storage, words);
        } else {
            let packed = self.packed(&strip)?;
            work.copy_in(buffer, offset / 4, &packed, 0..strip.len() as u32);
            let strips = self.without_repeats(&resolved, vec![strip])?;
            movers::scatter(&mut work, held, &strips, &packed, 0)?;
        }
        held.context.record(encoder, work, [&held.storage])
    }

    /// Memory of its own, since the commands may run at any time.
    fn packed(&self, strip: &Strip) -> Result<Storage> {
        self.held.context.allocate(strip.len(), || "the view selects too much".into())
    }

    fn strip_for(
        &self,
        buffer: &wgpu::Buffer,
        offset: u64,
        (usage, name): (BufferUsages, &str),
    ) -> Result<Strip> {
        let strip = Strip::whole(&Structure::of(self.held).selected(&*self.resolve()?)?.leaves);
        let (ty, bytes, size) = (describe::<E>(), 4 * strip.len(), buffer.size());
        let mistake = if !is_packed(ty) {
            format!("a buffer holds scalars or vectors, which `{ty}` is not; select one field")
        } else if !buffer.usage().contains(usage) {
            format!("the buffer lacks the usage `{name}`")
        } else if !offset.is_multiple_of(4) {
            format!("the offset {offset} is not a multiple of 4")
        } else if offset.saturating_add(bytes) > size {
            format!(
                "the list's {bytes} bytes, from offset {offset}, do not fit a buffer of {size} bytes"
            )
        } else {
            return Ok(strip);
        };
        Err(Error::usage(mistake))
    }
}
