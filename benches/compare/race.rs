//! Checks the contenders of one case, then times them in turn.

use std::cell::RefCell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use usm_core::Gpu;

use crate::Options;
use crate::report::{Case, Entry, Outcome};

/// The most samples of one contender.
const ROUNDS: usize = 9;
/// Quick work is repeated until a sample lasts about this many seconds.
const SAMPLE_SECONDS: f64 = 0.01;
/// The most repeats in one sample.
const MOST_REPEATS: u32 = 1000;
/// Work that takes longer than this many seconds is not warmed up before each sample.
const SLOW_SECONDS: f64 = 0.03;
/// A first timing under this many seconds is taken again.
const DOUBTED_SECONDS: f64 = 0.06;

/// Why a contender cannot run on this machine or this data. Any other error is a failure.
#[derive(Debug)]
pub struct Unavailable(pub String);

impl fmt::Display for Unavailable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Unavailable {}

/// Fails with `Unavailable` unless `condition` holds.
pub fn require(condition: bool, why: impl fmt::Display) -> Result<()> {
    if condition { Ok(()) } else { Err(Unavailable(why.to_string()).into()) }
}

/// One way to do the work of a case.
pub struct Contender<'a> {
    run: Box<dyn FnMut(u32) -> Result<f64> + 'a>,
    spoil: Box<dyn FnMut() -> Result<()> + 'a>,
    check: Box<dyn FnMut() -> Result<()> + 'a>,
}

impl<'a> Contender<'a> {
    /// `run` does the work a given number of times and returns the seconds that they took.
    /// `check` follows `spoil` and one run, so it cannot pass on an earlier result.
    pub fn new<S: 'a>(
        state: S,
        mut run: impl FnMut(&mut S, u32) -> Result<f64> + 'a,
        mut spoil: impl FnMut(&mut S) -> Result<()> + 'a,
        mut check: impl FnMut(&mut S) -> Result<()> + 'a,
    ) -> Self {
        let state = Rc::new(RefCell::new(state));
        let (running, spoiling) = (state.clone(), state.clone());
        Self {
            run: Box::new(move |times| run(&mut running.borrow_mut(), times)),
            spoil: Box::new(move || spoil(&mut spoiling.borrow_mut())),
            check: Box::new(move || check(&mut state.borrow_mut())),
        }
    }

    /// Work that makes a new result each time. Dropping the one before is not timed.
    pub fn making<R: 'a>(
        mut make: impl FnMut() -> Result<R> + 'a,
        mut check: impl FnMut(&R) -> Result<()> + 'a,
    ) -> Self {
        Self::new(
            None,
            move |result, times| {
                let mut seconds = 0.0;
                for _ in 0..times {
                    *result = None;
                    seconds += time(1, || make().map(|made| *result = Some(made)))?;
                }
                Ok(seconds)
            },
            |_| Ok(()),
            move |result| check(result.as_ref().expect("a run comes first")),
        )
    }

    /// Work that overwrites `kept`, which starts without the right result.
    pub fn reusing<S: 'a>(
        kept: S,
        mut work: impl FnMut(&mut S) -> Result<()> + 'a,
        check: impl FnMut(&mut S) -> Result<()> + 'a,
    ) -> Self {
        let run = move |kept: &mut S, times| time(times, || work(kept));
        Self::new(kept, run, |_| Ok(()), check)
    }
}

/// The seconds that `times` calls take.
pub fn time(times: u32, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    for _ in 0..times {
        work()?;
    }
    Ok(start.elapsed().as_secs_f64())
}

/// Turns a panic, which is how wgpu reports an error, into an error.
fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        Err(anyhow!("panic: {}", text.unwrap_or("no message")))
    })
}

fn outcome_of(error: anyhow::Error) -> Outcome {
    match error.downcast::<Unavailable>() {
        Ok(Unavailable(why)) => Outcome::NotRun(why),
        Err(error) => Outcome::Failed(format!("{error:#}")),
    }
}

/// A contender that passed its check, and its samples so far.
struct Runner<'a> {
    contender: Contender<'a>,
    slow: bool,
    repeats: u32,
    samples: Vec<f64>,
    spent: f64,
}

impl<'a> Runner<'a> {
    /// Warms a contender up, checks it, and finds how often to repeat it.
    fn qualify(mut contender: Contender<'a>) -> Result<Self> {
        (contender.run)(1)?;
        (contender.spoil)()?;
        let start = Instant::now();
        let once = (contender.run)(1)?;
        let mut lasted = start.elapsed().as_secs_f64();
        (contender.check)()?;
        // A quick run may have paid for freeing what the spoiling left behind.
        if lasted < DOUBTED_SECONDS {
            for _ in 0..2 {
                lasted = lasted.min(time(1, || (contender.run)(1).map(drop))?);
            }
        }

        let filling = |each: f64| ((SAMPLE_SECONDS / each) as u32).clamp(1, MOST_REPEATS);
        let repeats = match filling(lasted) {
            1 => 1,
            guess => filling(time(1, || (contender.run)(guess).map(drop))? / f64::from(guess)),
        };
        // A slow run is too dear to throw away, and too long for the spoiling to have shown in it.
        let slow = lasted > SLOW_SECONDS;
        Ok(Self {
            contender,
            slow,
            repeats,
            samples: Vec::from_iter(slow.then_some(once)),
            spent: 0.0,
        })
    }

    /// Takes a sample, unless the contender has had its share of time.
    fn sample(&mut self) -> Result<()> {
        let share = if self.samples.len() < 3 { 2.0 } else { 0.35 };
        if self.spent < share {
            let start = Instant::now();
            // The contender before it may have let the device fall idle, or emptied the caches.
            if !self.slow {
                (self.contender.run)(1)?;
            }
            self.samples.push((self.contender.run)(self.repeats)? / f64::from(self.repeats));
            self.spent += start.elapsed().as_secs_f64();
        }
        Ok(())
    }
}

/// The contenders of one case. The others are compared with the first.
pub struct Race<'a> {
    options: &'a Options,
    gpu: &'a Gpu,
    start: Instant,
    runners: Vec<(String, Result<Runner<'a>, Outcome>)>,
    warm_up: Option<Box<dyn FnOnce() -> Result<()> + 'a>>,
}

impl<'a> Race<'a> {
    /// A race for the contenders that `options` admits.
    pub fn new(options: &'a Options, gpu: &'a Gpu) -> Self {
        Self { options, gpu, start: Instant::now(), runners: Vec::new(), warm_up: None }
    }

    fn add(&mut self, name: &str, make: impl FnOnce() -> Result<Result<Runner<'a>, Outcome>>) {
        let Options { only, skip, .. } = self.options;
        let named = |words: &[String]| words.iter().any(|word| name.contains(word));
        if (only.is_empty() || named(only)) && !named(skip) {
            let runner = caught(make).unwrap_or_else(|error| Err(outcome_of(error)));
            self.runners.push((name.to_owned(), runner));
        }
    }

    /// Adds a contender, or the reason why it cannot run.
    pub fn enter(&mut self, name: &str, set_up: impl FnOnce() -> Result<Contender<'a>>) {
        self.add(name, || Runner::qualify(set_up()?).map(Ok));
    }

    /// Adds a figure that `measure` takes and checks by itself.
    pub fn record(&mut self, name: &str, measure: impl FnOnce() -> Result<Outcome>) {
        self.add(name, || measure().map(Err));
    }

    /// Has `work` run just before the timing, in place of the first quick contender.
    pub fn warm_up_with(&mut self, work: impl FnOnce() -> Result<()> + 'a) {
        self.warm_up = Some(Box::new(work));
    }

    /// A GPU that idled through a long set-up has lowered its clock, and takes a while to raise it.
    fn warm_up(&mut self) {
        if let Some(work) = self.warm_up.take() {
            if let Err(error) = caught(work) {
                self.runners.push(("warming up".into(), Err(outcome_of(error))));
            }
            return;
        }
        let (start, warming) =
            (Instant::now(), (self.start.elapsed() / 2).min(Duration::from_secs(1)));
        let mut quick = self
            .runners
            .iter_mut()
            .filter_map(|(_, slot)| slot.as_mut().ok())
            .filter(|runner| !runner.slow);
        if let Some(Runner { contender, repeats, .. }) = quick.next() {
            while start.elapsed() < warming && caught(|| (contender.run)(*repeats)).is_ok() {}
        }
    }

    /// Times the contenders in turn, so that drift in the machine reaches all alike.
    pub fn finish(mut self, mut case: Case) -> Case {
        self.warm_up();
        for _ in 0..ROUNDS {
            for (_, slot) in &mut self.runners {
                if let Ok(runner) = slot
                    && let Err(error) = caught(|| runner.sample())
                {
                    *slot = Err(outcome_of(error));
                }
            }
        }
        for (name, mut runner) in self.runners {
            if let (true, Ok(runner)) = (self.options.profile, &mut runner) {
                let profiler = self.gpu.profile();
                match (runner.contender.run)(1).and_then(|_| Ok(profiler.finish()?)) {
                    Ok(profile) if profile.launches == 0 => {}
                    Ok(profile) => eprintln!("{}: {name}\n{profile}\n", case.name),
                    Err(error) => eprintln!("{}: {name} has no profile: {error}", case.name),
                }
            }
            let outcome = runner.map_or_else(|other| other, |done| Outcome::Seconds(done.samples));
            case.entries.push(Entry { name, outcome });
        }
        case
    }
}
