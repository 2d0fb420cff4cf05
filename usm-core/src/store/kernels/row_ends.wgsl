// The row of an element, among `rows` rows whose ends start `ends`.
fn row_of(element: u32, rows: u32, ends: Vec<u32>) -> u32 {
    var low = 0u;
    for (var high = rows - 1u; low < high;) {
        let middle = low + (high - low) / 2u;
        if ends[middle] <= element { low = middle + 1u; } else { high = middle; }
    }
    return low;
}

// For each block of `1 << args.z` elements of ragged rows, finds the row that holds its first element.
// `data` starts with the ends of `args.x` rows, and the results follow those. There are `args.y` elements;
// the block past the end gets the row of the last.
fn first_rows(block: u32, args: vec3u, data: Vec<u32>) {
    let last = args.y - 1u;
    let element = select(last, block << args.z, block <= last >> args.z);
    data[args.x + block] = row_of(element, args.x, data);
}

// Writes the start and the length of each list, from address `headers` on.
fn write_list_headers(i: u32, headers: u32, ends: Vec<u32>, data: Vec<u32>) {
    var start = 0u;
    if i > 0u { start = ends[i - 1u]; }
    data[headers + 2u * i] = start;
    data[headers + 2u * i + 1u] = ends[i] - start;
}
