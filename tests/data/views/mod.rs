//! Paths and views, and the calls that work on part of a value or on the device alone.

mod allocation;
mod arguments;
mod copies;
mod errors;
mod gathered;
mod model;
mod paths;
mod ragged;
mod reductions;
mod replace;
mod reuse;
mod scans;
mod shared;
mod sharing;
mod sorts;
mod transfers;

// The random trials are compiled once for each width of number, since each lies in memory its own way.
#[path = "."]
mod bytes {
    type Number = u8;
    mod random;
}

#[path = "."]
#[allow(clippy::duplicate_mod)]
mod words {
    type Number = u32;
    mod random;
}

#[path = "."]
#[allow(clippy::duplicate_mod)]
mod long_words {
    type Number = u64;
    mod random;
}
