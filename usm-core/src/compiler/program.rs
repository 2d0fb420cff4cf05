//! The result of the compiler's first half, which the second half lowers for each call.

use super::analysis::Analysis;
use super::diagnostic;
use super::source::SourceText;
use super::target::{EntryKind, Target};
use crate::Diagnostic;
use crate::schema::{NumberType, Ty};

/// A source that has been parsed, and checked against the types of its arguments.
pub(crate) struct Program {
    /// The name that errors use: a kernel's function, or one of a shader's entry points.
    pub name: String,
    pub arguments: Vec<Ty>,
    /// The bind group that holds usm's bindings.
    pub group: u32,
    /// Whether it is one of usm's own kernels.
    pub is_own: bool,
    /// Whether it is for the application's own pipeline.
    pub(super) is_shader: bool,
    pub(super) source: SourceText,
    pub target: Target,
    pub(super) analysis: Analysis,
}

impl Program {
    pub fn entry_kinds(&self) -> impl Iterator<Item = EntryKind> {
        self.analysis.entries.iter().map(|entry| entry.kind)
    }

    /// The type of the number that a kernel's function returns, if it returns one.
    pub fn result_number(&self) -> Option<NumberType> {
        self.analysis.entries[0].result_number
    }

    /// Whether it may read workgroup memory that it has not written. usm's own code never does, since on OpenGL
    /// the zeros of a large array take a driver minutes to compile.
    pub fn needs_zeroed_workgroups(&self) -> bool {
        !self.is_own && self.analysis.has_variables
    }

    /// Whether it may `push`, `remove` or `clear`.
    pub fn edits_lists(&self) -> bool {
        self.analysis.edits_lists
    }

    /// The spelling of the type that the function takes in place of an index, if `run_each` starts it.
    pub fn visited_type(&self) -> Option<&str> {
        self.analysis.visited.as_deref()
    }

    pub fn has_barriers(&self) -> bool {
        self.analysis.has_barriers
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        diagnostic::first_of(&self.source, self.analysis.warnings.clone(), "warning").0
    }

    /// The same, which are also sent to the `log` crate.
    pub fn log_warnings(&self) -> Vec<Diagnostic> {
        let warnings = self.warnings();
        warnings.iter().for_each(|warning| log::warn!(target: "usm", "{warning}"));
        warnings
    }

    /// Whether it needs the fault buffer. Render stages are read-only, so they report nothing.
    pub fn reports_faults(&self) -> bool {
        self.entry_kinds().any(|kind| kind != EntryKind::Render)
    }

    /// Whether one thread may run the function for several indices in turn. Private variables would carry
    /// over, and so would a driver's count of iterations.
    pub fn may_reuse_threads(&self) -> bool {
        !self.analysis.has_variables && self.target.loop_capping_driver.is_none()
    }

    /// The name of the parameter that receives an argument, for error messages.
    pub fn parameter(&self, argument: usize) -> &str {
        self.analysis.names.get(argument).map_or("_", String::as_str)
    }
}
