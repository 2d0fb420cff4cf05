//! Copying a list of numbers to and from a buffer of the application's, in its own encoder.

use std::slice;

use wgpu::BufferUsages;

use super::kernels::movers;
use super::raw_box::RawBox;
use super::raw_view::RawView;
use super::selection::{SelectedWords, Selection};
use crate::runtime::{Storage, Work};
use crate::schema::{Ty, TypeKind};
use crate::units::{WordAddress, WordRange};
use crate::{Error, Result};

impl RawView<'_> {
    /// Records a copy of a list of `element`s into `buffer`, from byte `offset` on.
    pub async fn copy_to_buffer(
        &self,
        element: Ty,
        encoder: &mut wgpu::CommandEncoder,
        buffer: &wgpu::Buffer,
        offset: u64,
    ) -> Result<()> {
        let raw_box = self.raw_box;
        let from = SelectedWords::all(&self.elements().await?);
        check_buffer(element, &from, buffer, offset, BufferUsages::COPY_DST)?;
        let mut work = Work::default();
        if let Some(range) = from.as_range() {
            work.copy_out(&raw_box.storage, range, buffer, offset / 4);
        } else {
            let packed = self.allocate_packed(&from)?;
            movers::gather(&mut work, raw_box, slice::from_ref(&from), &packed)?;
            work.copy_out(&packed, WordRange::first(from.packed_len() as u32), buffer, offset / 4);
        }
        raw_box.context.record(encoder, work, lent(raw_box, &from))
    }

    /// The reverse of [`copy_to_buffer`](Self::copy_to_buffer).
    pub async fn copy_from_buffer(
        &self,
        element: Ty,
        encoder: &mut wgpu::CommandEncoder,
        buffer: &wgpu::Buffer,
        offset: u64,
    ) -> Result<()> {
        let raw_box = self.raw_box;
        let all = SelectedWords::all(&self.elements().await?);
        check_buffer(element, &all, buffer, offset, BufferUsages::COPY_SRC)?;
        let to = self.prepare_store(&*self.resolve().await?, vec![all.clone()]).await?;
        let mut work = Work::default();
        if let Some(range) = all.as_range() {
            work.copy_in(buffer, offset / 4, &raw_box.storage, range);
        } else {
            let packed = self.allocate_packed(&all)?;
            work.copy_in(buffer, offset / 4, &packed, WordRange::first(all.packed_len() as u32));
            movers::scatter(&mut work, raw_box, &to, &packed, WordAddress::ZERO)?;
        }
        raw_box.context.record(encoder, work, lent(raw_box, &all))
    }

    /// Not a temporary, which is shared: the application may submit these commands at any time.
    fn allocate_packed(&self, selected: &SelectedWords) -> Result<Storage> {
        self.raw_box.context.allocate(selected.packed_len(), || "the view selects too much".into())
    }
}

/// The memory that commands on these words use.
fn lent<'a>(raw_box: &'a RawBox, selected: &'a SelectedWords) -> impl Iterator<Item = &'a Storage> {
    let Selection { addresses, on_device, .. } = &*selected.selection;
    addresses.iter().map(|it| &it.storage).chain(on_device.get()).chain([&raw_box.storage])
}

fn check_buffer(
    element: Ty,
    selected: &SelectedWords,
    buffer: &wgpu::Buffer,
    offset: u64,
    usage: BufferUsages,
) -> Result<()> {
    let bytes = 4 * selected.packed_len();
    let size = buffer.size();
    let problem = if !is_packed(element) {
        format!("a buffer holds scalars or vectors, which `{element}` is not; select one field")
    } else if let Some((name, _)) = (usage - buffer.usage()).iter_names().next() {
        format!("the buffer lacks the usage `{name}`")
    } else if !offset.is_multiple_of(4) {
        format!("the offset {offset} is not a multiple of 4")
    } else if offset.saturating_add(bytes) > size {
        format!(
            "the list's {bytes} bytes, from offset {offset}, do not fit a buffer of {size} bytes"
        )
    } else {
        return Ok(());
    };
    Err(Error::usage(problem))
}

/// Whether a row is numbers with nothing between or after them.
fn is_packed(ty: Ty) -> bool {
    match ty.bare().kind() {
        TypeKind::Array(element, len) => {
            is_packed(*element) && element.row().bytes * *len as u64 == ty.row().bytes
        }
        kind => matches!(kind, TypeKind::Scalar(_)),
    }
}
