//! What the model says it found, and storing the part of that which its sources back.

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;

use super::batch::Batch;
use super::schema::{CONCEPTS, TYPES};
use crate::base::text;
use crate::db::Transaction;
use crate::model::{DISTILLED, Id, Kind, ProjectId, Record, Row, Source};
use crate::ops::write;
use crate::policy::capture::rules;
use crate::policy::grounding::Shown;
use crate::policy::{check, quote, supersession};

/// How many items are taken from any list in an answer: observations, rules, facts or files.
const MAX_ITEMS: usize = 12;
const MAX_TITLE_BYTES: usize = 160;
const MAX_FACT_BYTES: usize = 500;
const MAX_SUMMARY_BYTES: usize = 1500;

/// The model's answer for a batch.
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

impl Findings {
    /// Stores what is backed by the batch's records, and drops the rest.
    pub fn store(self, tx: &mut Transaction, batch: &Batch) {
        let shown = Shown::new(&batch.contents());
        for mut observation in self.observations.into_iter().take(MAX_ITEMS) {
            observation.facts.retain(|fact| shown.backs(fact));
            if shown.backs(&observation.title) && !observation.facts.is_empty() {
                observation.store(tx, batch);
            }
        }
        for rule in self.rules.iter().take(MAX_ITEMS) {
            rule.store(tx, batch);
        }
        if let Some(summary) = self.summary.filter(|summary| shown.backs(summary)) {
            let record = Record {
                kind: Kind::Summary,
                source: Source::Assistant,
                text: text::one_line(&summary, MAX_SUMMARY_BYTES),
                ..Record::default()
            };
            let sources: Vec<_> = batch.rows.iter().collect();
            add(tx, record, &sources);
        }
    }
}

impl Observation {
    fn store(&self, tx: &mut Transaction, batch: &Batch) {
        let sources = cited_rows(batch, &self.sources);
        if let Some(new) = add(tx, self.to_record(batch), &sources) {
            retire_replaced(tx, batch, &new.record, &self.replaces);
        }
    }

    /// A note or a decision, without the tags that are unknown and the files that the batch does
    /// not name.
    fn to_record(&self, batch: &Batch) -> Record {
        let title = text::one_line(&self.title, MAX_TITLE_BYTES);
        let facts = self
            .facts
            .iter()
            .take(MAX_ITEMS)
            .map(|fact| format!("- {}", text::one_line(fact, MAX_FACT_BYTES)))
            .join("\n");
        let tags: Vec<String> = [&self.r#type]
            .into_iter()
            .chain(&self.concepts)
            .filter(|tag| TYPES.contains(&tag.as_str()) || CONCEPTS.contains(&tag.as_str()))
            .unique()
            .cloned()
            .collect();
        let files = self.files.iter().filter(|file| names_file(batch, file));
        let is_decision = tags.iter().any(|tag| tag == "decision");
        Record {
            kind: if is_decision {
                Kind::Decision
            } else {
                Kind::Note
            },
            source: Source::Assistant,
            text: facts,
            title: Some(title),
            files: files.take(MAX_ITEMS).cloned().collect(),
            tags,
            ..Record::default()
        }
    }
}

impl Rule {
    /// Stores the rule as the user's, if a prompt that it cites states what it quotes.
    fn store(&self, tx: &mut Transaction, batch: &Batch) {
        let first_match = cited_rows(batch, &self.sources)
            .into_iter()
            .filter(|row| is_typed_prompt(row))
            .find_map(|prompt| Some((prompt, quote::find(&prompt.record.text, &self.quote)?)));
        let Some((prompt, quoted)) = first_match else {
            return;
        };
        if quoted.is_question {
            return;
        }
        let needs_confirming = tx.needs_confirming(prompt.record.created_at)
            || rules::sounds_passing(&quoted.statement);
        let record = Record {
            kind: Kind::Rule,
            // The whole statement is kept, since a part could have lost its "not".
            text: quoted.statement,
            candidate: needs_confirming,
            ..Record::default()
        };
        if let Some(new) = add(tx, record, &[prompt]) {
            retire_replaced(tx, batch, &new.record, &self.replaces);
        }
    }
}

/// The batch's rows that have these ids.
fn cited_rows<'a>(batch: &'a Batch, ids: &[Id]) -> Vec<&'a Arc<Row>> {
    let rows = batch.rows.iter();
    rows.filter(|row| ids.contains(&row.record.id)).collect()
}

/// Whether one of the batch's records lists `file`, or has it in its text.
fn names_file(batch: &Batch, file: &String) -> bool {
    let mut records = batch.rows.iter().map(|row| &row.record);
    !file.is_empty()
        && records.any(|record| record.files.contains(file) || record.text.contains(file))
}

/// Whether `row` is a prompt that the user typed, and not one that a script sent.
fn is_typed_prompt(row: &Row) -> bool {
    let is_scripted = row.trace.as_ref().is_some_and(|trace| trace.scripted);
    let is_users_turn = row.record.kind == Kind::Turn && row.record.source == Source::User;
    is_users_turn && !is_scripted && !row.is_reason()
}

/// Adds `record` as drawn from `sources`, and returns the row that holds it. A record that has no
/// source, or that may not be stored, is dropped.
fn add(tx: &mut Transaction, mut record: Record, sources: &[&Arc<Row>]) -> Option<Arc<Row>> {
    let latest = sources.iter().max_by_key(|row| row.record.created_at)?;
    record.created_at = latest.record.created_at;
    record.updated_at = tx.now();
    record.session = latest.record.session.clone();
    record.derived_from = sources.iter().map(|row| row.record.id).collect();
    record.metadata.insert(DISTILLED.into(), true.into());

    let captured = find_captured_rule(tx, latest.project, &record);
    check::admit(&mut record, tx.scope()).ok()?;
    if captured.is_some() {
        return captured;
    }
    let row = Row {
        project: latest.project,
        record,
        ..Row::default()
    };
    if row.record.kind == Kind::Rule {
        Some(write::declare(tx, row).row)
    } else {
        Some(tx.add(row))
    }
}

/// If `record` is a rule that capture has already found in the same turn, the row that capture
/// made. That may since have been replaced.
fn find_captured_rule(tx: &Transaction, project: ProjectId, record: &Record) -> Option<Arc<Row>> {
    if record.kind != Kind::Rule {
        return None;
    }
    let statements = tx.stored_rows_of_kinds(project, &[Kind::Rule, Kind::Decision]);
    statements.into_iter().find(|stored| {
        let sources = &stored.record.derived_from;
        let shares_source = sources.iter().any(|id| record.derived_from.contains(id));
        shares_source && record.text.contains(&stored.record.text)
    })
}

/// Retires the known records that the model says `new` replaces, where it may replace them.
fn retire_replaced(tx: &mut Transaction, batch: &Batch, new: &Record, replaces: &[Id]) {
    for known in &batch.known {
        let id = known.record.id;
        if replaces.contains(&id)
            && id != new.id
            && let Some(old) = tx.get(id)
            && may_replace(new, &old.record, tx.now())
        {
            write::retire(tx, &old, new.id);
        }
    }
}

fn may_replace(new: &Record, old: &Record, now: Timestamp) -> bool {
    // Only the user's own words replace the user's.
    let is_protected = old.is_users() || old.pinned;
    if is_protected && new.source != Source::User {
        return false;
    }
    !new.candidate && old.is_current(now) && supersession::came_before(old, new, now)
}
