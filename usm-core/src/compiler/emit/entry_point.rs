//! The generated entry points, which start the user's function and report its faults.
//!
//! For `run`, the entry point works out the thread's index, and leaves out the threads past the count:
//!
//! ```text
//! fn usm_main(usm_group, usm_local) {
//!     let usm_thread = ..;
//!     if usm_thread < COUNT { let usm_index = usm_thread; usm_run(usm_index); usm_report(..); }
//! }
//! ```
//!
//! With a bounds [pre-pass](crate::compiler::prepass) there is a second entry point, the fallback, which
//! visits the same threads and runs those that the first one deferred.

use super::emitter::Emitter;
use super::memory::WordAccess;
use crate::compiler::analysis::{EntryPoint, MAIN};
use crate::compiler::edits::resolve;
use crate::compiler::lowered::Uniform;
use crate::compiler::prepass::{FALLBACK, FOLD};
use crate::compiler::report::DEFERRED;
use crate::compiler::target::EntryKind;
use crate::path::NO_ADDRESS;

/// The function that opens the arguments and calls the user's function, for one index.
pub(super) const RUN: &str = "usm_run";

/// How a thread finds its position in a run.
struct ThreadPosition {
    /// The statements that declare `usm_thread`.
    code: String,
    /// The test that it is within the count.
    is_in_range: String,
}

impl Emitter<'_> {
    /// An entry point after its header, or the whole of it if `run` starts it.
    pub(super) fn entry_point(&mut self, entry: &EntryPoint) -> String {
        let call = &entry.call;
        match entry.kind {
            EntryKind::Run(axes) => self.run_entry_points(axes as usize),
            EntryKind::Each => self.run_entry_points(1),
            _ if entry.returns => format!(" {{ return {call}; }}\n"),
            EntryKind::Render => format!(" {{ {call}; }}\n"),
            EntryKind::Compute => {
                let [open, close] = self.around_edits(entry);
                format!(" {{ {open}{call}; {close}usm_report({}); }}\n", entry.thread)
            }
        }
    }

    fn run_entry_points(&mut self, axes: usize) -> String {
        let size = self.device.workgroup;
        let header = |name: &str| {
            format!(
                "@compute @workgroup_size({size})
fn {name}(@builtin(workgroup_id) usm_group: vec3<u32>, @builtin(local_invocation_index) usm_local: u32)"
            )
        };
        if self.key.reduce.is_some() {
            return format!("{} {}", header(MAIN), self.reducing_body());
        }
        let is_ragged = self.key.ragged;
        let ThreadPosition { code, is_in_range } =
            if axes == 1 || is_ragged { self.linear_position() } else { self.grid_position(axes) };
        let thread = format!("vec3(usm_index{})", ", 0u".repeat(3 - axes));
        let (before, after) = if self.key.prepass {
            let faults = self.memory.uniform(Uniform::FaultSlot);
            let defer = format!("atomicOr(&usm_faults[{faults}], {DEFERRED}u);");
            (
                format!(
                    "usm_checks_hold = true; usm_visited = select({thread}, usm_visited, usm_faulted); "
                ),
                format!("if !usm_checks_hold & !usm_is_fallback {{ {defer} }}"),
            )
        } else {
            (String::new(), format!("usm_report({thread});"))
        };
        let [open, close] = self.around_edits(&self.analysis.entries[0]);
        let run = format!("{open}{before}{RUN}(usm_index);\n        {close}{after}");
        let visit = if is_ragged {
            self.visit_ragged(&run)
        } else if let Some(source) = self.key.visited {
            let load = self.memory.function(source, WordAccess::Load);
            let first = self.memory.uniform(Uniform::FirstValue);
            format!(
                "let usm_index = usm_thread;
        usm_value = vec2({load}({first} + 2u * usm_index), {load}({first} + 2u * usm_index + 1u));
        if usm_value.x != {NO_ADDRESS}u {{ {run} }}"
            )
        } else {
            format!("let usm_index = usm_thread;\n        {run}")
        };
        let body =
            format!("{{\n    {code}\n    if {is_in_range} {{\n        {visit}\n    }}\n}}\n");
        if !self.key.prepass {
            let value = self.key.visited.map_or("", |_| "var<private> usm_value: vec2<u32>;\n");
            return format!("{value}{} {body}", header(MAIN));
        }
        self.has_loops = true;
        let faults = self.memory.uniform(Uniform::FaultSlot);
        let across = self.memory.uniform(Uniform::Groups(0));
        let down = self.memory.uniform(Uniform::Groups(1));
        format!(
            "fn usm_visit(usm_group: vec3<u32>, usm_local: u32) {body}
{} {{ usm_visit(usm_group, usm_local); }}
{} {{
    if atomicLoad(&usm_faults[{faults}]) == 0u {{ return; }}
    usm_is_fallback = true;
    for (var usm_k = 0u; usm_k < {FOLD}u * {FOLD}u; usm_k++) {{
        let usm_own = usm_group.xy * {FOLD}u + vec2(usm_k % {FOLD}u, usm_k / {FOLD}u);
        if (usm_own.x < {across}) & (usm_own.y < {down}) {{ usm_visit(vec3(usm_own, usm_group.z), usm_local); }}
    }}
    usm_report(usm_visited);
}}\n",
            header(MAIN),
            header(FALLBACK)
        )
    }

    /// The functions that decide what a check and a store do, and [`RUN`] if `run` starts the kernel.
    pub(super) fn pass_functions(&self, functions: &[String]) -> String {
        let entry = &self.analysis.entries[0];
        let index = match entry.kind {
            EntryKind::Run(1) | EntryKind::Each => "u32".into(),
            EntryKind::Run(axes) => format!("vec{axes}<u32>"),
            _ if self.key.trusted => return include_str!("trusted.wgsl").into(),
            _ => return include_str!("checked.wgsl").into(),
        };
        let call: String = resolve(&entry.call, functions).collect();
        let header = format!("fn {RUN}(usm_index: {index})");
        if !self.key.prepass {
            let (result, keyword) = self.reduction().map_or_else(Default::default, |reduction| {
                (format!(" -> {}", reduction.number), "return ")
            });
            let checks = if self.key.trusted {
                include_str!("trusted.wgsl")
            } else {
                include_str!("checked.wgsl")
            };
            return format!("{checks}{header}{result} {{\n    {keyword}{call};\n}}\n");
        }
        // Both entry points make the pre-pass. The first runs the threads that pass it, and the
        // fallback runs the others.
        format!(
            "{}{header} {{
    usm_pass = usm_PREPASS; {call};
    usm_pass = select(usm_UNCHECKED, usm_CHECKED, usm_is_fallback);
    if usm_checks_hold != usm_is_fallback {{ {call}; usm_checks_hold = true; }}
}}\n",
            include_str!("prepass.wgsl")
        )
    }

    /// For one axis. A long run has more workgroups than an axis allows, so they lie in rows.
    fn linear_position(&mut self) -> ThreadPosition {
        let width = self.memory.uniform(Uniform::Groups(0));
        let count = self.memory.uniform(Uniform::Count(0));
        let size = self.device.workgroup;
        // Past this workgroup, `usm_thread` would wrap.
        let max_group = u32::MAX / size;
        ThreadPosition {
            code: format!(
                "let usm_row = usm_group.y * {width} + usm_group.x;\n    let usm_thread = usm_row * {size}u + usm_local;"
            ),
            is_in_range: format!("(usm_thread < {count}) & (usm_row <= {max_group}u)"),
        }
    }

    /// For several axes. A workgroup covers a tile, and each axis takes some bits of `usm_local`.
    fn grid_position(&mut self, axes: usize) -> ThreadPosition {
        let mut indices = Vec::new();
        let mut tests = Vec::new();
        let mut bits_taken = String::from("0u");
        for axis in 0..axes {
            let offset = self.memory.uniform(Uniform::Offset(axis));
            let tile = self.memory.uniform(Uniform::Tile(axis));
            let count = self.memory.uniform(Uniform::Count(axis));
            let in_tile = format!("((usm_local >> ({bits_taken})) & ((1u << {tile}) - 1u))");
            indices.push(format!("{offset} + (usm_group[{axis}] << {tile}) + {in_tile}"));
            tests.push(format!("(usm_thread[{axis}] < {count})"));
            bits_taken = format!("{bits_taken} + {tile}");
        }
        ThreadPosition {
            code: format!("let usm_thread = vec{axes}({});", indices.join(", ")),
            is_in_range: tests.join(" & "),
        }
    }

    /// Does `run` for each of the thread's elements, with `usm_index` as its column and row. The row is found
    /// by a binary search among the ends of those that the element's block spans.
    ///
    /// The host may not know the total, so the workgroups that it has started share out whatever there is.
    fn visit_ragged(&mut self, run: &str) -> String {
        let load = self.memory.function(self.key.sources.len() - 1, WordAccess::Load);
        let [rows, threads] =
            [Uniform::RaggedRows, Uniform::Count(0)].map(|it| self.memory.uniform(it));
        let size = self.device.workgroup;
        // One element's fault must not end the loops of the next. The fallback reports only at its end.
        let reset = if self.key.prepass { "" } else { "usm_forget_fault();" };
        self.has_loops = true;
        let total = self.admitted(format!("{load}({rows})"));
        format!(
            "let usm_total = {total};
        let usm_turns = usm_total / {size}u + u32(usm_local < usm_total % {size}u);
        let usm_repeats = (max(usm_total, 1u) - 1u) / {size}u / (({threads} - 1u) / {size}u + 1u) + 1u;
        let usm_last = min((usm_row + 1u) * usm_repeats, usm_turns);
        for (var usm_n = usm_row * usm_repeats; usm_n < usm_last; usm_n++) {{
        let usm_element = usm_n * {size}u + usm_local;
        let usm_block = {rows} + 2u + (usm_element >> {load}({rows} + 1u));
        var usm_low = {load}(usm_block);
        var usm_start = select({load}(max(usm_low, 1u) - 1u), 0u, usm_low == 0u);
        for (var usm_high = {load}(usm_block + 1u); usm_low < usm_high;) {{
            let usm_middle = usm_low + (usm_high - usm_low) / 2u;
            let usm_end = {load}(usm_middle);
            if usm_end <= usm_element {{ usm_low = usm_middle + 1u; usm_start = usm_end; }} else {{ usm_high = usm_middle; }}
        }}
        let usm_index = vec2(usm_element - usm_start, usm_low);
        {run} {reset}
        }}"
        )
    }
}
