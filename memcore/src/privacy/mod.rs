//! What is removed from text before it reaches the disk, a log or a model.

pub mod blocks;
mod echoes;
mod secrets;

use std::collections::BTreeSet;

pub(crate) use echoes::Echoes;
pub use secrets::{REDACTED, redact};

use crate::base::text;
use crate::base::text::replaced;

/// What a text lost: `"private span"`, or the name of a kind of secret.
pub type Removed = BTreeSet<&'static str>;

/// The entry of [`Removed`] for text in `<private>` tags.
pub const PRIVATE_SPAN: &str = "private span";

/// What a `<private>` tag means when nothing closes it.
#[derive(Clone, Copy, PartialEq)]
pub enum Unclosed {
    /// The rest is private. Right for captured text, where nobody sees what was kept.
    HidesTheRest,
    /// It is a word like any other. Right for a deliberate write.
    IsText,
}

/// Removes private spans and secrets from `text`.
pub fn clean(text: &mut String, unclosed: Unclosed, removed: &mut Removed) {
    drop_private(text, unclosed, removed);
    redact(text, removed);
}

/// Removes `<private>` spans, in any letter case and nested to any depth.
pub fn drop_private(text: &mut String, unclosed: Unclosed, removed: &mut Removed) {
    let mut spans = Vec::<std::ops::Range<usize>>::new();
    let mut open = Vec::new();
    // These open a span only if a closing tag has no other to match.
    let mut open_if_closed = Vec::new();
    let mut in_fence = false;
    let mut scanned = 0;
    for (at, _) in text.match_indices('<') {
        let Some((closes, length)) = private_tag(&text[at..]) else {
            continue;
        };
        in_fence ^= text[scanned..at].matches("```").count() % 2 == 1;
        scanned = at;
        if closes {
            let Some(start) = open.pop().or_else(|| open_if_closed.pop()) else {
                continue;
            };
            open_if_closed.truncate(open_if_closed.partition_point(|&inner| inner < start));
            spans.truncate(spans.partition_point(|inner| inner.start < start));
            spans.push(start..at + length);
        } else if looks_like_code(text, at..at + length, in_fence) {
            open_if_closed.push(at);
        } else {
            open.push(at);
        }
    }
    if let Some(&start) = open.first().filter(|_| unclosed == Unclosed::HidesTheRest) {
        spans.retain(|span| span.start < start);
        spans.push(start..text.len());
    }
    if !spans.is_empty() {
        removed.insert(PRIVATE_SPAN);
        *text = replaced(text, spans, "").trim().to_owned();
    }
}

/// Whether the opening tag at `tag` is rather a type's argument, as in `Key<Private>`, or is being
/// written about.
fn looks_like_code(text: &str, tag: std::ops::Range<usize>, in_fence: bool) -> bool {
    let before = &text[..tag.start];
    let after = &text[tag.end..];
    let follows_a_name =
        before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_') || before.ends_with("::");
    let name = text[tag].trim_matches(['<', '>', ' ']);
    let runs_on = after.starts_with(char::is_alphanumeric);
    let is_in_code = after.starts_with(['(', ')', ';', '>']);
    let is_type = name == "Private" && !runs_on && (follows_a_name || in_fence || is_in_code);
    let is_mentioned = before.ends_with('`') && after.starts_with('`');
    is_type || follows_a_name && is_in_code || is_mentioned
}

/// Whether `text` may have a private span. This is quicker than finding out.
pub fn may_be_private(text: &str) -> bool {
    text.match_indices('<')
        .any(|(at, _)| private_tag(&text[at..]).is_some())
}

/// If `text` starts with a private tag: whether it closes, and its length.
fn private_tag(text: &str) -> Option<(bool, usize)> {
    let inside = text::head(text, 24)[1..].split_once('>')?.0;
    let name = inside.trim().strip_prefix('/');
    name.unwrap_or(inside)
        .trim()
        .eq_ignore_ascii_case("private")
        .then_some((name.is_some(), inside.len() + 2))
}

/// Whether a file of this name holds credentials, so that nothing of it may be quoted.
pub fn is_secret_file(path: &str) -> bool {
    const NAMES: [&str; 12] = [
        ".env",
        ".envrc",
        ".netrc",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".git-credentials",
        ".htpasswd",
        "credentials",
        "credentials.json",
        ".credentials.json",
        "kubeconfig",
    ];
    const STARTS: [&str; 5] = [".env.", "secrets.", "id_rsa", "id_ed25519", "id_ecdsa"];
    const ENDS: [&str; 7] = [
        ".env",
        ".pem",
        ".key",
        ".p12",
        ".pfx",
        ".keystore",
        ".tfvars",
    ];
    const HARMLESS: [&str; 9] = [
        ".example",
        ".sample",
        ".template",
        ".pub",
        ".rs",
        ".py",
        ".ts",
        ".js",
        ".go",
    ];
    let name = path
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(path)
        .to_ascii_lowercase();
    let secret = NAMES.contains(&name.as_str())
        || STARTS.iter().any(|start| name.starts_with(start))
        || ENDS.iter().any(|end| name.ends_with(end));
    secret && name != "process.env" && !HARMLESS.iter().any(|end| name.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_private(text: &str, unclosed: Unclosed) -> String {
        let mut text = text.to_owned();
        drop_private(&mut text, unclosed, &mut Removed::new());
        text
    }

    #[test]
    fn private_spans_go_in_any_case_and_nesting() {
        for (text, captured, deliberate) in [
            ("a <private>x</private>b", "a b", "a b"),
            (
                "a <PRIVATE>x\n<Private>y</private>z</ private>b",
                "a b",
                "a b",
            ),
            ("a <private>x", "a", "a <private>x"),
            ("a <private>x <private>y</private>z", "a", "a <private>x z"),
            (
                "a </private> Vec<Private_>",
                "a </private> Vec<Private_>",
                "a </private> Vec<Private_>",
            ),
        ] {
            assert_eq!(without_private(text, Unclosed::HidesTheRest), captured);
            assert_eq!(without_private(text, Unclosed::IsText), deliberate);
        }
    }

    #[test]
    fn a_type_called_private_is_no_tag() {
        for code in [
            "fn sign(key: &PKey<Private>) -> Result<Private> { todo!() } and the rest",
            "let key = parse::<Private>(text); and the rest",
            "```tsx\nreturn <Private>\n``` and the rest",
            "Wrap it in `<private>` and the rest",
        ] {
            assert_eq!(without_private(code, Unclosed::HidesTheRest), code);
        }
        for (text, kept) in [
            (
                "Key<Private> <private>a Key<Private> b</private> c",
                "Key<Private>  c",
            ),
            ("pin<Private>1234</Private> c", "pin c"),
            ("pin<private>1234", "pin"),
            ("PIN<Private>1234", "PIN"),
            ("Call Bob<private>: 1234", "Call Bob"),
            ("Key<Private> <Private>1234", "Key<Private>"),
        ] {
            assert_eq!(without_private(text, Unclosed::HidesTheRest), kept);
        }
    }

    #[test]
    fn nothing_private_or_secret_survives_any_surroundings() {
        let mut random = fastrand::Rng::with_seed(3);
        let key = format!("ghp_{}", "Zq7".repeat(12));
        for _ in 0..1000 {
            let [a, b, c] = [(); 3].map(|()| crate::base::text::awkward(&mut random));
            let mut text = format!("{a}<private>{b}hush</private>{b} {key} {c}");
            clean(&mut text, Unclosed::HidesTheRest, &mut Removed::new());
            assert!(!text.contains("hush") && !text.contains("Zq7"), "{text:?}");
            let once = text.clone();
            clean(&mut text, Unclosed::HidesTheRest, &mut Removed::new());
            assert_eq!(text, once);
        }
    }

    #[test]
    fn credential_files_are_told_from_their_templates() {
        assert!(
            [
                ".env",
                "app/.env.local",
                "certs/server.pem",
                "~/.aws/credentials"
            ]
            .into_iter()
            .all(is_secret_file)
        );
        assert!(
            ![
                ".env.example",
                "src/secrets.rs",
                "id_rsa.pub",
                "environment.md"
            ]
            .into_iter()
            .any(is_secret_file)
        );
    }
}
