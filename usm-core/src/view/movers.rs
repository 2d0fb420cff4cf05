//! Moving the words of a selection on the device: by plain copies where they lie packed, and else by
//! the kernels of `movers.wgsl`.

use std::ops::Range;

use super::selection::{Selection, Strip};
use crate::device::{Call, Courier, Download, Held, Helper, Move, SMALL, Storage, When, Work};
use crate::flatten::describe;
use crate::{DeviceDeep, Result};

pub(super) const LOCATE: &str = include_str!("locate.wgsl");
const SOURCE: &[&str] = &[LOCATE, include_str!("movers.wgsl")];
/// The most words in a copy that shares a dispatch with others.
const SHORT_COPY: u64 = 64 << 10;

/// A selection as a kernel takes it, and what to move.
#[derive(DeviceDeep, Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Walk {
    at: u32,
    first: u32,
    step: u32,
    shift: u32,
    stride: u32,
    byte: u32,
    lists: u32,
    ops: u32,
    count: u32,
    pitch: u32,
    /// The first word of each place, and how many.
    word: u32,
    pub width: u32,
    /// What thread 0 starts at, in the selection and in the other memory.
    pub skip: u32,
    offset: u32,
    pub extra: [u32; 2],
}

impl Walk {
    pub fn of(selection: &Selection) -> Self {
        let list = selection.lists.first().copied().unwrap_or_default();
        Self {
            at: list.at,
            first: list.first,
            step: list.step,
            shift: selection.spacing.shift,
            stride: selection.spacing.stride,
            byte: selection.byte,
            lists: selection.lists.len() as u32,
            ops: selection.ops.len() as u32,
            count: selection.count,
            pitch: selection.spot.pitch,
            ..Self::default()
        }
    }

    fn along(strip: &Strip) -> Self {
        Self {
            word: strip.words.start,
            width: strip.words.len() as u32,
            ..Self::of(&strip.selection)
        }
    }
}

/// One of the kernels that take a `Walk`, the box, the selection's table and other memory.
pub(super) struct Mover<'a> {
    pub name: &'static str,
    pub source: &'a [&'a str],
    pub bytes: u32,
    pub mode: u32,
    pub walk: Walk,
    pub threads: u32,
    pub trusted: bool,
}

impl Mover<'_> {
    pub fn new(name: &'static str, walk: Walk, threads: u32) -> Self {
        Self { name, source: SOURCE, bytes: 4, mode: 0, walk, threads, trusted: false }
    }

    fn along(name: &'static str, strip: &Strip, threads: u32) -> Self {
        Self { bytes: strip.bytes().min(4), ..Self::new(name, Walk::along(strip), threads) }
    }

    pub fn run(
        self,
        work: &mut Work,
        held: &Held,
        selection: &Selection,
        other: (&Storage, u32),
    ) -> Result<()> {
        if self.threads == 0 {
            return Ok(());
        }
        let data = (&held.storage, held.tables.words);
        let table = (!selection.is_even()).then(|| table(held, selection)).transpose()?;
        let mut call = Call::default();
        call.arrangement.trusted = self.trusted;
        call.subject = Some(held);
        call.inline(describe::<Walk>(), bytemuck::cast_slice(&[self.walk]))?;
        for (storage, words) in [data, table.map_or(data, |table| (table, table.words)), other] {
            call.raw(storage, words)?;
        }
        let constants =
            [("TABLED", table.is_some().into()), ("BYTES", self.bytes), ("MODE", self.mode)];
        Helper { name: self.name, constants: constants.into() }.run(
            &held.context,
            work,
            self.source,
            &call,
            self.threads,
        )
    }
}

fn table<'a>(held: &Held, selection: &'a Selection) -> Result<&'a Storage> {
    if let Some(table) = selection.table.get() {
        return Ok(table);
    }
    let lists = selection.lists.iter().scan(0, |end, list| {
        *end += list.len;
        Some([*end, list.at, list.first])
    });
    let ops = selection.ops.iter().flat_map(|op| op.words());
    let words: Vec<_> = lists.flatten().chain(ops).chain(selection.mask.iter().copied()).collect();
    let table =
        held.context.allocate(words.len() as u64, || "the view selects too many lists".into())?;
    Courier::new(&held.context, words.len() as u64)?.send_words(&table, 0, &words)?;
    Ok(selection.table.get_or_init(|| table))
}

/// The words that strips take when packed one after another.
pub(super) fn packed_len(strips: &[Strip]) -> u64 {
    strips.iter().map(Strip::len).sum()
}

/// Each strip that is not empty, with its packed addresses.
fn laid_out(strips: &[Strip], start: u32) -> impl Iterator<Item = (&Strip, Range<u32>)> {
    strips.iter().filter(|strip| strip.len() > 0).scan(start, |end, strip| {
        let start = std::mem::replace(end, *end + strip.len() as u32);
        Some((strip, start..*end))
    })
}

/// Runs a kernel once for each window of the packed words, so that it needs but one binding for them.
fn by_windows(
    work: &mut Work,
    held: &Held,
    name: &'static str,
    strip: &Strip,
    packed: &Storage,
    words: Range<u32>,
) -> Result<()> {
    packed.pieces(words.clone()).try_for_each(|piece| {
        let mut mover = Mover::along(name, strip, piece.len() as u32);
        let (window, offset) = packed.window(piece.start);
        (mover.walk.skip, mover.walk.offset) = (piece.start - words.start, offset);
        mover.run(work, held, &strip.selection, (&window, window.words))
    })
}

pub(super) fn gather(
    work: &mut Work,
    held: &Held,
    strips: &[Strip],
    packed: &Storage,
) -> Result<()> {
    laid_out(strips, 0).try_for_each(|(strip, words)| match strip.contiguous() {
        Some(from) => {
            work.copy(&held.storage, from, packed, words.start);
            Ok(())
        }
        None => by_windows(work, held, "gather", strip, packed, words),
    })
}

fn scatter_name(strip: &Strip) -> &'static str {
    if strip.is_narrow() { "scatter_narrow" } else { "scatter" }
}

/// The reverse of `gather`, from the words that begin at `start`.
pub(super) fn scatter(
    work: &mut Work,
    held: &Held,
    strips: &[Strip],
    packed: &Storage,
    start: u32,
) -> Result<()> {
    laid_out(strips, start).try_for_each(|(strip, words)| match strip.contiguous() {
        Some(to) => {
            work.copy(packed, words, &held.storage, to.start);
            Ok(())
        }
        None => by_windows(work, held, scatter_name(strip), strip, packed, words),
    })
}

/// Sets the words of each place to the two of `pattern`, by turns.
pub(super) fn fill(work: &mut Work, held: &Held, strip: &Strip, pattern: [u32; 2]) -> Result<()> {
    if let (Some(words), [0, 0]) = (strip.contiguous(), pattern) {
        work.clear(&held.storage, words);
        return Ok(());
    }
    held.context.sizes.value.check(4 * strip.len(), || "the view selects too much".into())?;
    let mut mover =
        Mover { mode: 1, ..Mover::along(scatter_name(strip), strip, strip.len() as u32) };
    mover.walk.extra = pattern;
    mover.run(work, held, &strip.selection, (&held.storage, held.tables.words))
}

/// Copies strips to others of the same sizes, as if it read them all first.
pub(super) fn copy(
    work: &mut Work,
    (source, from): (&Held, &[Strip]),
    (held, to): (&Held, &[Strip]),
) -> Result<()> {
    if let ([from], [to]) = (from, to)
        && let Some([start, distance, pitch]) = to.lattice()
    {
        let is_one_box = std::ptr::eq(source, held);
        if let (Some(from), Some(to), false) = (from.contiguous(), to.contiguous(), is_one_box) {
            work.copy(&source.storage, from, &held.storage, to.start);
            return Ok(());
        }
        let apart = from.footprint().zip(to.footprint()).filter(|(a, b)| a.is_apart_from(b));
        if let (Some(apart), Some(lattice), true) = (&apart, from.lattice(), is_one_box)
            && to.len() <= SHORT_COPY
        {
            let sizes = [to.words.len() as u32, to.len() as u32];
            let words = [&lattice[..], &[start, distance, pitch], &sizes].concat();
            return copy_within(
                work,
                held,
                &words,
                Move { from: apart.0.clone(), to: apart.1.clone() },
            );
        }
        let are_small = source.storage.windows.len() == 1 && held.storage.windows.len() == 1;
        if if is_one_box { apart.is_some() } else { are_small } {
            let mut mover = Mover::along("copy", from, to.len() as u32);
            (mover.walk.offset, mover.walk.extra) = (start, [distance, pitch]);
            return mover.run(work, source, &from.selection, (&held.storage, held.tables.words));
        }
    }
    let packed = held.context.temporary(packed_len(from))?;
    gather(work, source, from, &packed)?;
    scatter(work, held, to, &packed, 0)
}

/// A short copy, which the queue may join to its neighbours.
fn copy_within(work: &mut Work, held: &Held, words: &[u32], one: Move) -> Result<()> {
    let mut moves = [0; Move::MOST * Move::WORDS];
    moves[..Move::WORDS].copy_from_slice(words);
    let mut call = Call::default();
    call.inline(describe::<[u32; Move::MOST * Move::WORDS]>(), &moves)?;
    call.raw(&held.storage, held.tables.words)?;
    call.only_moves = Some(one);
    let groups = words[Move::WORDS - 1].div_ceil(held.context.target.workgroup);
    let helper = Helper { name: "copy_within", constants: Default::default() };
    helper.run(&held.context, work, &[include_str!("within.wgsl")], &call, groups)
}

/// Sends packed words to strips.
pub(super) fn put(held: &Held, strips: &[Strip], words: &[u32]) -> Result<()> {
    let (context, mut work) = (&held.context, Work::default());
    let courier = Courier::new(context, words.len() as u64)?;
    if let [strip] = strips
        && let Some(to) = strip.contiguous()
    {
        return courier.send_words(&held.storage, to.start, words);
    }
    let packed = context.temporary(words.len() as u64)?;
    if words.len() <= SMALL {
        work.write(&packed, 0, words);
        context.uploaded.fetch_add(4 * words.len() as u64, std::sync::atomic::Ordering::Relaxed);
    } else {
        courier.send_words(&packed, 0, words)?;
    }
    scatter(&mut work, held, strips, &packed, 0)?;
    context.push(work)
}

/// Starts to fetch strips, packed.
pub(super) fn get(held: &Held, strips: &[Strip], when: When) -> Result<Download> {
    let (mut work, len) = (Work::default(), packed_len(strips));
    let all = 0..len as u32;
    let in_place = strips.iter().map(Strip::contiguous).collect::<Option<Vec<_>>>();
    if let Some(ranges) = in_place.filter(|_| len <= u64::from(u32::MAX)) {
        return Download::start(&held.context, work, (&held.storage, ranges), &[all], when);
    }
    let packed = held.context.temporary(len)?;
    gather(&mut work, held, strips, &packed)?;
    Download::of(&held.context, work, &packed, all.end, when)
}
