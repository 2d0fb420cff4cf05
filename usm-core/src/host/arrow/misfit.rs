//! An error in one of the values that are being converted together.
//!
//! It starts with a position among those values. Each level that returns it turns that into a position among its
//! own, and adds its step to the path.

use super::form::VALUE;
use super::mapping::{Mapping, TableRows};
use crate::Error;
use crate::host::PartError;

pub(super) type Fitted<T = ()> = Result<T, Box<Misfit>>;

pub(super) enum Misfit {
    Value {
        /// None if it is the column's type that is wrong.
        position: Option<usize>,
        /// Innermost first.
        steps: Vec<MisfitStep>,
        problem: String,
    },
    Other(Error),
}

pub(super) enum MisfitStep {
    Field(&'static str),
    Element(Option<usize>),
}

impl Misfit {
    #[cold]
    pub fn at(position: usize, problem: impl Into<String>) -> Box<Self> {
        Box::new(Self::Value {
            position: Some(position),
            steps: Vec::new(),
            problem: problem.into(),
        })
    }

    #[cold]
    pub fn of_column(problem: impl Into<String>) -> Box<Self> {
        Box::new(Self::Value { position: None, steps: Vec::new(), problem: problem.into() })
    }

    #[cold]
    pub fn of_part(position: Option<usize>, error: PartError) -> Box<Self> {
        Box::new(match error {
            PartError::Data { problem, .. } => Self::Value { position, steps: Vec::new(), problem },
            PartError::Other(error) => Self::Other(error),
        })
    }

    pub fn in_field(mut self: Box<Self>, name: &'static str) -> Box<Self> {
        if let Self::Value { steps, .. } = &mut *self {
            steps.push(MisfitStep::Field(name));
        }
        self
    }

    /// For values that were some of the holder's, at the positions that `outer` gives.
    pub fn moved(mut self: Box<Self>, outer: impl FnOnce(usize) -> usize) -> Box<Self> {
        if let Self::Value { position, .. } = &mut *self {
            *position = position.map(outer);
        }
        self
    }

    /// For the elements of lists of these lengths, end to end.
    pub fn in_lists(mut self: Box<Self>, lens: impl IntoIterator<Item = usize>) -> Box<Self> {
        if let Self::Value { position, steps, .. } = &mut *self {
            let mut index = *position;
            *position = index.as_mut().and_then(|index| {
                lens.into_iter()
                    .position(|len| index.checked_sub(len).map(|rest| *index = rest).is_none())
            });
            steps.push(MisfitStep::Element(index));
        }
        self
    }

    /// The finished error, for the rows of a file from `first_row` on.
    pub fn finish(self, mapping: &Mapping, first_row: u64) -> Error {
        let (mut position, mut steps, problem) = match self {
            Self::Value { position, steps, problem } => (position, steps, problem),
            Self::Other(error) => return error,
        };
        if mapping.rows == TableRows::WholeList {
            position = steps.pop().and_then(|step| match step {
                MisfitStep::Element(index) => index,
                MisfitStep::Field(_) => None,
            });
        }
        let row = position.map(|position| first_row + position as u64);
        let column = match steps.last() {
            _ if !mapping.has_fields() => Some(VALUE),
            Some(MisfitStep::Field(name)) => Some(*name),
            _ => None,
        };
        let place = [column.map(|it| format!("column `{it}`")), row.map(|it| format!("row {it}"))];
        let place = place.into_iter().flatten().collect::<Vec<_>>().join(", ");

        if mapping.rows != TableRows::One {
            steps.push(MisfitStep::Element(row.map(|row| row as usize)));
        }
        let path: String = steps.iter().rev().map(MisfitStep::text).collect();
        let problem = if place.is_empty() { problem } else { format!("{problem} ({place})") };
        Error::Data { path: format!("{}{path}", mapping.ty), problem }
    }
}

impl MisfitStep {
    fn text(&self) -> String {
        match self {
            Self::Field(name) => format!(".{name}"),
            Self::Element(Some(index)) => format!("[{index}]"),
            Self::Element(None) => "[..]".into(),
        }
    }
}

impl From<Error> for Box<Misfit> {
    #[cold]
    fn from(error: Error) -> Self {
        Box::new(Misfit::Other(error))
    }
}

impl From<Box<PartError>> for Box<Misfit> {
    #[cold]
    fn from(error: Box<PartError>) -> Self {
        Misfit::of_part(None, *error)
    }
}
