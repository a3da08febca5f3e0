//! Finding secrets in text, and replacing them.
//!
//! A secret shows itself in one of three ways:
//!
//! - by its own form: [`vendors`], [`private_keys`], [`unlabelled`];
//! - by its place in a known syntax: [`connections`], [`commands`], [`calls`], [`headers`];
//! - by a [label](labels) such as "password": [`assignments`], [`prose`], [`blocks`], [`tables`].
//!
//! The weaker that evidence is, the more the value itself must [look](judge) like a secret.
//!
//! Nothing here is a regular expression, because every hook is a fresh process and would have to
//! compile it again. Each finder reads a bounded stretch around the place that woke it, which keeps
//! the time linear in the text.

mod assignments;
mod blocks;
mod calls;
mod commands;
mod connections;
mod harmless;
mod headers;
mod judge;
mod labels;
mod private_keys;
mod prose;
mod randomness;
mod scan;
mod sentence;
mod tables;
#[cfg(test)]
mod tests;
mod unlabelled;
mod value;
mod vendors;

use std::ops::Range;

use super::Removed;
use crate::base::text::replace_spans;

/// What stands in the place of a secret.
pub const REDACTED: &str = "[redacted]";

/// A text with secrets settles in two passes, or in five if one sentence has many.
const MOST_PASSES: usize = 8;

/// Replaces each secret in `text` with `[redacted]`. Doing so twice changes nothing more.
pub fn redact(text: &mut String, removed: &mut Removed) {
    // Replacing one secret can bring another within reach of its label.
    for _ in 0..MOST_PASSES {
        let spans = find_secrets(text).into_spans(removed);
        if spans.is_empty() {
            return;
        }
        *text = replace_spans(text, spans, REDACTED);
    }
    // More passes would take quadratic time, and stopping here would let secrets through.
    *text = REDACTED.into();
}

fn find_secrets(text: &str) -> Findings<'_> {
    let mut findings = Findings {
        text,
        secrets: Vec::new(),
    };
    private_keys::find(text, &mut findings);
    connections::find(text, &mut findings);
    for name in scan::names(text) {
        commands::find(name, &mut findings);
        calls::find(name, &mut findings);
        calls::find_after_user(name, &mut findings);
        headers::find(name, &mut findings);
        blocks::find_in_kubernetes_secret(name, &mut findings);
        unlabelled::find(name, &mut findings);
        vendors::find(name, &mut findings);
        if let Some(label) = labels::recognize(name) {
            assignments::find(label, &mut findings);
            prose::find(label, &mut findings);
            blocks::find(label, &mut findings);
            tables::find(label, &mut findings);
        }
    }
    findings
}

/// The secrets found in one text so far.
struct Findings<'a> {
    text: &'a str,
    secrets: Vec<(Range<usize>, &'static str)>,
}

impl<'a> Findings<'a> {
    /// Notes a secret of this kind. `secret` must be a slice of the text.
    fn add(&mut self, kind: &'static str, secret: &'a str) {
        if secret.is_empty() || secret == REDACTED {
            return;
        }
        let start = scan::offset(self.text, secret);
        self.secrets.push((start..start + secret.len(), kind));
    }

    /// The spans to replace, in order and apart. Of those that overlap, the first names the kind.
    fn into_spans(mut self, removed: &mut Removed) -> Vec<Range<usize>> {
        self.secrets
            .sort_by_key(|(span, kind)| (span.start, vagueness(kind)));
        let mut spans: Vec<Range<usize>> = Vec::new();
        for (mut span, kind) in self.secrets {
            if spans.last().is_some_and(|last| span.end <= last.end) {
                continue;
            }
            span.end += value::unread_length(&self.text[span.clone()], &self.text[span.end..]);
            match spans.last_mut() {
                Some(last) if span.start <= last.end => last.end = span.end,
                _ => {
                    removed.insert(kind);
                    spans.push(span);
                }
            }
        }
        spans
    }
}

/// When several finders take the same secret, "GitHub token" tells the user more than "assigned
/// secret" does.
fn vagueness(kind: &str) -> u8 {
    match kind {
        unlabelled::KIND => 3,
        prose::KIND => 2,
        assignments::KIND => 1,
        _ => 0,
    }
}
