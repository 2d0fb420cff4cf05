//! The compiler's result: plain WGSL, and what the host must bind and fill in to run it.

use super::edit_log::{LogParameter, LogPlan};
use super::edits::SourceMap;
use crate::schema::{Column, SegmentId, TableId, Ty};

/// The rounds of a test loop, the canary, which shows whether a driver has cut a thread's loops short.
/// It has this many because compilers peel off the first few.
pub(crate) const CANARY_ROUNDS: u32 = 8;

/// A program, compiled for one [`SpecializationKey`](crate::path::SpecializationKey).
pub(crate) struct Lowered {
    pub wgsl: String,
    /// What each word of the uniform buffer must hold.
    pub uniforms: Vec<Uniform>,
    pub bindings: Vec<StorageBinding>,
    /// One for each argument.
    pub writes: Vec<Writes>,
    /// For each argument, every column that the kernel may touch.
    pub reads: Vec<Vec<Column>>,
    /// What it may write to its log, if it edits lists.
    pub log: LogPlan,
    /// Whether a bounds [pre-pass](super::prepass) is sound, and could pay.
    pub may_prepass: bool,
    /// The stages that use each of usm's bindings, by its number.
    pub stages: Vec<wgpu::ShaderStages>,
    /// The module, if its overrides or entry points have names that `wgsl` could not give them.
    pub renamed: Option<Box<naga::Module>>,
    /// For a browser, whose errors come later.
    pub source_map: Option<SourceMap>,
}

impl Lowered {
    pub fn writes_to(&self, source: usize) -> bool {
        self.bindings.iter().any(|binding| binding.source == source && binding.writable)
    }

    /// The size of the uniform buffer, which holds whole vectors.
    pub fn uniform_words(&self) -> usize {
        self.uniforms.len().max(1).next_multiple_of(4)
    }
}

/// A word of the uniform buffer. The first few describe the dispatch, and take an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::enum_variant_names, reason = "two variants are about uniform rows")]
pub(crate) enum Uniform {
    /// The address, in the buffer of faults, of the words that this run reports to.
    FaultSlot,
    /// The number of indices along an axis.
    Count(usize),
    /// The first index of this dispatch along an axis.
    Offset(usize),
    /// The base 2 logarithm of a workgroup's size along an axis.
    Tile(usize),
    /// The number of workgroups of this dispatch along an axis.
    Groups(usize),
    /// The number of rows that `run_ragged` visits.
    RaggedRows,
    /// The address at which the values that `run_each` visits are listed.
    FirstValue,
    /// One word of a reduction's [`Tiling`](super::Tiling).
    Tiling(usize),
    Log(LogParameter),
    /// The address, in the log, of a bit for each row of one of an argument's tables, which `remove` sets.
    RemovedRows {
        argument: usize,
        table: TableId,
    },
    /// [`CANARY_ROUNDS`], as a value that the driver's compiler cannot know.
    Canary,
    /// A word of an argument: of its value, or of its registers and operands, as
    /// [`RootKind`](crate::path::RootKind) lists them.
    Argument {
        argument: usize,
        word: usize,
    },
    /// In a shader, where two sources may be one buffer: one more than the source whose bindings serve
    /// this one, or 0 for its own.
    Alias {
        source: usize,
    },
    /// A word of the root's row of an argument, from the host's copy.
    RootWord {
        argument: usize,
        word: usize,
    },
    /// The address of a table.
    Base(SourceTable),
    /// The distance between a table's columns.
    Pitch(SourceTable),
    /// If a table has uniform rows, which are lists of one length that follow each other: that length.
    /// Otherwise 0.
    UniformLen(ListRowsOf),
    /// The row at which the first of those lists starts.
    UniformStart(ListRowsOf),
}

/// The table that holds the rows of type `ty` in one memory source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SourceTable {
    pub source: usize,
    pub ty: Ty,
}

/// The rows of a table of lists, or only those in one segment of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ListRowsOf {
    pub table: SourceTable,
    pub segment: Option<SegmentId>,
}

/// A binding of one window of a source. They are numbered from [`StorageBinding::FIRST`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct StorageBinding {
    pub source: usize,
    pub window: usize,
    pub writable: bool,
    /// Whether it binds a read-only copy of the box's lengths and links, as a [browser](super::browser) may need.
    pub is_shape_copy: bool,
    /// The size of one element of the array that it is declared as.
    pub bytes: u64,
}

impl StorageBinding {
    /// The number of the uniform buffer's binding.
    pub const UNIFORM: u32 = 0;
    /// The number of the binding of the buffer of faults.
    pub const FAULTS: u32 = 1;
    pub const FIRST: u32 = 2;
}

/// What a kernel may store through one argument.
#[derive(Clone, Debug, Default)]
pub(crate) struct Writes {
    /// The first operation that stores, to name in an error.
    pub first_store: Option<usize>,
    /// Their segments belong to the plan of [`ArgumentRoot::ty`](crate::path::ArgumentRoot::ty).
    pub columns: Vec<Column>,
    /// Whether it may change the variant of an enum with payloads, or of an `Option`.
    pub stores_variants: bool,
    /// The first operation that edits a list.
    pub first_edit: Option<usize>,
    /// The headers of the lists that it may edit, and all the rows beneath those.
    pub edited: Vec<Column>,
}
