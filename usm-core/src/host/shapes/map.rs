//! Maps and sets: a list of ascending keys, beside a list of values if there are any.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash, RandomState};

use super::inline::Inline;
use super::key::SortedKey;
use crate::host::download::ListRows;
use crate::host::probe::NoFields;
use crate::host::record::describe_record;
use crate::host::stack::with_room_for;
use crate::host::{Counter, DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Field, Location, PartLayout, RecordKind, Registry, Ty, TypeFlags, TypeInfo};

const KEYS: usize = 0;
const VALUES: usize = 1;

/// A map as it is uploaded: its keys in ascending order, and its values in the same order.
pub(super) type MapLists<'a, K, V> = (Vec<Inline<'a, K>>, Vec<Inline<'a, V>>);
pub(super) type SetLists<'a, K> = (Vec<Inline<'a, K>>,);

pub(super) fn describe_set<K: SortedKey>(registry: &mut Registry) -> TypeInfo {
    describe::<K>("Set", None, registry)
}

pub(super) fn describe_map<K: SortedKey, V: DeviceDeep>(registry: &mut Registry) -> TypeInfo {
    let values = (V::deep_type(registry), <Vec<V>>::deep_type(registry));
    describe::<K>("Map", Some(values), registry)
}

/// `values` is the type of one value, and that of their list.
fn describe<K: SortedKey>(
    name: &'static str,
    values: Option<(Ty, Ty)>,
    registry: &mut Registry,
) -> TypeInfo {
    let mut fields =
        vec![Field { fixed: true, ..Field::new("keys", <Vec<K>>::deep_type(registry)) }];
    let mut arguments = vec![Ok(K::deep_type(registry))];
    if let Some((value, list)) = values {
        fields.push(Field::new("values", list));
        arguments.push(Ok(value));
    }
    describe_record(RecordKind::Map, name, arguments, fields)
        .with(TypeFlags::RESHAPED | TypeFlags::REBUILT)
}

/// Notes a hasher, which the schema cannot look into.
pub(super) fn with_hasher<S>(info: TypeInfo) -> TypeInfo {
    info.with_hidden::<S>(typeid::of::<S>() != typeid::of::<RandomState>())
}

pub(super) fn ascending<'a, K: SortedKey + 'a, V>(
    entries: impl Iterator<Item = (&'a K, V)>,
) -> Vec<(&'a K, V)> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable_by(|one, other| one.0.deep_order(other.0));
    entries
}

fn map_lists<'a, K: SortedKey, V>(
    entries: impl Iterator<Item = (&'a K, &'a V)>,
) -> MapLists<'a, K, V> {
    ascending(entries).into_iter().map(|(key, value)| (Inline(key), Inline(value))).unzip()
}

fn set_lists<'a, K: SortedKey>(keys: impl Iterator<Item = &'a K>) -> SetLists<'a, K> {
    (ascending(keys.map(|key| (key, ()))).into_iter().map(|(key, ())| Inline(key)).collect(),)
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

pub(super) fn read_keys<K: SortedKey>(
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<Vec<K>> {
    in_list(layout, at, KEYS, reader, |rows, reader| reader.read_vec(rows))
}

/// Refreshes the values if the keys are those of the device, and returns whether all is the same.
pub(super) fn refresh_map<K: SortedKey, V: DeviceDeep>(
    (keys, values): &MapLists<'_, K, V>,
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<bool> {
    Ok(in_list(layout, at, KEYS, reader, |rows, reader| reader.refresh_all(rows, keys.iter()))?
        && in_list(layout, at, VALUES, reader, |rows, reader| {
            reader.refresh_all(rows, values.iter())
        })?)
}

/// Updates the values if the keys are those of the device, and returns whether they are.
pub(super) fn update_values<'a, K: SortedKey + 'a, V: DeviceDeep + 'a>(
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
pub(super) fn rebuild<K: SortedKey, V: DeviceDeep, M: FromIterator<(K, V)>>(
    mut old: impl FnMut(&K) -> Option<V>,
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<M> {
    let keys = read_keys(layout, at, reader)?;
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

/// The upload passes of a type that goes up as the temporary `$lists`, which `$make` makes of it.
macro_rules! upload_as_lists {
    ($lists:ty, $make:expr) => {
        type Seen = Self;
        type Fields = NoFields<Self>;
        const COUNTED: bool = true;

        fn deep_count(&self, layout: &PartLayout, counter: &mut Counter<'_>) -> PartResult {
            counter.keep_temporary($make(self.iter()), |lists: &$lists, counter| {
                lists.deep_count(layout, counter)
            })
        }

        fn deep_write(
            &self,
            layout: &PartLayout,
            at: usize,
            writer: &mut Writer<'_>,
        ) -> PartResult {
            writer.next_temporary(|lists: &$lists, writer| lists.deep_write(layout, at, writer))
        }
    };
}
#[cfg(feature = "indexmap")]
pub(super) use upload_as_lists;

macro_rules! map_and_set {
    ($map:ident, $set:ident, [$($bounds:tt)*] $(, $hasher:ident)?) => {
        // SAFETY: the counter keeps the lists, and a hasher may be used on any thread.
        unsafe impl<K: SortedKey + $($bounds)*, V: DeviceDeep $(, $hasher: BuildHasher + Default + Send + Sync)?>
            DeviceDeep for $map<K, V $(, $hasher)?>
        {
            upload_as_lists!(MapLists<'_, K, V>, map_lists);

            fn deep_describe(registry: &mut Registry) -> TypeInfo {
                $(with_hasher::<$hasher>)?(describe_map::<K, V>(registry))
            }

            fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
                rebuild(|_| None, layout, at, reader)
            }

            fn deep_update(&mut self, layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult {
                if !update_values(self.iter_mut(), layout, at, reader)? {
                    reader.check_can_reshape(layout)?;
                    *self = rebuild(|key| self.remove(key), layout, at, reader)?;
                }
                Ok(())
            }

            fn deep_refresh(&self, layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<bool> {
                refresh_map(&map_lists(self.iter()), layout, at, reader)
            }
        }

        // SAFETY: as for the map.
        unsafe impl<K: SortedKey + $($bounds)* $(, $hasher: BuildHasher + Default + Send + Sync)?>
            DeviceDeep for $set<K $(, $hasher)?>
        {
            upload_as_lists!(SetLists<'_, K>, set_lists);

            fn deep_describe(registry: &mut Registry) -> TypeInfo {
                $(with_hasher::<$hasher>)?(describe_set::<K>(registry))
            }

            fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
                read_keys(layout, at, reader).map(Self::from_iter)
            }

            fn deep_update(&mut self, layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult {
                if !self.deep_refresh(layout, at, reader)? {
                    reader.check_can_reshape(layout)?;
                    *self = Self::deep_read(layout, at, reader)?;
                }
                Ok(())
            }

            fn deep_refresh(&self, layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<bool> {
                set_lists(self.iter()).deep_refresh(layout, at, reader)
            }
        }
    };
}

map_and_set!(BTreeMap, BTreeSet, [Ord]);
map_and_set!(HashMap, HashSet, [Hash + Eq], S);
