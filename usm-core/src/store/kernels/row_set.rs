//! Sets of a box's rows on the device, which can say how many of their members come before any row.
//!
//! A set has a bit for each row, and then for each word of those, the number of bits that are set before it:
//!
//! ```text
//! bits     1011.. 0100..        ranks     0 3
//! ```

use super::own_kernel::{BoundWords, OwnKernel};
use super::scan::{Addition, Scan};
use crate::Result;
use crate::runtime::{Context, Work};
use crate::store::selection::Lattice;
use crate::units::WordAddress;

/// Declares `contains(row, set, table)` and `rank(row, set, table)`, where `set` is a [`RowSet`].
pub(super) const FUNCTIONS: &str = include_str!("row_set.wgsl");

/// The addresses of the bits of one table's rows, and of their ranks.
pub(in crate::store) type RowSet = [u32; 2];

/// The words of bits for this many rows. The row after the last has a rank too.
pub(in crate::store) fn words_for(rows: u32) -> u32 {
    rows / 32 + 1
}

/// Works out the ranks of the sets whose bits take `words` from `bits` on, and puts them right after those.
pub(in crate::store) fn rank(
    context: &Context,
    work: &mut Work,
    storage: BoundWords<'_>,
    bits: u32,
    words: u32,
) -> Result<()> {
    let kernel = OwnKernel { name: "count_bits", constants: &[], source: &|| FUNCTIONS.into() };
    kernel.run_on(context, work, &[bits, bits + words], &[storage], words)?;
    let counts = Lattice { start: WordAddress(bits + words), distance: 1, pitch: 1 };
    let scan = Scan { addition: Addition::Wrapping, is_exclusive: true };
    scan.in_place(context, work, storage, counts, words)
}
