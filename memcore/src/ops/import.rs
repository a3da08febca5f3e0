//! Importing records from elsewhere.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use super::duplicates::Duplicates;
use super::write::Stored;
use super::{projects, write};
use crate::base::{ErrorKind, Result, headroom};
use crate::db::{Transaction, tombstones};
use crate::model::{
    Entry, Id, Import, Imported, Outcome, ProjectId, ProjectRef, Record, Row, Source,
};
use crate::policy::check;

pub async fn import(tx: &mut Transaction<'_>, request: Import) -> Result<Imported> {
    let entries = request.records;
    let bytes = entries.iter().map(bytes_in_memory).sum();
    headroom::check(entries.len(), bytes)?;

    let mut importer = Importer {
        keep_projects: request.keep_projects,
        has_tombstones: tx.has_tombstones().await?,
        ..Importer::default()
    };
    for (number, mut entry) in (1..).zip(entries) {
        let project = importer.resolve_project(tx, &mut entry).await?;
        let result = importer.import_entry(tx, project, entry).await;
        result.map_err(|error| error.at(format!("record {number}")))?;
    }
    Ok(importer.finish(tx))
}

fn bytes_in_memory(entry: &Entry) -> usize {
    entry.draft.text.len() + headroom::weight(&entry.draft.metadata)
}

/// The state of one import.
#[derive(Default)]
struct Importer {
    /// Whether an entry goes to the project that it names, and not to the scope's.
    keep_projects: bool,
    has_tombstones: bool,
    /// The project for each name that was met. `None` stands for the scope's own.
    projects: HashMap<Option<String>, ProjectId>,
    duplicates: Duplicates,
    /// The references of each new record, which are mapped once every entry has its new id.
    references: Vec<(Id, References)>,
    report: Imported,
}

/// The records that an entry refers to, by their ids in the input.
struct References {
    superseded_by: Option<Id>,
    derived_from: Vec<Id>,
}

impl References {
    fn is_empty(&self) -> bool {
        self.superseded_by.is_none() && self.derived_from.is_empty()
    }
}

impl Importer {
    /// The loaded project that `entry` goes to, which is made if it is new.
    async fn resolve_project(
        &mut self,
        tx: &mut Transaction<'_>,
        entry: &mut Entry,
    ) -> Result<ProjectId> {
        let scope = tx.scope();
        let may_write_globals = (scope.global || scope.all) && !scope.agent;
        if entry.draft.global && may_write_globals {
            // A team server's operator gives each member's global records back to that member.
            let owner = match scope.owner() {
                None if scope.all => entry.past.owner.as_deref(),
                caller => caller,
            };
            return tx.globals_of(owner).await;
        }

        let name = if self.keep_projects {
            entry.past.project.take()
        } else {
            None
        };
        if let Some(&project) = self.projects.get(&name) {
            return Ok(project);
        }
        let project = match &name {
            Some(name) => projects::resolve(tx, &ProjectRef::Name(name.clone())).await?,
            None => projects::resolve_own(tx).await?,
        };
        self.projects.insert(name, project);
        Ok(project)
    }

    async fn import_entry(
        &mut self,
        tx: &mut Transaction<'_>,
        project: ProjectId,
        entry: Entry,
    ) -> Result<()> {
        let Entry { mut draft, past } = entry;
        let input_id = past.id;
        let is_dated = draft.created_at.is_some();
        let references = References {
            superseded_by: past.superseded_by,
            derived_from: mem::take(&mut draft.derived_from),
        };
        let vectors = write::take_vectors(tx, &mut draft).await?;
        let mut record = draft.into_record(tx.now());
        past.restore(&mut record);
        if tx.scope().agent {
            remove_user_authority(&mut record);
        }
        let removed = check::admit(&mut record, tx.scope())?;
        if !removed.is_empty() {
            self.report.redacted += 1;
        }

        let row = Row {
            project,
            record,
            vectors,
            trace: None,
        };
        match self.store(tx, row, is_dated).await? {
            Some(stored) => self.note_stored(&stored, input_id, references),
            None => self.report.forgotten += 1,
        }
        Ok(())
    }

    /// Writes `row` unless the store has it already. Returns `None` if it was forgotten before.
    async fn store(
        &mut self,
        tx: &mut Transaction<'_>,
        row: Row,
        is_dated: bool,
    ) -> Result<Option<Stored>> {
        let record = &row.record;
        let same_key = record
            .key
            .as_deref()
            .and_then(|key| tx.by_key(row.project, key));
        if same_key.is_none()
            && let Some(duplicate) = self.duplicates.find(tx, row.project, record, is_dated)
        {
            return Ok(Some(Stored::new(duplicate, Outcome::Unchanged)));
        }

        let is_stored = same_key
            .as_ref()
            .is_some_and(|old| old.record.content() == record.content());
        if self.has_tombstones && !is_stored {
            let created_at = is_dated.then_some(record.created_at);
            let tombstone = tombstones::of_wording(row.project, &record.text, created_at);
            if tx.has_tombstone(&tombstone).await? {
                return Ok(None);
            }
        }

        let stored = match same_key {
            Some(old) => overwrite(tx, old, row, is_dated)?,
            None => Stored::new(tx.add(row), Outcome::Created),
        };
        Ok(Some(stored))
    }

    fn note_stored(&mut self, stored: &Stored, input_id: Option<Id>, references: References) {
        match stored.outcome {
            Outcome::Created => self.report.created += 1,
            Outcome::Unchanged => self.report.unchanged += 1,
            Outcome::Updated | Outcome::Strengthened => self.report.updated += 1,
        }
        let id = stored.row.record.id;
        if let Some(input_id) = input_id {
            self.report.ids.insert(input_id, id);
        }
        if stored.outcome == Outcome::Created && !references.is_empty() {
            self.references.push((id, references));
        }
    }

    /// Gives the new records their references, without those to records that were not imported.
    fn finish(self, tx: &mut Transaction) -> Imported {
        let new_id_of = |input_id: Id| self.report.ids.get(&input_id).copied();
        for (id, references) in self.references {
            let Some(mut row) = tx.get_copy(id) else {
                continue;
            };
            let sources = references.derived_from.into_iter();
            row.record.derived_from = sources.filter_map(new_id_of).collect();
            row.record.superseded_by = references.superseded_by.and_then(new_id_of);
            tx.put(row);
        }
        self.report
    }
}

/// Takes from an agent's import whatever would make `record` a person's word.
fn remove_user_authority(record: &mut Record) {
    if record.source == Source::User {
        record.source = Source::Assistant;
    }
    record.speaker = None;
    record.owner = None;
    record.confirmed_at = None;
    record.edited_at = None;
}

/// Writes `new` over the row that has its key, unless it is an old copy of that row.
fn overwrite(tx: &mut Transaction, old: Arc<Row>, new: Row, is_dated: bool) -> Result<Stored> {
    if tx.scope().agent && old.record.is_users() {
        let message = format!("its key belongs to the user's record #{}", old.record.id);
        return Err(ErrorKind::Denied.error(message));
    }
    let history = &old.record.history;
    let is_old_copy = history
        .iter()
        .any(|revision| revision.text == new.record.text);
    if is_old_copy {
        return Ok(Stored::new(old, Outcome::Unchanged));
    }
    Ok(write::rewrite(tx, &old, new, is_dated))
}
