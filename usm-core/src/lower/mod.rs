//! Kernel source with paths, to plain WGSL. Nothing here needs a device.
//!
//! [`syntax`] parses the source. [`walk`] checks it against the Rust types, once, and rewrites each use
//! of a handle as a call. For each [`Arrangement`] of the arguments, [`solve`] finds where those
//! handles can point, [`emit`] writes the functions that they call, and naga judges the whole.

mod arrangement;
mod driver_limits;
mod edits;
mod emit;
mod explain;
mod fault;
mod graph;
mod interface;
pub(crate) mod rehearsal;
mod report;
mod solve;
mod spot;
mod stepper;
mod syntax;
mod types;
mod validate;
mod walk;

pub(crate) use arrangement::{
    Arrangement, Binding, CANARY_ROUNDS, Extent, Hop, KNOWN_WORDS, Root, Slot, Source, Writes,
};
pub(crate) use fault::{FaultWords, REPORTED};

use crate::Result;
use crate::error::Limit;
use crate::schema::Ty;

const SOURCE: Limit =
    Limit { most: 4 << 20, unit: "bytes", remedy: "split it into several sources" };

/// What lowering must know of a device.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub features: wgpu::Features,
    /// The threads in a workgroup that `run` starts; a power of two.
    pub workgroup: u32,
    pub storage_bindings: u32,
    pub backend: wgpu::Backend,
    /// The name of the driver, if it is an older llvmpipe or lavapipe, which ends long loops in silence.
    pub capped_driver: Option<String>,
    /// Whether it is lavapipe, which ignores the conditions of branches that nest deeply.
    pub is_shallow: bool,
}

impl Target {
    /// Whether one buffer may be bound twice for writing.
    fn may_alias(&self) -> bool {
        !matches!(self.backend, wgpu::Backend::BrowserWebGpu | wgpu::Backend::Metal)
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    /// One function, by name.
    Kernel(&'a str),
    /// Every entry point, for the caller's own pipeline, with our bindings in this group.
    Shader { group: u32 },
}

/// How an entry point is started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// Once for each index, of this many dimensions.
    Run(u32),
    Compute,
    Render,
}

/// A source that has been checked against the types of its arguments.
pub(crate) struct Program {
    pub name: String,
    pub arguments: Vec<Ty>,
    pub group: u32,
    is_shader: bool,
    source: String,
    pub target: Target,
    walked: walk::Walked,
}

pub(crate) struct Lowered {
    pub wgsl: String,
    /// The words of the uniform buffer.
    pub slots: Vec<Slot>,
    pub bindings: Vec<Binding>,
    /// One for each argument.
    pub writes: Vec<Writes>,
    /// Whether a [`rehearsal`] is sound, and could pay.
    pub may_rehearse: bool,
    /// The stages that use each of usm's bindings, by its number.
    pub stages: Vec<wgpu::ShaderStages>,
    /// The module, if its overrides or entry points have names that `wgsl` could not give them.
    pub renamed: Option<Box<naga::Module>>,
}

impl Lowered {
    pub fn writes_to(&self, source: usize) -> bool {
        self.bindings.iter().any(|binding| binding.source == source && binding.writable)
    }

    /// The size of the uniform buffer, which holds whole vectors.
    pub fn uniform_words(&self) -> usize {
        self.slots.len().max(1).next_multiple_of(4)
    }
}

/// Runs a pass that recurses on the nesting of a source, as naga's do, whatever the caller's stack.
pub(crate) fn with_deep_stack<R>(pass: impl FnOnce() -> R) -> R {
    const STACK: usize = if cfg!(target_pointer_width = "64") { 256 << 20 } else { 8 << 20 };
    stacker::maybe_grow(STACK / 2, STACK, pass)
}

impl Program {
    pub fn new(source: &str, arguments: Vec<Ty>, goal: Goal<'_>, target: Target) -> Result<Self> {
        SOURCE.check(source.len() as u64, || "the source is too long".into())?;
        let walked = with_deep_stack(|| {
            let items =
                syntax::parse(source).map_err(|mistake| report::error(source, vec![mistake]))?;
            walk::walk(source, &items, &arguments, goal, &target)
        })?;
        let (name, group) = match goal {
            Goal::Kernel(name) => (name, 0),
            Goal::Shader { group } => {
                let entries = &walked.entries;
                (
                    entries
                        .iter()
                        .find(|entry| entry.start == Start::Compute)
                        .unwrap_or(&entries[0])
                        .name
                        .of(source),
                    group,
                )
            }
        };
        Ok(Self {
            name: name.into(),
            arguments,
            group,
            is_shader: matches!(goal, Goal::Shader { .. }),
            source: source.into(),
            target,
            walked,
        })
    }

    pub fn lower(&self, arrangement: &Arrangement) -> Result<Lowered> {
        with_deep_stack(|| emit::emit(self, arrangement))
    }

    pub fn starts(&self) -> impl Iterator<Item = Start> {
        self.walked.entries.iter().map(|entry| entry.start)
    }

    pub fn reports_faults(&self) -> bool {
        self.starts().any(|start| start != Start::Render)
    }

    /// Whether some loop is not proven to end.
    pub fn may_spin(&self) -> bool {
        self.walked.may_spin
    }

    /// The source's name for an argument.
    pub fn parameter(&self, argument: usize) -> &str {
        self.walked.names.get(argument).map_or("_", String::as_str)
    }
}

/// A long run of a kernel on whole boxes, for a device that has every feature.
pub fn lower<S: crate::Signature>(source: &str, function: &str) -> Result<String> {
    let target = Target {
        features: wgpu::Features::all(),
        workgroup: 256,
        storage_bindings: u32::MAX,
        backend: wgpu::Backend::Vulkan,
        capped_driver: None,
        is_shallow: false,
    };
    let program = Program::new(source, S::types(crate::Sealed), Goal::Kernel(function), target)?;
    let plain = Arrangement::plain(&program.arguments)?;
    match program.lower(&plain)? {
        Lowered { may_rehearse: false, wgsl, .. } => Ok(wgsl),
        _ => Ok(program.lower(&Arrangement { rehearsed: true, ..plain })?.wgsl),
    }
}
