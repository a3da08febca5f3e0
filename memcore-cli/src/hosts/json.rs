//! Reading the JSON that hosts write, in which any field may be missing or of another type.

use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};
use serde_json::Value;

/// Matches an escaped backslash, an escaped surrogate pair, or a lone half of one. Only the lone
/// half is captured: the others are matched so that no part of them is taken for one.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r"(?i-u)\\\\",
        r"|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}",
        r"|(\\ud[89a-f][0-9a-f]{2})",
    );
    Regex::new(pattern).expect("a test compiles it")
});

/// Parses a host's JSON. Hosts cut strings between the halves of a surrogate pair, which is not
/// valid JSON text, so a lone half becomes a replacement character.
pub fn parse_json(json: &[u8]) -> Option<Value> {
    let json = String::from_utf8_lossy(json);
    let json = json.trim_start_matches('\u{feff}');
    if let Ok(value) = serde_json::from_str(json) {
        return Some(value);
    }
    let repaired = ESCAPE.replace_all(json, |escape: &Captures| {
        let is_lone_half = escape.get(1).is_some();
        if is_lone_half {
            "\u{fffd}".to_owned()
        } else {
            escape[0].to_owned()
        }
    });
    serde_json::from_str(&repaired).ok()
}

/// A copy of a string, unless it is empty.
pub fn string(value: &Value) -> Option<String> {
    value
        .as_str()
        .filter(|text| !text.is_empty())
        .map(Into::into)
}

/// Like [`string`], but moves the string out of a field of `object`. It is for texts that may be
/// long.
pub fn take_string(object: &mut Value, field: &str) -> Option<String> {
    match object.get_mut(field)?.take() {
        Value::String(text) if !text.is_empty() => Some(text),
        _ => None,
    }
}

/// The items of a list. Any other value has none.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        _ => &[],
    }
}

/// The texts in a list of content blocks.
pub fn block_texts(content: &Value) -> impl Iterator<Item = &str> {
    items(content)
        .iter()
        .filter_map(|block| block["text"].as_str())
}

/// The text of a message's content, which is a string or a list of blocks.
pub fn text_of(content: &Value) -> String {
    string(content).unwrap_or_else(|| block_texts(content).join("\n"))
}

/// `path` as seen from the folder `cwd`.
pub fn resolve_path(cwd: &Value, path: &str) -> String {
    let cwd = Path::new(cwd.as_str().unwrap_or_default());
    cwd.join(path).to_string_lossy().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_an_emoji_does_not_lose_the_event() {
        assert_eq!(
            parse_json(br#"["\ud83d\ude00 \\ud83d \ud83d"]"#).unwrap()[0],
            "😀 \\ud83d \u{fffd}"
        );
    }
}
