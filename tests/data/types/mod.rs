//! Each kind of type through upload, kernels, views, `download` and `download_into`.

mod attributes;
mod checksums;
mod cycles;
mod depth;
mod generic;
mod invalid;
mod large;
mod lists;
mod long_lists;
mod maps;
mod numbers;
mod pointers;
mod raw;
mod records;
pub mod samples;
mod trees;
mod wide;
mod write_back;
