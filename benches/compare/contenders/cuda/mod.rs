//! The CUDA contenders: programs that are built with nvcc, and driven as `protocol.cuh` says.

use std::cell::{OnceCell, RefCell};
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use usm_core::bytemuck;

use crate::race::{Contender, Unavailable};
use crate::shapes::{Item, Root, Subject};

/// Its name, its source, and its own options for nvcc.
#[derive(Clone, Copy)]
pub struct Program(&'static str, &'static str, &'static [&'static str]);

const TRANSFERS: Program = Program("transfers", include_str!("transfers.cu"), &[]);
/// CUB's sort, scan and selection.
pub const PRIMITIVES: Program = Program("primitives", include_str!("primitives.cu"), &[]);
/// Breadth-first search and PageRank.
pub const GRAPHS: Program = Program("graphs", include_str!("graphs.cu"), &["-lcusparse"]);
/// Molecular dynamics. WGSL's division is the fast one too.
pub const ATOMS: Program = Program("atoms", include_str!("atoms.cu"), &["--use_fast_math"]);

/// The running program.
struct Process {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl Process {
    /// Builds the program in `scratch`, unless an earlier suite has, and starts it.
    fn start(scratch: &Path, Program(name, text, options): Program) -> Result<Self> {
        let program = scratch.join(name).with_extension(std::env::consts::EXE_EXTENSION);
        if !program.exists() {
            let source = program.with_extension("cu");
            fs::write(&source, text)?;
            fs::write(scratch.join("protocol.cuh"), include_str!("protocol.cuh"))?;
            fs::write(scratch.join("kernels.cuh"), include_str!("kernels.cuh"))?;
            let nvcc = Command::new("nvcc")
                .args(["-O3", "-std=c++17", "-arch=native", "-o"])
                .args([&program, &source])
                .args(options)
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

    fn load(&mut self, columns: Vec<Vec<u32>>) -> Result<()> {
        let lens: Vec<_> = columns.iter().map(|words| words.len().to_string()).collect();
        self.ask(&format!("load {}", lens.join(" ")))?;
        for column in columns {
            self.requests.write_all(bytemuck::cast_slice(&column))?;
        }
        self.reply().map(drop)
    }

    fn result(&mut self) -> Result<Vec<u32>> {
        let mut words = vec![0; self.ask("result")? as usize];
        self.replies.read_exact(bytemuck::cast_slice_mut(&mut words))?;
        Ok(words)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // If either fails, the program has ended already.
        let _ = writeln!(self.requests, "quit");
        let _ = self.child.wait();
    }
}

/// A program and its data. Nothing is built or sent before a contender needs it.
pub struct Cuda<'a> {
    scratch: &'a Path,
    program: Program,
    columns: Box<dyn Fn() -> Vec<Vec<u32>> + 'a>,
    process: OnceCell<Result<RefCell<Process>>>,
}

impl<'a> Cuda<'a> {
    /// The program is built in the folder `scratch`.
    pub fn of(
        scratch: &'a Path,
        program: Program,
        columns: impl Fn() -> Vec<Vec<u32>> + 'a,
    ) -> Self {
        Self { scratch, program, columns: Box::new(columns), process: OnceCell::new() }
    }

    /// `transfers.cu`, with the columns of one value.
    pub fn new<R: Root>(scratch: &'a Path, subject: &'a Subject<R>) -> Self {
        Self::of(scratch, TRANSFERS, || {
            Item::columns(&subject.get()).into_iter().map(Into::into).collect()
        })
    }

    fn contender<'s>(
        &'s self,
        job: String,
        check: impl Fn(&mut Process) -> Result<()> + 's,
    ) -> Result<Contender<'s>> {
        let again = |error: &anyhow::Error| match error.downcast_ref() {
            Some(Unavailable(why)) => Unavailable(why.clone()).into(),
            None => anyhow!("{error:#}"),
        };
        let process = self.process.get_or_init(|| {
            let mut process = Process::start(self.scratch, self.program)?;
            process.load((self.columns)())?;
            Ok(RefCell::new(process))
        });
        Ok(Contender::new(
            process.as_ref().map_err(again)?,
            move |process, times| process.borrow_mut().ask(&format!("run {times} {job}")),
            |process| process.borrow_mut().ask("spoil").map(drop),
            move |process| check(&mut process.borrow_mut()),
        ))
    }

    /// A transfer of `transfers.cu`, which compares the bytes itself.
    pub fn transfer<'s>(&'s self, job: &'s str) -> Result<Contender<'s>> {
        self.contender(job.to_owned(), move |process| {
            process.ask(&format!("check {job}")).map(drop)
        })
    }

    /// A kernel of `transfers.cu` that leaves one total for each node of a graph.
    pub fn kernel<'s>(&'s self, launch: Launch, expected: &'s [i32]) -> Result<Contender<'s>> {
        let Launch { kernel, block, shared_percent, shared_bytes } = launch;
        let job = format!("{kernel} {block} {shared_percent} {shared_bytes}");
        self.job(&job, |totals| super::same(bytemuck::cast_slice(totals), expected))
    }

    /// A job whose result comes back to be checked.
    pub fn job<'s>(
        &'s self,
        job: &str,
        check: impl Fn(&[u32]) -> Result<()> + 's,
    ) -> Result<Contender<'s>> {
        self.contender(job.to_owned(), move |process| check(&process.result()?))
    }
}

/// A kernel of `transfers.cu`, and how it is started.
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
