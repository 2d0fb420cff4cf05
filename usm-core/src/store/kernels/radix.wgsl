// One pass of a radix sort; `radix.rs` explains it. `pairs` is one window of the pairs that are read.

const MASK_WORDS = (THREADS + 31u) / 32u;

var<workgroup> tally: array<atomic<u32>, DIGITS>;
// For each digit, a bit for each thread whose pair has it in this round.
var<workgroup> masks: array<atomic<u32>, MASK_WORDS * DIGITS>;
// Where the block's next pair with each digit goes.
var<workgroup> next: array<u32, DIGITS>;

fn digit_of(key: u32, args: RadixPass) -> u32 { return (key >> args.shift) % DIGITS; }

// Where `counts` has one digit of one of this window's blocks.
fn count_at(digit: u32, block: u32, args: RadixPass) -> u32 {
    return digit * args.all_blocks + args.first_block + block;
}

// In a round, each thread takes one pair of the block.
fn rounds_of(block: u32, args: RadixPass) -> u32 {
    return (min(BLOCK, args.count - block * BLOCK) + THREADS - 1u) / THREADS;
}

@compute @workgroup_size(THREADS)
fn count_digits(
    @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32, args: RadixPass, pairs: Vec<u32>, counts: Vec<u32>,
) {
    for (var digit = lane; digit < DIGITS; digit += THREADS) { atomicStore(&tally[digit], 0u); }
    workgroupBarrier();
    for (var block = group.x; block < args.blocks; block += groups.x) {
        let rounds = rounds_of(block, args);
        for (var round = 0u; round < rounds; round++) {
            let n = block * BLOCK + round * THREADS + lane;
            if n < args.count { atomicAdd(&tally[digit_of(pairs[2u * n], args)], 1u); }
        }
        workgroupBarrier();
        for (var digit = lane; digit < DIGITS; digit += THREADS) {
            counts[count_at(digit, block, args)] = atomicExchange(&tally[digit], 0u);
        }
        workgroupBarrier();
    }
}

// Of the threads whose pairs have this digit: how many come before `lane`, and how many there are.
fn peers(digit: u32, lane: u32) -> vec2u {
    var found = vec2(0u);
    for (var word = 0u; word < MASK_WORDS; word++) {
        let mask = atomicLoad(&masks[word * DIGITS + digit]);
        let own = select(0u, (1u << (lane % 32u)) - 1u, word == lane / 32u);
        found += countOneBits(vec2(select(mask & own, mask, word < lane / 32u), mask));
    }
    return found;
}

// `counts` holds its exclusive running sums by now.
@compute @workgroup_size(THREADS)
fn place_pairs(
    @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32,
    args: RadixPass, pairs: Vec<u32>, counts: Vec<u32>, sorted: Vec<u32>,
) {
    for (var k = lane; k < MASK_WORDS * DIGITS; k += THREADS) { atomicStore(&masks[k], 0u); }
    workgroupBarrier();
    for (var block = group.x; block < args.blocks; block += groups.x) {
        for (var digit = lane; digit < DIGITS; digit += THREADS) {
            next[digit] = counts[count_at(digit, block, args)];
        }
        let rounds = rounds_of(block, args);
        for (var round = 0u; round < rounds; round++) {
            let n = block * BLOCK + round * THREADS + lane;
            let has_pair = n < args.count;
            let at = 2u * min(n, args.count - 1u);
            let pair = vec2(pairs[at], pairs[at + 1u]);
            let digit = digit_of(pair.x, args);
            let mask = lane / 32u * DIGITS + digit;
            if has_pair { atomicOr(&masks[mask], 1u << (lane % 32u)); }
            workgroupBarrier();
            let found = peers(digit, lane);
            let place = next[digit] + found.x;
            workgroupBarrier();
            if has_pair {
                atomicStore(&masks[mask], 0u);
                if found.x == 0u { next[digit] = place + found.y; }
                sorted[2u * place] = pair.x;
                sorted[2u * place + 1u] = pair.y;
            }
            workgroupBarrier();
        }
    }
}
