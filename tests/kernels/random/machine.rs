//! The data that random programs walk, and the host's model of handles and faults.

use std::collections::HashMap;

use fastrand::Rng;
use usm_core::DeviceDeep;

use super::item::{Item, Part};

#[derive(DeviceDeep, PartialEq)]
pub struct Tree {
    pub id: i32,
    pub small: i8,
    #[deep(atomic)]
    pub hits: i32,
    pub at: [i32; 3],
    pub five: [i32; 5],
    pub items: Vec<i32>,
    pub kids: Vec<Tree>,
    pub boxes: Vec<Box<Tree>>,
    pub next: Option<Box<Tree>>,
    pub kind: Kind,
    pub item: Item,
    pub pile: Vec<Item>,
}

#[derive(DeviceDeep, PartialEq)]
pub enum Kind {
    Plain,
    Weight(i32),
    Bag { items: Vec<i32> },
}

impl Tree {
    /// Above the leaves every list has two elements or more, so indices 0 and 1 are in range.
    pub fn random(rng: &mut Rng, depth: u32) -> Self {
        let list = |rng: &mut Rng| (0..rng.u8(2..5)).map(|_| rng.i32(..)).collect();
        let kids = |rng: &mut Rng| -> Vec<Tree> {
            let count = if depth == 0 { 0 } else { rng.u8(2..4) };
            (0..count).map(|_| Tree::random(rng, depth - 1)).collect()
        };
        Tree {
            item: Item::random(rng),
            pile: (0..rng.u8(2..4)).map(|_| Item::random(rng)).collect(),
            id: rng.i32(..),
            small: rng.i8(..),
            hits: rng.i32(..),
            at: std::array::from_fn(|_| rng.i32(..)),
            five: std::array::from_fn(|_| rng.i32(..)),
            items: list(rng),
            kids: kids(rng),
            boxes: kids(rng).into_iter().map(Box::new).collect(),
            next: (depth > 0 && rng.bool()).then(|| Box::new(Tree::random(rng, depth - 1))),
            kind: match rng.u8(..3) {
                0 => Kind::Plain,
                1 => Kind::Weight(rng.i32(..)),
                _ => Kind::Bag { items: list(rng) },
            },
        }
    }

    fn child(&mut self, step: Step) -> Option<&mut Tree> {
        match step {
            Step::Kid(k) => self.kids.get_mut(usize::try_from(k).ok()?),
            Step::Boxed(k) => Some(self.boxes.get_mut(usize::try_from(k).ok()?)?),
            Step::Next => self.next.as_deref_mut(),
        }
    }

    /// The words of a field: none if it belongs to another variant.
    fn words(&mut self, field: Field) -> Option<&mut [i32]> {
        Some(match (field, &mut self.kind) {
            (Field::Id, _) => std::slice::from_mut(&mut self.id),
            (Field::Hits, _) => std::slice::from_mut(&mut self.hits),
            (Field::At, _) => &mut self.at,
            (Field::Five, _) => &mut self.five,
            (Field::Items, _) => &mut self.items,
            (Field::Weight, Kind::Weight(weight)) => std::slice::from_mut(weight),
            (Field::Bag, Kind::Bag { items }) => items,
            (Field::Weight | Field::Bag, _) => return None,
        })
    }
}

#[derive(Clone, Copy)]
pub enum Step {
    Kid(i32),
    Boxed(i32),
    Next,
}

#[derive(Clone, Copy)]
pub enum Field {
    Id,
    Hits,
    At,
    Five,
    Items,
    Weight,
    Bag,
}

/// A root and the steps down from it; `None` after a fault.
pub type Handle = Option<(usize, Vec<Step>)>;

/// Where one number is kept.
#[derive(Clone)]
pub enum Place {
    Word(Handle, Field, usize),
    Small(Handle),
    Local(usize),
    Part(Slot, Part),
    Nowhere,
}

/// Where one `Item` is kept.
#[derive(Clone)]
pub enum Slot {
    Field(Handle),
    Piled(Handle, usize),
    Variable(usize),
}

pub type List = Vec<Place>;

/// The state of one call. Variables are kept by a number that no other declaration has.
pub struct Machine {
    pub roots: [Tree; 2],
    pub faulted: bool,
    pub ticks: i32,
    pub numbers: HashMap<usize, i32>,
    pub trees: HashMap<usize, Handle>,
    pub lists: HashMap<usize, List>,
    pub items: HashMap<usize, Item>,
}

impl Machine {
    pub fn new(roots: [Tree; 2]) -> Self {
        Machine {
            roots,
            faulted: false,
            ticks: 0,
            numbers: HashMap::new(),
            trees: HashMap::new(),
            lists: HashMap::new(),
            items: HashMap::new(),
        }
    }

    pub fn tree(&mut self, handle: &Handle) -> Option<&mut Tree> {
        let (root, steps) = handle.as_ref()?;
        let root = &mut self.roots[*root];
        steps.iter().try_fold(root, |tree, step| tree.child(*step))
    }

    fn or_fault<T>(&mut self, found: Option<T>) -> Option<T> {
        self.faulted |= found.is_none();
        found
    }

    pub fn step(&mut self, mut handle: Handle, step: Step) -> Handle {
        handle.as_mut()?.1.push(step);
        let found = self.tree(&handle).is_some();
        self.or_fault(handle.filter(|_| found))
    }

    pub fn list(&mut self, handle: &Handle, field: Field) -> List {
        let len = self.tree(handle).and_then(|tree| Some(tree.words(field)?.len()));
        let len = self.or_fault(len).unwrap_or(0);
        (0..len).map(|k| Place::Word(handle.clone(), field, k)).collect()
    }

    pub fn element(&mut self, list: &List, index: i32) -> Place {
        let place = usize::try_from(index).ok().and_then(|k| list.get(k).cloned());
        self.or_fault(place).unwrap_or(Place::Nowhere)
    }

    pub fn item(&mut self, slot: &Slot) -> Option<&mut Item> {
        match slot {
            Slot::Field(handle) => Some(&mut self.tree(handle)?.item),
            Slot::Piled(handle, k) => self.tree(handle)?.pile.get_mut(*k),
            Slot::Variable(id) => self.items.get_mut(id),
        }
    }

    pub fn piled(&mut self, handle: Handle, index: i32) -> Slot {
        let slot = Slot::Piled(handle, index as usize);
        self.faulted |= self.item(&slot).is_none();
        slot
    }

    pub fn copy(&mut self, slot: &Slot) -> Item {
        self.item(slot).cloned().unwrap_or_default()
    }

    pub fn put(&mut self, slot: &Slot, change: impl FnOnce(&mut Item)) {
        self.item(slot).map(change);
    }

    pub fn part(&mut self, slot: Slot, part: Part) -> Place {
        let found = self.item(&slot).and_then(|item| item.get(part));
        self.or_fault(found).map_or(Place::Nowhere, |_| Place::Part(slot, part))
    }

    fn word(&mut self, place: &Place) -> Option<&mut i32> {
        match place {
            Place::Word(handle, field, k) => self.tree(handle)?.words(*field)?.get_mut(*k),
            Place::Local(id) => Some(self.numbers.entry(*id).or_default()),
            Place::Small(_) | Place::Part(..) | Place::Nowhere => None,
        }
    }

    pub fn load(&mut self, place: &Place) -> i32 {
        match place {
            Place::Small(handle) => self.tree(handle).map_or(0, |tree| tree.small.into()),
            Place::Part(slot, part) => self.copy(slot).get(*part).unwrap_or(0),
            _ => self.word(place).map_or(0, |word| *word),
        }
    }

    pub fn store(&mut self, place: &Place, value: i32) {
        if let Some(word) = self.word(place) {
            *word = value;
        } else if let Place::Small(handle) = place
            && let Some(tree) = self.tree(handle)
        {
            tree.small = value as i8;
        } else if let Place::Part(slot, part) = place {
            self.put(slot, |item| item.set(*part, value));
        }
    }

    /// Adds to a place and gives what it held.
    pub fn add(&mut self, place: &Place, value: i32) -> i32 {
        let old = self.load(place);
        self.store(place, old.wrapping_add(value));
        old
    }
}
