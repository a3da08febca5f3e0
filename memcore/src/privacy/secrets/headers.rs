//! Secrets in HTTP headers. Those such as `X-Api-Key` are [assignments](super::assignments).

use super::Findings;
use super::judge::{self, Look};
use super::scan::{self, Name, QUOTES, leading, skip_blanks};
use super::value::Value;
use crate::base::text::head;

const AUTHORIZATION: &str = "authorization header";

/// Finds the credentials or the cookies after `name`, if it is such a header.
pub fn find<'a>(name: Name<'a>, findings: &mut Findings<'a>) {
    match scan::lowercase(name.text, &mut [0; 24]) {
        b"bearer" | b"oauth2-bearer" => find_credentials(name.after, Look::Strong, findings),
        b"basic" => find_credentials(name.after, Look::Generated, findings),
        b"cookie" | b"cookies" | b"set-cookie" | b"document.cookie" => {
            find_cookies(name.after, findings)
        }
        b"b" if name.is_flag() => find_cookies(name.after, findings),
        lowered if lowered.ends_with(b"authorization") => find_authorization(name.after, findings),
        _ => {}
    }
}

fn find_authorization<'a>(after_name: &'a str, findings: &mut Findings<'a>) {
    let rest = skip_separator(after_name);
    let scheme = leading(head(rest, 24), |c| c.is_ascii_alphabetic() || c == '-');
    let is_header = after_name[..after_name.len() - rest.len()].contains([':', '=', ',', '"']);
    if !is_header {
        return;
    }
    find_credentials(rest, Look::Strong, findings);
    if rest[scheme.len()..].starts_with(' ') {
        let is_standard = scan::Words("bearer basic token").has(scheme);
        find_credentials(
            &rest[scheme.len()..],
            if is_standard {
                Look::Weak
            } else {
                Look::Strong
            },
            findings,
        );
    }
}

fn find_credentials<'a>(rest: &'a str, least: Look, findings: &mut Findings<'a>) {
    // Code joins them as `"Bearer " + "…"`.
    let rest = skip_blanks(rest);
    let rest = rest
        .strip_prefix("\" + ")
        .or_else(|| rest.strip_prefix("' + "))
        .unwrap_or(rest);
    let value = Value::read(rest);
    if value.text.len() >= 6 && !value.text.contains(' ') && judge::look(value) >= least {
        findings.add(AUTHORIZATION, value.text);
    }
}

/// Takes the cookies that could hold a session, and leaves those such as `theme=dark`.
fn find_cookies<'a>(after_name: &'a str, findings: &mut Findings<'a>) {
    let mut rest = skip_separator(after_name);
    for _ in 0..32 {
        let name = leading(head(rest, 64), scan::is_name_character);
        let Some(after_equals) = rest[name.len()..].strip_prefix('=') else {
            return;
        };
        let value = Value::read(after_equals);
        if value.text.len() >= 8 && judge::look(value) >= Look::Weak {
            findings.add("cookie", value.text);
        }
        let unread = leading(head(value.after, 4096), |c| {
            c.is_ascii_graphic() && c != ';' && c != '='
        });
        let Some(next) = value.after[unread.len()..].strip_prefix(';') else {
            return;
        };
        rest = skip_blanks(next);
    }
}

/// Skips the `: ` of a header, or the `": "`, `"] = "` or `", "` that code has in its place.
fn skip_separator(text: &str) -> &str {
    &text[leading(head(text, 12), |c| {
        QUOTES.contains(&c) || " :=>,]\\".contains(c)
    })
    .len()..]
}
