// What a sort does before and after its radix passes; `order.rs` explains it. `pairs` is one window of the pairs.

// Number `n` of packed numbers of BYTES bytes, which is 4 at most.
fn unpack(n: u32, packed: Vec<u32>) -> u32 {
    return extractBits(packed[n / (4u / BYTES)], n % (4u / BYTES) * BYTES * 8u, BYTES * 8u);
}

// The bits to flip in one word of a key, so that it orders as the numbers do. `key` holds which word, the words of
// a key, and whether it is signed and a float.
fn flips(is_negative: bool, key: vec4u) -> u32 {
    let sign = select(0u, 1u << (8u * BYTES - 1u), key.z != 0u && key.x == key.y - 1u);
    return select(sign, 0xffffffffu, key.w != 0u && is_negative);
}

// Gives each pair one word of its element's key.
fn load_keys(i: u32, args: KeyWord, pairs: Vec<u32>, keys: Vec<u32>) {
    let start = index_of(i, args.numbering, pairs) * args.key.y;
    let is_negative = unpack(start + args.key.y - 1u, keys) >= 1u << (8u * BYTES - 1u);
    pairs[key_at(i)] = unpack(start + args.key.x, keys) ^ flips(is_negative, args.key);
}

// Gives each pair its element's row as its key.
fn load_rows(i: u32, rows: u32, pairs: Vec<u32>, ends: Vec<u32>) {
    pairs[key_at(i)] = row_of(pairs[key_at(i) + TO_INDEX], rows, ends);
}

// Makes pairs of elements that are no larger than one, and the reverse.
fn load_elements(i: u32, args: SmallElements, pairs: Vec<u32>, data: Vec<u32>) {
    let at = args.starts + i * args.distance;
    let words = vec2(data[at.x], data[at.y]);
    pairs[key_at(i)] = words.x ^ flips(words.x >= 0x80000000u, args.key);
    pairs[key_at(i) + TO_INDEX] = words.y;
}

fn store_elements(i: u32, args: SmallElements, pairs: Vec<u32>, data: Vec<u32>) {
    let at = args.starts + i * args.distance;
    let words = vec2(pairs[key_at(i)], pairs[key_at(i) + TO_INDEX]);
    data[at.x] = words.x ^ flips(words.x < 0x80000000u, args.key);
    data[at.y] = words.y;
}

// Each thread fills one word of `sorted`, which is a window too.
fn permute(i: u32, args: Permutation, pairs: Vec<u32>, elements: Vec<u32>, sorted: Vec<u32>) {
    var word = 0u;
    for (var k = 0u; k < 4u / BYTES; k++) {
        let n = (args.skip + i) * (4u / BYTES) + k;
        let pair = n / args.width;
        if pair < args.count {
            word |= unpack(pairs[key_at(pair) + TO_INDEX] * args.width + n % args.width, elements) << (k * BYTES * 8u);
        }
    }
    sorted[args.offset + i] = word;
}
