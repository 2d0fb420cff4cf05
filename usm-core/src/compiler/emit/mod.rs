//! Writes the plain WGSL of a program, for one [`SpecializationKey`].
//!
//! The analysis has already turned each use of a handle into a call. What is missing is everything that
//! those calls need, which depends on the arguments. The output has these parts, in order:
//!
//! ```text
//! fn usm_entry0(..) { .. usm_index3(nodes, i, 3u) .. }     the user's source, with its edits
//! @compute fn usm_main(..) { .. }                          entry_point
//! struct usm_Place { .. }                                  prelude.wgsl
//! fn usm_index3(h: usm_T1, index: u32, site: u32) ..       operation, number
//! var<storage> usm_data0_0; fn usm_load0(at: u32) ..       memory
//! fn usm_check(..) ..                                      checked.wgsl, trusted.wgsl or prepass.wgsl
//! ```
//!
//! Before any of it is written, `usage` finds what the kernel stores, which decides the bindings. At the
//! end, `roles` asks whether the kernel could have a bounds pre-pass.

mod emitter;
mod entry_point;
mod memory;
mod number;
mod operation;
mod roles;
mod usage;

use emitter::Emitter;
pub(super) use memory::{ShaderMemory, WordAccess};

use super::analysis::Fragment;
use super::edits::Output;
use super::graph::{Action, Operation};
use super::lowered::{Lowered, Uniform};
use super::program::Program;
use super::solve::solve;
use super::syntax::TextRange;
use super::target::EntryKind;
use super::{diagnostic, interface, validate};
use crate::Result;
use crate::path::SpecializationKey;
use crate::schema::Scalar;

pub(super) fn emit(program: &Program, key: &SpecializationKey) -> Result<Lowered> {
    let Program { analysis, target, source, .. } = program;
    let mut memory = ShaderMemory::new(&key.sources);
    let points_to = solve(program, key, &mut memory)?;
    let mut emitter = Emitter::new(program, key, &points_to, memory);
    let writes = emitter.find_writes(source).map_err(|errors| diagnostic::error(source, errors))?;
    emitter.choose_atomic_bindings();

    let mut support = String::from(include_str!("prelude.wgsl"));
    if analysis.has_loops && target.loop_capping_driver.is_some() {
        let rounds = emitter.memory.uniform(Uniform::Canary);
        support += &format!("fn usm_always() -> bool {{ return {rounds} != 0u; }}\n");
    }
    let functions = emitter.operations(&mut support);
    let bodies: Vec<_> = analysis.entries.iter().map(|entry| emitter.entry_point(entry)).collect();
    if program.reports_faults() {
        support += &emitter.report_function(program.group);
    }
    emitter.add_quad_bindings();
    emitter.add_aliases();
    let bindings =
        emitter.memory.declare(&key.sources, &emitter.usages, program.group, &mut support);

    let mut output = Output::new(source, &analysis.edits, &functions);
    copy_source(program, &bodies, &mut output);
    let origin = analysis.entries[0].name;
    // A type's spelling, in a comment, may hold a `$`, which generated text reserves.
    output.generate(&support.replace('$', ""), origin, None);
    output.generate(&emitter.pass_functions(&functions), origin, None);

    let validated = validate::validate(&output, program);
    let (module, info) = validated.map_err(|error| diagnostic::error(source, vec![error]))?;
    Ok(Lowered {
        reads: emitter.find_reads(),
        may_prepass: emitter.may_prepass(&module, &functions),
        stages: interface::stages(&module, &info, program.group, bindings.len()),
        renamed: interface::with_own_names(module, program),
        wgsl: output.text,
        uniforms: emitter.memory.uniforms,
        bindings,
        writes,
    })
}

/// Adds the user's declarations, and then each entry point with its generated body.
fn copy_source(program: &Program, bodies: &[String], output: &mut Output<'_>) {
    let analysis = &program.analysis;
    if analysis.ops.iter().any(moves_f64) {
        output.generate("enable wgpu_f64;\n", TextRange::default(), None);
    }
    for &span in analysis.directives.iter().chain(&analysis.kept) {
        output.copy(span);
        output.generate("\n", span, None);
    }
    for (entry, body) in analysis.entries.iter().zip(bodies) {
        copy_fragments(&entry.function, entry.name, output);
        output.generate("\n", entry.name, None);
        if !matches!(entry.kind, EntryKind::Run(_)) {
            copy_fragments(&entry.header, entry.name, output);
        }
        output.generate(body, entry.name, None);
    }
}

fn copy_fragments(fragments: &[Fragment], origin: TextRange, output: &mut Output<'_>) {
    for fragment in fragments {
        match fragment {
            Fragment::Source(span) => output.copy(*span),
            Fragment::Text(text) => output.generate(text, origin, None),
        }
    }
}

fn moves_f64(operation: &Operation) -> bool {
    match operation.action {
        Action::Load(number) | Action::Store(number) => number.scalar == Scalar::F64,
        _ => false,
    }
}
