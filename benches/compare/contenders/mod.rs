//! The ways to move a value or run a kernel that the suites compare.

pub mod cuda;
pub mod devices;
pub mod expert;
pub mod floor;
pub mod plain;
pub mod raw;
pub mod serialisers;
pub mod usm;

use std::fmt::Debug;

use anyhow::{Result, bail, ensure};

use crate::race::{Contender, time};
use crate::shapes::{Root, Subject};

/// Checks that two lists are equal, and names the first difference.
pub fn same<T: PartialEq + Debug>(got: &[T], expected: &[T]) -> Result<()> {
    agree(got, expected, T::eq)
}

/// Checks two lists of numbers near 1 or above, which may have been rounded differently.
pub fn close(got: &[f32], expected: &[f32]) -> Result<()> {
    agree(got, expected, |a, b| (a - b).abs() <= 1e-5 * b.abs().max(1.0))
}

fn agree<T: Debug>(got: &[T], expected: &[T], equal: impl Fn(&T, &T) -> bool) -> Result<()> {
    let (len, expected_len) = (got.len(), expected.len());
    ensure!(len == expected_len, "{len} results, not {expected_len}");
    match got.iter().zip(expected).position(|(a, b)| !equal(a, b)) {
        Some(at) => bail!("result {at} is {:?}, not {:?}", got[at], expected[at]),
        None => Ok(()),
    }
}

/// A contender that overwrites the subject's value.
pub fn download<'a, R: Root>(
    subject: &'a Subject<R>,
    mut fetch: impl FnMut(&mut R) -> Result<()> + 'a,
) -> Contender<'a> {
    Contender::new(
        (),
        move |(), times| time(times, || fetch(&mut subject.target())),
        |()| {
            subject.spoil();
            Ok(())
        },
        |()| subject.check(),
    )
}
