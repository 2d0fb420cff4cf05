//! The model of a value: a graph of nodes, in which holders that share a value have the same node.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::rc::Rc;

use fastrand::Rng;
use usm_core::__private::Step;

use super::types::{Form, Kind, Number, Type};

#[derive(Clone, Default)]
pub struct Node(pub Rc<RefCell<Data>>);

/// A number, or else the elements or fields of one variant. Pointers and cells leave no trace.
#[derive(Default)]
pub struct Data {
    pub number: Option<(&'static Number, u32)>,
    pub tag: usize,
    pub parts: Vec<Node>,
    /// The Rust names of the parts, if they are fields.
    pub names: Vec<&'static str>,
    pub is_back_link: bool,
}

impl Node {
    pub fn of(tag: usize, parts: Vec<Self>) -> Self {
        Self(Rc::new(Data { tag, parts, ..Data::default() }.into()))
    }

    pub fn number(kind: &'static Number, bits: u32) -> Self {
        Self(Rc::new(Data { number: Some((kind, bits)), ..Data::default() }.into()))
    }

    pub fn id(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    pub fn bits(&self) -> u32 {
        self.0.borrow().number.unwrap().1
    }

    /// Stores to a number as a kernel does.
    pub fn store(&self, bits: u32) {
        if let Some((kind, own)) = &mut self.0.borrow_mut().number {
            *own = (kind.narrow)(bits);
        }
    }

    pub fn tag(&self) -> usize {
        self.0.borrow().tag
    }

    pub fn parts(&self) -> Vec<Self> {
        self.0.borrow().parts.clone()
    }

    /// It and all that it leads to, each once.
    pub fn reachable(&self) -> Vec<Self> {
        let (mut seen, mut all) = (HashSet::from([self.id()]), vec![self.clone()]);
        let mut next = 0;
        while let Some(node) = all.get(next) {
            all.extend(node.parts().into_iter().filter(|part| seen.insert(part.id())));
            next += 1;
        }
        all
    }

    pub fn is_cyclic(&self) -> bool {
        self.reachable().iter().any(|node| node.0.borrow().is_back_link && node.tag() == 1)
    }

    pub fn scramble(&self, rng: &mut Rng) {
        self.reachable().iter().for_each(|node| node.store(rng.u32(..)));
    }

    /// Whether the two hold the same values, however they share them.
    pub fn equals(&self, other: &Self) -> bool {
        let (mut seen, mut pairs) = (HashSet::new(), vec![(self.clone(), other.clone())]);
        while let Some((a, b)) = pairs.pop() {
            if !seen.insert((a.id(), b.id())) {
                continue;
            }
            let (a, b) = (a.0.borrow(), b.0.borrow());
            let outline = |data: &Data| (data.number.map(|n| n.1), data.tag, data.parts.len());
            if outline(&a) != outline(&b) {
                return false;
            }
            pairs.extend(a.parts.iter().cloned().zip(b.parts.iter().cloned()));
        }
        true
    }

    /// What a path selects. A range gives a new list of the same nodes.
    pub fn select(&self, steps: &[Step]) -> Self {
        let Some((step, rest)) = steps.split_first() else { return self.clone() };
        let parts = self.parts();
        match *step {
            Step::Field(name) => {
                let n = self.0.borrow().names.iter().position(|own| *own == name);
                parts[n.unwrap()].select(rest)
            }
            Step::Index(n) => parts[n].select(rest),
            Step::Range(span) => {
                let mut parts = parts[span.start..span.end.unwrap_or(parts.len())].to_vec();
                if span.step < 0 {
                    parts.reverse();
                }
                let picked = parts.iter().step_by(span.step.unsigned_abs());
                Self::of(0, picked.map(|part| part.select(rest)).collect())
            }
        }
    }
}

impl From<Data> for Node {
    fn from(data: Data) -> Self {
        Self(Rc::new(data.into()))
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let data = self.0.borrow();
        match data.number {
            Some((_, bits)) => write!(f, "{bits}"),
            None if data.is_back_link => write!(f, "^{}", data.tag),
            None => write!(f, "{}{:?}", "#".repeat(data.tag), data.parts),
        }
    }
}

/// Makes one random value.
pub struct Maker<'a> {
    rng: &'a mut Rng,
    /// Shared values that later holders may take, by their type.
    shared: HashMap<&'static str, Vec<Node>>,
    /// The shared values that are being made, each with the type of its contents.
    ancestors: Vec<(&'static str, Node)>,
    /// How many more parts may be made before lists stay empty.
    fuel: u32,
}

impl<'a> Maker<'a> {
    pub fn new(rng: &'a mut Rng, fuel: u32) -> Self {
        Self { rng, shared: HashMap::new(), ancestors: Vec::new(), fuel }
    }

    pub fn make<R>(&mut self, ty: &Type<R>) -> Node {
        let earlier = self.shared.get(ty.name).and_then(|nodes| self.rng.choice(nodes));
        if let Some(node) = earlier.filter(|_| self.rng.bool()) {
            return node.clone();
        }
        let node = Node::default();
        self.fill(&node, ty);
        if matches!(ty.kind, Kind::Wrapper { is_shared: true, .. }) && !node.is_cyclic() {
            self.shared.entry(ty.name).or_default().push(node.clone());
        }
        node
    }

    /// Gives `node` new contents, whose back links may lead to the node itself.
    pub fn fill<R>(&mut self, node: &Node, ty: &Type<R>) {
        self.fuel = self.fuel.saturating_sub(1);
        let mut data = Data::default();
        match &ty.kind {
            Kind::Number(kind) => data.number = Some((kind, (kind.narrow)(self.rng.u32(..)))),
            Kind::Wrapper { inner, is_shared } => {
                let (inner, outer) = (inner(), self.ancestors.len());
                self.ancestors.extend(is_shared.then(|| (inner.name, node.clone())));
                self.fill(node, &inner);
                return self.ancestors.truncate(outer);
            }
            Kind::List { element, len, .. } => {
                let random = [0, 1, 2, 2, 3, 5][self.rng.usize(..6)] * usize::from(self.fuel > 0);
                data.parts = (0..len.unwrap_or(random)).map(|_| self.make(&element())).collect();
            }
            Kind::Record(form, variants) => {
                data.tag = if self.fuel > 0 { self.rng.usize(..variants.len()) } else { 0 };
                let fields = &variants[data.tag].fields;
                data.parts = fields.iter().map(|(_, ty)| self.make(&ty())).collect();
                data.names
                    .extend(fields.iter().map(|field| field.0).filter(|_| *form == Form::Struct));
            }
            Kind::BackLink(target) => {
                let target = target().name;
                let ancestors = self.ancestors.iter().rev().filter(|one| one.0 == target);
                data.parts.extend(ancestors.map(|one| one.1.clone()).nth(1));
                (data.tag, data.is_back_link) = (data.parts.len(), true);
            }
        }
        *node.0.borrow_mut() = data;
    }
}
