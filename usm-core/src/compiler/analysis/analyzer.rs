//! The state of the analysis, from its start to its result.

use rustc_hash::FxHashMap;

use super::output::Analysis;
use super::state::{LocalVariable, LoopState, ResolvedItem, ValueState};
use super::value::FlowValue;
use crate::Result;
use crate::compiler::diagnostic::{self, RawDiagnostic};
use crate::compiler::graph::FlowGraph;
use crate::compiler::infer::InferredTypes;
use crate::compiler::source::{HostConstant, SourceText};
use crate::compiler::syntax::{Expr, Item, Name, TextRange};
use crate::compiler::target::{CompileGoal, Target};
use crate::compiler::types::HandleTypes;

/// What an analysis starts from, besides the types of the arguments.
#[derive(Clone, Copy)]
pub(in crate::compiler) struct AnalysisInput<'a> {
    pub files: &'a SourceText,
    pub items: &'a [Item],
    pub goal: CompileGoal<'a>,
    pub target: &'a Target,
    /// What naga found at the probes of an earlier analysis.
    pub inferred: Option<&'a InferredTypes>,
}

/// Items, functions and flow graphs are all referred to by their index in `items`.
pub(super) struct Analyzer<'a> {
    pub files: &'a SourceText,
    /// The text of those.
    pub source: &'a str,
    pub items: &'a [Item],
    pub target: &'a Target,
    pub goal: CompileGoal<'a>,
    pub inferred: Option<&'a InferredTypes>,
    /// By item, the `override`s that the host sets.
    pub host_constants: FxHashMap<usize, &'a HostConstant>,
    pub out: Analysis,
    pub diagnostics: Vec<RawDiagnostic>,

    /// The items that have each name. More than one is an error, if the name is used.
    pub items_by_name: FxHashMap<&'a str, Vec<usize>>,
    /// For each item, its meaning; `None` while nothing has used it.
    pub resolved: Vec<Option<ResolvedItem>>,
    /// Items that have been resolved, and whose bodies have yet to be analyzed.
    pub pending_bodies: Vec<usize>,
    /// How many items are being resolved, each needed by the one before.
    pub resolve_depth: u32,
    /// The items that are entry points.
    pub entry_items: Vec<usize>,

    /// The flow graph that is being built: an item's, or the module's.
    pub current_graph: usize,
    /// What the current function's `return`s flow into.
    pub result: FlowValue,
    /// The locals in scope that have each name. The last hides the others.
    pub locals: FxHashMap<&'a str, Vec<LocalVariable>>,
    /// The names of the locals in scope, in the order of their declarations.
    pub scope_stack: Vec<&'a str>,
    pub loops: LoopState<'a>,
    pub values: ValueState,
}

impl<'a> Analyzer<'a> {
    pub fn new(input: AnalysisInput<'a>, types: HandleTypes) -> Self {
        let AnalysisInput { files, items, goal, target, inferred } = input;
        let graphs = (0..=items.len()).map(|_| FlowGraph::default()).collect();
        Self {
            files,
            source: &files.text,
            inferred,
            host_constants: FxHashMap::default(),
            values: ValueState::default(),
            items,
            target,
            goal,
            out: Analysis { types, graphs, ..Analysis::default() },
            diagnostics: Vec::new(),
            items_by_name: FxHashMap::default(),
            resolved: vec![None; items.len()],
            pending_bodies: Vec::new(),
            resolve_depth: 0,
            entry_items: Vec::new(),
            current_graph: items.len(),
            result: FlowValue::native(),
            locals: FxHashMap::default(),
            scope_stack: Vec::new(),
            loops: LoopState::default(),
        }
    }

    pub fn finish(mut self) -> Result<Analysis> {
        if !self.diagnostics.is_empty() {
            return Err(diagnostic::error(self.files, self.diagnostics));
        }
        for (n, item) in self.items.iter().enumerate() {
            if self.resolved[n].is_some() && !self.entry_items.contains(&n) {
                self.out.kept.push(item.span);
            }
        }
        self.out.edits.sort();
        Ok(self.out)
    }

    pub fn text(&self, span: TextRange) -> &'a str {
        span.of(self.source)
    }

    /// The flow graph of the module's own code: globals, and the calls of the entry points.
    pub fn module_graph(&self) -> usize {
        self.items.len()
    }

    /// Reports an error, and gives a value of unknown type with which the analysis can go on.
    pub fn error(&mut self, span: TextRange, message: impl Into<String>) -> FlowValue {
        self.diagnostics.push(RawDiagnostic::new(span, message));
        FlowValue::unknown()
    }

    pub fn warn(&mut self, span: TextRange, message: String) {
        self.out.warnings.push(RawDiagnostic::new(span, message));
    }

    /// Replaces what stands before the first argument of the call at `span`, and after its last.
    pub fn replace_brackets(
        &mut self,
        span: TextRange,
        arguments: &[Expr],
        open: &str,
        close: &str,
    ) {
        let edits = &mut self.out.edits;
        let (Some(first), Some(last)) = (arguments.first(), arguments.last()) else {
            edits.replace(span, span, format!("{open}{close}"));
            return;
        };
        edits.replace(TextRange::new(span.start, first.span.start), span, open);
        edits.replace(TextRange::new(last.span.end, span.end), span, close);
    }

    /// Rejects template arguments on a name that takes none. The name is about to be replaced, so naga
    /// would never see them.
    pub fn reject_template(&mut self, name: &Name) {
        if !name.template.is_empty() {
            self.error(name.span, format!("`{}` takes nothing in `<>`", self.text(name.word)));
        }
    }
}
