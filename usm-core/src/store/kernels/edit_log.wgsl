// Reads the log; `edit_log.rs` explains it.

// A list's marks.
const IS_MET = 1u;
const IS_CLEARED = 2u;

struct Facts { width: u32, marks: u32, origin: u32, removed: vec2u, is_root: bool, header: vec2u }

fn facts_of(group: u32, l: LogLayout, log: Vec<u32>) -> Facts {
    let at = l.facts + group * FACTS_WORDS;
    let removed = vec2(log[at + 4u], log[at + 5u]);
    return Facts(log[at], log[at + 1u], log[at + 2u], removed, log[at + 6u] != 0u, vec2(log[at + 7u], log[at + 8u]));
}

// The address of a record.
fn record_at(n: u32, l: LogLayout) -> u32 { return l.records + n * RECORD_WORDS; }

// The address of a list's marks, and their shift in that word.
fn marks_at(header: u32, facts: Facts) -> vec2u {
    return vec2(facts.marks + (header - facts.origin) / 16u, (header - facts.origin) % 16u * 2u);
}

// How many of `len` rows from `first` on are removed.
fn removed_among(first: u32, len: u32, removed: vec2u, log: Vec<u32>) -> u32 {
    if removed.x == 0u || len == 0u { return 0u; }
    return rank(first + len, removed, log) - rank(first, removed, log);
}
