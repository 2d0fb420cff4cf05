//! `IndexMap` and `IndexSet`. Each is stored as any map or set is, beside the position that each key has in it:
//!
//! ```text
//! {c: 1, a: 2, b: 3}      keys  a b c      values  2 3 1      positions  1 2 0
//! ```

use std::hash::{BuildHasher, Hash};

use ::indexmap::{IndexMap, IndexSet};

use crate::host::probe::NoFields;
use crate::host::record::describe_struct;
use crate::host::shapes::inline::Inline;
use crate::host::shapes::key::SortedKey;
use crate::host::shapes::map::{
    MapLists, SetLists, ascending, describe_map, describe_set, read_keys, rebuild, refresh_map,
    update_values, upload_as_lists, with_hasher,
};
use crate::host::{Counter, DeviceDeep, PartResult, Reader, Writer};
use crate::schema::{Field, Location, PartLayout, Registry, Ty, TypeFlags, TypeInfo, TypeKind};

const SORTED: usize = 0;
const POSITIONS: usize = 1;

fn describe<T, S>(name: &'static str, sorted: TypeInfo, registry: &mut Registry) -> TypeInfo {
    let TypeKind::Record(record) = &sorted.kind else { unreachable!("a map or a set is a record") };
    let arguments = record.arguments.clone();
    let sorted = Field::new("", Ty::unnamed(std::any::type_name::<T>(), sorted));
    let positions = Field::new("", <Vec<u32>>::deep_type(registry));
    let info = describe_struct(name, arguments, vec![sorted, positions]);
    with_hasher::<S>(info).with(TypeFlags::TRANSPARENT | TypeFlags::REBUILT)
}

fn map_lists<'a, K: SortedKey, V>(
    entries: impl Iterator<Item = (&'a K, &'a V)>,
) -> (MapLists<'a, K, V>, Vec<u32>) {
    let entries = entries.zip(0..).map(|((key, value), position)| (key, (value, position)));
    let entries = ascending(entries).into_iter();
    entries.map(|(key, (value, position))| ((Inline(key), Inline(value)), position)).unzip()
}

fn set_lists<'a, K: SortedKey>(keys: impl Iterator<Item = &'a K>) -> (SetLists<'a, K>, Vec<u32>) {
    let (keys, positions) =
        ascending(keys.zip(0..)).into_iter().map(|(key, at)| (Inline(key), at)).unzip();
    ((keys,), positions)
}

fn read_positions(
    layout: &PartLayout,
    at: Location,
    reader: &mut Reader<'_>,
) -> PartResult<Vec<u32>> {
    Vec::deep_read(&layout.parts[POSITIONS], at.part(&layout.parts[POSITIONS]), reader)
}

/// Collects entries, which are in the order of their keys, in the order of their positions.
fn reordered<E, C: FromIterator<E>>(entries: Vec<E>, positions: Vec<u32>) -> C {
    let mut entries: Vec<_> = positions.into_iter().zip(entries).collect();
    entries.sort_unstable_by_key(|entry| entry.0);
    entries.into_iter().map(|entry| entry.1).collect()
}

// SAFETY: the counter keeps the lists, and a hasher may be used on any thread.
unsafe impl<K, V, S> DeviceDeep for IndexMap<K, V, S>
where
    K: SortedKey + Hash + Eq,
    V: DeviceDeep,
    S: BuildHasher + Default + Send + Sync,
{
    upload_as_lists!((MapLists<'_, K, V>, Vec<u32>), map_lists);

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        describe::<Self, S>("IndexMap", describe_map::<K, V>(registry), registry)
    }

    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        let entries = rebuild(|_| None, &layout.parts[SORTED], at, reader)?;
        Ok(reordered(entries, read_positions(layout, at, reader)?))
    }

    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        let (sorted, positions) = (&layout.parts[SORTED], read_positions(layout, at, reader)?);
        if positions == set_lists(self.keys()).1
            && update_values(self.iter_mut(), sorted, at, reader)?
        {
            return Ok(());
        }
        reader.check_can_reshape(layout)?;
        *self = reordered(rebuild(|key| self.swap_remove(key), sorted, at, reader)?, positions);
        Ok(())
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        let (lists, positions) = map_lists(self.iter());
        Ok(refresh_map(&lists, &layout.parts[SORTED], at, reader)?
            && positions == read_positions(layout, at, reader)?)
    }
}

// SAFETY: as for the map.
unsafe impl<K: SortedKey + Hash + Eq, S: BuildHasher + Default + Send + Sync> DeviceDeep
    for IndexSet<K, S>
{
    upload_as_lists!((SetLists<'_, K>, Vec<u32>), set_lists);

    fn deep_describe(registry: &mut Registry) -> TypeInfo {
        describe::<Self, S>("IndexSet", describe_set::<K>(registry), registry)
    }

    fn deep_read(layout: &PartLayout, at: Location, reader: &mut Reader<'_>) -> PartResult<Self> {
        Ok(reordered(
            read_keys(&layout.parts[SORTED], at, reader)?,
            read_positions(layout, at, reader)?,
        ))
    }

    fn deep_update(
        &mut self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult {
        if !self.deep_refresh(layout, at, reader)? {
            reader.check_can_reshape(layout)?;
            *self = Self::deep_read(layout, at, reader)?;
        }
        Ok(())
    }

    fn deep_refresh(
        &self,
        layout: &PartLayout,
        at: Location,
        reader: &mut Reader<'_>,
    ) -> PartResult<bool> {
        set_lists(self.iter()).deep_refresh(layout, at, reader)
    }
}
