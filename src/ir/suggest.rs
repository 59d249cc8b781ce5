//! "Did you mean" for names.

/// The candidate that `word` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let tolerance = (word.len() / 3).clamp(1, 4);
    let plausible = candidates.into_iter().filter(|name| name.len().abs_diff(word.len()) <= tolerance);
    let (distance, name) = plausible.map(|name| (strsim::osa_distance(word, name), name)).min()?;
    (distance <= tolerance).then_some(name)
}

/// The end of an error message that offers the [`nearest`] candidate, or nothing.
pub fn hint<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    offer(nearest(word, candidates))
}

pub(crate) fn offer(name: Option<&str>) -> String {
    name.map(|name| format!("; did you mean '{}'?", name.escape_debug())).unwrap_or_default()
}
