//! The forms that an argument may take, and tuples of them.
#![allow(private_interfaces, reason = "the traits are sealed")]

use std::sync::Arc;

use smallvec::SmallVec;

use super::{DeviceBox, Shared, View};
use crate::host::{
    CountedValue, DeviceDeep, Image, RowSource, describe, plain_bytes, update_slice_value,
    update_value,
};
use crate::runtime::{Context, is_blocking};
use crate::schema::{Plan, Ty, TypeFlags};
use crate::store::{ArgumentWords, MirrorUse, PreparedArgument, RawBox, RawKernel, RawView};
use crate::{Error, Result, Sealed};

/// The words of the largest host value that a kernel takes in its uniforms.
const MAX_INLINE_ARGUMENT: u64 = 64;

/// Whether a kernel takes a host value of this type in its uniforms, with no box.
pub(super) fn fits_uniforms(ty: Ty) -> bool {
    !ty.reaches(TypeFlags::LINKED) && ty.row().words() <= MAX_INLINE_ARGUMENT
}

/// The call that arguments are being prepared for.
#[derive(Clone, Copy)]
pub(crate) struct CallSite<'a> {
    pub context: &'a Arc<Context>,
    /// The call's name, if the application runs the work later. Nothing can be written back then.
    pub lending_call: Option<&'static str>,
    /// Which host values travel in the uniforms.
    pub is_inline: fn(Ty) -> bool,
    /// The kernel, if a host value need hold only what that uses, and the argument's position.
    pub kernel: Option<&'a RawKernel>,
    pub position: usize,
}

impl CallSite<'_> {
    /// The plan by which to upload a host value of this type.
    fn plan(self, ty: Ty) -> Result<&'static Plan> {
        let whole = ty.plan()?;
        Ok(self.kernel.map_or(whole, |kernel| kernel.projection(self.position, whole)))
    }

    fn in_place<'a>(self, raw_box: &'a RawBox) -> Result<PreparedArgument<'a>> {
        self.context.owns(&raw_box.context)?;
        raw_box.check()?;
        Ok(PreparedArgument::InPlace { raw_box, view: None })
    }

    /// For a box that the caller has lent as `&mut`.
    fn exclusive<'a>(self, raw_box: &'a mut RawBox) -> Result<PreparedArgument<'a>> {
        if !self.kernel.is_some_and(|kernel| kernel.edits(self.position)) {
            return self.in_place(raw_box);
        }
        self.in_place(raw_box)?;
        Ok(PreparedArgument::Edited(raw_box))
    }

    fn view<'a, T: DeviceDeep>(self, view: &View<'a, T>) -> Result<PreparedArgument<'a>> {
        let raw_box = view.raw.raw_box;
        self.context.owns(&raw_box.context)?;
        let resolved = view.block_on(view.raw.resolve())?;
        Ok(PreparedArgument::InPlace { raw_box, view: Some(resolved) })
    }

    /// Passes a host value, which is laid out as `ty`, that will not be written back.
    fn by_value<V: DeviceDeep>(self, ty: Ty, value: &V) -> Result<PreparedArgument<'static>> {
        if !(self.is_inline)(ty) || self.kernel.is_some_and(|kernel| kernel.visits(self.position)) {
            let value = CountedValue::count(self.plan(ty)?, value)?;
            return Ok(PreparedArgument::Uploaded(RawBox::new(self.context, &value)?.into()));
        }
        let len = ty.row().words() as usize;
        let mut words = ArgumentWords::from_elem(0, len);
        if let Some(bytes) = plain_bytes(value) {
            bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        } else {
            let image = Image::of(&CountedValue::count(ty.plan()?, value)?, Vec::new())?;
            // The table of a narrow type is padded past its one row.
            words.copy_from_slice(&image.words()[..len]);
        }
        Ok(PreparedArgument::Inline { ty, words })
    }

    /// Passes one that will.
    fn borrowed<V: DeviceDeep>(self, ty: Ty, value: &V) -> Result<PreparedArgument<'static>> {
        self.require_write_back("a `&mut` value")?;
        let value = CountedValue::count(self.plan(ty)?, value)?;
        let raw_box = RawBox::mirrored(self.context, &value, MirrorUse::OneCall)?;
        Ok(PreparedArgument::Borrowed(raw_box.into()))
    }

    /// Fails if the call cannot write anything back. `what` names the argument that needs it.
    fn require_write_back(self, what: &str) -> Result<()> {
        let Some(call) = self.lending_call else { return Ok(()) };
        Err(Error::usage(format!(
            "`{call}` cannot take {what}, since it returns before the work runs and could write \
             nothing back; pass a `DeviceBox` or a view"
        )))
    }
}

/// Learns where these views lead, so that to prepare them as arguments need not wait. A blocking call can do that then.
pub(super) async fn resolve_views(context: &Context, views: &[&RawView<'_>]) -> Result<()> {
    if views.is_empty() || is_blocking().await {
        return Ok(());
    }
    for view in views {
        context.owns(&view.raw_box.context)?;
        Box::pin(view.resolve()).await?;
    }
    Ok(())
}

/// What a kernel's argument of type `T` may be. The table is at [`Kernel`](crate::Kernel).
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument of type `{T}`",
    note = "pass a `&DeviceBox`, a `View` or a `&mut Shared` of that type, or the value itself"
)]
// The methods have a prefix because every value is an `Argument`, so plain names could hide the user's own.
pub trait Argument<T> {
    #[doc(hidden)]
    fn deep_prepare(&mut self, call: CallSite<'_>) -> Result<PreparedArgument<'_>>;

    #[doc(hidden)]
    fn deep_view(&self) -> Option<&RawView<'_>> {
        None
    }

    /// Updates a value that was borrowed, from what the kernel left on the device.
    #[doc(hidden)]
    fn deep_write_back(&mut self, _source: RowSource<'_>) -> Result<()> {
        Ok(())
    }
}

/// Each line gives a form, the type that it stands for, how it is prepared, and how it is written back or where
/// its view is.
macro_rules! forms {
    ($($form:ty as $ty:ty: |$this:ident, $call:ident| $prepare:expr $(, back by $update:ident)? $(, view in $view:ident)?;)*) => {$(
        impl<T: DeviceDeep> Argument<$ty> for $form {
            fn deep_prepare(&mut self, $call: CallSite<'_>) -> Result<PreparedArgument<'_>> {
                let $this = self;
                $prepare
            }

            $(fn deep_view(&self) -> Option<&RawView<'_>> {
                Some(&self.$view)
            })?

            $(fn deep_write_back(&mut self, source: RowSource<'_>) -> Result<()> {
                $update(source, &mut **self)
            })?
        }
    )*};
}

forms! {
    &DeviceBox<T> as T: |this, call| call.in_place(&this.raw);
    &mut DeviceBox<T> as T: |this, call| call.exclusive(&mut this.raw);
    View<'_, T> as T: |this, call| call.view(this), view in raw;
    &View<'_, T> as T: |this, call| call.view(this), view in raw;
    &mut Shared<T> as T: |this, call| {
        call.require_write_back("a `&mut Shared`")?;
        call.exclusive(&mut this.device_mut()?.raw)
    };
    T as T: |this, call| call.by_value(describe::<T>(), &*this);
    &T as T: |this, call| call.by_value(describe::<T>(), *this);
    &[T] as Vec<T>: |this, call| call.by_value(describe::<Vec<T>>(), &*this);
    &mut T as T: |this, call| call.borrowed(describe::<T>(), &**this), back by update_value;
    &mut [T] as Vec<T>: |this, call| {
        call.kernel.map_or(Ok(()), |kernel| kernel.refuse_edits(call.position))?;
        call.borrowed(describe::<Vec<T>>(), &&**this)
    },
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
    fn deep_prepare_all(
        &mut self,
        call: CallSite<'_>,
    ) -> Result<SmallVec<[PreparedArgument<'_>; 4]>>;

    #[doc(hidden)]
    fn deep_views(&self) -> SmallVec<[&RawView<'_>; 4]>;

    #[doc(hidden)]
    fn deep_write_back_one(&mut self, argument: usize, source: RowSource<'_>) -> Result<()>;
}

/// Implements the tuple of the elements in brackets, and each longer one.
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
            fn deep_prepare_all(&mut self, call: CallSite<'_>) -> Result<SmallVec<[PreparedArgument<'_>; 4]>> {
                Ok(SmallVec::from_iter([$(self.$n.deep_prepare(CallSite { position: $n, ..call })?),*]))
            }

            fn deep_views(&self) -> SmallVec<[&RawView<'_>; 4]> {
                std::iter::empty()$(.chain(self.$n.deep_view()))*.collect()
            }

            fn deep_write_back_one(&mut self, argument: usize, source: RowSource<'_>) -> Result<()> {
                $(if argument == $n {
                    return self.$n.deep_write_back(source);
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
