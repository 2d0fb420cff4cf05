//! The leaves of every type.

/// A number, `bool` or `char`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the Rust type of its name")]
pub enum Scalar {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    F32,
    Char,
    Usize,
    Isize,
    U64,
    I64,
    F64,
    F16,
    Bf16,
}

impl Scalar {
    /// Its width on the device. `usize` is 8 bytes whatever the host.
    pub(crate) fn bytes(self) -> u32 {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 | Self::Char => 4,
            Self::Usize | Self::Isize | Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::U8 => "u8",
            Self::I8 => "i8",
            Self::U16 => "u16",
            Self::I16 => "i16",
            Self::U32 => "u32",
            Self::I32 => "i32",
            Self::F32 => "f32",
            Self::Char => "char",
            Self::Usize => "usize",
            Self::Isize => "isize",
            Self::U64 => "u64",
            Self::I64 => "i64",
            Self::F64 => "f64",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
        }
    }

    /// The type that a kernel reads it as.
    pub(crate) fn widened(self) -> Self {
        match self {
            Self::U8 | Self::U16 | Self::Char | Self::Usize => Self::U32,
            Self::I8 | Self::I16 | Self::Isize => Self::I32,
            Self::F16 | Self::Bf16 => Self::F32,
            other => other,
        }
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self.widened(), Self::I32 | Self::I64)
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self.widened(), Self::F32 | Self::F64)
    }

    /// Whether it is a float of 16 bits.
    pub(crate) fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16)
    }
}
