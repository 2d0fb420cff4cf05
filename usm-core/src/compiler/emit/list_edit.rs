//! The code by which a thread writes its edits to the [log](crate::compiler::edit_log).

use std::collections::BTreeMap;

use super::emitter::Emitter;
use super::memory::WordAccess;
use crate::compiler::analysis::{EntryPoint, Fragment};
use crate::compiler::edit_log::{
    CALL_COUNT, CLEARS, GROUP_FACTOR, HAS_WRAPPED, IS_FULL, ListGroup, LogParameter, MAX_CHUNK,
    OVERFLOW, PAYLOAD_COUNT, RECORD, RECORD_COUNT, REMOVES_FLAGS, STARTS_PAYLOAD,
};
use crate::compiler::fault::FaultCause;
use crate::compiler::graph::{Action, ListEdit};
use crate::compiler::handle_target::HandleTarget;
use crate::compiler::lowered::{Uniform, Writes};
use crate::compiler::target::EntryKind;
use crate::path::{MAX_CACHED_ROOT_WORDS, NO_ADDRESS, Place};
use crate::schema::{Column, TableId};

/// Declares `usm_workgroup_size()`, for a `@compute` function.
pub(super) fn workgroup_size_function(entry: &EntryPoint) -> Vec<Fragment> {
    let text = |text: &str| Fragment::Text(text.into());
    let mut fragments = vec![text("fn usm_workgroup_size() -> vec3<u32> { return vec3(")];
    for axis in 0..3 {
        let size = entry.workgroup_size.get(axis).map_or(text("1"), |&size| Fragment::Source(size));
        fragments.extend([text("u32("), size, text("), ")]);
    }
    fragments.push(text("); }\n"));
    fragments
}

impl Emitter<'_> {
    /// Finds the lists that may be edited through each argument, and what that asks of the log.
    pub(super) fn find_edits(&mut self, writes: &mut [Writes]) {
        let Some(log) = self.key.log else { return };
        self.usages[log].is_written = true;
        self.usages[log].updates_integers = true;
        let (mut per_thread, mut families) = ([0, 0], BTreeMap::new());
        for (position, operation) in self.analysis.ops.iter().enumerate() {
            let Action::Edit(edit) = operation.action else { continue };
            let mut widest = 0;
            for list in self.points_to.targets_of(position) {
                let (Some(header), plan) = (&list.header, list.place.plan) else { continue };
                let Writes { first_edit, edited, .. } = &mut writes[list.argument];
                first_edit.get_or_insert(position);
                let beneath = plan.segments_beneath(header.layout).into_iter();
                edited.extend(
                    beneath.map(|id| Column::whole_rows(plan, id)).chain([header.column()]),
                );
                for groups in groups_of(list, header).into_iter().filter(|it| !it.is_empty()) {
                    let ListGroup { argument, headers, ref words, is_root, elements, .. } =
                        groups[0];
                    families.insert(
                        (
                            argument,
                            headers,
                            words.start,
                            words.end,
                            is_root,
                            groups.len(),
                            elements,
                        ),
                        groups,
                    );
                }
                self.log.converted.extend(header.is_converted.then_some(list.argument));
                let table = (list.argument, list.place.table_id());
                match edit {
                    ListEdit::Push(_) => widest = widest.max((list.place.layout.bytes / 4).max(1)),
                    ListEdit::Remove if !self.log.removes_from.contains(&table) => {
                        self.log.removes_from.push(table);
                    }
                    _ => {}
                }
            }
            let is_logged = |list| edit != ListEdit::Remove || !is_always_in_root(list);
            per_thread[0] += u64::from(self.points_to.targets_of(position).any(is_logged));
            per_thread[1] += u64::from(widest);
        }
        self.log.groups = families.into_values().flatten().collect();
        self.log.per_thread = (!self.analysis.repeats_edits).then_some(per_thread);
    }

    /// The expressions for the group of a list, and for whether its header lies in the root's row.
    fn group_of(&self, list: &HandleTarget, header: &Place) -> [String; 2] {
        let [inner, root] = groups_of(list, header).map(|groups| {
            let mut known = self.log.groups.windows(groups.len().max(1));
            known.position(|known| known == groups)
        });
        let root = root.map(|first| format!("{first}u + header - {}u", header.bytes.start.word()));
        let is_root = format!("(header < {}u)", header.bytes.end.word());
        match (inner.unwrap_or(0), root) {
            (inner, None) => [format!("{inner}u"), "false".into()],
            (_, Some(root)) if is_always_in_root(list) => [root, "true".into()],
            (inner, Some(root)) => [format!("select({inner}u, {root}, {is_root})"), is_root],
        }
    }

    /// The statements of an edit, for one target.
    pub(super) fn list_edit(&mut self, list: &HandleTarget, edit: ListEdit) -> String {
        // Only a view has no header, and a call that would edit one is refused.
        let (Some(header), Some(log)) = (&list.header, self.key.log) else { return String::new() };
        let [group, is_root] = self.group_of(list, header);
        let first =
            format!("{}(header)", self.memory.function(list.traits.source, WordAccess::Load));
        let open = format!(
            "if !usm_is_open(header, {group}) {{ usm_open_record(header, {group}, {first}, len); }}"
        );
        match edit {
            ListEdit::Clear => format!("    if ok {{ {open} usm_record.info |= {CLEARS}u; }}\n"),
            ListEdit::Push(id) => {
                let store = self.store_packed(id, list.place.layout, log);
                let words = (list.place.layout.bytes / 4).max(1);
                format!(
                    "    if ok {{ {open}\n    let to = usm_reserve({words}u);\n    if to != {NO_ADDRESS}u {{\n{store}    }} }}\n"
                )
            }
            ListEdit::Remove => {
                let table = list.place.table_id();
                let bits =
                    self.memory.uniform(Uniform::RemovedRows { argument: list.argument, table });
                let or = self.memory.function(log, WordAccess::Atomic("atomicOr"));
                let code = FaultCause::Index.code();
                let [load, store] =
                    [WordAccess::Load, WordAccess::Store].map(|it| self.memory.function(log, it));
                format!(
                    "    ok &= usm_check(index < len, {code}, index, len);
    if ok {{
        let row = {first} + index;
        _ = {or}({bits} + row / 32u, 1u << (row % 32u));
        let flag = {REMOVES_FLAGS}u + {group};
        if !{is_root} {{ {open} }} else if {load}(flag) == 0u {{ {store}(flag, 1u); }}
    }}\n"
                )
            }
        }
    }

    /// The statements before and after one call of the user's function.
    pub(super) fn around_edits(&mut self, entry: &EntryPoint) -> [String; 2] {
        if self.key.log.is_none() {
            return Default::default();
        }
        let order = match entry.kind {
            _ if self.key.ragged => "vec2(usm_element, 0u)".into(),
            EntryKind::Run(2) => "usm_index".into(),
            EntryKind::Run(3) => {
                let height = self.memory.uniform(Uniform::Count(1));
                format!("vec2(usm_index.x, usm_index.y + {height} * usm_index.z)")
            }
            EntryKind::Compute => {
                let [across, down] = [0, 1].map(|axis| self.memory.uniform(Uniform::Groups(axis)));
                format!(
                    "usm_dispatch_order({}, usm_workgroup_size(), {across}, {down})",
                    entry.thread
                )
            }
            _ => "vec2(usm_index, 0u)".into(),
        };
        [format!("usm_start_edits({order}); "), "usm_close_record(); ".into()]
    }

    /// The elements that `run_ragged` visits of this `total`: none, if it has a log that does not admit so many.
    pub(super) fn admitted(&mut self, total: String) -> String {
        let Some(log) = self.key.log else { return total };
        let store = self.memory.function(log, WordAccess::Store);
        let max = self.memory.uniform(Uniform::Log(LogParameter::MaxCalls));
        format!(
            "select(0u, {total}, {total} <= {max});
        if usm_thread == 0u {{ {store}({CALL_COUNT}u, {total}); }}"
        )
    }

    /// The functions that those statements and the edits call.
    pub(super) fn log_functions(&mut self) -> String {
        let Some(log) = self.key.log else { return String::new() };
        let store = self.memory.function(log, WordAccess::Store);
        let [add, or] =
            ["atomicAdd", "atomicOr"].map(|it| self.memory.function(log, WordAccess::Atomic(it)));
        let [records, max_records, payload, max_payload, chunk] = [
            LogParameter::Records,
            LogParameter::MaxRecords,
            LogParameter::Payload,
            LogParameter::MaxPayload,
            LogParameter::Chunk,
        ]
        .map(|parameter| self.memory.uniform(Uniform::Log(parameter)));
        let members = RECORD.map(|name| format!("{name}: u32")).join(", ");
        let stores = RECORD
            .iter()
            .zip(0..)
            .map(|(name, n)| format!("{store}(at + {n}u, usm_record.{name});"));
        let (stores, record_words) = (stores.collect::<Vec<_>>().join(" "), RECORD.len());
        format!(
            "struct usm_Record {{ {members} }}
// The open record. Its `payload` and `words` also tell where in the thread's chunk the next element goes.
var<private> usm_record: usm_Record;
struct usm_Chunk {{ end: u32, words: u32, fits: bool }}
var<private> usm_chunk: usm_Chunk;
fn usm_start_edits(order: vec2<u32>) {{
    usm_record.header = {NO_ADDRESS}u;
    // A thread that is called again starts with a short chunk again, so the room for each call is enough.
    usm_chunk.words = 0u;
    usm_record.thread_low = order.x;
    usm_record.thread_high = order.y;
}}
fn usm_dispatch_order(thread: vec3<u32>, size: vec3<u32>, across: u32, down: u32) -> vec2<u32> {{
    let local = thread % size;
    let group = thread / size;
    return vec2(local.x + size.x * (local.y + size.y * local.z), group.x + across * (group.y + down * group.z));
}}
// Adds to one of the log's counts. Gives the old count, and whether the new one is within `limit`.
fn usm_take(count: u32, more: u32, limit: u32) -> vec2<u32> {{
    let old = {add}(count, more);
    let fits = (old <= limit) & (more <= limit - old);
    if !fits & ((old <= limit) | (old + more < old)) {{
        _ = {or}({OVERFLOW}u, select({IS_FULL}u, {HAS_WRAPPED}u, old + more < old));
    }}
    return vec2(old, u32(fits));
}}
fn usm_close_record() {{
    if usm_record.header == {NO_ADDRESS}u {{ return; }}
    let taken = usm_take({RECORD_COUNT}u, 1u, {max_records});
    let at = {records} + taken.x * {record_words}u;
    if taken.y != 0u {{ {stores} }}
    usm_record.payload += usm_record.words;
    usm_record.words = 0u;
    usm_record.info &= ~{STARTS_PAYLOAD}u;
}}
fn usm_is_open(header: u32, group: u32) -> bool {{
    return (usm_record.header == header) & (usm_record.info / {GROUP_FACTOR}u == group);
}}
fn usm_open_record(header: u32, group: u32, first: u32, len: u32) {{
    usm_close_record();
    usm_record.header = header;
    usm_record.info = group * {GROUP_FACTOR}u;
    usm_record.first = first;
    usm_record.len = len;
}}
// The address for the next element of the open record.
fn usm_reserve(words: u32) -> u32 {{
    if usm_chunk.end - usm_record.payload - usm_record.words < words {{
        if usm_record.words > 0u {{ usm_close_record(); }}
        if usm_chunk.words == 0u {{ usm_record.info |= {STARTS_PAYLOAD}u; }}
        let size = max(words, min(max(2u * usm_chunk.words, {chunk}), {MAX_CHUNK}u));
        let taken = usm_take({PAYLOAD_COUNT}u, size, {max_payload});
        usm_record.payload = {payload} + taken.x;
        usm_chunk = usm_Chunk(usm_record.payload + size, size, taken.y != 0u);
    }}
    let at = usm_record.payload + usm_record.words;
    usm_record.words += words;
    return select({NO_ADDRESS}u, at, usm_chunk.fits);
}}\n"
        )
    }
}

/// The group of such lists outside the root's row, and a group for each word of that row at which the header may
/// start. The host keeps that row, and so must know where each of its lists goes.
fn groups_of(list: &HandleTarget, header: &Place) -> [Vec<ListGroup>; 2] {
    let words = header.bytes.start.word()..header.bytes.end.word();
    let inner = ListGroup {
        argument: list.argument,
        headers: header.table_id(),
        words: words.clone(),
        is_root: false,
        elements: list.place.table_id(),
        element: list.place.table().ty,
    };
    let in_root = |word| ListGroup { words: word..word + 2, is_root: true, ..inner.clone() };
    let roots =
        (words.start..words.end - 1).filter(|_| may_be_in_root(header)).map(in_root).collect();
    [Vec::from_iter((!is_always_in_root(list)).then_some(inner)), roots]
}

/// Whether a header may lie in a root's row that the host keeps.
fn may_be_in_root(header: &Place) -> bool {
    header.table_id() == TableId::ROOT && header.plan.root.row().words() <= MAX_CACHED_ROOT_WORDS
}

/// Only a recursive root has other rows in its table.
fn is_always_in_root(list: &HandleTarget) -> bool {
    list.header.as_ref().is_some_and(|it| may_be_in_root(it) && !it.plan.root.is_recursive())
}
