//! Tests that need a process to themselves, to measure or to cap its memory, or to see what it prints.

use std::process::Command;

const CHILD: &str = "USM_TEST_ALONE";

/// Runs the calling test again in a child process, where this call runs `test`.
pub fn alone<E>(test: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
    // A page runs one test at a time.
    if cfg!(target_arch = "wasm32") || std::env::var_os(CHILD).is_some() {
        return test();
    }
    for line in run_child().lines() {
        match line.split_once(super::SKIPPED) {
            Some((_, reason)) => super::skip(reason),
            None => eprintln!("{line}"),
        }
    }
    Ok(())
}

/// Likewise, and gives what the child wrote to standard error. In the child, that is `None`.
pub fn stderr_of<E: std::fmt::Debug>(test: impl FnOnce() -> Result<(), E>) -> Option<String> {
    if std::env::var_os(CHILD).is_some() {
        test().unwrap();
        return None;
    }
    Some(run_child())
}

fn run_child() -> String {
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
        .env(CHILD, "1")
        .output()
        .unwrap();
    let [report, errors] = [&child.stdout, &child.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(report.contains(" 1 passed"), "{}\n{report}\n{errors}", child.status);
    errors.into()
}

/// A size from `/proc/self/status`, such as `VmRSS`, in bytes.
pub fn memory(name: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() * 1024
}
