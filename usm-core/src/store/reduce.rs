//! `sum`, `min` and `max`. The device reduces a list to a partial result for each workgroup, and the host
//! combines those, in order, so that the same list always gives the same bits.

use super::kernels::reduce::{Combine, partial_results};
use super::raw_view::RawView;
use crate::schema::Scalar;
use crate::{Error, Result};

const SIGN: u64 = 1 << 63;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extreme {
    Min,
    Max,
}

impl RawView<'_> {
    /// The bits of the sum of a list of `scalar`s. A sum of integers has 64, and one of 16-bit floats is an `f32`.
    pub async fn sum(&self, scalar: Scalar) -> Result<u64> {
        match scalar.widened() {
            Scalar::F32 => {
                let partials = self.partials(scalar, Combine::AddF32).await?;
                let add = |sum: f64, &bits: &u64| sum + f64::from(f32::from_bits(bits as u32));
                Ok((partials.iter().fold(0.0, add) as f32).to_bits().into())
            }
            Scalar::F64 => {
                let needed = wgpu::Features::SHADER_F64 | wgpu::Features::SHADER_INT64;
                if !self.raw_box.context.target.features.contains(needed) {
                    return Err(Error::usage(
                        "adding up a list of `f64` needs a device with SHADER_F64 and SHADER_INT64; \
                         `read` it and add on the host",
                    ));
                }
                let partials = self.partials(scalar, Combine::AddF64).await?;
                Ok(partials.iter().fold(0.0, |sum, &bits| sum + f64::from_bits(bits)).to_bits())
            }
            _ => {
                let partials = self.partials(scalar, Combine::AddIntegers).await?;
                Ok(partials.into_iter().fold(0, u64::wrapping_add))
            }
        }
    }

    /// The bits of the least or the greatest in a list of `scalar`s, unless it is empty. A 16-bit float
    /// comes as an `f32`.
    pub async fn extreme(&self, scalar: Scalar, extreme: Extreme) -> Result<Option<u64>> {
        let is_reversed = extreme == Extreme::Max;
        let keys = self.partials(scalar, Combine::MinKey { is_reversed }).await?;
        let key = keys.into_iter().min().map(|key| if is_reversed { !key } else { key });
        Ok(key.map(|key| number_of_key(key, scalar)))
    }

    async fn partials(&self, scalar: Scalar, combine: Combine) -> Result<Vec<u64>> {
        let elements = self.elements().await?;
        let download = partial_results(self.raw_box, &elements, scalar, combine)?;
        for id in self.fault_ids() {
            self.raw_box.context.report_fault(id, &download.submission).await?;
        }
        let words = download.to_vec().await?;
        let pairs = words.as_chunks().0.iter();
        Ok(pairs.map(|&[low, high]| u64::from(low) | u64::from(high) << 32).collect())
    }
}

/// The inverse of `key` in `reduce.wgsl`.
fn number_of_key(key: u64, scalar: Scalar) -> u64 {
    if scalar.is_float() {
        let bits = if key >= SIGN { key ^ SIGN } else { !key };
        bits >> (64 - 8 * scalar.widened().bytes())
    } else if scalar.is_signed() {
        key ^ SIGN
    } else {
        key
    }
}
