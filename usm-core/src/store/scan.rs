//! `exclusive_scan`. Evenly spaced numbers are scanned where they lie, and others in a packed copy.

use super::kernels::movers;
use super::kernels::scan::{Addition, Scan};
use super::raw_view::RawView;
use super::selection::SelectedWords;
use crate::Result;
use crate::runtime::Work;
use crate::units::WordAddress;

impl RawView<'_> {
    /// Sets each number of a list of 32-bit numbers to the sum of those before it.
    pub async fn exclusive_scan(&self, addition: Addition) -> Result<()> {
        let (raw_box, context) = (self.raw_box, &self.raw_box.context);
        let numbers = SelectedWords::all(&self.elements().await?);
        let to = self.prepare_store(&*self.resolve().await?, vec![numbers.clone()]).await?;
        let (scan, len) = (Scan { addition, is_exclusive: true }, numbers.selection.count);
        let mut work = Work::default();
        if let Some(lattice) = numbers.as_lattice() {
            scan.in_place(
                context,
                &mut work,
                (&raw_box.storage, raw_box.tables.words),
                lattice,
                len,
            )?;
        } else {
            let packed = context.temporary(len.into())?;
            movers::gather(&mut work, raw_box, &[numbers], &packed)?;
            scan.packed(context, &mut work, &packed, len)?;
            movers::scatter(&mut work, raw_box, &to, &packed, WordAddress::ZERO)?;
        }
        context.push(work)
    }
}
