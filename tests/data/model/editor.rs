//! A kernel that edits one list of a value, by one of many random paths. Its list `io` is as a probe's.

use anyhow::Result;
use fastrand::Rng;
use usm_core::{Error, Kernel};

use super::node::{Data, Node};
use super::probe::{Route, given};
use super::types::{Form, Kind, Lazy, Model, Type};
use crate::common::gpu;

#[derive(Clone, Copy, Debug)]
enum Edit {
    /// Of a copy of one element, without its lists.
    Push,
    Remove,
    Clear,
}

struct EditedList<R> {
    route: Route,
    element: Lazy<R>,
    edit: Edit,
}

pub struct Editor<R> {
    pub kernel: Kernel<(R, Vec<u32>)>,
    lists: Vec<EditedList<R>>,
}

fn is_cell<R>(ty: &Type<R>) -> bool {
    ty.name.starts_with("core::cell")
}

/// Whether it, or some variant of it, holds a pointer that is not within an `Option` or a list.
fn has_pointer<R>(ty: &Type<R>) -> bool {
    match &ty.kind {
        Kind::Wrapper { inner, .. } => !is_cell(ty) || has_pointer(&inner()),
        Kind::List { element, len: Some(1..), .. } => has_pointer(&element()),
        Kind::Record(Form::Struct | Form::Enum, variants) => {
            variants.iter().flat_map(|variant| &variant.fields).any(|(_, ty)| has_pointer(&ty()))
        }
        _ => false,
    }
}

/// What `without_lists` makes of a node.
fn without_lists<R>(node: &Node, ty: &Type<R>) -> Node {
    let own = node.0.borrow();
    let parts = match &ty.kind {
        Kind::Wrapper { inner, .. } if is_cell(ty) => return without_lists(node, &inner()),
        Kind::List { element, len: Some(_), .. } => {
            own.parts.iter().map(|part| without_lists(part, &element())).collect()
        }
        Kind::Record(Form::Option, variants) if has_pointer(&variants[1].fields[0].1()) => {
            return Node::default();
        }
        Kind::Record(_, variants) => {
            let fields = own.parts.iter().zip(&variants[own.tag].fields);
            fields.map(|(part, (_, ty))| without_lists(part, &ty())).collect()
        }
        Kind::BackLink(_) => return Node::from(Data { is_back_link: true, ..Data::default() }),
        _ => Vec::new(),
    };
    Node::from(Data { parts, names: own.names.clone(), ..*own })
}

impl<R: Model> EditedList<R> {
    fn random(rng: &mut Rng) -> Option<Self> {
        let is_end = |ty: &Type<R>, rng: &mut Rng| {
            matches!(ty.kind, Kind::List { len: None, .. }) && rng.u8(..3) == 0
        };
        let (mut route, ty) = Route::to(R::ty::<R>(), is_end, rng)?;
        let Kind::List { element, .. } = ty.kind else { return None };
        let edit =
            [Edit::Push, Edit::Push, Edit::Remove, Edit::Remove, Edit::Clear][rng.usize(..5)];
        let (list, index) = (route.path.clone(), format!("bits % {}.len", route.path));
        let value = match element().kind {
            Kind::Number(_) | Kind::List { len: Some(_), .. } => format!("{list}[{index}]"),
            Kind::List { .. } => "Vec()".into(),
            _ => format!("without_lists({list}[{index}])"),
        };
        route.tests.push(format!("{list}.len > 0u"));
        route.finish(match edit {
            Edit::Push => format!("push({list}, {value});"),
            Edit::Remove => format!("remove({list}, {index});"),
            Edit::Clear => format!("clear({list});"),
        });
        Some(Self { route, element, edit })
    }
}

impl<R: Model> Editor<R> {
    /// With up to this many paths. It leaves out those whose edit kernels cannot make.
    pub fn new(rng: &mut Rng, paths: usize) -> Result<Self> {
        let mut lists: Vec<_> =
            (0..50 * paths).filter_map(|_| EditedList::random(rng)).take(paths).collect();
        loop {
            let routes = lists.iter().map(|list| &list.route);
            match gpu().kernel(&Route::source::<R>(routes), "probe") {
                Err(Error::Compile { diagnostics, .. }) => {
                    let reasons = [
                        "also spell",
                        "`skip`",
                        "pointer that is not optional",
                        "C slice",
                        "`without_lists`",
                        "is not plain",
                    ];
                    let mut lines: Vec<_> =
                        diagnostics.iter().map(|it| it.line as usize - 2).collect();
                    for found in diagnostics {
                        anyhow::ensure!(
                            reasons.iter().any(|it| found.message.contains(it)),
                            "{found}"
                        );
                    }
                    lines.dedup();
                    lines.into_iter().rev().for_each(|line| drop(lists.remove(line)));
                }
                kernel => return Ok(Self { kernel: kernel?, lists }),
            }
        }
    }

    /// A random `io`, whose edit it makes on the model, and that edit in words.
    pub fn aim(&self, root: &Node, rng: &mut Rng) -> Option<(Vec<u32>, String)> {
        let (io, list, node) = (0..8).find_map(|_| {
            let mut io = given(rng);
            io[0] = io[0].checked_rem(self.lists.len() as u32)?;
            let list = &self.lists[io[0] as usize];
            let node = list.route.follow(root, &io[2..]).filter(|node| !node.parts().is_empty())?;
            Some((io, list, node))
        })?;
        let mut parts = node.parts();
        let index = io[1] as usize % parts.len();
        match list.edit {
            Edit::Push => parts.push(without_lists(&parts[index], &(list.element)())),
            Edit::Remove => drop(parts.remove(index)),
            Edit::Clear => parts.clear(),
        }
        node.0.borrow_mut().parts = parts;
        let what = format!("{} with {io:?}", list.route.wgsl);
        Some((io, what))
    }
}
