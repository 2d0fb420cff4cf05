//! The code that takes a handle a step further.
//!
//! It works on the variables `at` (an address), `ok` (whether the handle is valid), and, for a
//! list, `len` and `step`. Several narrow numbers share a word: `first` is then the position of a
//! list's first element among them, or the byte of a single one.

use super::arrangement::{Arrangement, Extent, Hop, KNOWN_WORDS, Slot, Source};
use super::emit::{Access, Memory};
use super::fault::Cause;
use super::graph::Step;
use super::spot::{Count, Layout, Spot};
use crate::Result;
use crate::schema::{Form, Kind, Site, Traits, Ty};

/// The most words in a root's row whose arrays take their structure from the uniforms. Threads that
/// read different uniforms take turns.
const INDEXED: u64 = 64;

/// Takes one spot through one step.
pub(super) struct Stepper<'a> {
    pub spot: Spot,
    pub code: String,
    /// Whether the last thing done was to go `index` rows along a list.
    was_indexed: bool,
    memory: &'a mut Memory,
    arrangement: &'a Arrangement,
}

/// Whether the type is a 32-bit number, or lists of them, which has no field to mark `atomic`.
fn is_bare(ty: Ty) -> bool {
    match ty.pointee().kind() {
        Kind::List(element) | Kind::Array(element, _) => is_bare(*element),
        kind => matches!(kind, Kind::Scalar(_)),
    }
}

impl<'a> Stepper<'a> {
    pub fn new(spot: Spot, memory: &'a mut Memory, arrangement: &'a Arrangement) -> Self {
        Self { spot, code: String::new(), was_indexed: false, memory, arrangement }
    }

    /// Opens argument `n`, which has the type `declared`.
    pub fn argument(
        n: usize,
        declared: Ty,
        memory: &'a mut Memory,
        arrangement: &'a Arrangement,
    ) -> Result<Self> {
        let root = &arrangement.roots[n];
        let plan = root.ty.plan()?;
        let site = &plan.segments[0].site;
        let is_buffer = matches!(arrangement.sources[root.source], Source::Buffers { .. });
        let is_known =
            is_buffer && root.extent == Extent::Whole && root.ty.row().words() <= KNOWN_WORDS;
        let layout = Layout {
            source: root.source,
            ty: site.ty,
            count: Count::One,
            columns: root.columns,
            row_of: root.is_row.then_some(root.ty),
            known: is_known.then_some((n, Some(0))),
            lane: (root.is_row && root.ty.has_quads()).then_some(0),
            view: (!root.hops.is_empty()).then_some((n, 0)),
            atomic: is_bare(declared),
        };
        let aliased = layout.atomic
            && arrangement.roots.iter().filter(|other| other.source == root.source).count() > 1;
        let spot = Spot {
            layout,
            argument: n,
            plan,
            site,
            segment: 0,
            bytes: 0..site.bytes,
            in_array: false,
            fixed: root.fixed,
            aliased,
        };
        let mut stepper = Self::new(spot, memory, arrangement);
        stepper.line("ok = true;");
        let names: &[&str] = match root.extent {
            Extent::Whole => &[],
            Extent::Part => &["at", "first"],
            Extent::List { adjacent: true } => &["at", "first", "len"],
            Extent::List { adjacent: false } => &["at", "first", "len", "step"],
        };
        for (word, name) in names.iter().enumerate() {
            let slot = stepper.memory.slot(Slot::Argument(n, word));
            stepper.line(&format!("{name} = {slot};"));
        }
        if root.extent == (Extent::List { adjacent: true }) {
            stepper.line(&format!("step = {}u;", stepper.stride()));
        }
        match root.extent {
            Extent::List { .. } => stepper.spot.layout.count = Count::List,
            _ => stepper.settle(),
        }
        Ok(stepper)
    }

    fn line(&mut self, line: &str) {
        self.was_indexed = false;
        self.code += "    ";
        self.code += line;
        self.code.push('\n');
    }

    fn check(&mut self, test: &str, cause: Cause, index: &str, length: &str) {
        self.line(&format!("ok &= usm_check({test}, {}, {index}, {length});", cause.code()));
    }

    /// The distance that this many words of a row span.
    pub fn words(&mut self, words: u32) -> String {
        match self.spot.layout.columns {
            Some(table) if words > 0 && self.spot.layout.known.is_none() => format!(
                "{words}u * {}",
                self.memory.slot(Slot::Pitch(self.spot.layout.source, table))
            ),
            _ => format!("{words}u"),
        }
    }

    /// The distance between rows of the table; for narrow ones, counted in elements.
    fn stride(&self) -> u32 {
        let bytes = self.spot.site.bytes;
        if self.spot.layout.columns.is_some() || !bytes.is_multiple_of(4) { 1 } else { bytes / 4 }
    }

    /// A word of structure, which no kernel changes.
    pub fn structure(&mut self, word: u32) -> String {
        match self.spot.layout.known {
            Some((argument, Some(first))) => {
                self.memory.slot(Slot::Known(argument, first + word as usize))
            }
            Some((argument, None)) => {
                let words = self.arrangement.roots[argument].ty.row().words() as usize;
                self.memory.root_word(argument, words, &format!("at + {word}u"))
            }
            None => self.load(word),
        }
    }

    /// A plain load of a word.
    pub fn load(&mut self, word: u32) -> String {
        let (Layout { source, lane, .. }, offset) = (self.spot.layout, self.words(word));
        match lane.map(|lane| (lane + word) % 4) {
            Some(lane) => {
                format!("{}(at + {offset}, {lane}u)", self.memory.function(source, Access::Lane))
            }
            None => format!("{}(at + {offset})", self.memory.function(source, Access::Load)),
        }
    }

    /// The tag of an enum with payloads, or of an option.
    pub fn tag(&mut self) -> String {
        match self.spot.site.niche {
            Some(niche) => format!("usm_niche({}, {}u)", self.structure(niche.word), niche.variant),
            None => self.structure(0),
        }
    }

    /// The test that the tag is `n`.
    pub fn has_tag(&mut self, n: u32) -> String {
        match self.spot.site.niche {
            Some(niche) if niche.variant == n => {
                format!("(bitcast<i32>({}) >= 0)", self.structure(niche.word))
            }
            Some(niche) => format!("({} == {}u)", self.structure(niche.word), !n),
            None => format!("({} == {n}u)", self.structure(0)),
        }
    }

    pub fn take(&mut self, step: Step) {
        match step {
            Step::Field(_) if self.spot.layout.count == Count::Found => {
                self.check("len > 0u", Cause::Absent, "0u", "0u");
                self.element("0u");
                self.settle();
            }
            Step::Field(n) => {
                self.variant(n);
                self.field(n);
                self.settle();
            }
            Step::Element => {
                self.check("index < len", Cause::Index, "index", "len");
                self.element("index");
                self.was_indexed = true;
                self.follow_view();
            }
            Step::Component => {
                self.open_list();
                self.check("index < len", Cause::Index, "index", "len");
                self.element("index");
            }
            Step::Slice => {
                self.line("let is_back = bitcast<i32>(by) < 0;");
                self.line("let room = select(len - 1u - index, index, is_back) / max(select(by, 0u - by, is_back), 1u);");
                self.check(
                    "(by != 0u) & ((count == 0u) | ((index < len) & (count - 1u <= room)))",
                    Cause::Slice,
                    "index",
                    "len",
                );
                self.line("len = select(0u, count, ok);");
                self.advance("index");
                self.line("step *= by;");
            }
            Step::Found => self.spot.layout.count = Count::Found,
            Step::PlainTag | Step::Argument(_) => {}
        }
    }

    /// Checks that field `n` is there.
    fn variant(&mut self, n: usize) {
        let Kind::Record(record) = self.spot.site.ty.kind() else { return };
        if record.form == Form::Option {
            let tag = self.structure(0);
            self.check(&format!("{tag} != 0u"), Cause::Absent, "0u", "0u");
        } else if record.form == Form::Enum {
            self.spot.layout.known.take_if(|_| record.is_plain_enum());
            let (test, tag) = (self.has_tag(n as u32), self.tag());
            self.check(&test, Cause::Variant, &tag, "0u");
        }
    }

    fn enter(&mut self, site: &'static Site) {
        (self.spot.site, self.spot.layout.ty, self.spot.layout.row_of) = (site, site.ty, None);
    }

    fn field(&mut self, n: usize) {
        let Kind::Record(record) = self.spot.site.ty.kind() else { return };
        let (field, site) = (&record.fields[n], &self.spot.site.parts[n]);
        let offset = self.words(site.offset / 4);
        self.line(&format!("at += {offset}; first = {}u;", site.offset % 4));
        self.enter(site);
        let spot = &mut self.spot;
        let words = site.offset / 4;
        if let Some((_, Some(word))) = &mut spot.layout.known {
            *word += words as usize;
        }
        spot.layout.lane = spot.layout.lane.map(|lane| (lane + words) % 4);
        spot.layout.atomic |= field.is_atomic();
        spot.fixed |= field.fixed;
        if !spot.in_array {
            spot.bytes =
                spot.bytes.start + site.offset..spot.bytes.start + site.offset + site.bytes;
        }
    }

    /// Moves a list's start by this many elements.
    fn advance(&mut self, elements: &str) {
        let position = if self.spot.site.bytes.is_multiple_of(4) { "at" } else { "first" };
        self.line(&format!("{position} += {elements} * step;"));
    }

    fn element(&mut self, index: &str) {
        self.advance(index);
        let bytes = self.spot.site.bytes;
        if !bytes.is_multiple_of(4) {
            let (word, per_word) = (self.words(1), 4 / bytes);
            self.line(&format!(
                "at += first / {per_word}u * {word}; first = first % {per_word}u * {bytes}u;"
            ));
        }
        self.spot.layout.count = Count::One;
    }

    /// Goes from a link or a list's header to the rows that start at row `first` of their table.
    fn descend(&mut self) {
        let (site, spot) = (self.spot.site, &mut self.spot);
        let target = spot.plan.target(site);
        let table = &spot.plan.tables[target.table];
        (spot.segment, spot.bytes, spot.in_array) = (site.segment, 0..table.bytes, false);
        spot.aliased |= site.shared;
        self.enter(&target.site);
        let layout = &mut self.spot.layout;
        (layout.columns, layout.row_of, layout.known) =
            (table.columnar.then_some(table.ty), Some(table.ty), None);
        (layout.count, layout.lane) = (Count::List, table.ty.has_quads().then_some(0));
        let (base, stride) = (self.memory.slot(Slot::Base(layout.source, table.ty)), self.stride());
        self.line(&match table.bytes % 4 {
            0 => format!("at = {base} + first * {stride}u; step = {stride}u;"),
            _ => format!("at = {base}; step = 1u;"),
        });
    }

    fn follow_links(&mut self) {
        while self.spot.layout.count == Count::One
            && matches!(self.spot.site.ty.kind(), Kind::Link(_))
        {
            let row = self.structure(0);
            self.line(&format!("first = {row};"));
            self.descend();
            self.element("0u");
        }
    }

    fn open_list(&mut self) {
        self.follow_links();
        match self.spot.site.ty.kind() {
            _ if self.spot.layout.count != Count::One => {}
            Kind::Array(_, len) => {
                let element = &self.spot.site.parts[0];
                let step = if element.bytes.is_multiple_of(4) {
                    self.words(element.bytes / 4)
                } else {
                    "1u".into()
                };
                self.line(&format!("len = select(0u, {len}u, ok); first = 0u; step = {step};"));
                self.enter(element);
                let Spot { layout, in_array, .. } = &mut self.spot;
                (layout.count, layout.lane, *in_array) = (Count::List, None, true);
                let is_short =
                    |argument: usize| self.arrangement.roots[argument].ty.row().words() <= INDEXED;
                layout.known = layout.known.and_then(|(n, _)| is_short(n).then_some((n, None)));
            }
            Kind::List(_) => {
                let load = format!("first = {}; len = {};", self.structure(0), self.structure(1));
                match self.spot.layout {
                    // Rows of one length are the usual grid, where a load here would cost the most.
                    Layout { row_of: Some(table), known: None, source, .. }
                        if !table.is(Traits::CHECKED) =>
                    {
                        let [base, start, len] = [Slot::Base, Slot::EvenStart, Slot::EvenLen]
                            .map(|slot| self.memory.slot(slot(source, table)));
                        let mut row = format!("(at - {base}) / 2u");
                        if self.was_indexed {
                            // A driver then finds the list's own row once, and not for each index.
                            row = format!(
                                "select({row}, (at - index * step - {base}) / 2u + index, step == 2u)"
                            );
                        }
                        self.line(&format!("if usm_is_even({len}) {{ len = {len}; first = {start} + {row} * len; }} else {{ {load} }}"));
                    }
                    _ => self.line(&load),
                }
                self.line("len = select(0u, len, ok);");
                self.descend();
            }
            _ => {}
        }
    }

    /// Goes on to what a kernel sees here.
    fn settle(&mut self) {
        self.follow_links();
        if self.spot.site.ty.number().is_none() {
            self.open_list();
        }
    }

    /// Takes an element of a view through its hops. The host has checked that they stay in range.
    fn follow_view(&mut self) {
        let Some((argument, next)) = self.spot.layout.view.take() else { return self.settle() };
        let hops = &self.arrangement.roots[argument].hops;
        for (n, hop) in hops.iter().enumerate().skip(next) {
            if let Hop::Field(field) = hop {
                self.follow_links();
                self.field(*field);
                continue;
            }
            if *hop != Hop::Jump {
                self.open_list();
            }
            let mut word =
                |word: usize| self.memory.slot(Slot::Argument(argument, 4 + 3 * n + word));
            match hop {
                Hop::Jump => {
                    let (start, stride, byte) = (word(0), word(1), word(2));
                    let row = self.structure(0);
                    self.line(&format!(
                        "if {stride} != 0u {{ at = {start} + {row} * {stride}; first = {byte}; }}"
                    ));
                }
                Hop::Narrow => {
                    let (start, end, by) = (word(0), word(1), word(2));
                    self.line(&format!(
                        "let range{n} = usm_narrow(len, {start}, {end}, {by}); len = range{n}.y;"
                    ));
                    self.advance(&format!("range{n}.x"));
                    self.line(&format!("step *= {by};"));
                }
                Hop::Pick => {
                    let index = word(0);
                    self.element(&index);
                }
                _ => {
                    return self.spot.layout.view =
                        (n + 1 < hops.len()).then_some((argument, n + 1));
                }
            }
        }
        self.settle();
    }
}
