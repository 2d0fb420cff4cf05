//! Lending boxes to the application's commands, which run whenever it submits them.

use wgpu::BufferUsages;

use super::Context;
use super::storage::Storage;
use super::work::{Command, Task, Work};
use crate::Result;

impl Context {
    /// Puts `work` into the application's encoder. Until that is done or dropped, no other value is
    /// put in the memory that is `lent`.
    pub fn record<'a>(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        work: Work,
        lent: impl IntoIterator<Item = &'a Storage>,
    ) -> Result<()> {
        let windows = lent.into_iter().flat_map(|storage| &storage.windows);
        let mut tokens: Vec<_> = windows.map(|window| window.loan.clone()).collect();
        let (mut commands, mut before) = (Vec::new(), Work::default());
        for task in work.tasks {
            match task {
                Task::Run(mut run) => {
                    let faults = self.watch(run.origin, None)?;
                    tokens.push(faults.token);
                    run.pipeline.set_fault_word(&mut run.words, faults.word);
                    let uniforms = self.driver.buffer_of(BufferUsages::UNIFORM, &run.words)?;
                    let module = &run.pipeline.module;
                    let group =
                        module.bind(&self.driver, &uniforms, Some(&faults.buffer), &run.windows)?;
                    let (pipeline, size) = (run.pipeline, run.size);
                    commands.push(Command::Dispatch { pipeline, group, offset: 0, size });
                }
                Task::Command(command) => commands.push(command),
                other => before.tasks.push(other),
            }
        }
        self.push(before)?;
        self.flush()?;
        self.driver.guard("recording", || {
            Command::encode(commands, encoder, None);
            encoder.on_submitted_work_done(move || drop(tokens));
        })
    }
}
