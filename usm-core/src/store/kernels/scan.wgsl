// Running sums; `scan.rs` has an example. A level's numbers lie in `data`, and the level above it in `sums`.

const LANES = THREADS;
const BLOCK = ITEMS * THREADS;

// A block, with a gap after every 32 numbers, so that threads which take ITEMS in a row use different banks.
var<workgroup> tile: array<u32, BLOCK + BLOCK / 32u>;

fn slot(k: u32) -> u32 { return k + k / 32u; }

// ADDITION counts as `Addition` does.
fn add(a: u32, b: u32) -> u32 {
    if ADDITION == 1u { return a + min(b, ~a); }
    if ADDITION == 2u { return bitcast<u32>(bitcast<f32>(a) + bitcast<f32>(b)); }
    return a + b;
}

// 0 past the end. It does not branch, so that a thread's loads are all in flight at once.
fn number(n: u32, level: ScanLevel, data: Vec<u32>) -> u32 {
    return select(0u, data[level.start + min(n, level.count - 1u) * level.distance], n < level.count);
}

@compute @workgroup_size(THREADS)
fn add_blocks(
    @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32,
    level: ScanLevel, data: Vec<u32>, sums: Vec<u32>,
) {
    let block = level.skipped + group.x;
    var sum = 0u;
    for (var k = 0u; k < ITEMS; k++) { sum = add(sum, number(block * BLOCK + k * THREADS + lane, level, data)); }
    sum = workgroup_sums(sum, lane).y;
    if lane == 0u { sums[level.above + block] = sum; }
}

// The level above holds running sums by now, unless it is the top.
@compute @workgroup_size(THREADS)
fn spread_blocks(
    @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32,
    level: ScanLevel, data: Vec<u32>, sums: Vec<u32>,
) {
    let block = level.skipped + group.x;
    var numbers: array<u32, ITEMS>;
    for (var k = 0u; k < ITEMS; k++) { numbers[k] = number(block * BLOCK + k * THREADS + lane, level, data); }
    for (var k = 0u; k < ITEMS; k++) { tile[slot(k * THREADS + lane)] = numbers[k]; }
    var sum = 0u;
    if block > 0u && level.is_under_top != 0u {
        for (var k = lane; k < block; k += THREADS) { sum = add(sum, sums[level.above + k]); }
        sum = workgroup_sums(sum, lane).y;
    } else if block > 0u {
        sum = sums[level.above + block - 1u];
    }
    workgroupBarrier();
    var own = 0u;
    for (var k = 0u; k < ITEMS; k++) {
        numbers[k] = tile[slot(lane * ITEMS + k)];
        own = add(own, numbers[k]);
    }
    sum = add(sum, workgroup_sums(own, lane).x);
    for (var k = 0u; k < ITEMS; k++) {
        let before = sum;
        sum = add(sum, numbers[k]);
        tile[slot(lane * ITEMS + k)] = select(sum, before, level.is_exclusive != 0u);
    }
    workgroupBarrier();
    for (var k = 0u; k < ITEMS; k++) {
        let n = block * BLOCK + k * THREADS + lane;
        if n < level.count { data[level.start + n * level.distance] = tile[slot(k * THREADS + lane)]; }
    }
}
