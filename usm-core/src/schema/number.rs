//! The types that kernels treat as numbers: `[f32; 3]` is a `vec3<f32>`, and `[[f32; 4]; 4]` a
//! matrix.

use std::fmt::{self, Display};

use super::{Scalar, Ty, TypeKind};

/// A scalar, vector or matrix: a type that kernels copy instead of holding a handle to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NumberType {
    pub scalar: Scalar,
    /// 1 for a scalar.
    pub rows: u32,
    /// 1 for a scalar or a vector.
    pub columns: u32,
}

impl NumberType {
    pub fn scalar(scalar: Scalar) -> Self {
        Self { scalar, rows: 1, columns: 1 }
    }

    /// What indexing gives, and how many of them there are.
    pub fn element(self) -> Option<(Self, u32)> {
        match (self.columns, self.rows) {
            (1, 1) => None,
            (1, rows) => Some((Self::scalar(self.scalar), rows)),
            (columns, _) => Some((Self { columns: 1, ..self }, columns)),
        }
    }

    /// The type that a kernel reads it as.
    pub fn widened(self) -> Self {
        let scalar = self.scalar.widened();
        Self { scalar, ..self }
    }

    pub fn bytes(self) -> u32 {
        self.scalar.bytes() * self.rows * self.columns
    }
}

impl Display for NumberType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scalar = self.scalar.name();
        match (self.columns, self.rows) {
            (1, 1) => f.write_str(scalar),
            (1, rows) => write!(f, "vec{rows}<{scalar}>"),
            (columns, rows) => write!(f, "mat{columns}x{rows}<{scalar}>"),
        }
    }
}

impl Ty {
    /// The scalar, vector or matrix that this type is, if it is one. Pointers are not followed.
    pub(crate) fn number(self) -> Option<NumberType> {
        use Scalar::{F32, F64, I32, U32};
        match *self.bare().kind() {
            TypeKind::Scalar(scalar) => Some(NumberType::scalar(scalar)),
            TypeKind::Array(element, len @ 2..=4) => {
                let mut number = element.number()?;
                let len = len as u32;
                match (number.scalar, number.rows, number.columns) {
                    (U32 | I32 | F32 | F64, 1, 1) => number.rows = len,
                    (F32, _, 1) => number.columns = len,
                    _ => return None,
                }
                Some(number)
            }
            _ => None,
        }
    }
}
