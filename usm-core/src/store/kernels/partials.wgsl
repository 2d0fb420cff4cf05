// Combines the partial results of a kernel; `partials.rs` explains it. Each thread has one component.

fn load(slot: u32, component: u32, data: Vec<u32>) -> Bits {
    let at = (slot * COMPONENTS + component) * WORDS;
    return to_bits(vec2(data[at], data[at + WORDS - 1u]));
}

fn keep(slot: u32, component: u32, words: vec2u, data: Vec<u32>) {
    let at = (slot * COMPONENTS + component) * WORDS;
    data[at + WORDS - 1u] = words.y;
    data[at] = words.x;
}

// `level` holds the first slot of one level, and of the level above it.
fn combine_blocks(i: u32, level: vec2u, data: Vec<u32>) {
    let first = level.x + i / COMPONENTS * BLOCK;
    var total = load(first, i % COMPONENTS, data);
    for (var k = 1u; k < BLOCK; k++) { total = combine(total, load(first + k, i % COMPONENTS, data)); }
    keep(level.y + i / COMPONENTS, i % COMPONENTS, to_words(total), data);
}

fn combine_rows(i: u32, args: PartialRows, data: Vec<u32>, ends: Vec<u32>) {
    let row = i / COMPONENTS;
    let component = i % COMPONENTS;
    var elements = vec2(0u, args.elements);
    if row > 0u { elements.x = ends[row - 1u]; }
    if row + 1u < args.rows { elements.y = ends[row]; }
    if elements.x == elements.y {
        keep(args.results + row, component, args.identity, data);
        return;
    }
    var low = row + elements.x / THREADS + 1u;
    var high = row + (elements.y - 1u) / THREADS + 1u;
    var total = load(low - 1u, component, data);
    var level = vec2(0u, args.slots);
    // Each level takes what lies outside whole blocks, and leaves those to the level above.
    while low < high {
        let inner = min(high, (low + BLOCK - 1u) / BLOCK * BLOCK);
        let outer = max(inner, high / BLOCK * BLOCK);
        for (var k = low; k < inner; k++) { total = combine(total, load(level.x + k, component, data)); }
        for (var k = outer; k < high; k++) { total = combine(total, load(level.x + k, component, data)); }
        low = inner / BLOCK;
        high = outer / BLOCK;
        level = vec2(level.x + level.y, level.y / BLOCK);
    }
    keep(args.results + row, component, to_words(total), data);
}
