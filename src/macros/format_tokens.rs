//! The tokens of declarative formats.

pub const PUNCTUATION: [&str; 16] = ["->", "...", ":", ",", "=", "<", ">", "(", ")", "{", "}", "[", "]", "?", "+", "*"];

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Literal(String),
    Variable(String),
    Word(String),
    Sign(char),
}

pub fn tokenize(text: &str) -> Result<Vec<Token>, String> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    let word_end = |text: &str| text.find(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).unwrap_or(text.len());
    while let Some(first) = rest.chars().next() {
        let tail = &rest[first.len_utf8()..];
        let (token, after) = match first {
            '`' => tail
                .split_once('`')
                .map(|(text, after)| (Token::Literal(text.into()), after))
                .ok_or("a literal lacks its closing `")?,
            '$' => (Token::Variable(tail[..word_end(tail)].into()), &tail[word_end(tail)..]),
            _ if first.is_alphabetic() => (Token::Word(rest[..word_end(rest)].into()), &rest[word_end(rest)..]),
            _ => (Token::Sign(first), tail),
        };
        tokens.push(token);
        rest = after.trim_start();
    }
    Ok(tokens)
}
