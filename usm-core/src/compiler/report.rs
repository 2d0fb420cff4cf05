//! A run's *report*: the words in which its threads leave a [fault](super::fault) and the lines that they print.
//!
//! ```text
//! | flags | code | index | length | thread x, y, z |     every run
//! | the values of a failed `assert` |                    as many words as the longest has
//! | lines printed: low, high | site, values | ..         room for 1,000 of the longest line
//! ```
//!
//! A report starts as zeros. The first thread to set [`REPORTED`] writes the fault, and a thread that prints
//! takes the next line by adding to the count.

use std::fmt;

use super::fault::{FaultCause, SITE_FACTOR};
use super::format::MAX_FORMAT_WORDS;
use super::program::Program;
use crate::Error;

/// The words that every report has.
pub(crate) const FAULT_WORDS: u32 = 7;
/// The word that says where in the source a fault was, and of what kind.
pub(crate) const CODE_WORD: usize = 1;
/// A run prints no more lines than this.
pub(crate) const MAX_LINES: u32 = 1000;
/// No report is longer.
pub(crate) const MAX_REPORT_WORDS: u32 =
    FAULT_WORDS + MAX_FORMAT_WORDS + 2 + MAX_LINES * (1 + MAX_FORMAT_WORDS);

/// Flag: the report holds a fault.
pub(crate) const REPORTED: u32 = 1;
/// Flag: some thread failed its [bounds pre-pass](super::prepass), and waits for the second dispatch.
pub(super) const DEFERRED: u32 = 2;

/// Where an operation is in the source.
pub(crate) struct FaultSite {
    pub file: String,
    pub line: u32,
    /// Its text, on one line.
    pub path: String,
}

impl fmt::Display for FaultSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, path } = self;
        write!(f, "line {line}{}{file}, in `{path}`", if file.is_empty() { "" } else { " of " })
    }
}

impl Program {
    /// The size of the part of a report that holds the fault. The count of lines follows it.
    pub(crate) fn fault_words(&self) -> u32 {
        FAULT_WORDS + self.analysis.assert_words
    }

    pub(crate) fn prints(&self) -> bool {
        self.analysis.line_words > 0
    }

    pub(crate) fn report_words(&self) -> u32 {
        self.fault_words()
            + if self.prints() { 2 + MAX_LINES * self.analysis.line_words } else { 0 }
    }

    /// How many lines the threads printed, and the text of those that the report had room for.
    pub(crate) fn printed(&self, report: &[u32]) -> (u64, impl Iterator<Item = String>) {
        let (count, lines) = match &report[self.fault_words() as usize..] {
            [low, high, lines @ ..] => (u64::from(*high) << 32 | u64::from(*low), lines),
            none => (0, none),
        };
        let lines = lines.chunks(self.analysis.line_words.max(1) as usize);
        let text =
            |line: &[u32]| Some(self.analysis.formats.get(&(line[0] as usize))?.fill(&line[1..]));
        (count, lines.take(count.min(MAX_LINES.into()) as usize).filter_map(text))
    }

    /// The error for the fault in a report.
    pub(crate) fn fault(&self, report: &[u32]) -> Error {
        let [_, code, index, length, thread @ ..]: [u32; FAULT_WORDS as usize] =
            std::array::from_fn(|word| report[word]);
        let kernel = self.name.clone();
        let site = code as usize / SITE_FACTOR;
        let cause = match FaultCause::of_code(code) {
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
            Some(FaultCause::Length) => {
                format!("the list has length {length}, and the array has length {index}")
            }
            Some(FaultCause::Assert) => match self.analysis.formats.get(&site) {
                Some(format) => {
                    format!("assertion failed: {}", format.fill(&report[FAULT_WORDS as usize..]))
                }
                None => "assertion failed".into(),
            },
            Some(FaultCause::LoopCap) | None => {
                return Error::device(format!(
                    "kernel `{kernel}` ran more than 65,535 loop iterations in one thread, where this driver \
                     ({}) ends loops without a word, so its results are wrong; use the lavapipe of Mesa 26 \
                     or later, such as conda-forge's `mesa-lavapipe`",
                    self.target.loop_capping_driver.as_deref().unwrap_or("unknown")
                ));
            }
        };
        let FaultSite { file, line, path } = self.site(site);
        Error::Fault { kernel, file, line, path, index, length, cause, thread }
    }

    /// Where operation `op` is in the source.
    pub(crate) fn site(&self, op: usize) -> FaultSite {
        let span = self.analysis.ops.get(op).map(|op| op.span).unwrap_or_default();
        let words: Vec<_> = span.of(&self.source.text).split_whitespace().collect();
        let line = self.source.line_at(span);
        FaultSite { file: line.file.into(), line: line.number, path: words.join(" ") }
    }
}
