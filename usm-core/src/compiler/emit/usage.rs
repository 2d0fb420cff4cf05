//! Finds what a kernel reads and stores, and from that chooses how each source is bound.
//!
//! WGSL fixes the element type of a binding, and atomic loads are slow. So a buffer is bound more than
//! once, as long as the device allows it:
//!
//! ```text
//! the kernel                       bindings of each window
//! loads and stores                 array<u32>
//! also uses atomics                array<u32>, array<atomic<u32>>
//! adds floats, if the device can   array<u32>, array<atomic<f32>>, and the atomic `u32`s if it needs them
//! only loads, from a tree          array<u32>, array<vec4<u32>>
//! ```

use std::collections::BTreeSet;

use super::emitter::Emitter;
use super::memory::SourceUsage;
use crate::compiler::diagnostic::RawDiagnostic;
use crate::compiler::graph::Action;
use crate::compiler::handle_target::HandleTarget;
use crate::compiler::lowered::Writes;
use crate::compiler::target::EntryKind;
use crate::path::MemorySource;
use crate::schema::{Column, Field, Scalar, Ty, TypeKind};

impl SourceUsage {
    fn note_store(&mut self, action: &Action) {
        self.is_written = true;
        match *action {
            Action::Store(number) => self.stores_narrow |= number.bytes() < 4,
            Action::Atomic(_, number) if number.scalar != Scalar::F32 => {
                self.updates_integers = true
            }
            Action::Atomic("atomicMin" | "atomicMax" | "atomicCompareExchangeWeak", _) => {
                self.compares_floats = true;
            }
            Action::Atomic(..) => self.adds_floats = true,
            _ => {}
        }
    }
}

/// Whether the part has a narrow number or an atomic one.
fn may_have_atomic_words(target: &HandleTarget) -> bool {
    let has_them = |ty: Ty| match ty.kind() {
        TypeKind::Scalar(scalar) => scalar.bytes() < 4,
        TypeKind::Record(record) => record.fields.iter().any(Field::is_atomic),
        _ => false,
    };
    target.place.is_atomic || target.place.ty().reachable().into_iter().any(has_them)
}

impl Emitter<'_> {
    /// Finds what may be read through each argument, in order and with no repeats.
    pub(super) fn find_reads(&self) -> Vec<Vec<Column>> {
        let mut reads = vec![BTreeSet::new(); self.key.roots.len()];
        for result in self.points_to.moves.values() {
            reads[self.points_to.targets[result.to].argument].extend(&result.read);
        }
        for (position, operation) in self.analysis.ops.iter().enumerate() {
            for HandleTarget { argument, place, traits, .. } in self.points_to.targets_of(position)
            {
                reads[*argument].extend(match operation.action {
                    Action::Move(_)
                    | Action::Len
                    | Action::Edit(_)
                    | Action::Composite(_)
                    | Action::Site
                    | Action::RequireArray(_) => None,
                    Action::IsSome if traits.is_found => None,
                    Action::Tag | Action::HasTag(_) | Action::IsSome => {
                        Some(place.word_column(place.layout.tag_offset().word()))
                    }
                    Action::Load(_)
                    | Action::Excess(_)
                    | Action::Store(_)
                    | Action::Atomic(..)
                    | Action::LoadValue(_)
                    | Action::StoreValue(_) => Some(place.column()),
                });
            }
        }
        reads.into_iter().map(Vec::from_iter).collect()
    }

    /// Finds what may be stored through each argument, and refuses what may not be.
    pub(super) fn find_writes(&mut self, source: &str) -> Result<Vec<Writes>, Vec<RawDiagnostic>> {
        let mut writes = vec![Writes::default(); self.key.roots.len()];
        let mut errors = Vec::new();
        let renders = self.analysis.entries.iter().any(|entry| entry.kind == EntryKind::Render);
        for (position, operation) in self.analysis.ops.iter().enumerate() {
            if !matches!(
                operation.action,
                Action::Store(_) | Action::StoreValue(_) | Action::Atomic(..)
            ) {
                continue;
            }
            let is_atomic = matches!(operation.action, Action::Atomic(..));
            let stores = !matches!(operation.action, Action::Atomic("atomicLoad", _));
            for target in self.points_to.targets_of(position) {
                let problem = if is_atomic && !target.place.is_atomic {
                    Some("is not atomic; mark its field `#[deep(atomic)]`")
                } else if stores && target.place.is_read_only() {
                    Some(
                        "is a map's key or a C array's count, or holds the links of a graph: a kernel changes \
                         values, not shape",
                    )
                } else if stores && renders {
                    Some(
                        "cannot be stored to: data is read-only in a source with a vertex or fragment stage",
                    )
                } else {
                    None
                };
                if let Some(problem) = problem {
                    let message = format!("`{}` {problem}", operation.span.of(source));
                    errors.push(RawDiagnostic::new(operation.span, message));
                    break;
                }
                if stores {
                    writes[target.argument].first_store.get_or_insert(position);
                    writes[target.argument].columns.push(target.place.column());
                    writes[target.argument].stores_variants |= matches!(
                        operation.action,
                        Action::StoreValue(id) if self.analysis.types.plain.has_variants(id)
                    );
                    let usage = &mut self.usages[target.traits.source];
                    usage.note_store(&operation.action);
                    usage.is_all_atomic |= is_atomic && target.is_aliased;
                }
            }
        }
        self.find_edits(&mut writes);
        for columns in writes.iter_mut().flat_map(|it| [&mut it.columns, &mut it.edited]) {
            columns.sort();
            columns.dedup();
        }
        if errors.is_empty() { Ok(writes) } else { Err(errors) }
    }

    /// Makes every access to a source atomic where it cannot have a second binding for plain ones.
    pub(super) fn choose_atomic_bindings(&mut self) {
        // A whole value goes through one binding, so no other may change its words.
        for (position, operation) in self.analysis.ops.iter().enumerate() {
            if matches!(operation.action, Action::LoadValue(_) | Action::StoreValue(_)) {
                for target in self.points_to.targets_of(position) {
                    let usage = &mut self.usages[target.traits.source];
                    usage.is_all_atomic |= usage.needs_atomics() && may_have_atomic_words(target);
                }
            }
        }
        // Any two arguments that a shader writes may be one buffer, so either's bindings must serve both.
        let written = self.usages.iter().filter(|usage| usage.is_written).count();
        if self.key.overlapping && written > 1 {
            let updates_words = self.usages.iter().any(|usage| usage.updates_words());
            let stores_narrow = self.usages.iter().any(|usage| usage.stores_narrow);
            for usage in self.usages.iter_mut().filter(|usage| usage.is_written) {
                usage.updates_integers = updates_words;
                usage.stores_narrow = stores_narrow;
                usage.is_all_atomic = usage.needs_atomics();
            }
        }
        if !self.device.may_alias() || self.binding_count() >= self.device.storage_bindings {
            for usage in &mut self.usages {
                usage.is_all_atomic = usage.needs_atomics();
            }
        }
        self.add_float_bindings();
    }

    /// Has the device add floats by itself where it can, and has a binding to spare.
    fn add_float_bindings(&mut self) {
        if !self.device.features.contains(wgpu::Features::SHADER_FLOAT32_ATOMIC) {
            return;
        }
        for source in 0..self.usages.len() {
            let usage = &mut self.usages[source];
            usage.has_floats = usage.adds_floats && !usage.compares_floats && !usage.is_all_atomic;
            if self.binding_count() >= self.device.storage_bindings {
                self.usages[source].has_floats = false;
            }
        }
    }

    /// Whether the bindings that serve a source may be writable ones.
    pub(super) fn may_be_writable(&self, source: usize) -> bool {
        let any_is_written = || self.usages.iter().any(|usage| usage.is_written);
        matches!(self.key.sources[source], MemorySource::Buffers { .. })
            && (self.usages[source].is_written || self.key.overlapping && any_is_written())
    }

    /// Binds sources that are only read a second time, as quads, while the device has bindings to spare.
    pub(super) fn add_quad_bindings(&mut self) {
        for (source, &kind) in self.key.sources.iter().enumerate() {
            self.usages[source].has_quads = kind == MemorySource::ONE_WINDOW
                && self.memory.loads_from_quads(source)
                && !self.usages[source].is_written
                && !self.key.overlapping
                && self.binding_count() + 1 < self.device.storage_bindings;
        }
    }

    /// Lets each source of a shader use the bindings of a written one, in case the two are one buffer.
    ///
    /// A source that is only read may use any written one, and a written one any that comes before it.
    /// The host chooses for each call, through [`Uniform::Alias`](crate::compiler::Uniform::Alias).
    pub(super) fn add_aliases(&mut self) {
        if !self.key.overlapping {
            return;
        }
        let sources = &self.key.sources;
        let (written, read): (Vec<_>, Vec<_>) = (0..sources.len())
            .filter(|&source| sources[source] == MemorySource::ONE_WINDOW)
            .partition(|&source| self.usages[source].is_written);
        for source in read {
            self.memory.alias(source, &written);
        }
        // Last to first, since each passes on the accesses that it needs to those before it.
        for (position, &source) in written.iter().enumerate().rev() {
            self.memory.alias(source, &written[..position]);
        }
    }

    /// The storage bindings that the sources take. The buffer of faults takes one more.
    fn binding_count(&self) -> u32 {
        let sources = self.key.sources.iter().zip(&self.usages);
        let counts = sources.map(|(source, usage)| match source {
            MemorySource::Buffers { windows, .. } => {
                windows * usage.bindings_per_window() + u32::from(usage.has_shape_copy)
            }
            MemorySource::Inline { .. } => 0,
        });
        counts.sum()
    }
}
