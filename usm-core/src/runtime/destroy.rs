//! Giving memory back in a browser, where to drop a buffer frees nothing until the garbage collector runs.
//!
//! To destroy one frees it as soon as the submitted work has run, but spoils any later submission that uses it.
//! So a window and the commands that have yet to be submitted share a [`Destroyer`].

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::executor::CAN_BLOCK;

/// Frees a buffer that no later submission will use.
pub(super) fn destroy(buffer: &wgpu::Buffer) {
    if !CAN_BLOCK {
        buffer.destroy();
    }
}

/// Destroys a buffer when it is dropped.
pub(crate) struct Destroyer {
    buffer: wgpu::Buffer,
    is_spared: AtomicBool,
}

impl Destroyer {
    /// `None` outside a browser, where wgpu does this itself.
    pub(super) fn of(buffer: &wgpu::Buffer) -> Option<Arc<Self>> {
        (!CAN_BLOCK).then(|| Arc::new(Self { buffer: buffer.clone(), is_spared: false.into() }))
    }

    /// Leaves the buffer to the garbage collector, since the application may use it at any time.
    pub(super) fn spare(&self) {
        self.is_spared.store(true, Ordering::Relaxed);
    }
}

impl Drop for Destroyer {
    fn drop(&mut self) {
        if !*self.is_spared.get_mut() {
            destroy(&self.buffer);
        }
    }
}
