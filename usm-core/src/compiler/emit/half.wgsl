// 16-bit floats, to and from `f32`. WGSL's own conversions leave rounding, subnormals and infinities to the
// driver. These round to nearest, ties to even, and keep a NaN's payload.

// `bits` without its lowest `count`, rounded.
fn usm_round_off(bits: u32, count: u32) -> u32 {
    return (bits + (1u << (count - 1u)) - 1u + ((bits >> count) & 1u)) >> count;
}

fn usm_decode_f16(bits: u32) -> f32 {
    let size = bits & 0x7fffu;
    let normal = (size << 13u) + select(0x38000000u, 0x70000000u, size >= 0x7c00u);
    let subnormal = bitcast<u32>(f32(size) * 0x1p-24f);
    return bitcast<f32>(((bits & 0x8000u) << 16u) | select(normal, subnormal, size < 0x400u));
}

fn usm_encode_f16(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    let size = bits & 0x7fffffffu;
    let normal = min(usm_round_off(size - 0x38000000u, 13u), 0x7c00u);
    let subnormal = usm_round_off((size & 0x7fffffu) | 0x800000u, min(126u - (size >> 23u), 31u));
    let nan = max((size >> 13u) & 0x7fffu, 0x7c01u);
    return ((bits >> 16u) & 0x8000u) | select(select(normal, subnormal, size < 0x38800000u), nan, size > 0x7f800000u);
}

fn usm_decode_bf16(bits: u32) -> f32 { return bitcast<f32>(bits << 16u); }

fn usm_encode_bf16(value: f32) -> u32 {
    let bits = bitcast<u32>(value);
    let size = bits & 0x7fffffffu;
    return ((bits >> 16u) & 0x8000u) | select(usm_round_off(size, 16u), max(size >> 16u, 0x7f81u), size > 0x7f800000u);
}
