//! Importing records from elsewhere.

use std::collections::HashMap;

use super::duplicates::Duplicates;
use super::write::Stored;
use super::{projects, write};
use crate::base::{ErrorKind, Result, headroom};
use crate::db::{Transaction, tombstones};
use crate::model::{Entry, Id, Import, Imported, Outcome, ProjectId, ProjectRef, Row, Source};
use crate::policy::check;

/// A new record's references, by the ids of the input.
struct Links {
    id: Id,
    superseded_by: Option<Id>,
    derived_from: Vec<Id>,
}

pub async fn import(
    write: &mut Transaction<'_>,
    Import {
        records,
        keep_projects,
    }: Import,
) -> Result<Imported> {
    let bytes = records
        .iter()
        .map(|entry| entry.draft.text.len() + headroom::weight(&entry.draft.metadata));
    headroom::check(records.len(), bytes.sum())?;
    let (mut report, mut links) = (Imported::default(), Vec::new());
    let mut projects = HashMap::<Option<String>, ProjectId>::new();
    let any_forgotten = write.has_tombstones().await?;
    let mut duplicates = Duplicates::default();
    for (number, mut entry) in (1..).zip(records) {
        let name = entry.past.project.take().filter(|_| keep_projects);
        let project = match projects.get(&name) {
            _ if entry.draft.global
                && (write.scope().global || write.scope().all)
                && !write.scope().agent =>
            {
                write
                    .globals_of(
                        write.scope().owner().or(entry
                            .past
                            .owner
                            .as_deref()
                            .filter(|_| write.scope().all)),
                    )
                    .await?
            }
            Some(&project) => project,
            None => {
                let project = projects::resolve(
                    write,
                    &name
                        .clone()
                        .map_or(write.scope().project.clone(), ProjectRef::Name),
                )
                .await?;
                *projects.entry(name).or_insert(project)
            }
        };
        let result = import_one(
            write,
            project,
            entry,
            any_forgotten,
            &mut duplicates,
            &mut report,
        )
        .await;
        links.extend(result.map_err(|error| error.at(format!("record {number}")))?);
    }
    for Links {
        id,
        superseded_by,
        derived_from,
    } in links
    {
        let Some(mut row) = write.get(id).as_deref().cloned() else {
            continue;
        };
        let mapped = |old: Id| report.ids.get(&old).copied();
        row.record.superseded_by = superseded_by.and_then(mapped);
        row.record.derived_from = derived_from.into_iter().filter_map(mapped).collect();
        write.put(row);
    }
    Ok(report)
}

async fn import_one(
    write: &mut Transaction<'_>,
    project: ProjectId,
    entry: Entry,
    any_forgotten: bool,
    duplicates: &mut Duplicates,
    report: &mut Imported,
) -> Result<Option<Links>> {
    let Entry { mut draft, past } = entry;
    let (old_id, superseded_by, dated) = (past.id, past.superseded_by, draft.created_at.is_some());
    let derived_from = std::mem::take(&mut draft.derived_from);
    let vectors = write::own_vectors(write, draft.vector.take()).await?;
    let mut record = draft.into_record(write.now());
    past.restore(&mut record);
    if write.scope().agent {
        record.source = record.source.max(Source::Assistant);
        record.speaker = None;
        record.owner = None;
        record.confirmed_at = None;
        record.edited_at = None;
    }
    report.redacted += usize::from(!check::admit(&mut record, write.scope())?.is_empty());
    let old = record
        .key
        .as_deref()
        .and_then(|key| write.by_key(project, key));
    let duplicate = if old.is_none() {
        duplicates.find(write, project, &record, dated)
    } else {
        None
    };
    let tombstone =
        || tombstones::of_wording(project, &record.text, dated.then_some(record.created_at));
    let is_there = old
        .as_ref()
        .is_some_and(|old| old.record.content() == record.content());
    if any_forgotten
        && !is_there
        && duplicate.is_none()
        && write.has_tombstone(&tombstone()).await?
    {
        report.forgotten += 1;
        return Ok(None);
    }
    let row = Row {
        project,
        record,
        vectors,
        trace: None,
    };
    let Stored { row, outcome, .. } = match old {
        Some(old) if write.scope().agent && old.record.is_users() => {
            return Err(ErrorKind::Denied.error(format!(
                "its key belongs to the user's record #{}",
                old.record.id
            )));
        }
        // The record has moved on from this wording, so this is an old copy of it.
        Some(old)
            if old
                .record
                .history
                .iter()
                .any(|revision| revision.text == row.record.text) =>
        {
            Stored {
                outcome: Outcome::Unchanged,
                ..Stored::new(old)
            }
        }
        Some(old) => write::rewrite(write, &old, row, dated),
        None => match duplicate {
            Some(duplicate) => Stored {
                outcome: Outcome::Unchanged,
                ..Stored::new(duplicate)
            },
            None => Stored::new(write.add(row)),
        },
    };
    *match outcome {
        Outcome::Created => &mut report.created,
        Outcome::Unchanged => &mut report.unchanged,
        Outcome::Updated | Outcome::Strengthened => &mut report.updated,
    } += 1;
    report.ids.extend(old_id.map(|old| (old, row.record.id)));
    let linked =
        outcome == Outcome::Created && (superseded_by.is_some() || !derived_from.is_empty());
    Ok(linked.then_some(Links {
        id: row.record.id,
        superseded_by,
        derived_from,
    }))
}
