// Each thread stores the address of one element in `picked`. That takes SLOT_WORDS, which is 2 for a narrow number.

fn select_elements(i: u32, indices: Vec<u32>, args: PickedList, list: Vec<u32>, slots: Vec<u32>, picked: Vec<u32>) {
    let index = indices[i];
    if index >= list.len {
        // This is the fault that the user sees.
        _ = list[index];
        keep(i, vec2(NO_ADDRESS, 0u), picked);
    } else if IS_GATHERED != 0u {
        let at = args.registers.x + index * args.registers.z;
        keep(i, vec2(slots[at], slots[at + SLOT_WORDS - 1u]), picked);
    } else {
        keep(i, address_of(args.registers, index, args), picked);
    }
}

// `lists` holds the step of all the rows, and then the other three registers of each.
fn flatten_rows(i: u32, args: PickedList, ends: Vec<u32>, lists: Vec<u32>, picked: Vec<u32>) {
    let row = row_of(i, ends.len, ends);
    let registers = vec3(lists[3u * row + 1u], lists[3u * row + 2u], lists[0]);
    keep(i, address_of(registers, i - (ends[row] - lists[3u * row + 3u]), args), picked);
}

fn address_of(registers: vec3u, index: u32, args: PickedList) -> vec2u {
    let list = Cursor(registers.x, registers.y, 0u, registers.z, true);
    var part = element(list, index);
    if SLOT_WORDS == 2u { part = narrow_element(list, index, args.packing.x, args.packing.y); }
    return vec2(part.at, part.first);
}

fn keep(i: u32, address: vec2u, picked: Vec<u32>) {
    if SLOT_WORDS == 2u { picked[2u * i + 1u] = address.y; }
    picked[SLOT_WORDS * i] = address.x;
}
