//! A flat value in the host's memory.

use std::marker::PhantomData;
use std::sync::Arc;

use super::{DeviceDeep, Flat, Page, Pages, Scratch, Source, describe, read_value, update_value};
use crate::Result;
use crate::schema::Tables;

/// A flat value in the host's memory.
#[derive(Debug)]
pub(crate) struct Image {
    pub(crate) tables: Tables,
    words: Arc<Vec<u32>>,
    /// Whether a kernel may have left invalid data in it.
    pub(crate) suspect: bool,
}

/// A `T` that was flattened without a device, for tests and benchmarks. Like a box, it is invariant
/// in `T`: what the value shares must not be read back with other lifetimes.
pub struct Flattened<T>(pub(crate) Image, PhantomData<fn(T) -> T>);

/// Flattens a value without a device.
pub fn flatten<T: DeviceDeep>(value: &T) -> Result<Flattened<T>> {
    let image = Image::of(&Flat::count(describe::<T>().plan()?, value)?, Vec::new())?;
    Ok(Flattened(image, PhantomData))
}

/// The same, reusing the memory of an earlier result.
pub fn flatten_into<T: DeviceDeep>(value: &T, earlier: &mut Flattened<T>) -> Result<()> {
    let flat = Flat::count(describe::<T>().plan()?, value)?;
    earlier.0 = Image::of(&flat, std::mem::take(earlier.0.words_mut()))?;
    Ok(())
}

impl<T: DeviceDeep> Flattened<T> {
    /// Builds the value.
    pub fn read(&self) -> Result<T> {
        read_value(self.0.source()).map(|value| *value)
    }

    /// Makes `value` equal to it.
    pub fn read_into(&self, value: &mut T) -> Result<()> {
        update_value(self.0.source(), value)
    }
}

impl Image {
    pub(crate) fn new(tables: Tables, words: Vec<u32>, suspect: bool) -> Self {
        let words = Arc::new(words);
        Self { tables, words, suspect }
    }

    /// Writes a counted value into `words`. Between its columns, they keep what they held.
    pub(crate) fn of(flat: &Flat<'_>, mut words: Vec<u32>) -> Result<Self> {
        let tables = Tables::new(flat.plan, &flat.rows)?;
        words.resize(tables.words as usize, 0);
        let (mut image, mut scratch) = (Self::new(tables, words, false), Scratch::default());
        for &job in &flat.order {
            flat.write(job, &mut scratch, |table, first, rows| image.put_rows(table, first, rows))?;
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
    pub(crate) fn put_rows(&mut self, table: usize, first: u32, rows: &[u32]) {
        let words = Arc::make_mut(&mut self.words);
        self.tables.regions[table].scatter(first, rows, &mut Vec::new(), |address, run| {
            words[address as usize..][..run.len()].copy_from_slice(run);
        });
    }

    pub(crate) fn source(&self) -> Source<'_> {
        Source::new(&self.tables, self, self.suspect)
    }
}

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

    use super::{Flat, Image, Result, describe, flatten};
    use crate::DeviceDeep;
    use crate::flatten::update_slice_value;

    #[derive(DeviceDeep, Debug, Default, PartialEq)]
    enum Tree<T> {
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
        let leaf = |n| Tree::Leaf([n as u16; 3], (n % 2 == 0).then(|| format!("{n}").into()));
        let fork = |n: usize| Tree::Fork {
            kids: (0..n % 7).map(leaf).collect(),
            names: [(n as u8, "é".repeat(n % 5))].into(),
        };
        let forest: Vec<_> = (0..30_000).map(fork).collect();
        let image = flatten(&forest)?;
        assert!(image.read()? == forest);
        let mut other = vec![Tree::Empty, fork(3)];
        image.read_into(&mut other)?;
        assert!(other == forest);
        Ok(())
    }

    #[test]
    fn padding_between_narrow_lists_is_zero() -> Result<()> {
        let len = |n: usize| if n.is_multiple_of(5) { 1025 + n % 7 } else { n % 11 };
        let lists: Vec<_> = (0..20_000).map(|n| vec![u16::MAX; len(n)]).collect();
        let image = flatten(&lists)?.0;
        let region = image.tables.regions[2];
        let words = region.extents(0..region.rows).flatten().map(|at| image.words()[at as usize]);
        let ones: usize = words.map(|word| word.count_ones() as usize).sum();
        assert_eq!(ones, 16 * lists.iter().map(Vec::len).sum::<usize>());
        Ok(())
    }

    #[test]
    fn a_slice_serves_for_a_vec() -> Result<()> {
        let plan = describe::<Vec<(u8, String)>>().plan()?;
        let sent: &[(u8, String)] = &[(1, "a".into()), (2, "bc".into())];
        let image = Image::of(&Flat::count(plan, &sent)?, Vec::new())?;
        let mut back: [(u8, String); 2] = Default::default();
        update_slice_value(image.source(), &mut back)?;
        assert_eq!(back, sent);
        let error = update_slice_value(image.source(), &mut back[..1]).unwrap_err();
        assert!(error.to_string().contains("length 1, and the list 2"), "{error}");
        Ok(())
    }
}
