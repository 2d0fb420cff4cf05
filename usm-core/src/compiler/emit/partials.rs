//! The end of an entry point that `reduce` starts, where a workgroup stores its
//! [partial results](crate::compiler::reduction).
//!
//! Its threads make running sums that start again with each row, and the last thread of a row stores its own.

use super::emitter::Emitter;
use super::memory::WordAccess;
use super::number::encode_number;
use crate::compiler::reduction::Reduction;

impl Emitter<'_> {
    pub(super) fn reduction(&self) -> Option<Reduction> {
        Some(Reduction {
            reduce: self.key.reduce?,
            number: self.analysis.entries[0].result_number?,
        })
    }

    /// The source that takes the partial results, if there are any.
    pub(super) fn partials_source(&self) -> Option<usize> {
        self.key.reduce.map(|_| self.key.sources.len() - 1 - usize::from(self.key.ragged))
    }

    /// Declares `usm_store_partials(result, row, group, lane)`, which every thread must call. One that had no
    /// element gives `usm_NO_ROW`.
    pub(super) fn partials_function(&mut self) -> String {
        let Some((reduction, source)) = self.reduction().zip(self.partials_source()) else {
            return String::new();
        };
        let store = self.memory.function(source, WordAccess::Store);
        let (size, number) = (self.device.workgroup, reduction.number);
        let words = encode_number(number, "result");
        let components = words.chunks(reduction.scalar_words() as usize);
        let for_each =
            |statement: &dyn Fn(u32) -> String| (0..number.rows).map(statement).collect::<String>();
        let share = for_each(&|n| format!(" usm_shares[{n}][lane] = own{n};"));

        let start = components
            .enumerate()
            .map(|(n, words)| format!(" var own{n} = usm_Bits({});", words.join(", ")));
        let start = start.collect::<Vec<_>>().concat();
        let add =
            for_each(&|n| format!(" own{n} = usm_combine(usm_shares[{n}][lane - gap], own{n});"));
        // A driver that caps loops may have cut this one short, which only a later report would show.
        self.has_loops = true;
        let report = match self.device.loop_capping_driver {
            Some(_) => format!("\n    usm_report(vec3(group * {size}u + lane, 0u, 0u));"),
            None => String::new(),
        };
        let stores = for_each(&|n| match reduction.scalar_words() {
            1 => format!(" {store}(at + {n}u, own{n});"),
            _ => format!(
                " {store}(at + {}u, own{n}.x); {store}(at + {}u, own{n}.y);",
                2 * n,
                2 * n + 1
            ),
        });
        format!(
            "{}const usm_NO_ROW = 0xffffffffu;
var<workgroup> usm_shares: array<array<usm_Bits, {size}>, {}>;
var<workgroup> usm_share_rows: array<u32, {size}>;
fn usm_store_partials(result: {number}, row: u32, group: u32, lane: u32) {{
   {start}
    usm_share_rows[lane] = row;
    for (var gap = 1u; gap < {size}u; gap *= 2u) {{
       {share}
        workgroupBarrier();
        if (lane >= gap) & (usm_share_rows[(lane - gap) % {size}u] == row) {{{add} }}
        workgroupBarrier();
    }}
    let next = (lane + 1u) % {size}u;
    if (row != usm_NO_ROW) & ((next == 0u) | (usm_share_rows[next] != row)) {{
        let at = (row + group) * {}u;{stores}
    }}{report}
}}\n",
            reduction.wgsl("usm_"),
            number.rows,
            reduction.words(),
        )
    }
}
