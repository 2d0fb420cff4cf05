//! An error in a part of a value, which names the path to that part.
//!
//! Keeping the current path during a walk would slow every walk that succeeds. So the error starts
//! with no path, and each level adds its own step as the error is returned through it:
//!
//! ```text
//! "not a valid `char`"   ->   [3]   ->   .names[3]   ->   Graph.names[3]
//! ```

use crate::Error;
use crate::schema::{PartLayout, RecordKind, Segment, TypeKind};

/// The result of a pass over a part of a value. The error is boxed so that the result fits a
/// register.
pub type PartResult<T = ()> = Result<T, Box<PartError>>;

/// The problem of a converted field that cannot be rebuilt.
pub(super) const ONLY_GOES_UP: &str = "its `Convert` has no `from_device`, so it only goes up to the device, and \
                                       cannot be downloaded or written back; implement `from_device`, or read it \
                                       through a view";

/// How many steps of a path a message shows.
const MAX_STEPS: usize = 24;

#[derive(Debug)]
pub enum PartError {
    /// Something is wrong with a part of the value. The steps to it come innermost first.
    Data { problem: String, steps: Vec<String> },
    /// An error that has no path, such as a lost device.
    Other(Error),
}

impl PartError {
    #[cold]
    pub(crate) fn new(problem: impl Into<String>) -> Box<Self> {
        Box::new(Self::Data { problem: problem.into(), steps: Vec::new() })
    }

    /// The write found something other than what the count did.
    #[cold]
    pub(crate) fn changed() -> Box<Self> {
        Self::new("the value changed while it was being sent")
    }

    #[cold]
    pub(crate) fn unbuildable(what: &str) -> Box<Self> {
        Self::new(format!(
            "it is {what}, which a download cannot build; \
             use `download_into` on a value of the same shape"
        ))
    }

    #[cold]
    pub(crate) fn in_element(self: Box<Self>, index: usize) -> Box<Self> {
        self.add_step(|| format!("[{index}]"))
    }

    /// Adds a field or variant to the path. The value of an `Option` has no name there.
    #[cold]
    pub(crate) fn in_field(self: Box<Self>, record: &PartLayout, field: usize) -> Box<Self> {
        match record.ty.kind() {
            TypeKind::Record(record) if record.kind != RecordKind::Option => {
                self.add_step(|| record.fields[field].label())
            }
            _ => self,
        }
    }

    fn add_step(mut self: Box<Self>, step: impl FnOnce() -> String) -> Box<Self> {
        if let Self::Data { steps, .. } = &mut *self {
            match steps.len() {
                ..MAX_STEPS => steps.push(step()),
                MAX_STEPS => steps.push("…".into()),
                _ => {}
            }
        }
        self
    }

    /// The finished error, for a path that starts at row `index` of some list or link in `segment`.
    #[cold]
    pub(crate) fn at_row(self: Box<Self>, segment: &Segment, index: usize) -> Error {
        let error = if segment.is_list() { self.in_element(index) } else { self };
        error.at(&segment.label)
    }

    /// The finished error, for a path that starts at `root`.
    pub(crate) fn at(self, root: &str) -> Error {
        match self {
            Self::Other(error) => error,
            Self::Data { problem, steps } => {
                let steps: String = steps.into_iter().rev().collect();
                // The label of a list's segment ends in `[..]`, which an index makes exact.
                let exact = root.strip_suffix("[..]").filter(|_| steps.starts_with('['));
                let path = format!("{}{steps}", exact.unwrap_or(root));
                Error::Data { path, problem }
            }
        }
    }
}

impl From<Error> for Box<PartError> {
    #[cold]
    fn from(error: Error) -> Self {
        Box::new(PartError::Other(error))
    }
}
