//! How kernels and error messages spell a type.

use std::fmt::{self, Display};

use super::{RecordKind, Ty, TypeFlags, TypeKind};

impl Ty {
    /// Its name in kernels, where two types with one spelling are interchangeable. `String` is
    /// `Vec<u8>` here, though `Display` keeps it as `String` for messages.
    pub(crate) fn spelling(self) -> String {
        self.spell(false)
    }

    fn spell(self, keeps_strings: bool) -> String {
        let ty = self.pointee();
        if let Some(number) = ty.number() {
            return number.to_string();
        }
        let TypeKind::Record(record) = ty.kind() else {
            return if keeps_strings && ty.is(TypeFlags::CHECKED) {
                "String".into()
            } else {
                format!("Vec<{}>", ty.parts()[0].spell(keeps_strings))
            };
        };
        let arguments = record.arguments.iter().map(|argument| match argument {
            Ok(ty) => ty.spell(keeps_strings),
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
