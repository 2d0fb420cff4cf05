// Moves words between the parts of a selection and packed words in `other`. Each thread has one packed
// word, which holds several numbers if BYTES is below 4.

// The address in the box of a packed word.
fn address(packed: u32, args: SelectionArgs, data: Vec<u32>, table: Vec<u32>, slots: Vec<u32>) -> u32 {
    let part = locate(packed / args.width, args, data, table, slots);
    return part.at + (args.word + packed % args.width) * args.pitch;
}

fn gather(i: u32, args: SelectionArgs, data: Vec<u32>, table: Vec<u32>, slots: Vec<u32>, other: Vec<u32>) {
    if BYTES == 4u {
        other[args.offset + i] = data[address(args.skip + i, args, data, table, slots)];
        return;
    }
    var word = 0u;
    for (var k = 0u; k < 4u / BYTES; k++) {
        let n = (args.skip + i) * (4u / BYTES) + k;
        if n < args.count {
            let part = locate(n, args, data, table, slots);
            word = insertBits(word, data[part.at] >> (part.first * 8u), k * BYTES * 8u, BYTES * 8u);
        }
    }
    other[args.offset + i] = word;
}

// The word that a scatter stores. With MODE 1 it is a fill, which takes the two operands by turns.
fn word_to_store(i: u32, args: SelectionArgs, other: Vec<u32>) -> u32 {
    if MODE != 0u { return args.operands[((args.skip + i) % args.width) % 2u]; }
    return other[args.offset + i];
}

fn scatter(i: u32, args: SelectionArgs, data: Vec<u32>, table: Vec<u32>, slots: Vec<u32>, other: Vec<u32>) {
    if is_masked((args.skip + i) / args.width, args, table) { return; }
    if SLOT_WORDS != 0u && !locate((args.skip + i) / args.width, args, data, table, slots).fits { return; }
    data[address(args.skip + i, args, data, table, slots)] = word_to_store(i, args, other);
}

// Another thread may be storing to the rest of the same word, so this needs atomics.
fn scatter_narrow(i: u32, args: SelectionArgs, data: Vec<u32>, table: Vec<u32>, slots: Vec<u32>, other: Vec<u32>) {
    let word = word_to_store(i, args, other);
    for (var k = 0u; k < 4u / BYTES; k++) {
        let n = (args.skip + i) * (4u / BYTES) + k;
        if n >= args.count { break; }
        if is_masked(n, args, table) { continue; }
        let part = locate(n, args, data, table, slots);
        if !part.fits { continue; }
        var old = atomicLoad(&data[part.at]);
        loop {
            let updated = insertBits(old, word >> (k * BYTES * 8u), part.first * 8u, BYTES * 8u);
            let tried = atomicCompareExchangeWeak(&data[part.at], old, updated);
            if tried.exchanged { break; }
            old = tried.old_value;
        }
    }
}

// Copies to evenly spaced parts of `other`. The operands are their distance and their pitch.
fn copy(i: u32, args: SelectionArgs, data: Vec<u32>, table: Vec<u32>, slots: Vec<u32>, other: Vec<u32>) {
    let to = args.offset + i / args.width * args.operands.x + i % args.width * args.operands.y;
    other[to] = data[address(i, args, data, table, slots)];
}

// The kernels below have a thread for each element.

// Writes the `step` that all the cursors share, and then `at`, `first` and `len` of each. The first
// operand is the `at` to write for one that is out of bounds. No word has that address, so an empty list
// that happens to start there can be given another.
fn cursors(i: u32, args: SelectionArgs, data: Vec<u32>, table: Vec<u32>, slots: Vec<u32>, other: Vec<u32>) {
    let c = locate(args.skip + i, args, data, table, slots);
    if c.fits && (i == 0u || SLOT_WORDS != 0u) { other[0] = c.step; }
    other[3u * i + 1u] = select(args.operands.x, min(c.at, args.operands.x - 1u), c.fits);
    other[3u * i + 2u] = c.first;
    other[3u * i + 3u] = c.len;
}

fn lengths(i: u32, args: SelectionArgs, data: Vec<u32>, table: Vec<u32>, slots: Vec<u32>, other: Vec<u32>) {
    other[i] = locate(i, args, data, table, slots).len;
}

fn first_out_of_bounds(i: u32, args: SelectionArgs, data: Vec<u32>, table: Vec<u32>, slots: Vec<u32>, other: Vec<u32>) {
    if !locate(i, args, data, table, slots).fits { atomicMin(&other[0], i); }
}
