//! What lowering must know of a call's arguments, and what it asks of the device in return.

use std::ops::Range;

use smallvec::SmallVec;

use crate::Result;
use crate::schema::{Kind, Ty};

/// Everything about a call's arguments that changes the code. The rest arrives in [`Slot`]s.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Arrangement {
    pub roots: SmallVec<[Root; 4]>,
    pub sources: SmallVec<[Source; 4]>,
    /// Whether the index is a place in ragged rows. The last source then lists where each row ends.
    pub ragged: bool,
    /// Whether each argument has a source of its own, even where two are one buffer.
    pub overlapping: bool,
    /// Whether the host has made sure of every index, so that the kernel need check none.
    pub trusted: bool,
    /// Whether each thread has a [`rehearsal`](super::rehearsal). The same arrangement without one must
    /// allow it, and no [`Slot::EvenLen`] may be 0.
    pub rehearsed: bool,
}

/// The memory of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// This many words of the argument itself.
    Inline { argument: usize, words: u32 },
    /// All windows but the last hold `1 << shift` words.
    Buffers { windows: u32, shift: u32 },
}

/// Where an argument starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Root {
    pub source: usize,
    pub extent: Extent,
    /// The type of the part, or of the list's elements.
    pub ty: Ty,
    /// The type of the table that holds it, if that has columns.
    pub columns: Option<Ty>,
    /// Whether it is a whole row of the table of `ty`.
    pub is_row: bool,
    /// Whether it belongs to the shape.
    pub fixed: bool,
    /// The way from each element of the list to what the view selects there.
    pub hops: SmallVec<[Hop; 4]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extent {
    /// The whole value.
    Whole,
    /// One part. The argument's words are its address and its byte in that word.
    Part,
    /// The argument's words are those of a list's handle, `at`, `first`, `len` and `step`, and then
    /// three for each hop. Where the elements are `adjacent` rows, the step is known beforehand.
    List { adjacent: bool },
}

/// A step of a view that each element takes. Pointers are followed on the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Hop {
    Field(usize),
    /// To a range of a list. Its words are the start, the end and the step.
    Narrow,
    /// To one element. Its first word is the index.
    Pick,
    /// The rest applies to each element of this list.
    Each,
    /// Through a link or a list's start, unless its second word is 0. Its words are the address that
    /// row 0 leads to, the distance between rows, and the byte in that word.
    Jump,
}

/// The rounds of the loop that shows whether a driver has cut loops short. Compilers peel off a few.
pub(crate) const CANARY_ROUNDS: u32 = 8;

/// The most words in a root's row that the host keeps, so that a kernel need not load its links.
pub(crate) const KNOWN_WORDS: u64 = 256;

impl Root {
    pub fn whole(source: usize, ty: Ty) -> Result<Self> {
        Ok(Self {
            source,
            extent: Extent::Whole,
            ty,
            columns: ty.plan()?.tables[0].columnar.then_some(ty),
            is_row: true,
            fixed: false,
            hops: SmallVec::new(),
        })
    }
}

impl Source {
    pub const ONE_WINDOW: Self = Self::Buffers { windows: 1, shift: 0 };
}

impl Arrangement {
    /// Each argument a box of its own, but for numbers, which come by value.
    pub fn plain(arguments: &[Ty]) -> Result<Self> {
        let mut plain = Self::default();
        for (argument, &ty) in arguments.iter().enumerate() {
            plain.roots.push(Root::whole(argument, ty)?);
            plain.sources.push(match ty.number() {
                Some(_) => Source::Inline { argument, words: ty.row().words() as u32 },
                None => Source::ONE_WINDOW,
            });
        }
        Ok(plain)
    }

    /// One arrangement for most boxes and views, where the code cannot follow the arguments.
    pub fn general(arguments: &[Ty]) -> Result<Self> {
        let mut general = Self { overlapping: true, ..Self::plain(arguments)? };
        for root in general.roots.iter_mut().filter(|root| root.ty.number().is_none()) {
            (root.extent, root.is_row) = (Extent::Part, false);
            if let Kind::List(element) = *root.ty.bare().kind() {
                (root.extent, root.ty) = (Extent::List { adjacent: false }, element);
                root.hops.push(Hop::Jump);
                if matches!(element.bare().kind(), Kind::List(_)) {
                    root.hops.extend([Hop::Narrow, Hop::Each]);
                }
            }
            root.columns = Some(root.ty).filter(|ty| !ty.row().is_narrow());
        }
        Ok(general)
    }
}

/// A word of the uniform buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    /// Where in the buffer of faults this run's go.
    Faults,
    /// Along an axis: how many indices there are.
    Count(usize),
    /// Along an axis: the first index of this dispatch.
    Offset(usize),
    /// Along an axis: the base 2 logarithm of a workgroup's size.
    Tile(usize),
    /// Along an axis: the workgroups of this dispatch.
    Groups(usize),
    /// How many ragged rows there are.
    Rows,
    /// [`CANARY_ROUNDS`], which the compiler cannot know.
    Canary,
    Argument(usize, usize),
    /// Of a shader's source: one more than the source whose bindings serve it, or else 0.
    Alias(usize),
    /// A word of the root's row of an argument.
    Known(usize, usize),
    /// Of a source's table: its address.
    Base(usize, Ty),
    /// The distance between its columns.
    Pitch(usize, Ty),
    /// If its rows are lists of one length that follow each other: their length, or else 0.
    EvenLen(usize, Ty),
    /// Where the first of those starts.
    EvenStart(usize, Ty),
}

/// A storage binding of one window. They are numbered from [`Binding::FIRST`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Binding {
    pub source: usize,
    pub window: usize,
    pub writable: bool,
    /// Of one element.
    pub bytes: u64,
}

impl Binding {
    pub const UNIFORM: u32 = 0;
    pub const FAULTS: u32 = 1;
    pub const FIRST: u32 = 2;
}

/// What a kernel may store through one argument.
#[derive(Clone, Debug, Default)]
pub(crate) struct Writes {
    /// An operation that does.
    pub witness: Option<usize>,
    /// Segments of the plan of the root's type, each with bytes of its row.
    pub columns: Vec<(usize, Range<u32>)>,
}
