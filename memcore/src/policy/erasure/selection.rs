//! Which records a query or a filter names for erasure.

use std::iter::zip;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::Value;

use super::{Cascade, Selection, Words};
use crate::base::{ErrorKind, Result};
use crate::model::{
    BRANCH_FIELD, Filter, HOST_FIELD, Kind, MARKDOWN_KEY, Record, Row, SUBFOLDER_FIELD, Status,
};

/// The fields of a captured record that say where it was made, and not what it is about.
const LOCATION_FIELDS: [&str; 2] = [BRANCH_FIELD, SUBFOLDER_FIELD];

/// The records among `rows` that pass `filter` and have the words of `query`.
pub fn select(
    rows: &[Arc<Row>],
    mut filter: Filter,
    query: Option<&str>,
    now: Timestamp,
) -> Result<Selection> {
    let words = query.map(Words::new);
    let names_nothing = match &words {
        Some(words) => words.is_empty(),
        None => filter == Filter::default(),
    };
    if names_nothing {
        let error = ErrorKind::Invalid.error("say what to forget");
        return Err(error.hint("give ids, --query, --session or --older-than"));
    }
    if words.is_none() && means_history_only(&filter) {
        filter.kinds = vec![Kind::Turn, Kind::Episode, Kind::Summary];
    }
    if filter.statuses.is_empty() {
        filter.statuses = Status::ALL.into();
    }
    let matching = rows.iter().filter(|row| filter.matches(&row.record, now));
    Ok(match words {
        Some(words) => select_by_words(matching, words),
        None => select_by_filter(matching, &filter),
    })
}

fn has_dates(filter: &Filter) -> bool {
    filter.since.is_some() || filter.until.is_some()
}

/// Whether `filter` gives a span of time, and nothing that points at rules, notes or todos.
fn means_history_only(filter: &Filter) -> bool {
    let names_content = !filter.tags.is_empty()
        || !filter.metadata.is_empty()
        || filter.file.is_some()
        || filter.key.is_some();
    has_dates(filter) && filter.kinds.is_empty() && filter.statuses.is_empty() && !names_content
}

/// Selects `rows`, which match `filter`, except those that so broad a filter is not meant to reach.
fn select_by_filter<'a>(rows: impl Iterator<Item = &'a Arc<Row>>, filter: &Filter) -> Selection {
    let clears_history = !filter.kinds.is_empty() || has_dates(filter);
    let is_by_session_or_date =
        (filter.session.is_some() || has_dates(filter)) && filter.kinds.is_empty();
    let is_spared = |record: &Record| {
        if record.kind.is_history() {
            clears_history && record.pinned
        } else {
            is_by_session_or_date && record.stands_alone()
        }
    };
    let ids = rows
        .filter(|row| !is_spared(&row.record))
        .map(|row| row.record.id)
        .collect();
    let cascade = if clears_history {
        Cascade::Nothing
    } else {
        Cascade::Derived
    };
    Selection::new(ids, cascade)
}

/// A record that shows all the words is erased. One that has some of them only in its earlier
/// wordings, its tool calls or the name of its branch or folder loses those.
fn select_by_words<'a>(rows: impl Iterator<Item = &'a Arc<Row>>, mut words: Words) -> Selection {
    let mut selection = Selection::new(Vec::new(), Cascade::NotUsersWords);
    for row in rows {
        let visible = words.found_in(&visible_text(row));
        if !visible.contains(&false) {
            selection.ids.push(row.record.id);
        } else if let Some(trimmed) = trimmed(row, &visible, &mut words) {
            selection.trimmed.push(trimmed);
        }
    }
    selection
}

/// `row` without the hidden texts that have the words which it does not show.
/// `visible` says for each word whether the row shows it. `None` if the row lacks a word entirely.
fn trimmed(row: &Row, visible: &[bool], words: &mut Words) -> Option<Row> {
    let tool_calls = row.trace.iter().flat_map(|trace| trace.texts()).join("\n");
    let location = location_of(&row.record).join("\n");
    if row.record.history.is_empty() && tool_calls.is_empty() && location.is_empty() {
        return None;
    }
    let earlier = row.record.history.iter().map(|revision| &revision.text);
    let hidden = words.found_in(&earlier.chain([&tool_calls, &location]).join("\n"));
    let has_every_word =
        zip(visible, hidden).all(|(&is_visible, is_hidden)| is_visible || is_hidden);
    if !has_every_word {
        return None;
    }

    let mut adds_a_word = |text: &str| {
        zip(words.found_in(text), visible).any(|(is_found, &is_visible)| is_found && !is_visible)
    };
    let mut row = row.clone();
    row.record
        .history
        .retain(|revision| !adds_a_word(&revision.text));
    if adds_a_word(&location) {
        let metadata = &mut row.record.metadata;
        metadata.retain(|name, _| !LOCATION_FIELDS.contains(&name.as_str()));
    }
    if let Some(trace) = &mut row.trace
        && adds_a_word(&tool_calls)
    {
        trace.seal();
    }
    Some(row)
}

fn is_captured(record: &Record) -> bool {
    record.metadata.contains_key(HOST_FIELD) || record.kind.is_history()
}

/// Whether capture gave `record` this field, or the prompt that it was drawn from.
fn is_location_field(record: &Record, name: &str) -> bool {
    LOCATION_FIELDS.contains(&name) && (is_captured(record) || !record.derived_from.is_empty())
}

fn location_of(record: &Record) -> impl Iterator<Item = &str> {
    let fields = record.metadata.iter();
    fields
        .filter(|(name, _)| is_location_field(record, name))
        .filter_map(|(_, value)| value.as_str())
}

/// Every current text of a record. The keys, tags and metadata that capture and the Markdown import
/// make up are left out, since they are not the user's words.
fn visible_text(row: &Row) -> String {
    let record = &row.record;
    let tags = record.tags.iter().filter(|_| !row.is_reason());
    let mut texts: Vec<&str> = vec![&record.text];
    let labels = record
        .title
        .iter()
        .chain(&record.speaker)
        .chain(tags)
        .chain(&record.files);
    texts.extend(labels.map(String::as_str));
    if let Some(key) = &record.key
        && !is_captured(record)
        && !key.starts_with(MARKDOWN_KEY)
    {
        texts.push(key);
    }
    let mut text = texts.join("\n");
    for (name, value) in &record.metadata {
        if name != HOST_FIELD && !is_location_field(record, name) {
            append_values(value, &mut text);
        }
    }
    text
}

/// Appends each string and number in `value` to `text`, on a line of its own.
fn append_values(value: &Value, text: &mut String) {
    match value {
        Value::Array(items) => {
            for item in items {
                append_values(item, text);
            }
        }
        Value::Object(fields) => {
            for field in fields.values() {
                append_values(field, text);
            }
        }
        Value::String(string) => text.extend(["\n", string]),
        Value::Number(number) => text.extend(["\n", &number.to_string()]),
        Value::Bool(_) | Value::Null => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::revision::reword;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    /// A turn with the id 1, and a note with the id 2 that was reworded.
    fn select_from_sample(filter: Filter, query: Option<&str>) -> Result<Selection> {
        let turn = Record {
            id: 1,
            kind: Kind::Turn,
            text: "Deploy to Oslo".into(),
            ..Record::default()
        };
        let mut note = Record {
            id: 2,
            kind: Kind::Note,
            text: "The server is in Oslo".into(),
            ..Record::default()
        };
        reword(&mut note, "The server is in Bergen".into(), NOW);
        let rows = [turn, note].map(|record| {
            Arc::new(Row {
                record,
                ..Row::default()
            })
        });
        select(&rows, filter, query, NOW)
    }

    #[test]
    fn an_empty_request_is_refused() {
        assert!(select_from_sample(Filter::default(), None).is_err());
        assert!(select_from_sample(Filter::default(), Some("?")).is_err());
    }

    #[test]
    fn a_date_alone_clears_only_history() {
        let filter = Filter {
            until: Some(Timestamp::MAX),
            ..Filter::default()
        };
        let selection = select_from_sample(filter, None).unwrap();
        assert_eq!(selection.ids, [1]);
        assert_eq!(selection.cascade, Cascade::Nothing);
    }

    #[test]
    fn a_word_in_an_earlier_wording_costs_only_that_wording() {
        let selection = select_from_sample(Filter::default(), Some("oslo")).unwrap();
        assert_eq!(selection.ids, [1]);
        assert!(selection.trimmed[0].record.history.is_empty());
    }
}
