//! Arrow's numbers of every type, and whether one fits a scalar exactly.

use std::fmt;

use arrow_array::Array;
use arrow_buffer::{Buffer, i256};
use arrow_schema::DataType;
use half::{bf16, f16};

use crate::schema::{Scalar, Ty, TypeKind};

#[derive(Clone, Copy)]
enum NumberEncoding {
    Bits,
    Unsigned,
    Signed,
    Float,
    /// An integer that is divided by this power of ten.
    Decimal(i8),
}

/// The values of an array of numbers, dates, times or durations.
pub(super) struct NumberColumn {
    encoding: NumberEncoding,
    /// The bytes of a value.
    pub width: usize,
    buffer: Buffer,
    offset: usize,
}

#[derive(Clone, Copy)]
pub(super) enum ExactNumber {
    Integer(i128),
    Float(f64),
    /// A decimal that is neither.
    Neither,
}

impl NumberColumn {
    pub fn of(array: &dyn Array) -> Option<Self> {
        use DataType as T;
        let encoding = match array.data_type() {
            T::Boolean => NumberEncoding::Bits,
            T::Decimal32(_, scale)
            | T::Decimal64(_, scale)
            | T::Decimal128(_, scale)
            | T::Decimal256(_, scale) => NumberEncoding::Decimal(*scale),
            T::Interval(_) => return None,
            other if other.is_unsigned_integer() => NumberEncoding::Unsigned,
            other if other.is_signed_integer() || other.is_temporal() => NumberEncoding::Signed,
            other if other.is_floating() => NumberEncoding::Float,
            _ => return None,
        };
        let (width, data) = (array.data_type().primitive_width().unwrap_or(0), array.to_data());
        Some(Self { encoding, width, buffer: data.buffers()[0].clone(), offset: data.offset() })
    }

    /// The bytes of the values from `index` on.
    pub fn bytes_from(&self, index: usize) -> &[u8] {
        &self.buffer[(self.offset + index) * self.width..]
    }

    pub fn get(&self, index: usize) -> ExactNumber {
        let bytes = || &self.bytes_from(index)[..self.width];
        match self.encoding {
            NumberEncoding::Bits => ExactNumber::Integer(
                arrow_buffer::bit_util::get_bit(&self.buffer, self.offset + index).into(),
            ),
            NumberEncoding::Unsigned => ExactNumber::Integer(integer(bytes(), false)),
            NumberEncoding::Signed => ExactNumber::Integer(integer(bytes(), true)),
            NumberEncoding::Float => {
                let bits = integer(bytes(), false);
                ExactNumber::Float(match self.width {
                    2 => f16::from_bits(bits as u16).into(),
                    4 => f32::from_bits(bits as u32).into(),
                    _ => f64::from_bits(bits as u64),
                })
            }
            NumberEncoding::Decimal(scale) => {
                let digits = match bytes().try_into() {
                    Ok(wide) => i256::from_le_bytes(wide).to_i128(),
                    Err(_) => Some(integer(bytes(), true)),
                };
                digits.and_then(|digits| decimal(digits, scale)).unwrap_or(ExactNumber::Neither)
            }
        }
    }
}

/// The little-endian integer in 1 to 16 bytes.
pub(super) fn integer(bytes: &[u8], is_signed: bool) -> i128 {
    let is_negative = is_signed && bytes[bytes.len() - 1] >= 0x80;
    bytes.iter().rev().fold(-i128::from(is_negative), |high, &byte| high << 8 | i128::from(byte))
}

fn decimal(digits: i128, scale: i8) -> Option<ExactNumber> {
    let power = |base: i128| base.checked_pow(scale.unsigned_abs().into());
    if scale <= 0 || digits == 0 {
        return Some(ExactNumber::Integer(if digits == 0 {
            0
        } else {
            digits.checked_mul(power(10)?)?
        }));
    }
    let fives = power(5).filter(|fives| digits % fives == 0)?;
    let (halves, twos) = (digits / fives, power(2)?);
    Some(match halves % twos {
        0 => ExactNumber::Integer(halves / twos),
        _ => ExactNumber::Float(ExactNumber::Integer(halves).as_float()? / twos as f64),
    })
}

impl ExactNumber {
    pub fn as_integer(self) -> Option<i128> {
        match self {
            Self::Integer(integer) => Some(integer),
            Self::Float(float) => (float.fract() == 0.0).then_some(float as i128),
            Self::Neither => None,
        }
    }

    fn as_float(self) -> Option<f64> {
        match self {
            Self::Integer(integer) => {
                Some(integer as f64).filter(|&it| it as i128 == integer && integer != i128::MAX)
            }
            Self::Float(float) => Some(float),
            Self::Neither => None,
        }
    }

    /// Its bits as such a scalar, if that holds it exactly.
    pub fn bits_as(self, scalar: Scalar) -> Option<u64> {
        if !scalar.is_float() {
            let bits = if scalar == Scalar::Bool { 1 } else { 8 * scalar.bytes() };
            let least = if scalar.is_signed() { -1 << (bits - 1) } else { 0 };
            return self
                .as_integer()
                .filter(|it| (least..least + (1 << bits)).contains(it))
                .map(|it| it as u64);
        }
        let float = self.as_float()?;
        let (bits, back) = match scalar {
            Scalar::F16 => (f16::from_f64(float).to_bits().into(), f16::from_f64(float).into()),
            Scalar::Bf16 => (bf16::from_f64(float).to_bits().into(), bf16::from_f64(float).into()),
            Scalar::F32 => ((float as f32).to_bits().into(), (float as f32).into()),
            _ => (float.to_bits(), float),
        };
        (back == float || float.is_nan()).then_some(bits)
    }
}

impl fmt::Display for ExactNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Float(float) => write!(f, "{float:?}"),
            Self::Neither => f.write_str("the decimal"),
        }
    }
}

/// Says what is wrong with the bytes of a scalar, if they are no valid value of its type.
pub(super) fn check_scalar(ty: Ty, bytes: &[u8]) -> Result<(), String> {
    let bits = integer(bytes, false) as u64;
    if matches!(ty.kind(), TypeKind::Scalar(Scalar::Char)) && char::from_u32(bits as u32).is_none()
    {
        return Err(format!("{bits:#x} is not a valid `char`"));
    }
    ty.rule().map_or(Ok(()), |rule| rule(bits))
}
