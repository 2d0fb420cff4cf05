// Adds up the `GroupTotals` of a log.

const RECORDS = 0u;
const LISTS = 1u;
const OLD = 2u;
const UNCLEARED = 3u;
const KEPT = 4u;
const PUSHED_WORDS = 5u;
const PUSHING_THREADS = 6u;
// From here on they are maxima, and not sums.
const NOT_FIRST = 7u;
const END = 8u;
const LAST_THREAD = 9u;

// A workgroup keeps its own share of the first groups' totals, so that few threads meet at one address.
const OWN_WORDS = 16u * TOTALS_WORDS;
var<workgroup> own: array<atomic<u32>, OWN_WORDS>;

fn combine_in_log(word: u32, value: u32, l: LogLayout, log: Vec<u32>) {
    if value == 0u { return; }
    if word % TOTALS_WORDS < NOT_FIRST { atomicAdd(&log[l.totals + word], value); } else { atomicMax(&log[l.totals + word], value); }
}

fn note(group: u32, total: u32, value: u32, l: LogLayout, log: Vec<u32>) {
    let word = group * TOTALS_WORDS + total;
    if word >= OWN_WORDS {
        combine_in_log(word, value, l, log);
    } else if value != 0u {
        if total < NOT_FIRST { atomicAdd(&own[word], value); } else { atomicMax(&own[word], value); }
    }
}

// Gives a list these marks, and counts it for each that it did not have.
fn meet(group: u32, facts: Facts, header: u32, rows: vec2u, marks: u32, l: LogLayout, log: Vec<u32>) {
    let at = marks_at(header, facts);
    if (marks & ~(atomicLoad(&log[at.x]) >> at.y)) == 0u { return; }
    let added = marks & ~(atomicOr(&log[at.x], marks << at.y) >> at.y);
    let is_new = added & IS_MET;
    let sign = is_new - added / IS_CLEARED;
    note(group, LISTS, is_new, l, log);
    note(group, OLD, is_new * rows.y, l, log);
    note(group, UNCLEARED, sign * rows.y, l, log);
    note(group, KEPT, sign * (rows.y - removed_among(rows.x, rows.y, facts.removed, log)), l, log);
    if rows.y > 0u {
        note(group, NOT_FIRST, ~rows.x, l, log);
        note(group, END, rows.x + rows.y, l, log);
    }
}

@compute @workgroup_size(THREADS)
fn tally_edits(
    @builtin(global_invocation_id) thread: vec3u, @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) lane: u32, l: LogLayout, log: Vec<u32>,
) {
    for (var word = lane; word < OWN_WORDS; word += THREADS) { atomicStore(&own[word], 0u); }
    workgroupBarrier();
    let records = select(0u, log[RECORD_COUNT], log[OVERFLOW] == 0u);
    for (var n = thread.x; n < records + l.groups; n += groups.x * THREADS) {
        // After the records come the lists of the root that `remove` has flagged.
        var group = n - records;
        if n >= records && log[REMOVES_FLAGS + group] == 0u { continue; }
        let at = record_at(n, l);
        if n < records { group = log[at + INFO] / GROUP_FACTOR; }
        let facts = facts_of(group, l, log);
        var header = facts.origin;
        var rows = facts.header;
        var marks = IS_MET;
        if n < records {
            header = log[at + HEADER];
            rows = vec2(log[at + FIRST], log[at + LEN]);
            marks |= (log[at + INFO] & CLEARS) / CLEARS * IS_CLEARED;
            note(group, RECORDS, 1u, l, log);
            note(group, PUSHED_WORDS, log[at + WORDS], l, log);
            note(group, PUSHING_THREADS, (log[at + INFO] & STARTS_PAYLOAD) / STARTS_PAYLOAD, l, log);
            note(group, LAST_THREAD, log[at + THREAD_LOW], l, log);
            note(group, LAST_THREAD + 1u, log[at + THREAD_HIGH], l, log);
        }
        meet(group, facts, header, rows, marks, l, log);
    }
    workgroupBarrier();
    for (var word = lane; word < OWN_WORDS; word += THREADS) { combine_in_log(word, atomicLoad(&own[word]), l, log); }
}
