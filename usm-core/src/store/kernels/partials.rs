//! Combining the partial results that a kernel has left, into one result for each row.
//!
//! A row's partial results lie in adjacent slots (see `compiler/reduction.rs`), and one row may have millions. So
//! each whole block of slots is first combined into a slot of the level above, whatever rows it holds. A row
//! then takes, at each level, only the slots outside its own whole blocks. All lie in one storage:
//!
//! ```text
//! | a slot for each row and workgroup | a 32nd as many | and so on | a result for each row |
//! ```

use bytemuck::{Pod, Zeroable};
use usm_derive::DeviceDeep;

use super::own_kernel::OwnKernel;
use crate::Result;
use crate::compiler::Reduction;
use crate::host::describe;
use crate::runtime::{Context, Storage, Work};
use crate::schema::Scalar;
use crate::store::call::Call;
use crate::units::WordAddress;

const BLOCK: u32 = 32;

#[derive(DeviceDeep, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct PartialRows {
    rows: u32,
    elements: u32,
    /// The slots of the first level.
    slots: u32,
    /// The slot of the first row's result.
    results: u32,
    identity: [u32; 2],
}

/// The memory for the partial results of one run.
pub(in crate::store) struct Partials {
    pub reduction: Reduction,
    pub storage: Storage,
    /// Those of the storage that it uses.
    pub words: u32,
    layout: PartialRows,
}

/// The slots of each level.
fn level_lens(slots: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(slots), |&len| Some(len / u64::from(BLOCK)).filter(|&len| len > 0))
}

impl Partials {
    /// For this many `rows`, which hold this many `elements` in all.
    pub fn new(context: &Context, reduction: Reduction, rows: u32, elements: u32) -> Result<Self> {
        let slots = u64::from(rows) + u64::from(elements / context.target.workgroup);
        let results: u64 = level_lens(slots).sum();
        let words = (results + u64::from(rows)) * u64::from(reduction.words());
        context.sizes.value.check(4 * words, || "there is too much to reduce".into())?;
        let identity = [0, 32].map(|shift| (reduction.identity() >> shift) as u32);
        let layout =
            PartialRows { rows, elements, slots: slots as u32, results: results as u32, identity };
        Ok(Self {
            reduction,
            storage: context.workspace(words, String::new)?,
            words: words as u32,
            layout,
        })
    }

    /// Works out the results, and gives the address at which they lie packed. `ends` says where each row
    /// ends, if there are several.
    pub fn combine(
        &self,
        context: &Context,
        work: &mut Work,
        ends: Option<&Storage>,
    ) -> Result<WordAddress> {
        let mut start = 0;
        let lens: Vec<_> = level_lens(self.layout.slots.into()).map(|len| len as u32).collect();
        for &[len, above] in lens.array_windows() {
            let mut call = Call::default();
            call.add_inline(describe::<[u32; 2]>(), &[start, start + len]);
            call.add_words(&self.storage, self.words);
            self.run("combine_blocks", context, work, &call, above)?;
            start += len;
        }
        let mut call = Call::default();
        call.add_inline(describe::<PartialRows>(), bytemuck::cast_slice(&[self.layout]));
        call.add_words(&self.storage, self.words);
        match ends {
            Some(ends) => call.add_words(ends, self.layout.rows),
            // It is never read, and this takes no further binding.
            None => call.add_words(&self.storage, self.words),
        }
        self.run("combine_rows", context, work, &call, self.layout.rows)?;
        Ok(WordAddress(self.layout.results * self.reduction.words()))
    }

    fn run(
        &self,
        name: &'static str,
        context: &Context,
        work: &mut Work,
        call: &Call<'_>,
        slots: u32,
    ) -> Result<()> {
        let Reduction { reduce, number } = self.reduction;
        let words = self.reduction.scalar_words();
        let constants = &[
            ("BLOCK", BLOCK),
            ("COMPONENTS", number.rows),
            ("WORDS", words),
            ("REDUCE", reduce as u32),
            ("SCALAR", number.scalar as u32),
        ];
        let source = &|| {
            let directive = if number.scalar == Scalar::F64 { "enable wgpu_f64;" } else { "" };
            let member = if words == 1 { ".x" } else { "" };
            format!(
                "{directive}
fn to_bits(words: vec2u) -> Bits {{ return words{member}; }}
fn to_words(bits: Bits) -> vec2u {{ return vec2u(bits); }}
{}{}",
                self.reduction.wgsl(""),
                include_str!("partials.wgsl")
            )
        };
        OwnKernel { name, constants, source }.run(context, work, call, slots * number.rows)
    }
}
