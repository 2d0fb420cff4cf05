//! Bringing the host's value up to date from the columns that the device may have written.

use super::raw_box::RawBox;
use crate::Result;
use crate::host::RowSource;
use crate::runtime::{Download, Fetch, Work};
use crate::schema::{Tables, TypeFlags};
use crate::units::{WordAddress, WordRange};

/// The words of a box that the device may have written, of which the first have reached the host.
pub(crate) struct ArrivedColumns {
    download: Download,
    ranges: Vec<WordRange>,
    /// The application's commands may yet write what they were lent, so that must stay listed.
    is_lent: bool,
}

impl RawBox {
    /// Whether the box has a mirror, and may differ from it.
    pub fn has_written(&self) -> bool {
        self.mirror.as_ref().is_some_and(|mirror| !mirror.lock().written.is_empty())
    }

    /// Waits for what may differ from the mirror, and reports any fault.
    pub async fn fetch_written(&mut self) -> Result<ArrivedColumns> {
        let fetch = Fetch::for_pages().await;
        let mirror = self.mirror.as_mut().map(|mirror| mirror.get_mut());
        let is_whole =
            mirror.as_ref().is_some_and(|it| it.image.is_none() && !it.written.is_empty());
        let ranges = if is_whole {
            vec![WordRange::first(self.tables.words)]
        } else {
            mirror.map_or_else(Vec::new, |mirror| mirror.written_words(&self.tables))
        };
        let is_lent = self.storage.is_lent();
        self.context.collect_faults(&self.id);
        let download = if is_whole {
            self.download(fetch)?
        } else {
            Download::of_ranges(
                &self.context,
                Work::default(),
                &self.storage,
                ranges.clone(),
                fetch,
            )?
        };
        self.context.report_fault(&self.id, &download.submission).await?;
        Ok(ArrivedColumns { download, ranges, is_lent })
    }

    /// Has `update` read the value, unless nothing may have been written.
    pub fn write_back(
        &mut self,
        ArrivedColumns { download, ranges, is_lent }: ArrivedColumns,
        update: &mut dyn FnMut(RowSource<'_>) -> Result<()>,
    ) -> Result<()> {
        let Some(mirror) = self.mirror.as_mut().map(|mirror| mirror.get_mut()) else {
            return Ok(());
        };
        if let Some(image) = &mut mirror.image {
            let mut position = WordAddress::ZERO;
            for range in &ranges {
                download.read_in_parallel(position, &mut image.words_mut()[range.indices()])?;
                position += range.len();
            }
        }
        let plan = self.tables.plan.projected(&[], &mirror.written);
        let tables = &Tables { plan, ..self.tables.clone() };
        let source = match &mirror.image {
            Some(image) => RowSource::new(tables, image, true),
            None => RowSource::new(tables, &download, true),
        };
        let written = mirror.written_segments(self.tables.plan);
        let strict = RowSource { written: written.as_ref(), ..source };
        let result = if ranges.is_empty() { Ok(()) } else { update(strict) };
        // A store to borrowed data, or to a field that only goes up, cannot be written back. It is reported
        // this once, and a second pass that ignores it leaves the rest of the value usable.
        let is_up_to_date = result.is_ok()
            || plan.root.reaches(TypeFlags::BORROWED | TypeFlags::UNCLONED)
                && update(RowSource { drops_lost_stores: true, ..source }).is_ok();
        if is_up_to_date && !is_lent {
            mirror.written.clear();
        }
        result
    }
}
