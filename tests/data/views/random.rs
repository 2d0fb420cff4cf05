//! Random paths over random ragged data, against the host model.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, ensure};
use fastrand::Rng;
use usm_core::{DeviceBox, DeviceDeep, Error, Kernel, Path, View, at};

use super::Number;
use crate::common::{Gpu, gpu, needs};
use crate::support::Outcome;
use crate::views::model::{Cut, Tree, world};

type List = Vec<Number>;
type Table = Vec<List>;

#[derive(DeviceDeep, Debug, PartialEq)]
struct World {
    cube: Vec<Table>,
    cells: Vec<Cell>,
}

#[derive(DeviceDeep, Debug, PartialEq)]
struct Cell {
    own: Number,
    boxed: Box<Number>,
    list: List,
    fixed: [Number; 5],
    part: Arc<Part>,
}

#[derive(DeviceDeep, Debug, PartialEq)]
struct Part {
    mass: Number,
    points: List,
}

/// The steps of a path as the model takes them, and the same path made from its cuts.
type Form<T, U> = (&'static [&'static str], fn(&[Cut]) -> Path<T, U>);

macro_rules! form {
    (@ $c:ident $n:expr; [$($s:expr),*]; [$($p:tt)*];) => { (&[$($s),*], |$c| at![$($p)*]) };
    (@ $c:ident $n:expr; [$($s:expr),*]; [$($p:tt)*]; [I] $($rest:tt)*) => {
        form!(@ $c $n + 1; [$($s,)* "I"]; [$($p)* [$c[$n].start]]; $($rest)*)
    };
    (@ $c:ident $n:expr; [$($s:expr),*]; [$($p:tt)*]; [R] $($rest:tt)*) => {
        form!(@ $c $n + 1; [$($s,)* "R"]; [$($p)* [$c[$n].start..$c[$n].end;$c[$n].step]]; $($rest)*)
    };
    (@ $c:ident $n:expr; [$($s:expr),*]; [$($p:tt)*]; . $($rest:tt)*) => {
        form!(@ $c $n; [$($s),*]; [$($p)* .]; $($rest)*)
    };
    (@ $c:ident $n:expr; [$($s:expr),*]; [$($p:tt)*]; $field:ident $($rest:tt)*) => {
        form!(@ $c $n; [$($s,)* stringify!($field)]; [$($p)* $field]; $($rest)*)
    };
    ($($step:tt)*) => { form!(@ cuts 0; []; []; $($step)*) };
}

const LISTS: &[Form<World, List>] = &[
    form!(cube[I][I]),
    form!(cube[I][I][R]),
    form!(cube[I][R][I]),
    form!(cube[R][I][I]),
    form!(cells[R].own),
    form!(cells[R].boxed),
    form!(cells[R].list[I]),
    form!(cells[R].fixed[I]),
    form!(cells[I].fixed[R]),
    form!(cells[R].part.mass),
    form!(cells[R].part.points[I]),
    form!(cells[I].part.points[R]),
];

const TABLES: &[Form<World, Table>] = &[
    form!(cube[I]),
    form!(cube[I][R]),
    form!(cube[R][I]),
    form!(cube[I][R][R]),
    form!(cube[R][I][R]),
    form!(cube[R][R][I]),
    form!(cells[R].list),
    form!(cells[R].list[R]),
    form!(cells[R].fixed[R]),
    form!(cells[R].part.points),
    form!(cells[R].part.points[R]),
];

const TABLES_OF_TABLES: &[Form<Table, Table>] = &[form!([R]), form!([R][R])];
const LISTS_OF_TABLES: &[Form<Table, List>] = &[form!([I]), form!([I][R]), form!([R][I])];
const LISTS_OF_LISTS: &[Form<List, List>] = &[form!([R])];

/// A view, what the model says that it selects, and how it was made.
struct Pick<'a, T: DeviceDeep> {
    view: View<'a, T>,
    tree: Option<Tree>,
    trail: String,
}

impl<'a, T: DeviceDeep> Pick<'a, T> {
    fn then<U: DeviceDeep>(&self, forms: &[Form<T, U>], rng: &mut Rng) -> Pick<'a, U> {
        let (steps, path) = forms[rng.usize(..forms.len())];
        let cuts = match &self.tree {
            Some(tree) => tree.draw(steps, rng),
            None => vec![Cut { start: 0, end: 0, step: 1 }; 3],
        };
        Pick {
            view: self.view.view(path(&cuts)),
            tree: self.tree.as_ref().and_then(|tree| tree.select(steps, &cuts)),
            trail: format!("{} then {steps:?} {cuts:?}", self.trail),
        }
    }
}

struct Trial<'a> {
    rng: Rng,
    root: Pick<'a, World>,
    numbers: List,
    kernels: &'a Kernels,
}

/// Kernels that copy from their second argument to their first.
struct Kernels {
    list: Kernel<(List, List)>,
    table: Kernel<(Table, Table)>,
}

fn list(tree: &Tree, numbers: &[Number]) -> List {
    tree.leaves().into_iter().map(|leaf| numbers[leaf]).collect()
}

fn table(tree: &Tree, numbers: &[Number]) -> Table {
    tree.items().iter().map(|row| list(row, numbers)).collect()
}

fn build(tree: &Tree, numbers: &[Number]) -> World {
    let mut parts = HashMap::new();
    let cell = |cell: &Tree| {
        let (of, part) = (|name| list(cell.field(name), numbers), cell.field("part"));
        let (mass, points) = (part.leaves()[0], list(part.field("points"), numbers));
        Cell {
            own: of("own")[0],
            boxed: Box::new(of("boxed")[0]),
            list: of("list"),
            fixed: of("fixed").try_into().unwrap(),
            part: parts
                .entry(mass)
                .or_insert(Arc::new(Part { mass: numbers[mass], points }))
                .clone(),
        }
    };
    World {
        cube: tree.field("cube").items().iter().map(|plane| table(plane, numbers)).collect(),
        cells: tree.field("cells").items().iter().map(cell).collect(),
    }
}

fn random_numbers(rng: &mut Rng, len: usize) -> List {
    (0..len).map(|_| Number::from_le_bytes(std::array::from_fn(|_| rng.u8(..)))).collect()
}

fn misfits<T>(result: usm_core::Result<T>) -> bool {
    matches!(result, Err(Error::Path { .. }))
}

/// One random call on the view `$to`. The other view, `$from`, is the source of a copy.
macro_rules! act {
    ($trial:ident, $to:ident, $from:ident, $of:ident, $kernel:ident.$run:ident($count:expr)) => {{
        let fresh = random_numbers(&mut $trial.rng, $trial.numbers.len() + 1);
        let (view, numbers, action) = (&$to.view, &mut $trial.numbers, $trial.rng.u8(..7));
        let Some(tree) = &$to.tree else {
            ensure!(
                misfits(view.read()) && misfits(view.fill(fresh[0])),
                "the path is out of range"
            );
            return Ok(());
        };
        let leaves = tree.leaves();
        let distinct = leaves.iter().collect::<HashSet<_>>().len() == leaves.len();
        let source = $from.tree.as_ref().filter(|source| source.same_shape(tree));
        let stored = match (action, source) {
            (0, _) => view.write(&$of(tree, &fresh)).map(|()| list(tree, &fresh)),
            (1, _) => view.fill(fresh[0]).map(|()| vec![fresh[0]; leaves.len()]),
            (2, _) => $kernel.$run($count, (view, &$of(tree, &fresh))).map(|()| list(tree, &fresh)),
            (3, _) => {
                let mut seen = $of(tree, &fresh);
                $kernel.$run($count, (&mut seen, view))?;
                ensure!(seen == $of(tree, numbers), "a kernel read {seen:?}");
                Ok(vec![])
            }
            (4, Some(source))
                if distinct && !source.leaves().iter().any(|leaf| leaves.contains(leaf)) =>
            {
                $kernel.$run($count, (view, &$from.view)).map(|()| list(source, numbers))
            }
            (_, Some(source)) if distinct => {
                view.copy_from(&$from.view).map(|()| list(source, numbers))
            }
            (_, Some(_)) => Ok(vec![]),
            (_, None) => {
                ensure!(misfits(view.copy_from(&$from.view)), "the source does not fit");
                Ok(vec![])
            }
        };
        for (leaf, number) in
            leaves.into_iter().zip(stored.with_context(|| format!("action {action}"))?)
        {
            numbers[leaf] = number;
        }
        let (len, read, expected) = (view.len()?, view.read()?, $of(tree, numbers));
        ensure!(
            len == expected.len() && read == expected,
            "action {action}: {read:?} for {expected:?}"
        );
        Ok(())
    }};
}

impl<'a> Trial<'a> {
    fn table(&mut self) -> Pick<'a, Table> {
        let table = self.root.then(TABLES, &mut self.rng);
        if self.rng.u8(..3) == 0 { table.then(TABLES_OF_TABLES, &mut self.rng) } else { table }
    }

    fn list(&mut self) -> Pick<'a, List> {
        match self.rng.u8(..4) {
            0 => self.table().then(LISTS_OF_TABLES, &mut self.rng),
            1 => self.root.then(LISTS, &mut self.rng).then(LISTS_OF_LISTS, &mut self.rng),
            _ => self.root.then(LISTS, &mut self.rng),
        }
    }

    /// Two picks, of one shape if a few tries find such a pair.
    fn pair<T: DeviceDeep>(&mut self, pick: fn(&mut Self) -> Pick<'a, T>) -> [Pick<'a, T>; 2] {
        let (to, mut from) = (pick(self), pick(self));
        for _ in 0..self.rng.usize(..60) {
            if matches!((&to.tree, &from.tree), (Some(to), Some(from)) if to.same_shape(from)) {
                break;
            }
            from = pick(self);
        }
        [to, from]
    }

    fn on_lists(&mut self, to: &Pick<'a, List>, from: &Pick<'a, List>) -> Outcome {
        let kernel = &self.kernels.list;
        act!(self, to, from, list, kernel.run(to.view.len()?))
    }

    fn on_tables(&mut self, to: &Pick<'a, Table>, from: &Pick<'a, Table>) -> Outcome {
        let kernel = &self.kernels.table;
        act!(self, to, from, table, kernel.run_ragged(&to.view))
    }

    fn step(&mut self, device: &DeviceBox<World>) -> Outcome {
        let (outcome, trails) = if self.rng.bool() {
            let [to, from] = self.pair(Self::list);
            (self.on_lists(&to, &from), [to.trail, from.trail])
        } else {
            let [to, from] = self.pair(Self::table);
            (self.on_tables(&to, &from), [to.trail, from.trail])
        };
        let whole = outcome.and_then(|()| {
            let expected = build(self.root.tree.as_ref().unwrap(), &self.numbers);
            ensure!(device.download()? == expected, "the box differs from the model");
            Ok(())
        });
        whole.with_context(|| format!("{trails:#?}"))
    }
}

fn kernels(gpu: &Gpu) -> usm_core::Result<Kernels> {
    let source = "fn list(i: u32, a: Vec<N>, b: Vec<N>) { a[i] = b[i]; }
        fn table(i: vec2u, a: Vec<Vec<N>>, b: Vec<Vec<N>>) { a[i.y][i.x] = b[i.y][i.x]; }";
    let source = source.replace('N', std::any::type_name::<Number>());
    Ok(Kernels { list: gpu.kernel(&source, "list")?, table: gpu.kernel(&source, "table")? })
}

#[test]
fn paths_agree_with_the_model() -> Outcome {
    if !needs(size_of::<Number>() < 8 || gpu().capabilities().int64, "`u64`") {
        return Ok(());
    }
    let kernels = kernels(&gpu())?;
    for seed in 0..24 {
        let mut rng = Rng::with_seed(seed + 100 * size_of::<Number>() as u64);
        let (tree, len) = world(&mut rng);
        let numbers = random_numbers(&mut rng, len);
        let device = gpu().upload(&build(&tree, &numbers))?;
        let root = Pick { view: device.view(at![]), tree: Some(tree), trail: "the world".into() };
        let mut trial = Trial { rng, root, numbers, kernels: &kernels };
        for step in 0..30 {
            trial.step(&device).with_context(|| format!("seed {seed}, step {step}"))?;
        }
    }
    Ok(())
}
