//! What a browser's compiler needs and naga does not, and its errors at the user's line.
//!
//! | A browser | usm |
//! |---|---|
//! | wants parentheses where operators of different kinds meet | adds them, in the analysis |
//! | takes a loop's guard to differ between threads | leaves out the guards that a barrier [may depend on](super::uniformity) |
//! | takes any load from a writable binding to differ | loads such lengths and links from a read-only copy |
//! | needs `enable subgroups;`, which naga refuses | adds it once naga has checked the text |

use std::fmt::Write;
use std::ops::Range;

use naga::valid::ModuleInfo;
use wgpu::{CompilationInfo, CompilationMessageType};

use super::diagnostic::{self, RawDiagnostic};
use super::edits::SourceMap;
use super::explain;
use super::program::Program;
use super::target::Target;
use super::uniformity::deciding_calls;
use crate::Error;

/// With the number of a source, the name of the function that loads its lengths and links.
pub(super) const LOAD_SHAPE: &str = "usm_load_shape";

/// The generated code on which it may depend whether a thread reaches a barrier.
#[derive(Default)]
pub(super) struct BarrierDependencies {
    /// The calls in the guards of loops.
    guards: Vec<Range<usize>>,
    /// The sources whose lengths or links do.
    pub shapes: Vec<usize>,
}

impl BarrierDependencies {
    pub fn of(module: &naga::Module, info: &ModuleInfo) -> Self {
        let mut found = Self::default();
        for call in deciding_calls(module, info) {
            let name = module.functions[call.function].name.as_deref().unwrap_or_default();
            if name.starts_with("usm_give_up") {
                found.guards.extend(call.span.to_range());
            }
            found
                .shapes
                .extend(name.strip_prefix(LOAD_SHAPE).and_then(|n| n.parse::<usize>().ok()));
        }
        found
    }

    /// Takes the guards out of the text that the module was parsed from. All else keeps its position.
    pub fn remove_guards(&self, text: &mut String) {
        for guard in &self.guards {
            text.replace_range(guard.clone(), &format!("{:1$}", "false", guard.len()));
        }
    }
}

/// The directives that go before this text.
pub(super) fn directives(target: &Target, text: &str) -> &'static str {
    if !target.features.contains(wgpu::Features::SUBGROUP) {
        ""
    } else if text.contains("subgroup_uniformity") {
        "enable subgroups;\n"
    } else {
        // Natively the threads that are active take part, whichever they are.
        "enable subgroups; diagnostic(off, subgroup_uniformity);\n"
    }
}

impl Program {
    /// The error for a lowered text of which the browser has said this, unless it has taken the text.
    pub fn refusal(&self, source_map: &SourceMap, info: &CompilationInfo) -> Option<Error> {
        let mut errors: Vec<RawDiagnostic> = Vec::new();
        let mut is_after_error = false;
        for said in &info.messages {
            let range =
                said.location.map(|at| at.offset as usize..(at.offset + at.length) as usize);
            let span = range.map(|range| source_map.origin(range).span);
            let entry = self.analysis.entries[0].name;
            let text = explain::without_generated_names(&said.message, self);
            match (said.message_type, errors.last_mut(), span) {
                (CompilationMessageType::Error, ..) => {
                    let message = format!("the browser refuses this: {text}");
                    errors.push(RawDiagnostic::new(span.unwrap_or(entry), message));
                    is_after_error = true;
                }
                // A note on usm's own functions would not help.
                (CompilationMessageType::Info, Some(error), Some(span))
                    if is_after_error && span != entry =>
                {
                    let line = self.source.line_at(span).number;
                    let _ = write!(error.message, "; line {line}: {text}");
                }
                (CompilationMessageType::Info, ..) => {}
                _ => is_after_error = false,
            }
        }
        (!errors.is_empty()).then(|| diagnostic::error(&self.source, errors))
    }
}
