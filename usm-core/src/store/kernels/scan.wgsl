// Running sums; `scan.rs` has an example. A level's numbers lie in `data`, and the level above it in `sums`.

const BLOCK = ITEMS * THREADS;

// A block, with a gap after every 32 numbers, so that threads which take ITEMS in a row use different banks.
var<workgroup> tile: array<u32, BLOCK + BLOCK / 32u>;
// The running sums over the threads' shares of it.
var<workgroup> shares: array<u32, THREADS>;

fn slot(k: u32) -> u32 { return k + k / 32u; }

// ADDITION counts as `Addition` does.
fn add(a: u32, b: u32) -> u32 {
    if ADDITION == 1u { return a + min(b, ~a); }
    if ADDITION == 2u { return bitcast<u32>(bitcast<f32>(a) + bitcast<f32>(b)); }
    return a + b;
}

// Fills `tile` and `shares`.
fn load_block(block: u32, lane: u32, level: ScanLevel, data: Vec<u32>) {
    // Other threads may still be reading the block before.
    workgroupBarrier();
    for (var k = 0u; k < ITEMS; k++) {
        let n = block * BLOCK + k * THREADS + lane;
        var number = 0u;
        if n < level.count { number = data[level.start + n * level.distance]; }
        tile[slot(k * THREADS + lane)] = number;
    }
    workgroupBarrier();
    var sum = 0u;
    for (var k = 0u; k < ITEMS; k++) { sum = add(sum, tile[slot(lane * ITEMS + k)]); }
    shares[lane] = sum;
    for (var gap = 1u; gap < THREADS; gap *= 2u) {
        workgroupBarrier();
        if lane >= gap { sum = add(shares[lane - gap], sum); }
        workgroupBarrier();
        shares[lane] = sum;
    }
    workgroupBarrier();
}

@compute @workgroup_size(THREADS)
fn add_blocks(
    @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32, level: ScanLevel, data: Vec<u32>, sums: Vec<u32>,
) {
    for (var block = group.x; block < level.blocks; block += groups.x) {
        load_block(block, lane, level, data);
        if lane == 0u { sums[level.above + block] = shares[THREADS - 1u]; }
    }
}

// The level above holds running sums by now.
@compute @workgroup_size(THREADS)
fn spread_blocks(
    @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32, level: ScanLevel, data: Vec<u32>, sums: Vec<u32>,
) {
    for (var block = group.x; block < level.blocks; block += groups.x) {
        load_block(block, lane, level, data);
        var sum = 0u;
        if block > 0u { sum = sums[level.above + block - 1u]; }
        if lane > 0u { sum = add(sum, shares[lane - 1u]); }
        for (var k = 0u; k < ITEMS; k++) {
            let own = slot(lane * ITEMS + k);
            let before = sum;
            sum = add(sum, tile[own]);
            tile[own] = select(sum, before, level.is_exclusive != 0u);
        }
        workgroupBarrier();
        for (var k = 0u; k < ITEMS; k++) {
            let n = block * BLOCK + k * THREADS + lane;
            if n < level.count { data[level.start + n * level.distance] = tile[slot(k * THREADS + lane)]; }
        }
    }
}
