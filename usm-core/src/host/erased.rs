//! A `Box<dyn Any>` for values that may borrow.
//!
//! Uploads and downloads keep values of many types in one collection, and `Any` accepts only
//! `'static` ones. Here the type is checked with its lifetimes ignored, and the caller answers for
//! those.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

pub(super) struct Erased {
    value: ErasedRef,
    drop: unsafe fn(NonNull<()>),
}

/// A pointer to the value in an [`Erased`], which stays put when that moves.
#[derive(Clone, Copy)]
pub(super) struct ErasedRef {
    pointer: NonNull<()>,
    type_id: TypeId,
}

impl Erased {
    /// # Safety
    ///
    /// The result must be dropped before anything that `value` borrows.
    pub unsafe fn new<V>(value: V) -> Self {
        let pointer = NonNull::from(Box::leak(Box::new(value)));
        Self {
            value: ErasedRef { pointer: pointer.cast(), type_id: typeid::of::<V>() },
            // SAFETY: it is called once, on the box that was leaked above.
            drop: |pointer| drop(unsafe { Box::from_raw(pointer.cast::<V>().as_ptr()) }),
        }
    }

    pub fn as_erased_ref(&self) -> ErasedRef {
        self.value
    }

    /// The value, if it is a `V`.
    ///
    /// # Safety
    ///
    /// The value must be valid for the lifetimes in `V`.
    pub unsafe fn into_inner<V>(self) -> Option<V> {
        (self.value.type_id == typeid::of::<V>()).then(|| {
            let pointer = ManuallyDrop::new(self).value.pointer.cast::<V>();
            // SAFETY: `new` leaked a box of this type, which `drop` will now not free.
            *unsafe { Box::from_raw(pointer.as_ptr()) }
        })
    }
}

impl ErasedRef {
    /// The value, if it is a `V`.
    ///
    /// # Safety
    ///
    /// The owner must outlive `'a`, and the value must be valid for the lifetimes in `V`.
    pub unsafe fn get<'a, V>(self) -> Option<&'a V> {
        // SAFETY: the type is checked here, and the lifetimes by the caller.
        (self.type_id == typeid::of::<V>()).then(|| unsafe { self.pointer.cast().as_ref() })
    }
}

impl Drop for Erased {
    fn drop(&mut self) {
        // SAFETY: `new` made the two together.
        unsafe { (self.drop)(self.value.pointer) }
    }
}

/// Values that are dropped newest first, since each may borrow from an earlier one.
pub(super) struct DropStack<T>(pub Vec<T>);

impl<T> Default for DropStack<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Drop for DropStack<T> {
    fn drop(&mut self) {
        while self.0.pop().is_some() {}
    }
}
