//! Plain WGSL for one arrangement of the arguments.

mod launch;
mod memory;
mod number;
mod op;

use rustc_hash::{FxHashMap, FxHashSet};

use memory::Usage;
pub(super) use memory::{Access, Memory};

use super::arrangement::{Arrangement, Slot, Source, Writes};
use super::edits::Output;
use super::graph::{Action, Step};
use super::report::{self, Mistake};
use super::solve::{Solution, solve};
use super::spot::Layout;
use super::syntax::Span;
use super::walk::{Piece, Walked};
use super::{Lowered, Program, Start, Target, interface, rehearsal, validate};
use crate::Result;
use crate::schema::Scalar;

/// With fewer indices a rehearsal gains nothing, and with more its copies take too long to compile.
const REHEARSED: std::ops::Range<usize> = 8..256;

struct Emitter<'a> {
    walked: &'a Walked,
    target: &'a Target,
    arrangement: &'a Arrangement,
    solution: &'a Solution,
    memory: Memory,
    usages: Vec<Usage>,
    layouts: FxHashMap<Layout, usize>,
    has_loops: bool,
}

pub(super) fn emit(program: &Program, arrangement: &Arrangement) -> Result<Lowered> {
    let Program { walked, target, source, .. } = program;
    let mut memory = Memory::new(&arrangement.sources);
    let solution = solve(program, arrangement, &mut memory)?;
    let usages = vec![Usage::default(); arrangement.sources.len()];
    let layouts = FxHashMap::default();
    let mut emitter = Emitter {
        walked,
        target,
        arrangement,
        solution: &solution,
        memory,
        usages,
        layouts,
        has_loops: walked.has_loops,
    };
    let writes = emitter.writes(source).map_err(|mistakes| report::error(source, mistakes))?;
    emitter.choose_bindings();

    let mut support = String::from(include_str!("prelude.wgsl"));
    if walked.has_loops && target.capped_driver.is_some() {
        let rounds = emitter.memory.slot(Slot::Canary);
        support += &format!("fn usm_always() -> bool {{ return {rounds} != 0u; }}\n");
    }
    let functions = emitter.operations(&mut support);
    let bodies: Vec<_> = walked.entries.iter().map(|entry| emitter.entry_point(entry)).collect();
    if program.reports_faults() {
        support += &emitter.report(program.group);
    }
    emitter.add_quads();
    emitter.add_aliases();
    let bindings =
        emitter.memory.declare(&arrangement.sources, &emitter.usages, program.group, &mut support);

    let mut output = Output::new(source, &walked.edits, &functions);
    let is_f64 = |action: &Action| matches!(action, Action::Load(number) | Action::Store(number) if number.scalar == Scalar::F64);
    if walked.ops.iter().any(|op| is_f64(&op.action)) {
        output.generate("enable wgpu_f64;\n", Span::default(), None);
    }
    for &span in walked.directives.iter().chain(&walked.kept) {
        output.copy(span);
        output.generate("\n", span, None);
    }
    for (entry, body) in walked.entries.iter().zip(bodies) {
        let header = if matches!(entry.start, Start::Run(_)) { &[][..] } else { &entry.header };
        for piece in entry
            .function
            .iter()
            .chain([&Piece::Text("\n".into())])
            .chain(header)
            .chain([&Piece::Text(body)])
        {
            match piece {
                Piece::Source(span) => output.copy(*span),
                Piece::Text(text) => output.generate(text, entry.name, None),
            }
        }
    }
    output.generate(&support.replace('$', ""), walked.entries[0].name, None);
    output.generate(&emitter.passes(&functions), walked.entries[0].name, None);
    let validated = validate::validate(&output, program);
    let (module, info) = validated.map_err(|mistake| report::error(source, vec![mistake]))?;
    let volatile = emitter.volatile(&functions);
    Ok(Lowered {
        may_rehearse: volatile.is_some_and(|volatile| rehearsal::is_sound(&module, &volatile)),
        stages: interface::stages(&module, &info, program.group, bindings.len()),
        renamed: interface::with_own_names(module, program),
        wgsl: output.text,
        slots: emitter.memory.slots,
        bindings,
        writes,
    })
}

impl Emitter<'_> {
    /// The functions that load what the run may store, if the kernel could gain by a rehearsal.
    fn volatile<'f>(&self, functions: &'f [String]) -> Option<FxHashSet<&'f str>> {
        let Walked { ops, entries, has_loops, .. } = self.walked;
        let indices = ops.iter().filter(|op| op.action == Action::Step(Step::Element)).count();
        if *has_loops || !matches!(entries[0].start, Start::Run(_)) || !REHEARSED.contains(&indices)
        {
            return None;
        }
        let mut volatile = FxHashSet::default();
        for (n, op) in ops.iter().enumerate() {
            let mut spots =
                self.solution.inputs[n].iter().filter_map(|spot| self.solution.spots.get(*spot));
            let is_volatile = spots.any(|spot| self.usages[spot.layout.source].written);
            match op.action {
                // The check of a `usize` is on its value.
                Action::Load(number)
                    if is_volatile && matches!(number.scalar, Scalar::Usize | Scalar::Isize) =>
                {
                    return None;
                }
                Action::Load(_) if is_volatile => volatile.extend([functions[n].as_str()]),
                Action::Atomic(..) | Action::Composite(_) => return None,
                _ => {}
            }
        }
        Some(volatile)
    }

    /// Finds what may be stored through each argument, and refuses what may not be.
    fn writes(&mut self, source: &str) -> Result<Vec<Writes>, Vec<Mistake>> {
        let (mut writes, mut mistakes) =
            (vec![Writes::default(); self.arrangement.roots.len()], Vec::new());
        let renders = self.walked.entries.iter().any(|entry| entry.start == Start::Render);
        for (n, op) in self.walked.ops.iter().enumerate() {
            let (number, is_atomic, stores) = match op.action {
                Action::Store(number) => (number, false, true),
                Action::Atomic(builtin, number) => (number, true, builtin != "atomicLoad"),
                _ => continue,
            };
            for spot in
                self.solution.inputs[n].iter().filter_map(|spot| self.solution.spots.get(*spot))
            {
                let problem = if is_atomic && !spot.layout.atomic {
                    "is not atomic; mark its field `#[deep(atomic)]`"
                } else if stores && spot.fixed {
                    "is a map's key or a C array's count: a kernel changes values, not shape"
                } else if stores && renders {
                    "cannot be stored to: data is read-only in a source with a vertex or fragment stage"
                } else {
                    ""
                };
                if !problem.is_empty() {
                    mistakes
                        .push(Mistake::new(op.span, format!("`{}` {problem}", op.span.of(source))));
                    break;
                }
                if stores {
                    writes[spot.argument].witness.get_or_insert(n);
                    writes[spot.argument].columns.push((spot.segment, spot.bytes.clone()));
                    let usage = &mut self.usages[spot.layout.source];
                    usage.written = true;
                    usage.narrow |= number.bytes() < 4;
                    usage.atomics |= is_atomic;
                    usage.all_atomic |= is_atomic && spot.aliased;
                }
            }
        }
        for Writes { columns, .. } in &mut writes {
            columns.sort_by_key(|(segment, bytes)| (*segment, bytes.start, bytes.end));
            columns.dedup();
        }
        if mistakes.is_empty() { Ok(writes) } else { Err(mistakes) }
    }

    /// Gives up the second bindings, which keep plain loads fast, where the device cannot have them.
    fn choose_bindings(&mut self) {
        // Any two arguments that a shader writes may be one buffer, so either's bindings must serve both.
        let is_written = |usage: &&Usage| usage.written;
        if self.arrangement.overlapping && self.usages.iter().filter(is_written).count() > 1 {
            let atomics = self.usages.iter().any(|usage| usage.atomics);
            let narrow = self.usages.iter().any(|usage| usage.narrow);
            for usage in self.usages.iter_mut().filter(|usage| usage.written) {
                *usage = Usage { atomics, narrow, all_atomic: atomics || narrow, ..*usage };
            }
        }
        if !self.target.may_alias() || self.bindings() >= self.target.storage_bindings {
            self.usages.iter_mut().for_each(|usage| usage.all_atomic = usage.has_atomics());
        }
    }

    /// Binds what is only read a second time, as quads, while the device has bindings to spare.
    fn add_quads(&mut self) {
        for (n, &source) in self.arrangement.sources.iter().enumerate() {
            self.usages[n].quads = source == Source::ONE_WINDOW
                && self.memory.has_lanes(n)
                && !(self.usages[n].written || self.arrangement.overlapping)
                && self.bindings() + 1 < self.target.storage_bindings;
        }
    }

    /// Lets each source of a shader go through the bindings of one that is written: any other, or an
    /// earlier one if it is written itself. The host chooses, in `Call::merge_aliases`.
    fn add_aliases(&mut self) {
        let sources = &self.arrangement.sources;
        let buffers = (0..sources.len()).filter(|&n| sources[n] == Source::ONE_WINDOW);
        let (written, read): (Vec<_>, Vec<_>) =
            buffers.filter(|_| self.arrangement.overlapping).partition(|&n| self.usages[n].written);
        read.iter().for_each(|&source| self.memory.alias(source, &written));
        for (n, &source) in written.iter().enumerate().rev() {
            self.memory.alias(source, &written[..n]);
        }
    }

    fn bindings(&self) -> u32 {
        let of = |(source, usage): (&Source, &Usage)| match source {
            Source::Buffers { windows, .. } => windows * usage.bindings(),
            Source::Inline { .. } => 0,
        };
        self.arrangement.sources.iter().zip(&self.usages).map(of).sum()
    }
}
