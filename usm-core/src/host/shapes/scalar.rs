//! Numbers, `bool` and `char`.

use crate::host::download::checked_char;
use crate::host::probe::NoFields;
use crate::host::{DeviceDeep, PartError, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, Scalar, TypeInfo, TypeKind};

/// Each line gives the type, its `Scalar`, the number that stores it, whether its bytes may be
/// copied, and the function that converts the stored number back.
macro_rules! scalars {
    ($($ty:ident: $scalar:ident as $stored:ident, plain: $plain:literal, $back:expr;)*) => {$(
        // SAFETY: a plain one is a number whose bytes are those that are stored.
        unsafe impl DeviceDeep for $ty {
            type Seen = Self;
            type Fields = NoFields<Self>;
            const PLAIN: bool =
                $plain && cfg!(target_endian = "little") && size_of::<$ty>() == size_of::<$stored>();

            fn deep_describe(_: &mut Registry) -> TypeInfo {
                TypeInfo::new(TypeKind::Scalar(Scalar::$scalar))
            }

            #[inline]
            fn deep_write(&self, _: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult {
                writer.put(at, (*self as $stored).to_le_bytes());
                Ok(())
            }

            #[inline]
            fn deep_read(
                _: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult<Self> {
                $back($stored::from_le_bytes(reader.words.scalar(at)?))
            }

            fn deep_refresh(
                &self,
                _: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult<bool> {
                Ok(reader.words.scalar(at)? == (*self as $stored).to_le_bytes())
            }
        }
    )*};
}

scalars! {
    bool: Bool as u8, plain: false, nonzero;
    u8: U8 as u8, plain: true, Ok;
    i8: I8 as i8, plain: true, Ok;
    u16: U16 as u16, plain: true, Ok;
    i16: I16 as i16, plain: true, Ok;
    u32: U32 as u32, plain: true, Ok;
    i32: I32 as i32, plain: true, Ok;
    f32: F32 as f32, plain: true, Ok;
    char: Char as u32, plain: false, checked_char;
    usize: Usize as u64, plain: true, checked_size;
    isize: Isize as i64, plain: true, checked_size;
    u64: U64 as u64, plain: true, Ok;
    i64: I64 as i64, plain: true, Ok;
    f64: F64 as f64, plain: true, Ok;
}

#[inline]
fn nonzero(byte: u8) -> PartResult<bool> {
    Ok(byte != 0)
}

#[inline]
fn checked_size<S: Copy + std::fmt::Display, T: TryFrom<S>>(stored: S) -> PartResult<T> {
    T::try_from(stored).map_err(|_| PartError::new(format!("{stored} is too large for this host")))
}
