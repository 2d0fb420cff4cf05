//! The device's share of a reduction: one partial result for each workgroup.

use std::borrow::Cow;

use super::selection_kernel::SelectionKernel;
use crate::Result;
use crate::compiler::{HALF_FUNCTIONS, Reduction};
use crate::runtime::{Download, Fetch, Work};
use crate::schema::Scalar;
use crate::store::raw_box::RawBox;
use crate::store::selection::Selection;
use crate::units::WordRange;

const MAX_WORKGROUPS: u32 = 2048;

/// How two partial results, of 64 bits each, become one.
///
/// A new variant needs its [`wgsl`](Self::wgsl), a [`mode`](Self::mode) of its own, and its `IDENTITY` in
/// `reduce.wgsl` unless that is zero. One that uses `f64` needs the directive in [`partial_results`].
#[derive(Clone, Copy)]
pub(in crate::store) enum Combine {
    /// The lesser of two *keys*: bits that order as the numbers do. With `is_reversed` they order the
    /// other way, so that the least key is that of the greatest number.
    MinKey {
        is_reversed: bool,
    },
    AddIntegers,
    AddF32,
    AddF64,
}

impl Combine {
    /// The body of `fn combine(a: vec2u, b: vec2u) -> vec2u`.
    fn wgsl(self) -> &'static str {
        match self {
            Self::MinKey { .. } => "return select(b, a, a.y < b.y || (a.y == b.y && a.x < b.x));",
            Self::AddIntegers => Reduction::ADD_64_BITS,
            Self::AddF32 => "return vec2(bitcast<u32>(bitcast<f32>(a.x) + bitcast<f32>(b.x)), 0u);",
            Self::AddF64 => Reduction::ADD_F64,
        }
    }

    /// The constant `MODE` of `reduce.wgsl`. It differs for each text of [`wgsl`](Self::wgsl), since
    /// compiled kernels are cached by their constants.
    fn mode(self, scalar: Scalar) -> u32 {
        let combination = match self {
            Self::MinKey { .. } => 0,
            Self::AddIntegers => 1,
            Self::AddF32 => 2,
            Self::AddF64 => 3,
        };
        let number = if scalar.is_float() { 2 } else { scalar.is_signed().into() };
        4 * combination + number + u32::from(scalar == Scalar::Bf16)
    }
}

/// The function that turns the bits of a 16-bit float into those of an `f32`, and leaves others as they are.
fn widen(scalar: Scalar) -> Cow<'static, str> {
    if !scalar.is_half() {
        return "fn widen(bits: u32) -> u32 { return bits; }\n".into();
    }
    // A source may not use the compiler's own names.
    let (functions, name) = (HALF_FUNCTIONS.replace("usm_", ""), scalar.name());
    format!(
        "{functions}fn widen(bits: u32) -> u32 {{ return bitcast<u32>(decode_{name}(bits)); }}\n"
    )
    .into()
}

/// Starts to reduce the selected numbers, and to download the partial results, as two words each.
pub(in crate::store) fn partial_results(
    raw_box: &RawBox,
    selection: &Selection,
    scalar: Scalar,
    combine: Combine,
) -> Result<Download> {
    let context = &raw_box.context;
    let blocks = selection.count.div_ceil(8 * context.target.workgroup);
    let max_groups = MAX_WORKGROUPS.min(context.driver.limits.max_compute_workgroups_per_dimension);
    let workgroups = blocks.div_ceil(4).min(max_groups);

    let directive = if matches!(combine, Combine::AddF64) { "enable wgpu_f64;\n" } else { "" };
    let header = "fn combine(a: vec2u, b: vec2u) -> vec2u {";
    let widen = widen(scalar);
    let mut kernel = SelectionKernel {
        source: &[directive, include_str!("reduce.wgsl"), &widen, header, combine.wgsl(), "}\n"],
        bytes: scalar.bytes(),
        mode: combine.mode(scalar),
        is_trusted: true,
        ..SelectionKernel::new("reduce", selection)
    };
    let is_reversed = matches!(combine, Combine::MinKey { is_reversed: true });
    kernel.args.operands = [if is_reversed { u32::MAX } else { 0 }, blocks];

    let mut work = Work::default();
    let results = context.temporary((2 * workgroups).into())?;
    kernel.run(&mut work, raw_box, &results, workgroups)?;
    context.collect_faults(&raw_box.id);
    let ranges = vec![WordRange::first(2 * workgroups)];
    Download::of_ranges(context, work, &results, ranges, Fetch::Streamed)
}
