//! Letting one thread at a time use an OpenGL context.
//!
//! wgpu keeps an adapter's context behind a lock, and panics if it waits a few seconds for that. A
//! long compile or kernel on one thread would so bring down another. usm therefore queues on a lock
//! of its own, which has no time limit, before each call that may need wgpu's. That includes drops.
//! Devices of one adapter share its context, so the lock is the process's.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};

static IS_IN_USE: AtomicBool = AtomicBool::new(false);
static CONTEXT: ReentrantMutex<()> = ReentrantMutex::new(());

pub(super) type OpenGlLock = ReentrantMutexGuard<'static, ()>;

/// Returns whether this back end is OpenGL. Once one has been, every [`Guarded`] drop takes the lock.
pub(super) fn note_backend(backend: wgpu::Backend) -> bool {
    let is_opengl = backend == wgpu::Backend::Gl;
    IS_IN_USE.fetch_or(is_opengl, Ordering::Relaxed);
    is_opengl
}

/// Leaks an OpenGL device whose adapter the application may use too. When wgpu drops such a device, it
/// unbinds the context's vertex array, and the adapter's other devices draw nothing from then on.
pub(crate) fn keep_for_good(device: &wgpu::Device) {
    if device.adapter_info().backend == wgpu::Backend::Gl {
        std::mem::forget(device.clone());
    }
}

/// Takes the lock, which other back ends do not need.
pub(super) fn lock_if(is_opengl: bool) -> Option<OpenGlLock> {
    is_opengl.then(|| CONTEXT.lock())
}

/// An object of wgpu's that is dropped under the lock.
#[derive(Clone)]
pub(crate) struct Guarded<T>(Option<T>);

impl<T> From<T> for Guarded<T> {
    fn from(object: T) -> Self {
        Self(Some(object))
    }
}

impl<T> Deref for Guarded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only `drop` takes the object")
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        let _lock = lock_if(IS_IN_USE.load(Ordering::Relaxed));
        self.0 = None;
    }
}
