// Each workgroup reduces some of the selected numbers to 64 bits, always in the same order. `reduce.rs`
// supplies `combine` and `widen`.
//
// `MODE` is four times the operation's number, plus 0 for unsigned numbers, 1 for signed, 2 or 3 for floats.
// `args.operands.x` is xor-ed into each key: all ones turns the minimum into the maximum.
// `args.operands.y` is the number of blocks.

const MINIMUM = MODE / 4u == 0u;
const SIGNED = MODE % 4u == 1u;
const FLOAT = MODE % 4u >= 2u;
const SIGN = 0x80000000u;
// What `combine` leaves a value unchanged by. It pads the last block.
const IDENTITY = vec2(select(0u, 0xffffffffu, MINIMUM));

var<workgroup> partials: array<vec2u, THREADS>;

// Bits that order as the numbers do. NaN gets the key that never wins.
fn key(number: vec2u, args: SelectionArgs) -> vec2u {
    let flip = vec2(args.operands.x);
    if !FLOAT { return number ^ vec2(0u, select(0u, SIGN, SIGNED)) ^ flip; }
    let bits = select(vec2(0u, number.x), number, BYTES == 8u);
    let size = (bits.y & ~SIGN) | u32(bits.x != 0u);
    let ordered = select(bits ^ vec2(0u, SIGN), ~bits, bits.y >= SIGN);
    return select(ordered ^ flip, IDENTITY, size > select(0x7f800000u, 0x7ff00000u, BYTES == 8u));
}

// Number `i` as 64 bits, or its key.
fn one(i: u32, args: SelectionArgs, data: Vec<u32>, table: Vec<u32>, slots: Vec<u32>) -> vec2u {
    let part = locate(min(i, args.count - 1u), args, data, table, slots);
    var number = vec2(data[part.at], 0u);
    if BYTES == 8u {
        number.y = data[part.at + args.pitch];
    } else {
        // The kernel is bound by arithmetic, so for whole words the offset is kept a constant.
        let offset = select(0u, part.first * 8u, BYTES < 4u);
        let extended = extractBits(bitcast<i32>(number.x), offset, BYTES * 8u);
        let signed = bitcast<vec2u>(vec2(extended, extended >> 31u));
        number.x = widen(extractBits(number.x, offset, BYTES * 8u));
        number = select(number, signed, SIGNED);
    }
    if MINIMUM { number = key(number, args); }
    return select(IDENTITY, number, i < args.count);
}

fn two(i: u32, args: SelectionArgs, data: Vec<u32>, table: Vec<u32>, slots: Vec<u32>) -> vec2u {
    return combine(one(i, args, data, table, slots), one(i + THREADS, args, data, table, slots));
}

fn four(i: u32, args: SelectionArgs, data: Vec<u32>, table: Vec<u32>, slots: Vec<u32>) -> vec2u {
    return combine(two(i, args, data, table, slots), two(i + 2u * THREADS, args, data, table, slots));
}

// A block has eight numbers for each thread, so that many loads are in flight at once.
@compute @workgroup_size(THREADS)
fn reduce(
    @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
    args: SelectionArgs, data: Vec<u32>, table: Vec<u32>, slots: Vec<u32>, other: Vec<u32>,
) {
    var partial = IDENTITY;
    for (var block = group.x; block < args.operands.y; block += groups.x) {
        let i = block * 8u * THREADS + lane;
        partial = combine(partial, combine(four(i, args, data, table, slots), four(i + 4u * THREADS, args, data, table, slots)));
    }
    partials[lane] = partial;
    for (var half = THREADS / 2u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if lane < half { partials[lane] = combine(partials[lane], partials[lane + half]); }
    }
    if lane == 0u {
        other[2u * group.x] = partials[0].x;
        other[2u * group.x + 1u] = partials[0].y;
    }
}
