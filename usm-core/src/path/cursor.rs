//! Address steps on the host.

use super::address::{AddressStep, Machine, Packing, Register};
use crate::schema::RowRange;
use crate::units::WordAddress;

/// The four registers, as numbers: one part of a row, or a list. See [`super::address`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cursor {
    pub at: WordAddress,
    pub first: u32,
    pub len: u32,
    pub step: u32,
}

/// Why a cursor did not reach the end of its steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// It needs a word that the host does not have.
    MissingWord,
    /// The step at this position does not fit a list of length `len`.
    OutOfBounds { position: usize, len: u32 },
}

impl Cursor {
    /// The list of these rows, in the table that the [`rows_step`](super::Place::rows_step) is for.
    pub fn rows(rows: RowRange, rows_step: AddressStep) -> Self {
        let loaded = Self { first: rows.first.0, len: rows.len, ..Self::default() };
        let mut machine = HostMachine::new(loaded, |_| None);
        rows_step.apply(&mut machine);
        machine.cursor
    }

    /// Element `index` of the list, with no check.
    #[inline]
    pub fn element(self, index: u32, packing: Option<Packing>) -> Self {
        let mut machine = HostMachine::new(self, |_| None);
        machine.enter_element(&index, packing.as_ref());
        machine.cursor
    }

    /// Whether `next` is a list that starts where this one ends, and so can be joined to it.
    pub fn is_continued_by(self, next: Self, is_narrow: bool) -> bool {
        let mut machine = HostMachine::new(self, |_| None);
        machine.advance(&self.len, is_narrow);
        Self { len: next.len, ..machine.cursor } == next
    }

    /// Takes `steps`. `word` gives the words of the box that the host has.
    #[inline]
    pub fn follow(
        self,
        steps: impl IntoIterator<Item = AddressStep>,
        word: impl Fn(WordAddress) -> Option<u32>,
    ) -> Result<Self, Stop> {
        let mut machine = HostMachine::new(self, word);
        for (position, step) in steps.into_iter().enumerate() {
            let len = machine.cursor.len;
            step.apply(&mut machine);
            if machine.lacks_word {
                return Err(Stop::MissingWord);
            }
            if !machine.is_in_bounds {
                return Err(Stop::OutOfBounds { position, len });
            }
        }
        Ok(machine.cursor)
    }
}

struct HostMachine<F> {
    cursor: Cursor,
    word: F,
    lacks_word: bool,
    is_in_bounds: bool,
}

impl<F: Fn(WordAddress) -> Option<u32>> HostMachine<F> {
    fn new(cursor: Cursor, word: F) -> Self {
        Self { cursor, word, lacks_word: false, is_in_bounds: true }
    }
}

impl<F: Fn(WordAddress) -> Option<u32>> Machine for HostMachine<F> {
    type Word = u32;

    #[inline]
    fn get(&self, register: Register) -> u32 {
        match register {
            Register::At => self.cursor.at.0,
            Register::First => self.cursor.first,
            Register::Len => self.cursor.len,
            Register::Step => self.cursor.step,
        }
    }

    #[inline]
    fn set(&mut self, register: Register, value: u32) {
        match register {
            Register::At => self.cursor.at = WordAddress(value),
            Register::First => self.cursor.first = value,
            Register::Len => self.cursor.len = value,
            Register::Step => self.cursor.step = value,
        }
    }

    #[inline]
    fn load(&mut self, address: u32) -> u32 {
        let word = (self.word)(WordAddress(address));
        self.lacks_word |= word.is_none();
        word.unwrap_or(0)
    }

    #[inline]
    fn require(&mut self, test: bool) {
        self.is_in_bounds &= test;
    }
}

#[cfg(test)]
mod tests {
    use super::{AddressStep, Cursor};
    use crate::path::{Bounds, Span, Step};

    /// The first index and the count that `span` selects of a list of `len` words.
    fn within(span: Span, len: u32) -> Option<(usize, usize)> {
        let list = Cursor { len, step: 1, ..Cursor::default() };
        let range = AddressStep::Range { bounds: Bounds::of(span), is_narrow: false };
        let selected = list.follow([range], |_| None).ok()?;
        let first = if selected.len > 0 { selected.at.index() } else { span.start };
        Some((first, selected.len as usize))
    }

    #[test]
    fn spans_agree_with_slices() {
        let list: Vec<usize> = (0..6).collect();
        for (start, end) in (0..8).flat_map(|start| (0..8).map(move |end| (start, end))) {
            for step in [isize::MIN, -4, -2, -1, 1, 2, 3, isize::MAX] {
                let expected = list.get(start..end).map(|slice| {
                    let mut slice = slice.to_vec();
                    if step < 0 {
                        slice.reverse();
                    }
                    (*slice.first().unwrap_or(&start), slice.chunks(step.unsigned_abs()).count())
                });
                assert_eq!(within(Span { start, end: Some(end), step }, 6), expected);
            }
        }
    }

    #[test]
    fn a_step_of_zero_is_refused() {
        let span = Span { start: 1, end: None, step: 0 };
        assert_eq!(within(span, 4), None);
        let problem = Step::Range(span).error_for(4);
        assert_eq!(problem, "the range 1..;0 has a step of 0, in a list of length 4");
    }

    #[test]
    #[cfg(target_pointer_width = "64")]
    fn bounds_and_steps_near_the_longest_list_are_exact() {
        let len = u32::MAX as usize;
        let span = |start, end, step| Span { start, end, step };
        assert_eq!(within(span(0, Some(len), 1), u32::MAX), Some((0, len)));
        assert_eq!(within(span(0, Some(len + 1), 1), u32::MAX), None);
        assert_eq!(within(span(len + 1, None, 1), u32::MAX), None);
        assert_eq!(within(span(0, None, 3 << 30), u32::MAX), Some((0, 2)));
        assert_eq!(within(span(0, None, -(1 << 40)), u32::MAX), Some((len - 1, 1)));
    }

    #[test]
    fn every_step_has_an_opcode_of_its_own() {
        for (opcode, step) in (0..).zip(AddressStep::by_opcode([1, 2, 3, 4, 5])) {
            assert_eq!(step.encode().next(), Some(opcode), "{step:?}");
        }
    }
}
