//! A view as the argument of a `Shader`.
//!
//! A kernel is compiled for the steps of each view that it is given. A shader is compiled once, for the
//! application's pipeline, so a view must be brought into the one form that [`RootKind::AnyList`] allows:
//! an evenly spaced list, then at most one link to follow from each element, then at most one range.
//!
//! ```text
//! at![nodes[..].rank]            a list of numbers
//! at![nodes[..].parent.rank]     a list of links, and the way from a row number to `rank`
//! at![rows[1..][2..]]            a list of lists' headers, and a range of each
//! at![nodes[..].parent.pos[0]]   refused: it takes two loads
//! ```
//!
//! [`RootKind::AnyList`]: crate::path::RootKind::AnyList

use super::binding::{ArgumentBinding, ArgumentWords, TableSubstitute};
use super::path_cache::ResolvedPath;
use super::raw_box::RawBox;
use super::resolver::Resolver;
use super::selection::Selection;
use crate::path::{AddressStep, ArgumentRoot, Bounds, Cursor, RouteStep, Span};
use crate::units::WordAddress;

/// The binding of a view for a shader that was compiled for `root`, unless it has no such form.
pub(super) fn shader_binding(
    raw_box: &RawBox,
    view: &ResolvedPath,
    root: &ArgumentRoot,
) -> Option<ArgumentBinding> {
    if view.addresses.is_some() {
        return None;
    }
    let mut binding =
        ArgumentBinding::new(root.clone(), ArgumentWords::new(), view.last_level().pitch);
    let mut inner_range = Bounds::of(Span::ALL);
    // The steps from each element of the outer list to an element of the argument.
    let steps = match &view.route.levels[..] {
        [_] => {
            binding.words.extend([view.head.at.0, view.head.first]);
            return Some(binding);
        }
        [_, level] => &level.steps[..],
        [_, rows, numbers] if numbers.steps.is_empty() && !root.inner.is_empty() => {
            let declared = root.ty.bare().parts()[0];
            let actual = numbers.place.table().ty;
            // Only the one table can be substituted, and a recursive type is reached by other ways too.
            if declared != actual && declared.is_recursive() {
                return None;
            }
            binding.substitute = Some(TableSubstitute { declared, actual });

            // The shader opens each inner list itself, and applies the range.
            let mut steps = &rows.steps[..];
            if let [before @ .., last] = steps
                && let AddressStep::Range { bounds, .. } = last.step
            {
                steps = before;
                inner_range = bounds;
            }
            let [before @ .., header, _rows] = steps else { return None };
            let AddressStep::List { pitch } = header.step else { return None };
            binding.pitch = pitch;
            before
        }
        _ => return None,
    };

    let mut elements = select(raw_box, view, steps)?;
    let mut link = [0; 3];
    if !elements.is_strided() && elements.count > 0 {
        let (before, rest) = steps.split_at(steps.iter().position(|step| step.step.loads())?);
        link = link_words(rest)?;
        elements = select(raw_box, view, before)?;
    }
    let Cursor { at, first, len, step } = list_of(&elements, root.ty.row().bytes as u32)?;
    binding.words.extend([at.0, first, len, step]);
    binding.words.extend(link);
    binding.words.extend(inner_range.operands());
    Some(binding)
}

/// The parts that `steps` lead to from the view's outer list, with the steps folded in if they can be.
fn select(raw_box: &RawBox, view: &ResolvedPath, steps: &[RouteStep]) -> Option<Selection> {
    let mut selection = Selection::of_lists(vec![view.head], &view.route.levels[0]).ok()?;
    selection.steps = steps.to_vec();
    if view.depth() == 1 {
        selection.place = view.leaf().clone();
    }
    let resolver = Resolver::host_only(raw_box);
    Some(selection.simplified(|address| resolver.word(address)))
}

/// The three words for `steps` that load one row number, and go on from that row with no other load.
fn link_words(steps: &[RouteStep]) -> Option<[u32; 3]> {
    let [_load, rows, index, after @ ..] = steps else { return None };
    let AddressStep::Rows { stride, .. } = rows.step else { return None };
    if !matches!(index.step, AddressStep::Index { .. })
        || after.iter().any(|step| step.step.loads())
    {
        return None;
    }
    // Find where they would lead from a link to row 0, or from a long list that starts there.
    let header = |address| Some(if address == WordAddress::ZERO { 0 } else { u32::MAX });
    let part = Cursor::default().follow(steps.iter().map(|step| step.step), header).ok()?;
    Some([part.at.0, stride, part.first])
}

/// The selection as the shader expects a list of elements of this many `bytes`.
fn list_of(elements: &Selection, bytes: u32) -> Option<Cursor> {
    let Some(&list) = elements.lists.first() else { return Some(Cursor::default()) };
    if let Some(packing) = elements.packing {
        return (packing.pitch == 1).then_some(list);
    }
    let list = elements.as_strided_words()?;
    if bytes.is_multiple_of(4) {
        return Some(list);
    }
    // Narrow fields of wide rows become packed numbers that are counted from address 0. That fits in 32
    // bits, since the box fits in one binding.
    let first = (4 * list.at.0 + list.first) / bytes;
    Some(Cursor {
        at: WordAddress::ZERO,
        first,
        len: list.len,
        step: list.step.wrapping_mul(4 / bytes),
    })
}
