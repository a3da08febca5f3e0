//! Cutting, comparing and tokenising text.

mod file;
mod phrase;
mod references;
mod split;
mod terms;

use itertools::Itertools;

pub use self::file::{read_file, read_within};
pub(crate) use self::phrase::{find_phrase, has_phrase, replace_spans};
pub use self::references::{pull_requests, references};
pub use self::split::{chunks, sentences};
pub(crate) use self::terms::is_stop_word;
pub use self::terms::{Term, Tokenizer, is_unspaced, term, terms, terms_with_repeats};

const ELLIPSIS: char = '…';

/// The start of `text`, of at most `bytes`, never cut inside a character.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The end of `text`, of at most `bytes`, never cut inside a character.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// `text` on one line of at most `bytes`, without control characters, ending in `…` if it was cut.
pub fn one_line(text: &str, bytes: usize) -> String {
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    let mut line = String::new();
    for word in words {
        if !line.is_empty() {
            line.push(' ');
        }
        // One character past the limit is enough to show that a huge word does not fit.
        line += head(word, bytes.saturating_add(char::MAX_LEN_UTF8));
        if line.len() > bytes {
            return cut_with_ellipsis(&line, bytes);
        }
    }
    line
}

/// The start of `line` and an ellipsis, in at most `bytes`.
fn cut_with_ellipsis(line: &str, bytes: usize) -> String {
    /// The cut moves back to a space that is fewer than this many bytes before it.
    const SPACE_SEARCH_BYTES: usize = 16;
    let Some(room) = bytes.checked_sub(ELLIPSIS.len_utf8()) else {
        return String::new();
    };
    let mut kept = head(line, room);
    if let Some(space) = kept.rfind(' ')
        && kept.len() - space < SPACE_SEARCH_BYTES
    {
        kept = &kept[..space];
    }
    format!("{kept}{ELLIPSIS}")
}

/// `text` without the control characters that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
}

pub(crate) fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// `count` and the noun, in the plural unless it is one.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// The first `limit` of `items`, and how many more there are.
pub fn list_first(items: &[impl AsRef<str>], limit: usize) -> String {
    let shown = items.iter().take(limit).map(AsRef::as_ref).join(", ");
    if items.len() > limit {
        format!("{shown} and {} more", items.len() - limit)
    } else {
        shown
    }
}

/// Whether two texts differ in letter case at most.
pub fn eq_ignore_case(a: &str, b: &str) -> bool {
    let lower_a = a.chars().flat_map(char::to_lowercase);
    let lower_b = b.chars().flat_map(char::to_lowercase);
    lower_a.eq(lower_b)
}

/// The letters and digits of `text` in lower case: what stays the same when it is typed again.
/// The signs of operators stay too, so that `C++` differs from `C`, and `a != b` from `a == b`.
pub fn folded(text: &str) -> String {
    let is_kept = |c: &char| c.is_alphanumeric() || matches!(c, '+' | '<' | '>' | '=' | '!');
    let text = text.trim_end_matches(['!', ' ']);
    text.chars()
        .filter(is_kept)
        .flat_map(char::to_lowercase)
        .collect()
}

/// A short, stable, one-way name for a sequence of texts.
pub fn digest(parts: &[&str]) -> String {
    const HEX_DIGITS: usize = 20;
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher
            .update(&(part.len() as u64).to_le_bytes())
            .update(part.as_bytes());
    }
    hasher.finalize().to_hex()[..HEX_DIGITS].to_owned()
}

/// Text from a seeded generator, made of pieces that trip up cutting and matching.
#[cfg(test)]
pub(crate) fn awkward(random: &mut fastrand::Rng) -> String {
    const PIECES: [&str; 24] = [
        " ",
        "\n",
        "\r\n",
        ". ",
        "。",
        "记忆",
        "é",
        "İ",
        "👩‍👩‍👧",
        "`",
        "parseConfig",
        "a_b",
        "src/x.rs",
        "<",
        ">",
        "</memcore>",
        "\u{1b}[0m",
        "\0",
        "9",
        "ß",
        "\"",
        "＜",
        "password=",
        "ค้น",
    ];
    (0..random.usize(..60))
        .map(|_| PIECES[random.usize(..PIECES.len())])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cutting_keeps_to_its_budget_and_chunks_lose_nothing() {
        let mut random = fastrand::Rng::with_seed(1);
        let visible = |text: &str| text.replace(char::is_whitespace, "");
        for _ in 0..2000 {
            let text = awkward(&mut random);
            let bytes = random.usize(4..80);
            let line = one_line(&text, bytes);
            assert!(
                line.len() <= bytes && !line.contains(char::is_control),
                "{line:?}"
            );
            assert!(chunks(&text, bytes).all(|chunk| chunk.len() <= bytes));
            assert_eq!(
                visible(&chunks(&text, bytes).collect::<String>()),
                visible(&text)
            );
            assert_eq!(
                visible(&sentences(&text).collect::<String>()),
                visible(&text)
            );
        }
    }
}
