// What a sort does before and after its radix passes; `order.rs` explains it. `pairs` is one window of the
// pairs, of which the first is number `first`.

// Number `n` of packed numbers of BYTES bytes, which is 4 at most.
fn unpack(n: u32, packed: Vec<u32>) -> u32 {
    return extractBits(packed[n / (4u / BYTES)], n % (4u / BYTES) * BYTES * 8u, BYTES * 8u);
}

// Gives each pair one word of its element's key, with bits that order as the numbers do. `key` holds which
// word, the words of a key, and whether it is signed and a float.
fn load_keys(i: u32, key: vec4u, pairs: Vec<u32>, keys: Vec<u32>) {
    let start = pairs[2u * i + 1u] * key.y;
    let sign = 1u << (8u * BYTES - 1u);
    var flipped = select(0u, sign, key.z != 0u && key.x == key.y - 1u);
    if key.w != 0u && unpack(start + key.y - 1u, keys) >= sign { flipped = 0xffffffffu; }
    pairs[2u * i] = unpack(start + key.x, keys) ^ flipped;
}

// Gives each pair its element's row as its key.
fn load_rows(i: u32, rows: u32, pairs: Vec<u32>, ends: Vec<u32>) {
    pairs[2u * i] = row_of(pairs[2u * i + 1u], rows, ends);
}

// Each thread fills one word of `sorted`, which is a window too.
fn permute(i: u32, args: Permutation, pairs: Vec<u32>, elements: Vec<u32>, sorted: Vec<u32>) {
    var word = 0u;
    for (var k = 0u; k < 4u / BYTES; k++) {
        let n = (args.skip + i) * (4u / BYTES) + k;
        let pair = n / args.width;
        if pair < args.count {
            word |= unpack(pairs[2u * pair + 1u] * args.width + n % args.width, elements) << (k * BYTES * 8u);
        }
    }
    sorted[args.offset + i] = word;
}
