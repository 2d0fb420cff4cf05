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

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::own_kernel::OwnKernel;
use super::scan::{Addition, Scan};
use crate::Result;
use crate::host::describe;
use crate::runtime::{Context, Storage, Work};
use crate::store::call::Call;
use crate::units::WordRange;

const DIGITS: u32 = 256;
/// The pairs of one block. A window holds whole blocks.
const BLOCK: u32 = 4096;

#[derive(DeviceDeep, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RadixPass {
    /// The digit's lowest bit.
    shift: u32,
    /// The pairs and the blocks of this window.
    count: u32,
    blocks: u32,
    /// The blocks of the windows before it, and of all.
    first_block: u32,
    all_blocks: u32,
}

/// Pairs on the device, with the memory that it takes to sort them.
pub(super) struct Pairs<'a> {
    pub context: &'a Context,
    pub len: u32,
    /// The key and then the index of each.
    storage: Storage,
    spare: Storage,
    counts: Storage,
}

/// The pairs that one binding holds.
pub(super) struct PairWindow {
    pub storage: Storage,
    pub first: u32,
    pub len: u32,
}

/// Memory for a sort.
pub(super) fn allocate(context: &Context, words: u64) -> Result<Storage> {
    context.workspace(words, || "there is too much to sort".into())
}

impl<'a> Pairs<'a> {
    pub fn new(context: &'a Context, len: u32) -> Result<Self> {
        let words = 2 * u64::from(len);
        Ok(Self {
            context,
            len,
            storage: allocate(context, words)?,
            spare: allocate(context, words)?,
            counts: allocate(context, u64::from(DIGITS * len.div_ceil(BLOCK)))?,
        })
    }

    /// A kernel that reads them in order runs once for each of these, which leaves it bindings for the
    /// memory that it uses at random.
    pub fn windows(&self) -> impl Iterator<Item = PairWindow> {
        self.storage.pieces(WordRange::first(2 * self.len)).map(|piece| PairWindow {
            storage: self.storage.window(piece.start).0,
            first: piece.start.0 / 2,
            len: piece.len() / 2,
        })
    }

    /// Gives each pair its own position as its index.
    pub fn number(&self, work: &mut Work) -> Result<()> {
        let source = &|| {
            "fn number_pairs(i: u32, first: u32, pairs: Vec<u32>) { pairs[2u * i + 1u] = first + i; }".into()
        };
        let kernel = OwnKernel { name: "number_pairs", constants: &[], source };
        self.windows().try_for_each(|it| {
            kernel.run_on(self.context, work, &it.first, &[(&it.storage, 2 * it.len)], it.len)
        })
    }

    /// Sorts them by this many of the low bytes of their keys.
    pub fn sort(&mut self, work: &mut Work, bytes: u32) -> Result<()> {
        let scan = Scan { addition: Addition::Wrapping, is_exclusive: true };
        for byte in 0..bytes {
            self.run("count_digits", work, byte, &[&self.counts])?;
            scan.packed(self.context, work, &self.counts, DIGITS * self.len.div_ceil(BLOCK))?;
            self.run("place_pairs", work, byte, &[&self.counts, &self.spare])?;
            std::mem::swap(&mut self.storage, &mut self.spare);
        }
        Ok(())
    }

    fn run(&self, name: &'static str, work: &mut Work, byte: u32, rest: &[&Storage]) -> Result<()> {
        let max_groups = self.context.driver.limits.max_compute_workgroups_per_dimension;
        for window in self.windows() {
            let args = RadixPass {
                shift: 8 * byte,
                count: window.len,
                blocks: window.len.div_ceil(BLOCK),
                first_block: window.first / BLOCK,
                all_blocks: self.len.div_ceil(BLOCK),
            };
            let mut call = Call::default();
            call.add_inline(describe::<RadixPass>(), bytemuck::cast_slice(&[args]));
            for storage in [&window.storage].iter().chain(rest) {
                call.add_words(storage, storage.words);
            }
            let constants = &[("DIGITS", DIGITS), ("BLOCK", BLOCK)];
            let source = &|| include_str!("radix.wgsl").into();
            let groups = args.blocks.min(max_groups);
            OwnKernel { name, constants, source }.run(self.context, work, &call, groups)?;
        }
        Ok(())
    }
}
