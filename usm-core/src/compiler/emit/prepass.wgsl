// A driver inlines the kernel once for each pass, so the pass is a constant in each copy.
const usm_CHECKED = 0u;
const usm_PREPASS = 1u;
const usm_UNCHECKED = 2u;
var<private> usm_pass: u32;
var<private> usm_checks_hold: bool;
var<private> usm_is_fallback: bool;
// The latest thread that the fallback visited before any had faulted.
var<private> usm_visited: vec3<u32>;

fn usm_check(holds: bool, code: u32, index: u32, len: u32) -> bool {
    usm_checks_hold &= holds;
    if usm_pass == usm_CHECKED { return usm_note(holds, code, index, len); }
    return true;
}
fn usm_stores(ok: bool) -> bool { return ok & (usm_pass != usm_PREPASS); }
fn usm_has_uniform_rows(len: u32) -> bool { return true; }
