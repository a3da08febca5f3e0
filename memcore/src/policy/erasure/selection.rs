//! Which records a query, a filter or a limit on history names for erasure.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::{Cascade, Selection};
use crate::base::text::{Term, Tokenizer};
use crate::base::{ErrorKind, Result, text, time};
use crate::model::{Filter, Id, Kind, Record, Retention, Row, Status};

/// The words of a query. Erasing is for good, so a record must have them all, and closeness in
/// meaning counts for nothing.
pub struct Words {
    words: Vec<Word>,
    tokenizer: Tokenizer,
}

struct Word {
    text: String,
    /// Empty for a word that is too common to be searched by, which is then looked for as it is.
    terms: Vec<Term>,
}

impl Words {
    pub fn new(query: &str) -> Self {
        let words = query
            .split_whitespace()
            .filter(|word| word.contains(char::is_alphanumeric));
        let words = words
            .map(|word| Word {
                text: word.into(),
                terms: text::terms(word),
            })
            .collect();
        Self {
            words,
            tokenizer: Tokenizer::default(),
        }
    }

    /// For each word, whether `text` has it.
    fn found_in(&mut self, text: &str) -> Vec<bool> {
        let mut terms = Vec::new();
        self.tokenizer.run(text, &mut terms);
        let is_there = |word: &Word| match &word.terms[..] {
            [] => text::has_phrase(text, &word.text),
            wanted => {
                wanted.iter().all(|term| terms.contains(term)) || has_verbatim(text, &word.text)
            }
        };
        self.words.iter().map(is_there).collect()
    }

    /// Whether `text` has every word.
    pub fn are_all_in(&mut self, text: &str) -> bool {
        !self.found_in(text).contains(&false)
    }
}

/// Whether `text` has `word` where the tokenizer does not set it apart: where letters meet digits,
/// as in `db01`.
fn has_verbatim(text: &str, word: &str) -> bool {
    let text = text.to_lowercase();
    let word = word.to_lowercase();
    let runs_on = |a: Option<char>, b: Option<char>| {
        a.zip(b).is_some_and(|(a, b)| {
            a.is_alphabetic() && b.is_alphabetic() || a.is_numeric() && b.is_numeric()
        })
    };
    let stands_apart = |at: usize| {
        !runs_on(text[..at].chars().next_back(), word.chars().next())
            && !runs_on(
                word.chars().next_back(),
                text[at + word.len()..].chars().next(),
            )
    };
    // A few characters could be in any hash.
    word.len() >= 5 && text.match_indices(&word).any(|(at, _)| stands_apart(at))
}

/// The records among `rows` that pass `filter` and have the words of `query`.
pub fn select(
    rows: &[Arc<Row>],
    mut filter: Filter,
    query: Option<&str>,
    now: Timestamp,
) -> Result<Selection> {
    let words = query.map(Words::new);
    if words
        .as_ref()
        .map_or(filter == Filter::default(), |words| words.words.is_empty())
    {
        let error = ErrorKind::Invalid.error("say what to forget");
        return Err(error.hint("give ids, --query, --session or --older-than"));
    }
    let is_dated = filter.since.is_some() || filter.until.is_some();
    let names_content = !filter.tags.is_empty()
        || !filter.metadata.is_empty()
        || filter.file.is_some()
        || filter.key.is_some();
    if words.is_none()
        && is_dated
        && filter.kinds.is_empty()
        && filter.statuses.is_empty()
        && !names_content
    {
        filter.kinds = vec![Kind::Turn, Kind::Episode, Kind::Summary];
    }
    if filter.statuses.is_empty() {
        filter.statuses = Status::ALL.into();
    }
    let passing = rows.iter().filter(|row| filter.matches(&row.record, now));
    if let Some(words) = words {
        return Ok(by_words(passing, words));
    }
    let clears_history = !filter.kinds.is_empty() || is_dated;
    let is_spared = |record: &Record| {
        if record.kind.is_history() {
            clears_history && record.pinned
        } else {
            (filter.session.is_some() || is_dated)
                && filter.kinds.is_empty()
                && record.stands_alone()
        }
    };
    let ids = passing
        .filter(|row| !is_spared(&row.record))
        .map(|row| row.record.id)
        .collect();
    Ok(Selection::new(
        ids,
        if clears_history {
            Cascade::Nothing
        } else {
            Cascade::Derived
        },
    ))
}

/// A record that shows the words is erased. One that only keeps them out of sight loses that part.
fn by_words<'a>(rows: impl Iterator<Item = &'a Arc<Row>>, mut words: Words) -> Selection {
    let mut selection = Selection::new(Vec::new(), Cascade::NotUsersWords);
    for row in rows {
        let shown = words.found_in(&shown_text(&row.record));
        if !shown.contains(&false) {
            selection.ids.push(row.record.id);
        } else {
            selection.trimmed.extend(trimmed(row, &shown, &mut words));
        }
    }
    selection
}

/// `row` without the earlier wordings and tool calls that have the words which it does not show.
fn trimmed(row: &Row, shown: &[bool], words: &mut Words) -> Option<Row> {
    let earlier = row
        .record
        .history
        .iter()
        .map(|revision| revision.text.as_str());
    let tool_calls = row
        .trace
        .iter()
        .flat_map(|trace| trace.texts())
        .collect::<Vec<_>>()
        .join("\n");
    if row.record.history.is_empty() && tool_calls.is_empty() {
        return None;
    }
    let unseen = words.found_in(
        &earlier
            .chain([tool_calls.as_str()])
            .collect::<Vec<_>>()
            .join("\n"),
    );
    if !shown
        .iter()
        .zip(unseen)
        .all(|(&shown, unseen)| shown || unseen)
    {
        return None;
    }
    let mut adds_a_word = |text: &str| {
        words
            .found_in(text)
            .iter()
            .zip(shown)
            .any(|(&found, &shown)| found && !shown)
    };
    let mut row = row.clone();
    row.record
        .history
        .retain(|revision| !adds_a_word(&revision.text));
    if let Some(trace) = row.trace.as_mut().filter(|_| adds_a_word(&tool_calls)) {
        trace.seal();
    }
    Some(row)
}

/// Every text of a record as it is now. What capture puts in its key and metadata is not the
/// user's.
fn shown_text(record: &Record) -> String {
    let mut texts: Vec<&str> = vec![&record.text];
    let labels = record
        .title
        .iter()
        .chain(&record.speaker)
        .chain(&record.tags)
        .chain(&record.files);
    texts.extend(labels.map(String::as_str));
    let is_captured = record.metadata.contains_key("host") || record.kind.is_history();
    texts.extend(
        record
            .key
            .as_deref()
            .filter(|key| !is_captured && !key.starts_with("markdown:")),
    );
    let mut text = texts.join("\n");
    for (_, value) in record.metadata.iter().filter(|(name, _)| *name != "host") {
        append_values(value, &mut text);
    }
    text
}

fn append_values(value: &Value, text: &mut String) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| append_values(item, text)),
        Value::Object(fields) => fields.values().for_each(|field| append_values(field, text)),
        Value::String(string) => text.extend(["\n", string]),
        Value::Number(number) => text.extend(["\n", &number.to_string()]),
        Value::Bool(_) | Value::Null => {}
    }
}

/// The turns, episodes and summaries that are past `limits`. `rows` are newest first.
pub fn expired(rows: &[Arc<Row>], limits: &Retention, now: Timestamp) -> Selection {
    /// About what a record takes beside its text and vectors.
    const OVERHEAD: usize = 300;
    let oldest = now
        .checked_sub(time::days(limits.days.into()))
        .ok()
        .filter(|_| limits.days > 0);
    let room = if limits.megabytes > 0 {
        u64::from(limits.megabytes) << 20
    } else {
        u64::MAX
    };
    let mut used = 0;
    let mut ids: Vec<Id> = Vec::new();
    for row in rows {
        let record = &row.record;
        used += (record.text.len() + row.vectors.values().len() + OVERHEAD) as u64;
        let may_go = record.kind.is_history() && !record.pinned && record.team_id.is_none();
        if may_go && (used > room || Some(record.created_at) < oldest) {
            ids.push(record.id);
        }
    }
    Selection::new(ids, Cascade::Nothing)
}
