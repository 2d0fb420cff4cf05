//! Gives `override`s the values that the host has set, and makes them constants.
//!
//! ```text
//! @id(0) override TILE = 16u;        const TILE = 64u;
//! ```

use rustc_hash::FxHashMap;

use super::analyzer::Analyzer;
use super::state::ResolvedItem;
use super::value::FlowValue;
use crate::compiler::diagnostic::choices;
use crate::compiler::source::HostConstant;
use crate::compiler::syntax::{Declaration, ItemKind, TextRange};
use crate::schema::NumberType;
use crate::{Error, Result};

impl<'a> Analyzer<'a> {
    /// Finds the item of each of the host's constants. Call it before any item is resolved.
    pub(super) fn find_host_constants(&mut self) -> Result<()> {
        let overrides = self.items.iter().enumerate().filter_map(|(n, item)| match &item.kind {
            ItemKind::Global(keyword, _) if self.text(*keyword) != "override" => None,
            // If this is the one, the user needs its syntax error.
            ItemKind::Global(..) | ItemKind::Broken(_) => Some((self.text(item.name?), n)),
            _ => None,
        });
        let overrides: FxHashMap<&str, usize> = overrides.collect();
        for constant in &self.files.constants {
            let name = constant.name.as_str();
            let Some(&item) = overrides.get(name) else {
                let mut known: Vec<_> = overrides.keys().copied().collect();
                known.sort_unstable();
                return Err(Error::usage(format!(
                    "the source has no `override {name}` for `constant` to set{}",
                    choices(name, &known)
                )));
            };
            self.host_constants.insert(item, constant);
        }
        Ok(())
    }

    /// Rewrites the `override` whose item is at `span`.
    pub(super) fn set_override(
        &mut self,
        declaration: &'a Declaration,
        span: TextRange,
        constant: &HostConstant,
    ) -> ResolvedItem {
        let name = declaration.name;
        let given = NumberType::scalar(constant.scalar);
        let Some(value) = &constant.wgsl else {
            let message = "WGSL has no constant for a NaN or an infinity; pass it as an argument";
            return ResolvedItem::Value(self.error(name, message));
        };
        let mut replaced = TextRange::new(name.end, declaration.span.end);
        let mut text = format!(" = {value}");
        let declared = match (&declaration.ty, &declaration.value) {
            (Some(ty), _) => {
                let first_edit = self.out.edits.len();
                let declared = self.declared_type(ty).number;
                self.out.edits.cancel(ty.span, first_edit..self.out.edits.len());
                declared
            }
            (None, Some(default)) if let Some(probe) = self.probe(default.span) => {
                self.native_value(default);
                replaced.end = default.span.start;
                text += &format!("; override {probe}_default = ");
                Some(given)
            }
            (None, default) => default.as_ref().and_then(|it| self.inferred_type(it.span)),
        };
        if declared != Some(given) {
            let declared = declared.map_or("of another type".into(), |ty| format!("a `{ty}`"));
            let message =
                format!("`{}` is {declared}, and `constant` gives it a `{given}`", self.text(name));
            return ResolvedItem::Value(self.error(name, message));
        }
        self.out.edits.replace(TextRange::new(span.start, name.start), name, "const ");
        self.out.edits.replace(replaced, name, text);
        ResolvedItem::Value(FlowValue::native())
    }
}
