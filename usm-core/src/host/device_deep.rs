//! The trait that every type which travels implements, and the two helpers that its methods name.

use super::download::ListRows;
use super::{Counter, PartResult, Reader, Writer};
use crate::schema::{Location, PartLayout, Registry, Ty, TypeInfo};

/// A type that can travel to the device. Derive it.
///
/// ```
/// use usm_core::DeviceDeep;
///
/// #[derive(DeviceDeep)]
/// struct Node {
///     neighbours: Vec<u32>,
///     #[deep(atomic)]
///     visits: u32,
///     #[deep(skip)]
///     note: Option<std::path::PathBuf>,
/// }
/// ```
///
/// # Safety
///
/// Only the derive may implement this trait. Its items are private to usm and change without
/// notice.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot travel to the device",
    label = "this type is not `DeviceDeep`",
    note = "if it is yours, put `#[derive(DeviceDeep)]` on it",
    note = "if it is from glam, half, indexmap, nalgebra, ndarray, num-complex, petgraph or smallvec, turn on \
            usm-core's cargo feature of that name, and use the version of the crate that the feature does",
    note = "otherwise mark the field `#[deep(with = C)]`, where `C` implements `Convert`, or \
            `#[deep(skip)]` to keep it on the host"
)]
#[allow(unsafe_code, reason = "the other unsafe code relies on these promises")]
// An implementation promises three things: `deep_describe` sets every flag of the type that bears
// on threads; if `PLAIN` is true, it is so; and what `deep_count` gives the counter lives as long
// as `self`. The methods have a prefix since importing the derive imports them too: a plain `write`
// or `update` would take the place of the user's own.
pub unsafe trait DeviceDeep: Sized {
    /// The type that a view of it reads and writes: itself, or what lies behind a pointer or cell.
    #[doc(hidden)]
    type Seen: DeviceDeep;
    /// A struct with a probe for each field that `at![]` may name.
    #[doc(hidden)]
    type Fields;
    /// Whether the value's bytes are its row and any bytes are a valid value, so that it can be
    /// copied.
    #[doc(hidden)]
    const PLAIN: bool = false;
    /// Whether `deep_count` has anything to do.
    #[doc(hidden)]
    const COUNTED: bool = false;
    /// Whether its part of a row is the two words of a list of `PLAIN` elements, for
    /// `deep_update_list`.
    #[doc(hidden)]
    const PLAIN_LIST: bool = false;

    /// Says what the type is made of. It gets the types of its parts from their `deep_type`.
    #[doc(hidden)]
    fn deep_describe(registry: &mut Registry) -> TypeInfo;

    /// The upload's first pass: reserves the rows that the value links to.
    #[doc(hidden)]
    #[inline]
    fn deep_count(&self, _layout: &PartLayout, _counter: &mut Counter<'_>) -> PartResult {
        Ok(())
    }

    /// Prefetches the memory that the value points at, shortly before another pass needs it.
    #[doc(hidden)]
    #[inline]
    fn deep_prefetch(&self) {}

    /// The upload's second pass: fills the value's part of a row, at byte `at` of the writer's
    /// memory, and the rows that it links to.
    #[doc(hidden)]
    fn deep_write(&self, layout: &PartLayout, at: usize, writer: &mut Writer<'_>) -> PartResult;

    /// Builds a value from the part of a row at `at`.
    #[doc(hidden)]
    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self>;

    /// Does what `deep_read` does, reusing the value's allocations.
    #[doc(hidden)]
    #[inline]
    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        *self = Self::deep_read(layout, at, reader)?;
        Ok(())
    }

    /// `deep_update` for a `PLAIN_LIST`, given its first row and its length.
    #[doc(hidden)]
    fn deep_update_list(&mut self, _: &PartLayout, _: [u32; 2], _: &mut Reader<'_>) -> PartResult {
        unreachable!("it is not a `PLAIN_LIST`")
    }

    /// `deep_update` for the elements of `rows` from index `first` on, if the type has a quicker
    /// way than one by one.
    #[doc(hidden)]
    #[inline]
    fn deep_update_many(
        _items: &mut [Self],
        _rows: ListRows,
        _first: usize,
        _reader: &mut Reader<'_>,
    ) -> Option<PartResult> {
        None
    }

    /// The download for a value behind a shared reference: writes its cells and atomics, and
    /// returns whether all the rest already equals the device's copy.
    #[doc(hidden)]
    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool>;

    /// The type's description, for use inside the `deep_describe` of a type that contains it.
    #[doc(hidden)]
    fn deep_type(registry: &mut Registry) -> Ty {
        registry.intern::<Self>(Self::deep_describe)
    }

    // The derive reaches a field only through this trait. So if the field's type does not implement
    // it, rustc reports that once, and not once for each pass.

    #[doc(hidden)]
    #[inline(always)]
    fn deep_visit_field(visit: &mut impl Visit, n: usize, value: &Self) -> PartResult {
        on_field::<Self, _>(
            n,
            #[inline(always)]
            move || visit.field(n, value),
        )
    }

    #[doc(hidden)]
    #[inline(always)]
    fn deep_update_field(visit: &mut impl VisitMut, n: usize, value: &mut Self) -> PartResult {
        on_field::<Self, _>(
            n,
            #[inline(always)]
            move || visit.field_mut(n, value),
        )
    }

    #[doc(hidden)]
    #[inline(always)]
    fn deep_read_field(fields: &mut Fields<'_, '_>, n: usize) -> PartResult<Self> {
        on_field::<Self, _>(
            n,
            #[inline(always)]
            move || fields.read(n),
        )
    }
}

/// The finished description of `T`.
pub(crate) fn describe<T: DeviceDeep>() -> Ty {
    Ty::intern::<T>(T::deep_describe)
}

/// A pass over the fields of a record.
pub trait Visit {
    /// Visits field number `n`.
    fn field<F: DeviceDeep>(&mut self, n: usize, value: &F) -> PartResult;
}

/// A pass that may change the fields of a record.
pub trait VisitMut {
    /// Visits field number `n`.
    fn field_mut<F: DeviceDeep>(&mut self, n: usize, value: &mut F) -> PartResult;
}

/// Past this many fields of a record, those with lists or links are not inlined, since the time to
/// optimise a function grows faster than its length.
const MAX_INLINED_FIELDS: usize = 24;

/// Runs a pass over field `n`.
#[inline(always)]
fn on_field<F: DeviceDeep, R>(n: usize, pass: impl FnOnce() -> R) -> R {
    #[inline(never)]
    fn out_of_line<R>(pass: impl FnOnce() -> R) -> R {
        pass()
    }
    if F::COUNTED && n >= MAX_INLINED_FIELDS { out_of_line(pass) } else { pass() }
}

/// The fields of one stored record, for a download to build, update or refresh a value from.
pub struct Fields<'s, 'r> {
    pub(super) layout: &'s PartLayout,
    pub(super) at: Location,
    pub(super) reader: &'s mut Reader<'r>,
    /// In a refresh, whether every field so far equals the device's.
    pub(super) same: bool,
}

impl Fields<'_, '_> {
    #[inline(always)]
    pub(super) fn part<R>(
        &mut self,
        n: usize,
        pass: impl FnOnce(&PartLayout, Location, &mut Reader<'_>) -> PartResult<R>,
    ) -> PartResult<R> {
        let layout = &self.layout.parts[n];
        pass(layout, self.at.part(layout), self.reader)
            .map_err(|error| error.in_field(self.layout, n))
    }

    /// Builds field number `n`.
    #[inline]
    pub fn read<F: DeviceDeep>(&mut self, n: usize) -> PartResult<F> {
        self.part(n, F::deep_read)
    }
}

/// As a pass that may change them, it updates each field.
impl VisitMut for Fields<'_, '_> {
    #[inline(always)]
    fn field_mut<F: DeviceDeep>(&mut self, n: usize, value: &mut F) -> PartResult {
        if self.layout.parts[n].is_skipped {
            return Ok(());
        }
        self.part(n, |layout, at, reader| value.deep_update(layout, at, reader))
    }
}

/// As a pass, it refreshes each field.
impl Visit for Fields<'_, '_> {
    fn field<F: DeviceDeep>(&mut self, n: usize, value: &F) -> PartResult {
        self.same &= self.part(n, |layout, at, reader| value.deep_refresh(layout, at, reader))?;
        Ok(())
    }
}
