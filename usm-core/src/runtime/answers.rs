//! A browser's answers, which come long after the calls that they are about have returned.
//!
//! Natively an error scope answers at once, and its error is the call's. In a browser each scope, and each
//! compile, leaves a *question*. The questions are awaited in order, and a batch retires only once all that
//! came before it are answered. So no read can return before the errors of the work that it shows.
//!
//! By then the work that used the failed object has been submitted, and a browser drops a whole submission for
//! one bad command. A late error is therefore fatal to the `Gpu`, unless it is the refusal of a module that
//! nothing has used yet.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::Poll;

use parking_lot::Mutex;

use crate::{Error, Result};

type Question = Pin<Box<dyn Future<Output = ()> + Send>>;

/// Runs a task on the browser's event loop, once the current call has returned to that.
pub(super) fn spawn(task: impl Future<Output = ()> + Send + 'static) {
    #[cfg(target_arch = "wasm32")]
    wasm_bindgen_futures::spawn_local(task);
    #[cfg(not(target_arch = "wasm32"))]
    pollster::block_on(task);
}

#[derive(Default)]
struct Questions {
    /// Oldest first, without the one that is being awaited.
    waiting: VecDeque<Question>,
    asked: u64,
    answered: u64,
}

/// Whether a module has been refused, and what has been done with it meanwhile.
#[derive(Default)]
pub(crate) struct Verdict {
    refusal: OnceLock<Error>,
    is_used: AtomicBool,
    is_reported: AtomicBool,
}

impl Verdict {
    /// Fails if the module is known to be refused.
    pub fn check(&self) -> Result<()> {
        let Some(refusal) = self.refusal.get() else { return Ok(()) };
        self.is_reported.store(true, Ordering::Relaxed);
        Err(refusal.clone())
    }

    pub fn is_used(&self) -> bool {
        self.is_used.load(Ordering::Relaxed)
    }

    /// Checks it before a use, after which a refusal would be fatal.
    pub(super) fn admit(&self) -> Result<()> {
        self.check()?;
        self.is_used.store(true, Ordering::Relaxed);
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Answers {
    questions: Mutex<Questions>,
    /// The first error after which the `Gpu` cannot go on, late or not.
    pub(super) fatal_error: OnceLock<Error>,
    /// The modules that have been refused since the last read.
    refused: Mutex<VecDeque<Arc<Verdict>>>,
}

impl Answers {
    /// Awaits `question` after all the earlier ones.
    pub(super) fn ask(self: &Arc<Self>, question: impl Future<Output = ()> + Send + 'static) {
        let mut questions = self.questions.lock();
        let was_idle = questions.answered == questions.asked;
        questions.waiting.push_back(Box::pin(question));
        questions.asked += 1;
        drop(questions);
        if was_idle {
            spawn(self.clone().await_all());
        }
    }

    async fn await_all(self: Arc<Self>) {
        loop {
            let Some(question) = self.questions.lock().waiting.pop_front() else { return };
            question.await;
            self.questions.lock().answered += 1;
        }
    }

    /// Ready once all the questions so far are answered.
    pub(super) async fn settled(self: &Arc<Self>) {
        let asked = self.questions.lock().asked;
        poll_fn(|task| {
            if self.questions.lock().answered >= asked {
                return Poll::Ready(());
            }
            let waker = task.waker().clone();
            self.ask(async { waker.wake() });
            Poll::Pending
        })
        .await
    }

    /// Records a late error, which is the refusal of a module if it has a `verdict`.
    pub(super) fn fail(&self, error: Error, verdict: Option<&Arc<Verdict>>) {
        match verdict {
            Some(verdict) if !verdict.is_used() => {
                if verdict.refusal.set(error).is_ok() {
                    self.refused.lock().push_back(verdict.clone());
                }
            }
            _ => drop(self.fatal_error.set(error)),
        }
    }

    /// Fails with the first refusal that no call has returned yet.
    pub(super) fn report_refusal(&self) -> Result<()> {
        let mut refused = self.refused.lock();
        refused.retain(|verdict| !verdict.is_reported.load(Ordering::Relaxed));
        refused.pop_front().map_or(Ok(()), |verdict| verdict.check())
    }
}
