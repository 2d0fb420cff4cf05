//! Batching: tasks in program order, a bounded number of submissions in flight, and their faults.
//!
//! Every batch uses one uniform buffer and one buffer of faults, so bind groups can be kept. A frame
//! of mapped memory fills the first at the batch's start, and takes the second at its end. Unlike
//! `write_buffer`, that allocates nothing, so running out of memory cannot lose the device.

use std::collections::VecDeque;
use std::mem::take;
use std::sync::Arc;

use wgpu::BufferUsages as Usage;

use super::batch::{Batch, Event};
use super::driver::{Buffer, CAN_BLOCK, Driver};
use super::faults::{Faults, Origin};
use super::flight::Flight;
use super::proof::{HEADER, PASSES, PassCounter, Proof, TOKENS};
use super::storage::Tracker;
use super::watch::{Collection, FaultSlot, Watches};
use super::work::{Command, Run, SMALL, Task, Work};
use crate::{Error, Result};

/// The most commands in a batch.
const COMMANDS: usize = 256;
const UNIFORM_WORDS: usize = 4 * SMALL;
const FAULT_WORDS: u32 = HEADER + 4 * COMMANDS as u32;
/// A batch of this many workgroups is worth starting on an idle device, while the host goes on. The
/// number doubles with each batch in flight.
const WORKGROUPS: u64 = 1 << 16;
const BATCHES_IN_FLIGHT: usize = 64;
const COMMANDS_IN_FLIGHT: usize = 16 * COMMANDS;

struct Frame {
    uniforms: Buffer,
    /// Takes the buffer of faults, and after it any watches that are collected.
    readback: Buffer,
    /// Of its latest batch.
    proof: Proof,
}

impl Frame {
    fn new(driver: &Driver, readback_words: u32) -> Result<Self> {
        let buffer = |usage, words: u64| driver.buffer(usage, 4 * words);
        Ok(Self {
            uniforms: buffer(Usage::MAP_WRITE | Usage::COPY_SRC, UNIFORM_WORDS as u64)?,
            readback: buffer(Usage::MAP_READ | Usage::COPY_DST, readback_words.into())?,
            proof: Proof::default(),
        })
    }
}

struct Flying {
    flight: Arc<Flight>,
    frame: Frame,
    batch: Batch,
    collection: Collection,
    commands: usize,
}

pub(super) struct Queue {
    uniforms: Buffer,
    fault_buffer: Buffer,
    pass_counter: Option<PassCounter>,
    open: Batch,
    flying: VecDeque<Flying>,
    frames: Vec<Frame>,
    watches: Watches,
    /// The last batch that has proven that it ran, and whose faults are in `faults`.
    pub landed: u64,
    pub faults: Faults,
}

impl Queue {
    pub fn new(driver: &Driver) -> Result<Self> {
        let copied = Usage::COPY_SRC | Usage::COPY_DST;
        let mut fault_words = TOKENS.to_vec();
        fault_words.resize(FAULT_WORDS as usize, 0);
        let fault_buffer = driver.buffer_of(Usage::STORAGE | copied, &fault_words)?;
        Ok(Self {
            uniforms: driver.buffer(Usage::UNIFORM | copied, 4 * UNIFORM_WORDS as u64)?,
            pass_counter: PassCounter::new(driver, &fault_buffer)?,
            fault_buffer,
            open: Batch::default(),
            flying: VecDeque::new(),
            frames: vec![Frame::new(driver, FAULT_WORDS)?],
            watches: Watches::default(),
            landed: 0,
            faults: Faults::default(),
        })
    }

    pub fn push(&mut self, driver: &Driver, tracker: &Tracker, work: Work) -> Result<()> {
        driver.check()?;
        // What can fail without ending the device is done before any task joins the batch.
        let bind = |Run { pipeline, windows, .. }: &Run| {
            tracker.group(pipeline.id, windows, || {
                pipeline.module.bind(driver, &self.uniforms, Some(&self.fault_buffer), windows)
            })
        };
        let runs = work.tasks.iter().filter_map(|task| match task {
            Task::Run(run) => Some(bind(run)),
            _ => None,
        });
        let mut groups = runs.collect::<Result<smallvec::SmallVec<[_; 2]>>>()?.into_iter();
        self.open.collects |= work.collects;
        for task in work.tasks {
            match task {
                Task::Run(run) => {
                    if let Some(group) = groups.next().filter(|group| !self.open.join(&run, group))
                    {
                        self.dispatch(driver, run, group)?;
                    }
                }
                Task::Command(command) => {
                    self.make_room(driver, 0, 1)?;
                    self.open.commands.push(command);
                }
                Task::Write { to, word, words } => {
                    let from = self.make_room(driver, words.len(), 1)?.into();
                    let copy =
                        Command::copy((&self.uniforms, from), (&to, word), words.len() as u64);
                    self.open.commands.push(copy);
                    self.open.uniforms.extend(words);
                }
                Task::Map(slot, words) => self.open.slots.push((slot, words)),
                Task::Inherit(from, to) => {
                    self.make_room(driver, 0, 1)?;
                    self.open.events.push(Event::Inherit(from, to));
                }
            }
        }
        Ok(())
    }

    fn dispatch(&mut self, driver: &Driver, run: Run, group: wgpu::BindGroup) -> Result<()> {
        let Run { pipeline, mut words, size, origin, only_moves, .. } = run;
        let align = driver.limits.min_uniform_buffer_offset_alignment as usize / 4;
        let offset = self.make_room(driver, words.len(), align.max(1))?;
        let open = &mut self.open;
        pipeline.set_fault_word(&mut words, HEADER + open.fault_words);
        open.events.push(Event::Run(origin));
        open.fault_words += 4;
        open.uniforms.extend(words);
        open.commands.push(Command::Dispatch { pipeline, group, offset, size });
        open.moves.clear();
        open.moves.extend(only_moves.map(|one| *one));
        let workgroups = size.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        open.workgroups = open.workgroups.saturating_add(workgroups);
        Ok(())
    }

    /// Whether the batch should be submitted without waiting for more.
    pub fn is_due(&self) -> bool {
        self.open.workgroups >> self.flying.len().min(32) >= WORKGROUPS
    }

    /// A place for the faults of a run that the application will submit.
    pub fn watch(
        &mut self,
        driver: &Driver,
        origin: Origin,
        shader: Option<&Arc<()>>,
    ) -> Result<FaultSlot> {
        self.make_room(driver, 0, 1)?;
        self.open.events.push(Event::Lend(origin.clone()));
        let slot = self.watches.watch(driver, origin, shader)?;
        // With each new page, let go of the watches that are over.
        self.open.collects |= slot.word == 0;
        Ok(slot)
    }

    /// Has the batch collect the faults of the application's submissions.
    pub fn collect(&mut self) {
        self.open.collects = true;
    }

    pub fn note_read(&mut self) {
        self.open.events.push(Event::Read);
    }

    /// Makes room for a command with this many words of uniforms, and says where they go.
    fn make_room(&mut self, driver: &Driver, words: usize, align: usize) -> Result<u32> {
        let open = &self.open;
        if open.commands.len().max(open.events.len()) >= COMMANDS
            || open.uniforms.len().next_multiple_of(align) + words > UNIFORM_WORDS
        {
            self.flush(driver)?;
        }
        let offset = self.open.uniforms.len().next_multiple_of(align);
        self.open.uniforms.resize(offset, 0);
        Ok(offset as u32)
    }

    pub fn is_empty(&self) -> bool {
        self.open.commands.is_empty() && self.open.slots.is_empty()
    }

    /// Submits the batch, even an empty one. Any failure here ends the `Gpu`, since the calls in the
    /// batch have already returned.
    pub fn flush(&mut self, driver: &Driver) -> Result<Arc<Flight>> {
        let watched = if self.open.collects { self.watches.words() } else { 0 };
        let mut frame = self.frame(driver, FAULT_WORDS + watched)?;
        let mut batch = take(&mut self.open);
        let collection =
            if batch.collects { self.watches.collect() } else { Collection::default() };
        let commands = batch.commands.len();
        let flight =
            driver.guard("submitting", || self.submit(driver, &mut frame, &mut batch, &collection));
        let flight = match flight {
            Ok(Some(flight)) if !flight.has_failed() => flight,
            Ok(_) => {
                driver.probe()?;
                return Err(
                    driver.fail(Error::device("the queue took no work; is it the device's own?"))
                );
            }
            Err(error) => {
                let hint = "if wgpu panicked, the queue may be another device's";
                return Err(driver.fail(Error::device(format!("work was lost: {error}; {hint}"))));
            }
        };
        self.flying.push_back(Flying {
            flight: flight.clone(),
            frame,
            batch,
            collection,
            commands,
        });
        Ok(flight)
    }

    /// The number that the open batch will have.
    fn open_number(&self) -> u64 {
        self.landed + self.flying.len() as u64 + 1
    }

    fn submit(
        &self,
        driver: &Driver,
        frame: &mut Frame,
        batch: &mut Batch,
        collection: &Collection,
    ) -> Option<Arc<Flight>> {
        let mut encoder = driver.device.create_command_encoder(&Default::default());
        let own_words = HEADER + batch.fault_words;
        let mut maps = vec![(&*frame.readback, own_words + collection.words())];
        if !batch.uniforms.is_empty() {
            let uniforms = take(&mut batch.uniforms);
            let bytes: &[u8] = bytemuck::cast_slice(&uniforms);
            let size = bytes.len() as u64;
            frame.uniforms.get_mapped_range_mut(..size).ok()?.copy_from_slice(bytes);
            frame.uniforms.unmap();
            encoder.copy_buffer_to_buffer(&frame.uniforms, 0, &self.uniforms, 0, size);
            maps.push((&frame.uniforms, UNIFORM_WORDS as u32));
        }
        self.watches.encode(collection, &mut encoder, (&frame.readback, own_words));
        let commands = take(&mut batch.commands);
        let passes = Command::encode(commands, &mut encoder, self.pass_counter.as_ref());

        frame.proof = Proof { start: 1 - frame.proof.start, passes };
        let [start, cleared, end] =
            [frame.proof.start, PASSES, own_words].map(|n| 4 * u64::from(n));
        encoder.copy_buffer_to_buffer(&self.fault_buffer, start, &frame.readback, 0, end - start);
        if batch.fault_words > 0 {
            encoder.clear_buffer(&self.fault_buffer, cleared, Some(end - cleared));
        }
        let index = driver.queue.submit([encoder.finish()]);
        if index.is_none() && CAN_BLOCK {
            return None;
        }
        maps.extend(batch.slots.iter().map(|(slot, words)| (&*slot.buffer, *words)));
        Some(Flight::start(self.open_number(), index, &maps))
    }

    /// A frame that can read back this many words.
    fn frame(&mut self, driver: &Driver, words: u32) -> Result<Frame> {
        loop {
            self.harvest(driver)?;
            let commands: usize = self.flying.iter().map(|flying| flying.commands).sum();
            let is_full = self.flying.len() >= BATCHES_IN_FLIGHT || commands >= COMMANDS_IN_FLIGHT;
            if !(is_full && CAN_BLOCK) {
                let fits = |frame: &mut Frame| frame.readback.size() >= 4 * u64::from(words);
                let idle = self.frames.pop_if(fits);
                match idle.map_or_else(|| self.new_frame(driver, words), Ok) {
                    Err(Error::OutOfMemory { .. }) if CAN_BLOCK && !self.flying.is_empty() => {}
                    frame => return frame,
                }
            }
            driver.poll(self.flying.front().and_then(|flying| flying.flight.index.as_ref()))?;
        }
    }

    /// It takes the place of an idle one, which was too small.
    fn new_frame(&mut self, driver: &Driver, words: u32) -> Result<Frame> {
        let frame = Frame::new(driver, words.next_power_of_two())?;
        self.frames.pop();
        Ok(frame)
    }

    /// Takes in the batches that are over. One that did not run ends the `Gpu`.
    pub fn harvest(&mut self, driver: &Driver) -> Result<()> {
        driver.check()?;
        while let Some(flying) = self.flying.pop_front_if(|flying| flying.flight.is_over()) {
            let Flying { flight, frame, batch, collection, .. } = flying;
            let own_words = HEADER + batch.fault_words;
            let bytes = 4 * u64::from(own_words + collection.words());
            let mapped =
                frame.readback.get_mapped_range(..bytes).ok().filter(|_| !flight.has_failed());
            let mapped = mapped.ok_or_else(|| driver.lost())?;
            let (own, watched) = bytemuck::cast_slice(&mapped).split_at(own_words as usize);
            frame.proof.check(own).map_err(|error| driver.fail(error))?;
            self.watches.finish(collection, watched, &mut self.faults, flight.batch);
            self.replay(batch.events, &own[(HEADER - frame.proof.start) as usize..], flight.batch);
            drop(mapped);
            driver.guard("reading faults", || frame.readback.unmap())?;
            batch.slots.iter().for_each(|(slot, _)| slot.note_mapped());
            self.frames.push(frame);
            self.landed = flight.batch;
            let open = self.open_number();
            self.faults.forget_dropped(self.watches.origins(), self.landed, open);
        }
        Ok(())
    }

    /// Goes through the events of batch `number`, given the four words of each of its runs.
    fn replay(&mut self, events: Vec<Event>, words: &[u32], number: u64) {
        let mut runs = words.as_chunks().0.iter();
        for event in events {
            match event {
                Event::Run(origin) => {
                    self.faults.follow(&origin, number);
                    runs.next()
                        .into_iter()
                        .for_each(|words| self.faults.add(&origin, *words, number));
                }
                Event::Lend(origin) => self.faults.follow(&origin, number),
                Event::Inherit(from, to) => self.faults.inherit(&from, &to, number),
                Event::Read => self.faults.note_read(),
            }
        }
    }

    pub fn oldest(&self) -> Option<Arc<Flight>> {
        self.flying.front().map(|flying| flying.flight.clone())
    }

    pub fn newest(&self) -> Option<Arc<Flight>> {
        self.flying.back().map(|flying| flying.flight.clone())
    }

    pub fn trim(&mut self) {
        self.frames.truncate(1);
    }
}
