//! A report as SVG: bars for the main cases, and lines for how cost grows.

use super::units::{duration, memory};
use super::{Case, Report};

const WIDTH: f64 = 820.0;
const LINE: f64 = 20.0;
/// Where bars and axes begin, and how far they may reach.
const LEFT: f64 = 250.0;
const SPAN: f64 = 490.0;
const PLOT_HEIGHT: f64 = 240.0;

const OURS: &str = "#0b6bcb";
const THEIRS: &str = "#9aa3ad";

const BARS: [(&str, &str); 4] = [
    ("graph/upload", "Upload"),
    ("graph/download", "Download"),
    ("kernel/list-sum", "Kernel: sum of each node's list"),
    ("kernel/neighbour-sum", "Kernel: sum over each node's neighbours"),
];

/// The work, the contender and the colour of each line.
const LINES: [(&str, &str, &str); 5] = [
    ("upload", "plain by hand", "#c2410c"),
    ("upload", "expert by hand", THEIRS),
    ("upload", "usm", OURS),
    ("download", "usm", "#15803d"),
    ("list-sum", "usm", "#7e22ce"),
];

/// Elements so far, and the height that they fill.
#[derive(Default)]
struct Canvas {
    body: String,
    y: f64,
}

/// The chart of whichever of its cases `report` holds.
pub fn chart(report: &Report) -> String {
    let mut canvas = Canvas::default();
    canvas.title(&report.adapter);
    canvas.text([10.0, canvas.y], "", "Median times. A longer bar is faster.");
    for (name, title) in BARS {
        if let Some(case) = report.case(name) {
            canvas.bars(title, case);
        }
    }
    canvas.growth(report);
    let (body, height) = (canvas.body, canvas.y + LINE);
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' \
         viewBox='0 0 {WIDTH} {height}' font-family='sans-serif' font-size='12'>\n\
         <rect width='100%' height='100%' fill='white'/>\n{body}</svg>\n"
    )
}

impl Canvas {
    fn text(&mut self, [x, y]: [f64; 2], attributes: &str, text: &str) {
        let text = text.replace('&', "&amp;").replace('<', "&lt;");
        self.body += &format!("<text x='{x:.1}' y='{y:.1}' {attributes}>{text}</text>\n");
    }

    fn line(&mut self, points: &[[f64; 2]], colour: &str, width: u32) {
        let points: String = points.iter().map(|[x, y]| format!("{x:.1},{y:.1} ")).collect();
        self.body += &format!(
            "<polyline points='{points}' fill='none' stroke='{colour}' stroke-width='{width}'/>\n"
        );
    }

    fn title(&mut self, title: &str) {
        self.y += 1.5 * LINE;
        self.text([10.0, self.y], "font-size='14' font-weight='bold'", title);
        self.y += LINE;
    }

    fn bars(&mut self, title: &str, case: &Case) {
        let timed =
            case.entries.iter().filter_map(|entry| Some((&entry.name, entry.outcome.median()?)));
        let mut timed: Vec<_> = timed.filter(|(name, _)| !name.starts_with("usm, no ")).collect();
        timed.sort_by(|a, b| a.1.total_cmp(&b.1));
        let Some(&(_, best)) = timed.first() else { return };
        self.title(&format!("{title} ({})", case.about));
        for (name, seconds) in timed {
            let (y, end) = (self.y, LEFT + (SPAN * best / seconds).max(1.0));
            let colour = if name.starts_with("usm") { OURS } else { THEIRS };
            self.text([LEFT - 8.0, y], "text-anchor='end'", name);
            self.line(&[[LEFT, y - 4.0], [end, y - 4.0]], colour, 14);
            self.text([end + 6.0, y], "", &duration(seconds));
            self.y += LINE;
        }
        self.y -= LINE;
    }

    /// Both axes are logarithmic.
    fn growth(&mut self, report: &Report) {
        let series = LINES.map(|(work, contender, _)| -> Vec<[f64; 2]> {
            let point =
                |case: &Case| Some([(case.bytes as f64).log2(), case.fastest(contender)?.log10()]);
            report.by_size(work).into_iter().filter_map(point).collect()
        });
        if series.iter().all(|points| points.len() < 2) {
            return;
        }
        let [sizes, times] = [0, 1].map(|axis| {
            let values = || series.iter().flatten().map(|point| point[axis]);
            values().fold(f64::MAX, f64::min).floor()..values().fold(f64::MIN, f64::max).ceil()
        });
        self.title("Time against the size of the graph");
        let (top, bottom) = (self.y, self.y + PLOT_HEIGHT);
        let x = |size: f64| LEFT + SPAN * (size - sizes.start) / (sizes.end - sizes.start);
        let y = |time: f64| bottom - PLOT_HEIGHT * (time - times.start) / (times.end - times.start);
        for power in times.start as i32..=times.end as i32 {
            let y = y(power.into());
            self.line(&[[LEFT, y], [LEFT + SPAN, y]], "#e2e5e9", 1);
            self.text([LEFT - 8.0, y + 4.0], "text-anchor='end'", &duration(10f64.powi(power)));
        }
        for power in (sizes.start as u32..=sizes.end as u32).filter(|power| power % 5 == 0) {
            let x = x(power.into());
            self.line(&[[x, top], [x, bottom]], "#e2e5e9", 1);
            self.text([x, bottom + LINE], "text-anchor='middle'", &memory(1 << power));
        }
        for (points, (work, contender, colour)) in series.iter().zip(LINES) {
            let points: Vec<_> = points.iter().map(|&[size, time]| [x(size), y(time)]).collect();
            self.line(&points, colour, 2);
            self.y += LINE;
            self.line(&[[10.0, self.y - 4.0], [26.0, self.y - 4.0]], colour, 2);
            self.text([32.0, self.y], "", &format!("{work}, {contender}"));
        }
        self.y = bottom + LINE;
    }
}
