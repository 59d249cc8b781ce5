//! A guess, from braces and line breaks alone, at where the large regions of a file can be cut between ops.
//!
//! A wrong guess costs only time: a run is used only if the parser, reading in order, arrives at its start.

use std::iter::successors;
use std::ops::Range;

use memchr::{memchr, memchr2, memchr3, memrchr};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// About how much text makes a run.
const RUN_BYTES: usize = 64 << 10;
/// How much text one job searches for braces.
const PIECE_BYTES: usize = 512 << 10;
/// A smaller region is read in one piece, and so is one under this share of its file.
pub(super) const LARGE_BYTES: usize = 256 << 10;
const LARGE_SHARE: usize = 16;

/// The bytes that matter to the search for braces.
static MARKS: [bool; 256] = {
    let (mut marks, mut byte) = ([false; 256], 0);
    while byte < 128 {
        marks[byte as usize] = matches!(byte, b'{' | b'}' | b'"' | b'\\' | b'/');
        byte += 1;
    }
    marks
};

#[derive(Default)]
pub(super) struct Outline {
    /// The runs of the top level, and of each large region by the offset of its brace. None holds a large region.
    pub runs: FxHashMap<Option<usize>, Vec<Range<usize>>>,
    /// The text that no region of several lines encloses.
    pub top_level: Vec<Range<usize>>,
}

/// A region whose end is not yet found.
struct Open {
    brace: Option<usize>,
    runs: Vec<Range<usize>>,
    /// Where the next run starts. `None` after a large region, until the next line.
    start: Option<usize>,
}

impl Open {
    /// Cuts at the line breaks in `gap`, which lies directly in this region.
    fn cut(&mut self, text: &[u8], gap: Range<usize>) {
        let line_after = |from: usize| Some(from + memchr(b'\n', text.get(from..gap.end)?)? + 1);
        while let Some(line) = line_after(self.start.map_or(gap.start, |start| gap.start.max(start + RUN_BYTES))) {
            self.runs.extend(self.start.replace(line).map(|start| start..line));
        }
    }

    fn into_runs(mut self, end: usize) -> Vec<Range<usize>> {
        self.runs.extend(self.start.map(|start| start..end));
        self.runs
    }
}

impl Outline {
    pub fn of(text: &[u8]) -> Self {
        let line_after = |from: usize| Some(from + memchr(b'\n', text.get(from..)?)? + 1);
        let starts = successors(Some(0), |start| line_after(start + PIECE_BYTES));
        let bounds: Vec<usize> = starts.chain([text.len()]).collect();
        let braces: Vec<_> = bounds.par_windows(2).map(|piece| lasting_braces(&text[..piece[1]], piece[0])).collect();

        let (mut outline, large) = (Self::default(), LARGE_BYTES.max(text.len() / LARGE_SHARE));
        let (mut inner, mut outer) = (Open { brace: None, runs: Vec::new(), start: Some(0) }, Vec::new());
        let mut previous = 0;
        for at in braces.into_iter().flatten().chain([text.len()]) {
            let gap = std::mem::replace(&mut previous, at)..at;
            outline.top_level.extend(outer.is_empty().then(|| gap.clone()));
            inner.cut(text, gap);
            if text.get(at) == Some(&b'{') {
                outer.push(std::mem::replace(&mut inner, Open { brace: Some(at), runs: Vec::new(), start: None }));
            } else if let Some(around) = outer.pop() {
                let closed = std::mem::replace(&mut inner, around);
                if closed.brace.is_some_and(|brace| at - brace >= large) {
                    outline.runs.insert(closed.brace, closed.into_runs(at));
                    inner.start = None;
                }
            }
        }
        outline.runs.insert(inner.brace, inner.into_runs(text.len()));
        outline
    }
}

/// The offsets of the braces that are not matched within their line, from the line at `from` on.
fn lasting_braces(text: &[u8], mut from: usize) -> Vec<usize> {
    let mut braces = Vec::new();
    while let Some(brace) = memchr2(b'{', b'}', &text[from..]).map(|distance| from + distance) {
        let next = || memchr3(b'{', b'}', b'\n', &text[brace + 1..]).map(|distance| brace + 1 + distance);
        // Most are around properties, and then it does not matter whether they stand in a string or a comment.
        from = match (text[brace] == b'{').then(next).flatten().filter(|&next| text[next] == b'}') {
            Some(close) => close + 1,
            None => line_braces(text, memrchr(b'\n', &text[..brace]).map_or(0, |end| end + 1), &mut braces),
        };
    }
    braces
}

/// Adds the unmatched braces of the line at `start`, apart from strings and comments, and gives the line's end.
fn line_braces(text: &[u8], start: usize, braces: &mut Vec<usize>) -> usize {
    let end = memchr(b'\n', &text[start..]).map_or(text.len(), |length| start + length);
    let (mut opened, mut in_string, mut at) = (0, false, start);
    while let Some(distance) = text[at.min(end)..end].iter().position(|byte| MARKS[usize::from(*byte)]) {
        at += distance + 1;
        match text[at - 1] {
            b'"' => in_string = !in_string,
            b'\\' => at += 1,
            _ if in_string => {}
            b'/' if text.get(at) == Some(&b'/') => break,
            b'/' => {}
            b'}' if opened > 0 => (opened, _) = (opened - 1, braces.pop()),
            brace => {
                opened += usize::from(brace == b'{');
                braces.push(at - 1);
            }
        }
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_in_strings_comments_and_one_line_do_not_count() {
        let text = b"a {x = \"{\\\"\", y = {}} { // }\nb <{c}>\n} else {\n}";
        assert_eq!(lasting_braces(text, 0), [22, 37, 44, 46]);
    }

    #[test]
    fn a_large_region_is_cut_between_its_ops_and_is_in_no_run() {
        let text = format!("module {{\n{}}}\n", "op {\n  inner\n}\n".repeat(LARGE_BYTES / 8));
        let outline = Outline::of(text.as_bytes());
        let runs = &outline.runs[&Some(7)];
        assert!(runs.len() > 4 && runs.iter().all(|run| text[run.start..].starts_with("op {")));
        assert!(runs.windows(2).all(|pair| pair[0].end == pair[1].start));
        assert!(outline.runs[&None].iter().all(Range::is_empty));
    }
}
