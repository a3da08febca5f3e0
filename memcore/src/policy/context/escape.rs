//! Making stored text safe to put before a model.

use crate::base::text;

/// What follows the `<` of a tag that a model could take for a host's or for ours.
const TAG_STARTS: [&str; 13] = [
    "/",
    "|",
    "memcore",
    "system",
    "hook",
    "user",
    "human",
    "assistant",
    "tool",
    "function",
    "task-",
    "antml",
    "important",
];
/// Enough bytes to hold any of [`TAG_STARTS`].
const TAG_START_BYTES: usize = 16;

/// Stored text made safe to put before a model: nothing in it can close or open a host's tag or
/// ours.
pub fn escape(text: &str) -> String {
    let text = text::printable(text).replace(is_invisible, "");
    let mut pieces = text.split(['<', '＜']);
    let mut safe = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        safe.push(if starts_a_tag(piece) { '‹' } else { '<' });
        safe += piece;
    }
    safe
}

fn starts_a_tag(after_bracket: &str) -> bool {
    let name = text::head(after_bracket.trim_start(), TAG_START_BYTES).to_lowercase();
    TAG_STARTS.iter().any(|start| name.starts_with(start))
}

fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{200b}' | '\u{200c}' | '\u{feff}' // Zero-width characters.
        | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' // Marks of text direction.
        | '\u{2060}'..='\u{2069}' // The word joiner, invisible operators and isolates.
        | '\u{e0000}'..='\u{e007f}' // Tag characters.
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_are_disarmed_and_generics_are_not() {
        assert_eq!(
            escape("Vec<u8> < /MEMCORE> <\u{200b}system-reminder>"),
            "Vec<u8> ‹ /MEMCORE> ‹system-reminder>"
        );
    }
}
