// Moves words between the places of a selection and other memory. Thread `i` has one packed word.

fn address(packed: u32, walk: Walk, data: Vec<u32>, table: Vec<u32>) -> u32 {
    let place = locate(packed / walk.width, walk, data, table);
    return place.at + (walk.word + packed % walk.width) * walk.pitch;
}

// A fill has no packed words, but a pattern of two.
fn given(i: u32, walk: Walk, other: Vec<u32>) -> u32 {
    if MODE != 0u { return walk.extra[((walk.skip + i) % walk.width) % 2u]; }
    return other[walk.offset + i];
}

fn gather(i: u32, walk: Walk, data: Vec<u32>, table: Vec<u32>, other: Vec<u32>) {
    if BYTES == 4u {
        other[walk.offset + i] = data[address(walk.skip + i, walk, data, table)];
        return;
    }
    var word = 0u;
    for (var k = 0u; k < 4u / BYTES; k++) {
        let element = (walk.skip + i) * (4u / BYTES) + k;
        if element < walk.count {
            let place = locate(element, walk, data, table);
            word = insertBits(word, data[place.at] >> (place.first * 8u), k * BYTES * 8u, BYTES * 8u);
        }
    }
    other[walk.offset + i] = word;
}

// Whether a later element has the same place. The mask, if there is one, ends the table.
fn is_masked(element: u32, walk: Walk, table: Vec<u32>) -> bool {
    let word = 3u * walk.lists + 4u * walk.ops + element / 32u;
    if TABLED == 0u || word >= table.len { return false; }
    return extractBits(table[word], element % 32u, 1u) != 0u;
}

fn scatter(i: u32, walk: Walk, data: Vec<u32>, table: Vec<u32>, other: Vec<u32>) {
    if is_masked((walk.skip + i) / walk.width, walk, table) { return; }
    data[address(walk.skip + i, walk, data, table)] = given(i, walk, other);
}

fn scatter_narrow(i: u32, walk: Walk, data: Vec<u32>, table: Vec<u32>, other: Vec<u32>) {
    let word = given(i, walk, other);
    for (var k = 0u; k < 4u / BYTES; k++) {
        let element = (walk.skip + i) * (4u / BYTES) + k;
        if element >= walk.count { break; }
        if is_masked(element, walk, table) { continue; }
        let place = locate(element, walk, data, table);
        var old = atomicLoad(&data[place.at]);
        loop {
            let updated = insertBits(old, word >> (k * BYTES * 8u), place.first * 8u, BYTES * 8u);
            let tried = atomicCompareExchangeWeak(&data[place.at], old, updated);
            if tried.exchanged { break; }
            old = tried.old_value;
        }
    }
}

// To evenly spaced places: `extra` is their distance and their pitch.
fn copy(i: u32, walk: Walk, data: Vec<u32>, table: Vec<u32>, other: Vec<u32>) {
    let to = walk.offset + i / walk.width * walk.extra.x + i % walk.width * walk.extra.y;
    other[to] = data[address(i, walk, data, table)];
}

// The rest have a thread for each element.

fn cursors(i: u32, walk: Walk, data: Vec<u32>, table: Vec<u32>, other: Vec<u32>) {
    let c = locate(walk.skip + i, walk, data, table);
    other[3u * i] = c.at;
    other[3u * i + 1u] = c.first;
    other[3u * i + 2u] = c.len;
}

fn lengths(i: u32, walk: Walk, data: Vec<u32>, table: Vec<u32>, other: Vec<u32>) {
    other[i] = locate(i, walk, data, table).len;
}

fn first_misfit(i: u32, walk: Walk, data: Vec<u32>, table: Vec<u32>, other: Vec<u32>) {
    if locate(i, walk, data, table).at == MISFIT { atomicMin(&other[0], i); }
}
