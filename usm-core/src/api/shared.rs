//! A value that lives on both the host and the device.

use std::fmt;
use std::sync::Arc;

use super::DeviceBox;
use crate::host::{CountedValue, DeviceDeep, describe, update_value};
use crate::runtime::Context;
use crate::schema::TypeFlags;
use crate::store::{MirrorUse, RawBox};
use crate::{Error, Result};

/// A `T` on the host and on the device, which brings whichever side you ask for up to date.
/// [`Gpu::share`](crate::Gpu::share) makes one.
///
/// Every call takes `&mut self`, so code that could read a stale copy does not compile.
pub struct Shared<T> {
    value: T,
    device: DeviceBox<T>,
    /// Whether the host's copy may have changed since it was uploaded.
    is_edited: bool,
}

impl<T: DeviceDeep> Shared<T> {
    pub(super) fn new(context: &Arc<Context>, value: T) -> Result<Self> {
        let ty = describe::<T>();
        if let Some(part) = ty.reachable().into_iter().find(|part| part.is(TypeFlags::MUTABLE)) {
            return Err(Error::usage(format!(
                "`share` refuses a type that holds a `{}`: a cell, a lock or a std atomic \
                 could change unseen; use `upload` and `download_into`",
                part.rust()
            )));
        }
        let device = DeviceBox::new(RawBox::mirrored(
            context,
            &CountedValue::count(ty.plan()?, &value)?,
            MirrorUse::Lasting,
        )?);
        Ok(Self { value, device, is_edited: false })
    }

    /// The host's copy, after downloading the columns that the device may have written. That is a read:
    /// it waits, and reports a fault.
    pub fn host(&mut self) -> Result<&T> {
        self.context().block_on("`host_async`", self.host_async())
    }

    /// As [`host`](Self::host), without blocking.
    pub async fn host_async(&mut self) -> Result<&T> {
        if !self.is_edited && self.device.raw.has_written() {
            let columns = self.device.raw.fetch_written().await?;
            let result = self
                .device
                .raw
                .write_back(columns, &mut |source| update_value(source, &mut self.value));
            // A store that could not be written back has been given up, so the device must lose it too.
            self.is_edited = result.is_err() && !self.device.raw.has_written();
            result?;
        }
        Ok(&self.value)
    }

    /// As [`host`](Self::host). The next use on the device uploads what has changed, or the whole value
    /// if it has grown or shrunk.
    pub fn host_mut(&mut self) -> Result<&mut T> {
        self.context().block_on("`host_mut_async`", self.host_mut_async())
    }

    /// As [`host_mut`](Self::host_mut), without blocking.
    pub async fn host_mut_async(&mut self) -> Result<&mut T> {
        self.host_async().await?;
        self.is_edited = true;
        Ok(&mut self.value)
    }

    /// The device's copy, after uploading the value if the host may have changed it.
    pub fn device(&mut self) -> Result<&DeviceBox<T>> {
        Ok(self.device_mut()?)
    }

    pub(super) fn device_mut(&mut self) -> Result<&mut DeviceBox<T>> {
        if self.is_edited {
            self.device.upload(&self.value)?;
            self.is_edited = false;
        }
        Ok(&mut self.device)
    }

    /// The value, as [`host`](Self::host) gives it. An error drops it, so call `host` first if a fault
    /// must not cost you the value.
    pub fn into_inner(mut self) -> Result<T> {
        self.context().block_on("`into_inner_async`", self.host_async())?;
        Ok(self.value)
    }

    /// As [`into_inner`](Self::into_inner), without blocking.
    pub async fn into_inner_async(mut self) -> Result<T> {
        self.host_async().await?;
        Ok(self.value)
    }

    fn context(&self) -> Arc<Context> {
        self.device.raw.context.clone()
    }
}

impl<T> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Shared<{}>", self.device.raw.ty())
    }
}
