// Sorts the records of a log, and carries them out; `apply_edits.rs` explains it.

// The address of record `n` of the sorted ones.
fn sorted_at(n: u32, r: SortedRecords, log: Vec<u32>) -> u32 { return record_at(log[r.log.order + n], r.log); }

// What a record is sorted by. The last word decides first.
fn key_of(at: u32, log: Vec<u32>) -> vec4u {
    return vec4(log[at + THREAD_LOW], log[at + THREAD_HIGH], log[at + HEADER], log[at + INFO] / GROUP_FACTOR);
}

fn starts_list(n: u32, r: SortedRecords, log: Vec<u32>) -> bool {
    return n == 0u || any(key_of(sorted_at(n - 1u, r, log), log).zw != key_of(sorted_at(n, r, log), log).zw);
}

// For each team of LANES threads: the records before its own, and the words that those of the same group pushed.
var<workgroup> before: array<atomic<u32>, 2u * THREADS / LANES>;

// Those two sums for record `n`, by comparing it with all. Every thread of the workgroup must call it.
fn compare(n: u32, lane: u32, r: SortedRecords, log: Vec<u32>) -> vec2u {
    let slot = 2u * (lane / LANES);
    let key = key_of(record_at(min(n, r.count - 1u), r.log), log);
    if lane % LANES == 0u {
        atomicStore(&before[slot], 0u);
        atomicStore(&before[slot + 1u], 0u);
    }
    workgroupBarrier();
    var sums = vec2(0u);
    for (var k = lane % LANES; k < r.count; k += LANES) {
        let other = key_of(record_at(k, r.log), log);
        // A thread's own records are in the order in which it closed them.
        var is_before = k < n;
        is_before = select(other.x < key.x, is_before, other.x == key.x);
        is_before = select(other.y < key.y, is_before, other.y == key.y);
        is_before = select(other.z < key.z, is_before, other.z == key.z);
        is_before = select(other.w < key.w, is_before, other.w == key.w);
        sums += u32(is_before) * vec2(1u, select(0u, log[record_at(k, r.log) + WORDS], other.w == key.w));
    }
    atomicAdd(&before[slot], sums.x);
    atomicAdd(&before[slot + 1u], sums.y);
    workgroupBarrier();
    return vec2(atomicLoad(&before[slot]), atomicLoad(&before[slot + 1u]));
}

// Sorts a few records.
@compute @workgroup_size(THREADS)
fn compare_records(
    @builtin(global_invocation_id) thread: vec3u, @builtin(local_invocation_index) lane: u32, r: SortedRecords, log: Vec<u32>,
) {
    let n = thread.x / LANES;
    let place = compare(n, lane, r, log).x;
    if lane % LANES == 0u && n < r.count { log[r.log.order + place] = n; }
}

// Gives each pair of a window one word of its record's key. Headers count from the first that their group can have.
// The operands are which word, and the window's numbering.
fn load_record_keys(i: u32, r: SortedRecords, log: Vec<u32>, pairs: Vec<u32>) {
    var key = key_of(record_at(index_of(i, r.operands.y, pairs), r.log), log);
    key.z -= facts_of(key.w, r.log, log).origin;
    pairs[key_at(i)] = key[r.operands.x];
}

fn store_order(i: u32, r: SortedRecords, log: Vec<u32>, pairs: Vec<u32>) { log[r.log.order + r.first + i] = index_of(i, r.operands.y, pairs); }

// Stores the rows that a record stands for. The host sees to the old rows of the root's lists.
fn measure_records(n: u32, r: SortedRecords, log: Vec<u32>) {
    let at = sorted_at(n, r, log);
    let facts = facts_of(log[at + INFO] / GROUP_FACTOR, r.log, log);
    let marks = marks_at(log[at + HEADER], facts);
    var old = 0u;
    if !facts.is_root && ((log[marks.x] >> marks.y) & IS_CLEARED) == 0u && starts_list(n, r, log) { old = log[at + LEN]; }
    log[r.starts + n] = old - removed_among(log[at + FIRST], old, facts.removed, log) + log[at + WORDS] / facts.width;
    log[r.old_starts + n] = old;
}

// The operands are the block's first row, and the pitch of the headers.
fn write_headers(i: u32, r: SortedRecords, log: Vec<u32>, data: Vec<u32>) {
    let n = r.first + i;
    if !starts_list(n, r, log) { return; }
    let header = log[sorted_at(n, r, log) + HEADER];
    // Most lists have few records, so the search for their end widens from here before it narrows.
    var low = n + 1u;
    var high = low;
    while high < r.end && log[sorted_at(high, r, log) + HEADER] == header {
        low = high + 1u;
        high = min(high + (high - n), r.end);
    }
    while low < high {
        let middle = low + (high - low) / 2u;
        if log[sorted_at(middle, r, log) + HEADER] == header { low = middle + 1u; } else { high = middle; }
    }
    data[header] = r.operands.x + log[r.starts + n] - log[r.origin];
    data[header + r.operands.y] = log[r.starts + low] - log[r.starts + n];
}

// The first operand is the number of old rows in the lists that are not cleared.
fn move_kept(i: u32, m: RowMove, r: SortedRecords, source: Vec<u32>, copy: Vec<u32>, log: Vec<u32>) {
    let old = i % r.operands.x;
    let origin = log[r.old_starts + r.first];
    var low = r.first;
    for (var high = r.end - 1u; low < high;) {
        let middle = low + (high - low) / 2u;
        if log[r.old_starts + middle + 1u] - origin <= old { low = middle + 1u; } else { high = middle; }
    }
    let first = log[sorted_at(low, r, log) + FIRST];
    let index = old - (log[r.old_starts + low] - origin);
    let removed = facts_of(r.group, r.log, log).removed;
    if removed.x != 0u && contains(first + index, removed, log) { return; }
    let place = log[r.starts + low] - log[r.origin] + index - removed_among(first, index, removed, log);
    move_row(m.source, first + index, place, i / r.operands.x, m, source, copy);
}

// Moves one lane's share of the rows that the record `at` pushed, to place `first` and on.
fn place_rows(at: u32, first: u32, lanes: vec2u, m: RowMove, source: Vec<u32>, copy: Vec<u32>, log: Vec<u32>) {
    let width = max(m.width, 1u);
    let payload = vec3(log[at + PAYLOAD], width, 1u);
    let rows = log[at + WORDS] / width;
    for (var row = lanes.x; row < rows; row += lanes.y) {
        for (var part = 0u; part * PART_WORDS < width; part++) { move_row(payload, row, first + row, part, m, source, copy); }
    }
}

// The first operand is the number of threads that share a record. Its rows are the last that it stands for.
fn place_pushed(i: u32, m: RowMove, r: SortedRecords, source: Vec<u32>, copy: Vec<u32>, log: Vec<u32>) {
    let n = r.first + i / r.operands.x;
    let at = sorted_at(n, r, log);
    let first = log[r.starts + n + 1u] - log[r.origin] - log[at + WORDS] / max(m.width, 1u);
    place_rows(at, first, vec2(i % r.operands.x, r.operands.x), m, source, copy, log);
}

// The same for a list of the root, from a few records that have not been sorted.
@compute @workgroup_size(THREADS)
fn place_unsorted(
    @builtin(global_invocation_id) thread: vec3u, @builtin(local_invocation_index) lane: u32,
    m: RowMove, r: SortedRecords, source: Vec<u32>, copy: Vec<u32>, log: Vec<u32>,
) {
    let n = thread.x / LANES;
    let first = compare(n, lane, r, log).y / max(m.width, 1u);
    if n < r.count && key_of(record_at(n, r.log), log).w == r.group {
        place_rows(record_at(n, r.log), first, vec2(lane % LANES, LANES), m, source, copy, log);
    }
}
