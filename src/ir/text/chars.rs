//! The classes of characters that names are made of.

pub(crate) const IDENTIFIER_START: u8 = 1;
/// Continues a bare identifier.
pub(crate) const IDENTIFIER: u8 = 2;
/// Continues a name after `%`, `^`, `#` or `!`.
pub(crate) const SUFFIX: u8 = 4;
pub(crate) const DIGIT: u8 = 8;
pub(crate) const HEX_DIGIT: u8 = 16;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0u8;
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'a'..=b'f' | b'A'..=b'F' => IDENTIFIER_START | IDENTIFIER | SUFFIX | HEX_DIGIT,
            b'g'..=b'z' | b'G'..=b'Z' | b'_' => IDENTIFIER_START | IDENTIFIER | SUFFIX,
            b'0'..=b'9' => IDENTIFIER | SUFFIX | DIGIT | HEX_DIGIT,
            b'$' | b'.' => IDENTIFIER | SUFFIX,
            b'-' => SUFFIX,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline]
pub(crate) fn is(class: u8, byte: u8) -> bool {
    CLASSES[usize::from(byte)] & class != 0
}

/// The end of the run of `class` that starts at `offset`.
#[inline]
pub(crate) fn run_end(class: u8, text: &[u8], mut offset: usize) -> usize {
    while text.get(offset).is_some_and(|&byte| is(class, byte)) {
        offset += 1;
    }
    offset
}

/// Whether `text` can be written without quotes.
pub(crate) fn is_identifier(text: &[u8]) -> bool {
    text.first().is_some_and(|&first| is(IDENTIFIER_START, first)) && run_end(IDENTIFIER, text, 1) == text.len()
}

/// The value of a byte that is known to be a hexadecimal digit.
#[inline]
pub(crate) fn digit_value(digit: u8) -> u8 {
    (digit & 0xf) + 9 * (digit >> 6)
}

/// The bytes that `0x` and pairs of hexadecimal digits stand for.
pub(crate) fn decode_hex(text: &[u8]) -> Option<Vec<u8>> {
    let digits = text.strip_prefix(b"0x")?;
    // No early exit, so that the check is vectorised.
    let valid = digits.iter().fold(digits.len().is_multiple_of(2), |valid, digit| valid & digit.is_ascii_hexdigit());
    valid.then(|| digits.as_chunks().0.iter().map(|&[high, low]| digit_value(high) << 4 | digit_value(low)).collect())
}

/// The two upper-case hexadecimal digits of a byte.
#[inline]
pub(crate) fn encode_hex(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 0xf].map(|digit| digit + if digit < 10 { b'0' } else { b'A' - 10 })
}
