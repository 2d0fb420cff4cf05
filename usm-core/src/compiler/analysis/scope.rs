//! Locals and their scopes, and the checks that every name of the user's goes through.

use super::analyzer::Analyzer;
use super::names::{RENAMED, is_needed};
use super::state::{LocalChange, LocalVariable};
use super::value::ValueType;
use crate::compiler::syntax::{Expr, ExprKind, TextRange};

impl Analyzer<'_> {
    /// Prefixes a name that the source declares, if it would hide a built-in that generated code needs.
    /// This must be done wherever the name is declared or used.
    pub(super) fn rename_if_needed(&mut self, word: TextRange) {
        let text = self.text(word);
        if is_needed(text) {
            self.out.edits.replace(word, word, format!("{RENAMED}{text}"));
        }
    }

    /// Rejects a name that could be one of the generated ones, and says whether it did.
    pub(super) fn reject_reserved(&mut self, word: TextRange) -> bool {
        let is_reserved = self.text(word).starts_with("usm_");
        if is_reserved {
            self.error(word, "names that start with `usm_` are reserved");
        }
        is_reserved
    }

    pub(super) fn declare_local(&mut self, name: TextRange, local: LocalVariable) {
        self.reject_reserved(name);
        self.rename_if_needed(name);
        let local = LocalVariable { name, position: self.scope_stack.len(), ..local };
        let name = self.text(name);
        self.locals.entry(name).or_default().push(local);
        self.scope_stack.push(name);
        self.loops.changes.push(LocalChange { name, position: None });
        self.out.declared.insert(name.into());
    }

    /// The local that `word` names here.
    pub(super) fn local(&self, word: TextRange) -> Option<&LocalVariable> {
        self.locals.get(self.text(word))?.last()
    }

    /// Whether a local or an item has this name, and so hides a built-in or a Rust type.
    pub(super) fn is_declared_in_source(&self, word: TextRange) -> bool {
        self.local(word).is_some() || self.items_by_name.contains_key(self.text(word))
    }

    /// Runs `analyze` in a scope of its own.
    pub(super) fn scoped(&mut self, analyze: impl FnOnce(&mut Self)) {
        let outer = self.scope_stack.len();
        analyze(self);
        for name in self.scope_stack.split_off(outer) {
            if let Some(local) = self.locals.get_mut(name).and_then(Vec::pop)
                && local.looks_like_copy
                && local.is_stored_through
            {
                let message = format!(
                    "`{name}` refers to the data and is no copy, so a store to a part of it changes the \
                     data; put `copy(..)` around its value for a copy, or declare it with `let`"
                );
                self.warn(local.name, message);
            }
        }
    }

    /// Records that `target` is assigned or pointed at, if it is a local or a part of one. Loops need
    /// this to know that their counters and bounds are left alone.
    pub(super) fn record_change(&mut self, target: &Expr, is_pointed_at: bool) {
        let Some(name) = target.root_name() else { return };
        let name = self.text(name);
        let locals = self.locals.get_mut(name);
        let Some(local) = locals.and_then(|locals| locals.last_mut()) else { return };
        // A store through a handle leaves the handle as it was.
        let is_whole = matches!(target.bare().kind, ExprKind::Name(_));
        if is_whole || !matches!(local.value.ty, ValueType::Handle(_)) {
            self.loops.changes.push(LocalChange { name, position: Some(local.position) });
            local.is_pointed_at |= is_pointed_at;
            local.looks_like_copy = false;
        } else {
            local.is_stored_through = true;
        }
    }
}
