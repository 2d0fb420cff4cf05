// One pass of a radix sort; `radix.rs` explains it. `pairs` is one window of the pairs that are read.

const BLOCK = ITEMS * LANES;
// Each team of threads ranks its own stretch of a block.
const TEAM = min(16u, LANES);
const TEAMS = LANES / TEAM;
const DIGITS_PER_LANE = max(DIGITS / LANES, 1u);

var<workgroup> tally: array<atomic<u32>, DIGITS>;
// At first, for each team and digit: its pairs so far in the high half, and in the low half a bit for each thread
// that has one in this round. Then where in the sorted block those start. At last the sorted block's keys or indices.
var<workgroup> tile: array<atomic<u32>, max(TEAMS * DIGITS, BLOCK)>;
// For each digit, how far its pairs move from the sorted block to the result.
var<workgroup> moves: array<u32, DIGITS>;

fn add(a: u32, b: u32) -> u32 { return a + b; }

fn digit_of(key: u32, args: RadixPass) -> u32 { return (key >> args.shift) % DIGITS; }

// Where `counts` has one digit of one of this window's blocks.
fn count_at(digit: u32, block: u32, args: RadixPass) -> u32 {
    return digit * args.all_blocks + args.first_block + block;
}

@compute @workgroup_size(LANES)
fn count_digits(
    @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32,
    args: RadixPass, pairs: Vec<u32>, counts: Vec<u32>,
) {
    let block = args.skipped + group.x;
    var keys: array<u32, ITEMS>;
    for (var k = 0u; k < ITEMS; k++) { keys[k] = pairs[key_at(min(block * BLOCK + k * LANES + lane, args.count - 1u))]; }
    for (var digit = lane; digit < DIGITS; digit += LANES) { atomicStore(&tally[digit], 0u); }
    workgroupBarrier();
    for (var k = 0u; k < ITEMS; k++) {
        if block * BLOCK + k * LANES + lane < args.count { atomicAdd(&tally[digit_of(keys[k], args)], 1u); }
    }
    workgroupBarrier();
    for (var digit = lane; digit < DIGITS; digit += LANES) { counts[count_at(digit, block, args)] = atomicLoad(&tally[digit]); }
}

// Turns the teams' counts in `tile` into their starts, and fills `moves`.
fn find_starts(block: u32, lane: u32, args: RadixPass, counts: Vec<u32>) {
    let first = lane * DIGITS_PER_LANE;
    var own = 0u;
    if first < DIGITS {
        for (var k = 0u; k < DIGITS_PER_LANE * TEAMS; k++) { own += atomicLoad(&tile[k % TEAMS * DIGITS + first + k / TEAMS]) >> 16u; }
    }
    var start = workgroup_sums(own, lane).x;
    if first >= DIGITS { return; }
    for (var k = 0u; k < DIGITS_PER_LANE; k++) {
        moves[first + k] = counts[count_at(first + k, block, args)] - start;
        for (var team = 0u; team < TEAMS; team++) { start += atomicExchange(&tile[team * DIGITS + first + k], start) >> 16u; }
    }
}

// `counts` holds its exclusive running sums by now. The last block is padded with keys that sort to its end.
@compute @workgroup_size(LANES)
fn place_pairs(
    @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32,
    args: RadixPass, pairs: Vec<u32>, counts: Vec<u32>, sorted: Vec<u32>,
) {
    let block = args.skipped + group.x;
    let len = min(BLOCK, args.count - block * BLOCK);
    let first = lane / TEAM * TEAM * ITEMS + lane % TEAM;
    let table = lane / TEAM * DIGITS;
    var words: array<u32, ITEMS>;
    var places: array<u32, ITEMS>;
    for (var k = 0u; k < ITEMS; k++) {
        let n = first + k * TEAM;
        words[k] = select(0xffffffffu, pairs[key_at(block * BLOCK + min(n, len - 1u))], n < len);
    }
    for (var k = 0u; k < TEAMS * DIGITS / LANES; k++) { atomicStore(&tile[k * LANES + lane], 0u); }
    workgroupBarrier();
    for (var k = 0u; k < ITEMS; k++) {
        let at = table + digit_of(words[k], args);
        let bit = 1u << (lane % TEAM);
        atomicAdd(&tile[at], 0x10000u + bit);
        workgroupBarrier();
        let seen = atomicLoad(&tile[at]);
        places[k] = (seen >> 16u) - countOneBits(seen & (0x10000u - bit));
        workgroupBarrier();
        atomicSub(&tile[at], bit);
    }
    workgroupBarrier();
    find_starts(block, lane, args, counts);
    workgroupBarrier();
    for (var k = 0u; k < ITEMS; k++) { places[k] += atomicLoad(&tile[table + digit_of(words[k], args)]); }
    workgroupBarrier();
    for (var k = 0u; k < ITEMS; k++) {
        atomicStore(&tile[places[k]], words[k]);
        words[k] = pairs[key_at(block * BLOCK + min(first + k * TEAM, len - 1u)) + TO_INDEX];
    }
    workgroupBarrier();
    var targets: array<u32, ITEMS>;
    for (var k = 0u; k < ITEMS; k++) {
        let n = k * LANES + lane;
        let key = atomicLoad(&tile[n]);
        targets[k] = key_at(n + moves[digit_of(key, args)]);
        if n < len { sorted[targets[k]] = key; }
    }
    workgroupBarrier();
    for (var k = 0u; k < ITEMS; k++) { atomicStore(&tile[places[k]], words[k]); }
    workgroupBarrier();
    for (var k = 0u; k < ITEMS; k++) {
        if k * LANES + lane < len { sorted[targets[k] + TO_INDEX] = atomicLoad(&tile[k * LANES + lane]); }
    }
}
