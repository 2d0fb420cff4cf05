//! Writing out the lines that kernels print.

use crate::compiler::Program;
use crate::compiler::report::MAX_LINES;

/// Counts the lines of one run, which may have a report for each of several dispatches.
#[derive(Default)]
pub(super) struct Printer {
    lines: u64,
}

impl Printer {
    /// Writes the lines of a report. After the run's last, it says how many were left out.
    pub fn print(&mut self, program: &Program, report: &[u32], is_last: bool) {
        if !program.prints() {
            return;
        }
        let (count, lines) = program.printed(report);
        let room = u64::from(MAX_LINES).saturating_sub(self.lines);
        let mut text: String = lines.take(room as usize).map(|line| line + "\n").collect();
        self.lines += count;
        if is_last {
            let left_out = std::mem::take(&mut self.lines).saturating_sub(MAX_LINES.into());
            if left_out > 0 {
                text +=
                    &format!("kernel `{}`: {left_out} more lines were left out\n", program.name);
            }
        }
        if !text.is_empty() {
            write(&text);
        }
    }
}

#[cfg(not(target_arch = "wasm32"))]
fn write(text: &str) {
    // A closed stream is no reason to fail the call that happened to retire the batch.
    let _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
}

#[cfg(target_arch = "wasm32")]
fn write(text: &str) {
    web_sys::console::log_1(&text.trim_end_matches('\n').into());
}
