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

const LANES = min(MAX_LANES, THREADS);
// For each record of the workgroup: the records before it, and the words that those of its own group pushed.
var<workgroup> before: array<atomic<u32>, 2u * THREADS / LANES>;

// Sorts a few records. For a list of the root, this also gives the running sums within its group.
@compute @workgroup_size(THREADS)
fn compare_records(
    @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32, r: SortedRecords, log: Vec<u32>,
) {
    let slot = 2u * (lane / LANES);
    for (var first = group.x * (THREADS / LANES); first < r.count; first += groups.x * (THREADS / LANES)) {
        let n = first + lane / LANES;
        let at = record_at(min(n, r.count - 1u), r.log);
        let key = key_of(at, log);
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
        if lane % LANES == 0u && n < r.count {
            let place = atomicLoad(&before[slot]);
            log[r.log.order + place] = n;
            log[r.starts + place + 1u] = (atomicLoad(&before[slot + 1u]) + log[at + WORDS]) / facts_of(key.w, r.log, log).width;
        }
    }
}

// Gives each pair of a window one word of its record's key. Headers count from the first that their group can have.
fn load_record_keys(i: u32, r: SortedRecords, log: Vec<u32>, pairs: Vec<u32>) {
    var key = key_of(record_at(pairs[2u * i + 1u], r.log), log);
    key.z -= facts_of(key.w, r.log, log).origin;
    pairs[2u * i] = key[r.operands.x];
}

fn store_order(i: u32, r: SortedRecords, log: Vec<u32>, pairs: Vec<u32>) { log[r.log.order + r.first + i] = pairs[2u * i + 1u]; }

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

// The first operand is the number of threads that share a record. Its rows are the last that it stands for.
fn place_pushed(i: u32, m: RowMove, r: SortedRecords, source: Vec<u32>, copy: Vec<u32>, log: Vec<u32>) {
    let n = r.first + i / r.operands.x;
    let at = sorted_at(n, r, log);
    let width = max(m.width, 1u);
    let rows = log[at + WORDS] / width;
    let first = log[r.starts + n + 1u] - log[r.origin] - rows;
    for (var row = i % r.operands.x; row < rows; row += r.operands.x) {
        for (var part = 0u; part * PART_WORDS < width; part++) {
            move_row(vec3(log[at + PAYLOAD], width, 1u), row, first + row, part, m, source, copy);
        }
    }
}
