//! The words of a box in the host's memory, laid out exactly as on the device.

use std::marker::PhantomData;
use std::sync::Arc;

use super::{CountedValue, DeviceDeep, RowSource, Scratch, describe, read_value, update_value};
use crate::Result;
use crate::page::{Page, Pages};
use crate::schema::{TableId, Tables};
use crate::units::RowIndex;

/// All the words of a value, with the tables that they form.
#[derive(Debug)]
pub(crate) struct Image {
    pub(crate) tables: Tables,
    words: Arc<Vec<u32>>,
    /// Whether a kernel may have left invalid data in it.
    pub(crate) may_be_invalid: bool,
}

/// A `T` that was flattened without a device, for tests and benchmarks. Like a box, it is invariant
/// in `T`: what the value shares must not be read back with other lifetimes.
pub struct Flattened<T> {
    image: Image,
    value: PhantomData<fn(T) -> T>,
}

/// Flattens a value without a device.
pub fn flatten<T: DeviceDeep>(value: &T) -> Result<Flattened<T>> {
    let image = Image::of(&CountedValue::count(describe::<T>().plan()?, value)?, Vec::new())?;
    Ok(Flattened { image, value: PhantomData })
}

/// Like [`flatten`], reusing the memory of an earlier result.
pub fn flatten_into<T: DeviceDeep>(value: &T, earlier: &mut Flattened<T>) -> Result<()> {
    let counted = CountedValue::count(describe::<T>().plan()?, value)?;
    earlier.image = Image::of(&counted, std::mem::take(earlier.image.words_mut()))?;
    Ok(())
}

impl<T: DeviceDeep> Flattened<T> {
    pub(crate) fn image(&self) -> &Image {
        &self.image
    }

    /// Its words, as a box would hold them.
    pub fn words(&self) -> &[u32] {
        self.image.words()
    }

    /// Builds the value.
    pub fn read(&self) -> Result<T> {
        read_value(self.image.source()).map(|value| *value)
    }

    /// Makes `value` equal to it.
    pub fn read_into(&self, value: &mut T) -> Result<()> {
        update_value(self.image.source(), value)
    }
}

impl Image {
    pub(crate) fn new(tables: Tables, words: Vec<u32>, may_be_invalid: bool) -> Self {
        let words = Arc::new(words);
        Self { tables, words, may_be_invalid }
    }

    /// Writes a counted value, reusing the memory of `words`. The gaps between columns are not
    /// cleared.
    pub(crate) fn of(counted: &CountedValue<'_>, mut words: Vec<u32>) -> Result<Self> {
        let tables = Tables::new(counted.plan, &counted.rows)?;
        words.resize(tables.words as usize, 0);
        let mut image = Self::new(tables, words, false);
        let mut scratch = Scratch::default();
        for &job in &counted.order {
            counted.write(job, &mut scratch, |segment, first, rows| {
                image.put_rows(segment.table, first, rows)
            })?;
        }
        Ok(image)
    }

    pub(crate) fn words(&self) -> &[u32] {
        &self.words
    }

    pub(crate) fn words_mut(&mut self) -> &mut Vec<u32> {
        Arc::make_mut(&mut self.words)
    }

    /// Stores whole rows of a table, from row `first` on.
    pub(crate) fn put_rows(&mut self, table: TableId, first: RowIndex, rows: &[u32]) {
        let words = Arc::make_mut(&mut self.words);
        self.tables.regions[table].scatter(first, rows, &mut Vec::new(), |address, run| {
            words[address.index()..][..run.len()].copy_from_slice(run);
        });
    }

    pub(crate) fn source(&self) -> RowSource<'_> {
        RowSource::new(&self.tables, self, self.may_be_invalid)
    }
}

/// An image is one page.
impl Pages for Image {
    fn shift(&self) -> u32 {
        u32::BITS
    }

    fn page(&self, _: usize) -> Result<Page> {
        Ok(Page::new(self.words.clone(), Vec::as_slice))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::sync::Arc;

    use super::{CountedValue, Image, Result, RowIndex, TableId, describe, flatten};
    use crate::DeviceDeep;
    use crate::host::update_slice_value;

    #[derive(DeviceDeep, Debug, Default, PartialEq)]
    enum MixedTree<T> {
        #[default]
        Empty,
        Leaf(T, Option<Arc<str>>),
        Fork {
            kids: Vec<Self>,
            names: BTreeMap<u8, String>,
        },
    }

    #[test]
    fn a_value_of_many_jobs_comes_back() -> Result<()> {
        let leaf = |n| MixedTree::Leaf([n as u16; 3], (n % 2 == 0).then(|| format!("{n}").into()));
        let fork = |n: usize| MixedTree::Fork {
            kids: (0..n % 7).map(leaf).collect(),
            names: [(n as u8, "é".repeat(n % 5))].into(),
        };
        let forest: Vec<_> = (0..30_000).map(fork).collect();
        let image = flatten(&forest)?;
        assert!(image.read()? == forest);
        let mut other = vec![MixedTree::Empty, fork(3)];
        image.read_into(&mut other)?;
        assert!(other == forest);
        Ok(())
    }

    #[test]
    fn padding_between_narrow_lists_is_zero() -> Result<()> {
        let len = |n: usize| if n.is_multiple_of(5) { 1025 + n % 7 } else { n % 11 };
        let lists: Vec<_> = (0..20_000).map(|n| vec![u16::MAX; len(n)]).collect();
        let image = flatten(&lists)?.image;
        let region = image.tables.regions[TableId::new(2)];
        let words = region
            .extents(RowIndex::ZERO, region.rows)
            .flat_map(|extent| &image.words()[extent.indices()]);
        let ones: usize = words.map(|word| word.count_ones() as usize).sum();
        assert_eq!(ones, 16 * lists.iter().map(Vec::len).sum::<usize>());
        Ok(())
    }

    #[test]
    fn a_slice_serves_for_a_vec() -> Result<()> {
        let plan = describe::<Vec<(u8, String)>>().plan()?;
        let sent: &[(u8, String)] = &[(1, "a".into()), (2, "bc".into())];
        let image = Image::of(&CountedValue::count(plan, &sent)?, Vec::new())?;
        let mut back: [(u8, String); 2] = Default::default();
        update_slice_value(image.source(), &mut back)?;
        assert_eq!(back, sent);
        let error = update_slice_value(image.source(), &mut back[..1]).unwrap_err();
        assert!(error.to_string().contains("length 1, and the list 2"), "{error}");
        Ok(())
    }
}
