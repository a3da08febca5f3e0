//! Where a value starts and ends.

use super::randomness;
use super::scan::{QUOTES, is_spaced_letter, leading};
use crate::base::text::head;

/// A value is judged by this many bytes at most. The rest of a longer one is read once it has
/// proved a secret.
pub const JUDGED_LENGTH: usize = 128;

const QUOTE_PAIRS: [(&str, &str); 13] = [
    ("\"\"\"", "\"\"\""),
    ("\"", "\""),
    ("'", "'"),
    ("`", "`"),
    ("\\\"", "\\\""),
    ("&quot;", "&quot;"),
    ("<![CDATA[", "]]>"),
    ("“", "”"),
    ("„", "“"),
    ("‘", "’"),
    ("«", "»"),
    ("「", "」"),
    ("【", "】"),
];

/// Something that may be a secret.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    /// Without its quotes.
    pub text: &'a str,
    /// Whether it is certainly data: in quotes, or in a place where no code can stand.
    pub is_literal: bool,
    /// What follows it and its closing quote.
    pub after: &'a str,
}

impl<'a> Value<'a> {
    /// The value at the start of `text`, which may be empty.
    pub fn read(text: &'a str) -> Self {
        Self::quoted(text).unwrap_or_else(|| Self::bare(text))
    }

    /// A value whose ends are already known.
    pub fn literal(text: &'a str) -> Self {
        Self {
            text,
            is_literal: true,
            after: "",
        }
    }

    /// The value in quotes at the start of `text`.
    pub fn quoted(text: &'a str) -> Option<Self> {
        let text = without_string_prefix(text);
        if text.starts_with(|c: char| c.is_ascii_alphanumeric()) {
            return None;
        }
        let (open, close) = QUOTE_PAIRS
            .iter()
            .find(|(open, _)| text.starts_with(open))?;
        let inside = &text[open.len()..];
        let Some(end) = closing_quote(inside, close) else {
            let value = Self::bare(inside);
            return Some(Self {
                is_literal: value.text.len() > JUDGED_LENGTH / 2,
                ..value
            });
        };
        // Markdown puts code in backticks as often as data.
        Some(Self {
            text: &inside[..end],
            is_literal: *open != "`",
            after: &inside[end + close.len()..],
        })
    }

    /// The value at the start of `text`, up to a space. Punctuation inside it is part of it.
    pub fn bare(text: &'a str) -> Self {
        let near = head(text, JUDGED_LENGTH);
        let end = near
            .char_indices()
            .find(|(at, c)| ends_bare_value(*c, &text[..*at], &text[at + c.len_utf8()..]));
        let value = match end {
            None if near.len() < text.len() => near,
            None => without_closing_punctuation(near),
            Some((end, _)) => without_closing_punctuation(&near[..end]),
        };
        Self {
            text: value,
            is_literal: false,
            after: &text[value.len()..],
        }
    }
}

/// How much of `after` belongs to `secret`, if that was cut at [`JUDGED_LENGTH`].
pub fn unread_length(secret: &str, after: &str) -> usize {
    if secret.len() < JUDGED_LENGTH - 3 {
        return 0;
    }
    leading(after, |c| {
        c.is_ascii_graphic() && !QUOTES.contains(&c) && !"<>\\".contains(c)
    })
    .len()
}

/// Skips what some languages put before a string: `b"…"`, `N'…'`, `@"…"`, `r#"…"#`.
fn without_string_prefix(text: &str) -> &str {
    let rest = text
        .strip_prefix("r#")
        .or_else(|| text.strip_prefix(['b', 'r', 'u', 'f', 'L', 'N', '@', '$']));
    rest.filter(|rest| rest.starts_with(['"', '\'']))
        .unwrap_or(text)
}

fn closing_quote(inside: &str, quote: &str) -> Option<usize> {
    let near = head(inside, JUDGED_LENGTH);
    let line = near.split_once('\n').map_or(near, |(line, _)| line);
    let mut places = line.char_indices().map(|(at, _)| at);
    places.find(|at| line.as_bytes()[*at] == quote.as_bytes()[0] && closes(line, *at, quote))
}

fn closes(line: &str, at: usize, quote: &str) -> bool {
    let Some(after) = line[at..].strip_prefix(quote) else {
        return false;
    };
    let is_escaped = line[..at].ends_with('\\') && after.contains(quote);
    !is_escaped
}

fn ends_bare_value(c: char, before: &str, after: &str) -> bool {
    let word_follows = after.starts_with(|next: char| next.is_ascii_alphanumeric());
    match c {
        '"' | '\'' | '`' => {
            !word_follows || before.is_empty() || before.ends_with(['(', '[', '{', '=', ',', ':'])
        }
        '\\' => after.starts_with('"') || is_escaped_line_break(after),
        '<' => after.starts_with('/') || after.starts_with("br"),
        ';' | '&' | ',' => starts_next_field(after),
        _ => !(c.is_ascii_graphic() || is_spaced_letter(c) || "£€§¥…".contains(c)),
    }
}

fn is_escaped_line_break(after_backslash: &str) -> bool {
    let Some(next_line) = after_backslash.strip_prefix(['n', 'r']) else {
        return false;
    };
    !next_line.starts_with(|c: char| c.is_ascii_alphanumeric()) || starts_next_field(next_line)
}

/// Whether `text` starts like `User Id=` or `page2=`, as the next field of a connection string or a
/// query does.
fn starts_next_field(text: &str) -> bool {
    let name = leading(head(text, 40), |c| {
        c.is_ascii_alphabetic() || "_-. ".contains(c)
    });
    let is_one_case = !name.bytes().skip(1).any(|byte| byte.is_ascii_uppercase());
    let rest = &text[name.len()..];
    let rest = rest
        .strip_prefix(|c: char| c.is_ascii_digit() && name.len() >= 3)
        .unwrap_or(rest);
    name.len() >= 2 && rest.starts_with('=') && (is_one_case || !randomness::is_random(name))
}

/// Leaves out what ends the sentence or the expression around a value.
fn without_closing_punctuation(mut value: &str) -> &str {
    loop {
        let belongs_outside = match value.bytes().next_back() {
            Some(b'.') => !value.ends_with("..."),
            Some(b',' | b';' | b':' | b'\\' | b'|') => true,
            Some(b')') => !value.contains('('),
            Some(b']') => !value.contains('['),
            Some(b'}') => !value.contains('{'),
            Some(b'>') => !value.contains('<'),
            _ => false,
        };
        if !belongs_outside {
            return value;
        }
        value = &value[..value.len() - 1];
    }
}
