//! How the results of a kernel's function are combined, both in the kernel and in usm's own that follow it.
//!
//! A *team* of neighbouring threads shares some elements of one row, and leaves their *partial result* in a *slot*.
//! A short row has one small team. A long one is cut into *segments*, each of which has a larger team:
//!
//! ```text
//! row          0     1              2
//! elements     a b   c d e f | g    h       with short rows of up to 2, and segments of 4
//! slot         0     3       | 4    2
//! ```
//!
//! A plain `reduce` has only segments. Ragged rows come with a table: the length of each row; the segments before
//! each, and in all; and the row of each segment.
//!
//! Numbers are handled as bits, so that none is flushed to zero, and no test for NaN is folded away.

use crate::path::Reduce;
use crate::schema::{NumberType, Scalar};

/// How elements are shared out. The threads of a team are its *lanes*, and their number is a power of two.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tiling<T = u32> {
    pub rows: T,
    pub elements: T,
    pub segments: T,
    pub short_lanes: T,
    /// The most elements in a short row.
    pub short_len: T,
    pub long_lanes: T,
    /// The most in a segment.
    pub long_len: T,
}

impl Tiling<usize> {
    /// The position of each field in [`words`](Tiling::words).
    pub const WORDS: Self = Self {
        rows: 0,
        elements: 1,
        segments: 2,
        short_lanes: 3,
        short_len: 4,
        long_lanes: 5,
        long_len: 6,
    };

    pub fn map<T>(self, mut f: impl FnMut(usize) -> T) -> Tiling<T> {
        let [rows, elements, segments, short_lanes, short_len, long_lanes, long_len] =
            self.words().map(&mut f);
        Tiling { rows, elements, segments, short_lanes, short_len, long_lanes, long_len }
    }
}

impl<T> Tiling<T> {
    pub fn words(self) -> [T; 7] {
        let Self { rows, elements, segments, short_lanes, short_len, long_lanes, long_len } = self;
        [rows, elements, segments, short_lanes, short_len, long_lanes, long_len]
    }
}

impl Tiling {
    /// The threads of the run. The segments come first, in whole workgroups of this `size`.
    pub fn threads(self, size: u32) -> u64 {
        let threads = |teams: u32, lanes: u32| u64::from(teams) * u64::from(lanes);
        threads(self.segments, self.long_lanes).next_multiple_of(size.into())
            + threads(self.rows, self.short_lanes)
    }
}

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
    fn identity(self) -> u64 {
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

    /// What `combine` leaves every number unchanged by. For floats that is -0 or NaN, and not the identity.
    fn neutral(self) -> u64 {
        let scalar = self.number.scalar;
        let sign = 1u64 << (8 * scalar.bytes() - 1);
        match self.reduce {
            _ if !scalar.is_float() => self.identity(),
            Reduce::Sum => sign,
            Reduce::Min | Reduce::Max => sign - 1,
        }
    }

    /// Declares `Bits`, the words of one component; `combine(a: Bits, b: Bits) -> Bits`; and `IDENTITY` and
    /// `NEUTRAL`. Each name starts with `prefix`.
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
        let [identity, neutral] = [self.identity(), self.neutral()].map(|bits| match is_wide {
            true => format!("vec2({}u, {}u)", bits as u32, bits >> 32),
            false => format!("{bits}u"),
        });
        format!(
            "alias {prefix}Bits = {};
const {prefix}IDENTITY = {identity};
const {prefix}NEUTRAL = {neutral};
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
