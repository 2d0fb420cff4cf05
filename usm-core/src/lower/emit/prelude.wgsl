struct usm_Place { which: u32, at: u32, ok: bool, first: u32 }
struct usm_Exchange_u32 { old_value: u32, exchanged: bool }
struct usm_Exchange_i32 { old_value: i32, exchanged: bool }

// This thread's first fault. Selects, unlike branches, leave the loads around a check free to move.
var<private> usm_faulted: bool;
var<private> usm_fault: vec3<u32>;
fn usm_note(holds: bool, code: u32, index: u32, len: u32) -> bool {
    usm_fault = select(usm_fault, vec3(code, index, len), !(holds | usm_faulted));
    usm_faulted |= !holds;
    return holds;
}

fn usm_zero() -> u32 { return 0u; }

fn usm_niche(word: u32, variant: u32) -> u32 { return select(variant, ~word, bitcast<i32>(word) < 0); }

var<private> usm_rounds: u32;
fn usm_give_up() -> bool {
    usm_rounds += u32(usm_faulted);
    return usm_rounds > 1024u;
}

var<private> usm_counted_rounds: u32;
fn usm_give_up_counting() -> bool {
    usm_counted_rounds += u32(usm_faulted);
    return usm_counted_rounds > 16384u;
}

var<private> usm_kept: usm_Place;
fn usm_keep(place: usm_Place) -> usm_Place {
    usm_kept = place;
    return place;
}

// The first index and the length of a range of a list.
fn usm_narrow(len: u32, start: u32, end: u32, by: u32) -> vec2<u32> {
    let last = min(end, len) - 1u;
    let is_back = bitcast<i32>(by) < 0;
    let count = (last - start) / select(by, 0u - by, is_back) + 1u;
    return vec2(select(start, last, is_back), select(0u, count, start < min(end, len)));
}
