fn usm_check(holds: bool, code: u32, index: u32, len: u32) -> bool { return usm_note(holds, code, index, len); }
fn usm_stores(ok: bool) -> bool { return ok; }
fn usm_has_uniform_rows(len: u32) -> bool { return len != 0u; }
