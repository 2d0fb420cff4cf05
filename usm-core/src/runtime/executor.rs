//! Whether a call is being driven by a blocking wrapper or by the user's executor.
//!
//! Each call that may wait is one `async fn`. Its blocking form polls that with a waker of usm's own, by
//! which the code within can tell the two apart where they must differ.

use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::sync::{Arc, LazyLock};
use std::task::{self, Poll, Wake, Waker};

use crate::{Error, Result};

/// Whether a thread may wait for the device, which it may not in a browser.
pub(crate) const CAN_BLOCK: bool = !cfg!(target_arch = "wasm32");

/// Polls a call until it is ready.
pub type Executor = fn(&mut dyn FnMut(&mut task::Context<'_>) -> Poll<()>);

thread_local! {
    /// If it is set, every blocking call runs as its twin would. The tests do that, to share their bodies.
    pub(crate) static TEST_EXECUTOR: Cell<Option<Executor>> = const { Cell::new(None) };
}

struct BlockingCall;

#[allow(unknown_lints, clippy::manual_noop_waker, reason = "it is told from others by its address")]
impl Wake for BlockingCall {
    fn wake(self: Arc<Self>) {}
}

pub(super) static BLOCKING: LazyLock<Waker> = LazyLock::new(|| Arc::new(BlockingCall).into());

pub(super) fn is_blocking_task(task: &task::Context<'_>) -> bool {
    task.waker().data() == BLOCKING.data()
}

/// Whether the call is a blocking one, and so cannot be dropped part way.
pub(crate) fn is_blocking() -> impl Future<Output = bool> + Send {
    poll_fn(|task| Poll::Ready(is_blocking_task(task)))
}

/// Whether the call may wait, as all may but a blocking one in a browser.
pub(crate) async fn can_wait() -> bool {
    CAN_BLOCK || !is_blocking().await
}

/// Whether a browser's [answers](super::answers) are for this call to await.
pub(crate) async fn awaits_answers() -> bool {
    !CAN_BLOCK && !is_blocking().await
}

/// Has a call that may not wait refused now, before it changes anything.
pub(crate) async fn require_waiting() {
    if !can_wait().await {
        pending().await
    }
}

/// The error of a blocking call that would have to wait in a browser. `instead` names the call to use.
pub(super) fn would_block(instead: &str) -> Error {
    Error::usage(format!(
        "this call must wait for the device, and nothing may block in a browser; await {instead}"
    ))
}

/// Drives a call by the tests' executor.
pub(super) fn run_on<T>(
    executor: Executor,
    mut call: std::pin::Pin<&mut impl Future<Output = Result<T>>>,
) -> Result<T> {
    let mut result = None;
    executor(&mut |task| call.as_mut().poll(task).map(|output| result = Some(output)));
    result.expect("an executor polls until the call is ready")
}

/// Drives a call that opens a device, and so has no context to wait in.
pub(crate) fn block_on_opening<T>(
    instead: &str,
    call: impl Future<Output = Result<T>>,
) -> Result<T> {
    match TEST_EXECUTOR.get() {
        Some(executor) => run_on(executor, std::pin::pin!(call)),
        None if CAN_BLOCK => pollster::block_on(call),
        None => Err(would_block(instead)),
    }
}
