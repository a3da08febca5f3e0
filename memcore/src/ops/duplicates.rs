//! Recognising an imported record that the store had already, though not under its key.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use jiff::Timestamp;

use crate::base::text::{self, Term};
use crate::db::Transaction;
use crate::model::{Kind, MARKDOWN_KEY, ProjectId, Record, Row, Status};
use crate::policy::capture::replacement::gist;

/// Rows by a hash of each wording that they have or have had.
type Index = HashMap<Term, Vec<Arc<Row>>>;

/// Indexes of the rows from before an import, each built when it is first needed.
#[derive(Default)]
pub struct Duplicates {
    /// For the rows of a project that were created at one time, an index by exact text.
    by_text: HashMap<(ProjectId, Timestamp), Index>,
    /// For the rows of a project that are of like kinds, an index by gist.
    by_gist: HashMap<(ProjectId, &'static [Kind]), Index>,
}

impl Duplicates {
    /// The stored row that `record` is a copy of. `is_dated` says whether its time was given.
    pub fn find(
        &mut self,
        tx: &Transaction,
        project: ProjectId,
        record: &Record,
        is_dated: bool,
    ) -> Option<Arc<Row>> {
        if record.key.is_some() && !is_from_markdown(record) {
            return None;
        }
        if is_dated && let Some(original) = self.find_original(tx, project, record) {
            return Some(original);
        }
        let is_open_todo = record.kind == Kind::Todo && record.status == Status::Active;
        if record.kind.is_standing() || is_open_todo || is_from_markdown(record) {
            return self.find_same_statement(tx, project, record);
        }
        None
    }

    /// The row that `record` was exported from: one of the same time and origin that has, or once
    /// had, its text.
    fn find_original(
        &mut self,
        tx: &Transaction,
        project: ProjectId,
        record: &Record,
    ) -> Option<Arc<Row>> {
        let index = match self.by_text.entry((project, record.created_at)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let rows = tx.stored_rows_created_at(project, record.created_at);
                if rows.is_empty() {
                    return None;
                }
                entry.insert(build_index(&rows, text::term))
            }
        };
        let candidates = index.get(&text::term(&record.text))?;
        candidates
            .iter()
            .find(|row| is_original_of(&row.record, record))
            .cloned()
    }

    /// The row that says what `record` does, and makes it redundant.
    fn find_same_statement(
        &mut self,
        tx: &Transaction,
        project: ProjectId,
        record: &Record,
    ) -> Option<Arc<Row>> {
        let kinds = like_kinds(record.kind);
        let index = self
            .by_gist
            .entry((project, kinds))
            .or_insert_with(|| build_index(&tx.stored_rows_of_kinds(project, kinds), gist_hash));
        if index.is_empty() {
            return None;
        }
        let candidates = index.get(&gist_hash(&record.text))?;
        candidates
            .iter()
            .find(|row| covers(&row.record, record))
            .cloned()
    }
}

fn build_index(rows: &[Arc<Row>], hash: impl Fn(&str) -> Term) -> Index {
    let mut index = Index::new();
    for row in rows {
        for wording in row.record.wordings() {
            index.entry(hash(wording)).or_default().push(row.clone());
        }
    }
    index
}

fn gist_hash(text: &str) -> Term {
    text::term(&gist(text))
}

fn is_from_markdown(record: &Record) -> bool {
    record
        .key
        .as_ref()
        .is_some_and(|key| key.starts_with(MARKDOWN_KEY))
}

/// The kinds that count as one when a statement is repeated. A published file lists decisions as
/// rules.
fn like_kinds(kind: Kind) -> &'static [Kind] {
    match kind {
        Kind::Rule | Kind::Decision => &[Kind::Rule, Kind::Decision],
        Kind::Todo => &[Kind::Todo],
        _ => &[Kind::Note],
    }
}

/// Whether `imported` is an export of `stored`, given that they share a time and a wording.
fn is_original_of(stored: &Record, imported: &Record) -> bool {
    let has_same_origin = stored.speaker == imported.speaker && stored.session == imported.session;
    let has_same_fields = stored.kind == imported.kind && stored.metadata == imported.metadata;
    let is_changed_since = stored.updated_at > imported.updated_at;
    has_same_origin && (has_same_fields || is_changed_since)
}

/// Whether `stored` makes `imported` redundant, given that one of its wordings has the same gist.
fn covers(stored: &Record, imported: &Record) -> bool {
    let still_says_it =
        stored.status == imported.status && gist_hash(&stored.text) == gist_hash(&imported.text);
    // A Markdown file can be older than the store, so what it says may have been replaced or
    // reworded since.
    if !still_says_it && !is_from_markdown(imported) {
        return false;
    }
    let has_full_authority = stored.is_users() && !stored.candidate;
    let has_same_authority =
        stored.source == imported.source && stored.candidate == imported.candidate;
    let has_other_heading =
        stored.title.is_some() && imported.title.is_some() && stored.title != imported.title;
    (has_full_authority || has_same_authority) && !has_other_heading
}
