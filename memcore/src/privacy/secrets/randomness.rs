//! Telling random characters from words.

use super::scan::{is_number, words};
use crate::base::text::has_digit;

/// How many bits of surprise a letter (the column, `a` to `z`) holds after another (the row):
/// `-log2` of how often it follows, rounded and at most 9. Counted over the distinct words in the
/// source of Python's standard library.
const SURPRISE: [&[u8; 26]; 26] = [
    b"65449759596344959343667769", // a
    b"36563778359366459446488948", // b
    b"39673783594467278463579979", // c
    b"46652678289576469545579879", // d
    b"47435569798453757334866479", // e
    b"49764479299477369455498969", // f
    b"47662754499464569346477998", // g
    b"28862899398666379564699969", // h
    b"56455559999452459543959695", // i
    b"39573999495799359557299979", // j
    b"56652658398485568636675969", // k
    b"38752799298387369855579949", // l
    b"25762899397658339846599979", // m
    b"48433538496676469843568989", // n
    b"65448659696442549345465799", // o
    b"38763786497388349354587959", // p
    b"69767797779695779559097999", // q
    b"37552769397656369544677969", // r
    b"57472774396577548742487969", // s
    b"37562694398667469345587958", // t
    b"54564669599342649343999999", // u
    b"28691789399967579668998999", // v
    b"37653694298574469446987899", // w
    b"56453596398567639652777567", // x
    b"65554667499443529533766787", // y
    b"39861698399788379776799977", // z
];

/// Halfway between the usual surprise in words, 3.6 bits, and that in random letters, 6.2.
const NEUTRAL_SURPRISE: i32 = 5;

/// The evidence that `text` is random. Words score about -1 for each character, and random text 1
/// or more.
pub fn score(text: &str) -> i32 {
    text.as_bytes()
        .windows(2)
        .map(|pair| score_of_pair(pair[0], pair[1]))
        .sum()
}

fn score_of_pair(first: u8, second: u8) -> i32 {
    match (first, second) {
        (b'a'..=b'z', b'A'..=b'Z') => 2,
        (b'a'..=b'z' | b'A'..=b'Z', b'a'..=b'z' | b'A'..=b'Z') => {
            surprise(first, second) - NEUTRAL_SURPRISE
        }
        (b'a'..=b'z' | b'A'..=b'Z', b'0'..=b'9') => 2,
        (b'0'..=b'9', b'a'..=b'z' | b'A'..=b'Z') => 3,
        _ if is_password_symbol(first.into()) != is_password_symbol(second.into()) => 2,
        _ => 0,
    }
}

fn surprise(first: u8, second: u8) -> i32 {
    let row = usize::from(first.to_ascii_lowercase() - b'a');
    let column = usize::from(second.to_ascii_lowercase() - b'a');
    i32::from(SURPRISE[row][column] - b'0')
}

/// A symbol that people put into passwords, but not into names.
pub fn is_password_symbol(c: char) -> bool {
    matches!(
        c,
        '!' | '@' | '#' | '$' | '%' | '^' | '&' | '*' | '+' | '?' | '~'
    )
}

/// Whether `text` is random as a whole, or has a long random part.
pub fn is_random(text: &str) -> bool {
    let mut parts = text.split(|c: char| !c.is_ascii_alphanumeric());
    scores_as_random(text) || is_uuid(text) || parts.any(is_long_and_random)
}

fn is_long_and_random(part: &str) -> bool {
    part.len() >= 16 && (is_hex(part) || scores_as_random(part))
}

/// The bar rises with the length, so that a long name does not clear it by its abbreviations alone.
/// One long word has none, and scores far below zero.
fn scores_as_random(text: &str) -> bool {
    let is_one_word = text.len() >= 12 && text.bytes().all(|byte| byte.is_ascii_lowercase());
    let bar = if is_one_word {
        2
    } else {
        4 + text.len() as i32 / 6
    };
    text.len() >= 6 && score(text) >= bar && !is_mostly_words(text)
}

/// `SQLGetDataNum` and `Ipv6Pools` score high because of a few of their characters.
fn is_mostly_words(text: &str) -> bool {
    let is_word = |word: &&str| word.len() >= 4 && score(word) <= -(word.len() as i32) / 2;
    let letters_in_words: usize = words(text).filter(is_word).map(str::len).sum();
    letters_in_words * 2 > text.len()
}

pub fn is_hex(text: &str) -> bool {
    let digits = text.strip_prefix("0x").unwrap_or(text);
    has_digit(digits) && !is_number(digits) && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.bytes().all(|b| b == b'-' || b.is_ascii_hexdigit())
}
