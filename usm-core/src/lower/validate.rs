//! Has naga judge the lowered source, and reports its verdict at the user's line.

use naga::valid::{ModuleInfo, ValidationFlags, Validator};

use super::edits::Output;
use super::report::{Mistake, suggestion};
use super::walk::Walked;
use super::{Program, driver_limits, explain, interface};

/// What is wrong with the lowered source, and where in it: the most exact place first.
pub(super) struct Complaint {
    pub spans: Vec<naga::Span>,
    pub message: String,
}

pub(super) fn validate(
    output: &Output<'_>,
    program: &Program,
) -> Result<(naga::Module, ModuleInfo), Mistake> {
    judge(output, program).map_err(|complaint| in_source(complaint, output, program))
}

fn judge(output: &Output<'_>, program: &Program) -> Result<(naga::Module, ModuleInfo), Complaint> {
    let module = naga::front::wgsl::parse_str(&output.text).map_err(|error| {
        let labels = error.labels().map(|label| label.1);
        let labels = labels.filter(|label| !error.message().contains(label));
        let parts: Vec<_> =
            [error.message()].into_iter().chain(labels).chain(error.notes()).collect();
        Complaint {
            spans: error.labels().map(|label| label.0).collect(),
            message: parts.join("; "),
        }
    })?;
    if let Some(span) = interface::find_intruder(&module, program.group) {
        let message =
            "this group is the one that was given to usm; put your own bindings in another";
        return Err(Complaint { spans: vec![span], message: message.into() });
    }
    let capabilities = wgpu_naga_bridge::features_to_naga_capabilities(
        program.target.features,
        wgpu::DownlevelFlags::all(),
    );
    let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    let info = info.map_err(|error| explain::invalid(&error, &module, output))?;
    driver_limits::check(&module, &info, &program.target)?;
    Ok((module, info))
}

fn in_source(complaint: Complaint, output: &Output<'_>, program: &Program) -> Mistake {
    let Complaint { spans, message } = complaint;
    let origins: Vec<_> =
        spans.iter().filter_map(|span| span.to_range()).map(|range| output.origin(range)).collect();
    let span = origins.first().map_or(program.walked.entries[0].name, |origin| origin.0);
    let hint = origins
        .iter()
        .take(2)
        .find_map(|origin| origin.1)
        .filter(|_| !message.contains("in scope"));
    let mut message = hint.map_or_else(|| explain::with_own_words(&message, program), String::from);
    if let Some(word) =
        message.strip_prefix("no definition in scope").and_then(|rest| rest.split('`').nth(1))
    {
        let Walked { types, declared, .. } = &program.walked;
        let known = types.constants.keys().chain(declared).map(String::as_str);
        message +=
            &suggestion(word, known.chain(types.records.keys().copied())).unwrap_or_default();
    }
    Mistake::new(span, message)
}
