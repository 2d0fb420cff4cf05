//! The one walk over a stored row, for code that has the row's layout and no Rust type.
//!
//! Checking a download, finding the shape of a subtree and matching the rows of two values all need
//! to find the lists and links of a row, and must agree on which variant of an enum is there.
//! [`visit_row`] does that part, and a [`RowVisitor`] says what to do on arrival:
//!
//! ```text
//! struct Node { id: u32, next: Option<Box<Node>> }       a row in which `next` is `Some`
//!
//! record(Node, 0)   scalar(id, 0)   record(next, 4)   tag(next, 4)   link(Box, 8)
//! ```
//!
//! The walk stays within one row. A visitor that follows links queues their rows and visits them
//! later, so no stack grows with the depth of the data.

use super::{PartError, PartResult};
use crate::schema::{PartLayout, RecordKind, TypeKind};
use crate::units::ByteOffset;

/// What [`visit_row`] calls for the parts of a row. The visitor knows which row it is on and reads
/// the words itself; `at` is where a part starts in that row.
pub(crate) trait RowVisitor {
    /// Whether the part may hold anything of interest. If not, the walk skips all of it.
    fn enters(layout: &PartLayout) -> bool;

    /// The tag of an enum or an `Option`, as [`PartLayout::tag`] gives it. `Some` is any but zero.
    fn tag(&mut self, layout: &PartLayout, at: ByteOffset) -> PartResult<u32>;

    /// Visits a list or a link.
    fn link(&mut self, layout: &PartLayout, at: ByteOffset) -> PartResult;

    fn scalar(&mut self, _layout: &PartLayout, _at: ByteOffset) -> PartResult {
        Ok(())
    }

    /// Visits a struct, map, enum, variant or `Option`, before its tag and its parts.
    fn record(&mut self, _layout: &PartLayout, _at: ByteOffset) -> PartResult {
        Ok(())
    }
}

/// Shows `visitor` the parts of its current row, entering only the variants that are present. An
/// error gets the path from the row to the part that failed.
pub(crate) fn visit_row(visitor: &mut impl RowVisitor, layout: &PartLayout) -> PartResult {
    visit_part(visitor, layout, ByteOffset::ZERO)
}

fn visit_part<V: RowVisitor>(visitor: &mut V, layout: &PartLayout, at: ByteOffset) -> PartResult {
    if !V::enters(layout) {
        return Ok(());
    }
    match layout.ty.kind() {
        TypeKind::Scalar(_) => visitor.scalar(layout, at),
        TypeKind::List(_) | TypeKind::Link(_) => visitor.link(layout, at),
        // A layout's type has no wrappers.
        TypeKind::Wrap { .. } => Ok(()),
        TypeKind::Array(_, len) => {
            let element = &layout.parts[0];
            for index in 0..*len {
                let visited = visit_part(visitor, element, at + index as u32 * element.bytes);
                visited.map_err(|error| error.in_element(index))?;
            }
            Ok(())
        }
        TypeKind::Record(record) => {
            visitor.record(layout, at)?;
            let present = match record.kind {
                RecordKind::Enum => {
                    let variant = checked_variant(layout, visitor.tag(layout, at)?)?;
                    variant..variant + 1
                }
                RecordKind::Option => 0..usize::from(visitor.tag(layout, at)? != 0),
                RecordKind::Struct | RecordKind::Map | RecordKind::Variant => 0..layout.parts.len(),
            };
            for n in present.filter(|&n| !layout.parts[n].is_skipped) {
                let part = &layout.parts[n];
                let visited = visit_part(visitor, part, at + part.offset.0);
                visited.map_err(|error| error.in_field(layout, n))?;
            }
            Ok(())
        }
    }
}

/// The variant that an enum's tag selects. A kernel can store any number to the tag of an enum
/// with no payloads.
#[inline]
pub(super) fn checked_variant(layout: &PartLayout, tag: u32) -> PartResult<usize> {
    let variants = layout.parts.len();
    if (tag as usize) < variants {
        return Ok(tag as usize);
    }
    Err(PartError::new(format!(
        "{tag} is not a valid tag of `{}`, which has {variants} variants",
        layout.ty
    )))
}
