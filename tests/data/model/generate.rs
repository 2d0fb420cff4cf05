//! Writes the random types of the model tests. `build.rs` runs this, since types must be compiled.
//!
//! `USM_TYPES=SEED cargo test --test data model` tries another set.

use std::fmt::Write;

use fastrand::Rng;

/// How many types a set has. Each takes a few seconds to compile.
const TYPES: usize = 12;
const NUMBERS: [&str; 9] = ["u8", "i8", "u16", "i16", "bool", "u32", "u32", "f32", "usize"];

struct Generator {
    rng: Rng,
}

impl Generator {
    fn number(&mut self) -> String {
        NUMBERS[self.rng.usize(..NUMBERS.len())].into()
    }

    /// A type that is not itself a pointer or a cell.
    fn bare(&mut self, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return match self.rng.u8(..10) {
                0 => "()".into(),
                1 => "[u32; 0]".into(),
                2 | 3 => "String".into(),
                _ => self.number(),
            };
        };
        let part = self.any(depth);
        match self.rng.u8(..9) {
            0..3 => format!("Vec<{part}>"),
            3 => format!("Box<[{part}]>"),
            4 => format!("[{part}; {}]", [2, 3, 5][self.rng.usize(..3)]),
            5 => format!("Option<{part}>"),
            6 => format!("({part}, {})", self.any(depth)),
            7 => format!("Either<{part}, {}>", self.any(0)),
            _ => format!("Three<{part}>"),
        }
    }

    fn any(&mut self, depth: u32) -> String {
        let bare = self.bare(depth);
        match self.rng.u8(..12) {
            0 => format!("Box<{bare}>"),
            1 => format!("Rc<{bare}>"),
            2 => format!("Arc<{bare}>"),
            3 => format!("RefCell<{bare}>"),
            4 if NUMBERS.contains(&&*bare) => format!("Cell<{bare}>"),
            5 => format!("Rc<RefCell<{bare}>>"),
            _ => bare,
        }
    }

    fn field(&mut self) -> String {
        let depth = self.rng.u32(..3);
        self.any(depth)
    }

    /// The definition of a type, and the element of the list that holds its values. Every kind of
    /// definition comes up in turn. A recursive one has values on both sides of its link.
    fn item(&mut self, n: usize) -> (String, String) {
        let name = format!("Item{n}");
        let (before, after) = (self.field(), self.field());
        let (number, other) = (self.number(), self.number());
        let mut element = name.clone();
        let middle = match n % 9 {
            0 => format!("kids: Vec<{name}>"),
            1 => format!(
                "own: Three<{number}>, boxed: Three<Box<{number}>>, real: Three<f32>, far: Three<Arc<f32>>"
            ),
            2 => format!("cells: Vec<Vec<RefCell<u32>>>, plain: Vec<u32>, narrow: Cell<{number}>"),
            3 => {
                element = format!("Rc<{name}>");
                format!("parent: Weak<{name}>, kids: Vec<{element}>")
            }
            4 => {
                let variants = format!(
                    "Leaf {{ a: {before} }}, Fork {{ a: {number}, left: Box<{name}>, b: {after}, right: Box<{name}> }}"
                );
                return (format!("enumeration!({name} {{ {variants} }});"), element);
            }
            5 => {
                element = format!("Arc<{name}>");
                format!("next: Option<{element}>")
            }
            6 => {
                element = format!("Rc<RefCell<{name}>>");
                format!("parent: Weak<RefCell<{name}>>, kids: Vec<{element}>")
            }
            7 => format!("next: Option<Box<{name}>>, rows: Vec<Vec<{name}>>"),
            _ => format!("none: [u32; 0], unit: (), half: Cell<u16>, any: {}", self.any(3)),
        };
        let fields =
            format!("first: {number}, before: {before}, {middle}, after: {after}, last: {other}");
        (format!("structure!({name} {{ {fields} }});"), element)
    }
}

/// Rust source that defines the types of a set, and a test for each.
pub fn source(seed: u64) -> String {
    let mut generator = Generator { rng: Rng::with_seed(seed) };
    let mut source = String::new();
    for n in 0..TYPES {
        let (definition, element) = generator.item(n);
        let own_seed = seed.wrapping_mul(100).wrapping_add(n as u64);
        let _ = writeln!(
            source,
            "{definition}
            structure!(Root{n} {{ rows: Vec<Vec<{element}>> }});
            #[test]
            fn sequences_on_type_{n}() -> Outcome {{ check::<Root{n}>({own_seed}) }}"
        );
    }
    source
}
