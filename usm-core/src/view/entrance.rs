//! A view as the argument of a kernel or a shader, and what stores through it may reach.

use std::ops::Range;

use super::Resolved;
use super::cursor::{Cursor, Op, span_words};
use super::route::{Route, Spot};
use super::selection::Selection;
use super::structure::Structure;
use crate::device::{Entrance, Held, Words};
use crate::lower::{Extent, Hop, Root};
use crate::schema::{Plan, Ty};

/// For a kernel, which is compiled for the hops that the elements take.
pub(super) fn of(plan: &Plan, route: &Route, head: Cursor) -> Entrance {
    let spot = &route.levels[0].spot;
    let table = &plan.tables[spot.table];
    let (extent, handle) = match route.levels[0].spacing {
        None => (Extent::Part, [head.at, head.first, 0, 0]),
        Some(spacing) => (
            Extent::List { adjacent: spot.is_row && head.step == 1 },
            match spacing.shift {
                0 => {
                    [head.pick(0, spacing).at, 0, head.len, head.step.wrapping_mul(spacing.stride)]
                }
                _ => [head.at, head.first, head.len, head.step],
            },
        ),
    };
    let root = Root {
        source: 0,
        extent,
        ty: root_type(plan, spot),
        columns: table.columnar.then_some(table.ty),
        is_row: spot.is_row,
        fixed: spot.fixed,
        hops: route.hops.iter().map(|hop| hop.0).collect(),
    };
    let words = handle.into_iter().chain(route.hops.iter().flat_map(|hop| hop.1)).collect();
    Entrance::new(root, words, spot.pitch)
}

fn root_type(plan: &Plan, spot: &Spot) -> Ty {
    if spot.is_row { plan.tables[spot.table].ty } else { spot.ty() }
}

impl Resolved {
    /// Turns the columns that a kernel may write, which it knows from its argument's type alone, into
    /// those of the box.
    pub fn written(
        &self,
        plan: &Plan,
        columns: &[(usize, Range<u32>)],
    ) -> Vec<(usize, Range<u32>)> {
        let spot = &self.route.levels[0].spot;
        let (beneath, own_plan) = (plan.segments_beneath(spot.site), root_type(plan, spot).plan());
        let mut written = Vec::new();
        for (segment, bytes) in columns {
            let start = spot.bytes.start;
            let own = if spot.in_array {
                spot.bytes.clone()
            } else {
                start + bytes.start..start + bytes.end
            };
            written.extend((*segment == 0).then_some((spot.segment, own)));
            let ty = own_plan.as_ref().ok().map(|own| own.tables[own.segments[*segment].table].ty);
            let alike =
                beneath.iter().filter(|&&n| Some(plan.tables[plan.segments[n].table].ty) == ty);
            written.extend(alike.map(|&n| (n, bytes.clone())));
        }
        written
    }

    /// For a shader, whose `root` is fixed beforehand. None if the view does not fit that.
    pub fn general_entrance(&self, held: &Held, root: &Root) -> Option<Entrance> {
        let (levels, root) = (&self.route.levels[..], root.clone());
        let (mut narrow, mut pitch) = ([0, u32::MAX, 1], self.leaf().pitch);
        let mut ops = match levels {
            [_] => {
                let words = Words::from_slice(&[self.head.at, self.head.first]);
                return Some(Entrance::new(root, words, pitch));
            }
            [_, leaf] => &leaf.ops[..],
            [_, rows, leaf] if leaf.ops.is_empty() && root.hops.contains(&Hop::Narrow) => {
                &rows.ops[..]
            }
            _ => return None,
        };
        let mut stand_in = None;
        if levels.len() == 3 {
            // A path sees through cells, so the numbers of a block may lie in a table of cells.
            let declared = root.ty.bare().parts()[0];
            let actual = held.tables.plan.tables[self.leaf().table].ty;
            if declared != actual && declared.is_recursive() {
                return None;
            }
            stand_in = Some((declared, actual));
            if let [before @ .., Op::Narrow(span)] = ops {
                (ops, narrow) = (before, span_words(*span));
            }
            let [before @ .., Op::List { pitch: own, .. }] = ops else { return None };
            (ops, pitch) = (before, *own);
        }

        let structure = Structure::without_waiting(held);
        let select = |ops: &[Op]| {
            let lists = Selection::new(vec![self.head], levels[0].spacing?, levels[0].spot.clone());
            let spot = if levels.len() == 2 { self.leaf() } else { &levels[0].spot };
            Some(lists.ok()?.then(ops, spot).simplified(|address| structure.word(address)))
        };
        let (mut selection, mut jump) = (select(ops)?, [0; 3]);
        if !selection.is_even() && selection.count > 0 {
            let (before, rest) = ops.split_at(ops.iter().position(Op::loads)?);
            let [_, Op::Pick(_, spacing), after @ ..] = rest else { return None };
            if spacing.shift != 0 || after.iter().any(Op::loads) {
                return None;
            }
            // Where a link to row 0, or a long list that starts there, would lead.
            let header = |address| Some(if address == 0 { 0 } else { u32::MAX });
            let place = Cursor::default().follow(rest, header).ok()?;
            (selection, jump) = (select(before)?, [place.at, spacing.stride, place.first]);
        }

        let (list, bytes) =
            (selection.lists.first().copied().unwrap_or_default(), root.ty.row().bytes as u32);
        let handle = match selection.progression() {
            None if selection.count > 0 && selection.spacing.stride != 1 => return None,
            None => [list.at, list.first, list.len, list.step],
            Some((at, distance)) if bytes % 4 == 0 => [at, 0, list.len, distance],
            // Counted in elements from address 0, which one binding is small enough for.
            Some((at, distance)) => {
                [0, (4 * at + selection.byte) / bytes, list.len, distance.wrapping_mul(4 / bytes)]
            }
        };
        let words = handle.into_iter().chain(jump).chain(narrow).collect();
        Some(Entrance { root, words, pitch, stand_in })
    }

    /// Whether it selects the counts of C arrays, which belong to the shape.
    pub fn is_fixed(&self) -> bool {
        self.leaf().fixed
    }
}
