//! The targets that usm sets itself, and whether a report meets them.

use super::units::{duration, memory, number};
use super::{Case, Outcome, Report};

use Bound::{Faster, NearFloor, Rate, Seconds, Within};

/// A bound on a contender's median. A rival is the fastest entry whose name starts so.
#[derive(Clone, Copy)]
enum Bound {
    /// At most this many times the rival's time.
    Within(f64, &'static str),
    /// At least this many times as fast as the rival.
    Faster(f64, &'static str),
    /// Reads at this share or more of the rate at which the rival reads and writes.
    Rate(f64, &'static str),
    /// At most this many times the larger of a pinned copy and the host's floor.
    NearFloor(f64),
    /// At most this long.
    Seconds(f64),
}

/// Cases, contenders of each, and bounds on each of those.
type Target = (&'static [&'static str], &'static [&'static str], &'static [Bound]);

const FLATTEN: &[&str] = &["flatten/strings", "flatten/enums", "flatten/forest"];

#[rustfmt::skip]
const TRANSFERS: &[&str] = &[
    "graph/upload", "skewed/upload", "rows/upload", "nested/upload", "trees/upload", "flat/upload",
    "size/4MiB/upload", "size/40MiB/upload",
    "graph/download", "skewed/download", "rows/download", "nested/download", "trees/download", "flat/download",
    "size/4MiB/download", "size/40MiB/download",
];

#[rustfmt::skip]
const WITH_A_TENTH: &[&str] = &[
    "primitive/sort", "primitive/scan", "primitive/remove", "grid/search", "grid/page-rank", "r-mat/search",
    "r-mat/page-rank", "atoms/lists", "atoms/steps",
];

#[rustfmt::skip]
const ON_A_GPU: &[Target] = &[
    (TRANSFERS, &["usm"], &[Within(1.15, "expert")]),
    (&["graph/upload", "graph/download"], &["usm"], &[NearFloor(1.25)]),
    (&["graph/upload"], &["usm"], &[Faster(20.0, "plain")]),
    (&["graph/upload"], &["usm, new box"], &[Within(1.15, "usm")]),
    (&["graph/upload"], &["usm, new box", "usm, first of a process"],
        &[Faster(8.0, "plain"), Faster(8.0, "rkyv, new"), Faster(8.0, "columnar, new")]),
    (&["argument/one-field"], &["usm"], &[Faster(3.0, "usm, no partial uploads")]),
    (&["kernel/list-sum", "kernel/neighbour-sum", "kernel/one-field", "stencil/kernel", "stencil/step"], &["usm"],
        &[Within(1.10, "WGSL")]),
    (&["array/upload"], &["usm, Array2"], &[Within(1.15, "usm, flat")]),
    (&["array/stencil"], &["usm, Array2"], &[Within(1.05, "usm, rows")]),
    (&["arrow/load", "arrow/save"], &["usm"], &[Faster(5.0, "plain"), Faster(5.0, "expert")]),
    (&["nbody/step"], &["usm"], &[Within(1.10, "WGSL, a tile of bodies")]),
    (&["kernel/list-sum"], &["usm"], &[Within(1.15, "CUDA")]),
    (&["kernel/neighbour-sum"], &["usm"], &[Within(1.10, "CUDA")]),
    (&["ragged/add"], &["usm, run_ragged"], &[Faster(5.0, "usm, a thread per row"), Within(2.0, "usm, the same on a flat list")]),
    (&["reduce/sum"], &["usm, f32", "usm, u32"], &[Rate(0.7, "copy")]),
    (&["primitive/sort"], &["usm"], &[Within(2.5, "CUB")]),
    (&["primitive/scan"], &["usm"], &[Within(2.0, "CUB")]),
    (&["primitive/remove"], &["usm"], &[Within(4.0, "CUB")]),
    // 100 µs for each of 1,997 levels.
    (&["grid/search"], &["usm"], &[Seconds(0.1997)]),
    (&["r-mat/search"], &["usm"], &[Within(2.0, "CUDA")]),
    (&["grid/page-rank", "r-mat/page-rank"], &["usm"], &[Within(1.25, "CUDA")]),
    (&["atoms/lists"], &["usm"], &[Within(1.0, "usm, by counting")]),
    (&["atoms/steps"], &["usm"], &[Within(1.5, "CUDA")]),
    (WITH_A_TENTH, &["usm"], &[Within(12.0, "usm, a tenth")]),
    (&["inference/forest"], &["usm"], &[Within(1.25, "WGSL")]),
    (&["calls/run"], &["usm, box", "usm, strided view", "usm, column of rows"], &[Seconds(8e-6)]),
    (&["calls/round-trip"], &["usm"], &[Within(1.5, "by hand, kept")]),
    (&["calls/round-trip"], &["usm, new box"], &[Within(1.5, "by hand, new")]),
];

const ON_A_SOFTWARE_ADAPTER: &[Target] = &[
    (&["graph/upload"], &["usm"], &[Faster(3.0, "plain")]),
    (&["kernel/list-sum"], &["usm"], &[Within(1.5, "WGSL")]),
];

const ON_THE_HOST: &[Target] = &[
    (FLATTEN, &["usm, one thread, kept memory"], &[Within(1.0, "rkyv, kept")]),
    (FLATTEN, &["usm, one thread, new memory"], &[Within(1.0, "rkyv, new")]),
];

/// A target whose case was run.
pub struct Verdict {
    /// The case and the contender.
    pub what: String,
    /// The bound, in words.
    pub target: String,
    /// The figure and whether it meets the bound, if its contenders ran.
    pub measured: Option<(String, bool)>,
}

/// The verdict on each target whose case is in `report`.
pub fn judge(report: &Report) -> Vec<Verdict> {
    let on_the_device = if report.software { ON_A_SOFTWARE_ADAPTER } else { ON_A_GPU };
    let mut verdicts = Vec::new();
    for &(cases, contenders, bounds) in on_the_device.iter().chain(ON_THE_HOST) {
        for case in cases.iter().filter_map(|name| report.case(name)) {
            for contender in contenders {
                verdicts.extend(bounds.iter().map(|bound| bound.judge(case, contender)));
            }
        }
    }
    verdicts.extend(spellings(report).filter(|_| !report.software));
    verdicts.extend(host_memory(report));
    verdicts
        .extend(["upload", "download", "list-sum"].iter().filter_map(|work| growth(report, work)));
    verdicts
}

impl Bound {
    fn judge(self, case: &Case, contender: &str) -> Verdict {
        let own = case.median(contender);
        let against = |rival: &str| Some(own? / case.fastest(rival)?);
        let times = |ratio: f64, met: bool| (format!("{} x", number(ratio)), met);
        let (target, measured) = match self {
            Within(most, rival) => (
                format!("at most {most} x {rival}"),
                against(rival).map(|ratio| times(ratio, ratio <= most)),
            ),
            Faster(least, rival) => (
                format!("{least} x as fast as {rival}"),
                against(rival).map(f64::recip).map(|ratio| times(ratio, ratio >= least)),
            ),
            Rate(least, rival) => (
                format!("{:.0}% of the rate of a {rival}", 100.0 * least),
                against(rival)
                    .map(|ratio| 0.5 / ratio)
                    .map(|share| (format!("{:.0}%", 100.0 * share), share >= least)),
            ),
            NearFloor(most) => {
                let ratio = against("CUDA, pinned").zip(against("floor")).map(|(a, b)| a.min(b));
                let target = format!("at most {most} x the larger of a pinned copy and the floor");
                (target, ratio.map(|ratio| times(ratio, ratio <= most)))
            }
            Seconds(most) => {
                (format!("at most {}", duration(most)), own.map(|own| (duration(own), own <= most)))
            }
        };
        Verdict { what: format!("{}: {contender}", case.name), target, measured }
    }
}

/// The slowest way to write the list sum, against the fastest.
fn spellings(report: &Report) -> Option<Verdict> {
    let case = report.case("kernel/spellings")?;
    let entries = case.entries.iter().filter(|entry| !entry.name.starts_with("usm, no "));
    let timed = entries.filter_map(|entry| Some((&entry.name, entry.outcome.median()?)));
    let (slowest, _) = timed.max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(Within(1.10, "usm").judge(case, slowest))
}

/// The size that comes nearest to its allowance.
fn host_memory(report: &Report) -> Option<Verdict> {
    let uses = report.by_size("memory").into_iter().filter_map(|case| {
        let Outcome::Bytes(peak) = *case.outcome("usm, peak resident")? else { return None };
        Some((case, peak, (512 << 20) + case.bytes / 50))
    });
    let (case, peak, allowed) =
        uses.min_by_key(|&(_, peak, allowed)| allowed as i64 - peak as i64)?;
    Some(Verdict {
        what: format!("host memory, worst at {}", case.name),
        target: format!("at most {}", memory(allowed)),
        measured: Some((memory(peak), peak <= allowed)),
    })
}

/// The worst step from one size to the next, scaled to ten times the data.
fn growth(report: &Report, work: &str) -> Option<Verdict> {
    let per_byte = |case: &Case| Some(case.median("usm")? / case.bytes as f64);
    let cases = report.by_size(work);
    let steps = cases
        .windows(2)
        .filter_map(|pair| Some((pair[1], 10.0 * per_byte(pair[1])? / per_byte(pair[0])?)));
    let (case, factor) = steps.max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(Verdict {
        what: format!("growth, worst on the way to {}", case.name),
        target: "at most 12 x for 10 x the data".to_owned(),
        measured: Some((format!("{} x", number(factor)), factor <= 12.0)),
    })
}
