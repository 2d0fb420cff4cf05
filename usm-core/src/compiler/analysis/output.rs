//! What the analysis hands to the passes that lower a program.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compiler::diagnostic::RawDiagnostic;
use crate::compiler::edits::Edits;
use crate::compiler::format::Format;
use crate::compiler::graph::{FlowGraph, Operation};
use crate::compiler::syntax::TextRange;
use crate::compiler::target::EntryKind;
use crate::compiler::types::HandleTypes;
use crate::schema::NumberType;

/// All that is known of a source before the layout of its arguments is.
#[derive(Default)]
pub(in crate::compiler) struct Analysis {
    pub types: HandleTypes,
    pub edits: Edits,
    /// Every use of a handle. Placeholders, flow edges and faults refer to them by index.
    pub ops: Vec<Operation>,
    /// One for each item of the source, and last the module's own, which calls the entry points.
    pub graphs: Vec<FlowGraph>,
    pub entries: Vec<EntryPoint>,
    /// The `enable`, `requires` and `diagnostic` directives, which must come first in the output.
    pub directives: Vec<TextRange>,
    /// The items to copy to the output: those that are used, entry points aside.
    pub kept: Vec<TextRange>,
    /// The name of the parameter that receives each argument.
    pub names: Vec<String>,
    /// Every name that the source declares, for "did you mean" suggestions.
    pub declared: FxHashSet<String>,
    /// Whether the source has a loop, or calls a built-in that has.
    pub has_loops: bool,
    /// Whether it calls a barrier.
    pub has_barriers: bool,
    /// Whether it uses a `var` at module scope.
    pub has_variables: bool,
    /// The types of the handles that were hoisted with their faults set aside.
    pub hoisted_handles: FxHashSet<usize>,
    /// Whether it may change the variant of an enum with payloads, or of an `Option`.
    pub stores_variants: bool,
    pub edits_lists: bool,
    /// Whether a thread may come to one edit more than once.
    pub repeats_edits: bool,
    /// The spelling of the type that `run_each` visits.
    pub visited: Option<String>,
    /// By site, the text of each `print`, and of each `assert` that has one.
    pub formats: FxHashMap<usize, Format>,
    /// The most words that the values of an `assert` take.
    pub assert_words: u32,
    /// The most words that a printed line takes, its site included. 0 if nothing is printed.
    pub line_words: u32,
    /// The expressions whose types have yet to be [inferred](crate::compiler::infer).
    pub probes: Vec<TextRange>,
    pub warnings: Vec<RawDiagnostic>,
}

/// A piece of the output.
pub(in crate::compiler) enum Fragment {
    /// A part of the source, to be copied with its edits.
    Source(TextRange),
    /// Generated text.
    Text(String),
}

/// A function of the source that a pipeline starts, split into an ordinary function and the pieces of
/// the generated entry point that calls it.
pub(in crate::compiler) struct EntryPoint {
    pub kind: EntryKind,
    pub name: TextRange,
    /// The user's function, without the attributes that make it an entry point.
    pub function: Vec<Fragment>,
    /// The generated entry point up to its body. For `run`, `emit` writes its own instead.
    pub header: Vec<Fragment>,
    /// The call of `function`. For `run`, it takes the index from a variable `usm_index`.
    pub call: String,
    /// For a `@compute` function, the expression for its `global_invocation_id`.
    pub thread: String,
    /// And the arguments of its `@workgroup_size`.
    pub workgroup_size: Vec<TextRange>,
    /// Whether `function` returns a value.
    pub returns: bool,
    /// That value's type, if it is a number.
    pub result_number: Option<NumberType>,
}
