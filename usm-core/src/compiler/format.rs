//! The text of a `print` or an `assert`.
//!
//! The text never reaches the device. A thread writes the words of its values, and the host puts those in
//! place of the `{}`s.

use std::fmt::Write;

use crate::schema::{NumberType, Scalar};

/// The most words that the values of one format may take.
pub(super) const MAX_FORMAT_WORDS: u32 = 32;

pub(super) struct Format {
    /// The text before each value, and last the text after them all.
    pub pieces: Vec<String>,
    /// Scalars and vectors.
    pub values: Vec<NumberType>,
}

/// The words that a value takes. A `bool` has one to itself.
pub(super) fn words_of(value: NumberType) -> u32 {
    value.rows * value.scalar.bytes().div_ceil(4)
}

impl Format {
    /// Cuts the contents of a string literal at each `{}`. The error says what to write instead.
    pub fn split(literal: &str) -> Result<Vec<String>, String> {
        let mut pieces = Vec::new();
        let mut piece = String::new();
        let mut rest = literal.chars().peekable();
        while let Some(next) = rest.next() {
            match next {
                '{' if rest.next_if_eq(&'}').is_some() => pieces.push(std::mem::take(&mut piece)),
                '{' | '}' if rest.next_if_eq(&next).is_some() => piece.push(next),
                '{' | '}' => {
                    return Err(
                        "write `{}` for a value, with nothing inside, and `{{` or `}}` for \
                                a brace"
                            .into(),
                    );
                }
                '\\' => piece.push(match rest.next() {
                    Some('n') => '\n',
                    Some('t') => '\t',
                    Some(itself @ ('"' | '\\')) => itself,
                    _ => return Err(r#"the escapes are `\n`, `\t`, `\"` and `\\`"#.into()),
                }),
                '\r' if rest.peek() == Some(&'\n') => {}
                _ => piece.push(next),
            }
        }
        pieces.push(piece);
        Ok(pieces)
    }

    pub fn words(&self) -> u32 {
        self.values.iter().map(|&value| words_of(value)).sum()
    }

    /// The text, with the values that `words` hold.
    pub fn fill(&self, mut words: &[u32]) -> String {
        let mut text = self.pieces[0].clone();
        for (&value, piece) in self.values.iter().zip(&self.pieces[1..]) {
            let own = words.split_off(..words_of(value) as usize).unwrap_or_default();
            let scalars = own.chunks(value.scalar.bytes().div_ceil(4) as usize);
            let shown: Vec<_> = scalars.map(|words| show(value.scalar, words)).collect();
            let _ = match value.rows {
                1 => write!(text, "{}{piece}", shown.concat()),
                _ => write!(text, "[{}]{piece}", shown.join(", ")),
            };
        }
        text
    }
}

fn show(scalar: Scalar, words: &[u32]) -> String {
    let bits = words.iter().rfold(0, |bits, &word| bits << 32 | u64::from(word));
    match scalar {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::I32 => words[0].cast_signed().to_string(),
        Scalar::I64 => bits.cast_signed().to_string(),
        Scalar::F32 => f32::from_bits(words[0]).to_string(),
        Scalar::F64 => f64::from_bits(bits).to_string(),
        _ => bits.to_string(),
    }
}
