// Running sums, which saturate at the largest u32; `scan.rs` has an example. `level` holds the address and
// the length of one level, and the address of the level above it.

fn add(a: u32, b: u32) -> u32 { return a + min(b, ~a); }

fn add_blocks(i: u32, level: vec3u, data: Vec<u32>) {
    var sum = 0u;
    for (var k = 0u; k < min(BLOCK, level.y - i * BLOCK); k++) {
        sum = add(sum, data[level.x + i * BLOCK + k]);
    }
    data[level.z + i] = sum;
}

// The level above holds running sums by now.
fn spread_blocks(i: u32, level: vec3u, data: Vec<u32>) {
    var sum = 0u;
    if i > 0u { sum = data[level.z + i - 1u]; }
    for (var k = 0u; k < min(BLOCK, level.y - i * BLOCK); k++) {
        sum = add(sum, data[level.x + i * BLOCK + k]);
        data[level.x + i * BLOCK + k] = sum;
    }
}

// Writes the start and the length of each list, from address `headers` on.
fn write_list_headers(i: u32, headers: u32, ends: Vec<u32>, data: Vec<u32>) {
    var start = 0u;
    if i > 0u { start = ends[i - 1u]; }
    data[headers + 2u * i] = start;
    data[headers + 2u * i + 1u] = ends[i] - start;
}
