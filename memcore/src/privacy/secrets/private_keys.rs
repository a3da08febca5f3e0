//! Private keys in PEM, OpenPGP and PuTTY form.

use super::scan::{self, leading};
use super::{Findings, randomness};
use crate::base::text::{head, tail};

const KIND: &str = "private key";

/// Finds each key that has a body. Code that only mentions the first line is left alone.
pub fn find<'a>(text: &'a str, findings: &mut Findings<'a>) {
    // `contains` is many times faster than `match_indices`, and nearly always the end of it.
    if !text.contains("BEGIN ") && !text.contains("Private-Lines: ") {
        return;
    }
    for (at, _) in text.match_indices("BEGIN ") {
        let dashes = scan::trailing(tail(&text[..at], 5), |c| c == '-' || c == ' ');
        if dashes.contains("----") {
            findings.add(
                KIND,
                armored_key(&text[at - dashes.len()..]).unwrap_or_default(),
            );
        }
    }
    for (at, heading) in text.match_indices("Private-Lines: ") {
        findings.add(KIND, base64_lines(&text[at + heading.len()..]));
    }
}

/// The key that `text` starts with: to its last line, or as far as it goes if it was cut off.
fn armored_key(text: &str) -> Option<&str> {
    let title = leading(head(&text[5..], 64), |c| c != '-');
    if !title.contains("PRIVATE KEY") && !title.contains("Static key") {
        return None;
    }
    let rest = text[5 + title.len()..].trim_start_matches('-');
    let body = rest.split_once("----").map_or(rest, |(body, _)| body);
    let has_key = head(body, 256).split(|c| !is_base64(c)).any(is_line_of_key);
    if !has_key {
        return None;
    }
    let footer = rest[body.len()..].trim_start_matches(['-', ' ']);
    let last = if footer.starts_with("END ") {
        last_line_of_armor(footer)
    } else {
        up_to_last_line_of_key(body)
    };
    Some(&text[..scan::offset(text, last) + last.len()])
}

fn last_line_of_armor(footer: &str) -> &str {
    let title = leading(head(footer, 64), |c| c.is_ascii_alphanumeric() || c == ' ');
    let dashes = leading(&footer[title.len()..], |c| c == '-');
    &footer[..title.len() + dashes.len()]
}

/// Stops once the lines of base64 have ended, so that the text after a key that was cut off is
/// kept.
fn up_to_last_line_of_key(body: &str) -> &str {
    let mut end = 0;
    for piece in body.split(|c| !is_base64(c)) {
        let start = scan::offset(body, piece);
        if start > end + 256 {
            break;
        }
        let is_short_last_line = body[end..start].trim().is_empty() && randomness::is_random(piece);
        if is_line_of_key(piece) || is_short_last_line {
            end = start + piece.len();
        }
    }
    &body[..end]
}

fn base64_lines(text: &str) -> &str {
    let lines = leading(text, |c| is_base64(c) || c.is_ascii_whitespace());
    up_to_last_line_of_key(lines)
}

fn is_line_of_key(piece: &str) -> bool {
    piece.len() >= 40 || piece.len() >= 12 && randomness::is_random(piece)
}

fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '=')
}
