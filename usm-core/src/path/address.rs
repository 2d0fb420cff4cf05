//! The address steps that a path becomes, and what each computes.
//!
//! A path is followed on four registers, which together stand for one part of a row or for a list:
//!
//! | Register | For a part | For a list | For a list of narrow numbers, which share words |
//! |---|---|---|---|
//! | `at` | its word's address | the address of element 0 | the address that `first` counts from |
//! | `first` | its byte in that word | the same, for each element | the position of element 0, in elements |
//! | `len` | | the length | the length |
//! | `step` | | the words from one element to the next | the same, in elements |
//!
//! ```text
//! rows[2][1..;2] in a Vec<Vec<f32>>        at          len   step
//! List, Rows    the outer list             2           3     2
//! Index(2)      one list's header          6
//! List, Rows    the inner list             8 + start   5     1
//! Range         every second element       9 + start   2     2
//! ```
//!
//! [`AddressStep::apply`] is the only definition of that arithmetic. It is generic over a [`Machine`],
//! so the same lines compute numbers on the host and write WGSL for the device. All of it wraps, which is
//! how a list runs backwards.

use super::step::Span;

/// A `u32`, or an expression for one.
pub(crate) trait Word: Clone + From<u32> {
    /// A `bool`, or an expression for one.
    type Test;

    fn plus(&self, other: &Self) -> Self;
    fn minus(&self, other: &Self) -> Self;
    fn times(&self, other: &Self) -> Self;
    /// Dividing by 0 gives any value.
    fn divided_by(&self, other: &Self) -> Self;
    fn shifted_left(&self, bits: &Self) -> Self;
    fn shifted_right(&self, bits: &Self) -> Self;
    fn masked(&self, mask: u32) -> Self;
    fn lesser(&self, other: &Self) -> Self;
    fn is_below(&self, other: &Self) -> Self::Test;
    fn is_at_most(&self, other: &Self) -> Self::Test;
    fn choose(test: Self::Test, if_true: Self, if_false: Self) -> Self;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Register {
    At,
    First,
    Len,
    Step,
}

/// What address steps run on: the four registers, and the words of a box.
pub(crate) trait Machine {
    type Word: Word;

    fn get(&self, register: Register) -> Self::Word;
    fn set(&mut self, register: Register, value: Self::Word);
    fn load(&mut self, address: Self::Word) -> Self::Word;
    /// The path is out of bounds unless `test` holds.
    fn require(&mut self, test: <Self::Word as Word>::Test);

    /// Drops the first `elements` of the list, and leaves `len` as it is.
    #[inline]
    fn advance(&mut self, elements: &Self::Word, is_narrow: bool) {
        let position = if is_narrow { Register::First } else { Register::At };
        let distance = elements.times(&self.get(Register::Step));
        self.set(position, self.get(position).plus(&distance));
    }

    /// Goes from the list to one of its elements, with no check.
    #[inline]
    fn enter_element(&mut self, index: &Self::Word, packing: Option<&Packing<Self::Word>>) {
        self.advance(index, packing.is_some());
        let Some(Packing { shift, pitch }) = packing else { return };
        let element = self.get(Register::First);
        let words = element.shifted_right(shift).times(pitch);
        self.set(Register::At, self.get(Register::At).plus(&words));
        let log_bytes = Self::Word::from(2).minus(shift);
        self.set(Register::First, element.shifted_left(&log_bytes).masked(3));
    }

    /// Narrows the list to `count` elements, from index `start` in steps of `by`, with no check.
    #[inline]
    fn slice(&mut self, start: &Self::Word, count: Self::Word, by: &Self::Word, is_narrow: bool) {
        self.advance(start, is_narrow);
        self.set(Register::Step, self.get(Register::Step).times(by));
        // Last, because `start` may be an expression that reads the old length.
        self.set(Register::Len, count);
    }
}

/// How the elements of a narrow list share words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Packing<W = u32> {
    /// A word holds `1 << shift` of them.
    pub shift: W,
    /// The distance from one of those words to the next. It is 1 unless an array lies across columns.
    pub pitch: W,
}

/// A [`Span`] as 32-bit operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bounds<W = u32> {
    start: W,
    /// The list's length takes its place, if that is less.
    end: W,
    /// A shorter list is out of bounds.
    min_len: W,
    /// The step without its sign, or 0 for a range that fits no list.
    distance: W,
    /// 1, or -1 as a `u32`.
    direction: W,
}

impl<W> Bounds<W> {
    pub fn from_operands([start, end, min_len, distance, direction]: [W; OPERANDS]) -> Self {
        Self { start, end, min_len, distance, direction }
    }

    pub fn operands(self) -> [W; OPERANDS] {
        [self.start, self.end, self.min_len, self.distance, self.direction]
    }
}

impl Bounds {
    pub const WORDS: usize = OPERANDS;

    pub fn of(span: Span) -> Self {
        let end = span.end.unwrap_or(usize::MAX);
        let can_fit = span.start <= end && u32::try_from(span.min_len()).is_ok();
        Self {
            start: saturate(span.start),
            end: saturate(end),
            min_len: saturate(span.min_len()),
            distance: if can_fit { saturate(span.step.unsigned_abs()) } else { 0 },
            direction: if span.step < 0 { u32::MAX } else { 1 },
        }
    }

    pub fn fits_every_list(self) -> bool {
        self.min_len == 0 && self.distance > 0
    }
}

/// No list has an element at `u32::MAX`, so an index that saturates stays out of bounds.
pub(super) fn saturate(number: usize) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

/// Stands for an element that is not there. No word has this address.
pub(crate) const NO_ADDRESS: u32 = u32::MAX;

/// The most operands that a step has.
const OPERANDS: usize = 5;

/// One step of address arithmetic, with operands of type `W`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AddressStep<W = u32> {
    /// From a record to a field, which lies `distance` words on, at `byte` of its word.
    Field { distance: W, byte: W },
    /// Loads a link, as a list of one row. `Rows` or `NarrowRows` comes next.
    Link,
    /// Loads a list's first row and its length, which lie `pitch` words apart. The same comes next.
    List { pitch: W },
    /// From the row that was loaded to its address, in a table at `base` whose rows are `stride` apart.
    Rows { base: W, stride: W },
    /// The same for a table of narrow numbers.
    NarrowRows { base: W },
    /// From an array to the list of its elements.
    Array { len: W, stride: W },
    /// From a list to some of its elements.
    Range { bounds: Bounds<W>, is_narrow: bool },
    /// From a list to one element.
    Index { index: W, packing: Option<Packing<W>> },
}

impl<W: Word> AddressStep<W> {
    #[inline]
    pub fn apply(&self, machine: &mut impl Machine<Word = W>) {
        use Register::{At, First, Len, Step};
        match self {
            Self::Field { distance, byte } => {
                machine.set(At, machine.get(At).plus(distance));
                machine.set(First, byte.clone());
            }
            Self::Link => {
                let row = machine.load(machine.get(At));
                machine.set(First, row);
                machine.set(Len, 1.into());
            }
            Self::List { pitch } => {
                let row = machine.load(machine.get(At));
                machine.set(First, row);
                let len = machine.load(machine.get(At).plus(pitch));
                machine.set(Len, len);
            }
            Self::Rows { base, stride } => {
                machine.set(At, base.plus(&machine.get(First).times(stride)));
                machine.set(First, 0.into());
                machine.set(Step, stride.clone());
            }
            Self::NarrowRows { base } => {
                machine.set(At, base.clone());
                machine.set(Step, 1.into());
            }
            Self::Array { len, stride } => {
                machine.set(First, 0.into());
                machine.set(Len, len.clone());
                machine.set(Step, stride.clone());
            }
            Self::Range { bounds, is_narrow } => bounds.apply(machine, *is_narrow),
            Self::Index { index, packing } => {
                machine.require(index.is_below(&machine.get(Len)));
                machine.enter_element(index, packing.as_ref());
            }
        }
    }

    /// Every kind of step, made of these operands. A step's position here is its opcode.
    pub(super) fn by_opcode(operands: [W; OPERANDS]) -> [Self; 10] {
        let bounds = Bounds::from_operands(operands.clone());
        let [a, b, c, ..] = operands;
        [
            Self::Field { distance: a.clone(), byte: b.clone() },
            Self::Link,
            Self::List { pitch: a.clone() },
            Self::Rows { base: a.clone(), stride: b.clone() },
            Self::NarrowRows { base: a.clone() },
            Self::Array { len: a.clone(), stride: b.clone() },
            Self::Range { bounds: bounds.clone(), is_narrow: false },
            Self::Range { bounds, is_narrow: true },
            Self::Index { index: a.clone(), packing: None },
            Self::Index { index: a, packing: Some(Packing { shift: b, pitch: c }) },
        ]
    }
}

impl<W: Word> Bounds<W> {
    #[inline]
    fn apply(&self, machine: &mut impl Machine<Word = W>, is_narrow: bool) {
        let Self { start, end, min_len, distance, direction } = self;
        let len = machine.get(Register::Len);
        machine.require(W::from(0).is_below(distance));
        machine.require(min_len.is_at_most(&len));

        let one = W::from(1);
        let end = end.lesser(&len);
        let last = end.minus(&one);
        let count = last.minus(start).divided_by(distance).plus(&one);
        let count = W::choose(start.is_below(&end), count, 0.into());
        let first = W::choose(direction.is_at_most(&one), start.clone(), last);
        machine.slice(&first, count, &distance.times(direction), is_narrow);
    }
}

impl AddressStep {
    /// The words of an encoded step.
    pub const WORDS: usize = 1 + OPERANDS;

    /// The opcode and the operands, for the [`interpreter`](super::interpreter).
    pub fn encode(self) -> impl Iterator<Item = u32> {
        let operands = match self {
            Self::Link => [0; OPERANDS],
            Self::List { pitch: a }
            | Self::NarrowRows { base: a }
            | Self::Index { index: a, packing: None } => [a, 0, 0, 0, 0],
            Self::Field { distance: a, byte: b }
            | Self::Rows { base: a, stride: b }
            | Self::Array { len: a, stride: b } => [a, b, 0, 0, 0],
            Self::Index { index, packing: Some(Packing { shift, pitch }) } => {
                [index, shift, pitch, 0, 0]
            }
            Self::Range { bounds, .. } => bounds.operands(),
        };
        // The opcode is the one that decodes to this very step, so the two cannot disagree.
        let opcode = Self::by_opcode(operands).iter().position(|decoded| *decoded == self);
        let opcode = opcode.expect("`by_opcode` lists every kind of step");
        std::iter::once(opcode as u32).chain(operands)
    }

    /// Whether it reads a word of the box.
    pub fn loads(self) -> bool {
        matches!(self, Self::Link | Self::List { .. })
    }
}

impl Word for u32 {
    type Test = bool;

    #[inline]
    fn plus(&self, other: &Self) -> Self {
        self.wrapping_add(*other)
    }

    #[inline]
    fn minus(&self, other: &Self) -> Self {
        self.wrapping_sub(*other)
    }

    #[inline]
    fn times(&self, other: &Self) -> Self {
        self.wrapping_mul(*other)
    }

    #[inline]
    fn divided_by(&self, other: &Self) -> Self {
        self.checked_div(*other).unwrap_or(0)
    }

    #[inline]
    fn shifted_left(&self, bits: &Self) -> Self {
        self.wrapping_shl(*bits)
    }

    #[inline]
    fn shifted_right(&self, bits: &Self) -> Self {
        self.wrapping_shr(*bits)
    }

    #[inline]
    fn masked(&self, mask: u32) -> Self {
        self & mask
    }

    #[inline]
    fn lesser(&self, other: &Self) -> Self {
        *self.min(other)
    }

    #[inline]
    fn is_below(&self, other: &Self) -> bool {
        self < other
    }

    #[inline]
    fn is_at_most(&self, other: &Self) -> bool {
        self <= other
    }

    #[inline]
    fn choose(test: bool, if_true: Self, if_false: Self) -> Self {
        if test { if_true } else { if_false }
    }
}
