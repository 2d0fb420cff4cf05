//! `HashMap` and `BTreeMap`: a list of ascending keys beside a list of values.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash, RandomState};
use std::rc::Rc;
use std::sync::Arc;

use super::inline::Inline;
use crate::Sealed;
use crate::host::download::ListRows;
use crate::host::probe::NoFields;
use crate::host::record::describe_record;
use crate::host::stack::with_room_for;
use crate::host::{Counter, DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Field, Location, PartLayout, RecordKind, Registry, TypeFlags, TypeInfo};

const KEYS: usize = 0;
const VALUES: usize = 1;

/// A type that the keys of a map may have: an integer or a string. Kernels search for it in the
/// order of its `Ord`. Name it in the bounds of generic code; only usm implements it.
#[diagnostic::on_unimplemented(
    message = "a map with keys of type `{Self}` cannot travel to the device",
    label = "keys must be integers or strings",
    note = "send the entries as a `Vec` of pairs, or mark the field `#[deep(via = U)]`"
)]
pub trait Key: DeviceDeep<Seen = Self> + Ord + Hash {
    #[doc(hidden)]
    const SEALED: Sealed;
}

macro_rules! keys {
    ($($key:ty),*) => {$(
        impl Key for $key {
            const SEALED: Sealed = Sealed;
        }
    )*};
}

keys!(
    u8,
    i8,
    u16,
    i16,
    u32,
    i32,
    u64,
    i64,
    usize,
    isize,
    String,
    Box<str>,
    Rc<str>,
    Arc<str>,
    &str
);

/// A map as it is uploaded: its keys in ascending order, and its values in the same order.
type MapLists<'a, K, V> = (Vec<Inline<'a, K>>, Vec<Inline<'a, V>>);

fn describe<K: Key, V: DeviceDeep>(registry: &mut Registry) -> TypeInfo {
    let keys = Field { fixed: true, ..Field::new("keys", <Vec<K>>::deep_type(registry)) };
    let values = Field::new("values", <Vec<V>>::deep_type(registry));
    let arguments = vec![Ok(K::deep_type(registry)), Ok(V::deep_type(registry))];
    describe_record(RecordKind::Map, "Map", arguments, vec![keys, values]).with(TypeFlags::RESHAPED)
}

fn ascending<'a, K: Ord + 'a, V>(entries: impl Iterator<Item = (&'a K, V)>) -> Vec<(&'a K, V)> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable_by_key(|entry| entry.0);
    entries
}

fn lists<'a, K: Key, V>(entries: impl Iterator<Item = (&'a K, &'a V)>) -> MapLists<'a, K, V> {
    ascending(entries).into_iter().map(|(key, value)| (Inline(key), Inline(value))).unzip()
}

/// Runs `pass` on the rows of the keys or of the values.
fn in_list<R>(
    layout: &PartLayout,
    at: Location,
    list: usize,
    reader: &mut Reader<'_>,
    pass: impl FnOnce(ListRows, &mut Reader<'_>) -> PartResult<R>,
) -> PartResult<R> {
    let rows = reader.list(&layout.parts[list], at.part(&layout.parts[list]))?;
    pass(rows, reader).map_err(|error| error.in_field(layout, list))
}

/// Updates the values if the keys are those of the device, and returns whether they are.
fn update_values<'a, K: Key + 'a, V: DeviceDeep + 'a>(
    entries: impl Iterator<Item = (&'a K, &'a mut V)>,
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<bool> {
    let entries = ascending(entries);
    let keys = entries.iter().map(|entry| entry.0);
    if !in_list(layout, at, KEYS, reader, |rows, reader| reader.refresh_all(rows, keys))? {
        return Ok(false);
    }
    let values = entries.into_iter().map(|entry| entry.1);
    in_list(layout, at, VALUES, reader, |rows, reader| reader.update_all(rows, values))
        .map(|()| true)
}

/// Builds a map with the device's keys. Where `old` has a value for a key, that is updated and
/// reused.
fn rebuild<K: Key, V: DeviceDeep, M: FromIterator<(K, V)>>(
    mut old: impl FnMut(&K) -> Option<V>,
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<M> {
    let keys: Vec<K> = in_list(layout, at, KEYS, reader, |rows, reader| reader.read_vec(rows))?;
    in_list(layout, at, VALUES, reader, |rows, reader| {
        let entry = |(index, key): (usize, K)| {
            let value = reader.descend(|reader| match old(&key) {
                Some(mut value) => {
                    value.deep_update(rows.layout, rows.location(index), reader).map(|()| value)
                }
                None => V::deep_read(rows.layout, rows.location(index), reader),
            });
            Ok((key, value.map_err(|error| error.in_element(index))?))
        };
        // A map's node holds several values, and may pass through the stack too.
        with_room_for::<[V; 4], _>(|| keys.into_iter().enumerate().map(entry).collect())
    })
}

macro_rules! map {
    ($map:ty $(, $hasher:ident)?) => {
        // SAFETY: the counter keeps the lists, and a hasher may be used on any thread.
        unsafe impl<K: Key, V: DeviceDeep $(, $hasher: BuildHasher + Default + Send + Sync)?>
            DeviceDeep for $map
        {
            type Seen = Self;
            type Fields = NoFields<Self>;
            const COUNTED: bool = true;

            fn deep_describe(registry: &mut Registry) -> TypeInfo {
                let info = describe::<K, V>(registry);
                $(let is_default = typeid::of::<$hasher>() == typeid::of::<RandomState>();
                let info = info.with_hidden::<$hasher>(!is_default);)?
                info
            }

            fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
                counter.keep_temporary(lists(self.iter()), |lists, counter| {
                    lists.deep_count(layout, counter)
                })
            }

            fn deep_write(
                &self,
                layout: &PartLayout,
                at: usize,
                writer: &mut Writer<'_>,
            ) -> PartResult {
                writer.next_temporary(|lists: &MapLists<'_, K, V>, writer| {
                    lists.deep_write(layout, at, writer)
                })
            }

            fn deep_read(
                layout: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult<Self> {
                rebuild(|_| None, layout, at, reader)
            }

            fn deep_update(
                &mut self,
                layout: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult {
                if !update_values(self.iter_mut(), layout, at, reader)? {
                    reader.check_can_reshape(layout)?;
                    *self = rebuild(|key| self.remove(key), layout, at, reader)?;
                }
                Ok(())
            }

            fn deep_refresh(
                &self,
                layout: &PartLayout,
                at: Location,
                reader: &mut Reader<'_>,
            ) -> PartResult<bool> {
                let (keys, values) = lists(self.iter());
                let same_keys = in_list(layout, at, KEYS, reader, |rows, reader| {
                    reader.refresh_all(rows, keys.iter())
                })?;
                if !same_keys {
                    return Ok(false);
                }
                in_list(layout, at, VALUES, reader, |rows, reader| {
                    reader.refresh_all(rows, values.iter())
                })
            }
        }
    };
}

map!(BTreeMap<K, V>);
map!(HashMap<K, V, S>, S);
