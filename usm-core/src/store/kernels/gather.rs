//! Writing the [`Addresses`] of the elements that `select` and `flatten` pick.

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::own_kernel::OwnKernel;
use super::selection_kernel::SelectionKernel;
use crate::Result;
use crate::path::{Cursor, Level, NO_ADDRESS, interpreter};
use crate::runtime::Work;
use crate::store::call::Call;
use crate::store::path_cache::RowEnds;
use crate::store::raw_box::RawBox;
use crate::store::selection::{Addresses, Selection};

#[derive(DeviceDeep, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PickedList {
    /// The registers `at`, `first` and `step`.
    registers: [u32; 3],
    /// How its elements share words, if they do.
    packing: [u32; 2],
}

fn run(
    raw_box: &RawBox,
    work: &mut Work,
    (name, is_gathered): (&'static str, bool),
    call: &Call<'_>,
    picked: &Addresses,
) -> Result<()> {
    let slot_words = 1 + u32::from(picked.is_narrow);
    let constants = &[("SLOT_WORDS", slot_words), ("IS_GATHERED", is_gathered.into())];
    let source =
        &|| [include_str!("gather.wgsl"), include_str!("row_ends.wgsl"), &interpreter()].concat();
    OwnKernel { name, constants, source }.run(
        &raw_box.context,
        work,
        call,
        picked.words / slot_words,
    )
}

impl PickedList {
    fn new(list: Cursor, level: &Level) -> Self {
        let packing = level.place.packing(|| level.pitch).map_or([0, 0], |it| [it.shift, it.pitch]);
        Self { registers: [list.at.0, list.first, list.step], packing }
    }
}

/// Picks from the `list` that `level` ends on, which counts in `slots` if it has those. The `call` has the indices
/// as its one argument so far.
pub(in crate::store) fn select<'a>(
    raw_box: &RawBox,
    work: &mut Work,
    mut call: Call<'a>,
    (list, level, slots): (Cursor, &Level, Option<&'a Addresses>),
    picked: &'a Addresses,
) -> Result<()> {
    let source = slots.unwrap_or(picked);
    call.add_plain(&PickedList::new(list, level));
    call.add_bound((&picked.storage, picked.words), list.len);
    call.add_words(&source.storage, source.words);
    call.add_words(&picked.storage, picked.words);
    call.also_reads.extend(slots.map(|slots| &slots.id));
    call.also_writes = Some(&picked.id);
    run(raw_box, work, ("select_elements", slots.is_some()), &call, picked)
}

/// Picks all the elements of the selected `rows`, which `level` ends on.
pub(in crate::store) fn flatten(
    raw_box: &RawBox,
    work: &mut Work,
    (rows, level): (&Selection, &Level),
    ends: &RowEnds,
    picked: &Addresses,
) -> Result<()> {
    let words = 1 + 3 * u64::from(rows.count);
    let lists = raw_box.context.workspace(words, || "there are too many rows to flatten".into())?;
    let mut kernel = SelectionKernel::new("cursors", rows);
    kernel.args.operands[0] = NO_ADDRESS;
    kernel.run_on_words(work, raw_box, &lists, words as u32, rows.count)?;

    let mut call = Call::default();
    call.add_plain(&PickedList::new(Cursor::default(), level));
    call.add_words(&ends.storage, ends.rows);
    call.add_words(&lists, words as u32);
    call.add_words(&picked.storage, picked.words);
    run(raw_box, work, ("flatten_rows", false), &call, picked)
}
