fn usm_check(holds: bool, code: u32, index: u32, len: u32) -> bool { return true; }
fn usm_stores(ok: bool) -> bool { return ok; }
