//! What the model says it found, and how much of that is believed.

use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::batch::Batch;
use crate::base::text;
use crate::db::Transaction;
use crate::model::{DISTILLED, Id, Kind, Record, Row, Source};
use crate::ops::write;
use crate::policy::check::admit;
use crate::policy::{quote, supersession};

const TYPES: [&str; 6] = [
    "bugfix",
    "feature",
    "refactor",
    "change",
    "discovery",
    "decision",
];
const CONCEPTS: [&str; 6] = [
    "how-it-works",
    "why-it-exists",
    "problem-solution",
    "gotcha",
    "pattern",
    "trade-off",
];
/// Entries of one kind, and facts of one entry, that are taken from an answer.
const MOST: usize = 12;

#[derive(Deserialize)]
pub struct Findings {
    observations: Vec<Observation>,
    #[serde(default)]
    rules: Vec<Rule>,
    #[serde(default)]
    summary: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Observation {
    title: String,
    r#type: String,
    facts: Vec<String>,
    concepts: Vec<String>,
    files: Vec<String>,
    sources: Vec<Id>,
    replaces: Vec<Id>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rule {
    quote: String,
    sources: Vec<Id>,
    replaces: Vec<Id>,
}

/// An object in the strict form that providers ask for: every field required, and no others.
pub fn object(fields: Value) -> Value {
    let required: Vec<_> = fields
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys())
        .collect();
    json!({"type": "object", "properties": fields, "required": required, "additionalProperties": false})
}

pub fn list(of: Value) -> Value {
    json!({"type": "array", "items": of})
}

pub fn schema() -> Value {
    let (string, ids) = (json!({"type": "string"}), list(json!({"type": "integer"})));
    let one_of = |words: [&str; 6]| json!({"type": "string", "enum": words});
    let observation = json!({
        "title": string, "type": one_of(TYPES), "facts": list(string.clone()), "concepts": list(one_of(CONCEPTS)),
        "files": list(string.clone()), "sources": ids, "replaces": ids,
    });
    let rule = json!({"quote": string, "sources": ids, "replaces": ids});
    object(
        json!({"observations": list(object(observation)), "rules": list(object(rule)), "summary": string}),
    )
}

impl Findings {
    /// Stores what is backed by the batch's records, and drops the rest.
    pub fn store(self, write: &mut Transaction, batch: &Batch) {
        let cited = |ids: &[Id]| {
            batch
                .rows
                .iter()
                .filter(|row| ids.contains(&row.record.id))
                .collect::<Vec<_>>()
        };
        for Observation {
            title,
            r#type,
            facts,
            concepts,
            files,
            sources,
            replaces,
        } in self.observations.into_iter().take(MOST)
        {
            let facts = facts
                .iter()
                .take(MOST)
                .map(|fact| format!("- {}", text::line(fact, 500)))
                .join("\n");
            let title = text::line(&title, 160);
            let tags = [r#type]
                .into_iter()
                .chain(concepts)
                .filter(|tag| TYPES.contains(&tag.as_str()) || CONCEPTS.contains(&tag.as_str()));
            let tags: Vec<_> = tags.unique().collect();
            let seen = |file: &String| {
                !file.is_empty()
                    && batch.rows.iter().any(|row| {
                        row.record.files.contains(file) || row.record.text.contains(file)
                    })
            };
            let record = Record {
                kind: if tags.iter().any(|tag| tag == "decision") {
                    Kind::Decision
                } else {
                    Kind::Note
                },
                source: Source::Assistant,
                text: if facts.is_empty() {
                    title.clone()
                } else {
                    facts
                },
                title: Some(title),
                files: files.into_iter().filter(seen).take(MOST).collect(),
                tags,
                ..Record::default()
            };
            add(write, batch, record, &cited(&sources), &replaces);
        }
        for Rule {
            quote,
            sources,
            replaces,
        } in self.rules.into_iter().take(MOST)
        {
            let is_typed = |row: &&Arc<Row>| {
                let is_scripted = row.trace.as_ref().is_some_and(|trace| trace.scripted);
                row.record.kind == Kind::Turn && row.record.source == Source::User && !is_scripted
            };
            let mut prompts = cited(&sources).into_iter().filter(is_typed);
            let found = prompts.find_map(|row| Some((row, quote::find(&row.record.text, &quote)?)));
            // The whole statement is kept, since a part could have lost its "not".
            if let Some((prompt, quoted)) = found.filter(|(_, quoted)| !quoted.is_question) {
                let candidate = write.needs_confirming(prompt.record.created_at);
                let rule = Record {
                    kind: Kind::Rule,
                    text: quoted.statement,
                    candidate,
                    ..Record::default()
                };
                add(write, batch, rule, &[prompt], &replaces);
            }
        }
        if let Some(summary) = self.summary {
            let record = Record {
                kind: Kind::Summary,
                source: Source::Assistant,
                text: text::line(&summary, 1500),
                ..Record::default()
            };
            add(
                write,
                batch,
                record,
                &batch.rows.iter().collect::<Vec<_>>(),
                &[],
            );
        }
    }
}

fn add(
    write: &mut Transaction,
    batch: &Batch,
    mut record: Record,
    sources: &[&Arc<Row>],
    replaces: &[Id],
) {
    let Some(latest) = sources.iter().max_by_key(|row| row.record.created_at) else {
        return;
    };
    (record.created_at, record.updated_at) = (latest.record.created_at, write.now());
    record.session.clone_from(&latest.record.session);
    record.derived_from = sources.iter().map(|row| row.record.id).collect();
    record.metadata.insert(DISTILLED.into(), true.into());
    // Capture may have found the same rule in the same turn, and it may since have been replaced.
    let found = |own: &Arc<Row>| {
        own.record
            .derived_from
            .iter()
            .any(|id| record.derived_from.contains(id))
            && record.text.contains(&own.record.text)
    };
    let repeated = (record.kind == Kind::Rule)
        .then(|| {
            write
                .of_kinds(latest.project, &[Kind::Rule, Kind::Decision])
                .into_iter()
                .find(found)
        })
        .flatten();
    if admit(&mut record, write.scope()).is_err() {
        return;
    }
    let row = Row {
        project: latest.project,
        record,
        ..Row::default()
    };
    let new = repeated.unwrap_or_else(|| {
        if row.record.kind == Kind::Rule {
            write::declare(write, row).row
        } else {
            write.add(row)
        }
    });
    for old in batch
        .known
        .iter()
        .map(|old| old.record.id)
        .filter(|id| replaces.contains(id) && *id != new.record.id)
    {
        // Only the user's own words replace the user's.
        let may = |old: &Arc<Row>| {
            let is_users = old.record.is_users() || old.record.pinned;
            old.record.is_current(write.now())
                && supersession::came_before(&old.record, &new.record, write.now())
                && !new.record.candidate
                && (!is_users || new.record.source == Source::User)
        };
        if let Some(old) = write.get(old).filter(may) {
            write::retire(write, &old, new.record.id);
        }
    }
}
