//! Writes the WGSL that takes a handle one step further.
//!
//! The code works on the four registers of [`crate::path`], as variables, and on `ok`, which says
//! whether the handle is valid. The arithmetic is that layer's too: the emitter is a [`Navigator`] whose
//! words are expressions. It adds only what a user's kernel does differently from the host:
//!
//! - A failed check records a fault and clears `ok`, and the thread goes on. An invalid list is empty,
//!   so that a loop over it ends.
//! - A link or a list's header comes from the uniforms where it can, since a load costs far more.
//! - A step ends on what the source sees next: past every pointer, and inside a list's header.
//!
//! ```text
//! nodes[i].edges     ok &= usm_check(index < len, ..);                  [i]
//!                    at = at + index * step;                            Index
//!
//!                    at = at + 2u * PITCH;                              Field
//!                    first = load(at); len = load(at + PITCH);          List
//!                    len = select(0u, len, ok);
//!                    at = BASE + first; first = 0u; step = 1u;          Rows
//! ```

use std::fmt::Write;

use super::emit::{ShaderMemory, WordAccess};
use super::fault::FaultCause;
use super::graph::Move;
use super::handle_target::{CachedWord, HandleTarget, InnerLevel, ListOrigin, TargetTraits};
use super::lowered::{ListRowsOf, SourceTable, Uniform};
use crate::Result;
use crate::path::{
    AddressStep, Bounds, MAX_CACHED_ROOT_WORDS, Machine, MemorySource, NO_ADDRESS, Navigator,
    Place, Register, RootKind, SpecializationKey, Step, WgslExpr, WgslWriter, Word,
};
use crate::schema::{Column, RecordKind, SegmentId, Ty, TypeFlags, TypeKind};

/// The maximum size, in words, of a root's row whose arrays take their links from the uniforms. Threads
/// that read different uniforms take turns, so for a longer array loads are faster.
const MAX_INDEXED_ROOT_WORDS: u64 = 64;

/// Writes the code for one operation on one target.
pub(super) struct AddressEmitter<'a> {
    target: HandleTarget,
    writer: WgslWriter,
    /// Whether the last step went `index` elements along a list.
    was_indexed: bool,
    /// The links, lengths and tags that the code reads.
    pub read: Vec<Column>,
    memory: &'a mut ShaderMemory,
    key: &'a SpecializationKey,
}

/// The target at which an argument of type `declared` starts.
fn root_target(argument: usize, declared: Ty, key: &SpecializationKey) -> Result<HandleTarget> {
    let root = &key.roots[argument];
    let mut place = Place::row(root.ty.plan()?, SegmentId::ROOT);
    place.is_list = matches!(root.kind, RootKind::List { .. } | RootKind::AnyList);
    place.is_row = root.is_row;
    place.is_fixed = root.is_fixed;
    // Such an argument has no field to mark `atomic`, so it allows atomics as it is.
    place.is_atomic = declared.has_only_scalars();

    let is_cached = root.kind == RootKind::Whole
        && matches!(key.sources[root.source], MemorySource::Buffers { .. })
        && root.ty.row().words() <= MAX_CACHED_ROOT_WORDS;
    let has_inner_steps = root.kind == RootKind::AnyList || !root.inner.is_empty();
    let traits = TargetTraits {
        source: root.source,
        columns: root.columns,
        cached: is_cached.then_some(CachedWord { argument, word: Some(0) }),
        word_in_quad: (root.is_row && root.ty.has_quads()).then_some(0),
        next_level: has_inner_steps.then_some(InnerLevel { argument, level: 0 }),
        is_found: false,
        addresses: root.addresses,
    };
    let shares_source = key.roots.iter().filter(|other| other.source == root.source).count() > 1;
    let is_aliased = place.is_atomic && shares_source;
    Ok(HandleTarget { argument, place, traits, is_aliased, origin: ListOrigin::Vec, header: None })
}

impl<'a> AddressEmitter<'a> {
    pub fn new(
        target: HandleTarget,
        memory: &'a mut ShaderMemory,
        key: &'a SpecializationKey,
    ) -> Self {
        Self {
            target,
            writer: WgslWriter::default(),
            was_indexed: false,
            read: Vec::new(),
            memory,
            key,
        }
    }

    /// Makes the handle of an argument, which has the type `declared` in the kernel's signature.
    pub fn argument(
        argument: usize,
        declared: Ty,
        memory: &'a mut ShaderMemory,
        key: &'a SpecializationKey,
    ) -> Result<Self> {
        use Register::{At, First, Len};
        let mut emitter = Self::new(root_target(argument, declared, key)?, memory, key);
        emitter.line("ok = true;");
        let kind = key.roots[argument].kind;
        let registers: &[Register] = match kind {
            RootKind::Whole => &[],
            RootKind::Part => &[At, First],
            RootKind::List { adjacent: true } => &[At, First, Len],
            RootKind::List { .. } | RootKind::AnyList => &[At, First, Len, Register::Step],
        };
        for (word, &register) in registers.iter().enumerate() {
            let value = emitter.uniform(Uniform::Argument { argument, word });
            emitter.writer.set(register, value);
        }
        if kind == (RootKind::List { adjacent: true }) {
            emitter.writer.set(Register::Step, emitter.target.place.row_stride().into());
        }
        emitter.finish_step();
        Ok(emitter)
    }

    /// The target that the handle has reached, and the code that took it there.
    pub fn finish(self) -> (HandleTarget, String) {
        (self.target, self.writer.code)
    }

    /// Makes a move. An index reads the variable `index`, and a slice `count` and `by` as well.
    pub fn make_move(&mut self, movement: Move) {
        match movement {
            Move::Step(Step::Field(_)) if self.target.traits.is_found => {
                self.check("len > 0u", FaultCause::Absent, "0u", "0u");
                self.target.traits.is_found = false;
                self.enter_element(0.into());
                self.finish_step();
            }
            Move::Step(Step::Field(position)) => {
                self.check_variant(position);
                let kind = self.target.place.ty().kind();
                self.enter_field(position);
                self.finish_step();
                if matches!(kind, TypeKind::Record(record) if record.kind == RecordKind::Map) {
                    self.target.origin = ListOrigin::Map;
                }
            }
            Move::Step(Step::Index(())) => {
                // A list is open already, but a vector or a matrix is not.
                self.open_list();
                let is_in_range = "(index < len) | (site == usm_CHECKED_BEFORE)";
                self.check(is_in_range, FaultCause::Index, "index", "len");
                match self.target.traits.addresses.take() {
                    Some(addresses) => self.enter_gathered(addresses),
                    None => {
                        self.enter_element(WgslExpr::primary("index"));
                        self.was_indexed = true;
                    }
                }
                self.take_inner_level();
                self.finish_step();
            }
            Move::Step(Step::Range(())) => self.slice(),
            Move::Visited { segment, part } => self.enter_visited(segment, part),
            Move::Found => self.target.traits.is_found = true,
            Move::BareTag | Move::Argument(_) => {}
        }
    }

    /// The address of a word of the part.
    pub fn address(&mut self, word: u32) -> WgslExpr {
        let distance = self.distance(word);
        self.writer.get(Register::At).plus(&distance)
    }

    /// The same for a word that an expression gives.
    pub fn address_of(&mut self, word: &WgslExpr) -> WgslExpr {
        let distance = word.times(&self.pitch());
        self.writer.get(Register::At).plus(&distance)
    }

    /// A load, not atomic, of a word of the part.
    pub fn load(&mut self, word: u32) -> String {
        let address = self.address(word);
        let TargetTraits { source, word_in_quad, .. } = self.target.traits;
        match word_in_quad {
            Some(first) => {
                let function = self.memory.function(source, WordAccess::LoadFromQuad);
                format!("{function}({address}, {}u)", (first + word) % 4)
            }
            None => format!("{}({address})", self.memory.function(source, WordAccess::Load)),
        }
    }

    /// The tag of an enum with payloads, or of an option.
    pub fn tag(&mut self) -> String {
        match self.target.place.layout.niche {
            Some(niche) => format!("usm_niche({}, {}u)", self.structure(niche.word), niche.variant),
            None => self.tag_word(),
        }
    }

    /// The test that the tag is `tag`. With a niche, that is cheaper than working the tag out.
    pub fn has_tag(&mut self, tag: u32) -> String {
        match self.target.place.layout.niche {
            Some(niche) if niche.variant == tag => {
                format!("(bitcast<i32>({}) >= 0)", self.structure(niche.word))
            }
            Some(niche) => format!("({} == {}u)", self.structure(niche.word), !tag),
            None => format!("({} == {tag}u)", self.tag_word()),
        }
    }

    fn line(&mut self, line: &str) {
        let _ = writeln!(self.writer.code, "    {line}");
    }

    /// Clears `ok` and records a fault, with this index and length, unless `test` holds.
    fn check(&mut self, test: &str, cause: FaultCause, index: &str, length: &str) {
        self.line(&format!("ok &= usm_check({test}, {}, {index}, {length});", cause.code()));
    }

    fn uniform(&mut self, uniform: Uniform) -> WgslExpr {
        WgslExpr::Primary(self.memory.uniform(uniform))
    }

    fn table(&self, ty: Ty) -> SourceTable {
        SourceTable { source: self.target.traits.source, ty }
    }

    /// A word of the part that is structure. No kernel changes those, so the host's copy will do.
    fn structure(&mut self, word: u32) -> String {
        self.read.push(self.target.place.word_column(word));
        match self.target.traits.cached {
            Some(CachedWord { argument, word: Some(first) }) => {
                self.memory.uniform(Uniform::RootWord { argument, word: first + word as usize })
            }
            Some(CachedWord { argument, word: None }) => {
                let words = self.key.roots[argument].ty.row().words() as usize;
                let address = self.address(word);
                self.memory.root_word(argument, words, &address)
            }
            None if self.memory.marks_shape => {
                let load = self.memory.function(self.target.traits.source, WordAccess::LoadShape);
                format!("{load}({})", self.address(word))
            }
            None => self.load(word),
        }
    }

    /// A tag that has a word to itself. If that is a value, the host's copy may be stale.
    fn tag_word(&mut self) -> String {
        if self.target.place.ty().row().structure.first().is_some_and(|words| words.start == 0) {
            return self.structure(0);
        }
        self.read.push(self.target.place.word_column(0));
        self.load(0)
    }

    /// If the part is an option or an enum, checks that it holds the variant at `position`.
    fn check_variant(&mut self, position: usize) {
        let TypeKind::Record(record) = self.target.place.ty().kind() else { return };
        if record.kind == RecordKind::Option {
            let tag = self.tag_word();
            self.check(&format!("{tag} != 0u"), FaultCause::Absent, "0u", "0u");
        } else if record.kind == RecordKind::Enum {
            let test = self.has_tag(position as u32);
            let tag = self.tag();
            self.check(&test, FaultCause::Variant, &tag, "0u");
        }
    }

    /// The `slice` built-in. `room` is the number of further steps that stay within the list.
    fn slice(&mut self) {
        self.line("let is_back = bitcast<i32>(by) < 0;");
        self.line(
            "let room = select(len - 1u - index, index, is_back) / max(select(by, 0u - by, is_back), 1u);",
        );
        let fits = "(by != 0u) & ((count == 0u) | ((index < len) & (count - 1u <= room)))";
        self.check(fits, FaultCause::Slice, "index", "len");
        let [start, count, by] = ["index", "select(0u, count, ok)", "by"].map(WgslExpr::primary);
        self.target.origin = ListOrigin::Slice;
        let is_narrow = self.target.place.is_narrow() && self.target.traits.addresses.is_none();
        self.writer.slice(&start, count, &by, is_narrow);
    }

    /// Goes to the element whose address is number `index` of a list of them. One that `select` found to be out
    /// of range has had its fault, and is invalid.
    fn enter_gathered(&mut self, addresses: usize) {
        let load = self.memory.function(addresses, WordAccess::Load);
        self.line("at += index * step;");
        if self.target.place.is_narrow() {
            self.line(&format!("first = {load}(at + 1u);"));
        }
        self.line(&format!("at = {load}(at); ok &= at != {NO_ADDRESS}u;"));
        self.target.place.is_list = false;
    }

    /// Goes to the address `index`, which is that of a [visited part](crate::schema::Plan::visited_parts).
    fn enter_visited(&mut self, segment: SegmentId, part: usize) {
        let mut place = Place::row(self.target.place.plan, segment);
        place.enter_part(part);
        let table = place.table();
        let traits = TargetTraits {
            columns: table.columnar.then_some(table.ty),
            cached: None,
            word_in_quad: (place.is_row && table.ty.has_quads()).then_some(0),
            ..self.target.traits
        };
        let is_aliased = place.plan.root.reaches(TypeFlags::SHARED);
        let origin = ListOrigin::Vec;
        self.target =
            HandleTarget { place, traits, is_aliased, origin, header: None, ..self.target };
        self.line("at = index; first = 0u;");
    }

    /// Goes on to what the source sees: it never holds a pointer, a transparent struct, an array or a
    /// list's header, only a number, a record or a list of elements.
    fn finish_step(&mut self) {
        self.follow_links();
        while !self.target.place.is_list && self.target.place.ty().is(TypeFlags::TRANSPARENT) {
            self.enter_field(0);
            self.follow_links();
        }
        if self.target.place.ty().number().is_none() {
            self.open_list();
        }
    }

    /// Goes from an element of a view's list to what the view selects there. It makes no check, since
    /// the host has checked these steps for every element.
    fn take_inner_level(&mut self) {
        let Some(InnerLevel { argument, level }) = self.target.traits.next_level.take() else {
            return;
        };
        let root = &self.key.roots[argument];
        if root.kind == RootKind::AnyList && level == 0 {
            self.follow_optional_link(argument);
        }
        let mut next_word = root.first_operand(level);
        let mut operand = |emitter: &mut Self| {
            let word = next_word;
            next_word += 1;
            emitter.uniform(Uniform::Argument { argument, word })
        };
        for &kind in root.inner.get(level).into_iter().flatten() {
            let step = match kind {
                Step::Field(position) => Step::Field(position),
                Step::Index(()) => Step::Index(operand(self)),
                Step::Range(()) => {
                    Step::Range(Bounds::from_operands(std::array::from_fn(|_| operand(self))))
                }
            };
            self.take(step);
        }
        if level + 1 < root.inner.len() {
            self.open_list();
            self.target.traits.next_level = Some(InnerLevel { argument, level: level + 1 });
        }
    }

    /// Follows the link that an element of a [`RootKind::AnyList`] may be. The place stays as it is,
    /// because the argument's type already describes what the link leads to.
    fn follow_optional_link(&mut self, argument: usize) {
        let [base, stride, byte] = std::array::from_fn(|operand| {
            self.uniform(Uniform::Argument { argument, word: RootKind::LIST_WORDS + operand })
        });
        self.line(&format!("if {stride} != 0u {{"));
        self.push(AddressStep::Link);
        AddressStep::Rows { base, stride }.apply(&mut self.writer);
        AddressStep::Field { distance: 0.into(), byte }.apply(&mut self.writer);
        self.line("}");
    }

    /// Sets `first` and `len` from the list's header at `at`.
    fn load_list_header(&mut self) {
        if self.key.log.is_some() {
            self.target.header = Some(self.target.place.clone());
            self.line("header = at;");
        }
        let first = self.structure(0);
        let len = self.structure(1);
        let load = format!("first = {first}; len = {len};");
        let is_cached = self.target.traits.cached.is_some();
        match self.target.row_of() {
            Some(table) if !is_cached && !table.is(TypeFlags::CHECKED) => {
                self.compute_uniform_row(self.table(table), &load);
            }
            _ => self.line(&load),
        }
    }

    /// Works a header out from its position if its table has uniform rows, and otherwise runs `load`.
    ///
    /// Such a table is the usual grid, where loading a header for each cell would cost the most. A
    /// header has two words.
    fn compute_uniform_row(&mut self, table: SourceTable, load: &str) {
        let base = self.uniform(Uniform::Base(table));
        // The rows of an array are uniform whatever else is in their table. Only a whole value has the
        // segments of its box.
        let HandleTarget { argument, place, .. } = &self.target;
        let is_whole = self.key.roots[*argument].kind == RootKind::Whole;
        let segment = (is_whole && place.fixed_lengths > 0).then_some(place.segment);
        let start = self.uniform(Uniform::UniformStart(ListRowsOf { table, segment }));
        let len = self.uniform(Uniform::UniformLen(ListRowsOf { table, segment }));
        let mut row = format!("(at - {base}) / 2u");
        if self.was_indexed {
            // The same number, in a form from which a driver can hoist all but `+ index`.
            row = format!("select({row}, (at - index * step - {base}) / 2u + index, step == 2u)");
        }
        self.line(&format!(
            "if usm_has_uniform_rows({len}) {{ len = {len}; first = {start} + {row} * len; }} else {{ {load} }}"
        ));
    }

    fn empty_if_invalid(&mut self) {
        self.line("len = select(0u, len, ok);");
    }

    /// Brings the target's traits up to date with its place, which `step` has moved.
    fn track(&mut self, step: &AddressStep<WgslExpr>) {
        let HandleTarget { place, traits, is_aliased, origin, header, .. } = &mut self.target;
        if matches!(step, AddressStep::Index { .. } | AddressStep::Range { .. }) {
            *header = None;
        }
        *origin = match *step {
            AddressStep::Array { len: WgslExpr::Constant(len), .. } => ListOrigin::Array(len),
            _ => ListOrigin::Vec,
        };
        match step {
            AddressStep::Field { .. } => {
                let words = place.layout.offset.word();
                if let Some(CachedWord { word: Some(word), .. }) = &mut traits.cached {
                    *word += words as usize;
                }
                traits.word_in_quad = traits.word_in_quad.map(|word| (word + words) % 4);
            }
            AddressStep::Rows { .. } | AddressStep::NarrowRows { .. } => {
                let table = place.table();
                traits.columns = table.columnar.then_some(table.ty);
                traits.cached = None;
                traits.word_in_quad = table.ty.has_quads().then_some(0);
                *is_aliased |= place.is_shared;
            }
            AddressStep::Array { .. } => {
                traits.word_in_quad = None;
                traits.cached = traits.cached.and_then(|CachedWord { argument, .. }| {
                    let words = self.key.roots[argument].ty.row().words();
                    (words <= MAX_INDEXED_ROOT_WORDS).then_some(CachedWord { argument, word: None })
                });
            }
            AddressStep::Link
            | AddressStep::List { .. }
            | AddressStep::Range { .. }
            | AddressStep::Index { .. } => {}
        }
    }
}

impl Navigator for AddressEmitter<'_> {
    type Word = WgslExpr;

    fn place(&mut self) -> &mut Place {
        &mut self.target.place
    }

    fn base(&mut self) -> WgslExpr {
        let table = self.table(self.target.place.table().ty);
        self.uniform(Uniform::Base(table))
    }

    fn pitch(&mut self) -> WgslExpr {
        match self.target.traits {
            // A whole root is the only row of a table with columns, so its words are adjacent.
            TargetTraits { columns: Some(ty), cached: None, .. } => {
                self.uniform(Uniform::Pitch(self.table(ty)))
            }
            _ => 1.into(),
        }
    }

    fn push(&mut self, step: AddressStep<WgslExpr>) {
        match step {
            // A link's one row is entered with no check, so it needs no `len`.
            AddressStep::Link => {
                let row = self.structure(0);
                self.line(&format!("first = {row};"));
            }
            AddressStep::List { .. } => self.load_list_header(),
            _ => step.apply(&mut self.writer),
        }
        if matches!(step, AddressStep::List { .. } | AddressStep::Array { .. }) {
            self.empty_if_invalid();
        }
        self.track(&step);
        self.was_indexed = false;
    }
}
