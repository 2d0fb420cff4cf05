// Where a number lies.
struct usm_Place { case_id: u32, at: u32, ok: bool, first: u32 }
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

// The tag of an enum whose link also serves as its tag.
fn usm_niche(word: u32, variant: u32) -> u32 { return select(variant, ~word, bitcast<i32>(word) < 0); }

// After a fault a loop may never meet its condition, so these end it after a number of rounds.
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
