//! What a run measured, as it is kept in JSON, and the ways to show it.

mod chart;
mod markdown;
mod targets;
mod units;

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use usm_core::wgpu;

pub use chart::chart;
pub use markdown::{heading, summary, table};
pub use units::grouped;

/// The cases of one machine.
#[derive(Serialize, Deserialize)]
pub struct Report {
    commands: Vec<String>,
    adapter: String,
    /// Whether the adapter is the processor itself.
    software: bool,
    processor: String,
    threads: usize,
    /// The nodes of the main graph.
    size: u32,
    /// In the order in which they ran.
    pub cases: Vec<Case>,
}

/// One piece of work, and how each contender did.
#[derive(Serialize, Deserialize)]
pub struct Case {
    /// The suite, a slash, and the work.
    pub name: String,
    about: String,
    /// What a rate is counted in, or 0 for no rate.
    bytes: u64,
    /// The others are compared with the first.
    pub entries: Vec<Entry>,
}

/// One contender in a case.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// The contender.
    pub name: String,
    /// How it did.
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// How a contender did.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The time of each sample. The result was right.
    Seconds(Vec<f64>),
    /// An amount of memory.
    Bytes(u64),
    /// Why it cannot run here.
    NotRun(String),
    /// Its error, or what was wrong with its result.
    Failed(String),
}

impl Report {
    /// An empty report on this machine and this command line.
    pub fn new(adapter: &wgpu::AdapterInfo, size: u32) -> Self {
        let wgpu::AdapterInfo { name, backend, driver, driver_info, .. } = adapter;
        let arguments = env::args().skip(1).filter(|word| word != "--bench");
        Self {
            commands: vec![arguments.fold("compare".to_owned(), |line, word| line + " " + &word)],
            adapter: format!("{name}, {backend:?}, {driver} {driver_info}"),
            software: adapter.device_type == wgpu::DeviceType::Cpu,
            processor: proc_field("/proc/cpuinfo", "model name")
                .unwrap_or(env::consts::ARCH.to_owned()),
            threads: rayon::current_num_threads(),
            size,
            cases: Vec::new(),
        }
    }

    /// Joins earlier runs. A later file's case replaces one of the same name.
    pub fn load(files: &[PathBuf]) -> Result<Self> {
        let read = |file: &Path| -> Result<Self> {
            let text = fs::read_to_string(file)?;
            Ok(serde_json::from_str(text.trim_start_matches('\u{feff}'))?)
        };
        let load =
            |file: &Path| read(file).with_context(|| format!("cannot read {}", file.display()));
        let mut all = load(&files[0])?;
        for file in &files[1..] {
            let more = load(file)?;
            let alike = (&more.adapter, more.size) == (&all.adapter, all.size);
            ensure!(
                alike,
                "{} is of another adapter or --size than the first file",
                file.display()
            );
            all.commands.extend(more.commands);
            for case in more.cases {
                match all.cases.iter_mut().find(|old| old.name == case.name) {
                    Some(old) => *old = case,
                    None => all.cases.push(case),
                }
            }
        }
        Ok(all)
    }

    /// Writes it as JSON.
    pub fn save(&self, file: &Path) -> Result<()> {
        fs::write(file, serde_json::to_string(self)? + "\n")
            .with_context(|| format!("cannot write {}", file.display()))
    }

    /// Whether a contender gave an error or a wrong result.
    pub fn has_failures(&self) -> bool {
        let mut entries = self.cases.iter().flat_map(|case| &case.entries);
        entries.any(|entry| matches!(entry.outcome, Outcome::Failed(_)))
    }

    fn case(&self, name: &str) -> Option<&Case> {
        self.cases.iter().find(|case| case.name == name)
    }

    /// The cases that do `work` at each size, smallest first.
    fn by_size(&self, work: &str) -> Vec<&Case> {
        let fits = |case: &&Case| case.name.starts_with("size/") && case.name.ends_with(work);
        let mut cases: Vec<_> = self.cases.iter().filter(fits).collect();
        cases.sort_by_key(|case| case.bytes);
        cases
    }
}

impl Case {
    /// A case without entries. Rates are `bytes` over the time; 0 leaves them out.
    pub fn new(name: String, about: &str, bytes: u64) -> Self {
        Self { name, about: about.to_owned(), bytes, entries: Vec::new() }
    }

    fn outcome(&self, contender: &str) -> Option<&Outcome> {
        self.entries.iter().find(|entry| entry.name == contender).map(|entry| &entry.outcome)
    }

    fn median(&self, contender: &str) -> Option<f64> {
        self.outcome(contender)?.median()
    }

    /// The least median of the contenders whose names start so.
    fn fastest(&self, family: &str) -> Option<f64> {
        let entries = self.entries.iter().filter(|entry| entry.name.starts_with(family));
        entries.filter_map(|entry| entry.outcome.median()).min_by(f64::total_cmp)
    }
}

impl Outcome {
    fn median(&self) -> Option<f64> {
        self.quantile(0.5)
    }

    /// The time that `share` of the samples stay under, interpolated.
    fn quantile(&self, share: f64) -> Option<f64> {
        let Self::Seconds(samples) = self else { return None };
        let mut sorted = samples.clone();
        sorted.sort_by(f64::total_cmp);
        let place = share * sorted.len().checked_sub(1)? as f64;
        let (low, high) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
        Some(low + (high - low) * place.fract())
    }
}

/// The value of `key` in one of Linux's `key: value` files.
pub fn proc_field(file: &str, key: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim().to_owned())
}
