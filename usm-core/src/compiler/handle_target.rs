//! Where in the data a handle may point, as far as that is known at compile time.
//!
//! A handle holds an address, which is known only at run time. The code that uses it also depends on
//! things that no address shows: which buffer to load from, and whether the row lies in columns. A
//! [`HandleTarget`] holds those. If handles with different targets reach one operation, its function
//! switches on a number in the handle, which stands for the target's [`CodeKey`].

use std::ops::Range;

use crate::path::Place;
use crate::schema::{PartLayout, TableId, Ty, TypeFlags};
use crate::units::ByteOffset;

#[derive(Clone)]
pub(super) struct HandleTarget {
    /// The argument that the path started from.
    pub argument: usize,
    /// The part, or the list's elements. Its plan is that of the argument's root.
    pub place: Place,
    pub traits: TargetTraits,
    /// Whether a path that is not atomic may lead to the same words.
    pub is_aliased: bool,
    /// Where it came from, if it is a list.
    pub origin: ListOrigin,
    /// For a list with a header, in a kernel that edits: where that lies.
    pub header: Option<Place>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum ListOrigin {
    Vec,
    /// The keys or the values of a map.
    Map,
    /// With its length.
    Array(u32),
    Slice,
}

/// What the code for a handle depends on, besides its [`Place`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct TargetTraits {
    /// The memory that holds it.
    pub source: usize,
    /// The type of the table that holds it, if that table has columns. It is not always the place's
    /// table, since a view may start in the middle of a row.
    pub columns: Option<Ty>,
    /// Set while it lies in a root's row that the uniforms hold a copy of.
    pub cached: Option<CachedWord>,
    /// The position of its word within a quad, in a table that [has them](Ty::has_quads).
    pub word_in_quad: Option<u32>,
    /// For a list of a view: the steps that lead from each element to what the view selects there.
    pub next_level: Option<InnerLevel>,
    /// Whether it is the result of `find`: a list of one element or none, which acts as an `Option`.
    pub is_found: bool,
    /// For a list whose registers count in a list of [addresses](crate::path::ArgumentRoot::addresses): the
    /// source of those.
    pub addresses: Option<usize>,
}

/// A word of the root's row of an argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CachedWord {
    pub argument: usize,
    /// `None` within an array, where the word depends on an index.
    pub word: Option<usize>,
}

/// One of the [inner levels](crate::path::ArgumentRoot::inner) of an argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct InnerLevel {
    pub argument: usize,
    pub level: usize,
}

/// Everything that the generated code for a target depends on.
///
/// Targets with one key share a case of each switch, and only one of them is used to write it. So any
/// fact that changes the code, or the key of a target that a step leads to, must be in here.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CodeKey {
    ty: Ty,
    is_list: bool,
    row_of: Option<Ty>,
    is_atomic: bool,
    traits: TargetTraits,
    /// The argument and the table that a list's header lies in, and its position in the row.
    header: Option<(usize, TableId, ByteOffset)>,
    /// The argument and the part of its plan, on the way to an array's rows. Those are found by their segment.
    to_grid: Option<(usize, *const PartLayout, u8)>,
}

/// Tells targets apart: by their code, and by what a store through them changes or is refused for.
///
/// It holds no count of steps, and a plan has finitely many parts. So a walk of a recursive type comes
/// back to a key that it has met, which is why the solver ends.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct TargetKey {
    code: CodeKey,
    argument: usize,
    /// The address identifies the part of the plan, and with it the segment.
    layout: *const PartLayout,
    bytes: Range<ByteOffset>,
    is_fixed: bool,
    is_aliased: bool,
    origin: ListOrigin,
    header: Option<*const PartLayout>,
}

impl HandleTarget {
    /// The type of the table that it is a whole row of.
    pub fn row_of(&self) -> Option<Ty> {
        self.place.is_row.then(|| self.place.table().ty)
    }

    pub fn code_key(&self) -> CodeKey {
        let Place { layout, fixed_lengths, .. } = self.place;
        let leads_to_grid = fixed_lengths > 0 || layout.ty.reaches(TypeFlags::GRID);
        CodeKey {
            to_grid: leads_to_grid.then_some((self.argument, layout, fixed_lengths)),
            ty: self.place.ty(),
            is_list: self.place.is_list,
            row_of: self.row_of(),
            is_atomic: self.place.is_atomic,
            traits: self.traits,
            header: self.header.as_ref().map(|it| (self.argument, it.table_id(), it.bytes.start)),
        }
    }

    pub fn key(&self) -> TargetKey {
        TargetKey {
            code: self.code_key(),
            argument: self.argument,
            layout: self.place.layout,
            bytes: self.place.bytes.clone(),
            is_fixed: self.place.is_fixed,
            is_aliased: self.is_aliased,
            origin: self.origin,
            header: self.header.as_ref().map(|header| std::ptr::from_ref(header.layout)),
        }
    }
}
