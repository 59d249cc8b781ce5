//! Changes to whole tokens and lines, which leave a module readable far more often than changes to bytes do.

use std::ops::Range;

use fastrand::Rng;

use crate::REGISTRY;

const NUMBERS: &str = "0 1 2 3 4 7 8 -1 -2 31 32 63 64 127 128 -128 255 65536 2147483647 -2147483648 4294967296 \
    4611686018427387904 9223372036854775806 9223372036854775807 -9223372036854775807 -9223372036854775808";

const TYPES: &str = "index i0 i1 i2 i8 i16 i32 i33 i64 i65 i128 i1000 si8 ui64 f16 bf16 f32 f64 f80 f8E4M3FN \
    vector<4xi32> tensor<?xf32> memref<?xi32> !llvm.ptr";

#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// A value, block, symbol or alias, by its sigil.
    Name(char),
    Number,
    Type,
    Op,
    Keyword,
}

fn classify(word: &str) -> Class {
    match word.chars().next() {
        Some(sigil @ ('%' | '^' | '@' | '#' | '!')) => Class::Name(sigil),
        Some('-' | '0'..='9') => Class::Number,
        _ if TYPES.split(' ').any(|ty| ty == word) => Class::Type,
        _ if REGISTRY.op_def(word).is_some() => Class::Op,
        _ => Class::Keyword,
    }
}

/// The words of `text`. A shape such as `4x8xf32` gives its sizes and its type.
fn tokens(text: &str) -> Vec<(Range<usize>, Class)> {
    let words = text.split(|c: char| !(c.is_ascii_alphanumeric() || "%^@#!_.-".contains(c)));
    let words = words.flat_map(|word| {
        let is_shape = word.starts_with(|c: char| c.is_ascii_digit() || c == 'x') && !word.ends_with("index");
        word.split(move |c| is_shape && c == 'x')
    });
    let start = |word: &str| word.as_ptr().addr() - text.as_ptr().addr();
    let words = words.filter(|word| !matches!(*word, "" | "-"));
    words.map(|word| (start(word)..start(word) + word.len(), classify(word))).collect()
}

fn one_of(rng: &mut Rng, options: &'static str) -> Option<&'static str> {
    rng.choice(options.split(' ').collect::<Vec<_>>())
}

/// Replaces one token by another of its class.
fn replace_token(text: &str, rng: &mut Rng) -> Option<String> {
    let tokens = tokens(text);
    let (span, class) = rng.choice(&tokens)?.clone();
    let old = &text[span.clone()];
    let new = match class {
        Class::Number => one_of(rng, NUMBERS)?,
        // A type seldom fits unless it changes everywhere.
        Class::Type if rng.u8(..4) > 0 => return Some(text.replace(old, one_of(rng, TYPES)?)),
        Class::Type => one_of(rng, TYPES)?,
        Class::Op => {
            let dialect = REGISTRY.dialects().find(|dialect| old.split('.').next() == Some(dialect.name))?;
            rng.choice(dialect.ops)?.name
        }
        Class::Name(_) | Class::Keyword => {
            let peers = tokens.iter().filter(|peer| peer.1 == class && peer.0.start < span.start);
            &text[rng.choice(peers.collect::<Vec<_>>())?.0.clone()]
        }
    };
    Some([&text[..span.start], new, &text[span.end..]].concat())
}

/// Deletes, moves or copies one line, with the regions that it opens.
fn rearrange(text: &str, rng: &mut Rng) -> Option<String> {
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let (first, mut open) = (rng.choice(0..lines.len())?, 0);
    let last = (first..lines.len()).find(|&index| {
        open += lines[index].matches('{').count() as isize - lines[index].matches('}').count() as isize;
        open <= 0
    })?;
    let mut piece = lines[first..=last].concat();
    let action = rng.u8(..4);
    if action < 2 {
        lines.drain(first..=last);
    } else if let Some((result, _)) = piece.trim_start().split_once([' ', ':']).filter(|_| piece.contains(" = ")) {
        piece = piece.replacen(result, &format!("%copy{}", rng.u8(..)), 1);
    }
    if action > 0 {
        lines.insert(rng.usize(..=lines.len()), &piece);
    }
    Some(lines.concat())
}

/// `text` with one change, if the one that was drawn applies.
pub fn edit(text: &str, rng: &mut Rng) -> Option<String> {
    if rng.u8(..4) == 0 { rearrange(text, rng) } else { replace_token(text, rng) }
}

/// Hands `text` to libFuzzer, and gives its length; or `None` if it does not fit.
pub fn store(text: &str, buffer: &mut [u8], max_size: usize) -> Option<usize> {
    buffer.get_mut(..text.len()).filter(|_| text.len() <= max_size)?.copy_from_slice(text.as_bytes());
    Some(text.len())
}
