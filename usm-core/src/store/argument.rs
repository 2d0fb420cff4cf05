//! An argument of a kernel, once it is on the device or small enough for the uniforms.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::binding::{ArgumentBinding, ArgumentWords, written_through};
use super::call::Call;
use super::path_cache::ResolvedPath;
use super::raw_box::RawBox;
use super::raw_view::RawView;
use crate::compiler::{Lowered, Program, Writes};
use crate::schema::{Column, Ty};
use crate::{Error, Result};

pub(crate) enum PreparedArgument<'a> {
    /// A value that travels in the uniforms.
    Inline { ty: Ty, words: ArgumentWords },
    /// A box that was on the device already, or a view of one.
    InPlace { raw_box: &'a RawBox, view: Option<Arc<ResolvedPath>> },
    /// A box whose lists the kernel edits.
    Edited(&'a mut RawBox),
    /// A value that was uploaded for this call.
    Uploaded(Box<RawBox>),
    /// The same, to be written back afterwards.
    Borrowed(Box<RawBox>),
}

impl PreparedArgument<'_> {
    pub(super) fn raw_box(&self) -> Option<&RawBox> {
        match self {
            Self::Inline { .. } => None,
            Self::InPlace { raw_box, .. } => Some(raw_box),
            Self::Edited(raw_box) => Some(raw_box),
            Self::Uploaded(raw_box) | Self::Borrowed(raw_box) => Some(raw_box),
        }
    }

    pub(super) fn is_borrowed(&self) -> bool {
        matches!(self, Self::Borrowed(_))
    }

    /// Whether its box is the caller's.
    pub(super) fn outlasts_call(&self) -> bool {
        matches!(self, Self::InPlace { .. } | Self::Edited(_))
    }

    /// Where in its box it starts, unless it is all of that.
    pub(super) fn binding(&self) -> Option<&ArgumentBinding> {
        let Self::InPlace { view, .. } = self else { return None };
        view.as_ref()?.binding.as_ref()
    }

    /// The box, if all of it is meant.
    pub(super) fn whole_box(&self) -> Option<&RawBox> {
        self.raw_box().filter(|_| self.binding().is_none())
    }

    /// The box, if the call may change its shape.
    pub(super) fn exclusive_box(&mut self) -> Option<&mut RawBox> {
        match self {
            Self::Edited(raw_box) => Some(raw_box),
            Self::Borrowed(raw_box) => Some(raw_box),
            _ => None,
        }
    }

    /// The box, and the part of it that is meant, even if that is all of it.
    pub(super) async fn resolved(&self) -> Result<(&RawBox, Arc<ResolvedPath>)> {
        match (self, self.raw_box()) {
            (Self::InPlace { raw_box, view: Some(view) }, _) => Ok((raw_box, view.clone())),
            (_, Some(raw_box)) => Ok((raw_box, RawView::whole(raw_box).resolve().await?)),
            (_, None) => Err(Error::usage("a value in the uniforms is in no box")),
        }
    }

    /// The columns of its box that a kernel may store to through it.
    pub(super) fn written_columns(&self, writes: &Writes) -> Vec<Column> {
        match self {
            Self::InPlace { view: Some(view), .. } if view.binding.is_some() => {
                written_through(&view.route.levels[0].place, &writes.columns)
            }
            _ => writes.columns.clone(),
        }
    }

    /// Tells its box of those.
    pub(super) fn note_written(&self, writes: &Writes) {
        if let Some(raw_box) = self.raw_box() {
            raw_box.note_written(|| self.written_columns(writes));
        }
    }
}

impl<'a> Call<'a> {
    pub fn add_argument(&mut self, argument: &'a PreparedArgument<'_>) {
        if let PreparedArgument::Inline { ty, words } = argument {
            self.add_inline(*ty, words);
        } else if let Some(raw_box) = argument.raw_box() {
            self.add_box(raw_box, argument.binding());
        }
        if let PreparedArgument::InPlace { view: Some(view), .. } = argument
            && let Some(addresses) = &view.addresses
        {
            self.gather_last_argument(addresses);
        }
    }
}

/// Tells the boxes whose variants a call may change. The call must have joined the batch or been lent them.
pub(super) fn note_variant_stores(lowered: &Lowered, arguments: &[PreparedArgument<'_>]) {
    for (argument, writes) in arguments.iter().zip(&lowered.writes) {
        if let Some(raw_box) = argument.raw_box()
            && writes.stores_variants
        {
            raw_box.stores.variants.fetch_add(1, Ordering::Relaxed);
        }
    }
}

/// Fails if the program may store through an argument that will not come back to the host.
pub(super) fn refuse_lost_stores(
    program: &Program,
    lowered: &Lowered,
    arguments: &[PreparedArgument<'_>],
) -> Result<()> {
    for (n, (argument, writes)) in arguments.iter().zip(&lowered.writes).enumerate() {
        if let PreparedArgument::Inline { .. } | PreparedArgument::Uploaded(_) = argument
            && let Some(store) = writes.first_store
        {
            return Err(Error::usage(format!(
                "`{}` stores through `{}` at {}, but that argument is only \
                 sent, so the result would be lost; pass it as `&mut`, or in a `DeviceBox`",
                program.name,
                program.parameter(n),
                program.site(store)
            )));
        }
    }
    Ok(())
}
