//! An argument of a kernel, once it is on the device or small enough for the uniforms.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::binding::{ArgumentWords, written_through};
use super::path_cache::ResolvedPath;
use super::raw_box::RawBox;
use super::raw_view::RawView;
use crate::compiler::{FaultSite, Lowered, Program, Writes};
use crate::schema::Ty;
use crate::{Error, Result};

pub(crate) enum PreparedArgument<'a> {
    /// A value that travels in the uniforms.
    Inline { ty: Ty, words: ArgumentWords },
    /// A box that was on the device already, or a view of one.
    InPlace { raw_box: &'a RawBox, view: Option<Arc<ResolvedPath>> },
    /// A value that was uploaded for this call.
    Uploaded(Box<RawBox>),
    /// The same, to be written back afterwards.
    Borrowed(Box<RawBox>),
}

impl PreparedArgument<'_> {
    /// The box, and the part of it that is meant, even if that is all of it.
    pub(super) async fn resolved(&self) -> Result<(&RawBox, Arc<ResolvedPath>)> {
        let raw_box = match self {
            Self::InPlace { raw_box, view: Some(view) } => return Ok((raw_box, view.clone())),
            Self::InPlace { raw_box, view: None } => raw_box,
            Self::Uploaded(raw_box) | Self::Borrowed(raw_box) => &**raw_box,
            Self::Inline { ty, .. } => {
                return Err(Error::usage(format!("this `{ty}` is in no box")));
            }
        };
        Ok((raw_box, RawView::whole(raw_box).resolve().await?))
    }

    /// Tells its box what a kernel may store through it.
    pub(super) fn note_written(&self, writes: &Writes) {
        match self {
            Self::InPlace { raw_box, view: Some(view) } if view.binding.is_some() => {
                let place = &view.route.levels[0].place;
                raw_box.note_written(|| written_through(place, &writes.columns));
            }
            Self::InPlace { raw_box, .. } => raw_box.note_written(|| writes.columns.clone()),
            Self::Borrowed(raw_box) => raw_box.note_written(|| writes.columns.clone()),
            Self::Inline { .. } | Self::Uploaded(_) => {}
        }
    }
}

/// Tells the boxes whose variants a call may change. The call must have joined the batch or been lent them.
pub(super) fn note_variant_stores(lowered: &Lowered, arguments: &[PreparedArgument<'_>]) {
    for (argument, writes) in arguments.iter().zip(&lowered.writes) {
        if let PreparedArgument::InPlace { raw_box, .. } = argument
            && writes.stores_variants
        {
            raw_box.variant_stores.fetch_add(1, Ordering::Relaxed);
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
            let FaultSite { file, line, path } = program.site(store);
            let of_file = if file.is_empty() { String::new() } else { format!(" of {file}") };
            return Err(Error::usage(format!(
                "`{}` stores through `{}` at line {line}{of_file}, in `{path}`, but that argument is only \
                 sent, so the result would be lost; pass it as `&mut`, or in a `DeviceBox`",
                program.name,
                program.parameter(n)
            )));
        }
    }
    Ok(())
}
