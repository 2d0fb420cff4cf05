//! A new value for one place: its rows go where there is room, and tables grow on the device.

use parking_lot::Mutex;

use super::cursor::Cursor;
use super::outline::Outline;
use super::resolve::Selected;
use super::route::{Route, Router, Spot};
use super::selection::{Selection, Strip};
use super::space::{Owned, Place, Space};
use super::trail::Leg;
use super::{Paths, Structure, Trail, movers};
use crate::device::{CAN_BLOCK, Courier, Held, Known, Notes, Storage, Work, too_large};
use crate::flatten::Flat;
use crate::schema::{Plan, Region, Tables, Traits, Ty};
use crate::{Error, Result};

/// `count` counts the new value, given the type of its place if that is behind a shared pointer.
pub(crate) fn replace<'a>(
    held: &mut Held,
    trail: &Trail,
    count: impl FnOnce(Option<Ty>) -> Result<Flat<'a>>,
) -> Result<()> {
    held.check()?;
    held.context.driver.check()?;
    let spot = route(held, trail)?.levels.remove(0).spot;
    let mut flat = count(spot.is_shared.then(|| held.tables.plan.tables[spot.table].ty))?;
    let (words, is_wasteful) = (held.tables.words, may_compact(held, 0));
    match attempt(held, trail, &mut flat) {
        Err(Error::TooLarge { .. }) if is_wasteful && !held.is_broken => {
            compact(held)?;
            attempt(held, trail, &mut flat)?;
        }
        done => done?,
    }
    // Packing waits for the device, so free rows, which later values can use, get more patience.
    let has_bloated = held.tables.words / 3 > held.space.tight_words / 2;
    match held.tables.words > words && has_bloated && may_compact(held, held.tables.words / 3 * 2) {
        // The value is in place, and stays so if there is no memory to pack it in.
        true => compact(held)
            .or_else(|error| matches!(error, Error::OutOfMemory { .. }).then_some(()).ok_or(error)),
        false => Ok(()),
    }
}

fn attempt(held: &mut Held, trail: &Trail, flat: &mut Flat<'_>) -> Result<()> {
    let route = route(held, trail)?;
    let (cursor, spot) = (Structure::of(held).head(trail, &route)?, route.levels[0].spot.clone());
    let place = place(held.tables.regions[spot.table], cursor, &spot);
    let (old, leaks) = old_rows(held, place, Selection::one(cursor, spot.clone()), flat.plan)?;

    // Until all is done, the box has a space that is safe whatever happens.
    let forgetful = held.space.forgetful(&held.tables);
    let mut space = std::mem::replace(&mut held.space, forgetful);
    space.leaks |= leaks;
    let has_links = spot.ty().reaches(Traits::LINKED);
    if has_links {
        space.release(place, &old);
    }
    let homes = homes(held.tables.plan, flat);
    let (tables, first_rows) = make_room(held, &mut space, flat, &homes)?;
    let (storage, mut known) = relocate(held, &tables)?;
    flat.start_at(&first_rows);
    flat.back_link = place.row;
    let (owned, unused) = divide(flat, &homes, &first_rows);
    space.free(&unused);
    homes.iter().flatten().chain([&spot.table]).for_each(|&table| known.even[table] = None);

    let context = held.context.clone();
    let words = (owned.iter().chain(&unused))
        .map(|(table, rows)| rows.len() as u64 * u64::from(tables.regions[*table].bytes) / 4);
    let courier = Courier::new(&context, words.sum())?;
    held.is_broken = storage.windows[0].id == held.storage.windows[0].id;
    let (notes, root) = (Notes::amending(&tables, known), Mutex::new(Vec::new()));
    let regions: Vec<_> =
        homes.iter().map(|home| home.map(|table| tables.regions[table])).collect();
    courier.send_rows(flat, &regions, &storage, &|table, first, rows| {
        homes[table].into_iter().for_each(|home| notes.see(home, first, rows));
        if (table, first) == (0, first_rows[0]) {
            *root.lock() = rows[..spot.ty().row().words() as usize].to_vec();
        }
    })?;

    let (mut known, root, region) = (notes.finish(), root.into_inner(), tables.regions[spot.table]);
    let at = region.base + place.row * region.stride() + place.word * region.pitch();
    for word in spot.ty().row().structure.iter().cloned().flatten() {
        known.note(at + word as u32 * region.pitch(), &root[word as usize..][..1]);
    }
    held.reshape(tables, storage, known);
    let to = Selection::one(Cursor { at, ..cursor }, Spot { pitch: region.pitch(), ..spot });
    movers::put(held, &[Strip::whole(&to.into())], &root).inspect_err(|_| held.is_broken = true)?;
    if has_links {
        space.remember(place, owned);
    }
    held.space = space;
    Ok(())
}

/// The way to the place, if it is one that can be replaced.
fn route(held: &Held, trail: &Trail) -> Result<Route> {
    let (legs, error) = (trail.legs(), |problem| trail.error(held.tables.plan.root, problem));
    if legs.contains(&Leg::Each) {
        return Err(error(
            "`replace` takes one place, and a range selects many; use `write`, or replace each",
        ));
    }
    let route = Router::new(&held.tables, &held.known, &legs).finish();
    let spot = &route.levels[0].spot;
    if spot.fixed || spot.is_raw {
        return Err(error(
            "a C array and its count change together; replace the struct that holds them",
        ));
    }
    Ok(route)
}

/// Narrow rows, which have no stride, count as words of row 0.
fn place(region: Region, cursor: Cursor, spot: &Spot) -> Place {
    let offset = cursor.at - region.base;
    let (row, word) = match region.stride() {
        _ if region.columnar => (offset % region.rows, offset / region.rows),
        0 => (0, offset),
        stride => (offset / stride, offset % stride),
    };
    Place { table: spot.table, row, word, ty: spot.ty() }
}

/// The rows that only the old value leads to, and whether it also has shared ones.
fn old_rows(
    held: &Held,
    place: Place,
    old: Selection,
    plan: &'static Plan,
) -> Result<(Owned, bool)> {
    if let Some(rows) =
        held.space.recall(place).or((!place.ty.reaches(Traits::LINKED)).then(Vec::new))
    {
        return Ok((rows, false));
    }
    let selected = Selected { lens: Vec::new(), leaves: old.into() };
    let outline = Outline::of(&Structure::of(held), &selected, plan, false)?;
    let rows = outline.parts[1..].iter().flat_map(|part| {
        part.selection
            .lists
            .iter()
            .map(|list| (part.selection.spot.table, list.first..list.first + list.len))
    });
    Ok((rows.collect(), outline.is_partial))
}

/// The box's table for each table of the new value that has rows to send. The root's own row goes to
/// the place, so its table is sent only if it has others.
fn homes(plan: &Plan, flat: &Flat<'_>) -> Vec<Option<usize>> {
    let is_sent = |table: usize| match table {
        0 => flat.plan.root.is_recursive() && flat.rows[0] > 1,
        _ => flat.rows[table] > 0,
    };
    let tables = flat.plan.tables.iter().enumerate();
    tables.map(|(n, table)| plan.table_of(table.ty).filter(|_| is_sent(n))).collect()
}

/// Divides the rows that were taken into those that links lead to, and the rest. Only the first can
/// be found again by following links, so the rest must be freed at once.
fn divide(flat: &Flat<'_>, homes: &[Option<usize>], first_rows: &[u32]) -> (Owned, Owned) {
    let mut gaps = flat.padding();
    gaps.push((0, first_rows[0]..first_rows[0] + 1));
    gaps.sort_unstable_by_key(|(table, rows)| (*table, rows.start));
    let (mut owned, mut unused) = (Owned::new(), Owned::new());
    for (table, home) in homes.iter().enumerate() {
        let Some(home) = *home else { continue };
        let mut start = first_rows[table];
        for (_, gap) in gaps.iter().filter(|gap| gap.0 == table) {
            owned.push((home, start..gap.start));
            unused.push((home, gap.clone()));
            start = gap.end;
        }
        owned.push((home, start..first_rows[table] + flat.rows[table] as u32));
    }
    owned.retain(|(_, rows)| !rows.is_empty());
    (owned, unused)
}

/// Takes rows for the new value. Gives the tables that have room for them, and the first in each.
fn make_room(
    held: &Held,
    space: &mut Space,
    flat: &Flat<'_>,
    homes: &[Option<usize>],
) -> Result<(Tables, Vec<u32>)> {
    let plan = held.tables.plan;
    let take = |space: &mut Space, n: usize| match homes[n] {
        Some(home) => space.take(
            home,
            flat.rows[n],
            if plan.tables[home].bytes.is_multiple_of(4) { 1 } else { 4 },
        ),
        None => Ok(0),
    };
    let taken: Vec<_> = (0..homes.len()).map(|n| take(space, n)).collect();
    let grown = |has_slack: bool| {
        let mut rows: Vec<_> =
            held.tables.regions.iter().map(|region| u64::from(region.rows)).collect();
        for (home, needed) in
            homes.iter().zip(&taken).filter_map(|(home, taken)| home.zip(taken.err()))
        {
            let slack = if has_slack { (needed / 4).next_multiple_of(4) } else { 0 };
            rows[home] = needed.saturating_add(slack);
        }
        let tables = Tables::new(plan, &rows)?;
        held.context
            .sizes
            .value
            .check(4 * u64::from(tables.words), too_large(plan))
            .map(|()| tables)
    };
    let tables = match taken.iter().all(Result::is_ok) {
        true => held.tables.clone(),
        false => grown(true).or_else(|_| grown(false))?,
    };
    space.grow(&tables);
    let first_rows = taken.iter().enumerate().map(|(n, taken)| taken.or_else(|_| take(space, n)));
    let first_rows = first_rows.collect::<Result<_, _>>();
    Ok((
        tables,
        first_rows.map_err(|_| Error::device("a table did not grow to hold its new rows"))?,
    ))
}

/// The box's memory, or a copy of it if its tables have grown or the application may yet use it.
fn relocate(held: &Held, tables: &Tables) -> Result<(Storage, Known)> {
    if tables.regions == held.tables.regions && !held.storage.is_lent() {
        return Ok((held.storage.clone(), held.known.clone()));
    }
    let (storage, mut work) =
        (held.context.allocate(tables.words.into(), too_large(tables.plan))?, Work::default());
    for (old, new) in held.tables.regions.iter().zip(&tables.regions) {
        for (from, to) in old.extents(0..old.rows).zip(new.extents(0..old.rows)) {
            work.copy(&held.storage, from, &storage, to.start);
        }
    }
    held.context.push(work)?;
    Ok((storage, held.known.moved(&held.tables, tables)))
}

/// Raw links may lead into the middle of a list, which packing would not keep.
fn may_compact(held: &Held, words: u32) -> bool {
    CAN_BLOCK
        && held.space.may_waste(&held.tables, words)
        && !held.tables.plan.root.reaches(Traits::RAW)
}

/// Packs the value afresh, by way of the host, and so drops every row that nothing leads to.
fn compact(held: &mut Held) -> Result<()> {
    let (plan, paths) = (held.tables.plan, Paths::default());
    let structure = Structure::new(&held.tables, &held.known, &paths, Some(held.image()?));
    let root = Selection::one(Cursor::default(), Spot::row(&held.tables, 0));
    let outline =
        Outline::of(&structure, &Selected { lens: Vec::new(), leaves: root.into() }, plan, true)?;
    let rows = outline.filled(&structure.words(&outline.values())?);
    drop(structure);

    let counts = plan.padded(&outline.counts);
    let tables = Tables::new(plan, &counts)?;
    let notes = Notes::new(&tables);
    rows.tables.iter().enumerate().for_each(|(table, rows)| notes.see(table, 0, rows));
    let known = notes.finish();
    let image = rows.into_image(tables.clone(), false);
    let storage = held.context.allocate(tables.words.into(), too_large(plan))?;
    Courier::new(&held.context, tables.words.into())?.send_words(&storage, 0, image.words())?;
    held.space = Space::new(&tables, counts.into_iter());
    held.reshape(tables, storage, known);
    Ok(())
}
