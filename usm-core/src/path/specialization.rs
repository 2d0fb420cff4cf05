//! What a kernel must know of its arguments when it is compiled.
//!
//! One source becomes different WGSL for a whole box, for a column of it, or for a value in the
//! uniforms. A [`SpecializationKey`] holds those differences, and a kernel keeps a pipeline for each key.
//! Addresses, lengths and indices are not in it, so a new one of those compiles nothing.
//!
//! ```text
//! argument                       kind            inner levels    its words, in the uniforms
//! &grid                          Whole           none            none
//! grid.view(at![[2][..;2]])      List            none            at, first, len, step
//! grid.view(at![[..][7]])        List            [Index]         at, first, len, step, 7
//! ```

use smallvec::{SmallVec, smallvec};

use super::address::Bounds;
use super::step::{Step, StepKind};
use crate::Result;
use crate::schema::{TableId, Ty, TypeKind};

/// The host keeps a copy of a root's row up to this size. Kernels then take its links and lengths from
/// the uniforms, and load none.
pub(crate) const MAX_CACHED_ROOT_WORDS: u64 = 256;

/// Everything about a call's arguments that changes the generated code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct SpecializationKey {
    /// One for each argument.
    pub roots: SmallVec<[ArgumentRoot; 4]>,
    /// The memories that they lie in. Views of one box share one.
    pub sources: SmallVec<[MemorySource; 4]>,
    /// The source that lists the values which `run_each` visits.
    pub visited: Option<usize>,
    /// The source that takes the kernel's edits of lists.
    pub log: Option<usize>,
    /// Whether `run_ragged` starts it. The last source then describes the rows.
    pub ragged: bool,
    /// How the function's results are combined, if they are. The source after those of the arguments then
    /// takes the partial results.
    pub reduce: Option<Reduce>,
    /// Whether each argument has a source of its own even where two are one buffer, as in a `Shader`.
    pub overlapping: bool,
    /// Whether the host has checked every index, so that the kernel need check none.
    pub trusted: bool,
    /// Whether each thread has a bounds pre-pass. The same key without one must allow it, and every
    /// table of lists that the kernel indexes must have uniform rows.
    pub prepass: bool,
}

/// How [`Kernel::reduce`](crate::Kernel::reduce) combines numbers. Each component of a vector goes by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduce {
    /// Integers wrap at their width. The sum of nothing is 0.
    Sum,
    /// It skips NaN. The least of nothing is the type's greatest number, or infinity.
    Min,
    /// It skips NaN. The greatest of nothing is the type's least number, or minus infinity.
    Max,
}

/// The memory of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum MemorySource {
    /// The uniforms: an argument that is passed by value, of this many words.
    Inline { argument: usize, words: u32 },
    /// Storage buffers. All windows but the last hold `1 << shift` words.
    Buffers { windows: u32, shift: u32 },
}

impl MemorySource {
    pub const ONE_WINDOW: Self = Self::Buffers { windows: 1, shift: 0 };
}

/// Where an argument starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ArgumentRoot {
    /// Its position in [`SpecializationKey::sources`].
    pub source: usize,
    pub kind: RootKind,
    /// The type of the part, or of the list's elements.
    pub ty: Ty,
    /// The type of the table that holds it, if that table has columns.
    pub columns: Option<Ty>,
    /// Whether it is a whole row of the table of `ty`.
    pub is_row: bool,
    /// Whether it belongs to the shape, and so is read-only.
    pub is_fixed: bool,
    /// For a list that `select` or `flatten` has made: the source that holds the address of each element. The
    /// list's registers then count in that.
    pub addresses: Option<usize>,
    /// The levels of a view's path after the first, less an empty last one. The kernel takes one after
    /// each index. Their operands follow the words of [`kind`](Self::kind), in order.
    pub inner: SmallVec<[SmallVec<[StepKind; 2]>; 1]>,
}

/// What an argument's first words are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RootKind {
    /// The whole value, which needs none.
    Whole,
    /// One part: the registers `at` and `first`.
    Part,
    /// A list: all four registers. If its elements are `adjacent` rows, `step` is known at compile time.
    List { adjacent: bool },
    /// A list in a `Shader`, which is compiled once for all views. Each element may be a link or a list's
    /// header that must be followed, so three words come after the registers: the address that row 0
    /// leads to; the distance between rows, or 0 if there is nothing to follow; and the byte in that word.
    AnyList,
}

impl RootKind {
    /// The words that hold the registers of a list.
    pub const LIST_WORDS: usize = 4;
}

impl ArgumentRoot {
    /// A whole value of type `ty`.
    pub fn whole(source: usize, ty: Ty, is_columnar: bool) -> Self {
        Self {
            source,
            kind: RootKind::Whole,
            ty,
            columns: is_columnar.then_some(ty),
            is_row: true,
            is_fixed: false,
            addresses: None,
            inner: SmallVec::new(),
        }
    }

    /// The position, among the argument's words, of the first operand of an inner level.
    pub fn first_operand(&self, level: usize) -> usize {
        let operands = self.inner[..level].iter().flatten().map(|step| match step {
            Step::Field(_) => 0,
            Step::Index(()) => 1,
            Step::Range(()) => Bounds::WORDS,
        });
        let link_words = if self.kind == RootKind::AnyList { 3 } else { 0 };
        RootKind::LIST_WORDS + link_words + operands.sum::<usize>()
    }
}

impl SpecializationKey {
    /// The usual call: numbers by value, and each other argument a whole box of its own.
    pub fn of_whole_boxes(arguments: &[Ty]) -> Result<Self> {
        let mut key = Self::default();
        for (argument, &ty) in arguments.iter().enumerate() {
            let is_columnar = ty.plan()?.tables[TableId::ROOT].columnar;
            key.roots.push(ArgumentRoot::whole(argument, ty, is_columnar));
            key.sources.push(match ty.number() {
                Some(_) => MemorySource::Inline { argument, words: ty.row().words() as u32 },
                None => MemorySource::ONE_WINDOW,
            });
        }
        Ok(key)
    }

    /// Adds a source of one window, and gives its position.
    pub fn add_source(&mut self) -> usize {
        self.sources.push(MemorySource::ONE_WINDOW);
        self.sources.len() - 1
    }

    /// The one key of a `Shader`, which serves whole boxes and most views.
    pub fn of_shader(arguments: &[Ty]) -> Result<Self> {
        let mut key = Self { overlapping: true, ..Self::of_whole_boxes(arguments)? };
        for root in key.roots.iter_mut().filter(|root| root.ty.number().is_none()) {
            root.kind = RootKind::Part;
            root.is_row = false;
            if let TypeKind::List(element) = *root.ty.bare().kind() {
                root.kind = RootKind::AnyList;
                root.ty = element;
                if matches!(element.bare().kind(), TypeKind::List(_)) {
                    root.inner.push(smallvec![Step::Range(())]);
                }
            }
            // The argument may lie in any table, so its own type stands for that one.
            root.columns = Some(root.ty).filter(|ty| !ty.row().is_narrow());
        }
        Ok(key)
    }
}
