//! The functions by which a thread writes its run's [report](crate::compiler::report).

use super::emitter::Emitter;
use crate::compiler::fault::FaultCause;
use crate::compiler::lowered::{CANARY_ROUNDS, StorageBinding, Uniform};
use crate::compiler::program::Program;
use crate::compiler::report::{FAULT_WORDS, MAX_LINES, REPORTED};

impl Emitter<'_> {
    /// `usm_report`, which hands a thread's fault to the host unless another thread has reported one, and
    /// what `assert` and `print` need.
    pub(super) fn report_functions(&mut self, program: &Program) -> String {
        let canary = self.canary();
        let at = self.memory.uniform(Uniform::FaultSlot);
        let (group, binding) = (program.group, StorageBinding::FAULTS);
        let assert_words = self.analysis.assert_words;

        let fault =
            ["usm_fault", "thread"].map(|vector| (0..3).map(move |n| format!("{vector}[{n}]")));
        let values = (0..assert_words).map(|n| format!("usm_asserted[{n}]"));
        let words = fault.into_iter().flatten().chain(values).zip(1..FAULT_WORDS + assert_words);
        let stores: String = words
            .map(|(word, n)| {
                format!("            atomicStore(&usm_faults[{at} + {n}u], {word});\n")
            })
            .collect();
        let mut text = format!(
            "@group({group}) @binding({binding}) var<storage, read_write> usm_faults: array<atomic<u32>>;
fn usm_report(thread: vec3<u32>) {{{canary}
    if usm_faulted {{
        if (atomicOr(&usm_faults[{at}], {REPORTED}u) & {REPORTED}u) == 0u {{
{stores}        }}
    }}
}}\n"
        );
        if assert_words > 0 {
            text += &format!("var<private> usm_asserted: array<u32, {assert_words}>;\n");
        }
        if program.prints() {
            let (count, line_words) = (program.fault_words(), self.analysis.line_words);
            text += &format!(
                "// The address of the next line, or 0 if there is no room for it.
fn usm_next_line() -> u32 {{
    let count = {at} + {count}u;
    let line = atomicAdd(&usm_faults[count], 1u);
    if line == 0xffffffffu {{ atomicAdd(&usm_faults[count + 1u], 1u); }}
    if line >= {MAX_LINES}u || atomicLoad(&usm_faults[count + 1u]) != 0u {{ return 0u; }}
    return count + 2u + line * {line_words}u;
}}\n"
            );
        }
        text
    }

    /// Once a driver that caps loops has cut one short, it ends every later loop after one round. So a short
    /// loop of a known length shows whether that has happened.
    fn canary(&mut self) -> String {
        if !self.has_loops || self.device.loop_capping_driver.is_none() {
            return String::new();
        }
        let bound = self.memory.uniform(Uniform::Canary);
        let cause = FaultCause::LoopCap as u32;
        format!(
            "
    var rounds = 0u;
    loop {{ rounds++; if rounds >= {bound} {{ break; }} }}
    if rounds != {CANARY_ROUNDS}u {{ usm_faulted = true; usm_fault.x = {cause}u; }}"
        )
    }
}
