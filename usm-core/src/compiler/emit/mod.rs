//! Writes the plain WGSL of a program, for one [`SpecializationKey`].
//!
//! The analysis has already turned each use of a handle into a call. What is missing is everything that
//! those calls need, which depends on the arguments. The output has these parts, in order:
//!
//! ```text
//! fn usm_entry0(..) { .. usm_index3(nodes, i, 3u) .. }     the user's source, with its edits
//! @compute fn usm_main(..) { .. }                          entry_point
//! struct usm_Place { .. }                                  prelude.wgsl
//! fn usm_index3(h: usm_T1, index: u32, site: u32) ..       operation, number, whole
//! fn usm_store_partials(..) ..                             partials
//! fn usm_reserve(words: u32) ..                            list_edit
//! fn usm_report(thread: vec3<u32>) ..                      report
//! var<storage> usm_data0_0; fn usm_load0(at: u32) ..       memory
//! fn usm_check(..) ..                                      checked.wgsl, trusted.wgsl or prepass.wgsl
//! ```
//!
//! Before any of it is written, `usage` finds what the kernel stores, which decides the bindings. At the
//! end, `roles` asks whether the kernel could have a bounds pre-pass.

mod emitter;
mod entry_point;
mod list_edit;
mod memory;
mod number;
mod operation;
mod partials;
mod report;
mod roles;
mod usage;
mod whole;

use emitter::Emitter;
pub(super) use memory::{ShaderMemory, WordAccess};
pub(crate) use number::HALF_FUNCTIONS;

use super::analysis::{Analysis, Fragment};
use super::browser::{self, BarrierDependencies};
use super::diagnostic::RawDiagnostic;
use super::edits::Output;
use super::graph::Action;
use super::infer::{InferredTypes, PROBE, inferred_types};
use super::lowered::{Lowered, StorageBinding, Uniform, Writes};
use super::program::Program;
use super::solve::solve;
use super::syntax::TextRange;
use super::target::EntryKind;
use super::{diagnostic, interface, validate};
use crate::Result;
use crate::path::SpecializationKey;
use crate::schema::Scalar;

pub(super) fn emit(program: &Program, key: &SpecializationKey) -> Result<Lowered> {
    let mut shape_copies = Vec::new();
    let lowered = emit_with(program, key, &mut shape_copies)?;
    if shape_copies.is_empty() { Ok(lowered) } else { emit_with(program, key, &mut shape_copies) }
}

/// It gives the sources in `shape_copies` a copy of their shape, and then sets that to those which need one.
fn emit_with(
    program: &Program,
    key: &SpecializationKey,
    shape_copies: &mut Vec<usize>,
) -> Result<Lowered> {
    let target = &program.target;
    with_text(
        program,
        key,
        &shape_copies.clone(),
        |Emitted { emitter, mut output, functions, bindings, writes }| {
            let (module, info) = validate::validate(&output, program)?;
            if target.is_browser() && program.has_barriers() {
                let mut found = BarrierDependencies::of(&module, &info);
                found.remove_guards(&mut output.text);
                found.shapes.retain(|&source| emitter.may_be_writable(source));
                *shape_copies = found.shapes;
            }
            if target.is_browser() {
                output.prepend(browser::directives(target, &output.text));
            }
            Ok(Lowered {
                reads: emitter.find_reads(),
                may_prepass: emitter.may_prepass(&module, functions),
                stages: interface::stages(&module, &info, program.group, bindings.len()),
                renamed: interface::with_own_names(module, program),
                wgsl: output.text,
                source_map: target.is_browser().then_some(output.source_map),
                log: emitter.log,
                uniforms: emitter.memory.uniforms,
                bindings,
                writes,
            })
        },
    )
}

/// The types at a program's [probes](super::infer), which are the same for every key.
pub(super) fn infer(program: &Program, key: &SpecializationKey) -> Result<InferredTypes> {
    with_text(program, key, &[], |Emitted { output, .. }| {
        Ok(inferred_types(&validate::parse(&output, program)?, &program.analysis.probes))
    })
}

/// The text of a program, and what was found while it was written.
struct Emitted<'a> {
    emitter: Emitter<'a>,
    output: Output<'a>,
    /// The name of each operation's function.
    functions: &'a [String],
    bindings: Vec<StorageBinding>,
    writes: Vec<Writes>,
}

fn with_text<R>(
    program: &Program,
    key: &SpecializationKey,
    shape_copies: &[usize],
    finish: impl FnOnce(Emitted<'_>) -> Result<R, RawDiagnostic>,
) -> Result<R> {
    let Program { analysis, target, source, .. } = program;
    let mut memory = ShaderMemory::new(&key.sources);
    memory.marks_shape = target.is_browser() && program.has_barriers();
    let points_to = solve(program, key, &mut memory)?;
    let mut emitter = Emitter::new(program, key, &points_to, memory);
    let writes = emitter.find_writes(&source.text);
    let writes = writes.map_err(|errors| diagnostic::error(source, errors))?;
    if let Some(source) = emitter.partials_source() {
        emitter.usages[source].is_written = true;
    }
    shape_copies.iter().for_each(|&source| emitter.usages[source].has_shape_copy = true);
    emitter.choose_atomic_bindings();

    let mut support = String::from(include_str!("prelude.wgsl"));
    if computes_with(analysis, Scalar::is_half) {
        support += HALF_FUNCTIONS;
    }
    if analysis.has_loops && target.loop_capping_driver.is_some() {
        let rounds = emitter.memory.uniform(Uniform::Canary);
        support += &format!("fn usm_always() -> bool {{ return {rounds} != 0u; }}\n");
    }
    for n in 0..analysis.probes.len() {
        support += &format!("fn {PROBE}{n}() -> f32 {{ return 0.0; }}\n");
    }
    whole::declare_values(&analysis.types.plain, &mut support);
    let functions = emitter.operations(&mut support);
    let bodies: Vec<_> = analysis.entries.iter().map(|entry| emitter.entry_point(entry)).collect();
    support += &emitter.partials_function();
    support += &emitter.log_functions();
    if program.reports_faults() {
        support += &emitter.report_functions(program);
    }
    emitter.add_quad_bindings();
    emitter.add_aliases();
    let bindings =
        emitter.memory.declare(&key.sources, &emitter.usages, program.group, &mut support);

    let mut output = Output::new(&source.text, &analysis.edits, &functions);
    copy_source(program, &bodies, &mut output);
    let origin = analysis.entries[0].name;
    // A type's spelling, in a comment, may hold a `$`, which generated text reserves.
    output.generate(&support.replace('$', ""), origin, None);
    output.generate(&emitter.pass_functions(&functions), origin, None);

    let emitted = Emitted { emitter, output, functions: &functions, bindings, writes };
    finish(emitted).map_err(|error| diagnostic::error(source, vec![error]))
}

/// Adds the user's declarations, and then each entry point with its generated body.
fn copy_source(program: &Program, bodies: &[String], output: &mut Output<'_>) {
    let analysis = &program.analysis;
    if computes_with(analysis, |scalar| scalar == Scalar::F64) {
        output.generate("enable wgpu_f64;\n", TextRange::default(), None);
    }
    for &span in analysis.directives.iter().chain(&analysis.kept) {
        output.copy(span);
        output.generate("\n", span, None);
    }
    for (entry, body) in analysis.entries.iter().zip(bodies) {
        copy_fragments(&entry.function, entry.name, output);
        output.generate("\n", entry.name, None);
        if entry.kind == EntryKind::Compute && analysis.edits_lists {
            copy_fragments(&list_edit::workgroup_size_function(entry), entry.name, output);
        }
        if entry.kind.axes().is_none() {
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

/// Whether the generated code loads, stores or holds a number whose scalar passes this test.
fn computes_with(analysis: &Analysis, test: fn(Scalar) -> bool) -> bool {
    let plain = &analysis.types.plain;
    let held =
        plain.ids().filter_map(|id| plain.element_number(id)).filter(|&it| !plain.is_opaque(it));
    let moved = analysis.ops.iter().filter_map(|operation| match operation.action {
        Action::Load(number) | Action::Store(number) => Some(number),
        _ => None,
    });
    held.chain(moved).any(|number| test(number.scalar))
}
