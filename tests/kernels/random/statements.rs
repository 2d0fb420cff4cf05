//! Random statements: stores, declarations that hide one another, branches and loops.

use super::expressions::{Code, Generator, Sort, Variable, code};
use super::machine::{Field, Place};

/// Few, so that they hide each other, and like names that generated code might rely on.
const NAMES: [&str; 6] = ["x", "id", "len", "u32", "min", "select"];

/// How deep expressions nest.
pub const DEPTH: u32 = 2;

impl Generator {
    pub fn program(mut self) -> Code<()> {
        self.block(8, 2)
    }

    fn block(&mut self, statements: usize, nesting: u32) -> Code<()> {
        let outer = self.scope.len();
        let all: Vec<_> = (0..statements).map(|_| self.statement(outer, nesting)).collect();
        self.scope.truncate(outer);
        let text: String = all.iter().map(|code| format!("{}\n", code.text)).collect();
        code(format!("{{\n{text}}}"), move |m| all.iter().for_each(|code| code.run(m)))
    }

    fn fresh(&mut self, name: &'static str, sort: Sort) -> Variable {
        self.declared += 1;
        Variable { name, sort, id: self.declared }
    }

    /// `keyword name = ..;` with a random value of the variable's sort.
    fn bind(&mut self, keyword: &str, Variable { name, sort, id }: Variable) -> Code<()> {
        let pattern = format!("{keyword} {name} = $;");
        match sort {
            Sort::Number => {
                self.number(DEPTH).then(&pattern, move |m, x| _ = m.numbers.insert(id, x))
            }
            Sort::Tree => self.tree(DEPTH).then(&pattern, move |m, t| _ = m.trees.insert(id, t)),
            Sort::List => self.list(DEPTH).then(&pattern, move |m, v| _ = m.lists.insert(id, v)),
            Sort::Value => self.value(DEPTH).then(&pattern, move |m, v| _ = m.items.insert(id, v)),
        }
    }

    /// A store without its semicolon, so that it fits a `for` header too. WGSL wants a name, and
    /// not a call, at the start of its left side.
    fn store(&mut self) -> Code<()> {
        let (tree, list) = loop {
            let (tree, list) = (self.tree(DEPTH), self.list(DEPTH));
            let starts_with_call =
                |text: &str| text.split('[').next().is_some_and(|s| s.contains('('));
            if !starts_with_call(&tree.text) && !starts_with_call(&list.text) {
                break (tree, list);
            }
        };
        let place = self.place(tree, list, DEPTH);
        self.store_to(place)
    }

    pub fn store_to(&mut self, place: Code<Place>) -> Code<()> {
        match self.rng.u8(..5) {
            0 => place.then("$++", |m, place| _ = m.add(&place, 1)),
            1 => {
                (place.and(" = ", self.number(DEPTH))).then("$", |m, (place, x)| m.store(&place, x))
            }
            _ => {
                let (sign, apply) = self.operator();
                let loaded = place.then("$", |m, place| (m.load(&place), place));
                (loaded.and(&format!(" {sign}= "), self.number(DEPTH)))
                    .then("$", move |m, ((old, place), x)| m.store(&place, apply(old, x)))
            }
        }
    }

    fn for_loop(&mut self, nesting: u32) -> Code<()> {
        let (start, update) = (self.store(), self.store());
        let body = self.block(2, nesting);
        let text = format!(
            "{{ var round = 0; for ({}; round < 2; {}) {{ round++; {} }} }}",
            start.text, update.text, body.text,
        );
        code(text, move |m| {
            start.run(m);
            for _ in 0..2 {
                body.run(m);
                update.run(m);
            }
        })
    }

    /// The usual walk over a list, whose body may rebind the variable that holds the list.
    fn list_loop(&mut self, nesting: u32) -> Code<()> {
        let (name, id) = match self.variable(Sort::List) {
            Some(v) => (v.name, Some(v.id)),
            None => ("a.items", None),
        };
        let (body, x) = (self.block(2, nesting), self.number(1));
        let text = format!(
            "for (var k = 0u; k < {name}.len; k++) {{ {} {name}[k] += {}; }}",
            body.text, x.text,
        );
        code(text, move |m| {
            let items = m.list(&Some((0, Vec::new())), Field::Items);
            let mut k = 0;
            while k < id.map_or(&items, |id| &m.lists[&id]).len() {
                body.run(m);
                let list = id.map_or(&items, |id| &m.lists[&id]).clone();
                let place = m.element(&list, k as i32);
                let sum = m.load(&place).wrapping_add(x.run(m));
                m.store(&place, sum);
                k += 1;
            }
        })
    }

    /// `outer` is the number of variables declared outside the statement's block.
    fn statement(&mut self, outer: usize, nesting: u32) -> Code<()> {
        let sort = [Sort::Number, Sort::Tree, Sort::List, Sort::Value][self.rng.usize(..4)];
        let name = NAMES[self.rng.usize(..NAMES.len())];
        match self.rng.u8(..17) {
            0..=2 if self.scope[outer..].iter().all(|v| v.name != name) => {
                let variable = self.fresh(name, sort);
                let declaration = self.bind("var", variable);
                self.scope.push(variable);
                declaration
            }
            3..=5 if let Some(variable) = self.variable(sort) => self.bind("", variable),
            6 if nesting > 0 => {
                let test = self.condition(DEPTH);
                let (yes, no) = (self.block(2, nesting - 1), self.block(1, nesting - 1));
                let text = format!("if {} {} else {}", test.text, yes.text, no.text);
                code(text, move |m| if test.run(m) { yes.run(m) } else { no.run(m) })
            }
            7 if nesting > 0 => self.for_loop(nesting - 1),
            8 if nesting > 0 => self.list_loop(nesting - 1),
            12.. => self.value_statement(),
            _ => self.store().then("$;", |_, ()| ()),
        }
    }
}
