//! Sending a whole value into a storage, and noting on the way what the host keeps of it.

use super::changes::{ImageBlocks, MirroredParts};
use super::mirror::{Mirror, MirrorUse, segment_rows};
use super::shape_cache::{ShapeCache, ShapeRecorder};
use super::upload::RowUpload;
use crate::Result;
use crate::host::CountedValue;
use crate::runtime::{AccessPattern, Context, Storage, Uploader};
use crate::schema::{Plan, Tables};

pub(super) struct SentValue {
    pub storage: Storage,
    pub shape: ShapeCache,
    pub mirror: Option<Mirror>,
}

/// Names a value in the error for one that exceeds the device's limit.
pub(super) fn too_large(plan: &Plan) -> impl FnOnce() -> String {
    || format!("this `{}` is too large for the device", plan.root)
}

/// Zeroed memory for these tables.
pub(super) fn allocate(context: &Context, tables: &Tables) -> Result<Storage> {
    context.allocate_for(AccessPattern::Random, tables.words.into(), too_large(tables.plan))
}

/// Sends `value` into `reused`, or else into new memory. It sets `is_overwritten` once the old contents of
/// `reused` are lost.
pub(super) fn send_value(
    context: &Context,
    value: &CountedValue<'_>,
    tables: &Tables,
    reused: Option<&Storage>,
    usage: Option<MirrorUse>,
    is_overwritten: &mut bool,
) -> Result<SentValue> {
    let storage = match reused {
        None if context.is_slow_to_allocate(tables.words) => None,
        None => Some(allocate(context, tables)?),
        Some(storage) => Some(storage.clone()),
    };
    // An uploader takes its memory when it is made, so running out leaves `reused` as it was.
    let uploader = match &storage {
        Some(storage) if context.may_send_directly(storage)? => None,
        _ => Some(Uploader::new(context, tables.words.into())?),
    };
    *is_overwritten |= reused.is_some();

    let recorder = ShapeRecorder::new(tables, segment_rows(value));
    let mut mirror = usage.map(|usage| Mirror::new(value, tables, usage));
    let image = mirror.as_mut().and_then(|mirror| mirror.image.as_mut());
    let observer = &|table, first, rows: &[u32]| recorder.record(table, first, rows);
    let upload = MirroredParts {
        parts: RowUpload::whole(value, tables, observer),
        image: image.map(|image| ImageBlocks::new(image.words_mut())),
    };
    let target = || storage.clone().map_or_else(|| allocate(context, tables), Ok);
    let storage = match uploader {
        Some(uploader) => uploader.send_parts_to_new(target, &upload)?,
        None => {
            let storage = target()?;
            context.send_directly(&storage, &upload).map(|()| storage)?
        }
    };
    drop(upload);
    Ok(SentValue { storage, shape: recorder.finish(), mirror })
}
