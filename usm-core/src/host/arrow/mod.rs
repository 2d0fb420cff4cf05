//! Rows to Arrow's columns, and back, with no host value in between. docs/arrow.md describes the format.
//!
//! Both directions go a column at a time, on a few megabytes of whole rows:
//!
//! ```text
//! file --read--> RawBatch --parse--> RecordBatch --decode--> DecodedRows --relocate--> rows of a box
//! pages of a box --encode--> RecordBatch --write--> file
//! ```
//!
//! | File | Job |
//! |---|---|
//! | `form` | the Arrow type of each part of a row |
//! | `mapping` | the table that a whole value is |
//! | `messages`, `batch` | reading a file's messages, and checking what they claim |
//! | `arrays`, `numbers` | reading Arrow's many kinds of array in one way |
//! | `parts`, `decode`, `rules`, `rows` | what one thread takes; columns to rows; what maps, grids and graphs need beyond that; the result |
//! | `encode`, `write` | rows to columns; cutting a value into batches |
//! | `misfit` | errors that name a column and a row |

mod arrays;
mod batch;
mod decode;
mod encode;
mod form;
mod mapping;
mod messages;
mod misfit;
mod numbers;
mod parts;
mod rows;
mod rules;
mod write;

pub(crate) use batch::RawBatch;
pub(crate) use mapping::Mapping;
pub(crate) use messages::BatchReader;
pub(crate) use parts::TablePart;
pub(crate) use rows::{DecodedRows, RowBudget};
