//! Random uses of values: copies, constructors, variants, whole stores and swaps.

use super::expressions::{Code, Generator, Sort, code};
use super::item::{Item, Mode, Part};
use super::machine::{Handle, Place, Slot};
use super::statements::DEPTH;

impl Generator {
    /// A path from `tree` to an item.
    pub fn slot_in(&mut self, tree: Code<Handle>, depth: u32) -> Code<Slot> {
        if self.rng.bool() {
            return tree.then("$.item", |_, t| Slot::Field(t));
        }
        tree.and(".pile[", self.index(depth)).then("$]", |m, (t, k)| m.piled(t, k))
    }

    fn path(&mut self, depth: u32) -> Code<Slot> {
        let tree = self.tree(depth);
        self.slot_in(tree, depth)
    }

    /// A path or a variable.
    fn slot(&mut self, depth: u32) -> Code<Slot> {
        match self.variable(Sort::Value).filter(|_| self.rng.bool()) {
            Some(v) => code(v.name, move |_| Slot::Variable(v.id)),
            None => self.path(depth),
        }
    }

    /// A number of an item, which may well belong to a variant that is not there if the program is reckless.
    pub fn part(&mut self, slot: Code<Slot>, depth: u32) -> Code<Place> {
        let (pattern, part) = match self.rng.u8(..4) {
            n if self.risk() => [
                ("$.limit.value", Part::Limit),
                ("$.mode.One._0", Part::One),
                ("$.mode.Two.low", Part::Low),
                ("$.mode.Two.high.value", Part::High),
            ][usize::from(n)],
            0 => ("$.tiny", Part::Tiny),
            1 => ("$.short", Part::Short),
            2 => ("$.at.y", Part::At(1)),
            _ => {
                return (slot.and(".bytes[", self.number(depth)))
                    .then("$ & 3]", |m, (slot, k)| m.part(slot, Part::Byte(k as usize & 3)));
            }
        };
        slot.then(pattern, move |m, slot| m.part(slot, part))
    }

    fn option(&mut self, depth: u32) -> Code<Option<i32>> {
        match self.choose(depth, 4) {
            (1, depth) => self.slot(depth).then("$.limit", |m, slot| m.copy(&slot).limit),
            (2, depth) => self
                .value(depth)
                .then("limit_of($)", |_, item| item.limit.filter(|_| item.tiny >= 0)),
            _ if self.rng.u8(..3) == 0 => code("None", |_| None),
            (_, depth) => self.number(depth).then("Some($)", |_, x| Some(x)),
        }
    }

    fn mode(&mut self, depth: u32) -> Code<Mode> {
        match self.rng.u8(..4) {
            0 => code("Mode_Off()", |_| Mode::Off),
            1 => self.number(depth).then("Mode_One($)", |_, x| Mode::One(x)),
            2 => self.slot(depth).then("$.mode", |m, slot| m.copy(&slot).mode),
            _ => (self.number(depth).and(", ", self.option(depth)))
                .then("Mode_Two($)", |_, (low, high)| Mode::Two { low: low as i8, high }),
        }
    }

    pub fn value(&mut self, depth: u32) -> Code<Item> {
        match self.choose(depth, 5) {
            (1, depth) => (self.slot(depth)).then("raised($)", |m, slot| {
                let item = m.copy(&slot);
                Item { tiny: item.tiny.wrapping_add(100), ..item }
            }),
            (2, depth) => {
                let narrow = self.number(depth).and(", ", self.number(0));
                let bytes = self.slot(depth).then("$.bytes", |m, slot| m.copy(&slot).bytes);
                let at = self.number(0).then("vec2($, 9)", |_, x| [x, 9]);
                let variants = self.option(depth).and(", ", self.mode(depth));
                narrow.and(", ", bytes.and(", ", at)).and(", ", variants).then(
                    "Item($)",
                    |_, (((tiny, short), (bytes, at)), (limit, mode))| Item {
                        tiny: tiny as i8,
                        short: short as i16,
                        bytes,
                        at,
                        limit,
                        mode,
                    },
                )
            }
            (3, _) => code("Value<Item>()", |_| Item::default()),
            (_, depth) => self.slot(depth).then("copy($)", |m, slot| m.copy(&slot)),
        }
    }

    pub fn number_of_value(&mut self, depth: u32) -> Code<i32> {
        match self.rng.u8(..4) {
            0 => self
                .slot(depth)
                .then("value_or($.limit, 7)", |m, it| m.copy(&it).limit.unwrap_or(7)),
            1 => (self.value(depth))
                .then("i32($.mode.tag == Mode_Off)", |_, it| (it.mode == Mode::Off).into()),
            2 => self.value(depth).then("$.short", |_, item| item.short.into()),
            _ => {
                let slot = self.slot(depth);
                self.part(slot, depth).then("$", |m, place| m.load(&place))
            }
        }
    }

    /// WGSL wants a name, and not a call, at the start of an assignment.
    fn assigned_slot(&mut self) -> Code<Slot> {
        let starts_with_call = |text: &str| text.split('[').next().is_some_and(|s| s.contains('('));
        std::iter::repeat_with(|| self.slot(DEPTH)).find(|it| !starts_with_call(&it.text)).unwrap()
    }

    pub fn value_statement(&mut self) -> Code<()> {
        let slot = self.assigned_slot();
        match self.rng.u8(..8) {
            0 => slot
                .and(" = ", self.value(DEPTH))
                .then("$;", |m, (to, new)| m.put(&to, |it| *it = new)),
            1 => slot.and(" = ", self.path(DEPTH)).then("$;", |m, (to, from)| {
                let new = m.copy(&from);
                m.put(&to, |it| *it = new);
            }),
            2 => (slot.and(".limit = ", self.option(DEPTH)))
                .then("$;", |m, (to, new)| m.put(&to, |it| it.limit = new)),
            3 => (slot.and(".mode = ", self.mode(DEPTH)))
                .then("$;", |m, (to, new)| m.put(&to, |it| it.mode = new)),
            4 => (self.path(DEPTH).and(", ", self.value(DEPTH)))
                .then("store($);", |m, (to, new)| m.put(&to, |it| *it = new)),
            5 => {
                let sides = slot.and(", ", self.slot(DEPTH));
                code(format!("swap({});", sides.text), move |m| {
                    let had_faulted = std::mem::take(&mut m.faulted);
                    let (a, b) = sides.run(m);
                    if let (Some(old_a), Some(old_b), false) =
                        (m.item(&a).cloned(), m.item(&b).cloned(), m.faulted)
                    {
                        m.put(&a, |it| *it = old_b);
                        m.put(&b, |it| *it = old_a);
                    }
                    m.faulted |= had_faulted;
                })
            }
            _ => {
                let place = self.part(slot, DEPTH);
                self.store_to(place).then("$;", |_, ()| ())
            }
        }
    }
}
