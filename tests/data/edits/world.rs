//! A value with every kind of list, a kernel that carries out scripts of edits on it, and the same on the host.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use fastrand::Rng;
use usm_core::DeviceDeep;

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
pub struct World {
    pub numbers: Vec<u32>,
    pub text: String,
    pub lanes: [VecDeque<i16>; 2],
    pub items: Vec<Item>,
    pub rows: Vec<Vec<u32>>,
    pub tree: Tree,
    /// Each is there twice, in `owners` and in `others`.
    pub owners: Vec<Arc<Vec<u32>>>,
    pub others: Vec<Arc<Vec<u32>>>,
    #[deep(atomic)]
    pub steps: u32,
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
pub struct Item {
    pub id: u32,
    #[deep(atomic)]
    pub hits: u32,
    pub small: u8,
    pub near: Vec<u32>,
    pub label: Label,
    pub graft: Option<Box<Tree>>,
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
pub enum Label {
    #[default]
    Blank,
    Code(u32),
    Name(String),
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
pub struct Tree {
    pub value: u32,
    pub children: Vec<Tree>,
}

/// One step of a thread's script. `choice` picks a list of the `kind`, and `value` what to do there.
#[derive(DeviceDeep, Clone, Copy, Debug)]
pub struct Step {
    pub kind: u32,
    pub choice: u32,
    pub edit: u32,
    pub value: u32,
}

pub const KINDS: u32 = 10;
pub const PUSH: u32 = 0;
pub const REMOVE: u32 = 1;
pub const CLEAR: u32 = 2;

pub const SOURCE: &str = "
fn edit_numbers(list: Vec<u32>, step: Step) {
    if step.edit == 0u { push(list, step.value); }
    if step.edit == 1u && list.len > 0u { remove(list, step.value % list.len); }
    if step.edit == 2u { clear(list); }
}

fn edit_text(text: Vec<u8>, step: Step) {
    if step.edit == 0u { push(text, 97u + step.value % 26u); }
    if step.edit == 1u && text.len > 0u { remove(text, step.value % text.len); }
    if step.edit == 2u { clear(text); }
}

fn edit_tree(start: Tree, step: Step) {
    var tree = start;
    for (var way = step.choice; way % 4u != 0u && tree.children.len > 0u; way /= 4u) {
        tree = tree.children[way / 4u % tree.children.len];
    }
    if step.edit == 0u { push(tree.children, Tree(step.value, Vec())); }
    if step.edit == 1u && tree.children.len > 0u { remove(tree.children, step.value % tree.children.len); }
    if step.edit == 2u { clear(tree.children); }
}

fn edit_items(items: Vec<Item>, step: Step) {
    if step.edit == 0u {
        var item = Item(step.value, 0u, step.value, Vec(), Label_Name(String()), None);
        if step.value % 3u == 0u { item.label = Label_Code(step.value); }
        push(items, item);
    }
    if step.edit == 1u && items.len > 0u { remove(items, step.value % items.len); }
    if step.edit == 2u { clear(items); }
}

fn take(world: World, step: Step) {
    atomicAdd(&world.steps, 1u);
    var list = world.numbers;
    var text = world.text;
    var tree = world.tree;
    var item: Item;
    if step.kind >= 7u {
        if world.items.len == 0u { return; }
        item = world.items[step.choice % world.items.len];
        atomicAdd(&item.hits, 1u);
    }
    switch step.kind {
        case 2u {
            let lane = world.lanes[step.choice % 2u];
            if step.edit == 0u { push(lane, i32(step.value % 60000u) - 30000); }
            if step.edit == 1u && lane.len > 0u { remove(lane, step.value % lane.len); }
            if step.edit == 2u { clear(lane); }
            return;
        }
        case 3u { edit_items(world.items, step); return; }
        case 4u {
            if world.rows.len == 0u || step.choice % 16u == 0u {
                if step.edit == 0u { push(world.rows, Vec()); }
                if step.edit == 1u && world.rows.len > 0u { remove(world.rows, step.value % world.rows.len); }
                return;
            }
            list = world.rows[step.choice % world.rows.len];
        }
        case 6u {
            list = world.owners[step.choice % world.owners.len];
            if step.choice / 8u % 2u == 0u { list = world.others[step.choice % world.owners.len]; }
        }
        case 7u { list = item.near; }
        case 8u { if item.label.tag != Label_Name { return; } text = item.label.Name._0; }
        case 9u { if !item.graft.is_some { return; } tree = item.graft.value; }
        default {}
    }
    switch step.kind {
        case 1u, 8u { edit_text(text, step); }
        case 5u, 9u { edit_tree(tree, step); }
        default { edit_numbers(list, step); }
    }
}

fn run_script(i: u32, world: World, scripts: Vec<Vec<Step>>) {
    for (var n = 0u; n < scripts[i].len; n++) { take(world, scripts[i][n]); }
}

fn run_step(i: vec2u, world: World, scripts: Vec<Vec<Step>>) { take(world, scripts[i.y][i.x]); }";

/// The edits of a run, by the way to their list.
#[derive(Default)]
struct Pending(BTreeMap<Vec<u32>, Vec<Step>>);

impl Pending {
    /// Makes the edits of the list at `way`.
    fn apply<T>(&self, way: &[u32], list: &mut Vec<T>, make: impl Fn(u32) -> T) {
        let Some(steps) = self.0.get(way) else { return };
        let of = |edit| steps.iter().filter(move |step| step.edit == edit).map(|step| step.value);
        let removed: BTreeSet<_> =
            of(REMOVE).filter_map(|n| n.checked_rem(list.len() as u32)).collect();
        let (is_cleared, mut index) = (of(CLEAR).count() > 0, 0..);
        list.retain(|_| !removed.contains(&index.next().unwrap()) && !is_cleared);
        list.extend(of(PUSH).map(make));
    }

    fn apply_to_text(&self, way: &[u32], text: &mut String) {
        let mut letters: Vec<_> = text.chars().collect();
        self.apply(way, &mut letters, |value| char::from(97 + (value % 26) as u8));
        *text = letters.into_iter().collect();
    }

    fn apply_to_tree(&self, way: &[u32], tree: &mut Tree) {
        for (n, child) in (0..).zip(&mut tree.children) {
            self.apply_to_tree(&[way, &[n]].concat(), child);
        }
        self.apply(way, &mut tree.children, |value| Tree { value, children: Vec::new() });
    }
}

impl Tree {
    pub fn random(rng: &mut Rng, depth: u32) -> Self {
        let children = (0..rng.u32(..=depth)).map(|_| Self::random(rng, depth - 1)).collect();
        Self { value: rng.u32(..), children }
    }

    fn way(&self, mut way: Vec<u32>, mut choice: u32) -> Vec<u32> {
        let mut tree = self;
        while !choice.is_multiple_of(4) && !tree.children.is_empty() {
            choice /= 4;
            let n = choice % tree.children.len() as u32;
            way.push(n);
            tree = &tree.children[n as usize];
        }
        way
    }
}

pub fn numbers(rng: &mut Rng, most: u32) -> Vec<u32> {
    (0..rng.u32(..=most)).map(|_| rng.u32(..)).collect()
}

impl Item {
    pub fn random(rng: &mut Rng) -> Self {
        let name = Label::Name((0..rng.u8(..7)).map(|_| rng.lowercase()).collect());
        Self {
            id: rng.u32(..50),
            hits: 0,
            small: rng.u8(..),
            near: numbers(rng, 5),
            label: if rng.bool() { name } else { Label::Blank },
            graft: rng.bool().then(|| Tree::random(rng, 2).into()),
        }
    }
}

impl World {
    pub fn random(rng: &mut Rng, items: u32) -> Self {
        let owners: Vec<_> = (0..3).map(|_| Arc::new(numbers(rng, 5))).collect();
        Self {
            numbers: numbers(rng, items),
            text: "start".into(),
            lanes: [[1, -2, 3].into(), VecDeque::new()],
            items: (0..items).map(|_| Item::random(rng)).collect(),
            rows: (0..items / 2).map(|_| numbers(rng, 6)).collect(),
            tree: Tree::random(rng, 4),
            others: owners.clone(),
            owners,
            steps: 0,
        }
    }

    /// The way to the list that a step edits, if it finds one.
    fn take(&mut self, Step { kind, choice, edit, .. }: Step) -> Option<Vec<u32>> {
        self.steps += 1;
        let pick = |len: usize| choice.checked_rem(len as u32);
        Some(match kind {
            2 => vec![kind, choice % 2],
            4 if self.rows.is_empty() || choice % 16 == 0 => (edit != CLEAR).then(|| vec![kind])?,
            4 => vec![kind, pick(self.rows.len())?],
            5 => self.tree.way(vec![kind], choice),
            6 => vec![kind, pick(self.owners.len())?],
            7.. => {
                let n = pick(self.items.len())?;
                let item = &mut self.items[n as usize];
                item.hits += 1;
                if kind == 9 {
                    item.graft.as_ref()?.way(vec![kind, n], choice)
                } else {
                    vec![kind, n]
                }
            }
            _ => vec![kind],
        })
    }

    /// What one run of the kernel does.
    pub fn run(&mut self, scripts: &[Vec<Step>]) {
        let mut pending = Pending::default();
        for &step in scripts.iter().flatten() {
            self.take(step)
                .into_iter()
                .for_each(|way| pending.0.entry(way).or_default().push(step));
        }
        pending.apply(&[0], &mut self.numbers, |value| value);
        pending.apply_to_text(&[1], &mut self.text);
        for (n, lane) in (0..).zip(&mut self.lanes) {
            let mut list = Vec::from(lane.clone());
            pending.apply(&[2, n], &mut list, |value| ((value % 60000) as i32 - 30000) as i16);
            *lane = list.into();
        }
        for (n, item) in (0..).zip(&mut self.items) {
            pending.apply(&[7, n], &mut item.near, |value| value);
            if let Label::Name(name) = &mut item.label {
                pending.apply_to_text(&[8, n], name);
            }
            item.graft.iter_mut().for_each(|tree| pending.apply_to_tree(&[9, n], tree));
        }
        pending.apply(&[3], &mut self.items, |id| {
            let label = if id % 3 == 0 { Label::Code(id) } else { Label::Name(String::new()) };
            Item { id, small: id as u8, label, ..Item::default() }
        });
        (0..).zip(&mut self.rows).for_each(|(n, row)| pending.apply(&[4, n], row, |value| value));
        pending.apply(&[4], &mut self.rows, |_| Vec::new());
        pending.apply_to_tree(&[5], &mut self.tree);
        for (n, list) in (0..).zip(&mut self.owners) {
            pending.apply(&[6, n], Arc::make_mut(list), |value| value);
        }
        self.others = self.owners.clone();
    }
}
