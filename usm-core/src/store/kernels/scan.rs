//! Running sums on the device.
//!
//! No workgroup may wait for another, so the scan has levels. Going up, each workgroup adds a block of
//! numbers; the sums of the blocks are the next level. Going down, each workgroup turns its block into
//! running sums, starting from the level above. The top level is short, and each workgroup beneath it adds up
//! what it needs of that. With blocks of 2:
//!
//! ```text
//! level 0     1 2 3 4 5 6 7 8       up      1 2 3 4 5 6 7 8       down     1 3 6 10 15 21 28 36
//! level 1                                    3   7  11  15                  3   10    21    36
//! level 2                                     10      26                      10         26
//! ```

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::own_kernel::{BoundWords, OwnKernel, dispatches};
use crate::Result;
use crate::runtime::{Context, Storage, Work};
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
    /// Those that earlier dispatches have taken.
    skipped: u32,
    /// The address of the level above.
    above: u32,
    is_under_top: u32,
    is_exclusive: u32,
}

/// The numbers of a block that each thread takes: 8, unless the device has little workgroup memory.
fn items(context: &Context) -> u32 {
    let words = context.driver.limits.max_compute_workgroup_storage_size / 4;
    1 << (words / context.target.workgroup).saturating_sub(3).clamp(2, 8).ilog2()
}

/// The length of each level above `len` numbers. The top one has at most a few for each thread.
fn upper_lens(context: &Context, len: u32) -> impl Iterator<Item = u32> {
    let (block, top) = (items(context) * context.target.workgroup, 4 * context.target.workgroup);
    let above = move |&len: &u32| (len > top).then(|| len.div_ceil(block));
    std::iter::successors((len > 0).then(|| len.div_ceil(block)), above)
}

impl Scan {
    /// Scans the first `len` words of `data`.
    pub fn packed(
        self,
        context: &Context,
        work: &mut Work,
        data: &Storage,
        len: u32,
    ) -> Result<()> {
        let numbers = Lattice { start: WordAddress::ZERO, distance: 1, pitch: 1 };
        self.in_place(context, work, (data, len), numbers, len)
    }

    /// Scans `len` evenly spaced words of `data`, where they lie.
    pub fn in_place(
        self,
        context: &Context,
        work: &mut Work,
        data: BoundWords<'_>,
        numbers: Lattice,
        len: u32,
    ) -> Result<()> {
        let levels = self.levels(context, numbers, len);
        let words = upper_lens(context, len).sum();
        let storage =
            (words > 1).then(|| context.workspace(u64::from(words), String::new)).transpose()?;
        let sums = storage.as_ref().map_or(data, |storage| (storage, words));
        let up = (0..levels.len()).filter(|&n| levels[n].blocks > 1).map(|n| ("add_blocks", n));
        let down = (0..levels.len()).rev().map(|n| ("spread_blocks", n));
        for (name, n) in up.chain(down) {
            let constants = &[("ITEMS", items(context)), ("ADDITION", self.addition as u32)];
            let source =
                &|| concat!(include_str!("scan.wgsl"), include_str!("workgroup_sum.wgsl")).into();
            for (skipped, groups) in dispatches(context, levels[n].blocks) {
                let (level, storages) =
                    (ScanLevel { skipped, ..levels[n] }, [if n == 0 { data } else { sums }, sums]);
                OwnKernel { name, constants, source }
                    .run_trusted(context, work, &level, &storages, groups)?;
            }
        }
        Ok(())
    }

    /// All but the top. Those above the first lie one after another.
    fn levels(self, context: &Context, numbers: Lattice, count: u32) -> Vec<ScanLevel> {
        let (start, distance, is_exclusive) =
            (numbers.start.0, numbers.distance, self.is_exclusive.into());
        let mut next = ScanLevel { start, distance, count, is_exclusive, ..ScanLevel::zeroed() };
        let level = |blocks| {
            let level = ScanLevel { blocks, ..next };
            let (start, above) = (level.above, level.above + blocks);
            next = ScanLevel { start, distance: 1, count: blocks, above, ..ScanLevel::zeroed() };
            level
        };
        let mut levels: Vec<_> = upper_lens(context, count).map(level).collect();
        if let Some(last) = levels.last_mut() {
            last.is_under_top = 1;
        }
        levels
    }
}
