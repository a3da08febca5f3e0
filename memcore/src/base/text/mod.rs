//! Cutting, comparing and tokenising text.

mod phrase;
mod terms;

use itertools::Itertools;
pub(crate) use phrase::{find_phrase, has_phrase, replaced};
pub(crate) use terms::is_stop_word;
pub use terms::{Term, Tokenizer, is_unspaced, term, terms};

/// The start of `text`, of at most `bytes`, never cut inside a character.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The end of `text`, of at most `bytes`, never cut inside a character.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// `text` on one line of at most `bytes`, without control characters, ending in `…` if it was cut.
pub fn line(text: &str, bytes: usize) -> String {
    let mut line = String::new();
    for word in text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
    {
        if !line.is_empty() {
            line.push(' ');
        }
        line += head(word, bytes.saturating_add(4));
        if line.len() > bytes {
            let kept = head(&line, bytes.saturating_sub('…'.len_utf8()));
            let end = kept
                .rfind(' ')
                .filter(|space| space + 16 > kept.len())
                .unwrap_or(kept.len());
            return if bytes < '…'.len_utf8() {
                String::new()
            } else {
                format!("{}…", &kept[..end])
            };
        }
    }
    line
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
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first `most` of `items`, and how many more there are.
pub fn some(items: &[impl AsRef<str>], most: usize) -> String {
    let shown = items.iter().take(most).map(AsRef::as_ref).join(", ");
    if items.len() > most {
        format!("{shown} and {} more", items.len() - most)
    } else {
        shown
    }
}

/// Whether two texts differ in letter case at most.
pub fn same_letters(a: &str, b: &str) -> bool {
    a.chars()
        .flat_map(char::to_lowercase)
        .eq(b.chars().flat_map(char::to_lowercase))
}

/// The letters and digits of `text` in lower case: what stays the same when it is typed again.
pub fn folded(text: &str) -> String {
    let kept = |c: &char| c.is_alphanumeric() || matches!(c, '+' | '<' | '>' | '=' | '!');
    let text = text.trim_end_matches(['!', ' ']);
    text.chars()
        .filter(kept)
        .flat_map(char::to_lowercase)
        .collect()
}

/// A short, stable, one-way name for a sequence of texts.
pub fn digest(parts: &[&str]) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher
            .update(&(part.len() as u64).to_le_bytes())
            .update(part.as_bytes());
    }
    hasher.finalize().to_hex()[..20].to_owned()
}

/// Whether the character `c`, with `rest` after it, ends a sentence.
fn ends_sentence(c: char, rest: &str) -> bool {
    matches!(c, '\n' | '。' | '！' | '？')
        || matches!(c, '.' | '!' | '?') && rest.starts_with(char::is_whitespace)
}

/// The sentences of `text`, trimmed, each a slice of it.
pub fn sentences(text: &str) -> impl Iterator<Item = &str> {
    const ABBREVIATIONS: [&str; 7] = ["e.g.", "i.e.", " vs.", " etc.", " cf.", "z.B.", " approx."];
    let mut rest = text;
    let next = move || {
        let mut in_code = false;
        let end = rest.char_indices().find_map(|(at, c)| {
            let (before, after) = rest.split_at(at + c.len_utf8());
            in_code = c != '\n' && in_code != (c == '`');
            let ends = !in_code && ends_sentence(c, after);
            (ends && !ABBREVIATIONS.iter().any(|short| before.ends_with(short)))
                .then_some(before.len())
        });
        let sentence;
        (sentence, rest) = rest.split_at(end.unwrap_or(rest.len()));
        (!sentence.is_empty()).then(|| sentence.trim())
    };
    std::iter::from_fn(next).filter(|sentence| !sentence.is_empty())
}

/// `text` in pieces of at most `bytes`, cut after a sentence where one ends in a piece's second
/// half.
pub fn chunks(text: &str, bytes: usize) -> impl Iterator<Item = &str> {
    let mut rest = text.trim();
    std::iter::from_fn(move || {
        let window = head(rest, bytes.max(4));
        let late = |end: &usize| *end > window.len() / 2;
        let sentence_end = || {
            let ends = window
                .char_indices()
                .rev()
                .map(|(at, c)| (at + c.len_utf8(), c));
            ends.take_while(|(end, _)| late(end))
                .find(|&(end, c)| ends_sentence(c, &rest[end..]))
        };
        let cut = || {
            sentence_end()
                .map(|(end, _)| end)
                .or_else(|| window.rfind(' ').filter(late))
        };
        let end = if window.len() < rest.len() {
            cut()
        } else {
            None
        };
        let (chunk, after) = rest.split_at(end.unwrap_or(window.len()));
        rest = after.trim_start();
        (!chunk.is_empty()).then(|| chunk.trim_end())
    })
}

/// Reads a file that people edit. A missing file is `None`, and a byte order mark is left out.
pub fn read_file(path: &std::path::Path) -> super::error::Result<Option<String>> {
    read_within(path, super::limits::FILE)
}

/// [`read_file`], with another limit on its size.
pub fn read_within(path: &std::path::Path, limit: usize) -> super::error::Result<Option<String>> {
    let text = super::files::read(path, limit).map_err(|error| error.at(path.display()))?;
    Ok(text.map(|text| text.trim_start_matches('\u{feff}').to_owned()))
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

    #[test]
    fn cutting_keeps_to_its_budget_and_chunks_lose_nothing() {
        let mut random = fastrand::Rng::with_seed(1);
        let visible = |text: &str| text.replace(char::is_whitespace, "");
        for _ in 0..2000 {
            let (text, bytes) = (awkward(&mut random), random.usize(4..80));
            let line = line(&text, bytes);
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
