//! Cutting text into names and words.

use crate::base::text::{head, tail};

/// How many bytes a finder may read to either side.
pub const REACH: usize = 256;

pub const QUOTES: [char; 3] = ['"', '\'', '`'];
pub const BLANKS: [char; 4] = [' ', '\t', '\u{a0}', '\u{3000}'];

/// A list of words in lower case, with one space between them.
#[derive(Clone, Copy)]
pub struct Words(pub &'static str);

impl Words {
    pub fn iter(self) -> impl Iterator<Item = &'static str> {
        self.0.split_ascii_whitespace()
    }

    /// Whether `word` is in the list, whatever the case of its ASCII letters.
    pub fn has(self, word: &str) -> bool {
        let mut buffer = [0; 24];
        let word = str::from_utf8(lowercase(word, &mut buffer)).unwrap_or_default();
        // `contains` is fast, and rules out most words.
        !word.is_empty() && self.0.contains(word) && self.iter().any(|listed| listed == word)
    }

    /// Whether one of the [`words`] of `text` is in the list.
    pub fn any_in(self, text: &str) -> bool {
        words(text).any(|word| self.has(word))
    }
}

/// An identifier such as `db.adminPassword` or `X-Api-Key`, a word, or a run of a script that has
/// no spaces.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub before: &'a str,
    pub text: &'a str,
    pub after: &'a str,
}

impl<'a> Name<'a> {
    /// Whether it is a command's flag: `-p` or `--password`.
    pub fn is_flag(self) -> bool {
        let Some(before) = self.before.strip_suffix('-') else {
            return false;
        };
        let before = before.strip_suffix('-').unwrap_or(before);
        before
            .chars()
            .next_back()
            .is_none_or(|c| c.is_whitespace() || QUOTES.contains(&c))
    }

    /// The word before it, if just a space parts them.
    pub fn previous_word(self) -> &'a str {
        let before = tail(self.before.strip_suffix(' ').unwrap_or_default(), 32);
        trailing(before, is_spaced_letter)
    }
}

/// Every name in `text`, in order.
pub fn names(text: &str) -> impl Iterator<Item = Name<'_>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start =
            end + text[end..].find(|c: char| is_spaced_letter(c) || is_unspaced_letter(c))?;
        let rest = &text[start..];
        let name = if rest.starts_with(is_spaced_letter) {
            leading(rest, is_name_character).trim_end_matches(['.', '-'])
        } else {
            leading(rest, is_unspaced_letter)
        };
        end = start + name.len();
        Some(Name {
            before: &text[..start],
            text: name,
            after: &text[end..],
        })
    })
}

/// The runs of letters in `text`, cut where the case changes: `myAPIKey_2` has `my`, `API` and
/// `Key`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = &rest[rest.find(is_spaced_letter)?..];
        let word = &rest[..first_word_length(rest)];
        rest = &rest[word.len()..];
        Some(word)
    })
}

fn first_word_length(text: &str) -> usize {
    let capitals = text.bytes().take_while(u8::is_ascii_uppercase).count();
    let others = leading(&text[capitals..], |c| {
        is_spaced_letter(c) && !c.is_ascii_uppercase()
    })
    .len();
    let last_capital_starts_a_word =
        capitals > 1 && others > 0 && text.as_bytes()[capitals].is_ascii();
    if last_capital_starts_a_word {
        capitals - 1
    } else {
        capitals + others
    }
}

/// A letter of a script that puts spaces between words: Latin, Greek, Cyrillic, Hebrew, Arabic,
/// Devanagari.
pub fn is_spaced_letter(c: char) -> bool {
    c.is_ascii_alphabetic()
        || matches!(c, 'À'..='\u{5ff}' | '\u{620}'..='\u{dff}' | '\u{1e00}'..='\u{1fff}')
}

/// A letter of Thai, Japanese, Chinese or Korean, in which a label runs into the words around it.
pub fn is_unspaced_letter(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

pub fn is_name_character(c: char) -> bool {
    is_spaced_letter(c) || c.is_ascii_digit() || matches!(c, '_' | '-' | '.')
}

pub fn has_uppercase(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_uppercase())
}

pub fn has_lowercase(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_lowercase())
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The start of `text`, for as long as its characters are `wanted`.
#[inline]
pub fn leading(text: &str, wanted: impl Fn(char) -> bool) -> &str {
    // Bytes are faster to read than characters, and most text is ASCII.
    let ascii = text
        .bytes()
        .take_while(|byte| byte.is_ascii() && wanted(char::from(*byte)))
        .count();
    if text.as_bytes().get(ascii).is_none_or(u8::is_ascii) {
        return &text[..ascii];
    }
    &text[..text.find(|c| !wanted(c)).unwrap_or(text.len())]
}

/// The end of `text`, for as long as its characters are `wanted`.
pub fn trailing(text: &str, wanted: impl Fn(char) -> bool) -> &str {
    &text[text.trim_end_matches(wanted).len()..]
}

/// The first line of `text`, as far as it is within reach.
pub fn first_line(text: &str) -> &str {
    let near = head(text, REACH);
    near.split_once('\n')
        .map_or(near, |(line, _)| line)
        .trim_end_matches('\r')
}

/// The last line of `text`, as far as it is within reach.
pub fn last_line(text: &str) -> &str {
    let near = tail(text, REACH);
    near.rsplit_once('\n').map_or(near, |(_, line)| line)
}

/// What follows the first line of `text`, if that line ends within reach.
pub fn next_lines(text: &str) -> Option<&str> {
    head(text, REACH).find('\n').map(|end| &text[end + 1..])
}

/// `text` without the spaces at its start.
pub fn skip_blanks(text: &str) -> &str {
    text.trim_start_matches(BLANKS)
}

/// Where `slice` starts in `text`, of which it must be a part.
pub fn offset(text: &str, slice: &str) -> usize {
    slice.as_ptr().addr() - text.as_ptr().addr()
}

/// `text` after `prefix`, whatever the case of its ASCII letters.
pub fn strip_prefix_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// `word` in lower case, for use in a `match`. Empty if it is longer than `buffer`.
pub fn lowercase<'a>(word: &str, buffer: &'a mut [u8; 24]) -> &'a [u8] {
    let Some(lowered) = buffer.get_mut(..word.len()) else {
        return &[];
    };
    for (slot, byte) in lowered.iter_mut().zip(word.bytes()) {
        *slot = byte.to_ascii_lowercase();
    }
    lowered
}
