//! Has naga parse and validate the lowered WGSL, and reports any error at the user's line.
//!
//! The analysis checks only the use of handles, so this is where errors in ordinary WGSL are found.

use naga::valid::{ModuleInfo, ValidationFlags, Validator};

use super::analysis::{Analysis, BUILT_INS};
use super::diagnostic::{LoweredDiagnostic, RawDiagnostic, suggestion};
use super::edits::Output;
use super::program::Program;
use super::{driver_limits, explain, interface};

pub(super) fn validate(
    output: &Output<'_>,
    program: &Program,
) -> Result<(naga::Module, ModuleInfo), RawDiagnostic> {
    parse_and_validate(output, program).map_err(|error| trace_to_source(error, output, program))
}

/// Only the parser's half of [`validate`].
pub(super) fn parse(output: &Output<'_>, program: &Program) -> Result<naga::Module, RawDiagnostic> {
    parse_text(output).map_err(|error| trace_to_source(error, output, program))
}

fn parse_text(output: &Output<'_>) -> Result<naga::Module, LoweredDiagnostic> {
    naga::front::wgsl::parse_str(&output.text).map_err(|error| explain::parse_error(&error))
}

fn parse_and_validate(
    output: &Output<'_>,
    program: &Program,
) -> Result<(naga::Module, ModuleInfo), LoweredDiagnostic> {
    let module = parse_text(output)?;
    if let Some(span) = interface::find_user_binding(&module, program.group) {
        let message =
            "this group is the one that was given to usm; put your own bindings in another";
        return Err(LoweredDiagnostic { spans: vec![span], message: message.into() });
    }
    let capabilities = wgpu_naga_bridge::features_to_naga_capabilities(
        program.target.features,
        wgpu::DownlevelFlags::all(),
    );
    let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    let info = info.map_err(|error| explain::validation_error(&error, &module, output))?;
    driver_limits::check(&module, &info, &program.target)?;
    Ok((module, info))
}

fn trace_to_source(
    error: LoweredDiagnostic,
    output: &Output<'_>,
    program: &Program,
) -> RawDiagnostic {
    let Analysis { entries, types, declared, .. } = &program.analysis;
    let ranges = error.spans.iter().filter_map(|span| span.to_range());
    let origins: Vec<_> = ranges.map(|range| output.source_map.origin(range)).collect();
    let span = origins.first().map_or(entries[0].name, |origin| origin.span);
    // A hint is about types, so it would mislead where a name is unknown.
    let hint = origins.iter().take(2).find_map(|origin| origin.hint);
    let mut message = match hint {
        Some(hint) if !error.message.contains("in scope") => hint.into(),
        _ => explain::without_generated_names(&error.message, program),
    };
    if let Some(rest) = message.strip_prefix("no definition in scope")
        && let Some(word) = rest.split('`').nth(1)
    {
        let known = types.constants.keys().chain(declared).map(String::as_str);
        let known = known.chain(types.records.keys().copied()).chain(BUILT_INS);
        message += &suggestion(word, known).unwrap_or_default();
    }
    RawDiagnostic::new(span, message)
}
