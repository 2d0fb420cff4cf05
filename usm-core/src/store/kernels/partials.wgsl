// Combines the partial results of a kernel; `partials.rs` explains it.

fn load(slot: u32, component: u32, data: Vec<u32>) -> Bits {
    let at = (slot * COMPONENTS + component) * WORDS;
    return to_bits(vec2(data[at], data[at + WORDS - 1u]));
}

fn keep(at: u32, pitch: u32, bits: Bits, data: Vec<u32>) {
    data[at + (WORDS - 1u) * pitch] = to_words(bits).y;
    data[at] = to_words(bits).x;
}

// Each thread has one component. `level` holds the first slot of one level, and of the level above it.
fn combine_blocks(i: u32, level: vec2u, data: Vec<u32>) {
    let first = level.x + i / COMPONENTS * BLOCK;
    var total = NEUTRAL;
    for (var k = 0u; k < BLOCK; k++) { total = combine(total, load(first + k, i % COMPONENTS, data)); }
    keep((level.y * COMPONENTS + i) * WORDS, 1u, total, data);
}

// One lane's share of a component of these segments.
fn combine_segments(segments: vec2u, component: u32, lanes: vec2u, args: PartialRows, data: Vec<u32>) -> Bits {
    var total = NEUTRAL;
    var range = segments;
    var level = vec2(args.first_segment, args.segments);
    // Each level but the top takes what lies outside whole blocks, and leaves those to the level above.
    for (var above = args.levels; range.x < range.y; above--) {
        let inner = select(min(range.y, (range.x + BLOCK - 1u) / BLOCK * BLOCK), range.y, above == 0u);
        let outer = max(inner, range.y / BLOCK * BLOCK);
        for (var k = range.x + lanes.x; k < inner; k += lanes.y) { total = combine(total, load(level.x + k, component, data)); }
        for (var k = outer + lanes.x; k < range.y; k += lanes.y) { total = combine(total, load(level.x + k, component, data)); }
        range = vec2(inner, outer) / BLOCK;
        level = vec2(level.x + level.y, level.y / BLOCK);
    }
    return total;
}

fn keep_result(row: u32, component: u32, bits: Bits, args: PartialRows, results: Vec<u32>) {
    keep(args.results.x + row * args.results.y + component * WORDS * args.results.z, args.results.z, bits, results);
}

// A thread for each row.
fn combine_rows(row: u32, args: PartialRows, data: Vec<u32>, table: Vec<u32>, results: Vec<u32>) {
    var segments = vec2(0u);
    if args.segments > 0u { segments = vec2(table[args.first_segment + row], table[args.first_segment + row + 1u]); }
    for (var component = 0u; component < COMPONENTS; component++) {
        var total = load(row, component, data);
        if segments.x < segments.y { total = combine_segments(segments, component, vec2(0u, 1u), args, data); }
        keep_result(row, component, total, args, results);
    }
}

var<workgroup> shares: array<Bits, THREADS>;

// One workgroup, for the one result of a list.
@compute @workgroup_size(THREADS)
fn combine_list(@builtin(local_invocation_index) lane: u32, args: PartialRows, data: Vec<u32>, results: Vec<u32>) {
    for (var component = 0u; component < COMPONENTS; component++) {
        var total = combine_segments(vec2(0u, args.segments), component, vec2(lane, THREADS), args, data);
        for (var gap = THREADS / 2u; gap > 0u; gap /= 2u) {
            if lane / gap == 1u { shares[lane] = total; }
            workgroupBarrier();
            if lane < gap { total = combine(total, shares[lane + gap]); }
        }
        workgroupBarrier();
        if lane == 0u { keep_result(0u, component, select(total, IDENTITY, args.segments == 0u), args, results); }
    }
}
