//! From the steps of a path to address steps, by way of the types.
//!
//! A step says little by itself. `[2]` may index an array that lies in the row, a list in another table,
//! or a list behind three pointers. A [`Place`] knows what type a path has reached, and a [`Navigator`]
//! turns the next step into the address steps that this type needs:
//!
//! ```text
//! place                step    address steps
//! Node                 .pos    Field
//! [f32; 9]             [2]     Array, Index
//! Box<Vec<u8>>         [2]     Link, Rows, Index(0), List, NarrowRows, Index
//! ```

use std::ops::Range;

use super::address::{AddressStep, Bounds, Packing, Word, saturate};
use super::step::Step;
use crate::schema::{
    Column, PartLayout, Plan, RecordType, SegmentId, Table, TableId, Ty, TypeFlags, TypeKind,
};
use crate::units::ByteOffset;

/// What the types say of the part that a path has reached. It holds no address.
#[derive(Clone)]
pub(crate) struct Place {
    pub plan: &'static Plan,
    /// The rows that the part lies in.
    pub segment: SegmentId,
    pub layout: &'static PartLayout,
    /// Whether the path has reached a list of such parts, and has yet to choose among them.
    pub is_list: bool,
    /// The bytes of the row that the part may lie in. Within an array, they are the whole array's.
    pub bytes: Range<ByteOffset>,
    in_array: bool,
    /// Whether the part is a whole row.
    pub is_row: bool,
    /// Whether the link or list that led to this row may share it with others.
    pub is_shared: bool,
    /// Whether the row was reached through a pointer, and not through a list.
    is_pointee: bool,
    /// Whether it belongs to the shape, as a map's keys and a C array's count do, and so is read-only.
    pub is_fixed: bool,
    /// How many levels of lists, from this part down, must keep their lengths.
    pub fixed_lengths: u8,
    /// Whether kernels may use atomics on it.
    pub is_atomic: bool,
    /// Whether it is, or lies within, a `with` field.
    pub is_converted: bool,
    /// Whether it is a raw pointer.
    pub is_raw: bool,
}

impl Place {
    /// One whole row of a segment.
    pub fn row(plan: &'static Plan, segment: SegmentId) -> Self {
        let layout = &plan.segments[segment].layout;
        Self {
            plan,
            segment,
            layout,
            is_list: false,
            bytes: ByteOffset::ZERO..ByteOffset(layout.bytes),
            in_array: false,
            is_row: true,
            is_shared: false,
            is_pointee: false,
            is_fixed: false,
            fixed_lengths: 0,
            is_atomic: false,
            is_converted: false,
            is_raw: false,
        }
    }

    /// The part's type, without wrappers such as `Cell`.
    pub fn ty(&self) -> Ty {
        self.layout.ty
    }

    pub fn table_id(&self) -> TableId {
        self.plan.segments[self.segment].table
    }

    pub fn table(&self) -> &'static Table {
        &self.plan.tables[self.table_id()]
    }

    /// Whether the part is a number that takes less than a word.
    pub fn is_narrow(&self) -> bool {
        !self.layout.bytes.is_multiple_of(4)
    }

    /// Whether the part is all that an `Rc`, an `Arc` or a reference points to.
    pub fn is_shared_pointee(&self) -> bool {
        self.is_row && self.is_pointee && self.is_shared
    }

    /// Whether to store all of the part would change something that is fixed.
    pub fn is_read_only(&self) -> bool {
        let is_partly_fixed = |ty: Ty| ty.is(TypeFlags::PARTLY_FIXED);
        self.is_fixed
            || is_partly_fixed(self.ty())
            || matches!(*self.ty().kind(), TypeKind::List(element) if is_partly_fixed(element))
    }

    /// Why the list whose header this is cannot gain or lose elements, if it cannot.
    pub fn why_not_resizable(&self) -> Option<String> {
        let why = if self.is_fixed {
            "it is a map's key, or belongs to the links of a graph"
        } else if self.fixed_lengths > 0 {
            "it belongs to an array or a graph, whose shape is fixed"
        } else if self.layout.shared || self.is_raw {
            "it is a shared, borrowed or C slice"
        } else if self.layout.pinned {
            "raw pointers may point into it"
        } else {
            return self.ty().parts()[0].why_not_movable();
        };
        Some(why.into())
    }

    /// Goes from a whole row to its part number `n`, counting the row and then all parts in order. It takes no
    /// address step, so the caller must have the address.
    pub fn enter_part(&mut self, mut n: usize) {
        while n > 0 {
            n -= 1;
            let mut position = 0;
            while let Some(rest) = n.checked_sub(self.layout.parts[position].count()) {
                (n, position) = (rest, position + 1);
            }
            match self.ty().kind() {
                TypeKind::Record(record) => self.move_to_field(record, position),
                _ => self.move_to_element(),
            }
        }
    }

    fn move_to_field(&mut self, record: &RecordType, position: usize) {
        let (field, layout) = (&record.fields[position], &self.layout.parts[position]);
        self.bytes = self.bytes_of(layout.offset..layout.offset + layout.bytes);
        self.layout = layout;
        self.is_row = false;
        self.is_fixed |= field.fixed;
        self.fixed_lengths = field.fixed_lengths;
        self.is_atomic |= field.is_atomic();
        self.is_converted |= field.ty.is(TypeFlags::UNCLONED);
        self.is_raw = field.ty.is(TypeFlags::RAW);
    }

    /// From an array.
    fn move_to_element(&mut self) {
        self.layout = &self.layout.parts[0];
        self.is_row = false;
        self.in_array = true;
    }

    /// The distance from one row of the table to the next, as the `step` register counts it.
    pub fn row_stride(&self) -> u32 {
        let table = self.table();
        if table.columnar || !table.bytes.is_multiple_of(4) { 1 } else { table.bytes / 4 }
    }

    /// The step from a row number to those rows of the table, which lies at `base`.
    pub fn rows_step<W: Word>(&self, base: W) -> AddressStep<W> {
        if self.is_narrow() {
            return AddressStep::NarrowRows { base };
        }
        AddressStep::Rows { base, stride: self.row_stride().into() }
    }

    /// How a list of such parts shares words, if they are narrow. `pitch` is that of their table.
    pub fn packing<W: Word>(&self, pitch: impl FnOnce() -> W) -> Option<Packing<W>> {
        let shift = self.is_narrow().then(|| (4 / self.layout.bytes).ilog2())?;
        Some(Packing { shift: shift.into(), pitch: pitch() })
    }

    /// What a load of the part may read, and a store change.
    pub fn column(&self) -> Column {
        Column { segment: self.segment, start: self.bytes.start, end: self.bytes.end }
    }

    /// The column of one word of the part.
    pub fn word_column(&self, word: u32) -> Column {
        let Range { start, end } = self.bytes_of(ByteOffset(4 * word)..ByteOffset(4 * word + 4));
        Column { segment: self.segment, start, end }
    }

    /// The bytes of the row that the bytes `within` the part may lie in.
    pub fn bytes_of(&self, within: Range<ByteOffset>) -> Range<ByteOffset> {
        if self.in_array {
            return self.bytes.clone();
        }
        self.bytes.start + within.start.0..self.bytes.start + within.end.0
    }
}

/// Follows a path through the types, and is given each address step on the way.
///
/// An implementation supplies the two operands that depend on the box. The host has them as numbers; a
/// kernel reads them from its uniforms.
pub(crate) trait Navigator {
    type Word: Word;

    fn place(&mut self) -> &mut Place;
    /// The address of the place's table.
    fn base(&mut self) -> Self::Word;
    /// The distance from one word of the place's row to the next.
    fn pitch(&mut self) -> Self::Word;
    /// Takes an address step. For `Link` and `List`, the place is still the part that is loaded; for the
    /// others, it is already the one that the step leads to.
    fn push(&mut self, step: AddressStep<Self::Word>);

    /// Takes a step of a path, after following any pointers.
    fn take(&mut self, step: Step<usize, Self::Word, Bounds<Self::Word>>) {
        match step {
            Step::Field(position) => {
                self.follow_links();
                self.enter_field(position);
            }
            Step::Index(index) => {
                self.open_list();
                self.enter_element(index);
            }
            Step::Range(bounds) => {
                self.open_list();
                let is_narrow = self.place().is_narrow();
                self.push(AddressStep::Range { bounds, is_narrow });
            }
        }
    }

    /// Goes through pointers until the place is something else.
    fn follow_links(&mut self) {
        while !self.place().is_list && matches!(self.place().ty().kind(), TypeKind::Link(_)) {
            self.push(AddressStep::Link);
            self.enter_rows();
            self.enter_element(0.into());
        }
    }

    /// Follows pointers, and then goes from an array or a list's header to its elements. It leaves any
    /// other place as it is.
    fn open_list(&mut self) {
        self.follow_links();
        if self.place().is_list {
            return;
        }
        if self.place().ty().is(TypeFlags::GRID) {
            self.enter_field(0);
        }
        match *self.place().ty().kind() {
            TypeKind::Array(_, len) => self.enter_array(len),
            TypeKind::List(_) => {
                let pitch = self.pitch();
                self.push(AddressStep::List { pitch });
                self.enter_rows();
            }
            _ => {}
        }
    }

    /// The distance that this many words of the place's row span.
    fn distance(&mut self, words: u32) -> Self::Word {
        if words == 0 { 0.into() } else { Self::Word::from(words).times(&self.pitch()) }
    }

    fn enter_field(&mut self, position: usize) {
        let place = self.place();
        let TypeKind::Record(record) = place.ty().kind() else { return };
        place.move_to_field(record, position);
        let layout = place.layout;
        let distance = self.distance(layout.offset.word());
        self.push(AddressStep::Field { distance, byte: layout.offset.byte_in_word().into() });
    }

    fn enter_array(&mut self, len: usize) {
        let place = self.place();
        place.move_to_element();
        place.is_list = true;
        let words = (!place.is_narrow()).then_some(place.layout.bytes / 4);
        let stride = words.map_or_else(|| 1.into(), |words| self.distance(words));
        self.push(AddressStep::Array { len: saturate(len).into(), stride });
    }

    /// Goes from a link or a list that has just been loaded to the rows that it names.
    fn enter_rows(&mut self) {
        let place = self.place();
        *place = Place {
            is_list: true,
            is_shared: place.layout.shared,
            is_pointee: matches!(place.ty().kind(), TypeKind::Link(_)),
            is_fixed: place.is_fixed,
            fixed_lengths: place.fixed_lengths.saturating_sub(1),
            is_atomic: place.is_atomic,
            is_converted: place.is_converted,
            ..Place::row(place.plan, place.layout.segment)
        };
        let base = self.base();
        let step = self.place().rows_step(base);
        self.push(step);
    }

    fn enter_element(&mut self, index: Self::Word) {
        self.place().is_list = false;
        let packing = self.place().clone().packing(|| self.pitch());
        self.push(AddressStep::Index { index, packing });
    }
}
