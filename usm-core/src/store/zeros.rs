//! Lists of zeros that are made on the device, with nothing uploaded.

use std::sync::Arc;

use super::argument::PreparedArgument;
use super::kernels::{movers, row_ends};
use super::path_cache::RowEnds;
use super::raw_box::RawBox;
use super::resolver::Resolver;
use super::selection::SelectedWords;
use super::subtree::SubtreeShape;
use crate::path::ViewPath;
use crate::runtime::{Context, Work};
use crate::schema::{Plan, TableId, Tables, TypeFlags};
use crate::units::WordAddress;
use crate::{Error, Result};

/// A `Vec<T>`, which is the root type of `plan`, of this length.
pub(crate) fn zeros(context: &Arc<Context>, plan: &'static Plan, len: usize) -> Result<RawBox> {
    require_fixed_size(plan, 1)?;
    let mut work = Work::default();
    let list = zeroed_list(context, plan, &[len as u64], &mut work)?;
    context.push(work)?;
    Ok(list)
}

/// A `Vec<Vec<T>>` whose rows have the lengths in `lens`, a `Vec<u32>`.
pub(crate) async fn zeros_ragged(
    context: &Arc<Context>,
    plan: &'static Plan,
    lens: &PreparedArgument<'_>,
) -> Result<RawBox> {
    require_fixed_size(plan, 2)?;
    let (source, resolved) = lens.resolved().await?;
    let lens = Resolver::new(source).leaves(&resolved).await?.selection.clone();
    context.collect_faults(&source.id);
    let ends = RowEnds::new(context, lens.count)?;
    let mut work = Work::default();
    movers::gather(&mut work, source, &[SelectedWords::all(&lens)], &ends.storage)?;
    ends.add_up(context, &mut work)?;
    let ids = resolved.addresses.iter().map(|it| &it.id).chain([&source.id]);
    let total = ends.download_total(context, work, ids).await?;

    let mut work = Work::default();
    let rows = zeroed_list(context, plan, &[ends.rows.into(), total.into()], &mut work)?;
    let headers = rows.tables.regions[SubtreeShape::ELEMENTS].base;
    row_ends::write_list_headers(
        context,
        &mut work,
        &ends.storage,
        ends.rows,
        &rows.storage,
        headers,
    )?;
    context.push(work)?;

    // A `run_ragged` over these rows usually comes next, and need not find their ends again.
    let whole = Resolver::new(&rows).resolve_lists(&ViewPath::default(), 2).await?;
    whole.row_ends.get_or_init(|| ends.into());
    Ok(rows)
}

/// Fails unless the elements, which lie `depth` lists down, have no lists or pointers of their own.
fn require_fixed_size(plan: &Plan, depth: usize) -> Result<()> {
    let element = plan.tables[TableId::new(depth)].ty;
    if !element.reaches(TypeFlags::LINKED) {
        return Ok(());
    }
    Err(Error::usage(format!(
        "zeros need elements of a fixed size, and `{}` holds a list or a pointer; `upload` it instead",
        element.rust()
    )))
}

/// A box of a list, with this many `rows` in each table after the root's. `work` writes the list's header.
fn zeroed_list(
    context: &Arc<Context>,
    plan: &'static Plan,
    rows: &[u64],
    work: &mut Work,
) -> Result<RawBox> {
    let with_root = std::iter::once(1).chain(rows.iter().copied()).collect();
    let mut list = RawBox::zeroed(context, Tables::new(plan, &plan.padded(&with_root))?)?;
    let header = [0, rows[0] as u32];
    list.shape.update(WordAddress::ZERO, &header);
    work.write(&list.storage, WordAddress::ZERO, &header);
    Ok(list)
}
