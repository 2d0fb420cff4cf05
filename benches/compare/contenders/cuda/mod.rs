//! The CUDA contenders: `cuda.cu` is built with nvcc and driven over its standard streams.

use std::cell::{OnceCell, RefCell};
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use usm_core::bytemuck;

use crate::race::{Contender, Unavailable};
use crate::shapes::{Item, Root, Subject};

/// The running program.
struct Process {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Process {
    /// Builds the program in `scratch`, unless an earlier suite has, and starts it.
    fn start(scratch: &Path) -> Result<Self> {
        let program = scratch.join("cuda").with_extension(std::env::consts::EXE_EXTENSION);
        if !program.exists() {
            let source = scratch.join("cuda.cu");
            fs::write(&source, include_str!("cuda.cu"))?;
            fs::write(scratch.join("kernels.cuh"), include_str!("kernels.cuh"))?;
            let nvcc = Command::new("nvcc")
                .args(["-O3", "-std=c++17", "-arch=native", "-o"])
                .args([&program, &source])
                .output()
                .map_err(|error| Unavailable(format!("cannot start nvcc: {error}")))?;
            ensure!(nvcc.status.success(), "nvcc: {}", String::from_utf8_lossy(&nvcc.stderr));
        }
        let mut child =
            Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut process = Self {
            requests: child.stdin.take().expect("it is piped"),
            replies: BufReader::new(child.stdout.take().expect("it is piped")),
            child,
        };
        process.reply().map_err(|error| Unavailable(error.to_string()))?;
        Ok(process)
    }

    /// The number in the next reply.
    fn reply(&mut self) -> Result<f64> {
        let mut line = String::new();
        ensure!(self.replies.read_line(&mut line)? > 0, "the CUDA program has ended");
        line.trim().parse().map_err(|_| anyhow!("{}", line.trim()))
    }

    fn ask(&mut self, request: &str) -> Result<f64> {
        writeln!(self.requests, "{request}").context("the CUDA program has ended")?;
        self.reply()
    }

    fn load<T: Item>(&mut self, items: &[T]) -> Result<()> {
        let columns = T::columns(items);
        let lens: Vec<_> = columns.iter().map(|words| words.len().to_string()).collect();
        self.ask(&format!("load {}", lens.join(" ")))?;
        for column in columns {
            self.requests.write_all(bytemuck::cast_slice(&column))?;
        }
        self.reply().map(drop)
    }

    fn totals(&mut self) -> Result<Vec<i32>> {
        let mut totals = vec![0; self.ask("totals")? as usize];
        self.replies.read_exact(bytemuck::cast_slice_mut(&mut totals))?;
        Ok(totals)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // If either fails, the program has ended already.
        let _ = writeln!(self.requests, "quit");
        let _ = self.child.wait();
    }
}

/// CUDA with the columns of one value. Nothing is built or sent before a contender needs it.
pub struct Cuda<'a, R> {
    scratch: &'a Path,
    subject: &'a Subject<R>,
    process: OnceCell<Result<RefCell<Process>>>,
}

impl<'a, R: Root> Cuda<'a, R> {
    /// The program is built in the folder `scratch`.
    pub fn new(scratch: &'a Path, subject: &'a Subject<R>) -> Self {
        Self { scratch, subject, process: OnceCell::new() }
    }

    fn contender(
        &'a self,
        job: String,
        check: impl Fn(&mut Process) -> Result<()> + 'a,
    ) -> Result<Contender<'a>> {
        let again = |error: &anyhow::Error| match error.downcast_ref() {
            Some(Unavailable(why)) => Unavailable(why.clone()).into(),
            None => anyhow!("{error:#}"),
        };
        let process = self.process.get_or_init(|| {
            let mut process = Process::start(self.scratch)?;
            process.load(&self.subject.get())?;
            Ok(RefCell::new(process))
        });
        Ok(Contender::new(
            process.as_ref().map_err(again)?,
            move |process, times| process.borrow_mut().ask(&format!("run {times} {job}")),
            |process| process.borrow_mut().ask("spoil").map(drop),
            move |process| check(&mut process.borrow_mut()),
        ))
    }

    /// A transfer of `cuda.cu`, which compares the bytes itself.
    pub fn transfer(&'a self, job: &'a str) -> Result<Contender<'a>> {
        self.contender(job.to_owned(), move |process| {
            process.ask(&format!("check {job}")).map(drop)
        })
    }

    /// A kernel of `cuda.cu` that leaves one total for each node of a graph.
    pub fn kernel(&'a self, launch: Launch, expected: &'a [i32]) -> Result<Contender<'a>> {
        let Launch { kernel, block, shared_percent, shared_bytes } = launch;
        let job = format!("{kernel} {block} {shared_percent} {shared_bytes}");
        self.contender(job, |process| super::same(&process.totals()?, expected))
    }
}

/// A kernel of `cuda.cu`, and how it is started.
#[derive(Clone, Copy)]
pub struct Launch {
    kernel: &'static str,
    block: usize,
    shared_percent: i32,
    shared_bytes: usize,
}

impl Launch {
    /// The usual way: blocks of 256, and the driver divides the L1 cache.
    pub fn of(kernel: &'static str) -> Self {
        Self { kernel, block: 256, shared_percent: -1, shared_bytes: 0 }
    }

    /// With this many threads in a block.
    pub fn block(self, block: usize) -> Self {
        Self { block, ..self }
    }

    /// The L1 cache gives up this share of the most that it can to shared memory.
    pub fn carve_out(self, shared_percent: i32) -> Self {
        Self { shared_percent, ..self }
    }

    /// Each block holds shared memory, which it does not use.
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self { shared_bytes, ..self }
    }
}
