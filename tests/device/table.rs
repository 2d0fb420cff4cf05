//! A small ragged type, kernels over it, and their twins on the host.

use usm_core::{DeviceDeep, Error, Kernel, Result};

use crate::common::Gpu;

const SOURCE: &str = "
fn add(i: u32, table: Table, amount: u32) {
    let row = table.rows[i];
    var total = 0u;
    for (var k = 0u; k < row.cells.len; k++) {
        row.cells[k] += amount;
        total += row.cells[k];
    }
    row.total = total;
}

fn mix_in(i: u32, list: Vec<u32>, digit: u32) { list[i] = list[i] * 10 + digit; }

fn copy(i: u32, source: Vec<u32>, copy: Vec<u32>) { copy[i] = source[i]; }
";

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub rows: Vec<Row>,
}

#[derive(DeviceDeep, Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub cells: Vec<u32>,
    pub total: u32,
}

/// `len` numbers that count up from `first`.
pub fn numbers(first: u32, len: usize) -> Vec<u32> {
    (first..).take(len).collect()
}

impl Table {
    /// Rows of these lengths, with a different number from `first` on in every word.
    pub fn new(first: u32, lens: impl IntoIterator<Item = usize>) -> Self {
        let mut words = first..;
        let row =
            |len| Row { cells: words.by_ref().take(len).collect(), total: words.next().unwrap() };
        let rows = lens.into_iter().map(row).collect();
        Self { rows }
    }

    /// Four rows, one of them empty.
    pub fn small(first: u32) -> Self {
        Self::new(first, [3, 0, 5, 1])
    }

    /// What the kernel `add` makes of the table.
    pub fn added(mut self, amount: u32) -> Self {
        for row in &mut self.rows {
            row.cells.iter_mut().for_each(|cell| *cell += amount);
            row.total = row.cells.iter().fold(0, |sum, &cell| sum.wrapping_add(cell));
        }
        self
    }

    pub fn totals(&self) -> Vec<u32> {
        self.rows.iter().map(|row| row.total).collect()
    }
}

/// Adds an amount to every cell of a row, and sets the row's total.
pub fn add(gpu: &Gpu) -> Result<Kernel<(Table, u32)>> {
    gpu.kernel(SOURCE, "add")
}

/// Appends a decimal digit to an element, so that a result spells the order of the runs.
pub fn mix_in(gpu: &Gpu) -> Result<Kernel<(Vec<u32>, u32)>> {
    gpu.kernel(SOURCE, "mix_in")
}

/// Copies an element of the first list to the second.
pub fn copy(gpu: &Gpu) -> Result<Kernel<(Vec<u32>, Vec<u32>)>> {
    gpu.kernel(SOURCE, "copy")
}

/// Asserts that `result` is the fault of an index just past a list of this length.
#[track_caller]
pub fn assert_overran<T>(result: Result<T>, len: usize) {
    match result {
        Err(Error::Fault { index, length, .. }) => assert_eq!([index, length], [len as u32; 2]),
        Err(other) => panic!("expected a fault, not: {other}"),
        Ok(_) => panic!("expected a fault"),
    }
}

/// Like `assert_eq!`, for values too large to print.
#[track_caller]
pub fn assert_same<T: PartialEq>(got: &[T], expected: &[T]) {
    assert_eq!(got.len(), expected.len(), "the lengths differ");
    let first = got.iter().zip(expected).position(|(a, b)| a != b);
    assert_eq!(first, None, "the first of {} elements that differs", got.len());
}

/// Sends a value up, through a kernel and back.
pub fn assert_works(gpu: &Gpu) -> Result<()> {
    let table = gpu.upload(&Table::small(1))?;
    add(gpu)?.run(4, (&table, 7))?;
    assert_eq!(table.download()?, Table::small(1).added(7));
    Ok(())
}
