//! Replacing the whole store with a backup.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use super::compare::current_version;
use super::file::Backup;
use crate::base::Result;
use crate::db::{Db, Transaction, tombstones};
use crate::model::{Id, ProjectId, Row, Scope, Vectors, keys};
use crate::ops::topics;

/// Makes the store what it was when the backup was taken, ids included, except that the records
/// and projects which were forgotten since stay forgotten. Returns the number of records.
pub async fn restore(db: &Db, path: &Path) -> Result<usize> {
    let mut backup = Backup::read(path).await?;
    let scope = Scope::default();
    let mut tx = Transaction::begin_unchecked(db, &scope).await?;
    let rows_before = tx.stored_rows(&db.load_everything().await?);
    db.load(&Vec::from_iter(projects_with_rows(&backup)))
        .await?;

    let forgotten = backup.forgotten_since(&tx).await?;
    let has_another_model = backup.has_another_model(&tx).await?;
    let mut restored = rows_to_restore(&tx, &backup, &forgotten);
    if has_another_model {
        for row in restored.values_mut() {
            row.vectors = Vectors::default();
        }
    }
    for project in projects_to_leave_out(&tx, &backup, &restored).await? {
        backup.state.retain(|key, _| !is_state_of(key, project));
    }

    for row in &rows_before {
        if !restored.contains_key(&row.record.id) {
            tx.erase(row.record.id);
        }
    }
    let count = restored.len();
    for row in restored.into_values() {
        tx.put(row);
    }
    restore_state(&mut tx, backup.state, has_another_model).await?;
    tx.commit().await?;
    Ok(count)
}

fn projects_with_rows(backup: &Backup) -> BTreeSet<ProjectId> {
    backup.rows.iter().map(|row| row.project).collect()
}

/// The rows that the store is to have. Of a forgotten record, that is whatever its erasure left.
fn rows_to_restore(
    tx: &Transaction,
    backup: &Backup,
    forgotten: &BTreeSet<Id>,
) -> BTreeMap<Id, Row> {
    let mut restored = BTreeMap::new();
    for old in &backup.rows {
        let id = old.record.id;
        if !forgotten.contains(&id) {
            restored.insert(id, Row::clone(old));
        } else if let Some(current) = current_version(tx, old) {
            let row = Row {
                project: old.project,
                ..Row::clone(&current)
            };
            restored.insert(id, row);
        }
    }
    restored
}

/// The backup's projects that are gone from the store, and that no restored row is in.
async fn projects_to_leave_out(
    tx: &Transaction<'_>,
    backup: &Backup,
    restored: &BTreeMap<Id, Row>,
) -> Result<Vec<ProjectId>> {
    let had_rows = projects_with_rows(backup);
    let in_use: BTreeSet<_> = restored.values().map(|row| row.project).collect();
    let mut left_out = Vec::new();
    for (id, project) in backup.projects()? {
        let was_emptied = had_rows.contains(&id) && tx.projects().get(id).is_none();
        let tombstone = tombstones::of_project(&project);
        let is_gone = was_emptied || backup.is_new_tombstone(tx, &tombstone).await?;
        if is_gone && !in_use.contains(&id) {
            left_out.push(id);
        }
    }
    Ok(left_out)
}

/// Whether `key` is that of the project's entry, its link or one of its topics.
fn is_state_of(key: &str, project: ProjectId) -> bool {
    key == keys::of(keys::PROJECT, project)
        || key == keys::of(keys::REMOTE, project)
        || key.starts_with(&topics::key_prefix(project))
}

/// Replaces the store's state with the backup's, except for what must outlast a restore.
async fn restore_state(
    tx: &mut Transaction<'_>,
    backup_state: BTreeMap<String, Value>,
    keep_model: bool,
) -> Result<()> {
    let store_state = tx.db().store().states("").await?;
    // A token that was revoked since must not come back.
    let keep_tokens = store_state
        .iter()
        .any(|(key, _)| key.starts_with(keys::TOKEN));
    let is_kept = |key: &str| match key {
        keys::CLOCK => true,
        keys::EMBEDDER => keep_model,
        _ if key.starts_with(keys::TOKEN) => keep_tokens,
        _ => key.starts_with(keys::TALLY),
    };
    // No project number may be given twice.
    let last_in_store: Option<u64> = tx.state(keys::LAST_PROJECT).await?;
    let last_in_backup = backup_state.get(keys::LAST_PROJECT).and_then(Value::as_u64);
    let last_project = last_in_store.max(last_in_backup).unwrap_or(0);

    for (key, _) in store_state {
        // The backup's tombstones are added to the store's.
        if !is_kept(&key) && !key.starts_with(keys::TOMBSTONE) {
            tx.unset(key);
        }
    }
    tx.clear_projects();
    for (key, value) in backup_state {
        if is_kept(&key) {
            continue;
        }
        if key.starts_with(keys::PROJECT) {
            tx.put_project(serde_json::from_value(value)?)?;
        } else {
            tx.set(key, &value)?;
        }
    }
    tx.set(keys::LAST_PROJECT.into(), &last_project)
}
