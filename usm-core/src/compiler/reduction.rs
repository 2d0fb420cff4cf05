//! How the results of a kernel's function are combined, both in the kernel and in usm's own that follow it.
//!
//! Each workgroup combines the results of its threads, row by row, and stores a *partial result* for each
//! row that it has a part of. A plain `reduce` is one row. Rows and workgroups both only rise along the
//! elements, so their sum gives each partial result a *slot* of its own, and a row has adjacent slots:
//!
//! ```text
//! rows of the elements     0 0 0 2 | 2 2 2 2 | 2 3         with workgroups of 4
//! slots                    0     2 | 3       | 4 5
//! ```
//!
//! Numbers are handled as bits, so that none is flushed to zero, and no test for NaN is folded away.

use crate::path::Reduce;
use crate::schema::{NumberType, Scalar};

#[derive(Clone, Copy)]
pub(crate) struct Reduction {
    pub reduce: Reduce,
    /// A scalar or a vector, of 32 or 64 bits.
    pub number: NumberType,
}

impl Reduction {
    /// The words of one component.
    pub fn scalar_words(self) -> u32 {
        self.number.scalar.bytes() / 4
    }

    /// The words of one result.
    pub fn words(self) -> u32 {
        self.number.rows * self.scalar_words()
    }

    /// One component of the result for no numbers.
    pub fn identity(self) -> u64 {
        let scalar = self.number.scalar;
        let sign = 1u64 << (8 * scalar.bytes() - 1);
        let greatest = match scalar {
            Scalar::F32 => f32::INFINITY.to_bits().into(),
            Scalar::F64 => f64::INFINITY.to_bits(),
            _ if scalar.is_signed() => sign - 1,
            _ => sign | (sign - 1),
        };
        match self.reduce {
            Reduce::Sum => 0,
            Reduce::Min => greatest,
            Reduce::Max if scalar.is_float() => greatest | sign,
            Reduce::Max if scalar.is_signed() => sign,
            Reduce::Max => 0,
        }
    }

    /// Declares `Bits`, the words of one component, and `combine(a: Bits, b: Bits) -> Bits`. Each name
    /// starts with `prefix`.
    pub fn wgsl(self, prefix: &str) -> String {
        let is_wide = self.scalar_words() == 2;
        let body = match (self.reduce, self.number.scalar) {
            (Reduce::Sum, Scalar::F32) => {
                "return bitcast<u32>(bitcast<f32>(a) + bitcast<f32>(b));".into()
            }
            (Reduce::Sum, Scalar::F64) => Self::ADD_F64.into(),
            (Reduce::Sum, _) if is_wide => Self::ADD_64_BITS.into(),
            (Reduce::Sum, _) => "return a + b;".into(),
            _ => format!(
                "let x = {prefix}rank(a); let y = {prefix}rank(b);
    return select(a, b, (y.y < x.y) | ((y.y == x.y) & (y.x < x.x)));"
            ),
        };
        format!(
            "alias {prefix}Bits = {};
fn {prefix}rank(number: {prefix}Bits) -> vec2<u32> {{ {} }}
fn {prefix}combine(a: {prefix}Bits, b: {prefix}Bits) -> {prefix}Bits {{\n    {body}\n}}\n",
            if is_wide { "vec2<u32>" } else { "u32" },
            self.rank(),
        )
    }

    /// The body of a function that gives 64 bits which are least for the number that wins, and greatest for NaN.
    fn rank(self) -> String {
        let scalar = self.number.scalar;
        let bits = if self.scalar_words() == 2 { "number" } else { "vec2(0u, number)" };
        let turned = if self.reduce == Reduce::Max { "~" } else { "" };
        let sign = if scalar.is_signed() || scalar.is_float() { 1u32 << 31 } else { 0 };
        let ordered = format!("(bits ^ vec2(0u, {sign}u))");
        let infinity: u32 = match scalar {
            Scalar::F32 => 0x7f80_0000,
            Scalar::F64 => 0x7ff0_0000,
            _ => return format!("let bits = {bits}; return {turned}{ordered};"),
        };
        format!(
            "let bits = {bits};
    let size = (bits.y & 0x7fffffffu) | u32(bits.x != 0u);
    return select({turned}select({ordered}, ~bits, bits.y >= {sign}u), vec2(0xffffffffu), size > {infinity}u);"
        )
    }

    /// The bodies of functions that add `a` and `b`, of two words each.
    pub const ADD_64_BITS: &str = "return a + b + vec2(0u, u32(a.x + b.x < a.x));";
    pub const ADD_F64: &str = "let x = bitcast<f64>(u64(a.x) | (u64(a.y) << 32u));
    let sum = bitcast<u64>(x + bitcast<f64>(u64(b.x) | (u64(b.y) << 32u)));
    return vec2(u32(sum), u32(sum >> 32u));";
}
