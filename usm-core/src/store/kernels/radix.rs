//! A stable radix sort of pairs of words: a key, and an index that goes with it.
//!
//! Each pass orders the pairs by one byte of the key, its *digit*, from the lowest up. No workgroup may wait
//! for another, so a pass first counts the digits of each block of pairs. Laid out digit by digit, the
//! running sums of those counts say where each block's pairs go. With blocks of 3, and two digits:
//!
//! ```text
//! digits     1 0 1 | 0 0 1
//! counts     of 0: 1 2     of 1: 2 1
//! sums       of 0: 0 1     of 1: 3 5      so the second block's 0s go to places 1 and 2
//! ```
//!
//! A block is sorted in workgroup memory before it is stored, so that neighbouring threads store side by side.

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::own_kernel::{BoundWords, OwnKernel, dispatches};
use super::scan::{Addition, Scan};
use crate::Result;
use crate::runtime::{Context, Storage, Work};
use crate::units::WordRange;

const DIGITS: u32 = 256;
/// The pairs of a block that each thread takes.
const ITEMS: u32 = 16;
/// Declares `key_at`, `TO_INDEX` and `index_of`.
pub(super) const FUNCTIONS: &str = include_str!("pairs.wgsl");

/// The threads that share a block: fewer than usual if workgroup memory is short. A window holds whole blocks.
fn lanes(context: &Context) -> u32 {
    let words = context.driver.limits.max_compute_workgroup_storage_size / 4;
    let room =
        (words.saturating_sub(DIGITS) / (ITEMS + 2)).min((1 << context.sizes.shift) / (2 * ITEMS));
    1 << room.clamp(1, context.target.workgroup).ilog2()
}

#[derive(DeviceDeep, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RadixPass {
    /// The digit's lowest bit.
    shift: u32,
    /// The pairs of this window, and its blocks that earlier dispatches have taken.
    count: u32,
    skipped: u32,
    /// The blocks of the windows before it, and of all.
    first_block: u32,
    all_blocks: u32,
}

/// Pairs on the device, with the memory that it takes to sort them.
pub(super) struct Pairs<'a> {
    pub context: &'a Context,
    pub len: u32,
    is_numbered: bool,
    storage: Storage,
    spare: Storage,
    counts: Storage,
}

/// The pairs that one binding holds.
pub(super) struct PairWindow {
    pub storage: Storage,
    pub first: u32,
    pub len: u32,
    /// `first`, if the pairs have yet to be given their indices; otherwise all ones.
    pub numbering: u32,
}

impl PairWindow {
    pub fn words(&self) -> BoundWords<'_> {
        (&self.storage, 2 * self.len.next_multiple_of(32))
    }
}

/// Memory for a sort.
pub(super) fn allocate(context: &Context, words: u64) -> Result<Storage> {
    context.workspace(words, || "there is too much to sort".into())
}

impl<'a> Pairs<'a> {
    pub fn new(context: &'a Context, len: u32) -> Result<Self> {
        let words = 2 * u64::from(len).next_multiple_of(32);
        Ok(Self {
            context,
            len,
            is_numbered: false,
            storage: allocate(context, words)?,
            spare: allocate(context, words)?,
            counts: allocate(
                context,
                u64::from(DIGITS) * u64::from(len.div_ceil(ITEMS * lanes(context))),
            )?,
        })
    }

    /// A kernel that reads them in order runs once for each of these, which leaves it bindings for the
    /// memory that it uses at random.
    pub fn windows(&self) -> impl Iterator<Item = PairWindow> {
        self.storage.pieces(WordRange::first(2 * self.len.next_multiple_of(32))).map(|piece| {
            let first = piece.start.0 / 2;
            PairWindow {
                storage: self.storage.window(piece.start).0,
                first,
                len: (piece.len() / 2).min(self.len - first),
                numbering: if self.is_numbered { u32::MAX } else { first },
            }
        })
    }

    /// Sorts them by this many of the low bytes of their keys.
    pub fn sort(&mut self, work: &mut Work, bytes: u32) -> Result<()> {
        let scan = Scan { addition: Addition::Wrapping, is_exclusive: true };
        let counts = (&self.counts, DIGITS * self.len.div_ceil(ITEMS * lanes(self.context)));
        for byte in 0..bytes {
            self.run("count_digits", work, byte, &[counts])?;
            scan.packed(self.context, work, counts.0, counts.1)?;
            let spare = (&self.spare, 2 * self.len.next_multiple_of(32));
            self.run("place_pairs", work, byte, &[counts, spare])?;
            std::mem::swap(&mut self.storage, &mut self.spare);
        }
        self.is_numbered = true;
        Ok(())
    }

    fn run(
        &self,
        name: &'static str,
        work: &mut Work,
        byte: u32,
        rest: &[BoundWords<'_>],
    ) -> Result<()> {
        let (context, block) = (self.context, ITEMS * lanes(self.context));
        let constants = &[("DIGITS", DIGITS), ("ITEMS", ITEMS), ("LANES", lanes(context))];
        let source = &|| {
            [include_str!("radix.wgsl"), include_str!("workgroup_sum.wgsl"), FUNCTIONS].concat()
        };
        for window in self.windows() {
            for (skipped, groups) in dispatches(context, window.len.div_ceil(block)) {
                let args = RadixPass {
                    shift: 8 * byte,
                    count: window.len,
                    skipped,
                    first_block: window.first / block,
                    all_blocks: self.len.div_ceil(block),
                };
                let storages = [&[window.words()], rest].concat();
                OwnKernel { name, constants, source }
                    .run_trusted(context, work, &args, &storages, groups)?;
            }
        }
        Ok(())
    }
}
