// The row of an element, among `rows` rows whose ends start `ends`.
fn row_of(element: u32, rows: u32, ends: Vec<u32>) -> u32 {
    var low = 0u;
    for (var high = rows - 1u; low < high;) {
        let middle = low + (high - low) / 2u;
        if ends[middle] <= element { low = middle + 1u; } else { high = middle; }
    }
    return low;
}

// A block has at least this many elements, as a base 2 logarithm.
const MIN_BLOCK_SHIFT = 7u;

// For each block of elements of ragged rows, finds the row that holds its first element. The block past the end
// gets the row of the last. `args` holds the number of rows, the words of the table, and whether a total that is
// too large is a fault.
fn first_rows(block: u32, args: vec3u, data: Vec<u32>) {
    var total = 0u;
    if args.x > 0u { total = data[args.x - 1u]; }
    if total == 0xffffffffu {
        assert(args.z == 0u, "the rows that `select` picked have more than 4,294,967,294 elements in all");
        total = 0u;
    }
    var shift = MIN_BLOCK_SHIFT;
    while shift < 31u && (total >> shift) + 2u > args.y { shift++; }
    if block == 0u {
        data[args.x] = total;
        data[args.x + 1u] = shift;
    }
    let last = total - 1u;
    if total == 0u || block > (last >> shift) + 1u { return; }
    data[args.x + 2u + block] = row_of(select(last, block << shift, block <= last >> shift), args.x, data);
}

// Writes the start and the length of each list, from address `headers` on.
fn write_list_headers(i: u32, headers: u32, ends: Vec<u32>, data: Vec<u32>) {
    var start = 0u;
    if i > 0u { start = ends[i - 1u]; }
    data[headers + 2u * i] = start;
    data[headers + 2u * i + 1u] = ends[i] - start;
}
