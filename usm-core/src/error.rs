//! The one error type, and the messages about a source that it can hold.

use std::fmt;

/// The result of every fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Its text names the cause and, where there is one, the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no adapter to run on.
    #[error(
        "no usable GPU adapter: {reason}. Install your GPU's Vulkan, Metal or DirectX 12 driver, \
         or the software adapter lavapipe: `apt-get install mesa-vulkan-drivers` on Debian and \
         Ubuntu, or conda-forge's `mesa-lavapipe` and `libvulkan-loader`"
    )]
    #[non_exhaustive]
    NoAdapter {
        /// What the search found.
        reason: String,
    },
    /// The device is lost, or it or its driver could not do the work.
    #[error("{message}")]
    #[non_exhaustive]
    Device {
        /// The cause.
        message: String,
    },
    /// The device has too little free memory. The `Gpu` and its boxes still work.
    #[error("out of device memory while {action}; drop some boxes, or call `Gpu::trim`")]
    #[non_exhaustive]
    OutOfMemory {
        /// What needed the memory.
        action: String,
    },
    /// Something is past a limit of usm or of the device. Nothing was allocated for it.
    #[error("{what}: {needed} {unit} are needed, and the limit is {limit}; {remedy}")]
    #[non_exhaustive]
    TooLarge {
        /// What is too large.
        what: String,
        /// How much it needs.
        needed: u64,
        /// How much is allowed.
        limit: u64,
        /// What `needed` and `limit` count.
        unit: &'static str,
        /// What to do about it.
        remedy: &'static str,
    },
    /// A kernel's source does not compile.
    #[error("{report}")]
    #[non_exhaustive]
    Compile {
        /// The line of the first error, from 1.
        line: u32,
        /// Its column, in characters from 1.
        column: u32,
        /// Every error, each with its line of source.
        report: String,
        /// The same errors, one by one.
        diagnostics: Vec<Diagnostic>,
    },
    /// A kernel reached for data that is not there, and read zero or stored nothing; or an `assert` failed.
    #[error(
        "kernel `{kernel}` faulted at line {line}, in `{path}`: {cause} ({file}{}thread {thread:?})",
        if file.is_empty() { "" } else { ", " }
    )]
    #[non_exhaustive]
    Fault {
        /// The kernel's function.
        kernel: String,
        /// The file that the line is in. It is empty for a source that was given as plain text.
        file: String,
        /// The line of source, from 1.
        line: u32,
        /// The path as the source spells it.
        path: String,
        /// The index, where one was out of range.
        index: u32,
        /// The length of the list that it missed.
        length: u32,
        /// The fault in words.
        cause: String,
        /// The thread's index, padded with zeros; for `dispatch`, its `global_invocation_id`.
        thread: [u32; 3],
    },
    /// A view's path does not fit the value, or two shapes differ. Nothing was changed.
    #[error("`{path}`: {problem}")]
    #[non_exhaustive]
    Path {
        /// The path, from the type of the box.
        path: String,
        /// How it fails to fit.
        problem: String,
    },
    /// Part of a value cannot be uploaded, downloaded, saved or loaded.
    #[error("`{path}`: {problem}")]
    #[non_exhaustive]
    Data {
        /// The part, from the type of the value.
        path: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The reader or the writer of a file has failed.
    #[error("{message}")]
    #[non_exhaustive]
    Io {
        /// The kind of its error.
        kind: std::io::ErrorKind,
        /// What it said.
        message: String,
    },
    /// A call that cannot be carried out as it was made.
    #[error("{message}")]
    #[non_exhaustive]
    Usage {
        /// What is wrong with the call, and the remedy.
        message: String,
    },
}

impl Error {
    pub(crate) fn usage(message: impl Into<String>) -> Self {
        let message = message.into();
        Self::Usage { message }
    }

    pub(crate) fn device(message: impl Into<String>) -> Self {
        let message = message.into();
        Self::Device { message }
    }

    #[cfg(feature = "arrow")]
    pub(crate) fn io(action: &str, error: &std::io::Error) -> Self {
        Self::Io { kind: error.kind(), message: format!("{action} the file failed: {error}") }
    }
}

/// An error or a warning about a kernel's source. It displays as rustc's do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The file's name. It is empty for a source that was given as plain text.
    pub file: String,
    /// The line in that file, from 1.
    pub line: u32,
    /// The column, in characters from 1.
    pub column: u32,
    /// What is wrong.
    pub message: String,
    /// "error" or "warning".
    pub(crate) level: &'static str,
    /// The text around the place, and the line of carets that goes beneath it.
    pub(crate) excerpt: [String; 2],
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, column, message, level, excerpt: [text, carets] } = self;
        let file = if file.is_empty() { "<source>" } else { file };
        let margin = " ".repeat(line.to_string().len());
        writeln!(f, "{level}: {message}\n{margin}--> {file}:{line}:{column}\n{margin} |")?;
        write!(f, "{line} | {text}\n{margin} | {carets}")
    }
}

/// The maximum of some quantity, with the words for the error when it is exceeded.
pub(crate) struct Limit {
    pub max: u64,
    pub unit: &'static str,
    pub remedy: &'static str,
}

impl Limit {
    pub fn check(&self, needed: u64, what: impl FnOnce() -> String) -> Result<()> {
        if needed <= self.max {
            return Ok(());
        }
        Err(Error::TooLarge {
            what: what(),
            needed,
            limit: self.max,
            unit: self.unit,
            remedy: self.remedy,
        })
    }
}
