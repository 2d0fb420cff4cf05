//! Saving to Arrow files, and loading from them.

use std::io::{Read, Write};

use super::device_box::DeviceBox;
use super::gpu::Gpu;
use super::in_memory::{FileSink, FileSource};
use super::view::View;
use crate::Result;
use crate::host::{DeviceDeep, describe};
use crate::store::RawBox;

impl Gpu {
    /// Makes a box from an Arrow IPC file or stream, of any writer. It builds no `T` on the host.
    ///
    /// A file that is cut short, corrupt, of another type or of a later format is an
    /// [`Error::Data`](crate::Error::Data), which names the column and the row where it can. It needs the feature `arrow`.
    pub fn load<T: DeviceDeep>(&self, from: impl Read) -> Result<DeviceBox<T>> {
        RawBox::load(self.context()?, describe::<T>().plan()?, &mut FileSource(from))
            .map(DeviceBox::new)
    }
}

impl<T: DeviceDeep> DeviceBox<T> {
    /// Writes the value as an Arrow IPC file, also known as Feather, and flushes. It builds no `T` on the host.
    ///
    /// It fails on a recursive type, and on what fails a [`download`](Self::download): a kernel's fault, or invalid
    /// data. What it has written by then does not load. It needs the feature `arrow`.
    pub fn save(&self, to: impl Write) -> Result<()> {
        self.whole().save(to)
    }

    /// As [`save`](Self::save), without waiting for the device. It still blocks on the writer.
    pub async fn save_async(&self, to: impl Write) -> Result<()> {
        self.whole().save_async(to).await
    }
}

impl<U: DeviceDeep> View<'_, U> {
    /// Writes what the view selects, as [`DeviceBox::save`] would write a box of it.
    pub fn save(&self, to: impl Write) -> Result<()> {
        self.context().block_on("`save_async`", self.save_async(to))
    }

    /// As [`save`](Self::save), without waiting for the device. It still blocks on the writer.
    pub async fn save_async(&self, to: impl Write) -> Result<()> {
        self.raw.save(describe::<U>().plan()?, FileSink(to)).await
    }
}
