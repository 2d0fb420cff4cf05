//! Reading Arrow's many kinds of list, string and null in one way. The arrays have been validated.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, OffsetSizeTrait};
use arrow_schema::DataType;

use super::numbers::NumberColumn;

/// Some indices of an array, in any order and with any repeats.
#[derive(Default)]
pub(super) struct Picks {
    pub runs: Vec<Range<usize>>,
    pub len: usize,
}

impl Picks {
    pub fn of(run: Range<usize>) -> Self {
        let mut picks = Self::default();
        picks.push(run);
        picks
    }

    #[inline]
    pub fn push(&mut self, run: Range<usize>) {
        self.len = self.len.saturating_add(run.len());
        match self.runs.last_mut() {
            _ if run.is_empty() => {}
            Some(last) if last.end == run.start => last.end = run.end,
            _ => self.runs.push(run),
        }
    }

    #[inline]
    pub fn push_one(&mut self, index: usize) {
        self.push(index..index + 1);
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.runs.iter().cloned().flatten()
    }
}

/// Gives something for each index of an array.
pub(super) type ByIndex<'a, T> = Box<dyn Fn(usize) -> T + 'a>;

/// For a dictionary: its values, and the index among those of each of its own that is not null.
pub(super) fn dictionary(array: &dyn Array) -> Option<(&ArrayRef, ByIndex<'_, usize>)> {
    let dictionary = array.as_any_dictionary_opt()?;
    let keys = NumberColumn::of(dictionary.keys())?;
    Some((dictionary.values(), Box::new(move |n| keys.get(n).as_integer().unwrap_or(0) as usize)))
}

/// Which values are null, unless none is. A union has no nulls of its own, but may count its variants'.
pub(super) fn nulls(array: &dyn Array, enters_unions: bool) -> Option<ByIndex<'_, bool>> {
    if let Some((values, key)) = dictionary(array)
        && let Some(is_null) = nulls(values, enters_unions)
    {
        return Some(Box::new(move |n| array.is_null(n) || is_null(key(n))));
    }
    match array.data_type() {
        DataType::Null => Some(Box::new(|_| true)),
        DataType::Union(fields, _) if enters_unions => {
            let union = array.as_union();
            let mut variants: Vec<_> = (0..=i8::MAX).map(|_| None).collect();
            fields.iter().for_each(|(id, _)| variants[id as usize] = nulls(union.child(id), true));
            Some(Box::new(move |n| {
                variants[union.type_id(n) as usize]
                    .as_ref()
                    .is_some_and(|it| it(union.value_offset(n)))
            }))
        }
        _ => {
            let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0)?;
            Some(Box::new(|n| nulls.is_null(n)))
        }
    }
}

/// For any kind of list: all its elements, and where those of each list lie among them.
pub(super) fn lists(array: &dyn Array) -> Option<(ArrayRef, ByIndex<'_, Range<usize>>)> {
    fn by_offsets<O: OffsetSizeTrait>(offsets: &[O]) -> ByIndex<'_, Range<usize>> {
        Box::new(|n| offsets[n].as_usize()..offsets[n + 1].as_usize())
    }
    fn list<O: OffsetSizeTrait>(array: &dyn Array) -> (ArrayRef, ByIndex<'_, Range<usize>>) {
        let lists = array.as_list::<O>();
        (lists.values().clone(), by_offsets(lists.offsets()))
    }
    fn view<O: OffsetSizeTrait>(array: &dyn Array) -> (ArrayRef, ByIndex<'_, Range<usize>>) {
        let lists = array.as_list_view::<O>();
        let start = |n: usize| lists.offsets()[n].as_usize();
        (
            lists.values().clone(),
            Box::new(move |n| start(n)..start(n) + lists.sizes()[n].as_usize()),
        )
    }
    Some(match *array.data_type() {
        DataType::List(_) => list::<i32>(array),
        DataType::LargeList(_) => list::<i64>(array),
        DataType::ListView(_) => view::<i32>(array),
        DataType::LargeListView(_) => view::<i64>(array),
        DataType::Map(..) => {
            (Arc::new(array.as_map().entries().clone()), by_offsets(array.as_map().offsets()))
        }
        DataType::FixedSizeList(_, len) => (
            array.as_fixed_size_list().values().clone(),
            Box::new(move |n| n * len as usize..(n + 1) * len as usize),
        ),
        _ => return None,
    })
}

pub(super) fn strings(array: &dyn Array) -> Option<ByIndex<'_, &[u8]>> {
    Some(match array.data_type() {
        DataType::Utf8 => Box::new(|n| array.as_string::<i32>().value(n).as_bytes()),
        DataType::LargeUtf8 => Box::new(|n| array.as_string::<i64>().value(n).as_bytes()),
        DataType::Utf8View => Box::new(|n| array.as_string_view().value(n).as_bytes()),
        _ => return None,
    })
}

pub(super) fn binaries(array: &dyn Array) -> Option<ByIndex<'_, &[u8]>> {
    Some(match array.data_type() {
        DataType::Binary => Box::new(|n| array.as_binary::<i32>().value(n)),
        DataType::LargeBinary => Box::new(|n| array.as_binary::<i64>().value(n)),
        DataType::BinaryView => Box::new(|n| array.as_binary_view().value(n)),
        DataType::FixedSizeBinary(_) => Box::new(|n| array.as_fixed_size_binary().value(n)),
        _ => return None,
    })
}
