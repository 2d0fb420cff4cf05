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
const HAS_CLEAR = 11u;

// A workgroup keeps its own share of the first groups' totals, so that few threads meet at one address.
const OWN_WORDS = 16u * TOTALS_WORDS;
var<workgroup> own: array<atomic<u32>, OWN_WORDS>;

fn combine_in_log(word: u32, value: u32, l: LogLayout, log: Vec<u32>) {
    if value == 0u { return; }
    if word % TOTALS_WORDS < NOT_FIRST { atomicAdd(&log[l.totals + word], value); } else { atomicMax(&log[l.totals + word], value); }
}

// A thread adds up its own share first, for as long as its records are of one group.
var<private> noted: array<u32, TOTALS_WORDS>;

fn note(total: u32, value: u32) { noted[total] = select(max(noted[total], value), noted[total] + value, total < NOT_FIRST); }

fn hand_over(group: u32, l: LogLayout, log: Vec<u32>) {
    for (var total = 0u; total < TOTALS_WORDS; total++) {
        let word = group * TOTALS_WORDS + total;
        let value = noted[total];
        noted[total] = 0u;
        if word >= OWN_WORDS {
            combine_in_log(word, value, l, log);
        } else if value != 0u {
            if total < NOT_FIRST { atomicAdd(&own[word], value); } else { atomicMax(&own[word], value); }
        }
    }
}

// Gives a list these marks, and counts it for each that it did not have.
fn meet(facts: Facts, header: u32, rows: vec2u, marks: u32, log: Vec<u32>) {
    let at = marks_at(header, facts);
    if (marks & ~(atomicLoad(&log[at.x]) >> at.y)) == 0u { return; }
    let added = marks & ~(atomicOr(&log[at.x], marks << at.y) >> at.y);
    let is_new = added & IS_MET;
    let sign = is_new - added / IS_CLEARED;
    note(LISTS, is_new);
    note(OLD, is_new * rows.y);
    note(UNCLEARED, sign * rows.y);
    note(KEPT, sign * (rows.y - removed_among(rows.x, rows.y, facts.removed, log)));
    if rows.y > 0u {
        note(NOT_FIRST, ~rows.x);
        note(END, rows.x + rows.y);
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
    var noted_group = 0u;
    for (var n = thread.x; n < records + l.groups; n += groups.x * THREADS) {
        // After the records come the lists of the root that `remove` has flagged.
        let at = record_at(n, l);
        var group = n - records;
        if n < records { group = log[at + INFO] / GROUP_FACTOR; }
        if group != noted_group { hand_over(noted_group, l, log); }
        noted_group = group;
        let facts = facts_of(group, l, log);
        if n < records {
            let clears = (log[at + INFO] & CLEARS) / CLEARS;
            note(RECORDS, 1u);
            note(PUSHED_WORDS, log[at + WORDS]);
            note(PUSHING_THREADS, (log[at + INFO] & STARTS_PAYLOAD) / STARTS_PAYLOAD);
            note(LAST_THREAD, log[at + THREAD_LOW]);
            note(LAST_THREAD + 1u, log[at + THREAD_HIGH]);
            note(HAS_CLEAR, clears);
            let rows = vec2(log[at + FIRST], log[at + LEN]);
            if !facts.is_root { meet(facts, log[at + HEADER], rows, IS_MET | (clears * IS_CLEARED), log); }
        } else if log[REMOVES_FLAGS + group] != 0u {
            note(KEPT, removed_among(facts.header.x, facts.header.y, facts.removed, log));
        }
    }
    hand_over(noted_group, l, log);
    workgroupBarrier();
    for (var word = lane; word < OWN_WORDS; word += THREADS) { combine_in_log(word, atomicLoad(&own[word]), l, log); }
}
