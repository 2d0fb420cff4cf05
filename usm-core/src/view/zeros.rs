//! Lists that are made on the device.

use std::sync::Arc;

use super::ragged::{Ends, scan_kernel};
use super::selection::Strip;
use super::{Structure, Trail, movers};
use crate::device::{Context, Given, Held, Work};
use crate::schema::{Plan, Tables, Traits};
use crate::{Error, Result};

/// Fails unless the rows of the innermost table, which is the last of `depth`, lead nowhere.
fn require_fixed_size(plan: &Plan, depth: usize) -> Result<()> {
    let element = plan.tables[depth].ty;
    if !element.reaches(Traits::LINKED) {
        return Ok(());
    }
    Err(Error::usage(format!(
        "zeros need elements of a fixed size, and `{}` holds a list or a pointer; `upload` it instead",
        element.rust()
    )))
}

/// A list of zeros, with this many rows in each table beneath the root.
fn list(
    context: &Arc<Context>,
    plan: &'static Plan,
    rows: &[u64],
    work: &mut Work,
) -> Result<Held> {
    let mut held = Held::blank(context, Tables::new(plan, &plan.padded(&[&[1], rows].concat()))?)?;
    let header = [0, rows[0] as u32];
    held.known.note(0, &header);
    work.write(&held.storage, 0, &header);
    Ok(held)
}

pub(crate) fn zeros(context: &Arc<Context>, plan: &'static Plan, len: usize) -> Result<Held> {
    require_fixed_size(plan, 1)?;
    let mut work = Work::default();
    let held = list(context, plan, &[len as u64], &mut work)?;
    context.push(work).map(|()| held)
}

pub(crate) fn zeros_ragged(
    context: &Arc<Context>,
    plan: &'static Plan,
    lens: &Given<'_>,
) -> Result<Held> {
    require_fixed_size(plan, 2)?;
    let (source, view) = lens.resolved()?;
    let lens = Strip::whole(&Structure::of(source).selected(&view)?.leaves);
    context.collect_faults(&source.mark);
    let ends = Ends::new(
        context,
        lens.selection.count,
        |work, to| movers::gather(work, source, std::slice::from_ref(&lens), to),
        |total| context.report(&source.mark, &total.flight),
    )?;
    let mut work = Work::default();
    let held = list(context, plan, &[ends.rows.into(), ends.total.into()], &mut work)?;
    let base = held.tables.regions[1].base;
    let lists = [(&ends.storage, ends.rows), (&held.storage, base + 2 * ends.rows)];
    scan_kernel(context, &mut work, ("make_lists", ends.rows), [base, 0, 0], &lists)?;
    context.push(work)?;
    Structure::of(&held).resolve(&Trail::default(), 2)?.ends.get_or_init(|| ends.into());
    Ok(held)
}
