//! The entry point of a kernel that `reduce` starts, whose threads leave
//! [partial results](crate::compiler::reduction).

use super::emitter::Emitter;
use super::entry_point::RUN;
use super::memory::WordAccess;
use super::number::encode_number;
use crate::compiler::lowered::Uniform;
use crate::compiler::reduction::{Reduction, Tiling};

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

    /// The body of the entry point.
    pub(super) fn reducing_body(&mut self) -> String {
        let across = self.memory.uniform(Uniform::Groups(0));
        let (index, thread) = if self.key.ragged {
            ("vec2(usm_part.first + usm_n, usm_part.row)", "vec3(usm_index, 0u)")
        } else {
            ("usm_part.first + usm_n", "vec3(usm_index, 0u, 0u)")
        };
        self.has_loops = true;
        // The inner loop does not report, so that a driver may move the loads that depend only on the row out of it.
        format!(
            "{{
    let usm_row = usm_group.y * {across} + usm_group.x;
    let usm_part = usm_find_part(usm_row, usm_local);
    var usm_own = usm_no_results(usm_part);
    for (var usm_n = usm_local % usm_part.lanes; usm_n < usm_part.len;) {{
        var usm_index = {index};
        for (; (usm_n < usm_part.len) & !usm_faulted; usm_n += usm_part.lanes) {{
            usm_index = {index};
            usm_add_result(&usm_own, {RUN}(usm_index));
        }}
        usm_report({thread});
        usm_forget_fault();
    }}
    usm_store_partials(usm_own, usm_part, usm_lanes(usm_row), usm_local);
}}\n"
        )
    }

    /// The functions that the body calls.
    pub(super) fn partials_function(&mut self) -> String {
        let Some((reduction, source)) = self.reduction().zip(self.partials_source()) else {
            return String::new();
        };
        let store = self.memory.function(source, WordAccess::Store);
        let (size, number) = (self.device.workgroup, reduction.number);
        let (components, words) = (number.rows, reduction.words());
        let for_each =
            |statement: &dyn Fn(u32) -> String| (0..components).map(statement).collect::<String>();
        let result = encode_number(number, "result");
        let result: Vec<_> = result.chunks(reduction.scalar_words() as usize).collect();
        let add = for_each(&|n| {
            format!(
                " (*own)[{n}] = usm_combine((*own)[{n}], usm_Bits({}));",
                result[n as usize].join(", ")
            )
        });
        let share = for_each(&|n| format!(" usm_shares[{n}][local] = own[{n}];"));
        let take = for_each(&|n| {
            format!(" own[{n}] = usm_combine(own[{n}], usm_shares[{n}][local + gap]);")
        });
        let stores = for_each(&|n| match reduction.scalar_words() {
            1 => format!(" {store}(at + {n}u, own[{n}]);"),
            _ => format!(
                " {store}(at + {}u, own[{n}].x); {store}(at + {}u, own[{n}].y);",
                2 * n,
                2 * n + 1
            ),
        });
        // A driver that caps loops may have cut this one short, which only a later report would show.
        let report = self
            .device
            .loop_capping_driver
            .as_ref()
            .map_or("", |_| "\n    usm_report(vec3(part.first, 0u, 0u));");
        format!(
            "{}{}alias usm_Results = array<usm_Bits, {components}>;
var<workgroup> usm_shares: array<array<usm_Bits, {size}>, {components}>;
fn usm_no_results(part: usm_Part) -> usm_Results {{
    let bits = select(usm_NEUTRAL, usm_IDENTITY, part.len == 0u);
    return usm_Results({});
}}
fn usm_add_result(own: ptr<function, usm_Results>, result: {number}) {{{add} }}
fn usm_store_partials(results: usm_Results, part: usm_Part, lanes: u32, local: u32) {{
    var own = results;
    for (var gap = lanes / 2u; gap > 0u; gap /= 2u) {{
        if (local % part.lanes) >> countTrailingZeros(gap) == 1u {{{share} }}
        workgroupBarrier();
        if local % part.lanes < gap {{{take} }}
    }}
    if (local % part.lanes == 0u) & part.exists {{
        let at = part.slot * {words}u;{stores}
    }}{report}
}}\n",
            reduction.wgsl("usm_"),
            self.find_part(),
            for_each(&|_| "bits, ".into()),
        )
    }

    /// Declares `usm_find_part(group, local)`, which gives the elements that a thread shares with its team.
    fn find_part(&mut self) -> String {
        let Tiling { rows, elements, segments, short_lanes, short_len, long_lanes, long_len } =
            Tiling::WORDS.map(|word| self.memory.uniform(Uniform::Tiling(word)));
        let size = self.device.workgroup;
        let [row, row_len, before] = if self.key.ragged {
            let load = self.memory.function(self.key.sources.len() - 1, WordAccess::Load);
            [
                format!("{load}(2u * {rows} + 1u + team)"),
                format!("{load}(part.row)"),
                format!("{load}({rows} + part.row)"),
            ]
        } else {
            ["0u".into(), elements, "0u".into()]
        };
        format!(
            "struct usm_Part {{ lanes: u32, exists: bool, slot: u32, row: u32, first: u32, len: u32 }}
fn usm_long_groups() -> u32 {{ return ({segments} * {long_lanes} + {size}u - 1u) / {size}u; }}
// Apart from the rest of the part, so that a browser can see that a whole workgroup agrees on it.
fn usm_lanes(group: u32) -> u32 {{ return select({short_lanes}, {long_lanes}, group < usm_long_groups()); }}
fn usm_find_part(group: u32, local: u32) -> usm_Part {{
    let long_groups = usm_long_groups();
    let is_long = group < long_groups;
    var part = usm_Part(usm_lanes(group), false, 0u, 0u, 0u, 0u);
    let team = (select(group - long_groups, group, is_long) * {size}u + local) >> countTrailingZeros(part.lanes);
    part.exists = team < select({rows}, {segments}, is_long);
    if part.exists & is_long {{
        part.row = {row};
        part.slot = {rows} + team;
        part.first = (team - {before}) * {long_len};
        part.len = min({row_len} - part.first, {long_len});
    }} else if part.exists {{
        part.row = team;
        part.slot = team;
        part.len = {row_len};
        part.len *= u32(part.len <= {short_len});
    }}
    return part;
}}\n"
        )
    }
}
