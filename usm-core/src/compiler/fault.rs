//! How a failed check in a running kernel becomes an [`Error::Fault`](crate::Error::Fault).
//!
//! A GPU thread cannot panic. When a check fails, the thread reads zero, stores nothing and goes on,
//! and when it ends it writes its fault into its run's [report](super::report). To keep that small, the
//! place in the source is given as a *site*: the index of the operation, whose span the program knows.

/// The factor of the site in a fault's code. It must exceed every [`FaultCause`], and `prelude.wgsl` has it too.
pub(super) const SITE_FACTOR: usize = 16;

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
    /// A list was copied as an array of another length.
    Length,
    Assert,
}

impl FaultCause {
    const ALL: [Self; 9] = [
        Self::Index,
        Self::Absent,
        Self::Variant,
        Self::Unset,
        Self::Slice,
        Self::Overflow,
        Self::LoopCap,
        Self::Length,
        Self::Assert,
    ];

    /// The WGSL for a fault's code, in a function that has a parameter `site`.
    pub fn code(self) -> String {
        self.code_at("site")
    }

    /// The same for the site that an expression gives.
    pub fn code_at(self, site: &str) -> String {
        format!("{site} * {SITE_FACTOR}u + {}u", self as u32)
    }

    pub fn of_code(code: u32) -> Option<Self> {
        Self::ALL.get(code as usize % SITE_FACTOR).copied()
    }
}
