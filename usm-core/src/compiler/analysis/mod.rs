//! Finds the uses of handles in a source, checks them against the Rust types, and rewrites them.
//!
//! This is a pass over the entry points and the items that they use. It is not a type checker for
//! WGSL: all it asks of a value is which handles and `Value`s it holds. One with none is *native*, and is
//! left to naga. Each use of a handle yields three things, which are gathered in an [`Analysis`]:
//!
//! ```text
//! source       let n = graph.nodes[i];
//! operations   3: field `nodes` of a `Graph`       4: index of a `Vec<Node>`
//! edits        let n = $4$($3$(graph, 3u), i, 4u);                         (simplified)
//! flow edges   graph --3--> . --4--> . --copy--> n
//! ```
//!
//! The edges let `solve` work out later what each handle can point at. The number that ends each call
//! is the site by which a fault is traced to its line. An error does not stop the pass: the faulty
//! expression gets an unknown type, which matches any other, so all errors are reported at once.
//!
//! The state is in [`analyzer`] and [`state`], and the types of values in [`value`]. The other files
//! add methods to the analyzer:
//! - for the parts of a source: [`entry`], [`item`], [`declared`], [`statement`], [`expression`],
//!   [`path`], [`overrides`], [`builtin`], [`find`], [`debug`], [`list_edit`] and [`visited`];
//! - for `Value`s: [`whole`], [`construct`], [`value_member`] and [`swap`];
//! - for loops: [`loops`], [`hoist`], [`strips`] and [`continuing`], which ask [`progress`], [`invariant`]
//!   and [`integer`];
//! - for its own records: [`scope`] and [`flow`].

mod analyzer;
mod builtin;
mod construct;
mod continuing;
mod debug;
mod declared;
mod entry;
mod expression;
mod find;
mod flow;
mod hoist;
mod integer;
mod invariant;
mod item;
mod list_edit;
mod loops;
mod names;
mod output;
mod overrides;
mod path;
mod precedence;
mod progress;
mod scope;
mod state;
mod statement;
mod strips;
mod swap;
mod value;
mod value_member;
mod visited;
mod whole;

pub(super) use analyzer::AnalysisInput;
use analyzer::Analyzer;
pub(super) use builtin::BUILT_INS;
pub(crate) use names::MAIN;
pub(super) use names::RENAMED;
pub(super) use output::{Analysis, EntryPoint, Fragment};

use super::types::HandleTypes;
use crate::Result;
use crate::schema::Ty;

/// Analyzes the entry points that the goal selects, and all that they use.
pub(super) fn analyze(input: AnalysisInput<'_>, arguments: &[Ty]) -> Result<Analysis> {
    let as_values = passes(input, arguments, false)?;
    let zeros = as_values.values.zeros.clone();
    if zeros.is_empty() {
        return as_values.finish();
    }
    let as_handles = passes(input, arguments, true)?;
    let may_be_values = as_values.diagnostics.is_empty();
    if !as_handles.diagnostics.is_empty() || may_be_values && !as_handles.values.has_rebound_zeros()
    {
        return as_values.finish();
    }
    let (mut chosen, meaning) = if may_be_values && as_handles.values.are_used {
        (as_values, "a value of zeros, and not a handle")
    } else {
        (as_handles, "a handle that is not set, and not a value of zeros")
    };
    for span in zeros {
        let name = chosen.text(span);
        let advice =
            format!("declare its variable `{name}` or `Value<{name}>`, with no initializer");
        chosen.warn(span, format!("this is {meaning}; to be clear, {advice}"));
    }
    chosen.finish()
}

fn passes<'a>(
    input: AnalysisInput<'a>,
    arguments: &[Ty],
    zeros_are_handles: bool,
) -> Result<Analyzer<'a>> {
    let pass = |earlier: Option<Analyzer<'_>>| -> Result<Analyzer<'a>> {
        let mut analyzer =
            Analyzer::new(input, HandleTypes::new(arguments, input.target.features)?);
        analyzer.values.zeros_are_handles = zeros_are_handles;
        if let Some(earlier) = earlier {
            analyzer.loops.barrier_functions = earlier.loops.barrier_functions;
            analyzer.out.stores_variants = earlier.out.stores_variants;
        }
        analyzer.find_host_constants()?;
        analyzer.index_items();
        analyzer.entry_points(arguments)?;
        while let Some(item) = analyzer.pending_bodies.pop() {
            analyzer.item_body(item);
        }
        analyzer.check_call_graph();
        Ok(analyzer)
    };
    let first = pass(None)?;
    // A loop is treated differently if it waits at a barrier, or if a variant can change under it. Where
    // that happens in another function, it is known only now.
    if first.waits_through_a_call() || first.out.stores_variants && first.out.has_loops {
        return pass(Some(first));
    }
    Ok(first)
}
