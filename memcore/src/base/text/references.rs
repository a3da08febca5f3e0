//! The numbers of pull requests and issues in a text.

use itertools::Itertools;

/// The words that make the number after them a reference, in prose, addresses and branch names.
const PULL_REQUEST_NOUNS: [&str; 6] = [
    "pr",
    "mr",
    "pull request",
    "merge request",
    "/pull",
    "/merge_requests",
];
const ISSUE_NOUNS: [&str; 2] = ["issue", "/issues"];
const MAX_DIGITS: usize = 6;

/// The distinct numbers of the pull requests and issues that `text` names, in order: `#53`,
/// `PR 53`, `issue-53`, `…/pull/53`.
pub fn references(text: &str) -> Vec<u32> {
    each_reference(text).unique().collect()
}

/// Those of its [`references`] that are said to be pull requests.
pub fn pull_requests(text: &str) -> Vec<u32> {
    let announces = |before: &str| {
        let before = before.trim_end_matches(['#', ' ', '-', '/']);
        PULL_REQUEST_NOUNS
            .iter()
            .any(|noun| ends_with_word(before, noun))
    };
    numbers_after(text, announces).unique().collect()
}

/// Its [`references`], with repeats.
pub(super) fn each_reference(text: &str) -> impl Iterator<Item = u32> {
    numbers_after(text, announces_reference)
}

/// The numbers for which the text before them `announces` one.
fn numbers_after(text: &str, announces: impl Fn(&str) -> bool) -> impl Iterator<Item = u32> {
    let bytes = text.as_bytes();
    (1..bytes.len())
        .filter(|&index| bytes[index].is_ascii_digit() && !bytes[index - 1].is_ascii_digit())
        .filter(move |&index| announces(&text[..index]))
        .filter_map(|index| leading_number(&text[index..]))
}

fn announces_reference(before: &str) -> bool {
    if let Some(before_sign) = before.strip_suffix('#') {
        // `&#39;` is a character in HTML, and `[Image #1]` a host's mark for a picture.
        return !before_sign.ends_with('&') && !before_sign.ends_with("[Image ");
    }
    let before = before.strip_suffix([' ', '-', '/']).unwrap_or(before);
    PULL_REQUEST_NOUNS
        .iter()
        .chain(&ISSUE_NOUNS)
        .any(|noun| ends_with_word(before, noun))
}

fn ends_with_word(text: &str, word: &str) -> bool {
    let start = text.len().saturating_sub(word.len());
    let Some((before, end)) = text.split_at_checked(start) else {
        return false;
    };
    let is_whole = word.starts_with('/') || !before.ends_with(|c: char| c.is_ascii_alphanumeric());
    is_whole && end.eq_ignore_ascii_case(word)
}

/// The number that `text` starts with, unless it is part of a version, a colour or a word.
fn leading_number(text: &str) -> Option<u32> {
    let length = text.bytes().take_while(u8::is_ascii_digit).count();
    let (digits, after) = text.split_at(length);
    let goes_on = match after.as_bytes() {
        [b'.', next, ..] => next.is_ascii_digit(),
        [next, ..] => next.is_ascii_alphabetic(),
        [] => false,
    };
    if goes_on || length > MAX_DIGITS || digits.starts_with('0') {
        return None;
    }
    digits.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_number() {
        for text in [
            "PR 53",
            "see pr #53.",
            "看PR53的修改",
            "Pull request 53, or #53",
            "(me/shop#53)",
            "fix/issue-53-totals",
            "https://example.com/me/shop/pull/53/files",
        ] {
            assert_eq!(references(text), [53], "{text}");
        }
    }

    #[test]
    fn a_pull_request_is_told_from_an_issue() {
        assert_eq!(pull_requests("PR #53 closes issue 12 and #4"), [53]);
    }

    #[test]
    fn other_numbers_are_no_references() {
        let text = "line 53, Apr 5, #53a1ff, #007, &#39; issue 1.5, pull 3 files";
        assert!(references(text).is_empty());
    }
}
