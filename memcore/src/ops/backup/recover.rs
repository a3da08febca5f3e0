//! Taking back from a backup only what was forgotten since.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::compare::current_version;
use super::file::Backup;
use crate::base::{ErrorKind, Result};
use crate::db::{Db, Transaction, tombstones};
use crate::model::{Id, Project, ProjectId, Record, Recover, Revision, Row, Scope, Vectors};
use crate::policy::erasure::FORGOTTEN;

/// Takes back from a backup records that were forgotten since, and the text that their erasure
/// cut from others. Nothing else changes. Returns the records.
pub async fn recover(db: &Db, request: Recover) -> Result<Vec<Record>> {
    let backup = Backup::read(&request.file).await?;
    let scope = Scope::default();
    let mut tx = Transaction::begin_unchecked(db, &scope).await?;
    db.load_everything().await?;
    let wanted = select_ids(request.ids, backup.forgotten_since(&tx).await?)?;
    let has_another_model = backup.has_another_model(&tx).await?;
    let projects = backup.projects()?;

    let mut recovered = Vec::new();
    for old in &backup.rows {
        if !wanted.contains(&old.record.id) {
            continue;
        }
        let mut row = Row::clone(old);
        if has_another_model {
            row.vectors = Vectors::default();
        }
        if let Some(row) = recover_row(&mut tx, row, projects.get(&old.project)).await? {
            recovered.push(tx.record(&row));
        }
    }
    if !request.dry_run {
        tx.commit().await?;
    }
    Ok(recovered)
}

/// The `requested` ids, which must all be among the `forgotten`. Requesting none means all.
fn select_ids(requested: Vec<Id>, forgotten: BTreeSet<Id>) -> Result<BTreeSet<Id>> {
    if requested.is_empty() {
        return Ok(forgotten);
    }
    if let Some(id) = requested.iter().find(|id| !forgotten.contains(id)) {
        let message = format!("the backup has no record #{id} that was forgotten since");
        let error = ErrorKind::NotFound.error(message);
        return Err(error.hint("--forgotten without ids lists those that it has"));
    }
    Ok(requested.into_iter().collect())
}

/// Writes a backup's `row` to the store, unless it is not needed. `project` is the backup's entry
/// for its project.
async fn recover_row(
    tx: &mut Transaction<'_>,
    mut row: Row,
    project: Option<&Project>,
) -> Result<Option<Arc<Row>>> {
    let current = current_version(tx, &row);
    if let Some(current) = &current {
        row.project = current.project;
    } else if let Some(project) = project {
        row.project = recover_project(tx, project).await?;
    }
    tx.db().load(&[row.project]).await?;
    tx.remove_tombstones(&row);

    let Some(current) = current else {
        return Ok(put_back_erased(tx, row));
    };
    if is_edited_since(&current, &row) {
        row = with_lost_wordings(&current, &row.record);
    }
    Ok(Some(tx.put(row)))
}

/// The store's project for the backup's `project`, which is made again if it was forgotten.
async fn recover_project(tx: &mut Transaction<'_>, project: &Project) -> Result<ProjectId> {
    if project.member.is_some() {
        return tx.globals_of(project.member.as_deref()).await;
    }
    tx.remove_tombstone(&tombstones::of_project(project));
    let registry = tx.projects();
    if let Some(existing) = registry.get(project.id).or(registry.named(&project.name)) {
        return Ok(existing.id);
    }
    tx.put_project(project.clone())?;
    Ok(project.id)
}

/// Writes a row of which the store has nothing left, unless the user has said it again since.
fn put_back_erased(tx: &mut Transaction, mut row: Row) -> Option<Arc<Row>> {
    if row.record.is_current(tx.now()) && tx.find_same_statement(&row).is_some() {
        return None;
    }
    row.record.team_id = None;
    if let Some(key) = &row.record.key
        && tx.by_key(row.project, key).is_some()
    {
        row.record.key = None;
    }
    // Another store's backup can have an id that means another record here.
    if tx.get(row.record.id).is_some() {
        Some(tx.add(row))
    } else {
        Some(tx.put(row))
    }
}

/// Whether `current` has changed since it was `old`, other than by an erasure.
fn is_edited_since(current: &Row, old: &Row) -> bool {
    let is_new_wording =
        !current.record.text.contains(FORGOTTEN) && current.record.text != old.record.text;
    is_new_wording || current.record.updated_at > old.record.updated_at
}

/// A row that was edited after an erasure reworded it, with the wordings that it lost put at the
/// start of its history.
fn with_lost_wordings(current: &Row, old: &Record) -> Row {
    let mut history = old.history.clone();
    history.push(Revision {
        text: old.text.clone(),
        until: current.record.updated_at,
    });
    history.retain(|revision| current.record.wordings().all(|kept| kept != revision.text));

    let mut row = current.clone();
    history.append(&mut row.record.history);
    row.record.history = history;
    row
}
