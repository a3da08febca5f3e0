//! Splitting text into sentences, and into chunks of a limited size.

use std::iter;

use super::head;

/// The full stop of one of these does not end a sentence.
const ABBREVIATIONS: [&str; 7] = ["e.g.", "i.e.", " vs.", " etc.", " cf.", "z.B.", " approx."];

/// Whether the character `c`, with `rest` after it, ends a sentence.
fn ends_sentence(c: char, rest: &str) -> bool {
    match c {
        '\n' | '。' | '！' | '？' => true,
        '.' | '!' | '?' => rest.starts_with(char::is_whitespace),
        _ => false,
    }
}

/// The sentences of `text`, trimmed, each a slice of it.
pub fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    let untrimmed = iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let (sentence, after) = rest.split_at(first_sentence_length(rest));
        rest = after;
        Some(sentence)
    });
    untrimmed
        .map(str::trim)
        .filter(|sentence| !sentence.is_empty())
}

/// A sentence does not end between backticks, unless its line does.
fn first_sentence_length(text: &str) -> usize {
    let mut in_code = false;
    for (index, c) in text.char_indices() {
        match c {
            '`' => in_code = !in_code,
            '\n' => in_code = false,
            _ => {}
        }
        if in_code {
            continue;
        }
        let (before, after) = text.split_at(index + c.len_utf8());
        if ends_sentence(c, after) && !ends_with_abbreviation(before) {
            return before.len();
        }
    }
    text.len()
}

fn ends_with_abbreviation(text: &str) -> bool {
    ABBREVIATIONS
        .iter()
        .any(|abbreviation| text.ends_with(abbreviation))
}

/// `text` in pieces of at most `bytes`, cut after a sentence where one ends in a piece's second
/// half.
pub fn chunks(text: &str, bytes: usize) -> impl Iterator<Item = &str> {
    // A chunk needs room for any one character.
    let bytes = bytes.max(char::MAX_LEN_UTF8);
    let mut rest = text.trim();
    iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let (chunk, after) = rest.split_at(first_chunk_length(rest, bytes));
        rest = after.trim_start();
        Some(chunk.trim_end())
    })
}

/// A chunk ends at the last sentence end in its second half, or else at the last space there, or
/// else at its limit.
fn first_chunk_length(text: &str, bytes: usize) -> usize {
    let window = head(text, bytes);
    if window.len() == text.len() {
        return text.len();
    }
    let middle = window.len() / 2;
    for (index, c) in window.char_indices().rev() {
        let end = index + c.len_utf8();
        if end <= middle {
            break;
        }
        if ends_sentence(c, &text[end..]) {
            return end;
        }
    }
    match window.rfind(' ') {
        Some(space) if space > middle => space,
        _ => window.len(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_end_at_stops_but_not_inside_names_or_code() {
        let text = "Use Node 20.1, e.g. via nvm. Run `a. b` in app.ts!\n\n好的。继续";
        let expected = [
            "Use Node 20.1, e.g. via nvm.",
            "Run `a. b` in app.ts!",
            "好的。",
            "继续",
        ];
        assert_eq!(sentences(text).collect::<Vec<_>>(), expected);
    }
}
