// Pairs lie in runs of 32 keys and then their 32 indices, so that a warp reads either side by side.

const TO_INDEX = 32u;

fn key_at(n: u32) -> u32 { return n + (n & ~31u); }

// The index of pair `n` of a window, which is its own position at first. `numbering` is as `PairWindow` has it.
fn index_of(n: u32, numbering: u32, pairs: Vec<u32>) -> u32 {
    if numbering == 0xffffffffu { return pairs[key_at(n) + TO_INDEX]; }
    pairs[key_at(n) + TO_INDEX] = numbering + n;
    return numbering + n;
}
