//! The steps of a path.

use std::fmt::{self, Display};

use smallvec::SmallVec;

/// One step of a path.
///
/// As `at![]` writes it, a field has its Rust name, and an index and a range their numbers. The
/// parameters let later stages carry other things: a field's position, or an index as WGSL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step<F = &'static str, I = usize, R = Span> {
    /// A field, a variant of an enum, or the value of an `Option`.
    Field(F),
    /// One element of a list.
    Index(I),
    /// Evenly spaced elements of a list.
    Range(R),
}

pub(crate) type Steps = SmallVec<[Step; 4]>;

/// A step as a kernel is compiled for it: a field's position, and no index or range, since those
/// arrive at run time.
pub(crate) type StepKind = Step<usize, (), ()>;

impl<I, R> Step<usize, I, R> {
    pub(crate) fn kind(&self) -> StepKind {
        match *self {
            Self::Field(position) => Step::Field(position),
            Self::Index(_) => Step::Index(()),
            Self::Range(_) => Step::Range(()),
        }
    }
}

impl Step {
    /// Why the step does not fit a list of length `len`, given that it does not.
    pub(crate) fn error_for(self, len: u32) -> String {
        let problem = match self {
            Self::Field(name) => format!("there is no field `{name}` in"),
            Self::Index(index) => format!("index {index} is out of bounds for"),
            Self::Range(span) if span.step == 0 => format!("the range {span} has a step of 0, in"),
            Self::Range(span) if span.min_len() > len as usize => {
                format!("the range {span} is out of bounds for")
            }
            Self::Range(span) => format!("the range {span} ends before it starts, in"),
        };
        format!("{problem} a list of length {len}")
    }
}

/// `start..end;step`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    /// The lowest index.
    pub start: usize,
    /// The index past the highest, or `None` for the list's length.
    pub end: Option<usize>,
    /// The distance between elements. A negative one walks from the end.
    pub step: isize,
}

impl Span {
    /// `..`, which fits every list.
    pub(crate) const ALL: Self = Self { start: 0, end: None, step: 1 };

    /// The length of the shortest list that has both of its bounds.
    pub(super) fn min_len(self) -> usize {
        self.start.max(self.end.unwrap_or(0))
    }
}

impl Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.start, self.end) {
            (0, None) => f.write_str("..")?,
            (start, None) => write!(f, "{start}..")?,
            (start, Some(end)) => write!(f, "{start}..{end}")?,
        }
        if self.step == 1 { Ok(()) } else { write!(f, ";{}", self.step) }
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(name) => write!(f, ".{name}"),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Range(span) => write!(f, "[{span}]"),
        }
    }
}
