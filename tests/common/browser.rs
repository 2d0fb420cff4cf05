//! Running the tests in a browser. `tests/browser/harness.js` is the other half.
//!
//! There each blocking call runs as its `_async` twin, and suspends the whole test while that is pending.

use std::cell::Cell;
use std::fmt::Debug;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use usm_core::__private::run_blocking_calls_on;
use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen(raw_module = "./harness.js")]
extern "C" {
    fn wake();
    pub fn say(line: &str);
    pub fn read_data(name: &str) -> String;
    pub fn live_bytes() -> f64;
}

// wasm-bindgen would wrap this in a function, which could not suspend.
#[allow(unsafe_code, reason = "it takes and gives nothing")]
#[link(wasm_import_module = "./harness.js")]
unsafe extern "C" {
    safe fn suspend();
}

struct Resume;

impl Wake for Resume {
    fn wake(self: Arc<Self>) {
        wake();
    }
}

fn drive(poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>) {
    thread_local!(static IS_DRIVING: Cell<bool> = const { Cell::new(false) });
    let (is_nested, waker) = (IS_DRIVING.replace(true), Waker::from(Arc::new(Resume)));
    while poll(&mut Context::from_waker(&waker)).is_pending() {
        assert!(!is_nested, "an `_async` call has blocked");
        suspend();
    }
    IS_DRIVING.set(is_nested);
}

/// Runs a future as a user's page would, so a blocking call within it fails if it has to wait.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let (mut future, mut output) = (std::pin::pin!(future), None);
    run_blocking_calls_on(None);
    drive(&mut |task| future.as_mut().poll(task).map(|it| output = Some(it)));
    run_blocking_calls_on(Some(drive));
    output.unwrap()
}

/// What a test may return.
pub trait TestResult: Sized {
    fn check(self) {}
}

impl TestResult for () {}

impl<E: Debug> TestResult for Result<(), E> {
    fn check(self) {
        self.unwrap();
    }
}

pub fn run_test<R: TestResult>(test: fn() -> R) {
    std::panic::set_hook(Box::new(|panic| say(&panic.to_string())));
    run_blocking_calls_on(Some(drive));
    test().check();
}
