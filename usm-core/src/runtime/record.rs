//! Recording a call into the application's encoder, in place of usm's batch.
//!
//! The application submits its encoder whenever it likes, or never. So a recorded run cannot use the
//! buffers that batches share: it gets a uniform buffer of its own, and a [watch](super::watch) for its
//! faults.

use wgpu::BufferUsages;

use super::command::{self, Command, Dispatch};
use super::context::Context;
use super::storage::Storage;
use super::work::{Task, Work};
use crate::Result;

impl Context {
    /// Records `work` into the application's encoder. The `storages` count as
    /// [lent](Storage::is_lent) until that has run or is dropped.
    pub fn record<'a>(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        work: Work,
        storages: impl IntoIterator<Item = &'a Storage>,
    ) -> Result<()> {
        let windows = storages.into_iter().flat_map(|storage| &storage.windows);
        let mut tokens: Vec<_> = windows.map(|window| window.loan_token()).collect();
        let mut commands = Vec::new();
        // What needs the buffers of a batch is submitted now, and so runs before the encoder.
        let mut batched = Work { destroyers: work.destroyers.clone(), ..Work::default() };
        for task in work.tasks {
            match task {
                Task::Run(mut run) => {
                    self.queue.lock().profiles.count(&run.info.program, run.is_last, false);
                    let faults = self.watch(run.info, None)?;
                    tokens.push(faults.token);
                    run.pipeline.set_fault_word(&mut run.uniforms, faults.word);
                    let usage = BufferUsages::UNIFORM | BufferUsages::COPY_DST;
                    let uniforms = self.driver.buffer_of(usage, &run.uniforms)?;
                    let module = &run.pipeline.module;
                    let bind_group =
                        module.bind(&self.driver, &uniforms, Some(&faults.buffer), &run.windows)?;
                    commands.push(Command::Dispatch(Dispatch {
                        pipeline: run.pipeline,
                        bind_group,
                        first_uniform: 0,
                        groups: run.groups,
                        indirect: run.indirect.map(|grid| grid.with_uniforms(&uniforms, 0)),
                        timed: None,
                    }));
                }
                Task::Command(command) => commands.push(command),
                other => batched.tasks.push(other),
            }
        }
        self.push(batched)?;
        self.flush()?;
        self.driver.guard("recording", || {
            command::encode(commands, encoder, None, None);
            encoder.on_submitted_work_done(move || drop((tokens, work.destroyers)));
        })
    }
}
