//! A run that its call waits for, since it edits lists or has arguments to write back.
//!
//! The call may be dropped at any wait, and must then have made all of its change or none. So it first waits for
//! everything, having changed only boxes of its own and made stores that it can [undo](UndoOnDrop). The edits of
//! the caller's boxes and the write-backs then follow with no wait between them.

use smallvec::SmallVec;

use super::argument::PreparedArgument;
use super::edit::FinishedLog;
use super::launch::Launch;
use super::raw_box::RawBox;
use super::raw_kernel::RawKernel;
use super::saved_columns::UndoOnDrop;
use super::write_back::ArrivedColumns;
use crate::Result;
use crate::runtime::{FaultClaim, is_blocking, require_waiting};

/// The box of a borrowed argument, whose results have reached the host.
pub(crate) struct ArrivedArgument {
    pub position: usize,
    pub raw_box: Box<RawBox>,
    pub columns: ArrivedColumns,
}

impl RawKernel {
    /// Whether a call with these arguments must go to [`run_and_wait`](Self::run_and_wait).
    pub fn waits_for(&self, arguments: &[PreparedArgument<'_>]) -> bool {
        self.edits_lists() || arguments.iter().any(PreparedArgument::is_borrowed)
    }

    /// With no `launch`, the threads are those of `run_each`. The caller must write back the arguments that this
    /// returns before it awaits anything.
    pub async fn run_and_wait(
        &self,
        launch: Option<&Launch<'_>>,
        mut arguments: SmallVec<[PreparedArgument<'_>; 4]>,
    ) -> Result<Vec<ArrivedArgument>> {
        if self.waits_for(&arguments) {
            require_waiting().await;
        }
        self.compact_those_due(&mut arguments).await?;
        let visited;
        let launch = match launch {
            Some(launch) => launch,
            None => {
                visited = self.over_values(arguments.first()).await?;
                &visited
            }
        };
        if !self.waits_for(&arguments) {
            return self.start_when_accepted(launch, &arguments).await.map(|()| Vec::new());
        }

        let may_be_dropped = !is_blocking().await;
        let mut undo = UndoOnDrop::new(&self.context, may_be_dropped);
        let arrived = self.wait_for_results(launch, &mut arguments, &mut undo).await;
        undo.keep();
        let (log, columns) = arrived?;
        if let Some(log) = log {
            self.apply_edits(log, &mut arguments, false).await?;
        }
        if columns.is_empty() || !may_be_dropped {
            self.compact_those_due(&mut arguments).await?;
        }

        let borrowed =
            arguments.into_iter().enumerate().filter_map(|(n, argument)| match argument {
                PreparedArgument::Borrowed(raw_box) => Some((n, raw_box)),
                _ => None,
            });
        let arrived =
            |((position, raw_box), columns)| ArrivedArgument { position, raw_box, columns };
        Ok(borrowed.zip(columns).map(arrived).collect())
    }

    /// Runs the kernel. It gives the log, if that has yet to be applied to the caller's boxes, and the columns of
    /// each borrowed argument.
    async fn wait_for_results(
        &self,
        launch: &Launch<'_>,
        arguments: &mut [PreparedArgument<'_>],
        undo: &mut UndoOnDrop,
    ) -> Result<(Option<FinishedLog>, Vec<ArrivedColumns>)> {
        let exclusive = arguments.iter_mut().filter_map(PreparedArgument::exclusive_box);
        let _claims: SmallVec<[_; 4]> = exclusive.map(|it| FaultClaim::new(&it.id)).collect();
        let mut log = None;
        if self.edits_lists() {
            log = self.run_with_log(launch, arguments, undo).await?;
        } else {
            self.start_undoably(launch, arguments, undo).await?;
        }
        if let Some(finished) = log {
            log = Some(self.apply_edits(finished, arguments, true).await?);
        }
        let mut columns = Vec::new();
        for argument in arguments {
            if let PreparedArgument::Borrowed(raw_box) = argument {
                columns.push(raw_box.fetch_written().await?);
            }
        }
        Ok((log, columns))
    }

    async fn compact_those_due(&self, arguments: &mut [PreparedArgument<'_>]) -> Result<()> {
        for argument in arguments {
            if let PreparedArgument::Edited(raw_box) = argument {
                raw_box.compact_if_due().await?;
            }
        }
        Ok(())
    }
}
