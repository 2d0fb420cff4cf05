//! Draws the calls on one box, makes them on the model too, and compares the two.

use anyhow::{Context, ensure};
use fastrand::Rng;
use usm_core::__private::{Span, Step};
use usm_core::{DeviceBox, Error, Shader, wgpu};

use super::calls::{build, observe, path_to, sort};
use super::editor::Editor;
use super::node::{Maker, Node};
use super::probe::{FOUND, Probe};
use super::types::{Form, Kind, Memo, Model, Type};
use crate::common::{gpu, shade};
use crate::support::{KIB, Outcome};

const STEPS: usize = 500;

/// Adds up a block of numbers, each weighted by its place.
const WEIGH: &str = "@compute @workgroup_size(1) fn weigh(rows: Vec<Vec<u32>>, sum: Vec<u32>) {
    for (var y = 0u; y < rows.len; y++) {
        for (var x = 0u; x < rows[y].len; x++) { sum[0] = sum[0] * 3u + rows[y][x]; }
    }
}";

struct Trial<R> {
    rng: Rng,
    model: Node,
    device: DeviceBox<R>,
    probe: Probe<R>,
    editor: Editor<R>,
    weigh: Shader<(Vec<Vec<u32>>, Vec<u32>)>,
    /// The most bytes that the value has needed.
    needed: u64,
}

/// A path that fits the model, and the type at its end, with any wrappers.
struct Pick<R> {
    steps: Vec<Step>,
    ranges: usize,
    ty: Type<R>,
}

fn without_wrappers<R>(ty: Type<R>) -> Type<R> {
    match ty.kind {
        Kind::Wrapper { inner, .. } => without_wrappers(inner()),
        _ => ty,
    }
}

impl<R: Model> Trial<R> {
    fn pick(&mut self, most_ranges: usize) -> Pick<R> {
        let (rng, mut reached) = (&mut self.rng, vec![self.model.clone()]);
        let (mut steps, mut ranges, mut ty) = (Vec::new(), 0, R::ty::<R> as fn() -> Type<R>);
        // Most paths go as far as the items, which are three steps down.
        while steps.is_empty() || rng.u8(..if steps.len() < 3 { 30 } else { 4 }) > 0 {
            let shortest = reached.iter().map(|node| node.parts().len()).min().unwrap_or(0);
            let step;
            (step, ty) = match without_wrappers(ty()).kind {
                Kind::Record(Form::Struct, variants) => match rng.choice(&variants[0].fields) {
                    Some(&(name, field)) => (Step::Field(name), field),
                    None => break,
                },
                Kind::List { element, is_text: false, .. }
                    if ranges < most_ranges && rng.bool() =>
                {
                    let start = rng.usize(..=shortest) * usize::from(rng.u8(..4) == 0);
                    let end = (rng.u8(..4) == 0).then(|| rng.usize(start..=shortest));
                    ranges += 1;
                    (Step::Range(Span { start, end, step: [1, 1, -1, 2][rng.usize(..4)] }), element)
                }
                Kind::List { element, is_text: false, .. } if shortest > 0 => {
                    (Step::Index(rng.usize(..shortest)), element)
                }
                _ => break,
            };
            let selected = reached.iter().map(|node| node.select(&[step]));
            reached = match step {
                Step::Range(_) => selected.flat_map(|list| list.parts()).collect(),
                _ => selected.collect(),
            };
            steps.push(step);
        }
        Pick { steps, ranges, ty: ty() }
    }

    fn replace(&mut self) -> Outcome {
        let Pick { steps, ty, .. } = self.pick(0);
        let place = self.model.select(&steps);
        Maker::new(&mut self.rng, if steps.len() < 3 { 300 } else { 50 }).fill(&place, &ty);
        (ty.calls.replace)(&mut self.device, &steps, &place)?;

        self.needed = self.needed.max(gpu().upload(&build::<R>(&self.model))?.size_in_bytes());
        let (size, needed) = (self.device.size_in_bytes(), self.needed);
        ensure!(size <= 4 * needed + KIB, "the box has {size} bytes, and has needed {needed}");
        Ok(())
    }

    /// Sorts one list or many by some number in their elements, if it comes across such lists.
    fn sort(&mut self) -> Outcome {
        let Pick { steps, ranges, ty } = self.pick(1);
        let Kind::List { element, len: None, is_text: false } = without_wrappers(ty).kind else {
            return Ok(());
        };
        let (mut key, mut ty) = (Vec::new(), without_wrappers(element()));
        while let Kind::Record(Form::Struct, variants) = &ty.kind
            && let Some(&(name, field)) = self.rng.choice(&variants[0].fields)
        {
            key.push(Step::Field(name));
            ty = without_wrappers(field());
        }
        let Kind::Number(number) = ty.kind else { return Ok(()) };
        match sort(&mut self.device, ranges == 1, &steps, &key, ty.name) {
            Err(Error::Usage { message, .. }) if message.contains("cannot be sorted") => {
                return Ok(());
            }
            result => result.with_context(|| format!("sorting {steps:?} by {key:?}"))?,
        }
        let selected = self.model.select(&steps);
        let sign = if number.wgsl == "i32" { 1 << 31 } else { 0 };
        for list in if ranges == 1 { selected.parts() } else { vec![selected] } {
            let mut parts = list.parts();
            parts.sort_by_key(|part| part.select(&key).bits() ^ sign);
            list.0.borrow_mut().parts = parts;
        }
        self.download().with_context(|| format!("after sorting {steps:?} by {key:?}"))
    }

    /// Has a kernel edit one list.
    fn edit(&mut self) -> Outcome {
        // A link back to a value that has been removed would be dangling on the host.
        if self.model.is_cyclic() {
            return Ok(());
        }
        let Some((io, what)) = self.editor.aim(&self.model, &mut self.rng) else { return Ok(()) };
        self.editor.kernel.run(1, (&mut self.device, &io)).context(what.clone())?;
        self.needed = self.needed.max(gpu().upload(&build::<R>(&self.model))?.size_in_bytes());
        self.download().context(what)
    }

    fn use_view(&mut self) -> Outcome {
        let Pick { steps, ranges, ty } = self.pick(2);
        let selected = self.model.select(&steps);
        let (on_view, by_value) = (ty.calls.on_view[ranges], ty.calls.by_value);
        let is_wrapped = matches!(ty.kind, Kind::Wrapper { .. });
        let is_word = ty.name.trim_end_matches('>').ends_with("u32");
        if let Kind::Number(number) = without_wrappers(ty).kind {
            if ranges == 0 && is_wrapped && self.rng.u8(..4) == 0 {
                ensure!(by_value(number.wgsl, &selected)? == selected.bits(), "{steps:?} by value");
            }
            if ranges == 2 && is_word {
                self.weigh(&steps, &selected).with_context(|| format!("a shader on {steps:?}"))?;
            }
        }
        if selected.is_cyclic() {
            return Ok(());
        }
        on_view(&self.device, &steps, &selected, &mut self.rng)
            .with_context(|| format!("{steps:?}"))
    }

    fn weigh(&self, steps: &[Step], rows: &Node) -> Outcome {
        let sum = gpu().zeros::<u32>(1)?;
        match self.weigh.bind_group((self.device.view(path_to::<R, Vec<Vec<u32>>>(steps)), &sum)) {
            Err(Error::Usage { message, .. }) if message.contains("irregular") => return Ok(()),
            group => {
                shade(&gpu(), &self.weigh, &wgpu::PipelineCompilationOptions::default(), &group?)
            }
        }
        let numbers = rows.parts().into_iter().flat_map(|row| row.parts());
        let expected = numbers.fold(0u32, |sum, n| sum.wrapping_mul(3).wrapping_add(n.bits()));
        ensure!(sum.download()? == [expected], "the sum differs");
        Ok(())
    }

    /// Runs the probe on the box, and now and then on a host value too, which must keep its notes.
    fn run(&mut self) -> Outcome {
        let (given, target) = self.probe.aim(&self.model, &mut self.rng);
        let what = self.probe.describe(&given);
        let is_borrowed = self.rng.u8(..4) == 0 && !self.model.is_cyclic();
        let mut host = is_borrowed.then(|| build::<R>(&self.model));
        let mut io = given.clone();
        self.probe.kernel.run(1, (&self.device, &mut io)).context(what.clone())?;
        let expected = target.as_ref().map_or([given[0], given[1]], |node| [FOUND, node.bits()]);
        ensure!(io[..2] == expected, "{what} gave {:?}, not {expected:?}", &io[..2]);
        target.iter().for_each(|node| node.store(given[1]));

        if let Some(host) = &mut host {
            self.probe.kernel.run(1, (&mut *host, &mut given.clone()))?;
            let memo = &mut Memo::default();
            self.compare(&host.observe(memo)).with_context(|| format!("written back: {what}"))?;
            ensure!(memo.lost_notes == 0, "a `skip` field was lost by {what}");
        }
        Ok(())
    }

    /// Passes a host value to a kernel that touches little of it, so that only a part is uploaded.
    fn lend_a_part(&mut self) -> Outcome {
        let may_store = self.rng.u8(..4) > 0;
        let probe = Probe::<R>::new(&mut self.rng, &[may_store, false])?;
        if probe.is_empty() || self.model.is_cyclic() {
            return Ok(());
        }
        let mut host = build::<R>(&self.model);
        for _ in 0..6 {
            let (given, target) = probe.aim(&self.model, &mut self.rng);
            let (what, mut io) = (probe.describe(&given), given.clone());
            if may_store {
                probe.kernel.run(1, (&mut host, &mut io))?;
            } else {
                probe.kernel.run(1, (&host, &mut io))?;
            }
            let expected = target.as_ref().map_or([given[0], given[1]], |it| [FOUND, it.bits()]);
            ensure!(io[..2] == expected, "{what} gave {:?}, not {expected:?}", &io[..2]);
            if probe.stores(&given) {
                target.iter().for_each(|node| node.store(given[1]));
                probe.kernel.run(1, (&self.device, &mut given.clone()))?;
            }
            let memo = &mut Memo::default();
            self.compare(&host.observe(memo)).with_context(|| format!("written back: {what}"))?;
            ensure!(memo.lost_notes == 0, "a `skip` field was lost by {what}");
        }
        Ok(())
    }

    fn download(&mut self) -> Outcome {
        if !self.model.is_cyclic() {
            return self.compare(&observe(&self.device.download()?));
        }
        // A cycle cannot be built. Written over its twin, it gives an error or a change where they differ.
        let mut twin = build::<R>(&self.model);
        match self.device.download_into(&mut twin) {
            Err(Error::Usage { message, .. }) if message.contains("has moved elements") => {
                Ok(self.device.upload(&twin)?)
            }
            result => result.map_err(Into::into).and_then(|()| self.compare(&observe(&twin))),
        }
    }

    fn compare(&self, found: &Node) -> Outcome {
        let model = &self.model;
        ensure!(found.equals(model), "the value is\n{found:?}\nand not\n{model:?}");
        ensure!(found.reachable().len() == model.reachable().len(), "it is shared differently");
        Ok(())
    }
}

pub fn check<R: Model>(seed: u64) -> Outcome {
    let mut rng = Rng::with_seed(seed);
    let model = Maker::new(&mut rng, 300).make(&R::ty::<R>());
    let device = gpu().upload(&build::<R>(&model))?;
    let (probe, weigh) = (Probe::new(&mut rng, &[true; 24])?, gpu().shader(WEIGH, 0)?);
    let (editor, needed) = (Editor::new(&mut rng, 16)?, device.size_in_bytes());
    let mut trial = Trial { needed, rng, model, device, probe, editor, weigh };
    for step in 0..STEPS {
        match trial.rng.u8(..12) {
            _ if step % 25 == 0 => trial.lend_a_part(),
            _ if step % 25 == 12 => (0..12).try_for_each(|_| trial.sort()),
            0..3 => trial.replace(),
            3..7 => trial.use_view(),
            7..9 => trial.run(),
            9..11 => trial.edit(),
            _ => trial.download(),
        }
        .with_context(|| format!("seed {seed}, step {step}"))?;
    }
    trial.download()
}
