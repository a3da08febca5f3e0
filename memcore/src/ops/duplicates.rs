//! Recognising an imported record that the store had already, though not under its key.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use crate::base::text;
use crate::db::Transaction;
use crate::model::{Kind, MARKDOWN_KEY, ProjectId, Record, Row, Status};
use crate::policy::capture::replacement::gist;

type Index = HashMap<text::Term, Vec<Arc<Row>>>;

/// Indexes of the rows from before an import, each built when it is first needed.
#[derive(Default)]
pub struct Duplicates {
    by_wording: HashMap<(ProjectId, Timestamp), Index>,
    by_gist: HashMap<(ProjectId, &'static [Kind]), Index>,
}

fn index(rows: Vec<Arc<Row>>, hash: impl Fn(&str) -> text::Term) -> Index {
    let entries = rows.iter().flat_map(|row| {
        row.record
            .wordings()
            .map(|wording| (hash(wording), row.clone()))
    });
    entries.into_group_map()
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

impl Duplicates {
    /// The stored row that `record` is a copy of. `dated` says whether its time was given.
    pub fn find(
        &mut self,
        write: &Transaction,
        project: ProjectId,
        record: &Record,
        dated: bool,
    ) -> Option<Arc<Row>> {
        let from_markdown = record
            .key
            .as_ref()
            .is_some_and(|key| key.starts_with(MARKDOWN_KEY));
        if record.key.is_some() && !from_markdown {
            return None;
        }
        if dated && let Some(original) = self.exported_from(write, project, record) {
            return Some(original);
        }
        let is_statement = record.kind.is_standing()
            || record.kind == Kind::Todo && record.status == Status::Active;
        (is_statement || from_markdown)
            .then(|| self.saying_the_same(write, project, record, from_markdown))?
    }

    /// The row of the same time and origin that has, or once had, this text.
    fn exported_from(
        &mut self,
        write: &Transaction,
        project: ProjectId,
        record: &Record,
    ) -> Option<Arc<Row>> {
        let by_wording = match self.by_wording.entry((project, record.created_at)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let rows = Some(write.created_at(project, record.created_at))
                    .filter(|rows| !rows.is_empty())?;
                unknown.insert(index(rows, text::term))
            }
        };
        let is_same = |row: &&Arc<Row>| {
            let own = &row.record;
            let was_changed = own.updated_at > record.updated_at;
            let has_same_fields = own.kind == record.kind && own.metadata == record.metadata;
            own.speaker == record.speaker
                && own.session == record.session
                && (was_changed || has_same_fields)
        };
        by_wording
            .get(&text::term(&record.text))?
            .iter()
            .find(is_same)
            .cloned()
    }

    /// The row that says the same. A file can be older than the store, so what it says may have
    /// been replaced or reworded since.
    fn saying_the_same(
        &mut self,
        write: &Transaction,
        project: ProjectId,
        record: &Record,
        from_markdown: bool,
    ) -> Option<Arc<Row>> {
        let kinds = like_kinds(record.kind);
        let hash = |text: &str| text::term(&gist(text));
        let by_gist = self.by_gist.entry((project, kinds));
        let by_gist = by_gist.or_insert_with(|| index(write.of_kinds(project, kinds), hash));
        if by_gist.is_empty() {
            return None;
        }
        let covers_it = |row: &&Arc<Row>| {
            let own = &row.record;
            let holds_alike = own.status == record.status && hash(&own.text) == hash(&record.text);
            let is_as_strong = !own.candidate && own.is_users()
                || own.source == record.source && own.candidate == record.candidate;
            let has_other_heading =
                own.title.is_some() && record.title.is_some() && own.title != record.title;
            (from_markdown || holds_alike) && is_as_strong && !has_other_heading
        };
        by_gist
            .get(&hash(&record.text))?
            .iter()
            .find(covers_it)
            .cloned()
    }
}
