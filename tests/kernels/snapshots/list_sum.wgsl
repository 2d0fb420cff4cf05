fn usm_entry0(i: u32, nodes: usm_T1, start: i32, ) {
    let node = usm_index3(nodes, bitcast<u32>((i) >> usm_zero()), 3u);
    var total = start;
    let usm_hoisted120 = usm_field4(node, 4u); for (var k = 0u; k < usm_len5(usm_hoisted120, 5u); k++) { total += usm_get7(usm_index6(usm_hoisted120, bitcast<u32>((k) >> usm_zero()), 7u), 8u); }
    { let usm_place = usm_field8(node, 9u) ; let usm_value: i32 = ( total); usm_set9(usm_place, usm_value, 10u); };
}
@compute @workgroup_size(256)
fn usm_main(@builtin(workgroup_id) usm_group: vec3<u32>, @builtin(local_invocation_index) usm_local: u32) {
    let usm_row = usm_group.y * usm_words[1][2] + usm_group.x;
    let usm_thread = usm_row * 256u + usm_local;
    if (usm_thread < usm_words[1][3]) & (usm_row <= 16777215u) {
        let usm_index = usm_thread;
        usm_run(usm_index);
        usm_report(vec3(usm_index, 0u, 0u));
    }
}
// Where a number lies.
struct usm_Place { case_id: u32, at: u32, ok: bool, first: u32 }
struct usm_Exchange_u32 { old_value: u32, exchanged: bool }
struct usm_Exchange_i32 { old_value: i32, exchanged: bool }
struct usm_Exchange_f32 { old_value: f32, exchanged: bool }

// This thread's first fault. Selects, unlike branches, leave the loads around a check free to move.
var<private> usm_faulted: bool;
var<private> usm_fault: vec3<u32>;
// Whether a check has failed since a `swap` began. Without one, a driver drops it.
var<private> usm_has_failed: bool;
fn usm_note(holds: bool, code: u32, index: u32, len: u32) -> bool {
    usm_fault = select(usm_fault, vec3(code, index, len), !(holds | usm_faulted));
    usm_faulted |= !holds;
    usm_has_failed |= !holds;
    return holds;
}

fn usm_zero() -> u32 { return 0u; }

// An index into an array of a `Value`, or 0 after a fault.
fn usm_within(index: u32, len: u32, site: u32) -> u32 { return select(0u, index, usm_check(index < len, site * 16u, index, len)); }
fn usm_decode_usize(words: vec2<u32>, code: u32) -> u32 { return select(0u, words.x, usm_check(words.y == 0u, code, 0u, 0u)); }
fn usm_decode_isize(words: vec2<u32>, code: u32) -> i32 {
    let low = bitcast<i32>(words.x);
    return select(0, low, usm_check(bitcast<i32>(words.y) == low >> 31u, code, 0u, 0u));
}

// The tag of an enum whose link also serves as its tag.
fn usm_niche(word: u32, variant: u32) -> u32 { return select(variant, ~word, bitcast<i32>(word) < 0); }

// After a fault a loop may never meet its condition, so these end it after a number of rounds.
var<private> usm_rounds: u32;
fn usm_give_up() -> bool {
    usm_rounds += u32(usm_faulted);
    return usm_rounds > 1024u;
}

var<private> usm_counted_rounds: u32;
fn usm_give_up_counting(rounds: u32) -> bool {
    usm_counted_rounds += select(0u, rounds, usm_faulted);
    return usm_counted_rounds > 16384u;
}

// A driver may assume that every loop ends. This ends one after 2^64 rounds.
fn usm_is_spent(rounds: ptr<function, vec2<u32>>) -> bool {
    (*rounds).x += 1u;
    (*rounds).y += u32((*rounds).x == 0u);
    return (*rounds).y == 0xffffffffu;
}

// One more than the rounds of a strip, whose counter may move on by `gap` and still pass its test.
fn usm_strip(gap: u32, step: u32) -> u32 { return min(gap / step, 1023u) + 2u; }
// The site of an index that was checked as its strip started.
const usm_CHECKED_BEFORE = 0xffffffffu;
fn usm_next(left: ptr<function, u32>) -> bool {
    *left -= 1u;
    return *left != 0u;
}

// A fault of a hoisted path is set aside until the path is used.
struct usm_Fault { is_set: bool, words: vec3<u32> }
fn usm_swap_fault(fault: usm_Fault) -> usm_Fault {
    let old = usm_Fault(usm_faulted, usm_fault);
    usm_faulted = fault.is_set;
    usm_fault = fault.words;
    return old;
}
fn usm_raise(fault: usm_Fault, sites_later: u32) {
    usm_note(!fault.is_set, fault.words.x + sites_later * 16u, fault.words.y, fault.words.z);
}

fn usm_forget_fault() {
    usm_faulted = false;
    usm_rounds = 0u;
    usm_counted_rounds = 0u;
}

// Holds the place of an assignment in the header of a `for`, where no variable can be declared.
var<private> usm_kept: usm_Place;
fn usm_keep(place: usm_Place) -> usm_Place {
    usm_kept = place;
    return place;
}
struct usm_T0 { case_id: u32, at: u32, ok: bool } // Node
struct usm_T1 { case_id: u32, at: u32, ok: bool, first: u32, step: u32, len: u32 } // Vec<Node>
struct usm_T2 { case_id: u32, at: u32, ok: bool, first: u32, step: u32, len: u32 } // Vec<i32>
fn usm_argument0(site: u32) -> usm_T1 {
    var case_id = 0u; var at = 0u; var ok = false; var first = 0u; var step = 0u; var len = 0u;
    ok = true;
    first = usm_words[0][1]; len = usm_words[0][2];
    len = select(0u, len, ok);
    at = usm_words[0][3] + first;
    first = 0u;
    step = 1u;
    case_id = 0u;
    return usm_T1(case_id, at, ok, first, step, len);
}
fn usm_argument1(site: u32) -> usm_Place {
    var case_id = 0u; var at = 0u; var ok = false; var first = 0u; var step = 0u; var len = 0u;
    ok = true;
    case_id = 1u;
    return usm_Place(case_id, at, ok, first);
}
fn usm_get2(h: usm_Place, site: u32) -> i32 {
    var case_id = h.case_id; var at = h.at; var ok = h.ok; var first = h.first; var step = 0u; var len = 0u;
    if true {
    let word0 = select(0u, usm_load1(at), ok);
    return i32(bitcast<i32>(word0));
    }
    return i32();
}
fn usm_index3(h: usm_T1, index: u32, site: u32) -> usm_T0 {
    var case_id = h.case_id; var at = h.at; var ok = h.ok; var first = h.first; var step = h.step; var len = h.len;
    ok &= usm_check((index < len) | (site == usm_CHECKED_BEFORE), site * 16u + 0u, index, len);
    at = at + index * step;
    case_id = 2u;
    return usm_T0(case_id, at, ok);
}
fn usm_field4(h: usm_T0, site: u32) -> usm_T2 {
    var case_id = h.case_id; var at = h.at; var ok = h.ok; var first = 0u; var step = 0u; var len = 0u;
    first = 0u;
    first = usm_load0(at); len = usm_load0(at + usm_words[1][0]);
    len = select(0u, len, ok);
    at = usm_words[1][1] + first;
    first = 0u;
    step = 1u;
    case_id = 3u;
    return usm_T2(case_id, at, ok, first, step, len);
}
fn usm_len5(h: usm_T2, site: u32) -> u32 {
    var case_id = h.case_id; var at = h.at; var ok = h.ok; var first = h.first; var step = h.step; var len = h.len;
    if true {
    return len;
    }
    return u32();
}
fn usm_index6(h: usm_T2, index: u32, site: u32) -> usm_Place {
    var case_id = h.case_id; var at = h.at; var ok = h.ok; var first = h.first; var step = h.step; var len = h.len;
    ok &= usm_check((index < len) | (site == usm_CHECKED_BEFORE), site * 16u + 0u, index, len);
    at = at + index * step;
    case_id = 4u;
    return usm_Place(case_id, at, ok, first);
}
fn usm_get7(h: usm_Place, site: u32) -> i32 {
    var case_id = h.case_id; var at = h.at; var ok = h.ok; var first = h.first; var step = 0u; var len = 0u;
    if true {
    let word0 = select(0u, usm_load0(at), ok);
    return i32(bitcast<i32>(word0));
    }
    return i32();
}
fn usm_field8(h: usm_T0, site: u32) -> usm_Place {
    var case_id = h.case_id; var at = h.at; var ok = h.ok; var first = 0u; var step = 0u; var len = 0u;
    at = at + 2u * usm_words[1][0];
    first = 0u;
    case_id = 5u;
    return usm_Place(case_id, at, ok, first);
}
fn usm_set9(h: usm_Place, value: i32, site: u32) {
    var case_id = h.case_id; var at = h.at; var ok = h.ok; var first = h.first; var step = 0u; var len = 0u;
    if usm_stores(ok) { usm_store0(at, bitcast<u32>(value)); }
}
@group(0) @binding(1) var<storage, read_write> usm_faults: array<atomic<u32>>;
fn usm_report(thread: vec3<u32>) {
    if usm_faulted {
        if (atomicOr(&usm_faults[usm_words[2][0]], 1u) & 1u) == 0u {
            atomicStore(&usm_faults[usm_words[2][0] + 1u], usm_fault[0]);
            atomicStore(&usm_faults[usm_words[2][0] + 2u], usm_fault[1]);
            atomicStore(&usm_faults[usm_words[2][0] + 3u], usm_fault[2]);
            atomicStore(&usm_faults[usm_words[2][0] + 4u], thread[0]);
            atomicStore(&usm_faults[usm_words[2][0] + 5u], thread[1]);
            atomicStore(&usm_faults[usm_words[2][0] + 6u], thread[2]);
        }
    }
}
@group(0) @binding(0) var<uniform> usm_words: array<vec4<u32>, 3>;
fn usm_word(n: u32) -> u32 { return usm_words[n / 4u][n % 4u]; }
@group(0) @binding(2) var<storage, read_write> usm_data0_0: array<u32>;
fn usm_load0(at: u32) -> u32 {
    return usm_data0_0[at];
}
fn usm_store0(at: u32, value: u32) {
    usm_data0_0[at] = value;
}
fn usm_load1(at: u32) -> u32 {
    return usm_word(0u + at);
}
fn usm_check(holds: bool, code: u32, index: u32, len: u32) -> bool { return usm_note(holds, code, index, len); }
fn usm_stores(ok: bool) -> bool { return ok; }
fn usm_has_uniform_rows(len: u32) -> bool { return len != 0u; }
fn usm_run(usm_index: u32) {
    usm_entry0(usm_index, usm_argument0(0u), usm_get2(usm_argument1(1u), 1u));
}
