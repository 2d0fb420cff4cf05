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
