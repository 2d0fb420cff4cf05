//! Running sums on the device.
//!
//! No workgroup may wait for another, so the scan has levels. Going up, each workgroup adds a block of
//! numbers; the sums of the blocks are the next level. Going down, each workgroup turns its block into
//! running sums, starting from the level above. With blocks of 2:
//!
//! ```text
//! level 0     1 2 3 4       up      1 2 3 4       down     1 3 6 10
//! level 1                            3   7                  3   10
//! level 2                             10                     10
//! ```

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::own_kernel::OwnKernel;
use crate::Result;
use crate::host::describe;
use crate::runtime::{Context, Storage, Work};
use crate::store::call::Call;
use crate::store::raw_box::RawBox;
use crate::store::selection::Lattice;
use crate::units::WordAddress;

#[derive(Clone, Copy)]
pub(crate) enum Addition {
    Wrapping,
    /// Of `u32`.
    Saturating,
    F32,
}

#[derive(Clone, Copy)]
pub(in crate::store) struct Scan {
    pub addition: Addition,
    /// Whether each sum leaves its own number out.
    pub is_exclusive: bool,
}

#[derive(DeviceDeep, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ScanLevel {
    /// Number `n` of `count` lies at `start + n * distance`.
    start: u32,
    distance: u32,
    count: u32,
    blocks: u32,
    /// The address of the level above.
    above: u32,
    is_exclusive: u32,
}

/// The first words of a storage.
type BoundWords<'a> = (&'a Storage, u32);

/// The numbers of a block that each thread takes: 8, unless the device has little workgroup memory.
fn items(context: &Context) -> u32 {
    let words = context.driver.limits.max_compute_workgroup_storage_size / 4;
    1 << (words / context.target.workgroup).saturating_sub(2).clamp(2, 8).ilog2()
}

/// The length of each level above `len` numbers, up to the one word of their total.
fn upper_lens(context: &Context, len: u32) -> impl Iterator<Item = u32> {
    let block = items(context) * context.target.workgroup;
    let above = move |&len: &u32| (len > 1).then(|| len.div_ceil(block));
    std::iter::successors((len > 0).then(|| len.div_ceil(block)), above)
}

/// The words that [`Scan::packed`] needs for `len` numbers, themselves included.
pub(in crate::store) fn words_for(context: &Context, len: u32) -> u64 {
    u64::from(len) + u64::from(upper_lens(context, len).sum::<u32>())
}

impl Scan {
    /// Scans the first `len` words of `storage`, and leaves their total in the last of the words that it needs.
    pub fn packed(
        self,
        context: &Context,
        work: &mut Work,
        storage: &Storage,
        len: u32,
    ) -> Result<()> {
        let numbers = Lattice { start: WordAddress::ZERO, distance: 1, pitch: 1 };
        let words = (storage, storage.words);
        run_levels(context, work, self, &self.levels(context, numbers, len, len), words, words)
    }

    /// Scans `len` evenly spaced words of a box, where they lie.
    pub fn in_box(
        self,
        work: &mut Work,
        raw_box: &RawBox,
        numbers: Lattice,
        len: u32,
    ) -> Result<()> {
        let context = &raw_box.context;
        let sums = context.workspace(upper_lens(context, len).sum::<u32>().into())?;
        let levels = self.levels(context, numbers, len, 0);
        let data = (&raw_box.storage, raw_box.tables.words);
        run_levels(context, work, self, &levels, data, (&sums, sums.words))
    }

    /// All but the total. Those above the first lie one after another, from address `above` on.
    fn levels(self, context: &Context, numbers: Lattice, count: u32, above: u32) -> Vec<ScanLevel> {
        let Lattice { start, distance, .. } = numbers;
        let is_exclusive = self.is_exclusive.into();
        let mut next =
            ScanLevel { start: start.0, distance, count, blocks: 0, above, is_exclusive };
        let level = |blocks| {
            let level = ScanLevel { blocks, ..next };
            let (start, above) = (level.above, level.above + blocks);
            next =
                ScanLevel { start, distance: 1, count: blocks, blocks: 0, above, is_exclusive: 0 };
            level
        };
        upper_lens(context, count).map(level).collect()
    }
}

/// The first level lies in `data`, and the others in `sums`.
fn run_levels(
    context: &Context,
    work: &mut Work,
    scan: Scan,
    levels: &[ScanLevel],
    data: BoundWords<'_>,
    sums: BoundWords<'_>,
) -> Result<()> {
    let up = (0..levels.len()).map(|n| ("add_blocks", n));
    let down = (0..levels.len()).rev().map(|n| ("spread_blocks", n));
    for (name, n) in up.chain(down) {
        let mut call = Call::default();
        call.add_inline(describe::<ScanLevel>(), bytemuck::cast_slice(&levels[n..=n]));
        for (storage, words) in [if n == 0 { data } else { sums }, sums] {
            call.add_words(storage, words);
        }
        let constants = &[("ITEMS", items(context)), ("ADDITION", scan.addition as u32)];
        let source = &|| include_str!("scan.wgsl").into();
        let groups =
            levels[n].blocks.min(context.driver.limits.max_compute_workgroups_per_dimension);
        OwnKernel { name, constants, source }.run(context, work, &call, groups)?;
    }
    Ok(())
}
