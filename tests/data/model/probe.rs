//! A kernel that reads and then overwrites one number of a value, by one of many random paths.
//!
//! Its list `io` holds the number of the path, the bits to store, and a choice for each index on the
//! way. If the number is there, the kernel leaves `FOUND` and the old value in the first two.

use anyhow::Result;
use fastrand::Rng;
use usm_core::{Error, Kernel};

use super::node::Node;
use super::types::{Form, Kind, Model, Type};
use crate::common::gpu;

pub const FOUND: u32 = 1000;
const MOST_STEPS: usize = 12;

#[derive(Debug)]
enum Step {
    /// Of the variant with this tag.
    Field {
        tag: usize,
        n: usize,
    },
    Element,
}

#[derive(Debug, Default)]
pub struct Route {
    steps: Vec<Step>,
    pub path: String,
    /// What must hold for the path to lead anywhere.
    pub tests: Vec<String>,
    pub wgsl: String,
    stores: bool,
}

/// A random `io`.
pub fn given(rng: &mut Rng) -> Vec<u32> {
    (0..2 + MOST_STEPS).map(|_| rng.u32(..)).collect()
}

impl Route {
    /// A route to a number.
    fn random<R>(ty: Type<R>, stores: bool, rng: &mut Rng) -> Option<Self> {
        let (route, ty) = Self::to(ty, |ty, _| matches!(ty.kind, Kind::Number(_)), rng)?;
        let Kind::Number(number) = ty.kind else { return None };
        let mut statements = format!("io[0] = {FOUND}; io[1] = u32({});", route.path);
        if stores {
            statements += &format!(" {} = {};", route.path, number.from_bits);
        }
        let mut route = Self { stores, ..route };
        route.finish(statements);
        Some(route)
    }

    /// Sets what the kernel does if the path leads somewhere.
    pub fn finish(&mut self, statements: String) {
        self.wgsl =
            self.tests.iter().rfold(statements, |inner, test| format!("if {test} {{ {inner} }}"));
    }

    /// The kernel `probe`, in which each route has a line, from the second on.
    pub fn source<'a, R>(routes: impl Iterator<Item = &'a Self>) -> String {
        let name = std::any::type_name::<R>().rsplit(':').next().unwrap();
        let cases: String = routes
            .enumerate()
            .map(|(n, route)| format!("case {n} {{ {} }}\n", route.wgsl))
            .collect();
        format!(
            "fn probe(i: u32, root: {name}, io: Vec<u32>) {{ let bits = io[1]; switch io[0] {{\n{cases}default {{}} }} }}"
        )
    }

    /// A route to a part that `is_end` takes, and its type. None if it ends on another, or goes too deep.
    pub fn to<R>(
        mut ty: Type<R>,
        is_end: fn(&Type<R>, &mut Rng) -> bool,
        rng: &mut Rng,
    ) -> Option<(Self, Type<R>)> {
        let (mut steps, mut path, mut tests) = (Vec::new(), String::from("root"), Vec::new());
        while steps.len() < MOST_STEPS {
            if is_end(&ty, rng) {
                return Some((Self { steps, path, tests, ..Self::default() }, ty));
            }
            let choice = format!("io[{}]", 2 + steps.len());
            let next = match &ty.kind {
                Kind::Number(_) => return None,
                Kind::Wrapper { inner, .. } => *inner,
                Kind::List { len: Some(0), .. } => return None,
                Kind::List { element, len, .. } => {
                    let len_of = len.map_or(format!("{path}.len"), |len| format!("{len}u"));
                    tests.push(format!("{len_of} > 0u"));
                    path = format!("{path}[{choice} % {len_of}]");
                    steps.push(Step::Element);
                    *element
                }
                Kind::BackLink(target) => {
                    tests.push(format!("{path}.is_some"));
                    path += ".value";
                    steps.push(Step::Field { tag: 1, n: 0 });
                    *target
                }
                Kind::Record(form, variants) => {
                    let tag = if *form == Form::Option { 1 } else { rng.usize(..variants.len()) };
                    let variant = &variants[tag];
                    let n = rng.choice(0..variant.fields.len())?;
                    let (name, field) = variant.fields[n];
                    match form {
                        Form::Struct => {}
                        Form::Option => tests.push(format!("{path}.is_some")),
                        Form::Enum => {
                            tests.push(format!("{path}.tag == {tag}u"));
                            path = format!("{path}.{}", variant.name);
                        }
                    }
                    let mark = if name.starts_with(char::is_numeric) { "_" } else { "" };
                    path = format!("{path}.{mark}{name}");
                    steps.push(Step::Field { tag, n });
                    field
                }
            };
            ty = next();
        }
        None
    }

    pub fn follow(&self, root: &Node, choices: &[u32]) -> Option<Node> {
        self.steps.iter().zip(choices).try_fold(root.clone(), |node, (step, &choice)| {
            let parts = node.parts();
            match *step {
                Step::Field { tag, n } => (node.tag() == tag).then(|| parts[n].clone()),
                Step::Element => Some(parts[(choice as usize).checked_rem(parts.len())?].clone()),
            }
        })
    }
}

pub struct Probe<R> {
    pub kernel: Kernel<(R, Vec<u32>)>,
    routes: Vec<Route>,
}

impl<R: Model> Probe<R> {
    /// With a path for each of `stores`, which says whether the kernel overwrites that number.
    pub fn new(rng: &mut Rng, stores: &[bool]) -> Result<Self> {
        let mut route = |stores| {
            std::iter::repeat_with(|| Route::random(R::ty::<R>(), stores, rng)).flatten().next()
        };
        let mut routes: Vec<_> = stores.iter().flat_map(|&stores| route(stores)).collect();
        loop {
            match gpu().kernel(&Route::source::<R>(routes.iter()), "probe") {
                // Of two types with one spelling, a kernel may be refused the fields that differ.
                Err(Error::Compile { line, report, .. }) if report.contains("also spell") => {
                    routes.remove(line as usize - 2);
                }
                kernel => return Ok(Self { kernel: kernel?, routes }),
            }
        }
    }

    /// A random `io`, and the node of the number that it leads to. It prefers one that leads somewhere.
    pub fn aim(&self, root: &Node, rng: &mut Rng) -> (Vec<u32>, Option<Node>) {
        let mut attempt = || {
            let mut io = given(rng);
            io[0] %= self.routes.len() as u32;
            let found = self.routes[io[0] as usize].follow(root, &io[2..]);
            (io, found)
        };
        (0..4).map(|_| attempt()).find(|aim| aim.1.is_some()).unwrap_or_else(attempt)
    }

    pub fn is_empty(&self) -> bool {
        self.routes.is_empty()
    }

    pub fn stores(&self, io: &[u32]) -> bool {
        self.routes[io[0] as usize].stores
    }

    pub fn describe(&self, io: &[u32]) -> String {
        format!("{} with {io:?}", self.routes[io[0] as usize].wgsl)
    }
}
