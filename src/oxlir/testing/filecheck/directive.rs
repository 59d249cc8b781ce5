//! Finding the directives in a text.

use std::fmt::Display;

use oxlir_ir::{Diagnostic, Result};

use super::pattern::Pattern;

/// The words after which the rest of a line holds no directive.
const COMMENTS: [&str; 2] = ["COM:", "RUN:"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A plain directive is a count of one.
    Count(u32),
    Next,
    Same,
    Empty,
    Label,
    Not,
    Dag,
}

impl Kind {
    /// Whether it has one place among its neighbours.
    pub fn is_ordered(self) -> bool {
        !matches!(self, Self::Not | Self::Dag)
    }

    /// `None` if the suffix makes the word another prefix.
    fn of(suffix: &str) -> Option<Result<Self, &'static str>> {
        if let Some(count) = suffix.strip_prefix("-COUNT-") {
            return Some(
                count.parse().ok().filter(|&count| count > 0).map(Self::Count).ok_or("needs a positive count"),
            );
        }
        Some(Ok(match suffix {
            "" => Self::Count(1),
            "-NEXT" => Self::Next,
            "-SAME" => Self::Same,
            "-EMPTY" => Self::Empty,
            "-LABEL" => Self::Label,
            "-NOT" => Self::Not,
            "-DAG" => Self::Dag,
            _ => {
                let rest = suffix.strip_prefix("-NOT").or(suffix.strip_suffix("-NOT"))?;
                return Self::of(rest).map(|_| Err("combines -NOT with another suffix"));
            }
        }))
    }
}

#[derive(Debug)]
pub(super) struct Directive {
    pub kind: Kind,
    pub pattern: Pattern,
    /// Its text and line, for messages.
    quoted: String,
}

impl Directive {
    pub fn error(&self, problem: impl Display) -> Diagnostic {
        Diagnostic::unlocated(format_args!("{} {problem}", self.quoted))
    }
}

/// The directives of canonical `text`, of which there is at least one.
pub(super) fn read(text: &str, prefix: &str) -> Result<Vec<Directive>> {
    let mut directives: Vec<Directive> = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let Some((whole, kind, modifier, pattern)) = split(line, prefix) else { continue };
        let quoted = format!("`{}` on line {}", whole.trim_end(), index + 1);
        let follows_a_match = directives.iter().any(|earlier| earlier.kind.is_ordered());
        let parsed = kind.map_err(String::from).and_then(|kind| {
            parse_pattern(kind, modifier, pattern.trim_matches(' '), follows_a_match).map(|pattern| (kind, pattern))
        });
        let (kind, pattern) = parsed.map_err(|problem| Diagnostic::unlocated(format_args!("{quoted} {problem}")))?;
        directives.push(Directive { kind, pattern, quoted });
    }
    if directives.is_empty() {
        return Err(Diagnostic::unlocated(format_args!("there is no `{prefix}:` line, so nothing would be checked")));
    }
    Ok(directives)
}

/// The first directive of `line`: all of it, its kind, its modifier and its pattern.
fn split<'a>(line: &'a str, prefix: &str) -> Option<(&'a str, Result<Kind, &'static str>, &'a str, &'a str)> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let words = line.char_indices().filter(|&(at, _)| !line[..at].ends_with(is_word)).map(|(at, _)| &line[at..]);
    words.take_while(|rest| !COMMENTS.iter().any(|comment| rest.starts_with(comment))).find_map(|whole| {
        let (head, pattern) = whole.strip_prefix(prefix)?.split_once(':')?;
        let (suffix, modifier) = head.split_at(head.find('{').unwrap_or(head.len()));
        Some((whole, Kind::of(suffix)?, modifier, pattern))
    })
}

fn parse_pattern(kind: Kind, modifier: &str, text: &str, follows_a_match: bool) -> Result<Pattern, String> {
    let pattern = match (kind, modifier) {
        (Kind::Next | Kind::Same | Kind::Empty, _) if !follows_a_match => Err("has no earlier match to follow")?,
        (Kind::Empty, _) if text.is_empty() => Pattern::parse("{{\n$}}")?,
        (Kind::Empty, _) => Err("takes no pattern")?,
        _ if text.is_empty() => Err("has no pattern")?,
        (_, "") => Pattern::parse(text)?,
        (_, "{LITERAL}") => Pattern::literal(text),
        _ => Err("has a modifier other than {LITERAL}")?,
    };
    if kind == Kind::Label && pattern.has_variables() { Err("cannot define or use a variable")? } else { Ok(pattern) }
}
