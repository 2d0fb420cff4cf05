//! How a failed check in a running kernel becomes an [`Error::Fault`].
//!
//! A GPU thread cannot panic. When a check fails, the thread reads zero, stores nothing and goes on,
//! and when it ends it writes its fault into four words of a buffer. To keep that small, the place in
//! the source is given as a *site*: the index of the operation, whose span the [`Program`] knows.

use super::diagnostic::SourceLine;
use super::program::Program;
use crate::Error;

/// The report of one run: its flags, `site * 8 + cause`, an index, and a length.
pub(crate) type FaultWords = [u32; 4];

/// Flag: the other three words hold a fault.
pub(crate) const REPORTED: u32 = 1;
/// Flag: some thread failed its [bounds pre-pass](super::prepass), and waits for the second dispatch.
pub(super) const DEFERRED: u32 = 2;

/// The factor of the site in the second word. It must exceed every [`FaultCause`].
const SITE_FACTOR: usize = 8;

/// Where an operation is in the source.
pub(crate) struct FaultSite {
    pub line: u32,
    /// Its text, on one line.
    pub path: String,
}

#[derive(Clone, Copy)]
pub(super) enum FaultCause {
    /// An index was out of range.
    Index,
    /// The `value` of a `None` was used.
    Absent,
    /// The payload of another variant than the enum's was used.
    Variant,
    /// A handle variable was used before it was assigned.
    Unset,
    /// A `slice` left its list, or had a step of 0.
    Slice,
    /// A `usize` or an `isize` did not fit in 32 bits.
    Overflow,
    /// The driver ended a loop early.
    LoopCap,
}

impl FaultCause {
    const ALL: [Self; 7] = [
        Self::Index,
        Self::Absent,
        Self::Variant,
        Self::Unset,
        Self::Slice,
        Self::Overflow,
        Self::LoopCap,
    ];

    /// The WGSL for the second of the [`FaultWords`], in a function that has a parameter `site`.
    pub fn code(self) -> String {
        format!("site * {SITE_FACTOR}u + {}u", self as u32)
    }
}

impl Program {
    /// The error for a fault that a run of this program reported.
    pub(crate) fn fault(&self, [_, code, index, length]: FaultWords) -> Error {
        let kernel = self.name.clone();
        let cause = match FaultCause::ALL.get(code as usize % SITE_FACTOR) {
            Some(FaultCause::Index) if index.cast_signed() < 0 => {
                format!(
                    "index {index} (or index {}, if it is an `i32`) is out of range for length {length}",
                    index.cast_signed()
                )
            }
            Some(FaultCause::Index) => format!("index {index} is out of range for length {length}"),
            Some(FaultCause::Absent) => "the `Option` is `None`".into(),
            Some(FaultCause::Variant) => {
                format!("the enum holds another variant, with tag {index}")
            }
            Some(FaultCause::Unset) => "the handle was never set".into(),
            Some(FaultCause::Slice) => format!(
                "the slice from index {index} has a step of 0, or leaves its list of length {length}"
            ),
            Some(FaultCause::Overflow) => "the number does not fit in 32 bits".into(),
            Some(FaultCause::LoopCap) | None => {
                return Error::device(format!(
                    "kernel `{kernel}` ran more than 65,535 loop iterations in one thread, where this driver \
                     ({}) ends loops without a word, so its results are wrong; use the lavapipe of Mesa 26 \
                     or later, such as conda-forge's `mesa-lavapipe`",
                    self.target.loop_capping_driver.as_deref().unwrap_or("unknown")
                ));
            }
        };
        let FaultSite { line, path } = self.site(code as usize / SITE_FACTOR);
        Error::Fault { kernel, line, path, index, length, cause }
    }

    /// Where operation `op` is in the source.
    pub(crate) fn site(&self, op: usize) -> FaultSite {
        let span = self.analysis.ops.get(op).map(|op| op.span).unwrap_or_default();
        let words: Vec<_> = span.of(&self.source).split_whitespace().collect();
        FaultSite { line: SourceLine::at(&self.source, span).number, path: words.join(" ") }
    }
}
