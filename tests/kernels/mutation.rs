//! Damaged sources give valid WGSL or a compile error within the text, and never a panic.

use fastrand::Rng;

use crate::support::{assert_none, ok};
use crate::verdict::judge_lowering;
use crate::world::Args;

pub const SEEDS: [&str; 5] = [
    include_str!("../../fuzz/seeds/paths.wgsl"),
    include_str!("../../fuzz/seeds/handles.wgsl"),
    include_str!("../../fuzz/seeds/shapes.wgsl"),
    include_str!("../../fuzz/seeds/workgroup.wgsl"),
    include_str!("../../fuzz/seeds/plain.wgsl"),
];

/// Words and single other characters, blanks included.
fn pieces(source: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut rest = source;
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_');
        let (piece, after) = rest.split_at(word.unwrap_or(rest.len()).max(first.len_utf8()));
        pieces.push(piece);
        rest = after;
    }
    pieces
}

fn mutate<'a>(rng: &mut Rng, source: &mut Vec<&'a str>, spare: &[&'a str]) {
    let is_word = |piece: &str| piece.starts_with(char::is_alphanumeric);
    let at = rng.usize(..source.len());
    let from = rng.usize(..spare.len());
    let run = &spare[from..spare.len().min(from + rng.usize(1..12))];
    match rng.u8(..8) {
        0 => _ = source.remove(at),
        1 => _ = source.splice(at..at, run.iter().copied()),
        2 => source.insert(at, ["\u{feff}", "é", "🦀", "\0", "\r", "\"", "/*"][from % 7]),
        // One word for another mostly keeps the syntax, and so reaches the later stages.
        _ => {
            let word = spare[from..].iter().find(|piece| is_word(piece));
            let place = source[at..].iter_mut().find(|piece| is_word(piece));
            if let (Some(word), Some(place)) = (word, place) {
                *place = word;
            }
        }
    }
}

fn judge(source: &str) -> Option<String> {
    let verdict = std::panic::catch_unwind(|| judge_lowering(source));
    let complaint = verdict.unwrap_or_else(|_| Some("panicked".into()))?;
    Some(format!("{complaint}\nin:\n{source}"))
}

#[test]
fn the_seeds_are_sound() {
    for seed in SEEDS {
        ok(usm_core::__private::lower::<Args>(seed, "main"));
    }
}

#[test]
fn mutated_sources() {
    let mut rng = Rng::with_seed(1);
    let complaints = (0..3000).map(|round| {
        let mut source = pieces(SEEDS[round % SEEDS.len()]);
        let spare =
            if rng.bool() { source.clone() } else { pieces(SEEDS[rng.usize(..SEEDS.len())]) };
        for _ in 0..rng.u8(1..3) {
            mutate(&mut rng, &mut source, &spare);
        }
        judge(&source.concat())
    });
    assert_none(complaints.filter(Option::is_some).take(5));
}

#[test]
fn sources_cut_short_anywhere() {
    for seed in SEEDS {
        assert_none(seed.char_indices().map(|(end, _)| judge(&seed[..end])));
    }
}
