//! `sum`, `min` and `max`: the device reduces a list to a few shares, and the host finishes.
#![allow(private_interfaces, reason = "the trait is sealed")]

use super::movers::{LOCATE, Mover, Walk};
use super::{Structure, View};
use crate::device::{Download, When, Work};
use crate::schema::Scalar;
use crate::{DeviceDeep, Error, Result, Sealed};

const MOST_GROUPS: u32 = 2048;
const SIGN: u64 = 1 << 63;

/// A number that a list of can be reduced.
#[diagnostic::on_unimplemented(
    message = "a list of `{Self}` cannot be reduced",
    note = "select integers or floats, as in `at![nodes[..].rank]`"
)]
pub trait Number: DeviceDeep<Seen = Self> {
    /// `u64` or `i64` for an integer, and the type itself for a float.
    type Sum: Number;

    #[doc(hidden)]
    const SCALAR: Scalar;

    /// From the low bits.
    #[doc(hidden)]
    fn from_bits(bits: u64, _: Sealed) -> Self;
}

macro_rules! numbers {
    ($($sum:ty: $($ty:ident $scalar:ident),* = |$bits:ident| $value:expr;)*) => {$($(
        impl Number for $ty {
            type Sum = $sum;
            const SCALAR: Scalar = Scalar::$scalar;

            fn from_bits($bits: u64, _: Sealed) -> Self {
                $value
            }
        }
    )*)*};
}

numbers! {
    u64: u8 U8, u16 U16, u32 U32, u64 U64, usize Usize = |bits| bits as Self;
    i64: i8 I8, i16 I16, i32 I32, i64 I64, isize Isize = |bits| bits as Self;
    f32: f32 F32 = |bits| Self::from_bits(bits as u32);
    f64: f64 F64 = |bits| Self::from_bits(bits);
}

/// How two shares become one. Its number is in the kernel's `MODE`.
#[derive(Clone, Copy)]
enum Combine {
    Least,
    Integers,
    Floats,
    Doubles,
}

impl Combine {
    fn wgsl(self) -> &'static str {
        match self {
            Self::Least => "return select(b, a, a.y < b.y || (a.y == b.y && a.x < b.x));",
            Self::Integers => "return a + b + vec2(0u, u32(a.x + b.x < a.x));",
            Self::Floats => "return vec2(bitcast<u32>(bitcast<f32>(a.x) + bitcast<f32>(b.x)), 0u);",
            Self::Doubles => {
                "let x = bitcast<f64>(u64(a.x) | (u64(a.y) << 32u));
                let sum = bitcast<u64>(x + bitcast<f64>(u64(b.x) | (u64(b.y) << 32u)));
                return vec2(u32(sum), u32(sum >> 32u));"
            }
        }
    }
}

impl<N: Number> View<'_, Vec<N>> {
    /// Adds the numbers up. An integer sum is 64 bits wide and wraps. The same list on the same device
    /// gives the same bits.
    ///
    /// Like [`read`](Self::read), it waits and reports a fault. Adding `f64` needs the device's feature.
    pub fn sum(&self) -> Result<N::Sum> {
        let shares = |combine| self.shares(combine, false).map(Vec::into_iter);
        let add = |sum: f64, share| sum + share;
        let bits = match N::SCALAR {
            Scalar::F32 => {
                let shares =
                    shares(Combine::Floats)?.map(|bits| f32::from_bits(bits as u32).into());
                (shares.fold(0.0, add) as f32).to_bits().into()
            }
            Scalar::F64 => {
                let needed = wgpu::Features::SHADER_F64 | wgpu::Features::SHADER_INT64;
                if !self.held.context.target.features.contains(needed) {
                    let remedy = "needs a device with SHADER_F64 and SHADER_INT64; `read` it and add on the host";
                    return Err(Error::usage(format!("adding up a list of `f64` {remedy}")));
                }
                shares(Combine::Doubles)?.map(f64::from_bits).fold(0.0, add).to_bits()
            }
            _ => shares(Combine::Integers)?.fold(0, u64::wrapping_add),
        };
        Ok(N::Sum::from_bits(bits, Sealed))
    }

    /// The least number, or `None` for an empty list. It passes over NaN, and is a read as `sum` is.
    pub fn min(&self) -> Result<Option<N>> {
        self.extreme(false)
    }

    /// The greatest number, as [`min`](Self::min) gives the least.
    pub fn max(&self) -> Result<Option<N>> {
        self.extreme(true)
    }

    fn extreme(&self, is_flipped: bool) -> Result<Option<N>> {
        let key = self.shares(Combine::Least, is_flipped)?.into_iter().min();
        let bits = key.map(|key| if is_flipped { !key } else { key }).map(|key| match N::SCALAR {
            float if float.is_float() => {
                (if key >= SIGN { key ^ SIGN } else { !key }) >> (64 - 8 * float.bytes())
            }
            integer if integer.is_signed() => key ^ SIGN,
            _ => key,
        });
        Ok(bits.map(|bits| N::from_bits(bits, Sealed)))
    }

    fn shares(&self, combine: Combine, is_flipped: bool) -> Result<Vec<u64>> {
        let (held, resolved) = (self.held, self.resolve()?);
        let (context, selection) =
            (&held.context, &Structure::of(held).selected(&resolved)?.leaves);
        let mut walk = Walk::of(selection);
        walk.width = selection.count.div_ceil(8 * context.target.workgroup);
        let kind = if N::SCALAR.is_float() { 2 } else { N::SCALAR.is_signed().into() };
        walk.extra[0] = if is_flipped { u32::MAX } else { 0 };
        let most = MOST_GROUPS.min(context.driver.limits.max_compute_workgroups_per_dimension);
        let groups = walk.width.div_ceil(4).min(most);

        let directive = if matches!(combine, Combine::Doubles) { "enable wgpu_f64;\n" } else { "" };
        let header = "fn combine(a: vec2u, b: vec2u) -> vec2u {";
        let source =
            &[directive, LOCATE, include_str!("reduce.wgsl"), header, combine.wgsl(), "}\n"];
        let mover = Mover {
            source,
            bytes: N::SCALAR.bytes(),
            mode: combine as u32 + 4 * kind,
            trusted: true,
            ..Mover::new("reduce", walk, groups)
        };
        let (mut work, out) = (Work::default(), context.temporary((2 * groups).into())?);
        mover.run(&mut work, held, selection, (&out, out.words))?;
        context.collect_faults(&held.mark);
        let download = Download::of(context, work, &out, 2 * groups, When::Needed)?;
        context.report(&held.mark, &download.flight)?;
        let words = download.to_vec()?;
        Ok(words
            .as_chunks()
            .0
            .iter()
            .map(|&[low, high]| u64::from(low) | u64::from(high) << 32)
            .collect())
    }
}
