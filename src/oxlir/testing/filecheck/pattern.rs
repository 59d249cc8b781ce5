//! The pattern of one directive: text, regular expressions and variables.

use std::collections::BTreeMap;
use std::ops::Range;

use fancy_regex::{Regex, escape};

/// The text that each variable was last bound to.
pub(super) type Variables = BTreeMap<String, String>;

/// Regular expressions are held in the syntax of [`Regex`], and have no groups that capture.
#[derive(Debug)]
enum Piece {
    Text(String),
    Regex(String),
    Definition(String, String),
    Use(String),
}

/// Its errors are the ends of sentences about the directive.
#[derive(Debug)]
pub(super) struct Pattern(Vec<Piece>);

impl Pattern {
    pub fn literal(text: &str) -> Self {
        Self(vec![Piece::Text(text.into())])
    }

    pub fn parse(mut text: &str) -> Result<Self, String> {
        // In `[[[NAME]]]` the outer brackets are text.
        let opens = |rest: &str| rest.starts_with("{{") || rest.starts_with("[[") && !rest.starts_with("[[[");
        let mut pieces = Vec::new();
        while let Some((start, _)) = text.char_indices().find(|&(at, _)| opens(&text[at..])) {
            pieces.push(Piece::Text(text[..start].into()));
            let rest = &text[start + 2..];
            let (piece, length) = if text[start..].starts_with('{') {
                let length = rest.find("}}").ok_or("has a `{{` without `}}`")?;
                (Piece::Regex(translate(&rest[..length])?), length)
            } else {
                let length = variable_length(rest).ok_or("has a `[[` without `]]`")?;
                (variable(&rest[..length])?, length)
            };
            pieces.push(piece);
            text = &rest[length + 2..];
        }
        pieces.push(Piece::Text(text.into()));
        Ok(Self(pieces))
    }

    pub fn has_variables(&self) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Definition(..) | Piece::Use(_)))
    }

    /// The names of the variables that it uses.
    pub fn uses(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter_map(|piece| if let Piece::Use(name) = piece { Some(name) } else { None })
    }

    /// The first match in `text`, which binds the variables that the pattern defines.
    pub fn find(&self, text: &str, variables: &mut Variables) -> Result<Option<Range<usize>>, String> {
        let (mut source, mut defined) = (String::from("(?m)"), Vec::new());
        for piece in &self.0 {
            source += &match piece {
                Piece::Text(text) => escape(text).into_owned(),
                Piece::Regex(regex) => format!("(?:{regex})"),
                Piece::Definition(name, regex) => {
                    defined.push(name);
                    format!("({regex})")
                }
                Piece::Use(name) => match (defined.iter().rposition(|own| *own == name), variables.get(name)) {
                    (Some(index), _) => format!(r"(?:\{})", index + 1),
                    (None, Some(value)) => escape(value).into_owned(),
                    (None, None) => return Err(format!("uses the variable {name}, which is not defined")),
                },
            };
        }
        let captures = compile(&source)?.captures(text).map_err(|error| format!("cannot be matched: {error}"))?;
        let Some(captures) = captures else { return Ok(None) };
        variables.extend(defined.into_iter().zip(1..).map(|(name, group)| (name.clone(), captures[group].to_owned())));
        Ok(captures.get(0).map(|found| found.range()))
    }
}

fn compile(source: &str) -> Result<Regex, String> {
    Regex::new(source).map_err(|error| format!("has an invalid regular expression: {error}"))
}

/// Where the `]]` stands that is neither escaped nor closes a bracket.
fn variable_length(text: &str) -> Option<usize> {
    let (mut depth, mut characters) = (0_usize, text.char_indices());
    loop {
        match characters.next()? {
            (at, ']') if depth == 0 => return text[at..].starts_with("]]").then_some(at),
            (_, ']') => depth -= 1,
            (_, '[') => depth += 1,
            (_, '\\') => _ = characters.next(),
            _ => {}
        }
    }
}

fn variable(text: &str) -> Result<Piece, String> {
    let (name, regex) = text.split_once(':').map_or((text, None), |(name, regex)| (name, Some(regex)));
    if name.starts_with(['#', '@']) {
        return Err("has a numeric expression, and those are not supported".into());
    }
    let word = name.strip_prefix('$').unwrap_or(name);
    let is_letter = |c: char| c.is_ascii_alphabetic() || c == '_';
    if !word.starts_with(is_letter) || !word.chars().all(|c| is_letter(c) || c.is_ascii_digit()) {
        return Err(format!("has the invalid variable name {name:?}"));
    }
    Ok(match regex {
        Some(regex) => Piece::Definition(name.into(), translate(regex)?),
        None => Piece::Use(name.into()),
    })
}

fn plain(character: char) -> String {
    escape(&character.to_string()).into_owned()
}

/// From a POSIX extended regular expression, in which a backslash makes any character plain.
fn translate(posix: &str) -> Result<String, String> {
    let (mut regex, mut rest) = (String::new(), posix.chars());
    while let Some(character) = rest.next() {
        match character {
            '\\' => regex += &plain(rest.next().ok_or("has a regular expression that ends in a backslash")?),
            '(' => regex += "(?:",
            '{' if !rest.as_str().starts_with(|c: char| c.is_ascii_digit()) => regex += r"\{",
            '[' => translate_class(&mut rest, &mut regex).ok_or("has a `[` without `]`")?,
            _ => regex.push(character),
        }
    }
    compile(&regex).map(|_| regex)
}

/// Within brackets nothing escapes, a leading `]` is plain, and a negation leaves out the end of the line.
fn translate_class(rest: &mut std::str::Chars<'_>, regex: &mut String) -> Option<()> {
    let text = rest.as_str();
    let (opening, text) = text.strip_prefix('^').map_or(("[[", text), |text| (r"[^\n[", text));
    *regex += opening;
    *rest = text.chars();
    loop {
        let is_first = rest.as_str().len() == text.len();
        match rest.next()? {
            ']' if !is_first => break,
            '[' if rest.as_str().starts_with(':') => {
                let (name, after) = rest.as_str().split_once(']')?;
                *regex += &format!("[{name}]");
                *rest = after.chars();
            }
            character @ ('[' | ']' | '\\' | '&' | '~' | '^') => regex.extend(['\\', character]),
            character => regex.push(character),
        }
    }
    *regex += "]]";
    Some(())
}
