//! `HashMap` and `BTreeMap`: a list of ascending keys beside a list of values.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash, RandomState};
use std::rc::Rc;
use std::sync::Arc;

use super::inline::Inline;
use crate::Sealed;
use crate::flatten::record::record;
use crate::flatten::{Counter, DeviceDeep, Flow, Reader, Rows, Writer, with_room_for};
use crate::path::probe::NoFields;
use crate::schema::{About, At, Field, Form, Registry, Site, Traits};

const KEYS: usize = 0;
const VALUES: usize = 1;

/// A type that the keys of a map may have: an integer or a string. Kernels search for it in the order
/// of its `Ord`. Name it in the bounds of generic code; only usm implements it.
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

type Lists<'a, K, V> = (Vec<Inline<'a, K>>, Vec<Inline<'a, V>>);

fn describe<K: Key, V: DeviceDeep>(registry: &mut Registry) -> About {
    let keys = Field { fixed: true, ..Field::new("keys", registry.of::<Vec<K>>()) };
    let values = Field::new("values", registry.of::<Vec<V>>());
    let arguments = vec![Ok(registry.of::<K>()), Ok(registry.of::<V>())];
    record(Form::Map, "Map", arguments, vec![keys, values]).with(Traits::RESHAPED)
}

fn ascending<'a, K: Ord + 'a, V>(entries: impl Iterator<Item = (&'a K, V)>) -> Vec<(&'a K, V)> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable_by_key(|entry| entry.0);
    entries
}

fn lists<'a, K: Key, V>(entries: impl Iterator<Item = (&'a K, &'a V)>) -> Lists<'a, K, V> {
    ascending(entries).into_iter().map(|(key, value)| (Inline(key), Inline(value))).unzip()
}

/// Runs `pass` on the rows of the keys or of the values.
fn in_list<R>(
    (site, at): (&Site, At),
    list: usize,
    reader: &mut Reader<'_>,
    pass: impl FnOnce(Rows, &mut Reader<'_>) -> Flow<R>,
) -> Flow<R> {
    let rows = reader.list(&site.parts[list], at.part(&site.parts[list]))?;
    pass(rows, reader).map_err(|problem| problem.in_field(site, list))
}

/// Updates the values, if the keys are those of the device.
fn update_values<'a, K: Key + 'a, V: DeviceDeep + 'a>(
    entries: impl Iterator<Item = (&'a K, &'a mut V)>,
    place: (&Site, At),
    reader: &mut Reader<'_>,
) -> Flow<bool> {
    let entries = ascending(entries);
    let keys = entries.iter().map(|entry| entry.0);
    if !in_list(place, KEYS, reader, |rows, reader| reader.refresh_all(rows, keys))? {
        return Ok(false);
    }
    let values = entries.into_iter().map(|entry| entry.1);
    in_list(place, VALUES, reader, |rows, reader| reader.update_all(rows, values)).map(|()| true)
}

/// Builds a map, updating the values that `old` still has for its keys.
fn rebuild<K: Key, V: DeviceDeep, M: FromIterator<(K, V)>>(
    mut old: impl FnMut(&K) -> Option<V>,
    place: (&Site, At),
    reader: &mut Reader<'_>,
) -> Flow<M> {
    let keys: Vec<K> = in_list(place, KEYS, reader, |rows, reader| reader.read_vec(rows))?;
    in_list(place, VALUES, reader, |rows, reader| {
        let entry = |(index, key): (usize, K)| {
            let value = reader.descend(|reader| match old(&key) {
                Some(mut value) => {
                    value.deep_update(rows.row, rows.at(index), reader).map(|()| value)
                }
                None => V::deep_read(rows.row, rows.at(index), reader),
            });
            Ok((key, value.map_err(|problem| problem.in_element(index))?))
        };
        // A map's node holds several values, and may pass through the stack too.
        with_room_for::<[V; 4], _>(|| keys.into_iter().enumerate().map(entry).collect())
    })
}

macro_rules! map {
    ($map:ty $(, $hasher:ident)?) => {
        // SAFETY: the counter holds the lists, and a hasher may be used on any thread.
        unsafe impl<K: Key, V: DeviceDeep $(, $hasher: BuildHasher + Default + Send + Sync)?>
            DeviceDeep for $map
        {
            type Seen = Self;
            type Fields = NoFields<Self>;
            const COUNTED: bool = true;

            fn deep_describe(registry: &mut Registry) -> About {
                let about = describe::<K, V>(registry);
                $(let is_usual = typeid::of::<$hasher>() == typeid::of::<RandomState>();
                let about = about.with_hidden::<$hasher>(!is_usual);)?
                about
            }

            fn deep_count(&self, site: &Site, counter: &mut Counter<'_>) -> Flow {
                counter.hold(lists(self.iter()), |lists, counter| lists.deep_count(site, counter))
            }

            fn deep_write(&self, site: &Site, at: usize, writer: &mut Writer<'_>) -> Flow {
                writer.held(|lists: &Lists<'_, K, V>, writer| lists.deep_write(site, at, writer))
            }

            fn deep_read(site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<Self> {
                rebuild(|_| None, (site, at), reader)
            }

            fn deep_update(&mut self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow {
                if !update_values(self.iter_mut(), (site, at), reader)? {
                    reader.may_reshape(site)?;
                    *self = rebuild(|key| self.remove(key), (site, at), reader)?;
                }
                Ok(())
            }

            fn deep_refresh(&self, site: &Site, at: At, reader: &mut Reader<'_>) -> Flow<bool> {
                let (keys, values) = lists(self.iter());
                let place = (site, at);
                Ok(in_list(place, KEYS, reader, |rows, r| r.refresh_all(rows, keys.iter()))?
                    && in_list(place, VALUES, reader, |rows, r| r.refresh_all(rows, values.iter()))?)
            }
        }
    };
}

map!(BTreeMap<K, V>);
map!(HashMap<K, V, S>, S);
