//! The forms that an argument may take, and tuples of them.
#![allow(private_interfaces, reason = "the traits are sealed")]

use std::sync::Arc;

use smallvec::SmallVec;

use super::call::Words;
use crate::device::{Context, Held};
use crate::flatten::{Flat, Image, describe, plain_bytes, update_slice_value, update_value};
use crate::schema::{Traits, Ty};
use crate::view::{Resolved, Structure, Trail};
use crate::{DeviceBox, DeviceDeep, Error, Result, Sealed, Shared, View};

/// A host value with no links and no more words than this travels in the uniforms.
const INLINE_WORDS: u64 = 64;

/// An argument, ready to be bound.
pub(crate) enum Given<'a> {
    Inline(Ty, Words),
    InPlace(&'a Held, Option<Arc<Resolved>>),
    /// Sent for this call.
    Sent(Box<Held>),
    /// Sent, and to be written back.
    Borrowed(Box<Held>),
}

impl Given<'_> {
    /// The box, and the view of it that is meant.
    pub fn resolved(&self) -> Result<(&Held, Arc<Resolved>)> {
        let held = match self {
            Self::InPlace(held, Some(view)) => return Ok((held, view.clone())),
            Self::InPlace(held, None) => held,
            Self::Sent(held) | Self::Borrowed(held) => &**held,
            Self::Inline(ty, _) => return Err(Error::usage(format!("this `{ty}` is in no box"))),
        };
        Ok((held, Structure::of(held).resolve(&Trail::default(), 0)?))
    }
}

/// The call that is taking its arguments.
#[derive(Clone, Copy)]
pub(crate) struct Taker<'a> {
    pub context: &'a Arc<Context>,
    /// Its name, if it hands the work to the application and so cannot write anything back.
    pub lends: Option<&'static str>,
    pub inlines: fn(Ty) -> bool,
}

impl Taker<'_> {
    pub fn is_small(ty: Ty) -> bool {
        !ty.reaches(Traits::LINKED) && ty.row().words() <= INLINE_WORDS
    }

    fn in_place<'a>(self, held: &'a Held) -> Result<Given<'a>> {
        self.context.owns(&held.context)?;
        held.check().map(|()| Given::InPlace(held, None))
    }

    fn view<'a, T: DeviceDeep>(self, view: &View<'a, T>) -> Result<Given<'a>> {
        self.context.owns(&view.held.context)?;
        Ok(Given::InPlace(view.held, Some(view.resolve()?)))
    }

    /// Sends a value that is laid out as `ty`.
    fn send<V: DeviceDeep>(self, ty: Ty, value: &V) -> Result<Given<'static>> {
        if !(self.inlines)(ty) {
            let flat = Flat::count(ty.plan()?, value)?;
            return Ok(Given::Sent(Held::new(self.context, &flat, false)?.into()));
        }
        let mut words = Words::from_elem(0, ty.row().words() as usize);
        if let Some(bytes) = plain_bytes(value) {
            bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        } else {
            let image = Image::of(&Flat::count(ty.plan()?, value)?, Vec::new())?;
            // The table of a narrow type is padded past its one row.
            let len = words.len();
            words.copy_from_slice(&image.words()[..len]);
        }
        Ok(Given::Inline(ty, words))
    }

    fn borrow<V: DeviceDeep>(self, ty: Ty, value: &V) -> Result<Given<'static>> {
        self.may_write_back("a `&mut` value")?;
        crate::device::driver::may_block()?;
        Ok(Given::Borrowed(Held::new(self.context, &Flat::count(ty.plan()?, value)?, true)?.into()))
    }

    fn may_write_back(self, what: &str) -> Result<()> {
        let Some(call) = self.lends else { return Ok(()) };
        Err(Error::usage(format!(
            "`{call}` cannot take {what}, since it returns before the work runs and could write \
             nothing back; pass a `DeviceBox` or a view"
        )))
    }
}

/// What a kernel's argument of type `T` may be. The table is at [`Kernel`](crate::Kernel).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument of type `{T}`",
    note = "pass a `&DeviceBox`, a `View` or a `&mut Shared` of that type, or the value itself"
)]
pub trait Argument<T> {
    #[doc(hidden)]
    fn give(&mut self, taker: Taker<'_>) -> Result<Given<'_>>;

    /// Takes what the kernel wrote to a value that was borrowed.
    #[doc(hidden)]
    fn take_back(&mut self, _held: &Held) -> Result<()> {
        Ok(())
    }
}

macro_rules! forms {
    ($($form:ty as $ty:ty: |$this:ident, $taker:ident| $give:expr $(, back by $update:ident)?;)*) => {$(
        impl<T: DeviceDeep> Argument<$ty> for $form {
            fn give(&mut self, $taker: Taker<'_>) -> Result<Given<'_>> {
                let $this = self;
                $give
            }

            $(fn take_back(&mut self, held: &Held) -> Result<()> {
                held.fetch_written(|source| $update(source, &mut **self))
            })?
        }
    )*};
}

forms! {
    &DeviceBox<T> as T: |this, taker| taker.in_place(&this.held);
    &mut DeviceBox<T> as T: |this, taker| taker.in_place(&this.held);
    View<'_, T> as T: |this, taker| taker.view(this);
    &View<'_, T> as T: |this, taker| taker.view(this);
    &mut Shared<T> as T: |this, taker| {
        taker.may_write_back("a `&mut Shared`")?;
        taker.in_place(&this.device()?.held)
    };
    T as T: |this, taker| taker.send(describe::<T>(), &*this);
    &T as T: |this, taker| taker.send(describe::<T>(), *this);
    &[T] as Vec<T>: |this, taker| taker.send(describe::<Vec<T>>(), &*this);
    &mut T as T: |this, taker| taker.borrow(describe::<T>(), &**this), back by update_value;
    &mut [T] as Vec<T>: |this, taker| taker.borrow(describe::<Vec<T>>(), &&**this),
        back by update_slice_value;
}

/// The types of a kernel's arguments: a tuple of up to 16.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of argument types",
    note = "write a tuple of up to 16 types that are `DeviceDeep`; one alone is `(T,)`"
)]
pub trait Signature {
    #[doc(hidden)]
    fn types(_: Sealed) -> Vec<Ty>;
}

/// A tuple with an [`Argument`] for each type of the [`Signature`] `S`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` are not arguments of the types `{S}`",
    note = "pass a tuple with one argument for each type; one alone is `(a,)`"
)]
pub trait Arguments<S> {
    #[doc(hidden)]
    fn give(&mut self, taker: Taker<'_>) -> Result<SmallVec<[Given<'_>; 4]>>;

    #[doc(hidden)]
    fn take_back(&mut self, argument: usize, held: &Held) -> Result<()>;
}

macro_rules! tuples {
    ([$($done:tt)*] $ty:ident $form:ident $n:tt $($rest:tt)*) => {
        tuples!([$($done)*]);
        tuples!([$($done)* $ty $form $n] $($rest)*);
    };
    ([$($ty:ident $form:ident $n:tt)*]) => {
        impl<$($ty: DeviceDeep),*> Signature for ($($ty,)*) {
            fn types(_: Sealed) -> Vec<Ty> {
                vec![$(describe::<$ty>()),*]
            }
        }

        #[allow(unused_variables, reason = "the empty tuple has no use for them")]
        impl<$($ty, $form: Argument<$ty>),*> Arguments<($($ty,)*)> for ($($form,)*) {
            fn give(&mut self, taker: Taker<'_>) -> Result<SmallVec<[Given<'_>; 4]>> {
                Ok(SmallVec::from_iter([$(self.$n.give(taker)?),*]))
            }

            fn take_back(&mut self, argument: usize, held: &Held) -> Result<()> {
                $(if argument == $n {
                    return self.$n.take_back(held);
                })*
                Ok(())
            }
        }
    };
}

tuples!([]
    T0 A0 0 T1 A1 1 T2 A2 2 T3 A3 3 T4 A4 4 T5 A5 5 T6 A6 6 T7 A7 7 T8 A8 8 T9 A9 9
    T10 A10 10 T11 A11 11 T12 A12 12 T13 A13 13 T14 A14 14 T15 A15 15
);

/// How many indices a kernel runs for: a `usize`, a `[usize; 2]` or a `[usize; 3]`.
pub trait Count {
    #[doc(hidden)]
    fn sizes(&self, _: Sealed) -> &[usize];
}

impl Count for usize {
    fn sizes(&self, _: Sealed) -> &[usize] {
        std::slice::from_ref(self)
    }
}

macro_rules! counts {
    ($($axes:literal)*) => {$(
        impl Count for [usize; $axes] {
            fn sizes(&self, _: Sealed) -> &[usize] {
                self
            }
        }
    )*};
}

counts!(2 3);
