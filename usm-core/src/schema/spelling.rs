//! How kernels and error messages spell a type.

use std::fmt::{self, Display};

use rustc_hash::FxHashSet;

use super::{RecordKind, Ty, TypeFlags, TypeKind};

impl Ty {
    /// Its name in kernels, where two types with one spelling are interchangeable. `String` is `Vec<u8>`
    /// here, and a transparent struct is its field, though `Display` keeps both for messages.
    pub(crate) fn spelling(self) -> String {
        self.spell(false)
    }

    /// False for a type such as a transparent `struct Tree(Vec<Tree>)`, whose spelling would never end.
    pub(crate) fn has_spelling(self) -> bool {
        let mut seen = FxHashSet::default();
        let mut waiting = self.spelled_parts();
        while let Some(ty) = waiting.pop() {
            if seen.insert(ty) {
                waiting.extend(ty.spelled_parts());
            }
        }
        !seen.contains(&self)
    }

    /// The types whose spellings are in its own.
    fn spelled_parts(self) -> Vec<Self> {
        match self.kind() {
            TypeKind::Record(record) if !self.is(TypeFlags::TRANSPARENT) => {
                record.arguments.iter().flatten().copied().collect()
            }
            _ => self.parts(),
        }
    }

    fn spell(self, is_for_message: bool) -> String {
        let ty = if is_for_message { self.pointee() } else { self.in_kernels() };
        ty.spell_itself(is_for_message)
    }

    /// The name of a struct with its generic arguments, even if it is transparent.
    pub(crate) fn declared_spelling(self) -> String {
        self.spell_itself(false)
    }

    fn spell_itself(self, is_for_message: bool) -> String {
        if let Some(number) = self.number() {
            return number.to_string();
        }
        let TypeKind::Record(record) = self.kind() else {
            return if is_for_message && self.is(TypeFlags::CHECKED) {
                "String".into()
            } else {
                format!("Vec<{}>", self.parts()[0].spell(is_for_message))
            };
        };
        let arguments = record.arguments.iter().map(|argument| match argument {
            Ok(ty) => ty.spell(is_for_message),
            Err(constant) => constant.clone(),
        });
        match (record.kind, arguments.collect::<Vec<_>>().join(", ")) {
            (RecordKind::Variant, owner) => format!("{owner}.{}", record.name),
            (_, arguments) if arguments.is_empty() => record.name.into(),
            (_, arguments) => format!("{}<{arguments}>", record.name),
        }
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spell(true))
    }
}
