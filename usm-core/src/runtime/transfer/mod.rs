//! Moving many words between the host and the device.
//!
//! Both directions go through [staging buffers](super::staging) a chunk at a time, so that the host's
//! cores and the device's copies work at once, in bounded memory.
//!
//! | File | Job |
//! |---|---|
//! | [`parts`] | what an upload needs to know of its data |
//! | [`upload`] | uploads through staging buffers |
//! | [`chunk`] | the parts that share one staging buffer |
//! | [`blocks`] | how threads share mapped memory |
//! | [`direct`] | uploads with no copy, where the device's memory is the host's |
//! | [`download`] | downloads, as pages that threads ask for |
//! | [`page_table`] | where each page of a download is |
//! | [`read_ahead`] | which pages to fetch before they are asked for |

mod blocks;
mod chunk;
mod direct;
mod download;
mod page_table;
mod parts;
mod read_ahead;
mod upload;

pub(crate) use download::{Download, Fetch};
pub(crate) use parts::UploadParts;
pub(crate) use upload::Uploader;
