//! Finds the uses of handles in a source, checks them against the Rust types, and rewrites them.
//!
//! This is a pass over the entry points and the items that they use. It is not a type checker for
//! WGSL: all it asks of a value is which handles it holds. A value with none is *native*, and is left
//! to naga. Each use of a handle yields three things, which are gathered in an [`Analysis`]:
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
//!   [`path`], [`builtin`] and [`find`];
//! - for loops: [`loops`], [`hoist`], [`strips`] and [`continuing`], which ask [`progress`], [`invariant`]
//!   and [`integer`];
//! - for its own records: [`scope`] and [`flow`].

mod analyzer;
mod builtin;
mod continuing;
mod declared;
mod entry;
mod expression;
mod find;
mod flow;
mod hoist;
mod integer;
mod invariant;
mod item;
mod loops;
mod names;
mod output;
mod path;
mod progress;
mod scope;
mod state;
mod statement;
mod strips;
mod value;

use analyzer::Analyzer;
pub(crate) use names::MAIN;
pub(super) use names::RENAMED;
pub(super) use output::{Analysis, EntryPoint, Fragment};

use super::syntax::Item;
use super::target::{CompileGoal, Target};
use super::types::HandleTypes;
use crate::Result;
use crate::schema::Ty;

/// Analyzes the entry points that `goal` selects among `items`, and all that they use.
pub(super) fn analyze(
    source: &str,
    items: &[Item],
    arguments: &[Ty],
    goal: CompileGoal<'_>,
    target: &Target,
) -> Result<Analysis> {
    let pass = |barrier_functions| -> Result<Analyzer<'_>> {
        let mut analyzer = Analyzer::new(source, items, HandleTypes::new(arguments)?, goal, target);
        analyzer.loops.barrier_functions = barrier_functions;
        analyzer.index_items();
        analyzer.entry_points(arguments)?;
        while let Some(item) = analyzer.pending_bodies.pop() {
            analyzer.item_body(item);
        }
        analyzer.check_call_graph();
        Ok(analyzer)
    };
    let mut analyzer = pass(Default::default())?;
    // A loop that waits at a barrier is treated differently. If it waits in a function that it calls,
    // that is known only now.
    if analyzer.waits_through_a_call() {
        analyzer = pass(analyzer.loops.barrier_functions)?;
    }
    analyzer.finish()
}
