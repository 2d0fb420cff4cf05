//! Adding to the open batch, which is submitted whenever it is full.

use std::sync::Arc;

use smallvec::SmallVec;

use super::batch::{FaultEvent, MAX_FAULT_WORDS};
use super::state::Queue;
use crate::Result;
use crate::runtime::command::Command;
use crate::runtime::driver::Driver;
use crate::runtime::faults::RunInfo;
use crate::runtime::storage::{BufferPosition, WindowRegistry};
use crate::runtime::watch::FaultSlot;
use crate::runtime::work::{Run, Task, Work};

impl Queue {
    pub fn push(&mut self, driver: &Driver, registry: &WindowRegistry, work: Work) -> Result<()> {
        driver.check()?;
        // Binding can fail and leave the device working, so it is done before any task joins the batch.
        let mut bind_groups = SmallVec::<[_; 2]>::new();
        for task in &work.tasks {
            if let Task::Run(run) = task {
                bind_groups.push(self.bind(driver, registry, run)?);
            }
        }
        let mut bind_groups = bind_groups.into_iter();
        self.open.collects_faults |= work.collects_faults;
        for task in work.tasks {
            match task {
                Task::Run(run) => {
                    let bind_group = bind_groups.next().expect("every run was bound");
                    self.push_run(driver, run, bind_group)?;
                }
                Task::Command(command) => {
                    self.make_room(driver, 0, 1)?;
                    self.open.commands.push(command);
                }
                Task::Write { to, words } => {
                    self.make_room(driver, words.len(), 1)?;
                    let first = self.open.add_uniforms(&words, 1);
                    let from = BufferPosition::new(&self.uniform_buffer, first.into());
                    self.open.commands.push(Command::Copy { from, to, words: words.len() as u64 });
                }
                Task::Map(map) => self.open.maps.push(map),
                Task::InheritFaults { from, to } => {
                    self.make_room(driver, 0, 1)?;
                    self.open.events.push(FaultEvent::Copy { from, to });
                }
            }
        }
        if !self.open.commands.is_empty() {
            self.open.destroyers.extend(work.destroyers);
        }
        Ok(())
    }

    fn bind(
        &self,
        driver: &Driver,
        registry: &WindowRegistry,
        run: &Run,
    ) -> Result<wgpu::BindGroup> {
        let Run { pipeline, windows, .. } = run;
        pipeline.module.verdict.admit()?;
        registry.bind_group(pipeline.id, windows, || {
            pipeline.module.bind(driver, &self.uniform_buffer, Some(&self.fault_buffer), windows)
        })
    }

    fn push_run(&mut self, driver: &Driver, run: Run, bind_group: wgpu::BindGroup) -> Result<()> {
        if self.joins_copies && self.open.try_join_copy(&run, &bind_group) {
            return Ok(());
        }
        let alignment = (driver.limits.min_uniform_buffer_offset_alignment as usize / 4).max(1);
        self.make_room(driver, run.uniforms.len(), alignment)?;
        if self.open.fault_words() + run.info.program.report_words() > MAX_FAULT_WORDS {
            self.submit(driver)?;
        }
        let timed = self.profiles.count(&run.info.program, run.is_last, true);
        self.open.add_run(run, bind_group, &self.uniform_buffer, alignment, timed);
        Ok(())
    }

    /// A place for the faults of a run that the application will submit.
    pub fn watch(
        &mut self,
        driver: &Driver,
        run: RunInfo,
        shader: Option<&Arc<()>>,
    ) -> Result<FaultSlot> {
        self.make_room(driver, 0, 1)?;
        self.open.events.push(FaultEvent::WatchedRun(run.clone()));
        let slot = self.watches.watch(driver, run, shader)?;
        // Only a collection frees watches, so start one with each new block of them.
        if slot.word == 0 {
            self.collect_faults();
        }
        Ok(slot)
    }

    /// Makes the open batch collect the faults of runs that the application submitted.
    pub fn collect_faults(&mut self) {
        self.open.collects_faults = true;
    }

    pub fn note_read(&mut self) {
        self.open.events.push(FaultEvent::Read);
    }

    /// Submits the open batch unless it can take one more command, with this many words of uniforms.
    fn make_room(&mut self, driver: &Driver, words: usize, alignment: usize) -> Result<()> {
        if !self.open.has_room(words, alignment) {
            self.submit(driver)?;
        }
        Ok(())
    }
}
