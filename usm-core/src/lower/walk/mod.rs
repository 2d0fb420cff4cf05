//! One pass over all that a kernel reaches: it types the handles, rewrites their uses, and notes how
//! they flow. Whatever holds no handle is `Plain`, and is left to naga.

mod builtin;
mod continuing;
mod declared;
mod entry;
mod expression;
mod hoist;
mod item;
mod loops;
mod path;
mod statement;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use declared::Declared;
pub(super) use entry::{Entry, Piece};
use item::Known;

use super::edits::Edits;
use super::graph::{Action, Edge, Graph, Node, Op};
use super::report::Mistake;
use super::syntax::{Item, Name, Span};
use super::types::{Part, Types};
use super::{Goal, Target};
use crate::Result;
use crate::schema::{Number, Ty};

/// A user's name gets this before it when it would hide one that generated code needs.
pub(super) const RENAMED: &str = "usm_my_";
const NEEDED: &[&str] = &[
    "array",
    "atomic",
    "bitcast",
    "bool",
    "extractBits",
    "f32",
    "f64",
    "i32",
    "i64",
    "insertBits",
    "max",
    "min",
    "select",
    "u32",
    "u64",
    "vec2",
    "vec3",
    "vec4",
    "read",
    "read_write",
    "storage",
    "uniform",
    "private",
];

/// Whether generated code needs the built-in of this name.
fn is_needed(name: &str) -> bool {
    NEEDED.contains(&name)
        || builtin::ATOMICS.contains(&name)
        || matches!(name.as_bytes(), [b'm', b'a', b't', _, b'x', _])
}

/// Whether the name is one of WGSL's own that naga lists. It has a few more.
fn is_predeclared(name: &str) -> bool {
    naga::keywords::wgsl::BUILTIN_IDENTIFIER_SET.contains(name)
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Type {
    #[default]
    Plain,
    Handle(usize),
    Array(Rc<Type>),
    Pointer(Rc<Type>),
    /// A struct of the source that holds handles, by its item.
    Struct(usize),
    /// The type of a mistake that has been reported, or of a name that is left for naga to find.
    Unknown,
}

/// A value, with the first of its nodes: one for each handle in it, an array counting as one element.
#[derive(Clone, Default)]
struct Held {
    ty: Type,
    node: Node,
}

impl Held {
    fn unknown() -> Self {
        Self { ty: Type::Unknown, node: Node::default() }
    }
}

enum Value {
    /// A value or a variable of the kernel's own.
    Own(Held),
    /// What a path gives that cannot be stored to: a handle, or part of the shape, by name.
    Shape(Held, &'static str),
    /// A number in the data, not yet loaded.
    Place(Number, Node),
}

#[derive(Default)]
struct Local {
    held: Held,
    /// How often it has been assigned or pointed at.
    changes: u32,
    is_pointed_at: bool,
    /// Whether it is a parameter that is declared a scalar or a vector.
    is_number: bool,
    /// Whether it is a number that Rust passes to an entry point.
    is_argument: bool,
    is_variable: bool,
    /// Whether it is a `let` whose value depends on when it is computed.
    is_snapshot: bool,
    /// Its place in the walker's `declared`.
    position: usize,
}

/// What the walk leaves for each arrangement of the arguments to finish.
#[derive(Default)]
pub(super) struct Walked {
    pub types: Types,
    pub edits: Edits,
    pub ops: Vec<Op>,
    /// One for each item, and last the module's, which calls the entry points.
    pub graphs: Vec<Graph>,
    pub entries: Vec<Entry>,
    pub directives: Vec<Span>,
    /// The items that are reached, entry points aside.
    pub kept: Vec<Span>,
    /// The names of the arguments.
    pub names: Vec<String>,
    /// The other names that the source declares, for suggestions.
    pub declared: FxHashSet<String>,
    pub has_loops: bool,
    /// Whether some loop is not proven to end.
    pub may_spin: bool,
}

struct Walker<'a> {
    source: &'a str,
    items: &'a [Item],
    target: &'a Target,
    goal: Goal<'a>,
    out: Walked,
    mistakes: Vec<Mistake>,
    module: FxHashMap<&'a str, Vec<usize>>,
    known: Vec<Option<Known>>,
    /// Items whose bodies have yet to be walked.
    waiting: Vec<usize>,
    /// How many items are being declared, each needed by the one before.
    depth: u32,
    /// The graph that is being built.
    current: usize,
    result: Held,
    locals: FxHashMap<&'a str, Vec<Local>>,
    declared: Vec<&'a str>,
    loops: loops::Loops,
    /// Of the loops that are being walked.
    bounds: Vec<hoist::Bound<'a>>,
    /// The items that are entry points.
    entry_items: Vec<usize>,
}

pub(super) fn walk(
    source: &str,
    items: &[Item],
    arguments: &[Ty],
    goal: Goal<'_>,
    target: &Target,
) -> Result<Walked> {
    let graphs = (0..=items.len()).map(|_| Graph::default()).collect();
    let mut walker = Walker {
        source,
        items,
        target,
        goal,
        out: Walked { types: Types::new(arguments)?, graphs, ..Walked::default() },
        mistakes: Vec::new(),
        module: FxHashMap::default(),
        known: vec![None; items.len()],
        waiting: Vec::new(),
        depth: 0,
        current: items.len(),
        result: Held::default(),
        locals: FxHashMap::default(),
        declared: Vec::new(),
        loops: loops::Loops::default(),
        bounds: Vec::new(),
        entry_items: Vec::new(),
    };
    walker.survey();
    walker.entries(arguments)?;
    while let Some(item) = walker.waiting.pop() {
        walker.define(item);
    }
    walker.guard_loops();
    if !walker.mistakes.is_empty() {
        return Err(super::report::error(source, walker.mistakes));
    }
    let kept = items
        .iter()
        .enumerate()
        .filter(|(n, _)| walker.known[*n].is_some() && !walker.entry_items.contains(n));
    walker.out.kept = kept.map(|(_, item)| item.span).collect();
    walker.out.edits.sort();
    Ok(walker.out)
}

impl<'a> Walker<'a> {
    fn text(&self, span: Span) -> &'a str {
        span.of(self.source)
    }

    fn mistake(&mut self, span: Span, message: impl Into<String>) -> Held {
        self.mistakes.push(Mistake::new(span, message));
        Held::unknown()
    }

    fn graph(&mut self) -> &mut Graph {
        &mut self.out.graphs[self.current]
    }

    fn nodes(&mut self, count: usize) -> Node {
        self.graph().nodes += count;
        Node { index: self.graph().nodes - count, global: self.current == self.items.len() }
    }

    /// A new value of this type, which nothing flows into yet.
    fn fresh(&mut self, ty: Type) -> Held {
        Held { node: self.nodes(self.width(&ty)), ty }
    }

    /// The zero value of a type, whose handles are not set.
    fn unset(&mut self, ty: Type) -> Held {
        let held = self.fresh(ty);
        let edges = (0..self.width(&held.ty)).map(|n| Edge::Unset(held.node.plus(n)));
        self.graph().edges.extend(edges);
        held
    }

    /// Checks that the value at `span` has the type that is wanted, and says whether handles flow.
    fn agrees(&mut self, found: &Type, wanted: &Type, span: Span) -> bool {
        if found != wanted && ![found, wanted].contains(&&Type::Unknown) {
            let message =
                format!("expected {}, found {}", self.describe(wanted), self.describe(found));
            self.mistake(span, message);
        }
        found == wanted
    }

    fn flow(&mut self, from: &Held, to: &Held, span: Span) {
        if self.agrees(&from.ty, &to.ty, span) {
            let edges =
                (0..self.width(&to.ty)).map(|n| Edge::Copy(from.node.plus(n), to.node.plus(n)));
            self.graph().edges.extend(edges);
        }
    }

    /// Adds an operation on `node`, and gives its number and the node of its result.
    fn op(
        &mut self,
        action: Action,
        (from, node): (Part, Node),
        to: Part,
        span: Span,
    ) -> (usize, Node) {
        let (op, result) = (self.out.ops.len(), self.nodes(1));
        self.out.ops.push(Op { action, from, to, span });
        self.graph().edges.push(Edge::Op(op, node, result));
        (op, result)
    }

    /// Handles a name that the source declares, where it is declared or used.
    fn own_name(&mut self, word: Span) {
        let text = self.text(word);
        if is_needed(text) {
            self.out.edits.replace(word, word, format!("{RENAMED}{text}"));
        }
    }

    /// Refuses template arguments on a name that takes none, where lowering would drop them.
    fn refuse_template(&mut self, name: &Name) {
        if !name.template.is_empty() {
            self.mistake(name.span, format!("`{}` takes nothing in `<>`", self.text(name.word)));
        }
    }

    /// Refuses a name that could be one of the generated ones.
    fn is_reserved(&mut self, word: Span) -> bool {
        let reserved = self.text(word).starts_with("usm_");
        if reserved {
            self.mistake(word, "names that start with `usm_` are reserved");
        }
        reserved
    }

    fn declare(&mut self, name: Span, local: Local) {
        self.is_reserved(name);
        self.own_name(name);
        let local = Local { position: self.declared.len(), ..local };
        self.locals.entry(self.text(name)).or_default().push(local);
        self.declared.push(self.text(name));
        self.out.declared.insert(self.text(name).into());
    }

    fn local(&mut self, word: Span) -> Option<&mut Local> {
        self.locals.get_mut(self.text(word))?.last_mut()
    }

    fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = self.declared.len();
        walk(self);
        for name in self.declared.split_off(outer) {
            self.locals.get_mut(name).and_then(Vec::pop);
        }
    }
}
