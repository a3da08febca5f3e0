//! Secrets in the lines or the list under a label.

use super::Findings;
use super::assignments::KIND;
use super::judge::{self, Look};
use super::labels::{Category, Label, PROPERTIES};
use super::scan::{self, Name, Words, is_name_character, leading, skip_blanks};
use super::value::Value;
use crate::base::text::{head, tail};

const MOST_ENTRIES: usize = 24;

/// Finds the secrets in `api_keys = ["…", "…"]`, and in the YAML under `passwords:` or `password:
/// |`.
pub fn find<'a>(label: Label<'a>, findings: &mut Findings<'a>) {
    if label.category <= Category::Key {
        return;
    }
    let Some(rest) =
        skip_blanks(label.name.after.trim_start_matches(['"', '\''])).strip_prefix([':', '='])
    else {
        return;
    };
    let rest = skip_blanks(rest);
    if let Some(list) = rest.strip_prefix(['[', '(']) {
        find_in_list(list, findings);
    } else if matches!(
        scan::first_line(rest).trim_end(),
        "" | "|" | "|-" | ">" | ">-"
    ) {
        find_in_entries(label.name, Look::Strong, findings);
    }
}

/// Finds every value under the `data:` of a Kubernetes Secret, whatever its key.
pub fn find_in_kubernetes_secret<'a>(name: Name<'a>, findings: &mut Findings<'a>) {
    if !matches!(name.text, "data" | "stringData") || !name.after.starts_with(':') {
        return;
    }
    let earlier_kind = tail(name.before, 512)
        .rsplit("---")
        .next()
        .and_then(|document| document.rsplit_once("kind: "));
    let kind = earlier_kind.or_else(|| head(name.after, 512).split_once("kind: "));
    if kind.is_some_and(|(_, kind)| kind.starts_with("Secret")) {
        find_in_entries(name, Look::Weak, findings);
    }
}

fn find_in_list<'a>(mut rest: &'a str, findings: &mut Findings<'a>) {
    for _ in 0..MOST_ENTRIES {
        let Some(value) = Value::quoted(rest.trim_start()) else {
            return;
        };
        if judge::look(value) >= Look::Strong {
            findings.add(KIND, value.text);
        }
        let Some(next) = value.after.strip_prefix(',') else {
            return;
        };
        rest = next;
    }
}

fn find_in_entries<'a>(heading: Name<'a>, least: Look, findings: &mut Findings<'a>) {
    let depth = indentation(scan::last_line(heading.before));
    let lines = std::iter::successors(scan::next_lines(heading.after), |rest| {
        scan::next_lines(rest)
    });
    for line in lines.take(MOST_ENTRIES) {
        let entry = skip_blanks(line);
        let item = entry.strip_prefix("- ");
        if indentation(line) <= depth && item.is_none() {
            return;
        }
        let Some(value) = value_of_entry(item.unwrap_or(entry)) else {
            continue;
        };
        if judge::look(value) >= least && scan::first_line(value.after).trim().is_empty() {
            findings.add(KIND, value.text);
        }
    }
}

/// The value of `key: value` or of a line without a key, unless the key says that it is no secret.
fn value_of_entry(entry: &str) -> Option<Value<'_>> {
    const PUBLIC_FIELDS: Words = Words("user username host public tenant region image uid commit");
    let key = leading(head(entry, 64), is_name_character);
    let Some(rest) = entry[key.len()..].strip_prefix(": ") else {
        return Some(Value::read(entry));
    };
    let is_public = PUBLIC_FIELDS.any_in(key) || PROPERTIES.any_in(key);
    (!is_public).then(|| Value::read(skip_blanks(rest)))
}

fn indentation(line: &str) -> usize {
    line.len() - skip_blanks(line).len()
}
