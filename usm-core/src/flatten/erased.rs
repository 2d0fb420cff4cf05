//! An owned value of any type, borrowing ones included, which `dyn Any` refuses.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

pub(super) struct Erased {
    value: Loan,
    drop: unsafe fn(NonNull<()>),
}

/// A pointer to the value in an [`Erased`], which stays put when that moves.
#[derive(Clone, Copy)]
pub(super) struct Loan(NonNull<()>, TypeId);

impl Erased {
    /// # Safety
    ///
    /// The result must be dropped before anything that `value` borrows.
    pub unsafe fn new<V>(value: V) -> Self {
        let pointer = NonNull::from(Box::leak(Box::new(value)));
        Self {
            value: Loan(pointer.cast(), typeid::of::<V>()),
            // SAFETY: it is called once, on the box that was leaked above.
            drop: |pointer| drop(unsafe { Box::from_raw(pointer.cast::<V>().as_ptr()) }),
        }
    }

    pub fn loan(&self) -> Loan {
        self.value
    }

    /// The value, if it is a `V`.
    ///
    /// # Safety
    ///
    /// The value must be valid for the lifetimes in `V`.
    pub unsafe fn into_inner<V>(self) -> Option<V> {
        (self.value.1 == typeid::of::<V>()).then(|| {
            let pointer = ManuallyDrop::new(self).value.0.cast::<V>();
            // SAFETY: `new` leaked a box of this type, which `drop` will now not free.
            *unsafe { Box::from_raw(pointer.as_ptr()) }
        })
    }
}

impl Loan {
    /// The value, if it is a `V`.
    ///
    /// # Safety
    ///
    /// The owner must outlive `'a`, and the value must be valid for the lifetimes in `V`.
    pub unsafe fn get<'a, V>(self) -> Option<&'a V> {
        // SAFETY: the type is checked here, and the lifetimes by the caller.
        (self.1 == typeid::of::<V>()).then(|| unsafe { self.0.cast().as_ref() })
    }
}

impl Drop for Erased {
    fn drop(&mut self) {
        // SAFETY: `new` made the two together.
        unsafe { (self.drop)(self.value.0) }
    }
}
