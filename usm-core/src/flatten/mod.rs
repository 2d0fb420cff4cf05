//! Host values to tables and back.
//!
//! Going up, [`count`] sizes the tables and divides the value into jobs, and [`write`] turns each
//! job into rows. Coming back, [`check`] looks for invalid data, and [`read`] builds or updates.

mod cells;
mod check;
mod count;
mod erased;
mod flat;
mod image;
mod pages;
mod pointees;
mod prefetch;
mod problem;
mod read;
pub mod record;
mod restore;
mod sharing;
mod stack;
mod write;

pub(crate) use check::{character, invalid_text};
pub use count::Counter;
pub(crate) use flat::Flat;
pub(crate) use image::Image;
pub use image::{Flattened, flatten, flatten_into};
pub(crate) use pages::{Page, Pages, Source};
pub(crate) use prefetch::prefetch;
pub use problem::Flow;
pub(crate) use problem::Problem;
pub use read::Reader;
pub use read::Rows;
pub(crate) use read::{read_value, update_slice_value, update_value};
pub(crate) use sharing::Holder;
pub(crate) use stack::with_room_for;
pub use write::Writer;
pub(crate) use write::{Scratch, plain_bytes};

use crate::schema::{About, At, Registry, Site, Ty};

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
/// Only the derive may implement this trait. Its items are private to usm and change without notice.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot travel to the device",
    label = "this type is not `DeviceDeep`",
    note = "put `#[derive(DeviceDeep)]` on it if it is yours; otherwise mark the field \
            `#[deep(via = U)]` to send it as a `U`, or `#[deep(skip)]` to keep it on the host"
)]
#[allow(unsafe_code, reason = "the other unsafe code relies on these promises")]
// An implementation promises that `deep_describe` names every trait of the type that bears on threads,
// that `PLAIN` is true, and that what `deep_count` gives the counter lives as long as `self`.
// The methods have a prefix since importing the derive imports them too: a plain `write` or `update`
// would take the place of the user's own.
pub unsafe trait DeviceDeep: Sized {
    /// What a path that ends here selects.
    #[doc(hidden)]
    type Seen: DeviceDeep;
    /// A struct with a probe for each field that `at![]` may name.
    #[doc(hidden)]
    type Fields;
    /// Whether the value's bytes are its row, and every row is a value.
    #[doc(hidden)]
    const PLAIN: bool = false;
    /// Whether `deep_count` has anything to do.
    #[doc(hidden)]
    const COUNTED: bool = false;

    #[doc(hidden)]
    fn deep_describe(registry: &mut Registry) -> About;

    /// Reserves the rows that the value links to.
    #[doc(hidden)]
    #[inline]
    fn deep_count(&self, _site: &Site, _counter: &mut Counter<'_>) -> Flow {
        Ok(())
    }

    /// Asks the cache for what `deep_write` will follow.
    #[doc(hidden)]
    #[inline]
    fn deep_prefetch(&self) {}

    /// Fills the value's part of a row, at byte `at`, and the rows that it links to.
    #[doc(hidden)]
    fn deep_write(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow;

    #[doc(hidden)]
    fn deep_read(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Self>;

    /// Does what `deep_read` does, reusing the value's allocations.
    #[doc(hidden)]
    #[inline]
    fn deep_update(&mut self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
        *self = Self::deep_read(site, at, reader)?;
        Ok(())
    }

    /// Updates what lies in cells, and says whether all the rest is already up to date.
    #[doc(hidden)]
    fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool>;

    // The derive reaches a field only through this trait, so that rustc says once, and not for each
    // pass, that it cannot travel.

    #[doc(hidden)]
    fn deep_type(registry: &mut Registry) -> Ty {
        registry.of::<Self>()
    }

    #[doc(hidden)]
    #[inline(always)]
    fn deep_visit_field(visit: &mut impl record::Visit, n: usize, value: &Self) -> Flow {
        record::on_field::<Self, _>(
            n,
            #[inline(always)]
            move || visit.field(n, value),
        )
    }

    #[doc(hidden)]
    #[inline(always)]
    fn deep_update_field(fields: &mut record::Fields<'_, '_>, n: usize, value: &mut Self) -> Flow {
        record::on_field::<Self, _>(
            n,
            #[inline(always)]
            move || fields.update(n, value),
        )
    }

    #[doc(hidden)]
    #[inline(always)]
    fn deep_read_field(fields: &mut record::Fields<'_, '_>, n: usize) -> Flow<Self> {
        record::on_field::<Self, _>(
            n,
            #[inline(always)]
            move || fields.read(n),
        )
    }
}

pub(crate) fn describe<T: DeviceDeep>() -> Ty {
    Ty::intern::<T>(T::deep_describe)
}

impl Registry {
    /// The description of a part of the type that is being described.
    pub fn of<T: DeviceDeep>(&mut self) -> Ty {
        self.intern::<T>(T::deep_describe)
    }
}
