//! Matching text against `CHECK` lines, by the rules of LLVM's FileCheck.

mod directive;
mod pattern;

use std::fmt::{Display, Write};
use std::ops::Range;

use oxlir_ir::{Diagnostic, Result};

use self::directive::{Directive, Kind};
use self::pattern::Variables;

/// How many lines of the output a failure shows on each side of the place.
const CONTEXT_LINES: usize = 15;

/// The `CHECK` lines of a text.
///
/// It knows `CHECK`, `-NEXT`, `-SAME`, `-EMPTY`, `-NOT`, `-DAG`, `-LABEL`, `-COUNT-n` and `{LITERAL}`, and in patterns
/// `{{regex}}`, `[[NAME:regex]]` and `[[NAME]]`. Runs of spaces and tabs count as one space.
#[derive(Debug)]
pub struct FileCheck {
    directives: Vec<Directive>,
}

impl FileCheck {
    /// Reads the directives in `checks`. It is an error if there are none.
    pub fn new(checks: &str) -> Result<Self> {
        Self::with_prefix(checks, "CHECK")
    }

    /// Like [`FileCheck::new`], with another word in place of `CHECK`.
    pub fn with_prefix(checks: &str, prefix: &str) -> Result<Self> {
        directive::read(&canonical(checks), prefix).map(|directives| Self { directives })
    }

    /// Matches `output`. The error quotes the first directive that fails, and the output where it does.
    pub fn run(&self, output: &str) -> Result<()> {
        let mut matcher = Matcher { output, text: &canonical(output), variables: Variables::new() };
        // Labels are found first, and confine the directives between them.
        let mut start = 0;
        for section in self.directives.split_inclusive(|directive| directive.kind == Kind::Label) {
            let rest = start..matcher.text.len();
            let label = section.last().filter(|last| last.kind == Kind::Label);
            let end = label.map_or(Ok(rest.end), |label| matcher.require(label, rest).map(|found| found.end))?;
            matcher.section(section, start..end)?;
            start = end;
        }
        Ok(())
    }
}

/// `text` with plain line ends, and one space for each run of spaces and tabs.
fn canonical(text: &str) -> String {
    let mut characters: Vec<char> = text.replace("\r\n", "\n").replace('\t', " ").chars().collect();
    characters.dedup_by(|a, b| (*a, *b) == (' ', ' '));
    characters.into_iter().collect()
}

struct Matcher<'a> {
    output: &'a str,
    /// The canonical output, which ranges refer to.
    text: &'a str,
    variables: Variables,
}

impl Matcher<'_> {
    fn section(&mut self, directives: &[Directive], Range { mut start, end }: Range<usize>) -> Result<()> {
        // The `NOT`s that wait for the next match to bound them.
        let mut excluded: &[Directive] = &[];
        for group in directives.chunk_by(|a, b| a.kind == b.kind && !a.kind.is_ordered()) {
            let found = match group[0].kind {
                Kind::Not => {
                    excluded = group;
                    continue;
                }
                Kind::Dag => self.in_any_order(group, start..end)?,
                _ => self.in_order(&group[0], start..end)?,
            };
            self.exclude(std::mem::take(&mut excluded), start..found.start)?;
            start = found.end;
        }
        self.exclude(excluded, start..end)
    }

    fn in_order(&mut self, directive: &Directive, range: Range<usize>) -> Result<Range<usize>> {
        let mut found = self.require(directive, range.clone())?;
        let lines = self.text[range.start..found.start].matches('\n').count();
        let misplaced = |problem| Err(self.error(directive, problem, found.start, "it matches here"));
        match directive.kind {
            Kind::Next | Kind::Empty if lines != 1 => return misplaced("is not on the line after the previous match"),
            Kind::Same if lines != 0 => return misplaced("is not on the line of the previous match"),
            Kind::Count(count) => {
                for done in 1..count {
                    let problem = format_args!("matches only {done} of {count} times");
                    let next = self.find(directive, found.end..range.end)?;
                    found.end = next.ok_or_else(|| self.error(directive, problem, found.end, "the last match"))?.end;
                }
            }
            _ => {}
        }
        Ok(found)
    }

    /// Gives each directive the first match that overlaps no other's, and returns the range that they span.
    fn in_any_order(&mut self, group: &[Directive], range: Range<usize>) -> Result<Range<usize>> {
        let mut taken: Vec<Range<usize>> = Vec::new();
        for directive in group {
            let mut found = self.require(directive, range.clone())?;
            while let Some(other) = taken.iter().find(|other| found.start < other.end && other.start < found.end) {
                found = self.require(directive, other.end..range.end)?;
            }
            taken.insert(taken.partition_point(|other| other.end <= found.start), found);
        }
        Ok(taken[0].start..taken[taken.len() - 1].end)
    }

    fn exclude(&mut self, directives: &[Directive], range: Range<usize>) -> Result<()> {
        directives.iter().try_for_each(|directive| match self.find(directive, range.clone())? {
            Some(found) => Err(self.error(directive, "matches, but must not", found.start, "it matches here")),
            None => Ok(()),
        })
    }

    fn require(&mut self, directive: &Directive, range: Range<usize>) -> Result<Range<usize>> {
        let found = self.find(directive, range.clone())?;
        found.ok_or_else(|| self.error(directive, "has no match", range.start, "the search starts here"))
    }

    fn find(&mut self, directive: &Directive, range: Range<usize>) -> Result<Option<Range<usize>>> {
        let found = directive.pattern.find(&self.text[range.clone()], &mut self.variables);
        let found = found.map_err(|problem| directive.error(problem))?;
        // An empty line is found by the end of the line before it.
        let skipped = usize::from(directive.kind == Kind::Empty);
        Ok(found.map(|found| range.start + found.start + skipped..range.start + found.end))
    }

    fn error(&self, directive: &Directive, problem: impl Display, offset: usize, remark: &str) -> Diagnostic {
        let mut message = problem.to_string();
        for (name, value) in directive.pattern.uses().filter_map(|name| self.variables.get_key_value(name)) {
            let _ = write!(message, "\n  with {name} = {value:?}");
        }
        let place = self.text[..offset].matches('\n').count();
        let lines = self.output.split('\n').enumerate();
        for (index, line) in lines.filter(|(index, _)| index.abs_diff(place) <= CONTEXT_LINES) {
            let _ = write!(message, "\n{:5} | {}", index + 1, line.trim_end());
            if index == place {
                let _ = write!(message, "  <-- {remark}");
            }
        }
        directive.error(message)
    }
}
