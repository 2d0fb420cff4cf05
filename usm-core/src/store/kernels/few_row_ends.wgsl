// All of a `RowEnds` in one dispatch, for a few selected rows. The operands are the words of the table of first
// rows, and whether a total that is too large is a fault.

const LANES = THREADS;

fn add(a: u32, b: u32) -> u32 { return a + min(b, ~a); }

@compute @workgroup_size(THREADS)
fn few_row_ends(
    @builtin(local_invocation_index) lane: u32,
    args: SelectionArgs, data: Vec<u32>, table: Vec<u32>, slots: Vec<u32>, ends: Vec<u32>,
) {
    let share = (args.count + THREADS - 1u) / THREADS;
    let rows = min(vec2(lane, lane + 1u) * share, vec2(args.count));
    var own = 0u;
    for (var row = rows.x; row < rows.y; row++) {
        own = add(own, locate(row, args, data, table, slots).len);
        ends[row] = own;
    }
    let sums = workgroup_sums(own, lane);
    let blocks = keep_blocks(sums.y, vec3(args.count, args.operands), lane == 0u, ends);
    var start = sums.x;
    for (var row = rows.x; row < rows.y; row++) {
        let end = add(sums.x, ends[row]);
        ends[row] = end;
        if start < end && blocks.total > 0u {
            // The row holds the first element of these blocks, and perhaps the last of all.
            let last = ((end - 1u) >> blocks.shift) + u32(end == blocks.total);
            let first = select(((start - 1u) >> blocks.shift) + 1u, 0u, start == 0u);
            for (var block = first; block <= last; block++) { ends[args.count + 2u + block] = row; }
        }
        start = end;
    }
}
