//! Address steps as WGSL.
//!
//! The registers are variables of the same names. The compiler writes the steps of a user's path in
//! line, with the operands that it knows as constants:
//!
//! ```text
//! Rows { base: usm_words[0][1], stride: 2 }     at = usm_words[0][1] + first * 2u; first = 0u; step = 2u;
//! ```
//!
//! usm's own kernels serve every path with one pipeline, so they have an [`interpreter`] instead.

use std::fmt::{self, Display, Write};

use super::address::{AddressStep, Machine, NO_ADDRESS, Packing, Register, Word};

/// An expression of type `u32`. Constants are folded, which keeps the generated code short.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum WgslExpr {
    Constant(u32),
    /// A name, a call, or anything else that never needs parentheses.
    Primary(String),
    Product(String),
    Sum(String),
}

impl WgslExpr {
    pub fn primary(text: impl Into<String>) -> Self {
        Self::Primary(text.into())
    }

    /// Its text as an operand of `*`, or as the right operand of `-`.
    fn as_factor(&self) -> String {
        if matches!(self, Self::Sum(_)) { format!("({self})") } else { self.to_string() }
    }

    /// Its text as an operand of any operator.
    fn as_primary(&self) -> String {
        if matches!(self, Self::Product(_)) { format!("({self})") } else { self.as_factor() }
    }

    fn bitwise(&self, operator: &str, other: &Self) -> Self {
        Self::Primary(format!("({} {operator} {})", self.as_primary(), other.as_primary()))
    }
}

impl From<u32> for WgslExpr {
    fn from(constant: u32) -> Self {
        Self::Constant(constant)
    }
}

impl Display for WgslExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(constant) => write!(f, "{constant}u"),
            Self::Primary(text) | Self::Product(text) | Self::Sum(text) => f.write_str(text),
        }
    }
}

impl Word for WgslExpr {
    type Test = String;

    fn plus(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Constant(a), Self::Constant(b)) => a.plus(b).into(),
            (Self::Constant(0), only) | (only, Self::Constant(0)) => only.clone(),
            _ => Self::Sum(format!("{self} + {other}")),
        }
    }

    fn minus(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Constant(a), Self::Constant(b)) => a.minus(b).into(),
            _ => Self::Sum(format!("{self} - {}", other.as_factor())),
        }
    }

    fn times(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Constant(a), Self::Constant(b)) => a.times(b).into(),
            (Self::Constant(0), _) | (_, Self::Constant(0)) => 0.into(),
            (Self::Constant(1), only) | (only, Self::Constant(1)) => only.clone(),
            _ => Self::Product(format!("{} * {}", self.as_factor(), other.as_primary())),
        }
    }

    fn divided_by(&self, other: &Self) -> Self {
        Self::Product(format!("{} / {}", self.as_factor(), other.as_primary()))
    }

    fn shifted_left(&self, bits: &Self) -> Self {
        if *bits == Self::Constant(0) { self.clone() } else { self.bitwise("<<", bits) }
    }

    fn shifted_right(&self, bits: &Self) -> Self {
        self.bitwise(">>", bits)
    }

    fn masked(&self, mask: u32) -> Self {
        self.bitwise("&", &mask.into())
    }

    fn lesser(&self, other: &Self) -> Self {
        Self::Primary(format!("min({self}, {other})"))
    }

    fn is_below(&self, other: &Self) -> String {
        format!("({self} < {other})")
    }

    fn is_at_most(&self, other: &Self) -> String {
        format!("({self} <= {other})")
    }

    fn choose(test: String, if_true: Self, if_false: Self) -> Self {
        Self::Primary(format!("select({if_false}, {if_true}, {test})"))
    }
}

/// Collects the statements of some address steps.
///
/// By default it writes no bounds checks, since a user's kernel has its own, which report a fault. It
/// loads from a list called `data`, so a user's kernel writes its own `Link` and `List` too.
#[derive(Default)]
pub(crate) struct WgslWriter {
    pub code: String,
    /// The statement to run if a step is out of bounds.
    on_failure: Option<&'static str>,
}

impl Machine for WgslWriter {
    type Word = WgslExpr;

    fn get(&self, register: Register) -> WgslExpr {
        WgslExpr::primary(match register {
            Register::At => "at",
            Register::First => "first",
            Register::Len => "len",
            Register::Step => "step",
        })
    }

    fn set(&mut self, register: Register, value: WgslExpr) {
        let variable = self.get(register);
        if variable != value {
            let _ = writeln!(self.code, "    {variable} = {value};");
        }
    }

    fn load(&mut self, address: WgslExpr) -> WgslExpr {
        WgslExpr::Primary(format!("data[{address}]"))
    }

    fn require(&mut self, test: String) {
        if let Some(statement) = self.on_failure {
            let _ = writeln!(self.code, "    if !{test} {{ {statement} }}");
        }
    }
}

/// The source, in usm's kernel language, with which its own kernels follow paths:
///
/// - `element(list, index)` and `narrow_element(list, index, shift, pitch)` enter an element;
/// - `follow(cursor, data, table, start, count)` takes the `count` steps that are
///   [encoded](AddressStep::encode) in `table` from word `start` on, through the box `data`.
///
/// If a step is out of bounds, `follow` gives a cursor whose `fits` is false, with the step's position
/// in `first` and the length that it met in `len`.
pub(crate) fn interpreter() -> String {
    let statements = |write: &dyn Fn(&mut WgslWriter)| {
        let on_failure = Some("return Cursor(0u, position, len, 0u, false);");
        let mut writer = WgslWriter { on_failure, ..WgslWriter::default() };
        write(&mut writer);
        writer.code
    };
    let [index, shift, pitch] = ["index", "shift", "pitch"].map(WgslExpr::primary);
    let packing = Packing { shift, pitch };
    let element = statements(&|writer| writer.enter_element(&index, None));
    let narrow_element = statements(&|writer| writer.enter_element(&index, Some(&packing)));

    let operands = std::array::from_fn(|n| WgslExpr::Primary(format!("operand{n}")));
    let mut loads = String::new();
    for (word, operand) in (1..).zip(&operands) {
        let _ = writeln!(loads, "    let {operand} = table[code + {word}u];");
    }
    let mut cases = String::new();
    for (opcode, step) in AddressStep::by_opcode(operands).iter().enumerate() {
        let body = statements(&|writer| step.apply(writer));
        let _ = writeln!(cases, "case {opcode}u {{\n{body}}}");
    }

    let begin = "var at = c.at; var first = c.first; var len = c.len; var step = c.step;";
    let end = "return Cursor(at, first, len, step, true);";
    let words = AddressStep::WORDS;
    format!(
        "struct Cursor {{ at: u32, first: u32, len: u32, step: u32, fits: bool }}
const STEP_WORDS = {words}u;
const NO_ADDRESS = {NO_ADDRESS}u;
fn element(c: Cursor, index: u32) -> Cursor {{ {begin}\n{element} {end} }}
fn narrow_element(c: Cursor, index: u32, shift: u32, pitch: u32) -> Cursor {{ {begin}\n{narrow_element} {end} }}
fn follow(c: Cursor, data: Vec<u32>, table: Vec<u32>, start: u32, count: u32) -> Cursor {{
    {begin}
    for (var position = 0u; position < count; position++) {{
        let code = start + STEP_WORDS * position;\n{loads}
        switch table[code] {{\n{cases} default {{}} }}
    }}
    {end}
}}\n"
    )
}
