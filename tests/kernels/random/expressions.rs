//! Random expressions, each made as kernel text together with its meaning on the host.

use fastrand::Rng;

use super::machine::{Field, Handle, Kind, List, Machine, Place, Step};

pub struct Code<T> {
    pub text: String,
    meaning: Box<dyn Fn(&mut Machine) -> T>,
}

pub fn code<T>(text: impl Into<String>, meaning: impl Fn(&mut Machine) -> T + 'static) -> Code<T> {
    Code { text: text.into(), meaning: Box::new(meaning) }
}

impl<T: 'static> Code<T> {
    pub fn run(&self, machine: &mut Machine) -> T {
        (self.meaning)(machine)
    }

    /// Puts this code at the `$` of `pattern`.
    pub fn then<U>(self, pattern: &str, f: impl Fn(&mut Machine, T) -> U + 'static) -> Code<U> {
        code(pattern.replace('$', &self.text), move |m| {
            let value = self.run(m);
            f(m, value)
        })
    }

    /// This code, `between`, then the other, evaluated in that order.
    pub fn and<U: 'static>(self, between: &str, other: Code<U>) -> Code<(T, U)> {
        let text = format!("{}{between}{}", self.text, other.text);
        code(text, move |m| (self.run(m), other.run(m)))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Number,
    Tree,
    List,
    Value,
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub name: &'static str,
    pub sort: Sort,
    pub id: usize,
}

pub type Operator = (&'static str, fn(i32, i32) -> i32);

pub struct Generator {
    pub rng: Rng,
    /// Whether to write paths that are likely to fault.
    reckless: bool,
    pub scope: Vec<Variable>,
    pub declared: usize,
}

impl Generator {
    pub fn new(rng: Rng, reckless: bool) -> Self {
        Generator { rng, reckless, scope: Vec::new(), declared: 0 }
    }

    pub fn risk(&mut self) -> bool {
        self.reckless && self.rng.u8(..8) == 0
    }

    /// One of `choices`, or the first, which never recurses, once `depth` is used up.
    pub fn choose(&mut self, depth: u32, choices: u8) -> (u8, u32) {
        match depth {
            0 => (0, 0),
            _ => (self.rng.u8(..choices), depth - 1),
        }
    }

    /// A variable of this sort that no later one hides.
    pub fn variable(&mut self, sort: Sort) -> Option<Variable> {
        let hidden = |v: &Variable| self.scope.iter().any(|w| w.name == v.name && w.id > v.id);
        let visible = self.scope.iter().filter(|v| v.sort == sort && !hidden(v));
        self.rng.choice(visible.copied().collect::<Vec<_>>())
    }

    pub fn operator(&mut self) -> Operator {
        let all: [Operator; 4] = [
            ("+", i32::wrapping_add),
            ("-", i32::wrapping_sub),
            ("*", i32::wrapping_mul),
            ("^", |a, b| a ^ b),
        ];
        all[self.rng.usize(..all.len())]
    }

    pub fn index(&mut self, depth: u32) -> Code<i32> {
        let number = self.number(depth);
        if self.risk() {
            number.then("($ & 7) - one", |_, x| (x & 7) - 1)
        } else if self.rng.bool() {
            number.then("bitcast<vec2u>(vec2i($)).x % 2", |_, x| x & 1)
        } else {
            number.then("$ & 1", |_, x| x & 1)
        }
    }

    pub fn tree(&mut self, depth: u32) -> Code<Handle> {
        if self.risk() {
            return self.tree(depth).then("$.next.value", |m, t| m.step(t, Step::Next));
        }
        match self.choose(depth, 6) {
            (1, depth) => (self.tree(depth).and(".kids[", self.index(depth)))
                .then("$]", |m, (t, k)| m.step(t, Step::Kid(k))),
            (2, depth) => (self.tree(depth).and(".boxes[", self.index(depth)))
                .then("$]", |m, (t, k)| m.step(t, Step::Boxed(k))),
            (3, depth) => self.tree(depth).then("follow($)", |m, t| {
                let linked = m.tree(&t).is_some_and(|tree| tree.next.is_some());
                if linked { m.step(t, Step::Next) } else { t }
            }),
            (4, depth) => {
                let trees = self.tree(depth).and(", ", self.tree(depth));
                (self.condition(depth).and(", ", trees))
                    .then("either($)", |_, (first, (x, y))| if first { x } else { y })
            }
            _ => match self.variable(Sort::Tree).filter(|_| self.rng.bool()) {
                Some(v) => code(v.name, move |m| m.trees[&v.id].clone()),
                None => {
                    let root = self.rng.usize(..2);
                    code(["a", "b"][root], move |_| Some((root, Vec::new())))
                }
            },
        }
    }

    pub fn list(&mut self, depth: u32) -> Code<List> {
        if self.risk() {
            return self.tree(depth).then("$.kind.Bag.items", |m, t| m.list(&t, Field::Bag));
        }
        match self.choose(depth, 6) {
            (1, depth) => self.tree(depth).then("bag($)", |m, t| {
                let bag = m.tree(&t).is_some_and(|tree| matches!(tree.kind, Kind::Bag { .. }));
                m.list(&t, if bag { Field::Bag } else { Field::Five })
            }),
            (2, depth) => {
                (self.list(depth)).then("backwards($)", |_, list| list.into_iter().rev().collect())
            }
            (3, depth) => (self.tree(depth).and(", ", self.list(depth)))
                .then("Pair($).list", |_, pair| pair.1),
            (4, depth) => (self.list(depth).and(", ", self.list(depth)))
                .then("array($)[one]", |_, pair| pair.1),
            (_, depth) => match self.variable(Sort::List).filter(|_| self.rng.bool()) {
                Some(v) => code(v.name, move |m| m.lists[&v.id].clone()),
                None => self.tree(depth).then("$.items", |m, t| m.list(&t, Field::Items)),
            },
        }
    }

    /// A field of `tree` or an element of `list`.
    pub fn place(&mut self, tree: Code<Handle>, list: Code<List>, depth: u32) -> Code<Place> {
        let word = |field, k| {
            move |m: &mut Machine, t: Handle| {
                let words = m.list(&t, field);
                m.element(&words, k)
            }
        };
        if self.risk() {
            return tree.then("$.kind.Weight._0", word(Field::Weight, 0));
        }
        match self.rng.u8(..8) {
            0 => tree.then("$.id", word(Field::Id, 0)),
            1 => tree.then("$.hits", word(Field::Hits, 0)),
            2 => tree.then("$.small", |_, t| Place::Small(t)),
            3 => tree.then("$.at.z", word(Field::At, 2)),
            4 => (tree.and(".at[", self.number(depth)))
                .then("$ & 1]", move |m, (t, k)| word(Field::At, k & 1)(m, t)),
            5 => {
                let slot = self.slot_in(tree, depth);
                self.part(slot, depth)
            }
            _ => (list.and("[", self.index(depth))).then("$]", |m, (list, k)| m.element(&list, k)),
        }
    }

    pub fn number(&mut self, depth: u32) -> Code<i32> {
        match self.choose(depth, 12) {
            (1..=3, depth) => {
                let (tree, list) = (self.tree(depth), self.list(depth));
                self.place(tree, list, depth).then("$", |m, place| m.load(&place))
            }
            (4 | 5, depth) => {
                let (sign, apply) = self.operator();
                (self.number(depth).and(&format!(" {sign} "), self.number(depth)))
                    .then("($)", move |_, (x, y)| apply(x, y))
            }
            (6, depth) => self.tree(depth).then("bump($)", |m, t| {
                let id = Place::Word(t, Field::Id, 0);
                m.add(&id, 3);
                m.load(&id)
            }),
            (7, depth) => self.list(depth).then("sum($)", |m, list| {
                list.iter().map(|place| m.load(place)).fold(0, i32::wrapping_add)
            }),
            (8, depth) => (self.tree(depth).and(".hits, ", self.number(depth)))
                .then("atomicAdd(&$)", |m, (t, x)| m.add(&Place::Word(t, Field::Hits, 0), x)),
            (9, depth) => self.list(depth).then("i32($.len)", |_, list| list.len() as i32),
            (10 | 11, depth) => self.number_of_value(depth),
            _ => match self.variable(Sort::Number).filter(|_| self.rng.bool()) {
                Some(v) => code(v.name, move |m| m.load(&Place::Local(v.id))),
                None if self.rng.bool() => code("tick()", |m| {
                    m.ticks += 1;
                    m.ticks
                }),
                None => {
                    let literal = self.rng.i32(0..6);
                    code(format!("{literal}i"), move |_| literal)
                }
            },
        }
    }

    pub fn condition(&mut self, depth: u32) -> Code<bool> {
        match self.choose(depth, 4) {
            (1, depth) => self
                .tree(depth)
                .then("$.next.is_some", |m, t| m.tree(&t).is_some_and(|tree| tree.next.is_some())),
            (2, depth) => {
                let (x, y, or) = (self.condition(depth), self.condition(depth), self.rng.bool());
                let text = format!("({} {} {})", x.text, if or { "||" } else { "&&" }, y.text);
                code(text, move |m| if x.run(m) == or { or } else { y.run(m) })
            }
            (_, depth) => {
                (self.number(depth).and(" < ", self.number(depth))).then("($)", |_, (x, y)| x < y)
            }
        }
    }
}
